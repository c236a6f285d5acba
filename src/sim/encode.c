#include "ecs/change/buffer.h"
#include "ecs/query/changed.h"
#include "ecs/resource.h"
#include "sim/codec.h"
#include "sim/schedule.h"

typedef struct encoder {
    twi_writer writer;
    const tw_world *base; /* NULL when starting from nothing */
    const tw_world *world;
    twi_map type_numbers; /* by address */
} encoder;

/* One column of handles or of values, in the world and in the base. */
typedef struct column_pair {
    const tw_archetype *now; /* these two are NULL for the free handles */
    const tw_archetype *then;
    const tw_type *type; /* NULL for handles */
    size_t index;
    const twi_column *column; /* these two are NULL for a stable type */
    const twi_column *old_column;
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

static const uint8_t *item_now(const encoder *self, const column_pair *pair, size_t row) {
    return pair->column ? twi_column_at(pair->column, row)
                        : twi_value_at(&self->world->state, pair->now, pair->index, row);
}

/* A stable value belongs to its entity, not its row, so it is sent whenever the row changes hands.
 */
static bool row_differs(const encoder *self, const column_pair *pair, size_t row) {
    const uint8_t *now = item_now(self, pair, row);
    if (!pair->type) {
        return memcmp(now, twi_column_at(pair->old_column, row), sizeof(tw_entity)) != 0;
    }
    if (!pair->column && twi_entity_in_row(pair->now, row) != twi_entity_in_row(pair->then, row)) {
        return true;
    }
    return !twi_values_equal(pair->type, now,
                             twi_value_at(&self->base->state, pair->then, pair->index, row));
}

static void put_items(encoder *self, const column_pair *pair, size_t first, size_t end) {
    for (size_t row = first, run; row < end; row += run) {
        run = pair->column ? twi_column_run(pair->column, row, end - row) : 1;
        if (pair->type) {
            twi_put_values(&self->writer, pair->type, item_now(self, pair, row), run);
        } else {
            twi_put(&self->writer, item_now(self, pair, row), run * sizeof(tw_entity));
        }
    }
}

static size_t next_difference(const encoder *self, const column_pair *pair, size_t row,
                              size_t end) {
    while (row < end) {
        if (pair->column &&
            twi_same_block(pair->column, pair->old_column, row >> pair->column->format.shift)) {
            row += twi_column_run(pair->column, row, end - row);
        } else if (row_differs(self, pair, row)) {
            break;
        } else {
            row++;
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
    column_pair pair = {.column = state->free_handles,
                        .old_column = base ? base->free_handles : NULL};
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
        const twi_scheduled *entry = twi_scheduled_at(schedule, i);
        twi_put_string(&self->writer, entry->name);
        twi_put_string(&self->writer, entry->source);
        twi_put_zigzag(&self->writer, entry->priority);
    }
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
           (a->schedule != b->schedule ? TWI_PART_PROCESSORS : 0);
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
    column_pair pair = {.column = now ? now->entities : NULL,
                        .old_column = then ? then->entities : NULL};
    put_patches(self, &pair, then ? then->rows : 0, now ? now->rows : 0);
}

static void put_columns(encoder *self, const tw_archetype *now, const tw_archetype *then) {
    for (size_t i = 0; now && i < now->shape->count; i++) {
        column_pair pair = {
            now, then, now->shape->types[i], i, now->columns[i], then ? then->columns[i] : NULL};
        if (pair.type->size > 0) {
            put_patches(self, &pair, then ? then->rows : 0, now->rows);
        }
    }
}

static void put_nothing(encoder *self, const tw_archetype *now, const tw_archetype *then) {
    (void)self;
    (void)now;
    (void)then;
}

/* Calls `put` for each archetype that may differ, and counts them. */
static size_t each_differing(encoder *self, void (*put)(encoder *, const tw_archetype *now,
                                                        const tw_archetype *then)) {
    const twi_state *state = &self->world->state;
    size_t count = 0;
    for (size_t i = 0; self->base && i < twi_archetype_count(&self->base->state); i++) {
        const tw_archetype *then = twi_archetype_in_order(&self->base->state, i);
        if (then->rows > 0 && !occupied(self->world, then)) {
            count++;
            put(self, NULL, then);
        }
    }
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        const tw_archetype *now = twi_archetype_in_order(state, i);
        const tw_archetype *then = occupied(self->base, now);
        bool is_same =
            now == then && (!now->shape->has_stable || state->stables == self->base->state.stables);
        if (now->rows > 0 && !is_same) {
            count++;
            put(self, now, then);
        }
    }
    return count;
}

static bool same_declaration(const tw_type *a, const tw_type *b) {
    const uint8_t *a_defaults = twi_facts(a)->defaults;
    const uint8_t *b_defaults = b ? twi_facts(b)->defaults : NULL;
    return b && (a_defaults == b_defaults ||
                 (a_defaults && b_defaults && twi_values_equal(a, a_defaults, b_defaults)));
}

/* A delta only ever adds types and issues ids. Anything else is written from nothing. */
static bool can_build_on(const tw_world *base, const tw_world *world) {
    const twi_state *a = &base->state;
    const twi_state *b = &world->state;
    bool can =
        a->first_id == b->first_id && a->domain_bits == b->domain_bits && a->issued <= b->issued;
    for (size_t i = 0; can && a->schema != b->schema && i < tw_type_count(base); i++) {
        const tw_type *type = tw_type_at(base, i);
        can = same_declaration(type, twi_schema_find(b->schema, type->key));
    }
    return can;
}

tw_status twi_encode(const tw_world *base, const tw_world *world, bool with_rows, tw_bytes *bytes) {
    encoder self = {.writer.bytes = bytes,
                    .base = base && can_build_on(base, world) ? base : NULL,
                    .world = world,
                    .type_numbers.allocator = twi_scratch(world)};
    size_t start = bytes->size;
    put_remainder(&self);
    if (with_rows) {
        twi_put_varint(&self.writer, each_differing(&self, put_nothing));
        each_differing(&self, put_shape);
        each_differing(&self, put_handles);
        each_differing(&self, put_columns);
    }
    twi_map_free(&self.type_numbers);
    if (self.writer.status != TW_OK) {
        bytes->size = start;
    }
    return self.writer.status;
}
