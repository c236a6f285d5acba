/* The parts of the state hash, for finding which of them differs. */
#ifndef TWI_SIM_HASH_H
#define TWI_SIM_HASH_H

#include "ecs/world.h"

uint64_t twi_hash_ids(const tw_world *world);
uint64_t twi_hash_rows(const tw_world *world);
uint64_t twi_hash_resources(const tw_world *world);
uint64_t twi_hash_pending(const tw_world *world);
uint64_t twi_hash_schedule(const tw_world *world);

#endif
