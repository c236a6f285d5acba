#include "store/read/range.h"

static tw_status skip_dropped(const twi_tick_walk *range, int64_t *tick) {
    return range->skip ? range->skip(range->user, tick) : TW_OK;
}

tw_status twi_first_in_range(const twi_tick_walk *range, int64_t *tick) {
    *tick = range->from;
    TW_TRY(skip_dropped(range, tick));
    *tick = *tick <= range->to ? *tick : range->from;
    return TW_OK;
}

tw_status twi_next_in_range(const twi_tick_walk *range, int64_t *tick) {
    uint64_t step = range->every - (uint64_t)(*tick - range->from) % range->every;
    if (step > (uint64_t)(range->to - *tick)) {
        *tick = range->to + 1;
        return TW_OK;
    }
    *tick += (int64_t)step;
    return skip_dropped(range, tick);
}
