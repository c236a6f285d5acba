/* A column: a paged array that is copied on write. It is a shared table of shared blocks, so the
 * first write after a fork copies the table, and the first write to each block copies that block.
 * Components, the entity index and every other large part of a world are columns. */
#ifndef TWI_ECS_STORAGE_COLUMN_H
#define TWI_ECS_STORAGE_COLUMN_H

#include "ecs/storage/object.h"

/* Lies in the cache line before a block's data. */
typedef struct twi_block {
    twi_object object;
    uint32_t capacity;           /* items */
    uint32_t lead;               /* bytes from the start of the allocation to the data */
    uint32_t claimed;            /* items that the claim covers */
    _Alignas(16) uint64_t claim; /* see twi_state; at first, one that no state has */
    size_t bytes;
    _Atomic uint64_t hash; /* of the items in use; 0 until it is known, and after each write */
} twi_block;

typedef struct twi_format {
    uint32_t item_size;
    uint16_t align;
    uint8_t shift; /* log2 of the items in a full block */
    bool zeroed;   /* new items are zero, so the column can be used sparsely */
    bool pinned;   /* even the first block is full size, so that growth never moves an item */
} twi_format;

typedef struct twi_column {
    twi_object object;
    twi_format format;
    uint32_t mask;              /* of an index within its block */
    _Alignas(8) uint32_t count; /* aligned, as is `blocks`, to lie alike on every machine */
    uint32_t capacity;
    _Alignas(8) uint8_t *blocks[]; /* the data of each, or NULL */
} twi_column;

/* One thread's way into the pool. A block that a write replaces stays readable until the heap is
 * drained, because the value being written may have come from it. */
typedef struct twi_heap {
    twi_pool *pool;
    struct twi_retired *retired;
    uint64_t moves; /* counts the times that blocks or archetypes came, went or moved */
} twi_heap;

/* Tells whoever has kept the addresses of such things to find them again; see cache.h. */
static inline void twi_end_epoch(twi_heap *heap) {
    heap->moves++;
}

void twi_heap_drain(twi_heap *heap);

static inline twi_block *twi_block_of(const uint8_t *data) {
    return (twi_block *)(data - TWI_LINE);
}

/* For an item that is in use: a claim covers at least those. */
TW_INLINE bool twi_bears_claim(const uint8_t *data, uint64_t claim) {
    return twi_block_of(data)->claim == claim;
}

/* Whether an item may be written with no further test. */
TW_INLINE bool twi_is_claimed(const twi_column *column, size_t block, size_t within,
                              uint64_t claim) {
    if (TWI_UNLIKELY(block >= column->count || !column->blocks[block])) {
        return false;
    }
    const twi_block *header = twi_block_of(column->blocks[block]);
    return header->claim == claim && within < header->claimed;
}

twi_column *twi_column_new(twi_pool *pool, const twi_format *format);

/* Makes the table the caller's own, with at least `blocks` blocks. */
tw_status twi_column_own(twi_pool *pool, twi_column **column, size_t blocks);

/* An item that is known to exist. */
static inline uint8_t *twi_column_at(const twi_column *column, size_t index) {
    size_t within = index & column->mask;
    return column->blocks[index >> column->format.shift] + within * column->format.item_size;
}

/* An item of a sparse column, or NULL if it was never made. `column` may be NULL. */
const void *twi_column_peek(const twi_column *column, size_t index);

/* Whether a block, in a table that the caller reaches through its own objects, is ready for writes.
 */
TW_INLINE bool twi_may_write_as_is(const twi_column *column, const uint8_t *data) {
    const twi_block *header = twi_block_of(data);
    return twi_is_sole(column) && twi_is_sole(header) &&
           atomic_load_explicit(&header->hash, memory_order_relaxed) == 0;
}

uint8_t *twi_column_unshare(twi_heap *heap, twi_column **column, size_t block, size_t items);

