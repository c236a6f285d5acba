#include "store/write/table_writer.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"

enum {
    WRITE_SIZE = 1 << 20,
    SMALL_FILE = 2 << 20, /* a sealed file below both is carried on under a new name */
    FEW_BLOCKS = 20000
};

static void free_table(twi_table *table) {
    if (table) {
        twi_free_layout(&table->layout);
        tw_bytes_free(&table->line);
        twi_free(NULL, table, sizeof *table);
    }
}

void twi_reset_scribe(twi_table_writer *scribe) {
    for (size_t i = 0; i < scribe->file_count; i++) {
        twi_file_close(&scribe->files[i]);
    }
    for (size_t i = 0; i < scribe->tables.capacity; i++) {
        free_table(scribe->tables.entries[i].key ? scribe->tables.entries[i].pointer : NULL);
    }
    for (int64_t kind = 0; kind < TWI_BACKENDS; kind++) {
        if (scribe->scratch[kind]) {
            twi_backend_of(kind)->free_scratch(scribe->scratch[kind]);
        }
    }
    twi_map_free(&scribe->tables);
    twi_map_free(&scribe->shortcuts);
    tw_bytes_free(&scribe->staged);
    tw_bytes_free(&scribe->out);
    tw_bytes_free(&scribe->blob);
    tw_bytes_free(&scribe->structs);
    twi_free_cells(&scribe->cells[0]);
    twi_free_cells(&scribe->cells[1]);
    twi_free_index(&scribe->index);
    TWI_ARRAY_FREE(NULL, &scribe->touched);
    TWI_ARRAY_FREE(NULL, &scribe->archetypes);
    TWI_ARRAY_FREE(NULL, &scribe->departed);
    *scribe = (twi_table_writer){
        .store = scribe->store, .epoch = scribe->epoch + 1, .in_doubt = scribe->in_doubt};
}

/* ---- Tables ---- */

typedef struct lookup {
    twi_table_writer *scribe;
    twi_table *table;
    tw_backend backend;
    int64_t number; /* of the table's last file, or -1 */
    twi_tail last;
    bool last_is_sealed;
} lookup;

/* Tables, files and batches draw their serials from one sequence. */
static tw_status load_last_serial(twi_db *db, twi_table_writer *scribe) {
    twi_query query =
        TWI_QUERY(db, "SELECT max(coalesce((SELECT max(serial) FROM store_tables), 0),"
                      " coalesce((SELECT max(serial) FROM store_files), 0),"
                      " coalesce((SELECT max(serial) FROM store_batches), 0)) AS serial");
    if (twi_next_row(&query) && (query.status = twi_expect_counts(&query, 0, 0)) == TW_OK &&
        twi_int_at(&query, 0) > scribe->last_serial) {
        scribe->last_serial = twi_int_at(&query, 0);
    }
    return twi_end_query(&query);
}

static tw_status load_last_file(twi_db *db, void *user) {
    lookup *l = user;
    twi_query query = TWI_QUERY(db,
                                "SELECT serial, origin, name, length, blocks, size, number FROM "
                                "store_files WHERE tbl = ? ORDER BY number DESC LIMIT 1",
                                twi_int(l->table->serial));
    l->number = -1;
    if (twi_next_row(&query) && (query.status = twi_expect_counts(&query, 3, 6)) == TW_OK) {
        l->last = (twi_tail){.serial = twi_int_at(&query, 0),
                             .origin = twi_int_at(&query, 1),
                             .length = (uint64_t)twi_int_at(&query, 3),
                             .blocks = (uint64_t)twi_int_at(&query, 4)};
        twi_copy_text_at(&query, 2, l->last.name, sizeof l->last.name);
        l->last_is_sealed = twi_int_at(&query, 5) > 0;
        l->number = twi_int_at(&query, 6);
        if (twi_null_at(&query, 5)) {
            l->table->tail = l->last;
        }
    }
    return twi_end_query(&query);
}

