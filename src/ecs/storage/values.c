#include "ecs/storage/values.h"

/* Stable values lie together only for as long as local indexes run on within a page. */
static size_t stable_run(const tw_world *world, const tw_archetype *archetype, size_t row,
                         size_t count) {
    uint32_t first = tw_local_index(world, twi_entity_in_row(archetype, row));
    size_t most = twi_min(count, TW_PAGE_VALUES - first % TW_PAGE_VALUES);
    size_t run = 1;
    while (run < most &&
           tw_local_index(world, twi_entity_in_row(archetype, row + run)) == first + run) {
        run++;
    }
    return run;
}

size_t twi_value_run(const tw_world *world, const tw_archetype *archetype, size_t index,
                     size_t first, size_t count) {
    switch (archetype->shape->places[index].storage) {
    case TWI_STORAGE_STABLE:
        return stable_run(world, archetype, first, count);
    default:
        return twi_column_run(archetype->columns[TWI_HANDLES], first, count);
    }
}

TW_INLINE void copy_values(const twi_state *state, const tw_archetype *archetype, size_t index,
                           size_t first, size_t count, uint8_t *array, bool is_gathering) {
    const tw_type *type = archetype->shape->types[index];
    size_t size = type->size;
    for (size_t done = 0, run; size > 0 && done < count; done += run) {
        run = twi_column_run(archetype->columns[TWI_HANDLES], first + done, count - done);
        if (twi_storage_of(type) == TWI_STORAGE_COLUMN) {
            uint8_t *stored = twi_value_at(state, archetype, index, first + done);
            memcpy(is_gathering ? array : stored, is_gathering ? stored : array, run * size);
            array += run * size;
            continue;
        }
        /* One by one, since looking for runs of stable values costs as much. */
        const tw_entity *entities =
            (const tw_entity *)twi_column_at(archetype->columns[TWI_HANDLES], first + done);
        for (size_t i = 0; i < run; i++, array += size) {
            uint8_t *stored = twi_stable_at(state, type, entities[i]);
            twi_copy_item(is_gathering ? array : stored, is_gathering ? stored : array, size);
        }
    }
}

void twi_gather(const twi_state *state, const tw_archetype *archetype, size_t index, size_t first,
                size_t count, void *values) {
    copy_values(state, archetype, index, first, count, values, true);
}

void twi_scatter(const twi_state *state, const tw_archetype *archetype, size_t index, size_t first,
                 size_t count, const void *values) {
    copy_values(state, archetype, index, first, count, (uint8_t *)values, false);
}

bool twi_shares_values(const twi_state *state, const tw_archetype *archetype,
                       const twi_state *other_state, const tw_archetype *other, size_t index,
                       size_t chunk) {
    const twi_type_place *place = &archetype->shape->places[index];
    switch (place->storage) {
    case TWI_STORAGE_COLUMN:
        return twi_same_block(archetype->columns[place->column], other->columns[place->column],
                              chunk);
    case TWI_STORAGE_STABLE:
        return state->stables == other_state->stables &&
               twi_shares_handles(archetype, other, chunk);
    default:
        return true;
    }
}
