#include "ecs/query/loop_status.h"

#include <stdio.h>

#include "base/error.h"
#include "ecs/query/cursor.h"

static _Thread_local struct {
    tw_status last;
    tw_status unasked;
    const char *blame;          /* what failed, as the start of a sentence */
    char message[TW_MAX_ERROR]; /* of `unasked` */
} loops;

void twi_note_closed_query(tw_status status) {
    loops.last = status;
}

static void keep(tw_status status, const char *blame) {
    if (status != TW_OK && loops.unasked == TW_OK) {
        loops.unasked = status;
        loops.blame = blame;
        snprintf(loops.message, sizeof loops.message, "%s", tw_error());
    }
}

void tw_i_keep_failure(tw_status status) {
    keep(status, "an observer or a condition failed");
}

tw_status tw_i_last_status(void) {
    return twi_last_error()->status;
}

void tw_i_keep_loop_failure(tw_iter *iter) {
    twi_cursor *cursor = twi_cursor_of(iter);
    keep(cursor->status, "a loop failed, and nothing asked tw_loop_status");
    cursor->status = TW_OK; /* a loop closes again as it leaves its scope */
}

tw_status tw_loop_status(void) {
    if (TWI_UNLIKELY(loops.unasked != TW_OK)) {
        loops.last = tw_set_error(loops.unasked, loops.message);
        loops.unasked = TW_OK;
    }
    return loops.last;
}

tw_status twi_take_loop_failure(void) {
    tw_status status = loops.unasked;
    if (TWI_LIKELY(status == TW_OK)) {
        return TW_OK;
    }
    loops.unasked = TW_OK;
    return tw_fail(status, "%s: %s", loops.blame, loops.message);
}

tw_status twi_after_callback(tw_status status) {
    if (TWI_LIKELY(status == TW_OK)) {
        return twi_take_loop_failure();
    }
    loops.unasked = TW_OK;
    return status;
}
