/* When data files are sealed. That gives a file its footer, and lists it in a new version of its
 * table, which publishing then shows to other tools.
 *
 * Each step is durable before the next begins, and can be done again, so recovery is the same code:
 * pack the journal and commit; write and sync the footer; commit the seal; merge small files;
 * publish the version; commit that, and forget the files it made needless. */
#include "base/error.h"
#include "store/write/journal.h"
#include "store/write/merge.h"
#include "store/write/publish.h"

enum {
    MANY_TABLES = 1024,     /* that are held in memory */
    SHARED_PER_WHOLE = 100, /* so that the whole copies that a new file starts with cost 1% */
    OVERDUE_FACTOR = 32     /* past which a file is sealed even so */
};

/* Release 0.1 began a file as a copy of the one before, so such a tail has old rows and new. No
 * reader can follow the table past that, and the next version leaves no way to try. */
static tw_status append_tail(twi_table_writer *writer, twi_table *table) {
    tw_bytes *staged = &writer->staged;
    bool is_copy = table->tail.row.origin != table->tail.row.serial;
    tw_status status = twi_write_footer(writer, table);
    if (status == TW_CORRUPT) {
        return twi_abandon_tail(writer, table);
    }
    TW_TRY(status);
    TW_TRY(twi_stage_version(staged, table->row.serial, is_copy ? TWI_OVERWRITE : TWI_APPEND));
    TW_TRY(twi_seal_tail(writer, table));
    if (is_copy) {
        TW_TRY(twi_stage_version(staged, table->row.serial, TWI_REPLACE));
        return twi_stage_expiry(staged, table->row.serial);
    }
    return TW_OK;
}

static bool is_large(const twi_table *table) {
    const twi_tail *tail = &table->tail;
    uint64_t size = twi_max(tail->row.length / TWI_LARGE_FILE, tail->row.blocks / TWI_MANY_BLOCKS);
    bool has_paid = tail->shared_batches >= SHARED_PER_WHOLE * tail->whole_batches;
    return size >= (has_paid ? 1 : OVERDUE_FACTOR);
}

static tw_status merge_touched(twi_table_writer *writer) {
    for (size_t i = 0; i < writer->touched.count; i++) {
        TW_TRY(twi_merge_last_files(writer, writer->touched.items[i]));
    }
    return twi_commit(writer, NULL, NULL);
}

/* Packs and seals the touched tables: all of them, or those that have grown large. */
static tw_status seal_touched(twi_table_writer *writer, bool all, bool *has_sealed) {
    for (size_t i = 0; i < writer->touched.count; i++) {
        twi_table *table = writer->touched.items[i];
        if (all ? table->journal_rows > 0 : twi_journal_is_full(table)) {
            TW_TRY(twi_pack_journal(writer, table));
        }
    }
    TW_TRY(twi_commit(writer, NULL, NULL));
    for (size_t i = 0; i < writer->touched.count; i++) {
        twi_table *table = writer->touched.items[i];
        if (table->tail.row.serial && (all || is_large(table))) {
            TW_TRY(append_tail(writer, table));
            *has_sealed = true;
        }
    }
    TW_TRY(twi_commit(writer, NULL, NULL));
    if (all &&
        merge_touched(writer) != TW_OK) { /* no row is at stake, and a later flush tries again */
        twi_reset_table_writer(writer);
    }
    while (writer->touched.count > 0) {
        writer->touched.items[--writer->touched.count]->touched = false;
    }
    return TW_OK;
}

static tw_status touch_by_serial(twi_table_writer *writer, int64_t serial) {
    twi_table *table = NULL;
    TW_TRY(twi_table_by_serial(writer, serial, &table));
    return twi_touch_table(writer, table);
}

typedef struct sealing {
    twi_table_writer *writer;
    bool all;
    TWI_ARRAY(int64_t) tables;
    bool has_sealed;
    twi_error failure; /* the first */
} sealing;

static void note_outcome(sealing *s, tw_status status) {
    if (status != TW_OK && s->failure.status == TW_OK) {
        twi_keep_error(status, &s->failure);
    }
    if (status != TW_OK) {
        twi_reset_table_writer(s->writer);
    }
}

static tw_status seal_together(sealing *s, size_t first, size_t count) {
    for (size_t i = first; i < first + count; i++) {
        TW_TRY(touch_by_serial(s->writer, s->tables.items[i]));
    }
    return seal_touched(s->writer, s->all, &s->has_sealed);
}

/* After they have failed together. */
static void seal_one_by_one(sealing *s, size_t first, size_t count) {
    twi_reset_table_writer(s->writer);
    for (size_t i = first; i < first + count; i++) {
        note_outcome(s, seal_together(s, i, 1));
    }
}

static tw_status finish_sealing(sealing *s, bool *is_put_off) {
    if (s->all || s->has_sealed) {
        note_outcome(s, twi_publish_all(s->writer, is_put_off));
    }
    TWI_ARRAY_FREE(NULL, &s->tables);
    return twi_restore_error(&s->failure);
}

static tw_status list_touched(sealing *s) {
    TW_TRY(TWI_RESERVE(NULL, &s->tables, s->writer->touched.count));
    for (size_t i = 0; i < s->writer->touched.count; i++) {
        s->tables.items[s->tables.count++] = s->writer->touched.items[i]->row.serial;
    }
    return TW_OK;
}

tw_status twi_seal_grown(twi_table_writer *writer) {
    sealing s = {.writer = writer};
    note_outcome(&s, list_touched(&s));
    if (seal_touched(writer, false, &s.has_sealed) != TW_OK) {
        seal_one_by_one(&s, 0, s.tables.count);
    }
    if (writer->tables.count > twi_max(MANY_TABLES, 4 * s.tables.count)) { /* mostly not in use */
        twi_reset_table_writer(writer);
    }
    return finish_sealing(&s, &(bool){false});
}

static tw_status list_unsealed(twi_db *db, void *user) {
    sealing *s = user;
    twi_query query = {.db = db};
    twi_table_row row;
    while (twi_next_table(&query, TWI_UNSEALED_TABLES, &row) &&
           (query.status = TWI_RESERVE(NULL, &s->tables, 1)) == TW_OK) {
        s->tables.items[s->tables.count++] = row.serial;
    }
    return twi_end_query(&query);
}

static tw_status stage_overdue(twi_db *db, void *writer) {
    return twi_stage_overdue_versions(db, &((twi_table_writer *)writer)->staged);
}

static tw_status expire_overdue(twi_table_writer *writer) {
    TW_TRY(twi_catalog_read(writer->store, stage_overdue, writer));
    return twi_commit(writer, NULL, NULL);
}

tw_status twi_seal_all(twi_table_writer *writer, bool *is_put_off) {
    sealing s = {.writer = writer, .all = true};
    TW_TRY(twi_expect_in_place(writer->store));
    note_outcome(&s, twi_catalog_read(writer->store, list_unsealed, &s));
    for (size_t first = 0; first < s.tables.count; first += MANY_TABLES) {
        size_t count = twi_min(MANY_TABLES, s.tables.count - first);
        if (seal_together(&s, first, count) != TW_OK) {
            seal_one_by_one(&s, first, count);
        }
        if (writer->tables.count >= MANY_TABLES) {
            twi_reset_table_writer(writer);
        }
    }
    note_outcome(&s, expire_overdue(writer));
    return finish_sealing(&s, is_put_off);
}
