/* Creating, forking, describing and removing worlds. */
#include <inttypes.h>

#include "model/describe.h"
#include "service/commands/log.h"
#include "service/routes/shapes.h"
#include "service/worlds/create.h"
#include "service/worlds/registry.h"
#include "service/worlds/run.h"

#define BACKEND_NAMES "lance|iceberg"

/* ---- Describing ---- */

/* A UUIDv7 starts with its time. */
static int64_t time_in(const tw_id *id) {
    return strtoll(id->text, NULL, 16) << 16 | strtoll(id->text + 9, NULL, 16);
}

static void put_storage(twi_writer *out, const twi_storage *storage) {
    char word[16];
    bool is_durable = storage->history == TWI_DURABLE;
    twi_put_text(out, "history",
                 twi_choice_at(TWI_HISTORY_NAMES, (int)storage->history, word, sizeof word));
    twi_put_text(out, "backend", is_durable ? tw_backend_name(storage->backend) : NULL);
    twi_put_text(out, "namespace", is_durable ? storage->name_space : NULL);
    twi_put_int(out, "record_every", is_durable ? storage->every : 1);
}

static void put_origin(twi_writer *out, const twi_origin *origin) {
    twi_put_text(out, "model", origin->model);
    twi_put_json_key(out, "seed");
    if (origin->is_known) {
        twi_put_json_item(out, TW_U64, &origin->seed);
    } else {
        twi_put_literal(out, "null");
    }
}

void twi_put_world(twi_writer *out, twi_served *served) {
    int64_t first, last;
    twi_mutex_lock(&served->lock);
    twi_view *present = twi_view_hold(served->present);
    served->is_watched = true;
    bool is_running = served->run.status == TWI_RUNNING;
    twi_range_of(served, &first, &last);
    uint64_t entity_count = served->entity_count, hash = served->hash;
    twi_origin origin = served->origin;
    bool is_durable = served->storage.history == TWI_DURABLE;
    int64_t durable_tick = is_durable ? twi_durable_tick(served) : last;
    twi_mutex_unlock(&served->lock);

    twi_put_open(out, NULL, '{');
    twi_put_text(out, "world_id", served->id.text);
    twi_put_text(out, "name", served->name);
    twi_put_int(out, "tick", last + 1);
    twi_put_int(out, "entity_count", (int64_t)entity_count);
    twi_put_hash(out, "hash", present ? tw_hash(present->world) : hash);
    twi_put_text(out, "parent_id", served->parent_id.text);
    twi_put_int_or_null(out, "forked_at", served->parent_id.text[0], served->forked_at);
    uint64_t dropped = 0;
    tw_status status = twi_count_dropped_ticks(served, &first, &dropped);
    out->status = out->status == TW_OK ? status : out->status;
    twi_put_int(out, "first_tick", first < last ? first : last);
    twi_put_int(out, "last_tick", last);
    twi_put_int_or_null(out, "dropped_ticks", dropped > 0, (int64_t)dropped);
    twi_put_int_or_null(out, "durable_tick", is_durable, durable_tick);
    put_origin(out, &origin);
    put_storage(out, &served->storage);
    twi_put_time(out, "created_at", time_in(&served->id));
    twi_put_bool(out, "running", is_running);
    twi_view_release(present);
}

static tw_status put_if_readable(twi_served *served, void *user) {
    twi_route_call *call = user;
    if (twi_may_read(call->actor, served)) {
        twi_put_world(&call->out, served);
        twi_put_close(&call->out, '}');
    }
    return call->out.status;
}

tw_status twi_put_worlds(twi_route_call *call) {
    return twi_each_world(call->service, put_if_readable, call);
}

static tw_status list_worlds(twi_route_call *call) {
    twi_put_open(&call->out, NULL, '[');
    TW_TRY(twi_put_worlds(call));
    twi_put_close(&call->out, ']');
    return TW_OK;
}

static tw_status get_world(twi_route_call *call) {
    return put_if_readable(call->served, call);
}

static tw_status get_model(twi_route_call *call) {
    TW_TRY(twi_load_view(call));
    return tw_describe_model(call->view->world, call->out.bytes);
}

