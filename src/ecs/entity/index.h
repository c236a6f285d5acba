/* The entity index: handles, the id allocator, and the record that says where an entity is.
 *
 * A record is generation << 42 | archetype << 26 | row. Archetype 0 means that no entity has the
 * id; the record is then TWI_FREE if the id is on the stack of free handles, and otherwise 0. */
#ifndef TWI_ECS_ENTITY_INDEX_H
#define TWI_ECS_ENTITY_INDEX_H

#include "ecs/state.h"
#include "tickwood/entity.h"

enum {
    TWI_ID_BITS = 31,
    TWI_ROW_BITS = 26,
    TWI_GENERATION_SHIFT = 42,
    TWI_LAST_GENERATION = (1 << 22) - 1,
    TWI_PAGE_SHIFT = 11,
    TWI_PAGE_MASK = (1 << TWI_PAGE_SHIFT) - 1,
    TWI_GROUP_SHIFT = 5, /* see foreign.c */
    TWI_FREE = 1
};

typedef uint64_t twi_record;

static inline twi_record twi_make_record(tw_entity entity, uint32_t archetype, size_t row) {
    return entity >> TWI_ID_BITS << TWI_GENERATION_SHIFT | (uint64_t)archetype << TWI_ROW_BITS |
           row;
}

static inline uint32_t twi_record_archetype(twi_record record) {
    return (uint16_t)(record >> TWI_ROW_BITS);
}

static inline uint32_t twi_record_row(twi_record record) {
    return record & ((1u << TWI_ROW_BITS) - 1);
}

static inline tw_entity twi_next_generation(tw_entity entity) {
    return entity + ((tw_entity)1 << TWI_ID_BITS);
}

/* An id's place in the columns that have an item per id. */
typedef struct twi_slot {
    uint32_t side;
    uint32_t index;
} twi_slot;

/* Its side is TWI_SIDES if the id's group has not been added. */
TWI_PURE twi_slot twi_foreign_slot(const twi_state *state, uint32_t id);
tw_status twi_add_foreign_group(twi_heap *heap, twi_state *state, uint32_t id);

TW_INLINE twi_slot twi_slot_of(const twi_state *state, tw_entity entity) {
    twi_slot slot = {TWI_HOME, tw_entity_id(entity) - state->first_id};
    return TWI_LIKELY(slot.index < state->issued) ? slot
                                                  : twi_foreign_slot(state, tw_entity_id(entity));
}

static inline twi_record *twi_record_at(const twi_state *state, twi_slot slot) {
    twi_record *page =
        (twi_record *)state->records[slot.side]->blocks[slot.index >> TWI_PAGE_SHIFT];
    return page + (slot.index & TWI_PAGE_MASK);
}

TW_INLINE bool twi_is_record_of(twi_record record, tw_entity entity) {
    return record >> TWI_GENERATION_SHIFT == entity >> TWI_ID_BITS &&
           twi_record_archetype(record) != 0;
}

/* The record of a live entity, or 0. */
TW_INLINE twi_record twi_find(const twi_state *state, tw_entity entity) {
    twi_slot slot = twi_slot_of(state, entity);
    twi_record record = TWI_LIKELY(slot.side != TWI_SIDES) ? *twi_record_at(state, slot) : 0;
    return TWI_LIKELY(twi_is_record_of(record, entity)) ? record : 0;
}

/* The handle of the live entity that has an id; 0 for 0. */
static inline tw_entity twi_handle_of(const twi_state *state, uint32_t id) {
    twi_record record = id ? *twi_record_at(state, twi_slot_of(state, id)) : 0;
    return record >> TWI_GENERATION_SHIFT << TWI_ID_BITS | id;
}

extern const twi_format twi_record_format;
extern const twi_format twi_handle_format;

uint64_t *twi_claim_word(twi_heap *heap, twi_state *state, twi_column **column,
                         const twi_format *format, size_t index);

/* A record or a free handle, made writable; NULL when out of memory. */
TW_INLINE uint64_t *twi_write_word(twi_heap *heap, twi_state *state, twi_column **column,
                                   const twi_format *format, size_t index) {
    size_t page = index >> TWI_PAGE_SHIFT;
    size_t within = index & TWI_PAGE_MASK;
    if (TWI_LIKELY(*column && twi_is_claimed(*column, page, within, state->claim))) {
        return (uint64_t *)(*column)->blocks[page] + within;
    }
    return twi_claim_word(heap, state, column, format, index);
}

TW_INLINE twi_record *twi_write_record(twi_heap *heap, twi_state *state, twi_slot slot) {
    return twi_write_word(heap, state, &state->records[slot.side], &twi_record_format, slot.index);
}

