#include "store/collect/rewrite.h"

#include "store/catalog/versions.h"
#include "store/collect/source.h"
#include "store/write/journal.h"
#include "store/write/merge.h"
#include "tickwood/interrupt.h"

enum { FEW_PACKED_ROWS = 2048 }; /* a packed batch with fewer is joined to its neighbours */

typedef struct rewriting {
    twi_table_writer *writer;
    twi_table *table;
    const int64_t *files;
    size_t file_count;
    twi_db *db;
    twi_block_copier copier;
    twi_journal_pack pack;
    bool loses_rows;

    /* The slice at hand. Its active rows are in `now`, and its inactive ones in `departed_from`. */
    twi_slice slice;
    twi_row_labels labels;
    twi_batch_source now;
    twi_batch_source before; /* the stored tick before, if the slice has a mend */
    twi_batch_source *departed_from;
    TWI_ARRAY(size_t) departed;

    twi_map entities;
    twi_cells cells;
    tw_bytes blob;
} rewriting;

/* The new file is begun only once there is something to put in it. */
static tw_status ensure_file(rewriting *r) {
    return r->table->tail.row.serial ? TW_OK : twi_begin_rewrite(r->writer, r->table);
}

/* ---- Inactive rows ---- */

static tw_status add_departed(rewriting *r, size_t row) {
    TW_TRY(TWI_RESERVE(NULL, &r->departed, 1));
    r->departed.items[r->departed.count++] = row;
    return TW_OK;
}

static tw_status read_entities(rewriting *r, twi_batch_source *source, const twi_slice *slice) {
    twi_clear_cells(&r->cells);
    return twi_read_cells(source, TWI_ENTITY_ID, slice->first_row, slice->rows, &r->cells);
}

/* The entities of `earlier`, which is in `before`, that the slice at hand lacks. */
static tw_status subtract(rewriting *r, const twi_slice *earlier) {
    TW_TRY(read_entities(r, &r->now, &r->slice));
    TW_TRY(twi_read_cells(&r->before, TWI_ENTITY_ID, earlier->first_row, earlier->rows, &r->cells));
    const tw_entity *is = (const void *)r->cells.items.data, *was = is + r->slice.rows;
    size_t same = twi_min(r->slice.rows, earlier->rows);
    twi_map_clear(&r->entities);
    for (size_t i = 0; i < r->slice.rows; i++) {
        if ((i >= same || is[i] != was[i]) && !twi_map_insert(&r->entities, is[i])) {
            return TW_NO_MEMORY;
        }
    }
    for (size_t i = 0; i < earlier->rows; i++) {
        if ((i >= same || is[i] != was[i]) && !twi_map_find(&r->entities, was[i])) {
            TW_TRY(add_departed(r, earlier->first_row + i));
        }
    }
    return TW_OK;
}

static tw_status find_departed(rewriting *r) {
    twi_slice earlier = r->slice;
    bool is_found = false;
    r->departed_from = &r->before;
    r->departed.count = 0;
    TW_TRY(twi_find_previous_tick(r->db, &r->slice, &is_found, &earlier.tick));
    if (is_found) {
        TW_TRY(twi_find_slice(r->db, NULL, &earlier, &(bool){false}));
    }
    if (!is_found || !earlier.table || earlier.rows == 0) {
        return TW_OK;
    }
    TW_TRY(twi_open_batch_source(&r->before, r->db, earlier.batch));
    return subtract(r, &earlier);
}

static tw_status keep_departed(rewriting *r, size_t rows) {
    r->departed_from = &r->now;
    r->departed.count = 0;
    for (size_t row = r->slice.rows; row < rows; row++) {
        TW_TRY(add_departed(r, r->slice.first_row + row));
    }
    return TW_OK;
}

static tw_status read_departed(rewriting *r, size_t column, size_t first, size_t count) {
    for (size_t i = first; i < first + count; i++) {
        TW_TRY(twi_read_cells(r->departed_from, column, r->departed.items[i], 1, &r->cells));
    }
    return TW_OK;
}

