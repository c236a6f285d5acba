/* Writes a state, or what leads to it from a base, in the format of codec.h. */
#include "ecs/change/buffer.h"
#include "ecs/event_list.h"
#include "ecs/resource.h"
#include "ecs/storage/sparse.h"
#include "ecs/storage/values.h"
#include "sim/codec.h"
#include "sim/schedule.h"

typedef struct encoder {
    twi_writer writer;
    const tw_world *base; /* NULL when starting from nothing */
    const tw_world *world;
    twi_map type_numbers; /* by address */
    size_t set_count;     /* of the sparse sets to write */
} encoder;

/* One column of handles or of values, in the world and in the base. */
typedef struct column_pair {
    const tw_archetype *now; /* these two are NULL for the free handles */
    const tw_archetype *then;
    const tw_type *type; /* NULL for handles */
    size_t index;
    const twi_column *handles;
    const twi_column *old_handles;
} column_pair;

static void put_type(encoder *self, const tw_type *type) {
    size_t known = self->type_numbers.count;
    twi_map_entry *entry = twi_map_insert(&self->type_numbers, (uintptr_t)type);
    if (!entry) {
        self->writer.status = TW_NO_MEMORY;
    } else if (self->type_numbers.count == known) {
        twi_put_varint(&self->writer, entry->number);
    } else {
        twi_put_varint(&self->writer, entry->number = known);
        twi_put_type(&self->writer, type);
    }
}

/* A scattered value belongs to its entity, not its row, so it is sent whenever the row changes
 * hands. */
TW_INLINE bool row_differs(const encoder *self, const column_pair *pair, size_t row) {
    if (!pair->type || twi_storage_of(pair->type) != TWI_STORAGE_COLUMN) {
        bool changed_hands = memcmp(twi_column_at(pair->handles, row),
                                    twi_column_at(pair->old_handles, row), sizeof(tw_entity)) != 0;
        if (changed_hands || !pair->type) {
            return changed_hands;
        }
    }
    return !twi_same_value(&self->world->state, pair->now, row, &self->base->state, pair->then, row,
                           pair->index);
}

static void put_items(encoder *self, const column_pair *pair, size_t first, size_t end) {
    for (size_t row = first, run; row < end; row += run) {
        if (pair->type) {
            run = twi_value_run(self->world, pair->now, pair->index, row, end - row);
            twi_put_values(&self->writer, pair->type,
                           twi_value_at(&self->world->state, pair->now, pair->index, row), run);
        } else {
            run = twi_column_run(pair->handles, row, end - row);
            twi_put(&self->writer, twi_column_at(pair->handles, row), run * sizeof(tw_entity));
        }
    }
}

static size_t next_difference(const encoder *self, const column_pair *pair, size_t row,
                              size_t end) {
    while (row < end) {
        size_t chunk = row >> pair->handles->format.shift;
        size_t chunk_end = row + twi_column_run(pair->handles, row, end - row);
        bool is_shared = pair->type
                             ? twi_shares_values(&self->world->state, pair->now, &self->base->state,
                                                 pair->then, pair->index, chunk)
                             : twi_same_block(pair->handles, pair->old_handles, chunk);
        for (row = is_shared ? chunk_end : row; row < chunk_end; row++) {
            if (row_differs(self, pair, row)) {
                return row;
            }
        }
    }
    return row;
}

static void put_patches(encoder *self, const column_pair *pair, size_t old_rows, size_t rows) {
    size_t kept = twi_min(old_rows, rows);
    for (size_t done = 0, first; (first = next_difference(self, pair, done, kept)) < kept;) {
        size_t end = first + 1;
        while (end < kept && row_differs(self, pair, end)) {
            end++;
        }
        twi_put_varint(&self->writer, end - first);
        twi_put_varint(&self->writer, first - done);
        put_items(self, pair, first, end);
        done = end;
    }
    twi_put_varint(&self->writer, 0);
    put_items(self, pair, kept, rows);
}

static bool base_lacks(const encoder *self, const tw_type *type) {
    return !self->base || !twi_schema_find(self->base->state.schema, type->key);
}

