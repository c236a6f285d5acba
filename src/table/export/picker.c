#include "table/export/picker.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/error.h"
#include "ecs/query/match.h"
#include "format/names.h"
#include "tickwood/interrupt.h"
#include "tickwood/state.h"

bool twi_next_listed_name(const char **list, char *name, size_t size) {
    const char *start = *list ? *list + strspn(*list, ", ") : "";
    size_t length = strcspn(start, ",");
    *list = start + length;
    while (length > 0 && start[length - 1] == ' ') {
        length--;
    }
    length = twi_min(length, size - 1);
    memcpy(name, start, length);
    name[length] = '\0';
    twi_utf8_repair(name, length);
    return length > 0;
}

/* ---- Opening ---- */

static tw_status check_tick(const tw_source *source, int64_t tick) {
    if (tick < source->first || tick > source->last) {
        return tw_fail(TW_NOT_FOUND, "no tick %" PRId64 ": the ticks are %" PRId64 " to %" PRId64,
                       tick, source->first, source->last);
    }
    return TW_OK;
}

static tw_status settle_range(twi_picker *picker, const tw_selection *selection) {
    const tw_source *source = &picker->source;
    if (!source->read) {
        return tw_fail(TW_INVALID, "the source is empty, or an earlier call took it");
    }
    if (source->last < source->first) {
        return tw_fail(TW_NOT_FOUND, "the world has no past ticks");
    }
    if (selection->every < 0) {
        return tw_fail(TW_INVALID, "every is %" PRId64 ", but must be 1 or more", selection->every);
    }
    int64_t last = selection->has_to ? selection->to : source->last;
    int64_t first = source->first < 0 && last >= 0 ? 0 : source->first;
    first = selection->has_from ? selection->from : first;
    TW_TRY(check_tick(source, first));
    TW_TRY(check_tick(source, last));
    if (first > last) {
        return tw_fail(TW_INVALID, "the range runs backwards, from %" PRId64 " to %" PRId64, first,
                       last);
    }
    picker->range = (twi_tick_walk){first, last, selection->every ? (uint64_t)selection->every : 1,
                                    source->skip, source->user};
    return twi_first_in_range(&picker->range, &picker->first);
}

/* If the range ends in dropped ticks, the one after them has the types. */
static tw_status read_newest(twi_picker *picker) {
    const twi_tick_walk *range = &picker->range;
    int64_t tick = range->to - (range->to - range->from) % (int64_t)range->every;
    if (range->skip) {
        TW_TRY(range->skip(range->user, &tick));
    }
    picker->newest_tick = tick <= picker->source.last ? tick : picker->first;
    return picker->source.read(picker->source.user, picker->newest_tick, &picker->newest);
}

static tw_status add_terms(twi_picker *picker, const char *list, tw_match match) {
    char name[2 * TW_MAX_NAME];
    while (twi_next_listed_name(&list, name, sizeof name)) {
        const tw_type *type = NULL;
        TW_TRY(twi_component_named(picker->newest, name, &type));
        if (picker->term_count == TW_MAX_TERMS) {
            return tw_fail(TW_LIMIT, "a query names at most %d components", TW_MAX_TERMS);
        }
        twi_report_term *term = &picker->terms[picker->term_count++];
        memcpy(term->component, type->name, strlen(type->name) + 1);
        term->match = match;
    }
    return TW_OK;
}

/* The filter may have to be compiled again, after the caller's strings are gone. */
static tw_status keep_texts(twi_picker *picker, const tw_selection *selection) {
    tw_expr_space *space = &picker->space;
    *space = selection->space ? *selection->space : (tw_expr_space){0};
    picker->where = selection->where;
    const char **texts[] = {&picker->where, &space->x,      &space->y,
                            &space->width,  &space->height, &space->declarations};
    size_t starts[TWI_LENGTH(texts)];
    for (size_t i = 0; i < TWI_LENGTH(texts); i++) {
        starts[i] = picker->texts.size;
        TW_TRY(tw_bytes_append(&picker->texts, *texts[i], *texts[i] ? strlen(*texts[i]) + 1 : 0));
    }
    for (size_t i = 0; i < TWI_LENGTH(texts); i++) {
        *texts[i] = *texts[i] ? (const char *)picker->texts.data + starts[i] : NULL;
    }
    return TW_OK;
}

static tw_status compile(const twi_picker *picker, const tw_world *world, tw_expr **filter) {
    return tw_expr_compile(world, picker->where, TW_EXPR_FILTER, &picker->space, filter);
}

