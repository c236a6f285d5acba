/* A fork shares its root's allocator. So a confined actor's fork of another's world is made from a
 * copy in the actor's own memory: it is counted exactly, and holds nothing of the original. */
#include "service/worlds/create.h"

#include "base/hash.h"
#include "tickwood/threads.h"

static tw_status start_model(twi_route_call *call, tw_world *world, tw_bytes storage[2]) {
    const tw_library *library = call->service->library;
    const json_t *model = twi_given(call->args, "model");
    const char *params, *file;
    TW_TRY(twi_member_json(call, "params", &storage[0], &params));
    if (!model || json_is_string(model)) {
        return tw_start_model(world, library, json_string_value(model), params);
    }
    if (!json_is_object(model)) {
        return tw_fail(TW_INVALID, "model: expected a name or an object, not %s",
                       twi_json_kind(model));
    }
    TW_TRY(twi_member_json(call, "model", &storage[1], &file));
    return tw_start_model_file(world, library, file, storage[1].size, params);
}

tw_status twi_start_from_model(twi_route_call *call, twi_served *served) {
    tw_world_options options = {.seed = (uint64_t)twi_int_member(call->args, "seed", 0),
                                .allocator = served->memory->allocator};
    TW_TRY(tw_create(&options, &served->live));
    tw_bytes storage[2] = {{0}};
    tw_status status = start_model(call, served->live, storage);
    tw_bytes_free(&storage[0]);
    tw_bytes_free(&storage[1]);
    return status;
}

static tw_status copy_into(const twi_account *memory, const tw_world *world, twi_view **copy) {
    tw_bytes saved = {.allocator = &memory->allocator};
    tw_world *loaded = NULL;
    tw_status status = tw_save(world, &saved);
    if (status == TW_OK) {
        status = tw_create(&(tw_world_options){.allocator = memory->allocator}, &loaded);
    }
    if (status == TW_OK && (status = tw_set_host(loaded, tw_get_host(world))) == TW_OK &&
        (status = tw_load(loaded, saved.data, saved.size)) == TW_OK) {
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

    tw_bytes storage = {0};
    const char *params;
    status = twi_member_json(call, "params", &storage, &params);
    if (status == TW_OK && params) {
        status = tw_set_params(served->live, params);
    }
    tw_bytes_free(&storage);
    return status;
}
