/* How large the parts of a state are, for a store that must know before it takes a tick. */
#ifndef TWI_SIM_WEIGHT_H
#define TWI_SIM_WEIGHT_H

#include "tickwood/world.h"

/* Roughly the bytes of text and lists that the state keeps alive. */
size_t twi_text_weight(const tw_world *world);

/* Roughly the most bytes that the remainder could take, its types and processors aside. */
uint64_t twi_remainder_weight(const tw_world *world);

typedef struct twi_heavy_field {
    const tw_type *type;
    const tw_field *field;
} twi_heavy_field;

/* Finds a field that has more than `most` bytes in one run of TW_CHUNK_ROWS rows. An item of an
 * array or a list counts as `least_item` bytes if it is smaller. The rows are read only in a world
 * with a text or a list long enough to matter. */
bool twi_find_heavy_field(const tw_world *world, uint64_t most, size_t least_item,
                          twi_heavy_field *found);

#endif
