#include "store/write/table_writer.h"

#include <stdio.h>

#include "base/hash.h"
#include "store/write/journal.h"
#include "store/write/tail.h"

enum { MOST_IDLE_BYTES = 16 << 20 }; /* that are kept for staging between commits */

static void free_table(twi_table *table) {
    if (table) {
        twi_free_layout(&table->layout);
        twi_free_contents(&table->contents);
        tw_bytes_free(&table->line);
        tw_bytes_free(&table->waiting);
        twi_free(NULL, table, sizeof *table);
    }
}

void twi_reset_table_writer(twi_table_writer *writer) {
    for (size_t i = 0; i < writer->file_count; i++) {
        twi_file_close(&writer->files[i].file);
    }
    for (size_t i = 0; i < writer->tables.capacity; i++) {
        free_table(writer->tables.entries[i].key ? writer->tables.entries[i].pointer : NULL);
    }
    twi_free_scratch(writer->scratch);
    twi_map_free(&writer->tables);
    twi_map_free(&writer->shortcuts);
    tw_bytes_free(&writer->staged);
    tw_bytes_free(&writer->out);
    tw_bytes_free(&writer->blob);
    tw_bytes_free(&writer->structs);
    twi_free_cells(&writer->cells[0]);
    twi_free_cells(&writer->cells[1]);
    twi_free_index(&writer->index);
    TWI_ARRAY_FREE(NULL, &writer->touched);
    TWI_ARRAY_FREE(NULL, &writer->archetypes);
    TWI_ARRAY_FREE(NULL, &writer->departed);
    *writer = (twi_table_writer){
        .store = writer->store, .epoch = writer->epoch + 1, .in_doubt = writer->in_doubt};
}

/* ---- Tables ---- */

/* Leaves `last` all zero if the table has no file. */
static tw_status load_last_file(twi_db *db, const twi_table *table, twi_file_row *last) {
    twi_query query = {.db = db};
    *last = (twi_file_row){0};
    twi_next_file(&query, TWI_LAST_FILE, table->row.serial, last);
    last->table = table->row;
    return twi_end_query(&query);
}

static tw_status names_collide(const twi_table *table, const char *line) {
    return tw_fail(TW_CORRUPT, "table %s/%s cannot hold both %s and %s", table->space, table->name,
                   table->row.layout, line);
}

static tw_status load_table(twi_table_writer *writer, twi_db *db, twi_table *table) {
    int64_t last_serial = 0;
    TW_TRY(twi_last_serial(db, &last_serial));
    writer->last_serial = last_serial > writer->last_serial ? last_serial : writer->last_serial;

    twi_query query = {.db = db};
    twi_table_row found = table->row;
    if (twi_next_table_named(&query, &found) && strcmp(found.layout, table->row.layout) != 0) {
        query.status = names_collide(table, found.layout);
    }
    TW_TRY(twi_end_query(&query));
    table->row.serial = found.serial;
    twi_file_row last;
    TW_TRY(load_last_file(db, table, &last));
    table->next_number = last.serial ? last.data.number + 1 : 0;
    if (last.is_open) {
        table->tail.row = last;
    }
    return twi_measure_journal(db, found.serial, &table->journal_rows, &table->journal_bytes);
}

static tw_status make_table(twi_table_writer *writer, twi_table *table, tw_backend backend,
                            const char *space, const char *line) {
    table->backend = twi_backend_of(backend);
    if (!table->backend) {
        return tw_fail(TW_CORRUPT, "the catalog names an unknown back end");
    }
    table->scratch = &writer->scratch[backend];
    snprintf(table->space, sizeof table->space, "%s", space);
    TW_TRY(tw_bytes_append(&table->line, line, strlen(line) + 1));
    TW_TRY(twi_parse_layout(line, &table->layout));
    twi_name_table(line, &table->layout, table->name);
    table->row = (twi_table_row){0, backend, table->space, table->name,
                                 .layout = (const char *)table->line.data};
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(writer->store, &db));
    TW_TRY(twi_end_read(writer->store, db, load_table(writer, db, table)));
    if (table->row.serial) {
        return TW_OK;
    }
    tw_id uuid;
    tw_make_id(&uuid);
    table->row.serial = ++writer->last_serial;
    twi_table_row row = table->row;
    row.uuid = uuid.text;
    return twi_stage_table(&writer->staged, &row);
}

tw_status twi_find_table(twi_table_writer *writer, tw_backend backend, const char *space,
                         const char *line, twi_table **table) {
    uint64_t key = twi_mix(twi_mix(twi_hash_string(line), twi_hash_string(space)), backend) | 1;
    twi_map_entry *entry = twi_map_insert(&writer->tables, key);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    if (entry->pointer) {
        *table = entry->pointer;
        bool same = strcmp(line, (*table)->row.layout) == 0;
        return same ? TW_OK : names_collide(*table, line);
    }
    *table = entry->pointer = twi_alloc_zeroed(NULL, sizeof **table);
    return *table ? make_table(writer, *table, backend, space, line) : TW_NO_MEMORY;
}

tw_status twi_table_by_serial(twi_table_writer *writer, int64_t serial, twi_table **table) {
    twi_query query = {0};
    twi_table_row row;
    TW_TRY(twi_begin_read(writer->store, &query.db));
    if (twi_next_table_at(&query, serial, &row)) {
        query.status =
            twi_find_table(writer, (tw_backend)row.backend, row.space, row.layout, table);
    } else if (query.status == TW_OK) {
        query.status = tw_fail(TW_CORRUPT, "the catalog has lost a table's record");
    }
    return twi_end_read(writer->store, query.db, twi_end_query(&query));
}

tw_status twi_touch_table(twi_table_writer *writer, twi_table *table) {
    if (!table->touched) {
        TW_TRY(TWI_RESERVE(NULL, &writer->touched, 1));
        writer->touched.items[writer->touched.count++] = table;
        table->touched = true;
    }
    return TW_OK;
}

/* ---- Committing ---- */

tw_status twi_end_doubt(twi_table_writer *writer) {
    if (writer->in_doubt) {
        TW_TRY(twi_void_failed_commit(writer->store));
        writer->in_doubt = false;
    }
    return TW_OK;
}

tw_status twi_commit(twi_table_writer *writer, twi_transaction *also, void *user) {
    for (size_t i = 0; i < writer->touched.count; i++) {
        TW_TRY(twi_stage_waiting(writer, writer->touched.items[i]));
    }
    TW_TRY(twi_sync_tails(writer));
    if (writer->staged.size == 0 && !also) {
        return TW_OK;
    }
    writer->in_doubt = true;
    TW_TRY(twi_commit_staged(writer->store, &writer->staged, also, user));
    writer->in_doubt = false;
    writer->staged.size = 0;
    if (writer->staged.capacity > MOST_IDLE_BYTES) {
        tw_bytes_free(&writer->staged);
    }
    return TW_OK;
}
