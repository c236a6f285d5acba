/* Parents and children, which are links with the tag TwChildOf; and the rules that links keep. */
#ifndef TWI_ECS_ENTITY_HIERARCHY_H
#define TWI_ECS_ENTITY_HIERARCHY_H

#include "ecs/entity/link.h"
#include "tickwood/tree.h"

/* A child's link to its parent, or 0. */
tw_entity twi_parent_link(const tw_world *world, tw_entity child);

/* 0 unless the entity is a child by tw_attach_to. */
tw_entity twi_attached_parent(const tw_world *world, tw_entity child);

/* Refuses a parent that the child cannot have, and defines the types of the link. */
tw_status twi_prepare_parent(tw_world *world, tw_entity child, tw_entity parent, bool attaches);

/* Then makes the change, inside the caller's batch. `attached` may be NULL. */
tw_status twi_replace_parent(tw_world *world, tw_entity child, tw_entity parent,
                             const TwAttached *attached);

#endif
