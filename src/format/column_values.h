/* What the writers of columnar files are given. */
#ifndef TWI_FORMAT_COLUMN_VALUES_H
#define TWI_FORMAT_COLUMN_VALUES_H

#include "tickwood/type.h"

/* One column's values for some rows; never for none. Items are packed as in memory, a bool to a
 * byte, and may be unaligned. */
typedef struct twi_values {
    size_t rows;
    const uint8_t *items;
    /* Text and lists: rows + 1 positions in `items`, counted in items (bytes, for text) from 0. */
    const uint32_t *offsets;
    /* Only the first row is given, and all are the same. Only world_id, run_id and tick, which are
     * then `alone`, and is_active, which has a second such block if there are inactive rows. */
    bool constant;
    bool alone;  /* the only block of its column in this batch */
    bool packed; /* of many small ticks, so it repeats itself, and is `alone` */
    bool runs;   /* a packed world_id, run_id or tick: long runs of one value */
} twi_values;

#endif
