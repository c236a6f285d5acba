/* The link to the viewer, and a server behind it if there is none. */
#include <ctype.h>
#include <signal.h>

#include "cli/actions.h"

static void put_setting(twi_writer *link, char separator, const char *key, const char *text) {
    twi_print(link, "%c%s=", separator, key);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        twi_print(link, isalnum(*at) || strchr("-._", *at) ? "%c" : "%%%02X", *at);
    }
}

/* The token goes in the fragment, which a browser never sends, so it reaches no log. */
static tw_status print_link(const cli_session *session, const char *url) {
    size_t size = strlen(url);
    size -= size > 0 && url[size - 1] == '/';
    tw_bytes bytes = {0};
    twi_writer link = {.bytes = &bytes};
    twi_print(&link, "%.*s/ui/", (int)size, url);
    if (session->token) {
        put_setting(&link, '#', "token", session->token);
    }
    if (cli_world(session)) {
        put_setting(&link, session->token ? '&' : '#', "world", cli_world(session));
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
    const char *folder = cli_data_folder(session->args);
    tw_service_options options = {0};
    twi_server *server = NULL;
    twi_server_block_signals();
    TW_TRY(cli_open_service(session->args, folder, &options, &session->service));
    TW_TRY(check_link(session));
    TW_TRY(start_server(session, &server));
    char url[TWI_URL_SIZE];
    if (!session->token && twi_server_find(folder, url, session->owner_token)) {
        session->token = session->owner_token;
    }
    tw_status status = print_link(session, twi_server_url(server));
    if (status == TW_OK) {
        (void)fputs("Open that link. Ctrl-C seals the data folder and stops.\n", stderr);
        twi_server_await_signal();
    }
    twi_server_stop(&server);
    return status;
}

tw_status cli_run_view(cli_session *session) {
    signal(SIGPIPE, SIG_IGN); /* whoever read the link may go away */
    char found[TWI_URL_SIZE];
    const char *url = cli_find_server(session, found);
    if (!url) {
        return serve_viewer(session);
    }
    TW_TRY(check_link(session));
    return print_link(session, url);
}
