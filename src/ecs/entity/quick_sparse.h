/* Shortcuts for adding and removing one sparse value, in a live world with no open query and no
 * observer. Like those of quick.c they work only where all that they touch is claimed already, and
 * otherwise return false before they have changed a thing. */
#ifndef TWI_ECS_ENTITY_QUICK_SPARSE_H
#define TWI_ECS_ENTITY_QUICK_SPARSE_H

#include "ecs/storage/row.h"
#include "ecs/storage/sparse.h"

_Static_assert(TWI_ID_BITS - TW_MAX_DOMAIN_BITS >= TWI_PLACE_SHIFT,
               "no page of places reaches into another domain");

/* The set of that key, if its tail is good; or NULL. */
TW_INLINE const twi_sparse_set *twi_claimed_set(const twi_state *state, tw_key key) {
    const twi_sparse_set *set = twi_find_sparse(state, key);
    return TWI_LIKELY(set && set->tail.claim == state->claim) ? set : NULL;
}

/* Finds the place of an id, if that is of this domain and claimed. */
TW_INLINE bool twi_find_claimed_place(const twi_state *state, const twi_sparse_set *set,
                                      tw_entity entity, uint32_t **place) {
    uint32_t index = tw_entity_id(entity) - state->first_id;
    uint32_t *page = twi_page_of_places(set->places[TWI_HOME], index);
    if (TWI_UNLIKELY(!page) || TWI_UNLIKELY(!twi_bears_claim((uint8_t *)page, set->tail.claim))) {
        return false;
    }
    *place = page + (index & TWI_PLACE_MASK);
    return true;
}

/* For a row in use, in a set whose tail is good. */
TW_INLINE uint8_t *twi_quick_item(uint8_t *const *blocks, uint32_t row, size_t size) {
    return blocks[row >> TWI_FULL_SHIFT] + (row & (TW_CHUNK_ROWS - 1)) * size;
}

TW_INLINE bool twi_is_row_claimed(const twi_sparse_tail *tail, uint32_t row) {
    return twi_bears_claim(tail->handle_blocks[row >> TWI_FULL_SHIFT], tail->claim);
}

TW_INLINE bool twi_try_adding_sparse(tw_world *world, tw_entity entity, const tw_value *value) {
    const twi_state *state = &world->state;
    const twi_sparse_set *set = twi_claimed_set(state, value->key);
    twi_slot slot = {TWI_HOME, tw_entity_id(entity) - state->first_id};
    uint32_t *place;
    if (TWI_UNLIKELY(!set || slot.index >= state->issued ||
                     !twi_is_record_of(*twi_record_at(state, slot), entity) ||
                     !twi_find_claimed_place(state, set, entity, &place))) {
        return false;
    }
    const twi_sparse_tail *tail = &set->tail;
    uint32_t within = set->rows->rows - tail->first_row;
    size_t size = tail->value_size;
    if (TWI_LIKELY(*place == 0 && within < tail->room)) {
        *place = ++set->rows->rows;
        tail->handles[within] = entity;
    } else if (*place == 0 || !twi_is_row_claimed(tail, *place - 1)) {
        return false;
    }
    if (size > 0) {
        uint8_t *stored = twi_quick_item(tail->value_blocks, *place - 1, size);
        if (TWI_UNLIKELY(!value->data)) {
            tw_read_defaults(set->type, stored);
        } else if (TWI_LIKELY(value->data != stored)) {
            twi_copy_item(stored, value->data, size);
        }
    }
    return true;
}

/* Leaves it to the general way to step back a chunk, and to tell an absent type from a dead entity. */
TW_INLINE bool twi_try_removing_sparse(tw_world *world, tw_entity entity, tw_key key) {
    const twi_state *state = &world->state;
    const twi_sparse_set *set = twi_claimed_set(state, key);
    uint32_t *place;
    if (TWI_UNLIKELY(!set || !twi_find_claimed_place(state, set, entity, &place) || *place == 0)) {
        return false;
    }
    const twi_sparse_tail *tail = &set->tail;
    uint32_t row = *place - 1;
    uint32_t last = set->rows->rows - 1;
    tw_entity *hole = (tw_entity *)twi_quick_item(tail->handle_blocks, row, sizeof entity);
    if (TWI_UNLIKELY(last - tail->first_row >= tail->room || !twi_is_row_claimed(tail, row) ||
                     *hole != entity)) {
        return false;
    }
    tw_entity moved = tail->handles[last - tail->first_row];
    uint32_t *moved_place;
    if (TWI_UNLIKELY(!twi_find_claimed_place(state, set, moved, &moved_place))) {
        return false;
    }
    *hole = moved;
    *moved_place = row + 1;
    *place = 0;
    set->rows->rows = last;
    size_t size = tail->value_size;
    if (size > 0 && row != last) {
        twi_copy_item(twi_quick_item(tail->value_blocks, row, size),
                      twi_quick_item(tail->value_blocks, last, size), size);
    }
    return true;
}

#endif
