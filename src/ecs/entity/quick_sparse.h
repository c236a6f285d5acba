/* Shortcuts for adding and removing one sparse value, in a live world with no open query and no
 * observer. Like those of quick.c they work only where all that they touch is claimed already, and
 * otherwise return false before they have changed a thing. */
#ifndef TWI_ECS_ENTITY_QUICK_SPARSE_H
#define TWI_ECS_ENTITY_QUICK_SPARSE_H

#include "ecs/storage/row.h"
#include "ecs/storage/sparse.h"

/* The place of an id of this domain, if it is claimed; or NULL. */
TW_INLINE uint32_t *twi_claimed_place(const twi_state *state, const twi_sparse_set *set,
                                      tw_entity entity) {
    uint32_t index = tw_entity_id(entity) - state->first_id;
    uint32_t *page =
        TWI_LIKELY(index < state->issued) ? twi_page_of_places(set->places[TWI_HOME], index) : NULL;
    return TWI_LIKELY(page && twi_bears_claim((uint8_t *)page, state->claim))
               ? page + (index & TWI_PLACE_MASK)
               : NULL;
}

TW_INLINE bool twi_try_adding_sparse(tw_world *world, tw_entity entity, tw_key key,
                                     const void *data) {
    const twi_state *state = &world->state;
    const twi_sparse_set *set = twi_find_sparse(state, key);
    uint32_t *place = TWI_LIKELY(set) ? twi_claimed_place(state, set, entity) : NULL;
    twi_slot slot = {TWI_HOME, tw_entity_id(entity) - state->first_id};
    if (TWI_UNLIKELY(!place || !twi_is_record_of(*twi_record_at(state, slot), entity))) {
        return false;
    }
    tw_archetype *rows = set->rows;
    const twi_column *handles = rows->columns[TWI_HANDLES];
    bool is_new = *place == 0;
    size_t index = is_new ? rows->rows : *place - 1;
    twi_row row;
    twi_locate_row(rows, index, &row);
    if (TWI_UNLIKELY(!rows->shape->is_plain ||
                     !twi_is_claimed(handles, row.chunk, row.within, state->claim))) {
        return false;
    }
    ((tw_entity *)handles->blocks[row.chunk])[row.within] = entity;
    *place = (uint32_t)index + 1;
    rows->rows += is_new;
    if (set->type->size > 0) {
        twi_store_value(twi_cell(rows->columns[TWI_FIRST_VALUES], &row), set->type, data);
    }
    return true;
}

TW_INLINE bool twi_try_leaving(tw_world *world, const twi_sparse_set *set, tw_entity entity) {
    const twi_state *state = &world->state;
    uint32_t *place = twi_claimed_place(state, set, entity);
    if (TWI_UNLIKELY(!place || *place == 0)) {
        return false;
    }
    tw_archetype *rows = set->rows;
    twi_row hole;
    twi_row last;
    twi_locate_row(rows, *place - 1, &hole);
    twi_locate_row(rows, rows->rows - 1, &last);
    uint8_t *hole_block = rows->columns[TWI_HANDLES]->blocks[hole.chunk];
    uint8_t *last_block = rows->columns[TWI_HANDLES]->blocks[last.chunk];
    tw_entity moved = ((tw_entity *)last_block)[last.within];
    uint32_t *moved_place = twi_claimed_place(state, set, moved);
    if (TWI_UNLIKELY(((tw_entity *)hole_block)[hole.within] != entity || !moved_place ||
                     !twi_bears_claim(hole_block, state->claim) ||
                     !twi_bears_claim(last_block, state->claim))) {
        return false;
    }
    ((tw_entity *)hole_block)[hole.within] = moved;
    *moved_place = *place;
    *place = 0;
    rows->rows--;
    if (set->type->size > 0 && moved != entity) {
        const twi_column *values = rows->columns[TWI_FIRST_VALUES];
        twi_copy_item(twi_cell(values, &hole), twi_cell(values, &last), values->format.item_size);
    }
    if (TWI_UNLIKELY(last.within == 0)) {
        twi_shed_chunk(world->heap.pool, rows);
    }
    return true;
}

TW_INLINE bool twi_try_removing_sparse(tw_world *world, tw_entity entity, tw_key key) {
    const twi_sparse_set *set = twi_find_sparse(&world->state, key);
    return TWI_LIKELY(set) && twi_try_leaving(world, set, entity);
}

#endif
