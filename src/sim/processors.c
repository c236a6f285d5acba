#include "sim/processors.h"

#include "base/error.h"
#include "base/platform.h"
#include "ecs/query/loop_status.h"
#include "sim/pass.h"
#include "sim/step.h"
#include "sim/timeline.h"

enum { MOST_IN_GROUP = 256 };

/* Processors that are due and make one pass; or one that runs alone. */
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

/* A condition, like a reader of events, must see all that the processors before it have done. */
static bool starts_group(const twi_code *code) {
    return code->processor.run_if || code->reads_events || runs_alone(code);
}

static bool is_due(const twi_scheduled *scheduled, int64_t tick) {
    return scheduled->interval == 1 || tick % scheduled->interval == scheduled->offset;
}

static bool meets_condition(const tw_world *world, const twi_scheduled *scheduled) {
    const tw_processor *processor = &scheduled->code->processor;
    if (!processor->run_if) {
        return true;
    }
    world->step->running = scheduled;
    return processor->run_if(world, processor->user);
}

/* Gives the place in the schedule at which the next group starts. */
static size_t gather_group(const tw_world *world, const twi_vector *schedule, size_t at,
                           group *due) {
    size_t most = world->family->unfused || world->step->watch ? 1 : MOST_IN_GROUP;
    for (due->count = 0; at < schedule->count && due->count < most; at++) {
        twi_scheduled *scheduled = twi_scheduled_at(schedule, at);
        bool has_turn = is_due(scheduled, world->state.tick);
        if (has_turn && due->count > 0 && starts_group(scheduled->code)) {
            break;
        }
        if (!has_turn || !meets_condition(world, scheduled)) {
            /* then this tick says nothing of how long the next may take */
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
    const twi_scheduled *first = step->running = due->members[0];
    TW_TRY(first->code->processor.run_world ? run_world_processor(world, first)
                                            : twi_run_pass(world, due->members, due->count, NULL));
    if (step->watch) {
        step->watch(world, first, step->watch_user);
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
        if (due.count > 0) {
            TW_TRY(run_group(world, &due));
        }
    }
    return TW_OK;
}
