/* Sealing a data file gives it its footer, and publishing lists it in a new version of its table,
 * which shows its rows to other tools.
 *
 * Each step is durable before the next begins, and can be done again, so recovery is the same code:
 * pack the journal and commit; write and sync the footer; commit the seal; publish the version;
 * commit that, and forget the files it made needless. */
#include "base/error.h"
#include "base/hash.h"
#include "store/id.h"
#include "store/write/table_writer.h"

enum {
    MANY_TABLES = 1024, /* that are held in memory */
    LARGE_FILE = 128 << 20,
    MANY_BLOCKS = 100000,   /* a footer is built in memory */
    SHARED_PER_WHOLE = 100, /* so that the whole copies that a new file starts with cost 1% */
    OVERDUE_FACTOR = 32     /* past which a file is sealed even so */
};

/* ---- Footers ---- */

typedef struct contents {
    const twi_table *table;
    TWI_ARRAY(twi_file_batch) batches;
    TWI_ARRAY(twi_file_block) blocks;
    TWI_ARRAY(size_t) starts;
    twi_index index;
    twi_file_batch all;
} contents;

static tw_status add_batch(contents *c, const twi_batch_row *row) {
    twi_file_batch batch = row->batch;
    const twi_index *index = &c->index;
    TW_TRY(twi_take_index(row->index, c->table->layout.schema.column_count, &c->index));
    TW_TRY(TWI_RESERVE(NULL, &c->batches, 1));
    TW_TRY(TWI_RESERVE(NULL, &c->starts, index->starts.count));
    TW_TRY(TWI_RESERVE(NULL, &c->blocks, index->blocks.count));
    for (size_t i = 0; i < index->starts.count; i++) {
        c->starts.items[c->starts.count++] = c->blocks.count + index->starts.items[i];
    }
    for (size_t i = 0; i < index->blocks.count; i++) {
        c->blocks.items[c->blocks.count++] = index->blocks.items[i];
    }
    c->batches.items[c->batches.count++] = batch;
    c->all.rows += batch.rows;
    c->all.first_tick = batch.first_tick < c->all.first_tick ? batch.first_tick : c->all.first_tick;
    c->all.last_tick = batch.last_tick > c->all.last_tick ? batch.last_tick : c->all.last_tick;
    return TW_OK;
}

static tw_status load_contents(twi_db *db, void *user) {
    contents *c = user;
    twi_query query = {.db = db};
    for (twi_batch_row row; twi_next_batch(&query, c->table->tail.row.serial, &row);) {
        query.status = add_batch(c, &row);
    }
    for (size_t i = 0; i < c->batches.count; i++) {
        c->batches.items[i].blocks = c->blocks.items;
        c->batches.items[i].starts =
            c->starts.items + i * (c->table->layout.schema.column_count + 1);
    }
    return twi_end_query(&query);
}

static tw_status make_footer(twi_table_writer *writer, const twi_table *table, tw_bytes *footer,
                             twi_file_batch *all) {
    contents c = {.table = table, .all = {.first_tick = INT64_MAX, .last_tick = INT64_MIN}};
    twi_writer out = {.bytes = footer};
    tw_status status = twi_catalog_read(writer->store, load_contents, &c);
    if (status == TW_OK && c.batches.count == 0) {
        status = tw_fail(TW_CORRUPT, "the catalog has lost the batches of %s",
                         table->tail.row.data.name);
    }
    if (status == TW_OK) {
        status = table->backend->footer(&table->layout.schema, c.batches.items, c.batches.count,
                                        table->tail.row.length, &out);
    }
    *all = c.all;
    TWI_ARRAY_FREE(NULL, &c.batches);
    TWI_ARRAY_FREE(NULL, &c.blocks);
    TWI_ARRAY_FREE(NULL, &c.starts);
    twi_free_index(&c.index);
    return status != TW_OK ? status : out.status;
}

/* This also cuts off whatever a crash left past the committed length. */
static tw_status write_footer(const twi_file *file, uint64_t length, const tw_bytes *footer) {
    uint64_t size = 0;
    TW_TRY(twi_file_size(file, &size));
    TW_TRY(twi_file_write(file, length, footer->data, footer->size));
    if (size > length + footer->size) {
        TW_TRY(twi_file_truncate(file, length + footer->size));
    }
    return twi_file_sync(file);
}

static tw_status stage_seal(twi_table_writer *writer, twi_file_row *file, const tw_bytes *footer,
                            const twi_file_batch *all) {
    file->checksum = twi_hash(footer->data, footer->size);
    file->data.size = file->length + footer->size;
    file->data.rows = all->rows;
    file->data.first_tick = all->first_tick;
    file->data.last_tick = all->last_tick;
    return twi_stage_seal(&writer->staged, file);
}

static tw_status seal_tail(twi_table_writer *writer, twi_table *table) {
    tw_bytes footer = {0};
    twi_file_batch all;
    twi_file file = {0};
    tw_status status = make_footer(writer, table, &footer, &all);
    if (status == TW_OK) {
        status = twi_open_tail(writer, table, &file);
    }
    if (status == TW_OK) {
        status = write_footer(&file, table->tail.row.length, &footer);
    }
    if (status == TW_OK) {
        status = stage_seal(writer, &table->tail.row, &footer, &all);
    } else if (status == TW_CORRUPT) {
        status = twi_abandon_tail(writer, table);
    }
    twi_file_close(&file);
    tw_bytes_free(&footer);
    table->tail = (twi_tail){0};
    return status;
}