static tw_status names_collide(const twi_table *table, const char *line) {
    return tw_fail(TW_CORRUPT, "table %s/%s cannot hold both %s and %s", table->space, table->name,
                   (const char *)table->line.data, line);
}

static tw_status load_table(twi_db *db, void *user) {
    lookup *l = user;
    twi_table *table = l->table;
    twi_query query =
        TWI_QUERY(db,
                  "SELECT t.serial, t.layout, sum(j.rows), sum(length(j.cells)) FROM store_tables t"
                  " LEFT JOIN store_journal j ON j.tbl = t.serial"
                  " WHERE t.space = ? AND t.name = ? AND t.backend = ? GROUP BY t.serial",
                  twi_text(table->space), twi_text(table->name), twi_int(l->backend));
    if (twi_next_row(&query)) {
        table->serial = twi_int_at(&query, 0);
        table->journal_rows = (uint64_t)twi_int_at(&query, 2);
        table->journal_bytes = (uint64_t)twi_int_at(&query, 3);
        if (strcmp(twi_text_at(&query, 1), (const char *)table->line.data) != 0) {
            query.status = names_collide(table, twi_text_at(&query, 1));
        }
    }
    TW_TRY(twi_end_query(&query));
    TW_TRY(load_last_serial(db, l->scribe));
    return table->serial ? load_last_file(db, l) : TW_OK;
}

static tw_status make_table(twi_table_writer *scribe, twi_table *table, tw_backend backend,
                            const char *space, const char *line) {
    table->backend = twi_backend_of(backend);
    if (!table->backend) {
        return tw_fail(TW_CORRUPT, "the catalog names an unknown back end");
    }
    table->scratch = &scribe->scratch[backend];
    snprintf(table->space, sizeof table->space, "%s", space);
    TW_TRY(tw_bytes_append(&table->line, line, strlen(line) + 1));
    TW_TRY(twi_parse_layout(line, &table->layout));
    twi_name_table(line, table->layout.type_count, table->name);
    TW_TRY(twi_catalog_read(scribe->store, load_table,
                            &(lookup){.scribe = scribe, .table = table, .backend = backend}));
    if (table->serial) {
        return TW_OK;
    }
    tw_id uuid;
    tw_make_id(&uuid);
    table->serial = ++scribe->last_serial;
    return TWI_STAGE(&scribe->staged,
                     "INSERT INTO store_tables (serial, space, name, backend, uuid, layout)"
                     " VALUES (?, ?, ?, ?, ?, ?)",
                     twi_int(table->serial), twi_text(space), twi_text(table->name),
                     twi_int(backend), twi_text(uuid.text), twi_text(line));
}

tw_status twi_find_table(twi_table_writer *scribe, tw_backend backend, const char *space,
                         const char *line, twi_table **table) {
    uint64_t key = twi_mix(twi_mix(twi_hash_string(line), twi_hash_string(space)), backend) | 1;
    twi_map_entry *entry = twi_map_insert(&scribe->tables, key);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    if (entry->pointer) {
        *table = entry->pointer;
        bool same = strcmp(line, (const char *)(*table)->line.data) == 0;
        return same ? TW_OK : names_collide(*table, line);
    }
    *table = entry->pointer = twi_alloc_zeroed(NULL, sizeof **table);
    return *table ? make_table(scribe, *table, backend, space, line) : TW_NO_MEMORY;
}

tw_status twi_touch_table(twi_table_writer *scribe, twi_table *table) {
    if (!table->touched) {
        TW_TRY(TWI_RESERVE(NULL, &scribe->touched, 1));
        scribe->touched.items[scribe->touched.count++] = table;
        table->touched = true;
    }
    return TW_OK;
}

/* ---- Tails ---- */

static tw_status path_of(const twi_table_writer *scribe, const twi_table *table, const char *file,
                         twi_path *path) {
    return twi_data_path(scribe->store, table->backend, table->space, table->name, file, path);
}

