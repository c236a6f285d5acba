/* Opening and closing a data folder. */
#include "store/store.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "store/bucket/follower.h"
#include "store/bucket/publishing.h"
#include "store/pack/annex.h"
#include "store/process.h"
#include "store/write/queue.h"

enum { DEFAULT_IDLE_SECONDS = 60, DEFAULT_QUEUE_BYTES = 256 << 20, HOLDER_SIZE = 256 };

const twi_backend *twi_backend_of(int64_t backend) {
    return backend == TW_LANCE ? &twi_lance : backend == TW_ICEBERG ? &twi_iceberg : NULL;
}

void twi_free_scratch(void *scratch[TWI_BACKENDS]) {
    for (int64_t kind = 0; kind < TWI_BACKENDS; kind++) {
        if (scratch[kind]) {
            twi_backend_of(kind)->free_scratch(scratch[kind]);
        }
    }
}

const char *tw_backend_name(tw_backend backend) {
    return backend == TW_LANCE ? "lance" : backend == TW_ICEBERG ? "iceberg" : NULL;
}

const char *tw_store_folder(const tw_store *store) {
    return store->folder.text;
}

tw_status twi_expect_own_process(const tw_store *store) {
    if (store->is_inherited) {
        return tw_fail(TW_BUSY,
                       "the store in %s belongs to the process that opened it, and this one was "
                       "forked from that",
                       store->folder.text);
    }
    return TW_OK;
}

tw_status twi_expect_writable(const tw_store *store) {
    TW_TRY(twi_expect_own_process(store));
    if (store->options.read_only) {
        return tw_fail(TW_READ_ONLY, "%s was opened only for reading", store->folder.text);
    }
    return TW_OK;
}

/* A data folder may come from anyone, and these names go into paths and SQL. */
tw_status twi_expect_plain_name(const char *name) {
    if (name[0] == '.' || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-.")]) {
        return tw_fail(TW_CORRUPT, "the catalog gives a file or a folder the name \"%.100s\"",
                       name);
    }
    return TW_OK;
}

tw_status twi_table_path_in(const char *folder, const twi_table_row *table, twi_path *path) {
    const twi_backend *backend = twi_backend_of(table->backend);
    if (!backend) {
        return tw_fail(TW_CORRUPT, "the catalog gives table %s an unknown back end", table->name);
    }
    TW_TRY(twi_expect_plain_name(table->space));
    TW_TRY(twi_expect_plain_name(table->name));
    return twi_make_path(path, "%s/%s/%s%s", folder, table->space, table->name,
                         backend->table_ending);
}

tw_status twi_table_path(const tw_store *store, const twi_table_row *table, twi_path *path) {
    return twi_table_path_in(store->folder.text, table, path);
}

tw_status twi_data_path(const tw_store *store, const twi_table_row *table, const char *file,
                        twi_path *path) {
    twi_path folder;
    TW_TRY(twi_table_path(store, table, &folder));
    TW_TRY(twi_expect_plain_name(file));
    return twi_make_path(path, "%s/data/%s", folder.text, file);
}

static tw_status check_length(const char *folder) {
    enum { LONGEST_PATH = 480 }; /* SQLite opens no file whose path has more than 512 bytes */
    if (strlen(folder) > LONGEST_PATH) {
        return tw_fail(TW_LIMIT, "a data folder's path may have %d bytes, and %.200s... has more",
                       LONGEST_PATH, folder);
    }
    return TW_OK;
}

