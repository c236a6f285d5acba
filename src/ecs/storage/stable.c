#include "ecs/storage/stable.h"

#include "ecs/query/cursor.h"
#include "ecs/storage/row.h"

enum { PAGE_SHIFT = 8 };
_Static_assert(1 << PAGE_SHIFT == TW_PAGE_VALUES, "a block of a stable column is a public page");

static const twi_format number_format = {sizeof(uint32_t), 4, TWI_PAGE_SHIFT, .zeroed = true};

const twi_local_index *twi_local_index_of(const twi_state *state) {
    static const twi_local_index empty;
    return state->local_index ? state->local_index : &empty;
}

static void drop_index(twi_pool *pool, void *object) {
    twi_local_index *index = object;
    twi_release(pool, index->of_id[TWI_HOME]);
    twi_release(pool, index->of_id[TWI_FOREIGN]);
    twi_release(pool, index->entities);
    twi_release(pool, index->free);
}

/* NULL when out of memory. Its columns may still be shared. */
static twi_local_index *own_index(tw_world *world) {
    twi_state *state = &world->state;
    if (state->local_index && twi_is_sole(state->local_index)) {
        return state->local_index;
    }
    const twi_local_index *old = twi_local_index_of(state);
    twi_local_index *copy = twi_object_new(world->heap.pool, sizeof *copy, drop_index);
    if (copy) {
        copy->end = old->end;
        copy->free_count = old->free_count;
        copy->of_id[TWI_HOME] = twi_retain(old->of_id[TWI_HOME]);
        copy->of_id[TWI_FOREIGN] = twi_retain(old->of_id[TWI_FOREIGN]);
        copy->entities = twi_retain(old->entities);
        copy->free = twi_retain(old->free);
        twi_release(world->heap.pool, state->local_index);
        state->local_index = copy;
    }
    return copy;
}

uint32_t twi_local_of_slot(const twi_state *state, twi_slot slot) {
    const uint32_t *plus_one =
        twi_column_peek(twi_local_index_of(state)->of_id[slot.side], slot.index);
    return plus_one ? *plus_one - 1 : TW_NO_INDEX;
}

static tw_status prepare_both_ways(tw_world *world, twi_slot slot, uint32_t local) {
    twi_local_index *index = own_index(world);
    bool done =
        index &&
        twi_column_make(&world->heap, &index->of_id[slot.side], &number_format, slot.index) &&
        twi_column_make(&world->heap, &index->entities, &twi_record_format, local);
    return done ? TW_OK : TW_NO_MEMORY;
}

static void set_both_ways(twi_local_index *index, twi_slot slot, uint32_t local, tw_entity entity) {
    *(uint32_t *)twi_column_at(index->of_id[slot.side], slot.index) = entity ? local + 1 : 0;
    *(tw_entity *)twi_column_at(index->entities, local) = entity;
}

tw_status twi_prepare_local(tw_world *world, twi_slot slot, uint32_t *local) {
    const twi_local_index *index = twi_local_index_of(&world->state);
    *local = twi_local_of_slot(&world->state, slot);
    if (*local == TW_NO_INDEX && index->free_count > 0) {
        *local = *(uint32_t *)twi_column_at(index->free, index->free_count - 1);
    } else if (*local == TW_NO_INDEX) {
        *local = index->end;
    }
    return prepare_both_ways(world, slot, *local);
}

void twi_commit_local(twi_state *state, twi_slot slot, uint32_t local, tw_entity entity) {
    twi_local_index *index = state->local_index;
    if (local == index->end) {
        index->end++;
    } else if (twi_local_of_slot(state, slot) == TW_NO_INDEX) {
        index->free_count--;
    }
    set_both_ways(index, slot, local, entity);
}

tw_status twi_prepare_local_release(tw_world *world, twi_slot slot) {
    twi_local_index *index = own_index(world);
    if (!index || !twi_column_make(&world->heap, &index->free, &number_format, index->free_count)) {
        return TW_NO_MEMORY;
    }
    return prepare_both_ways(world, slot, twi_local_of_slot(&world->state, slot));
}

void twi_commit_local_release(twi_state *state, twi_slot slot) {
    twi_local_index *index = state->local_index;
    uint32_t local = twi_local_of_slot(state, slot);
    *(uint32_t *)twi_column_at(index->free, index->free_count++) = local;
    set_both_ways(index, slot, local, 0);
}

