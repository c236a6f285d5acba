/* A queue of pointers that grows as needed, such as the newest ticks of a world. All zero is empty.
 */
#ifndef TWI_BASE_RING_H
#define TWI_BASE_RING_H

#include "base/memory.h"

typedef struct twi_ring {
    void **items;
    size_t count;
    size_t capacity; /* 0 or a power of two */
    size_t oldest;   /* its place in `items`, modulo the capacity */
} twi_ring;

/* Makes room for one more item, so that twi_ring_push cannot fail. */
tw_status twi_ring_reserve(const tw_allocator *allocator, twi_ring *ring);

/* Frees the ring's own memory, not what its items point at. */
void twi_ring_free(const tw_allocator *allocator, twi_ring *ring);

/* Index 0 is the oldest. */
static inline void *twi_ring_at(const twi_ring *ring, size_t index) {
    return ring->items[(ring->oldest + index) & (ring->capacity - 1)];
}

/* NULL if the ring is empty. */
static inline void *twi_ring_newest(const twi_ring *ring) {
    return ring->count > 0 ? twi_ring_at(ring, ring->count - 1) : NULL;
}

static inline void twi_ring_push(twi_ring *ring, void *item) {
    ring->items[(ring->oldest + ring->count++) & (ring->capacity - 1)] = item;
}

/* These two take an item out of a ring that is not empty. */
static inline void *twi_ring_pop_oldest(twi_ring *ring) {
    ring->count--;
    return ring->items[ring->oldest++ & (ring->capacity - 1)];
}

static inline void *twi_ring_pop_newest(twi_ring *ring) {
    return twi_ring_at(ring, --ring->count);
}

#endif
