#include "ecs/types/upgrade.h"

#include <inttypes.h>

#include "base/error.h"
#include "ecs/change/buffer.h"
#include "ecs/entity/link.h"
#include "ecs/event_list.h"
#include "ecs/query/match.h"
#include "ecs/resource.h"
#include "ecs/storage/row.h"
#include "ecs/storage/sparse.h"
#include "ecs/storage/values.h"
#include "ecs/types/migration.h"

typedef struct upgrade {
    tw_world *world;
    const tw_world *before;
    const tw_type *older;
    const tw_type *newer; /* NULL to drop the type */
    const twi_conversion *conversion;
} upgrade;

/* `holder` says where the value is, for a message. */
static tw_status convert(const upgrade *self, const char *holder, const uint8_t *old_value,
                         uint8_t *value) {
    return twi_at(twi_convert_value(self->conversion, self->world, old_value, value), "%s", holder);
}

static tw_status convert_of(const upgrade *self, tw_entity entity, const uint8_t *old_value,
                            uint8_t *value) {
    return twi_at(twi_convert_value(self->conversion, self->world, old_value, value),
                  "entity %" PRIu64, entity);
}

static tw_status copy_row(const upgrade *self, const tw_archetype *old, tw_archetype *fresh,
                          size_t row) {
    tw_entity entity = twi_entity_in_row(old, row);
    *(tw_entity *)twi_column_at(fresh->columns[TWI_HANDLES], row) = entity;
    for (size_t t = 0; t < fresh->shape->count; t++) {
        const tw_type *type = fresh->shape->types[t];
        const uint8_t *was = twi_value_at(&self->before->state, old, t, row);
        uint8_t *place = NULL;
        if (type == self->newer || twi_storage_of(type) == TWI_STORAGE_COLUMN) {
            TW_TRY(twi_write_value(self->world, fresh, t, row, &place));
        }
        if (place && type == self->newer) {
            TW_TRY(convert_of(self, entity, was, place));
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
            status = convert_of(self, entity, tw_get_key(self->before, entity, self->older->key),
                                scratch);
            if (status == TW_OK) {
                status = twi_add(self->world, entity, &value, 1);
            }
        }
    }
    tw_status closed = tw_iter_close(&iter);
    return status != TW_OK ? status : closed;
}

/* All lose the older form, and then gain the newer in their old order. */
static tw_status replace_values(const upgrade *self, uint8_t *scratch) {
    tw_world *world = self->world;
    tw_query holders;
    TW_TRY(twi_query_holders(&holders, self->older, TW_FILTER));
    TW_TRY(tw_remove_all_key(world, &holders, self->older->key));
    TW_TRY(twi_drop_empty_sets(world));
    TW_TRY(twi_rebuild_layout(world));
    TW_TRY(twi_schema_remove(world->heap.pool, &world->state.schema, self->older));
    if (!self->newer) {
        return TW_OK;
    }
    TW_TRY(twi_schema_put(world->heap.pool, &world->state.schema, self->newer));
    return add_converted(self, &holders, scratch);
}

static bool keeps_archetypes(const upgrade *self) {
    return self->newer && strcmp(self->older->name, self->newer->name) == 0 &&
           !twi_is_sparse(self->older->key) && !twi_is_sparse(self->newer->key);
}

static tw_status upgrade_values(const upgrade *self, uint8_t *scratch) {
    tw_world *world = self->world;
    if (keeps_archetypes(self)) {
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
    TW_TRY(tw_remove_resource_key(self->world, self->older->key));
    if (!self->newer) {
        return TW_OK;
    }
    TW_TRY(convert(self, "a resource", resource->value, scratch));
    return tw_set_resource_values(self->world, &(tw_value){self->newer->key, self->newer, scratch},
                                  1);
}

/* `values` has room for the change's. One that was only about a dropped type goes with it. */
static tw_status upgrade_change(const upgrade *self, const twi_change *change, tw_buffer *log,
                                tw_value *values, uint8_t *scratch) {
    size_t count = 0;
    for (size_t i = 0; i < change->value_count; i++) {
        tw_value value = twi_change_values(&self->before->state.pending->log, change)[i];
        if (value.type != self->older || twi_is_mail(change->kind)) {
            values[count++] = value;
        } else if (self->newer) {
            if (value.data) {
                TW_TRY(convert(self, "a pending change", value.data, scratch));
            }
            values[count++] =
                (tw_value){self->newer->key, self->newer, value.data ? scratch : NULL};
        }
    }
    bool is_void = count < change->value_count && change->kind != TWI_SPAWN &&
                   (count == 0 || change->kind >= TWI_LINK);
    return is_void ? TW_OK : twi_buffer_record(log, change->kind, change->entity, values, count);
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
        status = upgrade_change(self, &old->log.changes.items[i], log, values.items, scratch);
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
    for (size_t i = 0; self->newer && i < old->count; i++) {
        uint8_t *place;
        TW_TRY(
            twi_append_events(self->world, self->newer, 1, i >= old->count - old->waiting, &place));
        TW_TRY(convert(self, "an event", old->values + i * self->older->size, place));
    }
    return TW_OK;
}

static tw_status upgrade_all(const upgrade *self, uint8_t *scratch) {
    if (self->newer && twi_storage_of(self->newer) == TWI_STORAGE_STABLE) {
        TW_TRY(twi_start_local_index(self->world));
    }
    TW_TRY(upgrade_values(self, scratch));
    TW_TRY(upgrade_resource(self, scratch));
    TW_TRY(upgrade_events(self));
    return upgrade_pending(self, scratch);
}

static tw_status run_upgrade(tw_world *world, const twi_conversion *conversion) {
    const tw_type *newer = conversion->newer;
    size_t size = newer ? newer->size : 0;
    uint8_t *scratch = twi_alloc_aligned(twi_scratch(world), size, newer ? newer->align : 1);
    if (!scratch) {
        return TW_NO_MEMORY;
    }
    tw_world before;
    twi_open_view(&before, world);
    upgrade self = {world, &before, conversion->older, newer, conversion};
    twi_batch batch;
    twi_begin_batch(world, &batch, TWI_GUARD_ALWAYS);
    tw_status status = twi_end_batch(world, &batch, upgrade_all(&self, scratch));
    twi_close_world(&before);
    twi_free(twi_scratch(world), scratch, size);
    return status;
}

tw_status twi_upgrade(tw_world *world, const tw_type *older, const tw_type *newer,
                      const tw_migration *migrations) {
    if (newer) {
        TW_TRY(twi_intern(world->family, newer, &newer));
    }
    /* Links are checked and indexed as they are spawned, so no upgrade may make or unmake one. */
    if (twi_is_link_type(older) || (newer && twi_is_link_type(newer))) {
        if (!newer || strcmp(older->name, newer->name) != 0) {
            return tw_fail(TW_INVALID, "no migration may make or unmake links, as that of %s does",
                           older->name);
        }
        return twi_check_agrees(world, newer);
    }
    twi_conversion conversion = {.older = older, .newer = newer};
    if (newer) {
        TW_TRY(twi_plan_conversion(&conversion, migrations));
    }
    return older == newer ? TW_OK : run_upgrade(world, &conversion);
}

tw_status tw_upgrade(tw_world *world, const tw_type *type) {
    TW_TRY(twi_check_closed(world, "upgrade a type"));
    const tw_type *older = type ? tw_find_type(world, type->name) : NULL;
    if (!older || strcmp(older->name, type->name) != 0) {
        return tw_define(world, type, NULL);
    }
    return twi_upgrade(world, older, type, NULL);
}
