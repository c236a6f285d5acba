#include "service/worlds/events.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "service/auth/quota.h"

enum { BACKLOG = 1024 };
enum { NAP_MILLISECONDS = 100 }; /* nothing wakes a reader when the service is interrupted */

typedef struct twi_tick_event {
    int64_t tick, entity_count, commands_applied;
} twi_tick_event;

struct tw_events {
    twi_served *served;
    twi_actor *actor;
    twi_tick_event present; /* as it was at the start */
    int64_t next_tick;
};

static twi_tick_event event_of(const twi_served *served, size_t commands_applied) {
    return (twi_tick_event){served->tick - 1, (int64_t)tw_entity_count(served->present->world),
                            (int64_t)commands_applied};
}

void twi_note_tick(twi_served *served, size_t commands_applied) {
    if (served->events) {
        served->events[(served->tick - 1) % BACKLOG] = event_of(served, commands_applied);
    }
}

tw_status twi_events_open(twi_served *served, twi_actor *actor, tw_events **events) {
    TW_TRY(twi_served_load(served));
    twi_mutex_lock(&served->lock);
    if (!served->events) {
        served->events = calloc(BACKLOG, sizeof *served->events);
    }
    *events = served->events ? malloc(sizeof **events) : NULL;
    if (*events) {
        **events = (tw_events){twi_served_hold(served), twi_actor_hold(actor), event_of(served, 0),
                               served->tick - 1};
    }
    twi_mutex_unlock(&served->lock);
    return *events ? TW_OK : twi_no_memory();
}

void twi_events_close(tw_events **events) {
    if (*events) {
        twi_served_release((*events)->served);
        twi_actor_leave((*events)->actor);
        twi_actor_release((*events)->actor);
        free(*events);
        *events = NULL;
    }
}

static void nap(twi_served *served, uint32_t milliseconds) {
    twi_wait_at_most(&served->changed, &served->lock, milliseconds * UINT64_C(1000000));
}

/* Waits a little, and copies out the events that are ready. */
static size_t collect(tw_events *events, uint32_t milliseconds, twi_tick_event ready[BACKLOG]) {
    twi_served *served = events->served;
    size_t count = 0;
    twi_mutex_lock(&served->lock);
    if (events->next_tick == served->tick) {
        nap(served, milliseconds);
    }
    if (served->tick - events->next_tick > BACKLOG) {
        events->next_tick = served->tick - BACKLOG;
    }
    for (int64_t tick = events->next_tick; tick < served->tick; tick++) {
        ready[count++] =
            tick == events->present.tick ? events->present : served->events[tick % BACKLOG];
    }
    events->next_tick = served->tick;
    twi_mutex_unlock(&served->lock);
    return count;
}

tw_status tw_events_next(tw_events *events, uint32_t milliseconds, tw_bytes *text) {
    twi_served *served = events->served;
    twi_tick_event ready[BACKLOG];
    size_t count;
    do {
        if (served->removed || served->service->interrupted ||
            twi_check_actor(events->actor) != TW_OK) {
            return tw_fail(TW_STOPPED, "the stream of events has ended");
        }
        uint32_t slice = (uint32_t)twi_min(milliseconds, NAP_MILLISECONDS);
        milliseconds -= slice;
        count = collect(events, slice, ready);
    } while (count == 0 && milliseconds > 0);

    twi_writer out = {.bytes = text};
    for (size_t i = 0; i < count; i++) {
        twi_print(&out,
                  "id: %" PRId64 "\nevent: tick\ndata: {\"world_id\":\"%s\",\"tick\":%" PRId64
                  ",\"entity_count\":%" PRId64 ",\"commands_applied\":%" PRId64 "}\n\n",
                  ready[i].tick, served->id.text, ready[i].tick, ready[i].entity_count,
                  ready[i].commands_applied);
    }
    return out.status;
}
