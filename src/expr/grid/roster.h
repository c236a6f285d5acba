/* A roster gives entities the small numbers, from 1, that an index of agents wants. Most ids lie
 * close together, and their number is their place in that window, which grows with new ids; the
 * others are numbered after it. An entity takes over the number of a dead one with its id. */
#ifndef TWI_EXPR_GRID_ROSTER_H
#define TWI_EXPR_GRID_ROSTER_H

#include "base/map.h"
#include "tickwood/space.h"

typedef struct twi_roster {
    uint32_t first_id, window;
    TWI_ARRAY(tw_entity) entities; /* by number; 0 for one that is not in use */
    twi_map outsiders;             /* numbers by 1 + id */
} twi_roster;

/* An empty roster that suits `count` entities with ids from `lowest` to `highest`. Close it even
 * after a failure. */
tw_status twi_open_roster(twi_roster *roster, const tw_allocator *allocator, size_t count,
                          uint32_t lowest, uint32_t highest);
void twi_close_roster(twi_roster *roster);

uint32_t twi_outsider_number(const twi_roster *roster, tw_entity entity);
tw_status twi_enrol_late(twi_roster *roster, tw_entity entity, uint32_t *number);

static inline uint32_t twi_place_in_window(const twi_roster *roster, tw_entity entity) {
    return tw_entity_id(entity) - roster->first_id;
}

/* 0 unless the entity is enrolled. */
static inline uint32_t twi_number_of(const twi_roster *roster, tw_entity entity) {
    uint32_t place = twi_place_in_window(roster, entity);
    uint32_t number =
        TWI_LIKELY(place < roster->window) ? place + 1 : twi_outsider_number(roster, entity);
    return number < roster->entities.count && roster->entities.items[number] == entity ? number : 0;
}

/* Enrolling again changes nothing. */
static inline tw_status twi_enrol(twi_roster *roster, tw_entity entity, uint32_t *number) {
    uint32_t place = twi_place_in_window(roster, entity);
    if (TWI_UNLIKELY(place >= roster->window)) {
        return twi_enrol_late(roster, entity, number);
    }
    *number = place + 1;
    roster->entities.items[*number] = entity;
    return TW_OK;
}

/* The entities that have changed since an index last looked. It looks only when it is next asked,
 * so it never sees an agent half way through a move. */
typedef TWI_ARRAY(tw_entity) twi_backlog;

static inline tw_status twi_add_to_backlog(const tw_allocator *allocator, twi_backlog *backlog,
                                           tw_entity entity) {
    if (backlog->count == 0 || backlog->items[backlog->count - 1] != entity) {
        TW_TRY(TWI_RESERVE(allocator, backlog, 1));
        backlog->items[backlog->count++] = entity;
    }
    return TW_OK;
}

#endif
