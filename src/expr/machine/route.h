/* Finds an entity's components in a few loads. A run keeps a route for each archetype and each type
 * that its program reaches. A column that the program writes is made the world's own when its route
 * is found, so a write needs no test, and no address goes stale before a structural change. */
#ifndef TWI_EXPR_MACHINE_ROUTE_H
#define TWI_EXPR_MACHINE_ROUTE_H

#include "expr/machine/steps.h"

/* Tags and absent types have routes too, with items of no size. */
typedef struct twi_column_route {
    uint8_t *const *blocks; /* NULL until it is found, and for values that are not in columns */
    uint32_t item_size, mask;
    uint32_t previous; /* the route that was found before, plus one */
    uint8_t shift;
    bool is_writable; /* a structural change leaves it so */
} twi_column_route;

/* Makes room for the routes of the archetypes that the world has now, and forgets those found,
 * unless no block has moved. With `may_be_shared`, it also forgets which were writable. */
void twi_reset_routes(twi_machine *machine, bool may_be_shared);
void twi_free_routes(twi_machine *machine);

void *twi_follow_slowly(twi_machine *machine, tw_entity entity, twi_record record, uint32_t slot);

TW_INLINE const twi_column_route *twi_routes_of(const twi_machine *machine, twi_record record) {
    return machine->routes + twi_record_archetype(record) * machine->slot_count;
}

TW_INLINE uint8_t *twi_end_of_route(const twi_column_route *route, size_t row) {
    /* As numbers, since nothing may be added to NULL. NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (uint8_t *)((uintptr_t)route->blocks[row >> route->shift] +
                       (row & route->mask) * route->item_size);
}

/* Not NULL for a tag that the entity has. `routes` are those of its record. */
TW_INLINE void *twi_follow(twi_machine *machine, const twi_column_route *routes, tw_entity entity,
                           twi_record record, uint32_t slot) {
    if (TWI_LIKELY(routes[slot].blocks)) {
        return twi_end_of_route(&routes[slot], twi_record_row(record));
    }
    return twi_follow_slowly(machine, entity, record, slot);
}

/* An entity's value of the type that twi_type_slot numbered, or NULL. In a live run it may be
 * written, if the slot was asked for with TW_WRITE. It lasts until the next structural change. */
TW_INLINE void *twi_look_up(twi_machine *machine, tw_entity entity, uint32_t slot) {
    twi_record record = twi_find(&machine->seen->state, entity);
    return record ? twi_follow(machine, twi_routes_of(machine, record), entity, record, slot)
                  : NULL;
}

TW_INLINE bool twi_meet_need(twi_expr_cell *frame, const twi_need *need, const void *address) {
    frame[need->address].u = (uintptr_t)address;
    return need->refusal != (twi_refusal)(address != NULL);
}

/* Whether the entity with a record, which may be 0, is dormant in a way that the needs do not name.
 * `needs` may be NULL. */
bool twi_passes_over(const twi_machine *machine, const twi_needs *needs, twi_record record);

static inline bool twi_is_dormant(const twi_machine *machine, tw_entity entity) {
    return TWI_UNLIKELY(machine->may_have_dormant) &&
           twi_passes_over(machine, NULL, twi_find(&machine->seen->state, entity));
}

bool twi_meet_needs_slowly(twi_machine *machine, const twi_needs *needs, tw_entity entity);

/* Puts the addresses of a subject's components in their registers. False if it is dead, or is
 * refused. Whatever needs a call starts over, so that this keeps its values in registers. */
TW_INLINE bool twi_meet_needs(twi_machine *machine, twi_expr_cell *frame, const twi_needs *needs,
                              tw_entity entity) {
    const twi_state *state = &machine->seen->state;
    twi_slot slot = {TWI_HOME, tw_entity_id(entity) - state->first_id};
    if (TWI_UNLIKELY(slot.index >= state->issued || machine->may_have_dormant)) {
        return twi_meet_needs_slowly(machine, needs, entity);
    }
    twi_record record = *twi_record_at(state, slot);
    if (TWI_UNLIKELY(!twi_is_record_of(record, entity))) {
        return false;
    }
    const twi_column_route *routes = twi_routes_of(machine, record);
    const twi_need *need = needs->list.items;
    for (size_t left = needs->list.count; left > 0; left--, need++) {
        const twi_column_route *route = &routes[need->slot];
        if (TWI_UNLIKELY(!route->blocks)) {
            return twi_meet_needs_slowly(machine, needs, entity);
        }
        if (!twi_meet_need(frame, need, twi_end_of_route(route, twi_record_row(record)))) {
            return false;
        }
    }
    return true;
}

#endif
