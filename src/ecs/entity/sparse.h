/* Changes to one entity that involve sparse types. Each does all that may fail in the sets, then
 * makes the rest of the change in the archetypes as usual, and then commits the sets. */
#ifndef TWI_ECS_ENTITY_SPARSE_H
#define TWI_ECS_ENTITY_SPARSE_H

#include "ecs/storage/sparse.h"

TW_INLINE bool twi_any_sparse(const tw_value *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (TWI_UNLIKELY(twi_is_sparse(twi_key_of(&values[i])))) {
            return true;
        }
    }
    return false;
}

/* A list of values, sorted into those of the archetype and the sparse ones. */
typedef struct twi_value_split {
    tw_value *usual;
    size_t usual_count;
    tw_value *sparse; /* with their keys filled in */
    size_t sparse_count;
    tw_value room[8];
} twi_value_split;

/* Follow each success with twi_end_split. */
tw_status twi_split_values(const tw_world *world, const tw_value *values, size_t count,
                           twi_value_split *split);
void twi_end_split(const tw_world *world, twi_value_split *split);

/* Gives the sparse values the world's own types, and makes their sets the caller's own. */
tw_status twi_own_sets_for(tw_world *world, twi_value_split *split);

/* twi_spawn, twi_add, twi_set and twi_remove, when some type is sparse. */
tw_status twi_spawn_sparse(tw_world *world, tw_entity *entity, const tw_value *values,
                           size_t count);
tw_status twi_add_sparse(tw_world *world, tw_entity entity, const tw_value *values, size_t count);
tw_status twi_set_sparse(tw_world *world, tw_entity entity, const tw_value *values, size_t count);
tw_status twi_remove_sparse(tw_world *world, tw_entity entity, tw_key key);

/* A live entity's value of the type that `value` names, made writable; NULL for a tag. */
tw_status twi_write_sparse(tw_world *world, tw_entity entity, const tw_value *value,
                           uint8_t **stored);

/* A despawn's part in every set that has the entity. */
tw_status twi_prepare_leaving_sets(tw_world *world, twi_slot slot);
void twi_commit_leaving_sets(tw_world *world, twi_slot slot);

#endif
