#include "sim/step.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/platform.h"
#include "ecs/event_list.h"
#include "ecs/query/loop_status.h"
#include "ecs/validate.h"
#include "sim/history.h"
#include "sim/mail.h"
#include "sim/processors.h"
#include "sim/timeline.h"

enum { BRIEF_NANOSECONDS = 100000000 };

static tw_status take_inputs(tw_world *world) {
    twi_step *step = world->step;
    for (size_t i = 0; i < step->replayed_count; i++) {
        if (twi_answered_processor(&step->replayed[i])) {
            continue;
        }
        step->replaying = &step->replayed[i];
        tw_status status = tw_apply_command(world, step->replaying, NULL);
        TW_TRY(twi_at(status, "recorded command %s", step->replaying->type));
    }
    const twi_hook *inputs = world->timeline && !step->is_replay ? &world->timeline->inputs : NULL;
    return inputs && inputs->call ? inputs->call(world, world->state.tick, inputs->user) : TW_OK;
}

static tw_status compute(tw_world *world) {
    twi_step *step = world->step;
    if (world->state.events) {
        TW_TRY(twi_turn_events_over(world));
    }
    step->phase = TWI_PENDING;
    TW_TRY(twi_deliver_pending(world));
    step->phase = TWI_INPUTS;
    TW_TRY(twi_after_callback(take_inputs(world)));
    TW_TRY(twi_bind_all(world));

    /* The list is held, since a processor may change it for the next tick. */
    step->phase = TWI_PROCESSORS;
    twi_vector *schedule = twi_retain(world->state.schedule);
    tw_status status = twi_run_processors(world, schedule);
    step->running = NULL;
    twi_release(world->heap.pool, schedule);
    TW_TRY(twi_unless_stopped(&step->stop, twi_after_callback(status)));
    if (world->open) {
        return tw_fail(TW_BUSY, "a processor left a query open");
    }
    twi_heap_drain(&world->heap);
    TW_TRY(twi_collect_blobs(world, false));
    return twi_validate_if_debugging(world);
}

static tw_status run_unrecorded(tw_world *world) {
    TW_TRY(twi_run_hooks(world, TW_PRE_TICK));
    TW_TRY(compute(world));
    world->state.tick++;
    return TW_OK;
}

static tw_status run_recorded(tw_world *world) {
    TW_TRY(twi_record_start(world));
    TW_TRY(twi_run_hooks(world, TW_PRE_TICK));
    const twi_timeline *timeline = world->timeline;
    tw_world *edited = NULL;
    if (timeline->recorder.record && !twi_state_is_shared(&timeline->recorded, &world->state)) {
        TW_TRY(tw_snapshot(world, &edited));
    }
    tw_status status = compute(world);
    if (status == TW_OK) {
        world->state.tick++;
        tw_record record = {.edited = edited,
                            .commands = world->step->applied.items,
                            .command_count = world->step->applied.count};
        status = twi_record_tick(world, &record);
    }
    tw_destroy(&edited);
    return status;
}

static bool has_commands_waiting(const twi_pending *pending) {
    for (size_t i = 0; pending && i < pending->log.changes.count; i++) {
        if (pending->log.changes.items[i].kind == TWI_COMMAND) {
            return true;
        }
    }
    return false;
}

/* To be undone, a tick must copy each block that it writes, which can double the time of a plain
 * loop. So a tick of nothing but plain loops runs to its end if they were brief the last time. */
static bool will_be_brief(const tw_world *world) {
    const twi_pending *pending = world->state.pending;
    const twi_timeline *timeline = world->timeline;
    bool runs_other_code = world->observers || world->step->replayed_count > 0 ||
                           (timeline && (timeline->hooks.count > 0 || timeline->inputs.call));
    return world->state.entity_count + (pending ? pending->log.changes.count : 0) <
               world->brief_below &&
           !runs_other_code && !has_commands_waiting(pending);
}

static tw_status run_to_end(tw_world *world) {
    tw_interrupt interrupt = twi_swap_interrupt(&world->step->stop, (tw_interrupt){0});
    uint64_t start = twi_nanoseconds();
    tw_status status = run_unrecorded(world);
    if (twi_nanoseconds() - start > BRIEF_NANOSECONDS) {
        world->brief_below = 0;
    }
    twi_swap_interrupt(&world->step->stop, interrupt);
    return status;
}