/* The data of a block that the caller may write, with room for `items`; NULL when out of memory. */
static inline uint8_t *twi_column_block(twi_heap *heap, twi_column **column, size_t block,
                                        size_t items) {
    const twi_column *table = *column;
    if (TWI_LIKELY(block < table->count && table->blocks[block])) {
        uint8_t *data = table->blocks[block];
        if (TWI_LIKELY(twi_may_write_as_is(table, data) && items <= twi_block_of(data)->capacity)) {
            return data;
        }
    }
    return twi_column_unshare(heap, column, block, items);
}

/* The same for one item. */
static inline uint8_t *twi_column_write(twi_heap *heap, twi_column **column, size_t index) {
    size_t shift = (*column)->format.shift;
    size_t item_size = (*column)->format.item_size;
    size_t within = index & (*column)->mask;
    uint8_t *data = twi_column_block(heap, column, index >> shift, within + 1);
    return data ? data + within * item_size : NULL;
}

/* The same, making the column itself if it is NULL. */
static inline void *twi_column_make(twi_heap *heap, twi_column **column, const twi_format *format,
                                    size_t index) {
    if (TWI_UNLIKELY(!*column) && !(*column = twi_column_new(heap->pool, format))) {
        return NULL;
    }
    return twi_column_write(heap, column, index);
}

/* Makes the items from `first` up to `end` writable through twi_column_at. */
tw_status twi_column_prepare(twi_heap *heap, twi_column **column, size_t first, size_t end);

/* Overwrites items that are writable already. */
void twi_column_copy_in(const twi_column *column, size_t first, const void *items, size_t count);

/* The same with copies of one item, or with zeros if it is NULL. */
void twi_column_fill(const twi_column *column, size_t first, const void *item, size_t count);

/* Drops the blocks from `blocks` on. The table must be the caller's own. */
void twi_column_cut(twi_pool *pool, twi_column *column, size_t blocks);

size_t twi_column_bytes(const twi_column *column);

/* How many of the `count` items from `first` lie in the same block. */
static inline size_t twi_column_run(const twi_column *column, size_t first, size_t count) {
    return twi_min(count, column->mask + 1 - (first & column->mask));
}

/* Whether two columns, which may be NULL, have the very same memory as that block. */
static inline bool twi_same_block(const twi_column *a, const twi_column *b, size_t block) {
    return a && b && block < a->count && block < b->count && a->blocks[block] == b->blocks[block];
}

/* memcpy for 4 to 32 bytes, as two copies that may overlap. For any other size it is false. */
TW_INLINE bool twi_copy_if_small(void *to, const void *from, size_t size) {
    char *end = (char *)to + size;
    const char *from_end = (const char *)from + size;
    if (TWI_LIKELY(size == 8)) {
        memcpy(to, from, 8);
    } else if (size - 4 < 4) {
        memcpy(to, from, 4);
        memcpy(end - 4, from_end - 4, 4);
    } else if (size - 8 <= 8) {
        memcpy(to, from, 8);
        memcpy(end - 8, from_end - 8, 8);
    } else if (size - 16 <= 16) {
        memcpy(to, from, 16);
        memcpy(end - 16, from_end - 16, 16);
    } else {
        return false;
    }
    return true;
}

/* memcpy, with the usual sizes of components inlined. */
TW_INLINE void twi_copy_item(void *to, const void *from, size_t size) {
    if (TWI_UNLIKELY(!twi_copy_if_small(to, from, size))) {
        memcpy(to, from, size);
    }
}

/* The address may be beyond the block, which does no harm. */
TW_INLINE void twi_prefetch_past(const void *place, size_t bytes) {
    TWI_PREFETCH((const void *)((uintptr_t)place + bytes));
}

/* Starts loading the header of a block that is wanted soon. Fetching its data too measured slower.
 */
TW_INLINE void twi_prefetch_block(const twi_column *column, size_t block) {
    if (block < column->count && column->blocks[block]) {
        TWI_PREFETCH(twi_block_of(column->blocks[block]));
    }
}

/* Writes `count` copies of an item, or zeros if it is NULL. */
void twi_fill(void *to, const void *item, size_t size, size_t count);

#endif
