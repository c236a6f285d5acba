/* A compiled rule knows where each field lies, so it must be compiled again when a type changes. */
#ifndef TWI_EXPR_RECOMPILE_H
#define TWI_EXPR_RECOMPILE_H

#include "tickwood/world.h"

/* Does nothing if tw_schema_hash is still `old_schema`. A rule that no longer compiles keeps its
 * code, and fails in its tick. */
tw_status twi_recompile_rules(tw_world *world, uint64_t old_schema);

#endif
