/* The data folder as a whole: serving it, its tables and its tokens. */
#include <signal.h>

#include "cli/actions.h"

static uint32_t small_amount(const cli_args *args, const char *name) {
    return (uint32_t)twi_min(cli_amount(args, name, 0), INT32_MAX);
}

static tw_status serve_until_signal(cli_session *session, const cli_texts *hosts) {
    const cli_args *args = session->args;
    twi_server_options options = {.host = cli_given(args, "--host"),
                                  .port = (uint16_t)cli_amount(args, "--port", 8000),
                                  .no_auth = cli_given(args, "--no-auth"),
                                  .allowed_hosts = hosts->items,
                                  .allowed_host_count = hosts->count,
                                  .connections = small_amount(args, "--max-connections"),
                                  .timeout = small_amount(args, "--timeout"),
                                  .log = cli_given(args, "--quiet") ? NULL : stderr};
    twi_server *server = NULL;
    TW_TRY(twi_server_start(session->service, cli_data_folder(args), &options, &server));
    const char *url = twi_server_url(server);
    if (cli_given(args, "--json")) {
        printf("{\"url\":\"%s\"}\n", url);
    } else {
        cli_say("Serving %s on %s\nCtrl-C seals the data folder and stops.", cli_data_folder(args),
                url);
    }
    fflush(stdout);
    twi_server_await_signal();
    twi_server_stop(&server);
    return TW_OK;
}

tw_status cli_run_serve(cli_session *session) {
    const cli_args *args = session->args;
    tw_service_options options = {
        .limits = {.memory = cli_amount(args, "--max-memory", 0),
                   .body = cli_amount(args, "--max-body", 0),
                   .import = cli_amount(args, "--max-import", 0),
                   .waiting = cli_amount(args, "--max-waiting", 0),
                   .page = cli_amount(args, "--max-page", 0),
                   .memory_ticks = cli_amount(args, "--max-memory-ticks", 0)}};
    signal(SIGPIPE, SIG_IGN); /* the reader of the log may go away */
    twi_server_block_signals();
    TW_TRY(cli_open_service(args, cli_data_folder(args), &options, &session->service));
    cli_texts hosts = {0};
    tw_status status = cli_all_given(args, "--allow-host", &hosts);
    if (status == TW_OK) {
        status = serve_until_signal(session, &hosts);
    }
    TWI_ARRAY_FREE(NULL, &hosts);
    return status;
}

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
