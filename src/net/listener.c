#include "net/listener.h"

#include "ecs/resource.h"
#include "ecs/types/value.h"
#include "net/session.h"
#include "tickwood/events.h"

enum { MOST_DRIFT = 2 }; /* ticks by which a rerun may move an event */

tw_status tw_session_listen(tw_session *session, const tw_type *type,
                            void (*hear)(int64_t tick, const void *event, bool cancelled,
                                         void *user),
                            void *user) {
    TW_TRY(twi_check_idle(session));
    if (!hear) {
        return tw_fail(TW_INVALID, "a listener needs a function");
    }
    TW_TRY(twi_intern(session->world->family, type, &type));
    TW_TRY(twi_check_agrees(session->world, type));
    for (size_t i = 0; i < session->listeners.count; i++) {
        if (session->listeners.items[i].type->key == type->key) {
            return tw_fail(TW_EXISTS, "the session has a listener to %s already", type->name);
        }
    }
    TW_TRY(TWI_RESERVE(session->allocator, &session->listeners, 1));
    session->listeners.items[session->listeners.count++] =
        (twi_listener){type, hear, user, .next = session->confirmed + 1};
    return TW_OK;
}

static void release_notice(const tw_session *session, const twi_notice *notice) {
    twi_release_blobs(notice->event->type, notice->event->value);
    twi_release(session->world->heap.pool, notice->event);
}

static void keep_first_notices(const tw_session *session, twi_listener *listener, size_t count) {
    while (listener->notices.count > count) {
        release_notice(session, &listener->notices.items[--listener->notices.count]);
    }
}

void twi_free_listeners(tw_session *session) {
    for (size_t i = 0; i < session->listeners.count; i++) {
        keep_first_notices(session, &session->listeners.items[i], 0);
        TWI_ARRAY_FREE(session->allocator, &session->listeners.items[i].notices);
    }
    TWI_ARRAY_FREE(session->allocator, &session->listeners);
}

void twi_doubt_events(tw_session *session, int64_t tick) {
    for (size_t i = 0; i < session->listeners.count; i++) {
        twi_listener *listener = &session->listeners.items[i];
        listener->next = tick < listener->next ? tick : listener->next;
        for (size_t n = 0; n < listener->notices.count; n++) {
            if (listener->notices.items[n].raised >= tick) {
                listener->notices.items[n].raised = TWI_NO_TICK;
            }
        }
    }
}

/* Appends a notice, not yet told, for each event of the ticks that the listener has not read. */
static tw_status read_events(const tw_session *session, twi_listener *listener) {
    const tw_type *type = listener->type;
    for (int64_t tick = listener->next; tick < session->ran; tick++) {
        size_t count;
        const uint8_t *events =
            tw_events_key(twi_frame_of(session, tick)->state, type->key, &count);
        TW_TRY(TWI_RESERVE(session->allocator, &listener->notices, count));
        for (size_t i = 0; i < count; i++) {
            twi_resource *event = twi_resource_new(session->world->heap.pool, type,
                                                   events ? events + i * type->size : NULL);
            if (!event) {
                return TW_NO_MEMORY;
            }
            twi_retain_blobs(type, event->value);
            listener->notices.items[listener->notices.count++] =
                (twi_notice){TWI_NO_TICK, tick, event};
        }
    }
    return TW_OK;
}

static bool may_be(const twi_notice *old, const twi_notice *fresh, int64_t drift) {
    return old->raised == TWI_NO_TICK && old->told >= fresh->raised - drift &&
           old->told <= fresh->raised + drift &&
           twi_values_equal(old->event->type, old->event->value, fresh->event->value);
}

/* Pairs fresh notices with the first `known`, and marks them told. A rerun mostly keeps the order,
 * so each search starts where the last one ended. */
static void recognise(twi_listener *listener, size_t known, size_t *doubted, int64_t drift) {
    twi_notice *notices = listener->notices.items;
    size_t at = 0;
    for (size_t i = known; *doubted > 0 && i < listener->notices.count; i++) {
        for (size_t tries = 0; notices[i].told == TWI_NO_TICK && tries < known; tries++) {
            if (may_be(&notices[at], &notices[i], drift)) {
                notices[at].raised = notices[i].raised;
                notices[i].told = notices[at].told;
                --*doubted;
            }
            at = at + 1 < known ? at + 1 : 0;
        }
    }
}

static void call(const twi_listener *listener, const twi_notice *notice, bool cancelled) {
    const void *event = listener->type->size > 0 ? notice->event->value : NULL;
    listener->hear(notice->told, event, cancelled, listener->user);
}

static tw_status tell(const tw_session *session, twi_listener *listener) {
    size_t known = listener->notices.count;
    tw_status status = read_events(session, listener);
    if (status != TW_OK) {
        keep_first_notices(session, listener, known);
        return status;
    }
    listener->next = session->ran;

    twi_notice *notices = listener->notices.items;
    size_t doubted = 0;
    for (size_t i = 0; i < known; i++) {
        doubted += notices[i].raised == TWI_NO_TICK;
    }
    for (int64_t drift = 0; drift <= MOST_DRIFT; drift++) {
        recognise(listener, known, &doubted, drift);
    }
    size_t kept = known;
    for (size_t i = known; i < listener->notices.count; i++) {
        if (notices[i].told != TWI_NO_TICK) {
            release_notice(session, &notices[i]);
            continue;
        }
        notices[i].told = notices[i].raised;
        call(listener, &notices[i], false);
        notices[kept++] = notices[i];
    }
    listener->notices.count = kept;
    return TW_OK;
}

tw_status twi_tell_events(tw_session *session) {
    for (size_t i = 0; i < session->listeners.count; i++) {
        TW_TRY(tell(session, &session->listeners.items[i]));
    }
    return TW_OK;
}

static void close_notices(const tw_session *session, twi_listener *listener, bool resting) {
    size_t kept = 0;
    for (size_t i = 0; i < listener->notices.count; i++) {
        twi_notice notice = listener->notices.items[i];
        bool is_doubted = notice.raised == TWI_NO_TICK;
        int64_t last_chance = is_doubted ? notice.told + MOST_DRIFT : notice.raised;
        if (last_chance > session->confirmed && !resting) {
            listener->notices.items[kept++] = notice;
            continue;
        }
        if (is_doubted) {
            call(listener, &notice, true);
        }
        release_notice(session, &notice);
    }
    listener->notices.count = kept;
}

void twi_close_events(tw_session *session, bool resting) {
    for (size_t i = 0; i < session->listeners.count; i++) {
        close_notices(session, &session->listeners.items[i], resting);
    }
}
