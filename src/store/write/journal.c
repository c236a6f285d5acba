/* Packing: many small ticks leave the journal as one batch, with one block to a column. */
#include "store/write/table_writer.h"

enum {
    PACK_ROWS = 8192, /* reading one tick decodes its whole pack */
    PACK_BYTES = 1 << 20
};

typedef struct member {
    int64_t world;
    int64_t tick;
    int64_t first_row;
} member;

typedef struct pack {
    twi_table_writer *scribe;
    twi_table *table;
    twi_cells *columns;
    twi_file_batch batch;
    size_t bytes;
    TWI_ARRAY(member) members;
} pack;

bool twi_journal_is_full(const twi_table *table) {
    return table->journal_rows >= PACK_ROWS || table->journal_bytes >= PACK_BYTES;
}

static tw_status write_pack(pack *p) {
    twi_table_writer *scribe = p->scribe;
    TW_TRY(twi_ensure_tail(scribe, p->table));
    TW_TRY(twi_start_index(&scribe->index));
    for (size_t c = 0; c < p->table->layout.schema.column_count; c++) {
        twi_values values = twi_view_cells(&p->columns[c]);
        values.alone = values.packed = true;
        values.runs = c == TWI_WORLD_ID || c == TWI_RUN_ID || c == TWI_TICK;
        twi_file_block block;
        TW_TRY(twi_append_block(scribe, p->table, c, &values, &block));
        TW_TRY(twi_add_block(&scribe->index, &block));
        TW_TRY(twi_end_column(&scribe->index));
        twi_clear_cells(&p->columns[c]);
    }
    int64_t serial = 0;
    TW_TRY(twi_stage_batch(scribe, p->table, &scribe->index, &p->batch, true, &serial));
    for (const member *m = p->members.items; m < p->members.items + p->members.count; m++) {
        TW_TRY(TWI_STAGE(&scribe->staged,
                         "UPDATE store_slices SET batch = ?, first_row = ?"
                         " WHERE world = ? AND tick = ? AND tbl = ?",
                         twi_int(serial), twi_int(m->first_row), twi_int(m->world),
                         twi_int(m->tick), twi_int(p->table->serial)));
    }
    p->members.count = p->bytes = p->batch.rows = 0;
    return TW_OK;
}

static tw_status repeat(pack *p, size_t column, const void *items, size_t count, size_t times) {
    return twi_repeat_cell(&p->columns[column], &p->table->layout.schema.columns[column], items,
                           count, times);
}

static tw_status add_entry(pack *p, const twi_query *entry) {
    const twi_table_schema *schema = &p->table->layout.schema;
    int64_t tick = twi_int_at(entry, 1);
    const char *world_id = twi_text_at(entry, 2), *run_id = twi_text_at(entry, 3);
    size_t active = (size_t)twi_int_at(entry, 4), rows = (size_t)twi_int_at(entry, 5);
    twi_reader cells = twi_sql_blob_at(entry, 6);
    if (!twi_take_checksum(&cells, rows) || active > rows) {
        return TW_OK; /* it stays out of the table, and reading or verifying it says why */
    }
    p->bytes += cells.left;
    for (size_t c = TWI_ENTITY_ID; c < schema->column_count; c = twi_next_data_column(c)) {
        TW_TRY(twi_take_cells(&cells, &schema->columns[c], rows, &p->columns[c]));
    }
    TW_TRY(repeat(p, TWI_WORLD_ID, world_id, strlen(world_id), rows));
    TW_TRY(repeat(p, TWI_RUN_ID, run_id, strlen(run_id), rows));
    TW_TRY(repeat(p, TWI_TICK, &tick, 1, rows));
    TW_TRY(repeat(p, TWI_IS_ACTIVE, &(bool){true}, 1, active));
    TW_TRY(repeat(p, TWI_IS_ACTIVE, &(bool){false}, 1, rows - active));
    twi_file_batch *batch = &p->batch;
    TW_TRY(TWI_RESERVE(NULL, &p->members, 1));
    p->members.items[p->members.count++] =
        (member){twi_int_at(entry, 0), tick, (int64_t)batch->rows};
    batch->first_tick = batch->rows && batch->first_tick < tick ? batch->first_tick : tick;
    batch->last_tick = batch->rows && batch->last_tick > tick ? batch->last_tick : tick;
    batch->rows += rows;
    return batch->rows >= PACK_ROWS || p->bytes >= PACK_BYTES ? write_pack(p) : TW_OK;
}

static tw_status pack_entries(twi_db *db, void *user) {
    pack *p = user;
    twi_query entry = TWI_QUERY(db,
                                "SELECT j.world, j.tick, w.id, j.run, j.active, j.rows, j.cells"
                                " FROM store_journal j JOIN store_worlds w ON w.serial = j.world"
                                " WHERE j.tbl = ? ORDER BY j.world, j.tick",
                                twi_int(p->table->serial));
    while (twi_next_row(&entry)) {
        entry.status = add_entry(p, &entry);
    }
    TW_TRY(twi_end_query(&entry));
    return p->batch.rows > 0 ? write_pack(p) : TW_OK;
}

tw_status twi_pack_journal(twi_table_writer *scribe, twi_table *table) {
    size_t count = table->layout.schema.column_count;
    pack p = {scribe, table, .columns = twi_alloc_zeroed(NULL, count * sizeof(twi_cells))};
    if (!p.columns) {
        return TW_NO_MEMORY;
    }
    tw_status status = twi_catalog_read(scribe->store, pack_entries, &p);
    for (size_t c = 0; c < count; c++) {
        twi_free_cells(&p.columns[c]);
    }
    twi_free(NULL, p.columns, count * sizeof(twi_cells));
    TWI_ARRAY_FREE(NULL, &p.members);
    TW_TRY(status);
    table->journal_rows = table->journal_bytes = 0;
    return TWI_STAGE(&scribe->staged, "DELETE FROM store_journal WHERE tbl = ?",
                     twi_int(table->serial));
}
