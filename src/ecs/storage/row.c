#include "ecs/storage/row.h"

tw_status twi_claim_chunk(tw_world *world, uint32_t number, size_t row) {
    tw_archetype *archetype = twi_own_archetype(world, number);
    return archetype ? twi_claim_own_chunk(world, archetype, row) : TW_NO_MEMORY;
}

tw_status twi_claim_own_chunk(tw_world *world, tw_archetype *archetype, size_t row) {
    size_t chunk = row >> archetype->shape->shift;
    size_t ahead = chunk < archetype->columns[TWI_HANDLES]->count
                       ? 0
                       : twi_spare_chunks(chunk) << archetype->shape->shift;
    TW_TRY(twi_prepare_rows(&world->heap, archetype, row,
                            twi_max(twi_min(row + ahead, TW_MAX_ROWS), row + 1)));
    size_t room = SIZE_MAX;
    for (size_t c = 0; c < archetype->shape->column_count; c++) {
        room = twi_min(room, twi_block_of(archetype->columns[c]->blocks[chunk])->capacity);
    }
    twi_stamp(world->heap.pool, &world->state, archetype->columns[TWI_HANDLES]->blocks[chunk],
              room);
    return TW_OK;
}

tw_status twi_keep_values(tw_world *world, const twi_shape *shape, const tw_value *values,
                          size_t count) {
    for (size_t i = 0; shape->has_blobs && i < count; i++) {
        const tw_type *type = shape->types[twi_index_of(shape, &values[i])];
        if (values[i].data && twi_facts(type)->has_blobs) {
            TW_TRY(twi_keep_blobs(world, type, values[i].data, 1));
        }
    }
    return TW_OK;
}
