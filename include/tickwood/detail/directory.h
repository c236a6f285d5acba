/* The machinery behind accessors. Include accessor.h instead.
 *
 * A directory says where one type's values are in one world. The inline code reads nothing but a
 * directory and what that points to, and passes whatever it does not find to tw_get_key. It names
 * the format that it was compiled for. A library that keeps its data in any other way gives it an
 * empty directory, so a built program never ties the library to a layout. */
#ifndef TICKWOOD_DETAIL_DIRECTORY_H
#define TICKWOOD_DETAIL_DIRECTORY_H

#include "../processor.h"

TW_BEGIN_C

enum {
    TW_I_DIRECTORY_FORMAT = 1, /* of everything in this file */
    TW_I_BLOCK_SHIFT = 11,
    TW_I_BLOCK_MASK = (1 << TW_I_BLOCK_SHIFT) - 1,
    TW_I_BLOCKS_OFFSET = 40, /* from a column to its list of blocks */
    TW_I_STAMP_OFFSET = 32,  /* back from a block's data to its stamp */
    TW_I_ROW_BITS = 26,
    TW_I_ARCHETYPE_BITS = 16
};

/* Where a world keeps a column. The column may be replaced, while its holder stays. */
typedef struct twi_column *const *tw_i_holder;

/* The same for a world's whole life, so an accessor keeps a copy. */
typedef struct tw_i_ids {
    const uint32_t *count;
    tw_i_holder records; /* by id: a generation, an archetype and a row */
} tw_i_ids;

typedef struct tw_i_directory {
    tw_i_holder *columns; /* by archetype; NULL where the library must be asked */
    uint64_t archetype_count;
    const uint64_t *stamp; /* a block that bears it may be written */
    uint32_t first_id;
    tw_i_ids ids;
} tw_i_directory;

/* Never NULL. It lasts as long as the world. */
TW_API const tw_i_directory *tw_i_directory_of(const tw_world *world, tw_key key, uint32_t format);

/* The world that tw_lookup reads; an empty one if the processor does not declare the lookup. */
TW_API const tw_world *tw_i_lookup_world(const tw_chunk *chunk, tw_key key);

TW_INLINE char *tw_i_block(tw_i_holder holder, uint32_t index) {
    const void *blocks = TW_I_CAST(const char *, TW_I_CAST(void *, *holder)) + TW_I_BLOCKS_OFFSET;
    return TW_I_CAST(
        char *, TW_I_CAST(void *, TW_I_CAST(uint8_t *const *, blocks)[index >> TW_I_BLOCK_SHIFT]));
}

/* Whether the directory knows the entity's value, which is then item `within` of `block`. */
TW_INLINE bool tw_i_locate(const tw_i_directory *directory, tw_i_ids ids, tw_entity entity,
                           char **block, size_t *within) {
    uint32_t index = tw_entity_id(entity) - directory->first_id;
    if (TW_I_UNLIKELY(index >= *ids.count)) {
        return false;
    }
    const void *page = tw_i_block(ids.records, index);
    uint64_t record = TW_I_CAST(const uint64_t *, page)[index & TW_I_BLOCK_MASK];
    /* Another generation puts this out of range. */
    uint64_t archetype = (record >> TW_I_ROW_BITS) ^ (entity >> 31 << TW_I_ARCHETYPE_BITS);
    if (TW_I_UNLIKELY(archetype >= directory->archetype_count)) {
        return false;
    }
    tw_i_holder column = directory->columns[archetype];
    if (TW_I_UNLIKELY(!column)) {
        return false;
    }
    *block = tw_i_block(column, TW_I_CAST(uint32_t, record & ((1u << TW_I_ROW_BITS) - 1)));
    *within = record & TW_I_BLOCK_MASK;
    return true;
}

TW_INLINE bool tw_i_is_stamped(const tw_i_directory *directory, const char *block) {
    const void *stamp = block - TW_I_STAMP_OFFSET;
    return *TW_I_CAST(const uint64_t *, stamp) == *directory->stamp;
}

TW_END_C
#endif
