/* Adding and removing rows: the steps that spawn, despawn, add and remove share.
 *
 * Every change first does all that may fail: it unshares, allocates, and writes where no one looks
 * yet. Only then does it commit, which cannot fail. */
#ifndef TWI_ECS_ROW_H
#define TWI_ECS_ROW_H

#include "ecs/world.h"

/* A row about to be removed, and the last row, which will take its place. */
typedef struct twi_removal {
    tw_archetype *archetype;
    size_t row;
    size_t last;
    twi_record *last_record; /* NULL if the row is the last */
} twi_removal;

static inline bool twi_prepare_removal_in(twi_heap *heap, twi_column **column,
                                          const twi_removal *removal) {
    return twi_column_write(heap, column, removal->last) &&
           (removal->row == removal->last || twi_column_write(heap, column, removal->row));
}

static inline tw_status twi_prepare_removal(tw_world *world, twi_record record,
                                            twi_removal *removal) {
    twi_heap *heap = &world->heap;
    twi_state *state = &world->state;
    tw_archetype *archetype = twi_own_archetype(heap->pool, state, twi_record_archetype(record));
    if (TWI_UNLIKELY(!archetype)) {
        return TW_NO_MEMORY;
    }
    *removal = (twi_removal){archetype, twi_record_row(record), archetype->rows - 1, NULL};
    bool ready = twi_prepare_removal_in(heap, &archetype->entities, removal);
    for (size_t i = 0, count = archetype->shape->count; i < count; i++) {
        if (archetype->columns[i]) {
            ready &= twi_prepare_removal_in(heap, &archetype->columns[i], removal);
        }
    }
    if (removal->row != removal->last) {
        twi_slot slot = twi_slot_of(state, twi_entity_in_row(archetype, removal->last));
        ready &= (removal->last_record = twi_write_record(heap, state, slot)) != NULL;
    }
    return TWI_LIKELY(ready) ? TW_OK : TW_NO_MEMORY;
}

static inline void twi_move_item(const twi_column *column, size_t to, size_t from) {
    twi_copy_item(twi_column_at(column, to), twi_column_at(column, from), column->format.item_size);
}

static inline void twi_commit_removal(twi_pool *pool, const twi_removal *removal) {
    tw_archetype *archetype = removal->archetype;
    if (removal->last_record) {
        *removal->last_record -= removal->last - removal->row;
        twi_move_item(archetype->entities, removal->row, removal->last);
        for (size_t i = 0, count = archetype->shape->count; i < count; i++) {
            if (archetype->columns[i]) {
                twi_move_item(archetype->columns[i], removal->row, removal->last);
            }
        }
    }
    archetype->rows--;
    if (TWI_UNLIKELY(removal->last % (1u << archetype->shape->shift) == 0)) {
        twi_shed_chunk(pool, archetype);
    }
}

/* Writes a handle just past an archetype's last row, and gives the archetype as the caller's own.
 */
static inline tw_status twi_prepare_append(tw_world *world, uint32_t number, tw_entity entity,
                                           tw_archetype **archetype) {
    *archetype = twi_own_archetype(world->heap.pool, &world->state, number);
    if (TWI_UNLIKELY(!*archetype)) {
        return TW_NO_MEMORY;
    }
    if (TWI_UNLIKELY((*archetype)->rows == TW_MAX_ROWS)) {
        return twi_too_many_rows();
    }
    uint8_t *place = twi_column_write(&world->heap, &(*archetype)->entities, (*archetype)->rows);
    if (TWI_UNLIKELY(!place)) {
        return TW_NO_MEMORY;
    }
    memcpy(place, &entity, sizeof entity);
    return TW_OK;
}

/* `data` is NULL for the defaults, and may be the place itself. */
static inline void twi_store_value(void *place, const tw_type *type, const void *data) {
    if (TWI_UNLIKELY(!data)) {
        tw_read_defaults(type, place);
    } else if (TWI_LIKELY(data != place)) {
        twi_copy_item(place, data, type->size);
    }
}

/* Keeps the text and lists of values that are about to enter an archetype. */
tw_status twi_keep_values(tw_world *world, const twi_shape *shape, const tw_value *values,
                          size_t count);

/* The changes themselves: made at once, and not settled. */

/* `entity` is a handle issued earlier or by another domain, or 0 to take the next one. */
tw_status twi_spawn(tw_world *world, tw_entity *entity, const tw_value *values, size_t count);
tw_status twi_despawn(tw_world *world, tw_entity entity);
tw_status twi_add(tw_world *world, tw_entity entity, const tw_value *values, size_t count);
tw_status twi_set(tw_world *world, tw_entity entity, const tw_value *values, size_t count);
tw_status twi_remove(tw_world *world, tw_entity entity, tw_key key);

/* Despawns a live entity that no link ends at. */
tw_status twi_despawn_unlinked(tw_world *world, tw_entity entity);

#endif
