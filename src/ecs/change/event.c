#include "ecs/change/event.h"

#include "ecs/entity/hierarchy.h"
#include "ecs/query/match.h"
#include "ecs/storage/sparse.h"

typedef struct observer {
    twi_object object;
    uint32_t id;
    tw_event_kind on;
    tw_key key; /* 0 for any type */
    void (*notify)(tw_world *world, const tw_event *event, void *user);
    void *user;
    bool exact;
    size_t term_count;
    twi_term terms[];
} observer;

typedef struct twi_event {
    struct twi_event *next;
    size_t bytes; /* with the copy of the value, which follows */
    uint32_t observer_id;
    bool is_being_told; /* it stays first in the queue meanwhile */
    tw_event event;
    tw_entity parent; /* of an attached child that died */
} twi_event;

static bool is_about_query(tw_event_kind kind) {
    return kind == TW_ON_ENTER || kind == TW_ON_LEAVE;
}

tw_status tw_observe(tw_world *world, const tw_observer *wanted, uint32_t *id) {
    TW_TRY(twi_check_writable(world));
    if (!wanted->notify || (unsigned)wanted->on > TW_ON_DESPAWN) {
        return tw_fail(TW_INVALID, "an observer needs a kind of event and a function to notify");
    }
    if (is_about_query(wanted->on) != (wanted->query != NULL)) {
        return tw_fail(TW_INVALID, "an observer has a query just when it is for enter or leave");
    }
    TW_TRY(twi_check_agrees(world, wanted->type));
    twi_term terms[TW_MAX_TERMS];
    size_t term_count = 0;
    if (wanted->query) {
        TW_TRY(twi_read_terms(wanted->query, terms));
        term_count = wanted->query->term_count;
    }
    twi_pool *pool = world->heap.pool;
    observer *self = twi_object_new(pool, sizeof *self + term_count * sizeof *terms, NULL);
    if (!self) {
        return TW_NO_MEMORY;
    }
    self->id = world->last_observer + 1;
    self->on = wanted->on;
    self->key = tw_type_key(wanted->type);
    self->notify = wanted->notify;
    self->user = wanted->user;
    self->exact = wanted->query && wanted->query->exact;
    self->term_count = term_count;
    memcpy(self->terms, terms, term_count * sizeof *terms);
    TW_TRY(twi_vector_insert(pool, &world->observers, twi_vector_count(world->observers), self));
    world->last_observer++;
    if (id) {
        *id = world->last_observer;
    }
    return TW_OK;
}

/* The count of observers if there is none with that id. */
static size_t place_of_observer(const tw_world *world, uint32_t id) {
    size_t at = 0;
    while (at < twi_vector_count(world->observers) &&
           ((const observer *)world->observers->items[at])->id != id) {
        at++;
    }
    return at;
}

tw_status tw_unobserve(tw_world *world, uint32_t id) {
    TW_TRY(twi_check_writable(world));
    size_t at = place_of_observer(world, id);
    if (at == twi_vector_count(world->observers)) {
        return tw_fail(TW_NOT_FOUND, "there is no observer %u", (unsigned)id);
    }
    TW_TRY(twi_vector_remove(world->heap.pool, &world->observers, at));
    if (world->observers->count == 0) {
        twi_release(world->heap.pool, world->observers);
        world->observers = NULL; /* which is what the fast paths test */
    }
    return TW_OK;
}

/* A NULL `value` stands for the defaults. */
static tw_status queue(tw_world *world, const observer *to, tw_entity entity, const tw_type *type,
                       const void *value) {
    size_t size = type ? type->size : 0;
    size_t align = twi_max(type ? type->align : 1, TWI_LINE);
    size_t offset = twi_round_up(sizeof(twi_event), align);
    twi_event *event = twi_pool_take(world->heap.pool, offset + size, align);
    if (!event) {
        return TW_NO_MEMORY;
    }
    *event = (twi_event){NULL, offset + size, to->id, false, {to->on, entity, type, NULL}, 0};
    if (size > 0) {
        twi_fill((char *)event + offset, value ? value : twi_facts(type)->defaults, size, 1);
        event->event.value = (char *)event + offset;
    }
    *(world->last_event ? &world->last_event->next : &world->first_event) = event;
    world->last_event = event;
    return TW_OK;
}

typedef enum moment { BEFORE, AFTER } moment;

/* NULL if the entity does not exist then. */
static const twi_shape *shape_when(const twi_happening *happening, moment when) {
    if (when == AFTER) {
        return happening->to;
    }
    return happening->from ? happening->from->shape : NULL;
}

static bool has(const tw_world *world, const twi_happening *happening, moment when, tw_key key) {
    const twi_shape *shape = shape_when(happening, when);
    key = twi_stored_key(&world->state, key);
    if (!shape || !twi_is_sparse(key)) {
        return shape && twi_find_member(shape, key);
    }
    for (size_t i = 0; when == AFTER && i < happening->value_count; i++) {
        if (twi_key_of(&happening->values[i]) == key) {
            return true;
        }
    }
    return (when == BEFORE || key != happening->removed) &&
           tw_has_key(world, happening->entity, key);
}