static void put_timing(twi_writer *out, const tw_world *world, const tw_processor_info *info,
                       void *user) {
    twi_served *served = user;
    twi_processor_timing found = {"", 0, 0};
    twi_mutex_lock(&served->lock);
    for (size_t i = 0; i < served->timings.count; i++) {
        if (strcmp(served->timings.items[i].name, info->name) == 0) {
            found = served->timings.items[i];
        }
    }
    twi_mutex_unlock(&served->lock);
    twi_put_required_components(out, world, info, NULL);
    twi_put_timing(out, &found);
}

static tw_status get_processors(twi_route_call *call) {
    TW_TRY(twi_load_view(call));
    twi_put_processors(&call->out, call->view->world, put_timing, call->served);
    return TW_OK;
}

/* ---- Creating and forking ---- */

static bool looks_like_id(const char *name) {
    return strlen(name) == 36 && name[8] == '-' && strspn(name, "0123456789abcdef-") == 36;
}

static tw_status choose_name(const twi_route_call *call, twi_served *served) {
    const char *name = twi_text_member(call->args, "name");
    tw_make_id(&served->id);
    if (name) {
        TW_TRY(twi_check_chosen_name("world", name));
        if (looks_like_id(name)) {
            return tw_fail(TW_INVALID, "\"%s\" cannot name a world: it looks like an id", name);
        }
    }
    twi_copy_text(served->name, sizeof served->name, name ? name : served->id.text);
    return TW_OK;
}

static tw_status check_storage(const twi_route_call *call, const twi_storage *storage) {
    if (storage->history == TWI_DURABLE && twi_is_confined(call->actor)) {
        return tw_fail(TW_FORBIDDEN, "a confined token's forks cannot be durable");
    }
    if (storage->history != TWI_DURABLE && call->service->options.short_lived) {
        return tw_fail(TW_UNSUPPORTED, "a world that is not durable lives only in a server, and "
                                       "would end with this command: start `tickwood serve` first");
    }
    if (storage->history != TWI_DURABLE &&
        (twi_given(call->args, "backend") || twi_given(call->args, "namespace") ||
         twi_int_member(call->args, "record_every", 1) > 1)) {
        return tw_fail(TW_INVALID,
                       "backend, namespace and record_every are only for a durable world");
    }
    return TW_OK;
}

static tw_status choose_storage(const twi_route_call *call, twi_storage *storage) {
    const char *history = twi_text_member(call->args, "history");
    const char *backend = twi_text_member(call->args, "backend");
    const char *name_space = twi_text_member(call->args, "namespace");
    *storage = call->served ? call->served->storage
                            : (twi_storage){TWI_DURABLE, TW_LANCE, "archetypes", 1};
    if (history) {
        storage->history = (twi_history)twi_find_choice(TWI_HISTORY_NAMES, history);
    } else if (twi_is_confined(call->actor)) {
        storage->history = TWI_IN_MEMORY;
    }
    if (backend) {
        storage->backend = twi_find_choice(BACKEND_NAMES, backend) == 0 ? TW_LANCE : TW_ICEBERG;
    }
    if (name_space && (!name_space[0] || strlen(name_space) > TW_MAX_NAME)) {
        return tw_fail(TW_INVALID, "a namespace has 1 to %d characters", TW_MAX_NAME);
    }
    if (name_space) {
        twi_copy_text(storage->name_space, sizeof storage->name_space, name_space);
    }
    storage->every = (uint32_t)twi_int_member(call->args, "record_every", storage->every);
    return check_storage(call, storage);
}

/* Gives a world that has claimed its names a state, a past and a reply, and makes that durable. */
static tw_status bring_to_life(twi_route_call *call, twi_served *served) {
    twi_served *parent = call->served;
    TW_TRY(twi_charge(&call->bill, parent ? TWI_FORK_COST : TWI_CREATE_COST, 0));
    TW_TRY(parent ? twi_start_from_fork(call, served) : twi_start_from_model(call, served));
    if (!parent) {
        TW_TRY(twi_warn_of_new_world(call, served->live));
    }
    served->origin = twi_origin_of(served->live);
    served->queue.open_tick = served->tick = tw_tick(served->live);
    served->forked_at = served->tick - 1;
    TW_TRY(twi_begin_past(served, parent));
    twi_view *view;
    TW_TRY(twi_view_of(served->live, &view));
    twi_publish(served, view); /* nobody else knows of the world yet */
    served->is_loaded = true;

    twi_put_world(&call->out, served);
    if (parent) {
        size_t waiting;
        TW_TRY(twi_count_waiting(parent, &waiting));
        twi_put_int(&call->out, "commands_left_behind", (int64_t)waiting);
        twi_put_warning(call);
    }
    twi_put_close(&call->out, '}');
    TW_TRY(call->out.status);
    if (served->storage.history != TWI_DURABLE) {
        return twi_settle_call(call);
    }
    twi_audit(call, parent ? "fork_world" : "create_world", served->name, served->id.text);
    TW_TRY(twi_store_world(served, parent && parent->storage.history == TWI_DURABLE, twi_settle_in,
                           call));
    twi_mark_settled(call);
    return TW_OK;
}

