/* One tick from the catalog and the tables. Only that tick's blocks are read, and none is used
 * before its checksum has passed. */
#include "store/read/read.h"

#include <inttypes.h>

#include "base/hash.h"
#include "sim/remainder.h"
#include "store/cells.h"
#include "store/index.h"
#include "store/layout.h"

/* The columns of the query in read_slices. */
enum {
    LAYOUT,
    BACKEND,
    SPACE,
    TABLE,
    ROWS,
    FIRST_ROW,
    INDEX,
    FILE_NAME,
    JOURNAL_ROWS,
    CELLS,
    TABLE_SERIAL,
    IS_OWN_BATCH
};

/* A search for one entity, in place of reading every row. */
typedef struct hunt {
    twi_trace *trace;
    bool is_guessing; /* it looks only where the entity was last seen */
    bool is_found;
    bool is_vouched_for; /* by checksums, as that tick's row; otherwise only the hash could tell */
} hunt;

typedef struct reading {
    tw_store *store;
    tw_world *world;
    hunt *hunt; /* or NULL */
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
        TW_TRY(twi_backend_of(r->backend)
                   ->decode(&r->scratch[r->backend], column, block, bytes, &items, &offsets));
        TW_TRY(items.status != TW_OK ? items.status : offsets.status);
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

/* Appends some rows of the present blocks, or of the journal's entry. */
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
    return r->hunt && r->hunt->is_found;
}

