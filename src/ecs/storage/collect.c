/* Finds the text and lists that a world still holds, and lets go of the rest. */
#include "ecs/event_list.h"
#include "ecs/resource.h"
#include "ecs/storage/sparse.h"
#include "ecs/storage/values.h"

enum { LEAST_GARBAGE = 64 << 10 };

typedef struct collector {
    twi_pool *pool;
    twi_map seen;
    twi_blob_list kept;
    size_t fields_read;
} collector;

static tw_status keep_value(collector *self, const tw_type *type, const uint8_t *value) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        twi_blob *blob = twi_is_blob_field(field) ? twi_blob_at(value + field->offset) : NULL;
        self->fields_read++;
        if (blob && !twi_map_find(&self->seen, (uintptr_t)blob)) {
            if (!twi_map_insert(&self->seen, (uintptr_t)blob)) {
                return TW_NO_MEMORY;
            }
            TW_TRY(twi_blob_list_add(self->pool, &self->kept, blob));
        }
    }
    return TW_OK;
}

static tw_status keep_archetype(collector *self, const twi_state *state,
                                const tw_archetype *archetype) {
    for (size_t t = 0; t < archetype->shape->count; t++) {
        const tw_type *type = archetype->shape->types[t];
        for (size_t row = 0; twi_facts(type)->has_blobs && row < archetype->rows; row++) {
            TW_TRY(keep_value(self, type, twi_value_at(state, archetype, t, row)));
        }
    }
    return TW_OK;
}

static tw_status keep_state(collector *self, const twi_state *state) {
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        TW_TRY(keep_archetype(self, state, twi_archetype_in_order(state, i)));
    }
    for (size_t i = 0; i < twi_sparse_count(state); i++) {
        TW_TRY(keep_archetype(self, state, twi_sparse_in_order(state, i)->rows));
    }
    for (size_t i = 0; i < twi_vector_count(state->resources); i++) {
        const twi_resource *resource = state->resources->items[i];
        TW_TRY(keep_value(self, resource->type, resource->value));
    }
    for (size_t i = 0; i < twi_vector_count(state->events); i++) {
        const twi_event_list *list = twi_event_list_at(state->events, i);
        for (size_t at = 0; twi_facts(list->type)->has_blobs && at < list->count; at++) {
            TW_TRY(keep_value(self, list->type, list->values + at * list->type->size));
        }
    }
    return TW_OK;
}

tw_status twi_collect_blobs(tw_world *world, bool now) {
    twi_blob_list *blobs = &world->state.blobs;
    if (!blobs->newest ||
        (!now && blobs->weight < ((uint64_t)blobs->limit_kib << 10) + LEAST_GARBAGE)) {
        return TW_OK;
    }
    twi_pool *pool = world->heap.pool;
    collector self = {.pool = pool, .seen.allocator = &pool->allocator};
    tw_status status = keep_state(&self, &world->state);
    twi_map_free(&self.seen);
    if (status != TW_OK) {
        twi_release(pool, self.kept.newest);
        return status;
    }
    twi_release(pool, blobs->newest);
    *blobs = self.kept;
    blobs->limit_kib =
        (uint32_t)((2 * (uint64_t)blobs->weight + 8 * (uint64_t)self.fields_read) >> 10);
    return TW_OK;
}
