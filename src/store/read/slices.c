#include "store/read/slices.h"

#include "ecs/types/as_text.h"
#include "sim/remainder.h"
#include "tickwood/interrupt.h"

/* The slice at hand. Its cells come from a batch's blocks, or else from the journal. */
typedef struct reading {
    twi_slice_reading *all;
    twi_loader *loader;
    const twi_slice *slice;
    const twi_window_source *source;
    const twi_table_layout *layout;
    twi_block_address at;
    twi_reader journal; /* all of its cells, */
    twi_reader unread;  /* and those of the columns to come */
} reading;

static tw_status damaged(const reading *r) {
    return twi_damaged_catalog(r->loader->blocks.store);
}

/* ---- Which columns ---- */

/* The engine's own types tie entities together, and are read without being named. */
static bool is_listed(const twi_loader *loader, const tw_type *type, const char *column) {
    const char *list = (const char *)loader->columns.data;
    if (loader->columns.size == 0 || strncmp(type->name, "Tw", 2) == 0) {
        return true;
    }
    size_t size = strlen(column);
    for (const char *at = list; (at = strstr(at + 1, column)) != NULL;) {
        if (at[-1] == ',' && at[size] == ',') {
            return true;
        }
    }
    return false;
}

static tw_status choose_columns(const twi_loader *loader, twi_read_table *table) {
    const twi_table_layout *layout = &table->layout;
    TW_TRY(twi_append_copies(&table->wanted, true, layout->schema.column_count));
    size_t column = TWI_FIRST_FIELD;
    for (size_t t = 0; t < layout->type_count; t++) {
        for (uint32_t f = 0; f < layout->types[t]->field_count; f++, column++) {
            table->wanted.data[column] =
                is_listed(loader, layout->types[t], layout->schema.columns[column].name);
        }
    }
    return TW_OK;
}

/* ---- Opening a slice ---- */

static bool has_same_fields(const tw_type *a, const tw_type *b) {
    bool same = a->field_count == b->field_count;
    for (uint32_t f = 0; same && f < a->field_count; f++) {
        const tw_field x = twi_column_field(&a->fields[f]), y = b->fields[f];
        same = x.kind == y.kind && x.form == y.form && x.length == y.length;
    }
    return same;
}

static tw_status find_types(const reading *r) {
    twi_loader *loader = r->loader;
    loader->arrays.count = 0;
    TW_TRY(TWI_RESERVE(NULL, &loader->arrays, r->layout->type_count + 1));
    for (size_t t = 0; t < r->layout->type_count; t++) {
        const tw_type *type = tw_find_type(r->all->world, r->layout->types[t]->name);
        if (!type || !has_same_fields(type, r->layout->types[t]) ||
            (type->storage == TW_SPARSE) != r->layout->is_sparse) {
            return damaged(r);
        }
        loader->arrays.items[loader->arrays.count++] = (tw_value){type->key, type, NULL};
    }
    return TW_OK;
}

static reading slice_at(twi_slice_reading *all, size_t index) {
    const twi_tick_window *window = &all->loader->window;
    const twi_window_slice *slice = &window->slices.items[all->tick->first_slice + index];
    const twi_window_source *source = &window->sources.items[slice->source];
    return (reading){.all = all,
                     .loader = all->loader,
                     .slice = &slice->slice,
                     .source = source,
                     .layout = &source->table->layout,
                     .at = {.table = source->table,
                            .file = (const char *)twi_read_window(window, source->file).at,
                            .is_packed = !source->is_own_batch}};
}

static tw_status open_slice(reading *r) {
    twi_read_table *table = r->at.table;
    if (table->wanted.size == 0) {
        TW_TRY(choose_columns(r->loader, table));
    }
    twi_reader blob = twi_read_window(&r->loader->window, r->source->blob);
    if (!r->slice->batch) {
        size_t rows = r->source->journal_rows;
        r->journal = blob;
        return twi_take_checksum(&r->journal, rows) && r->slice->rows <= rows ? TW_OK : damaged(r);
    }
    if (table->indexed != r->source->number) {
        table->indexed = 0;
        tw_status status = twi_take_index(blob, r->layout->schema.column_count, &table->index);
        TW_TRY(status == TW_CORRUPT ? damaged(r) : status);
        table->indexed = r->source->number;
    }
    return TW_OK;
}

