/* A stencil is an aggregate that each cell takes of the cells around it.
 *
 * The survey works out once, for every cell, whether it counts and what it adds. These lie in
 * arrays in the order of the cells, where the neighbour at one offset is the same distance along
 * for each. So a tile folds shifted runs of them in vector code: see stencil_fold.h. */
#ifndef TWI_EXPR_CELLS_STENCIL_H
#define TWI_EXPR_CELLS_STENCIL_H

#include "expr/survey.h"

typedef struct twi_stencil_offset {
    int64_t dx;
    int64_t along; /* dy * width + dx */
} twi_stencil_offset;

typedef struct twi_stencil {
    int64_t width, cell_count;
    bool wraps[2];
    int64_t margins[2]; /* so many cells at each end of a row have neighbours past that end */
    TWI_ARRAY(twi_stencil_offset) offsets;

    /* A mask for each cell that counts. The rows past the top and the bottom are there too. */
    uint8_t *masks;
    size_t spare_masks; /* before the first cell, and after the last */

    /* What each cell adds, in blocks: a layer's own if it is taken as it is, or else one. */
    uint8_t *const *blocks;
    size_t shift;
    uint8_t *own_block;

    /* These stand for a tile of neighbours that are not there. */
    twi_expr_cell neutral[TWI_MOST_TILE_ROWS];
    uint8_t no_masks[TWI_MOST_TILE_ROWS * sizeof(twi_expr_cell)];
} twi_stencil;

/* Sets tally->stencil, which the caller frees even after a failure. */
tw_status twi_prepare_stencil(const twi_aggregate *aggregate, const twi_expr_context *context,
                              twi_tally *tally);
void twi_free_stencil(const tw_allocator *allocator, twi_stencil *stencil);

#endif