static void put_types(encoder *self) {
    size_t count = 0;
    for (size_t i = 0; i < tw_type_count(self->world); i++) {
        count += base_lacks(self, tw_type_at(self->world, i));
    }
    twi_put_varint(&self->writer, count);
    for (size_t i = 0; i < tw_type_count(self->world); i++) {
        if (base_lacks(self, tw_type_at(self->world, i))) {
            put_type(self, tw_type_at(self->world, i));
        }
    }
}

static void put_ids(encoder *self) {
    const twi_state *state = &self->world->state;
    const twi_state *base = self->base ? &self->base->state : NULL;
    twi_put_varint(&self->writer, state->issued);
    twi_put_varint(&self->writer, state->free_count);
    column_pair pair = {.handles = state->free_handles,
                        .old_handles = base ? base->free_handles : NULL};
    put_patches(self, &pair, base ? base->free_count : 0, state->free_count);
}

static void put_value_if(encoder *self, const tw_type *type, const void *value) {
    put_type(self, type);
    twi_put_u8(&self->writer, value != NULL);
    if (value) {
        twi_put_values(&self->writer, type, value, 1);
    }
}

static void put_resources(encoder *self) {
    const twi_vector *resources = self->world->state.resources;
    twi_put_varint(&self->writer, twi_vector_count(resources));
    for (size_t i = 0; i < twi_vector_count(resources); i++) {
        const twi_resource *resource = resources->items[i];
        const void *old = self->base ? tw_resource_key(self->base, resource->type->key) : NULL;
        bool is_same = old && twi_values_equal(resource->type, old, resource->value);
        put_value_if(self, resource->type, is_same ? NULL : resource->value);
    }
}

static void put_pending(encoder *self) {
    const twi_pending *pending = self->world->state.pending;
    size_t count = pending ? pending->log.changes.count : 0;
    twi_put_varint(&self->writer, count);
    for (size_t i = 0; i < count; i++) {
        const twi_change *change = &pending->log.changes.items[i];
        twi_put_varint(&self->writer, change->kind);
        twi_put_varint(&self->writer, change->entity);
        twi_put_varint(&self->writer, change->value_count);
        for (size_t v = 0; v < change->value_count; v++) {
            const tw_value *value = &twi_change_values(&pending->log, change)[v];
            put_value_if(self, value->type, value->data);
        }
    }
}

static void put_processors(encoder *self) {
    const twi_vector *schedule = self->world->state.schedule;
    twi_put_varint(&self->writer, twi_vector_count(schedule));
    for (size_t i = 0; i < twi_vector_count(schedule); i++) {
        const twi_scheduled *scheduled = twi_scheduled_at(schedule, i);
        twi_put_string(&self->writer, scheduled->name);
        twi_put_string(&self->writer, scheduled->source);
        twi_put_zigzag(&self->writer, scheduled->priority);
    }
}

static bool writes_intervals(const encoder *self) {
    const twi_vector *schedule = self->world->state.schedule;
    bool differs = !self->base || self->base->state.schedule != schedule;
    for (size_t i = 0; differs && i < twi_vector_count(schedule); i++) {
        if (twi_scheduled_at(schedule, i)->interval > 1) {
            return true;
        }
    }
    return false;
}

static void put_intervals(encoder *self) {
    const twi_vector *schedule = self->world->state.schedule;
    for (size_t i = 0; i < schedule->count; i++) {
        twi_put_varint(&self->writer, twi_scheduled_at(schedule, i)->interval);
        twi_put_varint(&self->writer, twi_scheduled_at(schedule, i)->offset);
    }
}

static bool writes_events(const encoder *self) {
    return self->world->state.events != (self->base ? self->base->state.events : NULL);
}

static void put_events(encoder *self) {
    const twi_vector *events = self->world->state.events;
    twi_put_varint(&self->writer, twi_vector_count(events));
    for (size_t i = 0; i < twi_vector_count(events); i++) {
        const twi_event_list *list = twi_event_list_at(events, i);
        put_type(self, list->type);
        twi_put_varint(&self->writer, list->count);
        twi_put_varint(&self->writer, list->waiting);
        if (list->count > 0 && list->type->size > 0) {
            twi_put_values(&self->writer, list->type, list->values, list->count);
        }
    }
}

