/* The parts of the state hash, for finding which of them differs. */
#ifndef TWI_SIM_HASH_H
#define TWI_SIM_HASH_H

#include "ecs/world.h"

uint64_t twi_hash_ids(const tw_world *world);
uint64_t twi_hash_rows(const tw_world *world);
uint64_t twi_hash_pending(const tw_world *world);
uint64_t twi_hash_events(const tw_world *world); /* 0 if there are none */
uint64_t twi_hash_schedule(const tw_world *world);

/* Of one type's values in the full chunk that starts at that row. It is kept until they change. */
uint64_t twi_hash_chunk(const tw_world *world, const tw_archetype *archetype, size_t type_index,
                        size_t first_row);

/* The same for all of an archetype's rows, whatever the size of its chunks. */
uint64_t twi_hash_type_column(const tw_world *world, const tw_archetype *archetype,
                              size_t type_index);

#endif
