/* Streams of a world's ticks. The world writes a ring and never waits for those who read it. A
 * client that comes back gets what the ring no longer has from the world's history. */
#ifndef TWI_SERVICE_WORLDS_EVENTS_H
#define TWI_SERVICE_WORLDS_EVENTS_H

#include "service/worlds/served.h"

/* It takes over the actor's place among its requests in progress. `last_event_id` is as in
 * tw_request. */
tw_status twi_events_open(twi_served *served, twi_actor *actor, const char *last_event_id,
                          tw_events **events);
void twi_events_close(tw_events **events);

/* With the world's lock held, as a tick is published. */
void twi_note_tick(twi_served *served, int64_t tick, size_t entity_count, size_t commands_applied);

#endif
