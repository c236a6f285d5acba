/* A request for a route, made from the command line. */
#ifndef CLI_REQUEST_H
#define CLI_REQUEST_H

#include "base/bytes.h"
#include "cli/args.h"
#include "cli/files.h"

/* It remembers its first failure, which sending it then reports. */
typedef struct cli_request {
    char method[8];
    tw_bytes target, body;
    tw_status status;

    cli_input *upload; /* the body, if set */
    /* Takes the reply in pieces, if set. */
    tw_status (*write)(void *sink, const void *data, size_t size);
    void *sink;
    bool may_stall;  /* `write` waits for a reader, such as a pager */
    bool is_printed; /* those pieces go to a terminal, so the first ends the progress bar */
} cli_request;

/* `route` is as in the table of commands. */
void cli_request_start(cli_request *request, const cli_args *args, const char *route);

/* Adds the options that have a key, but for those named in `except`, which may be NULL. They make
 * a JSON body for a POST that uploads nothing, and otherwise the query. */
void cli_request_add_options(cli_request *request, const cli_args *args, const char *except);

/* Both, for the command's own route and all its options. */
cli_request cli_command_request(const cli_args *args);

/* Adds text to the body or the query, likewise. */
void cli_request_add(cli_request *request, const char *key, const char *text);

void cli_request_free(cli_request *request);

#endif
