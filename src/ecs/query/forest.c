#include "ecs/query/forest.h"

#include "base/sort.h"
#include "ecs/entity/hierarchy.h"
#include "ecs/storage/cache.h"

typedef TWI_ARRAY(twi_pair) pair_list;

static void release_sources(const tw_world *world, twi_forest *forest) {
    for (; forest->sources.count > 0; forest->sources.count--) {
        twi_release(world->heap.pool, forest->sources.items[forest->sources.count - 1].ends);
        twi_release(world->heap.pool, forest->sources.items[forest->sources.count - 1].orders);
    }
}

void twi_clear_forest(const tw_world *world, twi_forest *forest) {
    const tw_allocator *scratch = twi_scratch(world);
    release_sources(world, forest);
    TWI_ARRAY_FREE(scratch, &forest->sources);
    TWI_ARRAY_FREE(scratch, &forest->entities);
    TWI_ARRAY_FREE(scratch, &forest->parents);
    TWI_ARRAY_FREE(scratch, &forest->vertices);
    TWI_ARRAY_FREE(scratch, &forest->flags);
    TWI_ARRAY_FREE(scratch, &forest->numbers);
    twi_map_free(&forest->other_numbers);
}

void twi_free_forest(tw_world *world) {
    twi_cache *cache = twi_cache_of(world);
    if (cache && cache->forest) {
        twi_clear_forest(world, cache->forest);
        twi_free(twi_scratch(world), cache->forest, sizeof *cache->forest);
        cache->forest = NULL;
    }
}

/* ---- Vertices ---- */

static tw_status add_vertex(const tw_world *world, twi_forest *forest) {
    TW_TRY(TWI_RESERVE(twi_scratch(world), &forest->vertices, 1));
    TW_TRY(TWI_RESERVE(twi_scratch(world), &forest->flags, 1));
    forest->vertices.items[forest->vertices.count++] = (twi_vertex){0};
    forest->flags.items[forest->flags.count++] = 0;
    return TW_OK;
}

static TWI_NOINLINE tw_status number_entity(const tw_world *world, twi_forest *forest,
                                            tw_entity entity, uint32_t *number) {
    *number = (uint32_t)forest->vertices.count;
    TW_TRY(add_vertex(world, forest));
    if (twi_is_home(&world->state, entity)) {
        forest->numbers.items[tw_entity_id(entity) - forest->first_id] = *number;
        return TW_OK;
    }
    twi_map_entry *entry = twi_map_insert(&forest->other_numbers, tw_entity_id(entity));
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->number = *number;
    return TW_OK;
}

TW_INLINE tw_status find_vertex(const tw_world *world, twi_forest *forest, tw_entity entity,
                                uint32_t *number) {
    if ((*number = twi_vertex_number(forest, entity)) == 0) {
        TW_TRY(number_entity(world, forest, entity, number));
    }
    forest->vertices.items[*number].entity = entity;
    return TW_OK;
}

static void append_child(twi_forest *forest, uint32_t parent, uint32_t number) {
    twi_vertex *vertices = forest->vertices.items;
    twi_vertex *child = &vertices[number];
    uint32_t first = vertices[parent].first_child;
    child->parent = parent;
    child->next = 0;
    if (first == 0) {
        vertices[parent].first_child = child->previous = number;
        return;
    }
    child->previous = vertices[first].previous;
    twi_vertex *last = &vertices[child->previous];
    last->next = vertices[first].previous = number;
    if (last->order != child->order ? last->order > child->order : last->entity > child->entity) {
        forest->flags.items[parent] |= TWI_HAS_UNSORTED_CHILDREN;
    }
}

static void remove_child(twi_vertex *vertices, uint32_t number) {
    twi_vertex *child = &vertices[number];
    uint32_t *first = &vertices[child->parent].first_child;
    vertices[child->next ? child->next : *first].previous = child->previous;
    *(*first == number ? first : &vertices[child->previous].next) = child->next;
    child->parent = 0;
}

/* ---- Following the links ---- */

/* Gives in turn the archetypes of links to parents; then no rows. Start `at` at 0. */
static twi_link_rows next_source(const twi_state *state, size_t *at) {
    while (*at < twi_archetype_count(state)) {
        const tw_archetype *archetype = twi_archetype_in_order(state, (*at)++);
        const twi_shape *shape = archetype->shape;
        if (shape->is_child_link && archetype->rows > 0) {
            const twi_member *order = twi_find_member(shape, TW_KEY(TwAttached));
            return (twi_link_rows){archetype->columns[twi_member_of(shape, TW_KEY(TwLink))->column],
                                   order ? archetype->columns[order->column] : NULL,
                                   archetype->rows};
        }
    }
    return (twi_link_rows){0};
}

