#include "ecs/storage/layout.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "ecs/query/match.h"
#include "ecs/storage/archetype_list.h"

static void drop_layout(twi_pool *pool, void *layout) {
    twi_forget_matches(pool, layout);
}

static twi_layout *new_layout(twi_pool *pool, size_t count) {
    size_t capacity = 4;
    while (capacity < count) {
        capacity *= 2;
    }
    size_t size = sizeof(twi_layout) + 3 * capacity * sizeof(uint16_t);
    twi_layout *layout = twi_object_new(pool, size, drop_layout);
    if (layout) {
        layout->capacity = (uint32_t)capacity;
        layout->order = (uint16_t *)(layout + 1);
        layout->by_signature = layout->order + capacity;
    }
    return layout;
}

/* The entry that holds `wanted` among those for a shape: an archetype's number, or 0 for unused. */
static uint16_t *signature_entry(const tw_world *world, const twi_layout *layout,
                                 const twi_shape *shape, uint32_t wanted) {
    for (size_t at = (size_t)(shape->signature & world->family->signature_mask);; at++) {
        uint16_t *entry = &layout->by_signature[at & (2 * layout->capacity - 1)];
        if (*entry == wanted) {
            return entry;
        }
    }
}

static const twi_shape *shape_at(const tw_world *world, uint32_t number) {
    return twi_archetype_at(&world->state, number)->shape;
}

static void append(const tw_world *world, twi_layout *layout, uint16_t number) {
    layout->order[layout->count++] = number;
    *signature_entry(world, layout, shape_at(world, number), 0) = number;
}

/* Makes the layout the world's own, with no cached matches and room for `extra` more. */
static tw_status own_layout(tw_world *world, size_t extra) {
    twi_layout *old = world->state.layout;
    size_t count = twi_archetype_count(&world->state);
    twi_end_epoch(&world->heap); /* plans go with their matches */
    if (old && twi_is_sole(old) && count + extra <= old->capacity) {
        twi_forget_matches(world->heap.pool, old);
        return TW_OK;
    }
    twi_layout *copy = new_layout(world->heap.pool, count + extra);
    if (!copy) {
        return TW_NO_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        append(world, copy, old->order[i]);
    }
    twi_release(world->heap.pool, old);
    world->state.layout = copy;
    return TW_OK;
}

tw_status twi_expire_matches(tw_world *world) {
    return world->state.layout ? own_layout(world, 0) : TW_OK;
}

