/* Stable storage. A local index is a small number that an entity keeps for life. A stable type has
 * one array for the whole world, by local index, so its values stay put when rows move. */
#ifndef TWI_ECS_STORAGE_STABLE_H
#define TWI_ECS_STORAGE_STABLE_H

#include "ecs/entity/index.h"
#include "tickwood/stable.h"

/* An object of its own, so that the many states without one are the smaller. */
typedef struct twi_local_index {
    twi_object object;
    uint32_t end;
    uint32_t free_count;
    twi_column *of_id[TWI_SIDES]; /* each id's local index plus one */
    twi_column *entities;
    twi_column *free;
} twi_local_index;

/* An empty one if the state has none. */
const twi_local_index *twi_local_index_of(const twi_state *state);

tw_status twi_start_local_index(tw_world *world);

/* TW_NO_INDEX if the slot has none. */
uint32_t twi_local_of_slot(const twi_state *state, twi_slot slot);

/* Each change comes as a step that may fail but shows nowhere, and one that cannot fail. A slot
 * that has an index already keeps it. */
tw_status twi_prepare_local(tw_world *world, twi_slot slot, uint32_t *local);
void twi_commit_local(twi_state *state, twi_slot slot, uint32_t local, tw_entity entity);
tw_status twi_prepare_local_release(tw_world *world, twi_slot slot);
void twi_commit_local_release(twi_state *state, twi_slot slot);

/* The value of an entity that has the type. */
uint8_t *twi_stable_at(const twi_state *state, const tw_type *type, tw_entity entity);

/* NULL when out of memory. */
uint8_t *twi_stable_write(tw_world *world, const tw_type *type, uint32_t local);

/* `data` is NULL for the defaults. */
tw_status twi_stable_store(tw_world *world, const tw_type *type, uint32_t local, const void *data);

#endif
