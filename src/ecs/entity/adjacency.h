/* An adjacency gives entities' ties in one network, quickly. At first it follows the lists of
 * link.c. Once that has cost about as much as a table of all the ties would, it makes the table,
 * and uses that until the links change. The answers are the same either way.
 *
 * It is not state. A world keeps those that its processors use, and no copy of it has them. */
#ifndef TWI_ECS_ENTITY_ADJACENCY_H
#define TWI_ECS_ENTITY_ADJACENCY_H

#include "ecs/entity/network.h"
#include "ecs/world.h"

/* Start from {network, ways}. */
typedef struct twi_adjacency {
    tw_key network;
    twi_ways ways;
    bool is_checked; /* clear it whenever the links may have changed */
    struct twi_adjacency *next;

    twi_ties gathered; /* the last answer from the lists */
    size_t followed;   /* how many links and entities that has cost since the last table */

    /* The table. It holds the TwLink columns that it was made from, so any change replaces them. */
    TWI_ARRAY(twi_column *) columns;
    TWI_ARRAY(uint32_t) starts; /* of each home id's ties, and then their end */
    twi_ties ties;
    uint32_t first_id;
} twi_adjacency;

/* The one that a live world keeps; NULL when out of memory. */
twi_adjacency *twi_adjacency_of(tw_world *world, tw_key network, twi_ways ways);

/* Both take any world of the family. The second frees all that the world keeps. */
void twi_close_adjacency(const tw_world *world, twi_adjacency *adjacency);
void twi_free_adjacencies(tw_world *world);

tw_status twi_find_ties_slowly(twi_adjacency *adjacency, const tw_world *world, tw_entity entity,
                               const twi_tie **ties, size_t *count);

/* As twi_gather_ties. The ties last until the next call. */
static inline tw_status twi_find_ties(twi_adjacency *adjacency, const tw_world *world,
                                      tw_entity entity, const twi_tie **ties, size_t *count) {
    size_t index = tw_entity_id(entity) - world->state.first_id;
    if (!adjacency->is_checked || index + 1 >= adjacency->starts.count ||
        !twi_find(&world->state, entity)) {
        return twi_find_ties_slowly(adjacency, world, entity, ties, count);
    }
    const uint32_t *start = &adjacency->starts.items[index];
    *ties = adjacency->ties.items + start[0];
    *count = start[1] - start[0];
    return TW_OK;
}

/* How many ties of later entities lie after the end of the last answer. */
static inline size_t twi_ties_after(const twi_adjacency *adjacency, const twi_tie *end) {
    bool is_in_table =
        adjacency->ties.count > 0 && (adjacency->gathered.count == 0 ||
                                      end != adjacency->gathered.items + adjacency->gathered.count);
    return is_in_table ? (size_t)(adjacency->ties.items + adjacency->ties.count - end) : 0;
}

#endif
