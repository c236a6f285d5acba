/* Command buffers: changes recorded now and played back later, in the order recorded. A buffer
 * needs no world, so any thread can fill one of its own. It copies values, text and lists included,
 * but not types, which must outlive it. */
#ifndef TICKWOOD_BUFFER_H
#define TICKWOOD_BUFFER_H

#include "entity.h"

TW_BEGIN_C

typedef struct tw_buffer tw_buffer;

/* `allocator` may be NULL. */
TW_API tw_status tw_buffer_create(const tw_allocator *allocator, tw_buffer **buffer);
TW_API void tw_buffer_destroy(tw_buffer **buffer);

/* A spawn gives a provisional handle, good as a target or a field's value in the same buffer.
 * A buffer remembers its first failure and will not play back, so one check at the end is enough.
 */
#define tw_buffer_spawn(buffer, entity, ...)                                                       \
    tw_buffer_spawn_values(buffer, entity, TW_I_VALUES(__VA_ARGS__))
#define tw_buffer_add(buffer, entity, ...)                                                         \
    tw_buffer_add_values(buffer, entity, TW_I_VALUES(__VA_ARGS__))
#define tw_buffer_set(buffer, entity, ...)                                                         \
    tw_buffer_set_values(buffer, entity, TW_I_VALUES(__VA_ARGS__))
#define tw_buffer_remove(buffer, entity, Name) tw_buffer_remove_type(buffer, entity, TW_TYPE(Name))
TW_API tw_status tw_buffer_despawn(tw_buffer *buffer, tw_entity entity);

TW_API tw_status tw_buffer_spawn_values(tw_buffer *buffer, tw_entity *entity,
                                        const tw_value *values, size_t count);
TW_API tw_status tw_buffer_add_values(tw_buffer *buffer, tw_entity entity, const tw_value *values,
                                      size_t count);
TW_API tw_status tw_buffer_set_values(tw_buffer *buffer, tw_entity entity, const tw_value *values,
                                      size_t count);
TW_API tw_status tw_buffer_remove_type(tw_buffer *buffer, tw_entity entity, const tw_type *type);

/* How many changes are recorded. */
TW_API size_t tw_buffer_count(const tw_buffer *buffer);

/* Forgets the changes and any failure, and keeps the memory. */
TW_API void tw_buffer_clear(tw_buffer *buffer);

/* Applies the changes, outside any query. One whose entity is dead, or that sets a component which
 * is gone, is skipped and counted in tw_stats. The buffer keeps its changes, so it can serve as a
 * template of several entities. */
TW_API tw_status tw_play(tw_world *world, tw_buffer *buffer);

/* The entity that a provisional handle became in the last playback; other handles are unchanged. */
TW_API tw_entity tw_buffer_resolve(const tw_buffer *buffer, tw_entity entity);

TW_END_C
#endif
