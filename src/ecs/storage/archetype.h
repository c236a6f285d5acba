/* Archetypes. A shape is a set of types, and never changes. An archetype is a shape with rows: a
 * column of handles, and one of values for each type that is stored in columns. A chunk is the
 * rows that lie in one block of each column. Every chunk but the last is full.
 *
 * Whoever changes the number of rows first makes the last chunk writable in every column. So a
 * block that two worlds share has the same rows in both, which hashes, deltas and the store rely
 * on. */
#ifndef TWI_ECS_STORAGE_ARCHETYPE_H
#define TWI_ECS_STORAGE_ARCHETYPE_H

#include "ecs/state.h"
#include "tickwood/archetype.h"

enum { TWI_LEAST_SHIFT = 7, TWI_FULL_SHIFT = 11 };

/* An archetype's columns are that of its handles, and then those of values in the order of types.
 */
enum { TWI_HANDLES, TWI_FIRST_VALUES };

/* Where the archetypes of a shape keep one of their types. */
typedef struct twi_type_place {
    uint16_t storage; /* a twi_storage_kind */
    uint16_t index;   /* in the shape's types */
    uint16_t column;  /* for TWI_STORAGE_COLUMN */
} twi_type_place;

/* Whether it has values that lie elsewhere than in a column. */
static inline bool twi_is_scattered(const twi_type_place *place) {
    return place->storage != TWI_STORAGE_NONE && place->storage != TWI_STORAGE_COLUMN;
}

/* A type in a shape's hash table, with what access by handle needs at hand. */
typedef struct twi_member {
    tw_key key;
    uint16_t index;
    uint16_t column;    /* UINT16_MAX if it has none */
    uint32_t item_size; /* of that column */
} twi_member;

TW_INLINE bool twi_has_column(const twi_member *member) {
    return member->item_size > 0;
}

/* An entity with TwDisabled or TwPrefab is dormant. This gives a bit for each, or 0. */
static inline unsigned twi_dormancy_of(tw_key key) {
    return (key == TW_KEY(TwDisabled) ? 1u : 0) | (key == TW_KEY(TwPrefab) ? 2u : 0);
}

typedef struct twi_shape {
    twi_object object;
    uint64_t signature; /* the sum of the keys */
    uint32_t count;
    uint32_t column_count;
    uint32_t member_mask;
    uint8_t shift;
    bool is_plain; /* none of the next three */
    bool has_blobs;
    bool has_stable;
    bool is_link;
    bool is_child_link;
    uint8_t dormancy;             /* of all its types together */
    const tw_type **types;        /* sorted by name */
    const tw_type **column_types; /* NULL for the handles */
    twi_type_place *places;       /* of each type */
    twi_member members[];
} twi_shape;

struct tw_archetype {
    twi_object object;
    twi_shape *shape;
    uint32_t rows;
    twi_column *columns[];
};

/* Where a key nearly always is, if the shape has it. */
TW_INLINE const twi_member *twi_first_place(const twi_shape *shape, tw_key key) {
    return &shape->members[key & shape->member_mask];
}

/* Of a type that the shape is known to have. */
TW_INLINE const twi_member *twi_member_of(const twi_shape *shape, tw_key key) {
    size_t at = key & shape->member_mask;
    while (TWI_UNLIKELY(shape->members[at].key != key)) {
        at = (at + 1) & shape->member_mask;
    }
    return &shape->members[at];
}

TW_INLINE const twi_member *twi_find_member(const twi_shape *shape, tw_key key) {
    for (size_t at = key;; at++) {
        const twi_member *member = &shape->members[at & shape->member_mask];
        if (TWI_UNLIKELY(member->key == 0)) {
            return NULL;
        }
        if (TWI_LIKELY(member->key == key)) {
            return member;
        }
    }
}

