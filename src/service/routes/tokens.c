/* Creating, listing and revoking tokens. */
#include "service/routes/shapes.h"
#include "service/worlds/registry.h"

enum { CENTURY_DAYS = 36500 };

/* Leaves the object open. */
static void put_token(twi_writer *out, twi_actor *actor) {
    const twi_grant *grant = &actor->grant;
    twi_usage usage = twi_usage_today(actor);
    bool has_quota = !twi_is_owner(actor), is_confined = twi_is_confined(actor);
    char role[16];
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "name", grant->name);
    twi_put_open(out, "roles", '[');
    for (int bit = 0; twi_choice_at(TWI_ROLE_NAMES, bit, role, sizeof role); bit++) {
        if (grant->roles >> bit & 1) {
            twi_put_json_comma(out);
            twi_put_json_string(out, role);
        }
    }
    twi_put_close(out, ']');
    twi_put_text(out, "world_id", grant->world.text);
    twi_put_time(out, "created_at", grant->created_at);
    twi_put_time(out, "expires_at", grant->expires_at);
    twi_put_int_or_null(out, "commands_per_tick", has_quota, grant->commands_per_tick);
    twi_put_int_or_null(out, "daily_cost", has_quota, grant->daily_cost);
    twi_put_int_or_null(out, "max_forks", is_confined, grant->max_forks);
    twi_put_int_or_null(out, "max_memory", is_confined, grant->max_memory);
    twi_put_int_or_null(out, "daily_entity_ticks", is_confined, grant->daily_entity_ticks);
    twi_put_int_or_null(out, "spent_today", has_quota, usage.cost);
    twi_put_int_or_null(out, "entity_ticks_today", is_confined, usage.entity_ticks);
}

static tw_status put_whole_token(twi_actor *actor, void *out) {
    put_token(out, actor);
    twi_put_close(out, '}');
    return TW_OK;
}

static tw_status get_me(twi_route_call *call) {
    return put_whole_token(call->actor, &call->out);
}

static tw_status list_tokens(twi_route_call *call) {
    twi_put_open(&call->out, NULL, '[');
    TW_TRY(twi_each_actor(call->service, put_whole_token, &call->out));
    twi_put_close(&call->out, ']');
    return TW_OK;
}

/* ---- Creating ---- */

static tw_status confine(const twi_route_call *call, twi_grant *grant) {
    const json_t *args = call->args;
    const char *world = twi_text_member(args, "world");
    if (!world && (grant->roles & TWI_EXPLORER)) {
        return tw_fail(TW_INVALID, "an explorer's token must name its world");
    }
    if (!world) {
        bool has_limits = twi_given(args, "max_forks") || twi_given(args, "max_memory") ||
                          twi_given(args, "daily_entity_ticks");
        return has_limits ? tw_fail(TW_INVALID, "limits on forks, memory and entity ticks are only "
                                                "for a token confined to a world")
                          : TW_OK;
    }
    twi_served *served;
    TW_TRY(twi_find_world(call->service, world, &served));
    grant->world = served->id;
    twi_leave_world(served);
    grant->max_forks = twi_int_member(args, "max_forks", 100);
    grant->max_memory = twi_int_member(args, "max_memory", 256 << 20);
    grant->daily_entity_ticks = twi_int_member(args, "daily_entity_ticks", 1000000000);
    return TW_OK;
}

static tw_status read_grant(const twi_route_call *call, twi_grant *grant) {
    const json_t *args = call->args, *roles = twi_given(args, "roles");
    const char *name = twi_text_member(args, "name");
    TW_TRY(twi_check_chosen_name("token", name));
    twi_actor *namesake = twi_find_actor(call->service, name);
    twi_actor_release(namesake);
    if (namesake || strcmp(name, call->service->owner->grant.name) == 0) {
        return tw_fail(TW_EXISTS, "a token named \"%s\" already exists", name);
    }
    int64_t now = twi_now(call->service), lifetime = twi_int_member(args, "expires_in", 0);
    *grant = (twi_grant){
        .created_at = now,
        .expires_at = lifetime > 0 ? now + lifetime * 1000 : 0,
        .commands_per_tick = twi_int_member(args, "commands_per_tick", 500),
        .daily_cost = twi_int_member(args, "daily_cost", 200000),
    };
    twi_copy_text(grant->name, sizeof grant->name, name);
    for (size_t i = 0; i < json_array_size(roles); i++) {
        grant->roles |=
            1u << twi_find_choice(TWI_ROLE_NAMES, json_string_value(json_array_get(roles, i)));
    }
    return grant->roles ? confine(call, grant)
                        : tw_fail(TW_INVALID, "a token needs at least one role");
}

typedef struct change {
    twi_route_call *call;
    twi_actor *actor;
} change;

static tw_status write_token(twi_db *db, void *user) {
    const change *c = user;
    TW_TRY(twi_insert_token(db, c->actor->key, c->actor->hash, &c->actor->grant));
    return twi_settle_in(db, c->call);
}

static tw_status erase_token(twi_db *db, void *user) {
    const change *c = user;
    TW_TRY(twi_delete_token(db, c->actor->key));
    return twi_settle_in(db, c->call);
}

static tw_status commit_change(change *c, twi_transaction *write, const char *action) {
    const twi_grant *grant = &c->actor->grant;
    twi_audit(c->call, action, grant->name, grant->world.text[0] ? grant->world.text : NULL);
    TW_TRY(c->call->out.status);
    TW_TRY(twi_commit_shared(c->call->service, write, c));
    twi_mark_settled(c->call);
    return TW_OK;
}

