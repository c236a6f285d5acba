#include "store/cells.h"

#include "ecs/types/as_text.h"
#include "tickwood/text.h"

static const uint32_t *offsets_of(const twi_cells *cells) {
    return (const uint32_t *)(const void *)cells->offsets.data;
}

void twi_clear_cells(twi_cells *cells) {
    cells->rows = cells->items.size = cells->offsets.size = 0;
}

void twi_free_cells(twi_cells *cells) {
    tw_bytes_free(&cells->items);
    tw_bytes_free(&cells->offsets);
    cells->rows = 0;
}

twi_values twi_view_cells(const twi_cells *cells) {
    return (twi_values){.rows = cells->rows,
                        .items = cells->items.data ? cells->items.data : (const uint8_t *)"",
                        .offsets = cells->offsets.size ? offsets_of(cells) : NULL};
}

static bool same_bytes(const tw_bytes *a, const tw_bytes *b) {
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

bool twi_same_cells(const twi_cells *a, const twi_cells *b) {
    return same_bytes(&a->items, &b->items) && same_bytes(&a->offsets, &b->offsets);
}

bool twi_cells_are_whole(const twi_cells *cells, const twi_table_column *column) {
    if (cells->rows == 0 || cells->rows > UINT32_MAX) {
        return false;
    }
    if (!twi_is_variable(column)) {
        return cells->offsets.size == 0 && cells->items.size == cells->rows * twi_cell_size(column);
    }
    const uint32_t *offsets = twi_view_cells(cells).offsets;
    bool whole = cells->offsets.size == (cells->rows + 1) * sizeof *offsets && offsets[0] == 0;
    for (size_t i = 0; whole && i < cells->rows; i++) {
        whole = offsets[i] <= offsets[i + 1];
    }
    return whole && offsets[cells->rows] * twi_item_size(column) == cells->items.size;
}

static tw_status append_variable(twi_cells *cells, const twi_table_column *column,
                                 const void *items, size_t count) {
    size_t item_size = twi_item_size(column);
    if (cells->items.size + count * item_size > TWI_MOST_BLOCK_BYTES) {
        return tw_fail(TW_LIMIT, "column %s has more than 1 GiB in %d neighbouring rows",
                       column->name, TW_CHUNK_ROWS);
    }
    if (count > 0) {
        TW_TRY(tw_bytes_append(&cells->items, items, count * item_size));
    }
    twi_writer offsets = {.bytes = &cells->offsets};
    if (cells->rows++ == 0) {
        twi_put_u32(&offsets, 0);
    }
    twi_put_u32(&offsets, (uint32_t)(cells->items.size / item_size));
    return offsets.status;
}

tw_status twi_repeat_cell(twi_cells *cells, const twi_table_column *column, const void *items,
                          size_t count, size_t times) {
    if (twi_is_variable(column)) {
        for (size_t i = 0; i < times; i++) {
            TW_TRY(append_variable(cells, column, items, count));
        }
        return TW_OK;
    }
    size_t size = twi_cell_size(column), total = times * size;
    uint8_t *copies = twi_put_space(&(twi_writer){.bytes = &cells->items}, total);
    if (!copies) {
        return TW_NO_MEMORY;
    }
    memcpy(copies, items, twi_min(size, total));
    for (size_t done = size; done < total; done *= 2) {
        memcpy(copies + done, copies, twi_min(done, total - done));
    }
    cells->rows += times;
    return TW_OK;
}

tw_status twi_gather_cells(twi_cells *cells, const twi_table_column *column, const tw_type *type,
                           const tw_field *field, const void *values, size_t count) {
    if (!twi_is_variable(column)) {
        twi_writer writer = {.bytes = &cells->items};
        uint8_t *packed = twi_put_space(&writer, count * twi_cell_size(column));
        if (packed) {
            tw_gather_field(type, field, values, count, packed);
            cells->rows += count;
        }
        return writer.status;
    }
    tw_bytes scratch = {0};
    tw_status status = TW_OK;
    for (size_t i = 0; status == TW_OK && i < count; i++) {
        const void *cell = (const char *)values + i * type->size + field->offset;
        size_t size;
        const void *items = column->form == TW_LIST ? tw_list_items(cell, field->kind, &size)
                                                    : twi_field_text(field, cell, &scratch, &size);
        bool is_there = items || column->form == TW_LIST;
        status = is_there ? append_variable(cells, column, items, size) : TW_NO_MEMORY;
    }
    tw_bytes_free(&scratch);
    return status;
}

tw_status twi_scatter_cells(const twi_cells *cells, const twi_table_column *column, size_t first,
                            size_t count, const tw_world *world, const tw_type *type,
                            const tw_field *field, void *values) {
    twi_values view = twi_view_cells(cells);
    if (!twi_is_variable(column)) {
        tw_scatter_field(type, field, values, count, view.items + first * twi_cell_size(column));
        return TW_OK;
    }
    for (size_t i = 0; i < count; i++) {
        void *cell = (char *)values + i * type->size + field->offset;
        size_t start = view.offsets[first + i], size = view.offsets[first + i + 1] - start;
        const uint8_t *items = view.items + start * twi_item_size(column);
        TW_TRY(column->form == TW_LIST
                   ? tw_make_list(world, field->kind, items, size, cell)
                   : twi_restore_from_text(world, field, (const char *)items, size, cell));
    }
    return TW_OK;
}

void twi_put_cells(twi_writer *writer, const twi_table_column *column, const twi_cells *cells) {
    twi_values view = twi_view_cells(cells);
    if (!twi_is_variable(column)) {
        twi_put(writer, view.items, cells->items.size);
        return;
    }
    size_t item_size = twi_item_size(column);
    for (size_t i = 0; i < view.rows; i++) {
        size_t count = view.offsets[i + 1] - view.offsets[i];
        twi_put_varint(writer, count);
        twi_put(writer, view.items + view.offsets[i] * item_size, count * item_size);
    }
}

tw_status twi_take_cells(twi_reader *reader, const twi_table_column *column, size_t rows,
                         twi_cells *cells) {
    if (twi_is_variable(column)) {
        for (size_t i = 0; i < rows && !reader->failed; i++) {
            size_t count = twi_take_count(reader, reader->left);
            const uint8_t *items = twi_take(reader, count * twi_item_size(column));
            if (!reader->failed) {
                TW_TRY(append_variable(cells, column, items, count));
            }
        }
    } else {
        reader->failed |= rows > reader->left;
        size_t size = rows * twi_cell_size(column);
        const uint8_t *items = twi_take(reader, size);
        if (!reader->failed) {
            TW_TRY(tw_bytes_append(&cells->items, items, size));
        }
        cells->rows += rows;
    }
    return reader->failed
               ? tw_fail(TW_CORRUPT, "the journal's column %s is cut short", column->name)
               : TW_OK;
}
