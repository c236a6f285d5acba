/* The forest is all of a world's trees in one list, parents first, from which tw_list_parents_first
 * picks a query's matches. It is not state. A live world keeps one in its cache, and brings it up
 * to date from the blocks of links that have changed; any other world makes one for each call. */
#ifndef TWI_ECS_QUERY_FOREST_H
#define TWI_ECS_QUERY_FOREST_H

#include "ecs/world.h"

/* An id that is in a tree, or once was. The others here are numbers of vertices, or 0. */
typedef struct twi_vertex {
    tw_entity entity;
    uint64_t order; /* among its siblings */
    uint32_t parent;
    uint32_t first_child;
    uint32_t next;
    uint32_t previous; /* for the first sibling, the last */
} twi_vertex;

enum { TWI_IN_TREE = 1, TWI_HAS_UNSORTED_CHILDREN = 2 };

/* One archetype of links to parents. While its columns are held, a write replaces their blocks. */
typedef struct twi_link_rows {
    twi_column *ends;
    twi_column *orders; /* NULL unless they are attached */
    size_t count;
} twi_link_rows;

/* All zero is empty. */
typedef struct twi_forest {
    TWI_ARRAY(tw_entity) entities; /* the list */
    TWI_ARRAY(tw_entity) parents;

    TWI_ARRAY(twi_vertex) vertices;
    TWI_ARRAY(uint8_t) flags;    /* of each vertex */
    TWI_ARRAY(uint32_t) numbers; /* of the vertices, by the index of a home id */
    twi_map other_numbers;       /* by id, for other domains */
    uint32_t first_id;
    uint8_t domain_bits;
    TWI_ARRAY(twi_link_rows) sources; /* what it was made from */
} twi_forest;

/* 0 if it has no vertex. */
TW_INLINE uint32_t twi_vertex_number(const twi_forest *forest, tw_entity entity) {
    uint32_t index = tw_entity_id(entity) - forest->first_id;
    if (TWI_LIKELY(index < forest->numbers.count)) {
        return forest->numbers.items[index];
    }
    const twi_map_entry *entry = twi_map_find(&forest->other_numbers, tw_entity_id(entity));
    return entry ? (uint32_t)entry->number : 0;
}

/* Points `forest` at the world's own, or else fills in the empty one that it points at. */
tw_status twi_find_forest(const tw_world *world, twi_forest **forest);
void twi_clear_forest(const tw_world *world, twi_forest *forest);

/* False if the world would use a forest in which some parent is not that of its child. */
bool twi_is_forest_right(const tw_world *world);

void twi_free_forest(tw_world *world);

#endif
