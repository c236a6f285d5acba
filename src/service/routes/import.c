/* An import is read beside the running world, and applied between two of its ticks. */
#include "tickwood/import.h"

#include "format/csv_read.h"
#include "service/commands/log.h"
#include "service/routes/filter.h"
#include "service/routes/shapes.h"
#include "table/import/columns.h"

enum { ROWS_PER_COST = 100 };

typedef struct importing {
    twi_route_call *call;
    twi_strings map, ignore, with;
    tw_bytes names; /* that `with` points into */
    tw_import *import;
    const twi_command_type *type;
    twi_submission submission;
    twi_waiting *command; /* for the log; it never waits */
    tw_bytes report;
} importing;

static tw_status read_file(importing *job, bool is_dry_run) {
    twi_route_call *call = job->call;
    const char *decimal = twi_text_member(call->args, "decimal");
    TW_TRY(twi_list_strings(twi_given(call->args, "map"), &job->map));
    TW_TRY(twi_list_strings(twi_given(call->args, "ignore"), &job->ignore));
    TW_TRY(twi_split_names(twi_text_member(call->args, "with"), &job->names, &job->with));
    tw_import_options options = {
        .map = job->map.items,
        .map_count = job->map.count,
        .ignore = job->ignore.items,
        .ignore_count = job->ignore.count,
        .with = job->with.items,
        .with_count = job->with.count,
        .dry_run = is_dry_run,
        .decimal = (char)(decimal ? decimal[0] : 0),
        .encoding = twi_text_member(call->args, "encoding"),
        .header_row = (uint32_t)twi_int_member(call->args, "header_row", 0),
        .no_header = twi_flag_member(call->args, "no_header"),
        .keep_last_row = twi_flag_member(call->args, "keep_last_row"),
        .add_nodes = twi_flag_member(call->args, "add_nodes"),
        .network = twi_text_member(call->args, "network"),
        .key = twi_text_member(call->args, "key"),
        .max_size = call->body_limit,
    };
    TW_TRY(twi_csv_delimiter_named(twi_text_member(call->args, "delimiter"), &options.delimiter));
    TW_TRY(twi_load_view(call));
    TW_TRY(tw_import_create(call->view->world, &options, &job->import));
    for (;;) {
        const char *piece;
        size_t size;
        TW_TRY(twi_report_progress(call, (int64_t)call->received >> 10,
                                   (int64_t)call->request->body_size >> 10));
        TW_TRY(twi_next_piece(call, &piece, &size));
        if (size == 0) {
            return tw_import_finish(job->import);
        }
        TW_TRY(tw_import_feed(job->import, piece, size));
    }
}

static tw_status write_reply(importing *job, const tw_world *world) {
    twi_writer *out = &job->call->out;
    TW_TRY(tw_import_report(job->import, &job->report));
    twi_put(out, job->report.data, job->report.size - 1); /* all but its closing brace */
    twi_put_text(out, "world_id", job->call->served->id.text);
    twi_put_text(out, "command_id",
                 job->command ? twi_command_id(&job->submission, job->command->number).text : NULL);
    twi_put_int(out, "entity_count", (int64_t)tw_entity_count(world));
    twi_put_close(out, '}');
    return out->status;
}

static twi_outcome outcome_of(void *user) {
    const importing *job = user;
    return (twi_outcome){job->command->number, (const char *)job->report.data, NULL};
}

static tw_status log_import(twi_db *db, void *user) {
    importing *job = user;
    TW_TRY(twi_log_commands(db, &job->submission, &job->command, 1));
    TW_TRY(twi_insert_outcomes(db, job->command->tick, 1, outcome_of, job));
    return twi_settle_in(db, job->call);
}

static tw_status save(importing *job) {
    twi_served *served = job->call->served;
    tw_store *store = served->service->store;
    if (served->storage.history != TWI_DURABLE) {
        return twi_commit_shared(served->service, log_import, job);
    }
    TW_TRY(twi_store_set_commit_hook(store, served->id.text,
                                     &(twi_commit_hook){.write = log_import, .user = job}));
    tw_status status = tw_store_save(store, served->id.text, served->live);
    if (status != TW_OK) {
        (void)twi_store_set_commit_hook(store, served->id.text, NULL);
    }
    return status;
}

static tw_status apply_and_save(importing *job, twi_view **view) {
    twi_served *served = job->call->served;
    job->command->number = twi_take_command_numbers(served->service->store, 1);
    job->command->tick = tw_tick(served->live);
    TW_TRY(tw_import_apply(job->import, served->live));
    TW_TRY(twi_view_of(served->live, view));
    TW_TRY(write_reply(job, served->live));
    return save(job);
}

/* With the turn. */
static tw_status apply(importing *job) {
    twi_served *served = job->call->served;
    if (served->removed) {
        return twi_fail_removed(served);
    }
    tw_world *before;
    twi_view *view = NULL;
    TW_TRY(tw_snapshot(served->live, &before));
    tw_status status = apply_and_save(job, &view);
    if (status == TW_OK) {
        twi_mark_settled(job->call);
        twi_mutex_lock(&served->lock);
        served->queue.logged = true;
        view = twi_publish(served, view);
        twi_mutex_unlock(&served->lock);
    } else {
        (void)tw_restore(served->live, before);
    }
    twi_view_release(view);
    tw_destroy(&before);
    return status;
}

/* The log has the import's options, and its report; the rows themselves are in the history. */
static tw_status make_command(importing *job) {
    tw_bytes payload = {0};
    twi_writer writer = {.bytes = &payload};
    twi_put_open(&writer, NULL, '{');
    twi_put_int(&writer, "rows", (int64_t)tw_import_rows(job->import));
    twi_put_members(&writer, job->call->args);
    twi_put_close(&writer, '}');
    job->command = writer.status == TW_OK
                       ? twi_waiting_create(NULL, job->type, (char *)payload.data, payload.size)
                       : NULL;
    job->submission = twi_begin_submission(job->call->served, job->call->actor);
    tw_bytes_free(&payload);
    return job->command ? TW_OK : TW_NO_MEMORY;
}

