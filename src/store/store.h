/* The store keeps every tick of a world in a data folder: rows in the tables' data files, and all
 * else in the catalog. A tick meets its parts in this order:
 *
 *     write/recorder.c      takes a snapshot of it, on the simulation's thread
 *     write/queue.c         hands it to the writer thread
 *     write/tick.c, rows.c  turn it into blocks, and rows for the catalog
 *     write/table_writer.c  appends the blocks, syncs and commits: the tick is now durable
 *     write/seal.c          finishes files
 *     write/publish.c       lists them in a version of their table: other tools now see it
 *     read/cursor.c         loads it again, or reaches it by replay */
#ifndef TWI_STORE_STORE_H
#define TWI_STORE_STORE_H

#include <stdatomic.h>

#include "base/map.h"
#include "base/platform.h"
#include "store/backend.h"
#include "store/catalog/catalog.h"
#include "store/catalog/tables.h"
#include "store/reserve.h"

enum { TWI_IDLE_READERS = 8, TWI_BACKENDS = TW_ICEBERG + 1 };

typedef struct twi_catalog {
    twi_path path;
    twi_file_facts file; /* as it was opened */
    bool is_remote;      /* on a network's file system */
    const twi_catalog_schema *schema;
    twi_mutex write_mutex;
    twi_db *writer;
    twi_mutex idle_mutex;
    twi_db *idle[TWI_IDLE_READERS];
    size_t idle_count;
    size_t busy_count;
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
    bool has_moved;    /* since it was last opened for writing */
    bool is_inherited; /* this process is a child that `fork` made */
    tw_store *next_open;
    twi_disk disk;
    twi_file lock;
    twi_catalog catalog;
    twi_lineage lineage;
    twi_spare_room reserve;
    struct twi_follower *follower; /* NULL if the store is read-only or closed */
    bool is_sealing_for_bucket;    /* for whoever has claimed the table writer */
    twi_mutex
        removing; /* held from when a world is marked as removed until its last tick is stored */
    atomic_bool is_collecting;
    atomic_int_least64_t next_command; /* see catalog/server_tables.h */

    twi_mutex mutex; /* guards what follows, the queue, and the recordings' shared parts */
    struct twi_write_queue *queue; /* NULL if the store is read-only or closed */
    twi_map recordings;            /* the worlds being recorded, by a hash of their id */
    size_t references; /* the owner and each recording, as worlds may outlive the store */
};

void twi_release_store(tw_store *store);
tw_status twi_expect_own_process(const tw_store *store);
tw_status twi_expect_writable(const tw_store *store);

/* Files are found by their paths, and the catalog is held open. So nothing may be written unless
 * the folder's path still leads to that catalog. */
tw_status twi_expect_in_place(const tw_store *store);

/* NULL for a number that names none. */
const twi_backend *twi_backend_of(int64_t backend);
void twi_free_scratch(void *scratch[TWI_BACKENDS]);

/* TW_UNSUPPORTED if what was given as a data folder is a URL. */
tw_status twi_expect_local_folder(const char *folder);

/* TW_CORRUPT unless a name from the catalog is fit to be part of a path. */
tw_status twi_expect_plain_name(const char *name);

/* A table's folder, and a data file in it. */
tw_status twi_table_path_in(const char *folder, const twi_table_row *table, twi_path *path);
tw_status twi_table_path(const tw_store *store, const twi_table_row *table, twi_path *path);
tw_status twi_data_path(const tw_store *store, const twi_table_row *table, const char *file,
                        twi_path *path);

/* Creates the catalog, or brings it up to date. Close it even if this fails. */
tw_status twi_open_catalog(tw_store *store);
void twi_close_catalog(tw_store *store);

/* A commit that failed may lie whole in SQLite's log, where recovery would find it. This commits
 * nothing over it. */
tw_status twi_void_failed_commit(tw_store *store);

/* On closing: tries to give back the room that the journal and saved states have left. */
void twi_shrink_catalog(tw_store *store);

/* Gives back all its free pages, as far as there is room to work in; says how much they are. */
tw_status twi_compact_catalog(tw_store *store);
tw_status twi_measure_slack(twi_db *db, uint64_t *bytes);

/* Tries to fold SQLite's log into the catalog, and to cut it to nothing. */
typedef enum twi_emptying {
    TWI_IF_IT_TAKES_NO_ROOM, /* as it does first, for the pages that only the log has */
    TWI_IF_NOBODY_READS,
    TWI_AFTER_READERS /* who are given a moment */
} twi_emptying;

void twi_empty_log(tw_store *store, twi_emptying when);

#endif