/* Where a shape is in the order, or where it belongs. */
static size_t position_of(const tw_world *world, const twi_shape *shape) {
    const twi_layout *layout = world->state.layout;
    size_t low = 0;
    for (size_t high = layout->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (twi_compare_shapes(shape_at(world, layout->order[middle]), shape) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

tw_status twi_rebuild_layout(tw_world *world) {
    twi_state *state = &world->state;
    twi_pool *pool = world->heap.pool;
    size_t count = twi_archetype_count(state);
    if (count == 0) {
        return TW_OK;
    }
    for (size_t i = 0; i < count; i++) {
        if (twi_archetype_in_order(state, i)->rows == 0) {
            TW_TRY(twi_own_archetype_place(world, state->layout->order[i]));
        }
    }
    twi_layout *fresh = new_layout(pool, count);
    if (!fresh) {
        return TW_NO_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        uint16_t number = state->layout->order[i];
        if (twi_archetype_at(state, number)->rows > 0) {
            append(world, fresh, number);
        } else {
            twi_release(pool, twi_put_archetype(world, number, NULL));
        }
    }
    twi_release(pool, state->layout);
    state->layout = fresh;
    twi_end_epoch(&world->heap);
    return TW_OK;
}

/* Makes sure that there is a number for one more archetype, and gives it. */
static tw_status reserve_number(tw_world *world, uint32_t *number) {
    twi_state *state = &world->state;
    if (twi_archetype_count(state) == TW_MAX_ARCHETYPES) {
        TW_TRY(twi_rebuild_layout(world));
    }
    if (twi_archetype_count(state) == TW_MAX_ARCHETYPES) {
        return tw_fail(TW_LIMIT, "a world's entities may have at most %d different sets of types",
                       TW_MAX_ARCHETYPES);
    }
    *number = (uint32_t)twi_archetype_count(state) + 1;
    while (twi_find_archetype(state, *number)) { /* then a lower one is free */
        --*number;
    }
    return twi_own_archetype_place(world, *number);
}

static tw_status add_archetype(tw_world *world, twi_shape *shape, uint32_t *number) {
    if (shape->has_stable) {
        TW_TRY(twi_start_local_index(world));
    }
    TW_TRY(reserve_number(world, number));
    TW_TRY(own_layout(world, 1));
    tw_archetype *archetype = twi_archetype_new(world->heap.pool, shape);
    if (!archetype) {
        return TW_NO_MEMORY;
    }
    twi_put_archetype(world, *number, archetype);

    twi_layout *layout = world->state.layout;
    size_t at = position_of(world, shape);
    append(world, layout, (uint16_t)*number);
    memmove(layout->order + at + 1, layout->order + at,
            (layout->count - 1 - at) * sizeof(uint16_t));
    layout->order[at] = (uint16_t)*number;
    return TW_OK;
}

uint32_t twi_find_shape(const tw_world *world, const twi_shape *shape) {
    size_t probe = 0;
    uint32_t number;
    do {
        number = twi_next_candidate(world->family, &world->state, shape->signature, &probe);
    } while (number != 0 && !twi_same_shape(shape_at(world, number), shape));
    return number;
}

const tw_archetype *twi_counterpart(const tw_world *world, const tw_archetype *archetype) {
    uint32_t number = twi_find_shape(world, archetype->shape);
    return number ? twi_archetype_at(&world->state, number) : NULL;
}

static int compare_type_names(const void *a, const void *b) {
    return twi_compare_names((*(const tw_type *const *)a)->name,
                             (*(const tw_type *const *)b)->name);
}

/* Puts the types of `base` but `removed`, and those of `added`, in `types`, sorted. */
static tw_status list_types(tw_world *world, const twi_shape *base, const tw_value *added,
                            size_t count, tw_key removed, const tw_type **types, size_t *total) {
    for (size_t i = 0; i < count; i++) {
        TW_TRY(twi_define_value(world, &added[i], &types[i]));
        if (twi_is_sparse(types[i]->key)) {
            return tw_fail(TW_INVALID, "%s is sparse, so no archetype has it", types[i]->name);
        }
    }
    qsort((void *)types, count, sizeof *types, compare_type_names);
    for (size_t i = 1; i < count; i++) {
        if (types[i - 1] == types[i]) {
            return tw_fail(TW_INVALID, "%s is given twice", types[i]->name);
        }
    }
    *total = count;
    for (size_t i = 0; base && i < base->count; i++) {
        const tw_type *type = base->types[i];
        if (type->key != removed &&
            !bsearch((void *)&type, (void *)types, count, sizeof *types, compare_type_names)) {
            types[(*total)++] = type;
        }
    }
    qsort((void *)types, *total, sizeof *types, compare_type_names);
    return TW_OK;
}

tw_status twi_make_archetype(tw_world *world, const twi_shape *base, const tw_value *added,
                             size_t count, tw_key removed, uint32_t *number) {
    size_t bytes = (count + (base ? base->count : 0)) * sizeof(tw_type *);
    const tw_type **types = twi_alloc(twi_scratch(world), bytes);
    if (!types) {
        return TW_NO_MEMORY;
    }
    size_t total = 0;
    twi_shape *shape = NULL;
    tw_status status = list_types(world, base, added, count, removed, types, &total);
    if (status == TW_OK && !(shape = twi_shape_new(world->family, types, total))) {
        status = TW_NO_MEMORY;
    }
    if (status == TW_OK && (*number = twi_find_shape(world, shape)) == 0) {
        status = add_archetype(world, shape, number);
    }
    twi_release(world->heap.pool, shape);
    twi_free(twi_scratch(world), (void *)types, bytes);
    return status;
}

tw_status twi_swap_archetypes(tw_world *world, uint32_t a, uint32_t b) {
    TW_TRY(twi_own_archetype_place(world, a));
    TW_TRY(twi_own_archetype_place(world, b));
    TW_TRY(own_layout(world, 0));
    twi_layout *layout = world->state.layout;
    size_t position_a = position_of(world, shape_at(world, a));
    size_t position_b = position_of(world, shape_at(world, b));
    uint16_t *entry_a = signature_entry(world, layout, shape_at(world, a), a);
    uint16_t *entry_b = signature_entry(world, layout, shape_at(world, b), b);
    layout->order[position_a] = *entry_a = (uint16_t)b;
    layout->order[position_b] = *entry_b = (uint16_t)a;

    tw_archetype *was_a = twi_put_archetype(world, a, twi_archetype_at(&world->state, b));
    twi_put_archetype(world, b, was_a);
    return TW_OK;
}