static tw_status add_world(twi_route_call *call, twi_served *served) {
    if (call->served) {
        served->parent_id = call->served->id;
    }
    TW_TRY(choose_name(call, served));
    TW_TRY(choose_storage(call, &served->storage));
    TW_TRY(twi_claim_names(served));
    tw_status status = bring_to_life(call, served);
    if (status == TW_OK) {
        twi_use_world(served);
        twi_list_world(served);
        twi_leave_world(served);
    } else {
        twi_give_up_names(served);
    }
    return status;
}

static tw_status make_world(twi_route_call *call, twi_actor *keeper) {
    twi_served *served;
    TW_TRY(twi_served_create(call->service, keeper, &served));
    tw_status status = add_world(call, served);
    /* A token that was revoked meanwhile has had its other forks removed. */
    if (status == TW_OK && keeper && keeper->revoked) {
        (void)twi_remove_world(served, NULL, NULL);
    }
    twi_served_release(served);
    return status;
}

static tw_status create_world(twi_route_call *call) {
    return make_world(call, NULL);
}

static tw_status fork_world(twi_route_call *call) {
    twi_actor *actor = call->actor;
    TW_TRY(twi_load_view(call));
    if (!twi_is_confined(actor)) {
        return make_world(call, NULL);
    }
    tw_status status =
        ++actor->forks <= actor->grant.max_forks
            ? make_world(call, actor)
            : tw_fail(TW_QUOTA, "this token may have %" PRId64 " forks at a time: remove one",
                      actor->grant.max_forks);
    if (status != TW_OK) {
        actor->forks--;
    }
    return status;
}

static tw_status record_removal(twi_db *db, void *user) {
    twi_route_call *call = user;
    twi_audit(call, "remove_world", call->served->name, call->served->id.text);
    TW_TRY(twi_log_close_in(db, call->served));
    return twi_settle_in(db, call);
}

/* The reply comes first, so that nothing can fail once the world is gone. */
static tw_status remove_world(twi_route_call *call) {
    twi_begin_reply(call);
    twi_put_text(&call->out, "status", "removed");
    twi_put_close(&call->out, '}');
    TW_TRY(twi_end_json(&call->out, 0));
    TW_TRY(twi_remove_world(call->served, record_removal, call));
    twi_mark_settled(call);
    return TW_OK;
}

/* clang-format off */
static const twi_json_shape world_members[] = {
    TWI_WORLD_SHOWN,
    TWI_MUST("name", TWI_A_STRING, "Its id, if it was given none."),
    TWI_MUST("tick", TWI_AN_INTEGER, "The next tick to run."),
    TWI_MUST("entity_count", TWI_AN_INTEGER, "Now."),
    TWI_MUST("hash", TWI_A_STRING, "Of the present state: 16 hex digits."),
    TWI_MAY("parent_id", TWI_A_STRING, "The world that it was forked from."),
    TWI_MAY("forked_at", TWI_A_TICK, "The stored tick that it was forked from."),
    TWI_MUST("first_tick", TWI_A_TICK, "The oldest that can be read, ancestors' included."),
    TWI_MUST("last_tick", TWI_A_TICK, "The newest that can be read."),
    TWI_MAY("dropped_ticks", TWI_AN_INTEGER, "Before first_tick or after it; null for none."),
    TWI_DURABLE_TICK,
    TWI_MAY("model", TWI_A_STRING, "The name of its model."),
    TWI_MAY("seed", TWI_AN_INTEGER, "Null if a C program stored it and it is not yet loaded.",
            .most = INT64_MAX),
    TWI_MUST("history", TWI_A_STRING, "Where its ticks are kept.", .choices = TWI_HISTORY_NAMES),
    TWI_MAY("backend", TWI_A_STRING, "The format of its tables.", .choices = BACKEND_NAMES),
    TWI_MAY("namespace", TWI_A_STRING, "The folder of its tables."),
    TWI_MUST("record_every", TWI_AN_INTEGER, "Its tables have every so many ticks."),
    TWI_MAY("created_at", TWI_A_STRING, "In UTC."),
    TWI_MUST("running", TWI_A_FLAG, "A run is in progress."),
    {0}};

