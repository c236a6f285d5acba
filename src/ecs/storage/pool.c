/* A free list per size class. A large family carves its pieces from slabs that can be huge pages. A
 * smaller one gets each from the allocator, unless that is the C library's: it is slow to align
 * memory, so then small pieces are carved from small slabs. */
#include "ecs/storage/pool.h"

#include "base/bits.h"

enum {
    SLAB_SIZE = TWI_HUGE_PAGE,
    SMALL_SLAB = 16 << 10,
    LARGE_FAMILY = 2 << 20,
    LARGEST_CARVED = SLAB_SIZE / 8 + TWI_LINE,
    HANDFUL = 32,       /* pieces that pass between a stash and its pool at once */
    LINEAR_CLASSES = 8, /* payloads of 0 to 7 lines */
    FIRST_DOUBLING = 9  /* log2 of the first payload that they cannot hold */
};

/* After each carved piece, so that AddressSanitizer sees a write past its end. */
#ifdef TWI_ADDRESS_SANITIZER
enum { PIECE_GAP = TWI_LINE };
#else
enum { PIECE_GAP = 0 };
#endif

#define LARGEST_PIECE ((size_t)1 << (sizeof(size_t) > 4 ? 40 : 30))

typedef struct twi_idle {
    struct twi_idle *next;
} twi_idle;

typedef struct twi_slab {
    size_t size;
    size_t carved; /* bytes, with this header's line */
    size_t unused; /* counted only while trimming */
} twi_slab;

/* A class is one line of header and a payload. Payloads go up in quarters of a power of two, so the
 * columns of the usual component sizes fit exactly. */
static size_t class_of(size_t size) {
    size_t payload = twi_round_up(twi_max(size, TWI_LINE), TWI_LINE) - TWI_LINE;
    if (payload <= (size_t)LINEAR_CLASSES * TWI_LINE) {
        return payload / TWI_LINE;
    }
    size_t doubling = twi_highest_bit(payload - 1);
    size_t quarters = ((payload - 1) >> (doubling - 2)) - 3;
    return LINEAR_CLASSES + (doubling - FIRST_DOUBLING) * 4 + quarters;
}

static size_t size_of_class(size_t class) {
    if (class < LINEAR_CLASSES) {
        return (class + 1) * TWI_LINE;
    }
    size_t steps = class - LINEAR_CLASSES;
    return TWI_LINE + ((4 + steps % 4) << (FIRST_DOUBLING + steps / 4 - 2));
}

/* A slab is aligned to its size, and is known by its address and that size. */
static uint64_t slab_key(const void *memory, size_t slab_size) {
    return ((uintptr_t)memory & ~(slab_size - 1)) + (slab_size == SMALL_SLAB);
}

static void free_slab(twi_pool *pool, twi_slab *slab, size_t size) {
    if (size == SLAB_SIZE) {
        twi_free_huge(&pool->allocator, slab);
    } else {
        twi_free(&pool->allocator, slab, size);
    }
}

static bool add_slab(twi_pool *pool, size_t size) {
    twi_slab *slab = size == SLAB_SIZE ? twi_alloc_huge(&pool->allocator)
                                       : twi_alloc_aligned(&pool->allocator, size, size);
    twi_map_entry *entry = slab ? twi_map_insert(&pool->slabs, slab_key(slab, size)) : NULL;
    if (!entry) {
        free_slab(pool, slab, size);
        return false;
    }
    *slab = (twi_slab){.size = size, .carved = TWI_LINE};
    TWI_POISON((char *)slab + TWI_LINE, size - TWI_LINE);
    entry->pointer = slab;
    pool->carving = slab;
    pool->allocated += size;
    return true;
}

/* The size of slab that a piece is carved from, or 0 if it comes from the allocator. */
static size_t slab_size_for(const twi_pool *pool, size_t size, size_t align) {
    if (align > TWI_LINE || pool->allocated < SMALL_SLAB) {
        return 0;
    }
    if (pool->allocated >= LARGE_FAMILY) {
        return size <= LARGEST_CARVED ? SLAB_SIZE : 0;
    }
    return !pool->allocator.allocate && size <= SMALL_SLAB / 16 ? SMALL_SLAB : 0;
}

