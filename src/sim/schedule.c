#include "sim/schedule.h"

#include "base/hash.h"
#include "ecs/query/match.h"
#include "ecs/types/twin.h"
#include "sim/timeline.h"

static void drop_code(twi_pool *pool, void *object) {
    (void)pool;
    const tw_processor *processor = &((twi_code *)object)->processor;
    if (processor->release) {
        processor->release(processor->user);
    }
}

static size_t strings_size(const char *name, const char *source) {
    return strlen(name) + 1 + (source ? strlen(source) + 1 : 0);
}

/* Puts the name at `strings`, and returns where the source went. */
static const char *copy_strings(char *strings, const char *name, const char *source) {
    size_t name_size = strlen(name) + 1;
    memcpy(strings, name, name_size);
    return source ? memcpy(strings + name_size, source, strlen(source) + 1) : NULL;
}

static tw_status check_processor(const tw_processor *processor) {
    if (!processor || !processor->name || !*processor->name) {
        return tw_fail(TW_INVALID, "a processor needs a name");
    }
    if (strlen(processor->name) > TW_MAX_NAME) {
        return tw_fail(TW_LIMIT, "the processor name \"%.48s...\" is longer than %d bytes",
                       processor->name, TW_MAX_NAME);
    }
    if (!processor->run == !processor->run_world) {
        return tw_fail(TW_INVALID, "processor %s needs either `run` or `run_world`",
                       processor->name);
    }
    if (processor->query.changed_since) {
        return tw_fail(TW_INVALID, "processor %s cannot depend on another world", processor->name);
    }
    twi_term terms[TW_MAX_TERMS];
    return twi_read_terms(&processor->query, terms);
}

static tw_status adopt_terms(tw_world *world, twi_code *code) {
    tw_query *query = &code->processor.query;
    for (tw_term *term = query->terms; term != query->terms + query->term_count; term++) {
        TW_TRY(twi_define_value(world, &(tw_value){term->key, term->type, NULL}, &term->type));
        term->key = term->type->key;
        code->requires_sparse |= term->match == TW_ALL && twi_is_sparse(term->key);
        code->reads_events |= term->match == TW_EVENTS;
    }
    for (size_t i = 0; i < query->term_count; i++) {
        for (size_t j = 0; query->terms[i].match == TW_LOOKUP && j < query->term_count; j++) {
            code->looks_up = true;
            code->writes_what_it_looks_up |=
                query->terms[j].key == query->terms[i].key && query->terms[j].access == TW_WRITE;
        }
    }
    return TW_OK;
}

tw_status twi_code_new(tw_world *world, const tw_processor *processor, twi_code **made) {
    TW_TRY(check_processor(processor));
    size_t size = sizeof(twi_code) + strings_size(processor->name, processor->source);
    twi_code *code = twi_object_new(world->heap.pool, size, drop_code);
    if (!code) {
        return TW_NO_MEMORY;
    }
    code->processor = *processor;
    code->processor.release = NULL;
    code->processor.name = code->strings;
    code->processor.source = copy_strings(code->strings, processor->name, processor->source);
    tw_status status = adopt_terms(world, code);
    if (status == TW_MISMATCH && twi_take_up_storage_for(world, &processor->query)) {
        code->processor.query = processor->query;
        status = adopt_terms(world, code);
    }
    if (status != TW_OK) {
        twi_release(world->heap.pool, code);
        return status;
    }
    *made = code;
    return TW_OK;
}

static void drop_scheduled(twi_pool *pool, void *scheduled) {
    twi_release(pool, ((twi_scheduled *)scheduled)->code);
}

twi_scheduled *twi_scheduled_new(twi_pool *pool, const char *name, const char *source,
                                 int32_t priority, twi_code *code) {
    twi_scheduled *scheduled =
        twi_object_new(pool, sizeof *scheduled + strings_size(name, source), drop_scheduled);
    if (scheduled) {
        scheduled->code = twi_retain(code);
        scheduled->priority = priority;
        scheduled->interval = 1;
        scheduled->name_hash = twi_hash_string(name);
        scheduled->source = copy_strings(scheduled->name, name, source);
    }
    return scheduled;
}

const twi_scheduled *twi_find_scheduled(const twi_vector *schedule, const char *name, size_t *at) {
    for (*at = 0; *at < twi_vector_count(schedule); ++*at) {
        if (name && strcmp(twi_scheduled_at(schedule, *at)->name, name) == 0) {
            return twi_scheduled_at(schedule, *at);
        }
    }
    return NULL;
}

