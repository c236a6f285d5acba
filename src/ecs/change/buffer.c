/* Recording changes. */
#include "ecs/change/buffer.h"

#include <stdio.h>

#include "ecs/types/nesting.h"

enum {
    SMALLEST_PAGE = 448,
    FIRST_CHANGES = 64 /* of room in a processor's buffer, which is made anew for each pass */
};

void twi_buffer_init(tw_buffer *buffer, twi_pool *pool) {
    *buffer = (tw_buffer){.allocator = pool->recycler, .blob_allocator = pool->counted};
}

tw_status tw_buffer_create(const tw_allocator *allocator, tw_buffer **buffer) {
    *buffer = twi_alloc_zeroed(allocator, sizeof **buffer);
    if (*buffer && allocator) {
        (*buffer)->allocator = (*buffer)->blob_allocator = *allocator;
    }
    return *buffer ? TW_OK : TW_NO_MEMORY;
}

static void release_values(const tw_buffer *buffer, size_t first, size_t end) {
    for (size_t i = first; buffer->has_blobs && i < end; i++) {
        const tw_value *value = &buffer->values.items[i];
        if (value->data) {
            twi_release_blobs(value->type, value->data);
        }
    }
}

void twi_buffer_truncate(tw_buffer *buffer, size_t count) {
    for (; buffer->changes.count > count; buffer->changes.count--) {
        const twi_change *change = &buffer->changes.items[buffer->changes.count - 1];
        buffer->spawn_count -= change->kind == TWI_SPAWN;
        release_values(buffer, change->first_value, buffer->values.count);
        buffer->values.count = change->first_value;
    }
}

void tw_buffer_clear(tw_buffer *buffer) {
    release_values(buffer, 0, buffer->values.count);
    buffer->changes.count = buffer->values.count = buffer->spawn_count = buffer->room = 0;
    buffer->has_blobs = buffer->has_entities = false;
    buffer->last_removed = (tw_value){0};
    while (buffer->pages) {
        twi_data_page *page = buffer->pages;
        buffer->pages = page->next;
        page->next = buffer->spare_pages;
        buffer->spare_pages = page;
    }
    buffer->resolved.count = 0;
    buffer->status = TW_OK;
}

void twi_buffer_free(tw_buffer *buffer) {
    tw_buffer_clear(buffer);
    while (buffer->spare_pages) {
        twi_data_page *page = buffer->spare_pages;
        buffer->spare_pages = page->next;
        twi_free(&buffer->allocator, page, sizeof *page + page->size);
    }
    TWI_ARRAY_FREE(&buffer->allocator, &buffer->changes);
    TWI_ARRAY_FREE(&buffer->allocator, &buffer->values);
    TWI_ARRAY_FREE(&buffer->allocator, &buffer->resolved);
}

void tw_buffer_destroy(tw_buffer **buffer) {
    if (*buffer) {
        tw_allocator allocator = (*buffer)->allocator;
        twi_buffer_free(*buffer);
        twi_free(&allocator, *buffer, sizeof **buffer);
        *buffer = NULL;
    }
}

static tw_status add_page(tw_buffer *buffer, size_t least) {
    twi_data_page *page = buffer->spare_pages;
    if (page && page->size >= least) {
        buffer->spare_pages = page->next;
    } else {
        size_t size = twi_max(least, buffer->pages ? 2 * buffer->pages->size : SMALLEST_PAGE);
        if (!(page = twi_alloc(&buffer->allocator, sizeof *page + size))) {
            return TW_NO_MEMORY;
        }
        page->size = size;
    }
    page->next = buffer->pages;
    buffer->pages = page;
    buffer->room = page->size;
    return TW_OK;
}

/* A struct that holds itself is refused by its depth. */
static bool can_enter(const tw_type *type, const tw_field *field, size_t depth) {
    const tw_type *inner = field->initial;
    return depth < TW_MAX_NAME && field->form != TW_LIST && inner && inner->fields &&
           inner->size > 0 &&
           field->offset + (uint64_t)twi_field_items(field) * inner->size <= type->size;
}

