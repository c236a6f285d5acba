/* Converting a world's values when a type's declaration has changed. */
#include "ecs/change/buffer.h"
#include "ecs/entity/link.h"
#include "ecs/event_list.h"
#include "ecs/query/match.h"
#include "ecs/resource.h"
#include "ecs/storage/row.h"
#include "ecs/storage/sparse.h"
#include "ecs/storage/values.h"
#include "ecs/types/convert.h"

typedef struct upgrade {
    tw_world *world;
    const tw_world *before;
    const tw_type *older;
    const tw_type *newer;
} upgrade;

static tw_status check_lossless(const tw_type *old, const tw_type *newer) {
    for (const tw_field *from = old->fields; from != twi_fields_end(old); from++) {
        const tw_field *to = tw_find_field(newer, from->name);
        if (!to) {
            return tw_fail(TW_MISMATCH, "dropping %s.%s would lose its values", old->name,
                           from->name);
        }
        TW_TRY(twi_check_field_fits(old, from, to));
    }
    return TW_OK;
}

static tw_status convert(const upgrade *self, const uint8_t *old_value, uint8_t *value) {
    tw_read_defaults(self->newer, value);
    for (const tw_field *from = self->older->fields; from != twi_fields_end(self->older); from++) {
        const tw_field *to = tw_find_field(self->newer, from->name);
        TW_TRY(twi_convert_field(self->older, from, old_value, to, value));
    }
    return TW_OK;
}

static tw_status copy_row(const upgrade *self, const tw_archetype *old, tw_archetype *fresh,
                          size_t row) {

    *(tw_entity *)twi_column_at(fresh->columns[TWI_HANDLES], row) = twi_entity_in_row(old, row);
    for (size_t t = 0; t < fresh->shape->count; t++) {
        const tw_type *type = fresh->shape->types[t];
        const uint8_t *was = twi_value_at(&self->before->state, old, t, row);
        uint8_t *place = NULL;
        if (type == self->newer || twi_storage_of(type) == TWI_STORAGE_COLUMN) {
            TW_TRY(twi_write_value(self->world, fresh, t, row, &place));
        }
        if (place && type == self->newer) {
            TW_TRY(convert(self, was, place));
        } else if (place) {
            memcpy(place, was, type->size);
        }
    }
    return TW_OK;
}

/* The name is the same, so the archetype keeps its number and its place in the order. */
static tw_status upgrade_archetype(const upgrade *self, uint32_t number, const tw_type **types) {
    tw_world *world = self->world;
    twi_pool *pool = world->heap.pool;
    const tw_archetype *old = twi_archetype_at(&self->before->state, number);
    for (size_t t = 0; t < old->shape->count; t++) {
        types[t] = old->shape->types[t] == self->older ? self->newer : old->shape->types[t];
    }
    twi_shape *shape = twi_shape_new(world->family, types, old->shape->count);
    tw_archetype *fresh = shape ? twi_archetype_new(pool, shape) : NULL;
    twi_release(pool, shape);
    if (!fresh) {
        return TW_NO_MEMORY;
    }
    tw_status status = twi_own_archetype_place(world, number);
    if (status == TW_OK) {
        status = twi_prepare_rows(&world->heap, fresh, 0, old->rows);
    }
    for (; status == TW_OK && fresh->rows < old->rows; fresh->rows++) {
        status = copy_row(self, old, fresh, fresh->rows);
    }
    if (status != TW_OK) {
        twi_release(pool, fresh);
        return status;
    }
    twi_release(pool, twi_put_archetype(world, number, fresh));
    return TW_OK;
}

static tw_status upgrade_rows(const upgrade *self) {
    const twi_state *before = &self->before->state;
    size_t bytes = tw_type_count(self->world) * sizeof(tw_type *);
    const tw_type **types = twi_alloc(twi_scratch(self->world), bytes);
    tw_status status = types ? TW_OK : TW_NO_MEMORY;
    for (size_t i = 0; status == TW_OK && i < twi_archetype_count(before); i++) {
        if (twi_find_member(twi_archetype_in_order(before, i)->shape, self->older->key)) {
            status = upgrade_archetype(self, before->layout->order[i], types);
        }
    }
    twi_free(twi_scratch(self->world), (void *)types, bytes);
    return status == TW_OK ? twi_rebuild_layout(self->world) : status;
}

static tw_status add_converted(const upgrade *self, const tw_query *holders, uint8_t *scratch) {
    tw_value value = {self->newer->key, self->newer, scratch};
    tw_status status = TW_OK;
    tw_iter iter;
    (void)tw_iter_read(&iter, self->before, holders);
    while (status == TW_OK && tw_iter_next(&iter)) {
        for (size_t i = 0; status == TW_OK && i < iter.chunk.count; i++) {
            tw_entity entity = iter.chunk.entities[i];
            status = convert(self, tw_get_key(self->before, entity, self->older->key), scratch);
            if (status == TW_OK) {
                status = twi_add(self->world, entity, &value, 1);
            }
        }
    }
    tw_status closed = tw_iter_close(&iter);
    return status != TW_OK ? status : closed;
}

