/* A rule with "order: once" runs on the machine, whose jumps cannot be unrolled. But if it only
 * sets resources, it can be compiled again for tiles, with the same results. */
#ifndef TWI_MODEL_BATCH_SHEAF_ONCE_H
#define TWI_MODEL_BATCH_SHEAF_ONCE_H

#include "model/batch/sheaf/sheaf.h"
#include "tickwood/expr.h"

/* Gives NULL for any other rule. Each world gets its own copy of the resources that are written.
 * Destroy the result even after a failure. */
tw_status twi_compile_once_for_sheaf(twi_sheaf *sheaf, const tw_expr *rule, tw_expr **on_tiles);

#endif
