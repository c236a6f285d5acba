#include "sim/events.h"

#include "base/sort.h"
#include "ecs/event_list.h"
#include "ecs/storage/row.h"
#include "sim/pass.h"
#include "sim/step.h"
#include "tickwood/events.h"

static bool is_between_ticks(const tw_world *world) {
    return !world->step || world->step->phase == TWI_HOOKS;
}

static tw_status raise_one(tw_world *world, const tw_value *value) {
    const tw_type *type;
    TW_TRY(twi_define_value(world, value, &type));
    if (value->data && twi_facts(type)->has_blobs) {
        TW_TRY(twi_keep_blobs(world, type, value->data, 1));
    }
    uint8_t *place;
    TW_TRY(twi_append_events(world, type, 1, is_between_ticks(world), &place));
    if (type->size > 0) {
        twi_store_value(place, type, value->data);
    }
    return TW_OK;
}

tw_status tw_raise_values(tw_world *world, const tw_value *values, size_t count) {
    if (world->mode == TWI_IN_PASS) {
        return tw_fail(TW_BUSY, "a chunk processor raises events with tw_raise_row");
    }
    TW_TRY(twi_check_writable(world));
    for (size_t i = 0; i < count; i++) {
        tw_status status = raise_one(world, &values[i]);
        if (status != TW_OK) {
            while (i-- > 0) {
                twi_retract_events(world, twi_key_of(&values[i]), 1);
            }
            return status;
        }
    }
    return TW_OK;
}

/* ---- Reading ---- */

static bool declares_events(const twi_match *match, tw_key key) {
    for (size_t i = 0; i < match->term_count; i++) {
        if (match->terms[i].key == key && match->terms[i].match == TW_EVENTS) {
            return true;
        }
    }
    return false;
}

/* Without the term, what a chunk processor saw would depend on what it was fused with. */
static bool may_read(const tw_world *world, tw_key key) {
    tw_worker *worker = twi_worker_on(world);
    if (!worker || declares_events(worker->stage->match, key)) {
        return true;
    }
    twi_fail_at(worker, worker->origin, TW_INVALID, 0,
                "it reads events, but has no term (events, T) for their type");
    return false;
}

const void *tw_events_key(const tw_world *world, tw_key key, size_t *count) {
    *count = 0;
    if (world->mode == TWI_IN_PASS && !may_read(world, key)) {
        return NULL;
    }
    const twi_event_list *list = twi_find_events(&world->state, key);
    *count = list ? list->count - list->waiting : 0;
    return *count > 0 && list->type->size > 0 ? list->values : NULL;
}

/* ---- In a pass ---- */

static twi_raised *find_raised(const tw_worker *worker, tw_key key) {
    for (size_t i = 0; i < worker->raised.count; i++) {
        if (worker->raised.items[i].type->key == key) {
            return &worker->raised.items[i];
        }
    }
    return NULL;
}

/* The world cannot learn a type during a pass, so it does that afterwards. */
static TWI_NOINLINE tw_status add_raised(tw_worker *worker, const tw_value *value,
                                         twi_raised **raised) {
    const tw_world *world = worker->pass->world;
    const tw_type *type = twi_schema_find(world->state.schema, twi_key_of(value));
    if (!type) {
        TW_TRY(twi_check_agrees(world, value->type));
        TW_TRY(twi_intern(world->family, value->type, &type));
    }
    if (type->key != twi_key_of(value)) {
        return tw_fail(TW_INVALID, "a value of %s has another type's key", type->name);
    }
    TW_TRY(TWI_RESERVE(twi_scratch(world), &worker->raised, 1));
    *raised = &worker->raised.items[worker->raised.count++];
    **raised = (twi_raised){.type = type};
    return TW_OK;
}

/* Such a handle would never become an entity's, and its bits depend on the thread. */
static TWI_NOINLINE tw_status check_no_provisional(const tw_type *type, const uint8_t *value) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        size_t count = field->kind == TW_ENTITY ? twi_field_items(field) : 0;
        const tw_entity *entities = (const tw_entity *)(value + field->offset);
        if (field->form == TW_LIST) {
            entities = tw_list_items((const tw_list *)entities, TW_ENTITY, &count);
        }
        for (size_t i = 0; i < count; i++) {
            if (entities[i] & TWI_PROVISIONAL) {
                return tw_fail(TW_INVALID, "the event's %s.%s is a provisional handle", type->name,
                               field->name);
            }
        }
    }
    return TW_OK;
}

