/* A hash map from non-zero 64-bit keys to 64-bit values. Start from {.allocator = ...}. */
#ifndef TWI_BASE_MAP_H
#define TWI_BASE_MAP_H

#include "base/memory.h"

typedef struct twi_map_entry {
    uint64_t key; /* 0 in an unused entry */
    union {
        uint64_t number;
        void *pointer;
    };
} twi_map_entry;

typedef struct twi_map {
    twi_map_entry *entries;
    size_t capacity;
    size_t count;
    const tw_allocator *allocator;
} twi_map;

/* NULL if the key is absent. An entry stays where it is until the next insertion or removal. */
twi_map_entry *twi_map_find(const twi_map *map, uint64_t key);

/* The key's entry, added with a value of zero if need be; NULL when out of memory. */
twi_map_entry *twi_map_insert(twi_map *map, uint64_t key);

void twi_map_remove(twi_map *map, uint64_t key);
void twi_map_clear(twi_map *map);
void twi_map_free(twi_map *map);

#endif
