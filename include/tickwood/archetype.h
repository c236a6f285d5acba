/* Direct, read-only access to archetypes and their chunks. An archetype holds the entities that
 * have exactly one set of types, not counting sparse ones. Everything here is good until its world
 * next changes. */
#ifndef TICKWOOD_ARCHETYPE_H
#define TICKWOOD_ARCHETYPE_H

#include "query.h"

TW_BEGIN_C

typedef struct tw_archetype tw_archetype;

/* Set `count` to the number of matches that hold entities, and write the first `capacity` of them
 * in order. The chunks' columns follow the query's terms, which must not be written ones. No
 * archetype decides a sparse term, so for tw_list_archetypes one is TW_INVALID. */
TW_API tw_status tw_list_archetypes(const tw_world *world, const tw_query *query,
                                    const tw_archetype **archetypes, size_t capacity,
                                    size_t *count);
TW_API tw_status tw_list_chunks(const tw_world *world, const tw_query *query, tw_chunk *chunks,
                                size_t capacity, size_t *count);

/* NULL if the entity is dead. `row` may be NULL. */
TW_API const tw_archetype *tw_archetype_of(const tw_world *world, tw_entity entity, size_t *row);

/* The types, tags included, sorted by name. */
TW_API const tw_type *const *tw_archetype_types(const tw_archetype *archetype, size_t *count);

TW_API size_t tw_archetype_rows(const tw_archetype *archetype);

/* Rows in every chunk but the last: a power of two, at most TW_CHUNK_ROWS. */
TW_API size_t tw_archetype_chunk_rows(const tw_archetype *archetype);

/* One chunk's handles, or its values of the type at `type_index`; NULL for a tag, a stable type or
 * an index past the end. Between two snapshots that are both held, the same pointer proves the same
 * number of rows with the same values. Different pointers prove nothing. */
TW_API const tw_entity *tw_archetype_entities(const tw_archetype *archetype, size_t chunk);
TW_API const void *tw_archetype_values(const tw_archetype *archetype, size_t type_index,
                                       size_t chunk);

/* Copies the values of any range of rows, for stable types too. */
TW_API tw_status tw_read_rows(const tw_world *world, const tw_archetype *archetype,
                              size_t type_index, size_t first_row, size_t count, void *values);

TW_END_C
#endif
