#include "ecs/storage/sparse.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "ecs/storage/cache.h"
#include "ecs/storage/row.h"

static const twi_format place_format = {sizeof(uint32_t), 4, TWI_PLACE_SHIFT, true, true};

static const twi_sparse_tail no_tail = {.claim = UINT64_MAX};

static void drop_set(twi_pool *pool, void *object) {
    twi_sparse_set *set = object;
    twi_release(pool, set->rows);
    for (size_t side = 0; side < TWI_SIDES; side++) {
        twi_release(pool, set->places[side]);
    }
}

/* NULL when out of memory, as are the next two. */
static twi_sparse_set *new_set(twi_family *family, const tw_type *type) {
    twi_pool *pool = &family->pool;
    twi_sparse_set *set = twi_object_new(pool, sizeof *set, drop_set);
    twi_shape *shape = set ? twi_shape_new(family, &type, 1) : NULL;
    bool is_whole = shape && (set->rows = twi_archetype_new(pool, shape)) != NULL;
    for (size_t side = 0; is_whole && side < TWI_SIDES; side++) {
        is_whole = (set->places[side] = twi_column_new(pool, &place_format)) != NULL;
    }
    twi_release(pool, shape);
    if (!is_whole) {
        twi_release(pool, set);
        return NULL;
    }
    set->type = type;
    set->tail = no_tail;
    return set;
}

static twi_sparse_set *copy_set(twi_pool *pool, const twi_sparse_set *old) {
    twi_sparse_set *set = twi_object_new(pool, sizeof *set, drop_set);
    if (!set || !(set->rows = twi_archetype_copy(pool, old->rows))) {
        twi_release(pool, set);
        return NULL;
    }
    set->type = old->type;
    set->tail = no_tail;
    for (size_t side = 0; side < TWI_SIDES; side++) {
        set->places[side] = twi_retain(old->places[side]);
    }
    return set;
}

static void drop_sets(twi_pool *pool, void *object) {
    twi_sparse_sets *sets = object;
    for (size_t i = 0; i < sets->count; i++) {
        twi_release(pool, sets->by_name[i]);
    }
}

/* The table is at most a quarter full. */
static twi_sparse_sets *new_sets(twi_pool *pool, size_t room) {
    size_t entries = 8;
    while (entries < 4 * room) {
        entries *= 2;
    }
    size_t size =
        sizeof(twi_sparse_sets) + entries * sizeof(twi_sparse_entry) + room * sizeof(void *);
    twi_sparse_sets *sets = twi_object_new(pool, size, drop_sets);
    if (sets) {
        sets->mask = (uint16_t)(entries - 1);
        sets->by_name = (twi_sparse_set **)(sets->by_key + entries);
    }
    return sets;
}

static void list_set(twi_sparse_sets *sets, twi_sparse_set *set) {
    sets->by_name[sets->count++] = twi_retain(set);
}

/* Fills the table, and tells whether each key got its first place. */
static bool fill_table(twi_sparse_sets *sets) {
    memset(sets->by_key, 0, (sets->mask + 1u) * sizeof *sets->by_key);
    bool is_direct = true;
    for (size_t i = 0; i < sets->count; i++) {
        tw_key key = sets->by_name[i]->type->key;
        twi_sparse_entry *entry = twi_sparse_entry_of(sets, key);
        *entry = (twi_sparse_entry){key, sets->by_name[i]};
        is_direct &= entry == &sets->by_key[key >> sets->key_shift & sets->mask];
    }
    return is_direct;
}

/* Takes over a list, which may be NULL. Keys that collide would make the processor mispredict each
 * lookup, so a short list tries other bits of them. */
static void install_list(tw_world *world, twi_sparse_sets *sets) {
    enum { SHORT_LIST = 16, LAST_SHIFT = 32 };
    twi_sparse_sets *old = world->state.sparse;
    if (sets && old && old->count == sets->count) {
        sets->key_shift = old->key_shift;
    }
    while (sets && !fill_table(sets) && sets->count <= SHORT_LIST && sets->key_shift < LAST_SHIFT) {
        sets->key_shift++;
    }
    twi_release(world->heap.pool, old);
    world->state.sparse = sets;
    twi_note_sparse_sets(world);
}

