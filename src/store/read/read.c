/* One tick from the catalog and the tables. Only that tick's blocks are read, and none is used
 * before its checksum has passed. */
#include "store/read/read.h"

#include <inttypes.h>

#include "base/hash.h"
#include "ecs/types/as_text.h"
#include "sim/remainder.h"
#include "store/cells.h"
#include "store/index.h"
#include "store/layout.h"

/* A search for one entity, in place of reading every row. */
typedef struct entity_search {
    twi_trace *trace;
    bool is_guessing; /* it looks only where the entity was last seen */
    bool is_in_sets; /* it has the entity's archetype, and now looks in every sparse type's table */
    bool is_found;   /* in the table at hand */
    bool is_vouched_for; /* by checksums, as that tick's row; otherwise only the hash could tell */
    bool is_in_doubt;    /* a row was found that is not vouched for */
} entity_search;

typedef struct reading {
    tw_store *store;
    tw_world *world;
    entity_search *search; /* or NULL */
    void *scratch[TWI_BACKENDS];
    tw_bytes bytes;
    twi_cells cells;
    twi_index index;
    tw_bytes entities;
    tw_bytes structs;
    TWI_ARRAY(tw_value) arrays; /* one for each of the table's types */

    /* The slice being read. Its cells come from the file if that is open, else from the journal. */
    twi_table_layout layout;
    int64_t backend;
    twi_file file;
    size_t place; /* of the blocks within their columns */
    twi_reader journal;
    size_t journal_rows;
} reading;

tw_status twi_new_world(const tw_store *store, tw_world **world) {
    return tw_create(&(tw_world_options){.allocator = store->options.allocator}, world);
}

static tw_status damaged_catalog(const tw_store *store) {
    return tw_fail(TW_CORRUPT, "%s is damaged", store->catalog.path.text);
}

static tw_status load_block(reading *r, const twi_table_column *column,
                            const twi_file_block *block) {
    TW_TRY(twi_read_part(&r->file, block->offset, block->size, &r->bytes));
    const uint8_t *bytes = r->bytes.data;
    twi_writer items = {.bytes = &r->cells.items}, offsets = {.bytes = &r->cells.offsets};
    bool sound = twi_hash(bytes, block->size) == block->checksum;
    if (sound) {
        const twi_backend *backend = twi_backend_of(r->backend);
        tw_status status =
            backend->decode(&r->scratch[r->backend], column, block, bytes, &items, &offsets);
        if (items.status != TW_OK ||
            offsets.status != TW_OK) { /* which a decoder may take for damage */
            return twi_no_memory();
        }
        TW_TRY(status);
        r->cells.rows = block->rows;
    }
    if (!sound || !twi_cells_are_whole(&r->cells, column)) {
        return tw_fail(TW_CORRUPT, "%s is damaged in column %s, near byte %" PRIu64,
                       r->file.path.text, column->name, block->offset);
    }
    return TW_OK;
}

/* Loads a column's cells, of which there must be at least `rows`. */
static tw_status load_cells(reading *r, size_t column, size_t rows) {
    const twi_table_column *described = &r->layout.schema.columns[column];
    twi_clear_cells(&r->cells);
    if (!r->file.disk) {
        TW_TRY(twi_take_cells(&r->journal, described, r->journal_rows, &r->cells));
    } else if (twi_block_at(&r->index, column, r->place)) {
        TW_TRY(load_block(r, described, twi_block_at(&r->index, column, r->place)));
    }
    return r->cells.rows >= rows ? TW_OK : damaged_catalog(r->store);
}

/* Points each array at zeroed, aligned room for `count` structs. */
static tw_status make_arrays(reading *r, size_t count) {
    size_t size = 0;
    for (size_t t = 0; t < r->arrays.count; t++) {
        size += count * r->arrays.items[t].type->size + r->arrays.items[t].type->align;
    }
    r->structs.size = 0;
    uint8_t *at = twi_put_space(&(twi_writer){.bytes = &r->structs}, size);
    if (!at) {
        return TW_NO_MEMORY;
    }
    memset(at, 0, size);
    for (tw_value *array = r->arrays.items; array < r->arrays.items + r->arrays.count; array++) {
        if (array->type->size > 0) {
            at += twi_round_up((uintptr_t)at, array->type->align) - (uintptr_t)at;
            array->data = at;
            at += count * array->type->size;
        }
    }
    return TW_OK;
}

