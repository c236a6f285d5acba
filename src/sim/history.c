#include "sim/history.h"

#include <inttypes.h>

#include "ecs/storage/local.h"
#include "sim/context.h"
#include "sim/remainder.h"
#include "sim/schedule.h"

static int64_t stored_tick(const tw_world *snapshot) {
    return snapshot->state.tick - 1;
}

static const tw_world *newest(const twi_timeline *timeline) {
    return timeline ? twi_ring_newest(&timeline->past) : NULL;
}

void twi_shorten_past(twi_timeline *timeline, size_t count) {
    while (timeline->past.count > count) {
        tw_destroy(&(tw_world *){twi_ring_pop_oldest(&timeline->past)});
    }
}

static void keep(twi_timeline *timeline, tw_world *snapshot) {
    twi_ring_push(&timeline->past, snapshot);
    twi_shorten_past(timeline, (size_t)timeline->history + 1);
}

tw_status tw_set_history(tw_world *world, uint32_t ticks) {
    if (ticks > TW_MAX_HISTORY) {
        return tw_fail(TW_LIMIT, "a world keeps at most %d ticks in memory", TW_MAX_HISTORY);
    }
    if (ticks == 0 && !world->timeline) {
        return twi_check_writable(world);
    }
    twi_timeline *timeline;
    TW_TRY(twi_own_timeline(world, &timeline));
    timeline->history = ticks;
    twi_shorten_past(timeline, ticks > 0 ? (size_t)ticks + 1 : 0);
    return TW_OK;
}

tw_status twi_inherit_history(tw_world *fork, const tw_world *parent) {
    if (!fork->timeline || !parent->timeline) {
        return TW_OK;
    }
    const twi_ring *past = &parent->timeline->past;
    fork->timeline->own_past_from = parent->timeline->own_past_from;
    for (size_t back = twi_min((size_t)fork->timeline->history + 1, past->count); back > 0;
         back--) {
        TW_TRY(twi_ring_reserve(twi_scratch(fork), &fork->timeline->past));
        tw_world *snapshot;
        TW_TRY(tw_snapshot(twi_ring_at(past, past->count - back), &snapshot));
        keep(fork->timeline, snapshot);
    }
    return TW_OK;
}

static void note_recorded(tw_world *world, bool has_recorded) {
    twi_timeline *timeline = world->timeline;
    twi_state_release(world->heap.pool, &timeline->recorded);
    timeline->recorded = (twi_state){0};
    timeline->has_recorded = has_recorded;
    if (has_recorded) {
        twi_state_copy(&timeline->recorded, &world->state);
    }
}

tw_status tw_set_recorder(tw_world *world, const tw_recorder *recorder, bool resume) {
    TW_TRY(twi_check_replaceable(world));
    if (recorder && !recorder->record) {
        return tw_fail(TW_INVALID, "a recorder needs a function to record");
    }
    twi_timeline *timeline;
    TW_TRY(twi_own_timeline(world, &timeline));
    tw_recorder old = timeline->recorder;
    timeline->recorder = recorder ? *recorder : (tw_recorder){0};
    note_recorded(world, recorder && resume);
    if (old.release) {
        old.release(old.user);
    }
    return TW_OK;
}

static tw_status store(tw_world *world, tw_record *record, bool in_memory, bool in_recorder) {
    twi_timeline *timeline = world->timeline;
    if (!in_memory && !in_recorder) {
        return TW_OK;
    }
    if (in_memory) {
        TW_TRY(twi_ring_reserve(twi_scratch(world), &timeline->past));
    }
    tw_world *snapshot;
    TW_TRY(tw_snapshot(world, &snapshot));
    record->tick = stored_tick(snapshot);
    record->state = snapshot;
    tw_status status =
        in_recorder ? timeline->recorder.record(timeline->recorder.user, record) : TW_OK;
    if (status == TW_OK && in_recorder) {
        note_recorded(world, true);
    }
    if (status == TW_OK && in_memory) {
        keep(timeline, snapshot);
    } else {
        tw_destroy(&snapshot);
    }
    return status;
}

tw_status twi_record_start(tw_world *world) {
    const twi_timeline *timeline = world->timeline;
    return store(world, &(tw_record){.is_start = true}, timeline->history > 0 && !newest(timeline),
                 timeline->recorder.record && !timeline->has_recorded);
}

tw_status twi_record_tick(tw_world *world, tw_record *record) {
    const twi_timeline *timeline = world->timeline;
    return store(world, record, timeline->history > 0, timeline->recorder.record != NULL);
}

bool tw_history_range(const tw_world *world, int64_t *first, int64_t *last) {
    const twi_timeline *timeline = world->timeline;
    if (!newest(timeline)) {
        return false;
    }
    *first = stored_tick(twi_ring_at(&timeline->past, 0));
    *last = stored_tick(newest(timeline));
    return true;
}

static tw_status find_in_memory(const tw_world *world, int64_t tick, const tw_world **snapshot) {
    int64_t first;
    int64_t last;
    if (!tw_history_range(world, &first, &last)) {
        return tw_fail(TW_NOT_FOUND, "tick %" PRId64 " is not kept: the world has no past ticks",
                       tick);
    }
    if (tick < first || tick > last) {
        return tw_fail(TW_NOT_FOUND,
                       "tick %" PRId64 " is not kept: the world has ticks %" PRId64 " to %" PRId64,
                       tick, first, last);
    }
    *snapshot = twi_ring_at(&world->timeline->past, (size_t)(tick - first));
    return TW_OK;
}

