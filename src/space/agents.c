/* Agents that act one by one reach each other in no order, so they work on flat copies of their
 * columns: two sequential copies cost less than one lookup for each agent. */
#include "base/memory.h"
#include "tickwood/space.h"

static bool has_column(const tw_term *term) {
    bool of_entities = term->match == TW_ALL || term->match == TW_ANY || term->match == TW_OPTIONAL;
    return of_entities && term->access != TW_FILTER && term->type->field_count > 0;
}

/* A type that is described at run time may leave its size for the world to work out. */
static const tw_type *laid_out(const tw_world *world, const tw_type *type) {
    const tw_type *defined = type->size ? NULL : tw_find_type(world, type->name);
    return defined ? defined : type;
}

static tw_status allocate_columns(const tw_world *world, const tw_allocator *scratch,
                                  tw_agents *agents) {
    for (uint32_t t = 0; t < agents->query->term_count; t++) {
        const tw_term *term = &agents->query->terms[t];
        if (!has_column(term)) {
            continue;
        }
        const tw_type *type = laid_out(world, term->type);
        if (type->size > 0 && agents->count >= PTRDIFF_MAX / type->size) {
            return twi_no_memory();
        }
        /* A spare row makes `&column->field` valid even when there are no agents. */
        size_t size = (agents->count + 1) * type->size;
        agents->columns[t] = twi_alloc_aligned(scratch, size, twi_max(type->align, 64));
        if (!agents->columns[t]) {
            return TW_NO_MEMORY;
        }
        if (term->match != TW_ALL) {
            memset(agents->columns[t], 0, size);
        }
    }
    return TW_OK;
}

static void copy_rows(const tw_agents *agents, size_t first, const tw_chunk *chunk, bool back) {
    for (uint32_t t = 0; t < agents->query->term_count; t++) {
        const tw_term *term = &agents->query->terms[t];
        if (!agents->columns[t] || !chunk->columns[t]) {
            continue;
        }
        size_t size = laid_out(chunk->world, term->type)->size;
        char *rows = (char *)agents->columns[t] + first * size;
        if (!back) {
            memcpy(rows, chunk->columns[t], chunk->count * size);
        } else if (term->access == TW_WRITE) {
            memcpy(chunk->columns[t], rows, chunk->count * size);
        }
    }
}

static void copy_for_reading(const tw_query *query, tw_query *reading) {
    *reading = *query;
    for (uint32_t t = 0; t < twi_min(query->term_count, TW_MAX_TERMS); t++) {
        if (reading->terms[t].access == TW_WRITE) {
            reading->terms[t].access = TW_READ;
        }
    }
}

tw_status tw_read_agents(const tw_world *world, const tw_query *query, const tw_allocator *scratch,
                         tw_agents *agents) {
    static const tw_query everything;
    *agents = (tw_agents){.query = query ? query : &everything};
    tw_query reading;
    copy_for_reading(agents->query, &reading);
    TW_TRY(tw_count(world, &reading, &agents->count));
    TW_TRY(allocate_columns(world, scratch, agents));
    tw_entity *entities = twi_alloc(scratch, agents->count * sizeof *entities);
    if (!entities) {
        return TW_NO_MEMORY;
    }
    agents->entities = entities;

    tw_iter iter;
    (void)tw_iter_read(&iter, world, &reading);
    for (size_t first = 0; tw_iter_next(&iter); first += iter.chunk.count) {
        memcpy(entities + first, iter.chunk.entities, iter.chunk.count * sizeof *entities);
        copy_rows(agents, first, &iter.chunk, false);
    }
    return tw_iter_close(&iter);
}

void *tw_agent_column_key(const tw_agents *agents, tw_key key) {
    for (uint32_t t = 0; t < agents->query->term_count; t++) {
        const tw_term *term = &agents->query->terms[t];
        if (agents->columns[t] && (term->key ? term->key : tw_type_key(term->type)) == key) {
            return agents->columns[t];
        }
    }
    return NULL;
}

static tw_status check_same_matches(const tw_world *world, const tw_agents *agents) {
    tw_query reading;
    copy_for_reading(agents->query, &reading);
    tw_iter iter;
    size_t first = 0;
    bool same = true;
    (void)tw_iter_read(&iter, world, &reading);
    for (; same && tw_iter_next(&iter); first += iter.chunk.count) {
        same = iter.chunk.count <= agents->count - first &&
               memcmp(agents->entities + first, iter.chunk.entities,
                      iter.chunk.count * sizeof(tw_entity)) == 0;
    }
    TW_TRY(tw_iter_close(&iter));
    if (!same || first != agents->count) {
        return tw_fail(TW_MISMATCH,
                       "the agents are no longer those that were read: spawn, despawn, "
                       "add and remove after tw_write_agents");
    }
    return TW_OK;
}

tw_status tw_write_agents(tw_world *world, const tw_agents *agents) {
    TW_TRY(check_same_matches(world, agents));
    tw_iter iter;
    (void)tw_iter_open(&iter, world, agents->query);
    for (size_t first = 0; tw_iter_next(&iter); first += iter.chunk.count) {
        copy_rows(agents, first, &iter.chunk, true);
    }
    return tw_iter_close(&iter);
}

tw_status tw_random_order(tw_rng *rng, size_t count, const tw_allocator *scratch,
                          const uint32_t **order) {
    if (count > TW_MAX_POINTS) {
        return tw_fail(TW_LIMIT, "%zu agents are more than the limit of %d", count, TW_MAX_POINTS);
    }
    uint32_t *numbers = twi_alloc(scratch, count * sizeof *numbers);
    if (!numbers) {
        return TW_NO_MEMORY;
    }
    /* Fisher and Yates, inside out. */
    tw_rng draws = *rng;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t place = tw_random_below(&draws, i + 1);
        numbers[i] = i;
        numbers[i] = numbers[place];
        numbers[place] = i;
    }
    *rng = draws;
    *order = numbers;
    return TW_OK;
}
