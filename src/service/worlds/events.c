#include "service/worlds/events.h"

#include <errno.h>
#include <inttypes.h>

#include "base/bytes.h"
#include "service/auth/quota.h"
#include "service/request/watch.h"
#include "service/worlds/registry.h"
#include "store/catalog/server_commands.h"

enum { BACKLOG = 1024 };
enum { NAP_MILLISECONDS = 100 }; /* nothing wakes a reader when the service is interrupted */
enum { CATCH_UP_NANOSECONDS = 100000000 }; /* of reading past ticks, in one call */

#define NO_TICK INT64_MIN

typedef struct twi_tick_event {
    int64_t tick, entity_count, commands_applied;
} twi_tick_event;

struct tw_events {
    twi_served *served;
    twi_actor *actor;
    bool is_resumed;
    twi_tick_event present; /* as it was at the start, if the stream begins with it */
    int64_t next_tick;
};

void twi_note_tick(twi_served *served, int64_t tick, size_t entity_count, size_t commands_applied) {
    if (served->events) {
        served->events[tick % BACKLOG] =
            (twi_tick_event){tick, (int64_t)entity_count, (int64_t)commands_applied};
    }
}

/* ---- Opening and closing ---- */

static tw_status begin_ring(twi_served *served) {
    twi_mutex_lock(&served->lock);
    if (!served->events) {
        served->events = malloc(BACKLOG * sizeof *served->events);
        for (size_t i = 0; served->events && i < BACKLOG; i++) {
            served->events[i].tick = NO_TICK;
        }
    }
    bool has_ring = served->events != NULL;
    twi_mutex_unlock(&served->lock);
    return has_ring ? TW_OK : twi_no_memory();
}

static tw_status parse_event_id(const char *text, int64_t *tick) {
    char *end;
    errno = 0;
    *tick = strtoll(text, &end, 10);
    if (*end || errno || *tick < -1) {
        return tw_fail(TW_INVALID, "Last-Event-ID is a tick from -1 on, not \"%.100s\"", text);
    }
    return TW_OK;
}

