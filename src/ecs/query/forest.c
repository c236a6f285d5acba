#include "ecs/query/forest.h"

#include "ecs/entity/hierarchy.h"
#include "ecs/entity/tree_walk.h"
#include "ecs/query/match.h"
#include "ecs/storage/cache.h"

typedef struct twi_forest {
    twi_tree_walk walk;
    /* An entity's place is the index of its node plus one, or 0 if it is in no tree. */
    TWI_ARRAY(uint32_t) places; /* by the index of a home id */
    twi_map other_places;       /* by handle, for other domains */
    uint32_t first_id;
    /* The columns that it was made from. It holds them, so any change replaces them. */
    TWI_ARRAY(twi_column *) columns;
    bool is_held;
} twi_forest;

static void clear_forest(const tw_world *world, twi_forest *forest) {
    for (size_t i = 0; i < forest->columns.count; i++) {
        twi_release(world->heap.pool, forest->columns.items[i]);
    }
    TWI_ARRAY_FREE(twi_scratch(world), &forest->columns);
    TWI_ARRAY_FREE(twi_scratch(world), &forest->places);
    twi_free_tree_walk(world, &forest->walk);
    twi_map_free(&forest->other_places);
    forest->is_held = false;
}

void twi_free_forest(tw_world *world) {
    twi_cache *cache = twi_cache_of(world);
    if (cache && cache->forest) {
        clear_forest(world, cache->forest);
        twi_free(twi_scratch(world), cache->forest, sizeof *cache->forest);
        cache->forest = NULL;
    }
}

TW_INLINE uint32_t place_of(const twi_forest *forest, tw_entity entity) {
    uint32_t index = tw_entity_id(entity) - forest->first_id;
    if (TWI_LIKELY(index < forest->places.count)) {
        return forest->places.items[index];
    }
    const twi_map_entry *entry = twi_map_find(&forest->other_places, entity);
    return entry ? (uint32_t)entry->number : 0;
}

TW_INLINE tw_status set_place(twi_forest *forest, tw_entity entity, size_t place) {
    uint32_t index = tw_entity_id(entity) - forest->first_id;
    if (TWI_LIKELY(index < forest->places.count)) {
        forest->places.items[index] = (uint32_t)place;
        return TW_OK;
    }
    twi_map_entry *entry = twi_map_insert(&forest->other_places, entity);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->number = place;
    return TW_OK;
}

/* ---- Making it ---- */

typedef TWI_ARRAY(twi_pair) root_list;

/* Gives a place, for now, to one end of each link to a parent. Once all children have one, a parent
 * without one is a root. */
static tw_status mark_ends(const tw_world *world, twi_forest *forest, int end, root_list *roots) {
    for (size_t i = 0; i < twi_archetype_count(&world->state); i++) {
        const tw_archetype *archetype = twi_archetype_in_order(&world->state, i);
        size_t rows = archetype->shape->is_child_link ? archetype->rows : 0;
        for (size_t row = 0; row < rows; row++) {
            tw_entity entity = twi_end_of(twi_link_in_row(archetype, row), end);
            if (end == TWI_TARGET && place_of(forest, entity) == 0) {
                TW_TRY(TWI_RESERVE(twi_scratch(world), roots, 1));
                roots->items[roots->count++] = (twi_pair){entity, 0};
            }
            TW_TRY(set_place(forest, entity, 1));
        }
    }
    return TW_OK;
}

static tw_status walk_trees(const tw_world *world, twi_forest *forest, root_list *roots) {
    TW_TRY(mark_ends(world, forest, TWI_SOURCE, roots));
    TW_TRY(mark_ends(world, forest, TWI_TARGET, roots));
    if (roots->count == 0) {
        return TW_OK;
    }
    TW_TRY(TWI_RESERVE(twi_scratch(world), roots, roots->count));
    twi_sort_pairs(roots->items, roots->items + roots->count, roots->count);
    for (size_t i = 0; i < roots->count; i++) {
        TW_TRY(twi_walk_tree(world, roots->items[i].key, &forest->walk));
    }
    for (size_t i = 0; i < forest->walk.nodes.count; i++) {
        TW_TRY(set_place(forest, forest->walk.nodes.items[i].entity, i + 1));
    }
    return TW_OK;
}

static tw_status make_forest(const tw_world *world, twi_forest *forest) {
    const twi_state *state = &world->state;
    forest->other_places = (twi_map){.allocator = twi_scratch(world)};
    forest->first_id = state->first_id;
    TW_TRY(TWI_RESERVE(twi_scratch(world), &forest->places, state->issued + (size_t)1));
    memset(forest->places.items, 0, state->issued * sizeof(uint32_t));
    forest->places.count = state->issued;
    root_list roots = {0};
    tw_status status = walk_trees(world, forest, &roots);
    TWI_ARRAY_FREE(twi_scratch(world), &roots);
    return status;
}

/* ---- Keeping it ---- */

