#include "store/write/journal.h"

#include <stdio.h>

enum { PACK_BYTES = 1 << 20 };

static bool is_enough(uint64_t rows, uint64_t bytes) {
    return rows >= TWI_PACK_ROWS || bytes >= PACK_BYTES;
}

bool twi_journal_is_full(const twi_table *table) {
    return is_enough(table->journal_rows, table->journal_bytes);
}

static tw_status write_pack(twi_journal_pack *p) {
    twi_table_writer *writer = p->writer;
    TW_TRY(twi_ensure_tail(writer, p->table));
    TW_TRY(twi_start_index(&writer->index));
    for (size_t c = 0; c < p->table->layout.schema.column_count; c++) {
        twi_values values = twi_view_cells(&p->columns[c]);
        uint32_t ends[2] = {0};
        if (values.rows == 0) {
            ends[1] = (uint32_t)strlen(p->ids[c].text);
            values = (twi_values){p->batch.rows, (const uint8_t *)p->ids[c].text, ends,
                                  .constant = true};
        }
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

static tw_status add_id(twi_journal_pack *p, size_t column, const char *id, size_t rows) {
    char *first = p->ids[column].text;
    if (p->batch.rows == 0) {
        snprintf(first, sizeof(tw_id), "%s", id);
    }
    if (p->columns[column].rows == 0) {
        if (strcmp(id, first) == 0) {
            return TW_OK;
        }
        TW_TRY(repeat(p, column, first, strlen(first), p->batch.rows));
    }
    return repeat(p, column, id, strlen(id), rows);
}

tw_status twi_add_to_journal_pack(twi_journal_pack *p, twi_slice slice,
                                  const twi_journal_row *journal) {
    const twi_table_schema *schema = &p->table->layout.schema;
    int64_t tick = slice.tick;
    size_t active = slice.rows, rows = journal->rows;
    twi_reader cells = journal->cells;
    if (!twi_take_checksum(&cells, rows) || active > rows || rows == 0) {
        return TW_OK; /* it stays out of the table, and reading or verifying it says why */
    }
    p->bytes += cells.left;
    for (size_t c = TWI_ENTITY_ID; c < schema->column_count; c = twi_next_data_column(c)) {
        TW_TRY(twi_take_cells(&cells, &schema->columns[c], rows, &p->columns[c]));
    }
    TW_TRY(add_id(p, TWI_WORLD_ID, journal->world_id, rows));
    TW_TRY(add_id(p, TWI_RUN_ID, journal->run_id, rows));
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
    return is_enough(batch->rows, p->bytes) ? write_pack(p) : TW_OK;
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

/* ---- Waiting in memory ---- */

/* In a table's `waiting`, each is followed by its cells. */
typedef struct waiting_slice {
    twi_slice slice;
    tw_id world;
    tw_id run;
    size_t rows;
    size_t size;
} waiting_slice;

static bool next_waiting(twi_reader *in, waiting_slice *waiting, twi_journal_row *journal) {
    if (in->left == 0) {
        return false;
    }
    memcpy(waiting, twi_take(in, sizeof *waiting), sizeof *waiting);
    *journal = (twi_journal_row){waiting->world.text,
                                 waiting->run.text,
                                 waiting->rows,
                                 {twi_take(in, waiting->size), waiting->size, false}};
    return true;
}

static twi_reader take_waiting(twi_table *table) {
    twi_reader all = {table->waiting.data, table->waiting.size, false};
    table->waiting.size = table->waiting_rows = table->waiting_bytes = 0;
    return all;
}

static tw_status pack_waiting(twi_table_writer *writer, twi_table *table) {
    twi_journal_pack p;
    TW_TRY(twi_begin_journal_pack(&p, writer, table));
    twi_reader in = take_waiting(table);
    waiting_slice waiting;
    twi_journal_row journal;
    tw_status status = TW_OK;
    while (status == TW_OK && next_waiting(&in, &waiting, &journal)) {
        status = twi_add_to_journal_pack(&p, waiting.slice, &journal);
    }
    if (status == TW_OK) {
        status = twi_finish_journal_pack(&p);
    }
    twi_free_journal_pack(&p);
    return status;
}

tw_status twi_stage_small_slice(twi_table_writer *writer, twi_table *table, const twi_slice *slice,
                                const twi_journal_row *journal) {
    waiting_slice waiting = {*slice, .rows = journal->rows, .size = journal->cells.left};
    memcpy(waiting.world.text, journal->world_id, sizeof(tw_id));
    memcpy(waiting.run.text, journal->run_id, sizeof(tw_id));
    TW_TRY(twi_touch_table(writer, table));
    TW_TRY(tw_bytes_append(&table->waiting, &waiting, sizeof waiting));
    TW_TRY(tw_bytes_append(&table->waiting, journal->cells.at, journal->cells.left));
    table->waiting_rows += journal->rows;
    table->waiting_bytes += journal->cells.left;
    return is_enough(table->waiting_rows, table->waiting_bytes) ? pack_waiting(writer, table)
                                                                : TW_OK;
}

tw_status twi_stage_waiting(twi_table_writer *writer, twi_table *table) {
    table->journal_rows += table->waiting_rows;
    table->journal_bytes += table->waiting_bytes;
    twi_reader in = take_waiting(table);
    waiting_slice waiting;
    for (twi_journal_row journal; next_waiting(&in, &waiting, &journal);) {
        TW_TRY(twi_stage_slice(&writer->staged, &waiting.slice, &journal));
    }
    tw_bytes_free(&table->waiting);
    return TW_OK;
}

/* ---- Waiting in the journal ---- */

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
