#include "ecs/event_list.h"

#include "base/utf8.h"

enum { LEAST_CAPACITY = 16 };

/* Values are only ever added at the end, so lists in several states can share an array, each with a
 * part of it from the start. The one whose part ends at `used` may go on adding in place. */
typedef struct twi_event_array {
    twi_object object;
    struct twi_event_array *outgrown; /* kept, since a processor may still be reading it */
    atomic_size_t used;
    size_t capacity;
    size_t bytes;
    uint8_t *values;
} twi_event_array;

static void drop_array(twi_pool *pool, void *object) {
    twi_event_array *array = object;
    if (array->values) {
        twi_pool_give(pool, array->values, array->bytes);
    }
    twi_release(pool, array->outgrown);
}

static void drop_list(twi_pool *pool, void *list) {
    twi_release(pool, ((twi_event_list *)list)->array);
}

/* The count of lists if there is none. */
static size_t place_of_list(const twi_vector *events, tw_key key) {
    size_t at = 0;
    while (at < twi_vector_count(events) && twi_event_list_at(events, at)->type->key != key) {
        at++;
    }
    return at;
}

const twi_event_list *twi_find_events(const twi_state *state, tw_key key) {
    size_t at = place_of_list(state->events, key);
    return at < twi_vector_count(state->events) ? twi_event_list_at(state->events, at) : NULL;
}

static TWI_NOINLINE tw_status add_list(twi_pool *pool, twi_vector **events, const tw_type *type,
                                       twi_event_list **list) {
    size_t at = 0;
    while (at < twi_vector_count(*events) &&
           twi_compare_names(twi_event_list_at(*events, at)->type->name, type->name) < 0) {
        at++;
    }
    if (!(*list = twi_object_new(pool, sizeof **list, drop_list))) {
        return TW_NO_MEMORY;
    }
    (*list)->type = type;
    return twi_vector_insert(pool, events, at, *list);
}

static TWI_NOINLINE tw_status unshare_list(twi_pool *pool, twi_vector **events, size_t at,
                                           twi_event_list **list) {
    const twi_event_list *old = twi_event_list_at(*events, at);
    twi_event_list *copy = *list = twi_object_new(pool, sizeof *copy, drop_list);
    if (!copy) {
        return TW_NO_MEMORY;
    }
    copy->type = old->type;
    copy->array = twi_retain(old->array);
    copy->values = old->values;
    copy->count = old->count;
    copy->waiting = old->waiting;
    return twi_vector_replace(pool, events, at, copy);
}

static tw_status own_list(tw_world *world, const tw_type *type, twi_event_list **list) {
    twi_vector **events = &world->state.events;
    size_t at = place_of_list(*events, type->key);
    if (at == twi_vector_count(*events)) {
        return add_list(world->heap.pool, events, type, list);
    }
    *list = (*events)->items[at];
    if (!twi_is_sole(*events) || !twi_is_sole(*list)) {
        return unshare_list(world->heap.pool, events, at, list);
    }
    return TW_OK;
}

static bool take_room(const twi_event_list *list, size_t count) {
    twi_event_array *array = list->array;
    size_t end = list->count;
    if (!array || count > array->capacity - end) {
        return false;
    }
    if (twi_is_sole(array)) {
        atomic_store_explicit(&array->used, end + count, memory_order_relaxed);
        return true;
    }
    return atomic_compare_exchange_strong(&array->used, &end, end + count);
}

static TWI_NOINLINE tw_status grow(twi_pool *pool, twi_event_list *list, size_t count) {
    const tw_type *type = list->type;
    size_t most = TWI_MOST_EVENT_BYTES / twi_max(type->size, 1);
    if (count > most - list->count) {
        return tw_fail(TW_LIMIT, "a tick has at most %zu events of %s", most, type->name);
    }
    twi_event_array *array = twi_object_new(pool, sizeof *array, drop_array);
    if (!array) {
        return TW_NO_MEMORY;
    }
    array->capacity = twi_min(twi_max(2 * list->count + count, LEAST_CAPACITY), most);
    array->bytes = twi_max(array->capacity * type->size, 1);
    if (!(array->values = twi_pool_take(pool, array->bytes, twi_max(type->align, TWI_LINE)))) {
        twi_release(pool, array);
        return TW_NO_MEMORY;
    }
    if (list->count > 0) {
        memcpy(array->values, list->values, list->count * type->size);
    }
    atomic_init(&array->used, list->count + count);
    array->outgrown = list->array;
    list->array = array;
    list->values = array->values;
    return TW_OK;
}

tw_status twi_append_events(tw_world *world, const tw_type *type, size_t count, bool waits,
                            uint8_t **place) {
    twi_event_list *list;
    TW_TRY(own_list(world, type, &list));
    if (!take_room(list, count)) {
        TW_TRY(grow(world->heap.pool, list, count));
    }
    *place = list->values + list->count * type->size;
    list->count += count;
    list->waiting += waits ? count : 0;
    return TW_OK;
}

void twi_retract_events(tw_world *world, tw_key key, size_t count) {
    twi_event_list *list = world->state.events->items[place_of_list(world->state.events, key)];
    list->count -= count;
    list->waiting -= twi_min(list->waiting, count);
}

tw_status twi_drop_events(tw_world *world, tw_key key) {
    twi_vector **events = &world->state.events;
    return twi_vector_remove(world->heap.pool, events, place_of_list(*events, key));
}

static tw_status bring_waiting(tw_world *world, const twi_event_list *list) {
    if (list->waiting == 0) {
        return TW_OK;
    }
    size_t size = list->type->size;
    uint8_t *place;
    TW_TRY(twi_append_events(world, list->type, list->waiting, false, &place));
    memcpy(place, list->values + (list->count - list->waiting) * size, list->waiting * size);
    return TW_OK;
}

tw_status twi_turn_events_over(tw_world *world) {
    twi_vector *old = world->state.events;
    world->state.events = NULL;
    tw_status status = TW_OK;
    for (size_t i = 0; status == TW_OK && i < twi_vector_count(old); i++) {
        status = bring_waiting(world, twi_event_list_at(old, i));
    }
    twi_release(world->heap.pool, status == TW_OK ? old : world->state.events);
    if (status != TW_OK) {
        world->state.events = old;
    }
    return status;
}
