/* The sync test: run the last ticks again, and find the processor that does not repeat itself. */
#include <inttypes.h>
#include <stdio.h>

#include "net/session.h"
#include "tickwood/processor.h"

typedef struct inquiry {
    const tw_world *before; /* as the tick began, with its inputs */
    TWI_ARRAY(tw_processor_info) processors;
} inquiry;

/* Steps a fork that has only the first `count` processors. The caller destroys it. */
static tw_status run_first(const inquiry *q, size_t count, tw_world **fork) {
    TW_TRY(tw_fork(q->before, NULL, fork));
    for (size_t i = count; i < q->processors.count; i++) {
        TW_TRY(tw_remove_processor(*fork, q->processors.items[i].name));
    }
    return tw_step(*fork);
}

static bool two_runs_differ(const inquiry *q, size_t count, tw_difference *difference) {
    tw_world *a = NULL, *b = NULL;
    bool differ = run_first(q, count, &a) == TW_OK && run_first(q, count, &b) == TW_OK &&
                  tw_compare(a, b, difference) == TW_OK && difference->kind != TW_SAME;
    tw_destroy(&a);
    tw_destroy(&b);
    return differ;
}

/* The last writer of a field may only have passed the damage on. So first look for the earliest
 * processor whose own result varies, and settle for the writer if the hidden state now holds still.
 */
static tw_status blame(const tw_session *session, const tw_world *before,
                       tw_difference *difference) {
    inquiry q = {.before = before};
    size_t count = tw_list_processors(before, NULL, 0);
    TW_TRY(TWI_RESERVE(session->allocator, &q.processors, count));
    q.processors.count = tw_list_processors(before, q.processors.items, count);
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        tw_difference first;
        found = two_runs_differ(&q, i + 1, &first);
        if (found) {
            snprintf(first.processor, sizeof first.processor, "%s", q.processors.items[i].name);
            *difference = first;
        }
    }
    TWI_ARRAY_FREE(session->allocator, &q.processors);
    return found ? TW_OK : tw_find_writer(before, NULL, 0, difference);
}

static tw_status report(tw_session *session, const twi_frame *frame) {
    tw_difference *difference = &session->difference;
    TW_TRY(tw_compare(frame->state, session->world, difference));
    tw_world *before;
    TW_TRY(tw_fork(twi_frame_of(session, frame->tick - 1)->state, NULL, &before));
    tw_status status = twi_set_frame_inputs(session, before, frame);
    if (status == TW_OK) {
        status = blame(session, before, difference);
    }
    tw_destroy(&before);
    TW_TRY(status);
    char text[TW_MAX_ERROR / 2];
    return tw_fail(TW_MISMATCH, "tick %" PRId64 " came out differently when run again: %s",
                   frame->tick, tw_describe_difference(difference, text, sizeof text));
}

static tw_status rerun_from(tw_session *session, int64_t first) {
    TW_TRY(twi_rewind_to(session, first - 1));
    for (int64_t tick = first; tick < session->tick; tick++) {
        const twi_frame *frame = twi_frame_of(session, tick);
        TW_TRY(twi_set_frame_inputs(session, session->world, frame));
        TW_TRY(tw_step(session->world));
        if (tw_hash(session->world) != tw_hash(frame->state)) {
            return report(session, frame);
        }
    }
    return TW_OK;
}

tw_status twi_sync_test(tw_session *session) {
    int64_t first = session->tick - session->options.window;
    tw_status status =
        rerun_from(session, first > session->inputs.first ? first : session->inputs.first);
    if (status != TW_OK) {
        session->adrift = !twi_undo(session->world, twi_frame_of(session, session->ran - 1)->state);
    }
    return status;
}
