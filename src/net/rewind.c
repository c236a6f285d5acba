/* A session's ticks: predicting, running, rewinding and confirming them. */
#include <inttypes.h>

#include "base/error.h"
#include "ecs/types/value.h"
#include "net/session.h"
#include "sim/history.h"
#include "tickwood/resource.h"

static tw_status restore_frame(tw_session *session, const twi_frame *frame) {
    TW_TRY(twi_check_replaceable(session->world));
    TW_TRY(twi_adopt_state(session->world, frame->state, TWI_SAME_LINE));
    return twi_load_library(&session->library, frame->library.bytes.data,
                            frame->library.bytes.size);
}

void twi_return_to_last_frame(tw_session *session) {
    twi_error failure = *twi_last_error();
    session->adrift = restore_frame(session, twi_frame_of(session, session->ran - 1)) != TW_OK;
    *twi_last_error() = failure;
}

void twi_clear_frame(twi_frame *frame) {
    tw_destroy(&frame->state);
    tw_destroy(&frame->edited);
    while (frame->stages.count > 0) {
        tw_destroy(&frame->stages.items[--frame->stages.count]);
    }
    frame->events.size = 0;
}

static bool has_inputs(const tw_session *session, const twi_frame *frame) {
    const tw_type *type = session->inputs.type;
    const void *present = tw_resource_key(session->world, type->key);
    return present && twi_values_equal(type, present, frame->inputs) &&
           tw_departed(session->world) == frame->departed;
}

tw_status twi_set_frame_inputs(const tw_session *session, const twi_frame *frame) {
    if (tw_departed(session->world) != frame->departed) {
        TW_TRY(twi_set_departed(session->world, frame->departed));
    }
    tw_value value = {session->inputs.type->key, session->inputs.type, frame->inputs};
    return has_inputs(session, frame) ? TW_OK : tw_set_resource_values(session->world, &value, 1);
}

/* The input if it is known, and otherwise a prediction. */
static void guess_input(const tw_session *session, uint32_t player, int64_t tick, uint8_t *packed) {
    const twi_inputs *inputs = &session->inputs;
    int64_t last = inputs->next[player] - 1;
    memcpy(packed, twi_input_at(inputs, player, tick < last ? tick : last), inputs->size);
    if (tick > last && session->options.predict) {
        memcpy(session->scratch, session->defaults, inputs->type->size);
        twi_unpack_input(inputs, player, packed, session->scratch);
        session->options.predict(session->scratch, player, tick, session->options.user);
        twi_pack_input(inputs, player, session->scratch, packed);
    }
}

static tw_status run_frame(tw_session *session, twi_frame *frame) {
    for (uint32_t player = 0; player < session->inputs.players; player++) {
        uint8_t packed[TW_MAX_INPUT];
        guess_input(session, player, frame->tick, packed);
        twi_unpack_input(&session->inputs, player, packed, frame->inputs);
    }
    frame->departed = twi_departed_at(session, frame->tick);
    if (!has_inputs(session, frame)) {
        TW_TRY(twi_set_frame_inputs(session, frame));
        if (session->recorder.record) {
            TW_TRY(tw_snapshot(session->world, &frame->edited));
        }
    }
    session->events = &frame->events;
    tw_status status = session->options.sync_test ? twi_step_keeping_stages(session, frame)
                                                  : tw_step(session->world);
    session->events = NULL;
    TW_TRY(status);
    TW_TRY(tw_snapshot(session->world, &frame->state));
    return twi_save_library(&session->library, &frame->library);
}

static tw_status run_next(tw_session *session) {
    twi_frame *frame = twi_frame_of(session, session->ran);
    twi_clear_frame(frame);
    frame->tick = session->ran;
    tw_status status = run_frame(session, frame);
    if (status == TW_OK) {
        session->ran++;
    } else {
        twi_return_to_last_frame(session);
    }
    return status;
}

static tw_status report_change(tw_entity entity, tw_change change, void *user) {
    const tw_session_options *options = user;
    options->on_rewind(entity, change, options->user);
    return TW_OK;
}

