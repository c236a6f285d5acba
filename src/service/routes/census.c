#include "service/routes/census.h"

#include "base/hash.h"
#include "base/interrupt.h"
#include "ecs/storage/sparse.h"
#include "format/json_write.h"

/* The entities of one archetype that have the same sparse types. */
typedef struct group {
    tw_entity first;
    size_t count;
} group;

typedef struct census {
    const tw_world *world;
    twi_map places; /* from a hash of the sparse types to their group's place, plus one */
    TWI_ARRAY(group) groups;
} census;

static uint64_t hash_sparse_types(const twi_state *state, tw_entity entity) {
    twi_slot slot = twi_slot_of(state, entity);
    uint64_t hash = 0;
    for (size_t i = 0; i < twi_sparse_count(state); i++) {
        const twi_sparse_set *set = twi_sparse_in_order(state, i);
        if (twi_place_of_slot(set, slot) != 0) {
            hash = twi_mix(hash, set->type->key);
        }
    }
    return hash | 1;
}

static tw_status find_groups(census *self, const tw_archetype *archetype) {
    const twi_state *state = &self->world->state;
    size_t step = twi_sparse_count(state) > 0 ? 1 : archetype->rows;
    twi_map_clear(&self->places);
    self->groups.count = 0;
    for (size_t row = 0; row < archetype->rows; row += step) {
        TW_TRY(twi_check_interrupt_at(row));
        tw_entity entity = twi_entity_in_row(archetype, row);
        twi_map_entry *entry = twi_map_insert(&self->places, hash_sparse_types(state, entity));
        if (!entry) {
            return twi_no_memory();
        }
        if (entry->number == 0) {
            TW_TRY(TWI_RESERVE(NULL, &self->groups, 1));
            self->groups.items[self->groups.count++] = (group){entity, 0};
            entry->number = self->groups.count;
        }
        self->groups.items[entry->number - 1].count += step;
    }
    return TW_OK;
}

static void put_group(twi_writer *out, const tw_world *world, const twi_shape *shape,
                      const group *counted) {
    twi_put_json_comma(out);
    twi_put_u8(out, '"');
    const char *separator = "";
    twi_type_walk walk = {0};
    for (const tw_type *type; (type = twi_next_type(&world->state, shape, &walk)) != NULL;) {
        if (tw_has_key(world, counted->first, type->key)) {
            twi_print(out, "%s%s", separator, type->name);
            separator = ",";
        }
    }
    twi_print(out, "\":%zu", counted->count);
}

tw_status twi_put_archetype_counts(twi_writer *out, const tw_world *world) {
    census self = {.world = world};
    tw_status status = TW_OK;
    twi_put_open(out, "archetype_counts", '{');
    for (size_t i = 0; status == TW_OK && i < twi_archetype_count(&world->state); i++) {
        const tw_archetype *archetype = twi_archetype_in_order(&world->state, i);
        status = find_groups(&self, archetype);
        for (size_t g = 0; status == TW_OK && g < self.groups.count; g++) {
            put_group(out, world, archetype->shape, &self.groups.items[g]);
        }
    }
    twi_put_u8(out, '}');
    twi_map_free(&self.places);
    TWI_ARRAY_FREE(NULL, &self.groups);
    return status;
}
