#include "cli/running.h"

#include "cli/rows.h"
#include "cli/session.h"
#include "cli/terminal.h"

static double number_of(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static tw_status print_profile(const json_t *profile) {
    double total = 0;
    size_t i;
    json_t *row;
    json_array_foreach(profile, i, row) {
        total += number_of(row, "seconds");
    }
    json_array_foreach(profile, i, row) {
        double seconds = number_of(row, "seconds"), calls = number_of(row, "calls");
        double each = calls > 0 ? seconds / calls : 0, share = total > 0 ? seconds / total : 0;
        json_object_set(row, "processor", json_object_get(row, "name"));
        json_object_set_new(row, "ms", json_sprintf("%.3f", seconds * 1e3));
        json_object_set_new(row, "us_per_call", json_sprintf("%.2f", each * 1e6));
        json_object_set_new(row, "share", json_sprintf("%.1f%%", share * 100));
    }
    putchar('\n');
    return cli_print_list(CLI_TABLE, profile, "processor calls ms us_per_call share");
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