tw_status twi_rewind_to(tw_session *session, int64_t tick) {
    const tw_world *past = twi_frame_of(session, tick)->state;
    const tw_world *present = twi_frame_of(session, session->ran - 1)->state;
    TW_TRY(restore_frame(session, twi_frame_of(session, tick)));
    if (!session->options.on_rewind) {
        return TW_OK;
    }
    return tw_each_change(present, past, TW_APPEARED | TW_DISAPPEARED, report_change,
                          &session->options);
}

static bool was_mispredicted(const tw_session *session, int64_t tick) {
    const twi_inputs *inputs = &session->inputs;
    for (uint32_t player = 0; player < inputs->players; player++) {
        uint8_t used[TW_MAX_INPUT];
        if (tick < inputs->next[player]) {
            twi_pack_input(inputs, player, twi_frame_of(session, tick)->inputs, used);
            if (memcmp(used, twi_input_at(inputs, player, tick), inputs->size) != 0) {
                return true;
            }
        }
    }
    return twi_frame_of(session, tick)->departed != twi_departed_at(session, tick);
}

static tw_status correct(tw_session *session) {
    int64_t wrong = session->confirmed + 1;
    while (wrong < session->ran && !was_mispredicted(session, wrong)) {
        wrong++;
    }
    if (wrong < session->ran || session->adrift) {
        session->adrift = true;
        TW_TRY(twi_rewind_to(session, wrong - 1));
        session->adrift = false;
        session->rewinds += wrong < session->ran;
        session->ran = wrong;
        twi_doubt_events(session, wrong);
    }
    while (session->ran < session->tick) {
        TW_TRY(run_next(session));
        session->rerun_ticks++;
    }
    return TW_OK;
}

static tw_status record(tw_session *session, const twi_frame *frame) {
    const tw_recorder *recorder = &session->recorder;
    if (!session->recorded_start) {
        const twi_frame *start = twi_frame_of(session, session->confirmed);
        tw_record first = {.tick = start->tick, .state = start->state, .is_start = true};
        TW_TRY(recorder->record(recorder->user, &first));
        session->recorded_start = true;
    }
    tw_record next = {.tick = frame->tick, .state = frame->state, .edited = frame->edited};
    return recorder->record(recorder->user, &next);
}

static void release(const tw_session_options *options, const twi_frame *frame) {
    for (size_t at = 0, size; options->on_event && at < frame->events.size;
         at += twi_event_bytes(size)) {
        memcpy(&size, frame->events.data + at, sizeof size);
        options->on_event(frame->tick, frame->events.data + at + TWI_ALIGN, size, options->user);
    }
    if (options->on_confirm) {
        options->on_confirm(frame->tick, frame->state, options->user);
    }
}

/* Every frame that has run agrees with the known inputs by now. */
static tw_status confirm(tw_session *session) {
    int64_t known = twi_inputs_known_until(&session->inputs);
    while (session->confirmed + 1 < known && session->confirmed + 1 < session->ran) {
        twi_frame *frame = twi_frame_of(session, session->confirmed + 1);
        if (session->recorder.record) {
            TW_TRY(record(session, frame));
        }
        session->hashes[twi_hash_slot(frame->tick)] =
            twi_hash_with_library(&session->library, frame->state, &frame->library);
        session->confirmed++;
        release(&session->options, frame);
    }
    return TW_OK;
}

static tw_status conclude(tw_session *session) {
    TW_TRY(twi_tell_events(session));
    TW_TRY(confirm(session));
    twi_close_events(session, false);
    return TW_OK;
}

/* Makes the predictions of local players final up to the input delay: at the start, when the delay
 * has grown, and through the silence of a player who was taken over. */
