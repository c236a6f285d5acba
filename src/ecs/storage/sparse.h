/* Sparse sets. A sparse type is no part of an entity's archetype. All that have it are rows of one
 * set, which is an archetype of that type alone, and a paged index leads from an id to its row
 * there. A new member goes last, and a removal moves the last row into the hole. That order is
 * state; the index is not, and nor is an empty set. */
#ifndef TWI_ECS_STORAGE_SPARSE_H
#define TWI_ECS_STORAGE_SPARSE_H

#include "ecs/world.h"

enum { TWI_PLACE_SHIFT = 10, TWI_PLACE_MASK = (1 << TWI_PLACE_SHIFT) - 1 };

/* The way to a set's last chunk, kept at hand for the shortcuts of entity/quick_sparse.h. It is
 * good while it bears the state's claim. A set with text, lists or small chunks never has one. */
typedef struct twi_sparse_tail {
    uint64_t claim;
    uint32_t first_row;
    uint32_t room; /* rows that are writable from there on */
    size_t value_size;
    tw_entity *handles;
    uint8_t *const *handle_blocks; /* of the whole set, as are the next */
    uint8_t *const *value_blocks;
} twi_sparse_tail;

typedef struct twi_sparse_set {
    twi_object object;
    const tw_type *type;
    tw_archetype *rows;
    /* Each id's place: its row plus one, or 0. A page is of full size, or NULL. */
    twi_column *places[TWI_SIDES];
    twi_sparse_tail tail;
} twi_sparse_set;

typedef struct twi_sparse_entry {
    tw_key key;
    twi_sparse_set *set;
} twi_sparse_entry;

/* A state's sets. */
typedef struct twi_sparse_sets {
    twi_object object;
    uint32_t count;
    uint16_t mask;
    uint8_t key_shift; /* picks the bits of a key that give its first place */
    twi_sparse_set **by_name;
    twi_sparse_entry by_key[]; /* a hash table */
} twi_sparse_sets;

/* Whether it is the shape of a set's rows. */
static inline bool twi_is_sparse_shape(const twi_shape *shape) {
    return shape->count == 1 && twi_is_sparse(shape->types[0]->key);
}

/* Empty sets included. */
static inline size_t twi_sparse_count(const twi_state *state) {
    return state->sparse ? state->sparse->count : 0;
}

static inline twi_sparse_set *twi_sparse_in_order(const twi_state *state, size_t position) {
    return state->sparse->by_name[position];
}

/* The key's entry, or the unused one where it belongs. */
TW_INLINE twi_sparse_entry *twi_sparse_entry_of(twi_sparse_sets *sets, tw_key key) {
    size_t at = key >> sets->key_shift & sets->mask;
    if (TWI_LIKELY(sets->by_key[at].key == key)) {
        return &sets->by_key[at];
    }
    while (sets->by_key[at].key != key && sets->by_key[at].key != 0) {
        at = (at + 1) & sets->mask;
    }
    return &sets->by_key[at];
}

/* NULL if the state has none for that key. */
TW_INLINE twi_sparse_set *twi_find_sparse(const twi_state *state, tw_key key) {
    return state->sparse ? twi_sparse_entry_of(state->sparse, key)->set : NULL;
}

/* A world may have been loaded with a type chunked that the program declares sparse, or the
 * reverse. Calls that cannot report a mismatch go by this key, under which the state has its
 * values. */
TW_INLINE tw_key twi_stored_key(const twi_state *state, tw_key key) {
    tw_key sparse = key << 1 >> 1;
    return twi_find_sparse(state, sparse) ? sparse : key | ~(UINT64_MAX >> 1);
}

/* NULL if no id near this one was ever in the set. */
TW_INLINE uint32_t *twi_page_of_places(const twi_column *places, uint32_t index) {
    size_t page = index >> TWI_PLACE_SHIFT;
    return page < places->count ? (uint32_t *)places->blocks[page] : NULL;
}

