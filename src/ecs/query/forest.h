/* The forest is all of a world's trees in one list, parents first, from which tw_list_parents_first
 * picks a query's matches. It is not state. A live world keeps it in its cache until the links
 * between parents and children change; any other makes one for each call. */
#ifndef TWI_ECS_QUERY_FOREST_H
#define TWI_ECS_QUERY_FOREST_H

#include "ecs/world.h"

/* False if the world would use a forest in which some parent is not that of its child. */
bool twi_is_forest_right(const tw_world *world);

void twi_free_forest(tw_world *world);

#endif