static tw_status number_entities(tw_world *world) {
    twi_state *state = &world->state;
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        const tw_archetype *archetype = twi_archetype_in_order(state, i);
        for (size_t row = 0; row < archetype->rows; row++) {
            tw_entity entity = twi_entity_in_row(archetype, row);
            twi_slot slot = twi_slot_of(state, entity);
            uint32_t local;
            TW_TRY(twi_prepare_local(world, slot, &local));
            twi_commit_local(state, slot, local, entity);
        }
    }
    return TW_OK;
}

tw_status twi_start_local_index(tw_world *world) {
    if (world->state.has_local_index) {
        return TW_OK;
    }
    twi_state *state = &world->state;
    tw_status status = number_entities(world);
    state->has_local_index = status == TW_OK;
    if (status != TW_OK) {
        twi_release(world->heap.pool, state->local_index);
        state->local_index = NULL;
    }
    return status;
}

static const twi_column *stable_column(const twi_state *state, const tw_type *type) {
    size_t slot = twi_facts(type)->stable_slot;
    return slot < twi_vector_count(state->stables) ? state->stables->items[slot] : NULL;
}

uint8_t *twi_stable_at(const twi_state *state, const tw_type *type, tw_entity entity) {
    uint32_t local = twi_local_of_slot(state, twi_slot_of(state, entity));
    return twi_column_at(stable_column(state, type), local);
}

uint8_t *twi_stable_write(tw_world *world, const tw_type *type, uint32_t local) {
    twi_vector **stables = &world->state.stables;
    size_t slot = twi_facts(type)->stable_slot;
    size_t count = twi_max(slot + 1, twi_vector_count(*stables));
    if (twi_vector_own(world->heap.pool, stables, count - twi_vector_count(*stables)) != TW_OK) {
        return NULL;
    }
    (*stables)->count = (uint32_t)count;
    twi_format format = {type->size, (uint16_t)type->align, PAGE_SHIFT, true, true};
    twi_column *column = (*stables)->items[slot];
    uint8_t *value = twi_column_make(&world->heap, &column, &format, local);
    (*stables)->items[slot] = column;
    return value;
}

tw_status twi_stable_store(tw_world *world, const tw_type *type, uint32_t local, const void *data) {
    uint8_t *place = twi_stable_write(world, type, local);
    if (!place) {
        return TW_NO_MEMORY;
    }
    twi_store_value(place, type, data);
    return TW_OK;
}

tw_status tw_use_local_index(tw_world *world) {
    TW_TRY(twi_check_writable(world));
    return twi_settle(world, twi_start_local_index(world));
}

uint32_t tw_local_index(const tw_world *world, tw_entity entity) {
    const twi_state *state = &world->state;
    return tw_alive(world, entity) ? twi_local_of_slot(state, twi_slot_of(state, entity))
                                   : TW_NO_INDEX;
}

tw_entity tw_entity_at(const tw_world *world, uint32_t index) {
    const tw_entity *entity = twi_column_peek(twi_local_index_of(&world->state)->entities, index);
    return entity ? *entity : 0;
}

uint32_t tw_local_index_end(const tw_world *world) {
    return twi_local_index_of(&world->state)->end;
}

const void *tw_stable_page_key(const tw_world *world, tw_key key, uint32_t page) {
    const tw_type *type = twi_schema_find(world->state.schema, key);
    const twi_column *column = type && twi_storage_of(type) == TWI_STORAGE_STABLE
                                   ? stable_column(&world->state, type)
                                   : NULL;
    return column && page < column->count ? column->blocks[page] : NULL;
}

void *tw_stable_page_mut_key(tw_world *world, tw_key key, uint32_t page) {
    if (twi_check_writable(world) != TW_OK || twi_check_may_write(world, key) != TW_OK) {
        return NULL;
    }
    if (!tw_stable_page_key(world, key, page)) {
        tw_fail(TW_NOT_FOUND, "there is no page %u of that stable type", (unsigned)page);
        return NULL;
    }
    return twi_stable_write(world, twi_schema_find(world->state.schema, key), page << PAGE_SHIFT);
}
