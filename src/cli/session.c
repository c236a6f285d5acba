#include "cli/session.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/buckets.h"
#include "cli/rows.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "format/json_read.h"
#include "format/json_write.h"
#include "service/service.h"
#include "store/store.h"

/* ---- Connecting ---- */

const char *cli_data_folder(const cli_args *args) {
    const char *folder = cli_setting(args, "--data");
    return folder ? folder : "./tickwood_data";
}

tw_status cli_open_service(cli_session *session, const char *folder, tw_service_options options) {
    cli_texts plugins = cli_all_given(session->args, "--plugin");
    options.plugins = plugins.items;
    options.plugin_count = plugins.count;
    return tw_service_open(folder, &options, &session->service);
}

/* Asking what models there are should not leave a data folder behind. */
static tw_status make_scratch(cli_session *session) {
    const char *parent = getenv("TMPDIR");
    twi_writer writer = {.bytes = &session->scratch};
    twi_print(&writer, "%s/tickwood-XXXXXX", parent && *parent ? parent : "/tmp");
    TW_TRY(writer.status);
    if (!mkdtemp((char *)session->scratch.data)) {
        tw_status status = tw_fail(TW_IO, "cannot make a temporary folder: %s", strerror(errno));
        tw_bytes_free(&session->scratch);
        return status;
    }
    return TW_OK;
}

static tw_status missing_folder(const cli_args *args, const char *folder) {
    const char *world = cli_given(args, cli_given(args, "W1") ? "W1" : "W");
    const char *advice = "name another with --data, or start with `tickwood world create`";
    if (world) {
        return tw_fail(TW_NOT_FOUND, "there is no world '%s', nor a data folder at %s: %s", world,
                       folder, advice);
    }
    return tw_fail(TW_NOT_FOUND, "there is no data folder at %s: %s", folder, advice);
}

static tw_status open_folder(cli_session *session, const char *folder, bool read_only) {
    tw_service_options options = {.short_lived = true, .read_only = read_only};
    tw_status status = cli_open_service(session, folder, options);
    if (status == TW_BUSY && !read_only) {
        return tw_fail(status, "%s; under `tickwood serve`, commands can share it", tw_error());
    }
    return status;
}

static tw_status open_scratch(cli_session *session) {
    TW_TRY(make_scratch(session));
    return open_folder(session, (const char *)session->scratch.data, false);
}

/* Other programs see only sealed ticks, and sealing takes a writer. */
static tw_status open_for_sealing(cli_session *session, const char *folder) {
    if (open_folder(session, folder, false) != TW_OK) {
        TW_TRY(open_folder(session, folder, true));
        cli_warn("warning: %s cannot be written now, so any unsealed ticks are left out", folder);
    }
    return TW_OK;
}

static tw_status open_here(cli_session *session, const char *folder) {
    const cli_command *command = session->args->command;
    cli_folder_use use = command->folder_use;
    TW_TRY(twi_expect_local_folder(folder));
    bool is_missing = access(folder, F_OK) != 0 && errno == ENOENT;
    session->has_made_folder = is_missing && use == CLI_FILLS_FOLDER;
    if (is_missing && use != CLI_MAKES_FOLDER && use != CLI_FILLS_FOLDER) {
        return use == CLI_NO_FOLDER ? open_scratch(session) : missing_folder(session->args, folder);
    }
    if (use == CLI_SEALS_FOLDER) {
        return open_for_sealing(session, folder);
    }
    bool only_reads = use == CLI_READS_FOLDER || (use == CLI_SPENDS_QUOTA && !session->token) ||
                      strncmp(command->route, "GET ", 4) == 0 ||
                      (use == CLI_READS_IF_DRY && cli_given(session->args, "--dry-run"));
    tw_status status = open_folder(session, folder, only_reads);
    return status == TW_NOT_FOUND && use == CLI_NO_FOLDER ? open_scratch(session) : status;
}

const char *cli_find_server(cli_session *session, char found[TWI_URL_SIZE]) {
    const cli_args *args = session->args;
    const char *folder = cli_data_folder(args);
    /* A folder that was typed outweighs a server that is only in the environment. */
    const char *url = (cli_given(args, "--data") ? cli_given : cli_setting)(args, "--url");
    session->token = cli_setting(args, "--token");

    if (twi_find_address(folder, found, session->owner_token) && (!url || !strcmp(url, found))) {
        url = found;
        session->token = session->token ? session->token : session->owner_token;
    }
    return url;
}