static tw_status sync_files(twi_table_writer *scribe) {
    while (scribe->file_count > 0) {
        twi_file *file = &scribe->files[scribe->file_count - 1];
        twi_tail *tail = &scribe->file_owners[scribe->file_count - 1]->tail;
        TW_TRY(twi_file_sync(file));
        if (tail->is_new) {
            TW_TRY(twi_sync_name(file->disk, file->path.text));
        }
        TW_TRY(TWI_STAGE(
            &scribe->staged, "UPDATE store_files SET length = ?, blocks = ? WHERE serial = ?",
            twi_int((int64_t)tail->length), twi_int((int64_t)tail->blocks), twi_int(tail->serial)));
        twi_file_close(file);
        tail->is_new = false;
        tail->open = NULL;
        scribe->file_count--;
    }
    return TW_OK;
}

static tw_status write_out(twi_table_writer *scribe) {
    tw_bytes *out = &scribe->out;
    if (out->size > 0) {
        const twi_tail *tail = &scribe->out_table->tail;
        TW_TRY(twi_file_write(tail->open, tail->length - out->size, out->data, out->size));
        out->size = 0;
    }
    return TW_OK;
}

/* TW_CORRUPT if the file is missing, or shorter than the catalog says. */
static tw_status expect_length(const twi_table_writer *scribe, const twi_table *table,
                               const twi_tail *tail) {
    twi_path path;
    twi_file file = {0};
    uint64_t size = 0;
    TW_TRY(path_of(scribe, table, tail->name, &path));
    tw_status status = twi_file_open(&file, &scribe->store->disk, path.text, TWI_OPEN_READ);
    status = status == TW_OK ? twi_file_size(&file, &size) : status;
    twi_file_close(&file);
    if (status == TW_NOT_FOUND || (status == TW_OK && size < tail->length)) {
        return tw_fail(TW_CORRUPT, "%s is missing or cut short", path.text);
    }
    return status;
}

tw_status twi_open_tail(twi_table_writer *scribe, const twi_table *table, twi_file *file) {
    const twi_tail *tail = &table->tail;
    if (scribe->in_doubt) { /* that commit names bytes which are about to be overwritten */
        TW_TRY(twi_void_failed_commit(scribe->store));
        scribe->in_doubt = false;
    }
    twi_path path;
    TW_TRY(path_of(scribe, table, tail->name, &path));
    TW_TRY(tail->is_new ? TW_OK : expect_length(scribe, table, tail));
    return twi_file_open(file, &scribe->store->disk, path.text,
                         tail->is_new ? TWI_OPEN_EMPTY : TWI_OPEN_WRITE);
}

tw_status twi_abandon_tail(twi_table_writer *scribe, twi_table *table) {
    int64_t serial = table->tail.serial;
    table->tail = (twi_tail){0};
    return TWI_STAGE(&scribe->staged, "UPDATE store_files SET size = 0 WHERE serial = ?",
                     twi_int(serial));
}

/* Points `out` at the table's tail, and opens it. */
static tw_status turn_to(twi_table_writer *scribe, twi_table *table) {
    if (scribe->out_table != table || scribe->out.size >= WRITE_SIZE) {
        TW_TRY(write_out(scribe));
        scribe->out_table = table;
    }
    twi_tail *tail = &table->tail;
    if (tail->open) {
        return TW_OK;
    }
    if (scribe->file_count == TWI_OPEN_FILES) {
        TW_TRY(sync_files(scribe));
    }
    TW_TRY(twi_open_tail(scribe, table, &scribe->files[scribe->file_count]));
    tail->open = &scribe->files[scribe->file_count];
    scribe->file_owners[scribe->file_count++] = table;
    return twi_touch_table(scribe, table);
}

typedef struct copy {
    const tw_bytes *bytes;
    int64_t file;
    size_t column_count;
    uint64_t checked; /* a block that lies before this is shared, and has been seen */
    twi_index index;
} copy;