static tw_status collect(tw_worker *worker, uint64_t origin, const tw_value *value) {
    twi_raised *raised = find_raised(worker, twi_key_of(value));
    if (TWI_UNLIKELY(!raised)) {
        TW_TRY(add_raised(worker, value, &raised));
    }
    const tw_type *type = raised->type;
    if (TWI_UNLIKELY(worker->log.spawn_count > 0) && value->data && twi_facts(type)->has_entities) {
        TW_TRY(check_no_provisional(type, value->data));
    }
    const tw_allocator *scratch = twi_scratch(worker->pass->world);
    TW_TRY(TWI_RESERVE(scratch, &raised->origins, 1));
    TW_TRY(TWI_RESERVE(scratch, &raised->values, type->size));
    raised->origins.items[raised->origins.count++] = origin;
    if (type->size > 0) {
        uint8_t *place = raised->values.items + raised->values.count;
        raised->values.count += type->size;
        twi_store_value(place, type, value->data);
        if (TWI_UNLIKELY(twi_facts(type)->has_blobs)) {
            twi_retain_blobs(type, place);
        }
    }
    return TW_OK;
}

void tw_raise_row_values(const tw_chunk *chunk, size_t row, const tw_value *values, size_t count) {
    row = twi_min(row, chunk->count - 1);
    uint64_t origin = twi_origin_of_row(chunk, row);
    for (size_t i = 0; i < count; i++) {
        tw_status status = collect(chunk->worker, origin, &values[i]);
        if (TWI_UNLIKELY(status != TW_OK)) {
            twi_fail_at(chunk->worker, origin, status, chunk->entities[row], tw_error());
        }
    }
}

static bool is_in_order(const twi_raised *raised) {
    bool is_sorted = true;
    for (size_t i = 1; i < raised->origins.count; i++) {
        is_sorted &= raised->origins.items[i - 1] <= raised->origins.items[i];
    }
    return is_sorted;
}

/* The events of one origin come from one thread, so their addresses give the order raised. */
static void copy_in_order(const twi_pass *pass, const tw_type *type, twi_pair *pairs,
                          uint8_t *place) {
    size_t count = 0;
    for (size_t w = 0; w < pass->workers.count; w++) {
        const twi_raised *raised = find_raised(&pass->workers.items[w], type->key);
        for (size_t i = 0; raised && i < raised->origins.count; i++) {
            pairs[count++] = (twi_pair){raised->origins.items[i],
                                        (uintptr_t)(raised->values.items + i * type->size)};
        }
    }
    twi_sort_pairs(pairs, pairs + count, count);
    for (size_t i = 0; i < count; i++) {
        twi_copy_item(place + i * type->size, (const uint8_t *)(uintptr_t)pairs[i].value,
                      type->size);
    }
}

/* Appends all threads' events of a type. `first` is from the first thread that has some. */
static tw_status merge_type(const twi_pass *pass, const twi_raised *first) {
    tw_world *world = pass->world;
    const tw_type *type;
    TW_TRY(twi_define_value(world, &(tw_value){first->type->key, first->type, NULL}, &type));
    size_t count = 0;
    for (size_t w = 0; w < pass->workers.count; w++) {
        const twi_raised *raised = find_raised(&pass->workers.items[w], type->key);
        if (raised) {
            count += raised->origins.count;
            TW_TRY(twi_keep_blobs(world, type, raised->values.items, raised->origins.count));
        }
    }
    bool needs_sorting = type->size > 0 && (count > first->origins.count || !is_in_order(first));
    TWI_ARRAY(twi_pair) pairs = {0};
    TW_TRY(TWI_RESERVE(twi_scratch(world), &pairs, needs_sorting ? 2 * count : 0));
    uint8_t *place;
    tw_status status = twi_append_events(world, type, count, is_between_ticks(world), &place);
    if (status == TW_OK && needs_sorting) {
        copy_in_order(pass, type, pairs.items, place);
    } else if (status == TW_OK && type->size > 0) {
        memcpy(place, first->values.items, first->values.count);
    }
    TWI_ARRAY_FREE(twi_scratch(world), &pairs);
    return status;
}

tw_status twi_merge_events(const tw_worker *worker) {
    for (size_t i = 0; i < worker->raised.count; i++) {
        const twi_raised *raised = &worker->raised.items[i];
        const tw_worker *first = worker->pass->workers.items;
        while (!find_raised(first, raised->type->key)) {
            first++;
        }
        if (first == worker) {
            TW_TRY(merge_type(worker->pass, raised));
        }
    }
    return TW_OK;
}

void twi_free_raised(tw_worker *worker) {
    const tw_allocator *scratch = twi_scratch(worker->pass->world);
    for (size_t i = 0; i < worker->raised.count; i++) {
        twi_raised *raised = &worker->raised.items[i];
        const tw_type *type = raised->type;
        for (size_t at = 0; twi_facts(type)->has_blobs && at < raised->values.count;
             at += type->size) {
            twi_release_blobs(type, raised->values.items + at);
        }
        TWI_ARRAY_FREE(scratch, &raised->origins);
        TWI_ARRAY_FREE(scratch, &raised->values);
    }
    TWI_ARRAY_FREE(scratch, &worker->raised);
}