static tw_status create(twi_route_call *call, twi_actor **actor) {
    twi_grant grant;
    char token[TW_TOKEN_SIZE];
    TW_TRY(read_grant(call, &grant));
    TW_TRY(twi_make_actor(call->service, &grant, token, actor));
    put_token(&call->out, *actor);
    twi_put_text(&call->out, "token", token);
    twi_put_close(&call->out, '}');
    TW_TRY(twi_admit_actor(*actor)); /* first, as nothing may fail once it is stored */
    tw_status status = commit_change(&(change){call, *actor}, write_token, "create_token");
    if (status != TW_OK) {
        twi_dismiss_actor(*actor);
    }
    return status;
}

static tw_status create_token(twi_route_call *call) {
    twi_actor *actor = NULL;
    twi_mutex_lock(&call->service->token_change);
    tw_status status = create(call, &actor);
    twi_mutex_unlock(&call->service->token_change);
    twi_actor_release(actor);
    return status;
}

/* ---- Revoking ---- */

static tw_status retire(twi_route_call *call, twi_actor **actor) {
    *actor = twi_find_actor(call->service, call->variables[0]);
    if (!*actor) {
        return tw_fail(TW_NOT_FOUND, "there is no token named \"%.30s\"", call->variables[0]);
    }
    twi_put_open(&call->out, NULL, '{');
    twi_put_text(&call->out, "status", "revoked");
    twi_put_text(&call->out, "name", (*actor)->grant.name);
    twi_put_close(&call->out, '}');
    TW_TRY(commit_change(&(change){call, *actor}, erase_token, "revoke_token"));
    twi_dismiss_actor(*actor);
    return TW_OK;
}

static tw_status remove_if_kept(twi_served *served, void *actor) {
    tw_status status = served->keeper == actor ? twi_remove_world(served, NULL, NULL) : TW_OK;
    return status == TW_NOT_FOUND ? TW_OK : status;
}

static tw_status revoke_token(twi_route_call *call) {
    twi_actor *actor = NULL;
    twi_mutex_lock(&call->service->token_change);
    tw_status status = retire(call, &actor);
    twi_mutex_unlock(&call->service->token_change);
    if (status == TW_OK && twi_each_world(call->service, remove_if_kept, actor) != TW_OK) {
        call->service->next_expiry = 1; /* the token is revoked, so the next request removes them */
    }
    twi_actor_release(actor);
    return status;
}

/* clang-format off */
#define ROLES                                                                                      \
    TWI_MUST("roles", TWI_A_LIST, "", .of = TWI_SHAPE(TWI_A_STRING, .choices = TWI_ROLE_NAMES))

static const twi_json_shape quota_members[] = {
    TWI_MAY("commands_per_tick", TWI_AN_INTEGER, "In each world: 500.", .least = 1),
    TWI_MAY("daily_cost", TWI_AN_INTEGER, "Per UTC day: 200,000."),
    TWI_MAY("max_forks", TWI_AN_INTEGER, "If confined, alive at once: 100."),
    TWI_MAY("max_memory", TWI_AN_INTEGER, "If confined, bytes in those forks: 256 MiB."),
    TWI_MAY("daily_entity_ticks", TWI_AN_INTEGER, "If confined, entities times ticks run: 10^9."),
    {0}};

static const twi_json_shape token_members[] = {
    TWI_MUST("name", TWI_A_STRING, "The actor's name in the history."),
    ROLES,
    TWI_MAY("world_id", TWI_A_STRING, "The world that it is confined to."),
    TWI_MAY("created_at", TWI_A_STRING, "In UTC."),
    TWI_MAY("expires_at", TWI_A_STRING, "In UTC."),
    TWI_ALSO(quota_members),
    TWI_MAY("spent_today", TWI_AN_INTEGER, "Of daily_cost."),
    TWI_MAY("entity_ticks_today", TWI_AN_INTEGER, "Of daily_entity_ticks."),
    {0}};

static const twi_json_shape token_shape = {
    .kind = TWI_AN_OBJECT, .title = "Token", .of = token_members};

const twi_route twi_token_routes[] = {
    {"GET", "/me", "get_me", "The caller's roles and quotas", TWI_SIGNED_IN,
     .reply = &token_shape, .handle = get_me},

    {"POST", "/tokens", "create_token", "Create a token", TWI_MANAGE, .retry = TWI_ONCE_IN_SECRET,
     .body = TWI_OBJECT_OF(
         TWI_MUST("name", TWI_A_STRING, "Up to 64 letters, digits, _, - and ."),
         ROLES,
         TWI_MAY("world", TWI_A_STRING, "Confine it to this world."),
         TWI_MAY("expires_in", TWI_AN_INTEGER, "Seconds.", .least = 1,
                 .most = (int64_t)CENTURY_DAYS * (TWI_DAY / 1000)),
         TWI_ALSO(quota_members)),
     .reply = TWI_OBJECT_OF(
         TWI_ALSO(token_members),
         TWI_MUST("token", TWI_A_STRING, "The secret, shown only this once.")),
     .handle = create_token},

    {"GET", "/tokens", "list_tokens", "The tokens, by name", TWI_MANAGE,
     .reply = TWI_SHAPE(TWI_A_LIST, .of = &token_shape), .handle = list_tokens},

    {"DELETE", "/tokens/{name}", "revoke_token", "Revoke a token, and remove its forks", TWI_MANAGE,
     .reply = TWI_OBJECT_OF(
         TWI_MUST("status", TWI_A_STRING, "", .choices = "revoked"),
         TWI_MUST("name", TWI_A_STRING, "")),
     .handle = revoke_token},

    {0}};
/* clang-format on */
