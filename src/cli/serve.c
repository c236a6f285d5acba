#include "cli/serve.h"

#include "cli/session.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "http/server.h"

static uint32_t small_amount(const cli_args *args, const char *name) {
    return (uint32_t)twi_min(cli_amount(args, name, 0), INT32_MAX);
}

static tw_status open_service(cli_session *session, tw_service_limits limits) {
    cli_catch_signals(true);
    return cli_open_service(session, cli_data_folder(session->args),
                            (tw_service_options){.limits = limits});
}

tw_status cli_run_serve(cli_session *session) {
    const cli_args *args = session->args;
    tw_service_limits limits = {.memory = cli_amount(args, "--max-memory", 0),
                                .body = cli_amount(args, "--max-body", 0),
                                .import = cli_amount(args, "--max-import", 0),
                                .waiting = cli_amount(args, "--max-waiting", 0),
                                .page = cli_amount(args, "--max-page", 0),
                                .memory_ticks = cli_amount(args, "--max-memory-ticks", 0),
                                .confined_seconds = cli_amount(args, "--max-confined-time", 0)};
    TW_TRY(open_service(session, limits));
    cli_texts hosts = cli_all_given(args, "--allow-host");
    twi_server_options options = {.host = cli_given(args, "--host"),
                                  .port = (uint16_t)cli_amount(args, "--port", 8000),
                                  .no_auth = cli_given(args, "--no-auth"),
                                  .allowed_hosts = hosts.items,
                                  .allowed_host_count = hosts.count,
                                  .connections = small_amount(args, "--max-connections"),
                                  .timeout = small_amount(args, "--timeout"),
                                  .log = cli_given(args, "--quiet") ? NULL : stderr};
    twi_server *server = NULL;
    cli_hold_signals();
    TW_TRY(twi_server_start(session->service, cli_data_folder(args), &options, &server));
    const char *url = twi_server_url(server);
    if (cli_given(args, "--json")) {
        printf("{\"url\":\"%s\"}\n", url);
    } else {
        cli_say("Serving %s on %s\nCtrl-C seals the data folder and stops.", cli_data_folder(args),
                url);
    }
    fflush(stdout);
    cli_await_signal();
    twi_server_stop(&server);
    return TW_OK;
}

/* ---- The viewer ---- */

/* The token goes in the fragment, which a browser never sends, so it reaches no log. */
static tw_status print_link(const cli_session *session, const char *url) {
    size_t size = strlen(url);
    size -= size > 0 && url[size - 1] == '/';
    tw_bytes bytes = {0};
    twi_writer link = {.bytes = &bytes};
    twi_print(&link, "%.*s/ui/", (int)size, url);
    if (session->token) {
        twi_print(&link, "#token=");
        twi_put_url_encoded(&link, session->token);
    }
    if (cli_world(session)) {
        twi_print(&link, session->token ? "&world=" : "#world=");
        twi_put_url_encoded(&link, cli_world(session));
    }
    if (link.status == TW_OK) {
        bool is_json = cli_given(session->args, "--json");
        cli_say(is_json ? "{\"url\":\"%.*s\"}" : "%.*s", (int)bytes.size, (const char *)bytes.data);
        fflush(stdout);
    }
    tw_bytes_free(&bytes);
    return link.status;
}

/* A wrong name or token is better heard of here than in the browser. */
static tw_status check_link(cli_session *session) {
    return cli_get(session, cli_world(session) ? "GET /worlds/{W}" : "GET /me", NULL);
}

static tw_status start_server(cli_session *session, twi_server **server) {
    const cli_args *args = session->args;
    twi_server_options options = {.port = (uint16_t)cli_amount(args, "--port", 8000)};
    tw_status status = twi_server_start(session->service, cli_data_folder(args), &options, server);
    if (status == TW_OK || cli_given(args, "--port")) {
        return status;
    }
    options.port = 0;
    return twi_server_start(session->service, cli_data_folder(args), &options, server);
}

static tw_status serve_viewer(cli_session *session) {
    twi_server *server = NULL;
    TW_TRY(open_service(session, (tw_service_limits){0}));
    TW_TRY(check_link(session));
    cli_hold_signals();
    TW_TRY(start_server(session, &server));
    char url[TWI_URL_SIZE];
    if (!session->token &&
        twi_find_address(cli_data_folder(session->args), url, session->owner_token)) {
        session->token = session->owner_token;
    }
    tw_status status = print_link(session, twi_server_url(server));
    if (status == TW_OK) {
        (void)fputs("Open that link. Ctrl-C seals the data folder and stops.\n", stderr);
        cli_await_signal();
    }
    twi_server_stop(&server);
    return status;
}

tw_status cli_run_view(cli_session *session) {
    char found[TWI_URL_SIZE];
    const char *url = cli_find_server(session, found);
    if (!url) {
        return serve_viewer(session);
    }
    TW_TRY(check_link(session));
    return print_link(session, url);
}
