#include "model/generators.h"

#include "base/interrupt.h"
#include "base/map.h"
#include "expr/draws.h"

static tw_status expect_edges(twi_graph *graph, double count) {
    if (count > TW_MAX_ROWS) {
        return tw_fail(TW_LIMIT, "it would make %.0f links, past the limit of %d", count,
                       TW_MAX_ROWS);
    }
    return TWI_RESERVE(graph->allocator, &graph->edges, (size_t)count);
}

static tw_status add_edge(twi_graph *graph, uint32_t source, uint32_t target) {
    TW_TRY(TWI_RESERVE(graph->allocator, &graph->edges, 1));
    graph->edges.items[graph->edges.count++] = (twi_edge){source, target};
    return twi_check_interrupt_at(graph->edges.count);
}

/* ---- Random ---- */

/* It jumps from each link to the next along the list of pairs (Batagelj and Brandes, 2005), so the
 * time follows the links, and not the pairs. */
tw_status twi_generate_random(twi_graph *graph, double chance, bool is_directed) {
    if (graph->nodes < 2 || chance <= 0) {
        return TW_OK;
    }
    double pairs = (double)graph->nodes * (graph->nodes - 1) / (is_directed ? 1 : 2);
    TW_TRY(expect_edges(graph, pairs * chance));
    double place = twi_failures_before_success(&graph->rng, chance); /* among the source's pairs */
    for (uint32_t source = 0; source < graph->nodes; source++) {
        uint32_t first = is_directed ? 0 : source + 1;
        uint32_t others = graph->nodes - (is_directed ? 1 : first);
        while (place < others) {
            uint32_t target = first + (uint32_t)place;
            TW_TRY(add_edge(graph, source, target + (is_directed && target >= source)));
            place += 1 + twi_failures_before_success(&graph->rng, chance);
        }
        place -= others;
    }
    return TW_OK;
}

/* ---- Small world ---- */

static uint64_t pair_key(uint32_t a, uint32_t b) {
    return a < b ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a;
}

typedef struct rewiring {
    twi_graph *graph;
    uint32_t reach;    /* of the ring's links, to either side */
    uint32_t *degrees; /* of each node */
    twi_map changed;   /* whether a pair is linked, where that may differ from the ring */
} rewiring;

static bool is_free_pair(const rewiring *ring, uint32_t a, uint32_t b) {
    const twi_map_entry *known = a != b ? twi_map_find(&ring->changed, pair_key(a, b)) : NULL;
    uint32_t gap = a < b ? b - a : a - b;
    return known ? !known->number : gap > ring->reach && ring->graph->nodes - gap > ring->reach;
}

static tw_status mark_pair(rewiring *ring, twi_edge edge, bool is_linked) {
    twi_map_entry *entry = twi_map_insert(&ring->changed, pair_key(edge.source, edge.target));
    if (!entry) {
        return twi_no_memory();
    }
    entry->number = is_linked;
    ring->degrees[edge.target] += is_linked ? 1 : UINT32_MAX;
    return TW_OK;
}

static tw_status rewire_edges(rewiring *ring, double chance) {
    twi_graph *graph = ring->graph;
    for (size_t i = 0, tries = 0; i < graph->edges.count; i++) {
        twi_edge *edge = &graph->edges.items[i];
        if (!tw_chance(&graph->rng, chance) || ring->degrees[edge->source] == graph->nodes - 1) {
            continue;
        }
        uint32_t target;
        do {
            TW_TRY(twi_check_interrupt_at(tries++));
            target = tw_random_below(&graph->rng, graph->nodes);
        } while (!is_free_pair(ring, edge->source, target));
        TW_TRY(mark_pair(ring, *edge, false));
        edge->target = target;
        TW_TRY(mark_pair(ring, *edge, true));
    }
    return TW_OK;
}

tw_status twi_generate_small_world(twi_graph *graph, uint32_t degree, double rewire) {
    TW_TRY(expect_edges(graph, (double)graph->nodes * degree / 2));
    for (uint32_t gap = 1; gap <= degree / 2; gap++) {
        for (uint32_t node = 0; node < graph->nodes; node++) {
            TW_TRY(add_edge(graph, node, (node + gap) % graph->nodes));
        }
    }
    size_t bytes = graph->nodes * sizeof(uint32_t);
    rewiring ring = {
        graph, degree / 2, twi_alloc(graph->allocator, bytes), {.allocator = graph->allocator}};
    for (uint32_t node = 0; ring.degrees && node < graph->nodes; node++) {
        ring.degrees[node] = degree;
    }
    tw_status status = ring.degrees ? rewire_edges(&ring, rewire) : TW_NO_MEMORY;
    twi_map_free(&ring.changed);
    twi_free(graph->allocator, ring.degrees, bytes);
    return status;
}

/* ---- Scale-free ---- */

/* One end of a random link is a node in proportion to its degree. */
static tw_status attach_nodes(twi_graph *graph, uint32_t links, uint32_t *last_picked_by) {
    for (uint32_t node = 1; node <= links; node++) {
        TW_TRY(add_edge(graph, node, 0));
    }
    for (uint32_t node = links + 1; node < graph->nodes; node++) {
        size_t earlier = graph->edges.count;
        while (graph->edges.count < earlier + links) {
            uint32_t end = tw_random_below(&graph->rng, 2 * (uint32_t)earlier);
            twi_edge edge = graph->edges.items[end / 2];
            uint32_t target = end % 2 ? edge.source : edge.target;
            if (last_picked_by[target] != node) {
                last_picked_by[target] = node;
                TW_TRY(add_edge(graph, node, target));
            }
        }
    }
    return TW_OK;
}

tw_status twi_generate_scale_free(twi_graph *graph, uint32_t links) {
    TW_TRY(expect_edges(graph, (double)(graph->nodes - links) * links));
    size_t bytes = graph->nodes * sizeof(uint32_t);
    uint32_t *last_picked_by = twi_alloc_zeroed(graph->allocator, bytes);
    tw_status status = last_picked_by ? attach_nodes(graph, links, last_picked_by) : TW_NO_MEMORY;
    twi_free(graph->allocator, last_picked_by, bytes);
    return status;
}
