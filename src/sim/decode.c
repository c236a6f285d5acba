/* Reading a remainder. Nothing in the bytes is trusted, and no count is believed beyond what the
 * bytes that are left could hold. */
#include "ecs/change/buffer.h"
#include "ecs/event_list.h"
#include "ecs/resource.h"
#include "sim/codec.h"
#include "sim/mail.h"
#include "sim/remainder.h"
#include "sim/schedule.h"
#include "tickwood/link.h"

/* Ids that are neither alive nor free take no bytes. Each took millions of spawns to retire. */
enum { MOST_NEWLY_RETIRED = 1 << 20 };

tw_status twi_refuse_damaged(const char *part) {
    return tw_fail(TW_CORRUPT, "the saved state is damaged or cut short in its %s", part);
}

static size_t take_count(twi_decoder *self, size_t most) {
    return twi_take_count(&self->reader, twi_min(most, self->reader.left));
}

static tw_status decode_declaration(twi_decoder *self, const tw_type **type) {
    size_t number = twi_take_count(&self->reader, self->types.count);
    if (self->reader.failed) {
        return twi_refuse_damaged("types");
    }
    if (number == self->types.count) {
        TW_TRY(TWI_RESERVE(twi_scratch(self->world), &self->types, 1));
        TW_TRY(twi_take_type(&self->reader, self->world, &self->types.items[number]));
        self->types.count++;
    }
    *type = self->types.items[number];
    return TW_OK;
}

tw_status twi_decode_type(twi_decoder *self, const tw_type **type) {
    TW_TRY(decode_declaration(self, type));
    return tw_define(self->world, *type, type);
}

bool twi_next_patch(twi_reader *reader, twi_patches *patches) {
    if (patches->is_done) {
        return false;
    }
    size_t done = patches->first + patches->count;
    patches->count = twi_take_count(reader, patches->kept - done);
    if (patches->count > 0) {
        patches->first = done + twi_take_count(reader, patches->kept - done - patches->count);
    } else {
        *patches = (twi_patches){
            .first = patches->kept, .count = patches->rows - patches->kept, .is_done = true};
    }
    reader->failed |= patches->count > reader->left; /* every row takes a byte at least */
    return !reader->failed && patches->count > 0;
}

tw_status twi_decode_handles(twi_decoder *self, twi_column **column, twi_span span) {
    const uint8_t *bytes = twi_take(&self->reader, (size_t)span.count * sizeof(tw_entity));
    if (!bytes) {
        return twi_refuse_damaged("handles");
    }
    TW_TRY(twi_column_prepare(&self->world->heap, column, span.first,
                              (size_t)span.first + span.count));
    twi_column_copy_in(*column, span.first, bytes, span.count);
    TW_TRY(TWI_RESERVE(twi_scratch(self->world), &self->arrivals, 1));
    self->arrivals.items[self->arrivals.count++] = span;
    return TW_OK;
}

static tw_status decode_domain(twi_decoder *self) {
    uint32_t bits = (uint32_t)twi_take_count(&self->reader, TW_MAX_DOMAIN_BITS);
    uint32_t domain = (uint32_t)twi_take_count(&self->reader, ((size_t)1 << bits) - 1);
    twi_state fresh = {.tick = self->world->state.tick,
                       .has_local_index = self->world->state.has_local_index};
    TW_TRY(twi_set_domain(&fresh, bits, domain));
    twi_replace_state(self->world, &fresh);
    return TW_OK;
}

static tw_status decode_seed(twi_decoder *self) {
    self->world->state.seed = twi_take_u64(&self->reader);
    return TW_OK;
}

static tw_status decode_types(twi_decoder *self) {
    for (size_t count = take_count(self, TW_MAX_TYPES); count > 0; count--) {
        const tw_type *type;
        TW_TRY(twi_decode_type(self, &type));
    }
    return TW_OK;
}

/* Without rows, no handle is indexed until twi_finish_rows. */
static tw_status unmark_free(twi_decoder *self, size_t first, size_t end) {
    twi_state *state = &self->world->state;
    for (size_t i = first; self->with_rows && i < twi_min(end, state->free_count); i++) {
        tw_entity entity = *(const tw_entity *)twi_column_at(state->free_handles, i);
        TW_TRY(twi_set_record(&self->world->heap, state, twi_slot_of(state, entity), 0));
    }
    return TW_OK;
}