static tw_status append_if_hunted(reading *r, size_t first, size_t count) {
    twi_trace *trace = r->hunt->trace;
    if (r->hunt->is_guessing && r->place != trace->block) {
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
    r->hunt->is_found = true;
    trace->block = r->place;
    TW_TRY(twi_issue_alone(r->world, trace->entity));
    return r->hunt->is_vouched_for ? append_rows(r, row, 1) : TW_OK;
}

static tw_status take_rows(reading *r, size_t first, size_t count) {
    return (r->hunt ? append_if_hunted : append_rows)(r, first, count);
}

static bool has_same_fields(const tw_type *a, const tw_type *b) {
    bool same = a->field_count == b->field_count;
    for (uint32_t f = 0; same && f < a->field_count; f++) {
        const tw_field *x = &a->fields[f], *y = &b->fields[f];
        same = x->kind == y->kind && x->form == y->form && x->length == y->length;
    }
    return same;
}

static tw_status find_types(reading *r) {
    r->arrays.count = 0;
    TW_TRY(TWI_RESERVE(NULL, &r->arrays, r->layout.type_count + 1));
    for (size_t t = 0; t < r->layout.type_count; t++) {
        const tw_type *type = tw_find_type(r->world, r->layout.types[t]->name);
        if (!type || !has_same_fields(type, r->layout.types[t])) {
            return damaged_catalog(r->store);
        }
        r->arrays.items[r->arrays.count++] = (tw_value){type->key, type, NULL};
    }
    return TW_OK;
}

static tw_status read_batch(reading *r, const twi_query *slice, size_t rows) {
    if (twi_take_index(twi_sql_blob_at(slice, INDEX), r->layout.schema.column_count, &r->index) ==
        TW_CORRUPT) {
        return damaged_catalog(r->store);
    }
    twi_path path;
    r->backend = twi_int_at(slice, BACKEND);
    TW_TRY(twi_data_path(r->store, twi_backend_of(r->backend), twi_text_at(slice, SPACE),
                         twi_text_at(slice, TABLE), twi_text_at(slice, FILE_NAME), &path));
    tw_status status = twi_file_open(&r->file, &r->store->disk, path.text, TWI_OPEN_READ);
    TW_TRY(status == TW_NOT_FOUND ? tw_fail(TW_CORRUPT, "%s is missing", path.text) : status);

    size_t first = (size_t)twi_int_at(slice, FIRST_ROW);
    if (r->hunt) {
        const twi_file_block *active = twi_block_at(&r->index, TWI_IS_ACTIVE, 0);
        r->hunt->is_vouched_for =
            twi_int_at(slice, IS_OWN_BATCH) && first == 0 && active && active->rows == rows;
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

static tw_status read_slice(reading *r, const twi_query *slice) {
    TW_TRY(twi_parse_layout(twi_text_at(slice, LAYOUT), &r->layout));
    TW_TRY(find_types(r));
    size_t rows = (size_t)twi_int_at(slice, ROWS);
    r->place = 0;
    if (r->hunt) {
        r->hunt->trace->table = twi_int_at(slice, TABLE_SERIAL);
        r->hunt->is_vouched_for = false;
    }
    if (!twi_null_at(slice, FIRST_ROW)) {
        return read_batch(r, slice, rows);
    }
    r->journal = twi_sql_blob_at(slice, CELLS);
    r->journal_rows = (size_t)twi_int_at(slice, JOURNAL_ROWS);
    bool sound = twi_take_checksum(&r->journal, r->journal_rows) && rows <= r->journal_rows;
    return sound ? take_rows(r, 0, rows) : damaged_catalog(r->store);
}

static tw_status read_slices(tw_store *store, twi_db *db, int64_t owner, int64_t tick,
                             tw_world *world, hunt *one) {
    reading r = {.store = store, .world = world, .hunt = one};
    int64_t guess = one && one->is_guessing ? one->trace->table : 0;
    twi_query slice = TWI_QUERY(
        db,
        "SELECT t.layout, t.backend, t.space, t.name, s.rows, s.first_row, b.blocks,"
        " f.name, j.rows, j.cells, s.tbl, NOT b.packed AND b.first_tick = s.tick"
        " FROM store_slices s JOIN store_tables t ON t.serial = s.tbl"
        " LEFT JOIN store_batches b ON b.serial = s.batch"
        " LEFT JOIN store_files f ON f.serial = b.file LEFT JOIN store_journal j"
        " ON j.tbl = s.tbl AND j.world = s.world AND j.tick = s.tick"
        " WHERE s.world = ? AND s.tick = ? AND s.tbl BETWEEN ? AND ? AND s.rows > 0",
        twi_int(owner), twi_int(tick), twi_int(guess), twi_int(guess ? guess : INT64_MAX));
    while (!is_done(&r) && twi_next_row(&slice)) {
        slice.status = read_slice(&r, &slice);
        twi_file_close(&r.file);
        twi_free_layout(&r.layout);
    }
    for (int64_t kind = 0; kind < TWI_BACKENDS; kind++) {
        if (r.scratch[kind]) {
            twi_backend_of(kind)->free_scratch(r.scratch[kind]);
        }
    }
    tw_bytes_free(&r.bytes);
    tw_bytes_free(&r.entities);
    tw_bytes_free(&r.structs);
    twi_free_cells(&r.cells);
    twi_free_index(&r.index);
    TWI_ARRAY_FREE(NULL, &r.arrays);
    return twi_end_query(&slice);
}

bool twi_open_record(twi_reader record, uint64_t hash, twi_reader *remainder,
                     twi_reader *commands) {
    if (!twi_take_checksum(&record, hash)) {
        return false;
    }
    *remainder = (twi_reader){0};
    remainder->at = twi_take_sized(&record, &remainder->left);
    *commands = record;
    return !record.failed && (record.left == 0 || record.at[record.left - 1] == '\0');
}

typedef tw_status remainder_loader(tw_world *world, const void *bytes, size_t size);

/* Loads the last whole remainder and each later one, and gives the tick's hash. */
static tw_status read_chain(tw_store *store, twi_db *db, int64_t owner, int64_t tick,
                            remainder_loader *load, tw_world *world, uint64_t *hash) {
    twi_query link = TWI_QUERY(db,
                               "SELECT hash, record FROM store_ticks WHERE world = ?1 AND tick"
                               " BETWEEN (SELECT whole_at FROM store_ticks WHERE world = ?1 AND"
                               " tick = ?2) AND ?2 AND whole_at NOT NULL ORDER BY tick",
                               twi_int(owner), twi_int(tick));
    while (twi_next_row(&link)) {
        twi_reader remainder, commands;
        *hash = (uint64_t)twi_int_at(&link, 0);
        link.status = twi_open_record(twi_sql_blob_at(&link, 1), *hash, &remainder, &commands)
                          ? load(world, remainder.at, remainder.left)
                          : damaged_catalog(store);
    }
    return twi_end_query(&link);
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

tw_status twi_read_one_row(tw_store *store, twi_db *db, int64_t owner, int64_t tick,
                           twi_trace *trace, tw_world *world, bool *is_sure) {
    uint64_t hash = 0;
    hunt one = {trace, .is_guessing = true};
    TW_TRY(read_chain(store, db, owner, tick, twi_load_types, world, &hash));
    TW_TRY(trace->table ? read_slices(store, db, owner, tick, world, &one) : TW_OK);
    one.is_guessing = false;
    TW_TRY(one.is_found ? TW_OK : read_slices(store, db, owner, tick, world, &one));
    *is_sure = !one.is_found || one.is_vouched_for;
    return TW_OK;
}

tw_status twi_read_edits(twi_db *db, int64_t owner, int64_t tick, tw_bytes *edits) {
    twi_query part =
        TWI_QUERY(db, "SELECT bytes FROM store_edits WHERE world = ? AND tick = ? ORDER BY part",
                  twi_int(owner), twi_int(tick));
    while (twi_next_row(&part)) {
        twi_reader bytes = twi_sql_blob_at(&part, 0);
        part.status = tw_bytes_append(edits, bytes.at, bytes.left);
    }
    return twi_end_query(&part);
}
