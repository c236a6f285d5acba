#include "cli/request.h"

#include "cli/values.h"
#include "format/json_write.h"
#include "http/client.h"

void cli_request_start(cli_request *request, const cli_args *args, const char *route) {
    *request = (cli_request){0};
    const char *path = strchr(route, '/');
    snprintf(request->method, sizeof request->method, "%.*s", (int)(path - 1 - route), route);
    twi_writer writer = {.bytes = &request->target};
    while (*path) {
        size_t length = strcspn(path, "{}");
        if (path[length] == '}') {
            char operand[16];
            snprintf(operand, sizeof operand, "%.*s", (int)length, path);
            twi_put_url_encoded(&writer, cli_given(args, operand));
        } else {
            twi_print(&writer, "%.*s", (int)length, path);
        }
        path += length + (path[length] != '\0');
    }
    request->status = writer.status;
}

static bool has_json_body(const cli_request *request) {
    return strcmp(request->method, "POST") == 0 && !request->upload;
}

/* Starts a member of the body or a parameter of the query, for its value to follow. */
static twi_writer open_key(cli_request *request, const char *key) {
    if (!has_json_body(request)) {
        twi_writer writer = {&request->target, request->status};
        bool has_query = writer.status == TW_OK && strchr((char *)request->target.data, '?');
        twi_print(&writer, "%c%s=", has_query ? '&' : '?', key);
        return writer;
    }
    twi_writer writer = {&request->body, request->status};
    if (request->body.size == 0) {
        twi_put_literal(&writer, "{");
    } else {
        request->body.size--; /* its closing brace */
    }
    twi_put_json_key(&writer, key);
    return writer;
}

static void close_key(cli_request *request, twi_writer *writer) {
    twi_print(writer, "%s", has_json_body(request) ? "}" : "");
    request->status = writer->status;
}

void cli_request_add(cli_request *request, const char *key, const char *text) {
    twi_writer writer = open_key(request, key);
    (has_json_body(request) ? twi_put_json_string : twi_put_url_encoded)(&writer, text);
    close_key(request, &writer);
}

static void put_value(twi_writer *writer, const cli_option *option, const char *text,
                      const char *encoding) {
    if (writer->status == TW_OK) {
        writer->status = cli_put_value(writer, option, text, encoding);
    }
}

/* All the values of an option make one member: an object of settings, or a list. */
static void add_member(cli_request *request, const cli_option *option, const cli_texts *texts,
                       const char *encoding) {
    const char *brackets = option->kind == CLI_SETTING ? "{}" : "[]";
    twi_writer writer = open_key(request, option->key);
    twi_put(&writer, brackets, option->repeats);
    for (size_t i = 0; i < (option->repeats ? texts->count : 1); i++) {
        put_value(&writer, option, texts->items[i], encoding);
    }
    twi_put(&writer, brackets + 1, option->repeats);
    close_key(request, &writer);
}

static void add_parameter(cli_request *request, const cli_option *option, const char *text) {
    if (option->kind == CLI_TEXT || option->kind == CLI_CHOICE || option->kind == CLI_SETTING) {
        cli_request_add(request, option->key, text);
        return;
    }
    tw_bytes number = {0};
    twi_writer writer = {&number, request->status};
    put_value(&writer, option, text, NULL);
    request->status = twi_end_json(&writer, 0);
    if (request->status == TW_OK) {
        cli_request_add(request, option->key, (const char *)number.data);
    }
    tw_bytes_free(&number);
}

void cli_request_add_options(cli_request *request, const cli_args *args, const char *except) {
    const cli_option *option;
    CLI_EACH(option, args->command->options) {
        cli_texts texts = cli_all_given(args, option->name);
        if (!option->key || texts.count == 0 || (except && strstr(except, option->name))) {
            continue;
        }
        if (has_json_body(request)) {
            add_member(request, option, &texts, cli_given(args, "--encoding"));
            continue;
        }
        for (size_t i = 0; i < texts.count; i++) {
            add_parameter(request, option, texts.items[i]);
        }
    }
}

cli_request cli_command_request(const cli_args *args) {
    cli_request request;
    cli_request_start(&request, args, args->command->route);
    cli_request_add_options(&request, args, NULL);
    return request;
}

void cli_request_free(cli_request *request) {
    tw_bytes_free(&request->target);
    tw_bytes_free(&request->body);
}