/* The place of whichever entity has the slot now. */
TW_INLINE uint32_t twi_place_of_slot(const twi_sparse_set *set, twi_slot slot) {
    const uint32_t *page = twi_page_of_places(set->places[slot.side], slot.index);
    return page ? page[slot.index & TWI_PLACE_MASK] : 0;
}

/* The row plus one, or 0 if the entity is dead or not in the set. `set` may be NULL. */
TW_INLINE uint32_t twi_place_in(const twi_state *state, const twi_sparse_set *set,
                                tw_entity entity) {
    twi_slot slot = twi_slot_of(state, entity);
    uint32_t place = set && slot.side != TWI_SIDES ? twi_place_of_slot(set, slot) : 0;
    return place != 0 && twi_entity_in_row(set->rows, place - 1) == entity ? place : 0;
}

/* NULL for a tag. */
TW_INLINE uint8_t *twi_sparse_value(const twi_sparse_set *set, size_t row) {
    return set->type->size > 0 ? twi_column_at(set->rows->columns[TWI_FIRST_VALUES], row) : NULL;
}

/* NULL for a tag, and if the entity is dead or lacks the type. */
TW_INLINE const void *twi_get_sparse(const twi_state *state, tw_entity entity, tw_key key) {
    const twi_sparse_set *set = twi_find_sparse(state, key);
    uint32_t place = twi_place_in(state, set, entity);
    return place != 0 ? twi_sparse_value(set, place - 1) : NULL;
}

static inline bool twi_holds_any(const twi_state *state, const twi_sparse_set *set,
                                 const tw_entity *entities, size_t count) {
    for (size_t i = 0; set->rows->rows > 0 && i < count; i++) {
        if (twi_place_in(state, set, entities[i]) != 0) {
            return true;
        }
    }
    return false;
}

/* Walks the types of a shape and those of the state's sets together, by name. Start `walk` at zero.
 * `shape` may be NULL. It gives NULL at the end. */
typedef struct twi_type_walk {
    size_t in_shape;
    size_t in_sets;
} twi_type_walk;

const tw_type *twi_next_type(const twi_state *state, const twi_shape *shape, twi_type_walk *walk);

/* The set of one of the world's own sparse types, made if need be. It and its archetype become the
 * caller's own; their columns may still be shared. The caller may then move its blocks, so it
 * loses its tail. */
tw_status twi_own_sparse(tw_world *world, const tw_type *type, twi_sparse_set **set);

/* The value in a row, made writable; NULL for a tag. */
tw_status twi_write_sparse_value(tw_world *world, const twi_sparse_set *set, size_t row,
                                 uint8_t **value);

/* TW_LIMIT if a set may not have so many rows. */
tw_status twi_check_sparse_room(const twi_sparse_set *set, size_t rows);

/* Takes every member out of a set, and tells no observer. The set keeps its memory. */
tw_status twi_clear_sparse(tw_world *world, tw_key key);

/* Lets go of the empty sets. */
tw_status twi_drop_empty_sets(tw_world *world);

/* The rest are for a set that is the caller's own. */

/* NULL when out of memory. */
uint32_t *twi_write_place(tw_world *world, twi_sparse_set *set, twi_slot slot);

/* A place that twi_write_place has made writable. */
static inline uint32_t *twi_prepared_place(const twi_sparse_set *set, twi_slot slot) {
    return twi_page_of_places(set->places[slot.side], slot.index) + (slot.index & TWI_PLACE_MASK);
}

/* Makes a row writable in every column, and stamps its chunk with the claim. The last
 * row, or the one past it, also gives the set a tail. */
tw_status twi_claim_sparse_row(tw_world *world, twi_sparse_set *set, size_t row);

/* For a decoder that has written handles into the rows from `first` up to `end`: enters them in the
 * index. One that is dead, or is there already, is TW_CORRUPT. */
tw_status twi_index_sparse_rows(tw_world *world, twi_sparse_set *set, size_t first, size_t end);

#endif
