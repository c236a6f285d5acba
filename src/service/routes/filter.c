#include "service/routes/filter.h"

#include "base/error.h"
#include "ecs/query/match.h"
#include "format/names.h"
#include "tickwood/model.h"

const twi_json_shape twi_filter_members[] = {
    TWI_MAY("types", TWI_A_STRING, "The entity has all of these components, with commas between."),
    TWI_MAY("any", TWI_A_STRING, "It has at least one of these."),
    TWI_MAY("without", TWI_A_STRING, "It has none of these."),
    TWI_MAY("where", TWI_A_STRING, "An expression that holds for it."),
    {0}};

tw_status twi_list_strings(const json_t *list, twi_strings *strings) {
    TW_TRY(TWI_RESERVE(NULL, strings, json_array_size(list)));
    for (size_t i = 0; i < json_array_size(list); i++) {
        strings->items[strings->count++] = json_string_value(json_array_get(list, i));
    }
    return TW_OK;
}

tw_status twi_split_names(const char *text, tw_bytes *storage, twi_strings *names) {
    if (!text) {
        return TW_OK;
    }
    TW_TRY(tw_bytes_append(storage, text, strlen(text) + 1));
    char *rest;
    for (char *name = strtok_r((char *)storage->data, ", ", &rest); name;
         name = strtok_r(NULL, ", ", &rest)) {
        TW_TRY(TWI_RESERVE(NULL, names, 1));
        names->items[names->count++] = name;
    }
    return TW_OK;
}

static tw_status add_terms(const twi_route_call *call, const char *key, tw_match match,
                           tw_query *query) {
    tw_bytes storage = {0};
    twi_strings names = {0};
    tw_status status = twi_split_names(twi_text_member(call->args, key), &storage, &names);
    for (size_t i = 0; status == TW_OK && i < names.count; i++) {
        const tw_type *type;
        status = twi_component_named(call->view->world, names.items[i], &type);
        if (status == TW_OK) {
            status = tw_query_add(query, type, match, TW_FILTER);
        }
    }
    TWI_ARRAY_FREE(NULL, &names);
    tw_bytes_free(&storage);
    return status;
}

tw_status twi_filter_query(const twi_route_call *call, tw_query *query) {
    *query = (tw_query){0};
    TW_TRY(add_terms(call, "types", TW_ALL, query));
    TW_TRY(add_terms(call, "any", TW_ANY, query));
    TW_TRY(add_terms(call, "without", TW_NONE, query));
    const char *where = twi_text_member(call->args, "where");
    bool takes_all = query->term_count == 0 && !(where && where[0]);
    return takes_all ? twi_include_dormant(query) : TW_OK;
}

tw_status twi_select_entities(const twi_route_call *call, tw_bytes *entities) {
    const tw_world *world = call->view->world;
    const char *where = twi_text_member(call->args, "where");
    tw_query query;
    TW_TRY(twi_filter_query(call, &query));
    if (where && where[0]) {
        tw_expr *filter;
        TW_TRY(tw_model_compile(world, where, TW_EXPR_FILTER, &filter));
        tw_status status = tw_expr_select(filter, world, &query, entities);
        tw_expr_destroy(&filter);
        return status;
    }
    size_t count;
    TW_TRY(tw_count(world, &query, &count));
    twi_writer writer = {.bytes = entities};
    void *space = count > 0 ? twi_put_space(&writer, count * sizeof(tw_entity)) : NULL;
    return space ? tw_list_entities(world, &query, space, count, &count) : writer.status;
}

tw_status twi_entity_in_path(const twi_route_call *call, tw_entity *entity) {
    const char *text = call->variables[1];
    if (text[strspn(text, "0123456789")] != '\0' || strlen(text) > 16) {
        return tw_fail(TW_INVALID, "\"%.100s\" is not an entity_id", text);
    }
    *entity = strtoull(text, NULL, 10);
    return *entity ? TW_OK : tw_fail(TW_NOT_FOUND, "there is no entity 0");
}