/* A filter may look at any entity and any column. */
tw_status twi_picker_narrow(twi_picker *picker, const char *columns) {
    const tw_source *source = &picker->source;
    return source->narrow && !picker->filter ? source->narrow(source->user, picker->only, columns)
                                             : TW_OK;
}

tw_status twi_picker_open(twi_picker *picker, tw_source *source, const tw_selection *selection) {
    picker->source = *source;
    *source = (tw_source){0};
    picker->only = selection->entity;
    bool has_filter = selection->where && *selection->where;
    TW_TRY(settle_range(picker, selection));
    if (!has_filter) {
        TW_TRY(twi_picker_narrow(picker, NULL));
    }
    TW_TRY(read_newest(picker));
    TW_TRY(add_terms(picker, selection->with, TW_ALL));
    TW_TRY(add_terms(picker, selection->any, TW_ANY));
    TW_TRY(add_terms(picker, selection->without, TW_NONE));
    if (!has_filter) {
        return TW_OK;
    }
    TW_TRY(keep_texts(picker, selection));
    return compile(picker, picker->newest, &picker->filter);
}

void twi_picker_close(twi_picker *picker) {
    tw_expr_destroy(&picker->filter);
    tw_expr_destroy(&picker->older_filter);
    tw_destroy(&picker->older_reference);
    tw_destroy(&picker->world);
    tw_destroy(&picker->newest);
    tw_bytes_free(&picker->texts);
    tw_bytes_free(&picker->entities);
    tw_bytes_free(&picker->spare);
    tw_source_release(&picker->source);
}

/* ---- One tick ---- */

/* An early tick may lack types that are named; `possible` says whether anything can match. */
static tw_status build_query(const twi_picker *picker, const tw_world *world, tw_query *query,
                             bool *possible) {
    bool wants_any = false;
    bool knows_any = false;
    bool knows_all = true;
    for (size_t i = 0; i < picker->term_count; i++) {
        const twi_report_term *term = &picker->terms[i];
        const tw_type *type = tw_find_type(world, term->component);
        wants_any |= term->match == TW_ANY;
        knows_any |= term->match == TW_ANY && type;
        knows_all &= term->match != TW_ALL || type;
        if (type) {
            TW_TRY(tw_query_add(query, type, term->match, TW_FILTER));
        }
    }
    *possible = knows_all && wants_any == knows_any;
    bool takes_all = picker->term_count == 0 && !picker->filter;
    return takes_all ? twi_include_dormant(query) : TW_OK;
}

/* NULL where the text names what an older tick lacks. */
static tw_status find_filter(twi_picker *picker, const tw_expr **filter) {
    *filter = picker->filter;
    uint64_t types = tw_schema_hash(picker->world);
    if (types == tw_schema_hash(picker->newest)) {
        return TW_OK;
    }
    if (!picker->older_reference || types != tw_schema_hash(picker->older_reference)) {
        tw_expr_destroy(&picker->older_filter);
        tw_destroy(&picker->older_reference);
        TW_TRY(tw_snapshot(picker->world, &picker->older_reference));
        tw_status status = compile(picker, picker->world, &picker->older_filter);
        if (status != TW_OK && status != TW_INVALID) {
            return status;
        }
    }
    *filter = picker->older_filter;
    return TW_OK;
}

/* A type that cannot be brought up to date stays, and fails only a filter that reads it. */
static tw_status add_later_fields(tw_world *world, const tw_world *newest) {
    for (size_t i = 0; i < tw_type_count(newest); i++) {
        const tw_type *type = tw_type_at(newest, i), *older = tw_find_type(world, type->name);
        if (older && older->key != type->key) {
            tw_status status = tw_upgrade(world, type);
            if (twi_is_temporary(status)) {
                return status;
            }
        }
    }
    return TW_OK;
}

/* The newest filter finds no later component in an older tick, and a later field at its default. */
static tw_status filter_as_newest(twi_picker *picker) {
    tw_world *copy = NULL;
    TW_TRY(tw_fork(picker->world, NULL, &copy));
    tw_query query = {0};
    bool possible = false;
    tw_status status = add_later_fields(copy, picker->newest);
    if (status == TW_OK) {
        status = build_query(picker, copy, &query, &possible);
    }
    if (status == TW_OK) {
        status = tw_expr_select(picker->filter, copy, &query, &picker->entities);
    }
    tw_destroy(&copy);
    return status;
}

static tw_status resize(tw_bytes *entities, size_t count) {
    return twi_refill(entities, count * sizeof(tw_entity)) ? TW_OK : TW_NO_MEMORY;
}

