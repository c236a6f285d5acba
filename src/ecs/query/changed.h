/* The filter for entities whose values changed since another world. */
#ifndef TWI_ECS_QUERY_CHANGED_H
#define TWI_ECS_QUERY_CHANGED_H

#include "ecs/query/cursor.h"

/* Narrows the chunk's rows to the first run of them that changed; false if none did. */
bool twi_narrow_to_changed(const twi_cursor *cursor, tw_chunk *chunk);

/* Whether a chunk of two archetypes with the same types is the very same memory, in one column. */
static inline bool twi_same_block(const twi_column *a, const twi_column *b, size_t chunk) {
    return a && b && chunk < a->count && chunk < b->count && a->blocks[chunk] == b->blocks[chunk];
}

#endif
