#include "ecs/state.h"

#define OBJECTS(state)                                                                             \
    {                                                                                              \
        (state)->records[TWI_HOME], (state)->records[TWI_FOREIGN], (state)->archetypes,            \
            (state)->later_archetypes, (state)->free_handles, (state)->foreign_table,              \
            (state)->layout, (state)->schema, (state)->resources, (state)->pending,                \
            (state)->schedule, (state)->local_index, (state)->stables,                             \
            (state)->link_nodes[TWI_HOME], (state)->link_nodes[TWI_FOREIGN],                       \
            (state)->blobs.newest, (state)->sparse, (state)->events                                \
    }

uint64_t twi_take_claim(twi_pool *pool, twi_state *state) {
    if (state->claim == 0) {
        state->claim = atomic_fetch_add_explicit(&pool->last_claim, 1, memory_order_relaxed) + 1;
    }
    return state->claim;
}

void twi_stamp(twi_pool *pool, twi_state *state, uint8_t *block, size_t items) {
    twi_block_of(block)->claim = twi_take_claim(pool, state);
    twi_block_of(block)->claimed = (uint32_t)items;
}

void twi_state_copy(twi_state *copy, const twi_state *state) {
    void *objects[] = OBJECTS(state);
    for (size_t i = 0; i < TWI_LENGTH(objects); i++) {
        twi_retain(objects[i]);
    }
    twi_drop_claims(state);
    *copy = *state;
}

void twi_state_release(twi_pool *pool, twi_state *state) {
    void *objects[] = OBJECTS(state);
    for (size_t i = 0; i < TWI_LENGTH(objects); i++) {
        if (objects[i]) {
            twi_release(pool, objects[i]);
        }
    }
}

bool twi_state_is_shared(const twi_state *a, const twi_state *b) {
    return a->archetypes == b->archetypes && a->later_archetypes == b->later_archetypes &&
           a->stables == b->stables && a->schema == b->schema &&
           a->free_handles == b->free_handles && a->free_count == b->free_count &&
           a->issued == b->issued && a->first_id == b->first_id &&
           a->domain_bits == b->domain_bits && a->resources == b->resources &&
           a->pending == b->pending && a->schedule == b->schedule && a->tick == b->tick &&
           a->seed == b->seed && a->sparse == b->sparse && a->events == b->events;
}