/* Notes whether a value of the type has text, lists or entities. False if it is not well formed. */
static bool note_fields(tw_buffer *buffer, const tw_type *type, size_t depth) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        buffer->has_blobs |= twi_is_blob_field(field);
        buffer->has_entities |= field->kind == TW_ENTITY;
        if (field->kind == TW_STRUCT &&
            !(can_enter(type, field, depth) && note_fields(buffer, field->initial, depth + 1))) {
            return false;
        }
    }
    return true;
}

static tw_status copy_value(tw_buffer *buffer, const tw_value *value, tw_value *copy) {
    const tw_type *type = value->type;
    if (!type || (type->size == 0 && type->field_count > 0)) {
        return tw_fail(TW_INVALID, "a buffer needs a type with its size, as tw_define gives it");
    }
    *copy = (tw_value){twi_key_of(value), type, NULL};
    if (!value->data || type->size == 0) {
        return TW_OK;
    }
    if (!note_fields(buffer, type, 0)) {
        return tw_fail(TW_INVALID, "a nested struct of %s has no size, or does not fit",
                       type->name);
    }
    if (buffer->room < twi_room_for(type)) {
        TW_TRY(add_page(buffer, twi_room_for(type)));
    }
    uint8_t *data = twi_free_room(buffer, buffer->room);
    buffer->room -= twi_room_for(type);
    twi_copy_item(data, value->data, type->size);
    copy->data = data;
    if (buffer->has_blobs) {
        twi_retain_blobs(type, data);
    }
    return TW_OK;
}

tw_status twi_buffer_record(tw_buffer *buffer, twi_change_kind kind, tw_entity entity,
                            const tw_value *values, size_t count) {
    if (count > TW_MAX_TYPES) {
        return tw_fail(TW_LIMIT, "a change has at most %d values", TW_MAX_TYPES);
    }
    size_t ahead = buffer->schema && buffer->changes.capacity == 0 ? FIRST_CHANGES : 0;
    TW_TRY(TWI_RESERVE(&buffer->allocator, &buffer->changes, 1 + ahead));
    TW_TRY(TWI_RESERVE(&buffer->allocator, &buffer->values, count + ahead));
    size_t first = buffer->values.count;
    for (size_t i = 0; i < count; i++) {
        tw_value *copies = buffer->values.items + first;
        tw_status status = copy_value(buffer, &values[i], &copies[i]);
        size_t copied = i + (status == TW_OK);
        for (size_t j = 0; status == TW_OK && j < i; j++) {
            if (copies[j].key == copies[i].key) {
                status = tw_fail(TW_INVALID, "%s is given twice", values[i].type->name);
            }
        }
        if (status != TW_OK) {
            release_values(buffer, first, first + copied);
            return status;
        }
    }
    twi_append_change(buffer, kind, entity, count);
    return TW_OK;
}

tw_status twi_buffer_remember(tw_buffer *buffer, tw_status status) {
    if (status != TW_OK && buffer->status == TW_OK) {
        buffer->status = status;
        buffer->failed_origin = buffer->origin;
        snprintf(buffer->error, sizeof buffer->error, "%s", tw_error());
    }
    return status;
}

TW_INLINE tw_status record_or_remember(tw_buffer *buffer, twi_change_kind kind, tw_entity entity,
                                       const tw_value *values, size_t count) {
    if (twi_try_recording(buffer, buffer->schema, kind, entity, values, count)) {
        return TW_OK;
    }
    return twi_buffer_remember(buffer, twi_buffer_record(buffer, kind, entity, values, count));
}

tw_status tw_buffer_spawn_values(tw_buffer *buffer, tw_entity *entity, const tw_value *values,
                                 size_t count) {
    tw_entity handle = twi_provisional(buffer->owner, buffer->spawn_count);
    tw_status status = record_or_remember(buffer, TWI_SPAWN, 0, values, count);
    if (entity) {
        *entity = status == TW_OK ? handle : 0;
    }
    return status;
}

tw_status tw_buffer_despawn(tw_buffer *buffer, tw_entity entity) {
    return record_or_remember(buffer, TWI_DESPAWN, entity, NULL, 0);
}

tw_status tw_buffer_add_values(tw_buffer *buffer, tw_entity entity, const tw_value *values,
                               size_t count) {
    return record_or_remember(buffer, TWI_ADD, entity, values, count);
}