/* ---- A slice of few rows ---- */

static tw_status pack_slice(rewriting *r) {
    const twi_table_schema *schema = &r->table->layout.schema;
    twi_writer out = {.bytes = &r->blob};
    r->blob.size = 0;
    for (size_t c = TWI_ENTITY_ID; c < schema->column_count; c = twi_next_data_column(c)) {
        twi_clear_cells(&r->cells);
        TW_TRY(twi_read_cells(&r->now, c, r->slice.first_row, r->slice.rows, &r->cells));
        TW_TRY(read_departed(r, c, 0, r->departed.count));
        twi_put_cells(&out, &schema->columns[c], &r->cells);
    }
    twi_put_checksum(&out, r->cells.rows);
    TW_TRY(out.status);
    twi_journal_row row = {r->labels.world.text, r->labels.run.text, r->cells.rows,
                           .cells = {r->blob.data, r->blob.size, false}};
    return twi_add_to_journal_pack(&r->pack, r->slice, &row);
}

/* ---- A slice with a batch of its own ---- */

static size_t all_rows(const rewriting *r) {
    return r->slice.rows + r->departed.count;
}

static tw_status add_block(rewriting *r, size_t column, twi_values values) {
    twi_file_block block;
    values.alone = values.rows == all_rows(r);
    TW_TRY(twi_append_block(r->writer, r->table, column, &values, &block));
    return twi_add_block(&r->writer->index, &block);
}

static tw_status add_constant(rewriting *r, size_t column, const void *item, size_t size,
                              size_t rows) {
    const uint32_t offsets[] = {0, (uint32_t)size};
    twi_values values = {rows, item, column < TWI_ENTITY_ID ? offsets : NULL, .constant = true};
    return rows > 0 ? add_block(r, column, values) : TW_OK;
}

/* A block that may have been alone in its column is encoded again, as it may not be now. */
static tw_status add_active_blocks(rewriting *r, size_t column) {
    bool copies = !r->now.facts.is_packed && r->slice.rows > TW_CHUNK_ROWS;
    for (size_t done = 0; done < r->slice.rows; done += TW_CHUNK_ROWS) {
        size_t count = twi_min(TW_CHUNK_ROWS, r->slice.rows - done);
        const twi_file_block *old = twi_block_at(&r->now.index, column, done / TW_CHUNK_ROWS);
        if (copies && old && old->rows == count) {
            twi_file_block block = *old;
            TW_TRY(twi_copy_block(&r->copier, &r->now.file, &block));
            TW_TRY(twi_add_block(&r->writer->index, &block));
        } else {
            twi_clear_cells(&r->cells);
            TW_TRY(twi_read_cells(&r->now, column, r->slice.first_row + done, count, &r->cells));
            TW_TRY(add_block(r, column, twi_view_cells(&r->cells)));
        }
    }
    return TW_OK;
}

/* Rows that left from several blocks may be too much for one, but each alone has fitted before. */
static tw_status add_departed_blocks(rewriting *r, size_t column) {
    for (size_t done = 0, most = TW_CHUNK_ROWS; done < r->departed.count;) {
        size_t count = twi_min(most, r->departed.count - done);
        twi_clear_cells(&r->cells);
        tw_status status = read_departed(r, column, done, count);
        if (status == TW_OK) {
            status = add_block(r, column, twi_view_cells(&r->cells));
        }
        if (status == TW_LIMIT && count > 1) {
            most = count / 2;
            continue;
        }
        TW_TRY(status);
        done += count;
    }
    return TW_OK;
}

static tw_status add_column(rewriting *r, size_t column) {
    const char *id = column == TWI_WORLD_ID ? r->labels.world.text : r->labels.run.text;
    switch (column) {
    case TWI_WORLD_ID:
    case TWI_RUN_ID:
        return add_constant(r, column, id, strlen(id), all_rows(r));
    case TWI_TICK:
        return add_constant(r, column, &r->slice.tick, sizeof r->slice.tick, all_rows(r));
    case TWI_IS_ACTIVE:
        TW_TRY(add_constant(r, column, &(bool){true}, 1, r->slice.rows));
        return add_constant(r, column, &(bool){false}, 1, r->departed.count);
    default:
        TW_TRY(add_active_blocks(r, column));
        return add_departed_blocks(r, column);
    }
}

