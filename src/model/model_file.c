/* Starting a world from a model file. Each part is checked by carrying it out. */
#include "base/error.h"
#include "format/values.h"
#include "model/files.h"
#include "model/grid.h"
#include "model/layers.h"
#include "model/metrics.h"
#include "model/model_text.h"
#include "model/networks.h"
#include "model/params.h"
#include "model/rules.h"
#include "model/schema.h"
#include "model/tables.h"
#include "model/view.h"
#include "tickwood/interrupt.h"

/* The width and the height become text, as the expression language takes them. */
static tw_status tidy_space(json_t *space) {
    static const char *const keys[] = {"x", "y", "width", "height", NULL};
    const char *coordinate;
    TW_TRY(twi_json_check_keys(space, keys));
    TW_TRY(twi_json_text(space, "x", true, &coordinate));
    TW_TRY(twi_json_text(space, "y", true, &coordinate));
    if (!json_object_get(space, "width") != !json_object_get(space, "height")) {
        tw_fail(TW_INVALID, "give both \"width\" and \"height\", or neither");
        return twi_in_member(TW_INVALID, json_object_get(space, "width") ? "width" : "height");
    }
    TWI_JSON_EACH(space, member) {
        char number[TWI_NUMBER_TEXT];
        const char *text;
        TW_TRY(twi_expression_text(json_object_iter_value(member), json_object_iter_key(member),
                                   number, &text));
        if (json_object_iter_set_new(space, member, json_string(text)) != 0) {
            return twi_no_memory();
        }
    }
    return TW_OK;
}

static tw_status check_metric_names(const json_t *metrics) {
    TWI_JSON_EACH(metrics, member) {
        const char *name = json_object_iter_key(member), *text;
        TW_TRY(twi_json_text(metrics, name, true, &text));
        if (!name[0] || twi_is_among(name, strlen(name), " tick seed ")) {
            return twi_in_member(tw_fail(TW_INVALID, "a metric cannot be called \"%s\"", name),
                                 name);
        }
    }
    return TW_OK;
}

/* Tells the expression language what the model has beside components. */
static tw_status write_declarations(json_t *outline) {
    tw_bytes text = {0};
    twi_writer lines = {.bytes = &text};
    tw_status status = twi_declare_grid(outline, &lines);
    twi_declare_networks(outline, &lines);
    if (status == TW_OK) {
        status = lines.status;
    }
    if (status == TW_OK && text.size > 0 &&
        json_object_set_new(outline, "declarations",
                            json_stringn((const char *)text.data, text.size)) != 0) {
        status = twi_no_memory();
    }
    tw_bytes_free(&text);
    return status;
}

static tw_status fill_outline(const tw_world *world, json_t *file, json_t *outline) {
    static const char *const keys[] = {"description", "space",   "grid", "layers",
                                       "spawn",       "metrics", "view", "networks"};
    for (size_t i = 0; i < TWI_LENGTH(keys); i++) {
        json_t *part = json_object_get(file, keys[i]);
        if (part && !json_is_null(part) && json_object_set(outline, keys[i], part) != 0) {
            return twi_no_memory();
        }
    }
    json_t *space = json_object_get(outline, "space");
    TW_TRY(twi_at_member(check_metric_names(json_object_get(outline, "metrics")), "metrics"));
    if (space) {
        TW_TRY(twi_at_member(tidy_space(space), "space"));
    }
    TW_TRY(write_declarations(outline));
    return twi_in_member(twi_tidy_view(world, outline), "view");
}

static tw_status define_types(tw_world *world, const json_t *file) {
    TW_TRY(twi_in_member(twi_define_params(world, json_object_get(file, "params")), "params"));
    TW_TRY(twi_define_components(world, file));
    TW_TRY(twi_in_member(twi_define_resources(world, json_object_get(file, "resources")),
                         "resources"));
    return twi_in_member(twi_define_networks(world, json_object_get(file, "networks")), "networks");
}