/* Also finds out whether the next tick will be brief, in a world of up to twice the size. */
static tw_status run_timed(tw_world *world) {
    uint64_t start = twi_nanoseconds();
    world->brief_below = UINT32_MAX; /* until a processor is added */
    tw_status status = run_unrecorded(world);
    bool is_brief = status == TW_OK && world->brief_below > 0 && !world->step->may_be_long &&
                    twi_nanoseconds() - start <= BRIEF_NANOSECONDS;
    world->brief_below = is_brief ? 2 * world->state.entity_count + 1 : 0;
    return status;
}

/* Whether a tick that fails in any way is undone. */
static bool is_all_or_nothing(const tw_world *world) {
    bool is_atomic = twi_has_history(world);
    const twi_vector *schedule = world->state.schedule;
    for (size_t i = 0; !is_atomic && i < twi_vector_count(schedule); i++) {
        const twi_code *code = twi_scheduled_at(schedule, i)->code;
        is_atomic = code && code->processor.reserved[0] & TWI_ALL_OR_NOTHING;
    }
    return is_atomic;
}

/* Commands may add such a processor in the very tick that it fails. */
static bool may_become_all_or_nothing(const tw_world *world) {
    return world->step->replayed_count > 0 || has_commands_waiting(world->state.pending);
}

/* Undoes a stopped tick; and, if it is all or nothing, one that fails in any way. */
static tw_status run_undoably(tw_world *world, bool *is_undone) {
    twi_state before;
    size_t skipped_changes = world->skipped_changes;
    bool is_atomic = is_all_or_nothing(world);
    twi_state_copy(&before, &world->state);
    tw_status status = twi_has_history(world) ? run_recorded(world)
                       : is_atomic            ? run_unrecorded(world)
                                              : run_timed(world);
    if (status != TW_OK) {
        status = twi_unless_stopped(&world->step->stop, status);
    }
    *is_undone =
        status == TW_STOPPED || (status != TW_OK && (is_atomic || is_all_or_nothing(world)));
    if (*is_undone) {
        twi_replace_state(world, &before);
        world->skipped_changes = skipped_changes;
    } else {
        twi_state_release(world->heap.pool, &before);
    }
    return status;
}

static tw_status run_stoppably(tw_world *world, bool *is_undone) {
    if (twi_should_stop(&world->step->stop)) {
        *is_undone = true;
        return tw_set_error(TW_STOPPED, NULL);
    }
    if (is_all_or_nothing(world)) {
        return run_undoably(world, is_undone);
    }
    if (world->is_expendable) {
        return run_unrecorded(world);
    }
    return will_be_brief(world) ? run_to_end(world) : run_undoably(world, is_undone);
}

tw_status twi_run_step(tw_world *world, twi_step *step) {
    TW_TRY(twi_check_at_rest(world, "step"));
    if (world->step) {
        return tw_fail(TW_BUSY, "cannot step a world during its own tick");
    }
    TW_TRY(twi_at(twi_take_loop_failure(), "before this step"));
    TW_TRY(twi_bind_all(world));
    world->step = step;
    bool is_undone = false;
    tw_status status;
    if (twi_open_stop_signal(&step->stop)) {
        status = run_stoppably(world, &is_undone);
        twi_swap_interrupt(&step->stop, step->stop.outer);
    } else {
        bool may_be_undone = is_all_or_nothing(world) || may_become_all_or_nothing(world);
        status = may_be_undone ? run_undoably(world, &is_undone) : run_unrecorded(world);
    }
    world->step = NULL;
    twi_close_mail(world, step);
    twi_settle(world, status);
    if (status == TW_STOPPED && step->stop.is_raised) {
        return tw_fail(status, "tick %" PRId64 " was stopped%s", world->state.tick,
                       is_undone ? ", and changed nothing" : "");
    }
    if (status != TW_OK) {
        return tw_fail(status, "tick %" PRId64 " failed%s: %s", world->state.tick,
                       is_undone || world->is_expendable ? "" : " and is partly applied",
                       tw_error());
    }
    return twi_run_hooks(world, TW_POST_TICK);
}

tw_status tw_step(tw_world *world) {
    return twi_run_step(world, &(twi_step){0});
}

tw_status tw_step_with(tw_world *world, const tw_command *commands, size_t count) {
    twi_step step = {.is_replay = true, .replayed = commands, .replayed_count = count};
    return twi_run_step(world, &step);
}

tw_status tw_run(tw_world *world, int64_t steps) {
    if (steps < 0) {
        return tw_fail(TW_INVALID, "cannot run %" PRId64 " steps", steps);
    }
    for (int64_t i = 0; i < steps; i++) {
        TW_TRY(tw_step(world));
    }
    return TW_OK;
}
