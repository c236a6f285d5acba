/* Routes about the server and its data folder. */
#include <inttypes.h>

#include "service/prometheus.h"
#include "service/request/openapi.h"
#include "service/routes/buckets.h"
#include "service/routes/shapes.h"
#include "service/routes/ui.h"
#include "tickwood/report.h"

enum { MOST_PROBLEMS = 1000 }; /* that a reply lists */

static void begin_with_version(twi_route_call *call) {
    twi_put_open(&call->out, NULL, '{');
    twi_put_text(&call->out, "name", "tickwood");
    twi_put_text(&call->out, "version", tw_version());
}

static tw_status get_version(twi_route_call *call) {
    begin_with_version(call);
    twi_put_close(&call->out, '}');
    return TW_OK;
}

static tw_status get_status(twi_route_call *call) {
    const twi_account *memory =
        twi_is_confined(call->actor) ? &call->actor->memory : &call->service->memory;
    begin_with_version(call);
    twi_put_int(&call->out, "memory_used", (int64_t)memory->used);
    twi_put_int(&call->out, "memory_limit", (int64_t)memory->limit);
    twi_put_open(&call->out, "worlds", '[');
    TW_TRY(twi_put_worlds(call));
    twi_put_close(&call->out, ']');
    TW_TRY(twi_put_buckets(call));
    twi_put_close(&call->out, '}');
    return TW_OK;
}

static tw_status get_openapi(twi_route_call *call) {
    twi_put_openapi(&call->out, call->service->router);
    return TW_OK;
}

static tw_status get_metrics(twi_route_call *call) {
    call->reply->content_type = "text/plain; version=0.0.4; charset=utf-8";
    return twi_put_prometheus(&call->out, call->service);
}

static tw_status get_models(twi_route_call *call) {
    return tw_library_list(call->service->library, call->out.bytes);
}

/* ---- The viewer ---- */

static const char *media_type_of(const char *name) {
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"},
                                           {".csv", "text/csv; charset=utf-8"}};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < TWI_LENGTH(types); i++) {
        if (strcmp(ending, types[i][0]) == 0) {
            return types[i][1];
        }
    }
    return "application/octet-stream";
}

static tw_status get_ui(twi_route_call *call) {
    const char *name = call->variables[0] ? call->variables[0] : "index.html";
    for (const twi_embedded *file = twi_ui_files; file->name; file++) {
        if (strcmp(file->name, name) == 0) {
            call->reply->content_type = media_type_of(name);
            return twi_send_piece(call, file->bytes, file->size);
        }
    }
    return tw_fail(TW_NOT_FOUND, "the viewer has no file \"%.100s\"", name);
}

/* ---- The data folder ---- */

static tw_status flush(twi_route_call *call) {
    TW_TRY(tw_store_flush(call->service->store));
    twi_put_literal(&call->out, "{\"status\":\"flushed\"}");
    return TW_OK;
}

typedef struct problems {
    twi_writer *out;
    size_t count;
} problems;

static tw_status put_problem(const tw_damage *damage, void *user) {
    problems *list = user;
    if (list->count++ >= MOST_PROBLEMS) {
        return TW_OK;
    }
    tw_fail(TW_CORRUPT, "%s %s", damage->file, damage->problem);
    if (damage->world_id) {
        bool has_name = damage->world_name && damage->world_name[0];
        tw_fail(TW_CORRUPT,
                "%s: ticks %" PRId64 " to %" PRId64 " of the world \"%s\" cannot be read",
                tw_error(), damage->first_tick, damage->last_tick,
                has_name ? damage->world_name : damage->world_id);
    }
    twi_put_json_comma(list->out);
    twi_put_json_string(list->out, tw_error());
    return list->out->status;
}

static tw_status verify(twi_route_call *call) {
    twi_writer *out = &call->out;
    tw_verified verified;
    twi_put_open(out, NULL, '{');
    twi_put_open(out, "problems", '[');
    TW_TRY(tw_store_verify(call->service->store, put_problem, &(problems){out, 0}, &verified));
    twi_put_close(out, ']');
    twi_put_bool(out, "ok", verified.problems == 0);
    twi_put_int(out, "tables", (int64_t)verified.tables);
    twi_put_int(out, "files", (int64_t)verified.files);
    twi_put_int(out, "ticks", (int64_t)verified.ticks);
    twi_put_int(out, "bytes", (int64_t)verified.bytes);
    twi_put_close(out, '}');
    return TW_OK;
}

static tw_status get_sql_views(twi_route_call *call) {
    TW_TRY(tw_store_flush(call->service->store));
    tw_bytes sql = {0};
    tw_status status = tw_sql_views(call->service->store, &sql);
    twi_put_open(&call->out, NULL, '{');
    twi_put_text(&call->out, "sql", status == TW_OK ? (const char *)sql.data : NULL);
    twi_put_close(&call->out, '}');
    tw_bytes_free(&sql);
    return status;
}

static tw_status put_audit_line(const twi_audit_line *line, void *user) {
    twi_writer *out = user;
    twi_put_open(out, NULL, '{');
    twi_put_time(out, "time", line->time);
    twi_put_text(out, "actor", line->actor);
    twi_put_text(out, "action", line->action);
    twi_put_text(out, "name", line->name);
    twi_put_text(out, "world_id", line->world_id);
    twi_put_close(out, '}');
    return out->status;
}