static void *take_fresh(twi_pool *pool, size_t size, size_t align) {
    size_t slab_size = slab_size_for(pool, size, align);
    if (slab_size == 0) {
        void *memory = twi_alloc_aligned(&pool->allocator, size, twi_max(align, TWI_LINE));
        pool->allocated += memory ? size : 0;
        return memory;
    }
    size += PIECE_GAP;
    if ((!pool->carving || pool->carving->carved + size > pool->carving->size) &&
        !add_slab(pool, slab_size)) {
        return NULL;
    }
    pool->carving->carved += size;
    return (char *)pool->carving + pool->carving->carved - size;
}

/* ---- Stashes ---- */

static _Thread_local twi_stash *thread_stash;

/* Most pools never have one, and are spared the search for the thread's variable. */
static twi_stash *stash_for(twi_pool *pool, size_t class) {
    if (TWI_LIKELY(atomic_load_explicit(&pool->stashes, memory_order_relaxed) == 0)) {
        return NULL;
    }
    twi_stash *stash = thread_stash;
    return stash && stash->pool == pool && class < TWI_STASHED_CLASSES ? stash : NULL;
}

/* Gives how many pieces it moved. */
static uint32_t move_pieces(twi_idle **from, twi_idle **to, uint32_t most) {
    uint32_t moved = 0;
    for (; moved < most && *from; moved++) {
        twi_idle *piece = *from;
        *from = piece->next;
        piece->next = *to;
        *to = piece;
    }
    return moved;
}

/* NULL if the pool has none idle either. */
static void *take_stashed(twi_stash *stash, size_t class) {
    twi_pool *pool = stash->pool;
    if (!stash->lists[class]) {
        twi_spin_lock(&pool->lock);
        stash->counts[class] = move_pieces(&pool->idle_lists[class], &stash->lists[class], HANDFUL);
        pool->idle -= stash->counts[class] * size_of_class(class);
        twi_spin_unlock(&pool->lock);
    }
    twi_idle *piece = stash->lists[class];
    if (piece) {
        stash->lists[class] = piece->next;
        stash->counts[class]--;
    }
    return piece;
}

static void return_stashed(twi_stash *stash, size_t class, uint32_t count) {
    twi_pool *pool = stash->pool;
    twi_spin_lock(&pool->lock);
    move_pieces(&stash->lists[class], &pool->idle_lists[class], count);
    pool->idle += count * size_of_class(class);
    twi_spin_unlock(&pool->lock);
    stash->counts[class] -= count;
}

void twi_open_stash(twi_stash *stash, twi_pool *pool) {
    *stash = (twi_stash){.pool = pool, .outer = thread_stash};
    thread_stash = stash;
    pool->stashes++;
}

void twi_close_stash(twi_stash *stash) {
    for (size_t class = 0; class < TWI_STASHED_CLASSES; class ++) {
        if (stash->counts[class] > 0) {
            return_stashed(stash, class, stash->counts[class]);
        }
    }
    stash->pool->stashes--;
    thread_stash = stash->outer;
}

/* ---- Taking and giving ---- */

static void *take_shared(twi_pool *pool, size_t class, size_t align) {
    twi_spin_lock(&pool->lock);
    twi_idle **link = &pool->idle_lists[class];
    while (align > TWI_LINE && *link && (uintptr_t)*link % align != 0) {
        link = &(*link)->next;
    }
    void *memory = *link;
    if (memory) {
        *link = (*link)->next;
        pool->idle -= size_of_class(class);
    } else {
        memory = take_fresh(pool, size_of_class(class), align);
    }
    twi_spin_unlock(&pool->lock);
    return memory;
}

void *twi_pool_take(twi_pool *pool, size_t size, size_t align) {
    if (size > LARGEST_PIECE) {
        twi_no_memory();
        return NULL;
    }
    size_t class = class_of(size);
    twi_stash *stash = stash_for(pool, class);
    void *memory = stash && align <= TWI_LINE ? take_stashed(stash, class) : NULL;
    if (!memory) {
        memory = take_shared(pool, class, align);
    }
    if (memory) {
        TWI_POISON(memory, size_of_class(class));
        TWI_UNPOISON(memory, twi_max(size, sizeof(twi_idle)));
    }
    return memory;
}