static bool same_source(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

static tw_status replace_at(twi_pool *pool, twi_state *state, size_t at, twi_code *code,
                            uint32_t interval, uint32_t offset) {
    const twi_scheduled *old = twi_scheduled_at(state->schedule, at);
    twi_scheduled *scheduled = twi_scheduled_new(pool, old->name, old->source, old->priority, code);
    if (!scheduled) {
        return TW_NO_MEMORY;
    }
    scheduled->interval = interval;
    scheduled->offset = offset;
    return twi_vector_replace(pool, &state->schedule, at, scheduled);
}

static tw_status bind_at(twi_pool *pool, twi_state *state, size_t at, twi_code *code) {
    const twi_scheduled *old = twi_scheduled_at(state->schedule, at);
    return replace_at(pool, state, at, code, old->interval, old->offset);
}

static tw_status insert(twi_pool *pool, twi_state *state, twi_code *code, int32_t priority) {
    size_t at = twi_vector_count(state->schedule);
    if (at == TW_MAX_PROCESSORS) {
        return tw_fail(TW_LIMIT, "a world has at most %d processors", TW_MAX_PROCESSORS);
    }
    while (at > 0 && twi_scheduled_at(state->schedule, at - 1)->priority > priority) {
        at--;
    }
    const tw_processor *processor = &code->processor;
    twi_scheduled *scheduled =
        twi_scheduled_new(pool, processor->name, processor->source, priority, code);
    return scheduled ? twi_vector_insert(pool, &state->schedule, at, scheduled) : TW_NO_MEMORY;
}

/* Binds the scheduled processor of that name, or else adds one if there is a priority. */
static tw_status install(tw_world *world, const tw_processor *processor, const int32_t *priority) {
    TW_TRY(twi_check_writable(world));
    TW_TRY(check_processor(processor));
    size_t at;
    const twi_scheduled *scheduled =
        twi_find_scheduled(world->state.schedule, processor->name, &at);
    if (scheduled && scheduled->code && priority) {
        return tw_fail(TW_EXISTS, "the world has a processor named %s already", scheduled->name);
    }
    if (!scheduled && !priority) {
        return tw_fail(TW_NOT_FOUND, "the world has no processor named %s", processor->name);
    }
    twi_code *code;
    TW_TRY(twi_code_new(world, processor, &code));
    twi_pool *pool = world->heap.pool;
    tw_status status = scheduled ? bind_at(pool, &world->state, at, code)
                                 : insert(pool, &world->state, code, *priority);
    if (status == TW_OK) {
        code->processor.release = processor->release;
        world->brief_below = 0;
    }
    twi_release(pool, code);
    return status;
}

tw_status tw_add_processor_from(tw_world *world, const tw_processor *processor, int32_t priority) {
    return install(world, processor, &priority);
}

tw_status tw_bind_processor(tw_world *world, const tw_processor *processor) {
    return install(world, processor, NULL);
}

static tw_status find_to_change(tw_world *world, const char *name, size_t *at) {
    TW_TRY(twi_check_writable(world));
    if (!twi_find_scheduled(world->state.schedule, name, at)) {
        return tw_fail(TW_NOT_FOUND, "the world has no processor named %s", name ? name : "NULL");
    }
    return TW_OK;
}

tw_status tw_remove_processor(tw_world *world, const char *name) {
    size_t at;
    TW_TRY(find_to_change(world, name, &at));
    return twi_vector_remove(world->heap.pool, &world->state.schedule, at);
}

tw_status(tw_set_interval)(tw_world *world, const char *name, uint32_t interval, uint32_t offset) {
    size_t at;
    TW_TRY(find_to_change(world, name, &at));
    if (offset >= interval) {
        return tw_fail(TW_INVALID,
                       "processor %s needs an interval of at least 1, and an offset below it",
                       name);
    }
    twi_code *code = twi_scheduled_at(world->state.schedule, at)->code;
    world->brief_below = 0;
    return replace_at(world->heap.pool, &world->state, at, code, interval, offset);
}

tw_status twi_rebind(twi_pool *pool, twi_state *state, const twi_vector *bound) {
    for (size_t i = 0; i < twi_vector_count(state->schedule); i++) {
        const twi_scheduled *scheduled = twi_scheduled_at(state->schedule, i);
        size_t at;
        const twi_scheduled *namesake =
            scheduled->code ? NULL : twi_find_scheduled(bound, scheduled->name, &at);
        if (namesake && namesake->code && same_source(scheduled->source, namesake->source)) {
            TW_TRY(bind_at(pool, state, i, namesake->code));
        }
    }
    return TW_OK;
}

static tw_status bind_by_host(tw_world *world, const twi_scheduled *scheduled) {
    const tw_host *host = tw_get_host(world);
    if (host->bind) {
        TW_TRY(host->bind(world, scheduled->name, scheduled->source, host->user));
    }
    size_t at;
    const twi_scheduled *now = twi_find_scheduled(world->state.schedule, scheduled->name, &at);
    if (now && !now->code) {
        return tw_fail(TW_NOT_FOUND, "the code of processor %s is missing; add or bind it",
                       now->name);
    }
    return TW_OK;
}

tw_status twi_bind_all(tw_world *world) {
    for (size_t i = 0; i < twi_vector_count(world->state.schedule); i++) {
        twi_scheduled *scheduled = twi_scheduled_at(world->state.schedule, i);
        if (!scheduled->code) {
            tw_status status = bind_by_host(world, twi_retain(scheduled));
            twi_release(world->heap.pool, scheduled);
            TW_TRY(status);
        }
    }
    return TW_OK;
}

size_t tw_list_processors(const tw_world *world, tw_processor_info *infos, size_t capacity) {
    size_t count = twi_vector_count(world->state.schedule);
    for (size_t i = 0; i < twi_min(count, capacity); i++) {
        const twi_scheduled *scheduled = twi_scheduled_at(world->state.schedule, i);
        const twi_timing *timing = twi_find_timing(world, scheduled->name_hash);
        infos[i] = (tw_processor_info){.name = scheduled->name,
                                       .source = scheduled->source,
                                       .priority = scheduled->priority,
                                       .code = scheduled->code ? &scheduled->code->processor : NULL,
                                       .calls = timing ? timing->calls : 0,
                                       .nanoseconds = timing ? timing->nanoseconds : 0,
                                       .interval = scheduled->interval,
                                       .offset = scheduled->offset};
    }
    return count;
}
