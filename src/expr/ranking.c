/* A ranking is a treap: a search tree by value, and a heap by the value's hash, so that its shape
 * follows from the values alone. Each node sums up the values under it. */
#include "expr/ranking.h"

#include <math.h>

#include "tickwood/random.h"

typedef struct ranked_summary {
    double count, mean;
    double spread; /* sd's squared deviations, gini's differences of all pairs, or else the nodes */
} ranked_summary;

/* Node 0 stands for none, and sums up nothing. */
typedef struct twi_ranked {
    double value;
    uint32_t copies;
    uint32_t priority;
    uint32_t children[2]; /* with smaller values, and with larger */
    ranked_summary all;
} twi_ranked;

/* Every value of `low` is below every one of `high`. */
static ranked_summary join_summaries(twi_fold fold, ranked_summary low, ranked_summary high) {
    if (low.count == 0 || high.count == 0) {
        return low.count == 0 ? high : low;
    }
    double count = low.count + high.count, gap = high.mean - low.mean, share = high.count / count;
    double between = low.count * gap * (fold == TWI_FOLD_SD ? gap * share : high.count);
    return (ranked_summary){count, low.mean + gap * share, low.spread + high.spread + between};
}

static uint32_t sum_up(const twi_ranking *ranking, twi_fold fold, uint32_t at) {
    twi_ranked *nodes = ranking->nodes.items, *node = &nodes[at];
    const ranked_summary *low = &nodes[node->children[0]].all,
                         *high = &nodes[node->children[1]].all;
    if (fold == TWI_FOLD_SD || fold == TWI_FOLD_GINI) {
        ranked_summary own = {node->copies, node->value, node->value - node->value};
        node->all = join_summaries(fold, join_summaries(fold, *low, own), *high);
    } else {
        node->all.count = low->count + node->copies + high->count;
        node->all.spread = low->spread + 1 + high->spread;
    }
    return at;
}

/* ---- Adding and removing ---- */

static bool belongs_above(const twi_ranked *a, const twi_ranked *b) {
    return a->priority != b->priority ? a->priority > b->priority : a->value < b->value;
}

static uint32_t new_ranked(twi_ranking *ranking, twi_fold fold, double value) {
    uint32_t at = ranking->unused ? ranking->unused : (uint32_t)ranking->nodes.count++;
    ranking->unused = ranking->unused ? ranking->nodes.items[at].children[0] : 0;
    twi_expr_cell bits = {.f = value};
    ranking->nodes.items[at] = (twi_ranked){
        .value = value, .copies = 1, .priority = (uint32_t)(tw_i_scramble(bits.u) >> 32)};
    return sum_up(ranking, fold, at);
}

static uint32_t add_under(twi_ranking *ranking, twi_fold fold, uint32_t at, double value) {
    twi_ranked *nodes = ranking->nodes.items, *node = &nodes[at];
    if (at == 0) {
        return new_ranked(ranking, fold, value);
    }
    if (value == node->value) {
        node->copies++;
        return sum_up(ranking, fold, at);
    }
    size_t side = value > node->value;
    uint32_t child = node->children[side] = add_under(ranking, fold, node->children[side], value);
    if (!belongs_above(&nodes[child], node)) {
        return sum_up(ranking, fold, at);
    }
    node->children[side] = nodes[child].children[!side];
    nodes[child].children[!side] = sum_up(ranking, fold, at);
    return sum_up(ranking, fold, child);
}

void twi_add_ranked(twi_ranking *ranking, twi_fold fold, double value) {
    if (value == value) {
        ranking->root = add_under(ranking, fold, ranking->root, value + 0.0); /* -0 becomes 0 */
    }
}

static uint32_t join_trees(twi_ranking *ranking, twi_fold fold, uint32_t low, uint32_t high) {
    twi_ranked *nodes = ranking->nodes.items;
    if (low == 0 || high == 0) {
        return low | high;
    }
    if (belongs_above(&nodes[low], &nodes[high])) {
        nodes[low].children[1] = join_trees(ranking, fold, nodes[low].children[1], high);
        return sum_up(ranking, fold, low);
    }
    nodes[high].children[0] = join_trees(ranking, fold, low, nodes[high].children[0]);
    return sum_up(ranking, fold, high);
}

static uint32_t remove_under(twi_ranking *ranking, twi_fold fold, uint32_t at, double value) {
    twi_ranked *node = &ranking->nodes.items[at];
    if (value != node->value) {
        size_t side = value > node->value;
        node->children[side] = remove_under(ranking, fold, node->children[side], value);
    } else if (--node->copies == 0) {
        uint32_t rest = join_trees(ranking, fold, node->children[0], node->children[1]);
        node->children[0] = ranking->unused;
        ranking->unused = at;
        return rest;
    }
    return sum_up(ranking, fold, at);
}

void twi_remove_ranked(twi_ranking *ranking, twi_fold fold, double value) {
    if (value == value) {
        ranking->root = remove_under(ranking, fold, ranking->root, value);
    }
}

tw_status twi_reserve_ranking(twi_ranking *ranking, const tw_allocator *allocator, size_t values) {
    if (values >= ranking->nodes.capacity) {
        TW_TRY(TWI_RESERVE(allocator, &ranking->nodes, values + 1 - ranking->nodes.count));
    }
    if (ranking->nodes.count == 0) {
        ranking->nodes.items[ranking->nodes.count++] = (twi_ranked){0};
    }
    return TW_OK;
}

void twi_free_ranking(twi_ranking *ranking, const tw_allocator *allocator) {
    TWI_ARRAY_FREE(allocator, &ranking->nodes);
}

/* ---- Reading ---- */

static double value_in_place(const twi_ranked *nodes, uint32_t at, double place) {
    for (;;) {
        const twi_ranked *node = &nodes[at];
        double before = nodes[node->children[0]].all.count;
        if (place >= before && place < before + node->copies) {
            return node->value;
        }
        at = node->children[place >= before];
        place -= place >= before ? before + node->copies : 0;
    }
}

static size_t count_ranked_below(const twi_ranked *nodes, uint32_t at, double value) {
    double count = 0;
    while (at != 0) {
        const twi_ranked *node = &nodes[at];
        count += node->value < value ? nodes[node->children[0]].all.count + node->copies : 0;
        at = node->children[node->value < value];
    }
    return (size_t)count;
}

twi_expr_cell twi_read_ranking(const twi_ranking *ranking, twi_fold fold, double argument) {
    const twi_ranked *nodes = ranking->nodes.items;
    ranked_summary whole = nodes[ranking->root].all;
    switch (fold) {
    case TWI_FOLD_SD:
        return (twi_expr_cell){.f = sqrt(whole.spread / whole.count)};
    case TWI_FOLD_GINI:
        return (twi_expr_cell){
            .f = twi_gini(whole.spread, whole.mean * whole.count, (size_t)whole.count)};
    case TWI_FOLD_DISTINCT:
        return (twi_expr_cell){.i = (int64_t)whole.spread};
    case TWI_FOLD_RANK:
        return twi_rank(argument, count_ranked_below(nodes, ranking->root, argument));
    default: {
        twi_quantile_place place = twi_place_quantile(argument, (size_t)whole.count);
        double low = value_in_place(nodes, ranking->root, (double)place.below);
        double high =
            place.beyond > 0 ? value_in_place(nodes, ranking->root, (double)place.below + 1) : low;
        return (twi_expr_cell){.f = twi_interpolate(low, high, place.beyond)};
    }
    }
}
