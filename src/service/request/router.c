/* From a request's target to a route, its variables and its query. */
#include "base/utf8.h"
#include "service/request/call.h"

static const struct {
    const char *name;
    const twi_route *routes;
} groups[] = {
    {"server", twi_server_routes},   {"worlds", twi_world_routes},
    {"running", twi_run_routes},     {"commands", twi_command_routes},
    {"commands", twi_import_routes}, {"reading", twi_read_routes},
    {"reading", twi_column_routes},  {"history", twi_series_routes},
    {"history", twi_compare_routes}, {"trajectories", twi_trajectory_routes},
    {"worlds", twi_pack_routes},     {"tokens", twi_token_routes},
    {"buckets", twi_bucket_routes},  {"disk", twi_disk_routes},
};

const int twi_http_statuses[TWI_HTTP_STATUSES] = {200, 400, 401, 403, 404, 405,
                                                  409, 413, 429, 500, 507};

tw_status twi_router_create(twi_router **router) {
    size_t count = 0;
    for (size_t i = 0; i < TWI_LENGTH(groups); i++) {
        for (const twi_route *route = groups[i].routes; route->path; route++) {
            count++;
        }
    }
    twi_router *made = calloc(1, sizeof *made + (count + 1) * sizeof *made->routes);
    if (!made) {
        return twi_no_memory();
    }
    for (size_t i = 0; i < TWI_LENGTH(groups); i++) {
        for (const twi_route *route = groups[i].routes; route->path; route++) {
            made->routes[made->count].route = route;
            made->routes[made->count++].group = groups[i].name;
        }
    }
    *router = made;
    return TW_OK;
}

void twi_count_reply(twi_route_call *call, uint64_t nanoseconds) {
    twi_router *router = call->service->router;
    twi_counted_route *counted = &router->routes[call->route ? call->route_index : router->count];
    for (size_t i = 0; i < TWI_HTTP_STATUSES; i++) {
        if (twi_http_statuses[i] == call->reply->status) {
            counted->replies[i]++;
        }
    }
    size_t bucket = 0;
    for (uint64_t bound = 100000; nanoseconds > bound && bucket + 1 < TWI_DURATION_BUCKETS;
         bound *= 10) {
        bucket++;
    }
    router->durations[bucket]++;
    router->nanoseconds += nanoseconds;
}

/* ---- Percent-encoding ---- */

