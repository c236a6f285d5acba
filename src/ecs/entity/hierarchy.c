#include "ecs/entity/hierarchy.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ecs/change/defer.h"
#include "ecs/change/event.h"
#include "ecs/storage/row.h"

tw_entity twi_parent_link(const tw_world *world, tw_entity child) {
    tw_entity link = 0;
    tw_links_from(world, child, TW_KEY(TwChildOf), &link, 1);
    return link;
}

tw_entity tw_parent(const tw_world *world, tw_entity child) {
    const TwLink *link = tw_get(world, twi_parent_link(world, child), TwLink);
    if (link) {
        return link->target;
    }
    return tw_alive(world, child) ? 0 : twi_parent_in_event(world, child);
}

tw_entity twi_attached_parent(const tw_world *world, tw_entity child) {
    return tw_has(world, twi_parent_link(world, child), TwAttached) ? tw_parent(world, child) : 0;
}

static bool is_earlier_sibling(const tw_world *world, tw_entity link, tw_entity other) {
    const TwAttached *a = tw_get(world, link, TwAttached);
    const TwAttached *b = tw_get(world, other, TwAttached);
    int order = twi_order(a ? a->order : 0, b ? b->order : 0);
    return order != 0 ? order < 0
                      : tw_get(world, link, TwLink)->source < tw_get(world, other, TwLink)->source;
}

/* Shell's sort, which needs no memory. */
static void sort_siblings(const tw_world *world, tw_entity *links, size_t count) {
    for (size_t gap = count; gap > 1;) {
        gap = gap < 8 ? 1 : gap / 7 * 3 | 1;
        for (size_t i = gap; i < count; i++) {
            tw_entity link = links[i];
            size_t at = i;
            for (; at >= gap && is_earlier_sibling(world, link, links[at - gap]); at -= gap) {
                links[at] = links[at - gap];
            }
            links[at] = link;
        }
    }
}

size_t tw_children(const tw_world *world, tw_entity parent, tw_entity *children, size_t capacity) {
    size_t count = tw_links_to(world, parent, TW_KEY(TwChildOf), children, capacity);
    if (count == 0 || count > capacity) {
        return count;
    }
    bool may_be_attached = twi_schema_find(world->state.schema, TW_KEY(TwAttached)) != NULL;
    if (may_be_attached) {
        sort_siblings(world, children, count);
    }
    for (size_t i = 0; i < count; i++) {
        children[i] = tw_get(world, children[i], TwLink)->source;
    }
    if (!may_be_attached) {
        qsort(children, count, sizeof *children, twi_compare_u64);
    }
    return count;
}

static tw_status refuse_cycle(tw_entity child) {
    return tw_fail(TW_INVALID, "entity %" PRIu64 " would be its own ancestor", child);
}

/* A leaf can only be its own parent, so building a deep chain downwards walks nothing. */
static tw_status check_no_cycle(const tw_world *world, tw_entity child, tw_entity parent) {
    bool is_leaf = !twi_is_target(&world->state, child);
    for (tw_entity above = parent; above; above = is_leaf ? 0 : tw_parent(world, above)) {
        if (above == child) {
            return refuse_cycle(child);
        }
    }
    return TW_OK;
}

static tw_status check_ends(const tw_world *world, const TwLink *link, bool is_child_link) {
    if (!tw_alive(world, link->source) || !tw_alive(world, link->target)) {
        return tw_fail(TW_NOT_FOUND, "a link cannot end at entity %" PRIu64 ", which is not alive",
                       tw_alive(world, link->source) ? link->target : link->source);
    }
    if (is_child_link && twi_parent_link(world, link->source)) {
        return tw_fail(TW_EXISTS, "entity %" PRIu64 " has a parent already", link->source);
    }
    return TW_OK;
}

tw_status twi_check_new_link(const tw_world *world, const TwLink *link, bool is_child_link) {
    TW_TRY(check_ends(world, link, is_child_link));
    return is_child_link ? check_no_cycle(world, link->source, link->target) : TW_OK;
}

static const twi_map_entry *waiting_link(const tw_world *world, tw_entity child) {
    const twi_map *links = twi_waiting_parent_links(world);
    return links ? twi_map_find(links, child) : NULL;
}