static tw_status connect_session(cli_session *session) {
    const cli_args *args = session->args;
    char found[TWI_URL_SIZE];
    const char *url = cli_find_server(session, found);
    if (!url) {
        return open_here(session, cli_data_folder(args));
    }
    if (cli_given(args, "--plugin")) {
        return cli_misuse(session, tw_fail(TW_INVALID,
                                           "the server at %s loads no plug-in for a client: give "
                                           "--plugin to `tickwood serve`",
                                           url));
    }
    TW_TRY(twi_client_open(url, &session->client));
    return twi_client_open(url, &session->side_client);
}

static tw_status refuse_any(const tw_stored_info *info, void *user) {
    (void)info, (void)user;
    return TW_EXISTS;
}

/* While the store is open, so that no other process has begun to use it. */
static void remove_folder_if_unused(tw_store *store) {
    static const char *const names[] = {TWI_CATALOG_FILE "-wal", TWI_CATALOG_FILE "-shm",
                                        TWI_CATALOG_FILE, "tickwood.lock", ""};
    if (tw_store_list(store, true, refuse_any, NULL) != TW_OK) {
        return;
    }
    for (size_t i = 0; i < TWI_LENGTH(names); i++) {
        twi_path path;
        if (twi_make_path(&path, "%s/%s", tw_store_folder(store), names[i]) == TW_OK) {
            remove(path.text);
        }
    }
}

tw_status cli_session_close(cli_session *session) {
    tw_reply_free(&session->reply);
    twi_client_close(&session->client);
    twi_client_close(&session->side_client);
    cli_await_buckets(session);
    if (session->service && session->has_made_folder) {
        remove_folder_if_unused(session->service->store);
    }
    tw_status status = tw_service_close(&session->service);
    if (session->scratch.data) {
        cli_remove_folder((const char *)session->scratch.data);
        tw_bytes_free(&session->scratch);
    }
    return status;
}

/* ---- While a request is in progress ---- */

/* NULL if it fails, which the run's own reply will explain. */
static json_t *ask_aside(cli_session *session, const char *route) {
    cli_request request;
    cli_request_start(&request, session->args, route);
    tw_request call = {.method = request.method,
                       .target = (const char *)request.target.data,
                       .token = session->token};
    tw_reply reply = {0};
    json_t *answer = NULL;
    if (request.status == TW_OK && twi_client_call(session->side_client, &call, &reply) == TW_OK) {
        answer = json_loadb((const char *)reply.body.data, reply.body.size, 0, NULL);
    }
    tw_reply_free(&reply);
    cli_request_free(&request);
    return answer;
}

/* Hanging up would stop the run too, but without learning at which tick. */
static bool watch_remote_run(cli_session *session) {
    json_t *answer = NULL;
    bool goes_on = true;
    if (cli_caught_signal()) {
        answer = ask_aside(session, "POST /worlds/{W}/stop");
        goes_on = answer != NULL;
    } else if (cli_progress_is_due(&session->progress)) {
        answer = ask_aside(session, "GET /worlds/{W}/run");
        cli_progress_draw(&session->progress, cli_integer(answer, "ticks_completed"),
                          cli_integer(answer, "num_steps"));
    }
    json_decref(answer);
    return goes_on;
}

static bool on_progress(void *user, int64_t done, int64_t total) {
    cli_session *session = user;
    const cli_input *upload = session->request->upload;
    if (session->client && session->args->command->is_run) {
        return watch_remote_run(session);
    }
    cli_watch_buckets(session);
    if (cli_progress_is_due(&session->progress)) {
        cli_progress_draw(&session->progress, upload ? upload->done >> 10 : done,
                          upload ? upload->total >> 10 : total);
    }
    return !cli_caught_signal();
}

static tw_status on_read(void *user, void *buffer, size_t capacity, size_t *size) {
    cli_session *session = user;
    TW_TRY(cli_input_read(session->request->upload, buffer, capacity, size));
    /* Ctrl-C also ends whatever feeds the pipe, which must not pass for the end of the file. */
    return on_progress(session, 0, 0) ? TW_OK : tw_fail(TW_STOPPED, "stopped; nothing was added");
}

static tw_status on_write(void *user, const void *data, size_t size) {
    cli_session *session = user;
    const cli_request *request = session->request;
    if (cli_caught_signal()) {
        return tw_fail(TW_STOPPED, "stopped before the last row");
    }
    if (request->is_printed) {
        cli_progress_end(&session->progress);
    }
    return request->write(request->sink, data, size);
}

