/* Durable history: every tick of a world, in tables that other tools can read. Link with
 * libtickwood-store.
 *
 *     tw_store_open("data", NULL, &store);
 *     tw_store_add(store, world, &(tw_stored_options){.name = "first"}, NULL);
 *     tw_run(world, 1000);
 *     tw_store_read(store, "first", 500, &snapshot);
 *     tw_store_close(&store);
 *
 * A step hands its tick to a writer thread, and waits only if the queue is full. Ticks are durable
 * once tw_store_sync, _flush or _close returns; after a crash the store opens at a whole tick no
 * older than that. A world whose ticks cannot be written keeps them in memory, and holds up no
 * other. Its next step, and any call that needs those ticks, tries them again, or else fails with a
 * message that names the last durable tick. While the folder is not where it was opened, nothing is
 * written, and that is TW_IO.
 *
 * Any threads may use one store at once, but in a child that `fork` made, every call but closing is
 * TW_BUSY. Reading, replaying and verifying can be stopped: see interrupt.h. A `name` is a world's
 * name or its id; a removed world answers only to its id. Stored tick T is the world whose tw_tick
 * is T + 1; see history.h. */
#ifndef TICKWOOD_STORE_H
#define TICKWOOD_STORE_H

#include "history.h"
#include "processor.h"

TW_BEGIN_C

enum {
    TW_STORE_VERSION = 2,   /* of the data folder's format */
    TW_PACK_VERSION = 1,    /* of a pack's */
    TW_MAX_WORLD_NAME = 128 /* bytes */
};

/* In place of a tick: the newest one, with the edits that were saved after it. */
#define TW_PRESENT INT64_MAX

/* In place of a tick that starts a range: the oldest one. */
#define TW_EARLIEST INT64_MIN

typedef struct tw_store tw_store;

/* A UUID as lower-case text. */
typedef struct tw_id {
    char text[37];
} tw_id;

/* A new UUIDv7. */
TW_API void tw_make_id(tw_id *id);

/* Zero means the default throughout. The store keeps the pointers until it is closed.
 *
 * History reads without a model's code. To step a world that the store has loaded (to resume, fork
 * or replay it, or to reach a tick that `record_every` left out) it needs `processors` or `bind`.
 */
typedef struct tw_store_options {
    /* The program's types, ending with NULL. A world that is resumed or forked is brought up to
     * them by tw_upgrade. */
    const tw_type *const *types;
    /* The program's processors, ending with NULL; bound by name, and never released. */
    const tw_processor *const *processors;
    /* Called on each world that the store loads, on the caller's thread, and again after each edit
     * in a replay: the place for tw_set_host. It may use the store, but must not change state. */
    tw_status (*bind)(tw_world *world, const char *world_id, void *user);
    void *user;
    const char *holder;     /* what a second process is told about this one, such as its address */
    bool must_exist;        /* a folder with no store is TW_NOT_FOUND, and is not created */
    bool read_only;         /* read what is durable, beside any writer, and write nothing */
    uint32_t idle_seconds;  /* flush after so long with nothing to write: 60 */
    uint64_t queue_bytes;   /* of snapshots waiting to be durable: 256 MiB, but at least two */
    tw_allocator allocator; /* for the worlds that the store loads */
    union {
        const tw_migration *migrations; /* to `types`, as in tw_load_options */
        uint64_t tw_i_migrations_word;
    };
    uint64_t reserved[3];
} tw_store_options;

/* Opens or creates a data folder, and finishes what a crash interrupted. `options` may be NULL. A
 * folder that is held is TW_BUSY, and the message says by whom; a newer format, or a URL, is
 * TW_UNSUPPORTED.
 */
TW_API tw_status tw_store_open(const char *folder, const tw_store_options *options,
                               tw_store **store);

/* Flushes, closes and clears the pointer, even if it fails. No other call on the store may be
 * running. Worlds may outlive it, but those that it recorded then fail to step. NULL is ignored. */
TW_API tw_status tw_store_close(tw_store **store);

/* Waits until every tick recorded so far is durable, or fails for a world whose ticks are not. */
TW_API tw_status tw_store_sync(tw_store *store);

