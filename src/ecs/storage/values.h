/* The values that one type has in an archetype's rows, whatever its kind of storage. Each
 * operation is a switch on that kind, so a new kind is a new case here, and the rest of the core
 * reads, writes and gathers it unchanged. `index` is the type's place in the archetype's shape. */
#ifndef TWI_ECS_STORAGE_VALUES_H
#define TWI_ECS_STORAGE_VALUES_H

#include "ecs/storage/archetype_list.h"
#include "ecs/types/value.h"

/* NULL for a tag. */
TW_INLINE uint8_t *twi_value_at(const twi_state *state, const tw_archetype *archetype, size_t index,
                                size_t row) {
    const twi_type_place *place = &archetype->shape->places[index];
    switch (place->storage) {
    case TWI_STORAGE_COLUMN:
        return twi_column_at(archetype->columns[place->column], row);
    case TWI_STORAGE_STABLE:
        return twi_stable_at(state, archetype->shape->types[index],
                             twi_entity_in_row(archetype, row));
    default:
        return NULL;
    }
}

/* The same, made writable, in an archetype that is the caller's own. */
TW_INLINE tw_status twi_write_value(tw_world *world, tw_archetype *archetype, size_t index,
                                    size_t row, uint8_t **value) {
    const twi_type_place *place = &archetype->shape->places[index];
    switch (place->storage) {
    case TWI_STORAGE_COLUMN:
        *value = twi_column_write(&world->heap, &archetype->columns[place->column], row);
        break;
    case TWI_STORAGE_STABLE:
        *value = twi_stable_write(world, archetype->shape->types[index],
                                  tw_local_index(world, twi_entity_in_row(archetype, row)));
        break;
    default:
        *value = NULL;
        return TW_OK;
    }
    return TWI_LIKELY(*value) ? TW_OK : TW_NO_MEMORY;
}

/* How many of the `count` rows from `first` have their values side by side. Making the last of
 * those writable makes them all so. */
size_t twi_value_run(const tw_world *world, const tw_archetype *archetype, size_t index,
                     size_t first, size_t count);

/* Copies the values of `count` rows to an array; and back, to rows that are writable already. */
void twi_gather(const twi_state *state, const tw_archetype *archetype, size_t index, size_t first,
                size_t count, void *values);
void twi_scatter(const twi_state *state, const tw_archetype *archetype, size_t index, size_t first,
                 size_t count, const void *values);

/* Whether two worlds' archetypes of the same types surely have the same values in a chunk, because
 * they share the memory. */
bool twi_shares_values(const twi_state *state, const tw_archetype *archetype,
                       const twi_state *other_state, const tw_archetype *other, size_t index,
                       size_t chunk);

/* Whether the values in a row of each are equal. */
TW_INLINE bool twi_same_value(const twi_state *state, const tw_archetype *archetype, size_t row,
                              const twi_state *other_state, const tw_archetype *other,
                              size_t other_row, size_t index) {
    const tw_type *type = archetype->shape->types[index];
    const twi_type_place *place = &archetype->shape->places[index];
    if (TWI_LIKELY(place->storage == TWI_STORAGE_COLUMN)) {
        const uint8_t *a = twi_column_at(archetype->columns[place->column], row);
        const uint8_t *b = twi_column_at(other->columns[place->column], other_row);
        return twi_facts(type)->is_dense ? memcmp(a, b, type->size) == 0
                                         : twi_values_equal(type, a, b);
    }
    return place->storage == TWI_STORAGE_NONE ||
           twi_values_equal(type, twi_value_at(state, archetype, index, row),
                            twi_value_at(other_state, other, index, other_row));
}

static inline bool twi_shares_handles(const tw_archetype *a, const tw_archetype *b, size_t chunk) {
    return a && b && chunk < twi_chunk_count(a) && chunk < twi_chunk_count(b) &&
           twi_same_block(a->columns[TWI_HANDLES], b->columns[TWI_HANDLES], chunk);
}

#endif
