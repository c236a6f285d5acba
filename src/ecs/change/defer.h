/* Changes made inside an open query, which wait until the outermost one ends. */
#ifndef TWI_ECS_CHANGE_DEFER_H
#define TWI_ECS_CHANGE_DEFER_H

#include "ecs/change/buffer.h"

/* Gives the real handle, by looking ahead in the id allocator without changing it. */
tw_status twi_defer_spawn(tw_world *world, tw_entity *entity, const tw_value *values, size_t count);

tw_status twi_defer(tw_world *world, twi_change_kind kind, tw_entity entity, const tw_value *values,
                    size_t count);

/* Writes at once, unless the value must land on something that is itself still waiting. */
tw_status twi_defer_set(tw_world *world, tw_entity entity, const tw_value *values, size_t count);

/* Alive, or spawned inside the query that is open. */
bool twi_will_be_alive(const tw_world *world, tw_entity entity);

/* For each child whose parent is to change, the link that it will have, or 0. NULL while no change
 * waits. */
twi_map *twi_waiting_parent_links(const tw_world *world);

/* To call off what a failed call has deferred so far. */
typedef size_t twi_deferral_mark;
twi_deferral_mark twi_mark_deferral(const tw_world *world);
tw_status twi_unless_failed(tw_world *world, twi_deferral_mark mark, tw_status status);

/* Applies the changes if `status` is TW_OK, and otherwise drops them. */
tw_status twi_end_deferral(tw_world *world, tw_status status);
void twi_free_deferral(tw_world *world);

#endif