tw_status twi_make_records(tw_world *world, size_t first, size_t most_used) {
    twi_state *state = &world->state;
    if (state->issued == first) {
        return TW_OK;
    }
    if (state->issued - first > most_used + MOST_NEWLY_RETIRED) {
        return twi_refuse_damaged("ids");
    }
    if (!twi_write_record(&world->heap, state, (twi_slot){TWI_HOME, (uint32_t)first})) {
        return TW_NO_MEMORY;
    }
    return twi_column_prepare(&world->heap, &state->records[TWI_HOME], first, state->issued);
}

static tw_status decode_ids(twi_decoder *self) {
    twi_state *state = &self->world->state;
    size_t issued = twi_take_count(&self->reader, twi_id_capacity(state));
    size_t free_count = twi_take_count(&self->reader, issued);
    size_t issued_before = state->issued;
    if (self->reader.failed || issued < issued_before) {
        return twi_refuse_damaged("ids");
    }
    state->issued = (uint32_t)issued;
    if (self->with_rows) { /* or else twi_finish_rows does, once the rows bear the number out */
        TW_TRY(twi_make_records(self->world, issued_before, self->reader.left / sizeof(tw_entity)));
    }
    if (!state->free_handles &&
        !(state->free_handles = twi_column_new(self->world->heap.pool, &twi_handle_format))) {
        return TW_NO_MEMORY;
    }
    TW_TRY(unmark_free(self, free_count, state->free_count));
    twi_patches patches = {.kept = twi_min(state->free_count, free_count), .rows = free_count};
    while (twi_next_patch(&self->reader, &patches)) {
        TW_TRY(unmark_free(self, patches.first, patches.first + patches.count));
        twi_span span = {0, (uint32_t)patches.first, (uint32_t)patches.count};
        TW_TRY(twi_decode_handles(self, &state->free_handles, span));
    }
    state->free_count = (uint32_t)free_count;
    return TW_OK;
}

/* Reads a value, if one follows, into `holder`, which the caller releases. */
static tw_status decode_value_if(twi_decoder *self, const tw_type *type, twi_resource **holder) {
    if (twi_take_count(&self->reader, 1) == 0) {
        return TW_OK;
    }
    if (!(*holder = twi_resource_new(self->world->heap.pool, type, NULL))) {
        return TW_NO_MEMORY;
    }
    return twi_take_values(&self->reader, self->world, type, (*holder)->value, 1);
}

static tw_status decode_resource(twi_decoder *self, const twi_state *base) {
    const tw_type *type;
    TW_TRY(twi_decode_type(self, &type));
    twi_resource *given = NULL;
    tw_status status = decode_value_if(self, type, &given);
    const twi_resource *source = given ? given : twi_find_resource(base, type->key);
    if (status == TW_OK) {
        status = source ? tw_set_resource_values(self->world,
                                                 &(tw_value){type->key, type, source->value}, 1)
                        : twi_refuse_damaged("resources");
    }
    twi_release(self->world->heap.pool, given);
    return status;
}

static tw_status decode_resources(twi_decoder *self) {
    twi_state base = {.resources = self->world->state.resources};
    self->world->state.resources = NULL;
    tw_status status = TW_OK;
    for (size_t count = take_count(self, TW_MAX_TYPES); status == TW_OK && count > 0; count--) {
        status = decode_resource(self, &base);
    }
    twi_release(self->world->heap.pool, base.resources);
    return status;
}

static bool is_well_formed(twi_change_kind kind, const tw_value *values, size_t count) {
    if (twi_is_mail(kind)) {
        return count == 1 && values[0].data && values[0].key == tw_type_key(twi_mail_type(kind));
    }
    if (kind >= TWI_LINK) {
        return count == 2 && values[0].data && values[0].key == TW_KEY(TwLink);
    }
    return kind == TWI_DESPAWN ? count == 0 : kind != TWI_REMOVE || count == 1;
}

