/* Sealing shows rows to other tools. Each step is durable before the next begins, and can be done
 * again, so recovery is the same code: pack the journal and commit; write and sync the footer;
 * commit the seal; publish the version; commit that, and forget the files it made needless. */
#include <stdio.h>

#include "base/hash.h"
#include "store/id.h"
#include "store/write/table_writer.h"

enum {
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

static tw_status add_batch(contents *c, const twi_query *row) {
    twi_file_batch batch = {.rows = (uint64_t)twi_int_at(row, 0),
                            .first_tick = twi_int_at(row, 1),
                            .last_tick = twi_int_at(row, 2)};
    const twi_index *index = &c->index;
    TW_TRY(
        twi_take_index(twi_sql_blob_at(row, 3), c->table->layout.schema.column_count, &c->index));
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
    twi_query row = TWI_QUERY(db,
                              "SELECT rows, first_tick, last_tick, blocks FROM store_batches"
                              " WHERE file = ? ORDER BY serial",
                              twi_int(c->table->tail.serial));
    while (twi_next_row(&row)) {
        row.status = add_batch(c, &row);
    }
    for (size_t i = 0; i < c->batches.count; i++) {
        c->batches.items[i].blocks = c->blocks.items;
        c->batches.items[i].starts =
            c->starts.items + i * (c->table->layout.schema.column_count + 1);
    }
    return twi_end_query(&row);
}

static tw_status make_footer(twi_table_writer *scribe, const twi_table *table, tw_bytes *footer,
                             twi_file_batch *all) {
    contents c = {.table = table, .all = {.first_tick = INT64_MAX, .last_tick = INT64_MIN}};
    twi_writer out = {.bytes = footer};
    tw_status status = twi_catalog_read(scribe->store, load_contents, &c);
    if (status == TW_OK && c.batches.count == 0) {
        status = tw_fail(TW_CORRUPT, "the catalog has lost the batches of %s", table->tail.name);
    }
    if (status == TW_OK) {
        status = table->backend->footer(&table->layout.schema, c.batches.items, c.batches.count,
                                        table->tail.length, &out);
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

static tw_status stage_seal(twi_table_writer *scribe, const twi_table *table,
                            const tw_bytes *footer, const twi_file_batch *all) {
    const twi_tail *tail = &table->tail;
    TW_TRY(TWI_STAGE(&scribe->staged,
                     "UPDATE store_tables SET version = version + 1,"
                     " milliseconds = max(milliseconds, ?) WHERE serial = ?",
                     twi_int(twi_wall_milliseconds()), twi_int(table->serial)));
    TW_TRY(
        TWI_STAGE(&scribe->staged,
                  "UPDATE store_files SET retired = (SELECT version FROM store_tables WHERE"
                  " serial = ?1) WHERE tbl = ?1 AND origin = ?2 AND size > 0 AND retired IS NULL",
                  twi_int(table->serial), twi_int(tail->origin)));
    return TWI_STAGE(&scribe->staged,
                     "UPDATE store_files SET size = ?, checksum = ?, rows = ?, first_tick = ?,"
                     " last_tick = ? WHERE serial = ?",
                     twi_int((int64_t)(tail->length + footer->size)),
                     twi_int((int64_t)twi_hash(footer->data, footer->size)),
                     twi_int((int64_t)all->rows), twi_int(all->first_tick), twi_int(all->last_tick),
                     twi_int(tail->serial));
}

static tw_status seal_tail(twi_table_writer *scribe, twi_table *table) {
    tw_bytes footer = {0};
    twi_file_batch all;
    twi_file file = {0};
    tw_status status = make_footer(scribe, table, &footer, &all);
    if (status == TW_OK) {
        status = twi_open_tail(scribe, table, &file);
    }
    if (status == TW_OK) {
        status = write_footer(&file, table->tail.length, &footer);
    }
    if (status == TW_OK) {
        status = stage_seal(scribe, table, &footer, &all);
    } else if (status == TW_CORRUPT) {
        status = twi_abandon_tail(scribe, table);
    }
    twi_file_close(&file);
    tw_bytes_free(&footer);
    table->tail = (twi_tail){0};
    return status;
}

/* ---- Versions ---- */

tw_status twi_list_files(twi_db *db, int64_t table, twi_file_list *files) {
    twi_query row =
        TWI_QUERY(db,
                  "SELECT name, number, size, rows, first_tick, last_tick FROM store_files"
                  " WHERE tbl = ? AND size > 0 AND retired IS NULL ORDER BY number",
                  twi_int(table));
    while (twi_next_row(&row) && (row.status = TWI_RESERVE(NULL, files, 1)) == TW_OK) {
        twi_data_file *file = &files->items[files->count++];
        *file = (twi_data_file){.number = (uint64_t)twi_int_at(&row, 1),
                                .size = (uint64_t)twi_int_at(&row, 2),
                                .rows = (uint64_t)twi_int_at(&row, 3),
                                .first_tick = twi_int_at(&row, 4),
                                .last_tick = twi_int_at(&row, 5)};
        twi_copy_text_at(&row, 0, file->name, sizeof file->name);
    }
    return twi_end_query(&row);
}

static tw_status present_row(tw_store *store, const twi_query *row, const twi_file_list *files,
                             bool publish) {
    const twi_backend *backend = twi_backend_of(twi_int_at(row, 0));
    twi_path path;
    twi_table_layout layout;
    twi_version version = {.disk = &store->disk,
                           .folder = store->folder.text,
                           .path = path.text,
                           .name_space = twi_text_at(row, 1),
                           .name = twi_text_at(row, 2),
                           .uuid = twi_text_at(row, 3),
                           .schema = &layout.schema,
                           .number = (uint64_t)twi_int_at(row, 4),
                           .milliseconds = twi_int_at(row, 5),
                           .files = files->items,
                           .file_count = files->count};
    TW_TRY(twi_table_path(store, backend, version.name_space, version.name, &path));
    if (!twi_is_id(version.uuid)) {
        return tw_fail(TW_CORRUPT, "the catalog has lost the UUID of table %s", version.name);
    }
    tw_status status = twi_parse_layout(twi_text_at(row, 6), &layout);
    if (status == TW_OK) {
        status = publish ? backend->publish(&version) : backend->check(&version);
    }
    twi_free_layout(&layout);
    return status;
}

tw_status twi_present_version(tw_store *store, twi_db *db, int64_t table, bool publish) {
    twi_file_list files = {0};
    twi_query row = TWI_QUERY(db,
                              "SELECT backend, space, name, uuid, version, milliseconds, layout"
                              " FROM store_tables WHERE serial = ?",
                              twi_int(table));
    if (twi_next_row(&row) && (row.status = twi_list_files(db, table, &files)) == TW_OK) {
        row.status = present_row(store, &row, &files, publish);
    }
    TWI_ARRAY_FREE(NULL, &files);
    return twi_end_query(&row);
}

typedef struct publishing {
    twi_table_writer *scribe;
    tw_status refused; /* by the first table that could not be published */
    char reason[TW_MAX_ERROR];
} publishing;

static tw_status remove_retired(twi_table_writer *scribe, twi_db *db, int64_t table) {
    twi_mutex_lock(&scribe->store->mutex);
    bool in_use = scribe->store->verifiers > 0;
    twi_mutex_unlock(&scribe->store->mutex);
    if (in_use) {
        return TW_OK;
    }
    twi_query row =
        TWI_QUERY(db,
                  "SELECT t.backend, t.space, t.name, f.name, f.serial FROM store_files f"
                  " JOIN store_tables t ON t.serial = f.tbl"
                  " WHERE f.tbl = ? AND f.retired + ? <= t.version",
                  twi_int(table), twi_int(TWI_KEPT_VERSIONS - 1));
    while (twi_next_row(&row)) {
        twi_path path;
        if (twi_data_path(scribe->store, twi_backend_of(twi_int_at(&row, 0)), twi_text_at(&row, 1),
                          twi_text_at(&row, 2), twi_text_at(&row, 3), &path) == TW_OK &&
            twi_remove_file(&scribe->store->disk, path.text) == TW_OK) {
            row.status = TWI_STAGE(&scribe->staged, "DELETE FROM store_files WHERE serial = ?",
                                   twi_int(twi_int_at(&row, 4)));
        }
    }
    return twi_end_query(&row);
}

static tw_status publish_table(publishing *p, twi_db *db, int64_t table) {
    tw_status status = twi_present_version(p->scribe->store, db, table, true);
    if (status == TW_OK) {
        TW_TRY(remove_retired(p->scribe, db, table));
        return TWI_STAGE(&p->scribe->staged,
                         "UPDATE store_tables SET published = version WHERE serial = ?",
                         twi_int(table));
    }
    if (p->refused == TW_OK) { /* one spoilt table must not hold back the others */
        p->refused = status;
        snprintf(p->reason, sizeof p->reason, "%s", tw_error());
    }
    return TW_OK;
}

static tw_status publish_tables(twi_db *db, void *user) {
    twi_query row = TWI_QUERY(db, "SELECT serial FROM store_tables WHERE published < version");
    while (twi_next_row(&row)) {
        row.status = publish_table(user, db, twi_int_at(&row, 0));
    }
    return twi_end_query(&row);
}

static tw_status publish_all(twi_table_writer *scribe) {
    publishing p = {.scribe = scribe};
    TW_TRY(twi_catalog_read(scribe->store, publish_tables, &p));
    TW_TRY(twi_commit(scribe, NULL, NULL));
    return p.refused == TW_OK ? TW_OK : tw_set_error(p.refused, p.reason);
}

/* ---- When ---- */

static bool is_large(const twi_table *table) {
    const twi_tail *tail = &table->tail;
    uint64_t size = twi_max(tail->length / LARGE_FILE, tail->blocks / MANY_BLOCKS);
    bool has_paid = tail->shared_batches >= SHARED_PER_WHOLE * tail->whole_batches;
    return size >= (has_paid ? 1 : OVERDUE_FACTOR);
}

static tw_status tidy_touched(twi_table_writer *scribe, bool everything) {
    for (size_t i = 0; i < scribe->touched.count; i++) {
        twi_table *table = scribe->touched.items[i];
        if (everything ? table->journal_rows > 0 : twi_journal_is_full(table)) {
            TW_TRY(twi_pack_journal(scribe, table));
        }
    }
    TW_TRY(twi_commit(scribe, NULL, NULL));
    bool sealed = false;
    for (size_t i = 0; i < scribe->touched.count; i++) {
        twi_table *table = scribe->touched.items[i];
        table->touched = false;
        if (table->tail.serial && (everything || is_large(table))) {
            TW_TRY(seal_tail(scribe, table));
            sealed = true;
        }
    }
    scribe->touched.count = 0;
    TW_TRY(twi_commit(scribe, NULL, NULL));
    return sealed || everything ? publish_all(scribe) : TW_OK;
}

tw_status twi_upkeep(twi_table_writer *scribe) {
    return tidy_touched(scribe, false);
}

static tw_status touch_unsealed(twi_db *db, void *user) {
    twi_table_writer *scribe = user;
    twi_query row = TWI_QUERY(
        db, "SELECT backend, space, layout FROM store_tables WHERE serial IN (SELECT tbl"
            " FROM store_journal UNION ALL SELECT tbl FROM store_files WHERE size IS NULL)");
    while (twi_next_row(&row)) {
        twi_table *table = NULL;
        row.status = twi_find_table(scribe, (tw_backend)twi_int_at(&row, 0), twi_text_at(&row, 1),
                                    twi_text_at(&row, 2), &table);
        row.status = row.status == TW_OK ? twi_touch_table(scribe, table) : row.status;
    }
    return twi_end_query(&row);
}

tw_status twi_seal_all(twi_table_writer *scribe) {
    TW_TRY(twi_catalog_read(scribe->store, touch_unsealed, scribe));
    return tidy_touched(scribe, true);
}
