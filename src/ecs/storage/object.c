#include "ecs/storage/object.h"

void *twi_object_new(twi_pool *pool, size_t size, twi_drop *drop) {
    if (size > UINT32_MAX) {
        twi_no_memory();
        return NULL;
    }
    twi_object *object = twi_pool_take(pool, size, TWI_LINE);
    if (object) {
        memset(object, 0, size);
        atomic_init(&object->references, 1);
        object->size = (uint32_t)size;
        object->drop = drop;
    }
    return object;
}

void twi_release(twi_pool *pool, void *pointer) {
    twi_object *object = pointer;
    if (!object || !twi_let_go(object)) {
        return;
    }
    size_t size = object->size;
    if (object->drop) {
        object->drop(pool, object);
    }
    if (size > 0) {
        twi_pool_give(pool, object, size);
    }
}

static void drop_vector(twi_pool *pool, void *object) {
    twi_vector *vector = object;
    for (size_t i = 0; i < vector->count; i++) {
        twi_release(pool, vector->items[i]);
    }
}

tw_status twi_vector_own(twi_pool *pool, twi_vector **vector, size_t extra) {
    twi_vector *old = *vector;
    size_t count = twi_vector_count(old);
    if (old && twi_is_sole(old) && count + extra <= old->capacity) {
        return TW_OK;
    }
    size_t capacity = count + (extra > 0 ? twi_max(extra, twi_max(count / 2, 4)) : 0);
    twi_vector *copy = twi_object_new(pool, sizeof *copy + capacity * sizeof(void *), drop_vector);
    if (!copy) {
        return TW_NO_MEMORY;
    }
    copy->count = (uint32_t)count;
    copy->capacity = (uint32_t)capacity;
    for (size_t i = 0; i < count; i++) {
        copy->items[i] = twi_retain(old->items[i]);
    }
    twi_release(pool, old);
    *vector = copy;
    return TW_OK;
}

tw_status twi_vector_insert(twi_pool *pool, twi_vector **vector, size_t at, void *item) {
    if (twi_vector_own(pool, vector, 1) != TW_OK) {
        twi_release(pool, item);
        return TW_NO_MEMORY;
    }
    void **items = (*vector)->items;
    memmove(items + at + 1, items + at, ((*vector)->count++ - at) * sizeof *items);
    items[at] = item;
    return TW_OK;
}

tw_status twi_vector_replace(twi_pool *pool, twi_vector **vector, size_t at, void *item) {
    if (twi_vector_own(pool, vector, 0) != TW_OK) {
        twi_release(pool, item);
        return TW_NO_MEMORY;
    }
    void *old = (*vector)->items[at];
    (*vector)->items[at] = item;
    twi_release(pool, old);
    return TW_OK;
}

tw_status twi_vector_remove(twi_pool *pool, twi_vector **vector, size_t at) {
    TW_TRY(twi_vector_replace(pool, vector, at, NULL));
    void **items = (*vector)->items;
    memmove(items + at, items + at + 1, (--(*vector)->count - at) * sizeof *items);
    items[(*vector)->count] = NULL;
    return TW_OK;
}