/* Syncs, and seals all ticks into the tables, where other tools see them. If a world or a table
 * fails, the others are sealed even so. While a reader holds iceberg.sqlite, that file alone is
 * left for a later flush. */
TW_API tw_status tw_store_flush(tw_store *store);

/* The folder's absolute path, good until the store is closed. */
TW_API const char *tw_store_folder(const tw_store *store);

/* ---- Worlds ---- */

typedef enum tw_backend { TW_DEFAULT_BACKEND, TW_LANCE, TW_ICEBERG } tw_backend;

/* "lance" or "iceberg"; NULL for anything else. */
TW_API const char *tw_backend_name(tw_backend backend);

/* Zero means the parent's choice, or else the default. */
typedef struct tw_stored_options {
    const char *name;       /* unique among the worlds not removed; NULL for none */
    const char *id;         /* NULL for a new one */
    const char *parent;     /* tw_store_add: the stored world that this one was forked from */
    const char *name_space; /* the namespace: a to z, then also digits, _ and -; "archetypes" */
    const char *note;       /* any text, kept with the world and not inherited */
    tw_backend backend;     /* Lance */
    uint32_t record_every;  /* store rows only when it divides tw_tick, and replay the rest: 1 */
    bool detached;          /* do not attach the recorder; see tw_store_recorder */
    uint64_t reserved[4];
} tw_stored_options;

typedef struct tw_stored_info {
    tw_id id;
    tw_id parent_id;                  /* empty unless it is a fork */
    char name[TW_MAX_WORLD_NAME + 1]; /* may be empty */
    char name_space[TW_MAX_NAME + 1];
    tw_backend backend;
    uint32_t record_every;
    bool removed;
    bool started;       /* it has stored ticks of its own, from `forked_at` on */
    int64_t forked_at;  /* its starting state's stored tick: -1 for a new world */
    int64_t first_tick; /* the ticks that can be read, ancestors' included; */
    int64_t last_tick;  /* none if last_tick < first_tick */
    int64_t tick;       /* tw_tick, tw_entity_count and tw_hash of the present */
    uint64_t entity_count;
    uint64_t hash;
    uint64_t dropped_ticks; /* before `first_tick` or after it, ancestors' included */
    uint64_t reserved[3];
} tw_stored_info;

/* Stores a live world's present state, durably, and records its ticks from now on, until it is
 * destroyed or given another recorder. With a `parent`, it reads that world's ticks before its own.
 * A name in use is TW_EXISTS. `options` and `info` may be NULL. */
TW_API tw_status tw_store_add(tw_store *store, tw_world *world, const tw_stored_options *options,
                              tw_stored_info *info);

/* Loads a world's present state as a live world that goes on recording. The caller destroys it. One
 * that is being recorded already is TW_BUSY. */
TW_API tw_status tw_store_resume(tw_store *store, const char *name, tw_world **world);

/* tw_store_read, tw_fork and tw_store_add in one. Both kinds of options may be NULL. */
TW_API tw_status tw_store_fork(tw_store *store, const char *name, int64_t tick,
                               const tw_fork_options *fork_options,
                               const tw_stored_options *options, tw_world **fork);

/* Makes durable the edits to a recorded world since its last tick, and syncs. Without it, they are
 * stored with the next tick. After a failure the store has forgotten them: undo them, or retry. */
TW_API tw_status tw_store_save(tw_store *store, const char *name, const tw_world *world);

/* Gives the ticks that follow a new run_id, as adding and resuming do. `run` may be NULL. */
TW_API tw_status tw_store_begin_run(tw_store *store, const char *name, tw_id *run);

/* The recorder of a world that has none, for a caller that sends the ticks itself, in order and
 * beginning with a start unless the world has `started`. Call its `release` when done. */
TW_API tw_status tw_store_recorder(tw_store *store, const char *name, tw_recorder *recorder);

/* Frees the name and ends recording. The rows stay until tw_store_gc, and forks go on reading them.
 * Ticks that could not be written are dropped. */
TW_API tw_status tw_store_remove(tw_store *store, const char *name);

/* These load no world. An unknown name is TW_NOT_FOUND. The list is oldest first, and stops when
 * `visit` fails; `visit` may use the store. */