/* ---- Requests ---- */

static tw_status spool_failed(void) {
    return tw_fail(TW_IO, "cannot hold the reply in a temporary file: %s", strerror(errno));
}

static tw_status on_spool(void *user, const void *data, size_t size) {
    cli_session *session = user;
    return fwrite(data, 1, size, session->spool) == size ? TW_OK : spool_failed();
}

static tw_status drain_spool(cli_session *session) {
    if (fseek(session->spool, 0, SEEK_SET) != 0) {
        return spool_failed();
    }
    char piece[1 << 16];
    for (size_t size; (size = fread(piece, 1, sizeof piece, session->spool)) > 0;) {
        TW_TRY(on_write(session, piece, size));
    }
    return ferror(session->spool) ? spool_failed() : TW_OK;
}

/* A server hangs up on a client that stops reading, so a slow reader is fed from a file. */
static tw_status call_server(cli_session *session, tw_request *call) {
    session->spool = session->request->may_stall ? tmpfile() : NULL;
    if (!session->spool) {
        return twi_client_call(session->client, call, &session->reply);
    }
    call->write = on_spool;
    tw_status status = twi_client_call(session->client, call, &session->reply);
    status = status == TW_OK ? drain_spool(session) : status;
    fclose(session->spool);
    return status;
}

static tw_status call_route(cli_session *session, const cli_request *request) {
    TW_TRY(request->status);
    if (!session->service && !session->client) {
        TW_TRY(connect_session(session));
    }
    tw_request call = {.method = request->method,
                       .target = (const char *)request->target.data,
                       .token = session->token,
                       .as_owner = !session->token,
                       .body = request->body.data,
                       .body_size = request->body.size,
                       .read = request->upload ? on_read : NULL,
                       .write = request->write ? on_write : NULL,
                       .progress = on_progress,
                       .user = session};
    session->request = request;
    cli_progress_start(&session->progress, session->args->command->unit);
    tw_status status = session->client ? call_server(session, &call)
                                       : tw_service_call(session->service, &call, &session->reply);
    cli_progress_end(&session->progress);
    if (session->reply.warning) {
        cli_warn("warning: %s", session->reply.warning);
    }
    if (status == TW_UNAUTHORIZED && !session->token) {
        return tw_fail(status, "the server wants a token: give --token, or set TICKWOOD_TOKEN");
    }
    return status;
}

tw_status cli_parse_reply(const char *text, size_t size, json_t **reply) {
    json_error_t error;
    *reply = json_loadb(text, size, JSON_ALLOW_NUL, &error);
    if (!*reply && json_error_code(&error) == json_error_numeric_overflow) {
        return twi_json_parse(text, size, reply); /* slower, but it keeps any u64 */
    }
    return *reply ? TW_OK : tw_fail(TW_IO, "the reply is not Tickwood's JSON: %s", error.text);
}

tw_status cli_send(cli_session *session, cli_request *request, json_t **reply) {
    tw_status status = call_route(session, request);
    cli_request_free(request);
    const tw_bytes *body = &session->reply.body;
    return status == TW_OK && reply ? cli_parse_reply((const char *)body->data, body->size, reply)
                                    : status;
}

tw_status cli_get(cli_session *session, const char *route, json_t **reply) {
    cli_request request;
    cli_request_start(&request, session->args, route);
    return cli_send(session, &request, reply);
}

void cli_print_reply(const cli_session *session) {
    const tw_bytes *body = &session->reply.body;
    cli_print_escaped(stdout, (const char *)body->data, body->size);
    if (body->data[body->size - 1] != '\n') {
        putchar('\n');
    }
}

tw_status cli_send_and_show(cli_session *session, cli_request *request, cli_show *show) {
    const cli_command *command = session->args->command;
    json_t *reply = NULL;
    TW_TRY(cli_send(session, request, &reply));
    if (command->verdict && !json_is_true(json_object_get(reply, command->verdict))) {
        session->exit_status = CLI_FAILED;
    }
    tw_status status = TW_OK;
    if (cli_given(session->args, "--json")) {
        cli_print_reply(session);
    } else if (show) {
        status = show(session, reply);
    } else {
        status = cli_print_list(cli_format_of(session->args), reply, command->columns);
    }
    json_decref(reply);
    return status;
}

tw_status cli_run_route(cli_session *session, cli_show *show) {
    cli_request request = cli_command_request(session->args);
    return cli_send_and_show(session, &request, show);
}