static tw_status note_waiting_link(tw_world *world, tw_entity child, tw_entity link) {
    twi_map_entry *entry = twi_map_insert(twi_waiting_parent_links(world), child);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->number = link;
    return TW_OK;
}

tw_status twi_replace_parent(tw_world *world, tw_entity child, tw_entity parent,
                             const TwAttached *attached) {
    const twi_map_entry *waiting = waiting_link(world, child);
    tw_entity old = waiting ? waiting->number : twi_parent_link(world, child);
    if (old) {
        TW_TRY(tw_despawn(world, old));
    }
    tw_entity link = 0;
    if (parent) {
        TwLink ends = {child, parent, true};
        tw_value values[] = {TW_VALUE(TwLink, &ends), TW_DEFAULT(TwChildOf),
                             TW_VALUE(TwAttached, attached)};
        TW_TRY(tw_spawn_values(world, &link, values, attached ? 3 : 2));
    }
    return world->open ? note_waiting_link(world, child, link) : TW_OK;
}

static tw_status check_alive(tw_world *world, tw_entity child, tw_entity parent) {
    TW_TRY(twi_check_writable(world));
    TW_TRY(twi_check_will_be_alive(world, child));
    return parent ? twi_check_will_be_alive(world, parent) : TW_OK;
}

tw_status twi_prepare_parent(tw_world *world, tw_entity child, tw_entity parent, bool attaches) {
    TW_TRY(check_alive(world, child, parent));
    TW_TRY(check_no_cycle(world, child, parent));
    const tw_value types[] = {TW_DEFAULT(TwLink), TW_DEFAULT(TwChildOf), TW_DEFAULT(TwAttached)};
    for (size_t i = 0; i < (attaches ? 3 : 2); i++) {
        TW_TRY(twi_define_value(world, &types[i], &(const tw_type *){NULL}));
    }
    return TW_OK;
}

tw_status tw_set_parent(tw_world *world, tw_entity child, tw_entity parent) {
    if (tw_parent(world, child) == parent && !waiting_link(world, child)) {
        return check_alive(world, child, parent);
    }
    TW_TRY(twi_prepare_parent(world, child, parent, false));
    twi_batch batch;
    twi_begin_batch(world, &batch, twi_guard_for(world, 1, 1));
    return twi_end_batch(world, &batch, twi_replace_parent(world, child, parent, NULL));
}

/* Each walk marks what it passes with the child it began at, and stops at an earlier walk's mark.
 */
static tw_status check_walk_up(const tw_world *world, tw_entity child, twi_map *marks) {
    for (tw_entity above = child; above; above = tw_parent(world, above)) {
        twi_map_entry *mark = twi_map_insert(marks, above);
        if (!mark) {
            return TW_NO_MEMORY;
        }
        if (mark->number != 0) {
            return mark->number == child ? refuse_cycle(above) : TW_OK;
        }
        mark->number = child;
    }
    return TW_OK;
}

static tw_status index_archetype(tw_world *world, const tw_archetype *archetype) {
    for (size_t row = 0; archetype->shape->is_link && row < archetype->rows; row++) {
        tw_entity entity = twi_entity_in_row(archetype, row);
        twi_slot slot = twi_slot_of(&world->state, entity);
        const TwLink *link = twi_link_in_row(archetype, row);
        TW_TRY(check_ends(world, link, archetype->shape->is_child_link));
        TW_TRY(twi_prepare_link(world, slot, link));
        twi_commit_link(&world->state, entity, slot, link);
    }
    return TW_OK;
}

tw_status twi_index_links(tw_world *world) {
    twi_state *state = &world->state;
    for (size_t side = 0; side < TWI_SIDES; side++) {
        twi_release(world->heap.pool, state->link_nodes[side]);
        state->link_nodes[side] = NULL;
    }
    state->link_count = 0;
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        TW_TRY(index_archetype(world, twi_archetype_in_order(state, i)));
    }

    twi_map marks = {.allocator = twi_scratch(world)};
    tw_status status = TW_OK;
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        const tw_archetype *archetype = twi_archetype_in_order(state, i);
        size_t rows = archetype->shape->is_child_link ? archetype->rows : 0;
        for (size_t row = 0; status == TW_OK && row < rows; row++) {
            status = check_walk_up(world, twi_link_in_row(archetype, row)->source, &marks);
        }
    }
    twi_map_free(&marks);
    return status;
}
