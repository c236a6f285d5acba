/* Finding the archetype that a change leads to. A signature is a sum of keys, so the one wanted
 * follows from the change alone; the candidates that have it are then checked type by type. */
#ifndef TWI_ECS_STORAGE_LOOKUP_H
#define TWI_ECS_STORAGE_LOOKUP_H

#include "ecs/storage/archetype_list.h"

TW_INLINE bool twi_has_values(const twi_shape *shape, const tw_value *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (TWI_UNLIKELY(!twi_find_member(shape, twi_key_of(&values[i])))) {
            return false;
        }
    }
    return true;
}

/* For two shapes of one state, whose types are the same pointers in the same order. */
TW_INLINE bool twi_includes(const twi_shape *larger, const twi_shape *smaller) {
    size_t found = 0;
    for (size_t i = 0; i < larger->count && found < smaller->count; i++) {
        found += larger->types[i] == smaller->types[found];
    }
    return found == smaller->count;
}

/* The archetype with exactly the types of `values`, which it defines and makes if need be. */
TW_INLINE tw_status twi_archetype_for(tw_world *world, const tw_value *values, size_t count,
                                      uint32_t *number) {
    uint64_t signature = 0;
    for (size_t i = 0; i < count; i++) {
        signature += twi_key_of(&values[i]);
    }
    size_t probe = 0;
    while ((*number = twi_next_candidate(world->family, &world->state, signature, &probe)) != 0) {
        const twi_shape *shape = twi_archetype_at(&world->state, *number)->shape;
        if (TWI_LIKELY(shape->signature == signature && shape->count == count &&
                       twi_has_values(shape, values, count))) {
            return TW_OK;
        }
    }
    return twi_make_archetype(world, NULL, values, count, 0, number);
}

/* The same for the types of `base` and those of `added`. */
TW_INLINE tw_status twi_archetype_with(tw_world *world, const twi_shape *base,
                                       const tw_value *added, size_t count, uint32_t *number) {
    uint64_t signature = base->signature;
    size_t total = base->count;
    for (size_t i = 0; i < count; i++) {
        tw_key key = twi_key_of(&added[i]);
        for (size_t j = 0; j < i; j++) {
            if (TWI_UNLIKELY(twi_key_of(&added[j]) == key)) {
                return twi_make_archetype(world, base, added, count, 0, number); /* which refuses */
            }
        }
        if (!twi_find_member(base, key)) {
            signature += key;
            total++;
        }
    }
    size_t probe = 0;
    while ((*number = twi_next_candidate(world->family, &world->state, signature, &probe)) != 0) {
        const twi_shape *shape = twi_archetype_at(&world->state, *number)->shape;
        if (TWI_LIKELY(shape->signature == signature && shape->count == total &&
                       twi_has_values(shape, added, count) && twi_includes(shape, base))) {
            return TW_OK;
        }
    }
    return twi_make_archetype(world, base, added, count, 0, number);
}

/* The same for the types of `base` but one that it has. */
TW_INLINE tw_status twi_archetype_without(tw_world *world, const twi_shape *base, tw_key removed,
                                          uint32_t *number) {
    uint64_t signature = base->signature - removed;
    size_t probe = 0;
    while ((*number = twi_next_candidate(world->family, &world->state, signature, &probe)) != 0) {
        const twi_shape *shape = twi_archetype_at(&world->state, *number)->shape;
        if (TWI_LIKELY(shape->signature == signature && shape->count + 1 == base->count &&
                       twi_includes(base, shape))) {
            return TW_OK;
        }
    }
    return twi_make_archetype(world, base, NULL, 0, removed, number);
}

#endif
