/* One numeric column of a world's entities, read as doubles a batch at a time. */
#ifndef TWI_SERVICE_ROUTES_NUMBERS_H
#define TWI_SERVICE_ROUTES_NUMBERS_H

#include "tickwood/tickwood.h"

enum { TWI_NUMBER_BATCH = 1024 };

typedef enum twi_number_source {
    TWI_OF_IDS,
    TWI_OF_FIELD,    /* NaN for an entity that lacks it */
    TWI_OF_PRESENCE, /* 1 if the entity has the component, and otherwise 0 */
    TWI_OF_NOTHING   /* all NaN */
} twi_number_source;

typedef struct twi_number_column {
    twi_number_source source;
    const tw_type *type;
    const tw_field *field;
} twi_number_column;

typedef tw_status twi_number_taker(void *user, const double *numbers, size_t count);

/* Gives `take` the column for the listed entities, at most a batch at once. A NULL list is all of
 * them in the world's own order, which is several times quicker. */
tw_status twi_read_numbers(const tw_world *world, const tw_bytes *entities,
                           const twi_number_column *column, twi_number_taker *take, void *user);

#endif
