/* Observers hear of changes after they are made, once each, before the call that made them returns.
 *
 * One change gives its events in the order of tw_event_kind, types by name, and then observers in
 * the order added. An observer may change the world; the events of that wait their turn behind
 * those already due. Writes through pointers, restores and loads tell no one. */
#ifndef TICKWOOD_OBSERVER_H
#define TICKWOOD_OBSERVER_H

#include "query.h"

TW_BEGIN_C

typedef enum tw_event_kind {
    TW_ON_SPAWN,
    TW_ON_ADD,   /* also for each component of a spawn */
    TW_ON_SET,   /* an existing value was overwritten */
    TW_ON_ENTER, /* the entity came to match the query */
    TW_ON_LEAVE,
    TW_ON_REMOVE, /* also for each component of a despawn */
    TW_ON_DESPAWN
} tw_event_kind;

typedef struct tw_event {
    tw_event_kind kind;
    tw_entity entity;
    const tw_type *type; /* for add, set and remove */
    const void *value;   /* a copy of the new value, or of the removed one; NULL for a tag */
} tw_event;

typedef struct tw_observer {
    tw_event_kind on;      /* one kind: they are not flags to combine */
    const tw_type *type;   /* for add, set and remove; NULL for every type */
    const tw_query *query; /* for enter and leave; copied */
    void (*notify)(tw_world *world, const tw_event *event, void *user);
    void *user;
    uint64_t reserved[2];
} tw_observer;

/* `id` may be NULL. Forks carry observers, with their ids. */
TW_API tw_status tw_observe(tw_world *world, const tw_observer *observer, uint32_t *id);
TW_API tw_status tw_unobserve(tw_world *world, uint32_t id);

TW_END_C
#endif
