/* tw_get and tw_get_mut. They look in the type's directory, with the very code that accessors
 * inline, and leave the rest to a tail call, so that they need no stack frame. */
#include "ecs/storage/cache.h"
#include "ecs/storage/row.h"
#include "ecs/storage/sparse.h"

enum { PREFETCH_BATCH = 64 };

TW_INLINE bool locate(const tw_world *world, const twi_directory *directory, tw_entity entity,
                      char **block, size_t *within) {
    return tw_i_locate(&directory->inlined, twi_ids_of(&world->state), entity, block, within);
}

static TWI_NOINLINE const void *get_uncached(const tw_world *world, tw_entity entity, tw_key key) {
    if (twi_is_sparse(key)) {
        return twi_get_sparse(&world->state, entity, key);
    }
    twi_count_miss(world, key);
    return twi_get_general(&world->state, entity, key);
}

TW_INLINE const void *get(const tw_world *world, const twi_directory *directory, tw_entity entity,
                          tw_key key) {
    if (TWI_UNLIKELY(!directory)) {
        return get_uncached(world, entity, key);
    }
    char *block;
    size_t within;
    if (TWI_UNLIKELY(!locate(world, directory, entity, &block, &within))) {
        return twi_get_general(&world->state, entity, key);
    }
    return block + within * directory->item_size;
}

const void *tw_get_key(const tw_world *world, tw_entity entity, tw_key key) {
    return get(world, twi_find_directory(world, key), entity, key);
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
            directory = twi_find_directory(world, key);
        }
        values[i] = get(world, directory, entities[i], key);
        TWI_PREFETCH(values[i]);
    }
}

/* The general way makes every check and unshares the block, so the next write there need not. */
static TWI_NOINLINE void *get_mut_and_claim(tw_world *world, tw_entity entity, tw_key key) {
    void *value = twi_get_mut_general(world, entity, key);
    twi_directory *directory = twi_find_directory(world, key);
    char *block;
    size_t within;
    if (value && !directory && !twi_is_sparse(key)) {
        twi_count_miss(world, key);
    } else if (value && directory && locate(world, directory, entity, &block, &within)) {
        uint8_t *data = (uint8_t *)block;
        twi_stamp(world->heap.pool, &world->state, data, twi_block_of(data)->capacity);
        twi_allow_quick_writes(world, directory);
    }
    return value;
}

void *tw_get_mut_key(tw_world *world, tw_entity entity, tw_key key) {
    const twi_directory *directory = twi_find_directory(world, key);
    char *block;
    size_t within;
    if (TWI_UNLIKELY(!directory || !locate(world, directory, entity, &block, &within) ||
                     !tw_i_is_stamped(&directory->inlined, block))) {
        return get_mut_and_claim(world, entity, key);
    }
    return block + within * directory->item_size;
}
