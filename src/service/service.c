/* Opening and closing a service. */
#include <sodium.h>
#include <stdlib.h>

#include "base/error.h"
#include "service/auth/actor.h"
#include "service/request/router.h"
#include "service/worlds/registry.h"
#include "tickwood/import.h"

int64_t twi_now(const tw_service *service) {
    if (service->options.clock) {
        return service->options.clock(service->options.user);
    }
    return twi_wall_milliseconds();
}

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

tw_status twi_check_chosen_name(const char *what, const char *name) {
    size_t size = strlen(name);
    if (size >= TWI_NAME_SIZE || strspn(name, LETTERS_AND_DIGITS) == 0 ||
        strspn(name, LETTERS_AND_DIGITS "_-.") < size) {
        return tw_fail(TW_INVALID,
                       "\"%.100s\" cannot name a %s: use up to 64 letters, digits, _, - and ., "
                       "starting with a letter or a digit",
                       name, what);
    }
    return TW_OK;
}

static void default_to(uint64_t *limit, uint64_t value) {
    *limit = *limit ? *limit : value;
}

static tw_status set_limits(tw_service *service) {
    tw_service_limits *limits = &service->options.limits;
    default_to(&limits->memory, twi_machine_memory() / 2);
    default_to(&limits->body, TW_MAX_JSON_SIZE);
    default_to(&limits->import, TW_MAX_IMPORT_SIZE);
    default_to(&limits->waiting, 100000);
    default_to(&limits->page, 10000);
    default_to(&limits->memory_ticks, 1000);
    default_to(&limits->confined_seconds, 30);
    twi_account_init(&service->memory, limits->memory, NULL);
    twi_account_init(&service->scratch, twi_max(limits->memory / 4, 512 << 20), NULL);
    if (limits->body > TW_MAX_JSON_SIZE) {
        return tw_fail(TW_LIMIT, "the limit on a JSON body cannot be above %d bytes",
                       TW_MAX_JSON_SIZE);
    }
    return TW_OK;
}

static tw_status load_models(tw_service *service) {
    const tw_service_options *options = &service->options;
    TW_TRY(tw_library_create(&service->library));
    for (size_t i = 0; i < options->model_count; i++) {
        TW_TRY(tw_library_add(service->library, options->models[i]));
    }
    for (size_t i = 0; i < options->plugin_count; i++) {
        TW_TRY(tw_library_load(service->library, options->plugins[i]));
    }
    return TW_OK;
}

static tw_status give_host(tw_world *world, const char *world_id, void *user) {
    (void)world_id;
    return tw_set_host(world, tw_library_host(((tw_service *)user)->library));
}

static tw_status start(tw_service *service, const char *folder) {
    if (sodium_init() < 0) {
        return tw_fail(TW_IO, "there is no source of secure random numbers");
    }
    randombytes_buf(service->secret, sizeof service->secret);
    TW_TRY(set_limits(service));
    TW_TRY(load_models(service));
    TW_TRY(twi_router_create(&service->router));
    tw_store_options options = {
        .bind = give_host,
        .user = service,
        .read_only = service->options.read_only,
        .queue_bytes = twi_min(256 << 20, service->memory.limit / 8 + 1),
        .allocator = service->memory.allocator,
    };
    TW_TRY(tw_store_open(folder, &options, &service->store));
    if (!options.read_only) {
        TW_TRY(twi_prepare_server_tables(service->store));
    }
    TW_TRY(twi_load_actors(service));
    return twi_load_registry(service);
}

tw_status tw_service_open(const char *folder, const tw_service_options *options,
                          tw_service **service) {
    tw_service *made = calloc(1, sizeof *made);
    if (!made) {
        return twi_no_memory();
    }
    if (options) {
        made->options = *options;
    }
    twi_mutex_init(&made->lock);
    twi_mutex_init(&made->token_change);
    twi_mutex_init(&made->idle.unloading);
    twi_condition_init(&made->changed);
    twi_error failure;
    if (twi_keep_error(start(made, folder), &failure) != TW_OK) {
        (void)tw_service_close(&made);
        return twi_restore_error(&failure);
    }
    *service = made;
    return TW_OK;
}

void tw_service_interrupt(tw_service *service) {
    service->interrupted = true;
}

tw_status tw_service_close(tw_service **service) {
    tw_service *closing = *service;
    if (!closing) {
        return TW_OK;
    }
    tw_service_interrupt(closing);
    twi_mutex_lock(&closing->lock);
    while (closing->background_runs > 0) {
        twi_wait(&closing->changed, &closing->lock);
    }
    twi_mutex_unlock(&closing->lock);

    twi_free_registry(closing);
    twi_free_actors(closing);
    tw_status status = tw_store_close(&closing->store);
    tw_library_destroy(&closing->library);
    free(closing->router);
    twi_map_free(&closing->keys_in_use);
    twi_condition_destroy(&closing->changed);
    twi_mutex_destroy(&closing->idle.unloading);
    twi_mutex_destroy(&closing->token_change);
    twi_mutex_destroy(&closing->lock);
    free(closing);
    *service = NULL;
    return status;
}
