#include "cli/worlds.h"

#include <sys/stat.h>

#include "base/error.h"
#include "cli/buckets.h"
#include "cli/rows.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "format/json_read.h"
#include "format/json_write.h"
#include "model/model_text.h"

tw_status cli_show_worlds(cli_session *session, const json_t *reply) {
    cli_format format = cli_format_of(session->args);
    if (format == CLI_TABLE && json_array_size(reply) == 0) {
        cli_say("There are no worlds. Try: tickwood world create flock --model boids");
        return TW_OK;
    }
    return cli_print_list(format, reply, "name model tick entity_count history world_id");
}

tw_status cli_show_status(cli_session *session, const json_t *reply) {
    const json_t *worlds = json_object_get(reply, "worlds");
    if (session->client) {
        cli_say("Tickwood %s at %s, with %lld of %lld MiB in use\n", cli_text(reply, "version"),
                twi_client_url(session->client), cli_integer(reply, "memory_used") >> 20,
                cli_integer(reply, "memory_limit") >> 20);
    } else {
        cli_say("Tickwood %s on %s, with no server\n", cli_text(reply, "version"),
                cli_data_folder(session->args));
    }
    TW_TRY(cli_show_worlds(session, worlds));
    size_t i;
    const json_t *world;
    json_array_foreach(worlds, i, world) {
        if (json_is_true(json_object_get(world, "running"))) {
            cli_say("%s is running.", cli_text(world, "name"));
        }
    }
    cli_print_buckets(reply);
    return TW_OK;
}

static tw_status print_model_file(const json_t *models, const char *name) {
    twi_nearest nearest = {.wanted = name};
    size_t i;
    const json_t *model;
    json_array_foreach(models, i, model) {
        const char *source = json_string_value(json_object_get(model, "source"));
        if (twi_compare_names(cli_text(model, "name"), name) != 0) {
            twi_nearest_offer(&nearest, cli_text(model, "name"));
        } else if (source) {
            cli_say("%.*s", (int)strlen(source) - 1, source);
            return TW_OK;
        } else {
            return tw_fail(TW_INVALID, "%s is written in C, so it has no model file", name);
        }
    }
    return twi_fail_unknown(TW_NOT_FOUND, "model", &nearest);
}

tw_status cli_show_models(cli_session *session, const json_t *reply) {
    if (cli_given(session->args, "NAME")) {
        return print_model_file(reply, cli_given(session->args, "NAME"));
    }
    tw_bytes text = {0};
    twi_writer writer = {.bytes = &text};
    size_t i;
    const json_t *model;
    json_array_foreach(reply, i, model) {
        const json_t *params = json_object_get(model, "params");
        twi_print(&writer, "%s%s: %s%s", i ? "\n\n" : "", cli_text(model, "name"),
                  cli_text(model, "description"), json_object_size(params) ? "\n    " : "");
        cli_put_plain(&writer, params);
    }
    return cli_finish_line(&writer);
}

tw_status cli_place_in_model(tw_status status, const char *path, const char *encoding) {
    static const char member[] = "/model/";
    struct stat kind; /* a pipe cannot be read again */
    if (status == TW_OK || !path || stat(path, &kind) != 0 || !S_ISREG(kind.st_mode)) {
        return status;
    }
    twi_error error;
    twi_keep_error(status, &error);
    tw_bytes file = {0};
    size_t line = 0;
    if (strncmp(error.path, member, strlen(member)) == 0 &&
        cli_read_text(path, encoding, &file) == TW_OK) {
        line = twi_model_text_place(file.data, file.size, error.path + strlen(member) - 1, &error)
                   .line;
    }
    tw_bytes_free(&file);
    return line > 0 ? tw_fail(status, "%s:%zu: %s", path, line, error.message)
                    : twi_restore_error(&error);
}

tw_status cli_run_create(cli_session *session) {
    tw_status status = cli_run_route(session, cli_show_created);
    return cli_place_in_model(status, cli_given(session->args, "--model"),
                              cli_given(session->args, "--encoding"));
}

tw_status cli_show_unpacked(cli_session *session, const json_t *reply) {
    (void)session;
    cli_say("Added %s, with ticks %lld to %lld. Its id is %s.", cli_text(reply, "name"),
            cli_integer(reply, "first_tick"), cli_integer(reply, "last_tick"),
            cli_text(reply, "world_id"));
    return TW_OK;
}

