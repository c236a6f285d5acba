/* The path of every request, from its target to its reply. */
#include "service/request/call.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "model/idle.h"
#include "model/start_params.h"
#include "service/routes/buckets.h"
#include "service/thread.h"
#include "service/worlds/events.h"
#include "service/worlds/registry.h"

static const char json_media[] = "application/json";

/* ---- Errors ---- */

static int http_status_of(tw_status status) {
    switch (status) {
    case TW_INVALID:
    case TW_LIMIT:
    case TW_UNSUPPORTED:
        return 400;
    case TW_UNAUTHORIZED:
        return 401;
    case TW_FORBIDDEN:
        return 403;
    case TW_NOT_FOUND:
        return 404;
    case TW_QUOTA:
        return 429;
    case TW_IO:
    case TW_CORRUPT:
        return 500;
    case TW_NO_MEMORY:
    case TW_DISK_FULL:
        return 507;
    default:
        return 409;
    }
}

static void forget_warning(tw_reply *reply) {
    free(reply->warning);
    reply->warning = NULL;
}

static void put_error(tw_reply *reply, tw_status status, bool is_placed) {
    twi_events_close(&reply->events);
    forget_warning(reply);
    reply->status = http_status_of(status);
    reply->content_type = json_media;
    reply->retry_after = status == TW_QUOTA;
    reply->body.size = 0;
    twi_writer out = {.bytes = &reply->body};
    twi_put_open(&out, NULL, '{');
    twi_put_text(&out, "detail", tw_error());
    twi_put_text(&out, "code", tw_status_name(status));
    if (is_placed) {
        twi_put_text(&out, "pointer", twi_last_error()->path);
    }
    if (is_placed && twi_last_error()->line > 0) {
        twi_put_int(&out, "line", (int64_t)twi_last_error()->line);
        twi_put_int(&out, "column", (int64_t)twi_last_error()->column);
    }
    twi_put_close(&out, '}');
    (void)twi_end_json(&out, 0);
}

void tw_reply_error(tw_reply *reply, tw_status status) {
    put_error(reply, status, false);
}

static void end_admission(tw_reply *reply) {
    twi_actor *actor = reply->admission;
    if (actor) {
        actor->connections--;
        twi_actor_release(actor);
        reply->admission = NULL;
    }
}

void tw_reply_free(tw_reply *reply) {
    end_admission(reply);
    twi_events_close(&reply->events);
    tw_bytes_free(&reply->body);
    forget_warning(reply);
    *reply = (tw_reply){0};
}

static void name_memory_limit(const twi_route_call *call) {
    tw_fail(TW_NO_MEMORY, "%s; all worlds together may use %" PRIu64 " bytes", tw_error(),
            call->service->memory.limit);
    if (call->actor && twi_is_confined(call->actor)) {
        tw_fail(TW_NO_MEMORY,
                "%s, but confined tokens get none past %" PRIu64
                ", and this token's forks may use %" PRIu64,
                tw_error(), twi_account_spare_limit(&call->service->memory),
                call->actor->memory.limit);
    }
}

/* Ticks that ran are paid for even so. */
static void answer_with_error(twi_route_call *call, tw_status status) {
    if (status == TW_NO_MEMORY) {
        name_memory_limit(call);
    }
    twi_error error;
    twi_keep_error(status, &error);
    twi_refund(&call->bill);
    (void)twi_save_bill(&call->bill);
    put_error(call->reply, twi_restore_error(&error), call->is_placed);
    if (call->http_status) {
        call->reply->status = call->http_status;
    }
    if (status == TW_QUOTA && call->bill.retry_after > 0) {
        call->reply->retry_after = call->bill.retry_after;
    }
}

/* ---- The path ---- */

static tw_status admit_to_world(twi_route_call *call) {
    TW_TRY(twi_find_world(call->service, call->variables[0], &call->served));
    TW_TRY(twi_check_world_access(call->actor, call->route->access, call->served));
    if (!call->route->command) {
        return TW_OK;
    }
    const twi_command_type *type;
    TW_TRY(twi_find_command_type(call->route->command, &type));
    return twi_check_sender(call->actor, type, call->served);
}

static bool changes_something(const twi_route *route) {
    return strcmp(route->method, "GET") != 0 && !route->only_reads;
}

static tw_status check_writable(const twi_route_call *call) {
    if (call->service->options.read_only && changes_something(call->route)) {
        return tw_fail(TW_READ_ONLY, "%s was opened only for reading",
                       tw_store_folder(call->service->store));
    }
    return TW_OK;
}

