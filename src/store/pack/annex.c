#include "store/pack/annex.h"

#include <errno.h>

#include "base/error.h"
#include "store/catalog/dropped.h"
#include "store/catalog/server_tables.h"
#include "store/catalog/transfer.h"
#include "store/catalog/versions.h"
#include "store/write/queue.h"
#include "store/write/tail.h"
#include "tickwood/interrupt.h"

#define PREFIX ".unpack-"

/* ---- Its folder ---- */

typedef struct folder {
    const twi_disk *disk;
    const char *path;
    const char *prefix; /* of the names that are to go */
} folder;

/* Only what refuses to go for being full is looked into, so no link is followed. */
static void remove_entry(const char *name, void *context) {
    const folder *parent = context;
    const twi_files *files = &parent->disk->files;
    twi_path path;
    if (strncmp(name, parent->prefix, strlen(parent->prefix)) != 0 ||
        twi_make_path(&path, "%s/%s", parent->path, name) != TW_OK) {
        return;
    }
    int error = files->remove(files->user, path.text);
    if (error == ENOTEMPTY || error == EEXIST) {
        (void)files->list(files->user, path.text, remove_entry,
                          &(folder){parent->disk, path.text, ""});
        (void)files->remove(files->user, path.text);
    }
}

void twi_remove_old_annexes(const tw_store *host) {
    const twi_files *files = &host->disk.files;
    (void)files->list(files->user, host->folder.text, remove_entry,
                      &(folder){&host->disk, host->folder.text, PREFIX});
}

tw_status twi_place_annex(tw_store *host, twi_annex *annex) {
    TW_TRY(twi_expect_in_place(host));
    tw_id id;
    tw_make_id(&id);
    TW_TRY(twi_make_path(&annex->path, "%s/" PREFIX "%s", host->folder.text, id.text + 24));
    annex->host = host;
    return TW_OK;
}

tw_status twi_open_annex(tw_store *host, twi_annex *annex) {
    TW_TRY(twi_place_annex(host, annex));
    return twi_store_open(annex->path.text, NULL, &host->disk, NULL, &annex->store);
}

void twi_remove_annex(twi_annex *annex) {
    (void)tw_store_close(&annex->store);
    if (annex->host) {
        remove_entry(strrchr(annex->path.text, '/') + 1,
                     &(folder){&annex->host->disk, annex->host->folder.text, PREFIX});
    }
}

/* ---- Adopting its files ---- */

typedef struct adoption {
    const twi_annex *annex;
    twi_table_writer *writer; /* the host's */
    twi_transfer transfer;
    int64_t command_count;
    twi_transaction *also;
    void *user;
    tw_bytes moved; /* the new path of each file, with its terminator */
} adoption;

static tw_status note_serial(twi_map *serials, int64_t old, int64_t new) {
    twi_map_entry *entry = twi_map_insert(serials, (uint64_t)old);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->number = (uint64_t) new;
    return TW_OK;
}

static tw_status find_table(adoption *a, const twi_table_row *row, twi_table **table) {
    return twi_find_table(a->writer, (tw_backend)row->backend, row->space, row->layout, table);
}

static tw_status note_table(adoption *a, const twi_table_row *row) {
    twi_table *table = NULL;
    TW_TRY(find_table(a, row, &table));
    if (table->tail.row.serial) {
        return tw_fail(TW_IO,
                       "table %s/%s cannot be sealed, and so takes no new files: a flush says why",
                       row->space, row->name);
    }
    return note_serial(&a->transfer.tables, row->serial, table->row.serial);
}

static tw_status move_file(adoption *a, const twi_file_row *old, const twi_file_row *file) {
    const tw_store *host = a->annex->host;
    twi_path from, to;
    TW_TRY(twi_data_path(a->annex->store, &old->table, old->data.name, &from));
    TW_TRY(twi_data_path(host, &file->table, file->data.name, &to));
    TW_TRY(tw_bytes_append(&a->moved, to.text, strlen(to.text) + 1));
    const twi_files *files = &host->disk.files;
    TW_TRY(twi_file_status(files->rename(files->user, from.text, to.text), "create", to.text));
    return twi_sync_name(&host->disk, to.text);
}

static tw_status stage_sealed_file(tw_bytes *staged, const twi_file_row *file) {
    TW_TRY(twi_stage_version(staged, file->table.serial, TWI_APPEND));
    TW_TRY(twi_stage_file(staged, file));
    TW_TRY(twi_stage_length(staged, file));
    return twi_stage_seal(staged, file);
}

static tw_status adopt_files(adoption *a, const twi_table_row *row) {
    twi_table *table = NULL;
    uint64_t number = 0;
    TW_TRY(find_table(a, row, &table));
    TW_TRY(twi_prepare_for_files(a->writer, table, &number));
    twi_query files = {.db = a->transfer.from};
    for (twi_file_row old; twi_next_file(&files, TWI_SEALED_FILES, row->serial, &old);) {
        twi_file_row file = old;
        file.table = table->row;
        file.serial = file.origin = old.serial + a->transfer.serial_shift;
        twi_name_data_file(a->writer, table, number++, &file.data);
        files.status = move_file(a, &old, &file);
        if (files.status == TW_OK) {
            files.status = stage_sealed_file(&a->writer->staged, &file);
        }
    }
    return twi_end_query(&files);
}

