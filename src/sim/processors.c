#include "sim/processors.h"

#include "base/error.h"
#include "base/platform.h"
#include "ecs/query/loop_status.h"
#include "sim/pass.h"
#include "sim/step.h"
#include "sim/timeline.h"

enum { MOST_IN_GROUP = 256 };

/* Processors that are due and could make one pass; or one that runs alone. It is the same whether
 * or not they are then fused, so conditions are too. */
typedef struct group {
    size_t count;
    void *members[MOST_IN_GROUP]; /* twi_scheduled */
} group;

/* Such a processor needs the whole world to stand still while it runs, or goes in the order of a
 * sparse set, which has other chunks. */
static bool runs_alone(const twi_code *code) {
    return code->processor.run_world || code->processor.prepare || code->looks_up ||
           code->requires_sparse;
}

static bool is_due(const twi_scheduled *scheduled, int64_t tick) {
    return scheduled->interval == 1 || tick % scheduled->interval == scheduled->offset;
}

typedef enum verdict { RUNS, RESTS, MUST_WAIT /* until the group so far has run */ } verdict;

static verdict judge(const tw_world *world, const twi_scheduled *scheduled, const group *so_far) {
    const twi_code *code = scheduled->code;
    twi_step *step = world->step;
    if (!is_due(scheduled, world->state.tick)) {
        return RESTS;
    }
    if (so_far->count > 0 && (runs_alone(code) || code->reads_events)) {
        return MUST_WAIT;
    }
    if (!code->processor.run_if) {
        return RUNS;
    }
    step->running = scheduled;
    step->has_read_events = false;
    bool holds = code->processor.run_if(world, code->processor.user);
    if (so_far->count > 0 && step->has_read_events) {
        return MUST_WAIT;
    }
    return holds ? RUNS : RESTS;
}

/* Gives the place in the schedule at which the next group starts. */
static size_t gather_group(const tw_world *world, const twi_vector *schedule, size_t at,
                           group *due) {
    for (due->count = 0; at < schedule->count && due->count < MOST_IN_GROUP; at++) {
        twi_scheduled *scheduled = twi_scheduled_at(schedule, at);
        verdict found = judge(world, scheduled, due);
        if (found == MUST_WAIT) {
            break;
        }
        if (found == RESTS) { /* then this tick says nothing of how long the next may take */
            world->step->may_be_long |= runs_alone(scheduled->code);
            continue;
        }
        due->members[due->count++] = scheduled;
        if (runs_alone(scheduled->code)) {
            return at + 1;
        }
    }
    return at;
}

static tw_status run_world_processor(tw_world *world, const twi_scheduled *scheduled) {
    world->step->may_be_long = true;
    TW_TRY(tw_check_interrupt());
    const tw_processor *processor = &scheduled->code->processor;
    uint64_t start = twi_is_profiling(world) ? twi_nanoseconds() : 0;
    tw_status status = twi_after_callback(processor->run_world(world, processor->user));
    if (status != TW_OK) {
        return twi_at(status, "processor %s", scheduled->name);
    }
    return start ? twi_add_timing(world, scheduled->name_hash, twi_nanoseconds() - start) : TW_OK;
}

static tw_status run_group(tw_world *world, const group *due) {
    twi_step *step = world->step;
    size_t fused = world->family->unfused || step->watch ? 1 : due->count;
    for (size_t first = 0; first < due->count; first += fused) {
        const twi_scheduled *scheduled = step->running = due->members[first];
        if (scheduled->code->processor.run_world) {
            TW_TRY(run_world_processor(world, scheduled));
        } else {
            TW_TRY(twi_run_pass(world, due->members + first, fused, NULL));
        }
        if (step->watch) {
            step->watch(world, scheduled, step->watch_user);
        }
    }
    return TW_OK;
}

tw_status twi_run_processors(tw_world *world, const twi_vector *schedule) {
    twi_step *step = world->step;
    if (step->watch) {
        step->watch(world, NULL, step->watch_user);
    }
    group due;
    for (size_t next = 0; next < twi_vector_count(schedule);) {
        next = gather_group(world, schedule, next, &due);
        TW_TRY(run_group(world, &due));
    }
    return TW_OK;
}
