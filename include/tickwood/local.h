/* Local components: any struct, with pointers or GPU handles, attached to an entity of one world.
 * They are not state, so queries, hashes, forks and stores never see them. A value stays at one
 * address until it is detached, or its entity is despawned or removed by a restore, or a load
 * gives its handle to what may be another entity. During a
 * tick, the values of despawned entities last until it ends. */
#ifndef TICKWOOD_LOCAL_H
#define TICKWOOD_LOCAL_H

#include "entity.h"

TW_BEGIN_C

/* Identified by its address, so define each once in the program. */
typedef struct tw_local_type {
    size_t size;
    size_t align;                 /* 0 suits any ordinary struct */
    void (*destroy)(void *value); /* may be NULL; must not use the world */
} tw_local_type;

/* Copies `value` and takes it over, destroying any earlier one. C++ moves an object in, if it is
 * passed by a pointer of its own class. */
TW_API tw_status tw_attach(tw_world *world, tw_entity entity, const tw_local_type *type,
                           const void *value);

/* The same for a value that must not be copied byte by byte: `construct` makes it in its place. If
 * that fails, it leaves nothing to destroy, and its status is returned. */
TW_API tw_status tw_attach_with(tw_world *world, tw_entity entity, const tw_local_type *type,
                                tw_status (*construct)(void *place, void *user), void *user);

/* NULL if there is none. */
TW_API void *tw_attached(const tw_world *world, tw_entity entity, const tw_local_type *type);

/* Destroys the value, if there is one. */
TW_API void tw_detach(tw_world *world, tw_entity entity, const tw_local_type *type);

TW_END_C

#ifdef __cplusplus
#include "detail/attach.hpp"
#endif

#endif