TW_INLINE tw_status twi_set_record(twi_heap *heap, twi_state *state, twi_slot slot,
                                   twi_record value) {
    twi_record *record = twi_write_record(heap, state, slot);
    if (TWI_UNLIKELY(!record)) {
        return TW_NO_MEMORY;
    }
    *record = value;
    return TW_OK;
}

/* twi_write_record for a record that exists, which needs fewer tests. */
TW_INLINE twi_record *twi_rewrite_record(twi_heap *heap, twi_state *state, twi_slot slot) {
    const uint8_t *page = state->records[slot.side]->blocks[slot.index >> TWI_PAGE_SHIFT];
    if (TWI_LIKELY(twi_bears_claim(page, state->claim))) {
        return (twi_record *)page + (slot.index & TWI_PAGE_MASK);
    }
    return twi_claim_word(heap, state, &state->records[slot.side], &twi_record_format, slot.index);
}

/* The record of an id of this domain, if it is claimed; or NULL. */
TW_INLINE twi_record *twi_claimed_record(const twi_state *state, tw_entity entity) {
    uint32_t index = tw_entity_id(entity) - state->first_id;
    if (TWI_UNLIKELY(index >= state->issued)) {
        return NULL;
    }
    uint8_t *page = state->records[TWI_HOME]->blocks[index >> TWI_PAGE_SHIFT];
    return twi_bears_claim(page, state->claim) ? (twi_record *)page + (index & TWI_PAGE_MASK)
                                               : NULL;
}

/* The place just above the stack of free handles. */
TW_INLINE tw_entity *twi_write_free_handle(twi_heap *heap, twi_state *state) {
    return twi_write_word(heap, state, &state->free_handles, &twi_handle_format, state->free_count);
}

/* How many ids the world's domain has. */
static inline uint32_t twi_id_capacity(const twi_state *state) {
    return (uint32_t)((1u << (TWI_ID_BITS - state->domain_bits)) - 1);
}

static inline bool twi_is_home(const twi_state *state, tw_entity entity) {
    return tw_entity_id(entity) - state->first_id < twi_id_capacity(state);
}

tw_status twi_ids_exhausted(const twi_state *state);

/* The handle to issue next, unless its id is past the domain's last. */
TW_INLINE tw_entity twi_next_handle(const twi_state *state) {
    if (state->free_count == 0) {
        return state->first_id + state->issued;
    }
    uint32_t top = state->free_count - 1;
    return ((tw_entity *)state->free_handles->blocks[top >> TWI_PAGE_SHIFT])[top & TWI_PAGE_MASK];
}

/* The handle that will be issued after `ahead` others. */
TW_INLINE tw_status twi_peek_handle(const twi_state *state, size_t ahead, tw_entity *entity) {
    if (ahead < state->free_count) {
        *entity = *(tw_entity *)twi_column_at(state->free_handles, state->free_count - 1 - ahead);
        return TW_OK;
    }
    size_t index = state->issued + (ahead - state->free_count);
    *entity = state->first_id + index;
    return TWI_LIKELY(index < twi_id_capacity(state)) ? TW_OK : twi_ids_exhausted(state);
}

/* Takes the next handle, whose record the caller has made writable and now sets. */
static inline void twi_take_handle(twi_state *state) {
    state->has_new_handles = true;
    if (state->free_count > 0) {
        state->free_count--;
    } else {
        state->issued++;
    }
}

/* Takes the next handle for a spawn that comes later. */
tw_status twi_issue_handle(twi_heap *heap, twi_state *state, tw_entity *entity);

/* Gives back a handle that was issued but never spawned, as if it had been and had died. */
tw_status twi_return_handle(tw_world *world, tw_entity entity);

tw_status twi_set_domain(twi_state *state, uint32_t bits, uint32_t domain);

/* The slot for a handle that no entity has: one issued here already, or another domain's. */
tw_status twi_claim_slot(twi_heap *heap, twi_state *state, tw_entity entity, twi_slot *slot);

/* The same for the handle that a spawn was given; or, if that is 0, gives the next and its slot. */
TW_INLINE tw_status twi_slot_for_spawn(twi_heap *heap, twi_state *state, tw_entity *entity,
                                       twi_slot *slot) {
    if (*entity != 0) {
        return twi_claim_slot(heap, state, *entity, slot);
    }
    TW_TRY(twi_peek_handle(state, 0, entity));
    *slot = (twi_slot){TWI_HOME, tw_entity_id(*entity) - state->first_id};
    return TW_OK;
}

#endif
