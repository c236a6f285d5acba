/* The commands that give rows, on the screen or in a file. */
#ifndef CLI_READING_H
#define CLI_READING_H

#include "cli/command.h"

cli_run cli_run_query, cli_run_export, cli_run_pack, cli_run_rollout;
cli_show cli_show_trajectories, cli_show_trajectory;

/* "csv", "jsonl" or "json", by --format or else by the path's ending. */
tw_status cli_format_of_rows_file(cli_session *session, const char *path, const char **format);

#endif