static tw_status write_own_batch(rewriting *r) {
    twi_table_writer *writer = r->writer;
    TW_TRY(twi_start_index(&writer->index));
    for (size_t column = 0; column < r->table->layout.schema.column_count; column++) {
        TW_TRY(add_column(r, column));
        TW_TRY(twi_end_column(&writer->index));
    }
    twi_slice moved = r->slice;
    twi_file_batch batch = {all_rows(r), moved.tick, .last_tick = moved.tick};
    moved.first_row = 0;
    TW_TRY(twi_stage_batch(writer, r->table, &batch, false, &moved.batch));
    return twi_stage_packed(&writer->staged, &moved);
}

/* ---- Batches ---- */

/* Once its inactive rows are known. It is packed if all its rows were, so they are surely small. */
static tw_status write_slice(rewriting *r) {
    if (all_rows(r) == 0) {
        return twi_stage_deleted_slice(&r->writer->staged, &r->slice);
    }
    TW_TRY(ensure_file(r));
    bool is_small = (r->slice.rows == 0 || r->now.facts.is_packed) &&
                    (r->departed.count == 0 || r->departed_from->facts.is_packed);
    return is_small ? pack_slice(r) : write_own_batch(r);
}

static tw_status copy_batch(rewriting *r) {
    TW_TRY(ensure_file(r));
    twi_index *index = &r->writer->index, spare = *index;
    *index = r->now.index;
    r->now.index = spare;
    int64_t serial = r->now.serial;
    r->now.serial = 0;
    for (size_t i = 0; i < index->blocks.count; i++) {
        TW_TRY(twi_copy_block(&r->copier, &r->now.file, &index->blocks.items[i]));
    }
    return twi_stage_moved_batch(r->writer, r->table, &r->now.facts.batch, serial);
}

/* The `rows` from `first` on, in `now`, are one tick's. */
static tw_status rewrite_slice(rewriting *r, size_t first, size_t rows) {
    bool has_mend = false;
    TW_TRY(twi_read_labels(&r->now, first, &r->labels));
    r->slice = (twi_slice){.tick = r->labels.tick, .table = r->table->row.serial};
    TW_TRY(twi_find_slice(r->db, r->labels.world.text, &r->slice, &has_mend));
    r->loses_rows |= !r->slice.table || has_mend;
    if (!r->slice.table) {
        return TW_OK;
    }
    if (r->slice.batch != r->now.serial || r->slice.first_row != first || r->slice.rows > rows) {
        return tw_fail(TW_CORRUPT, "%s does not agree with the catalog", r->now.file.path.text);
    }
    if (has_mend) {
        TW_TRY(twi_stage_mended(&r->writer->staged, &r->slice));
        TW_TRY(find_departed(r));
    } else {
        TW_TRY(keep_departed(r, rows));
    }
    bool is_same = !has_mend || (r->departed.count == 0 && rows == r->slice.rows);
    return is_same && !r->now.facts.is_packed ? copy_batch(r) : write_slice(r);
}

static tw_status rewrite_batch(rewriting *r, int64_t serial) {
    TW_TRY(tw_check_interrupt());
    TW_TRY(twi_open_batch_source(&r->now, r->db, serial));
    twi_batch_facts facts = r->now.facts;
    if (facts.state == TWI_DEAD) {
        r->loses_rows = true;
        return TW_OK;
    }
    if (facts.state == TWI_SOUND && !(facts.is_packed && facts.batch.rows < FEW_PACKED_ROWS)) {
        return copy_batch(r);
    }
    for (size_t first = 0, rows = 0; first < facts.batch.rows; first += rows) {
        TW_TRY(twi_measure_slice(&r->now, first, &rows));
        TW_TRY(rewrite_slice(r, first, rows));
    }
    return TW_OK;
}