/* The language looks at a space only where it is used, but a wrong one should show at once. */
static tw_status check_expressions(const tw_world *world, const twi_model *model) {
    bool has_grid = json_object_get(model->outline, "grid") != NULL;
    if (has_grid) {
        int64_t size[2];
        TW_TRY(twi_measure_grid(world, model, size));
    }
    if (model->space.x) {
        tw_expr *probe;
        TW_TRY(twi_at_member(tw_expr_compile(world, "count(true within 1) > 0", TW_EXPR_FILTER,
                                             &model->space, &probe),
                             has_grid ? "grid" : "space"));
        tw_expr_destroy(&probe);
    }
    tw_metrics *metrics;
    TW_TRY(twi_in_member(twi_create_metrics(world, model, NULL, 0, &metrics), "metrics"));
    tw_metrics_destroy(&metrics);
    return TW_OK;
}

static tw_status check_top_level(const json_t *file) {
    static const char *const keys[] = {"name",       "description", "params",    "components",
                                       "sparse",     "space",       "grid",      "spawn",
                                       "processors", "metrics",     "view",      "layers",
                                       "files",      "networks",    "resources", NULL};
    const char *text = NULL;
    const json_t *part = NULL;
    TW_TRY(twi_json_check_keys(file, keys));
    TW_TRY(twi_json_text(file, "name", false, &text));
    TW_TRY(twi_json_text(file, "description", false, &text));
    TW_TRY(twi_json_object(file, "params", false, &part));
    TW_TRY(twi_json_object(file, "components", false, &part));
    TW_TRY(twi_json_object(file, "resources", false, &part));
    TW_TRY(twi_json_object(file, "networks", false, &part));
    TW_TRY(twi_json_object(file, "files", false, &part));
    return twi_json_object(file, "metrics", false, &part);
}

typedef struct rule_list {
    const char *key;
    const json_t *items;
    bool is_alone; /* the document has its one item without the list */
} rule_list;

/* Finds a list of rules. One that was written alone is put in a list, here and in `file`. */
static tw_status find_rules(json_t *file, const char *key, rule_list *rules) {
    json_t *given = json_object_get(file, key);
    *rules = (rule_list){.key = key, .is_alone = json_is_object(given)};
    if (rules->is_alone && json_object_set_new(file, key, json_pack("[O]", given)) != 0) {
        return twi_no_memory();
    }
    return twi_json_list(file, key, false, &rules->items);
}

static tw_status at_rule(tw_status status, const rule_list *rules, size_t index) {
    if (rules->is_alone) {
        return twi_at_member(status, rules->key);
    }
    return twi_in_member(twi_in_item(twi_at(status, "%s[%zu]", rules->key, index), index),
                         rules->key);
}

static tw_status run_spawn_item(tw_world *world, const twi_model *model, const json_t *file,
                                const json_t *item, size_t index, twi_spawner *kept) {
    if (json_object_get(item, "file")) {
        return twi_spawn_from_table(world, json_object_get(file, "files"), item);
    }
    if (json_object_get(item, "network")) {
        return twi_generate_network(world, model, item, index);
    }
    twi_spawner own = {0};
    tw_status status = twi_run_spawn_rule(world, model, item, index, kept ? &kept[index] : &own);
    twi_free_spawner(&own);
    return status;
}

/* All that does not depend on the seed. */
static tw_status prepare(tw_world *world, json_t *file, json_t *outline, const json_t *params,
                         rule_list *spawn) {
    TW_TRY(twi_at(check_top_level(file), "the model"));
    const char *name = json_string_value(json_object_get(file, "name"));
    rule_list processors;
    TW_TRY(twi_at(find_rules(file, "processors", &processors), "the model"));
    TW_TRY(twi_at(find_rules(file, "spawn", spawn), "the model"));
    TW_TRY(define_types(world, file));
    TW_TRY(fill_outline(world, file, outline));
    TW_TRY(twi_store_model(world, name ? name : "unnamed", false, outline));
    TW_TRY(twi_change_params(world, params));
    twi_model model = twi_model_of(outline);
    TW_TRY(twi_store_files(world, json_object_get(file, "files")));
    TW_TRY(twi_make_layers(world, &model, json_object_get(file, "files")));
    TW_TRY(check_expressions(world, &model));
    for (size_t i = 0; i < json_array_size(processors.items); i++) {
        TW_TRY(at_rule(twi_add_rule(world, &model, json_array_get(processors.items, i)),
                       &processors, i));
    }
    return TW_OK;
}