static tw_status run_import(importing *job) {
    twi_route_call *call = job->call;
    TW_TRY(twi_find_command_type("import", &job->type));
    bool is_dry_run = twi_flag_member(call->args, "dry_run");
    TW_TRY(read_file(job, is_dry_run));
    if (is_dry_run) {
        return write_reply(job, call->view->world);
    }
    TW_TRY(twi_charge(&call->bill,
                      job->type->cost + (int64_t)(tw_import_rows(job->import) / ROWS_PER_COST), 0));
    TW_TRY(make_command(job));
    twi_take_turn(call->served);
    tw_status status = apply(job);
    twi_end_turn(call->served);
    return status;
}

/* A file that would be refused for its names or its cells still has columns to list. */
static tw_status run_listing(importing *job) {
    tw_status status = read_file(job, true);
    bool is_refused_later = status == TW_INVALID && job->import && twi_has_columns(job->import);
    if (status != TW_OK && !is_refused_later) {
        return status;
    }
    const char *piece;
    for (size_t size = status != TW_OK; size > 0;) { /* a browser sends it all before it listens */
        TW_TRY(twi_next_piece(job->call, &piece, &size));
    }
    twi_writer *out = &job->call->out;
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "world_id", job->call->served->id.text);
    twi_put_import_columns(out, job->import);
    twi_put_close(out, '}');
    return out->status;
}

static tw_status run_job(twi_route_call *call, tw_status (*run)(importing *job)) {
    importing job = {.call = call};
    tw_status status = run(&job);
    if (job.command) {
        twi_waiting_free(NULL, job.command);
    }
    tw_import_destroy(&job.import);
    TWI_ARRAY_FREE(NULL, &job.map);
    TWI_ARRAY_FREE(NULL, &job.ignore);
    TWI_ARRAY_FREE(NULL, &job.with);
    tw_bytes_free(&job.names);
    tw_bytes_free(&job.report);
    return status;
}

static tw_status import(twi_route_call *call) {
    return run_job(call, run_import);
}

static tw_status list_columns(twi_route_call *call) {
    return run_job(call, run_listing);
}

/* clang-format off */
static const twi_json_shape reading_members[] = {
    TWI_MAY("decimal", TWI_A_STRING, "For a file that does not show which.", .choices = ".|,"),
    TWI_ENCODING,
    TWI_MAY("delimiter", TWI_A_STRING, "One character, tab or space."),
    TWI_MAY("header_row", TWI_AN_INTEGER, "From 1.", .least = 1, .most = UINT32_MAX),
    TWI_MAY("no_header", TWI_A_FLAG, "The columns are column1, column2 and so on."),
    TWI_MAY("keep_last_row", TWI_A_FLAG, "It is data, though it looks like totals."),
    {0}};

const twi_route twi_import_routes[] = {
    {"POST", "/worlds/{world}/import", "import_csv", "Add an entity per row of CSV or Parquet, at once", TWI_REACH,
     .command = "import", .retry = TWI_ONCE, .upload = "text/csv", .is_import = true,
     .query = TWI_MEMBERS(
         TWI_MAY("map", TWI_A_LIST, "HEADER=COLUMN.", .of = TWI_STRINGS),
         TWI_MAY("ignore", TWI_A_LIST, "A header to leave out.", .of = TWI_STRINGS),
         TWI_MAY("with", TWI_A_STRING, "More components for every entity."),
         TWI_ALSO(reading_members),
         TWI_MAY("network", TWI_A_STRING, "The table is an edge list of this network."),
         TWI_MAY("key", TWI_A_STRING, "The field by which an edge list names entities."),
         TWI_MAY("add_nodes", TWI_A_FLAG, "A key that no entity has makes one."),
         TWI_MAY("dry_run", TWI_A_FLAG, "Check the file, and change nothing.")),
     .reply = TWI_OBJECT_OF(
         TWI_WORLD_SHOWN,
         TWI_MAY("command_id", TWI_A_STRING, "Null after a dry run."),
         TWI_MUST("rows", TWI_AN_INTEGER, "Each makes an entity."),
         TWI_MUST("blank_cells", TWI_AN_INTEGER, "They took their defaults."),
         TWI_MUST("components", TWI_A_LIST, "", .of = TWI_STRINGS),
         TWI_MUST("notes", TWI_A_LIST, "What was left out or assumed.", .of = TWI_STRINGS),
         TWI_MUST("entity_count", TWI_AN_INTEGER, "In the world, afterwards."),
         TWI_MUST("dry_run", TWI_A_FLAG, "")),
     .handle = import},

    {"POST", "/worlds/{world}/import/columns", "list_import_columns",
     "What an import would make of a file's columns", TWI_REACH,
     .command = "import", .only_reads = true, .upload = "text/csv", .is_import = true,
     .query = TWI_MEMBERS(TWI_ALSO(reading_members)),
     .reply = TWI_OBJECT_OF(
         TWI_WORLD_SHOWN,
         TWI_MUST("columns", TWI_A_LIST, "In the file's order.", .of = TWI_OBJECT_OF(
             TWI_MUST("header", TWI_A_STRING, "What map and ignore should call it."),
             TWI_MAY("column", TWI_A_STRING, "The world's column that it names, if any."),
             TWI_MUST("needs_choice", TWI_A_FLAG, "It must be mapped or ignored.")))),
     .handle = list_columns},

    {0}};
/* clang-format on */