/* Appends some rows of the present blocks, or of the journal's row. */
static tw_status append_rows(reading *r, size_t first, size_t count) {
    TW_TRY(load_cells(r, TWI_ENTITY_ID, first + count)); /* which bears out the count */
    TW_TRY(make_arrays(r, count));
    r->entities.size = 0;
    TW_TRY(tw_bytes_append(&r->entities, r->cells.items.data + first * sizeof(tw_entity),
                           count * sizeof(tw_entity)));
    size_t column = TWI_FIRST_FIELD;
    for (size_t t = 0; t < r->arrays.count; t++) {
        const tw_type *type = r->arrays.items[t].type;
        for (uint32_t f = 0; f < type->field_count; f++, column++) {
            TW_TRY(load_cells(r, column, first + count));
            TW_TRY(twi_scatter_cells(&r->cells, &r->layout.schema.columns[column], first, count,
                                     r->world, type, &type->fields[f],
                                     (void *)r->arrays.items[t].data));
        }
    }
    return twi_append_rows(r->world, (const tw_entity *)(void *)r->entities.data, count,
                           r->arrays.items, r->arrays.count);
}

static bool is_done(const reading *r) {
    return r->search && r->search->is_found;
}

static tw_status append_if_sought(reading *r, size_t first, size_t count) {
    twi_trace *trace = r->search->trace;
    if (r->search->is_guessing && r->place != trace->block) {
        return TW_OK;
    }
    TW_TRY(load_cells(r, TWI_ENTITY_ID, first + count));
    const tw_entity *entities = (const void *)r->cells.items.data;
    size_t row = first;
    while (row < first + count && entities[row] != trace->entity) {
        row++;
    }
    if (row == first + count) {
        return TW_OK;
    }
    r->search->is_found = true;
    if (!r->search->is_in_sets) {
        trace->block = r->place;
        TW_TRY(twi_issue_alone(r->world, trace->entity));
    }
    r->search->is_in_doubt |= !r->search->is_vouched_for;
    return r->search->is_vouched_for ? append_rows(r, row, 1) : TW_OK;
}

static tw_status take_rows(reading *r, size_t first, size_t count) {
    TW_TRY(tw_check_interrupt());
    return (r->search ? append_if_sought : append_rows)(r, first, count);
}

static bool has_same_fields(const tw_type *a, const tw_type *b) {
    bool same = a->field_count == b->field_count;
    for (uint32_t f = 0; same && f < a->field_count; f++) {
        const tw_field x = twi_column_field(&a->fields[f]), y = b->fields[f];
        same = x.kind == y.kind && x.form == y.form && x.length == y.length;
    }
    return same;
}

static tw_status find_types(reading *r) {
    r->arrays.count = 0;
    TW_TRY(TWI_RESERVE(NULL, &r->arrays, r->layout.type_count + 1));
    for (size_t t = 0; t < r->layout.type_count; t++) {
        const tw_type *type = tw_find_type(r->world, r->layout.types[t]->name);
        if (!type || !has_same_fields(type, r->layout.types[t]) ||
            (type->storage == TW_SPARSE) != r->layout.is_sparse) {
            return damaged_catalog(r->store);
        }
        r->arrays.items[r->arrays.count++] = (tw_value){type->key, type, NULL};
    }
    return TW_OK;
}

static tw_status read_batch(reading *r, const twi_slice_source *source) {
    tw_status status = twi_take_index(source->index, r->layout.schema.column_count, &r->index);
    if (status != TW_OK) {
        return status == TW_CORRUPT ? damaged_catalog(r->store) : status;
    }
    twi_path path;
    r->backend = source->table.backend;
    TW_TRY(twi_data_path(r->store, &source->table, source->file, &path));
    TW_TRY(twi_open_stored(&r->file, &r->store->disk, path.text));

    size_t first = source->slice.first_row, rows = source->slice.rows;
    if (r->search) {
        const twi_file_block *active = twi_block_at(&r->index, TWI_IS_ACTIVE, 0);
        r->search->is_vouched_for =
            source->is_own_batch && first == 0 && active && active->rows == rows;
    }
    for (r->place = 0; rows > 0 && !is_done(r); r->place++, first = 0) {
        const twi_file_block *block = twi_block_at(&r->index, TWI_ENTITY_ID, r->place);
        if (!block || first >= block->rows) {
            return damaged_catalog(r->store);
        }
        size_t count = twi_min(rows, block->rows - first);
        TW_TRY(take_rows(r, first, count));
        rows -= count;
    }
    return TW_OK;
}

