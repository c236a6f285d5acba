/* Reading through a chunk processor's copies. A processor whose query is a join may work on copies
 * of its rows, which are written back afterwards. Until then a read by handle must find the copy.
 * So the pass hides the directories of the types that it writes in copies, and reads of those come
 * here. */
#ifndef TWI_ECS_ENTITY_COPIES_H
#define TWI_ECS_ENTITY_COPIES_H

#include "ecs/query/join.h"

typedef struct twi_copies {
    const twi_join *join;
    const tw_chunk *chunk;
    const uint16_t *picked; /* the chunk's rows in their source, ascending, less some constant */
    uint32_t written;       /* a bit for each term */
} twi_copies;

/* Sets the copies that this thread is working on, which may be NULL, and returns the last. */
const twi_copies *twi_swap_copies(const twi_copies *copies);

/* NULL unless this thread has a written copy of that value. */
const void *twi_find_copy(const tw_world *world, tw_entity entity, tw_key key);

#endif