TW_API tw_status tw_store_find(tw_store *store, const char *name, tw_stored_info *info);
TW_API tw_status tw_store_list(tw_store *store, bool with_removed,
                               tw_status (*visit)(const tw_stored_info *info, void *user),
                               void *user);

/* Appends the world's note to `text`, followed by a terminator that is not counted; replaces it. */
TW_API tw_status tw_store_note(tw_store *store, const char *name, tw_bytes *text);
TW_API tw_status tw_store_set_note(tw_store *store, const char *name, const char *text);

/* ---- The past ---- */

/* A snapshot of a stored tick, or of TW_PRESENT, which the caller destroys. The cost does not grow
 * with the history. A tick that is not stored is TW_NOT_FOUND, and a damaged one TW_CORRUPT. */
TW_API tw_status tw_store_read(tw_store *store, const char *name, int64_t tick,
                               tw_world **snapshot);

/* Calls `visit` for ticks from, from + every ... up to `to`, until it fails. The ends may be
 * TW_EARLIEST and TW_PRESENT, and an `every` of 0 is 1. In place of a dropped tick comes the next
 * that is kept, but none twice. It costs far less than reading each. A snapshot is good during its
 * call. */
TW_API tw_status tw_store_each_tick(
    tw_store *store, const char *name, int64_t from, int64_t to, uint64_t every,
    tw_status (*visit)(int64_t tick, const tw_world *snapshot, void *user), void *user);

/* A stored tick's tw_hash, without reading its rows. */
TW_API tw_status tw_store_hash(tw_store *store, const char *name, int64_t tick, uint64_t *hash);

typedef struct tw_divergence {
    int64_t first_tick;       /* the first tick that was compared */
    int64_t tick;             /* the first that differs, or else the last that was compared */
    tw_difference difference; /* TW_SAME if none does */
    uint64_t reserved[4];
} tw_divergence;

/* Runs again from stored tick `from` through `to` with the recorded inputs, and compares each tick.
 * A mismatch is not a failure: `a` is the stored value, `b` the new one, and the processor that
 * wrote it is named. The ends may be TW_EARLIEST and TW_PRESENT. Nothing is stored. Dropped
 * ticks are run but not compared; if `from` is one, it starts from the kept tick before. */
TW_API tw_status tw_store_replay(tw_store *store, const char *name, int64_t from, int64_t to,
                                 tw_divergence *result);

/* Finds the first tick from `from` through `to` at which two worlds differ, by their stored hashes,
 * and reads only that one. TW_EARLIEST and TW_PRESENT stand for the ends of what both have. */
TW_API tw_status tw_store_diff(tw_store *store, const char *a, const char *b, int64_t from,
                               int64_t to, tw_divergence *result);

/* ---- Handing over ---- */

/* Gives `write` a pack, piece by piece, until it fails: one world with its ancestors' ticks, its
 * inputs, its command history and its note, as they were when the call began. The pieces last only
 * during their call. It needs no model's code, and holds two ticks however many there are. */
TW_API tw_status tw_store_pack(tw_store *store, const char *name,
                               tw_status (*write)(const void *bytes, size_t size, void *user),
                               void *user);

/* Adds the world of a pack, durably and all at once, or else adds nothing. `read` gives at most
 * `size` bytes, and none only at the end. They need not be trusted: a damaged or cut pack is
 * TW_CORRUPT, and a newer one TW_UNSUPPORTED. `options` may replace the name, id, namespace, note
 * and back end. A name in use is TW_EXISTS. The world keeps its id unless the store has that
 * already, and then gets a new one; its ancestors come as removed worlds, always with new ids.
 * `options` and `info` may be NULL. */
TW_API tw_status tw_store_unpack(
    tw_store *store, tw_status (*read)(void *bytes, size_t size, size_t *got, void *user),
    void *user, const tw_stored_options *options, tw_stored_info *info);

/* ---- Tables ---- */

