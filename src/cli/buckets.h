/* The commands that name a bucket, and what the others say about one that is followed. */
#ifndef CLI_BUCKETS_H
#define CLI_BUCKETS_H

#include "cli/command.h"

cli_show cli_show_published;
cli_run cli_run_list;

/* A line for each bucket in the reply of GET /status. */
void cli_print_buckets(const json_t *status);

/* For a folder that is open in this process. The first says once that a followed bucket is failing.
 * The second, before closing, waits for those that are behind, and says if one still is. */
void cli_watch_buckets(cli_session *session);
void cli_await_buckets(cli_session *session);

#endif
