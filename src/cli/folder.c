#include "cli/folder.h"

#include "cli/rows.h"
#include "cli/session.h"
#include "cli/terminal.h"

tw_status cli_show_flushed(cli_session *session, const json_t *reply) {
    (void)session, (void)reply;
    cli_say("Every tick is sealed into the tables.");
    return TW_OK;
}

tw_status cli_show_verified(cli_session *session, const json_t *reply) {
    (void)session;
    const json_t *problems = json_object_get(reply, "problems"), *problem;
    size_t i, count = json_array_size(problems);
    json_array_foreach(problems, i, problem) {
        cli_say("%s", json_is_string(problem) ? json_string_value(problem) : "");
    }
    long long ticks = cli_integer(reply, "ticks"), files = cli_integer(reply, "files");
    cli_say("Checked %lld tick%s, and %lld bytes in %lld file%s: %zu problem%s.", ticks,
            cli_plural(ticks), cli_integer(reply, "bytes"), files, cli_plural(files), count,
            cli_plural((long long)count));
    return TW_OK;
}

tw_status cli_show_sql(cli_session *session, const json_t *reply) {
    (void)session;
    const char *sql = cli_text(reply, "sql");
    cli_print_data(sql, strlen(sql), cli_is_terminal(stdout));
    return TW_OK;
}

tw_status cli_show_token(cli_session *session, const json_t *reply) {
    (void)session;
    cli_say("%s", cli_text(reply, "token"));
    return TW_OK;
}

tw_status cli_show_revoked(cli_session *session, const json_t *reply) {
    (void)session;
    cli_say("Revoked %s.", cli_text(reply, "name"));
    return TW_OK;
}