static twi_link_rows held_source(const twi_forest *forest, size_t index) {
    return index < forest->sources.count ? forest->sources.items[index] : (twi_link_rows){0};
}

static const TwLink *ends_at(const twi_link_rows *rows, size_t row) {
    return (const TwLink *)twi_column_at(rows->ends, row);
}

static uint64_t order_at(const twi_link_rows *rows, size_t row) {
    return rows->orders ? ((const TwAttached *)twi_column_at(rows->orders, row))->order : 0;
}

/* The first of `rows` from `row` on that `other` lacks, or has another link in. */
static size_t next_difference(const twi_link_rows *rows, const twi_link_rows *other, size_t row) {
    for (size_t end = twi_min(rows->count, other->count); row < end;) {
        const TwLink *a = ends_at(rows, row);
        const TwLink *b = ends_at(other, row);
        bool shares_orders = rows->orders && other->orders ? twi_column_at(rows->orders, row) ==
                                                                 twi_column_at(other->orders, row)
                                                           : rows->orders == other->orders;
        if (a == b && shares_orders) {
            row += twi_column_run(rows->ends, row, end - row);
        } else if (a->source == b->source && a->target == b->target &&
                   order_at(rows, row) == order_at(other, row)) {
            row++;
        } else {
            break;
        }
    }
    return row;
}

static void remove_old_links(const twi_state *state, twi_forest *forest) {
    for (size_t i = 0, at = 0; i < forest->sources.count; i++) {
        twi_link_rows old = held_source(forest, i);
        twi_link_rows now = next_source(state, &at);
        for (size_t row = 0; (row = next_difference(&old, &now, row)) < old.count; row++) {
            remove_child(forest->vertices.items,
                         twi_vertex_number(forest, ends_at(&old, row)->source));
        }
    }
}

static tw_status add_new_links(const tw_world *world, twi_forest *forest) {
    twi_link_rows now;
    for (size_t i = 0, at = 0; (now = next_source(&world->state, &at)).count > 0; i++) {
        twi_link_rows old = held_source(forest, i);
        for (size_t row = 0; (row = next_difference(&now, &old, row)) < now.count; row++) {
            uint32_t parent;
            uint32_t child;
            TW_TRY(find_vertex(world, forest, ends_at(&now, row)->target, &parent));
            TW_TRY(find_vertex(world, forest, ends_at(&now, row)->source, &child));
            forest->vertices.items[child].order = order_at(&now, row);
            append_child(forest, parent, child);
        }
    }
    return TW_OK;
}

/* ---- The list ---- */

static tw_status sort_list(const tw_world *world, pair_list *list) {
    if (list->count > 1) {
        TW_TRY(TWI_RESERVE(twi_scratch(world), list, list->count));
        twi_sort_pairs(list->items, list->items + list->count, list->count);
    }
    return TW_OK;
}

static tw_status sort_children(const tw_world *world, twi_forest *forest, uint32_t parent,
                               pair_list *children) {
    twi_vertex *vertices = forest->vertices.items;
    children->count = 0;
    for (uint32_t at = vertices[parent].first_child; at != 0; at = vertices[at].next) {
        TW_TRY(TWI_RESERVE(twi_scratch(world), children, 1));
        children->items[children->count++] = (twi_pair){vertices[at].order, vertices[at].entity};
    }
    TW_TRY(sort_list(world, children));
    vertices[parent].first_child = 0;
    for (size_t i = 0; i < children->count; i++) {
        append_child(forest, parent, twi_vertex_number(forest, children->items[i].value));
    }
    return TW_OK;
}

/* The list has room. */
static void list_tree(twi_forest *forest, uint32_t root) {
    const twi_vertex *vertices = forest->vertices.items;
    tw_entity *entities = forest->entities.items;
    tw_entity *parents = forest->parents.items;
    size_t count = forest->entities.count;
    uint32_t at = root;
    do {
        entities[count] = vertices[at].entity;
        parents[count++] = vertices[vertices[at].parent].entity;
        uint32_t next = vertices[at].first_child;
        for (; next == 0 && at != root; at = vertices[at].parent) {
            next = vertices[at].next;
        }
        at = next;
    } while (at != 0);
    forest->entities.count = count;
}

