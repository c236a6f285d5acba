/* A world that is being recorded, and one of its ticks on the way to the disk. */
#ifndef TWI_STORE_WRITE_RECORDING_H
#define TWI_STORE_WRITE_RECORDING_H

#include "base/error.h"
#include "store/worlds.h"
#include "store/write/table_writer.h"

/* What the next tick is measured against. In a fork that has not started, both are its parent's. */
typedef struct twi_baseline {
    tw_world *last;     /* the newest tick, or NULL */
    tw_world *full;     /* the newest that has rows: `last`, unless `every` left that out */
    int64_t full_world; /* whose rows those are */
    int64_t whole_at;   /* the tick that the chain of remainders starts from */
    size_t whole_size;  /* of its remainder; 0 to start a new chain */
    size_t chain_ticks;
    size_t chain_bytes;
} twi_baseline;

typedef struct twi_job_list {
    struct twi_tick_job *first;
    struct twi_tick_job *last;
} twi_job_list;

typedef struct twi_recording {
    tw_store *store;
    twi_stored stored; /* as it was when recording began */

    /* Guarded by the store's mutex. */
    size_t references; /* the recorder, each job, and each call in progress */
    bool started;
    bool removed;
    bool has_saved; /* the catalog has edits for the next tick, which that tick replaces */
    int64_t next_tick;
    tw_id run;
    twi_commit_hook hook;
    twi_baseline durable; /* owns its snapshots */
    int64_t durable_tick;
    twi_job_list stalled; /* its ticks that could not be written, which wait apart from the queue */
    twi_error failure;    /* why */
    struct twi_recording *next_stalled;

    /* The table writer's. */
    uint64_t epoch;
    twi_baseline staged;  /* borrows from `durable` and from jobs */
    twi_map known_blocks; /* by table: where the blocks of `staged.full` are */
} twi_recording;

typedef struct twi_tick_job {
    struct twi_tick_job *next;
    twi_recording *recording;
    uint64_t number; /* rises in the order of arrival */
    uint64_t weight; /* bytes that its snapshot may keep alive */
    int64_t tick;
    bool is_start;
    bool has_rows;
    bool drops_saved;
    bool is_overtaken; /* by the world's next tick, in the same transaction */
    tw_world *state;
    tw_world *edited;
    tw_world *superseded; /* freed with the job, away from the mutex */
    tw_bytes commands;
    tw_id run;
    twi_commit_hook hook;
    twi_baseline baseline; /* the recording's, once this is durable */
} twi_tick_job;

/* Starts recording a stored world; TW_BUSY if it is already. It takes snapshots of the baseline's.
 * An `attached` recorder will hear of the edits that were saved; another must leave them be. A
 * world that is about to be added has serial 0: set that in the recorder's twi_recording. */
tw_status twi_open_recording(tw_store *store, const twi_stored *stored,
                             const twi_baseline *baseline, bool attached, tw_recorder *recorder);

/* A snapshot of the world's newest durable tick, if it is being recorded and that is `tick`. */
tw_world *twi_recent_tick(tw_store *store, const twi_stored *stored, int64_t tick);

/* With the store's mutex held: the job is durable. */
void twi_settle_job(twi_tick_job *job);
void twi_free_job(twi_tick_job *job);

/* TW_LIMIT if the tick is too large to be written. */
tw_status twi_check_storable(const twi_tick_job *job, tw_backend backend);

tw_status twi_stage_tick(twi_table_writer *writer, twi_tick_job *job);

/* Stages how `world` differs from `base`, or all of it if that is NULL, as the edits before its
 * next tick. They replace any that were saved. */
tw_status twi_stage_edits(tw_bytes *staged, int64_t serial, const tw_world *base,
                          const tw_world *world);

tw_status twi_stage_rows(twi_table_writer *writer, const twi_tick_job *job);
void twi_forget_blocks(twi_map *known_blocks);

#endif
