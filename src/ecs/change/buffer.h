/* A buffer is a log of changes. The same log serves users' buffers, the changes made inside an open
 * query, each thread's share of what chunk processors defer, and what waits for the next tick. */
#ifndef TWI_ECS_CHANGE_BUFFER_H
#define TWI_ECS_CHANGE_BUFFER_H

#include "ecs/world.h"
#include "tickwood/buffer.h"

/* The numbers are stored. */
typedef enum twi_change_kind {
    TWI_SPAWN,
    TWI_DESPAWN,
    TWI_ADD,
    TWI_SET,
    TWI_REMOVE,
    TWI_MESSAGE, /* these two hold one value, and are for the tick to deliver */
    TWI_COMMAND,
    TWI_LINK, /* these four hold the two values of twi_link_pair */
    TWI_LINK_BOTH_WAYS,
    TWI_UNLINK,
    TWI_UNLINK_BOTH_WAYS
} twi_change_kind;

static inline bool twi_is_mail(twi_change_kind kind) {
    return kind == TWI_MESSAGE || kind == TWI_COMMAND;
}

typedef struct twi_change {
    twi_change_kind kind;
    uint32_t value_count;
    size_t first_value;
    tw_entity entity;
    uint64_t origin; /* which processor and row made it, for sorting */
} twi_change;

typedef struct twi_data_page {
    struct twi_data_page *next;
    size_t size;
    _Alignas(8) uint8_t bytes[];
} twi_data_page;

struct tw_buffer {
    tw_allocator allocator;      /* for the arrays */
    tw_allocator blob_allocator; /* for the text of messages */
    TWI_ARRAY(twi_change) changes;
    TWI_ARRAY(tw_value) values;
    twi_data_page *pages; /* what `values` point into; they never move */
    twi_data_page *spare_pages;
    size_t room;              /* bytes left at the end of the first page */
    const twi_schema *schema; /* if set, the types that it may take to be known */
    bool has_blobs;           /* these two are false only if no value has such a field */
    bool has_entities;
    tw_value last_removed;
    TWI_ARRAY(tw_entity) resolved; /* what each spawn became */
    size_t spawn_count;
    uint64_t origin;
    uint32_t owner; /* tells its provisional handles from those of other threads' buffers */
    tw_status status;
    uint64_t failed_origin;
    char error[128];
};

/* A provisional handle is this bit, the buffer's owner << 40, and the spawn's number from 0. */
#define TWI_PROVISIONAL ((tw_entity)1 << 62)
enum { TWI_OWNER_SHIFT = 40 };

static inline tw_entity twi_provisional(uint32_t owner, size_t spawn) {
    return TWI_PROVISIONAL | (tw_entity)owner << TWI_OWNER_SHIFT | spawn;
}

static inline uint32_t twi_provisional_owner(tw_entity entity) {
    return (uint32_t)((entity ^ TWI_PROVISIONAL) >> TWI_OWNER_SHIFT);
}

static inline uint64_t twi_provisional_spawn(tw_entity entity) {
    return entity & (((tw_entity)1 << TWI_OWNER_SHIFT) - 1);
}

static inline const tw_value *twi_change_values(const tw_buffer *buffer, const twi_change *change) {
    return change->value_count > 0 ? buffer->values.items + change->first_value : NULL;
}

/* A buffer in the caller's memory, which takes its arrays from a family's pool. */
void twi_buffer_init(tw_buffer *buffer, twi_pool *pool);
void twi_buffer_free(tw_buffer *buffer);

/* Records one change, whole or not at all. Unlike the public calls, it does not remember failure.
 */
tw_status twi_buffer_record(tw_buffer *buffer, twi_change_kind kind, tw_entity entity,
                            const tw_value *values, size_t count);

/* Values are only ever copied out again, so they need no more than a word's alignment. */
TW_INLINE size_t twi_room_for(const tw_type *type) {
    return twi_round_up(type->size, 8);
}

TW_INLINE uint8_t *twi_free_room(const tw_buffer *buffer, size_t room) {
    return buffer->pages->bytes + buffer->pages->size - room;
}