static tw_status list_trees(const tw_world *world, twi_forest *forest, pair_list *roots,
                            pair_list *children) {
    for (uint32_t at = 1; at < forest->vertices.count; at++) {
        const twi_vertex *vertex = &forest->vertices.items[at];
        if (TWI_UNLIKELY(forest->flags.items[at] & TWI_HAS_UNSORTED_CHILDREN)) {
            TW_TRY(sort_children(world, forest, at, children));
        }
        forest->flags.items[at] = vertex->parent || vertex->first_child ? TWI_IN_TREE : 0;
        if (vertex->parent == 0 && vertex->first_child != 0) {
            TW_TRY(TWI_RESERVE(twi_scratch(world), roots, 1));
            roots->items[roots->count++] = (twi_pair){vertex->entity, at};
        }
    }
    TW_TRY(sort_list(world, roots));
    forest->entities.count = 0;
    TW_TRY(TWI_RESERVE(twi_scratch(world), &forest->entities, forest->vertices.count));
    TW_TRY(TWI_RESERVE(twi_scratch(world), &forest->parents, forest->vertices.count));
    for (size_t i = 0; i < roots->count; i++) {
        list_tree(forest, (uint32_t)roots->items[i].value);
    }
    return TW_OK;
}

static bool has_same_ids(const twi_forest *forest, const twi_state *state) {
    return forest->vertices.count > 0 && forest->first_id == state->first_id &&
           forest->domain_bits == state->domain_bits;
}

static tw_status update(const tw_world *world, twi_forest *forest) {
    const twi_state *state = &world->state;
    if (!has_same_ids(forest, state)) {
        twi_clear_forest(world, forest);
        forest->other_numbers = (twi_map){.allocator = twi_scratch(world)};
        forest->first_id = state->first_id;
        forest->domain_bits = state->domain_bits;
        TW_TRY(add_vertex(world, forest));
    }
    if (state->link_count > 0 && state->issued > forest->numbers.count) {
        size_t fresh = state->issued - forest->numbers.count;
        TW_TRY(TWI_RESERVE(twi_scratch(world), &forest->numbers, fresh));
        memset(forest->numbers.items + forest->numbers.count, 0, fresh * sizeof(uint32_t));
        forest->numbers.count += fresh;
    }
    remove_old_links(state, forest);
    TW_TRY(add_new_links(world, forest));

    pair_list roots = {0};
    pair_list children = {0};
    tw_status status = list_trees(world, forest, &roots, &children);
    TWI_ARRAY_FREE(twi_scratch(world), &roots);
    TWI_ARRAY_FREE(twi_scratch(world), &children);
    return status;
}

/* ---- Keeping it ---- */

static bool is_current(const twi_forest *forest, const twi_state *state) {
    for (size_t i = 0, at = 0; i <= forest->sources.count; i++) {
        twi_link_rows old = held_source(forest, i);
        twi_link_rows now = next_source(state, &at);
        if (old.ends != now.ends || old.orders != now.orders || old.count != now.count) {
            return false;
        }
    }
    return has_same_ids(forest, state);
}

static tw_status update_and_hold(const tw_world *world, twi_forest *forest) {
    TW_TRY(update(world, forest));
    release_sources(world, forest);
    twi_drop_claims(&world->state); /* or a write would not see that a column is shared */
    twi_link_rows now;
    for (size_t at = 0; (now = next_source(&world->state, &at)).count > 0;) {
        TW_TRY(TWI_RESERVE(twi_scratch(world), &forest->sources, 1));
        forest->sources.items[forest->sources.count++] =
            (twi_link_rows){twi_retain(now.ends), twi_retain(now.orders), now.count};
    }
    return TW_OK;
}

/* An open query points into columns, so they cannot come to be held then. */
tw_status twi_find_forest(const tw_world *world, twi_forest **forest) {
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
        return update(world, *forest);
    }
    *forest = kept;
    tw_status status = update_and_hold(world, kept);
    if (status != TW_OK) {
        twi_clear_forest(world, kept);
    }
    return status;
}

bool twi_is_forest_right(const tw_world *world) {
    const twi_cache *cache = twi_cache_of(world);
    const twi_forest *forest = cache ? cache->forest : NULL;
    size_t count = forest && is_current(forest, &world->state) ? forest->entities.count : 0;
    for (size_t i = 0; i < count; i++) {
        tw_entity entity = forest->entities.items[i];
        if (!tw_alive(world, entity) || tw_parent(world, entity) != forest->parents.items[i]) {
            return false;
        }
    }
    return true;
}
