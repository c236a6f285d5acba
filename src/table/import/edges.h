/* An import whose rows are links of a network, and not new agents. Two columns name the ends by a
 * key, which is a field of theirs, and the rest are the links' data. The keys wait in the batches
 * like any other values, and are looked up in the world only at the end. */
#ifndef TWI_TABLE_IMPORT_EDGES_H
#define TWI_TABLE_IMPORT_EDGES_H

#include "base/memory.h"
#include "tickwood/import.h"

/* The import's two parts. */
enum { TWI_ENDS_PART, TWI_DATA_PART };

typedef struct twi_edge_list {
    const tw_type *network; /* NULL unless the table is an edge list */
    bool is_directed;
    const tw_field *key; /* NULL for entity_id */
    /* The key's component, and then the others that new nodes get. */
    TWI_ARRAY(const tw_type *) node_types;
    bool adds_nodes;
    tw_type ends; /* a pair of keys, which poses as TwLink */
    tw_field end_fields[2];
    bool has_attributes; /* the data is written as networkx does: {'weight': 3} */
    size_t new_nodes, repeats;
} twi_edge_list;

/* Takes the options `network`, `key`, `add_nodes` and `with`. */
tw_status twi_prepare_edges(tw_import *import, const tw_import_options *options);

/* Once the columns have their roles: both ends must be among them. */
tw_status twi_check_end_columns(const tw_import *import);

/* Makes the links of a table that has been read, all or none. `links` is NULL, or has room for each
 * row's. */
tw_status twi_link_edge_rows(tw_import *import, tw_world *world, tw_entity *links);

#endif
