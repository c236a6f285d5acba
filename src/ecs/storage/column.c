#include "ecs/storage/column.h"

enum { RETIRED_IN_PAGE = 14 };

typedef struct twi_retired {
    struct twi_retired *next;
    size_t count;
    uint8_t *blocks[RETIRED_IN_PAGE];
} twi_retired;

static uint8_t *new_block(twi_pool *pool, const twi_format *format, size_t capacity) {
    size_t lead = twi_max(TWI_LINE, format->align);
    uint64_t wanted = lead + (uint64_t)capacity * format->item_size; /* size_t may have 32 bits */
    size_t bytes = wanted < SIZE_MAX ? (size_t)wanted : SIZE_MAX;
    uint8_t *memory = twi_pool_take(pool, bytes, lead);
    if (!memory) {
        return NULL;
    }
    twi_block *header = twi_block_of(memory + lead);
    *header = (twi_block){.capacity = (uint32_t)capacity,
                          .lead = (uint32_t)lead,
                          .claim = UINT64_MAX,
                          .bytes = bytes};
    atomic_init(&header->object.references, 1);
    return memory + lead;
}

static void release_block(twi_pool *pool, uint8_t *data) {
    if (data && twi_let_go(&twi_block_of(data)->object)) {
        const twi_block *header = twi_block_of(data);
        twi_pool_give(pool, data - header->lead, header->bytes);
    }
}

static bool retire(twi_heap *heap, uint8_t *data) {
    if (!heap->retired || heap->retired->count == RETIRED_IN_PAGE) {
        twi_retired *page = twi_pool_take(heap->pool, sizeof *page, TWI_LINE);
        if (!page) {
            return false;
        }
        page->next = heap->retired;
        page->count = 0;
        heap->retired = page;
    }
    heap->retired->blocks[heap->retired->count++] = data;
    return true;
}

void twi_heap_drain(twi_heap *heap) {
    while (heap->retired) {
        twi_retired *retired = heap->retired;
        heap->retired = retired->next;
        while (retired->count > 0) {
            release_block(heap->pool, retired->blocks[--retired->count]);
        }
        twi_pool_give(heap->pool, retired, sizeof *retired);
    }
}

void twi_column_cut(twi_pool *pool, twi_column *column, size_t blocks) {
    /* Last first, so that the pool hands them out again in ascending order. */
    for (size_t i = column->count; i > blocks; i--) {
        release_block(pool, column->blocks[i - 1]);
        column->blocks[i - 1] = NULL;
    }
    column->count = (uint32_t)twi_min(column->count, blocks);
}

static void drop_column(twi_pool *pool, void *column) {
    twi_column_cut(pool, column, 0);
}

static twi_column *new_table(twi_pool *pool, const twi_format *format, size_t capacity) {
    size_t size = twi_round_up(sizeof(twi_column) + capacity * sizeof(uint8_t *), TWI_LINE);
    twi_column *column = twi_object_new(pool, size, drop_column);
    if (column) {
        column->format = *format;
        column->mask = (1u << format->shift) - 1;
        column->capacity = (uint32_t)((size - sizeof(twi_column)) / sizeof(uint8_t *));
    }
    return column;
}

twi_column *twi_column_new(twi_pool *pool, const twi_format *format) {
    return new_table(pool, format, 1);
}

tw_status twi_column_own(twi_pool *pool, twi_column **column, size_t blocks) {
    twi_column *old = *column;
    if (!twi_is_sole(old) || blocks > old->capacity) {
        size_t capacity = blocks > old->count ? blocks + blocks / 2 : old->count;
        twi_column *copy = new_table(pool, &old->format, capacity);
        if (!copy) {
            return TW_NO_MEMORY;
        }
        copy->count = old->count;
        for (size_t i = 0; i < copy->count; i++) {
            copy->blocks[i] = old->blocks[i];
            twi_retain(old->blocks[i] ? twi_block_of(old->blocks[i]) : NULL);
        }
        twi_release(pool, old);
        *column = copy;
    }
    if (blocks > (*column)->count) {
        (*column)->count = (uint32_t)blocks;
    }
    return TW_OK;
}