static tw_status admit(twi_route_call *call) {
    TW_TRY(twi_find_route(call));
    if (call->route->access != TWI_PUBLIC) {
        TW_TRY(twi_authenticate(call->service, call->request, &call->actor));
        twi_copy_text(call->reply->actor, sizeof call->reply->actor, call->actor->grant.name);
        call->bill.actor = call->actor;
        call->scratch =
            twi_is_confined(call->actor) ? &call->actor->scratch : &call->service->scratch;
        TW_TRY(twi_check_roles(call->actor, call->route->access));
    }
    TW_TRY(check_writable(call));
    call->body_limit = twi_body_limit(call);
    return call->route->access >= TWI_REACH ? admit_to_world(call) : TW_OK;
}

/* A confined actor gets only the memory that is spare, and pushes no world out for more. */
static bool can_repeat(const twi_route_call *call) {
    return !call->cannot_repeat && !call->settled && !twi_is_confined(call->actor) &&
           strcmp(call->route->method, "DELETE") != 0;
}

static void forget_attempt(twi_route_call *call) {
    twi_refund(&call->bill);
    twi_view_release(call->view);
    twi_view_release(call->only_tick);
    call->view = call->only_tick = NULL;
    call->audit.action = NULL;
    call->out.status = TW_OK;
    call->reply->body.size = 0;
    call->reply->content_type = json_media;
}

/* Calls the handler, and again if it lacked memory that idle worlds can give up. */
static tw_status handle_with_room(twi_route_call *call) {
    tw_service *service = call->service;
    if (call->route->upload && twi_is_streamed(call)) {
        /* There is one attempt at such a body, so it gets its room first. */
        if (can_repeat(call) && service->memory.used > service->memory.limit / 8) {
            twi_unload_idle(service, 0);
        }
        call->cannot_repeat = true;
    }
    const twi_retry_key key = call->key;
    const uint64_t received = call->received;
    for (twi_attempts attempts = twi_first_attempt(service, call->served);; forget_attempt(call)) {
        tw_status status = call->route->handle(call);
        if (status == TW_OK) {
            status = call->out.status;
        }
        if (status == TW_OK || !can_repeat(call) || !twi_made_room(&attempts, status)) {
            return status;
        }
        call->key = key;
        call->received = received;
    }
}

/* To stop all work on a world is no reason to refuse what its players send meanwhile. */
static bool is_about_commands(const twi_route *route) {
    return route->access == TWI_REACH && !route->is_import;
}

static tw_status handle(void *user) {
    twi_route_call *call = user;
    TW_TRY(twi_parse_body(call));
    if (!call->actor) {
        TW_TRY(call->route->handle(call));
        return call->out.status;
    }
    twi_watch watch = {.actor = call->actor,
                       .request = call->request,
                       .served = is_about_commands(call->route) ? NULL : call->served};
    call->watch = &watch;
    twi_begin_watch(&watch);
    /* An expression works in the memory of the world that it reads, which may be another's. */
    twi_account_be_sparing(call->route->access == TWI_READ && twi_is_confined(call->actor));
    tw_status status = handle_with_room(call);
    twi_account_be_sparing(false);
    twi_end_watch(&watch);
    call->watch = NULL;
    return twi_blame_time_limit(&watch, status);
}

/* However much an explorer asks for, the cores go to other work first. */
static tw_status dispatch(twi_route_call *call) {
    bool is_explorer = call->actor && (call->actor->grant.roles & TWI_EXPLORER);
    return is_explorer ? twi_call_politely(handle, call) : handle(call);
}

static tw_status serve(twi_route_call *call) {
    TW_TRY(admit(call));
    /* Stopping a run must stay possible when its runs are all that an actor has room for. */
    if (call->actor && !call->route->frees_room) {
        TW_TRY(twi_actor_enter(call->actor));
        call->entered = true;
    }
    TW_TRY(twi_parse_query(call));
    bool answered = false;
    TW_TRY(twi_claim_key(call, &answered));
    if (!answered) {
        TW_TRY(dispatch(call));
        TW_TRY(twi_settle_call(call));
    }
    if (changes_something(call->route)) {
        twi_warn_of_buckets(call);
    }
    return twi_send_rest(call);
}

static void begin(twi_route_call *call, tw_service *service, const tw_request *request,
                  tw_reply *reply) {
    twi_events_close(&reply->events);
    reply->body.size = 0;
    reply->actor[0] = reply->allow[0] = '\0';
    forget_warning(reply);
    *call = (twi_route_call){
        .service = service, .request = request, .reply = reply, .out.bytes = &reply->body};
}

static void end(twi_route_call *call) {
    twi_release_key(call);
    json_decref(call->args);
    twi_view_release(call->view);
    twi_view_release(call->only_tick);
    twi_leave_world(call->served);
    if (call->entered) {
        twi_actor_leave(call->actor);
    }
    tw_bytes_free(&call->target);
    tw_bytes_free(&call->body);
    twi_account_give_back(call->scratch, call->parser_bytes);
    twi_account_give_back(&call->service->memory, call->past_bytes);
    twi_actor_release(call->actor);
}