static tw_status rewrite_file(rewriting *r, int64_t file) {
    TW_TRY(twi_stage_unspoilt(&r->writer->staged, file));
    twi_query batches = {.db = r->db};
    for (twi_batch_row row; twi_next_batch(&batches, file, &row);) {
        batches.status = rewrite_batch(r, row.serial);
    }
    return twi_end_query(&batches);
}

/* ---- Mends without a slice ---- */

/* The tick's run is that of its rows in any other table. An empty world has none, and then the run
 * of the departed rows will do. */
static tw_status read_run(rewriting *r) {
    twi_slice other;
    twi_table *table = NULL;
    TW_TRY(twi_find_any_slice(r->db, &r->slice, &other));
    if (!other.table) {
        return twi_read_labels(&r->before, r->departed.items[0], &r->labels);
    }
    TW_TRY(twi_table_by_serial(r->writer, other.table, &table));
    twi_batch_source source = {.store = r->writer->store, .table = table};
    tw_status status = twi_open_batch_source(&source, r->db, other.batch);
    if (status == TW_OK) {
        status = twi_read_labels(&source, other.first_row, &r->labels);
    }
    twi_free_batch_source(&source);
    return status;
}

/* Everyone left the table at a tick that has been dropped since. */
static tw_status mend_bare(rewriting *r) {
    TW_TRY(tw_check_interrupt());
    TW_TRY(twi_stage_mended(&r->writer->staged, &r->slice));
    TW_TRY(find_departed(r));
    if (r->departed.count == 0) {
        return TW_OK;
    }
    r->loses_rows = true;
    TW_TRY(read_run(r));
    TW_TRY(twi_stage_slice(&r->writer->staged, &r->slice, NULL));
    return write_slice(r);
}

static tw_status mend_all_bare(rewriting *r) {
    twi_query mends = {.db = r->db};
    while (twi_next_bare_mend(&mends, r->table->row.serial, &r->slice)) {
        mends.status = mend_bare(r);
    }
    return twi_end_query(&mends);
}

/* ---- The version ---- */

static tw_status rewrite(twi_db *db, void *user) {
    rewriting *r = user;
    tw_bytes *staged = &r->writer->staged;
    r->db = db;
    TW_TRY(twi_begin_journal_pack(&r->pack, r->writer, r->table));
    for (size_t i = 0; i < r->file_count; i++) {
        TW_TRY(rewrite_file(r, r->files[i]));
    }
    if (r->file_count == 0) {
        TW_TRY(mend_all_bare(r));
    }
    TW_TRY(twi_finish_journal_pack(&r->pack));
    if (r->file_count == 0 && !r->table->tail.row.serial) {
        return TW_OK;
    }
    int64_t table = r->table->row.serial;
    TW_TRY(twi_stage_version(staged, table, r->loses_rows ? TWI_OVERWRITE : TWI_REPLACE));
    for (size_t i = 0; i < r->file_count; i++) {
        TW_TRY(twi_stage_discarded(staged, r->files[i]));
    }
    if (r->table->tail.row.serial) {
        TW_TRY(twi_seal_tail(r->writer, r->table));
    }
    return twi_stage_expiry(staged, table);
}

tw_status twi_rewrite_files(twi_table_writer *writer, twi_table *table, const int64_t *files,
                            size_t count) {
    rewriting r = {writer,
                   table,
                   files,
                   count,
                   .copier = {.writer = writer, .table = table},
                   .now = {.store = writer->store, .table = table},
                   .before = {.store = writer->store, .table = table}};
    tw_status status = twi_catalog_read(writer->store, rewrite, &r);
    twi_free_block_copier(&r.copier);
    twi_free_journal_pack(&r.pack);
    twi_free_batch_source(&r.now);
    twi_free_batch_source(&r.before);
    TWI_ARRAY_FREE(NULL, &r.departed);
    twi_map_free(&r.entities);
    twi_free_cells(&r.cells);
    tw_bytes_free(&r.blob);
    return status;
}