static tw_status check_copied_batch(copy *c, twi_reader blob) {
    TW_TRY(twi_take_index(blob, c->column_count, &c->index));
    for (size_t i = 0; i < c->index.blocks.count; i++) {
        const twi_file_block *block = &c->index.blocks.items[i];
        if (block->offset < c->checked) {
            continue;
        }
        if (block->offset > c->bytes->size || block->size > c->bytes->size - block->offset ||
            twi_hash(c->bytes->data + block->offset, block->size) != block->checksum) {
            return TW_CORRUPT;
        }
        c->checked = block->offset + block->size;
    }
    return TW_OK;
}

static tw_status check_copy(twi_db *db, void *user) {
    copy *c = user;
    twi_query row = TWI_QUERY(db, "SELECT blocks FROM store_batches WHERE file = ? ORDER BY serial",
                              twi_int(c->file));
    while (twi_next_row(&row)) {
        row.status = check_copied_batch(c, twi_sql_blob_at(&row, 0));
    }
    twi_free_index(&c->index);
    return twi_end_query(&row);
}

/* Copies a sealed file, less its footer, to the new tail. A damaged one is left alone: new ticks
 * must not share its blocks, and a backup can then still take its place. */
static bool copy_forward(twi_table_writer *scribe, const twi_table *table, const twi_tail *last) {
    twi_path path;
    twi_file file = {0};
    uint8_t *space = twi_put_space(&(twi_writer){.bytes = &scribe->out}, last->length);
    copy c = {&scribe->out, last->serial, .column_count = table->layout.schema.column_count};
    bool copied = space && path_of(scribe, table, last->name, &path) == TW_OK &&
                  twi_file_open(&file, &scribe->store->disk, path.text, TWI_OPEN_READ) == TW_OK &&
                  twi_file_read(&file, 0, space, last->length) == TW_OK &&
                  twi_catalog_read(scribe->store, check_copy, &c) == TW_OK;
    twi_file_close(&file);
    scribe->out.size = copied ? last->length : 0;
    return copied;
}

static tw_status make_table_folders(const twi_table_writer *scribe, const twi_table *table) {
    const tw_store *store = scribe->store;
    twi_path folders[3];
    TW_TRY(twi_make_path(&folders[0], "%s/%s", store->folder.text, table->space));
    TW_TRY(twi_table_path(store, table->backend, table->space, table->name, &folders[1]));
    TW_TRY(path_of(scribe, table, "", &folders[2]));
    for (size_t i = 0; i < TWI_LENGTH(folders); i++) {
        TW_TRY(twi_make_folders(&store->disk, folders[i].text));
    }
    return TW_OK;
}

/* The name depends only on the catalog, so a file that a crash left behind is used again. */
tw_status twi_ensure_tail(twi_table_writer *scribe, twi_table *table) {
    twi_tail *tail = &table->tail;
    if (tail->serial) {
        tw_status status = turn_to(scribe, table);
        if (status != TW_CORRUPT || expect_length(scribe, table, tail) != TW_CORRUPT) {
            return status;
        }
        TW_TRY(twi_abandon_tail(scribe, table));
    }
    TW_TRY(write_out(scribe));
    lookup l = {.scribe = scribe, .table = table};
    TW_TRY(twi_catalog_read(scribe->store, load_last_file, &l));
    if (l.number < 0 || expect_length(scribe, table, &l.last) == TW_CORRUPT) {
        TW_TRY(make_table_folders(scribe, table));
    }
    *tail = (twi_tail){.serial = ++scribe->last_serial, .is_new = true};
    snprintf(tail->name, sizeof tail->name, "%08" PRId64 "-%s%s", l.number + 1,
             scribe->store->id.text + 24, table->backend->file_ending);
    TW_TRY(turn_to(scribe, table));

    if (l.last_is_sealed && l.last.length < SMALL_FILE && l.last.blocks < FEW_BLOCKS &&
        copy_forward(scribe, table, &l.last)) {
        tail->origin = l.last.origin;
        tail->blocks = l.last.blocks;
        TW_TRY(TWI_STAGE(&scribe->staged, "UPDATE store_batches SET file = ? WHERE file = ?",
                         twi_int(tail->serial), twi_int(l.last.serial)));
    } else {
        tail->origin = tail->serial;
        TW_TRY(tw_bytes_append(&scribe->out, table->backend->magic, strlen(table->backend->magic)));
    }
    tail->length = scribe->out.size;
    return TWI_STAGE(&scribe->staged,
                     "INSERT INTO store_files (serial, tbl, number, name, origin)"
                     " VALUES (?, ?, ?, ?, ?)",
                     twi_int(tail->serial), twi_int(table->serial), twi_int(l.number + 1),
                     twi_text(tail->name), twi_int(tail->origin));
}