/* A column's cells at the present place, of which there must be at least `rows`. The journal's
 * columns can be had only in order, from entity_id on. */
static tw_status load_cells(reading *r, size_t column, size_t rows, const twi_cells **cells) {
    if (r->slice->batch) {
        TW_TRY(twi_read_block(&r->loader->blocks, &r->at, column, cells));
    } else {
        r->unread = column == TWI_ENTITY_ID ? r->journal : r->unread;
        *cells = &r->loader->cells;
        twi_clear_cells(&r->loader->cells);
        TW_TRY(twi_take_cells(&r->unread, &r->layout->schema.columns[column],
                              r->source->journal_rows, &r->loader->cells));
    }
    return (*cells)->rows >= rows ? TW_OK : damaged(r);
}

/* ---- Vouching ---- */

/* In a packed batch, a slice must be all of a run of its tick's active rows. */
static tw_status is_run_of_tick(reading *r, bool *is_run) {
    size_t first = r->slice->first_row, end = first + r->slice->rows;
    const twi_cells *cells = NULL;
    if (end <= first) {
        return damaged(r);
    }
    TW_TRY(load_cells(r, TWI_TICK, end, &cells));
    const int64_t *ticks = (const void *)cells->items.data, tick = r->slice->tick;
    bool goes_on = end < cells->rows && ticks[end] == tick;
    *is_run = ticks[first] == tick && ticks[end - 1] == tick;
    *is_run &= first == 0 || ticks[first - 1] != tick;
    TW_TRY(load_cells(r, TWI_IS_ACTIVE, end + goes_on, &cells));
    *is_run &= cells->items.data[end - 1] && !(goes_on && cells->items.data[end]);
    return TW_OK;
}

static tw_status vouch(reading *r) {
    bool is_sure = r->slice->rows == r->source->journal_rows;
    if (r->source->is_own_batch) {
        const twi_file_block *active = twi_block_at(&r->at.table->index, TWI_IS_ACTIVE, 0);
        is_sure = r->slice->first_row == 0 && active && active->rows == r->slice->rows;
    } else if (r->slice->batch) {
        TW_TRY(is_run_of_tick(r, &is_sure));
    }
    r->all->is_in_doubt |= !is_sure;
    return TW_OK;
}

/* ---- Rows ---- */

/* Points each array at zeroed, aligned room for `count` structs. */
static tw_status make_arrays(twi_loader *loader, size_t count) {
    size_t size = 0;
    for (size_t t = 0; t < loader->arrays.count; t++) {
        size += count * loader->arrays.items[t].type->size + loader->arrays.items[t].type->align;
    }
    loader->structs.size = 0;
    uint8_t *at = twi_put_space(&(twi_writer){.bytes = &loader->structs}, size);
    if (!at) {
        return TW_NO_MEMORY;
    }
    memset(at, 0, size);
    for (tw_value *array = loader->arrays.items;
         array < loader->arrays.items + loader->arrays.count; array++) {
        if (array->type->size > 0) {
            at += twi_round_up((uintptr_t)at, array->type->align) - (uintptr_t)at;
            array->data = at;
            at += count * array->type->size;
        }
    }
    return TW_OK;
}

static tw_status fill_field(reading *r, size_t column, size_t first, size_t count,
                            const tw_value *array, const tw_field *field) {
    const twi_cells *cells = NULL;
    bool is_spared = r->all->is_part && r->slice->batch && !r->at.table->wanted.data[column];
    if (is_spared) {
        r->all->has_spared = true;
        return TW_OK;
    }
    TW_TRY(load_cells(r, column, first + count, &cells));
    return twi_scatter_cells(cells, &r->layout->schema.columns[column], first, count, r->all->world,
                             array->type, field, (void *)array->data);
}

