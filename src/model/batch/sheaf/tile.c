#include "model/batch/sheaf/tile.h"

#include "ecs/world.h"

void twi_open_tile(twi_sheaf_tile *tile, const twi_sheaf *sheaf, const uint32_t *slots,
                   size_t first, size_t count) {
    tile->first = first;
    tile->count = count = twi_min(count - first, TWI_TILE_WORLDS);
    uint8_t *stalks = sheaf->stalks;
    size_t size = sheaf->stalk_size;
    for (size_t i = 0; i < count; i++) {
        tile->stalks[i] = (twi_stalk *)(stalks + slots[first + i] * size);
    }
    tile->context = (twi_expr_context){.world = sheaf->pattern,
                                       .avx2 = twi_has_avx2() && !sheaf->pattern->family->no_avx2};
    tile->loaded = NULL;
    tile->room = NULL;
    tile->room_size = 0;
    memset(&tile->run.run, 0, offsetof(twi_run, stack));
    tile->run.run.context = &tile->context;
    tile->run.stalk_size = size;
}

void twi_close_tile(twi_sheaf_tile *tile) {
    twi_free(NULL, tile->room, tile->room_size);
}

/* The room holds the kept rows, then a frame if it is large, then the stalks as they were. */
static tw_status load_program(twi_sheaf_tile *tile, const twi_unrolled *unrolled) {
    twi_sheaf_run *run = &tile->run;
    size_t cells = unrolled->program.frame_cells;
    size_t kept_bytes = unrolled->kept_rows * sizeof(twi_kept_row);
    size_t frame_bytes = cells > TWI_STACK_CELLS ? cells * sizeof(twi_expr_cell) : 0;
    size_t size = kept_bytes + frame_bytes + unrolled->looks_up * tile->count * run->stalk_size;
    if (size > tile->room_size) {
        uint8_t *room = twi_alloc_aligned(NULL, size, 64);
        if (!room) {
            return TW_NO_MEMORY;
        }
        twi_close_tile(tile);
        tile->room = room;
        tile->room_size = size;
    }
    run->kept = (twi_kept_row *)tile->room;
    run->before = unrolled->looks_up ? tile->room + kept_bytes + frame_bytes : NULL;
    run->run.frame = frame_bytes ? (twi_expr_cell *)(tile->room + kept_bytes) : run->run.stack;
    run->run.program = &unrolled->program;
    memcpy(run->run.frame, unrolled->uniform, unrolled->uniform_cells * sizeof(twi_expr_cell));
    tile->loaded = unrolled;
    return TW_OK;
}

tw_status twi_run_unrolled(twi_sheaf_tile *tile, const twi_unrolled *unrolled,
                           twi_stalk *const *stalks, size_t count) {
    twi_sheaf_run *run = &tile->run;
    if (tile->loaded != unrolled) {
        TW_TRY(load_program(tile, unrolled));
    }
    for (size_t i = 0; run->before && i < count; i++) {
        twi_copy_stalk(run->before + i * run->stalk_size, stalks[i], run->stalk_size);
    }
    run->stalks = stalks;
    twi_run_tile(&run->run, 0, count);
    return run->run.status;
}
