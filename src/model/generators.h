/* Random graphs. Nodes are numbered from 0, no node is linked to itself, and no pair twice. */
#ifndef TWI_MODEL_GENERATORS_H
#define TWI_MODEL_GENERATORS_H

#include "base/memory.h"
#include "tickwood/random.h"

typedef struct twi_edge {
    uint32_t source, target;
} twi_edge;

/* Start with no edges. The caller frees them, even after a failure. */
typedef struct twi_graph {
    const tw_allocator *allocator;
    tw_rng rng;
    uint32_t nodes;
    TWI_ARRAY(twi_edge) edges;
} twi_graph;

/* Gilbert's graph, in which each pair is linked with that chance. If it is directed, each pair has
 * a chance in each direction. */
tw_status twi_generate_random(twi_graph *graph, double chance, bool is_directed);

/* Watts and Strogatz's: a ring in which each node is linked to the `degree` nearest, after which
 * each link moves its target with the chance `rewire`. The degree is even, and below `nodes`. */
tw_status twi_generate_small_world(twi_graph *graph, uint32_t degree, double rewire);

/* Barabasi and Albert's: after a star, each node links to `links` earlier ones, which it picks in
 * proportion to their degrees. `links` is from 1 up, and below `nodes`. */
tw_status twi_generate_scale_free(twi_graph *graph, uint32_t links);

#endif
