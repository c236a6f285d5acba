#include "ecs/entity/copies.h"

static _Thread_local const twi_copies *current_copies;

const twi_copies *twi_swap_copies(const twi_copies *copies) {
    const twi_copies *last = current_copies;
    current_copies = copies;
    return last;
}

/* The entity's index in the chunk, or the chunk's count. */
static size_t index_in_chunk(const twi_copies *copies, tw_entity entity) {
    const twi_state *state = &copies->join->world->state;
    const tw_chunk *chunk = copies->chunk;
    tw_key leader = copies->join->leader;
    size_t row = leader ? twi_place_in(state, twi_find_sparse(state, leader), entity) - (size_t)1
                        : twi_record_row(twi_find(state, entity));
    size_t offset = row - chunk->first_row + copies->picked[0];
    size_t low = 0;
    for (size_t high = chunk->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (copies->picked[middle] < offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < chunk->count && chunk->entities[low] == entity ? low : chunk->count;
}

const void *twi_find_copy(const tw_world *world, tw_entity entity, tw_key key) {
    const twi_copies *copies = current_copies;
    uint32_t terms = copies && copies->join->world == world ? copies->written : 0;
    for (; terms; terms &= terms - 1) {
        size_t term = tw_i_first_bit(terms);
        if (copies->join->match->terms[term].key == key) {
            size_t index = index_in_chunk(copies, entity);
            const char *values = copies->chunk->columns[term];
            return index < copies->chunk->count ? values + index * copies->join->sizes[term] : NULL;
        }
    }
    return NULL;
}
