#include "ecs/entity/adjacency.h"

#include "ecs/entity/link.h"
#include "ecs/storage/cache.h"

/* A smaller network is as quick without a table. */
enum { LEAST_LINKS_FOR_TABLE = 64 };

twi_adjacency *twi_adjacency_of(tw_world *world, tw_key network, twi_ways ways) {
    twi_cache *cache = twi_own_cache(world);
    if (!cache) {
        twi_no_memory();
        return NULL;
    }
    twi_adjacency **place = &cache->adjacencies;
    while (*place && ((*place)->network != network || (*place)->ways != ways)) {
        place = &(*place)->next;
    }
    if (!*place && (*place = twi_alloc(twi_scratch(world), sizeof **place))) {
        **place = (twi_adjacency){.network = network, .ways = ways};
    }
    return *place;
}

static void drop_table(const tw_world *world, twi_adjacency *adjacency) {
    for (size_t i = 0; i < adjacency->columns.count; i++) {
        twi_release(world->heap.pool, adjacency->columns.items[i]);
    }
    TWI_ARRAY_FREE(tw_world_allocator(world), &adjacency->columns);
    TWI_ARRAY_FREE(tw_world_allocator(world), &adjacency->starts);
    TWI_ARRAY_FREE(tw_world_allocator(world), &adjacency->ties);
}

void twi_close_adjacency(const tw_world *world, twi_adjacency *adjacency) {
    drop_table(world, adjacency);
    TWI_ARRAY_FREE(twi_scratch(world), &adjacency->gathered);
}

void twi_free_adjacencies(tw_world *world) {
    twi_cache *cache = twi_cache_of(world);
    while (cache && cache->adjacencies) {
        twi_adjacency *adjacency = cache->adjacencies;
        cache->adjacencies = adjacency->next;
        twi_close_adjacency(world, adjacency);
        twi_free(twi_scratch(world), adjacency, sizeof *adjacency);
    }
}

/* The TwLinks of an archetype that has links of the network, not dormant; otherwise NULL. */
static twi_column *ends_in(const tw_archetype *archetype, tw_key network) {
    const twi_shape *shape = archetype->shape;
    return shape->is_link && archetype->rows > 0 && shape->dormancy == 0 &&
                   twi_find_member(shape, network)
               ? archetype->columns[twi_member_of(shape, TW_KEY(TwLink))->column]
               : NULL;
}

static bool is_table_current(const twi_adjacency *adjacency, const twi_state *state) {
    size_t same = 0;
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        const twi_column *ends = ends_in(twi_archetype_in_order(state, i), adjacency->network);
        if (ends &&
            (same == adjacency->columns.count || adjacency->columns.items[same++] != ends)) {
            return false;
        }
    }
    return same == adjacency->columns.count && adjacency->first_id == state->first_id;
}

/* ---- Making the table ---- */

/* Counts each entity's ties in its start. Or, once each start has become an end, fills the ties in
 * from there, which makes it the start again. */
TW_INLINE void enter_ties(twi_adjacency *adjacency, const twi_state *state,
                          const tw_archetype *archetype, bool is_counting) {
    const twi_column *column = ends_in(archetype, adjacency->network);
    uint32_t *starts = adjacency->starts.items;
    for (size_t row = column ? archetype->rows : 0; row-- > 0;) {
        const TwLink *ends = (const void *)twi_column_at(column, row);
        for (int end = 0; end < TWI_ENDS && ends->source != ends->target; end++) {
            uint32_t index = tw_entity_id(twi_end_of(ends, end)) - state->first_id;
            if (!(adjacency->ways >> end & 1) || index >= state->issued) {
                continue;
            }
            if (is_counting) {
                starts[index]++;
            } else {
                adjacency->ties.items[--starts[index]] =
                    (twi_tie){twi_end_of(ends, !end), twi_entity_in_row(archetype, row)};
            }
        }
    }
}

static tw_status make_table(twi_adjacency *adjacency, const tw_world *world) {
    const twi_state *state = &world->state;
    const tw_allocator *allocator = tw_world_allocator(world);
    TW_TRY(TWI_RESERVE(allocator, &adjacency->starts, state->issued + (size_t)1));
    uint32_t *starts = adjacency->starts.items;
    memset(starts, 0, (state->issued + (size_t)1) * sizeof *starts);
    twi_drop_claims(state); /* or a write would not see that a column is shared */
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        const tw_archetype *archetype = twi_archetype_in_order(state, i);
        twi_column *ends = ends_in(archetype, adjacency->network);
        if (ends) {
            TW_TRY(TWI_RESERVE(allocator, &adjacency->columns, 1));
            adjacency->columns.items[adjacency->columns.count++] = twi_retain(ends);
            enter_ties(adjacency, state, archetype, true);
        }
    }
    for (size_t index = 0; index < state->issued; index++) {
        starts[index + 1] += starts[index];
    }
    TW_TRY(TWI_RESERVE(allocator, &adjacency->ties, starts[state->issued] + (size_t)1));
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        enter_ties(adjacency, state, twi_archetype_in_order(state, i), false);
    }
    for (size_t index = 0; index < state->issued; index++) {
        twi_sort_ties(adjacency->ties.items + starts[index], starts[index + 1] - starts[index]);
    }
    adjacency->ties.count = starts[state->issued];
    adjacency->first_id = state->first_id;
    adjacency->starts.count = state->issued + (size_t)1;
    return TW_OK;
}

tw_status twi_find_ties_slowly(twi_adjacency *adjacency, const tw_world *world, tw_entity entity,
                               const twi_tie **ties, size_t *count) {
    const twi_state *state = &world->state;
    if (!adjacency->is_checked) {
        adjacency->is_checked = true;
        if (adjacency->starts.count > 0 && is_table_current(adjacency, state)) {
            return twi_find_ties(adjacency, world, entity, ties, count);
        }
        drop_table(world, adjacency);
    }
    if (adjacency->followed > state->issued && adjacency->starts.count == 0 &&
        state->link_count >= LEAST_LINKS_FOR_TABLE) {
        adjacency->followed = 0;
        if (make_table(adjacency, world) != TW_OK) { /* the lists will do */
            drop_table(world, adjacency);
        }
    }
    adjacency->gathered.count = 0;
    TW_TRY(twi_gather_ties(world, adjacency->network, entity, adjacency->ways, twi_scratch(world),
                           &adjacency->gathered));
    adjacency->followed += adjacency->gathered.count + 1;
    *ties = adjacency->gathered.items;
    *count = adjacency->gathered.count;
    return TW_OK;
}
