#include "ecs/query/changed.h"

#include "ecs/storage/values.h"
#include "ecs/types/value.h"

static bool surely_unchanged(const twi_cursor *cursor, const tw_archetype *now, size_t chunk) {
    const tw_archetype *then = twi_counterpart(cursor->changed_since, now);
    bool same = twi_shares_handles(now, then, chunk);
    for (size_t i = 0; same && i < cursor->match->term_count; i++) {
        const twi_type_place *place = &cursor->hit->places[i];
        same = place->storage == TWI_STORAGE_NONE ||
               twi_shares_values(&cursor->world->state, now, &cursor->changed_since->state, then,
                                 place->index, chunk);
    }
    return same;
}

static bool row_changed(const twi_cursor *cursor, const tw_archetype *archetype, size_t row) {
    tw_entity entity = twi_entity_in_row(archetype, row);
    for (size_t i = 0; i < cursor->match->term_count; i++) {
        if (cursor->hit->places[i].storage != TWI_STORAGE_NONE) {
            size_t index = cursor->hit->places[i].index;
            const tw_type *type = archetype->shape->types[index];
            const void *then = tw_get_key(cursor->changed_since, entity, type->key);
            const void *now = twi_value_at(&cursor->world->state, archetype, index, row);
            if (!then || !twi_values_equal(type, then, now)) {
                return true;
            }
        }
    }
    return !tw_alive(cursor->changed_since, entity);
}

bool twi_narrow_to_changed(const twi_cursor *cursor, tw_chunk *chunk) {
    const tw_archetype *archetype = twi_archetype_at(&cursor->world->state, cursor->hit->number);
    size_t first = chunk->first_row;
    size_t end = first + chunk->count;
    if (surely_unchanged(cursor, archetype, first >> archetype->shape->shift)) {
        return false;
    }
    while (first < end && !row_changed(cursor, archetype, first)) {
        first++;
    }
    size_t last = first + 1;
    while (last < end && row_changed(cursor, archetype, last)) {
        last++;
    }
    chunk->first_row = first;
    chunk->count = last - first;
    return first < end;
}
