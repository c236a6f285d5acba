/* Threads. Results never depend on how many there are, and a small world uses only the caller's. */
#ifndef TICKWOOD_THREADS_H
#define TICKWOOD_THREADS_H

#include "processor.h"

TW_BEGIN_C

enum { TW_MAX_THREADS = 256 };

/* Gives the world a built-in pool of so many threads, the caller included; 0 or 1 means none. Forks
 * share the pool, and a world that finds it busy works alone, as all do in a build without threads.
 */
TW_API tw_status tw_set_threads(tw_world *world, uint32_t count);

/* The host's own pool. `run` calls task(argument, i) once for each i below `count`, on any threads
 * and in any order, and returns when all have. */
typedef struct tw_executor {
    void (*run)(void *user, void (*task)(void *argument, uint32_t index), void *argument,
                uint32_t count);
    void *user;
    uint32_t threads;
    uint64_t reserved[2];
} tw_executor;

TW_API tw_status tw_set_executor(tw_world *world, const tw_executor *executor);

/* At least 1. */
TW_API uint32_t tw_thread_count(const tw_world *world);
TW_API uint32_t tw_cpu_count(void);

/* Runs a chunk processor once, now, on the world's threads: a parallel query. What it defers is
 * applied before the call returns, and what it sends goes as by tw_send. Values written before a
 * failure or a stop stay, unless it is inside tw_atomically. */
#define tw_apply(world, Name) tw_apply_processor(world, TW_PROCESSOR_OF(Name))
TW_API tw_status tw_apply_processor(tw_world *world, const tw_processor *processor);

/* Calls job(i, user) for each i below `count`, on `threads` threads (0 for one per CPU). All run,
 * and the failure with the lowest index is returned. They have the caller's interrupt, and once it
 * is wanted those that have not begun fail with TW_STOPPED. */
TW_API tw_status tw_parallel(size_t count, uint32_t threads,
                             tw_status (*job)(size_t index, void *user), void *user);

/* tw_run for many worlds at once, in the same way. */
TW_API tw_status tw_run_many(tw_world *const *worlds, size_t count, int64_t steps,
                             uint32_t threads);

TW_END_C
#endif
