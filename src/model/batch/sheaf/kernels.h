/* The steps that an unrolled program does in its own way. A row is a world, so they go through the
 * tile's list of stalks, and an offset is from the start of a stalk.
 *
 *   LOAD, STORE, ADVANCE   as usual, at `column.offset`
 *   ADDRESS                of `column.offset`
 *   STREAM                 of the seed and the tick that come in, and the name's hash in `number`
 *   LOOKUP                 the address of a component of the entity that comes in, by the twi_map
 *                          in `data` from handles to offsets
 *   PERFORM                fails unless the two periods of a space are valid
 *   NOTIFY                 fails if the float that comes in is nan, where the mask after it is true
 *   KEEP                   puts its two inputs in row `number` of the kept values
 *   AGGREGATE              folds the kept rows as the twi_folding in `data` says */
#ifndef TWI_MODEL_BATCH_SHEAF_KERNELS_H
#define TWI_MODEL_BATCH_SHEAF_KERNELS_H

#include "expr/run.h"
#include "model/batch/sheaf/unroll.h"

/* Row m is of member m: whether it passes, and its value. */
typedef struct twi_kept_row {
    twi_expr_cell first[TWI_TILE_WORLDS], second[TWI_TILE_WORLDS];
} twi_kept_row;

/* A float sum over neighbours goes in the order in which a tw_space finds them. To learn that, it
 * keeps these rows after the members', and then two for each member: its x and y, and whether it is
 * in the space. */
enum { TWI_KEPT_CENTRE, TWI_KEPT_RADIUS_AND_HINT, TWI_KEPT_PERIODS, TWI_KEPT_POINTS };

typedef struct twi_folding {
    twi_fold fold;
    twi_reach reach;
    twi_entity_list members;
    bool starts_run[TWI_MOST_STALK_ENTITIES]; /* a world's float sum adds up each archetype apart */
} twi_folding;

/* The run that these kernels are given. */
typedef struct twi_sheaf_run {
    twi_run run;
    twi_stalk *const *stalks;
    uint8_t *before; /* where lookups read: copies of the stalks, one after another */
    size_t stalk_size;
    twi_kept_row *kept;
} twi_sheaf_run;

/* NULL for an operation that keeps its usual kernel. */
twi_kernel *twi_sheaf_kernel(twi_op op, const twi_detail *detail, bool avx2);

#endif
