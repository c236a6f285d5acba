#include "ecs/entity/tree_walk.h"

#include "ecs/entity/hierarchy.h"
#include "ecs/storage/values.h"

/* Stacks a link's source, if it is a child, with both numbers inverted so as to sort last first. */
static tw_status push_child(const tw_world *world, twi_record link, twi_tree_walk *walk) {
    const tw_archetype *archetype = twi_archetype_at(&world->state, twi_record_archetype(link));
    if (!archetype->shape->is_child_link) {
        return TW_OK;
    }
    size_t row = twi_record_row(link);
    const twi_member *member = twi_find_member(archetype->shape, TW_KEY(TwAttached));
    const TwAttached *attached =
        member ? (const void *)twi_column_at(archetype->columns[member->column], row) : NULL;
    TW_TRY(TWI_RESERVE(twi_scratch(world), &walk->waiting, 1));
    walk->waiting.items[walk->waiting.count++] =
        (twi_pair){~(attached ? attached->order : 0), ~twi_link_in_row(archetype, row)->source};
    return TW_OK;
}

static tw_status push_children(const tw_world *world, tw_entity parent, twi_tree_walk *walk) {
    const twi_state *state = &world->state;
    size_t first = walk->waiting.count;
    for (uint32_t id = twi_link_node_of(state, parent)->first[TWI_TARGET]; id != 0;
         id = twi_link_node_of(state, id)->next[TWI_TARGET]) {
        TW_TRY(push_child(world, *twi_record_at(state, twi_slot_of(state, id)), walk));
    }
    size_t count = walk->waiting.count - first;
    if (count > 1) {
        TW_TRY(TWI_RESERVE(twi_scratch(world), &walk->waiting, count));
        twi_sort_pairs(walk->waiting.items + first, walk->waiting.items + first + count, count);
    }
    for (size_t i = first; i < walk->waiting.count; i++) {
        walk->waiting.items[i] = (twi_pair){parent, ~walk->waiting.items[i].value};
    }
    return TW_OK;
}

tw_status twi_walk_tree(const tw_world *world, tw_entity root, twi_tree_walk *walk) {
    if (!tw_alive(world, root)) {
        return twi_refuse_dead(root);
    }
    for (twi_pair next = {tw_parent(world, root), root};;
         next = walk->waiting.items[--walk->waiting.count]) {
        TW_TRY(TWI_RESERVE(twi_scratch(world), &walk->nodes, 1));
        walk->nodes.items[walk->nodes.count++] = (twi_tree_node){next.value, next.key};
        TW_TRY(push_children(world, next.value, walk));
        if (walk->waiting.count == 0) {
            return TW_OK;
        }
    }
}

void twi_free_tree_walk(const tw_world *world, twi_tree_walk *walk) {
    TWI_ARRAY_FREE(twi_scratch(world), &walk->nodes);
    TWI_ARRAY_FREE(twi_scratch(world), &walk->waiting);
}

tw_status tw_list_tree(const tw_world *world, tw_entity root, tw_entity *entities,
                       tw_entity *parents, size_t capacity, size_t *count) {
    twi_tree_walk walk = {0};
    tw_status status = twi_walk_tree(world, root, &walk);
    *count = status == TW_OK ? walk.nodes.count : 0;
    for (size_t i = 0; i < twi_min(*count, capacity); i++) {
        entities[i] = walk.nodes.items[i].entity;
        if (parents) {
            parents[i] = walk.nodes.items[i].parent;
        }
    }
    twi_free_tree_walk(world, &walk);
    return status;
}
