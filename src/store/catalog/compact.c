/* Giving the catalog's free pages, and its log, back to the disk. */
#include "store/catalog/guest.h"
#include "tickwood/interrupt.h"

enum {
    FEW_PAGES = 256,
    MANY_PAGES = 16384,
    INCREMENTAL = 2,            /* as PRAGMA auto_vacuum gives it */
    PATIENCE_MILLISECONDS = 500 /* with a reader of the log, while no tick can be committed */
};

typedef struct page_counts {
    int64_t free;
    int64_t used;
    int64_t size;
    bool is_incremental; /* it can be cut short a few pages at a time */
} page_counts;

static tw_status count_pages(twi_db *db, page_counts *pages) {
    twi_query row = TWI_QUERY(db, "SELECT freelist_count, page_count - freelist_count, page_size,"
                                  " auto_vacuum FROM pragma_freelist_count, pragma_page_count,"
                                  " pragma_page_size, pragma_auto_vacuum");
    *pages = (page_counts){0};
    if (twi_next_row(&row)) {
        *pages = (page_counts){twi_int_at(&row, 0), twi_int_at(&row, 1), twi_int_at(&row, 2),
                               twi_int_at(&row, 3) == INCREMENTAL};
    }
    return twi_end_query(&row);
}

tw_status twi_measure_slack(twi_db *db, uint64_t *bytes) {
    page_counts pages;
    TW_TRY(count_pages(db, &pages));
    *bytes = (uint64_t)(pages.free * pages.size);
    return TW_OK;
}

/* A whole vacuum costs what is left, in time and memory, so it is for a catalog that is mostly
 * empty. */
void twi_shrink_catalog(tw_store *store) {
    twi_db *db = store->catalog.writer;
    page_counts pages;
    if (count_pages(db, &pages) != TW_OK) {
        return;
    }
    if (pages.free > FEW_PAGES && pages.free > pages.used && pages.used < MANY_PAGES) {
        (void)twi_db_script(db, "VACUUM");
    } else if (pages.is_incremental && pages.free > pages.used / 4 && pages.free < MANY_PAGES) {
        (void)twi_db_script(db, "PRAGMA incremental_vacuum");
    }
}

static bool would_grow(const tw_store *store) {
    const twi_files *files = &store->disk.files;
    twi_file_facts file = {0};
    page_counts pages;
    (void)files->inspect(files->user, store->catalog.path.text, &file);
    return count_pages(store->catalog.writer, &pages) != TW_OK ||
           (uint64_t)((pages.used + pages.free) * pages.size) > file.size;
}

void twi_empty_log(tw_store *store, twi_emptying when) {
    twi_db *db = store->catalog.writer;
    twi_file folder = {0};
    twi_mutex_lock(&store->catalog.write_mutex);
    if ((when != TWI_IF_IT_TAKES_NO_ROOM || !would_grow(store)) &&
        twi_keep_guests_out(store, &folder)) {
        sqlite3_busy_timeout(db->handle, when == TWI_AFTER_READERS ? PATIENCE_MILLISECONDS : 0);
        sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
        sqlite3_busy_timeout(db->handle, TWI_BUSY_MILLISECONDS);
    }
    twi_let_guests_in(&folder);
    twi_mutex_unlock(&store->catalog.write_mutex);
}

/* Runs SQL that is a transaction of its own, and counts the pages after it. */
static tw_status run_alone(tw_store *store, const char *sql, page_counts *pages) {
    TW_TRY(tw_check_interrupt());
    TW_TRY(twi_expect_in_place(store));
    twi_mutex_lock(&store->catalog.write_mutex);
    tw_status status = twi_db_script(store->catalog.writer, sql);
    if (status == TW_OK) {
        status = count_pages(store->catalog.writer, pages);
    }
    twi_mutex_unlock(&store->catalog.write_mutex);
    twi_empty_log(store,
                  twi_is_reserve_lent(store) ? TWI_IF_IT_TAKES_NO_ROOM : TWI_IF_NOBODY_READS);
    return status;
}

/* Free pages go a few at a time, which takes no room to speak of. A vacuum also joins pages that
 * are partly empty, but needs room for all that is left. It is the only way for a catalog that
 * release 0.1 began, and makes that one like the others. */
static tw_status compact(void *user) {
    tw_store *store = user;
    page_counts pages;
    TW_TRY(run_alone(store, "", &pages));
    bool has_slack = pages.free > 0;
    for (int64_t before = INT64_MAX;
         pages.is_incremental && pages.free > 0 && pages.free < before;) {
        before = pages.free;
        TW_TRY(run_alone(store, "PRAGMA incremental_vacuum(64)", &pages));
    }
    if (has_slack && (pages.used < MANY_PAGES || pages.free > pages.used / 8)) {
        return run_alone(store, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM", &pages);
    }
    return TW_OK;
}

tw_status twi_compact_catalog(tw_store *store) {
    tw_status status = twi_with_reserve(store, TWI_LOAN_TO_FREE, compact, store);
    twi_empty_log(store, TWI_AFTER_READERS);
    return status == TW_DISK_FULL ? TW_OK : status; /* the next ticks will fill its free pages */
}