static bool matches(const tw_world *world, const observer *self, const twi_happening *happening,
                    moment when) {
    const twi_shape *shape = shape_when(happening, when);
    if (!shape ||
        (is_about_query(self->on) && !twi_admits_dormancy(self->terms, self->term_count, shape))) {
        return false;
    }
    twi_sifting sifting = twi_start_sifting(1);
    for (size_t i = 0; i < self->term_count; i++) {
        twi_weigh_term(&sifting, self->terms[i].match,
                       has(world, happening, when, self->terms[i].key));
    }
    bool is_match = twi_passing(&sifting);
    twi_type_walk walk = {0};
    const tw_type *type;
    while (is_match && self->exact && (type = twi_next_type(&world->state, shape, &walk)) != NULL) {
        is_match = twi_names_type(self->terms, self->term_count, type->key) ||
                   !has(world, happening, when, type->key);
    }
    return is_match;
}

static tw_status queue_for_entity(tw_world *world, const twi_happening *happening,
                                  tw_event_kind kind) {
    bool is_gain = kind == TW_ON_SPAWN || kind == TW_ON_ENTER;
    moment with = is_gain ? AFTER : BEFORE;
    moment without = is_gain ? BEFORE : AFTER;
    for (size_t i = 0; i < world->observers->count; i++) {
        const observer *self = world->observers->items[i];
        /* An observer of spawns or despawns has no terms, so it matches whatever exists. */
        if (self->on == kind && matches(world, self, happening, with) &&
            !matches(world, self, happening, without)) {
            TW_TRY(queue(world, self, happening->entity, NULL, NULL));
        }
    }
    return TW_OK;
}

static tw_status queue_for_type(tw_world *world, tw_event_kind kind, tw_entity entity,
                                const tw_type *type, const void *value) {
    for (size_t i = 0; i < world->observers->count; i++) {
        const observer *self = world->observers->items[i];
        if (self->on == kind &&
            (self->key == 0 || twi_same_but_for_storage(self->key, type->key))) {
            TW_TRY(queue(world, self, entity, type, value));
        }
    }
    return TW_OK;
}

/* `kind` is TW_ON_ADD or TW_ON_SET. */
static tw_status queue_for_values(tw_world *world, const twi_happening *happening,
                                  tw_event_kind kind) {
    twi_type_walk walk = {0};
    const tw_type *type;
    while (happening->value_count > 0 &&
           (type = twi_next_type(&world->state, happening->to, &walk)) != NULL) {
        bool is_new = !has(world, happening, BEFORE, type->key);
        bool applies = kind == TW_ON_ADD ? is_new : !is_new && type->size > 0;
        for (size_t i = 0; applies && i < happening->value_count; i++) {
            if (twi_key_of(&happening->values[i]) == type->key) {
                TW_TRY(queue_for_type(world, kind, happening->entity, type,
                                      happening->values[i].data));
            }
        }
    }
    return TW_OK;
}

static tw_status queue_removals(tw_world *world, const twi_happening *happening) {
    twi_type_walk walk = {0};
    const tw_type *type;
    while (happening->from &&
           (type = twi_next_type(&world->state, happening->from->shape, &walk)) != NULL) {
        if (has(world, happening, BEFORE, type->key) && !has(world, happening, AFTER, type->key)) {
            const void *value = tw_get_key(world, happening->entity, type->key);
            TW_TRY(queue_for_type(world, TW_ON_REMOVE, happening->entity, type, value));
        }
    }
    return TW_OK;
}

static tw_status queue_in_order(tw_world *world, const twi_happening *happening) {
    TW_TRY(queue_for_entity(world, happening, TW_ON_SPAWN));
    TW_TRY(queue_for_values(world, happening, TW_ON_ADD));
    TW_TRY(queue_for_values(world, happening, TW_ON_SET));
    TW_TRY(queue_for_entity(world, happening, TW_ON_ENTER));
    TW_TRY(queue_for_entity(world, happening, TW_ON_LEAVE));
    TW_TRY(queue_removals(world, happening));
    return queue_for_entity(world, happening, TW_ON_DESPAWN);
}

tw_status twi_queue_events(tw_world *world, const twi_happening *happening) {
    twi_event *last = world->last_event;
    tw_status status = queue_in_order(world, happening);
    if (status != TW_OK) {
        twi_cancel_events(world, last);
    } else if (!happening->to && world->state.link_count > 0) {
        tw_entity parent = twi_attached_parent(world, happening->entity);
        for (twi_event *event = last ? last->next : world->first_event; event;
             event = event->next) {
            event->parent = parent;
        }
    }
    return status;
}

tw_entity twi_parent_in_event(const tw_world *world, tw_entity child) {
    const twi_event *event = world->first_event;
    return event && event->is_being_told && event->event.entity == child ? event->parent : 0;
}

void twi_cancel_events(tw_world *world, twi_event *last) {
    twi_event **link = last ? &last->next : &world->first_event;
    while (*link) {
        twi_event *event = *link;
        *link = event->next;
        twi_pool_give(world->heap.pool, event, event->bytes);
    }
    world->last_event = last;
}

void twi_deliver_events(tw_world *world) {
    bool was_guarded = world->is_guarded;
    world->is_guarded = false; /* nothing undoes an observer's failed call */
    world->holds++;
    while (world->first_event) {
        twi_event *event = world->first_event;
        event->is_being_told = true;
        size_t at = place_of_observer(world, event->observer_id);
        if (at < twi_vector_count(world->observers)) {
            const observer *self = world->observers->items[at];
            self->notify(world, &event->event, self->user);
        }
        world->first_event = event->next;
        if (!event->next) {
            world->last_event = NULL;
        }
        twi_pool_give(world->heap.pool, event, event->bytes);
    }
    world->holds--;
    world->is_guarded = was_guarded;
}