tw_status cli_show_created(cli_session *session, const json_t *reply) {
    (void)session;
    long long count = cli_integer(reply, "entity_count");
    cli_say("Created %s, with %lld %s.", cli_text(reply, "name"), count,
            count == 1 ? "entity" : "entities");
    return TW_OK;
}

tw_status cli_show_forked(cli_session *session, const json_t *reply) {
    long long count = cli_integer(reply, "entity_count");
    long long left = cli_integer(reply, "commands_left_behind");
    cli_say("Forked %s at tick %lld as %s, with %lld %s; its next tick is %lld.",
            cli_world(session), cli_integer(reply, "forked_at"), cli_text(reply, "name"), count,
            count == 1 ? "entity" : "entities", cli_integer(reply, "tick"));
    cli_say("Left behind %lld waiting command%s.", left, cli_plural(left));
    return TW_OK;
}

static tw_status print_state(const json_t *state) {
    const json_t *resources = json_object_get(state, "resources");
    const json_t *params = json_object_get(resources, "Params");
    if (json_object_size(params) > 0) {
        cli_say("\nParameters:");
        TW_TRY(cli_print_members(params));
    }
    json_t *archetypes = json_object_get(state, "archetype_counts");
    if (json_object_size(archetypes) > 0) {
        cli_say("\nEntities, by their components:");
        TW_TRY(cli_print_members(archetypes));
    }
    return TW_OK;
}

static tw_status print_processors(const json_t *processors) {
    if (json_array_size(processors) == 0) {
        return TW_OK;
    }
    cli_say("\nProcessors:");
    return cli_print_list(CLI_TABLE, processors, "priority name components");
}

static tw_status print_pending(const json_t *pending) {
    long long count = cli_integer(pending, "pending_count");
    if (count > 0) {
        cli_say("\nWaiting: %lld command%s.", count, cli_plural(count));
    }
    return TW_OK;
}

static tw_status print_part(cli_session *session, const char *route,
                            tw_status (*print)(const json_t *)) {
    json_t *reply = NULL;
    TW_TRY(cli_get(session, route, &reply));
    tw_status status = print(reply);
    json_decref(reply);
    return status;
}

tw_status cli_show_inspected(cli_session *session, const json_t *reply) {
    TW_TRY(cli_print_members(reply));
    TW_TRY(print_part(session, "GET /worlds/{W}/state", print_state));
    TW_TRY(print_part(session, "GET /worlds/{W}/processors", print_processors));
    return print_part(session, "GET /worlds/{W}/commands/pending", print_pending);
}

/* Lists and objects near the top get a line for each item, as in a file that a person wrote. */
static void put_indented(twi_writer *writer, const json_t *value, int depth) {
    bool is_object = json_is_object(value);
    size_t count = is_object ? json_object_size(value) : json_array_size(value);
    if (depth == 2 || count == 0) {
        twi_put_json(writer, value);
        return;
    }
    void *member = json_object_iter((json_t *)value);
    twi_put_literal(writer, is_object ? "{" : "[");
    for (size_t i = 0; i < count; i++) {
        twi_print(writer, "%s\n%*s", i ? "," : "", 2 * depth + 2, "");
        if (is_object) {
            twi_put_json_string(writer, json_object_iter_key(member));
            twi_put_literal(writer, ": ");
        }
        put_indented(writer, is_object ? json_object_iter_value(member) : json_array_get(value, i),
                     depth + 1);
        member = json_object_iter_next((json_t *)value, member);
    }
    twi_print(writer, "\n%*s%c", 2 * depth, "", is_object ? '}' : ']');
}

tw_status cli_show_model(cli_session *session, const json_t *reply) {
    (void)session;
    tw_bytes text = {0};
    twi_writer writer = {.bytes = &text};
    put_indented(&writer, reply, 0);
    return cli_finish_line(&writer);
}

tw_status cli_show_removed(cli_session *session, const json_t *reply) {
    cli_say(
        "Removed %s. Any rows that it stored stay in the tables until gc, under the world_id %s.",
        cli_world(session), cli_text(reply, "world_id"));
    return TW_OK;
}