/* For one more change, with so many values. */
TW_INLINE bool twi_has_room(const tw_buffer *buffer, size_t count) {
    return buffer->changes.count < buffer->changes.capacity &&
           count <= buffer->values.capacity - buffer->values.count;
}

/* Ends the recording of a change whose values lie just past the buffer's last. */
TW_INLINE void twi_append_change(tw_buffer *buffer, twi_change_kind kind, tw_entity entity,
                                 size_t count) {
    size_t first_value = buffer->values.count;
    buffer->values.count += count;
    buffer->changes.items[buffer->changes.count++] =
        (twi_change){kind, (uint32_t)count, first_value, entity, buffer->origin};
    buffer->spawn_count += kind == TWI_SPAWN;
}

/* A shortcut for twi_buffer_record, which records the schema's own types. It does nothing, and
 * returns false, unless there is room and the values are distinct, known, small and plain. */
TW_INLINE bool twi_try_recording(tw_buffer *buffer, const twi_schema *schema, twi_change_kind kind,
                                 tw_entity entity, const tw_value *values, size_t count) {
    if (TWI_UNLIKELY(!twi_has_room(buffer, count))) {
        return false;
    }
    size_t room = buffer->room;
    for (size_t i = 0; i < count; i++) {
        const tw_value *value = &values[i];
        const tw_type *type = twi_schema_find(schema, value->key);
        if (TWI_UNLIKELY(!type || !value->type || value->type->size != type->size)) {
            return false;
        }
        for (size_t j = 0; j < i; j++) {
            if (TWI_UNLIKELY(values[j].key == value->key)) {
                return false;
            }
        }
        uint8_t *data = NULL;
        if (value->data && type->size > 0) {
            if (TWI_UNLIKELY(twi_facts(type)->has_blobs || twi_room_for(type) > room)) {
                return false;
            }
            data = twi_free_room(buffer, room);
            room -= twi_room_for(type);
            if (TWI_UNLIKELY(!twi_copy_if_small(data, value->data, type->size))) {
                return false;
            }
            buffer->has_entities |= twi_facts(type)->has_entities;
        }
        buffer->values.items[buffer->values.count + i] = (tw_value){value->key, type, data};
    }
    buffer->room = room;
    twi_append_change(buffer, kind, entity, count);
    return true;
}

/* Notes the first failure in the buffer, and returns `status`. */
tw_status twi_buffer_remember(tw_buffer *buffer, tw_status status);

/* Forgets all but the first `count` changes. */
void twi_buffer_truncate(tw_buffer *buffer, size_t count);

/* Passes every entity in a change's values through `map`. The buffer's own copies are changed. */
typedef tw_entity twi_entity_map(const void *context, tw_entity entity);
tw_status twi_buffer_map_values(tw_buffer *buffer, const twi_change *change, twi_entity_map *map,
                                const void *context);

/* Makes one change at once. A spawn's `entity` is a handle that was issued for it. */
tw_status twi_apply_change(tw_world *world, twi_change_kind kind, tw_entity entity,
                           const tw_value *values, size_t count);

/* Applies a log's changes to entities, without settling. `resolved` has room for its spawns. It
 * heeds an interrupt only if `may_stop`, for a caller that will undo it. */
tw_status twi_play(tw_world *world, const tw_buffer *log, tw_entity *resolved, bool may_stop);

/* The guard for a batch that plays the log. */
twi_guard twi_guard_for_log(const tw_world *world, const tw_buffer *log);

/* For twi_entity_map: turns a log's provisional handles into real ones. */
typedef struct twi_resolver {
    const tw_entity *resolved;
    size_t count;
} twi_resolver;

tw_entity twi_resolve(const void *resolver, tw_entity entity);

/* What waits for the next tick: shared between forks, with the world's own types. */
typedef struct twi_pending {
    twi_object object;
    tw_buffer log;
} twi_pending;

/* The world's pending log, made if need be, for it alone to write. */
tw_status twi_own_pending(tw_world *world, tw_buffer **log);

#endif
