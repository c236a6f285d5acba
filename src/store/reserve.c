#include "store/reserve.h"

#include "base/error.h"
#include "base/hash.h"
#include "store/collect/litter.h"
#include "store/collect/tidy.h"

enum {
    SMALL_FOLDER = 4 << 20,
    LARGE_FOLDER = 32 << 20,
    FOR_COMMITS = 512 << 10,
    LAST_PART = 256 << 10,
    MOST_FOR_LOG = 64 << 20,
    STEP = 64 << 10,        /* by which it grows */
    LEAST_COMMIT = 16 << 10 /* that even the smallest ticks add to the log */
};

/* ---- The file; all with the mutex held ---- */

/* A data folder's path is short enough for these names. */
static twi_path path_of(const tw_store *store, const char *name) {
    twi_path path;
    (void)twi_make_path(&path, "%s/%s", store->folder.text, name);
    return path;
}

/* False if there is no such file. */
static bool find_size(const tw_store *store, const char *name, uint64_t *size) {
    const twi_files *files = &store->disk.files;
    twi_path path = path_of(store, name);
    twi_file_facts facts = {0};
    bool exists = files->inspect(files->user, path.text, &facts) == 0;
    *size = facts.size;
    return exists;
}

static uint64_t full_size(const tw_store *store) {
    uint64_t log = 0;
    find_size(store, TWI_CATALOG_FILE "-wal", &log);
    return FOR_COMMITS + twi_min(log, MOST_FOR_LOG) / STEP * STEP;
}

/* With noise, which a file system cannot compress. What fits stays, even if not all does. */
static tw_status fill(const twi_file *file, uint64_t from, uint64_t to) {
    uint64_t *noise = twi_alloc_zeroed(NULL, STEP);
    tw_status status = noise ? TW_OK : TW_NO_MEMORY;
    for (uint64_t at = from; status == TW_OK && at < to; at += STEP) {
        for (size_t i = 0; i < STEP / sizeof *noise; i++) {
            noise[i] = twi_mix(at + i, STEP);
        }
        status = twi_file_write(file, at, noise, twi_min(STEP, to - at));
    }
    twi_free(NULL, noise, STEP);
    return status;
}

static tw_status resize(const tw_store *store, uint64_t from, uint64_t to) {
    if (from == to) {
        return TW_OK;
    }
    twi_file file;
    twi_path path = path_of(store, TWI_RESERVE_FILE);
    TW_TRY(twi_expect_in_place(store));
    TW_TRY(twi_file_open(&file, &store->disk, path.text, TWI_OPEN_WRITE));
    tw_status status = from < to ? fill(&file, from, to) : twi_file_truncate(&file, to);
    twi_file_close(&file);
    return status;
}

static uint64_t measure_folder(const tw_store *store) {
    return twi_measure_path(&store->disk, store->folder.text);
}

/* ---- Keeping it ---- */

static bool stays_small(tw_store *store, uint64_t coming) {
    twi_spare_room *reserve = &store->reserve;
    coming += LEAST_COMMIT;
    if (coming > reserve->headroom) {
        reserve->headroom = SMALL_FOLDER - twi_min(measure_folder(store), SMALL_FOLDER);
    }
    bool fits = coming <= reserve->headroom;
    reserve->headroom -= twi_min(coming, reserve->headroom);
    return fits;
}

/* Ticks wait only for the part that commits need, and only for want of room. */
static tw_status keep(tw_store *store, uint64_t coming) {
    if (store->reserve.borrowers > 0) {
        return tw_fail(TW_DISK_FULL, "the disk of %s is full, and room is being made on it",
                       store->folder.text);
    }
    uint64_t size = 0;
    if (!find_size(store, TWI_RESERVE_FILE, &size)) {
        if (stays_small(store, coming)) {
            return TW_OK;
        }
        store->reserve.is_new = true;
    }
    if (resize(store, size, twi_max(size, full_size(store))) != TW_DISK_FULL) {
        return TW_OK;
    }
    find_size(store, TWI_RESERVE_FILE, &size);
    return size < FOR_COMMITS ? TW_DISK_FULL : TW_OK;
}

tw_status twi_keep_reserve(tw_store *store, uint64_t coming) {
    twi_mutex_lock(&store->reserve.mutex);
    tw_status status = keep(store, coming);
    twi_mutex_unlock(&store->reserve.mutex);
    return status;
}

void twi_settle_reserve(tw_store *store, bool may_be_small) {
    uint64_t size = 0;
    twi_mutex_lock(&store->reserve.mutex);
    if (store->reserve.borrowers == 0 && find_size(store, TWI_RESERVE_FILE, &size)) {
        if (may_be_small && measure_folder(store) < LARGE_FOLDER + size &&
            twi_expect_in_place(store) == TW_OK) {
            twi_path path = path_of(store, TWI_RESERVE_FILE);
            (void)twi_remove_file(&store->disk, path.text);
        } else {
            (void)resize(store, size, FOR_COMMITS);
        }
    }
    twi_mutex_unlock(&store->reserve.mutex);
}

/* ---- Lending it ---- */

/* Tells whether that gave any room. */
static bool cut_to(tw_store *store, uint64_t most) {
    uint64_t size = 0;
    twi_mutex_lock(&store->reserve.mutex);
    find_size(store, TWI_RESERVE_FILE, &size);
    (void)resize(store, size, twi_min(size, most));
    twi_mutex_unlock(&store->reserve.mutex);
    return size > most;
}

static void count_borrower(tw_store *store, bool is_coming) {
    twi_mutex_lock(&store->reserve.mutex);
    store->reserve.borrowers += is_coming ? 1 : (size_t)-1;
    twi_mutex_unlock(&store->reserve.mutex);
}

bool twi_is_reserve_lent(tw_store *store) {
    twi_mutex_lock(&store->reserve.mutex);
    bool is_lent = store->reserve.borrowers > 0;
    twi_mutex_unlock(&store->reserve.mutex);
    return is_lent;
}

/* A fold that fails keeps all the room that it found, so it comes before the rest is given up. */
static void lend(tw_store *store, twi_loan loan) {
    if (loan != TWI_LOAN_TO_OPEN) {
        twi_scrape_room(store);
        if (cut_to(store, FOR_COMMITS)) {
            twi_empty_log(store, TWI_AFTER_READERS);
        }
    }
    cut_to(store, loan == TWI_LOAN_TO_REWRITE ? LAST_PART : 0);
}

tw_status twi_with_reserve(tw_store *store, twi_loan loan, tw_status (*work)(void *user),
                           void *user) {
    tw_status status = work(user);
    if (status != TW_DISK_FULL) {
        return status;
    }
    count_borrower(store, true);
    lend(store, loan);
    twi_error outcome;
    twi_keep_error(work(user), &outcome);
    if (loan != TWI_LOAN_TO_OPEN) {
        twi_scrape_room(store);
    }
    count_borrower(store, false);
    twi_settle_reserve(store, false);
    return twi_restore_error(&outcome);
}
