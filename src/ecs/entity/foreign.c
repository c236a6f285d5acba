/* Where the ids of other domains have their slots. They come in groups of 32 neighbours, numbered
 * in order of arrival, so a lone id costs little. A hash table finds a group: it is a column, for
 * forks to share, of (id / 32 + 1) << 32 | the group's number, and is at most half full. */
#include "base/hash.h"
#include "ecs/entity/index.h"

enum { GROUP_MASK = (1 << TWI_GROUP_SHIFT) - 1, SMALLEST_TABLE = 8 };

static uint32_t key_of(uint32_t id) {
    return (id >> TWI_GROUP_SHIFT) + 1;
}

static uint64_t *cell_at(const twi_column *table, size_t place) {
    return (uint64_t *)table->blocks[place >> TWI_PAGE_SHIFT] + (place & TWI_PAGE_MASK);
}

/* The key's place, or the unused one where it belongs. */
static size_t probe(const twi_column *table, size_t places, uint32_t key) {
    size_t place = (size_t)twi_mix(0, key) & (places - 1);
    while (*cell_at(table, place) != 0 && *cell_at(table, place) >> 32 != key) {
        place = (place + 1) & (places - 1);
    }
    return place;
}

twi_slot twi_foreign_slot(const twi_state *state, uint32_t id) {
    const twi_column *table = state->foreign_table;
    uint64_t cell = table ? *cell_at(table, probe(table, state->foreign_places, key_of(id))) : 0;
    if (cell == 0) {
        return (twi_slot){TWI_SIDES, 0};
    }
    return (twi_slot){TWI_FOREIGN, (uint32_t)cell << TWI_GROUP_SHIFT | (id & GROUP_MASK)};
}

static tw_status grow_table(twi_heap *heap, twi_state *state) {
    size_t places = twi_max(SMALLEST_TABLE, 2 * (size_t)state->foreign_places);
    twi_column *table = twi_column_new(heap->pool, &twi_record_format);
    if (!table || twi_column_prepare(heap, &table, 0, places) != TW_OK) {
        twi_release(heap->pool, table);
        return TW_NO_MEMORY;
    }
    for (size_t place = 0; place < state->foreign_places; place++) {
        uint64_t cell = *cell_at(state->foreign_table, place);
        if (cell != 0) {
            *cell_at(table, probe(table, places, (uint32_t)(cell >> 32))) = cell;
        }
    }
    twi_release(heap->pool, state->foreign_table);
    state->foreign_table = table;
    state->foreign_places = (uint32_t)places;
    return TW_OK;
}

tw_status twi_add_foreign_group(twi_heap *heap, twi_state *state, uint32_t id) {
    twi_slot last = {TWI_FOREIGN, state->foreign_groups << TWI_GROUP_SHIFT | GROUP_MASK};
    if (!twi_write_record(heap, state, last)) {
        return TW_NO_MEMORY;
    }
    if (state->foreign_groups >= state->foreign_places / 2) {
        TW_TRY(grow_table(heap, state));
    }
    size_t place = probe(state->foreign_table, state->foreign_places, key_of(id));
    if (!twi_column_write(heap, &state->foreign_table, place)) {
        return TW_NO_MEMORY;
    }
    *cell_at(state->foreign_table, place) = (uint64_t)key_of(id) << 32 | state->foreign_groups++;
    return TW_OK;
}
