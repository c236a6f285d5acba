/* Changes made inside an open query, which wait until the outermost one ends. */
#ifndef TWI_ECS_CHANGE_DEFER_H
#define TWI_ECS_CHANGE_DEFER_H

#include "ecs/change/buffer.h"

/* A world keeps this from one query to the next, so that recording seldom needs memory. */
typedef struct twi_deferral {
    tw_buffer log;
    twi_map growing; /* entities that a waiting spawn or add will give components */
    size_t indexed;  /* changes that `growing` has seen; it catches up only when it is needed */
    twi_map parent_links;
} twi_deferral;

/* Gives the real handle, by looking ahead in the id allocator without changing it. */
tw_status twi_defer_spawn(tw_world *world, tw_entity *entity, const tw_value *values, size_t count);

/* Any change but a spawn or a set. */
tw_status twi_defer(tw_world *world, twi_change_kind kind, tw_entity entity, const tw_value *values,
                    size_t count);

/* The same for the usual ones, and quicker. */
tw_status twi_defer_add(tw_world *world, tw_entity entity, const tw_value *value);
tw_status twi_defer_remove(tw_world *world, tw_entity entity, tw_key key);
tw_status twi_defer_despawn(tw_world *world, tw_entity entity);

/* Writes at once, unless the value must land on something that is itself still waiting. */
tw_status twi_defer_set(tw_world *world, tw_entity entity, const tw_value *values, size_t count);

/* TW_NOT_FOUND unless it is alive, or was spawned inside the query that is open. */
tw_status twi_check_will_be_alive(tw_world *world, tw_entity entity);

/* Whether an entity has a type; or, if its spawn is waiting, has been given one since. */
bool twi_has_or_awaits(const tw_world *world, tw_entity entity, tw_key key);

/* For each child whose parent is to change, the link that it will have, or 0. It may be NULL while
 * no change waits. */
twi_map *twi_waiting_parent_links(const tw_world *world);

/* To call off what a failed call has deferred so far. */
typedef size_t twi_deferral_mark;
twi_deferral_mark twi_mark_deferral(const tw_world *world);
tw_status twi_unless_failed(tw_world *world, twi_deferral_mark mark, tw_status status);

/* Applies the changes if `status` is TW_OK, and otherwise drops them. */
tw_status twi_end_deferral(tw_world *world, tw_status status);
void twi_free_deferral(tw_world *world);

#endif
