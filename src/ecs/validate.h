/* Checks the invariants of a world's state: that its many structures agree with each other. It
 * reads all of the world. A Debug build does so after each tick and load; tests call it in any
 * build. */
#ifndef TWI_ECS_VALIDATE_H
#define TWI_ECS_VALIDATE_H

#include "tickwood/world.h"

/* TW_CORRUPT, naming the first invariant that is broken. No change may be under way. */
tw_status twi_validate(const tw_world *world);

static inline tw_status twi_validate_if_debugging(const tw_world *world TW_I_UNUSED) {
#ifdef TWI_DEBUG
    TW_TRY(twi_validate(world));
#endif
    return TW_OK;
}

#endif
