/* The filter for entities whose values changed since another world. */
#ifndef TWI_ECS_QUERY_CHANGED_H
#define TWI_ECS_QUERY_CHANGED_H

#include "ecs/query/cursor.h"

/* Narrows the chunk's rows to the first run of them that changed; false if none did. */
bool twi_narrow_to_changed(const twi_cursor *cursor, tw_chunk *chunk);

#endif
