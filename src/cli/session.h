/* One command's connection to the routes: over HTTP if a server is named or holds the data folder,
 * and otherwise in this process. Nothing outside session.c can tell which. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "cli/progress.h"
#include "cli/request.h"
#include "http/address.h"
#include "http/client.h"

enum { CLI_DONE, CLI_FAILED, CLI_MISUSED }; /* exit statuses */

/* Start from {.args = &args}. It connects at its first request. */
struct cli_session {
    const cli_args *args;
    int exit_status;
    tw_reply reply; /* the latest */

    tw_service *service;
    tw_bytes scratch;     /* the folder that stands in for a missing one */
    bool has_made_folder; /* to fill it */
    bool has_warned_of_bucket;
    twi_client *client;
    twi_client *side_client; /* asks about a run while the first waits for it */
    const char *token;
    char owner_token[TW_TOKEN_SIZE];

    const cli_request *request; /* in progress */
    cli_progress progress;
    FILE *spool; /* holds its reply, if the reader may stall */
};

const char *cli_data_folder(const cli_args *args);

/* The address of the server that the command goes to, which may be in `found`, or NULL if there is
 * none. It also settles the session's token. */
const char *cli_find_server(cli_session *session, char found[TWI_URL_SIZE]);

/* Opens the data folder with the plug-ins that the command line names. */
tw_status cli_open_service(cli_session *session, const char *folder, tw_service_options options);

/* Sends the request and frees it. `reply`, unless NULL, gets the JSON for the caller to release. */
tw_status cli_send(cli_session *session, cli_request *request, json_t **reply);

/* The same, for a route that takes only operands. */
tw_status cli_get(cli_session *session, const char *route, json_t **reply);

/* Parses what a route has written. The caller releases it. */
tw_status cli_parse_reply(const char *text, size_t size, json_t **reply);

/* Prints the latest JSON reply as it came. */
void cli_print_reply(const cli_session *session);

/* Sends the request, frees it, and prints the reply: as it came for --json, or else with `show`. */
tw_status cli_send_and_show(cli_session *session, cli_request *request, cli_show *show);

/* The same, for the command's own route and options. */
tw_status cli_run_route(cli_session *session, cli_show *show);

/* The world as the user named it. */
static inline const char *cli_world(const cli_session *session) {
    return cli_given(session->args, "W");
}

/* Marks a failure as wrong usage, and returns it. */
static inline tw_status cli_misuse(cli_session *session, tw_status status) {
    session->exit_status = CLI_MISUSED;
    return status;
}

/* Seals the data folder if it is open here. */
tw_status cli_session_close(cli_session *session);

#endif