tw_status tw_service_call(tw_service *service, const tw_request *request, tw_reply *reply) {
    uint64_t began = twi_nanoseconds();
    twi_remove_expired_forks(service);
    twi_route_call call;
    begin(&call, service, request, reply);
    reply->status = 200;
    reply->content_type = json_media;
    tw_status status = serve(&call);
    if (status != TW_OK) {
        answer_with_error(&call, status);
    }
    twi_count_reply(&call, twi_nanoseconds() - began);
    end(&call);
    twi_error outcome;
    twi_keep_error(status, &outcome);
    twi_tidy_idle(service);
    return twi_restore_error(&outcome);
}

/* A body on its way in, a reply on its way out and a wait for a run to stop each take a thread of
 * the transport, though none counts as a request in progress. */
static tw_status begin_admission(twi_route_call *call) {
    TW_TRY(admit(call));
    twi_actor *actor = call->actor;
    if (!actor || !twi_is_confined(actor)) {
        return TW_OK;
    }
    if (++actor->connections > TWI_CONFINED_CONNECTIONS) {
        actor->connections--;
        return tw_fail(TW_QUOTA, "a token confined to a world may keep %d connections busy",
                       TWI_CONFINED_CONNECTIONS);
    }
    call->reply->admission = twi_actor_hold(actor);
    return TW_OK;
}

tw_status tw_service_admit(tw_service *service, const tw_request *request, uint64_t *body_limit,
                           tw_reply *reply) {
    twi_route_call call;
    begin(&call, service, request, reply);
    end_admission(reply);
    tw_status status = begin_admission(&call);
    *body_limit = call.body_limit;
    if (status != TW_OK) {
        answer_with_error(&call, status);
        twi_count_reply(&call, 0);
    }
    end(&call);
    return status;
}

/* ---- For handlers ---- */

tw_status twi_make_room_for_past(twi_route_call *call) {
    if (!twi_is_confined(call->actor) || call->past_bytes > 0) {
        return TW_OK;
    }
    twi_view *present;
    tw_stats stats;
    TW_TRY(twi_present(call->served, &present));
    tw_read_stats(present->world, &stats);
    twi_view_release(present);
    uint64_t size =
        2 * (uint64_t)stats.block_bytes; /* a tick, and the next or another to compare */
    if (!twi_account_take_spare(&call->service->memory, size)) {
        return tw_fail(TW_NO_MEMORY, "the server has no memory to spare for a past tick");
    }
    call->past_bytes = size;
    return TW_OK;
}

tw_status twi_load_view(twi_route_call *call) {
    const json_t *tick = twi_given(call->args, "tick");
    if (!tick) {
        return twi_present(call->served, &call->view);
    }
    TW_TRY(twi_make_room_for_past(call));
    return twi_read_tick(call->served, twi_int_value(tick), &call->view);
}

void twi_begin_reply(twi_route_call *call) {
    twi_put_open(&call->out, NULL, '{');
    twi_put_text(&call->out, "world_id", call->served->id.text);
    if (call->view) {
        twi_put_int(&call->out, "tick", twi_view_tick(call->view));
    }
}

/* Frees the text. */
static tw_status keep_warning(twi_route_call *call, tw_status status, tw_bytes *text) {
    if (text->size > 0) {
        call->reply->warning = strdup((const char *)text->data);
        status = call->reply->warning ? TW_OK : twi_no_memory();
    }
    tw_bytes_free(text);
    return status;
}

tw_status twi_warn_of_new_world(twi_route_call *call, const tw_world *world) {
    tw_bytes text = {0};
    return keep_warning(call, twi_warn_of_idle(world, &text), &text);
}

tw_status twi_warn_of_start_params(twi_route_call *call, const tw_world *world,
                                   const json_t *params) {
    if (call->reply->warning) {
        return TW_OK;
    }
    tw_bytes text = {0};
    return keep_warning(call, twi_warn_of_params(world, params, &text), &text);
}

void twi_put_warning(twi_route_call *call) {
    if (call->reply->warning) {
        twi_put_text(&call->out, "warning", call->reply->warning);
    }
}

tw_status twi_page_limit(const twi_route_call *call, int64_t fallback, int64_t *limit) {
    uint64_t most = call->service->options.limits.page;
    *limit = twi_int_member(call->args, "limit", (int64_t)twi_min((size_t)fallback, most));
    if ((uint64_t)*limit > most) {
        return tw_fail(TW_LIMIT, "a page may have at most %" PRIu64 " rows", most);
    }
    return TW_OK;
}

tw_status twi_report_progress(const twi_route_call *call, int64_t done, int64_t total) {
    return twi_watch_progress(call->watch, done, total);
}
