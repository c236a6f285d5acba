#include "base/memory.h"

#include <stdlib.h>

#ifdef _WIN32
#include <malloc.h>
#endif
#ifdef __linux__
#include <sys/mman.h>
#endif

static bool is_custom(const tw_allocator *allocator) {
    return allocator && allocator->allocate;
}

static void *system_allocate(size_t size, size_t align) {
#ifdef _WIN32
    return _aligned_malloc(size, align);
#else
    if (align <= _Alignof(max_align_t)) {
        return malloc(size);
    }
    void *memory = NULL;
    return posix_memalign(&memory, align, size) == 0 ? memory : NULL;
#endif
}

static void system_release(void *memory) {
#ifdef _WIN32
    _aligned_free(memory);
#else
    free(memory);
#endif
}

void *twi_alloc_aligned(const tw_allocator *allocator, size_t size, size_t align) {
    size = twi_max(size, 1);
    void *memory = NULL;
    if (size <= PTRDIFF_MAX) {
        memory = is_custom(allocator) ? allocator->allocate(allocator->user, size, align)
                                      : system_allocate(size, align);
    }
    if (!memory) {
        tw_fail(TW_NO_MEMORY, "out of memory: %zu bytes were refused", size);
    }
    return memory;
}

void *twi_alloc(const tw_allocator *allocator, size_t size) {
    return twi_alloc_aligned(allocator, size, TWI_ALIGN);
}

void *twi_alloc_zeroed(const tw_allocator *allocator, size_t size) {
    void *memory = twi_alloc(allocator, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void twi_free(const tw_allocator *allocator, void *memory, size_t size) {
    if (!memory) {
        return;
    }
    if (is_custom(allocator)) {
        allocator->release(allocator->user, memory, twi_max(size, 1));
    } else {
        system_release(memory);
    }
}

/* A leak checker does not look for pointers in memory that we map ourselves. */
#if defined(MADV_HUGEPAGE) && !defined(TWI_ADDRESS_SANITIZER)
/* Not through malloc, whose bookkeeping just before an aligned region can cost a huge page too. */
static void *map_huge(void) {
    char *mapped = mmap(NULL, 2 * (size_t)TWI_HUGE_PAGE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        twi_no_memory();
        return NULL;
    }
    size_t lead = twi_round_up((uintptr_t)mapped, TWI_HUGE_PAGE) - (uintptr_t)mapped;
    if (lead > 0) {
        munmap(mapped, lead);
    }
    munmap(mapped + lead + TWI_HUGE_PAGE, TWI_HUGE_PAGE - lead);
    return mapped + lead;
}

void *twi_alloc_huge(const tw_allocator *allocator) {
    void *memory = is_custom(allocator) ? twi_alloc_aligned(allocator, TWI_HUGE_PAGE, TWI_HUGE_PAGE)
                                        : map_huge();
    if (memory) {
        (void)madvise(memory, TWI_HUGE_PAGE, MADV_HUGEPAGE);
    }
    return memory;
}

void twi_free_huge(const tw_allocator *allocator, void *memory) {
    if (is_custom(allocator)) {
        twi_free(allocator, memory, TWI_HUGE_PAGE);
    } else if (memory) {
        munmap(memory, TWI_HUGE_PAGE);
    }
}
#else
void *twi_alloc_huge(const tw_allocator *allocator) {
    return twi_alloc_aligned(allocator, TWI_HUGE_PAGE, TWI_HUGE_PAGE);
}

void twi_free_huge(const tw_allocator *allocator, void *memory) {
    twi_free(allocator, memory, TWI_HUGE_PAGE);
}
#endif

tw_status twi_grow(const tw_allocator *allocator, void *items, size_t *capacity, size_t count,
                   size_t extra, size_t item_size) {
    size_t most = PTRDIFF_MAX / item_size;
    if (extra > most - count) {
        return twi_no_memory();
    }
    size_t grown = twi_max(twi_max(count + extra, 8), twi_min(*capacity * 2, most));
    void *fresh = twi_alloc(allocator, grown * item_size);
    if (!fresh) {
        return TW_NO_MEMORY;
    }
    void *old;
    memcpy(&old, items, sizeof old);
    if (count > 0) {
        memcpy(fresh, old, count * item_size);
    }
    twi_free(allocator, old, *capacity * item_size);
    memcpy(items, &fresh, sizeof fresh);
    *capacity = grown;
    return TW_OK;
}
