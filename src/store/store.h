/* The store itself. Its parts, in the order that a tick meets them:
 *
 *     recorder.c   takes a snapshot of each tick        queue.c    hands it to the writer thread
 *     tick.c       stages its catalog row               rows.c     stages each archetype's rows
 *     scribe.c     appends, syncs and commits           seal.c     packs, seals and publishes
 *     read.c       loads a tick's rows                  past.c     reaches any tick, and replays */
#ifndef TWI_STORE_STORE_H
#define TWI_STORE_STORE_H

#include "base/map.h"
#include "base/platform.h"
#include "store/backend.h"
#include "store/catalog/catalog.h"
#include "store/files/vfs.h"

#define TWI_CATALOG_FILE "catalog.sqlite"

enum { TWI_IDLE_READERS = 8, TWI_BACKENDS = TW_ICEBERG + 1 };

typedef struct twi_catalog {
    twi_path path;
    twi_mutex write_mutex;
    twi_db *writer;
    twi_mutex idle_mutex;
    twi_db *idle[TWI_IDLE_READERS];
    size_t idle_count;
} twi_catalog;

typedef struct twi_descent {
    int64_t parent;
    int64_t forked_at;
} twi_descent;

/* What lineage.c remembers of the worlds that are ancestors. */
typedef struct twi_lineage {
    twi_mutex mutex;
    twi_map places; /* in `descents`, by serial */
    TWI_ARRAY(twi_descent) descents;
} twi_lineage;

struct tw_store {
    tw_store_options options;
    tw_id id;
    twi_path folder;
    twi_disk disk;
    twi_vfs *vfs;
    twi_file lock;
    twi_catalog catalog;
    twi_lineage lineage;

    twi_mutex mutex; /* guards what follows, the queue, and the timelines' shared parts */
    struct twi_write_queue *queue; /* NULL if the store is read-only or closed */
    twi_map timelines;             /* the worlds being recorded, by serial */
    size_t verifiers;              /* while there are any, no data file is deleted */
    size_t references; /* the owner and each timeline, as worlds may outlive the store */
};

void twi_release_store(tw_store *store);

/* NULL for a number that names none. */
const twi_backend *twi_backend_of(int64_t backend);

/* A table's folder, and a data file in it. */
tw_status twi_table_path(const tw_store *store, const twi_backend *backend, const char *space,
                         const char *table, twi_path *path);
tw_status twi_data_path(const tw_store *store, const twi_backend *backend, const char *space,
                        const char *table, const char *file, twi_path *path);

/* Checks the format's version, or creates the catalog. Close it even if this fails. */
tw_status twi_open_catalog(tw_store *store);
void twi_close_catalog(tw_store *store);

/* A commit that failed may lie whole in SQLite's log, where recovery would find it. This commits
 * nothing over it. */
tw_status twi_void_failed_commit(tw_store *store);

/* On closing: tries to give back the room that the journal and saved states have left. */
void twi_shrink_catalog(tw_store *store);

#endif