static tw_status each_table(adoption *a,
                            tw_status (*visit)(adoption *a, const twi_table_row *row)) {
    twi_query tables = {.db = a->transfer.from};
    for (twi_table_row row; twi_next_table(&tables, TWI_TABLES_BY_AGE, &row);) {
        tables.status = visit(a, &row);
    }
    return twi_end_query(&tables);
}

/* A commit that failed could still count after a crash, unless another is written over it. */
static void take_back_files(adoption *a) {
    if (a->writer->in_doubt && twi_void_failed_commit(a->annex->host) != TW_OK) {
        return;
    }
    const char *paths = (const char *)a->moved.data;
    for (size_t at = 0; at < a->moved.size; at += strlen(paths + at) + 1) {
        (void)twi_remove_file(&a->annex->host->disk, paths + at);
    }
}

/* ---- Adopting its rows ---- */

/* The annex has one line of descent, oldest first. */
static tw_status adopt_world(adoption *a, const twi_stored *stored, int64_t *parent) {
    twi_stored added = {.parent = *parent, .base = *parent, .info = stored->info};
    TW_TRY(twi_insert_world(a->transfer.to, &added));
    added.info = stored->info;
    TW_TRY(twi_write_summary(a->transfer.to, &added));
    *parent = added.serial;
    return note_serial(&a->transfer.worlds, stored->serial, added.serial);
}

static tw_status adopt_worlds(adoption *a) {
    twi_query worlds = {.db = a->transfer.from};
    int64_t parent = 0;
    for (twi_stored stored; twi_next_world(&worlds, true, &stored);) {
        worlds.status = adopt_world(a, &stored, &parent);
    }
    return twi_end_query(&worlds);
}

static tw_status count_dropped(const adoption *a) {
    const twi_map *worlds = &a->transfer.worlds;
    bool has_gaps = false;
    for (uint64_t old = 1; old <= worlds->count; old++) {
        int64_t serial = (int64_t)twi_map_find(worlds, old)->number;
        twi_tick_span gap;
        TW_TRY(tw_check_interrupt());
        TW_TRY(twi_find_gap(a->transfer.to, serial, INT64_MIN, &gap));
        has_gaps |= gap.first != INT64_MAX;
        if (has_gaps) {
            TW_TRY(twi_count_dropped(a->transfer.to, serial));
        }
    }
    return TW_OK;
}

static tw_status adopt_rows(twi_db *db, void *user) {
    adoption *a = user;
    a->transfer.to = db;
    TW_TRY(adopt_worlds(a));
    TW_TRY(twi_transfer_history(&a->transfer));
    TW_TRY(count_dropped(a));
    if (a->command_count > 0) {
        TW_TRY(twi_create_server_tables(a->annex->host, db));
        a->transfer.command_shift = twi_take_command_numbers(a->annex->host, a->command_count) - 1;
        TW_TRY(twi_transfer_commands(&a->transfer));
    }
    return a->also(db, a->user);
}

/* A table's unsealed file must be its last, so the host's are sealed before any are added. */
static tw_status adopt(adoption *a) {
    TW_TRY(twi_expect_in_place(a->annex->host));
    (void)twi_seal_all(a->writer, &(bool){false}); /* note_table sees to the tables that matter */
    if (a->writer->in_doubt) { /* that commit may name files which are about to be replaced */
        TW_TRY(twi_void_failed_commit(a->annex->host));
        a->writer->in_doubt = false;
    }
    TW_TRY(each_table(a, note_table));
    a->transfer.serial_shift = a->writer->last_serial;
    TW_TRY(each_table(a, adopt_files));
    return twi_commit(a->writer, adopt_rows, a);
}

tw_status twi_adopt_annex(const twi_annex *annex, int64_t command_count, twi_transaction *also,
                          void *user) {
    adoption a = {annex, .command_count = command_count, .also = also, .user = user};
    TW_TRY(twi_begin_read(annex->store, &a.transfer.from));
    twi_claim_table_writer(annex->host);
    a.writer = twi_claimed_writer(annex->host);
    twi_error outcome;
    if (twi_keep_error(adopt(&a), &outcome) != TW_OK) {
        take_back_files(&a);
    }
    twi_reset_table_writer(a.writer);
    twi_return_table_writer(annex->host);
    (void)twi_end_read(annex->store, a.transfer.from, TW_OK);
    if (outcome.status == TW_OK) { /* the world is durable, so this is for a later flush to tell */
        (void)tw_store_flush(annex->host);
    }
    twi_map_free(&a.transfer.worlds);
    twi_map_free(&a.transfer.tables);
    tw_bytes_free(&a.moved);
    return twi_restore_error(&outcome);
}
