#include "store/collect/source.h"

#include <inttypes.h>

#include "base/hash.h"

typedef struct twi_decoded_block {
    size_t place; /* among its column's blocks */
    size_t first; /* row */
    twi_cells cells;
} twi_decoded_block;

static size_t column_count(const twi_batch_source *source) {
    return source->table->layout.schema.column_count;
}

static tw_status damaged(const twi_batch_source *source) {
    return tw_fail(TW_CORRUPT, "%s does not have the rows that the catalog says",
                   source->file.path.text);
}

static tw_status open_file(twi_batch_source *source, const char *name) {
    twi_path path;
    TW_TRY(twi_data_path(source->store, &source->table->row, name, &path));
    if (source->file.disk && strcmp(path.text, source->file.path.text) == 0) {
        return TW_OK;
    }
    twi_file_close(&source->file);
    return twi_open_stored(&source->file, &source->store->disk, path.text);
}

tw_status twi_open_batch_source(twi_batch_source *source, twi_db *db, int64_t batch) {
    if (source->serial == batch && batch) {
        return TW_OK;
    }
    if (!source->columns) {
        source->columns = twi_alloc_zeroed(NULL, column_count(source) * sizeof *source->columns);
    }
    if (!source->columns) {
        return TW_NO_MEMORY;
    }
    for (size_t c = 0; c < column_count(source); c++) {
        source->columns[c].place = source->columns[c].first = 0;
        twi_clear_cells(&source->columns[c].cells);
    }
    source->serial = 0;
    twi_query query = {.db = db};
    const char *file = NULL;
    twi_reader index;
    if (twi_next_batch_at(&query, batch, &source->facts, &file, &index)) {
        query.status = twi_take_index(index, column_count(source), &source->index);
        query.status = query.status == TW_OK ? open_file(source, file) : query.status;
    } else if (query.status == TW_OK) {
        query.status =
            tw_fail(TW_CORRUPT, "the catalog has lost rows of table %s", source->table->name);
    }
    TW_TRY(twi_end_query(&query));
    source->serial = batch;
    return TW_OK;
}

void twi_free_batch_source(twi_batch_source *source) {
    for (size_t c = 0; source->columns && c < column_count(source); c++) {
        twi_free_cells(&source->columns[c].cells);
    }
    twi_free(NULL, source->columns, column_count(source) * sizeof *source->columns);
    twi_file_close(&source->file);
    twi_free_index(&source->index);
    tw_bytes_free(&source->bytes);
}

static tw_status decode(twi_batch_source *source, size_t column, const twi_file_block *block,
                        twi_cells *cells) {
    const twi_table *table = source->table;
    const twi_table_column *described = &table->layout.schema.columns[column];
    TW_TRY(twi_read_part(&source->file, block->offset, block->size, &source->bytes));
    if (twi_hash(source->bytes.data, block->size) != block->checksum) {
        return tw_fail(TW_CORRUPT, "%s is damaged in column %s, near byte %" PRIu64,
                       source->file.path.text, described->name, block->offset);
    }
    twi_writer items = {.bytes = &cells->items}, offsets = {.bytes = &cells->offsets};
    tw_status status = table->backend->decode(table->scratch, described, block, source->bytes.data,
                                              &items, &offsets);
    if (items.status != TW_OK || offsets.status != TW_OK) {
        return twi_no_memory();
    }
    TW_TRY(status);
    cells->rows = block->rows;
    return twi_cells_are_whole(cells, described) ? TW_OK : damaged(source);
}

/* Of a constant column only the first row is decoded. */
static tw_status decode_around(twi_batch_source *source, size_t column, size_t row,
                               bool is_constant) {
    twi_decoded_block *decoded = &source->columns[column];
    if (row < decoded->first) {
        decoded->place = decoded->first = 0;
    } else if (row < decoded->first + decoded->cells.rows) {
        return TW_OK;
    }
    twi_clear_cells(&decoded->cells);
    const twi_file_block *found;
    while ((found = twi_block_at(&source->index, column, decoded->place)) &&
           row >= decoded->first + found->rows) {
        decoded->first += found->rows;
        decoded->place++;
    }
    if (!found) {
        return damaged(source);
    }
    twi_file_block block = *found;
    block.rows = is_constant ? 1 : block.rows;
    return decode(source, column, &block, &decoded->cells);
}

tw_status twi_read_cells(twi_batch_source *source, size_t column, size_t first, size_t count,
                         twi_cells *cells) {
    const twi_table_column *described = &source->table->layout.schema.columns[column];
    for (size_t row = first, end = first + count; row < end;) {
        const twi_decoded_block *decoded = &source->columns[column];
        TW_TRY(decode_around(source, column, row, false));
        twi_values values = twi_view_cells(&decoded->cells);
        size_t at = row - decoded->first, some = twi_min(end - row, values.rows - at);
        row += some;
        if (!twi_is_variable(described)) {
            size_t size = twi_cell_size(described);
            TW_TRY(tw_bytes_append(&cells->items, values.items + at * size, some * size));
            cells->rows += some;
            continue;
        }
        for (const uint32_t *offset = values.offsets + at; some > 0; some--, offset++) {
            TW_TRY(twi_repeat_cell(cells, described,
                                   values.items + offset[0] * twi_item_size(described),
                                   offset[1] - offset[0], 1));
        }
    }
    return TW_OK;
}

/* ---- Labels ---- */

static tw_status read_label(twi_batch_source *source, size_t column, size_t row, void *label,
                            size_t size) {
    row = source->facts.is_packed ? row : 0;
    TW_TRY(decode_around(source, column, row, !source->facts.is_packed));
    twi_values values = twi_view_cells(&source->columns[column].cells);
    row -= source->columns[column].first;
    if (values.offsets && values.offsets[row + 1] - values.offsets[row] != size) {
        return damaged(source);
    }
    memcpy(label, values.items + (values.offsets ? values.offsets[row] : row * size), size);
    return TW_OK;
}

tw_status twi_read_labels(twi_batch_source *source, size_t row, twi_row_labels *labels) {
    enum { ID_SIZE = sizeof labels->world.text - 1 };
    *labels = (twi_row_labels){0};
    TW_TRY(read_label(source, TWI_WORLD_ID, row, labels->world.text, ID_SIZE));
    TW_TRY(read_label(source, TWI_RUN_ID, row, labels->run.text, ID_SIZE));
    return read_label(source, TWI_TICK, row, &labels->tick, sizeof labels->tick);
}

tw_status twi_measure_slice(twi_batch_source *source, size_t row, size_t *rows) {
    size_t left = source->facts.batch.rows - row;
    twi_row_labels first, next;
    TW_TRY(twi_read_labels(source, row, &first));
    for (*rows = source->facts.is_packed ? 1 : left; *rows < left; ++*rows) {
        TW_TRY(twi_read_labels(source, row + *rows, &next));
        if (next.tick != first.tick || strcmp(next.world.text, first.world.text) != 0) {
            break;
        }
    }
    return TW_OK;
}