tw_status tw_buffer_set_values(tw_buffer *buffer, tw_entity entity, const tw_value *values,
                               size_t count) {
    return record_or_remember(buffer, TWI_SET, entity, values, count);
}

/* A key takes long to work out, and a loop mostly removes what it removed last. A buffer's types
 * outlive it, so one at the same address is the same. */
tw_status tw_buffer_remove_type(tw_buffer *buffer, tw_entity entity, const tw_type *type) {
    tw_value *last = &buffer->last_removed;
    if (type != last->type) {
        *last = (tw_value){type ? tw_type_key(type) : 0, type, NULL};
    }
    return record_or_remember(buffer, TWI_REMOVE, entity, last, 1);
}

size_t tw_buffer_count(const tw_buffer *buffer) {
    return buffer->changes.count;
}

static void map_items(uint8_t *items, size_t count, twi_entity_map *map, const void *context) {
    for (tw_entity *entity = (tw_entity *)items; count > 0; count--, entity++) {
        *entity = map(context, *entity);
    }
}

static tw_status map_list(tw_buffer *buffer, uint8_t *place, twi_entity_map *map,
                          const void *context) {
    const twi_blob *list = twi_blob_of_kind(place, TW_ENTITY);
    if (!list) {
        return TW_OK;
    }
    uint8_t *items = twi_alloc(&buffer->allocator, list->size);
    if (!items) {
        return TW_NO_MEMORY;
    }
    size_t size = list->size;
    memcpy(items, list->bytes, size);
    map_items(items, size / sizeof(tw_entity), map, context);
    twi_blob *mapped = NULL;
    tw_status status = memcmp(items, list->bytes, size) == 0
                           ? TW_OK
                           : twi_blob_new(&buffer->blob_allocator, TW_ENTITY, items, size, &mapped);
    if (mapped) {
        twi_release(NULL, twi_blob_at(place));
        twi_blob_store(place, mapped);
    }
    twi_free(&buffer->allocator, items, size);
    return status;
}

static tw_status map_value(tw_buffer *buffer, const tw_type *type, uint8_t *value,
                           twi_entity_map *map, const void *context) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (field->kind == TW_ENTITY && field->form == TW_LIST) {
            TW_TRY(map_list(buffer, value + field->offset, map, context));
        } else if (field->kind == TW_ENTITY) {
            map_items(value + field->offset, twi_field_items(field), map, context);
        }
        for (size_t i = 0; i < twi_struct_count(field); i++) {
            TW_TRY(map_value(buffer, field->initial, value + twi_struct_offset(field, i), map,
                             context));
        }
    }
    return TW_OK;
}

tw_status twi_buffer_map_values(tw_buffer *buffer, const twi_change *change, twi_entity_map *map,
                                const void *context) {
    for (size_t i = 0; buffer->has_entities && i < change->value_count; i++) {
        const tw_value *value = &twi_change_values(buffer, change)[i];
        if (value->data) {
            TW_TRY(map_value(buffer, value->type, (uint8_t *)value->data, map, context));
        }
    }
    return TW_OK;
}

static void drop_pending(twi_pool *pool, void *pending) {
    (void)pool;
    twi_buffer_free(&((twi_pending *)pending)->log);
}

tw_status twi_own_pending(tw_world *world, tw_buffer **log) {
    twi_pending *old = world->state.pending;
    if (old && twi_is_sole(old)) {
        *log = &old->log;
        return TW_OK;
    }
    twi_pool *pool = world->heap.pool;
    twi_pending *copy = twi_object_new(pool, sizeof *copy, drop_pending);
    if (!copy) {
        return TW_NO_MEMORY;
    }
    twi_buffer_init(&copy->log, pool);
    for (size_t i = 0; old && i < old->log.changes.count; i++) {
        const twi_change *change = &old->log.changes.items[i];
        if (twi_buffer_record(&copy->log, change->kind, change->entity,
                              twi_change_values(&old->log, change), change->value_count) != TW_OK) {
            twi_release(pool, copy);
            return TW_NO_MEMORY;
        }
    }
    twi_release(pool, old);
    world->state.pending = copy;
    *log = &copy->log;
    return TW_OK;
}
