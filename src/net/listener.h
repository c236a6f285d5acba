/* Predicted events. A listener remembers what it has been told of the ticks that are not confirmed.
 * A rewind puts those in doubt. Each event of the rerun then first tries to be one of them, and is
 * told only if it is none. What is still in doubt when no tick could raise it any more is
 * cancelled. */
#ifndef TWI_NET_LISTENER_H
#define TWI_NET_LISTENER_H

#include "base/memory.h"
#include "tickwood/rollback.h"

typedef struct twi_notice {
    int64_t told;   /* the tick that the listener was given, or TWI_NO_TICK */
    int64_t raised; /* the tick that has it as things stand, or TWI_NO_TICK while it is in doubt */
    struct twi_resource *event;
} twi_notice;

typedef struct twi_listener {
    const tw_type *type; /* the family's own */
    void (*hear)(int64_t tick, const void *event, bool cancelled, void *user);
    void *user;
    int64_t next; /* the first tick whose events it has not read */
    TWI_ARRAY(twi_notice) notices;
} twi_listener;

/* For a rewind after which `tick` and all later ones run again. */
void twi_doubt_events(tw_session *session, int64_t tick);

/* Tells of the new events in the ticks that have run. */
tw_status twi_tell_events(tw_session *session);

/* Forgets what is confirmed, and cancels what can no longer come. In a session that is `resting`,
 * with all its ticks confirmed, nothing more can. */
void twi_close_events(tw_session *session, bool resting);

void twi_free_listeners(tw_session *session);

#endif
