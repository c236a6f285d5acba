#include "ecs/entity/network.h"

#include <stdlib.h>

#include "ecs/entity/link.h"
#include "ecs/storage/row.h"

enum { FEW_TIES = 24 };

/* A way along one of an entity's two lists of links; see link.c. */
typedef struct link_walk {
    const twi_state *state;
    tw_key network;
    int end;
    bool skips_dormant;
    uint32_t next;          /* the id of a link, or 0 at the end */
    uint32_t archetype;     /* of the link before, which is nearly always that of the next too */
    const twi_column *ends; /* its TwLinks, or NULL if it is not of the network */
} link_walk;

static link_walk start_walk(const twi_state *state, tw_key network, tw_entity entity, int end) {
    twi_slot slot = twi_slot_of(state, entity);
    const twi_link_node *node =
        twi_find(state, entity) ? twi_column_peek(state->link_nodes[slot.side], slot.index) : NULL;
    return (link_walk){state, network, end, false, node ? node->first[end] : 0, 0, NULL};
}

/* The tie is all zero for a link of another network, or one that is skipped. */
TW_INLINE twi_tie step_walk(link_walk *walk) {
    const twi_state *state = walk->state;
    uint32_t id = walk->next;
    twi_slot slot = twi_slot_of(state, id);
    twi_record record = *twi_record_at(state, slot);
    const void *node = twi_column_at(state->link_nodes[slot.side], slot.index);
    walk->next = ((const twi_link_node *)node)->next[walk->end];
    if (TWI_UNLIKELY(twi_record_archetype(record) != walk->archetype)) {
        walk->archetype = twi_record_archetype(record);
        const tw_archetype *archetype = twi_archetype_at(state, walk->archetype);
        size_t column = twi_member_of(archetype->shape, TW_KEY(TwLink))->column;
        bool counts = twi_find_member(archetype->shape, walk->network) &&
                      !(walk->skips_dormant && archetype->shape->dormancy != 0);
        walk->ends = counts ? archetype->columns[column] : NULL;
    }
    if (!walk->ends) {
        return (twi_tie){0};
    }
    const void *ends = twi_column_at(walk->ends, twi_record_row(record));
    return (twi_tie){twi_end_of(ends, !walk->end),
                     record >> TWI_GENERATION_SHIFT << TWI_ID_BITS | id};
}

static int compare_ties(const void *a, const void *b) {
    const twi_tie *x = a, *y = b;
    return x->other != y->other ? twi_order(tw_entity_id(x->other), tw_entity_id(y->other))
                                : twi_order(x->link, y->link);
}

void twi_sort_ties(twi_tie *ties, size_t count) {
    if (count > FEW_TIES) {
        qsort(ties, count, sizeof *ties, compare_ties);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        twi_tie tie = ties[i];
        size_t at = i;
        for (; at > 0 && compare_ties(&ties[at - 1], &tie) > 0; at--) {
            ties[at] = ties[at - 1];
        }
        ties[at] = tie;
    }
}

tw_status twi_gather_ties(const tw_world *world, tw_key network, tw_entity entity, twi_ways ways,
                          const tw_allocator *allocator, twi_ties *ties) {
    size_t first = ties->count;
    for (int end = 0; end < TWI_ENDS; end++) {
        link_walk walk = start_walk(&world->state, network, entity, end);
        walk.skips_dormant = true;
        while (walk.next && (ways >> end & 1)) {
            TW_TRY(TWI_RESERVE(allocator, ties, 1));
            twi_tie tie = step_walk(&walk);
            ties->items[ties->count] = tie;
            ties->count += tie.link && tie.other != entity;
        }
    }
    if (ties->count > first + 1) {
        twi_sort_ties(ties->items + first, ties->count - first);
    }
    return TW_OK;
}

/* A link is in the lists of both its ends, so the shorter one decides. */
static tw_entity find_directed(const twi_state *state, tw_key network, tw_entity source,
                               tw_entity target, tw_entity found) {
    link_walk out = start_walk(state, network, source, TWI_SOURCE);
    link_walk in = start_walk(state, network, target, TWI_TARGET);
    while (out.next && in.next) {
        twi_tie leaving = step_walk(&out), arriving = step_walk(&in);
        if (leaving.other == target && (!found || leaving.link < found)) {
            found = leaving.link;
        }
        if (arriving.other == source && (!found || arriving.link < found)) {
            found = arriving.link;
        }
    }
    return found;
}

tw_entity twi_find_link(const tw_world *world, tw_key network, tw_entity entity, twi_ways ways,
                        tw_entity other) {
    const twi_state *state = &world->state;
    tw_entity found = ways & TWI_OUTGOING ? find_directed(state, network, entity, other, 0) : 0;
    return ways & TWI_INCOMING ? find_directed(state, network, other, entity, found) : found;
}

static tw_entity find_pair(const tw_world *world, const tw_value values[2], twi_ways ways) {
    const TwLink *ends = values[0].data;
    return twi_find_link(world, twi_key_of(&values[1]), ends->source, ways, ends->target);
}

tw_status twi_link_pair(tw_world *world, const tw_value values[2], twi_ways ways) {
    const TwLink *ends = values[0].data;
    if (!twi_find(&world->state, ends->source) || !twi_find(&world->state, ends->target) ||
        find_pair(world, values, ways)) {
        return TW_OK;
    }
    tw_entity link = 0;
    return twi_spawn(world, &link, values, 2);
}

tw_status twi_unlink_pair(tw_world *world, const tw_value values[2], twi_ways ways) {
    for (tw_entity link; (link = find_pair(world, values, ways));) {
        TW_TRY(twi_despawn(world, link));
    }
    return TW_OK;
}