void twi_pool_give(twi_pool *pool, void *memory, size_t size) {
    size_t class = class_of(size);
    twi_idle *piece = memory;
    TWI_POISON(piece + 1, size_of_class(class) - sizeof *piece);
    twi_stash *stash = stash_for(pool, class);
    if (stash) {
        piece->next = stash->lists[class];
        stash->lists[class] = piece;
        if (++stash->counts[class] == 2 * HANDFUL) {
            return_stashed(stash, class, HANDFUL);
        }
        return;
    }
    twi_spin_lock(&pool->lock);
    piece->next = pool->idle_lists[class];
    pool->idle_lists[class] = piece;
    pool->idle += size_of_class(class);
    twi_spin_unlock(&pool->lock);
}

static void *recycler_allocate(void *pool, size_t size, size_t align) {
    return twi_pool_take(pool, size, align);
}

static void recycler_release(void *pool, void *memory, size_t size) {
    twi_pool_give(pool, memory, size);
}

void twi_pool_init(twi_pool *pool, const tw_allocator *allocator) {
    memset(pool, 0, sizeof *pool);
    pool->allocator = *allocator;
    pool->recycler = (tw_allocator){recycler_allocate, recycler_release, pool};
    pool->slabs.allocator = &pool->allocator;
}

static twi_slab *slab_of(const twi_pool *pool, const void *memory) {
    twi_map_entry *entry = twi_map_find(&pool->slabs, slab_key(memory, SMALL_SLAB));
    entry = entry ? entry : twi_map_find(&pool->slabs, slab_key(memory, SLAB_SIZE));
    return entry ? entry->pointer : NULL;
}

static bool is_unused(const twi_slab *slab) {
    return slab->unused + TWI_LINE == slab->carved;
}

static void count_unused(twi_pool *pool) {
    for (size_t class = 0; class < TWI_SIZE_CLASSES; class ++) {
        for (twi_idle *piece = pool->idle_lists[class]; piece; piece = piece->next) {
            twi_slab *slab = slab_of(pool, piece);
            if (slab) {
                slab->unused += size_of_class(class) + PIECE_GAP;
            }
        }
    }
}

static void trim_class(twi_pool *pool, size_t class) {
    for (twi_idle **link = &pool->idle_lists[class]; *link;) {
        twi_idle *piece = *link;
        twi_slab *slab = slab_of(pool, piece);
        if (slab && !is_unused(slab)) {
            link = &piece->next;
            continue;
        }
        *link = piece->next;
        pool->idle -= size_of_class(class);
        if (!slab) {
            TWI_UNPOISON(piece, size_of_class(class));
            twi_free(&pool->allocator, piece, size_of_class(class));
            pool->allocated -= size_of_class(class);
        }
    }
}

static void trim_slabs(twi_pool *pool) {
    for (size_t i = 0; i < pool->slabs.capacity; i++) {
        /* A removal can move another entry into this place. */
        const twi_map_entry *entry = &pool->slabs.entries[i];
        while (entry->key != 0 && is_unused(entry->pointer)) {
            twi_slab *slab = entry->pointer;
            pool->carving = pool->carving == slab ? NULL : pool->carving;
            twi_map_remove(&pool->slabs, entry->key);
            pool->allocated -= slab->size;
            TWI_UNPOISON(slab, slab->size);
            free_slab(pool, slab, slab->size);
        }
    }
    for (size_t i = 0; i < pool->slabs.capacity; i++) {
        if (pool->slabs.entries[i].key != 0) {
            ((twi_slab *)pool->slabs.entries[i].pointer)->unused = 0;
        }
    }
    if (pool->slabs.count == 0) {
        twi_map_free(&pool->slabs);
    }
}

void twi_pool_trim(twi_pool *pool) {
    twi_spin_lock(&pool->lock);
    count_unused(pool);
    for (size_t class = 0; class < TWI_SIZE_CLASSES; class ++) {
        trim_class(pool, class);
    }
    trim_slabs(pool);
    twi_spin_unlock(&pool->lock);
}
