#include "ecs/query/bind.h"

#include "base/bytes.h"

tw_status twi_bind_in_place(tw_world *world, tw_archetype *archetype, const twi_match *match,
                            const twi_hit *hit, tw_chunk *chunk) {
    for (size_t i = 0; i < match->term_count; i++) {
        if (twi_is_scattered(&hit->places[i])) {
            size_t index = hit->places[i].index;
            uint8_t *values = NULL;
            chunk->count = twi_value_run(world, archetype, index, chunk->first_row, chunk->count);
            if (match->terms[i].access == TW_WRITE) {
                TW_TRY(twi_write_value(world, archetype, index, chunk->first_row, &values));
            }
            chunk->columns[i] =
                values ? values : twi_value_at(&world->state, archetype, index, chunk->first_row);
        }
    }
    return TW_OK;
}

tw_status twi_bind_gathered(const tw_archetype *archetype, const twi_match *match,
                            const twi_hit *hit, tw_bytes *room, tw_chunk *chunk) {
    size_t bytes = 0;
    for (size_t i = 0; i < match->term_count; i++) {
        if (twi_is_scattered(&hit->places[i])) {
            const tw_type *type = archetype->shape->types[hit->places[i].index];
            bytes += twi_max(type->align, TWI_LINE) + chunk->count * type->size;
        }
    }
    room->size = 0;
    uint8_t *next = twi_put_space(&(twi_writer){.bytes = room}, bytes);
    for (size_t i = 0; next && i < match->term_count; i++) {
        if (twi_is_scattered(&hit->places[i])) {
            const tw_type *type = archetype->shape->types[hit->places[i].index];
            next += twi_round_up((uintptr_t)next, twi_max(type->align, TWI_LINE)) - (uintptr_t)next;
            chunk->columns[i] = next;
            twi_gather(&chunk->world->state, archetype, hit->places[i].index, chunk->first_row,
                       chunk->count, next);
            next += chunk->count * type->size;
        }
    }
    return next ? TW_OK : TW_NO_MEMORY;
}

void twi_scatter_written(const tw_archetype *archetype, const twi_match *match, const twi_hit *hit,
                         const tw_chunk *chunk) {
    for (size_t i = 0; i < match->term_count; i++) {
        if (twi_is_scattered(&hit->places[i]) && match->terms[i].access == TW_WRITE) {
            twi_scatter(&chunk->world->state, archetype, hit->places[i].index, chunk->first_row,
                        chunk->count, chunk->columns[i]);
        }
    }
}

tw_status twi_own_written(tw_world *world, const twi_match *match, const twi_hit *hit) {
    tw_archetype *archetype = twi_own_archetype(world, hit->number);
    if (!archetype) {
        return TW_NO_MEMORY;
    }
    for (size_t i = 0; i < match->term_count; i++) {
        const twi_type_place *place = &hit->places[i];
        if (match->terms[i].access != TW_WRITE) {
            continue;
        }
        if (place->storage == TWI_STORAGE_COLUMN &&
            !twi_is_sole(archetype->columns[place->column])) {
            TW_TRY(twi_column_own(world->heap.pool, &archetype->columns[place->column], 0));
        }
        for (size_t row = 0; twi_is_scattered(place) && row < archetype->rows; row++) {
            uint8_t *value;
            TW_TRY(twi_write_value(world, archetype, place->index, row, &value));
        }
    }
    return TW_OK;
}
