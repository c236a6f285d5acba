#include "model/networks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/interrupt.h"
#include "ecs/entity/network.h"
#include "ecs/query/match.h"
#include "model/generators.h"
#include "model/rules.h"
#include "model/schema.h"

/* ---- Declaring ---- */

static tw_status check_network(const tw_world *world, const char *name, const json_t *network) {
    static const char *const keys[] = {"description", "directed", "fields", NULL};
    const json_t *fields = NULL;
    if (tw_find_type(world, name)) {
        return tw_fail(TW_INVALID, "a component has that name; give the network another");
    }
    if (json_is_null(network)) {
        return TW_OK;
    }
    TW_TRY(twi_json_check_keys(network, keys));
    const json_t *directed = json_object_get(network, "directed");
    if (directed && !json_is_boolean(directed)) {
        tw_fail(TW_INVALID, "\"directed\" must be true or false, not %s", twi_json_kind(directed));
        return twi_in_member(TW_INVALID, "directed");
    }
    TW_TRY(twi_json_object(network, "fields", false, &fields));
    TWI_JSON_EACH(fields, member) {
        const char *field = json_object_iter_key(member);
        if (twi_compare_names(field, "source") == 0 || twi_compare_names(field, "target") == 0) {
            tw_fail(TW_INVALID, "every link has a %s already; give the field another name", field);
            return twi_in_member(twi_in_member(TW_INVALID, field), "fields");
        }
    }
    return TW_OK;
}

static tw_status define_network(tw_world *world, const char *name, const json_t *network) {
    TW_TRY(twi_at(check_network(world, name, network), "networks.%.100s", name));
    const json_t *fields = json_object_get(network, "fields");
    tw_status status =
        twi_define_component(world, "networks.", name, fields ? fields : json_null(), false);
    return twi_in_member(status, "fields");
}

tw_status twi_define_networks(tw_world *world, const json_t *networks) {
    if (json_object_size(networks) > 0) {
        TW_TRY(tw_define(world, TW_TYPE(TwLink), NULL));
    }
    TWI_JSON_EACH(networks, member) {
        const char *name = json_object_iter_key(member);
        TW_TRY(twi_in_member(define_network(world, name, json_object_iter_value(member)), name));
    }
    return TW_OK;
}

static bool is_directed(const json_t *network) {
    return json_is_true(json_object_get(network, "directed"));
}

void twi_declare_networks(const json_t *outline, twi_writer *declarations) {
    TWI_JSON_EACH(json_object_get(outline, "networks"), member) {
        twi_print(declarations, "network %s%s\n", json_object_iter_key(member),
                  is_directed(json_object_iter_value(member)) ? " directed" : "");
    }
}

bool twi_is_of_networks(const json_t *outline, const tw_type *type) {
    const json_t *networks = json_object_get(outline, "networks");
    return json_object_get(networks, type->name) ||
           (json_object_size(networks) > 0 && type->key == TW_KEY(TwLink));
}

/* ---- Generating ---- */

typedef struct generation {
    tw_world *world;
    const twi_model *model;
    const tw_type *network;
    bool is_directed;
    tw_bytes nodes; /* handles, in order */
    twi_graph graph;
} generation;

/* Evaluates the member `key`, which must be a number from 0 to `most`. `why` explains that. */
static tw_status read_setting(const generation *job, const json_t *settings, const char *key,
                              double most, const char *why, double *value) {
    char number[TWI_NUMBER_TEXT];
    const char *text;
    TW_TRY(twi_expression_text(json_object_get(settings, key), key, number, &text));
    if (!text) {
        return tw_fail(TW_INVALID, "\"%s\" is missing", key);
    }
    tw_expr *expr;
    tw_expr_value result = {0};
    tw_status status = tw_expr_compile(job->world, text, TW_EXPR_SCALAR, &job->model->space, &expr);
    if (status == TW_OK) {
        status = tw_expr_evaluate(expr, job->world, &result);
        tw_expr_destroy(&expr);
    }
    if (status == TW_OK && !(result.number >= 0 && result.number <= most)) {
        status = tw_fail(TW_INVALID, "%g is not from 0 to %.0f%s", result.number, most, why);
    }
    *value = result.number;
    return twi_at_member(status, key);
}

static tw_status read_degree(const generation *job, const json_t *settings, const char *key,
                             double *value) {
    return read_setting(job, settings, key, fmax(job->graph.nodes - 1.0, 0),
                        ", the number of other nodes", value);
}

static tw_status make_random(generation *job, const json_t *settings) {
    static const char *const keys[] = {"chance", "degree", NULL};
    double chance = 0;
    TW_TRY(twi_json_check_keys(settings, keys));
    if (json_object_size(settings) != 1) {
        return tw_fail(TW_INVALID, "give either \"chance\" or \"degree\"");
    }
    if (json_object_get(settings, "chance")) {
        /* As in chance(), more than 1 is certain. */
        TW_TRY(read_setting(job, settings, "chance", INFINITY, "", &chance));
    } else {
        TW_TRY(read_degree(job, settings, "degree", &chance));
        chance /= fmax(job->graph.nodes - 1.0, 1);
    }
    return twi_generate_random(&job->graph, fmin(chance, 1), job->is_directed);
}

static tw_status make_small_world(generation *job, const json_t *settings) {
    static const char *const keys[] = {"degree", "rewire", NULL};
    double degree = 0, rewire = 0;
    TW_TRY(twi_json_check_keys(settings, keys));
    TW_TRY(read_degree(job, settings, "degree", &degree));
    TW_TRY(read_setting(job, settings, "rewire", 1, "", &rewire));
    if (fmod(degree, 2) != 0) {
        tw_fail(TW_INVALID, "%g is not even; a node has as many links to either side", degree);
        return twi_at_member(TW_INVALID, "degree");
    }
    return twi_generate_small_world(&job->graph, (uint32_t)degree, rewire);
}