/* Only a column's first block starts small, so that a tiny world stays tiny. */
static size_t capacity_for(const twi_format *format, size_t block, size_t items) {
    size_t full = (size_t)1 << format->shift;
    if (block > 0 || format->pinned) {
        return full;
    }
    size_t capacity = 1;
    while (capacity < full && (capacity < items || capacity * format->item_size < TWI_LINE)) {
        capacity *= 2;
    }
    return capacity;
}

uint8_t *twi_column_unshare(twi_heap *heap, twi_column **column, size_t block, size_t items) {
    if (twi_column_own(heap->pool, column, block + 1) != TW_OK) {
        return NULL;
    }
    const twi_format *format = &(*column)->format;
    uint8_t *old = (*column)->blocks[block];
    size_t old_capacity = old ? twi_block_of(old)->capacity : 0;
    if (old && twi_is_sole(twi_block_of(old)) && items <= old_capacity) {
        atomic_store_explicit(&twi_block_of(old)->hash, 0, memory_order_relaxed);
        return old;
    }

    size_t capacity = capacity_for(format, block, twi_max(items, old_capacity));
    uint8_t *fresh = new_block(heap->pool, format, capacity);
    if (!fresh) {
        return NULL;
    }
    size_t kept = old_capacity * format->item_size;
    if (old) {
        if (!retire(heap, old)) {
            release_block(heap->pool, fresh);
            return NULL;
        }
        memcpy(fresh, old, kept);
    }
    if (format->zeroed) {
        memset(fresh + kept, 0, capacity * format->item_size - kept);
    }
    (*column)->blocks[block] = fresh;
    twi_end_epoch(heap);
    return fresh;
}

tw_status twi_column_prepare(twi_heap *heap, twi_column **column, size_t first, size_t end) {
    while (first < end) {
        first += twi_column_run(*column, first, end - first);
        if (!twi_column_write(heap, column, first - 1)) {
            return TW_NO_MEMORY;
        }
    }
    return TW_OK;
}

void twi_column_copy_in(const twi_column *column, size_t first, const void *items, size_t count) {
    size_t size = column->format.item_size;
    for (size_t done = 0, run; done < count; done += run) {
        run = twi_column_run(column, first + done, count - done);
        memcpy(twi_column_at(column, first + done), (const char *)items + done * size, run * size);
    }
}

void twi_column_fill(const twi_column *column, size_t first, const void *item, size_t count) {
    for (size_t done = 0, run; done < count; done += run) {
        run = twi_column_run(column, first + done, count - done);
        twi_fill(twi_column_at(column, first + done), item, column->format.item_size, run);
    }
}

const void *twi_column_peek(const twi_column *column, size_t index) {
    if (!column || index >> column->format.shift >= column->count) {
        return NULL;
    }
    const uint8_t *data = column->blocks[index >> column->format.shift];
    size_t within = index & column->mask;
    return data && within < twi_block_of(data)->capacity ? twi_column_at(column, index) : NULL;
}

size_t twi_column_bytes(const twi_column *column) {
    size_t bytes = 0;
    for (size_t i = 0; column && i < column->count; i++) {
        bytes += column->blocks[i] ? twi_block_of(column->blocks[i])->bytes : 0;
    }
    return bytes;
}

/* Doubling lets the C library's vectorised memcpy do the work for an item of any size. */
void twi_fill(void *to, const void *item, size_t size, size_t count) {
    size_t total = size * count;
    if (!item || total == 0) {
        memset(to, 0, total);
        return;
    }
    memmove(to, item, size);
    for (size_t done = size; done < total; done *= 2) {
        memcpy((char *)to + done, to, twi_min(done, total - done));
    }
}
