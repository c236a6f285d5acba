/* The filter for entities whose values changed since another world. */
#ifndef TWI_ECS_QUERY_CHANGED_H
#define TWI_ECS_QUERY_CHANGED_H

#include "ecs/query/cursor.h"

/* Whether `then` shares the memory of all that a query gives in the chunk of a row. The rows are
 * those of an archetype or of a sparse set. */
bool twi_surely_unchanged(const tw_world *now, const tw_world *then, const twi_match *match,
                          const tw_archetype *rows, size_t row);

bool twi_entity_changed(const tw_world *now, const tw_world *then, const twi_match *match,
                        tw_entity entity);

/* Narrows the chunk's rows to the first run of them that changed; false if none did. */
bool twi_narrow_to_changed(const twi_cursor *cursor, tw_chunk *chunk);

#endif
