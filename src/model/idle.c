#include "model/idle.h"

#include "base/error.h"
#include "ecs/query/match.h"
#include "expr/cells/layers.h"
#include "model/networks.h"
#include "model/rules.h"

typedef struct started_model {
    const tw_world *world;
    twi_model model;
    tw_processor_info *processors;
    size_t processor_count;
} started_model;

/* `type` may be NULL, for all entities. The dormant count, since they may wake. */
static tw_status count_holders(const tw_world *world, const tw_type *type, tw_match match,
                               size_t *count) {
    tw_query query = {0};
    if (type) {
        TW_TRY(tw_query_add(&query, type, match, TW_FILTER));
    }
    TW_TRY(twi_include_dormant(&query));
    return tw_count(world, &query, count);
}

/* Links are left out, since a network may well start empty. */
static tw_status is_to_be_had(const started_model *start, const tw_type *type, bool *found) {
    size_t holders;
    TW_TRY(count_holders(start->world, type, TW_ALL, &holders));
    *found = holders > 0 || twi_is_of_networks(start->model.outline, type);
    for (size_t i = 0; !*found && i < start->processor_count; i++) {
        *found = twi_processor_may_give(start->processors[i].code, type);
    }
    const json_t *spawn = json_object_get(start->model.outline, "spawn");
    for (size_t i = 0; !*found && i < json_array_size(spawn); i++) {
        const json_t *item = json_array_get(spawn, i);
        if (!json_object_get(item, "file") && !json_object_get(item, "network")) {
            TW_TRY(twi_spawn_rule_may_give(start->world, &start->model, item, type, found));
        }
    }
    return TW_OK;
}

static tw_status warn_of_first(const started_model *start, tw_bytes *warning) {
    for (size_t i = 0; i < start->processor_count; i++) {
        const tw_processor *code = start->processors[i].code;
        for (size_t t = 0; code && t < code->query.term_count; t++) {
            const tw_term *term = &code->query.terms[t];
            bool found = true;
            if (term->match == TW_ALL && term->type) {
                TW_TRY(is_to_be_had(start, term->type, &found));
            }
            if (!found) {
                twi_writer writer = {.bytes = warning};
                size_t size = warning->size;
                twi_print(&writer,
                          "processor \"%s\" runs on no entity, because it needs %s, which none has "
                          "and no rule gives; a spawn rule gives the components in its \"with\" "
                          "and those whose fields it names",
                          start->processors[i].name, term->type->name);
                return twi_end_json(&writer, size);
            }
        }
    }
    return TW_OK;
}

tw_status twi_warn_of_idle(const tw_world *world, tw_bytes *warning) {
    started_model start = {.world = world, .processor_count = tw_list_processors(world, NULL, 0)};
    size_t agents, size = start.processor_count * sizeof *start.processors;
    TW_TRY(count_holders(world, twi_cell_type(world), TW_NONE, &agents));
    if (agents == 0 || size == 0) {
        return TW_OK;
    }
    start.processors = twi_alloc(NULL, size);
    tw_status status = start.processors ? twi_read_model(world, &start.model) : TW_NO_MEMORY;
    if (status == TW_OK && json_object_get(start.model.outline, "spawn")) {
        tw_list_processors(world, start.processors, start.processor_count);
        status = warn_of_first(&start, warning);
    }
    json_decref(start.model.outline);
    twi_free(NULL, start.processors, size);
    return status;
}
