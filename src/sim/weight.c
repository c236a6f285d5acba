#include "sim/weight.h"

#include "ecs/change/buffer.h"
#include "ecs/resource.h"
#include "ecs/storage/sparse.h"
#include "ecs/storage/values.h"

size_t twi_text_weight(const tw_world *world) {
    return world->state.blobs.weight;
}

/* Each field's text or list is written out in full, even if another field has the same one. */
static uint64_t value_weight(const tw_type *type, const uint8_t *value) {
    enum { FRAMING = 16 };
    uint64_t bytes = FRAMING + type->size;
    for (const tw_field *field = type->fields; value && field != twi_fields_end(type); field++) {
        const twi_blob *blob = twi_is_blob_field(field) ? twi_blob_at(value + field->offset) : NULL;
        bytes += blob ? blob->size : 0;
    }
    return bytes;
}

uint64_t twi_remainder_weight(const tw_world *world) {
    const twi_state *state = &world->state;
    uint64_t bytes = (uint64_t)state->free_count * sizeof(tw_entity);
    for (size_t i = 0; i < twi_vector_count(state->resources); i++) {
        const twi_resource *resource = state->resources->items[i];
        bytes += value_weight(resource->type, resource->value);
    }
    if (state->pending) {
        const tw_buffer *log = &state->pending->log;
        bytes += log->changes.count * sizeof(twi_change);
        for (size_t i = 0; i < log->values.count; i++) {
            bytes += value_weight(log->values.items[i].type, log->values.items[i].data);
        }
    }
    return bytes;
}

typedef struct scales {
    const twi_state *state;
    uint64_t most;
    size_t least_item;
} scales;

static uint64_t widened(const scales *self, tw_kind kind, uint64_t bytes) {
    size_t item = tw_kind_size(kind);
    return kind != TW_TEXT && item < self->least_item ? bytes / item * self->least_item : bytes;
}

static uint64_t longest_value(const scales *self, const tw_field *field) {
    if (!twi_is_blob_field(field)) {
        return tw_field_size(field);
    }
    bool has_default = field->kind == TW_TEXT && field->initial; /* which no state lists */
    return twi_max(self->state->blobs.longest, has_default ? strlen(field->initial) : 0);
}

static bool is_heavy(const scales *self, const tw_archetype *archetype, size_t type_index,
                     const tw_field *field) {
    uint64_t bound = longest_value(self, field) * twi_min(archetype->rows, TW_CHUNK_ROWS);
    bool may_be = widened(self, field->kind, bound) > self->most;
    if (!may_be || !twi_is_blob_field(field)) {
        return may_be;
    }
    uint64_t bytes = 0;
    for (size_t row = 0; row < archetype->rows; row++) {
        const uint8_t *value = twi_value_at(self->state, archetype, type_index, row);
        const twi_blob *blob = twi_blob_of_kind(value + field->offset, field->kind);
        bytes = (row % TW_CHUNK_ROWS ? bytes : 0) + (blob ? blob->size : 0);
        if (widened(self, field->kind, bytes) > self->most) {
            return true;
        }
    }
    return false;
}

static bool find_in_rows(const scales *self, const tw_archetype *rows, twi_heavy_field *found) {
    for (size_t t = 0; t < rows->shape->count; t++) {
        const tw_type *type = rows->shape->types[t];
        for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
            if (is_heavy(self, rows, t, field)) {
                *found = (twi_heavy_field){type, field};
                return true;
            }
        }
    }
    return false;
}

bool twi_find_heavy_field(const tw_world *world, uint64_t most, size_t least_item,
                          twi_heavy_field *found) {
    scales self = {&world->state, most, least_item};
    bool is_found = false;
    for (size_t i = 0; !is_found && i < twi_archetype_count(self.state); i++) {
        is_found = find_in_rows(&self, twi_archetype_in_order(self.state, i), found);
    }
    for (size_t i = 0; !is_found && i < twi_sparse_count(self.state); i++) {
        is_found = find_in_rows(&self, twi_sparse_in_order(self.state, i)->rows, found);
    }
    return is_found;
}
