/* tw_get and tw_get_mut. They look in the type's directory, much as accessors do
 * inline, and leave the rest to a tail call, so that they need no stack frame. */
#include "ecs/storage/cache.h"
#include "ecs/storage/row.h"
#include "ecs/storage/sparse.h"

enum { PREFETCH_BATCH = 64 };

static TWI_NOINLINE const void *get_uncached(const tw_world *world, tw_entity entity, tw_key key) {
    if (!twi_is_sparse(key)) {
        twi_count_miss(world, key);
    } else if (world->mode != TWI_IN_PASS && twi_find_sparse(&world->state, key)) {
        return twi_get_sparse(&world->state, entity, key);
    }
    return twi_get_general(world, entity, key);
}

/* Unlike an accessor, it also finds values in blocks of less than the full size. */
TW_INLINE bool find_in_archetype(const tw_world *world, const twi_directory *directory,
                                 tw_entity entity, tw_i_spot *spot) {
    uint64_t number;
    uint32_t row;
    if (!tw_i_find_row(&directory->inlined, twi_ids_of(&world->state), entity, &number, &row)) {
        return false;
    }
    if (TWI_LIKELY(directory->inlined.columns[number])) {
        *spot = tw_i_spot_of(directory->inlined.columns[number], row);
        return true;
    }
    if (!directory->short_columns[number]) {
        return false;
    }
    const twi_column *column = *directory->short_columns[number];
    *spot = (tw_i_spot){(char *)column->blocks[row >> column->format.shift], row & column->mask};
    return true;
}

TW_INLINE const void *get(const tw_world *world, const twi_directory *directory, tw_entity entity,
                          tw_key key) {
    if (TWI_UNLIKELY(!directory)) {
        return get_uncached(world, entity, key);
    }
    tw_i_spot spot;
    if (TWI_LIKELY(find_in_archetype(world, directory, entity, &spot))) {
        return spot.block + spot.within * directory->item_size;
    }
    return tw_i_is_absent(&directory->inlined, twi_ids_of(&world->state), entity)
               ? NULL
               : twi_get_general(world, entity, key);
}

const void *tw_get_key(const tw_world *world, tw_entity entity, tw_key key) {
    return get(world, twi_find_dense_directory(world, key), entity, key);
}

void tw_get_many(const tw_world *world, const tw_entity *entities, size_t count, tw_key key,
                 const void **values) {
    const twi_state *state = &world->state;
    const twi_directory *directory = NULL;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_BATCH < count) {
            twi_slot slot = {TWI_HOME,
                             tw_entity_id(entities[i + PREFETCH_BATCH]) - state->first_id};
            if (slot.index < state->issued) {
                TWI_PREFETCH(twi_record_at(state, slot));
            }
        }
        if (TWI_UNLIKELY(!directory)) {
            directory = twi_find_dense_directory(world, key);
        }
        values[i] = get(world, directory, entities[i], key);
        TWI_PREFETCH(values[i]);
    }
}

/* The general way makes every check and unshares the block, so the next write there need not. */
static TWI_NOINLINE void *get_mut_and_claim(tw_world *world, tw_entity entity, tw_key key) {
    void *value = twi_get_mut_general(world, entity, key);
    if (!value) {
        return NULL;
    }
    twi_directory *directory = twi_find_directory(world, key);
    tw_i_spot spot;
    if (directory && (twi_is_sparse(key) ? tw_i_find_in_set(&directory->inlined,
                                                            directory->inlined.ids, entity, &spot)
                                         : find_in_archetype(world, directory, entity, &spot))) {
        uint8_t *data = (uint8_t *)spot.block;
        twi_stamp(world->heap.pool, &world->state, data, twi_block_of(data)->capacity);
        twi_allow_quick_writes(world, directory);
    } else if (!directory && !twi_is_sparse(key)) {
        twi_count_miss(world, key);
    }
    return value;
}

void *tw_get_mut_key(tw_world *world, tw_entity entity, tw_key key) {
    const twi_directory *directory = twi_find_dense_directory(world, key);
    tw_i_spot spot;
    if (TWI_UNLIKELY(!directory || !find_in_archetype(world, directory, entity, &spot) ||
                     !tw_i_is_stamped(&directory->inlined, spot))) {
        return get_mut_and_claim(world, entity, key);
    }
    return spot.block + spot.within * directory->item_size;
}