static tw_entity *handles(const tw_bytes *entities) {
    return (void *)entities->data;
}

static size_t match_count(const twi_picker *picker) {
    return picker->entities.size / sizeof(tw_entity);
}

static tw_status find_matches(twi_picker *picker) {
    if (picker->only && !tw_alive(picker->world, picker->only)) {
        return TW_OK;
    }
    if (picker->only && picker->term_count == 0 && !picker->filter) {
        return tw_bytes_append(&picker->entities, &picker->only, sizeof picker->only);
    }
    tw_query query = {0};
    bool possible = false;
    TW_TRY(build_query(picker, picker->world, &query, &possible));
    if (!possible) {
        return TW_OK;
    }
    if (picker->filter) {
        const tw_expr *filter = NULL;
        TW_TRY(find_filter(picker, &filter));
        return filter ? tw_expr_select(filter, picker->world, &query, &picker->entities)
                      : filter_as_newest(picker);
    }
    size_t count = 0;
    TW_TRY(tw_count(picker->world, &query, &count));
    TW_TRY(resize(&picker->entities, count));
    return tw_list_entities(picker->world, &query, handles(&picker->entities), count, &count);
}

static void keep_only(twi_picker *picker) {
    size_t count = match_count(picker);
    picker->entities.size = 0;
    for (size_t i = 0; i < count; i++) {
        if (handles(&picker->entities)[i] == picker->only) {
            handles(&picker->entities)[0] = picker->only;
            picker->entities.size = sizeof(tw_entity);
        }
    }
}

/* One pass of a radix sort. */
static void sort_by_byte(const tw_entity *from, tw_entity *to, size_t count, unsigned shift) {
    size_t starts[UINT8_MAX + 2] = {0};
    for (size_t i = 0; i < count; i++) {
        starts[(uint8_t)(from[i] >> shift) + 1]++;
    }
    for (size_t byte = 1; byte <= UINT8_MAX; byte++) {
        starts[byte] += starts[byte - 1];
    }
    for (size_t i = 0; i < count; i++) {
        to[starts[(uint8_t)(from[i] >> shift)]++] = from[i];
    }
}

static tw_status sort_matches(twi_picker *picker) {
    const tw_entity *entities = handles(&picker->entities);
    size_t count = match_count(picker);
    bool sorted = true;
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++) {
        sorted &= entities[i - 1] < entities[i];
        varying |= entities[i - 1] ^ entities[i];
    }
    for (unsigned shift = 0; !sorted && shift < 64; shift += 8) {
        if ((uint8_t)(varying >> shift) != 0) {
            TW_TRY(tw_check_interrupt());
            TW_TRY(resize(&picker->spare, count));
            tw_bytes from = picker->entities;
            sort_by_byte(handles(&from), handles(&picker->spare), count, shift);
            picker->entities = picker->spare;
            picker->spare = from;
        }
    }
    return TW_OK;
}

tw_status twi_picker_visit(twi_picker *picker, int64_t tick, bool sorted) {
    TW_TRY(tw_check_interrupt());
    picker->entities.size = 0;
    picker->taken = 0;
    picker->tick = tick;
    tw_destroy(&picker->world);
    if (tick == picker->newest_tick) {
        TW_TRY(tw_snapshot(picker->newest, &picker->world));
    } else {
        TW_TRY(picker->source.read(picker->source.user, tick, &picker->world));
    }
    TW_TRY(find_matches(picker));
    if (picker->only) {
        keep_only(picker);
    }
    return sorted ? sort_matches(picker) : TW_OK;
}

bool twi_picker_take(twi_picker *picker, size_t most, twi_picked *picked) {
    most = twi_min(most, match_count(picker) - picker->taken);
    if (most == 0) {
        return false;
    }
    const tw_entity *wanted = handles(&picker->entities) + picker->taken;
    size_t row = 0;
    const tw_archetype *archetype = tw_archetype_of(picker->world, *wanted, &row);
    size_t chunk_rows = tw_archetype_chunk_rows(archetype);
    size_t in_chunk = row & (chunk_rows - 1);
    const tw_entity *lying = tw_archetype_entities(archetype, row / chunk_rows) + in_chunk;
    most = twi_min(most, twi_min(chunk_rows - in_chunk, tw_archetype_rows(archetype) - row));

    size_t count = 1;
    while (count < most && lying[count] == wanted[count]) {
        count++;
    }
    picker->taken += count;
    *picked = (twi_picked){archetype, wanted, row, count};
    return true;
}
