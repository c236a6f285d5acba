/* A timeline is what one world keeps about its own ticks, and no fork carries: hooks, inputs,
 * history and timings. A world that has none of these has no timeline. */
#ifndef TWI_SIM_TIMELINE_H
#define TWI_SIM_TIMELINE_H

#include "base/ring.h"
#include "ecs/world.h"
#include "tickwood/history.h"

typedef struct twi_hook {
    tw_hook *call; /* NULL once removed, until no hook is running */
    void *user;
    unsigned phase; /* a tw_phase, or one of those below */
} twi_hook;

/* For the library's own hooks: the state has been replaced by a relative's, or by a stranger's. */
enum { TWI_AFTER_RESTORE = TW_POST_TICK + 1, TWI_AFTER_LOAD };

typedef struct twi_timing {
    uint64_t name_hash;
    uint64_t calls;
    uint64_t nanoseconds;
} twi_timing;

typedef struct twi_timeline {
    TWI_ARRAY(twi_hook) hooks;
    uint32_t running_hooks;
    twi_hook inputs;

    uint32_t history; /* ticks to keep */
    twi_ring past;    /* snapshots of consecutive ticks */
    int64_t
        own_past_from; /* before this tw_tick, they may be the past of a state that was replaced */

    tw_recorder recorder;
    bool has_recorded;
    twi_state recorded; /* the last state that the recorder took */

    bool is_profiling;
    TWI_ARRAY(twi_timing) timings;
} twi_timeline;

/* Made if need be. */
tw_status twi_own_timeline(tw_world *world, twi_timeline **timeline);
void twi_free_timeline(tw_world *world);

tw_status twi_add_hook(tw_world *world, unsigned phase, tw_hook *hook, void *user);

/* Those of the library's own that have this `user`. */
void twi_remove_hooks_of(tw_world *world, const void *user);

tw_status twi_run_hooks(tw_world *world, unsigned phase);

static inline bool twi_is_profiling(const tw_world *world) {
    return world->timeline && world->timeline->is_profiling;
}

twi_timing *twi_find_timing(const tw_world *world, uint64_t name_hash);
tw_status twi_add_timing(tw_world *world, uint64_t name_hash, uint64_t nanoseconds);

#endif
