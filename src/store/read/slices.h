/* Giving a world the rows of a tick's slices: all of them, some of their columns, or one entity's.
 */
#ifndef TWI_STORE_READ_SLICES_H
#define TWI_STORE_READ_SLICES_H

#include "store/read/loader.h"

typedef struct twi_slice_reading {
    twi_loader *loader;
    const twi_window_tick *tick;
    tw_world *world; /* which has the tick's remainder, or its types */
    bool is_part;    /* only the loader's columns are wanted */

    bool has_spared;  /* a column was left out, and has zeros */
    bool is_in_doubt; /* a slice could not be vouched for */
} twi_slice_reading;

/* The caller finishes the rows. */
tw_status twi_read_slices(twi_slice_reading *all);

/* Only the loader's entity, if it was alive, in a world that has only types. */
tw_status twi_read_entity(twi_slice_reading *all);

#endif
