/* Linear probing, at most half full. */
#include "base/map.h"

#include "base/hash.h"

static size_t home_of(const twi_map *map, uint64_t key) {
    return (size_t)twi_mix(0, key) & (map->capacity - 1);
}

/* The key's entry, or the unused one where it belongs. */
static twi_map_entry *probe(const twi_map *map, uint64_t key) {
    size_t at = home_of(map, key);
    while (map->entries[at].key != 0 && map->entries[at].key != key) {
        at = (at + 1) & (map->capacity - 1);
    }
    return &map->entries[at];
}

twi_map_entry *twi_map_find(const twi_map *map, uint64_t key) {
    twi_map_entry *entry = map->count > 0 ? probe(map, key) : NULL;
    return entry && entry->key != 0 ? entry : NULL;
}

static bool grow(twi_map *map) {
    twi_map grown = *map;
    grown.capacity = twi_max(16, map->capacity * 2);
    grown.entries = twi_alloc_zeroed(map->allocator, grown.capacity * sizeof(twi_map_entry));
    if (!grown.entries) {
        return false;
    }
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].key != 0) {
            *probe(&grown, map->entries[i].key) = map->entries[i];
        }
    }
    twi_map_free(map);
    *map = grown;
    return true;
}

twi_map_entry *twi_map_insert(twi_map *map, uint64_t key) {
    twi_map_entry *entry = twi_map_find(map, key);
    if (entry) {
        return entry;
    }
    if (map->count >= map->capacity / 2 && !grow(map)) {
        return NULL;
    }
    entry = probe(map, key);
    *entry = (twi_map_entry){.key = key};
    map->count++;
    return entry;
}

void twi_map_remove(twi_map *map, uint64_t key) {
    twi_map_entry *entry = twi_map_find(map, key);
    if (!entry) {
        return;
    }
    /* Pull back each later entry that the hole would cut off from its home. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->entries);
    for (size_t at = (hole + 1) & mask; map->entries[at].key != 0; at = (at + 1) & mask) {
        size_t home = home_of(map, map->entries[at].key);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].key = 0;
    map->count--;
}

void twi_map_clear(twi_map *map) {
    if (map->count > 0) {
        memset(map->entries, 0, map->capacity * sizeof(twi_map_entry));
        map->count = 0;
    }
}

void twi_map_free(twi_map *map) {
    twi_free(map->allocator, map->entries, map->capacity * sizeof(twi_map_entry));
    *map = (twi_map){.allocator = map->allocator};
}