const twi_json_shape twi_world_shape = {
    .kind = TWI_AN_OBJECT, .of = world_members, .title = "World"};

static const twi_json_shape new_world_members[] = {
    TWI_MAY("name", TWI_A_STRING, "Up to 64 letters, digits, _, - and ."),
    TWI_MAY("params", TWI_AN_OBJECT, "Parameters of the model to set."),
    TWI_MAY("seed", TWI_AN_INTEGER, "By default 0, or the parent's.", .most = INT64_MAX),
    TWI_MAY("history", TWI_A_STRING, "By default durable.", .choices = TWI_HISTORY_NAMES),
    TWI_MAY("backend", TWI_A_STRING, "By default lance.", .choices = BACKEND_NAMES),
    TWI_MAY("namespace", TWI_A_STRING, "By default archetypes."),
    TWI_MAY("record_every", TWI_AN_INTEGER, "Store every so many ticks, and replay the rest.",
            .least = 1, .most = 1000000),
    {0}};

const twi_route twi_world_routes[] = {
    {"POST", "/worlds", "create_world", "Create a world", TWI_MANAGE, .retry = TWI_ONCE,
     .body = TWI_OBJECT_OF(
         TWI_MAY("model", TWI_ANY_VALUE, "A model's name, or a model file's object."),
         TWI_MAY("model_text", TWI_A_STRING, "In place of that, a model file in YAML or JSON."),
         TWI_ALSO(new_world_members)),
     .reply = &twi_world_shape, .handle = create_world},

    {"GET", "/worlds", "list_worlds", "The worlds, oldest first", TWI_BROWSE,
     .reply = TWI_SHAPE(TWI_A_LIST, .of = &twi_world_shape), .handle = list_worlds},

    {"GET", "/worlds/{world}", "get_world", "A world, by name or id", TWI_READ,
     .reply = &twi_world_shape, .handle = get_world},

    {"DELETE", "/worlds/{world}", "remove_world", "Remove a world, keeping its stored rows until gc",
     TWI_DRIVE,
     .frees_room = true,
     .reply = TWI_OBJECT_OF(TWI_WORLD_SHOWN,
                            TWI_MUST("status", TWI_A_STRING, "", .choices = "removed")),
     .handle = remove_world},

    {"POST", "/worlds/{world}/fork", "fork_world", "Fork the present or a stored tick", TWI_FORK,
     .retry = TWI_ONCE,
     .body = TWI_OBJECT_OF(TWI_AT_TICK, TWI_ALSO(new_world_members)),
     .reply = TWI_OBJECT_OF(
         TWI_ALSO(world_members),
         TWI_MUST("commands_left_behind", TWI_AN_INTEGER, "Those waiting in the parent."),
         TWI_MAY("warning", TWI_A_STRING, "Some of the params can have no effect.")),
     .handle = fork_world},

    {"GET", "/worlds/{world}/model", "get_model", "The world as a model file", TWI_READ,
     .query = TWI_MEMBERS(TWI_AT_TICK), .reply = TWI_OBJECTS, .handle = get_model},

    {"GET", "/worlds/{world}/processors", "list_processors", "Processors, in running order",
     TWI_READ,
     .query = TWI_MEMBERS(TWI_AT_TICK),
     .reply = TWI_SHAPE(TWI_A_LIST, .of = TWI_OBJECT_OF(
         TWI_MUST("name", TWI_A_STRING, ""),
         TWI_MUST("priority", TWI_AN_INTEGER, "Lowest first.", .least = INT32_MIN,
                  .most = INT32_MAX),
         TWI_MAY("interval", TWI_AN_INTEGER, "It runs once in so many ticks; absent for 1."),
         TWI_MAY("offset", TWI_AN_INTEGER, "The first of those ticks."),
         TWI_MUST("components", TWI_A_LIST, "That it requires.", .of = TWI_STRINGS),
         TWI_MUST("calls", TWI_AN_INTEGER, "In the latest run with a profile."),
         TWI_MUST("seconds", TWI_A_NUMBER, "In those calls, summed over threads."))),
     .handle = get_processors},

    {0}};
/* clang-format on */
