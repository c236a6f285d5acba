#include "ecs/entity/index.h"

#include <inttypes.h>

#include "ecs/world.h"

const twi_format twi_record_format = {sizeof(twi_record), 8, TWI_PAGE_SHIFT, .zeroed = true};
const twi_format twi_handle_format = {sizeof(tw_entity), 8, TWI_PAGE_SHIFT, .zeroed = false};

uint64_t *twi_claim_word(twi_heap *heap, twi_state *state, twi_column **column,
                         const twi_format *format, size_t index) {
    uint64_t *word = twi_column_make(heap, column, format, index);
    if (word) {
        uint8_t *page = (*column)->blocks[index >> TWI_PAGE_SHIFT];
        twi_stamp(heap->pool, state, page, twi_block_of(page)->capacity);
    }
    return word;
}

tw_status twi_claim_slot(twi_heap *heap, twi_state *state, tw_entity entity, twi_slot *slot) {
    uint32_t id = tw_entity_id(entity);
    bool is_possible = entity >> TWI_ID_BITS <= TWI_LAST_GENERATION &&
                       (id & twi_id_capacity(state)) != 0 &&
                       (!twi_is_home(state, entity) || id - state->first_id < state->issued);
    if (!is_possible) {
        return tw_fail(TW_INVALID, "%" PRIu64 " is not a handle that was issued", entity);
    }
    state->has_new_handles = true;
    if (twi_slot_of(state, entity).side == TWI_SIDES) {
        TW_TRY(twi_add_foreign_group(heap, state, id));
    }
    *slot = twi_slot_of(state, entity);
    const twi_record *record = twi_column_peek(state->records[slot->side], slot->index);
    if (record && *record != 0) {
        return tw_fail(TW_EXISTS, "the id of entity %" PRIu64 " is in use", entity);
    }
    return TW_OK;
}

tw_status twi_ids_exhausted(const twi_state *state) {
    return tw_fail(TW_LIMIT, "all %" PRIu32 " entity ids of this domain are in use or retired",
                   twi_id_capacity(state));
}

tw_status twi_issue_handle(twi_heap *heap, twi_state *state, tw_entity *entity) {
    TW_TRY(twi_peek_handle(state, 0, entity));
    twi_slot slot = {TWI_HOME, tw_entity_id(*entity) - state->first_id};
    TW_TRY(twi_set_record(heap, state, slot, 0));
    twi_take_handle(state);
    return TW_OK;
}

tw_status twi_return_handle(tw_world *world, tw_entity entity) {
    twi_state *state = &world->state;
    if (tw_entity_generation(entity) >= world->family->last_generation) {
        return TW_OK;
    }
    twi_record *record = twi_write_record(&world->heap, state, twi_slot_of(state, entity));
    tw_entity *next = twi_write_free_handle(&world->heap, state);
    if (!record || !next) {
        return TW_NO_MEMORY;
    }
    *record = TWI_FREE;
    *next = twi_next_generation(entity);
    state->free_count++;
    return TW_OK;
}

/* No domain uses its id 0, so that each has as many as the first. */
tw_status twi_set_domain(twi_state *state, uint32_t bits, uint32_t domain) {
    if (bits > TW_MAX_DOMAIN_BITS) {
        return tw_fail(TW_LIMIT, "domain_bits is %" PRIu32 ", but at most %d are allowed", bits,
                       TW_MAX_DOMAIN_BITS);
    }
    if (domain >> bits != 0) {
        return tw_fail(TW_INVALID, "domain %" PRIu32 " does not fit in %" PRIu32 " domain_bits",
                       domain, bits);
    }
    state->domain_bits = (uint8_t)bits;
    state->first_id = (domain << (TWI_ID_BITS - bits)) + 1;
    return TW_OK;
}

uint32_t tw_domain(const tw_world *world) {
    return tw_entity_domain(world, world->state.first_id);
}

uint32_t tw_domain_bits(const tw_world *world) {
    return world->state.domain_bits;
}

uint32_t tw_entity_domain(const tw_world *world, tw_entity entity) {
    return tw_entity_id(entity) >> (TWI_ID_BITS - world->state.domain_bits);
}

bool tw_alive(const tw_world *world, tw_entity entity) {
    return twi_find(&world->state, entity) != 0;
}