/* Gives in turn the columns that decide the forest; then NULL. Start `at` at 0. */
static twi_column *next_column(const twi_state *state, size_t *at) {
    for (; *at < 2 * twi_archetype_count(state); ++*at) {
        const tw_archetype *archetype = twi_archetype_in_order(state, *at / 2);
        tw_key key = *at % 2 == 0 ? TW_KEY(TwLink) : TW_KEY(TwAttached);
        const twi_member *member = archetype->shape->is_child_link && archetype->rows > 0
                                       ? twi_find_member(archetype->shape, key)
                                       : NULL;
        if (member) {
            ++*at;
            return archetype->columns[member->column];
        }
    }
    return NULL;
}

static bool is_current(const twi_forest *forest, const twi_state *state) {
    size_t at = 0;
    for (size_t i = 0; i < forest->columns.count; i++) {
        if (forest->columns.items[i] != next_column(state, &at)) {
            return false;
        }
    }
    return forest->is_held && !next_column(state, &at) && forest->first_id == state->first_id;
}

static tw_status hold_columns(const tw_world *world, twi_forest *forest) {
    twi_drop_claims(&world->state); /* or a write would not see that a column is shared */
    size_t at = 0;
    for (twi_column *column; (column = next_column(&world->state, &at)) != NULL;) {
        TW_TRY(TWI_RESERVE(twi_scratch(world), &forest->columns, 1));
        forest->columns.items[forest->columns.count++] = twi_retain(column);
    }
    forest->is_held = true;
    return TW_OK;
}

bool twi_is_forest_right(const tw_world *world) {
    const twi_cache *cache = twi_cache_of(world);
    const twi_forest *forest = cache ? cache->forest : NULL;
    size_t count = forest && is_current(forest, &world->state) ? forest->walk.nodes.count : 0;
    for (size_t i = 0; i < count; i++) {
        twi_tree_node node = forest->walk.nodes.items[i];
        if (!tw_alive(world, node.entity) || tw_parent(world, node.entity) != node.parent) {
            return false;
        }
    }
    return true;
}

/* Gives the world's own, or else fills in `*forest`. An open query points into columns, so they
 * cannot come to be held then; and the threads of a pass may be writing to them. */
static tw_status find_forest(const tw_world *world, twi_forest **forest) {
    twi_cache *cache = world->mode == TWI_LIVE ? twi_own_cache((tw_world *)world) : NULL;
    if (cache && !cache->forest) {
        cache->forest = twi_cache_alloc(world, sizeof *cache->forest);
    }
    twi_forest *kept = cache ? cache->forest : NULL;
    if (kept && is_current(kept, &world->state)) {
        *forest = kept;
        return TW_OK;
    }
    if (!kept || world->open) {
        return make_forest(world, *forest);
    }
    clear_forest(world, kept);
    *forest = kept;
    TW_TRY(make_forest(world, kept));
    return hold_columns(world, kept);
}

/* ---- Listing ---- */

typedef struct listing {
    tw_entity *entities;
    tw_entity *parents;
    size_t capacity;
    size_t count;
} listing;

TW_INLINE void list_node(listing *list, twi_tree_node node) {
    if (list->count < list->capacity) {
        list->entities[list->count] = node.entity;
        if (list->parents) {
            list->parents[list->count] = node.parent;
        }
    }
    list->count++;
}

/* Lists the matches that are in no tree as they come, and marks the places of the others. */
static tw_status list_matches(const tw_world *world, const tw_query *query,
                              const twi_forest *forest, bool *is_match, listing list,
                              size_t *count) {
    tw_iter iter;
    twi_open_for_listing(&iter, world, query);
    while (tw_iter_next(&iter)) {
        const tw_entity *entities = iter.chunk.entities;
        for (size_t i = 0, rows = iter.chunk.count; i < rows; i++) {
            uint32_t place = place_of(forest, entities[i]);
            is_match[place] = true;
            if (place == 0) {
                list_node(&list, (twi_tree_node){entities[i], 0});
            }
        }
    }
    TW_TRY(tw_iter_close(&iter));
    const twi_tree_node *nodes = forest->walk.nodes.items;
    for (size_t i = 0, end = forest->walk.nodes.count; i < end; i++) {
        if (is_match[i + 1]) {
            list_node(&list, nodes[i]);
        }
    }
    *count = list.count;
    return TW_OK;
}

static tw_status list_from(const tw_world *world, const tw_query *query, const twi_forest *forest,
                           listing list, size_t *count) {
    size_t bytes = (forest->walk.nodes.count + 1) * sizeof(bool);
    bool *is_match = twi_alloc_zeroed(twi_scratch(world), bytes);
    if (!is_match) {
        return TW_NO_MEMORY;
    }
    tw_status status = list_matches(world, query, forest, is_match, list, count);
    twi_free(twi_scratch(world), is_match, bytes);
    return status;
}

tw_status tw_list_parents_first(const tw_world *world, const tw_query *query, tw_entity *entities,
                                tw_entity *parents, size_t capacity, size_t *count) {
    if (capacity == 0) {
        return tw_count(world, query, count);
    }
    *count = 0;
    twi_forest temporary = {0};
    twi_forest *forest = &temporary;
    tw_status status = find_forest(world, &forest);
    if (status == TW_OK) {
        status = list_from(world, query, forest, (listing){entities, parents, capacity, 0}, count);
    }
    clear_forest(world, &temporary);
    return status;
}