/* Appends some rows of the present place. */
static tw_status append_rows(reading *r, size_t first, size_t count) {
    twi_loader *loader = r->loader;
    const twi_cells *ids = NULL;
    TW_TRY(load_cells(r, TWI_ENTITY_ID, first + count, &ids)); /* which bears out the count */
    loader->entities.size = 0;
    TW_TRY(tw_bytes_append(&loader->entities, ids->items.data + first * sizeof(tw_entity),
                           count * sizeof(tw_entity)));
    TW_TRY(find_types(r));
    TW_TRY(make_arrays(loader, count));
    size_t column = TWI_FIRST_FIELD;
    for (size_t t = 0; t < loader->arrays.count; t++) {
        const tw_value *array = &loader->arrays.items[t];
        for (uint32_t f = 0; f < array->type->field_count; f++) {
            TW_TRY(fill_field(r, column++, first, count, array, &array->type->fields[f]));
        }
    }
    return twi_append_rows(r->all->world, (const tw_entity *)(void *)loader->entities.data, count,
                           loader->arrays.items, loader->arrays.count);
}

typedef tw_status row_taker(reading *r, size_t first, size_t count, void *user);

/* Gives `take` the slice's rows, a place at a time. */
static tw_status each_place(reading *r, row_taker *take, void *user) {
    TW_TRY(open_slice(r));
    if (r->all->is_part) {
        TW_TRY(vouch(r));
    }
    size_t first = r->slice->first_row, rows = r->slice->rows;
    if (!r->slice->batch) {
        return take(r, 0, rows, user);
    }
    for (; rows > 0; r->at.place++, first = 0) {
        const twi_file_block *block = twi_block_at(&r->at.table->index, TWI_ENTITY_ID, r->at.place);
        if (!block || first >= block->rows) {
            return damaged(r);
        }
        size_t count = twi_min(rows, block->rows - first);
        TW_TRY(tw_check_interrupt());
        TW_TRY(take(r, first, count, user));
        rows -= count;
    }
    return TW_OK;
}

static tw_status read_slice(reading r, row_taker *take, void *user) {
    tw_status status = each_place(&r, take, user);
    twi_close_blocks(&r.loader->blocks);
    return status;
}

static tw_status take_all(reading *r, size_t first, size_t count, void *user TW_I_UNUSED) {
    return append_rows(r, first, count);
}

tw_status twi_read_slices(twi_slice_reading *all) {
    for (size_t i = 0; i < all->tick->slice_count; i++) {
        TW_TRY(read_slice(slice_at(all, i), take_all, NULL));
    }
    return TW_OK;
}

/* ---- One entity ---- */

typedef struct search {
    bool is_guessing; /* it looks only where the entity was last seen */
    bool is_found;
} search;

static tw_status take_if_sought(reading *r, size_t first, size_t count, void *user) {
    search *s = user;
    twi_loader *loader = r->loader;
    if (s->is_found || (s->is_guessing && r->at.place != loader->entity_place)) {
        return TW_OK;
    }
    const twi_cells *cells = NULL;
    TW_TRY(load_cells(r, TWI_ENTITY_ID, first + count, &cells));
    const tw_entity *entities = (const void *)cells->items.data;
    size_t row = first;
    while (row < first + count && entities[row] != loader->entity) {
        row++;
    }
    if (row == first + count) {
        return TW_OK;
    }
    s->is_found = true;
    if (!r->layout->is_sparse) {
        loader->entity_table = r->slice->table;
        loader->entity_place = r->at.place;
        TW_TRY(twi_issue_alone(r->all->world, loader->entity));
    }
    return append_rows(r, row, 1);
}

static tw_status search_archetypes(twi_slice_reading *all, search *s) {
    for (size_t i = 0; i < all->tick->slice_count && !s->is_found; i++) {
        reading r = slice_at(all, i);
        bool is_elsewhere = s->is_guessing && r.slice->table != all->loader->entity_table;
        if (!r.layout->is_sparse && !is_elsewhere) {
            TW_TRY(read_slice(r, take_if_sought, s));
        }
    }
    return TW_OK;
}

tw_status twi_read_entity(twi_slice_reading *all) {
    search s = {.is_guessing = true};
    TW_TRY(search_archetypes(all, &s));
    s.is_guessing = false;
    TW_TRY(search_archetypes(all, &s));
    for (size_t i = 0; i < all->tick->slice_count && s.is_found; i++) {
        reading r = slice_at(all, i);
        if (r.layout->is_sparse) {
            TW_TRY(read_slice(r, take_if_sought, &(search){0}));
        }
    }
    return twi_index_sets(all->world);
}
