#include "store/collect/tidy.h"

#include "base/error.h"
#include "store/catalog/spoilt.h"
#include "store/collect/litter.h"
#include "store/collect/merges.h"
#include "store/collect/rewrite.h"
#include "store/write/publish.h"
#include "store/write/queue.h"
#include "tickwood/interrupt.h"

/* What one step works on. */
typedef struct step {
    twi_table_writer *writer;
    int64_t table;
    int64_t *files;
    size_t count;
} step;

/* ---- Steps ---- */

/* Commits and publishes what was staged. After a failure, it deletes the file that was begun. */
static tw_status finish_step(twi_table_writer *writer, tw_status status) {
    bool is_put_off = false;
    if (status == TW_OK) {
        status = twi_commit(writer, NULL, NULL);
        twi_empty_log(writer->store, TWI_IF_IT_TAKES_NO_ROOM);
    }
    if (status == TW_OK) {
        TW_TRY(twi_publish_all(writer, &is_put_off));
        return is_put_off
                   ? tw_fail(TW_BUSY, "another tool holds iceberg.sqlite, so the files that were "
                                      "replaced must stay: run gc when it has let go")
                   : TW_OK;
    }
    twi_error failure;
    twi_keep_error(status, &failure);
    twi_reset_table_writer(writer);
    (void)twi_delete_strays(writer);
    return twi_restore_error(&failure);
}

/* `stage` runs in a transaction that reads. */
static tw_status take_step(tw_store *store, twi_transaction *stage, step s) {
    TW_TRY(tw_check_interrupt());
    twi_empty_log(store, TWI_IF_IT_TAKES_NO_ROOM);
    s.writer = twi_borrow_table_writer(store);
    tw_status status = finish_step(s.writer, twi_catalog_read(store, stage, &s));
    twi_give_back_table_writer(s.writer);
    return status;
}

/* Passes on only a failure that the next step would meet too. */
static tw_status bear(tw_status status, twi_error *first) {
    if (!twi_is_bearable(status)) {
        return status;
    }
    if (first->status == TW_OK) {
        twi_keep_error(status, first);
    }
    return TW_OK;
}

/* ---- Litter ---- */

static tw_status stage_expiries(twi_db *db, void *user) {
    tw_bytes *staged = &((step *)user)->writer->staged;
    twi_query tables = {.db = db};
    for (int64_t table; twi_next_table_with_past(&tables, &table);) {
        tables.status = twi_stage_version(staged, table, TWI_REPLACE);
        if (tables.status == TW_OK) {
            tables.status = twi_stage_expiry(staged, table);
        }
    }
    return twi_end_query(&tables);
}

static tw_status delete_strays(tw_store *store) {
    twi_table_writer *writer = twi_borrow_table_writer(store);
    tw_status status = twi_delete_strays(writer);
    twi_give_back_table_writer(writer);
    return status;
}

void twi_scrape_room(tw_store *store) {
    (void)delete_strays(store);
    twi_empty_log(store, TWI_IF_IT_TAKES_NO_ROOM);
}

tw_status twi_clear_litter(tw_store *store) {
    TW_TRY(delete_strays(store));
    return take_step(store, stage_expiries, (step){0});
}

/* ---- Rewriting ---- */

static bool is_sealed(const twi_table *table) {
    return !table->tail.row.serial && table->journal_rows == 0;
}

/* Another table's failure to be sealed is no concern of this one's. */
static tw_status find_sealed_table(const step *s, twi_table **table) {
    TW_TRY(twi_table_by_serial(s->writer, s->table, table));
    if (is_sealed(*table)) {
        return TW_OK;
    }
    twi_error failure;
    twi_keep_error(twi_seal_all(s->writer, &(bool){false}), &failure);
    TW_TRY(twi_table_by_serial(s->writer, s->table, table));
    return is_sealed(*table) ? TW_OK : twi_restore_error(&failure);
}

/* The writer may have merged some of the files since they were listed. */
static tw_status keep_sealed_files(twi_db *db, void *user) {
    step *s = user;
    size_t kept = 0;
    for (size_t i = 0; i < s->count; i++) {
        bool is_current = false;
        TW_TRY(twi_is_file_current(db, s->files[i], &is_current));
        if (is_current) {
            s->files[kept++] = s->files[i];
        }
    }
    s->count = kept;
    return TW_OK;
}

static tw_status stage_rewrite(step *s) {
    twi_table *table = NULL;
    bool had_files = s->count > 0;
    TW_TRY(find_sealed_table(s, &table));
    TW_TRY(twi_catalog_read(s->writer->store, keep_sealed_files, s));
    if (had_files && s->count == 0) {
        return TW_OK;
    }
    return twi_rewrite_files(s->writer, table, s->files, s->count);
}

static tw_status rewrite(tw_store *store, step s) {
    TW_TRY(tw_check_interrupt());
    s.writer = twi_borrow_table_writer(store);
    tw_status status = finish_step(s.writer, stage_rewrite(&s));
    twi_give_back_table_writer(s.writer);
    twi_empty_log(store, status == TW_OK ? TWI_IF_NOBODY_READS : TWI_IF_IT_TAKES_NO_ROOM);
    return status;
}

/* ---- Spoilt files ---- */

typedef struct clearing {
    tw_store *store;
    TWI_ARRAY(twi_spoilt_file) files;
    TWI_ARRAY(int64_t) tables; /* with mends */
    twi_map tried;             /* the files that have been rewritten, or could not be */
    twi_error failure;
} clearing;