static tw_status populate(tw_world *world, const twi_model *model, const json_t *file,
                          const rule_list *spawn, twi_spawner *kept) {
    TW_TRY(twi_fill_layers(world, model));
    for (size_t i = 0; i < json_array_size(spawn->items); i++) {
        TW_TRY(tw_check_interrupt()); /* a rule asks only if it is large, but there may be many */
        const json_t *item = json_array_get(spawn->items, i);
        TW_TRY(at_rule(run_spawn_item(world, model, file, item, i, kept), spawn, i));
    }
    return TW_OK;
}

static tw_status build(tw_world *world, json_t *file, json_t *outline, const json_t *params) {
    rule_list spawn;
    TW_TRY(prepare(world, file, outline, params, &spawn));
    twi_model model = twi_model_of(outline);
    return populate(world, &model, file, &spawn, NULL);
}

tw_status twi_prepare_declared(tw_world *world, json_t *file, const json_t *params,
                               twi_model *model) {
    json_t *outline = json_object();
    rule_list spawn;
    tw_status status = outline ? prepare(world, file, outline, params, &spawn) : twi_no_memory();
    *model = twi_model_of(outline);
    return status;
}

tw_status twi_populate_declared(tw_world *world, const twi_model *model, const json_t *file,
                                twi_spawner *spawners) {
    rule_list spawn = {.key = "spawn", .items = json_object_get(file, "spawn")};
    return populate(world, model, file, &spawn, spawners);
}

tw_status twi_start_declared(tw_world *world, const tw_library *library, json_t *file,
                             const json_t *params) {
    TW_TRY(tw_set_host(world, tw_library_host(library)));
    json_t *outline = json_object();
    tw_status status = outline ? build(world, file, outline, params) : twi_no_memory();
    json_decref(outline);
    return status;
}

/* Turns the last error's path into a line and a column of the model's text. */
static tw_status place_in_text(tw_status status, const void *bytes, size_t size) {
    twi_error error;
    twi_keep_error(status, &error);
    twi_text_place place = twi_model_text_place(bytes, size, error.path, &error);
    error.path[0] = '\0';
    error.line = place.line;
    error.column = place.column;
    twi_restore_error(&error);
    /* A model that is all on one line gains nothing by its number. */
    return place.line > 1 ? twi_at(status, "line %zu", place.line) : status;
}

tw_status twi_start_from_text(tw_world *world, const tw_library *library, const void *bytes,
                              size_t size, const char *path, const json_t *params) {
    json_t *file;
    TW_TRY(twi_parse_model_text(bytes, size, &file));
    tw_status status = path ? twi_inline_files(file, path) : TW_OK;
    if (status == TW_OK) {
        status = twi_start_declared(world, library, file, params);
    }
    json_decref(file);
    return status == TW_OK ? TW_OK : place_in_text(status, bytes, size);
}

tw_status twi_start_from_texts(tw_world *world, const tw_library *library, const void *bytes,
                               size_t size, const char *path, const char *params) {
    json_t *object;
    TW_TRY(twi_json_parse_object(params, "params", &object));
    tw_status status = twi_start_from_text(world, library, bytes, size, path, object);
    json_decref(object);
    return status;
}

tw_status tw_start_model_file(tw_world *world, const tw_library *library, const void *bytes,
                              size_t size, const char *params) {
    return twi_start_from_texts(world, library, bytes, size, NULL, params);
}

tw_status tw_start_model_path(tw_world *world, const tw_library *library, const char *path,
                              const char *params) {
    if (!path) {
        return tw_fail(TW_INVALID, "starting a model from a path needs one");
    }
    tw_bytes file = {0};
    tw_status status = twi_read_small_file(path, &file);
    if (status == TW_OK) {
        status = twi_start_from_texts(world, library, file.data, file.size, path, params);
    }
    tw_bytes_free(&file);
    return status;
}
