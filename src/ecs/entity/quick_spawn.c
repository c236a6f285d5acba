#include "ecs/entity/quick_spawn.h"

#include "ecs/storage/cache.h"
#include "ecs/storage/row.h"

enum { PREFETCH_BYTES = 512 };

typedef struct twi_mould_part {
    tw_key key;
    uint8_t *block;
    size_t size; /* 0 for a tag */
    const tw_type *type;
} twi_mould_part;

/* Good for one epoch, during which all that it points at is claimed. */
typedef struct twi_mould {
    twi_epoch epoch;
    size_t count; /* of parts */
    tw_archetype *archetype;
    tw_entity *handles;
    uint32_t first_row;
    uint32_t room;   /* rows from that one */
    uint32_t number; /* the archetype's */
    uint32_t asker;  /* that of the last one that found this mould of no use */
    uint32_t id_end; /* the fresh ids below this have claimed records */
    size_t capacity;
    const twi_mould_part *parts_end;
    twi_mould_part parts[];
} twi_mould;

static size_t mould_bytes(size_t capacity) {
    return sizeof(twi_mould) + capacity * sizeof(twi_mould_part);
}

static void free_mould(const tw_world *world, twi_mould **mould) {
    if (*mould) {
        twi_free(twi_scratch(world), *mould, mould_bytes((*mould)->capacity));
        *mould = NULL;
    }
}

void twi_free_moulds(tw_world *world) {
    twi_cache *cache = twi_cache_of(world);
    for (size_t i = 0; cache && i < TWI_MOULDS; i++) {
        free_mould(world, &cache->moulds[i]);
    }
}

TW_INLINE twi_mould **place_of_mould(twi_cache *cache, const tw_value *values, size_t count) {
    return &cache->moulds[(values[count - 1].key + count) % TWI_MOULDS];
}

static uint32_t end_of_claimed_ids(const twi_state *state) {
    uint32_t page = state->issued >> TWI_PAGE_SHIFT;
    const twi_column *records = state->records[TWI_HOME];
    if (!records || !twi_is_claimed(records, page, 0, state->claim)) {
        return 0;
    }
    size_t end = ((size_t)page << TWI_PAGE_SHIFT) + twi_block_of(records->blocks[page])->claimed;
    return (uint32_t)twi_min(end, twi_id_capacity(state));
}

/* For values that were just spawned, and so have each of the archetype's types at most once. */
static void cast_mould(tw_world *world, twi_mould *mould, const tw_value *values, size_t count) {
    tw_archetype *archetype = twi_archetype_at(&world->state, mould->asker);
    const twi_shape *shape = archetype->shape;
    const twi_column *handles = archetype->columns[TWI_HANDLES];
    size_t chunk = archetype->rows >> shape->shift;
    mould->count = 0;
    if (!twi_is_claimed(handles, chunk, 0, world->state.claim)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const twi_member *member = twi_find_member(shape, values[i].key);
        if (!member) {
            return;
        }
        uint8_t *block =
            twi_has_column(member) ? archetype->columns[member->column]->blocks[chunk] : NULL;
        mould->parts[i] =
            (twi_mould_part){member->key, block, member->item_size, shape->types[member->index]};
    }
    mould->epoch = twi_take_epoch(world);
    mould->count = count;
    mould->parts_end = mould->parts + count;
    mould->archetype = archetype;
    mould->number = mould->asker;
    mould->handles = (tw_entity *)handles->blocks[chunk];
    mould->first_row = (uint32_t)(chunk << shape->shift);
    mould->room = (uint32_t)twi_min(twi_block_of(handles->blocks[chunk])->claimed,
                                    TW_MAX_ROWS - mould->first_row);
    mould->id_end = end_of_claimed_ids(&world->state);
}

TW_INLINE bool may_use_moulds(const tw_world *world) {
    return twi_is_undisturbed(world) && !world->state.has_local_index;
}

/* Follows a spawn that was made in the general way. Kinds that share a place and take turns would
 * recast it each time, so it takes two of a kind in a row. */
static void prepare_mould(tw_world *world, const tw_value *values, size_t count) {
    uint32_t number = world->last_spawned;
    const tw_archetype *archetype = twi_find_archetype(&world->state, number);
    if (!may_use_moulds(world) || !archetype || !archetype->shape->is_plain ||
        archetype->shape->count != count || count == 0 || values->key == 0) {
        return;
    }
    twi_cache *cache = twi_earn_cache(world);
    if (!cache) {
        return;
    }
    twi_mould **mould = place_of_mould(cache, values, count);
    if (!*mould || (*mould)->capacity < count) {
        free_mould(world, mould);
        if (!(*mould = twi_cache_alloc(world, mould_bytes(count)))) {
            return;
        }
        (*mould)->capacity = count;
    }
    if ((*mould)->asker == number) {
        cast_mould(world, *mould, values, count);
    }
    (*mould)->asker = number;
}

