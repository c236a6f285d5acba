#include "ecs/storage/archetype_list.h"

#include "ecs/storage/cache.h"

/* Makes a vector the caller's own, and long enough to have the item `index`. */
static tw_status own_item(twi_pool *pool, twi_vector **vector, size_t index) {
    size_t count = twi_max(index + 1, twi_vector_count(*vector));
    TW_TRY(twi_vector_own(pool, vector, count - twi_vector_count(*vector)));
    (*vector)->count = (uint32_t)count;
    return TW_OK;
}

tw_status twi_own_archetype_place(tw_world *world, uint32_t number) {
    twi_state *state = &world->state;
    twi_pool *pool = world->heap.pool;
    if (number < TWI_ARCHETYPES_IN_PAGE) {
        return own_item(pool, &state->archetypes, number);
    }
    size_t index = number / TWI_ARCHETYPES_IN_PAGE;
    TW_TRY(own_item(pool, &state->later_archetypes, index));
    twi_vector *page = state->later_archetypes->items[index];
    tw_status status = own_item(pool, &page, number % TWI_ARCHETYPES_IN_PAGE);
    state->later_archetypes->items[index] = page;
    return status;
}

tw_archetype *twi_put_archetype(tw_world *world, uint32_t number, tw_archetype *archetype) {
    tw_archetype *old = twi_archetype_at(&world->state, number);
    twi_archetype_page(&world->state, number)->items[number % TWI_ARCHETYPES_IN_PAGE] = archetype;
    twi_end_epoch(&world->heap);
    twi_note_archetype(world, number, old, archetype);
    return old;
}

tw_archetype *twi_archetype_unshare(tw_world *world, uint32_t number) {
    if (twi_own_archetype_place(world, number) != TW_OK) {
        return NULL;
    }
    tw_archetype *old = twi_archetype_at(&world->state, number);
    if (twi_is_sole(old)) {
        return old;
    }
    tw_archetype *copy = twi_archetype_copy(world->heap.pool, old);
    if (copy) {
        twi_release(world->heap.pool, twi_put_archetype(world, number, copy));
    }
    return copy;
}
