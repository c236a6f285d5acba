/* Each link is in two doubly linked lists: its source's and its target's. The nodes are a column
 * with an item per id, so they fork with the rest of the state. Their order depends on the past, so
 * every answer is sorted before anyone sees it. */
#include "ecs/entity/link.h"

#include <stdlib.h>

#include "ecs/storage/row.h"

static const twi_format node_format = {sizeof(twi_link_node), 4, 9, .zeroed = true};

static bool prepare_node(tw_world *world, twi_slot slot) {
    return twi_column_make(&world->heap, &world->state.link_nodes[slot.side], &node_format,
                           slot.index) != NULL;
}

static bool prepare_node_of(tw_world *world, tw_entity entity) {
    return entity == 0 || prepare_node(world, twi_slot_of(&world->state, entity));
}

static twi_link_node *prepared_node(twi_state *state, twi_slot slot) {
    return (twi_link_node *)twi_column_at(state->link_nodes[slot.side], slot.index);
}

static twi_link_node *prepared_node_of(twi_state *state, tw_entity entity) {
    return prepared_node(state, twi_slot_of(state, entity));
}

static tw_entity first_link(const twi_state *state, tw_entity entity, int end) {
    return twi_find(state, entity)
               ? twi_handle_of(state, twi_link_node_of(state, entity)->first[end])
               : 0;
}

static tw_entity next_link(const twi_state *state, tw_entity link, int end) {
    return twi_handle_of(state, twi_link_node_of(state, link)->next[end]);
}

tw_status twi_prepare_link(tw_world *world, twi_slot slot, const TwLink *link) {
    bool ready = prepare_node(world, slot);
    for (int end = 0; end < TWI_ENDS; end++) {
        ready = ready && prepare_node_of(world, twi_end_of(link, end)) &&
                prepare_node_of(world,
                                twi_link_node_of(&world->state, twi_end_of(link, end))->first[end]);
    }
    return ready ? TW_OK : TW_NO_MEMORY;
}

void twi_commit_link(twi_state *state, tw_entity entity, twi_slot slot, const TwLink *link) {
    twi_link_node *self = prepared_node(state, slot);
    for (int end = 0; end < TWI_ENDS; end++) {
        twi_link_node *owner = prepared_node_of(state, twi_end_of(link, end));
        self->next[end] = owner->first[end];
        self->previous[end] = 0;
        if (owner->first[end]) {
            prepared_node_of(state, owner->first[end])->previous[end] = tw_entity_id(entity);
        }
        owner->first[end] = tw_entity_id(entity);
    }
    state->link_count++;
}

tw_status twi_prepare_unlink(tw_world *world, twi_slot slot, const TwLink *link) {
    twi_link_node self = *twi_link_node_at(&world->state, slot);
    bool ready = true;
    for (int end = 0; end < TWI_ENDS; end++) {
        ready =
            ready && prepare_node_of(world, self.next[end]) &&
            prepare_node_of(world, self.previous[end] ? self.previous[end] : twi_end_of(link, end));
    }
    return ready ? TW_OK : TW_NO_MEMORY;
}

void twi_commit_unlink(twi_state *state, twi_slot slot, const TwLink *link) {
    twi_link_node self = *twi_link_node_at(state, slot);
    for (int end = 0; end < TWI_ENDS; end++) {
        if (self.previous[end]) {
            prepared_node_of(state, self.previous[end])->next[end] = self.next[end];
        } else {
            prepared_node_of(state, twi_end_of(link, end))->first[end] = self.next[end];
        }
        if (self.next[end]) {
            prepared_node_of(state, self.next[end])->previous[end] = self.previous[end];
        }
    }
    state->link_count--;
}

bool twi_is_linked(const twi_state *state, tw_entity entity) {
    const twi_link_node *self = twi_link_node_of(state, entity);
    return self->first[TWI_SOURCE] || self->first[TWI_TARGET];
}

bool twi_is_target(const twi_state *state, tw_entity entity) {
    return first_link(state, entity, TWI_TARGET) != 0;
}

size_t twi_list_links(const tw_world *world, tw_entity entity, int end, tw_key type,
                      tw_entity *links, size_t capacity) {
    size_t count = 0;
    for (tw_entity link = first_link(&world->state, entity, end); link;
         link = next_link(&world->state, link, end)) {
        if ((type == 0 || tw_has_key(world, link, type)) && count++ < capacity) {
            links[count - 1] = link;
        }
    }
    if (count > 1 && count <= capacity) {
        qsort(links, count, sizeof *links, twi_compare_u64);
    }
    return count;
}

size_t tw_links_from(const tw_world *world, tw_entity source, tw_key type, tw_entity *links,
                     size_t capacity) {
    return twi_list_links(world, source, TWI_SOURCE, type, links, capacity);
}

size_t tw_links_to(const tw_world *world, tw_entity target, tw_key type, tw_entity *links,
                   size_t capacity) {
    return twi_list_links(world, target, TWI_TARGET, type, links, capacity);
}