static tw_status decode_change(twi_decoder *self, tw_buffer *log, twi_vector **holders) {
    twi_change_kind kind = (twi_change_kind)twi_take_count(&self->reader, TWI_UNLINK_BOTH_WAYS);
    tw_entity entity = twi_take_varint(&self->reader);
    size_t count = take_count(self, TW_MAX_TYPES);
    TW_TRY(TWI_RESERVE(twi_scratch(self->world), &self->values, count));
    for (size_t i = 0; i < count; i++) {
        const tw_type *type;
        TW_TRY(decode_declaration(self, &type));
        if (!twi_is_mail(kind)) {
            TW_TRY(tw_define(self->world, type, &type));
        }
        TW_TRY(twi_vector_insert(self->world->heap.pool, holders, i, NULL));
        twi_resource *holder = NULL;
        tw_status status = decode_value_if(self, type, &holder);
        (*holders)->items[i] = holder;
        TW_TRY(status);
        self->values.items[i] = (tw_value){type->key, type, holder ? holder->value : NULL};
    }
    if (self->reader.failed || !is_well_formed(kind, self->values.items, count)) {
        return twi_refuse_damaged("pending changes");
    }
    return twi_buffer_record(log, kind, entity, self->values.items, count);
}

static tw_status decode_pending(twi_decoder *self) {
    twi_pool *pool = self->world->heap.pool;
    twi_release(pool, self->world->state.pending);
    self->world->state.pending = NULL;
    for (size_t count = take_count(self, SIZE_MAX); count > 0; count--) {
        tw_buffer *log;
        TW_TRY(twi_own_pending(self->world, &log));
        twi_vector *holders = NULL;
        tw_status status = decode_change(self, log, &holders);
        twi_release(pool, holders);
        TW_TRY(status);
    }
    return TW_OK;
}

static bool is_new_name(const twi_vector *schedule, const char *name) {
    size_t at;
    return name && *name && strlen(name) <= TW_MAX_NAME && !twi_find_scheduled(schedule, name, &at);
}

static tw_status decode_processors(twi_decoder *self) {
    twi_pool *pool = self->world->heap.pool;
    twi_vector **schedule = &self->world->state.schedule;
    twi_release(pool, *schedule);
    *schedule = NULL;
    for (size_t i = 0, count = take_count(self, TW_MAX_PROCESSORS); i < count; i++) {
        const char *name = twi_take_string(&self->reader);
        const char *source = twi_take_string(&self->reader);
        int64_t priority = twi_take_zigzag(&self->reader);
        int64_t least = i > 0 ? twi_scheduled_at(*schedule, i - 1)->priority : INT32_MIN;
        if (!is_new_name(*schedule, name) || priority < least || priority > INT32_MAX) {
            return twi_refuse_damaged("processors");
        }
        twi_scheduled *scheduled = twi_scheduled_new(pool, name, source, (int32_t)priority, NULL);
        if (!scheduled) {
            return TW_NO_MEMORY;
        }
        TW_TRY(twi_vector_insert(pool, schedule, i, scheduled));
    }
    return TW_OK;
}

/* For processors that were just read, and so are the world's own. */
static tw_status decode_intervals(twi_decoder *self) {
    const twi_vector *schedule = self->world->state.schedule;
    for (size_t i = 0; i < twi_vector_count(schedule); i++) {
        twi_scheduled *scheduled = twi_scheduled_at(schedule, i);
        scheduled->interval = (uint32_t)twi_take_count(&self->reader, UINT32_MAX);
        scheduled->offset = (uint32_t)twi_take_count(&self->reader, UINT32_MAX);
        if (scheduled->offset >= scheduled->interval) {
            return twi_refuse_damaged("intervals");
        }
    }
    return TW_OK;
}

/* One at a time, so that memory is taken only for values that the bytes bear out. */
static tw_status decode_event_run(twi_decoder *self, const tw_type *type, size_t count,
                                  bool waits) {
    uint8_t *place;
    if (type->size == 0) {
        return count > 0 ? twi_append_events(self->world, type, count, waits, &place) : TW_OK;
    }
    for (size_t i = 0; i < count && !self->reader.failed; i++) {
        TW_TRY(twi_append_events(self->world, type, 1, waits, &place));
        memset(place, 0, type->size);
        TW_TRY(twi_take_values(&self->reader, self->world, type, place, 1));
    }
    return TW_OK;
}

