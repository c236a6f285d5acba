/* Allocation through a tw_allocator, which may always be NULL for the C library's. */
#ifndef TWI_BASE_MEMORY_H
#define TWI_BASE_MEMORY_H

#include "base/common.h"
#include "tickwood/memory.h"

enum { TWI_ALIGN = 16 }; /* suits any ordinary struct */

/* These give NULL, and set the message, when the allocator refuses. */
void *twi_alloc_aligned(const tw_allocator *allocator, size_t size, size_t align);
void *twi_alloc(const tw_allocator *allocator, size_t size);
void *twi_alloc_zeroed(const tw_allocator *allocator, size_t size);

/* `size` is what was asked for. NULL is ignored. */
void twi_free(const tw_allocator *allocator, void *memory, size_t size);

/* A region that is one huge page where the system has them, aligned to its size. */
enum { TWI_HUGE_PAGE = 2 << 20 };
void *twi_alloc_huge(const tw_allocator *allocator);
void twi_free_huge(const tw_allocator *allocator, void *memory);

/* Has AddressSanitizer, if it is there, report any use of memory that an allocator keeps idle. */
#ifdef TWI_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#define TWI_POISON(memory, size) __asan_poison_memory_region(memory, size)
#define TWI_UNPOISON(memory, size) __asan_unpoison_memory_region(memory, size)
#else
#define TWI_POISON(memory, size) ((void)0)
#define TWI_UNPOISON(memory, size) ((void)0)
#endif

/* A growing array of any type; all zero is empty.
 *
 *     TWI_ARRAY(tw_entity) found = {0};
 *     TW_TRY(TWI_RESERVE(allocator, &found, 1));
 *     found.items[found.count++] = entity;
 *     TWI_ARRAY_FREE(allocator, &found); */
#define TWI_ARRAY(Item)                                                                            \
    struct {                                                                                       \
        Item *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Makes room for `extra` more items. */
#define TWI_RESERVE(allocator, array, extra)                                                       \
    ((size_t)(extra) <= (array)->capacity - (array)->count                                         \
         ? TW_OK                                                                                   \
         : twi_grow(allocator, &(array)->items, &(array)->capacity, (array)->count, extra,         \
                    sizeof *(array)->items))

#define TWI_ARRAY_FREE(allocator, array)                                                           \
    do {                                                                                           \
        twi_free(allocator, (void *)(array)->items, (array)->capacity * sizeof *(array)->items);   \
        memset(array, 0, sizeof *(array));                                                         \
    } while (0)

/* `items` is the address of the array's pointer. */
tw_status twi_grow(const tw_allocator *allocator, void *items, size_t *capacity, size_t count,
                   size_t extra, size_t item_size);

#endif
