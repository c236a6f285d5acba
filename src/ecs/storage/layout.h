/* The layout: which archetypes a world has, in order and by signature, and which of them each query
 * matches. It changes only when archetypes come or go, so forks share it and its cached matches. */
#ifndef TWI_ECS_STORAGE_LAYOUT_H
#define TWI_ECS_STORAGE_LAYOUT_H

#include "ecs/storage/archetype.h"

enum { TWI_MATCH_BUCKETS = 64 };

typedef struct twi_layout {
    twi_object object;
    uint32_t count;
    uint32_t capacity;
    uint16_t *order;        /* archetype numbers, sorted by twi_compare_shapes */
    uint16_t *by_signature; /* a hash table of 2 * capacity of the same */
    atomic_uint match_count;
    struct twi_match *_Atomic matches[TWI_MATCH_BUCKETS]; /* readers on any thread add to these */
} twi_layout;

/* Empty archetypes included. */
static inline size_t twi_archetype_count(const twi_state *state) {
    return state->layout ? state->layout->count : 0;
}

static inline tw_archetype *twi_archetype_in_order(const twi_state *state, size_t position) {
    return twi_archetype_at(state, state->layout->order[position]);
}

/* Gives, one by one, the archetypes that may have a signature; then 0. Start `probe` at 0. */
TW_INLINE uint32_t twi_next_candidate(const twi_family *family, const twi_state *state,
                                      uint64_t signature, size_t *probe) {
    const twi_layout *layout = state->layout;
    if (TWI_UNLIKELY(!layout)) {
        return 0;
    }
    size_t at = (size_t)(signature & family->signature_mask) + (*probe)++;
    return layout->by_signature[at & (2 * layout->capacity - 1)];
}

/* The archetype with the same types as a shape, which may be another world's; 0 if none. */
uint32_t twi_find_shape(const tw_world *world, const twi_shape *shape);

/* The same as a pointer, or NULL. */
const tw_archetype *twi_counterpart(const tw_world *world, const tw_archetype *archetype);

/* The archetype with the types of `base`, which may be NULL, and of `added`, without the key
 * `removed`. It defines the types and makes the archetype if need be. lookup.h is the quick way. */
tw_status twi_make_archetype(tw_world *world, const twi_shape *base, const tw_value *added,
                             size_t count, tw_key removed, uint32_t *number);

/* Swaps the numbers of two archetypes, which moves the entities of each to the other. */
tw_status twi_swap_archetypes(tw_world *world, uint32_t a, uint32_t b);

/* Has every query matched afresh. No query may be open. */
tw_status twi_expire_matches(tw_world *world);

/* Works the layout out again, without the empty archetypes. */
tw_status twi_rebuild_layout(tw_world *world);

#endif