static bool has_sections(const encoder *self) {
    return self->set_count > 0 || writes_intervals(self) || writes_events(self);
}

static unsigned parts_to_write(const encoder *self) {
    static const twi_state nothing;
    const twi_state *a = self->base ? &self->base->state : &nothing;
    const twi_state *b = &self->world->state;
    bool ids_differ = a->issued != b->issued || a->free_count != b->free_count ||
                      a->free_handles != b->free_handles;
    return (self->base ? 0 : TWI_PART_FRESH) | (a->seed != b->seed ? TWI_PART_SEED : 0) |
           (a->schema != b->schema ? TWI_PART_TYPES : 0) | (ids_differ ? TWI_PART_IDS : 0) |
           (a->resources != b->resources ? TWI_PART_RESOURCES : 0) |
           (a->pending != b->pending ? TWI_PART_PENDING : 0) |
           (a->schedule != b->schedule ? TWI_PART_PROCESSORS : 0) |
           (has_sections(self) ? TWI_PART_SECTIONS : 0);
}

static void put_domain(encoder *self) {
    twi_put_varint(&self->writer, tw_domain_bits(self->world));
    twi_put_varint(&self->writer, tw_domain(self->world));
}

static void put_seed(encoder *self) {
    twi_put_u64(&self->writer, self->world->state.seed);
}

static void put_remainder(encoder *self) {
    static void (*const part_writers[])(encoder *) = {
        put_domain, put_seed, put_types, put_ids, put_resources, put_pending, put_processors};
    unsigned parts = parts_to_write(self);
    twi_put_u8(&self->writer, (uint8_t)parts);
    twi_put_zigzag(&self->writer, self->world->state.tick);
    for (size_t i = 0; i < TWI_LENGTH(part_writers); i++) {
        if (parts >> i & 1) {
            part_writers[i](self);
        }
    }
}

static const tw_archetype *occupied(const tw_world *world, const tw_archetype *like) {
    const tw_archetype *found = world ? twi_counterpart(world, like) : NULL;
    return found && found->rows > 0 ? found : NULL;
}

static void put_shape(encoder *self, const tw_archetype *now, const tw_archetype *then) {
    const twi_shape *shape = (now ? now : then)->shape;
    twi_put_varint(&self->writer, shape->count);
    for (size_t i = 0; i < shape->count; i++) {
        put_type(self, shape->types[i]);
    }
}

static void put_handles(encoder *self, const tw_archetype *now, const tw_archetype *then) {
    twi_put_varint(&self->writer, now ? now->rows : 0);
    column_pair pair = {.handles = now ? now->columns[TWI_HANDLES] : NULL,
                        .old_handles = then ? then->columns[TWI_HANDLES] : NULL};
    put_patches(self, &pair, then ? then->rows : 0, now ? now->rows : 0);
}

static void put_columns(encoder *self, const tw_archetype *now, const tw_archetype *then) {
    for (size_t i = 0; now && i < now->shape->count; i++) {
        column_pair pair = {now,
                            then,
                            now->shape->types[i],
                            i,
                            now->columns[TWI_HANDLES],
                            then ? then->columns[TWI_HANDLES] : NULL};
        if (pair.type->size > 0) {
            put_patches(self, &pair, then ? then->rows : 0, now->rows);
        }
    }
}

/* Calls `put`, if there is one, for each archetype that may differ, and counts them. */
static size_t each_differing(encoder *self, void (*put)(encoder *, const tw_archetype *now,
                                                        const tw_archetype *then)) {
    const twi_state *state = &self->world->state;
    size_t count = 0;
    for (size_t i = 0; self->base && i < twi_archetype_count(&self->base->state); i++) {
        const tw_archetype *then = twi_archetype_in_order(&self->base->state, i);
        if (then->rows > 0 && !occupied(self->world, then)) {
            count++;
            if (put) {
                put(self, NULL, then);
            }
        }
    }
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        const tw_archetype *now = twi_archetype_in_order(state, i);
        const tw_archetype *then = occupied(self->base, now);
        bool is_same =
            now == then && (!now->shape->has_stable || state->stables == self->base->state.stables);
        if (now->rows > 0 && !is_same) {
            count++;
            if (put) {
                put(self, now, then);
            }
        }
    }
    return count;
}

