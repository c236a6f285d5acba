#include "store/write/journal.h"

enum {
    PACK_ROWS = 8192, /* reading one tick decodes its whole pack */
    PACK_BYTES = 1 << 20
};

bool twi_journal_is_full(const twi_table *table) {
    return table->journal_rows >= PACK_ROWS || table->journal_bytes >= PACK_BYTES;
}

static tw_status write_pack(twi_journal_pack *p) {
    twi_table_writer *writer = p->writer;
    TW_TRY(twi_ensure_tail(writer, p->table));
    TW_TRY(twi_start_index(&writer->index));
    for (size_t c = 0; c < p->table->layout.schema.column_count; c++) {
        twi_values values = twi_view_cells(&p->columns[c]);
        values.alone = values.packed = true;
        values.runs = c == TWI_WORLD_ID || c == TWI_RUN_ID || c == TWI_TICK;
        twi_file_block block;
        TW_TRY(twi_append_block(writer, p->table, c, &values, &block));
        TW_TRY(twi_add_block(&writer->index, &block));
        TW_TRY(twi_end_column(&writer->index));
        twi_clear_cells(&p->columns[c]);
    }
    int64_t serial = 0;
    TW_TRY(twi_stage_batch(writer, p->table, &p->batch, true, &serial));
    for (size_t i = 0; i < p->members.count; i++) {
        p->members.items[i].batch = serial;
        TW_TRY(twi_stage_packed(&writer->staged, &p->members.items[i]));
    }
    p->members.count = p->bytes = p->batch.rows = 0;
    return TW_OK;
}

static tw_status repeat(twi_journal_pack *p, size_t column, const void *items, size_t count,
                        size_t times) {
    return twi_repeat_cell(&p->columns[column], &p->table->layout.schema.columns[column], items,
                           count, times);
}

tw_status twi_add_to_journal_pack(twi_journal_pack *p, twi_slice slice,
                                  const twi_journal_row *journal) {
    const twi_table_schema *schema = &p->table->layout.schema;
    int64_t tick = slice.tick;
    size_t active = slice.rows, rows = journal->rows;
    twi_reader cells = journal->cells;
    if (!twi_take_checksum(&cells, rows) || active > rows) {
        return TW_OK; /* it stays out of the table, and reading or verifying it says why */
    }
    p->bytes += cells.left;
    for (size_t c = TWI_ENTITY_ID; c < schema->column_count; c = twi_next_data_column(c)) {
        TW_TRY(twi_take_cells(&cells, &schema->columns[c], rows, &p->columns[c]));
    }
    TW_TRY(repeat(p, TWI_WORLD_ID, journal->world_id, strlen(journal->world_id), rows));
    TW_TRY(repeat(p, TWI_RUN_ID, journal->run_id, strlen(journal->run_id), rows));
    TW_TRY(repeat(p, TWI_TICK, &tick, 1, rows));
    TW_TRY(repeat(p, TWI_IS_ACTIVE, &(bool){true}, 1, active));
    TW_TRY(repeat(p, TWI_IS_ACTIVE, &(bool){false}, 1, rows - active));
    twi_file_batch *batch = &p->batch;
    TW_TRY(TWI_RESERVE(NULL, &p->members, 1));
    slice.first_row = batch->rows;
    p->members.items[p->members.count++] = slice;
    batch->first_tick = batch->rows && batch->first_tick < tick ? batch->first_tick : tick;
    batch->last_tick = batch->rows && batch->last_tick > tick ? batch->last_tick : tick;
    batch->rows += rows;
    return batch->rows >= PACK_ROWS || p->bytes >= PACK_BYTES ? write_pack(p) : TW_OK;
}

tw_status twi_begin_journal_pack(twi_journal_pack *p, twi_table_writer *writer, twi_table *table) {
    size_t size = table->layout.schema.column_count * sizeof(twi_cells);
    *p = (twi_journal_pack){writer, table, .columns = twi_alloc_zeroed(NULL, size)};
    return p->columns ? TW_OK : TW_NO_MEMORY;
}

tw_status twi_finish_journal_pack(twi_journal_pack *p) {
    return p->batch.rows > 0 ? write_pack(p) : TW_OK;
}

void twi_free_journal_pack(twi_journal_pack *p) {
    size_t count = p->columns ? p->table->layout.schema.column_count : 0;
    for (size_t c = 0; c < count; c++) {
        twi_free_cells(&p->columns[c]);
    }
    twi_free(NULL, p->columns, count * sizeof(twi_cells));
    TWI_ARRAY_FREE(NULL, &p->members);
}

static tw_status pack_slices(twi_db *db, void *user) {
    twi_journal_pack *p = user;
    twi_query query = {.db = db};
    twi_slice slice;
    for (twi_journal_row journal;
         twi_next_in_journal(&query, p->table->row.serial, &slice, &journal);) {
        query.status = twi_add_to_journal_pack(p, slice, &journal);
    }
    TW_TRY(twi_end_query(&query));
    return twi_finish_journal_pack(p);
}

tw_status twi_pack_journal(twi_table_writer *writer, twi_table *table) {
    twi_journal_pack p;
    TW_TRY(twi_begin_journal_pack(&p, writer, table));
    tw_status status = twi_catalog_read(writer->store, pack_slices, &p);
    twi_free_journal_pack(&p);
    TW_TRY(status);
    table->journal_rows = table->journal_bytes = 0;
    return twi_stage_emptied_journal(&writer->staged, table->row.serial);
}