tw_status twi_append_block(twi_table_writer *scribe, twi_table *table, size_t column,
                           const twi_values *values, twi_file_block *block) {
    TW_TRY(turn_to(scribe, table));
    twi_tail *tail = &table->tail;
    twi_writer out = {.bytes = &scribe->out};
    scribe->last_start = scribe->out.size;
    *block = (twi_file_block){.offset = twi_round_up(tail->length, table->backend->alignment),
                              .rows = values->rows};
    size_t padding = block->offset - tail->length, start = scribe->out.size + padding;
    uint8_t *zeros = twi_put_space(&out, padding);
    TW_TRY(out.status);
    memset(zeros, 0, padding);
    tw_status status = table->backend->encode(table->scratch, &table->layout.schema.columns[column],
                                              values, &out, block->detail);
    if (status != TW_OK) {
        scribe->out.size = scribe->last_start; /* so that fewer rows can be tried */
        return status;
    }
    TW_TRY(out.status);
    block->size = scribe->out.size - start;
    block->checksum = twi_hash(scribe->out.data + start, block->size);
    tail->length = block->offset + block->size;
    return TW_OK;
}

void twi_take_back_block(twi_table_writer *scribe) {
    scribe->out_table->tail.length -= scribe->out.size - scribe->last_start;
    scribe->out.size = scribe->last_start;
}

tw_status twi_stage_batch(twi_table_writer *scribe, twi_table *table, const twi_index *index,
                          const twi_file_batch *batch, bool packed, int64_t *serial) {
    TW_TRY(twi_put_index(index, &scribe->blob));
    table->tail.blocks += index->blocks.count;
    *serial = ++scribe->last_serial;
    return TWI_STAGE(&scribe->staged, "INSERT INTO store_batches VALUES (?, ?, ?, ?, ?, ?, ?)",
                     twi_int(*serial), twi_int(table->tail.serial), twi_int((int64_t)batch->rows),
                     twi_int(batch->first_tick), twi_int(batch->last_tick), twi_int(packed),
                     twi_sql_blob(scribe->blob.data, scribe->blob.size));
}

/* ---- Committing ---- */

typedef struct commit {
    const tw_bytes *staged;
    twi_transaction *also;
    void *user;
} commit;

static tw_status run_commit(twi_db *db, void *user) {
    const commit *c = user;
    TW_TRY(twi_run_staged(db, c->staged));
    return c->also ? c->also(db, c->user) : TW_OK;
}

tw_status twi_commit(twi_table_writer *scribe, twi_transaction *also, void *user) {
    TW_TRY(write_out(scribe));
    TW_TRY(sync_files(scribe));
    if (scribe->staged.size == 0 && !also) {
        return TW_OK;
    }
    scribe->in_doubt = true;
    TW_TRY(twi_catalog_write(scribe->store, run_commit, &(commit){&scribe->staged, also, user}));
    scribe->in_doubt = false;
    scribe->staged.size = 0;
    if (scribe->staged.capacity > (size_t)16 * WRITE_SIZE) {
        tw_bytes_free(&scribe->staged);
    }
    return TW_OK;
}
