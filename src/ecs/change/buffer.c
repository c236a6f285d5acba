/* Recording changes. */
#include "ecs/change/buffer.h"

#include <stdio.h>

enum { SMALLEST_PAGE = 448 };

typedef struct twi_data_page {
    struct twi_data_page *next;
    size_t size;
    size_t used;
    _Alignas(8) uint8_t bytes[];
} twi_data_page;

void twi_buffer_init(tw_buffer *buffer, twi_pool *pool) {
    *buffer = (tw_buffer){.allocator = pool->recycler, .blob_allocator = pool->allocator};
}

tw_status tw_buffer_create(const tw_allocator *allocator, tw_buffer **buffer) {
    *buffer = twi_alloc_zeroed(allocator, sizeof **buffer);
    if (*buffer && allocator) {
        (*buffer)->allocator = (*buffer)->blob_allocator = *allocator;
    }
    return *buffer ? TW_OK : TW_NO_MEMORY;
}

static void drop_values(tw_buffer *buffer, size_t count) {
    for (; buffer->values.count > count; buffer->values.count--) {
        const tw_value *value = &buffer->values.items[buffer->values.count - 1];
        if (value->data) {
            twi_release_blobs(value->type, value->data);
        }
    }
}

void twi_buffer_truncate(tw_buffer *buffer, size_t count) {
    for (; buffer->changes.count > count; buffer->changes.count--) {
        const twi_change *change = &buffer->changes.items[buffer->changes.count - 1];
        buffer->spawn_count -= change->kind == TWI_SPAWN;
        drop_values(buffer, change->first_value);
    }
}

void tw_buffer_clear(tw_buffer *buffer) {
    twi_buffer_truncate(buffer, 0);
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

/* Values are only ever copied out again, so they need no more than a word's alignment. */
static uint8_t *take_room(tw_buffer *buffer, size_t size) {
    size = twi_round_up(size, 8);
    twi_data_page *page = buffer->pages;
    if (!page || page->size - page->used < size) {
        if (buffer->spare_pages && buffer->spare_pages->size >= size) {
            page = buffer->spare_pages;
            buffer->spare_pages = page->next;
        } else {
            size_t page_size = twi_max(size, page ? 2 * page->size : SMALLEST_PAGE);
            if (!(page = twi_alloc(&buffer->allocator, sizeof *page + page_size))) {
                return NULL;
            }
            page->size = page_size;
        }
        page->used = 0;
        page->next = buffer->pages;
        buffer->pages = page;
    }
    page->used += size;
    return page->bytes + page->used - size;
}

static tw_status copy_value(tw_buffer *buffer, const tw_value *value) {
    const tw_type *type = value->type;
    if (!type || (type->size == 0 && type->field_count > 0)) {
        return tw_fail(TW_INVALID, "a buffer needs a type with its size, as tw_define gives it");
    }
    uint8_t *data = NULL;
    if (value->data && type->size > 0) {
        if (!(data = take_room(buffer, type->size))) {
            return TW_NO_MEMORY;
        }
        twi_copy_item(data, value->data, type->size);
        twi_retain_blobs(type, data);
    }
    buffer->values.items[buffer->values.count++] = (tw_value){twi_key_of(value), type, data};
    return TW_OK;
}

tw_status twi_buffer_record(tw_buffer *buffer, twi_change_kind kind, tw_entity entity,
                            const tw_value *values, size_t count) {
    if (count > TW_MAX_TYPES) {
        return tw_fail(TW_LIMIT, "a change has at most %d values", TW_MAX_TYPES);
    }
    TW_TRY(TWI_RESERVE(&buffer->allocator, &buffer->changes, 1));
    TW_TRY(TWI_RESERVE(&buffer->allocator, &buffer->values, count));
    size_t first = buffer->values.count;
    for (size_t i = 0; i < count; i++) {
        tw_status status = copy_value(buffer, &values[i]);
        for (size_t j = first; status == TW_OK && j < first + i; j++) {
            if (buffer->values.items[j].key == buffer->values.items[first + i].key) {
                status = tw_fail(TW_INVALID, "%s is given twice", values[i].type->name);
            }
        }
        if (status != TW_OK) {
            drop_values(buffer, first);
            return status;
        }
    }
    buffer->changes.items[buffer->changes.count++] =
        (twi_change){kind, (uint32_t)count, first, entity, buffer->origin};
    buffer->spawn_count += kind == TWI_SPAWN;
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

tw_status tw_buffer_spawn_values(tw_buffer *buffer, tw_entity *entity, const tw_value *values,
                                 size_t count) {
    tw_entity handle = twi_provisional(buffer->owner, buffer->spawn_count);
    tw_status status = twi_buffer_record(buffer, TWI_SPAWN, 0, values, count);
    if (entity) {
        *entity = status == TW_OK ? handle : 0;
    }
    return twi_buffer_remember(buffer, status);
}

tw_status tw_buffer_despawn(tw_buffer *buffer, tw_entity entity) {
    return twi_buffer_remember(buffer, twi_buffer_record(buffer, TWI_DESPAWN, entity, NULL, 0));
}

tw_status tw_buffer_add_values(tw_buffer *buffer, tw_entity entity, const tw_value *values,
                               size_t count) {
    return twi_buffer_remember(buffer, twi_buffer_record(buffer, TWI_ADD, entity, values, count));
}

tw_status tw_buffer_set_values(tw_buffer *buffer, tw_entity entity, const tw_value *values,
                               size_t count) {
    return twi_buffer_remember(buffer, twi_buffer_record(buffer, TWI_SET, entity, values, count));
}

tw_status tw_buffer_remove_type(tw_buffer *buffer, tw_entity entity, const tw_type *type) {
    tw_value value = {.type = type};
    return twi_buffer_remember(buffer, twi_buffer_record(buffer, TWI_REMOVE, entity, &value, 1));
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

tw_status twi_buffer_map_values(tw_buffer *buffer, const twi_change *change, twi_entity_map *map,
                                const void *context) {
    for (size_t i = 0; i < change->value_count; i++) {
        const tw_value *value = &twi_change_values(buffer, change)[i];
        for (size_t f = 0; value->data && f < value->type->field_count; f++) {
            const tw_field *field = &value->type->fields[f];
            uint8_t *place = (uint8_t *)value->data + field->offset;
            if (field->kind == TW_ENTITY && field->form == TW_LIST) {
                TW_TRY(map_list(buffer, place, map, context));
            } else if (field->kind == TW_ENTITY) {
                map_items(place, twi_field_items(field), map, context);
            }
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
