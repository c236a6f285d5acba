/* A sweep's one table: a row for each episode and measured tick, in a file or on standard output.
 */
#ifndef CLI_SWEEP_RESULTS_H
#define CLI_SWEEP_RESULTS_H

#include "cli/files.h"
#include "cli/rows.h"
#include "cli/session.h"

typedef struct cli_results {
    const char *format;        /* "csv", "jsonl" or "json" */
    const char *ordinary_file; /* its path, unless it is a pipe, a device or the screen */
    bool is_open, is_file;
    cli_output file;
    cli_stream screen;
    const json_t *columns;
    size_t rows;
} cli_results;

/* Follows --out, --format and --json. It is opened before the work, so that a wrong path shows at
 * once. Close it even after a failure. */
tw_status cli_results_open(cli_session *session, cli_results *results);

/* `columns` is a list of names, which must outlive the results. */
tw_status cli_results_start(cli_results *results, const json_t *columns);

/* Adds an episode's rows, from the JSON that twi_play_sweep_episode gave. */
tw_status cli_results_add(cli_results *results, const json_t *params, uint64_t seed,
                          const char *rows);

/* Keeps the file if `status` is TW_OK, and returns the first failure. */
tw_status cli_results_close(cli_results *results, tw_status status);

#endif
