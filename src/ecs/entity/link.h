/* The index from each entity to the links that end at it. */
#ifndef TWI_ECS_ENTITY_LINK_H
#define TWI_ECS_ENTITY_LINK_H

#include "ecs/world.h"
#include "tickwood/link.h"

enum { TWI_SOURCE, TWI_TARGET, TWI_ENDS };

/* These are ids, not handles; 0 is none. */
typedef struct twi_link_node {
    uint32_t first[TWI_ENDS]; /* of the links that have this entity as that end */
    uint32_t next[TWI_ENDS];  /* for a link, its neighbours in the list of each of its ends */
    uint32_t previous[TWI_ENDS];
} twi_link_node;

static inline const twi_link_node *twi_link_node_at(const twi_state *state, twi_slot slot) {
    static const twi_link_node unlinked;
    const twi_link_node *found = twi_column_peek(state->link_nodes[slot.side], slot.index);
    return found ? found : &unlinked;
}

/* An id will do for the handle. */
static inline const twi_link_node *twi_link_node_of(const twi_state *state, tw_entity entity) {
    return twi_link_node_at(state, twi_slot_of(state, entity));
}

static inline tw_entity twi_end_of(const TwLink *link, int end) {
    return end == TWI_SOURCE ? link->source : link->target;
}

static inline bool twi_is_link_type(const tw_type *type) {
    return type->key == TW_KEY(TwLink) || type->key == TW_KEY(TwChildOf);
}

static inline const TwLink *twi_link_in_row(const tw_archetype *archetype, size_t row) {
    size_t column = twi_member_of(archetype->shape, TW_KEY(TwLink))->column;
    return (const TwLink *)twi_column_at(archetype->columns[column], row);
}

/* Both ends must be alive, and a hierarchy must stay one. */
tw_status twi_check_new_link(const tw_world *world, const TwLink *link, bool is_child_link);

/* `slot` is the link entity's own. */
tw_status twi_prepare_link(tw_world *world, twi_slot slot, const TwLink *link);
void twi_commit_link(twi_state *state, tw_entity entity, twi_slot slot, const TwLink *link);
tw_status twi_prepare_unlink(tw_world *world, twi_slot slot, const TwLink *link);
void twi_commit_unlink(twi_state *state, twi_slot slot, const TwLink *link);

/* Whether any link ends at the entity; and whether any has it as its target. */
bool twi_is_linked(const twi_state *state, tw_entity entity);
bool twi_is_target(const twi_state *state, tw_entity entity);

/* tw_links_from or tw_links_to, by `end`. */
size_t twi_list_links(const tw_world *world, tw_entity entity, int end, tw_key type,
                      tw_entity *links, size_t capacity);

/* Despawns a live entity with its links, and with whatever cascades from those. */
tw_status twi_despawn_linked(tw_world *world, tw_entity entity);

/* Builds the index afresh from the rows, and refuses links that could not have been made. */
tw_status twi_index_links(tw_world *world);

#endif