/* The place among the shape's types of one that it is known to have. */
TW_INLINE size_t twi_index_of(const twi_shape *shape, const tw_value *value) {
    return twi_member_of(shape, twi_key_of(value))->index;
}

/* `types` are the world's own, sorted by name. */
twi_shape *twi_shape_new(twi_family *family, const tw_type *const *types, size_t count);
bool twi_same_shape(const twi_shape *a, const twi_shape *b);

/* The order of archetypes: by their lists of names. */
int twi_compare_shapes(const twi_shape *a, const twi_shape *b);

/* Empty. */
tw_archetype *twi_archetype_new(twi_pool *pool, twi_shape *shape);

/* It shares the original's columns. */
tw_archetype *twi_archetype_copy(twi_pool *pool, const tw_archetype *original);

enum { TWI_ARCHETYPES_IN_PAGE = 256 };

/* These two are for a number that is in use. */
TW_INLINE twi_vector *twi_archetype_page(const twi_state *state, uint32_t number) {
    return TWI_LIKELY(number < TWI_ARCHETYPES_IN_PAGE)
               ? state->archetypes
               : state->later_archetypes->items[number / TWI_ARCHETYPES_IN_PAGE];
}

TW_INLINE tw_archetype *twi_archetype_at(const twi_state *state, uint32_t number) {
    return TWI_LIKELY(number < TWI_ARCHETYPES_IN_PAGE)
               ? state->archetypes->items[number]
               : twi_archetype_page(state, number)->items[number % TWI_ARCHETYPES_IN_PAGE];
}

/* The same for any number, giving NULL where there is none. */
TW_INLINE const twi_vector *twi_find_archetype_page(const twi_state *state, uint32_t number) {
    bool exists = number < TWI_ARCHETYPES_IN_PAGE ||
                  number / TWI_ARCHETYPES_IN_PAGE < twi_vector_count(state->later_archetypes);
    return exists ? twi_archetype_page(state, number) : NULL;
}

TW_INLINE tw_archetype *twi_find_archetype(const twi_state *state, uint32_t number) {
    const twi_vector *page = twi_find_archetype_page(state, number);
    size_t within = number % TWI_ARCHETYPES_IN_PAGE;
    return within < twi_vector_count(page) ? page->items[within] : NULL;
}

/* Every number in use is below this. */
static inline uint32_t twi_archetype_numbers(const twi_state *state) {
    size_t pages = twi_vector_count(state->later_archetypes);
    return (uint32_t)(pages > 0 ? pages * TWI_ARCHETYPES_IN_PAGE
                                : twi_vector_count(state->archetypes));
}

static inline size_t twi_chunk_count(const tw_archetype *archetype) {
    return ((size_t)archetype->rows + (1u << archetype->shape->shift) - 1) >>
           archetype->shape->shift;
}

static inline size_t twi_chunk_size(const tw_archetype *archetype, size_t chunk) {
    size_t shift = archetype->shape->shift;
    return twi_min(archetype->rows - (chunk << shift), (size_t)1 << shift);
}

static inline tw_entity twi_entity_in_row(const tw_archetype *archetype, size_t row) {
    return *(const tw_entity *)twi_column_at(archetype->columns[TWI_HANDLES], row);
}

tw_status twi_too_many_rows(void);

/* These three are for an archetype that is the caller's own. */

/* Makes the rows from `first` up to `end` writable in every column. */
tw_status twi_prepare_rows(twi_heap *heap, tw_archetype *archetype, size_t first, size_t end);

/* Shortens it, and frees the blocks that are left over. */
tw_status twi_cut_rows(twi_heap *heap, tw_archetype *archetype, size_t rows);

/* A large archetype grows several chunks at a time, so that each column's blocks lie together. */
static inline size_t twi_spare_chunks(size_t used) {
    return twi_min(used / 8, 16);
}

/* Frees one unused chunk, if there are more than it would take in growing. */
void twi_shed_chunk(twi_heap *heap, tw_archetype *archetype);

#endif
