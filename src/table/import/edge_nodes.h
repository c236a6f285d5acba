/* Finds the entities that an edge list names by their keys, and makes those that are missing if the
 * import is to. A key is a field's bytes with zeros after them, so any fits where a text does. */
#ifndef TWI_TABLE_IMPORT_EDGE_NODES_H
#define TWI_TABLE_IMPORT_EDGE_NODES_H

#include "base/map.h"
#include "tickwood/entity.h"
#include "tickwood/import.h"

/* Start from {import, world, .places.allocator}. */
typedef struct twi_node_index {
    tw_import *import;
    tw_world *world;
    twi_map places; /* from a key's hash to its place in `nodes`, plus 1 */
    TWI_ARRAY(struct twi_keyed_node) nodes;
    TWI_ARRAY(tw_value) new_node;
} twi_node_index;

/* For each entity that has the key's component. */
tw_status twi_index_node(twi_node_index *index, tw_entity entity);

/* Fails unless just one entity has the key. */
tw_status twi_find_node(twi_node_index *index, tw_text key, tw_entity *entity);

void twi_free_node_index(twi_node_index *index);

#endif
