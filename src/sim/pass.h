/* A pass: consecutive chunk processors, all run on each chunk while it is in cache, with the chunks
 * spread over the world's threads. */
#ifndef TWI_SIM_PASS_H
#define TWI_SIM_PASS_H

#include "base/interrupt.h"
#include "ecs/change/buffer.h"
#include "ecs/query/join.h"
#include "sim/events.h"
#include "sim/schedule.h"

/* `processors` are twi_scheduled. What they defer goes to `log`, or to the next tick if that is
 * NULL.
 */
tw_status twi_run_pass(tw_world *world, void *const *processors, size_t count, tw_buffer *log);

/* One processor's part in a pass. */
typedef struct twi_stage {
    const twi_scheduled *scheduled;
    void (*run)(const tw_chunk *chunk);
    twi_match *match;
    twi_join *join;  /* NULL unless sparse types have a say in its query */
    size_t next_hit; /* while planning */
    void *prepared;
    bool is_prepared;
    uint64_t stream;
    _Atomic uint64_t nanoseconds;
    const void *resources[TW_MAX_TERMS];
} twi_stage;

/* A stage that runs on an archetype; or, without a hit, on the set that leads its join. */
typedef struct twi_visit {
    twi_stage *stage;
    const twi_hit *hit;
} twi_visit;

enum { TWI_MOST_STREAMS = 8, TWI_LONGEST_TILE = 512 };

/* An archetype with work to do. The chunks of all segments are numbered in one sequence. */
typedef struct twi_segment {
    tw_archetype *archetype;
    size_t first_chunk;
    size_t first_visit;
    size_t visit_count;
    size_t tile_rows;    /* a power of two; 0 if its chunks are run whole */
    size_t stream_count; /* columns to prefetch between tiles */
    uint16_t streams[TWI_MOST_STREAMS];
} twi_segment;

typedef struct twi_pass {
    tw_world *world;
    const tw_world *lookups; /* the world as it stood when the pass began */
    bool is_timed;
    bool may_stop;
    twi_stop_signal stop;
    struct twi_pass_room *room;
    TWI_ARRAY(twi_stage) stages;
    TWI_ARRAY(twi_visit) visits;
    TWI_ARRAY(twi_segment) segments;
    TWI_ARRAY(struct tw_worker) workers;
    TWI_ARRAY(tw_key) copied; /* the types that some stage may write in copies */
    size_t chunk_count;
    size_t batch; /* chunks that a thread takes at a time */
    atomic_size_t next_chunk;
} twi_pass;

/* One thread's part. */
typedef struct tw_worker {
    _Alignas(TWI_LINE) twi_pass *pass;
    uint32_t index;
    twi_heap heap;
    size_t segment;        /* where it last was */
    size_t unchecked_rows; /* that its stages have run since it asked whether to stop */
    const twi_stage *stage;
    uint64_t origin;        /* of row 0 of the stage and archetype being run */
    const uint16_t *picked; /* where a gathered chunk's rows lie in their source; or NULL */
    tw_buffer log;
    TWI_ARRAY(twi_raised) raised;
    tw_bytes gathered; /* copies of the values that are not in columns */
    tw_status status;
    uint64_t failed_at; /* the origin of its first failure in order */
    bool has_failed_here;
    char error[256];
} tw_worker;

/* Origins sort by stage, then archetype, then row. */
static inline uint64_t twi_change_origin(size_t stage, size_t position) {
    return (uint64_t)stage << 48 | (uint64_t)position << 32;
}

static inline uint64_t twi_origin_of_row(const tw_chunk *chunk, size_t row) {
    const tw_worker *worker = chunk->worker;
    size_t offset = worker->picked ? (size_t)(worker->picked[row] - worker->picked[0]) : row;
    return worker->origin + chunk->first_row + offset;
}

/* Fails the pass, unless it fails earlier in order. `entity` may be 0. */
void twi_fail_at(tw_worker *worker, uint64_t origin, tw_status status, tw_entity entity,
                 const char *message);

/* This thread's part in a pass on the world, or NULL. */
tw_worker *twi_worker_on(const tw_world *world);

void twi_run_chunks(tw_worker *worker, size_t first, size_t end);

/* The chunk processor that this thread is running on the world, or NULL. */
const twi_scheduled *twi_running_in_pass(const tw_world *world);

/* Appends the workers' logs to one, in order of origin, and renumbers their provisional handles. */
tw_status twi_merge_logs(twi_pass *pass, tw_buffer *log);

#endif