static tw_status decode_events(twi_decoder *self) {
    twi_state *state = &self->world->state;
    twi_release(self->world->heap.pool, state->events);
    state->events = NULL;
    for (size_t lists = take_count(self, TW_MAX_TYPES); lists > 0; lists--) {
        const tw_type *type;
        TW_TRY(twi_decode_type(self, &type));
        size_t count = twi_take_count(&self->reader, TWI_MOST_EVENT_BYTES);
        size_t waiting = twi_take_count(&self->reader, count);
        if (self->reader.failed || twi_find_events(state, type->key)) {
            return twi_refuse_damaged("events");
        }
        TW_TRY(decode_event_run(self, type, count - waiting, false));
        TW_TRY(decode_event_run(self, type, waiting, true));
    }
    return TW_OK;
}

static tw_status decode_section(twi_decoder *self, uint64_t tag, unsigned parts) {
    switch (tag) {
    case TWI_SECTION_SETS:
        return self->with_rows ? twi_decode_sets(self) : twi_refuse_damaged("sections");
    case TWI_SECTION_INTERVALS:
        return parts & TWI_PART_PROCESSORS ? decode_intervals(self)
                                           : twi_refuse_damaged("sections");
    case TWI_SECTION_EVENTS:
        return decode_events(self);
    default:
        return tw_fail(TW_UNSUPPORTED,
                       "the saved state has a section %llu, which needs a newer Tickwood",
                       (unsigned long long)tag);
    }
}

static tw_status decode_sections(twi_decoder *self, unsigned parts) {
    uint64_t last = TWI_END_OF_SECTIONS;
    for (uint64_t tag; (tag = twi_take_varint(&self->reader)) != TWI_END_OF_SECTIONS; last = tag) {
        if (tag <= last || self->reader.failed) {
            return twi_refuse_damaged("sections");
        }
        TW_TRY(decode_section(self, tag, parts));
    }
    return TW_OK;
}

static tw_status decode_all(twi_decoder *self) {
    static tw_status (*const part_readers[])(twi_decoder *) = {
        decode_domain,    decode_seed,    decode_types,     decode_ids,
        decode_resources, decode_pending, decode_processors};
    unsigned parts = twi_take_u8(&self->reader);
    int64_t tick = self->world->state.tick = twi_take_zigzag(&self->reader);
    if (tick < 0 || tick > INT64_MAX / 2) {
        return twi_refuse_damaged("header");
    }
    for (size_t i = 0; i < TWI_LENGTH(part_readers) && !self->reader.failed; i++) {
        if (self->only_types && 1u << i > TWI_PART_TYPES) {
            return TW_OK;
        }
        if (parts >> i & 1) {
            TW_TRY(part_readers[i](self));
        }
    }
    if (self->with_rows && !self->reader.failed) {
        TW_TRY(twi_decode_rows(self));
    }
    if (parts & TWI_PART_SECTIONS && !self->reader.failed) {
        TW_TRY(decode_sections(self, parts));
    }
    if (self->reader.failed || self->reader.left > 0) {
        return twi_refuse_damaged("length");
    }
    return twi_check_sets_alive(self);
}

static tw_status run_decoder(twi_decoder self) {
    tw_world *world = self.world;
    tw_status status = decode_all(&self);
    TWI_ARRAY_FREE(twi_scratch(world), &self.types);
    TWI_ARRAY_FREE(twi_scratch(world), &self.values);
    TWI_ARRAY_FREE(twi_scratch(world), &self.arrivals);
    TWI_ARRAY_FREE(twi_scratch(world), &self.departed);
    twi_heap_drain(&world->heap);
    if (status != TW_OK && status != TW_NO_MEMORY && status != TW_CORRUPT &&
        status != TW_MISMATCH && status != TW_UNSUPPORTED) {
        return tw_fail(TW_CORRUPT, "the saved state is damaged: %s", tw_error());
    }
    return status;
}

tw_status twi_decode(tw_world *world, const void *bytes, size_t size, bool with_rows) {
    return run_decoder((twi_decoder){{bytes, size, false}, world, .with_rows = with_rows});
}

tw_status twi_load_types(tw_world *world, const void *bytes, size_t size) {
    return run_decoder((twi_decoder){{bytes, size, false}, world, .only_types = true});
}

/* The world's ids then start at the entity's, so its index has one record. */
tw_status twi_issue_alone(tw_world *world, tw_entity entity) {
    world->state.first_id = tw_entity_id(entity);
    world->state.issued = 1;
    return twi_make_records(world, 0, 1);
}
