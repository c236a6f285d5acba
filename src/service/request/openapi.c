#include "service/request/openapi.h"

#include "format/json_write.h"

enum { MOST_TITLES = 16, WORD_SIZE = 64 };

typedef struct document {
    twi_writer *out;
    const twi_json_shape *titled[MOST_TITLES]; /* the shapes that were referred to */
    size_t titled_count;
} document;

static const twi_json_shape error_shape = {
    .kind = TWI_AN_OBJECT,
    .title = "Error",
    .of = TWI_MEMBERS(
        TWI_MUST("detail", TWI_A_STRING, "A sentence."),
        TWI_MUST("code", TWI_A_STRING, "A name, such as not_found."),
        TWI_MAY("pointer", TWI_A_STRING,
                "For a wrong model or processor, a JSON Pointer into the body."),
        TWI_MAY("line", TWI_AN_INTEGER, "Within the text that `pointer` leads to, from 1."),
        TWI_MAY("column", TWI_AN_INTEGER, "On that line, in characters from 1."))};

static const char *const error_texts[TWI_HTTP_STATUSES] = {
    NULL,
    "The request is wrong, or past a limit.",
    "No valid token.",
    "The actor may not do this.",
    "No such world, tick, entity or name.",
    NULL,
    "It conflicts with the state of the world.",
    "The body is too large.",
    "A quota is spent; see Retry-After.",
    "The data folder is damaged, or the disk failed.",
    "No room in memory or on the disk."};

static void put_item(twi_writer *out, const char *text) {
    twi_put_json_comma(out);
    twi_put_json_string(out, text);
}

/* ---- Schemas ---- */

static void put_schema(document *doc, const char *key, const twi_json_shape *shape, bool nullable);

static tw_status put_property(const twi_json_shape *member, void *doc) {
    put_schema(doc, member->key, member, !member->required);
    return TW_OK;
}

static tw_status put_if_required(const twi_json_shape *member, void *out) {
    if (member->required) {
        put_item(out, member->key);
    }
    return TW_OK;
}

static void put_type(twi_writer *out, const twi_json_shape *shape, bool nullable) {
    static const char *const types[] = {
        [TWI_A_STRING] = "string", [TWI_AN_INTEGER] = "integer", [TWI_A_TICK] = "integer",
        [TWI_A_NUMBER] = "number", [TWI_A_FLAG] = "boolean",     [TWI_AN_OBJECT] = "object",
        [TWI_A_LIST] = "array"};
    twi_put_json_key(out, "type");
    twi_print(out, nullable ? "[\"%s\",\"null\"]" : "\"%s\"", types[shape->kind]);
    if (shape->choices) {
        char word[WORD_SIZE];
        twi_put_open(out, "enum", '[');
        for (int i = 0; twi_choice_at(shape->choices, i, word, sizeof word); i++) {
            put_item(out, word);
        }
        twi_put_literal(out, nullable ? ",null]" : "]");
    }
}

static void put_constraints(document *doc, const twi_json_shape *shape) {
    twi_writer *out = doc->out;
    if (shape->kind == TWI_AN_INTEGER || shape->kind == TWI_A_TICK) {
        twi_put_int(out, "minimum", twi_shape_least(shape));
        twi_put_int(out, "maximum", twi_shape_most(shape));
    } else if (shape->kind == TWI_A_LIST) {
        put_schema(doc, "items", shape->of, false);
    } else if (shape->kind == TWI_AN_OBJECT && shape->of) {
        twi_put_open(out, "properties", '{');
        (void)twi_each_member(shape->of, put_property, doc);
        twi_put_close(out, '}');
        twi_put_open(out, "required", '[');
        (void)twi_each_member(shape->of, put_if_required, out);
        twi_put_close(out, ']');
    }
}

static bool refer_to(document *doc, const twi_json_shape *shape) {
    size_t place = 0;
    while (place < doc->titled_count && doc->titled[place] != shape) {
        place++;
    }
    if (place == MOST_TITLES) {
        return false;
    }
    doc->titled[place] = shape;
    doc->titled_count = twi_max(doc->titled_count, place + 1);
    twi_print(doc->out, "\"$ref\":\"#/components/schemas/%s\"", shape->title);
    return true;
}

static void put_schema(document *doc, const char *key, const twi_json_shape *shape, bool nullable) {
    twi_put_open(doc->out, key, '{');
    if (!shape->title || !refer_to(doc, shape)) {
        if (shape->kind != TWI_ANY_VALUE) {
            put_type(doc->out, shape, nullable);
        }
        put_constraints(doc, shape);
        if (shape->about && shape->about[0]) {
            twi_put_text(doc->out, "description", shape->about);
        }
    }
    twi_put_close(doc->out, '}');
}

/* ---- Operations ---- */

static void put_parameter(document *doc, const twi_json_shape *shape, const char *place) {
    twi_put_open(doc->out, NULL, '{');
    twi_put_text(doc->out, "name", shape->key);
    twi_put_text(doc->out, "in", place);
    twi_put_bool(doc->out, "required", shape->required);
    put_schema(doc, "schema", shape, false);
    twi_put_close(doc->out, '}');
}

static tw_status put_query_parameter(const twi_json_shape *member, void *doc) {
    put_parameter(doc, member, "query");
    return TW_OK;
}

