#include "cli/disk.h"

#include "cli/rows.h"
#include "cli/session.h"
#include "cli/terminal.h"

typedef struct size_text {
    char text[24];
} size_text;

static size_text size_of(const json_t *object, const char *key) {
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    size_text size;
    long long bytes = cli_integer(object, key);
    size_t unit = 0;
    double amount = (double)bytes / 1000;
    for (; amount >= 999.95 && unit + 1 < TWI_LENGTH(units); unit++) {
        amount /= 1000;
    }
    if (bytes < 1000) {
        snprintf(size.text, sizeof size.text, "%lld B", bytes);
    } else {
        snprintf(size.text, sizeof size.text, "%.1f %s", amount, units[unit]);
    }
    return size;
}

static bool is_dry_run(const json_t *reply) {
    return json_is_true(json_object_get(reply, "dry_run"));
}

static void say_freed(const json_t *reply) {
    cli_say("%s %s of the folder's %s.", is_dry_run(reply) ? "That would free about" : "Freed",
            size_of(reply, "freed_bytes").text, size_of(reply, "bytes").text);
    if (cli_integer(reply, "held_bytes") > 0) {
        cli_say("%s of replaced files stay, as tagged Lance versions name them. To free those, "
                "delete the tags and run gc.",
                size_of(reply, "held_bytes").text);
    }
}

tw_status cli_show_collected(cli_session *session, const json_t *reply) {
    (void)session;
    long long ticks = cli_integer(reply, "ticks"), worlds = cli_integer(reply, "worlds");
    cli_say(is_dry_run(reply) ? "gc would drop %lld tick%s, and forget %lld removed world%s."
                              : "Dropped %lld tick%s, and forgot %lld removed world%s.",
            ticks, cli_plural(ticks), worlds, cli_plural(worlds));
    say_freed(reply);
    return TW_OK;
}

static tw_status show_thinned(cli_session *session, const json_t *reply) {
    long long ticks = cli_integer(reply, "ticks"), held = cli_integer(reply, "held_ticks");
    cli_say("%s %lld tick%s of %s.", is_dry_run(reply) ? "Thinning would drop" : "Dropped", ticks,
            cli_plural(ticks), cli_world(session));
    say_freed(reply);
    if (held > 0) {
        cli_say(
            "%lld more %s, as another world reads %s: thin or remove its forks and ancestors too.",
            held, held == 1 ? "stays" : "stay", held == 1 ? "it" : "them");
    }
    return TW_OK;
}

tw_status cli_run_thin(cli_session *session) {
    if (!cli_given(session->args, "--before") && !cli_given(session->args, "--keep-every")) {
        return cli_misuse(session, tw_fail(TW_INVALID, "say which ticks to drop: give --before, "
                                                       "--keep-every or both"));
    }
    return cli_run_route(session, show_thinned);
}

tw_status cli_show_space(cli_session *session, const json_t *reply) {
    cli_format format = cli_format_of(session->args);
    const json_t *worlds = json_object_get(reply, "worlds");
    if (format != CLI_TABLE || json_array_size(worlds) > 0) {
        TW_TRY(
            cli_print_list(format, worlds, "name removed ticks bytes shared_bytes needless_bytes"));
    }
    return format == CLI_TABLE ? cli_show_collected(session, json_object_get(reply, "gc")) : TW_OK;
}