tw_status tw_past(const tw_world *world, int64_t tick, tw_world **snapshot) {
    const tw_world *kept = NULL;
    *snapshot = NULL;
    tw_status status = find_in_memory(world, tick, &kept);
    if (status == TW_OK) {
        return tw_snapshot(kept, snapshot);
    }
    const tw_recorder *recorder = world->timeline ? &world->timeline->recorder : NULL;
    return recorder && recorder->read ? recorder->read(recorder->user, tick, snapshot) : status;
}

tw_status twi_check_replaceable(const tw_world *world) {
    TW_TRY(twi_check_at_rest(world, "restore or load"));
    return world->step ? tw_fail(TW_BUSY, "cannot restore or load during a tick") : TW_OK;
}

static void replace_state(tw_world *world, twi_state *state, uint64_t moment, twi_kinship kinship) {
    if (!world->locals) {
        twi_replace_state(world, state);
        twi_arrive_from(world, moment);
        return;
    }
    tw_world before;
    twi_open_view(&before, world);
    twi_replace_state(world, state);
    twi_review_locals(world, &before, moment, kinship);
    twi_close_world(&before);
}

tw_status twi_adopt_state(tw_world *world, const tw_world *source, twi_kinship kinship) {
    const twi_state *state = &source->state;
    twi_timeline *timeline = world->timeline;
    if (timeline && timeline->has_recorded && state->tick != world->state.tick) {
        return tw_fail(TW_READ_ONLY, "a stored tick is never rewound; fork the world instead");
    }
    twi_state copy;
    twi_state_copy(&copy, state);
    if (twi_rebind(world->heap.pool, &copy, world->state.schedule) != TW_OK) {
        twi_state_release(world->heap.pool, &copy);
        return TW_NO_MEMORY;
    }
    if (world->state.tick > world->furthest_tick) {
        world->furthest_tick = world->state.tick;
    }
    uint64_t moment = twi_mark_moment(source);
    replace_state(world, &copy, moment, kinship);
    bool is_continuous =
        kinship == TWI_SAME_LINE || (kinship == TWI_SEQUEL && moment == TWI_NOWHERE);
    if (timeline && !is_continuous) {
        timeline->own_past_from = copy.tick + 1;
    }

    while (newest(timeline) && newest(timeline)->state.tick > copy.tick) {
        tw_destroy(&(tw_world *){twi_ring_pop_newest(&timeline->past)});
    }
    if (newest(timeline) && newest(timeline)->state.tick != copy.tick) {
        twi_shorten_past(timeline, 0);
    }
    bool is_stranger = !is_continuous && moment == TWI_NOWHERE;
    (void)twi_run_hooks(world, is_stranger ? TWI_AFTER_LOAD : TWI_AFTER_RESTORE);
    return twi_settle(world, TW_OK);
}

tw_status tw_restore(tw_world *world, const tw_world *source) {
    TW_TRY(twi_check_replaceable(world));
    if (source->mode != TWI_SNAPSHOT) {
        TW_TRY(twi_check_closed(source, "restore from a world"));
    }
    if (source->family == world->family) {
        return twi_adopt_state(world, source, TWI_UNKNOWN_KIN);
    }
    tw_bytes bytes = {.allocator = tw_world_allocator(world)};
    tw_status status = tw_save(source, &bytes);
    if (status == TW_OK) {
        status = tw_load(world, bytes.data, bytes.size);
    }
    tw_bytes_free(&bytes);
    return status;
}

typedef struct listener {
    void (*notify)(tw_entity entity, tw_change change, void *user);
    void *user;
} listener;

static tw_status tell(tw_entity entity, tw_change change, void *user) {
    const listener *self = user;
    self->notify(entity, change, self->user);
    return TW_OK;
}

tw_status tw_rewind(tw_world *world, int64_t tick,
                    void (*notify)(tw_entity entity, tw_change change, void *user), void *user) {
    const tw_world *kept = NULL;
    TW_TRY(twi_check_replaceable(world));
    TW_TRY(find_in_memory(world, tick, &kept));
    bool is_own_past = tw_tick(kept) >= world->timeline->own_past_from;
    twi_kinship kinship = is_own_past ? TWI_SAME_LINE : TWI_UNKNOWN_KIN;
    if (!notify) {
        return twi_adopt_state(world, kept, kinship);
    }
    tw_world before;
    tw_world after;
    twi_open_view(&before, world);
    twi_open_view(&after, kept);
    tw_status status = twi_adopt_state(world, kept, kinship);
    if (status == TW_OK) {
        status = tw_each_change(&before, &after, TW_APPEARED | TW_DISAPPEARED, tell,
                                &(listener){notify, user});
    }
    twi_close_world(&before);
    twi_close_world(&after);
    return status;
}

bool tw_is_rerun(const tw_world *world) {
    return world->state.tick < world->furthest_tick;
}

bool twi_shares_state(const tw_world *a, const tw_world *b) {
    return a->family == b->family && twi_state_is_shared(&a->state, &b->state);
}
