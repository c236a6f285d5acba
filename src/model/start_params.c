#include "model/start_params.h"

#include "base/error.h"
#include "format/json_write.h"
#include "model/layers.h"
#include "model/library.h"
#include "model/networks.h"
#include "model/params.h"
#include "model/rules.h"

static tw_status find_read_at_start(const tw_world *world, const tw_type *type,
                                    twi_field_set *read) {
    const tw_native_model *native;
    TW_TRY(twi_native_model(world, &native));
    if (native) {
        for (const char *const *name = native->start_params; name && *name; name++) {
            const tw_field *field = tw_find_field(type, *name);
            if (field) {
                twi_add_field(read, type, field);
            }
        }
        return TW_OK;
    }
    twi_model model;
    tw_status status = twi_read_model(world, &model);
    if (status == TW_OK) {
        status = twi_fill_reads(world, &model, read);
    }
    const json_t *spawn = json_object_get(model.outline, "spawn");
    for (size_t i = 0; status == TW_OK && i < json_array_size(spawn); i++) {
        const json_t *item = json_array_get(spawn, i);
        status = json_object_get(item, "network") ? twi_generator_reads(world, &model, item, read)
                                                  : twi_spawn_rule_reads(world, &model, item, read);
    }
    json_decref(model.outline);
    return status;
}

/* A native model vouches for its own processors. Any other code might read anything, and fails. */
static tw_status find_read_in_ticks(const tw_world *world, twi_field_set *read) {
    size_t count = tw_list_processors(world, NULL, 0);
    tw_processor_info *infos = twi_alloc(NULL, count * sizeof *infos);
    if (!infos) {
        return TW_NO_MEMORY;
    }
    tw_list_processors(world, infos, count);
    tw_status status = TW_OK;
    for (size_t i = 0; status == TW_OK && i < count; i++) {
        const tw_native_processor *native;
        status = tw_expr_is_source(infos[i].source)
                     ? twi_processor_reads(world, &infos[i], read)
                     : twi_find_native_processor(world, infos[i].name, &native);
    }
    twi_free(NULL, infos, count * sizeof *infos);
    return status;
}

/* Writes the names that are given and are start parameters, and counts them. */
static size_t put_names(twi_writer *writer, const tw_type *type, const json_t *params,
                        const twi_field_set *at_start, const twi_field_set *in_ticks) {
    size_t count = 0;
    TWI_JSON_EACH(params, member) {
        const tw_field *field = tw_find_field(type, json_object_iter_key(member));
        size_t index = field ? (size_t)(field - type->fields) : 0;
        if (field && twi_has_field(at_start, index) && !twi_has_field(in_ticks, index)) {
            twi_print(writer, "%s\"%s\"", count++ > 0 ? ", " : "setting ", field->name);
        }
    }
    return count;
}

tw_status twi_warn_of_params(const tw_world *world, const json_t *params, tw_bytes *warning) {
    const tw_type *type = json_object_size(params) > 0 ? tw_find_type(world, TWI_PARAMS) : NULL;
    if (!type) {
        return TW_OK;
    }
    twi_field_set at_start = {0}, in_ticks = {0};
    tw_status status = find_read_at_start(world, type, &at_start);
    if (status == TW_OK) {
        status = find_read_in_ticks(world, &in_ticks);
    }
    if (status != TW_OK) {
        return twi_is_temporary(status) ? status : TW_OK; /* it cannot be known */
    }
    twi_writer writer = {.bytes = warning};
    size_t start = warning->size, count = put_names(&writer, type, params, &at_start, &in_ticks);
    if (count == 0) {
        return TW_OK;
    }
    twi_print(&writer,
              " changes no entity, because only the making of a world's first entities reads %s; "
              "to try another value, create a world with it",
              count > 1 ? "them" : "it");
    return twi_end_json(&writer, start);
}

tw_status tw_warn_of_params(const tw_world *world, const char *params, tw_bytes *warning) {
    json_t *object;
    TW_TRY(twi_json_parse_object(params, "params", &object));
    tw_status status = twi_warn_of_params(world, object, warning);
    json_decref(object);
    return status;
}
