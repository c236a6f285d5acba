/* Processors: the code that a tick runs, by priority, lowest first, and ties in the order added.
 *
 *     TW_PROCESSOR(move, (write, Position, p), (read, Velocity, v), (resource, Params, params)) {
 *         for (size_t i = 0; i < count; i++) {
 *             p[i].x += v[i].vx * params->dt;
 *         }
 *     }
 *     tw_add_processor(world, move, 10);
 *
 * A chunk processor gets `chunk`, `count` and a 64-byte aligned array per term. It may run on any
 * thread, and consecutive ones run together on each chunk, so it touches only its own rows. Beside
 * the terms of query.h it has (resource, T, name), to read; (lookup, T), for tw_lookup; and
 * (events, T), for tw_events.
 *
 * A world processor gets `world` and `user`, runs alone with the whole API, and returns a status.
 */
#ifndef TICKWOOD_PROCESSOR_H
#define TICKWOOD_PROCESSOR_H

#include "buffer.h"
#include "query.h"

TW_BEGIN_C

enum { TW_MAX_PROCESSORS = 4096 };

/* Has `run` or `run_world`. Forks share `user`, perhaps across threads. */
typedef struct tw_processor {
    const char *name;   /* also names its random stream */
    const char *source; /* NULL, or text that is stored with the world so that it can be rebuilt */
    void (*run)(const tw_chunk *chunk);
    void (*run_avx2)(const tw_chunk *chunk); /* optional, with the same results */
    tw_status (*run_world)(tw_world *world, void *user);
    /* Optional: called alone before a tick's chunks, once earlier processors have finished. What it
     * gives reaches `run` as chunk->prepared, and then `finish`, whatever happens in between. */
    tw_status (*prepare)(const tw_world *world, void *user, void **prepared);
    void (*finish)(void *prepared);
    void (*release)(void *user); /* optional: called when no world or snapshot has the processor */
    void *user;
    tw_query query;
    uint64_t reserved[3];
    /* Optional: the processor runs only in ticks for which this is true. It must depend on the
     * state alone. It is asked once, when the processors before it have run. */
    bool (*run_if)(const tw_world *world, void *user);
} tw_processor;

#define TW_PROCESSOR(Name, ...) TW_I_PROCESSOR(Name, __VA_ARGS__)
#define TW_WORLD_PROCESSOR(Name) TW_I_WORLD_PROCESSOR(Name)

/* A declared processor's description, a constant expression. Copy it to set `user`. */
#define TW_PROCESSOR_OF(Name) (&Name##_tw_processor)

/* Copies the processor into the world, and defines its types. A name in use is TW_EXISTS, unless it
 * still waits for its code, which it then gets. On failure `release` is not called. A change made
 * by a processor takes effect in the next tick. */
#define tw_add_processor(world, Name, priority)                                                    \
    tw_add_processor_from(world, TW_PROCESSOR_OF(Name), priority)
TW_API tw_status tw_add_processor_from(tw_world *world, const tw_processor *processor,
                                       int32_t priority);
TW_API tw_status tw_remove_processor(tw_world *world, const char *name);

/* Has a processor run only when the tick, modulo `interval`, is `offset`; at first these are 1 and
 * 0. They are state, as its priority is. An offset that is not below the interval is TW_INVALID. */
TW_API tw_status tw_set_interval(tw_world *world, const char *name, uint32_t interval,
                                 uint32_t offset);
#ifndef __cplusplus
#define tw_set_interval(world, name, interval, offset)                                             \
    tw_set_interval(world, name,                                                                   \
                    TW_I_WHOLE(interval, "an interval is a whole number of ticks, not seconds"),   \
                    offset)
#endif

/* A loaded world knows its processors' names, priorities and sources, but not their code. This
 * gives the one of that name its code, and changes no state. See also tw_host. */
TW_API tw_status tw_bind_processor(tw_world *world, const tw_processor *processor);

typedef struct tw_processor_info {
    const char *name;
    const char *source;
    int32_t priority;
    const tw_processor *code; /* NULL while it waits for its code */
    uint64_t calls;           /* ticks that ran it since profiling began */
    uint64_t nanoseconds;     /* in those ticks, summed over threads */
    uint32_t interval;
    uint32_t offset;
    uint64_t reserved[1];
} tw_processor_info;

/* Returns how many there are, and writes the first `capacity` of them in running order. The
 * pointers are good until the world's processors change. */
TW_API size_t tw_list_processors(const tw_world *world, tw_processor_info *infos, size_t capacity);

/* Starts timing this world's processors from zero, or stops. */
TW_API tw_status tw_profile(tw_world *world, bool on);

/* ---- Inside a chunk processor ---- */

/* The buffer for changes made on behalf of one row. They apply at the start of the next tick, in
 * (processor, archetype, row) order. Its provisional handles are good only in this processor's
 * other deferred changes. A failure to record fails the tick, so it needs no check.
 *
 *     tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]); */
TW_API tw_buffer *tw_later(const tw_chunk *chunk, size_t row);

/* Another entity's value as it stood when the processor began. NULL if it has none, or if the
 * processor does not declare (lookup, Name). */
#define tw_lookup(chunk, entity, Name)                                                             \
    TW_I_POINTER_TO(const, Name, tw_lookup_key(chunk, entity, TW_I_DATA_KEY(Name)))
TW_API const void *tw_lookup_key(const tw_chunk *chunk, tw_entity entity, tw_key key);

/* Fails the tick. Of several failures, the first in order is reported. */
TW_API void tw_fail_row(const tw_chunk *chunk, size_t row, const char *message);

/* Which of the tw_thread_count threads this is, from 0: an index for scratch memory. */
TW_API uint32_t tw_worker_index(const tw_chunk *chunk);

TW_END_C
#endif
