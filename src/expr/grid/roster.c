#include "expr/grid/roster.h"

enum { IDS_PER_ENTITY = 8, SPARE_IDS = 512 }; /* ids that are more scattered get no window */

static tw_status extend(twi_roster *roster, size_t count) {
    if (count > roster->entities.count) {
        size_t extra = count - roster->entities.count;
        TW_TRY(TWI_RESERVE(roster->outsiders.allocator, &roster->entities, extra));
        memset(roster->entities.items + roster->entities.count, 0, extra * sizeof(tw_entity));
        roster->entities.count = count;
    }
    return TW_OK;
}

tw_status twi_open_roster(twi_roster *roster, const tw_allocator *allocator, size_t count,
                          uint32_t lowest, uint32_t highest) {
    *roster = (twi_roster){.outsiders = {.allocator = allocator}};
    if (count == 0 || highest - lowest >= (uint64_t)count * IDS_PER_ENTITY + SPARE_IDS) {
        return extend(roster, 1);
    }
    roster->first_id = lowest - (uint32_t)twi_min(lowest, count / 16 + 16); /* for ids used again */
    roster->window = highest - roster->first_id + 1;
    return extend(roster, (size_t)roster->window + 1);
}

void twi_close_roster(twi_roster *roster) {
    TWI_ARRAY_FREE(roster->outsiders.allocator, &roster->entities);
    twi_map_free(&roster->outsiders);
}

uint32_t twi_outsider_number(const twi_roster *roster, tw_entity entity) {
    const twi_map_entry *entry = twi_map_find(&roster->outsiders, tw_entity_id(entity) + 1ULL);
    return entry ? (uint32_t)entry->number : 0;
}

tw_status twi_enrol_late(twi_roster *roster, tw_entity entity, uint32_t *number) {
    uint32_t place = twi_place_in_window(roster, entity);
    if (roster->outsiders.count == 0 && place - roster->window < 2 * IDS_PER_ENTITY) {
        roster->window = place + 1;
        *number = place + 1;
    } else {
        size_t known = roster->outsiders.count;
        twi_map_entry *entry = twi_map_insert(&roster->outsiders, tw_entity_id(entity) + 1ULL);
        if (!entry) {
            return TW_NO_MEMORY;
        }
        if (roster->outsiders.count > known) {
            entry->number = roster->window + known + 1;
        }
        *number = (uint32_t)entry->number;
    }
    TW_TRY(extend(roster, (size_t)*number + 1));
    roster->entities.items[*number] = entity;
    return TW_OK;
}