static int hex_digit(char c) {
    c = twi_lower(c);
    return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* In place. A percent sign that starts no escape stands for itself. */
static tw_status decode(char *text, bool in_query) {
    char *to = text;
    for (const char *at = text; *at; at++) {
        if (*at == '%' && hex_digit(at[1]) >= 0 && hex_digit(at[2]) >= 0) {
            *to++ = (char)(hex_digit(at[1]) * 16 + hex_digit(at[2]));
            at += 2;
        } else {
            *to++ = (char)(in_query && *at == '+' ? ' ' : *at);
        }
    }
    *to = '\0';
    size_t size = (size_t)(to - text);
    if (strlen(text) < size || twi_utf8_prefix(text, size) < size) {
        return tw_fail(TW_INVALID, "the address must be UTF-8, with no zero byte");
    }
    return TW_OK;
}

/* ---- Paths ---- */

static bool matches(const char *pattern, char *path, char *variables[TWI_VARIABLES]) {
    size_t count = 0;
    memset(variables, 0, TWI_VARIABLES * sizeof *variables);
    while (*pattern && *path) {
        if (*pattern == '{' && *path != '/') {
            variables[count++] = path;
            path += strcspn(path, "/");
            pattern = strchr(pattern, '}') + 1;
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return *pattern == *path;
}

static tw_status choose_method(twi_route_call *call, size_t first) {
    const twi_router *router = call->service->router;
    const char *path = router->routes[first].route->path;
    char allow[sizeof call->reply->allow] = "";
    for (size_t i = first; i < router->count; i++) {
        const twi_route *route = router->routes[i].route;
        if (strcmp(route->path, path) != 0) {
            continue;
        }
        if (strcmp(route->method, call->request->method) == 0) {
            call->route = route;
            call->route_index = i;
            return TW_OK;
        }
        size_t size = strlen(allow);
        (void)snprintf(allow + size, sizeof allow - size, "%s%s", size ? ", " : "", route->method);
    }
    memcpy(call->reply->allow, allow, sizeof allow);
    call->http_status = 405;
    return tw_fail(TW_INVALID, "%s takes only %s", path, allow);
}

tw_status twi_find_route(twi_route_call *call) {
    const twi_router *router = call->service->router;
    const char *target = call->request->target;
    if (!target || !call->request->method) {
        return tw_fail(TW_INVALID, "a request needs a method and a target");
    }
    TW_TRY(tw_bytes_append(&call->target, target, strlen(target) + 1));
    char *path = (char *)call->target.data;
    call->query = strchr(path, '?');
    if (call->query) {
        *call->query++ = '\0';
    }
    size_t first = 0;
    while (first < router->count &&
           !matches(router->routes[first].route->path, path, call->variables)) {
        first++;
    }
    if (first == router->count) {
        return tw_fail(TW_NOT_FOUND, "there is no route %.200s; /openapi.json lists them", path);
    }
    TW_TRY(choose_method(call, first));
    for (size_t i = 0; i < TWI_VARIABLES && call->variables[i]; i++) {
        call->variables[i][strcspn(call->variables[i], "/")] = '\0';
        TW_TRY(decode(call->variables[i], false));
    }
    return TW_OK;
}

/* ---- Queries ---- */

/* Text that is not of the shape's kind stays text, for twi_check_shape to refuse. */
static json_t *typed(const twi_json_shape *shape, const char *text) {
    if (shape->kind == TWI_A_TICK && strcmp(text, "start") == 0) {
        return json_integer(-1);
    }
    json_t *value = shape->kind == TWI_A_STRING ? NULL : json_loads(text, JSON_DECODE_ANY, NULL);
    if (json_is_number(value) || json_is_boolean(value)) {
        return value;
    }
    json_decref(value);
    return json_string(text);
}

static tw_status add_parameter(twi_route_call *call, char *key) {
    char *text = key + strcspn(key, "=");
    if (*text) {
        *text++ = '\0';
    }
    TW_TRY(decode(key, true));
    TW_TRY(decode(text, true));
    const twi_json_shape *shape;
    TW_TRY(twi_find_json_key(call->route->query, key, "parameter", &shape));
    json_t *known = json_object_get(call->args, key);
    if (shape->kind != TWI_A_LIST) {
        if (known) {
            return tw_fail(TW_INVALID, "the parameter \"%s\" is given twice", key);
        }
        return json_object_set_new(call->args, key, typed(shape, text)) == 0 ? TW_OK
                                                                             : twi_no_memory();
    }
    if (!known && json_object_set_new(call->args, key, json_array()) != 0) {
        return twi_no_memory();
    }
    return json_array_append_new(json_object_get(call->args, key), typed(shape->of, text)) == 0
               ? TW_OK
               : twi_no_memory();
}

tw_status twi_parse_query(twi_route_call *call) {
    if (call->route->any_query || (!call->query && !call->route->query)) {
        return TW_OK;
    }
    call->args = json_object();
    if (!call->args) {
        return twi_no_memory();
    }
    char *rest = NULL;
    for (char *pair = call->query ? strtok_r(call->query, "&", &rest) : NULL; pair;
         pair = strtok_r(NULL, "&", &rest)) {
        TW_TRY(add_parameter(call, pair));
    }
    return twi_check_shape(&(twi_json_shape){.kind = TWI_AN_OBJECT, .of = call->route->query},
                           call->args);
}
