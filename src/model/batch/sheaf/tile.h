/* A tile of a sheaf is up to 128 of its worlds, which one thread takes through all of a call while
 * their stalks are in its cache. */
#ifndef TWI_MODEL_BATCH_SHEAF_TILE_H
#define TWI_MODEL_BATCH_SHEAF_TILE_H

#include "model/batch/sheaf/kernels.h"

typedef struct twi_sheaf_tile {
    size_t first; /* among the worlds that the call chose */
    size_t count;
    twi_stalk *stalks[TWI_TILE_WORLDS];
    twi_expr_context context;
    const twi_unrolled *loaded; /* the program whose uniform values are in the frame */
    uint8_t *room;              /* for what does not fit in the run's own stack */
    size_t room_size;
    twi_sheaf_run run;
} twi_sheaf_tile;

/* Takes the worlds from `slots[first]` on, of `count` in all. */
void twi_open_tile(twi_sheaf_tile *tile, const twi_sheaf *sheaf, const uint32_t *slots,
                   size_t first, size_t count);
void twi_close_tile(twi_sheaf_tile *tile);

/* Runs a program on some of the tile's stalks. Its results last until the next one runs. */
tw_status twi_run_unrolled(twi_sheaf_tile *tile, const twi_unrolled *unrolled,
                           twi_stalk *const *stalks, size_t count);

static inline twi_operand twi_tile_result(const twi_sheaf_tile *tile, size_t index) {
    return twi_output_of(&tile->run.run, tile->loaded->results[index]);
}

#endif
