/* Where a state keeps its typed events: a list for each type, sorted by name. A list has the events
 * of the tick that is running or ran last, and after them those that wait for the next. An empty
 * list is not state. sim/events.c decides which tick an event is for. */
#ifndef TWI_ECS_EVENT_LIST_H
#define TWI_ECS_EVENT_LIST_H

#include "ecs/world.h"

enum { TWI_MOST_EVENT_BYTES = 1 << 30 }; /* in one list; a tag counts as a byte */

typedef struct twi_event_list {
    twi_object object;
    const tw_type *type;
    struct twi_event_array *array; /* which owns the values */
    uint8_t *values;
    size_t count; /* the waiting ones included */
    size_t waiting;
} twi_event_list;

static inline const twi_event_list *twi_event_list_at(const twi_vector *events, size_t index) {
    return events->items[index];
}

/* NULL if there is none. */
const twi_event_list *twi_find_events(const twi_state *state, tw_key key);

/* Adds `count` events of one of the world's own types, and gives the place that the caller must
 * fill. Earlier values do not move. Once some wait, all later ones must. */
tw_status twi_append_events(tw_world *world, const tw_type *type, size_t count, bool waits,
                            uint8_t **place);

/* Takes back the events that were just appended. */
void twi_retract_events(tw_world *world, tw_key key, size_t count);

/* Removes a list that exists. */
tw_status twi_drop_events(tw_world *world, tw_key key);

/* Forgets the last tick's events, and makes those that waited this tick's. */
tw_status twi_turn_events_over(tw_world *world);

#endif
