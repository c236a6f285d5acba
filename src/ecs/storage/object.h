/* Reference-counted objects, which forks share. Whoever reaches an object through objects that are
 * all its own, and holds the only reference, may change it. Anyone else copies it first. */
#ifndef TWI_ECS_STORAGE_OBJECT_H
#define TWI_ECS_STORAGE_OBJECT_H

#include "ecs/storage/pool.h"

typedef void twi_drop(twi_pool *pool, void *object);

/* The first member of every object. */
typedef struct twi_object {
    atomic_uint references;
    uint32_t size;  /* taken from the pool; 0 if `drop` frees the object itself */
    twi_drop *drop; /* releases what the object holds; may be NULL */
} twi_object;

/* Zeroed, with one reference. */
void *twi_object_new(twi_pool *pool, size_t size, twi_drop *drop);

/* Both ignore NULL. */
static inline void *twi_retain(void *object) {
    if (object) {
        atomic_fetch_add_explicit(&((twi_object *)object)->references, 1, memory_order_relaxed);
    }
    return object;
}

void twi_release(twi_pool *pool, void *pointer);

static inline bool twi_is_sole(const void *object) {
    return atomic_load_explicit(&((twi_object *)object)->references, memory_order_acquire) == 1;
}

/* Gives up a reference, and tells whether it was the last. */
static inline bool twi_let_go(twi_object *object) {
    return twi_is_sole(object) ||
           atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) == 1;
}

/* A shared array of objects, some of which may be NULL. A NULL vector is empty. */
typedef struct twi_vector {
    twi_object object;
    uint32_t count;
    uint32_t capacity;
    void *items[];
} twi_vector;

static inline size_t twi_vector_count(const twi_vector *vector) {
    return vector ? vector->count : 0;
}

/* Makes the vector the caller's own, with room for `extra` more items. */
tw_status twi_vector_own(twi_pool *pool, twi_vector **vector, size_t extra);

/* These take over the reference to `item`, even when they fail. */
tw_status twi_vector_insert(twi_pool *pool, twi_vector **vector, size_t at, void *item);
tw_status twi_vector_replace(twi_pool *pool, twi_vector **vector, size_t at, void *item);

tw_status twi_vector_remove(twi_pool *pool, twi_vector **vector, size_t at);

#endif