static tw_status get_audit(twi_route_call *call) {
    int64_t limit;
    TW_TRY(twi_page_limit(call, 100, &limit));
    twi_put_open(&call->out, NULL, '[');
    TW_TRY(twi_read_audit(call->service->store, limit,
                          (twi_audit_visitor){put_audit_line, &call->out}));
    twi_put_close(&call->out, ']');
    return TW_OK;
}

/* clang-format off */
#define VERSION_MEMBERS                                                                            \
    TWI_MUST("name", TWI_A_STRING, "Always tickwood."),                                            \
    TWI_MUST("version", TWI_A_STRING, "The program's version.")
#define UI_MEDIA "text/html|text/javascript|text/css|image/svg+xml|text/csv"

const twi_route twi_server_routes[] = {
    {"GET", "/", "get_version", "The program's name and version", TWI_PUBLIC,
     .reply = TWI_OBJECT_OF(VERSION_MEMBERS), .handle = get_version},

    {"GET", "/healthz", "get_health", "Whether the server answers", TWI_PUBLIC,
     .reply = TWI_OBJECT_OF(VERSION_MEMBERS), .handle = get_version},

    {"GET", "/openapi.json", "get_openapi", "This document", TWI_PUBLIC,
     .reply = TWI_OBJECTS, .handle = get_openapi},

    {"GET", "/ui/", "get_viewer", "The viewer", TWI_PUBLIC,
     .any_query = true, .media = UI_MEDIA, .handle = get_ui},

    {"GET", "/ui/{file}", "get_viewer_file", "A file of the viewer", TWI_PUBLIC,
     .any_query = true, .media = UI_MEDIA, .handle = get_ui},

    {"GET", "/metrics", "get_server_metrics", "The server's metrics, for Prometheus", TWI_MONITOR,
     .media = "text/plain", .handle = get_metrics},

    {"GET", "/status", "get_status", "The server and its worlds", TWI_BROWSE,
     .reply = TWI_OBJECT_OF(
         VERSION_MEMBERS,
         TWI_MUST("memory_used", TWI_AN_INTEGER,
                  "Bytes in all worlds, or in a confined token's forks."),
         TWI_MUST("memory_limit", TWI_AN_INTEGER, "The most that there may be."),
         TWI_MUST("worlds", TWI_A_LIST, "Oldest first.", .of = &twi_world_shape),
         TWI_MUST("buckets", TWI_A_LIST, "That were published to; only an admin sees any.",
                  .of = &twi_bucket_shape)),
     .handle = get_status},

    {"GET", "/models", "list_models", "The models on offer", TWI_BROWSE,
     .reply = TWI_SHAPE(TWI_A_LIST, .of = TWI_OBJECT_OF(
         TWI_MUST("name", TWI_A_STRING, "What to give as a world's model."),
         TWI_MAY("description", TWI_A_STRING, "One line."),
         TWI_MAY("source", TWI_A_STRING, "The text of its file, if it is of the gallery."),
         TWI_MUST("params", TWI_AN_OBJECT, "Each parameter's default."))),
     .handle = get_models},

    {"POST", "/flush", "flush", "Seal every tick into the tables", TWI_MANAGE,
     .reply = TWI_OBJECT_OF(TWI_MUST("status", TWI_A_STRING, "", .choices = "flushed")),
     .handle = flush},

    {"POST", "/verify", "verify", "Check every checksum", TWI_MANAGE, .only_reads = true,
     .reply = TWI_OBJECT_OF(
         TWI_MUST("ok", TWI_A_FLAG, "Nothing is damaged."),
         TWI_MUST("problems", TWI_A_LIST, "Sentences: the first 1,000.", .of = TWI_STRINGS),
         TWI_MUST("tables", TWI_AN_INTEGER, "How many were checked."),
         TWI_MUST("files", TWI_AN_INTEGER, "How many were checked."),
         TWI_MUST("ticks", TWI_AN_INTEGER, "How many were checked."),
         TWI_MUST("bytes", TWI_AN_INTEGER, "How many were checked.")),
     .handle = verify},

    {"GET", "/sql-views", "get_sql_views", "Flush, and give SQL with a view per component",
     TWI_MANAGE,
     .reply = TWI_OBJECT_OF(TWI_MUST("sql", TWI_A_STRING, "A script for DuckDB.")),
     .handle = get_sql_views},

    {"GET", "/audit", "get_audit", "Who made and removed worlds, tokens and commands", TWI_MANAGE,
     .query = TWI_MEMBERS(TWI_LIMIT_ROWS("The latest so many: 100.")),
     .reply = TWI_SHAPE(TWI_A_LIST, .of = TWI_OBJECT_OF(
         TWI_MUST("time", TWI_A_STRING, "In UTC."),
         TWI_MUST("actor", TWI_A_STRING, "A token's name, or owner."),
         TWI_MUST("action", TWI_A_STRING, "",
                  .choices = "create_world|fork_world|remove_world|create_token|revoke_token|"
                             "publish|follow_bucket|stop_following|fetch_world|"
                             "withdraw_command|gc|thin_world|pack_world|unpack_world"),
         TWI_MUST("name", TWI_A_STRING, "Of the world or the token, or the command's id."),
         TWI_MAY("world_id", TWI_A_STRING,
                 "That world, or the one that the token is confined to."))),
     .handle = get_audit},

    {0}};
/* clang-format on */
