#include "model/describe.h"

#include "base/error.h"
#include "expr/cells/layers.h"
#include "expr/source.h"
#include "format/names.h"
#include "model/files.h"
#include "model/library.h"
#include "model/model.h"
#include "model/networks.h"
#include "model/params.h"
#include "model/schema.h"

static void keep_failure(twi_writer *writer, tw_status status) {
    writer->status = writer->status == TW_OK ? status : writer->status;
}

void twi_put_processors(twi_writer *writer, const tw_world *world, twi_put_processor *put_rest,
                        void *user) {
    size_t count = tw_list_processors(world, NULL, 0);
    tw_processor_info *infos = twi_alloc(NULL, count * sizeof *infos);
    if (!infos) {
        keep_failure(writer, TW_NO_MEMORY);
        return;
    }
    tw_list_processors(world, infos, count);
    twi_put_u8(writer, '[');
    for (size_t i = 0; i < count; i++) {
        twi_put_open(writer, NULL, '{');
        twi_put_string_member(writer, "name", infos[i].name);
        twi_put_int(writer, "priority", infos[i].priority);
        if (infos[i].interval > 1) {
            twi_put_int(writer, "interval", infos[i].interval);
            twi_put_int(writer, "offset", infos[i].offset);
        }
        put_rest(writer, world, &infos[i], user);
        twi_put_u8(writer, '}');
    }
    twi_put_u8(writer, ']');
    twi_free(NULL, infos, count * sizeof *infos);
}

static void put_texts(twi_writer *writer, const char *key, const char *const *texts, size_t count) {
    if (count == 0) {
        return;
    }
    twi_put_json_key(writer, key);
    for (size_t i = 0; i < count; i++) {
        twi_put_u8(writer, i > 0 ? ',' : '[');
        twi_put_json_string(writer, texts[i]);
    }
    twi_put_u8(writer, ']');
}

static void put_source(twi_writer *writer, const tw_world *world, const tw_processor_info *info,
                       void *user) {
    (void)world, (void)user;
    if (!tw_expr_is_source(info->source)) {
        twi_put_literal(writer, ",\"native\":true");
        return;
    }
    tw_bytes storage = {0};
    tw_expr_rule rule;
    keep_failure(writer, tw_expr_read_source(info->name, info->source, &storage, &rule));
    if (writer->status == TW_OK) {
        put_texts(writer, "with", rule.with, rule.with_count);
        put_texts(writer, "without", rule.without, rule.without_count);
        if (rule.order) {
            twi_put_string_member(writer, "order", rule.order);
        }
        if (rule.where) {
            twi_put_string_member(writer, "where", rule.where);
        }
        put_texts(writer, "do", rule.statements, rule.statement_count);
    }
    tw_bytes_free(&storage);
}

static void put_required(twi_writer *writer, const tw_query *query) {
    for (uint32_t i = 0; i < query->term_count; i++) {
        if (query->terms[i].match == TW_ALL) {
            twi_put_json_comma(writer);
            twi_put_json_string(writer, query->terms[i].type->name);
        }
    }
}

/* A world that was read back has no code until it steps, so the code is found here. */
void twi_put_required_components(twi_writer *writer, const tw_world *world,
                                 const tw_processor_info *info, void *user) {
    (void)user;
    twi_put_literal(writer, ",\"components\":[");
    const tw_native_processor *native;
    if (info->code) {
        put_required(writer, &info->code->query);
    } else if (tw_expr_is_source(info->source)) {
        tw_processor code;
        tw_status status = twi_compile_source(world, info->name, info->source, &code);
        keep_failure(writer, twi_is_temporary(status) ? status : TW_OK);
        if (status == TW_OK) {
            put_required(writer, &code.query);
            code.release(code.user);
        }
    } else if (twi_find_native_processor(world, info->name, &native) == TW_OK) {
        put_required(writer, &native->processor->query);
    }
    twi_put_u8(writer, ']');
}

tw_status tw_describe_processors(const tw_world *world, tw_bytes *json) {
    twi_writer writer = {.bytes = json};
    size_t start = json->size;
    twi_put_processors(&writer, world, twi_put_required_components, NULL);
    return twi_end_json(&writer, start);
}

/* The key is left out if there are none. */
static void put_resources(twi_writer *writer, const tw_world *world, const tw_type *params) {
    bool has_any = false;
    for (size_t i = 0; i < tw_type_count(world); i++) {
        const tw_type *type = tw_type_at(world, i);
        if (twi_is_component(world, type) || type == params || twi_is_model_resource(type->name)) {
            continue;
        }
        if (!has_any) {
            twi_put_open(writer, "resources", '{');
        }
        has_any = true;
        twi_put_fields(writer, type);
    }
    twi_put(writer, "}", has_any);
}

static void put_types(twi_writer *writer, const tw_world *world, const json_t *outline) {
    const tw_type *params = tw_find_type(world, TWI_PARAMS);
    const TickwoodModel *model = tw_resource(world, TickwoodModel);
    twi_put_params(writer, params, params ? tw_resource_key(world, params->key) : NULL,
                   model && !model->native);
    twi_put_literal(writer, ",\"components\":{");
    for (size_t i = 0; i < tw_type_count(world); i++) {
        const tw_type *type = tw_type_at(world, i);
        if (twi_is_component(world, type) && !twi_is_of_cells(world, type) &&
            !twi_is_of_networks(outline, type)) {
            twi_put_fields(writer, type);
        }
    }
    twi_put_u8(writer, '}');
    size_t sparse = 0;
    for (size_t i = 0; i < tw_type_count(world); i++) {
        if (twi_is_component(world, tw_type_at(world, i))) {
            twi_add_if_sparse(writer, tw_type_at(world, i), &sparse);
        }
    }
    twi_end_sparse(writer, sparse);
    if (!model || !model->native) {
        put_resources(writer, world, params);
    }
}

static void put_part(twi_writer *writer, const json_t *outline, const char *key,
                     const char *otherwise) {
    const json_t *part = json_object_get(outline, key);
    if (part) {
        twi_put_json_key(writer, key);
        twi_put_json(writer, part);
    } else if (otherwise) {
        twi_put_raw(writer, key, otherwise);
    }
}

tw_status tw_describe_model(const tw_world *world, tw_bytes *json) {
    twi_model model;
    TW_TRY(twi_read_model(world, &model));
    twi_writer writer = {.bytes = json};
    size_t start = json->size;
    twi_put_u8(&writer, '{');
    twi_put_string_member(&writer, "name", tw_model_name(world));
    put_part(&writer, model.outline, "description", NULL);
    put_types(&writer, world, model.outline);
    put_part(&writer, model.outline, "space", NULL);
    put_part(&writer, model.outline, "grid", NULL);
    put_part(&writer, model.outline, "layers", NULL);
    put_part(&writer, model.outline, "networks", NULL);
    put_part(&writer, model.outline, "spawn", NULL);
    twi_put_json_key(&writer, "processors");
    twi_put_processors(&writer, world, put_source, NULL);
    put_part(&writer, model.outline, "metrics", "{}");
    put_part(&writer, model.outline, "view", "{}");
    twi_put_files(&writer, world);
    twi_put_u8(&writer, '}');
    json_decref(model.outline);
    return twi_end_json(&writer, start);
}
