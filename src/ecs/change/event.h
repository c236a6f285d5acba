/* Events are queued before a change is made, while it can still be called off, and delivered after.
 */
#ifndef TWI_ECS_CHANGE_EVENT_H
#define TWI_ECS_CHANGE_EVENT_H

#include "ecs/world.h"
#include "tickwood/observer.h"

/* What is about to happen to one entity. */
typedef struct twi_happening {
    tw_entity entity;
    const tw_archetype *from; /* NULL for a spawn */
    const twi_shape *to;      /* NULL for a despawn */
    const tw_value *values;   /* being added or set */
    size_t value_count;
    tw_key removed; /* a sparse type that it is to lose, or 0 */
} twi_happening;

/* Queues all of its events, or none. */
tw_status twi_queue_events(tw_world *world, const twi_happening *happening);

/* Drops the events after `last`, or all of them if it is NULL. */
void twi_cancel_events(tw_world *world, struct twi_event *last);

void twi_deliver_events(tw_world *world);

/* While an observer hears of an attached child's death, the parent that it had; otherwise 0. */
tw_entity twi_parent_in_event(const tw_world *world, tw_entity child);

#endif
