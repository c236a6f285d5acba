/* Entities and their components.
 *
 * Writing a value is immediate. Spawning, despawning, adding and removing are too, except inside an
 * open query, where they wait until the outermost query ends. A dead handle is TW_NOT_FOUND.
 *
 * A pointer to a value is good until the world's next such change, write to the same type, step,
 * trim or restore. Write through one only until the next fork, snapshot, hash or save as well. */
#ifndef TICKWOOD_ENTITY_H
#define TICKWOOD_ENTITY_H

#include "world.h"

TW_BEGIN_C

/* tw_spawn(world, &ship, TW_NEW(Position, .x = 7), TW_DEFAULT(Frozen)); `entity` may be NULL. */
#define tw_spawn(world, entity, ...) tw_spawn_values(world, entity, TW_I_VALUES(__VA_ARGS__))

/* Adds components, overwriting those that the entity has already. */
#define tw_add(world, entity, ...) tw_add_values(world, entity, TW_I_VALUES(__VA_ARGS__))

/* Overwrites components. One that the entity lacks is TW_NOT_FOUND. */
#define tw_set(world, entity, ...) tw_set_values(world, entity, TW_I_VALUES(__VA_ARGS__))

/* Removing a component that the entity lacks does nothing. */
#define tw_remove(world, entity, Name) tw_remove_key(world, entity, TW_KEY(Name))

#define tw_has(world, entity, Name) tw_has_key(world, entity, TW_KEY(Name))

/* NULL if the entity is dead or lacks the component. tw_get_mut is also NULL whenever tw_set would
 * fail, leaves the reason in tw_error, and tells no observer. */
#define tw_get(world, entity, Name)                                                                \
    TW_I_POINTER_TO(const, Name, tw_get_key(world, entity, TW_I_DATA_KEY(Name)))
#define tw_get_mut(world, entity, Name)                                                            \
    TW_I_POINTER_TO(, Name, tw_get_mut_key(world, entity, TW_I_DATA_KEY(Name)))

TW_API tw_status tw_despawn(tw_world *world, tw_entity entity);
TW_API bool tw_alive(const tw_world *world, tw_entity entity);

/* The same without macros. */
TW_API tw_status tw_spawn_values(tw_world *world, tw_entity *entity, const tw_value *values,
                                 size_t count);
TW_API tw_status tw_add_values(tw_world *world, tw_entity entity, const tw_value *values,
                               size_t count);
TW_API tw_status tw_set_values(tw_world *world, tw_entity entity, const tw_value *values,
                               size_t count);
TW_API tw_status tw_remove_key(tw_world *world, tw_entity entity, tw_key key);
TW_API bool tw_has_key(const tw_world *world, tw_entity entity, tw_key key);
TW_API const void *tw_get_key(const tw_world *world, tw_entity entity, tw_key key);
TW_API void *tw_get_mut_key(tw_world *world, tw_entity entity, tw_key key);

/* tw_get_key for many entities, with their cache misses overlapped. */
TW_API void tw_get_many(const tw_world *world, const tw_entity *entities, size_t count, tw_key key,
                        const void **values);

/* Returns how many components the entity has, and writes the first `capacity` of them, sorted by
 * name. The list can be passed to tw_spawn_values, of this world or another, as a template. */
TW_API size_t tw_list_values(const tw_world *world, tw_entity entity, tw_value *values,
                             size_t capacity);

/* Spawns a copy of `original`, with `overrides` added or overwritten. */
TW_API tw_status tw_clone(tw_world *world, tw_entity original, tw_entity *copy,
                          const tw_value *overrides, size_t override_count);

/* Spawns `count` entities. In tw_spawn_arrays each value's data is an array of `count`, or NULL for
 * the defaults; in tw_spawn_copies all get the same values. `entities` may be NULL. */
TW_API tw_status tw_spawn_arrays(tw_world *world, size_t count, tw_entity *entities,
                                 const tw_value *arrays, size_t array_count);
TW_API tw_status tw_spawn_copies(tw_world *world, size_t count, tw_entity *entities,
                                 const tw_value *values, size_t value_count);

/* Makes room for `count` more entities that have exactly the types of `values`. */
TW_API tw_status tw_reserve(tw_world *world, size_t count, const tw_value *values,
                            size_t value_count);

TW_INLINE uint32_t tw_entity_id(tw_entity entity) {
    return TW_I_CAST(uint32_t, entity & 0x7fffffff);
}

TW_INLINE uint32_t tw_entity_generation(tw_entity entity) {
    return TW_I_CAST(uint32_t, entity >> 31);
}

/* Domains let agents spawn on their own and never collide; see tw_world_options. */
TW_API uint32_t tw_domain(const tw_world *world);
TW_API uint32_t tw_domain_bits(const tw_world *world);
TW_API uint32_t tw_entity_domain(const tw_world *world, tw_entity entity);

/* Spawns with a handle that another domain issued. TW_EXISTS if its id is in use. */
TW_API tw_status tw_adopt(tw_world *world, tw_entity entity, const tw_value *values, size_t count);

TW_END_C
#endif