tw_status twi_events_open(twi_served *served, twi_actor *actor, const char *last_event_id,
                          tw_events **events) {
    tw_events made = {.is_resumed = last_event_id && *last_event_id};
    int64_t last_seen = INT64_MAX;
    if (made.is_resumed) {
        TW_TRY(parse_event_id(last_event_id, &last_seen));
    }
    TW_TRY(begin_ring(served));
    twi_view *view;
    TW_TRY(twi_present(served, &view));
    made.present = (twi_tick_event){twi_view_tick(view), (int64_t)tw_entity_count(view->world), 0};
    made.next_tick = made.present.tick;
    twi_view_release(view);
    /* Otherwise the client is new, or saw ticks that a crash has since taken back. */
    if (last_seen <= made.present.tick) {
        made.present.tick = NO_TICK;
        made.next_tick = last_seen + 1;
    }
    *events = malloc(sizeof **events);
    if (!*events) {
        return twi_no_memory();
    }
    made.served = twi_served_hold(served);
    made.actor = twi_actor_hold(actor);
    **events = made;
    return TW_OK;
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

/* ---- Finding the next events ---- */

/* Events of consecutive ticks, from the stream's next one on. */
typedef struct ready_events {
    twi_tick_event items[BACKLOG];
    size_t count;
    int64_t missing; /* if there are none: how many ticks have run that the ring lacks */
} ready_events;

/* With the world's lock held. NULL if it is not at hand. */
static const twi_tick_event *find_event(const tw_events *events, int64_t tick) {
    const twi_tick_event *event =
        tick == events->present.tick ? &events->present : &events->served->events[tick % BACKLOG];
    return event->tick == tick ? event : NULL;
}

/* Waits a little if there is nothing to send, and copies what the ring has. */
static void read_ring(tw_events *events, uint32_t milliseconds, ready_events *ready) {
    twi_served *served = events->served;
    twi_mutex_lock(&served->lock);
    served->is_watched = true;
    if (events->next_tick >= served->tick) {
        twi_wait_at_most(&served->changed, &served->lock, milliseconds * UINT64_C(1000000));
    }
    int64_t tick = events->next_tick;
    if (served->tick - tick > BACKLOG) {
        tick = served->tick - BACKLOG;
        events->next_tick = events->is_resumed ? events->next_tick : tick;
    }
    while (tick < served->tick && !find_event(events, tick)) {
        tick++;
    }
    ready->missing = tick - events->next_tick;
    const twi_tick_event *event;
    while (!ready->missing && tick < served->tick && (event = find_event(events, tick++))) {
        ready->items[ready->count++] = *event;
    }
    twi_mutex_unlock(&served->lock);
}

/* An import is in the log too, but no tick applies it. */
static tw_status count_command(const twi_command_row *command, void *user) {
    ready_events *ready = user;
    if (command->result && strcmp(command->type, "import") != 0) {
        ready->items[command->applied_tick - ready->items[0].tick].commands_applied++;
    }
    return TW_OK;
}

static tw_status count_commands(twi_served *served, ready_events *ready) {
    tw_store *store = served->service->store;
    TW_TRY(twi_sync_served(served)); /* outcomes reach the log with their tick */
    int64_t ticks[] = {ready->items[0].tick, ready->items[ready->count - 1].tick};
    return twi_read_latest_commands(store, served->id.text, INT64_MAX, ticks,
                                    (twi_command_visitor){count_command, ready});
}

static tw_status add_past_event(const tw_events *events, ready_events *ready) {
    int64_t tick = events->next_tick + (int64_t)ready->count;
    twi_view *view;
    twi_account_be_sparing(twi_is_confined(events->actor));
    tw_status status = twi_read_tick(events->served, tick, &view);
    twi_account_be_sparing(false);
    TW_TRY(status);
    ready->items[ready->count++] = (twi_tick_event){tick, (int64_t)tw_entity_count(view->world), 0};
    twi_view_release(view);
    return TW_OK;
}

/* Makes the first few of the missing events again, from the world's history. */
static tw_status read_history(const tw_events *events, ready_events *ready) {
    twi_served *used; /* a stream alone does not keep its world in use */
    TW_TRY(twi_find_world(events->served->service, events->served->id.text, &used));
    twi_watch watch = {.actor = events->actor, .served = used}; /* reading may replay ticks */
    twi_begin_watch(&watch);
    uint64_t began = twi_nanoseconds();
    tw_status status;
    do {
        status = add_past_event(events, ready);
    } while (status == TW_OK && ready->count < twi_min(BACKLOG, (size_t)ready->missing) &&
             twi_nanoseconds() - began < CATCH_UP_NANOSECONDS);
    twi_end_watch(&watch);
    if (ready->count > 0) {
        status = count_commands(used, ready);
    }
    twi_leave_world(used);
    return status;
}

/* How many of the missing ticks, one at least, are not in this world's own history. */
static int64_t count_lost(const tw_events *events, int64_t missing) {
    int64_t first, last;
    twi_tick_range(events->served, &first, &last);
    first = first > events->served->forked_at ? first : events->served->forked_at + 1;
    int64_t lost = first - events->next_tick;
    return lost < 1 ? 1 : lost < missing ? lost : missing;
}

/* ---- Sending them ---- */

static void put_gap(twi_writer *out, tw_events *events, int64_t count) {
    int64_t from = events->next_tick, to = from + count - 1;
    twi_print(out,
              "id: %" PRId64 "\nevent: gap\ndata: {\"world_id\":\"%s\",\"from\":%" PRId64
              ",\"to\":%" PRId64 "}\n\n",
              to, events->served->id.text, from, to);
    events->next_tick += count;
}

static void put_tick(twi_writer *out, tw_events *events, const twi_tick_event *event) {
    twi_print(out,
              "id: %" PRId64 "\nevent: tick\ndata: {\"world_id\":\"%s\",\"tick\":%" PRId64
              ",\"entity_count\":%" PRId64 ",\"commands_applied\":%" PRId64 "}\n\n",
              event->tick, events->served->id.text, event->tick, event->entity_count,
              event->commands_applied);
    events->next_tick++;
}

tw_status tw_events_next(tw_events *events, uint32_t milliseconds, tw_bytes *text) {
    twi_served *served = events->served;
    ready_events ready = {.count = 0};
    do {
        if (served->removed || served->service->interrupted ||
            twi_check_actor(events->actor) != TW_OK) {
            return tw_fail(TW_STOPPED, "the stream of events has ended");
        }
        uint32_t slice = (uint32_t)twi_min(milliseconds, NAP_MILLISECONDS);
        milliseconds -= slice;
        read_ring(events, slice, &ready);
    } while (ready.count == 0 && ready.missing == 0 && milliseconds > 0);

    twi_writer out = {.bytes = text};
    if (ready.missing > 0) {
        bool is_own = events->next_tick > served->forked_at;
        tw_status status = is_own ? read_history(events, &ready) : TW_NOT_FOUND;
        if (status == TW_NOT_FOUND && ready.count == 0) {
            put_gap(&out, events, count_lost(events, ready.missing));
        } else if (status != TW_OK) {
            return status;
        }
    }
    for (size_t i = 0; i < ready.count; i++) {
        put_tick(&out, events, &ready.items[i]);
    }
    return out.status;
}