/* Libraries that tidy paths leave only one slash of "file:///x" and "s3://x". */
tw_status twi_expect_local_folder(const char *folder) {
    size_t scheme =
        strspn(folder, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-");
    if (!strstr(folder, "://") && !(scheme > 1 && strncmp(folder + scheme, ":/", 2) == 0)) {
        return TW_OK;
    }
    bool is_bucket = strncmp(folder, "s3:", 3) == 0;
    return tw_fail(TW_UNSUPPORTED, "a data folder is a local path, and %s is a URL%s", folder,
                   is_bucket ? "; publish a folder to it, or fetch a world from it" : "");
}

static tw_status find_folder(tw_store *store, const char *folder) {
    TW_TRY(check_length(folder));
    const twi_files *files = &store->disk.files;
    bool must_exist = store->options.must_exist || store->options.read_only;
    if (must_exist) { /* found without opening it, as closing a file drops SQLite's locks on it */
        twi_path path, found;
        TW_TRY(twi_make_path(&path, "%s/" TWI_CATALOG_FILE, folder));
        if (files->resolve(files->user, path.text, &found) == ENOENT) {
            return tw_fail(TW_NOT_FOUND, "there is no store in %s", folder);
        }
    } else {
        TW_TRY(twi_make_folders(&store->disk, folder));
    }
    TW_TRY(twi_file_status(files->resolve(files->user, folder, &store->folder), "find", folder));
    return check_length(store->folder.text);
}

/* The lock dies with its process, so the file is never stale. Its text is only for the message. */
static tw_status take_lock(tw_store *store) {
    const twi_files *files = &store->disk.files;
    twi_path path;
    TW_TRY(twi_make_path(&path, "%s/tickwood.lock", store->folder.text));
    TW_TRY(twi_file_open(&store->lock, &store->disk, path.text, TWI_OPEN_WRITE));
    char holder[HOLDER_SIZE] = "";
    int error = twi_file_lock(&store->lock, TWI_LOCK_ALONE);
    if (error == EWOULDBLOCK) {
        size_t size = 0;
        (void)files->read(files->user, store->lock.handle, 0, holder, sizeof holder - 1, &size);
        return tw_fail(TW_BUSY, "the data folder %s is in use by %s", store->folder.text,
                       size ? holder : "another process");
    }
    TW_TRY(twi_file_status(error, "lock", path.text));
    const char *about = store->options.holder;
    snprintf(holder, sizeof holder, about ? "process %ld (%s)" : "process %ld%s", (long)getpid(),
             about ? about : "");
    (void)twi_file_truncate(&store->lock, 0); /* a full disk must not keep readers out */
    (void)twi_file_write(&store->lock, 0, holder, strlen(holder));
    return TW_OK;
}

static tw_status open_parts(tw_store *store, const char *folder) {
    TW_TRY(find_folder(store, folder));
    TW_TRY(twi_drop_inherited(store->folder.text));
    if (store->options.read_only) {
        return twi_open_catalog(store);
    }
    TW_TRY(take_lock(store));
    TW_TRY(twi_open_catalog(store));
    twi_remove_old_annexes(store);
    twi_settle_reserve(store, false);
    TW_TRY(twi_start_queue(store));
    /* Recovery is a flush. If it fails, every tick still reads, and the next flush says why. */
    (void)tw_store_flush(store);
    return twi_open_follower(store);
}

static void close_parts(tw_store *store) {
    bool is_writer = store->queue != NULL;
    twi_stop_queue(store);
    twi_free_follower(store);
    if (is_writer) {
        twi_settle_reserve(store, false); /* which leaves room to fold the log in */
    }
    twi_close_catalog(store);
    if (is_writer) {
        twi_settle_reserve(store, store->reserve.is_new);
    }
    (void)twi_file_lock(&store->lock, TWI_UNLOCK);
    twi_file_close(&store->lock);
    twi_release_store(store);
}

tw_status twi_store_open(const char *folder, const tw_store_options *options, const twi_disk *disk,
                         const twi_catalog_schema *schema, tw_store **store) {
    *store = NULL;
    if (!folder || !*folder) {
        return tw_fail(TW_INVALID, "the data folder's name is empty");
    }
    TW_TRY(twi_expect_local_folder(folder));
    tw_store *made = twi_alloc_zeroed(NULL, sizeof *made);
    if (!made) {
        return TW_NO_MEMORY;
    }
    made->options = options ? *options : (tw_store_options){0};
    if (made->options.idle_seconds == 0) {
        made->options.idle_seconds = DEFAULT_IDLE_SECONDS;
    }
    if (made->options.queue_bytes == 0) {
        made->options.queue_bytes = DEFAULT_QUEUE_BYTES;
    }
    made->disk = disk ? *disk : (twi_disk){.files = twi_system_files};
    made->catalog.schema = schema ? schema : &twi_current_schema;
    made->references = 1;
    twi_mutex_init(&made->mutex);
    twi_mutex_init(&made->removing);
    twi_mutex_init(&made->reserve.mutex);
    twi_mutex_init(&made->catalog.write_mutex);
    twi_mutex_init(&made->catalog.idle_mutex);
    twi_mutex_init(&made->lineage.mutex);
    twi_error outcome;
    if (twi_keep_error(open_parts(made, folder), &outcome) != TW_OK) {
        close_parts(made);
        return twi_restore_error(&outcome);
    }
    twi_watch_for_forks(made);
    *store = made;
    return TW_OK;
}

tw_status tw_store_open(const char *folder, const tw_store_options *options, tw_store **store) {
    return twi_store_open(folder, options, NULL, NULL, store);
}

tw_status tw_store_close(tw_store **store) {
    tw_store *closing = *store;
    if (!closing) {
        return TW_OK;
    }
    *store = NULL;
    if (closing->is_inherited) { /* what it has queued is the parent's to write */
        return TW_OK;
    }
    twi_finish_publishing(closing);
    twi_error outcome;
    twi_keep_error(twi_finish_writing(closing), &outcome);
    closing->reserve.is_new &= outcome.status != TW_DISK_FULL; /* or it will soon be needed */
    twi_stop_watching(closing);
    close_parts(closing);
    return twi_restore_error(&outcome);
}

void twi_release_store(tw_store *store) {
    twi_mutex_lock(&store->mutex);
    bool last = --store->references == 0;
    twi_mutex_unlock(&store->mutex);
    if (last) {
        twi_map_free(&store->recordings);
        twi_mutex_destroy(&store->catalog.idle_mutex);
        twi_mutex_destroy(&store->lineage.mutex);
        twi_map_free(&store->lineage.places);
        TWI_ARRAY_FREE(NULL, &store->lineage.descents);
        twi_mutex_destroy(&store->catalog.write_mutex);
        twi_mutex_destroy(&store->removing);
        twi_mutex_destroy(&store->reserve.mutex);
        twi_mutex_destroy(&store->mutex);
        twi_free(NULL, store, sizeof *store);
    }
}
