#include "cli/changes.h"

#include "cli/rows.h"
#include "cli/session.h"
#include "cli/terminal.h"

/* Sends FILE as the body. */
tw_status cli_run_upload(cli_session *session) {
    cli_input file;
    TW_TRY(cli_input_open(&file, cli_given(session->args, "FILE")));
    cli_request request;
    cli_request_start(&request, session->args, session->args->command->route);
    request.upload = &file;
    cli_request_add_options(&request, session->args, NULL);
    tw_status status = cli_send_and_show(session, &request, session->args->command->show);
    cli_input_close(&file);
    bool blames_file = status == TW_INVALID || session->reply.status == 400;
    return blames_file ? tw_fail(status, "%s: %s", file.name, tw_error()) : status;
}

tw_status cli_show_imported(cli_session *session, const json_t *reply) {
    long long rows = cli_integer(reply, "rows");
    bool is_dry = json_is_true(json_object_get(reply, "dry_run"));
    tw_bytes line = {0};
    twi_writer writer = {.bytes = &line};
    twi_print(&writer, "%s %lld row%s into %s, with ", is_dry ? "Would import" : "Imported", rows,
              cli_plural(rows), cli_world(session));
    cli_put_plain(&writer, json_object_get(reply, "components"));
    twi_print(&writer, ".");
    const json_t *notes = json_object_get(reply, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        twi_print(&writer, "\n");
        cli_put_plain(&writer, json_array_get(notes, i));
    }
    return cli_finish_line(&writer);
}

tw_status cli_show_queued(cli_session *session, const json_t *reply) {
    (void)session;
    cli_say("Queued %s for tick %lld, as %s.", cli_text(reply, "type"), cli_integer(reply, "tick"),
            cli_text(reply, "id"));
    return TW_OK;
}

tw_status cli_show_ingested(cli_session *session, const json_t *reply) {
    size_t count = json_array_size(reply);
    cli_say("Queued %zu trajector%s for the next step of %s.", count, count == 1 ? "y" : "ies",
            cli_world(session));
    return TW_OK;
}

/* Its error, or its result; but an import's whole report is too long for a table. */
static json_t *outcome_of(const json_t *command) {
    json_t *result = json_object_get(command, "result"), *rows = json_object_get(result, "rows");
    if (*cli_text(command, "error")) {
        return json_string(cli_text(command, "error"));
    }
    return rows ? json_pack("{sO}", "rows", rows) : json_incref(result);
}

tw_status cli_show_history(cli_session *session, const json_t *reply) {
    cli_format format = cli_format_of(session->args);
    if (format != CLI_TABLE) {
        return cli_print_list(format, reply,
                              "id type payload tick priority actor submitted_at status "
                              "applied_tick result error");
    }
    size_t i;
    json_t *command;
    json_array_foreach(reply, i, command) {
        json_object_set_new(command, "outcome", outcome_of(command));
    }
    return cli_print_list(format, reply, "id tick type actor status outcome");
}

tw_status cli_show_outcome(cli_session *session, const json_t *reply) {
    (void)session;
    return cli_print_members(reply);
}
