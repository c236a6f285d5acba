/* A pin holds the sorted matches of a query that is being read page by page, and their state. */
#ifndef TWI_SERVICE_WORLDS_PIN_H
#define TWI_SERVICE_WORLDS_PIN_H

#include "service/service.h"
#include "service/worlds/view.h"

enum { TWI_PINS = 4 }; /* that a world keeps */

typedef struct twi_pin {
    uint64_t key;
    twi_view *view;
    tw_bytes entities, columns;
    twi_account *account; /* from which `set_aside` was taken, or NULL */
    uint64_t set_aside;
} twi_pin;

/* Moves the world's pin with that key, if there is one, to an empty `pin`. */
void twi_take_pin(twi_served *served, uint64_t key, twi_pin *pin);

/* Leaves in `pin` the one that made way, which may be empty. */
void twi_keep_pin(twi_served *served, twi_pin *pin);

void twi_pin_free(twi_pin *pin);

#endif
