/* Raising and reading typed events. ecs/event_list.h keeps them. In a pass each thread collects its
 * own, with their origins, and they join the world's lists in order when the pass ends. */
#ifndef TWI_SIM_EVENTS_H
#define TWI_SIM_EVENTS_H

#include "ecs/world.h"

struct tw_worker;

/* The events of one type that one thread has raised. */
typedef struct twi_raised {
    const tw_type *type; /* the family's copy */
    TWI_ARRAY(uint64_t) origins;
    TWI_ARRAY(uint8_t) values;
} twi_raised;

/* Appends all threads' events of each type that this thread is the first to have. */
tw_status twi_merge_events(const struct tw_worker *worker);
void twi_free_raised(struct tw_worker *worker);

#endif
