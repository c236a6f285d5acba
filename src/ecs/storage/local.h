/* A local value is doomed when its entity goes, and destroyed later if the entity is still dead by
 * then: the despawn may yet be undone, and observers may want the value. */
#ifndef TWI_ECS_STORAGE_LOCAL_H
#define TWI_ECS_STORAGE_LOCAL_H

#include "ecs/world.h"

void twi_doom_locals(tw_world *world, tw_entity entity);
void twi_doom_all_locals(tw_world *world);
void twi_destroy_doomed_locals(tw_world *world);
void twi_free_locals(tw_world *world);

#endif