static tw_status make_scale_free(generation *job, const json_t *settings) {
    static const char *const keys[] = {"links", NULL};
    double links = 0;
    TW_TRY(twi_json_check_keys(settings, keys));
    TW_TRY(read_degree(job, settings, "links", &links));
    if (floor(links) != links) {
        return twi_at_member(tw_fail(TW_INVALID, "%g is not a whole number", links), "links");
    }
    return links > 0 ? twi_generate_scale_free(&job->graph, (uint32_t)links) : TW_OK;
}

static const struct {
    const char *name;
    tw_status (*make)(generation *job, const json_t *settings);
} generators[] = {
    {"random", make_random}, {"small_world", make_small_world}, {"scale_free", make_scale_free}};

static tw_status find_network(generation *job, const json_t *json) {
    const json_t *networks = json_object_get(job->model->outline, "networks");
    twi_nearest nearest = {0};
    TW_TRY(twi_json_text(json, "network", true, &nearest.wanted));
    TWI_JSON_EACH(networks, member) {
        twi_nearest_offer(&nearest, json_object_iter_key(member));
    }
    const json_t *network = json_object_get(networks, nearest.wanted);
    if (!network) {
        return twi_in_member(twi_fail_unknown(TW_INVALID, "network", &nearest), "network");
    }
    job->network = tw_find_type(job->world, nearest.wanted);
    job->is_directed = is_directed(network);
    return TW_OK;
}

static tw_status find_nodes(generation *job, const json_t *json) {
    const char *among;
    tw_expr *filter;
    TW_TRY(twi_json_text(json, "among", true, &among));
    TW_TRY(twi_at_member(
        tw_expr_compile(job->world, among, TW_EXPR_FILTER, &job->model->space, &filter), "among"));
    tw_status status = tw_expr_select(filter, job->world, NULL, &job->nodes);
    tw_expr_destroy(&filter);
    job->graph.nodes = (uint32_t)(job->nodes.size / sizeof(tw_entity));
    const tw_entity *nodes = (const tw_entity *)(void *)job->nodes.data;
    size_t ordered = 1;
    while (ordered < job->graph.nodes && nodes[ordered - 1] < nodes[ordered]) {
        ordered++;
    }
    if (ordered < job->graph.nodes) {
        qsort(job->nodes.data, job->graph.nodes, sizeof *nodes, twi_compare_u64);
    }
    return status;
}

static tw_status spawn_links(const generation *job) {
    const tw_entity *nodes = (const tw_entity *)(void *)job->nodes.data;
    tw_query query;
    size_t earlier;
    TW_TRY(twi_query_holders(&query, job->network, TW_FILTER));
    TW_TRY(tw_count(job->world, &query, &earlier));
    twi_ways ways = job->is_directed ? TWI_OUTGOING : TWI_BOTH_WAYS;
    for (size_t i = 0; i < job->graph.edges.count; i++) {
        twi_edge edge = job->graph.edges.items[i];
        TwLink ends = {nodes[edge.source], nodes[edge.target], false};
        tw_value values[] = {TW_VALUE(TwLink, &ends), {job->network->key, job->network, NULL}};
        TW_TRY(twi_check_interrupt_at(i));
        if (!earlier || !twi_find_link(job->world, values[1].key, ends.source, ways, ends.target)) {
            TW_TRY(tw_spawn_values(job->world, NULL, values, 2));
        }
    }
    return TW_OK;
}

static tw_status generate(generation *job, const json_t *json) {
    static const char *const keys[] = {"description", "network",    "among", "random",
                                       "small_world", "scale_free", NULL};
    size_t chosen = 0, given = 0;
    TW_TRY(twi_json_check_keys(json, keys));
    TW_TRY(find_network(job, json));
    for (size_t i = 0; i < TWI_LENGTH(generators); i++) {
        if (json_object_get(json, generators[i].name)) {
            chosen = i;
            given++;
        }
    }
    if (given != 1) {
        return tw_fail(TW_INVALID,
                       "give one of \"random\", \"small_world\", \"scale_free\" and \"file\"");
    }
    TW_TRY(find_nodes(job, json));
    const char *name = generators[chosen].name;
    TW_TRY(twi_at_member(generators[chosen].make(job, json_object_get(json, name)), name));
    return spawn_links(job);
}

tw_status twi_generate_network(tw_world *world, const twi_model *model, const json_t *json,
                               size_t index) {
    char stream[TW_MAX_NAME];
    snprintf(stream, sizeof stream, "network %zu", index); /* no processor's name has a space */
    const tw_allocator *allocator = tw_world_allocator(world);
    generation job = {.world = world,
                      .model = model,
                      .nodes.allocator = allocator,
                      .graph = {allocator, tw_rng_for(tw_stream(world, stream), 0), 0, {0}}};
    tw_status status = generate(&job, json);
    tw_bytes_free(&job.nodes);
    TWI_ARRAY_FREE(allocator, &job.graph.edges);
    return status;
}

tw_status twi_generator_reads(const tw_world *world, const twi_model *model, const json_t *json,
                              twi_field_set *params) {
    for (size_t i = 0; i < TWI_LENGTH(generators); i++) {
        TWI_JSON_EACH(json_object_get(json, generators[i].name), member) {
            const char *text = json_string_value(json_object_iter_value(member));
            TW_TRY(twi_text_reads(world, text, TW_EXPR_SCALAR, &model->space, params));
        }
    }
    const char *among = json_string_value(json_object_get(json, "among"));
    return twi_text_reads(world, among, TW_EXPR_FILTER, &model->space, params);
}
