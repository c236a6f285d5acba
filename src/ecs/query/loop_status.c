#include "ecs/query/loop_status.h"

#include <stdio.h>

#include "base/common.h"
#include "ecs/query/cursor.h"

static _Thread_local struct {
    tw_status last;
    tw_status unasked;
    char message[TW_MAX_ERROR]; /* of `unasked` */
} loops;

void twi_note_closed_query(tw_status status) {
    loops.last = status;
}

void tw_i_keep_loop_failure(tw_iter *iter) {
    twi_cursor *cursor = twi_cursor_of(iter);
    if (loops.unasked == TW_OK) {
        loops.unasked = cursor->status;
        snprintf(loops.message, sizeof loops.message, "%s", tw_error());
    }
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
    return tw_fail(status, "a loop failed, and nothing asked tw_loop_status: %s", loops.message);
}

tw_status twi_after_callback(tw_status status) {
    if (TWI_LIKELY(status == TW_OK)) {
        return twi_take_loop_failure();
    }
    loops.unasked = TW_OK;
    return status;
}