static const tw_archetype *members_of(const tw_world *world, const twi_sparse_set *like) {
    const twi_sparse_set *set = world ? twi_find_sparse(&world->state, like->type->key) : NULL;
    return set && set->rows->rows > 0 ? set->rows : NULL;
}

static void put_set(encoder *self, const tw_archetype *now, const tw_archetype *then) {
    put_type(self, (now ? now : then)->shape->types[0]);
    put_handles(self, now, then);
    put_columns(self, now, then);
}

/* Counts the sparse sets that may differ, and if `is_writing`, writes them. */
static size_t each_differing_set(encoder *self, bool is_writing) {
    size_t count = 0;
    for (size_t i = 0; self->base && i < twi_sparse_count(&self->base->state); i++) {
        const twi_sparse_set *then = twi_sparse_in_order(&self->base->state, i);
        if (then->rows->rows > 0 && !members_of(self->world, then)) {
            count++;
            if (is_writing) {
                put_set(self, NULL, then->rows);
            }
        }
    }
    for (size_t i = 0; i < twi_sparse_count(&self->world->state); i++) {
        const twi_sparse_set *now = twi_sparse_in_order(&self->world->state, i);
        const tw_archetype *then = members_of(self->base, now);
        if (now->rows->rows > 0 && now->rows != then) {
            count++;
            if (is_writing) {
                put_set(self, now->rows, then);
            }
        }
    }
    return count;
}

static void put_sections(encoder *self) {
    if (self->set_count > 0) {
        twi_put_varint(&self->writer, TWI_SECTION_SETS);
        twi_put_varint(&self->writer, self->set_count);
        each_differing_set(self, true);
    }
    if (writes_intervals(self)) {
        twi_put_varint(&self->writer, TWI_SECTION_INTERVALS);
        put_intervals(self);
    }
    if (writes_events(self)) {
        twi_put_varint(&self->writer, TWI_SECTION_EVENTS);
        put_events(self);
    }
    twi_put_varint(&self->writer, TWI_END_OF_SECTIONS);
}

/* A delta only ever adds types and issues ids. Anything else is written from nothing. */
static bool can_build_on(const tw_world *base, const tw_world *world) {
    const twi_state *a = &base->state;
    const twi_state *b = &world->state;
    bool can =
        a->first_id == b->first_id && a->domain_bits == b->domain_bits && a->issued <= b->issued;
    for (size_t i = 0; can && a->schema != b->schema && i < tw_type_count(base); i++) {
        const tw_type *type = tw_type_at(base, i);
        const tw_type *namesake = twi_schema_find(b->schema, type->key);
        can = namesake && twi_same_defaults(type, namesake);
    }
    return can;
}

tw_status twi_encode(const tw_world *base, const tw_world *world, bool with_rows, tw_bytes *bytes) {
    encoder self = {.writer.bytes = bytes,
                    .base = base && can_build_on(base, world) ? base : NULL,
                    .world = world,
                    .type_numbers.allocator = twi_scratch(world)};
    size_t start = bytes->size;
    self.set_count = with_rows ? each_differing_set(&self, false) : 0;
    put_remainder(&self);
    if (with_rows) {
        twi_put_varint(&self.writer, each_differing(&self, NULL));
        each_differing(&self, put_shape);
        each_differing(&self, put_handles);
        each_differing(&self, put_columns);
    }
    if (has_sections(&self)) {
        put_sections(&self);
    }
    twi_map_free(&self.type_numbers);
    if (self.writer.status != TW_OK) {
        bytes->size = start;
    }
    return self.writer.status;
}
