/* A network is the links that have one component. This finds an entity's links in a network, and
 * makes and cuts them so that no pair is linked twice. */
#ifndef TWI_ECS_ENTITY_NETWORK_H
#define TWI_ECS_ENTITY_NETWORK_H

#include "base/memory.h"
#include "tickwood/link.h"

/* Which of an entity's links are meant. */
typedef enum twi_ways { TWI_OUTGOING = 1, TWI_INCOMING, TWI_BOTH_WAYS } twi_ways;

/* A link, as one of its ends sees it. */
typedef struct twi_tie {
    tw_entity other, link;
} twi_tie;

typedef TWI_ARRAY(twi_tie) twi_ties;

/* Appends an entity's ties to others, ordered by the id of `other` and then by `link`. Dormant
 * links make none. */
tw_status twi_gather_ties(const tw_world *world, tw_key network, tw_entity entity, twi_ways ways,
                          const tw_allocator *allocator, twi_ties *ties);

void twi_sort_ties(twi_tie *ties, size_t count);

/* The link between the two, or 0. Should there be several, the one with the lowest handle. */
tw_entity twi_find_link(const tw_world *world, tw_key network, tw_entity entity, twi_ways ways,
                        tw_entity other);

/* These two make their change at once, and do not settle. `values` are a TwLink and then the
 * network's component. With a dead end, or a pair that is as it should be, they do nothing. */
tw_status twi_link_pair(tw_world *world, const tw_value values[2], twi_ways ways);
tw_status twi_unlink_pair(tw_world *world, const tw_value values[2], twi_ways ways);

#endif
