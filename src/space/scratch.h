/* A world's scratch memory is an opaque resource, which holds nothing from one tick to the next. */
#ifndef TWI_SPACE_SCRATCH_H
#define TWI_SPACE_SCRATCH_H

#include "tickwood/world.h"

bool twi_has_scratch(const tw_world *world);

#endif