static void fill_local_inputs(tw_session *session) {
    twi_inputs *inputs = &session->inputs;
    uint32_t playing = twi_playing(session);
    int64_t end = session->tick + session->delay;
    for (uint32_t player = 0; player < inputs->players; player++) {
        int64_t *next = &inputs->next[player];
        for (; twi_has_player(playing, player) && *next < end; ++*next) {
            guess_input(session, player, *next, twi_input_at(inputs, player, *next));
        }
    }
}

/* A delay that is too long shrinks by leaving out an input that only repeats the one before. */
static void add_local_inputs(tw_session *session, const void *value) {
    twi_inputs *inputs = &session->inputs;
    int64_t tick = session->tick + session->delay;
    uint32_t playing = twi_playing(session);
    uint32_t added = 0;
    bool repeats = true;
    for (uint32_t player = 0; player < inputs->players; player++) {
        if (!twi_has_player(playing, player)) {
            continue;
        }
        if (inputs->next[player] != tick) { /* it has this one already */
            repeats = false;
            continue;
        }
        uint8_t *packed = twi_input_at(inputs, player, tick);
        const uint8_t *last = twi_input_at(inputs, player, tick - 1);
        if (value) {
            twi_pack_input(inputs, player, value, packed);
        } else {
            memcpy(packed, last, inputs->size);
        }
        repeats = repeats && memcmp(packed, last, inputs->size) == 0;
        added |= twi_only(player);
    }
    if (repeats && session->delay > session->options.input_delay) {
        session->delay--;
        return;
    }
    for (uint32_t player = 0; player < inputs->players; player++) {
        inputs->next[player] += twi_has_player(added, player);
    }
}

/* Going on from another tick would part this peer from the others, far from the cause. */
static tw_status check_tick(tw_session *session) {
    int64_t tick = tw_tick(session->world);
    if (session->adrift || tick == session->ran) {
        return TW_OK;
    }
    tw_fail(TW_MISMATCH,
            "the world was moved from tick %" PRId64 " to %" PRId64 " and is put back; "
            "only its session may step, load or rewind it",
            session->ran, tick);
    twi_return_to_last_frame(session);
    return TW_MISMATCH;
}

static tw_status settle(tw_session *session) {
    TW_TRY(check_tick(session));
    fill_local_inputs(session);
    twi_fill_departed_inputs(session);
    TW_TRY(correct(session));
    return conclude(session);
}

uint32_t twi_waiting_for(const tw_session *session) {
    bool predicts = session->options.local_players != 0;
    int64_t needed = predicts ? session->tick - session->options.window : session->tick;
    uint32_t unfinished = twi_unfinished_players(session);
    uint32_t made_here = (session->options.local_players | session->ballot.dropped) & ~unfinished;
    uint32_t lacking = 0;
    for (uint32_t player = 0; player < session->inputs.players; player++) {
        if (!twi_has_player(made_here, player) && session->inputs.next[player] <= needed) {
            lacking |= twi_only(player);
        }
    }
    if (lacking & session->ballot.pending) {
        return (lacking & ~session->ballot.pending) | twi_missing_votes(session);
    }
    return lacking;
}

static tw_status step(tw_session *session, const void *inputs) {
    TW_TRY(settle(session));
    if (twi_waiting_for(session) != 0) {
        return TW_OK;
    }
    add_local_inputs(session, inputs);
    TW_TRY(run_next(session));
    session->tick++;
    if (session->options.sync_test) {
        TW_TRY(twi_sync_test(session));
    }
    return conclude(session);
}

tw_status tw_session_step(tw_session *session, const void *inputs, bool *stepped) {
    int64_t before = session->tick;
    tw_status status = twi_check_idle(session);
    if (status == TW_OK) {
        session->busy = true;
        status = step(session, inputs);
        session->busy = false;
    }
    if (stepped) {
        *stepped = session->tick > before;
    }
    return status;
}

tw_status tw_session_settle(tw_session *session) {
    TW_TRY(twi_check_idle(session));
    session->busy = true;
    tw_status status = settle(session);
    if (status == TW_OK && session->confirmed + 1 == session->tick) {
        twi_close_events(session, true);
    }
    session->busy = false;
    return status;
}
