#include "base/ring.h"

enum { SMALLEST_RING = 8 };

tw_status twi_ring_reserve(const tw_allocator *allocator, twi_ring *ring) {
    if (ring->count < ring->capacity) {
        return TW_OK;
    }
    twi_ring larger = {.capacity = twi_max(SMALLEST_RING, 2 * ring->capacity)};
    larger.items = (void **)twi_alloc(allocator, larger.capacity * sizeof(void *));
    if (!larger.items) {
        return TW_NO_MEMORY;
    }
    while (ring->count > 0) {
        twi_ring_push(&larger, twi_ring_pop_oldest(ring));
    }
    twi_ring_free(allocator, ring);
    *ring = larger;
    return TW_OK;
}

void twi_ring_free(const tw_allocator *allocator, twi_ring *ring) {
    twi_free(allocator, (void *)ring->items, ring->capacity * sizeof(void *));
    *ring = (twi_ring){0};
}
