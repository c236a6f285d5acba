#include "store/catalog/guest.h"

#include <errno.h>

enum {
    LONGEST_WAIT_MILLISECONDS = 10000,
    LOG_HEADER = 32, /* bytes, which change whenever the log starts over */
    FINE_CLOCK_NANOSECONDS = 20000000,
    COARSE_CLOCK_NANOSECONDS = 2000000000 /* on a file system that keeps whole seconds */
};

/* The catalog's files at one moment. A missing log is all zero. */
typedef struct sighting {
    twi_file_facts database;
    twi_file_facts log;
    uint8_t log_header[LOG_HEADER];
} sighting;

typedef struct twi_guest {
    twi_file folder; /* to lock; not open if we may not list it */
    bool is_private;
    sighting seen;   /* when it connected */
    bool is_settled; /* so that any later write shows in the files' times */
} twi_guest;

static twi_file_facts facts_of(const tw_store *store, const char *ending, twi_path *path) {
    twi_file_facts facts = {0};
    const twi_files *files = &store->disk.files;
    if (twi_make_path(path, "%s%s", store->catalog.path.text, ending) == TW_OK) {
        (void)files->inspect(files->user, path->text, &facts);
    }
    return facts;
}

static sighting look(const tw_store *store) {
    twi_path path;
    twi_file log;
    sighting found = {.database = facts_of(store, "", &path)};
    found.log = facts_of(store, "-wal", &path);
    if (found.log.size >= LOG_HEADER &&
        twi_file_open(&log, &store->disk, path.text, TWI_OPEN_READ) == TW_OK) {
        (void)twi_file_read(&log, 0, found.log_header, LOG_HEADER);
        twi_file_close(&log);
    }
    return found;
}

/* Waits for a writer that is folding its log in. Any other lock, such as that of `flock FOLDER
 * COMMAND`, is none of ours, and the check after reading must do instead. */
static void lock_folder(const tw_store *store, const twi_guest *guest) {
    twi_path log;
    for (int waited = 0; waited < LONGEST_WAIT_MILLISECONDS; waited++) {
        if (twi_file_lock(&guest->folder, TWI_LOCK_SHARED) != EWOULDBLOCK ||
            facts_of(store, "-wal", &log).number == 0) {
            return;
        }
        twi_sleep(1000000);
    }
}

/* A file's time moves in steps, so a second write within one step would not show. */
static bool is_settled(const twi_file_facts *file) {
    int64_t step = file->written % 1000000000 ? FINE_CLOCK_NANOSECONDS : COARSE_CLOCK_NANOSECONDS;
    return file->written < twi_wall_nanoseconds() - step;
}

static tw_status connect_and_read(const tw_store *store, const char *parameters, const char *sql,
                                  twi_db **db) {
    TW_TRY(twi_db_open_with(&store->disk, store->catalog.path.text, SQLITE_OPEN_READONLY,
                            parameters, db));
    twi_db_leave_log(*db);
    tw_status status = twi_db_script(*db, sql);
    if (status != TW_OK) {
        twi_db_close(db);
    }
    return status;
}

/* With the folder locked, so no writer can delete its log before SQLite has opened it. */
static tw_status connect_guest(const tw_store *store, twi_guest *guest, twi_db **db) {
    guest->seen = look(store);
    guest->is_settled = is_settled(&guest->seen.database) && is_settled(&guest->seen.log);
    guest->is_private = true;
    if (guest->seen.log.size == 0) {
        return connect_and_read(store, "immutable=1", "", db);
    }
    twi_path index;
    if (!store->catalog.is_remote && facts_of(store, "-shm", &index).size > 0 &&
        connect_and_read(store, "", "PRAGMA schema_version", db) == TW_OK) {
        guest->is_private = false;
        return TW_OK;
    }
    /* In this mode SQLite keeps the log's index in its own memory. */
    return connect_and_read(store, store->disk.vfs ? "" : "vfs=unix-none",
                            "PRAGMA locking_mode = EXCLUSIVE", db);
}

static void free_guest(twi_guest *guest) {
    twi_file_close(&guest->folder);
    twi_free(NULL, guest, sizeof *guest);
}

void twi_close_reader(twi_db **db) {
    if (*db && (*db)->guest) {
        free_guest((*db)->guest);
    }
    twi_db_close(db);
}

tw_status twi_enter_as_guest(tw_store *store, twi_db **db) {
    if (*db && (*db)->guest->is_private) {
        const twi_guest *guest = (*db)->guest;
        lock_folder(store, guest);
        sighting now = look(store);
        if (!guest->is_settled || memcmp(&now, &guest->seen, sizeof now) != 0) {
            (void)twi_file_lock(&guest->folder, TWI_UNLOCK);
            twi_close_reader(db);
        }
    }
    if (*db) {
        return TW_OK;
    }
    twi_guest *guest = twi_alloc_zeroed(NULL, sizeof *guest);
    if (!guest) {
        return TW_NO_MEMORY;
    }
    (void)twi_file_open(&guest->folder, &store->disk, store->folder.text, TWI_OPEN_READ);
    lock_folder(store, guest);
    tw_status status = connect_guest(store, guest, db);
    if (!*db || !guest->is_private) {
        (void)twi_file_lock(&guest->folder, TWI_UNLOCK);
    }
    if (!*db) {
        free_guest(guest);
        return status;
    }
    (*db)->guest = guest;
    return TW_OK;
}

tw_status twi_leave_as_guest(tw_store *store, twi_db *db, tw_status status) {
    const twi_guest *guest = db->guest;
    if (!guest->is_private) {
        return status;
    }
    const sighting now = look(store), *then = &guest->seen;
    (void)twi_file_lock(&guest->folder, TWI_UNLOCK);
    if (memcmp(&now.database, &then->database, sizeof now.database) != 0 ||
        (then->log.size > 0 && memcmp(now.log_header, then->log_header, LOG_HEADER) != 0)) {
        return tw_fail(TW_BUSY, "%s changed while it was being read: try again", db->path.text);
    }
    return status;
}

bool twi_keep_guests_out(const tw_store *store, twi_file *folder) {
    (void)twi_file_open(folder, &store->disk, store->folder.text, TWI_OPEN_READ);
    return twi_file_lock(folder, TWI_LOCK_ALONE) != EWOULDBLOCK ||
           twi_file_lock(folder, TWI_LOCK_SHARED) == EWOULDBLOCK; /* and so it is no guest's */
}

void twi_let_guests_in(twi_file *folder) {
    (void)twi_file_lock(folder, TWI_UNLOCK);
    twi_file_close(folder);
}
