/* An allocator that counts, and that can be told to refuse. */
#ifndef TESTS_SPACE_COUNTING_H
#define TESTS_SPACE_COUNTING_H

#include "base/memory.h"

typedef struct counter {
    size_t calls;
    size_t bytes;   /* held now */
    size_t refused; /* the number of the call to refuse, from 1 */
} counter;

static inline void *counted_allocate(void *user, size_t size, size_t align) {
    counter *c = user;
    if (++c->calls == c->refused) {
        return NULL;
    }
    c->bytes += size;
    return twi_alloc_aligned(NULL, size, align);
}

static inline void counted_release(void *user, void *memory, size_t size) {
    counter *c = user;
    c->bytes -= size;
    twi_free(NULL, memory, size);
}

static inline tw_allocator counting(counter *c) {
    return (tw_allocator){counted_allocate, counted_release, c};
}

#endif
