/* Adding and removing rows: the steps that spawn, despawn, add and remove share.
 *
 * Every change first does all that may fail: it unshares, allocates, and writes where no one looks
 * yet. Only then does it commit, which cannot fail. */
#ifndef TWI_ECS_STORAGE_ROW_H
#define TWI_ECS_STORAGE_ROW_H

#include "ecs/storage/lookup.h"

/* A row that may be written in every column. */
typedef struct twi_row {
    tw_archetype *archetype;
    size_t chunk;
    size_t within;
    tw_entity *handle;
} twi_row;

TW_INLINE void twi_locate_row(tw_archetype *archetype, size_t index, twi_row *row) {
    row->archetype = archetype;
    row->chunk = index >> archetype->columns[TWI_HANDLES]->format.shift;
    row->within = index & archetype->columns[TWI_HANDLES]->mask;
}

/* Makes a row's chunk writable in every column, and stamps it. The second is for an archetype that
 * is the caller's own. */
tw_status twi_claim_chunk(tw_world *world, uint32_t number, size_t row);
tw_status twi_claim_own_chunk(tw_world *world, tw_archetype *archetype, size_t row);

/* A claim on a chunk's handles stands for all its columns, so one test replaces several for each.
 */
TW_INLINE tw_status twi_claim_row(tw_world *world, uint32_t number, size_t index, bool is_in_use,
                                  twi_row *row) {
    twi_locate_row(twi_archetype_at(&world->state, number), index, row);
    const twi_column *handles = row->archetype->columns[TWI_HANDLES];
    uint64_t claim = world->state.claim;
    if (TWI_UNLIKELY(is_in_use ? !twi_bears_claim(handles->blocks[row->chunk], claim)
                               : !twi_is_claimed(handles, row->chunk, row->within, claim))) {
        TW_TRY(twi_claim_chunk(world, number, index));
        row->archetype = twi_archetype_at(&world->state, number);
    }
    row->handle =
        (tw_entity *)row->archetype->columns[TWI_HANDLES]->blocks[row->chunk] + row->within;
    return TW_OK;
}

TW_INLINE uint8_t *twi_cell(const twi_column *column, const twi_row *row) {
    return column->blocks[row->chunk] + row->within * column->format.item_size;
}

/* The record of a live entity, made writable. */
TW_INLINE tw_status twi_claim_entity(tw_world *world, tw_entity entity, twi_slot *slot,
                                     twi_record **record) {
    twi_state *state = &world->state;
    *slot = twi_slot_of(state, entity);
    if (TWI_UNLIKELY(slot->side == TWI_SIDES ||
                     !twi_is_record_of(*twi_record_at(state, *slot), entity))) {
        twi_refuse_dead(entity);
        return TW_NOT_FOUND;
    }
    *record = twi_rewrite_record(&world->heap, state, *slot);
    return TWI_LIKELY(*record) ? TW_OK : TW_NO_MEMORY;
}

/* A row about to be removed, and the last row, which will take its place. */
typedef struct twi_removal {
    twi_row hole;
    twi_row last;
    size_t distance;
    twi_record *last_record;
} twi_removal;

TW_INLINE tw_status twi_prepare_removal(tw_world *world, twi_record record, twi_removal *removal) {
    uint32_t number = twi_record_archetype(record);
    size_t last = twi_archetype_at(&world->state, number)->rows - 1;
    TW_TRY(twi_claim_row(world, number, last, true, &removal->last));
    TW_TRY(twi_claim_row(world, number, twi_record_row(record), true, &removal->hole));
    removal->distance = last - twi_record_row(record);
    removal->last_record = twi_rewrite_record(&world->heap, &world->state,
                                              twi_slot_of(&world->state, *removal->last.handle));
    return TWI_LIKELY(removal->last_record) ? TW_OK : TW_NO_MEMORY;
}

TW_INLINE void twi_commit_removal(twi_heap *heap, const twi_removal *removal) {
    tw_archetype *archetype = removal->last.archetype;
    if (removal->distance > 0) {
        *removal->last_record -= removal->distance;
        *removal->hole.handle = *removal->last.handle;
        for (size_t c = TWI_FIRST_VALUES, count = archetype->shape->column_count; c < count; c++) {
            const twi_column *column = archetype->columns[c];
            twi_copy_item(twi_cell(column, &removal->hole), twi_cell(column, &removal->last),
                          column->format.item_size);
        }
    }
    archetype->rows--;
    if (TWI_UNLIKELY(removal->last.within == 0)) {
        twi_shed_chunk(heap, archetype);
    }
}

/* Claims the row just past an archetype's last, and writes a handle there. */
TW_INLINE tw_status twi_prepare_append(tw_world *world, uint32_t number, tw_entity entity,
                                       twi_row *row) {
    TW_TRY(twi_claim_row(world, number, twi_archetype_at(&world->state, number)->rows, false, row));
    *row->handle = entity;
    return TW_OK;
}

/* Stores in a new row those values that have columns. */
TW_INLINE void twi_write_row(const twi_row *row, const tw_value *values, size_t count) {
    const twi_shape *shape = row->archetype->shape;
    for (const tw_value *value = values; count > 0; count--, value++) {
        const twi_member *member = twi_member_of(shape, twi_key_of(value));
        if (twi_has_column(member)) {
            uint8_t *place = row->archetype->columns[member->column]->blocks[row->chunk] +
                             row->within * member->item_size;
            if (TWI_LIKELY(value->data)) {
                twi_copy_item(place, value->data, member->item_size);
            } else {
                tw_read_defaults(shape->types[member->index], place);
            }
        }
    }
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

/* Puts each override in place of the value of its type, or after the others. Gives the count. */
size_t twi_override_values(tw_value *values, size_t count, const tw_value *overrides,
                           size_t override_count);

/* The changes themselves: made at once, and not settled. */

/* `entity` is a handle issued earlier or by another domain, or 0 to take the next one. */
tw_status twi_spawn(tw_world *world, tw_entity *entity, const tw_value *values, size_t count);
tw_status twi_despawn(tw_world *world, tw_entity entity);
tw_status twi_add(tw_world *world, tw_entity entity, const tw_value *values, size_t count);
tw_status twi_set(tw_world *world, tw_entity entity, const tw_value *values, size_t count);
tw_status twi_remove(tw_world *world, tw_entity entity, tw_key key);

/* The public calls, less the shortcuts of quick.c: these check, defer and settle. */
TWI_NOINLINE tw_status twi_spawn_general(tw_world *world, tw_entity *entity, const tw_value *values,
                                         size_t count);
TWI_NOINLINE tw_status twi_despawn_general(tw_world *world, tw_entity entity);
TWI_NOINLINE tw_status twi_add_general(tw_world *world, tw_entity entity, const tw_value *values,
                                       size_t count);
TWI_NOINLINE tw_status twi_remove_general(tw_world *world, tw_entity entity, tw_key key);

/* tw_get_key and tw_get_mut_key, less the cache. */
TWI_NOINLINE const void *twi_get_general(const tw_world *world, tw_entity entity, tw_key key);
void *twi_get_mut_general(tw_world *world, tw_entity entity, tw_key key);

/* Despawns a live entity that no link ends at. */
tw_status twi_despawn_unlinked(tw_world *world, tw_entity entity);

#endif