/* How many of the state's sets come before the type's own. */
static size_t position_for(const twi_state *state, const tw_type *type) {
    size_t low = 0;
    for (size_t high = twi_sparse_count(state); low < high;) {
        size_t middle = (low + high) / 2;
        if (twi_compare_names(twi_sparse_in_order(state, middle)->type->name, type->name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Gives the world a list of its own, with `added` in it too unless that is NULL. */
static tw_status copy_list(tw_world *world, twi_sparse_set *added) {
    twi_state *state = &world->state;
    size_t count = twi_sparse_count(state);
    twi_sparse_sets *sets = new_sets(world->heap.pool, count + (added != NULL));
    if (!sets) {
        return TW_NO_MEMORY;
    }
    size_t at = added ? position_for(state, added->type) : count;
    for (size_t i = 0; i < at; i++) {
        list_set(sets, twi_sparse_in_order(state, i));
    }
    if (added) {
        list_set(sets, added);
    }
    for (size_t i = at; i < count; i++) {
        list_set(sets, twi_sparse_in_order(state, i));
    }
    install_list(world, sets);
    return TW_OK;
}

static tw_status add_set(tw_world *world, const tw_type *type) {
    /* A query that has another type of this name must be matched again, to be refused. */
    TW_TRY(twi_expire_matches(world));
    twi_sparse_set *set = new_set(world->family, type);
    tw_status status = set ? copy_list(world, set) : TW_NO_MEMORY;
    twi_release(world->heap.pool, set);
    return status;
}

static tw_status own_set(tw_world *world, const tw_type *type, twi_sparse_set **set) {
    twi_state *state = &world->state;
    if (!twi_find_sparse(state, type->key)) {
        TW_TRY(add_set(world, type));
    } else if (!twi_is_sole(state->sparse)) {
        TW_TRY(copy_list(world, NULL));
    }
    twi_sparse_entry *entry = twi_sparse_entry_of(state->sparse, type->key);
    if (!twi_is_sole(entry->set)) {
        twi_sparse_set *shared = entry->set;
        twi_sparse_set *copy = copy_set(world->heap.pool, shared);
        if (!copy) {
            return TW_NO_MEMORY;
        }
        state->sparse->by_name[position_for(state, type)] = entry->set = copy;
        twi_note_sparse_sets(world);
        twi_release(world->heap.pool, shared);
    }
    *set = entry->set;
    return TW_OK;
}

tw_status twi_own_sparse(tw_world *world, const tw_type *type, twi_sparse_set **set) {
    TW_TRY(own_set(world, type, set));
    (*set)->tail = no_tail;
    return TW_OK;
}

tw_status twi_drop_empty_sets(tw_world *world) {
    twi_state *state = &world->state;
    size_t kept = 0;
    for (size_t i = 0; i < twi_sparse_count(state); i++) {
        kept += twi_sparse_in_order(state, i)->rows->rows > 0;
    }
    if (kept == twi_sparse_count(state)) {
        return TW_OK;
    }
    twi_sparse_sets *sets = NULL;
    if (kept > 0 && !(sets = new_sets(world->heap.pool, kept))) {
        return TW_NO_MEMORY;
    }
    for (size_t i = 0; sets && i < twi_sparse_count(state); i++) {
        if (twi_sparse_in_order(state, i)->rows->rows > 0) {
            list_set(sets, twi_sparse_in_order(state, i));
        }
    }
    install_list(world, sets);
    return TW_OK;
}

const tw_type *twi_next_type(const twi_state *state, const twi_shape *shape, twi_type_walk *walk) {
    const tw_type *own =
        shape && walk->in_shape < shape->count ? shape->types[walk->in_shape] : NULL;
    const tw_type *sparse = walk->in_sets < twi_sparse_count(state)
                                ? twi_sparse_in_order(state, walk->in_sets)->type
                                : NULL;
    if (sparse && (!own || twi_compare_names(sparse->name, own->name) < 0)) {
        walk->in_sets++;
        return sparse;
    }
    walk->in_shape += own != NULL;
    return own;
}

tw_status twi_write_sparse_value(tw_world *world, const twi_sparse_set *set, size_t row,
                                 uint8_t **value) {
    *value = NULL;
    if (set->type->size == 0) {
        return TW_OK;
    }
    const twi_column *values = set->rows->columns[TWI_FIRST_VALUES];
    if (TWI_LIKELY(
            twi_bears_claim(values->blocks[row >> values->format.shift], world->state.claim))) {
        *value = twi_column_at(values, row);
        return TW_OK;
    }
    twi_sparse_set *own;
    TW_TRY(own_set(world, set->type, &own));
    *value = twi_column_write(&world->heap, &own->rows->columns[TWI_FIRST_VALUES], row);
    if (!*value) {
        return TW_NO_MEMORY;
    }
    uint8_t *block = own->rows->columns[TWI_FIRST_VALUES]->blocks[row >> own->rows->shape->shift];
    twi_stamp(world->heap.pool, &world->state, block, twi_block_of(block)->capacity);
    return TW_OK;
}

tw_status twi_check_sparse_room(const twi_sparse_set *set, size_t rows) {
    if (rows > TW_MAX_ROWS) {
        return tw_fail(TW_LIMIT, "at most %d entities may have the sparse type %s", TW_MAX_ROWS,
                       set->type->name);
    }
    return TW_OK;
}

uint32_t *twi_write_place(tw_world *world, twi_sparse_set *set, twi_slot slot) {
    uint32_t *page = twi_page_of_places(set->places[slot.side], slot.index);
    if (TWI_LIKELY(page && twi_bears_claim((uint8_t *)page, world->state.claim))) {
        return page + (slot.index & TWI_PLACE_MASK);
    }
    uint32_t *place =
        (uint32_t *)twi_column_write(&world->heap, &set->places[slot.side], slot.index);
    if (place) {
        twi_stamp(world->heap.pool, &world->state,
                  set->places[slot.side]->blocks[slot.index >> TWI_PLACE_SHIFT],
                  TWI_PLACE_MASK + 1);
    }
    return place;
}

/* For a chunk that is claimed. */
static void make_tail(twi_sparse_set *set, size_t chunk) {
    twi_column *const *columns = set->rows->columns;
    uint8_t *handles = columns[TWI_HANDLES]->blocks[chunk];
    set->tail = (twi_sparse_tail){
        .claim = twi_block_of(handles)->claim,
        .first_row = (uint32_t)chunk << TWI_FULL_SHIFT,
        .room = twi_block_of(handles)->claimed,
        .value_size = set->type->size,
        .handles = (tw_entity *)handles,
        .handle_blocks = columns[TWI_HANDLES]->blocks,
        .value_blocks = set->type->size > 0 ? columns[TWI_FIRST_VALUES]->blocks : NULL};
}

tw_status twi_claim_sparse_row(tw_world *world, twi_sparse_set *set, size_t row) {
    const twi_shape *shape = set->rows->shape;
    const twi_column *handles = set->rows->columns[TWI_HANDLES];
    size_t chunk = row >> shape->shift;
    if (!twi_is_claimed(handles, chunk, row & handles->mask, world->state.claim)) {
        TW_TRY(twi_check_sparse_room(set, row + 1));
        set->tail = no_tail; /* blocks may move, even if this then fails */
        TW_TRY(twi_claim_own_chunk(world, set->rows, row));
    }
    if (row + 1 >= set->rows->rows && shape->is_plain && shape->shift == TWI_FULL_SHIFT) {
        make_tail(set, chunk);
    }
    return TW_OK;
}

tw_status twi_index_sparse_rows(tw_world *world, twi_sparse_set *set, size_t first, size_t end) {
    for (size_t row = first; row < end; row++) {
        tw_entity entity = twi_entity_in_row(set->rows, row);
        twi_slot slot = twi_slot_of(&world->state, entity);
        if (!tw_alive(world, entity) || twi_place_of_slot(set, slot) != 0) {
            return tw_fail(TW_CORRUPT, "entity %" PRIu64 " has %s twice, or is not alive", entity,
                           set->type->name);
        }
        uint32_t *place = twi_write_place(world, set, slot);
        if (!place) {
            return TW_NO_MEMORY;
        }
        *place = (uint32_t)row + 1;
    }
    return TW_OK;
}

tw_status twi_clear_sparse(tw_world *world, tw_key key) {
    const twi_state *state = &world->state;
    twi_sparse_set *set = twi_find_sparse(state, key);
    if (!set || set->rows->rows == 0) {
        return TW_OK;
    }
    TW_TRY(twi_own_sparse(world, set->type, &set));
    for (size_t row = 0; row < set->rows->rows; row++) {
        if (!twi_write_place(world, set, twi_slot_of(state, twi_entity_in_row(set->rows, row)))) {
            return TW_NO_MEMORY;
        }
    }
    for (size_t row = 0; row < set->rows->rows; row++) {
        *twi_prepared_place(set, twi_slot_of(state, twi_entity_in_row(set->rows, row))) = 0;
    }
    set->rows->rows = 0;
    return TW_OK;
}
