/* Unrolling turns a compiled rule or expression, whose rows are the entities of one world, into a
 * program whose rows are the worlds of a sheaf. The pattern says which entities there are, so the
 * steps are written out once for each of them, with its handle and its place in a stalk as
 * constants. Arithmetic and draws keep their own kernels; kernels.h has those that reach a stalk.
 */
#ifndef TWI_MODEL_BATCH_SHEAF_UNROLL_H
#define TWI_MODEL_BATCH_SHEAF_UNROLL_H

#include "expr/program.h"
#include "model/batch/sheaf/sheaf.h"

enum { TWI_TILE_WORLDS = 128 };

/* It holds for as long as the sheaf's stalks keep their size. */
typedef struct twi_unrolled {
    twi_program program;
    const twi_expr_cell *uniform; /* how its frame starts, worked out once */
    size_t uniform_cells;
    size_t kept_rows;          /* the most that an aggregate keeps; see kernels.h */
    bool looks_up;             /* it reads through handles, which see the stalks as they were */
    const twi_output *results; /* of a scalar, its value; of a filter, whether each entity passes */
} twi_unrolled;

typedef struct twi_unrolling {
    const char *kind, *name; /* for a refusal's sentence */
    const tw_expr *unit;
    uint64_t stream;                 /* the hash of its random stream's name */
    const twi_entity_list *entities; /* to run for; NULL for a scalar, or a rule that runs once */
    bool gives_results;              /* it is a scalar or a filter, and not a rule */
    tw_entity newest;                /* while a world is being made, no later entity exists; or 0 */
} twi_unrolling;

/* The program lives in `arena`. */
tw_status twi_unroll(const twi_sheaf *sheaf, const twi_unrolling *what, twi_expr_arena *arena,
                     twi_unrolled *unrolled);

#endif
