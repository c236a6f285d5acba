/* What the table of commands points at. A cli_show_ function prints a route's reply, and a cli_run_
 * function does a command that is more than one plain request. */
#ifndef CLI_ACTIONS_H
#define CLI_ACTIONS_H

#include "cli/rows.h"
#include "cli/session.h"
#include "cli/terminal.h"

typedef tw_status cli_show(cli_session *session, const json_t *reply);
typedef tw_status cli_run(cli_session *session);

/* worlds.c */
cli_run cli_run_create;
cli_show cli_show_status, cli_show_models, cli_show_worlds, cli_show_created, cli_show_forked,
    cli_show_inspected, cli_show_removed, cli_show_model;

/* changes.c */
cli_run cli_run_upload;
cli_show cli_show_imported, cli_show_queued, cli_show_ingested, cli_show_history, cli_show_outcome;

/* running.c */
cli_run cli_run_run;
cli_show cli_show_run, cli_show_stopped, cli_show_replay, cli_show_diff;

/* reading.c */
cli_run cli_run_query, cli_run_export, cli_run_rollout;
cli_show cli_show_rows, cli_show_metrics, cli_show_trajectories, cli_show_trajectory;

/* folder.c */
cli_run cli_run_serve;
cli_show cli_show_flushed, cli_show_verified, cli_show_sql, cli_show_token, cli_show_revoked;

/* view.c */
cli_run cli_run_view;

/* manual.c, completion.c */
cli_run cli_run_manual, cli_run_completion;

/* The world as the user named it. */
static inline const char *cli_world(const cli_session *session) {
    return cli_given(session->args, "W");
}

static inline const char *cli_entities(long long count) {
    return count == 1 ? "entity" : "entities";
}

#endif