/* A file that was never sealed is in no version, and is a stray from now on. */
static tw_status stage_dead_file(twi_table_writer *writer, const twi_spoilt_file *file,
                                 int64_t *opened_table) {
    tw_bytes *staged = &writer->staged;
    if (file->has_versions && *opened_table != file->table) {
        *opened_table = file->table;
        TW_TRY(twi_stage_version(staged, file->table, TWI_DELETE));
        TW_TRY(twi_stage_expiry(staged, file->table));
    }
    TW_TRY(twi_stage_unspoilt(staged, file->serial));
    TW_TRY(twi_stage_discarded(staged, file->serial));
    return file->is_sealed ? TW_OK : twi_stage_deleted(staged, file->serial);
}

static tw_status stage_dead_files(twi_db *db, void *user) {
    int64_t opened_table = 0;
    twi_query files = {.db = db};
    for (twi_spoilt_file file; twi_next_spoilt_file(&files, &file) && file.is_dead;) {
        files.status = stage_dead_file(((step *)user)->writer, &file, &opened_table);
    }
    return twi_end_query(&files);
}

static tw_status review(twi_db *db, void *user TW_I_UNUSED) {
    return twi_review_spoilt(db);
}

static tw_status list_untried_files(twi_db *db, void *user) {
    clearing *c = user;
    c->files.count = 0;
    twi_query query = {.db = db};
    for (twi_spoilt_file file; twi_next_spoilt_file(&query, &file);) {
        if (!twi_map_find(&c->tried, (uint64_t)file.serial) &&
            (query.status = TWI_RESERVE(NULL, &c->files, 1)) == TW_OK) {
            c->files.items[c->files.count++] = file;
        }
    }
    return twi_end_query(&query);
}

/* Sealing and merging move batches to other files meanwhile, so this goes on until none is new. */
static tw_status rewrite_spoilt_files(clearing *c) {
    do {
        TW_TRY(twi_catalog_write(c->store, review, NULL));
        TW_TRY(twi_catalog_read(c->store, list_untried_files, c));
        for (size_t i = 0; i < c->files.count; i++) {
            twi_spoilt_file *file = &c->files.items[i];
            if (!twi_map_insert(&c->tried, (uint64_t)file->serial)) {
                return TW_NO_MEMORY;
            }
            step s = {.table = file->table, .files = &file->serial, .count = 1};
            TW_TRY(bear(rewrite(c->store, s), &c->failure));
        }
    } while (c->files.count > 0);
    return TW_OK;
}

static tw_status list_tables_to_mend(twi_db *db, void *user) {
    clearing *c = user;
    twi_query query = {.db = db};
    for (int64_t table; twi_next_table_to_mend(&query, &table) &&
                        (query.status = TWI_RESERVE(NULL, &c->tables, 1)) == TW_OK;) {
        c->tables.items[c->tables.count++] = table;
    }
    return twi_end_query(&query);
}

tw_status twi_delete_dead_files(tw_store *store) {
    twi_error failure = {0};
    TW_TRY(twi_catalog_write(store, review, NULL));
    TW_TRY(bear(take_step(store, stage_dead_files, (step){0}), &failure));
    TW_TRY(delete_strays(store));
    return twi_restore_error(&failure);
}

/* All is sealed first, so that no slice with a mend is in the journal. */
static tw_status clear_spoilt(clearing *c) {
    twi_error sealing;
    twi_keep_error(tw_store_flush(c->store), &sealing);
    TW_TRY(rewrite_spoilt_files(c));
    if (sealing.status != TW_OK) { /* there may be room by now */
        (void)tw_store_flush(c->store);
        TW_TRY(rewrite_spoilt_files(c));
    }
    TW_TRY(twi_catalog_read(c->store, list_tables_to_mend, c));
    for (size_t i = 0; i < c->tables.count; i++) {
        TW_TRY(bear(rewrite(c->store, (step){.table = c->tables.items[i]}), &c->failure));
    }
    return twi_restore_error(&c->failure);
}

tw_status twi_clear_spoilt(tw_store *store) {
    clearing c = {.store = store};
    tw_status status = clear_spoilt(&c);
    TWI_ARRAY_FREE(NULL, &c.files);
    TWI_ARRAY_FREE(NULL, &c.tables);
    twi_map_free(&c.tried);
    return status;
}

/* ---- Small files ---- */

static tw_status plan_merges(twi_db *db, void *plan) {
    return twi_plan_merges(db, NULL, plan);
}

tw_status twi_merge_small_files(tw_store *store) {
    twi_merge_plan plan = {0};
    twi_error failure = {0};
    tw_status status = twi_catalog_read(store, plan_merges, &plan);
    for (size_t i = 0; status == TW_OK && i < plan.merges.count; i++) {
        const twi_file_merge *merge = &plan.merges.items[i];
        step s = {NULL, merge->table, plan.files.items + merge->first, merge->count};
        status = rewrite(store, s);
        status = status == TW_DISK_FULL ? TW_OK : bear(status, &failure);
    }
    twi_free_merge_plan(&plan);
    return status == TW_OK ? twi_restore_error(&failure) : status;
}

/* ---- Empty tables ---- */

static tw_status remove_empty(twi_db *db, void *store) {
    twi_query tables = {.db = db};
    for (twi_table_row table; twi_next_table(&tables, TWI_EMPTY_TABLES, &table);) {
        tables.status = twi_remove_table_folder(store, &table);
    }
    return twi_end_query(&tables);
}

tw_status twi_remove_empty_tables(tw_store *store) {
    twi_table_writer *writer = twi_borrow_table_writer(store);
    tw_status status = twi_catalog_read(store, remove_empty, store);
    twi_give_back_table_writer(writer);
    return status;
}
