#include "ecs/query/point.h"

#include "ecs/storage/cache.h"
#include "ecs/storage/values.h"

static bool must_unshare(const twi_join *join, size_t term) {
    return join->match->terms[term].access == TW_WRITE && !join->is_writable;
}

/* The leader's values from a row on, to the end of its chunk. */
static tw_status leader_values(const twi_join *join, size_t term, size_t row, uint8_t **values) {
    const twi_sparse_set *set = twi_find_sparse(&join->world->state, join->leader);
    if (must_unshare(join, term)) {
        return twi_write_sparse_value(join->world, set, row, values);
    }
    *values = twi_sparse_value(set, row);
    return TW_OK;
}

tw_status twi_bind_leader(const twi_join *join, size_t first_row, tw_chunk *chunk) {
    const tw_archetype *source = twi_source(join, NULL);
    const twi_column *handles = source->columns[TWI_HANDLES];
    chunk->first_row = first_row;
    chunk->count = twi_column_run(handles, first_row, source->rows - first_row);
    chunk->entities = (const tw_entity *)twi_column_at(handles, first_row);
    for (uint32_t terms = join->pointed; terms; terms &= terms - 1) {
        uint8_t *values;
        TW_TRY(leader_values(join, tw_i_first_bit(terms), first_row, &values));
        chunk->columns[tw_i_first_bit(terms)] = values;
    }
    return TW_OK;
}

static tw_status point_at_leader(const twi_join *join, size_t term, const twi_window *window,
                                 void **values) {
    uint8_t *first;
    TW_TRY(leader_values(join, term, window->first_row, &first));
    for (size_t i = 0, count = window->count, size = join->sizes[term]; i < count; i++) {
        values[i] = first + i * size;
    }
    return TW_OK;
}

static tw_status point_at_set(const twi_join *join, size_t term, const twi_window *window,
                              uint64_t rows, void **values) {
    const twi_state *state = &join->world->state;
    tw_key key = join->match->terms[term].key;
    const twi_sparse_set *set = twi_find_sparse(state, key);
    bool unshares = must_unshare(join, term);
    for (; rows; rows &= rows - 1) {
        size_t i = tw_i_first_bit(rows);
        size_t row = twi_place_of_slot(set, twi_slot_of(state, window->entities[i])) - 1;
        uint8_t *value = twi_sparse_value(set, row);
        if (unshares) {
            TW_TRY(twi_write_sparse_value(join->world, set, row, &value));
            set = twi_find_sparse(state, key);
        }
        values[i] = value;
    }
    return TW_OK;
}

/* Unlike tw_get_mut, this also works in a pass. It stamps the block, so that the next write there
 * finds it claimed. */
static tw_status write_in_archetype(tw_world *world, tw_entity entity, tw_key key) {
    twi_record record = twi_live_record(&world->state, entity);
    tw_archetype *archetype = twi_own_archetype(world, twi_record_archetype(record));
    if (!archetype) {
        return TW_NO_MEMORY;
    }
    const twi_member *member = twi_member_of(archetype->shape, key);
    size_t row = twi_record_row(record);
    uint8_t *value;
    TW_TRY(twi_write_value(world, archetype, member->index, row, &value));
    if (twi_has_column(member)) {
        uint8_t *block = archetype->columns[member->column]->blocks[row >> archetype->shape->shift];
        twi_stamp(world->heap.pool, &world->state, block, twi_block_of(block)->capacity);
    }
    return TW_OK;
}

/* Takes the rows whose values the type's directory has, ready for use, up to the first that it has
 * not; and returns those left. `claim` is NULL for reading. */
TW_INLINE uint64_t point_by_directory(const twi_directory *directory, const twi_window *window,
                                      uint64_t rows, const uint64_t *claim, void **values) {
    const tw_i_holder *columns = directory->inlined.columns;
    uint32_t archetype_count = directory->capacity;
    size_t size = directory->item_size;
    for (; rows; rows &= rows - 1) {
        size_t i = tw_i_first_bit(rows);
        uint32_t number = twi_record_archetype(window->records[i]);
        uint32_t row = twi_record_row(window->records[i]);
        if (TWI_UNLIKELY(number >= archetype_count || !columns[number])) {
            break;
        }
        uint8_t *block = (*columns[number])->blocks[row >> TWI_FULL_SHIFT];
        if (claim && TWI_UNLIKELY(!twi_bears_claim(block, *claim))) {
            break;
        }
        values[i] = block + (row & (TW_CHUNK_ROWS - 1)) * size;
        TWI_PREFETCH(values[i]);
    }
    return rows;
}

static tw_status point_at_archetypes(const twi_join *join, size_t term, const twi_window *window,
                                     uint64_t rows, void **values) {
    tw_world *world = join->world;
    tw_key key = join->match->terms[term].key;
    bool unshares = must_unshare(join, term);
    for (; rows; rows &= rows - 1) {
        const twi_directory *directory = window->hit ? NULL : twi_find_directory(world, key);
        if (directory) {
            rows = unshares
                       ? point_by_directory(directory, window, rows, &world->state.claim, values)
                       : point_by_directory(directory, window, rows, NULL, values);
        }
        if (rows == 0) {
            break;
        }
        size_t i = tw_i_first_bit(rows);
        if (unshares) {
            TW_TRY(write_in_archetype(world, window->entities[i], key));
        }
        values[i] = (void *)tw_get_key(world, window->entities[i], key);
    }
    return TW_OK;
}

tw_status twi_point_at_values(const twi_join *join, size_t term, const twi_window *window,
                              void *values[TWI_WINDOW]) {
    tw_key key = join->match->terms[term].key;
    uint64_t rows = window->matches;
    if (join->varying >> term & 1) {
        memset((void *)values, 0, TWI_WINDOW * sizeof *values);
        rows &= window->has[term];
    }
    if (rows == 0) {
        return TW_OK;
    }
    if (key == join->leader) {
        return point_at_leader(join, term, window, values);
    }
    return twi_is_sparse(key) ? point_at_set(join, term, window, rows, values)
                              : point_at_archetypes(join, term, window, rows, values);
}