static void put_parameters(document *doc, const twi_route *route) {
    twi_put_open(doc->out, "parameters", '[');
    for (const char *at = strchr(route->path, '{'); at; at = strchr(at + 1, '{')) {
        char name[WORD_SIZE];
        (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(at + 1, "}"), at + 1);
        twi_shape_kind kind = strcmp(name, "entity") == 0 ? TWI_AN_INTEGER : TWI_A_STRING;
        put_parameter(doc, &(twi_json_shape){.key = name, .kind = kind, .required = true}, "path");
    }
    (void)twi_each_member(route->query, put_query_parameter, doc);
    if (route->retry != TWI_REPEATABLE) {
        put_parameter(
            doc, &(twi_json_shape)TWI_MAY("Idempotency-Key", TWI_A_STRING, "Makes a retry safe."),
            "header");
    }
    twi_put_close(doc->out, ']');
}

static void put_content(document *doc, const twi_json_shape *json, const char *media) {
    char type[WORD_SIZE];
    twi_put_open(doc->out, "content", '{');
    if (json) {
        twi_put_open(doc->out, "application/json", '{');
        put_schema(doc, "schema", json, false);
        twi_put_close(doc->out, '}');
    }
    for (int i = 0; twi_choice_at(media, i, type, sizeof type); i++) {
        twi_put_raw(doc->out, type, "{}");
    }
    twi_put_close(doc->out, '}');
}

static tw_status stop_if_required(const twi_json_shape *member, void *user) {
    (void)user;
    return member->required ? TW_STOPPED : TW_OK;
}

static void put_request_body(document *doc, const twi_route *route) {
    twi_put_open(doc->out, "requestBody", '{');
    twi_put_bool(doc->out, "required",
                 route->upload ||
                     twi_each_member(route->body->of, stop_if_required, NULL) != TW_OK);
    if (route->upload) {
        twi_put_json_key(doc->out, "content");
        twi_print(doc->out, "{\"%s\":{\"schema\":{\"type\":\"string\"}}}", route->upload);
    } else {
        put_content(doc, route->body, NULL);
    }
    twi_put_close(doc->out, '}');
}

static void put_responses(document *doc, const twi_route *route) {
    twi_put_open(doc->out, "responses", '{');
    twi_put_open(doc->out, "200", '{');
    twi_put_text(doc->out, "description", "Done.");
    put_content(doc, route->reply, route->media);
    twi_put_close(doc->out, '}');
    for (size_t i = 0; i < TWI_HTTP_STATUSES; i++) {
        if (error_texts[i]) {
            twi_print(doc->out, ",\"%d\":{\"$ref\":\"#/components/responses/%d\"}",
                      twi_http_statuses[i], twi_http_statuses[i]);
        }
    }
    twi_put_close(doc->out, '}');
}

static void put_operation(document *doc, const twi_counted_route *counted) {
    const twi_route *route = counted->route;
    twi_writer *out = doc->out;
    twi_put_open(out,
                 route->method[0] == 'G'   ? "get"
                 : route->method[0] == 'P' ? "post"
                                           : "delete",
                 '{');
    twi_put_text(out, "operationId", route->name);
    twi_put_text(out, "summary", route->summary);
    twi_print(out, ",\"tags\":[\"%s\"],\"description\":\"Needs %s", counted->group,
              twi_access_text(route->access));
    twi_print(out, route->command ? ", and may send %s commands.\"" : ".\"", route->command);
    if (route->access == TWI_PUBLIC) {
        twi_put_raw(out, "security", "[]");
    }
    put_parameters(doc, route);
    if (route->body || route->upload) {
        put_request_body(doc, route);
    }
    put_responses(doc, route);
    twi_put_close(out, '}');
}

static bool have_same_path(const twi_router *router, size_t a, size_t b) {
    return strcmp(router->routes[a].route->path, router->routes[b].route->path) == 0;
}

static void put_paths(document *doc, const twi_router *router) {
    twi_put_open(doc->out, "paths", '{');
    for (size_t i = 0; i < router->count; i++) {
        size_t first = 0;
        while (!have_same_path(router, first, i)) {
            first++;
        }
        if (first < i) {
            continue;
        }
        twi_put_open(doc->out, router->routes[i].route->path, '{');
        for (size_t j = i; j < router->count; j++) {
            if (have_same_path(router, i, j)) {
                put_operation(doc, &router->routes[j]);
            }
        }
        twi_put_close(doc->out, '}');
    }
    twi_put_close(doc->out, '}');
}

static void put_components(document *doc) {
    twi_writer *out = doc->out;
    twi_put_open(out, "components", '{');
    twi_put_raw(out, "securitySchemes", "{\"token\":{\"type\":\"http\",\"scheme\":\"bearer\"}}");
    twi_put_open(out, "responses", '{');
    for (size_t i = 0; i < TWI_HTTP_STATUSES; i++) {
        if (error_texts[i]) {
            twi_put_json_comma(out);
            twi_print(out, "\"%d\":{", twi_http_statuses[i]);
            twi_put_text(out, "description", error_texts[i]);
            put_content(doc, &error_shape, NULL);
            twi_put_close(out, '}');
        }
    }
    twi_put_close(out, '}');
    twi_put_open(out, "schemas", '{');
    for (size_t i = 0; i < doc->titled_count; i++) {
        twi_json_shape untitled = *doc->titled[i];
        untitled.title = NULL;
        put_schema(doc, doc->titled[i]->title, &untitled, false);
    }
    twi_put_literal(out, "}}");
}

void twi_put_openapi(twi_writer *out, const twi_router *router) {
    document doc = {.out = out};
    twi_print(out, "{\"openapi\":\"3.1.0\",\"info\":{\"title\":\"Tickwood\",\"version\":\"%s\"}",
              tw_version());
    twi_put_raw(out, "security", "[{\"token\":[]}]");
    put_paths(&doc, router);
    put_components(&doc);
    twi_put_close(out, '}');
}
