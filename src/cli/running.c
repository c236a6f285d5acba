/* Running a world, and checking what it did. */
#include "cli/actions.h"

tw_status cli_run_run(cli_session *session) {
    cli_request request;
    cli_request_start(&request, session->args, session->args->command->route);
    cli_request_add_options(&request, session->args, NULL);
    request.is_run = true;
    return cli_send_and_show(session, &request);
}

static void add_text(cli_table *table, const char *text) {
    cli_table_add(table, text, strlen(text));
}

static void add_number(cli_table *table, const char *format, double value) {
    char text[64];
    snprintf(text, sizeof text, format, value);
    add_text(table, text);
}

static double number_of(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static tw_status print_profile(const json_t *profile) {
    static const char *const headers[] = {"processor", "calls", "ms", "us_per_call", "share"};
    cli_table table = {0};
    for (size_t i = 0; i < TWI_LENGTH(headers); i++) {
        add_text(&table, headers[i]);
    }
    cli_table_end_row(&table);
    double total = 0;
    size_t i;
    const json_t *entry;
    json_array_foreach(profile, i, entry) {
        total += number_of(entry, "seconds");
    }
    json_array_foreach(profile, i, entry) {
        double seconds = number_of(entry, "seconds"), calls = number_of(entry, "calls");
        add_text(&table, cli_text(entry, "name"));
        add_number(&table, "%.0f", calls);
        add_number(&table, "%.3f", seconds * 1e3);
        add_number(&table, "%.2f", calls > 0 ? seconds * 1e6 / calls : 0);
        add_number(&table, "%.1f%%", total > 0 ? 100 * seconds / total : 0);
        cli_table_end_row(&table);
    }
    putchar('\n');
    return cli_table_finish(&table);
}

tw_status cli_show_run(cli_session *session, const json_t *reply) {
    const char *world = cli_world(session), *status = cli_text(reply, "status");
    if (cli_given(session->args, "--background")) {
        cli_say("%s is running. `tickwood stop %s` ends the run early.", world, world);
        return TW_OK;
    }
    long long ticks = cli_integer(reply, "ticks_completed");
    long long commands = cli_integer(reply, "commands_applied");
    tw_bytes line = {0};
    twi_writer writer = {.bytes = &line};
    twi_print(&writer, "%s %lld tick%s in %.2f s",
              strcmp(status, "stopped") == 0 ? "Stopped after" : "Ran", ticks, cli_plural(ticks),
              number_of(reply, "seconds"));
    if (commands > 0) {
        twi_print(&writer, ", applying %lld command%s", commands, cli_plural(commands));
    }
    if (strcmp(status, "until") == 0) {
        twi_print(&writer, ", until %s", cli_given(session->args, "--until"));
    }
    twi_print(&writer, ". The next tick of %s is %lld.", world, cli_integer(reply, "final_tick"));
    TW_TRY(cli_finish_line(&writer));
    long long failed = cli_integer(reply, "commands_failed");
    if (failed > 0) {
        cli_say("%lld command%s failed; `tickwood history %s` says why.", failed,
                cli_plural(failed), world);
    }
    const json_t *profile = json_object_get(reply, "profile");
    return json_is_array(profile) ? print_profile(profile) : TW_OK;
}

tw_status cli_show_stopped(cli_session *session, const json_t *reply) {
    bool stopped = json_is_true(json_object_get(reply, "stopped"));
    cli_say(stopped ? "Stopped %s at a whole tick." : "%s is not running.", cli_world(session));
    return TW_OK;
}

tw_status cli_show_replay(cli_session *session, const json_t *reply) {
    const json_t *difference = json_object_get(reply, "difference");
    long long ticks = cli_integer(reply, "ticks_checked");
    if (json_is_object(difference)) {
        cli_say("The replay of %s first differs at tick %lld:\n  %s", cli_world(session),
                cli_integer(difference, "tick"), cli_text(difference, "description"));
    } else {
        cli_say("Replayed %lld tick%s of %s, and all is as it was stored.", ticks,
                cli_plural(ticks), cli_world(session));
    }
    return TW_OK;
}

tw_status cli_show_diff(cli_session *session, const json_t *reply) {
    const json_t *difference = json_object_get(reply, "difference");
    const char *one = cli_given(session->args, "W1"), *other = cli_given(session->args, "W2");
    const char *tick = cli_given(session->args, "--tick");
    long long ticks = cli_integer(reply, "ticks_compared");
    if (json_is_object(difference)) {
        cli_say("%s and %s %sdiffer at tick %lld:\n  %s", one, other, tick ? "" : "first ",
                cli_integer(difference, "tick"), cli_text(difference, "description"));
    } else if (tick) {
        cli_say("%s and %s are the same at tick %s.", one, other, tick);
    } else {
        cli_say("%s and %s are the same over the %lld tick%s that both have.", one, other, ticks,
                cli_plural(ticks));
    }
    return TW_OK;
}
