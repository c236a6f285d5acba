/* The sync test: run the last ticks again, and find the processor that does not repeat itself.
 *
 * The last writer of a field may only have passed the damage on. So a tick's first run leaves a
 * snapshot after each processor, and a rerun blames the first at which it parts from them. */
#include <inttypes.h>
#include <stdio.h>

#include "net/session.h"
#include "sim/step.h"

typedef struct watcher {
    const tw_allocator *allocator;
    twi_frame *frame;
    size_t stage;
    tw_status status;
    tw_difference difference;
} watcher;

static void keep_stage(const tw_world *world, const twi_scheduled *scheduled, void *user) {
    (void)scheduled;
    watcher *w = user;
    twi_frame *frame = w->frame;
    if (w->status == TW_OK) {
        w->status = TWI_RESERVE(w->allocator, &frame->stages, 1);
    }
    if (w->status == TW_OK) {
        w->status = tw_snapshot(world, &frame->stages.items[frame->stages.count]);
        frame->stages.count += w->status == TW_OK;
    }
}

static void check_stage(const tw_world *world, const twi_scheduled *scheduled, void *user) {
    watcher *w = user;
    if (w->status != TW_OK || w->difference.kind != TW_SAME || w->stage == w->frame->stages.count) {
        return;
    }
    const tw_world *first_run = w->frame->stages.items[w->stage++];
    if (tw_hash(first_run) != tw_hash(world)) {
        w->status = tw_compare(first_run, world, &w->difference);
        snprintf(w->difference.processor, sizeof w->difference.processor, "%s",
                 scheduled ? scheduled->name : "");
    }
}

tw_status twi_step_keeping_stages(tw_session *session, twi_frame *frame) {
    watcher w = {.allocator = session->allocator, .frame = frame};
    TW_TRY(twi_run_step(session->world, &(twi_step){.watch = keep_stage, .watch_user = &w}));
    return w.status;
}

static tw_status rerun(tw_session *session, twi_frame *frame) {
    watcher w = {.frame = frame};
    TW_TRY(twi_set_frame_inputs(session, frame));
    TW_TRY(twi_run_step(session->world, &(twi_step){.watch = check_stage, .watch_user = &w}));
    TW_TRY(w.status);
    if (w.difference.kind == TW_SAME && tw_hash(session->world) != tw_hash(frame->state)) {
        TW_TRY(tw_compare(frame->state, session->world, &w.difference)); /* a post-tick hook */
    }
    if (w.difference.kind == TW_SAME) {
        TW_TRY(twi_save_library(&session->library, &session->spare_library));
        twi_compare_libraries(&session->library, &frame->library, &session->spare_library,
                              &w.difference);
    }
    if (w.difference.kind == TW_SAME) {
        return TW_OK;
    }
    session->difference = w.difference;
    char text[TW_MAX_ERROR / 2];
    return tw_fail(TW_MISMATCH, "tick %" PRId64 " came out differently when run again: %s",
                   frame->tick, tw_describe_difference(&w.difference, text, sizeof text));
}

tw_status twi_sync_test(tw_session *session) {
    int64_t tick = session->tick - session->options.window;
    tick = tick > session->inputs.first ? tick : session->inputs.first;
    tw_status status = twi_rewind_to(session, tick - 1);
    for (; tick < session->tick && status == TW_OK; tick++) {
        status = rerun(session, twi_frame_of(session, tick));
    }
    if (status != TW_OK) {
        twi_return_to_last_frame(session);
    }
    return status;
}
