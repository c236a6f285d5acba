/* Resources: one value per type per world. Declared like a component, a resource is state: forked,
 * hashed and stored. An opaque resource is any pointer under a name, and is not state. */
#ifndef TICKWOOD_RESOURCE_H
#define TICKWOOD_RESOURCE_H

#include "entity.h"

TW_BEGIN_C

/* tw_set_resource(world, TW_NEW(Gravity, .g = 9.8)); */
#define tw_set_resource(world, ...) tw_set_resource_values(world, TW_I_VALUES(__VA_ARGS__))

/* NULL if there is none. The pointers last as tw_get's do. */
#define tw_resource(world, Name)                                                                   \
    TW_I_POINTER_TO(const, Name, tw_resource_key(world, TW_I_DATA_KEY(Name)))
#define tw_resource_mut(world, Name)                                                               \
    TW_I_POINTER_TO(, Name, tw_resource_mut_key(world, TW_I_DATA_KEY(Name)))
#define tw_remove_resource(world, Name) tw_remove_resource_key(world, TW_KEY(Name))

TW_API tw_status tw_set_resource_values(tw_world *world, const tw_value *values, size_t count);
TW_API const void *tw_resource_key(const tw_world *world, tw_key key);
TW_API void *tw_resource_mut_key(tw_world *world, tw_key key);
TW_API tw_status tw_remove_resource_key(tw_world *world, tw_key key);

/* Returns how many there are, and writes the first `capacity` of them, sorted by name. */
TW_API size_t tw_list_resources(const tw_world *world, tw_value *values, size_t capacity);

typedef struct tw_opaque {
    void *pointer;
    /* Gives a fork its own. Without it, forks share the pointer. Snapshots always share it. */
    tw_status (*clone)(void *pointer, void **copy);
    /* Called when the last world that holds the pointer lets go, on that world's thread. */
    void (*destroy)(void *pointer);
} tw_opaque;

/* Replaces what had that name; a NULL `opaque` only removes it. On failure nothing is destroyed. */
TW_API tw_status tw_set_opaque(tw_world *world, const char *name, const tw_opaque *opaque);
TW_API void *tw_get_opaque(const tw_world *world, const char *name);

TW_END_C
#endif
