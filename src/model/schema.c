#include "model/schema.h"

#include <stdio.h>

#include "base/error.h"
#include "format/model_resource.h"
#include "format/names.h"
#include "format/values.h"
#include "model/fields_read.h"
#include "model/params.h"
#include "tickwood/interrupt.h"

tw_status twi_define_component(tw_world *world, const char *prefix, const char *name,
                               const json_t *fields, bool is_sparse) {
    char place[128];
    snprintf(place, sizeof place, "%s%.80s", prefix, name);
    const tw_type *known = tw_find_type(world, name);
    if (twi_compare_names(name, TWI_PARAMS) == 0 || twi_is_model_resource(name) ||
        (known && !twi_is_component(world, known))) {
        return tw_fail(TW_INVALID, "%s: the name is reserved; give the component another", place);
    }
    tw_type type = {.name = name, .storage = is_sparse ? TW_SPARSE : TW_CHUNKED};
    return twi_define_fields(world, type, place, fields);
}

/* Notes the component that one item of `sparse` names, by its key in `components`. */
static tw_status mark_sparse(const json_t *components, const json_t *item, json_t *marked) {
    if (!twi_json_is_text(item)) {
        return tw_fail(TW_INVALID, "expected a component's name, not %s", twi_json_kind(item));
    }
    twi_nearest nearest = {.wanted = json_string_value(item)};
    TWI_JSON_EACH(components, member) {
        const char *name = json_object_iter_key(member);
        if (twi_compare_names(name, nearest.wanted) == 0) {
            return json_object_set_new(marked, name, json_true()) == 0 ? TW_OK : twi_no_memory();
        }
        twi_nearest_offer(&nearest, name);
    }
    return twi_fail_unknown(TW_INVALID, "component", &nearest);
}

static tw_status define_each(tw_world *world, const json_t *file, json_t *marked) {
    const json_t *components = json_object_get(file, "components");
    const json_t *sparse = json_object_get(file, "sparse");
    if (sparse && !json_is_null(sparse) && !json_is_array(sparse)) {
        TW_TRY(twi_at_member(mark_sparse(components, sparse, marked), "sparse"));
    }
    for (size_t i = 0; i < json_array_size(sparse); i++) {
        TW_TRY(tw_check_interrupt());
        tw_status status = mark_sparse(components, json_array_get(sparse, i), marked);
        TW_TRY(twi_in_member(twi_in_item(twi_at(status, "sparse[%zu]", i), i), "sparse"));
    }
    TWI_JSON_EACH(components, member) {
        const char *name = json_object_iter_key(member);
        tw_status status =
            twi_define_component(world, "components.", name, json_object_iter_value(member),
                                 json_object_get(marked, name) != NULL);
        TW_TRY(twi_in_member(twi_in_member(status, name), "components"));
    }
    return TW_OK;
}

tw_status twi_define_components(tw_world *world, const json_t *file) {
    json_t *marked = json_object();
    tw_status status = marked ? define_each(world, file, marked) : twi_no_memory();
    json_decref(marked);
    return status;
}

static tw_status define_resource(tw_world *world, const char *name, const json_t *fields) {
    if (tw_find_type(world, name)) {
        return tw_fail(TW_INVALID, "resources.%.80s: the name is in use; give the resource another",
                       name);
    }
    TW_TRY(twi_define_component(world, "resources.", name, fields, false));
    tw_value defaults = {.type = tw_find_type(world, name)};
    if (defaults.type->field_count == 0) {
        return tw_fail(TW_INVALID, "resources.%.80s: a resource needs at least one field", name);
    }
    return tw_set_resource_values(world, &defaults, 1);
}

tw_status twi_define_resources(tw_world *world, const json_t *resources) {
    TWI_JSON_EACH(resources, member) {
        const char *name = json_object_iter_key(member);
        TW_TRY(twi_in_member(define_resource(world, name, json_object_iter_value(member)), name));
    }
    return TW_OK;
}

tw_status twi_define_params(tw_world *world, const json_t *params) {
    if (json_object_size(params) == 0) {
        return TW_OK;
    }
    TW_TRY(twi_define_param_fields(world, params));
    tw_value defaults = {.type = tw_find_type(world, TWI_PARAMS)};
    TW_TRY(tw_set_resource_values(world, &defaults, 1));
    void *value = tw_resource_mut_key(world, defaults.type->key);
    if (!value) {
        return TW_NO_MEMORY;
    }
    /* A type holds one default for all of an array's items, so theirs are set here. */
    for (uint32_t i = 0; i < defaults.type->field_count; i++) {
        const tw_field *field = &defaults.type->fields[i];
        const json_t *given = json_object_get(params, field->name);
        given = json_is_object(given) ? json_object_get(given, "default") : given;
        if (json_is_array(given) || (given && field->form == TW_LIST)) {
            tw_status status = twi_list_param_from_json(world, field, given, value);
            TW_TRY(twi_in_member(twi_at(status, "params.%s", field->name), field->name));
        }
    }
    return TW_OK;
}

void *twi_new_value(const tw_allocator *allocator, const tw_type *type) {
    void *value = twi_alloc_aligned(allocator, type->size, twi_max(type->align, TWI_ALIGN));
    if (value) {
        tw_read_defaults(type, value);
    }
    return value;
}

void twi_add_if_sparse(twi_writer *writer, const tw_type *type, size_t *listed) {
    if (type->storage != TW_SPARSE) {
        return;
    }
    if ((*listed)++ == 0) {
        twi_put_open(writer, "sparse", '[');
    }
    twi_put_json_comma(writer);
    twi_put_json_string(writer, type->name);
}

void twi_end_sparse(twi_writer *writer, size_t listed) {
    if (listed > 0) {
        twi_put_u8(writer, ']');
    }
}
