/* Each link is in two doubly linked lists: its source's and its target's. The nodes are a column
 * with an item per id, so they fork with the rest of the state. Their order depends on the past, so
 * every answer is sorted before anyone sees it. */
#include "ecs/entity/link.h"

#include <stdlib.h>

#include "ecs/storage/row.h"

typedef TWI_ARRAY(tw_entity) entity_list;

static const twi_format node_format = {sizeof(twi_link_node), 4, 9, .zeroed = true};

static const twi_link_node *read_node(const twi_state *state, twi_slot slot) {
    static const twi_link_node unlinked;
    const twi_link_node *found = twi_column_peek(state->link_nodes[slot.side], slot.index);
    return found ? found : &unlinked;
}

static const twi_link_node *node_of(const twi_state *state, tw_entity entity) {
    return read_node(state, twi_slot_of(state, entity));
}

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
    return twi_find(state, entity) ? twi_handle_of(state, node_of(state, entity)->first[end]) : 0;
}

static tw_entity next_link(const twi_state *state, tw_entity link, int end) {
    return twi_handle_of(state, node_of(state, link)->next[end]);
}

tw_status twi_prepare_link(tw_world *world, twi_slot slot, const TwLink *link) {
    bool ready = prepare_node(world, slot);
    for (int end = 0; end < TWI_ENDS; end++) {
        ready = ready && prepare_node_of(world, twi_end_of(link, end)) &&
                prepare_node_of(world, node_of(&world->state, twi_end_of(link, end))->first[end]);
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
    twi_link_node self = *read_node(&world->state, slot);
    bool ready = true;
    for (int end = 0; end < TWI_ENDS; end++) {
        ready =
            ready && prepare_node_of(world, self.next[end]) &&
            prepare_node_of(world, self.previous[end] ? self.previous[end] : twi_end_of(link, end));
    }
    return ready ? TW_OK : TW_NO_MEMORY;
}

void twi_commit_unlink(twi_state *state, twi_slot slot, const TwLink *link) {
    twi_link_node self = *read_node(state, slot);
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
    const twi_link_node *self = node_of(state, entity);
    return self->first[TWI_SOURCE] || self->first[TWI_TARGET];
}

bool twi_is_target(const twi_state *state, tw_entity entity) {
    return first_link(state, entity, TWI_TARGET) != 0;
}

static size_t list_links(const tw_world *world, tw_entity entity, int end, tw_key type,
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
    return list_links(world, source, TWI_SOURCE, type, links, capacity);
}

size_t tw_links_to(const tw_world *world, tw_entity target, tw_key type, tw_entity *links,
                   size_t capacity) {
    return list_links(world, target, TWI_TARGET, type, links, capacity);
}

typedef struct cascade {
    entity_list doomed;
    entity_list links;
    twi_map seen;
} cascade;

static tw_status doom(const tw_world *world, cascade *self, tw_entity entity) {
    if (twi_map_find(&self->seen, entity)) {
        return TW_OK;
    }
    TW_TRY(TWI_RESERVE(twi_scratch(world), &self->doomed, 1));
    self->doomed.items[self->doomed.count++] = entity;
    return twi_map_insert(&self->seen, entity) ? TW_OK : TW_NO_MEMORY;
}

static tw_status doom_links(const tw_world *world, cascade *self, tw_entity entity, int end) {
    size_t count = list_links(world, entity, end, 0, NULL, 0);
    TW_TRY(TWI_RESERVE(twi_scratch(world), &self->links, count));
    list_links(world, entity, end, 0, self->links.items, count);
    for (size_t i = 0; i < count; i++) {
        const TwLink *link = tw_get(world, self->links.items[i], TwLink);
        TW_TRY(doom(world, self, self->links.items[i]));
        if (end == TWI_TARGET && link->cascade) {
            TW_TRY(doom(world, self, link->source));
        }
    }
    return TW_OK;
}

/* Breadth first, with a list in place of recursion. A link outlives its end for a moment, which is
 * safe because nothing is spawned meanwhile. */
static tw_status run_cascade(tw_world *world, cascade *self, tw_entity entity) {
    TW_TRY(doom(world, self, entity));
    for (size_t i = 0; i < self->doomed.count; i++) {
        TW_TRY(doom_links(world, self, self->doomed.items[i], TWI_SOURCE));
        TW_TRY(doom_links(world, self, self->doomed.items[i], TWI_TARGET));
    }
    for (size_t i = 0; i < self->doomed.count; i++) {
        TW_TRY(twi_despawn_unlinked(world, self->doomed.items[i]));
    }
    return TW_OK;
}

tw_status twi_despawn_linked(tw_world *world, tw_entity entity) {
    cascade self = {.seen.allocator = twi_scratch(world)};
    twi_batch batch;
    twi_begin_batch(world, &batch, TWI_GUARD_MEMORY);
    tw_status status = run_cascade(world, &self, entity);
    TWI_ARRAY_FREE(twi_scratch(world), &self.doomed);
    TWI_ARRAY_FREE(twi_scratch(world), &self.links);
    twi_map_free(&self.seen);
    return twi_end_batch(world, &batch, status);
}
