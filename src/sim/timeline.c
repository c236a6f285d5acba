#include "sim/timeline.h"

#include "ecs/query/loop_status.h"
#include "sim/history.h"
#include "tickwood/processor.h"

tw_status twi_own_timeline(tw_world *world, twi_timeline **timeline) {
    TW_TRY(twi_check_writable(world));
    if (!world->timeline) {
        world->timeline = twi_alloc_zeroed(twi_scratch(world), sizeof *world->timeline);
    }
    *timeline = world->timeline;
    return *timeline ? TW_OK : TW_NO_MEMORY;
}

void twi_free_timeline(tw_world *world) {
    twi_timeline *timeline = world->timeline;
    if (!timeline) {
        return;
    }
    if (timeline->recorder.release) {
        timeline->recorder.release(timeline->recorder.user);
    }
    twi_state_release(world->heap.pool, &timeline->recorded);
    twi_shorten_past(timeline, 0);
    twi_ring_free(twi_scratch(world), &timeline->past);
    TWI_ARRAY_FREE(twi_scratch(world), &timeline->hooks);
    TWI_ARRAY_FREE(twi_scratch(world), &timeline->timings);
    twi_free(twi_scratch(world), timeline, sizeof *timeline);
}

static void sweep_hooks(twi_timeline *timeline) {
    if (timeline->running_hooks > 0) {
        return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < timeline->hooks.count; i++) {
        if (timeline->hooks.items[i].call) {
            timeline->hooks.items[kept++] = timeline->hooks.items[i];
        }
    }
    timeline->hooks.count = kept;
}

tw_status tw_add_hook(tw_world *world, tw_phase phase, tw_hook *hook, void *user) {
    if (!hook || (unsigned)phase > TW_POST_TICK) {
        return tw_fail(TW_INVALID, "a hook needs a phase and a function");
    }
    return twi_add_hook(world, phase, hook, user);
}

tw_status twi_add_hook(tw_world *world, unsigned phase, tw_hook *hook, void *user) {
    twi_timeline *timeline;
    TW_TRY(twi_own_timeline(world, &timeline));
    TW_TRY(TWI_RESERVE(twi_scratch(world), &timeline->hooks, 1));
    timeline->hooks.items[timeline->hooks.count++] = (twi_hook){hook, user, phase};
    return TW_OK;
}

tw_status tw_remove_hook(tw_world *world, tw_phase phase, tw_hook *hook, void *user) {
    TW_TRY(twi_check_writable(world));
    for (size_t i = 0; hook && world->timeline && i < world->timeline->hooks.count; i++) {
        twi_hook *added = &world->timeline->hooks.items[i];
        if (added->call == hook && added->user == user && added->phase == (unsigned)phase) {
            added->call = NULL;
            sweep_hooks(world->timeline);
            return TW_OK;
        }
    }
    return tw_fail(TW_NOT_FOUND, "the world has no such hook");
}

void twi_remove_hooks_of(tw_world *world, const void *user) {
    twi_timeline *timeline = world->timeline;
    if (!timeline) {
        return;
    }
    for (size_t i = 0; i < timeline->hooks.count; i++) {
        if (timeline->hooks.items[i].user == user &&
            timeline->hooks.items[i].phase > TW_POST_TICK) {
            timeline->hooks.items[i].call = NULL;
        }
    }
    sweep_hooks(timeline);
}

/* A hook that is added meanwhile waits for the next tick. */
tw_status twi_run_hooks(tw_world *world, unsigned phase) {
    twi_timeline *timeline = world->timeline;
    if (!timeline) {
        return TW_OK;
    }
    tw_status status = TW_OK;
    timeline->running_hooks++;
    for (size_t i = 0, count = timeline->hooks.count; status == TW_OK && i < count; i++) {
        twi_hook hook = timeline->hooks.items[i];
        if (hook.call && hook.phase == phase) {
            status = twi_after_callback(hook.call(world, world->state.tick, hook.user));
        }
    }
    timeline->running_hooks--;
    sweep_hooks(timeline);
    return status;
}

tw_status tw_set_inputs(tw_world *world, tw_hook *inputs, void *user) {
    twi_timeline *timeline;
    TW_TRY(twi_own_timeline(world, &timeline));
    timeline->inputs = (twi_hook){.call = inputs, .user = user};
    return TW_OK;
}

tw_status tw_profile(tw_world *world, bool on) {
    twi_timeline *timeline;
    TW_TRY(twi_own_timeline(world, &timeline));
    timeline->is_profiling = on;
    if (on) {
        timeline->timings.count = 0;
    }
    return TW_OK;
}

twi_timing *twi_find_timing(const tw_world *world, uint64_t name_hash) {
    for (size_t i = 0; world->timeline && i < world->timeline->timings.count; i++) {
        if (world->timeline->timings.items[i].name_hash == name_hash) {
            return &world->timeline->timings.items[i];
        }
    }
    return NULL;
}

tw_status twi_add_timing(tw_world *world, uint64_t name_hash, uint64_t nanoseconds) {
    twi_timing *timing = twi_find_timing(world, name_hash);
    if (!timing) {
        twi_timeline *timeline = world->timeline;
        TW_TRY(TWI_RESERVE(twi_scratch(world), &timeline->timings, 1));
        timing = &timeline->timings.items[timeline->timings.count++];
        *timing = (twi_timing){.name_hash = name_hash};
    }
    timing->calls++;
    timing->nanoseconds += nanoseconds;
    return TW_OK;
}
