/* Counting and listing what a query matches, and direct access to archetypes. */
#include "ecs/query/runs.h"
#include "ecs/storage/values.h"
#include "ecs/types/twin.h"

void twi_open_for_listing(tw_iter *iter, const tw_world *world, const tw_query *query) {
    if (!query) {
        (void)tw_iter_read(iter, world, NULL);
        return;
    }
    tw_query reading = *query;
    for (size_t i = 0; i < twi_min(reading.term_count, TW_MAX_TERMS); i++) {
        bool is_compared = reading.changed_since && reading.terms[i].access != TW_FILTER;
        reading.terms[i].access = is_compared ? TW_READ : TW_FILTER;
    }
    if (tw_iter_read(iter, world, &reading) != TW_MISMATCH) {
        return;
    }
    for (size_t i = 0; i < twi_min(reading.term_count, TW_MAX_TERMS); i++) {
        const tw_type *twin = twi_loaded_twin(world, reading.terms[i].type);
        if (twin) { /* a listing does not mind where the values are */
            reading.terms[i].key = twin->key;
            reading.terms[i].type = twin;
        }
    }
    (void)tw_iter_read(iter, world, &reading);
}

tw_status tw_list_entities(const tw_world *world, const tw_query *query, tw_entity *entities,
                           size_t capacity, size_t *count) {
    tw_iter iter;
    twi_open_for_listing(&iter, world, query);
    if (capacity == 0 && twi_cursor_of(&iter)->runs) {
        *count = twi_count_runs(&iter);
        return tw_iter_close(&iter);
    }
    for (*count = 0; tw_iter_next(&iter); *count += iter.chunk.count) {
        if (*count < capacity) {
            size_t wanted = twi_min(iter.chunk.count, capacity - *count);
            memcpy(entities + *count, iter.chunk.entities, wanted * sizeof *entities);
        }
    }
    return tw_iter_close(&iter);
}

tw_status tw_count(const tw_world *world, const tw_query *query, size_t *count) {
    return tw_list_entities(world, query, NULL, 0, count);
}

tw_status tw_list_chunks(const tw_world *world, const tw_query *query, tw_chunk *chunks,
                         size_t capacity, size_t *count) {
    tw_iter iter;
    (void)tw_iter_read(&iter, world, query);
    size_t used = offsetof(tw_chunk, columns) + (query ? query->term_count : 0) * sizeof(void *);
    for (*count = 0; tw_iter_next(&iter); ++*count) {
        if (*count < capacity) {
            chunks[*count] = (tw_chunk){0};
            memcpy(&chunks[*count], &iter.chunk, used);
        }
    }
    return tw_iter_close(&iter);
}

tw_status tw_list_archetypes(const tw_world *world, const tw_query *query,
                             const tw_archetype **archetypes, size_t capacity, size_t *count) {
    twi_match *match;
    *count = 0;
    TW_TRY(twi_match_query(world, query, &match));
    if (match->has_sparse) {
        twi_match_done(world->heap.pool, match);
        return tw_fail(
            TW_INVALID,
            "a sparse type is no part of an archetype; list the query's chunks or entities");
    }
    for (size_t i = 0; i < match->count; i++) {
        const tw_archetype *archetype =
            twi_archetype_at(&world->state, twi_hit_at(match, i)->number);
        if (archetype->rows > 0 && (*count)++ < capacity) {
            archetypes[*count - 1] = archetype;
        }
    }
    twi_match_done(world->heap.pool, match);
    return TW_OK;
}

const tw_archetype *tw_archetype_of(const tw_world *world, tw_entity entity, size_t *row) {
    twi_record record = twi_find(&world->state, entity);
    if (row) {
        *row = twi_record_row(record);
    }
    return record ? twi_archetype_at(&world->state, twi_record_archetype(record)) : NULL;
}

const tw_type *const *tw_archetype_types(const tw_archetype *archetype, size_t *count) {
    *count = archetype->shape->count;
    return archetype->shape->types;
}

size_t tw_archetype_rows(const tw_archetype *archetype) {
    return archetype->rows;
}

size_t tw_archetype_chunk_rows(const tw_archetype *archetype) {
    return (size_t)1 << archetype->shape->shift;
}

const tw_entity *tw_archetype_entities(const tw_archetype *archetype, size_t chunk) {
    bool exists = chunk < twi_chunk_count(archetype);
    return exists ? (const tw_entity *)archetype->columns[TWI_HANDLES]->blocks[chunk] : NULL;
}

const void *tw_archetype_values(const tw_archetype *archetype, size_t type_index, size_t chunk) {
    const twi_shape *shape = archetype->shape;
    bool exists = type_index < shape->count &&
                  shape->places[type_index].storage == TWI_STORAGE_COLUMN &&
                  chunk < twi_chunk_count(archetype);
    return exists ? archetype->columns[shape->places[type_index].column]->blocks[chunk] : NULL;
}

tw_status tw_read_rows(const tw_world *world, const tw_archetype *archetype, size_t type_index,
                       size_t first_row, size_t count, void *values) {
    if (type_index >= archetype->shape->count || first_row > archetype->rows ||
        count > archetype->rows - first_row) {
        return tw_fail(TW_INVALID, "the archetype has %u types and %u rows",
                       (unsigned)archetype->shape->count, (unsigned)archetype->rows);
    }
    twi_gather(&world->state, archetype, type_index, first_row, count, values);
    return TW_OK;
}
