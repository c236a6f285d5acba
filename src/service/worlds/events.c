#include "service/worlds/events.h"

#include <inttypes.h>
#include <time.h>

#include "base/bytes.h"

enum { NAP_MILLISECONDS = 100 }; /* nothing wakes a reader when the service is interrupted */

struct tw_events {
    twi_served *entry;
    twi_actor *actor;
    twi_tick_event present; /* as it was at the start */
    int64_t next_tick;
};

static twi_tick_event event_of(const twi_served *entry, size_t commands_applied) {
    return (twi_tick_event){entry->tick - 1, (int64_t)tw_entity_count(entry->present->world),
                            (int64_t)commands_applied};
}

void twi_note_tick(twi_served *entry, size_t commands_applied) {
    if (entry->events) {
        entry->events[(entry->tick - 1) % TWI_EVENT_BACKLOG] = event_of(entry, commands_applied);
    }
}

tw_status twi_events_open(twi_served *entry, twi_actor *actor, tw_events **events) {
    TW_TRY(twi_served_load(entry));
    twi_mutex_lock(&entry->lock);
    if (!entry->events) {
        entry->events = calloc(TWI_EVENT_BACKLOG, sizeof *entry->events);
    }
    *events = entry->events ? malloc(sizeof **events) : NULL;
    if (*events) {
        **events = (tw_events){twi_served_hold(entry), twi_actor_hold(actor), event_of(entry, 0),
                               entry->tick - 1};
    }
    twi_mutex_unlock(&entry->lock);
    return *events ? TW_OK : twi_no_memory();
}

void twi_events_close(tw_events **events) {
    if (*events) {
        twi_served_release((*events)->entry);
        twi_actor_leave((*events)->actor);
        twi_actor_release((*events)->actor);
        free(*events);
        *events = NULL;
    }
}

static void nap(twi_served *entry, uint32_t milliseconds) {
    twi_wait_at_most(&entry->changed, &entry->lock, milliseconds * UINT64_C(1000000));
}

/* Waits a little, and copies out the events that are ready. */
static size_t collect(tw_events *events, uint32_t milliseconds,
                      twi_tick_event ready[TWI_EVENT_BACKLOG]) {
    twi_served *entry = events->entry;
    size_t count = 0;
    twi_mutex_lock(&entry->lock);
    if (events->next_tick == entry->tick) {
        nap(entry, milliseconds);
    }
    if (entry->tick - events->next_tick > TWI_EVENT_BACKLOG) {
        events->next_tick = entry->tick - TWI_EVENT_BACKLOG;
    }
    for (int64_t tick = events->next_tick; tick < entry->tick; tick++) {
        ready[count++] = tick == events->present.tick ? events->present
                                                      : entry->events[tick % TWI_EVENT_BACKLOG];
    }
    events->next_tick = entry->tick;
    twi_mutex_unlock(&entry->lock);
    return count;
}

tw_status tw_events_next(tw_events *events, uint32_t milliseconds, tw_bytes *text) {
    twi_served *entry = events->entry;
    twi_tick_event ready[TWI_EVENT_BACKLOG];
    size_t count;
    do {
        if (entry->removed || entry->service->interrupted ||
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
                  ready[i].tick, entry->id.text, ready[i].tick, ready[i].entity_count,
                  ready[i].commands_applied);
    }
    return out.status;
}
