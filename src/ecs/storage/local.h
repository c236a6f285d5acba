/* A local value is doomed when its entity goes, and destroyed later if the entity is still dead by
 * then: the despawn may yet be undone, and observers may want the value. */
#ifndef TWI_ECS_STORAGE_LOCAL_H
#define TWI_ECS_STORAGE_LOCAL_H

#include "ecs/lineage.h"

void twi_doom_locals(tw_world *world, tw_entity entity);
void twi_doom_all_locals(tw_world *world);
void twi_destroy_doomed_locals(tw_world *world);
void twi_free_locals(tw_world *world);

/* Destroys at once the values on a handle that has come to mean another entity. */
void twi_drop_locals(tw_world *world, tw_entity entity);

/* After a batch is undone: the same for the entities that it spawned, whose handles are free to be
 * issued again. `moment` is when it began. */
void twi_drop_unborn_locals(tw_world *world, uint64_t moment);

/* For a world with locals that has taken over a state from `moment`, in place of the one in
 * `before`. A value stays if its entity is known or presumed to be the same one, or has not changed
 * at all. */
void twi_review_locals(tw_world *world, const tw_world *before, uint64_t moment,
                       twi_kinship kinship);

#endif
