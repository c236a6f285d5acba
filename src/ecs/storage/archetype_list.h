/* Changing a state's list of archetypes. The list is in pages, so that a fork's first write copies
 * one page and not the whole of it. Every change passes through twi_put_archetype, which keeps the
 * world's cache in step. */
#ifndef TWI_ECS_STORAGE_ARCHETYPE_LIST_H
#define TWI_ECS_STORAGE_ARCHETYPE_LIST_H

#include "ecs/world.h"

/* Makes a number's place in the list exist, and be the world's own. */
tw_status twi_own_archetype_place(tw_world *world, uint32_t number);

/* Puts an archetype or NULL in such a place, and gives the caller the one that was there. */
tw_archetype *twi_put_archetype(tw_world *world, uint32_t number, tw_archetype *archetype);

/* Whether no other state shares an archetype. Its columns may still be shared. */
TW_INLINE bool twi_is_own_archetype(const twi_state *state, uint32_t number) {
    return (TWI_LIKELY(number < TWI_ARCHETYPES_IN_PAGE) || twi_is_sole(state->later_archetypes)) &&
           twi_is_sole(twi_archetype_page(state, number)) &&
           twi_is_sole(twi_archetype_at(state, number));
}

tw_archetype *twi_archetype_unshare(tw_world *world, uint32_t number);

/* The archetype, made the world's own; NULL when out of memory. */
static inline tw_archetype *twi_own_archetype(tw_world *world, uint32_t number) {
    return TWI_LIKELY(twi_is_own_archetype(&world->state, number))
               ? twi_archetype_at(&world->state, number)
               : twi_archetype_unshare(world, number);
}

#endif