/* A mould of this epoch, which may be for these values; or NULL. */
TW_INLINE const twi_mould *find_mould(const tw_world *world, const tw_value *values, size_t count) {
    twi_cache *cache = twi_cache_of(world);
    if (TWI_UNLIKELY(!cache || count == 0 || !may_use_moulds(world))) {
        return NULL;
    }
    const twi_mould *mould = *place_of_mould(cache, values, count);
    if (TWI_UNLIKELY(!mould || mould->count != count || !twi_is_epoch(world, mould->epoch))) {
        return NULL;
    }
    return mould;
}

/* New rows are seldom in cache, and nor are the arrays that their values often come from. Together
 * they are too many streams for the processor to follow by itself. */
TW_INLINE void prefetch_after(const void *place) {
    twi_prefetch_past(place, PREFETCH_BYTES);
}

/* False if the value needs a call, and `may_call` is false. */
TW_INLINE bool pour_value(const twi_mould_part *part, size_t within, const void *data,
                          bool may_call) {
    prefetch_after(data);
    if (TWI_LIKELY(part->size == 8 && data)) {
        prefetch_after(part->block + within * 8);
        memcpy(part->block + within * 8, data, 8);
        return true;
    }
    if (part->size == 0) {
        return true;
    }
    uint8_t *place = part->block + within * part->size;
    prefetch_after(place);
    if (may_call) {
        twi_store_value(place, part->type, data);
        return true;
    }
    return data && twi_copy_if_small(place, data, part->size);
}

/* Writes the values past the last row, where no one looks yet. False if they do not fit. */
TW_INLINE bool pour(const twi_mould *mould, const tw_value *values, bool may_call) {
    size_t within = mould->archetype->rows - mould->first_row;
    if (TWI_UNLIKELY(within >= mould->room)) {
        return false;
    }
    const twi_mould_part *part = mould->parts;
    do {
        if (TWI_UNLIKELY(values->key != part->key ||
                         !pour_value(part, within, values->data, may_call))) {
            return false;
        }
        values++;
    } while (++part != mould->parts_end);
    return true;
}

TW_INLINE void commit_row(twi_state *state, const twi_mould *mould, tw_entity entity,
                          twi_record *record) {
    uint32_t row = mould->archetype->rows;
    tw_entity *handle = &mould->handles[row - mould->first_row];
    prefetch_after(handle);
    *record = twi_make_record(entity, mould->number, row);
    mould->archetype->rows = row + 1;
    *handle = entity;
    state->entity_count++;
}

/* Gives the poured row the next handle, or returns false. The general spawn that came before the
 * mould has set has_new_handles. */
TW_INLINE bool try_committing(twi_state *state, const twi_mould *mould, tw_entity *entity) {
    tw_entity handle = twi_next_handle(state);
    if (state->free_count == 0) {
        if (TWI_UNLIKELY(state->issued >= mould->id_end)) {
            return false;
        }
        twi_record *record = twi_record_at(state, (twi_slot){TWI_HOME, state->issued++});
        prefetch_after(record);
        commit_row(state, mould, tw_entity_id(handle), record);
    } else {
        twi_record *record = twi_claimed_record(state, handle);
        if (TWI_UNLIKELY(!record)) {
            return false;
        }
        state->free_count--;
        commit_row(state, mould, handle, record);
    }
    if (entity) {
        prefetch_after(entity);
        *entity = handle;
    }
    return true;
}

static TWI_NOINLINE tw_status spawn_with_calls(tw_world *world, tw_entity *entity,
                                               const tw_value *values, size_t count) {
    if (world->open) {
        return twi_spawn_general(world, entity, values, count);
    }
    const twi_mould *mould = find_mould(world, values, count);
    if (mould && pour(mould, values, true) && try_committing(&world->state, mould, entity)) {
        return TW_OK;
    }
    TW_TRY(twi_spawn_general(world, entity, values, count));
    prepare_mould(world, values, count);
    return TW_OK;
}

tw_status tw_spawn_values(tw_world *world, tw_entity *entity, const tw_value *values,
                          size_t count) {
    const twi_mould *mould = find_mould(world, values, count);
    if (TWI_LIKELY(mould && pour(mould, values, false) &&
                   try_committing(&world->state, mould, entity))) {
        return TW_OK;
    }
    return spawn_with_calls(world, entity, values, count);
}

tw_status twi_spawn_issued(tw_world *world, tw_entity entity, const tw_value *values,
                           size_t count) {
    twi_state *state = &world->state;
    const twi_mould *mould = find_mould(world, values, count);
    twi_record *record = mould ? twi_claimed_record(state, entity) : NULL;
    if (TWI_LIKELY(record && *record == 0 && entity >> TWI_ID_BITS <= TWI_LAST_GENERATION &&
                   pour(mould, values, true))) {
        commit_row(state, mould, entity, record);
        return TW_OK;
    }
    TW_TRY(twi_spawn(world, &entity, values, count));
    prepare_mould(world, values, count);
    return TW_OK;
}