/* ---- Versions ---- */

tw_status twi_present_version(tw_store *store, twi_db *db, const twi_table_row *table,
                              twi_presenting how) {
    twi_path path;
    TW_TRY(twi_table_path(store, table, &path));
    if (!twi_is_id(table->uuid)) {
        return tw_fail(TW_CORRUPT, "the catalog has lost the UUID of table %s", table->name);
    }
    twi_file_list files = {0};
    twi_table_layout layout;
    tw_status status = twi_parse_layout(table->layout, &layout);
    if (status == TW_OK) {
        status = twi_list_files(db, table->serial, &files);
    }
    if (status == TW_OK) {
        const twi_backend *backend = twi_backend_of(table->backend);
        twi_version version = {.disk = &store->disk,
                               .folder = store->folder.text,
                               .path = path.text,
                               .name_space = table->space,
                               .name = table->name,
                               .uuid = table->uuid,
                               .schema = &layout.schema,
                               .number = table->version,
                               .milliseconds = table->milliseconds,
                               .files = files.items,
                               .file_count = files.count,
                               .is_hurried = how == TWI_PUBLISH_IN_A_HURRY};
        status = how == TWI_CHECK ? backend->check(&version) : backend->publish(&version);
    }
    TWI_ARRAY_FREE(NULL, &files);
    twi_free_layout(&layout);
    return status;
}

static tw_status remove_retired(twi_table_writer *writer, twi_db *db, int64_t table) {
    twi_mutex_lock(&writer->store->mutex);
    bool in_use = writer->store->verifiers > 0;
    twi_mutex_unlock(&writer->store->mutex);
    twi_query files = {.db = db};
    for (twi_file_row file; !in_use && twi_next_file(&files, TWI_NEEDLESS_FILES, table, &file);) {
        twi_path path;
        if (twi_data_path(writer->store, &file.table, file.data.name, &path) == TW_OK &&
            twi_remove_file(&writer->store->disk, path.text) == TW_OK) {
            files.status = twi_stage_deleted(&writer->staged, file.serial);
        }
    }
    return twi_end_query(&files);
}

static tw_status note_published(twi_table_writer *writer, twi_db *db, int64_t table) {
    TW_TRY(remove_retired(writer, db, table));
    return twi_stage_published(&writer->staged, table);
}

/* One spoilt table must not hold back the others, so the first failure is told only at the end. */
static tw_status publish_all(twi_table_writer *writer, bool *is_put_off) {
    TW_TRY(twi_expect_in_place(writer->store));
    twi_error refusal = {0};
    twi_query tables = {0};
    TW_TRY(twi_begin_read(writer->store, &tables.db));
    for (twi_table_row table; twi_next_table(&tables, TWI_UNPUBLISHED_TABLES, &table);) {
        twi_presenting how = *is_put_off ? TWI_PUBLISH_IN_A_HURRY : TWI_PUBLISH;
        tw_status status = twi_present_version(writer->store, tables.db, &table, how);
        if (status == TW_OK) {
            tables.status = note_published(writer, tables.db, table.serial);
        } else if (status == TW_BUSY) {
            *is_put_off = true;
        } else if (status == TW_NO_MEMORY) { /* which may have ended SQLite's transaction */
            tables.status = status;
        } else if (refusal.status == TW_OK) {
            twi_keep_error(status, &refusal);
        }
    }
    TW_TRY(twi_end_read(writer->store, tables.db, twi_end_query(&tables)));
    TW_TRY(twi_commit(writer, NULL, NULL));
    return twi_restore_error(&refusal);
}

/* ---- When ---- */

static bool is_large(const twi_table *table) {
    const twi_tail *tail = &table->tail;
    uint64_t size = twi_max(tail->row.length / LARGE_FILE, tail->row.blocks / MANY_BLOCKS);
    bool has_paid = tail->shared_batches >= SHARED_PER_WHOLE * tail->whole_batches;
    return size >= (has_paid ? 1 : OVERDUE_FACTOR);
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
        table->touched = false;
        if (table->tail.row.serial && (all || is_large(table))) {
            TW_TRY(seal_tail(writer, table));
            *has_sealed = true;
        }
    }
    writer->touched.count = 0;
    return twi_commit(writer, NULL, NULL);
}

static tw_status touch_by_serial(twi_table_writer *writer, int64_t serial) {
    twi_query query = {0};
    twi_table_row row;
    twi_table *table = NULL;
    TW_TRY(twi_begin_read(writer->store, &query.db));
    if (twi_next_table_at(&query, serial, &row)) {
        query.status =
            twi_find_table(writer, (tw_backend)row.backend, row.space, row.layout, &table);
    }
    TW_TRY(twi_end_read(writer->store, query.db, twi_end_query(&query)));
    return table ? twi_touch_table(writer, table) : TW_OK;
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
        note_outcome(s, publish_all(s->writer, is_put_off));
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
    return finish_sealing(&s, is_put_off);
}
