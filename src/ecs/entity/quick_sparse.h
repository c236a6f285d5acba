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

/* Starts loading the place of an id, if that is of this domain. */
TW_INLINE void twi_prefetch_place(const twi_state *state, const twi_sparse_set *set,
                                  tw_entity entity) {
    uint32_t index = tw_entity_id(entity) - state->first_id;
    const uint32_t *page = twi_page_of_places(set->places[TWI_HOME], index);
    if (TWI_LIKELY(page)) {
        TWI_PREFETCH(&page[index & TWI_PLACE_MASK]);
    }
}

/* For a row in use, in a set whose tail is good. */
TW_INLINE uint8_t *twi_quick_item(uint8_t *const *blocks, uint32_t row, size_t size) {
    return blocks[row >> TWI_FULL_SHIFT] + (row & (TW_CHUNK_ROWS - 1)) * size;
}

TW_INLINE bool twi_is_row_claimed(const twi_sparse_tail *tail, uint32_t row) {
    return twi_bears_claim(tail->handle_blocks[row >> TWI_FULL_SHIFT], tail->claim);
}

/* Whether the next could add the type to an id that lacks it, once that is alive. */
TW_INLINE bool twi_has_quick_room(const twi_state *state, tw_entity entity, tw_key key) {
    const twi_sparse_set *set = twi_claimed_set(state, key);
    uint32_t *place;
    return set && set->rows->rows - set->tail.first_row < set->tail.room &&
           twi_find_claimed_place(state, set, entity, &place);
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

/* A member about to leave a set, and the last member, which will take its row. */
typedef struct twi_leaving {
    uint32_t *place;
    tw_entity *handle;
    tw_entity last;
    uint32_t *last_place;
} twi_leaving;

/* For a set whose tail is good. It is also false if the entity is dead or is no member. */
TW_INLINE bool twi_find_leaving(const twi_state *state, const twi_sparse_set *set, tw_entity entity,
                                twi_leaving *leaving) {
    const twi_sparse_tail *tail = &set->tail;
    if (TWI_UNLIKELY(!twi_find_claimed_place(state, set, entity, &leaving->place) ||
                     *leaving->place == 0)) {
        return false;
    }
    uint32_t row = *leaving->place - 1;
    uint32_t within = set->rows->rows - 1 - tail->first_row;
    leaving->handle = (tw_entity *)twi_quick_item(tail->handle_blocks, row, sizeof entity);
    if (TWI_UNLIKELY(within >= tail->room || !twi_is_row_claimed(tail, row) ||
                     *leaving->handle != entity)) {
        return false;
    }
    leaving->last = tail->handles[within];
    return twi_find_claimed_place(state, set, leaving->last, &leaving->last_place);
}

/* A chunk that this empties is shed by the next removal, which goes the general way. */
TW_INLINE void twi_leave(const twi_sparse_set *set, const twi_leaving *leaving) {
    const twi_sparse_tail *tail = &set->tail;
    uint32_t row = *leaving->place - 1;
    uint32_t last = --set->rows->rows;
    *leaving->handle = leaving->last;
    *leaving->last_place = row + 1;
    *leaving->place = 0;
    size_t size = tail->value_size;
    if (size > 0 && row != last) {
        twi_copy_item(twi_quick_item(tail->value_blocks, row, size),
                      twi_quick_item(tail->value_blocks, last, size), size);
    }
}

TW_INLINE bool twi_try_removing_sparse(tw_world *world, tw_entity entity, tw_key key) {
    const twi_sparse_set *set = twi_claimed_set(&world->state, key);
    twi_leaving leaving;
    if (TWI_UNLIKELY(!set || !twi_find_leaving(&world->state, set, entity, &leaving))) {
        return false;
    }
    twi_leave(set, &leaving);
    return true;
}

/* Takes a live entity of this domain out of all its sets, or of none. */
TW_INLINE bool twi_try_leaving_sets(const twi_state *state, tw_entity entity) {
    enum { MOST_SETS = 8 };
    const twi_sparse_set *sets[MOST_SETS];
    twi_leaving leavings[MOST_SETS];
    twi_slot slot = {TWI_HOME, tw_entity_id(entity) - state->first_id};
    size_t count = 0;
    for (size_t i = 0; i < twi_sparse_count(state); i++) {
        const twi_sparse_set *set = twi_sparse_in_order(state, i);
        if (TWI_LIKELY(twi_place_of_slot(set, slot) == 0)) {
            continue;
        }
        if (count == MOST_SETS || set->tail.claim != state->claim ||
            !twi_find_leaving(state, set, entity, &leavings[count])) {
            return false;
        }
        sets[count++] = set;
    }
    for (size_t i = 0; i < count; i++) {
        twi_leave(sets[i], &leavings[i]);
    }
    return true;
}

#endif
