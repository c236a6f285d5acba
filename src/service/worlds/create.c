#include "service/worlds/create.h"

#include "base/error.h"
#include "base/hash.h"
#include "model/model.h"
#include "model/params.h"
#include "tickwood/threads.h"

tw_status twi_start_from_model(twi_route_call *call, twi_served *served) {
    const tw_library *library = call->service->library;
    const json_t *params = twi_given(call->args, "params");
    json_t *model = json_object_get(call->args, "model");
    tw_world_options options = {.seed = (uint64_t)twi_int_member(call->args, "seed", 0),
                                .allocator = served->memory->allocator};
    TW_TRY(tw_create(&options, &served->live));
    const json_t *text = twi_given(call->args, "model_text");
    if (text && twi_given(call->args, "model")) {
        return tw_fail(TW_INVALID, "give model or model_text, and not both");
    }
    if (text) {
        tw_status status = twi_start_from_text(served->live, library, json_string_value(text),
                                               json_string_length(text), NULL, params);
        call->is_placed = status != TW_OK && twi_last_error()->line > 0;
        return twi_in_member(status, "model_text");
    }
    if (json_is_object(model)) {
        tw_status status = twi_start_declared(served->live, library, model, params);
        call->is_placed = status != TW_OK && twi_last_error()->path[0];
        return twi_in_member(status, "model");
    }
    if (twi_given(call->args, "model") && !twi_json_is_text(model)) {
        return tw_fail(TW_INVALID, "model: expected a name or an object, not %s",
                       twi_json_kind(model));
    }
    return twi_start_named(served->live, library, json_string_value(model), params);
}

/* A fork shares its root's allocator. So a confined actor's fork of another's world is made from a
 * copy in the actor's own memory: it is counted exactly, and holds nothing of the original. */
static tw_status copy_into(const twi_account *memory, const tw_world *world, twi_view **copy) {
    tw_bytes saved = {.allocator = &memory->allocator};
    tw_world *loaded = NULL;
    tw_status status = tw_save(world, &saved);
    if (status == TW_OK) {
        status = tw_create(&(tw_world_options){.allocator = memory->allocator}, &loaded);
    }
    if (status == TW_OK) {
        status = tw_set_host(loaded, tw_get_host(world));
    }
    if (status == TW_OK) {
        status = tw_load(loaded, saved.data, saved.size);
    }
    if (status == TW_OK) {
        status = twi_view_of(loaded, copy);
    }
    tw_destroy(&loaded);
    tw_bytes_free(&saved);
    return status;
}

/* Replaces the actor's copy. */
static void keep_copy(twi_actor *actor, twi_view *copy, uint64_t key) {
    twi_mutex_lock(&actor->lock);
    twi_view *replaced = actor->copy;
    actor->copy = twi_view_hold(copy);
    actor->copy_key = key;
    twi_mutex_unlock(&actor->lock);
    twi_view_release(replaced);
}

/* A search forks one state many times, so the last copy is kept. */
static tw_status copy_for(twi_actor *actor, const tw_world *world, twi_view **copy) {
    uint64_t key = twi_mix(tw_hash(world), tw_schema_hash(world));
    twi_mutex_lock(&actor->lock);
    *copy = actor->copy_key == key ? twi_view_hold(actor->copy) : NULL;
    twi_mutex_unlock(&actor->lock);
    if (!*copy) {
        keep_copy(actor, NULL, 0);
        TW_TRY(copy_into(&actor->memory, world, copy));
        keep_copy(actor, *copy, key);
    }
    return TW_OK;
}

static tw_status source_for(const twi_served *served, twi_view *original, twi_view **source) {
    if (tw_world_allocator(original->world)->user == served->memory) {
        *source = twi_view_hold(original);
        return TW_OK;
    }
    return served->keeper ? copy_for(served->keeper, original->world, source)
                          : copy_into(served->memory, original->world, source);
}

tw_status twi_start_from_fork(twi_route_call *call, twi_served *served) {
    tw_fork_options options = {.seed = (uint64_t)twi_int_member(call->args, "seed", 0),
                               .reseed = twi_given(call->args, "seed") != NULL};
    twi_view *source;
    TW_TRY(source_for(served, call->view, &source));
    tw_status status = tw_fork(source->world, &options, &served->live);
    twi_view_release(source);
    TW_TRY(status);
    TW_TRY(tw_set_threads(served->live, 1));
    const json_t *params = twi_given(call->args, "params");
    TW_TRY(twi_change_params(served->live, params));
    return twi_warn_of_start_params(call, served->live, params);
}