/* Good only during the call that gives it. */
typedef struct tw_table_info {
    const char *name; /* such as "a_2c_s0123456789abcdef", or "sparse_s..." for a sparse type */
    const char *name_space;
    const char *path; /* absolute */
    tw_backend backend;
    /* By name, tags included. Only their names, kinds and forms are set, and TW_SPARSE. */
    const tw_type *const *types;
    size_t type_count;
    uint64_t version;         /* that other tools see; 0 until the first flush */
    const char *const *files; /* that version's, within data/ */
    size_t file_count;
    uint64_t reserved[4];
} tw_table_info;

/* Calls `visit` for each table, by namespace and name, until it fails. It may use the store. */
TW_API tw_status tw_store_tables(tw_store *store,
                                 tw_status (*visit)(const tw_table_info *table, void *user),
                                 void *user);

/* One file's damage to one world. Good only during the call that gives it. */
typedef struct tw_damage {
    const char *file;     /* relative to the data folder */
    const char *problem;  /* such as "is missing" */
    const char *world_id; /* NULL if no tick's rows are hit, as when only a footer is */
    const char *world_name;
    int64_t first_tick; /* a run of its own ticks that are hit */
    int64_t last_tick;
} tw_damage;

typedef struct tw_verified {
    uint64_t tables;
    uint64_t files;
    uint64_t bytes;
    uint64_t ticks;
    uint64_t problems;
    uint64_t reserved[4];
} tw_verified;

/* Checks every checksum, and tells `visit` of each problem until it fails. Damage is not a failure:
 * it is counted in `problems`. `visit` may be NULL. */
TW_API tw_status tw_store_verify(tw_store *store,
                                 tw_status (*visit)(const tw_damage *damage, void *user),
                                 void *user, tw_verified *verified);

/* ---- Giving back room ---- */

/* What tw_store_gc or tw_store_thin did. After a dry run it is what they would do, and its
 * `freed_bytes` is an estimate. */
typedef struct tw_collected {
    uint64_t bytes;       /* in the folder before */
    uint64_t freed_bytes; /* by how much it shrank */
    uint64_t held_bytes;  /* in replaced files that stay, as a tagged Lance version names them */
    uint64_t ticks;       /* dropped */
    uint64_t held_ticks;  /* given up by the thinned world, but kept since another reads them */
    uint64_t worlds;      /* removed ones, now forgotten */
    uint64_t reserved[4];
} tw_collected;

/* What is stored under one world's id, in data files and in the catalog. Where worlds share a file
 * or a block, it is divided among them. Good only during the call that gives it. */
typedef struct tw_footprint {
    const tw_stored_info *world;
    uint64_t ticks; /* of its own that are kept */
    uint64_t bytes;
    uint64_t shared_bytes;   /* of those, what its forks read too */
    uint64_t needless_bytes; /* and what tw_store_gc would give back */
    uint64_t reserved[4];
} tw_footprint;

/* Calls `visit` for each world, removed ones too, oldest first, until it fails. `all` gets what a
 * dry run of tw_store_gc gives. Either may be NULL. It reads the catalog and no rows. */
TW_API tw_status tw_store_space(tw_store *store,
                                tw_status (*visit)(const tw_footprint *footprint, void *user),
                                void *user, tw_collected *all);

/* Deletes what no live world can read: the ticks of removed worlds that no fork has, those that
 * thinning gave up, the tables' old versions, empty tables, and files that a crash left. It also
 * merges small files. The room is back when it returns.
 *
 * This and tw_store_thin work a file at a time, while other threads record and read, and can be
 * stopped: see interrupt.h. After a failure or a crash each tick is either dropped or as it was,
 * and tw_store_gc finishes the work. A second call at the same time is TW_BUSY. A read-only store
 * allows a dry run. `collected` may be NULL. */
TW_API tw_status tw_store_gc(tw_store *store, bool dry_run, tw_collected *collected);

/* Drops, for good, a world's ticks before `before`, which may be TW_PRESENT. Unless `keep_every` is
 * 0, those that `record_every = keep_every` would have stored stay. So does the last tick, and any
 * that another live world reads, until that one is thinned or removed too. Reading a dropped tick
 * is TW_NOT_FOUND, and ranges pass over it. */
TW_API tw_status tw_store_thin(tw_store *store, const char *name, int64_t before,
                               uint32_t keep_every, bool dry_run, tw_collected *collected);

TW_END_C
#endif