/* To or from a sparse type: all lose the older form, and then gain the newer in their old order. */
static tw_status replace_values(const upgrade *self, uint8_t *scratch) {
    tw_world *world = self->world;
    tw_query holders = {.term_count = 1,
                        .terms = {{self->older->key, self->older, TW_ALL, TW_FILTER}}};
    TW_TRY(twi_include_dormant(&holders));
    TW_TRY(tw_remove_all_key(world, &holders, self->older->key));
    TW_TRY(twi_drop_empty_sets(world));
    TW_TRY(twi_rebuild_layout(world));
    TW_TRY(twi_schema_put(world->heap.pool, &world->state.schema, self->newer));
    return add_converted(self, &holders, scratch);
}

static tw_status upgrade_values(const upgrade *self, uint8_t *scratch) {
    tw_world *world = self->world;
    if (!twi_is_sparse(self->older->key) && !twi_is_sparse(self->newer->key)) {
        TW_TRY(twi_schema_put(world->heap.pool, &world->state.schema, self->newer));
        return upgrade_rows(self);
    }
    twi_vector *observers = world->observers;
    world->observers = NULL; /* an upgrade tells no one */
    tw_status status = replace_values(self, scratch);
    world->observers = observers;
    return status;
}

static tw_status upgrade_resource(const upgrade *self, uint8_t *scratch) {
    const twi_resource *resource = twi_find_resource(&self->before->state, self->older->key);
    if (!resource) {
        return TW_OK;
    }
    TW_TRY(convert(self, resource->value, scratch));
    return tw_set_resource_values(self->world, &(tw_value){self->newer->key, self->newer, scratch},
                                  1);
}

static tw_status upgrade_pending(const upgrade *self, uint8_t *scratch) {
    const twi_pending *old = self->before->state.pending;
    if (!old) {
        return TW_OK;
    }
    tw_world *world = self->world;
    twi_release(world->heap.pool, world->state.pending);
    world->state.pending = NULL;
    tw_buffer *log;
    TW_TRY(twi_own_pending(world, &log));
    TWI_ARRAY(tw_value) values = {0};
    tw_status status = TWI_RESERVE(twi_scratch(world), &values, old->log.values.count);
    for (size_t i = 0; status == TW_OK && i < old->log.changes.count; i++) {
        const twi_change *change = &old->log.changes.items[i];
        for (size_t v = 0; v < change->value_count; v++) {
            tw_value value = values.items[v] = twi_change_values(&old->log, change)[v];
            bool is_older = value.type == self->older && !twi_is_mail(change->kind);
            if (is_older) {
                values.items[v] =
                    (tw_value){self->newer->key, self->newer, value.data ? scratch : NULL};
            }
            if (is_older && value.data && status == TW_OK) {
                status = convert(self, value.data, scratch);
            }
        }
        if (status == TW_OK) {
            status = twi_buffer_record(log, change->kind, change->entity, values.items,
                                       change->value_count);
        }
    }
    TWI_ARRAY_FREE(twi_scratch(world), &values);
    return status;
}

static tw_status upgrade_events(const upgrade *self) {
    const twi_event_list *old = twi_find_events(&self->before->state, self->older->key);
    if (!old) {
        return TW_OK;
    }
    TW_TRY(twi_drop_events(self->world, self->older->key));
    for (size_t i = 0; i < old->count; i++) {
        uint8_t *place;
        TW_TRY(
            twi_append_events(self->world, self->newer, 1, i >= old->count - old->waiting, &place));
        convert(self, old->values + i * self->older->size, place);
    }
    return TW_OK;
}

static tw_status upgrade_all(const upgrade *self, uint8_t *scratch) {
    if (twi_storage_of(self->newer) == TWI_STORAGE_STABLE) {
        TW_TRY(twi_start_local_index(self->world));
    }
    TW_TRY(upgrade_values(self, scratch));
    TW_TRY(upgrade_resource(self, scratch));
    TW_TRY(upgrade_events(self));
    return upgrade_pending(self, scratch);
}

tw_status tw_upgrade(tw_world *world, const tw_type *type) {
    TW_TRY(twi_check_closed(world, "upgrade a type"));
    upgrade self = {.world = world};
    TW_TRY(twi_intern(world->family, type, &self.newer));
    self.older = tw_find_type(world, type->name);
    if (!self.older || self.older == self.newer || strcmp(self.older->name, type->name) != 0) {
        return tw_define(world, self.newer, NULL);
    }
    /* Links are checked and indexed as they are spawned, so no upgrade may make or unmake one. */
    if (twi_is_link_type(self.older) || twi_is_link_type(self.newer)) {
        return twi_check_agrees(world, self.newer);
    }
    TW_TRY(check_lossless(self.older, self.newer));
    uint8_t *scratch = twi_alloc(twi_scratch(world), self.newer->size);
    if (!scratch) {
        return TW_NO_MEMORY;
    }
    tw_world before;
    twi_open_view(&before, world);
    self.before = &before;
    twi_batch batch;
    twi_begin_batch(world, &batch, TWI_GUARD_ALWAYS);
    tw_status status = twi_end_batch(world, &batch, upgrade_all(&self, scratch));
    twi_close_world(&before);
    twi_free(twi_scratch(world), scratch, self.newer->size);
    return status;
}