static tw_status read_slice(reading *r, const twi_slice_source *source) {
    TW_TRY(twi_parse_layout(source->table.layout, &r->layout));
    if (r->search && r->search->is_in_sets != r->layout.is_sparse) {
        return TW_OK;
    }
    TW_TRY(find_types(r));
    size_t rows = source->slice.rows;
    r->place = 0;
    if (r->search) {
        r->search->is_vouched_for = false;
    }
    if (r->search && !r->search->is_in_sets) {
        r->search->trace->table = source->slice.table;
    }
    if (source->slice.batch) {
        return read_batch(r, source);
    }
    r->journal = source->journal.cells;
    r->journal_rows = source->journal.rows;
    bool sound = twi_take_checksum(&r->journal, r->journal_rows) && rows <= r->journal_rows;
    return sound ? take_rows(r, 0, rows) : damaged_catalog(r->store);
}

static tw_status read_slices(tw_store *store, twi_db *db, int64_t owner, int64_t tick,
                             tw_world *world, entity_search *one) {
    reading r = {.store = store, .world = world, .search = one};
    int64_t guess = one && one->is_guessing ? one->trace->table : 0;
    twi_query slices = {.db = db};
    twi_slice_source source;
    while (!is_done(&r) && twi_next_source(&slices, owner, tick, guess, 1, &source)) {
        slices.status = read_slice(&r, &source);
        twi_file_close(&r.file);
        twi_free_layout(&r.layout);
        if (one && one->is_in_sets) {
            one->is_found = false;
        }
    }
    twi_free_scratch(r.scratch);
    tw_bytes_free(&r.bytes);
    tw_bytes_free(&r.entities);
    tw_bytes_free(&r.structs);
    twi_free_cells(&r.cells);
    twi_free_index(&r.index);
    TWI_ARRAY_FREE(NULL, &r.arrays);
    return twi_end_query(&slices);
}

typedef tw_status remainder_loader(tw_world *world, const void *bytes, size_t size);

/* Loads the last whole remainder and each later one, and gives the tick's hash. */
static tw_status read_chain(tw_store *store, twi_db *db, int64_t owner, int64_t tick,
                            remainder_loader *load, tw_world *world, uint64_t *hash) {
    twi_query chain = {.db = db};
    for (twi_tick_row link; twi_next_tick(&chain, TWI_TICK_CHAIN, owner, tick, &link);) {
        *hash = link.hash;
        chain.status = link.is_damaged ? damaged_catalog(store)
                                       : load(world, link.remainder.at, link.remainder.left);
    }
    return twi_end_query(&chain);
}

tw_status twi_read_rows(tw_store *store, twi_db *db, int64_t owner, int64_t tick, tw_world *world) {
    uint64_t hash = 0;
    TW_TRY(read_chain(store, db, owner, tick, twi_load_remainder, world, &hash));
    TW_TRY(read_slices(store, db, owner, tick, world, NULL));
    TW_TRY(twi_finish_rows(world));
    if (tw_hash(world) != hash) {
        return tw_fail(TW_CORRUPT, "what was read does not have the hash that %s recorded",
                       store->catalog.path.text);
    }
    return TW_OK;
}

static bool has_sparse_types(const tw_world *world) {
    for (size_t i = 0; i < tw_type_count(world); i++) {
        if (tw_type_at(world, i)->storage == TW_SPARSE) {
            return true;
        }
    }
    return false;
}

tw_status twi_read_one_row(tw_store *store, twi_db *db, int64_t owner, int64_t tick,
                           twi_trace *trace, tw_world *world, bool *is_sure) {
    uint64_t hash = 0;
    entity_search one = {trace, .is_guessing = true};
    TW_TRY(read_chain(store, db, owner, tick, twi_load_types, world, &hash));
    if (trace->table) {
        TW_TRY(read_slices(store, db, owner, tick, world, &one));
    }
    if (!one.is_found) {
        one.is_guessing = false;
        TW_TRY(read_slices(store, db, owner, tick, world, &one));
    }
    if (one.is_found && !one.is_in_doubt && has_sparse_types(world)) {
        one = (entity_search){trace, .is_in_sets = true};
        TW_TRY(read_slices(store, db, owner, tick, world, &one));
        TW_TRY(twi_index_sets(world));
    }
    *is_sure = !one.is_in_doubt;
    return TW_OK;
}
