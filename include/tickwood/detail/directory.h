/* The machinery behind accessors. Include accessor.h instead.
 *
 * A directory says where one type's values are in one world. The inline code reads nothing but a
 * directory and what that points to, and leaves to tw_get_key whatever those do not settle. It
 * names the format that it was compiled for. A library that keeps its data in any other way gives
 * it an empty directory, so a built program never ties the library to a layout. */
#ifndef TICKWOOD_DETAIL_DIRECTORY_H
#define TICKWOOD_DETAIL_DIRECTORY_H

#include "../processor.h"

TW_BEGIN_C

enum {
    TW_I_DIRECTORY_FORMAT = 1, /* of everything in this file */
    TW_I_BLOCK_SHIFT = 11,
    TW_I_BLOCK_MASK = (1 << TW_I_BLOCK_SHIFT) - 1,
    TW_I_PLACE_SHIFT = 10,
    TW_I_COUNT_OFFSET = 32,  /* from a column to its number of blocks */
    TW_I_BLOCKS_OFFSET = 40, /* and to the list of them */
    TW_I_STAMP_OFFSET = 32,  /* back from a block's data to its stamp */
    TW_I_RECORDS_OFFSET = 8, /* from a world's ids to their records */
    TW_I_ROW_BITS = 26,
    TW_I_ARCHETYPE_BITS = 16
};

/* Where a world keeps a column. The column may be replaced, while its holder stays. */
typedef struct twi_column *const *tw_i_holder;

/* Where a world keeps the first id of its domain, the number issued, and the holder of their
 * records. It is the same for a world's whole life, so an accessor keeps a copy. */
typedef const void *tw_i_ids;

typedef struct tw_i_directory {
    tw_i_holder *columns; /* by archetype; or NULL */
    uint64_t archetype_count;
    const uint64_t *stamp; /* a block that bears it may be written */
    bool is_complete;      /* an issued id that it does not find has no value */
    /* For a sparse type, in place of `columns`; or NULL. */
    tw_i_holder places; /* by id: a row plus one, or 0 */
    tw_i_holder rows;   /* the handles, and beside that holder the values' */
    tw_i_ids ids;
} tw_i_directory;

/* A value's place: item `within` of a block. */
typedef struct tw_i_spot {
    char *block;
    size_t within;
} tw_i_spot;

/* Never NULL. It lasts as long as the world. */
TW_API const tw_i_directory *tw_i_directory_of(const tw_world *world, tw_key key, uint32_t format);

/* The world that tw_lookup reads; an empty one if the processor does not declare the lookup. */
TW_API const tw_world *tw_i_lookup_world(const tw_chunk *chunk, tw_key key);

TW_INLINE const void *tw_i_part_of(tw_i_holder holder, size_t offset) {
    return TW_I_CAST(const char *, TW_I_CAST(void *, *holder)) + offset;
}

TW_INLINE void *tw_i_block(tw_i_holder holder, size_t number) {
    return TW_I_CAST(uint8_t *const *, tw_i_part_of(holder, TW_I_BLOCKS_OFFSET))[number];
}

TW_INLINE tw_i_spot tw_i_spot_of(tw_i_holder holder, uint32_t row) {
    tw_i_spot spot = {TW_I_CAST(char *, tw_i_block(holder, row >> TW_I_BLOCK_SHIFT)),
                      row & TW_I_BLOCK_MASK};
    return spot;
}

/* A record or a handle. */
TW_INLINE uint64_t tw_i_word(tw_i_holder holder, uint32_t row) {
    return TW_I_CAST(const uint64_t *,
                     tw_i_block(holder, row >> TW_I_BLOCK_SHIFT))[row & TW_I_BLOCK_MASK];
}

/* An id's place in the columns that have an item for each. */
TW_INLINE uint32_t tw_i_index_of(tw_i_ids ids, tw_entity entity) {
    return tw_entity_id(entity) - TW_I_CAST(const uint32_t *, ids)[0];
}

TW_INLINE bool tw_i_is_issued(tw_i_ids ids, uint32_t index) {
    return index < TW_I_CAST(const uint32_t *, ids)[1];
}

/* Gives a live entity's archetype and row, if the directory reaches that far. */
TW_INLINE bool tw_i_find_row(const tw_i_directory *directory, tw_i_ids ids, tw_entity entity,
                             uint64_t *archetype, uint32_t *row) {
    uint32_t index = tw_i_index_of(ids, entity);
    if (TW_I_UNLIKELY(!tw_i_is_issued(ids, index))) {
        return false;
    }
    const void *records = TW_I_CAST(const char *, ids) + TW_I_RECORDS_OFFSET;
    uint64_t record = tw_i_word(TW_I_CAST(tw_i_holder, records), index);
    /* A record is a generation, an archetype and a row. Another generation is out of range. */
    *archetype = (record >> TW_I_ROW_BITS) ^ (entity >> 31 << TW_I_ARCHETYPE_BITS);
    *row = TW_I_CAST(uint32_t, record & ((1u << TW_I_ROW_BITS) - 1));
    if (TW_I_UNLIKELY(*archetype >= directory->archetype_count)) {
        return false;
    }
    return true;
}

TW_INLINE bool tw_i_find_in_archetype(const tw_i_directory *directory, tw_i_ids ids,
                                      tw_entity entity, tw_i_spot *spot) {
    uint64_t archetype;
    uint32_t row;
    if (!tw_i_find_row(directory, ids, entity, &archetype, &row) ||
        TW_I_UNLIKELY(!directory->columns[archetype])) {
        return false;
    }
    *spot = tw_i_spot_of(directory->columns[archetype], row);
    return true;
}

TW_INLINE bool tw_i_find_in_set(const tw_i_directory *directory, tw_i_ids ids, tw_entity entity,
                                tw_i_spot *spot) {
    uint32_t index = tw_i_index_of(ids, entity);
    uint32_t number = index >> TW_I_PLACE_SHIFT;
    tw_i_holder places = directory->places;
    if (!places ||
        number >= *TW_I_CAST(const uint32_t *, tw_i_part_of(places, TW_I_COUNT_OFFSET))) {
        return false;
    }
    const uint32_t *page = TW_I_CAST(const uint32_t *, tw_i_block(places, number));
    uint32_t place = page ? page[index & ((1u << TW_I_PLACE_SHIFT) - 1)] : 0;
    if (place == 0 || tw_i_word(directory->rows, place - 1) != entity) {
        return false;
    }
    *spot = tw_i_spot_of(directory->rows + 1, place - 1);
    return true;
}

/* A declared type's key is a constant, so only one of the two is compiled. */
TW_INLINE bool tw_i_find(const tw_i_directory *directory, tw_i_ids ids, tw_entity entity,
                         tw_key key, tw_i_spot *spot) {
    return key >> 63 ? tw_i_find_in_archetype(directory, ids, entity, spot)
                     : tw_i_find_in_set(directory, ids, entity, spot);
}

/* For an entity that was not found: whether it is sure to have no value. */
TW_INLINE bool tw_i_is_absent(const tw_i_directory *directory, tw_i_ids ids, tw_entity entity) {
    return (directory->is_complete && tw_i_is_issued(ids, tw_i_index_of(ids, entity))) ||
           entity == 0;
}

TW_INLINE bool tw_i_is_stamped(const tw_i_directory *directory, tw_i_spot spot) {
    const void *stamp = spot.block - TW_I_STAMP_OFFSET;
    return *TW_I_CAST(const uint64_t *, stamp) == *directory->stamp;
}

TW_END_C
#endif
