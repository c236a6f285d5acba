#include "service/worlds/registry.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/utf8.h"
#include "format/json_write.h"
#include "service/commands/log.h"
#include "service/commit.h"

static uint64_t key_of(const char *name) {
    return twi_hash_string(name) | 1;
}

/* ---- Names ---- */

static void forget_name(twi_served *served, const char *name) {
    twi_map_entry *found = twi_map_find(&served->service->worlds, key_of(name));
    if (found && found->pointer == served) {
        twi_map_remove(&served->service->worlds, key_of(name));
    }
}

static tw_status claim_name(twi_served *served, const char *name) {
    twi_map_entry *place = twi_map_insert(&served->service->worlds, key_of(name));
    if (!place) {
        return TW_NO_MEMORY;
    }
    if (place->pointer && place->pointer != served) {
        return tw_fail(TW_EXISTS, "a world named \"%s\" already exists", name);
    }
    place->pointer = served;
    return TW_OK;
}

tw_status twi_claim_names(twi_served *served) {
    twi_mutex_lock(&served->service->lock);
    tw_status status = claim_name(served, served->name);
    if (status == TW_OK && (status = claim_name(served, served->id.text)) != TW_OK) {
        forget_name(served, served->name);
    }
    twi_mutex_unlock(&served->service->lock);
    return status;
}

static void note_expiry(const twi_served *served) {
    int64_t time = served->keeper ? served->keeper->grant.expires_at : 0;
    int_least64_t next = served->service->next_expiry;
    while (time != 0 && (next == 0 || time < next) &&
           !atomic_compare_exchange_weak(&served->service->next_expiry, &next, time)) {
    }
}

void twi_list_world(twi_served *served) {
    tw_service *service = served->service;
    twi_mutex_lock(&service->lock);
    served->listed = true;
    served->older = service->newest;
    *(service->newest ? &service->newest->newer : &service->oldest) = served;
    service->newest = twi_served_hold(served);
    twi_mutex_unlock(&service->lock);
    note_expiry(served);
}

void twi_give_up_names(twi_served *served) {
    tw_service *service = served->service;
    twi_mutex_lock(&service->lock);
    forget_name(served, served->name);
    forget_name(served, served->id.text);
    bool was_listed = served->listed;
    if (was_listed) {
        *(served->older ? &served->older->newer : &service->oldest) = served->newer;
        *(served->newer ? &served->newer->older : &service->newest) = served->older;
        served->listed = false;
        twi_forget_idle(served);
    }
    twi_mutex_unlock(&service->lock);
    if (was_listed) {
        twi_served_release(served);
    }
}

tw_status twi_find_world(tw_service *service, const char *name, twi_served **served) {
    twi_mutex_lock(&service->lock);
    twi_map_entry *place = twi_map_find(&service->worlds, key_of(name));
    twi_served *found = place ? place->pointer : NULL;
    bool matches = found && found->listed &&
                   (strcmp(found->name, name) == 0 || strcmp(found->id.text, name) == 0);
    *served = matches ? twi_use_world(found) : NULL;
    twi_mutex_unlock(&service->lock);
    return matches ? TW_OK : tw_fail(TW_NOT_FOUND, "there is no world \"%.100s\"", name);
}

tw_status twi_each_world(tw_service *service, tw_status (*visit)(twi_served *served, void *user),
                         void *user) {
    TWI_ARRAY(twi_served *) worlds = {0};
    twi_mutex_lock(&service->lock);
    tw_status status = TWI_RESERVE(NULL, &worlds, service->worlds.count);
    for (twi_served *served = service->oldest; status == TW_OK && served; served = served->newer) {
        worlds.items[worlds.count++] = twi_served_hold(served);
    }
    twi_mutex_unlock(&service->lock);
    for (size_t i = 0; i < worlds.count; i++) {
        status = status == TW_OK ? visit(worlds.items[i], user) : status;
        twi_served_release(worlds.items[i]);
    }
    TWI_ARRAY_FREE(NULL, &worlds);
    return status;
}

/* ---- Durable worlds ---- */

tw_status twi_store_world(twi_served *served, bool parent_is_stored, twi_transaction *also,
                          void *user) {
    tw_bytes note = {0};
    twi_writer writer = {.bytes = &note};
    twi_put_literal(&writer, "{");
    twi_put_text(&writer, "model", served->origin.model);
    twi_put_text(&writer, "parent_id", served->parent_id.text);
    twi_put_json_key(&writer, "seed");
    twi_print(&writer, "\"%" PRIu64 "\"}", served->origin.seed);
    tw_stored_options options = {
        .name = strcmp(served->name, served->id.text) == 0 ? NULL : served->name,
        .id = served->id.text,
        .parent = parent_is_stored ? served->parent_id.text : NULL,
        .name_space = served->storage.name_space,
        .note = (const char *)note.data,
        .backend = served->storage.backend,
        .record_every = served->storage.every,
    };
    tw_status status = writer.status;
    if (status == TW_OK) {
        status = twi_store_add(served->service->store, served->live, &options, also, user, NULL);
    }
    tw_bytes_free(&note);
    return status;
}

static void copy_noted(const json_t *note, const char *key, char *text, size_t size) {
    const char *value = json_string_value(json_object_get(note, key));
    if (value) {
        twi_copy_text(text, size, value);
        twi_utf8_repair(text, strlen(text));
    }
}

/* A world that a program stored by itself has some other note, or none. */
static void read_note(twi_served *served, const char *text) {
    json_t *note = *text ? json_loads(text, 0, NULL) : NULL;
    char seed[24] = "";
    copy_noted(note, "model", served->origin.model, sizeof served->origin.model);
    copy_noted(note, "parent_id", served->parent_id.text, sizeof served->parent_id.text);
    copy_noted(note, "seed", seed, sizeof seed);
    served->origin.seed = strtoull(seed, NULL, 10);
    served->origin.is_known = seed[0] != '\0';
    json_decref(note);
}

void twi_name_stored(twi_served *served, const tw_stored_info *info) {
    served->id = info->id;
    bool has_name = info->name[0] && strlen(info->name) < sizeof served->name;
    twi_copy_text(served->name, sizeof served->name, has_name ? info->name : info->id.text);
}

void twi_describe_stored(twi_served *served, const tw_stored_info *info, const char *note) {
    served->parent_id = info->parent_id;
    served->forked_at = info->forked_at;
    served->storage = (twi_storage){TWI_DURABLE, info->backend, "", info->record_every};
    twi_copy_text(served->storage.name_space, sizeof served->storage.name_space, info->name_space);
    served->tick = info->tick;
    served->entity_count = info->entity_count;
    served->hash = info->hash;
    served->past.started = info->started;
    served->past.first_tick =
        info->first_tick <= info->last_tick ? info->first_tick : info->forked_at;
    if (info->dropped_ticks > 0) {
        twi_stored stored;
        served->service->has_gaps = true;
        if (twi_locate(served->service->store, info->id.text, TW_EARLIEST, &stored) == TW_OK) {
            served->past.first_tick = stored.began_at;
        }
    }
    read_note(served, note);
}

static tw_status list_stored(const tw_stored_info *info, void *service) {
    twi_served *served;
    TW_TRY(twi_served_create(service, NULL, &served));
    twi_name_stored(served, info);
    tw_bytes note = {0};
    tw_status status = tw_store_note(served->service->store, info->id.text, &note);
    if (status == TW_OK && (status = twi_claim_names(served)) == TW_OK) {
        twi_describe_stored(served, info, (const char *)note.data);
        twi_list_world(served);
    }
    tw_bytes_free(&note);
    twi_served_release(served);
    return status;
}

tw_status twi_load_registry(tw_service *service) {
    return tw_store_list(service->store, false, list_stored, service);
}

void twi_free_registry(tw_service *service) {
    while (service->oldest) {
        twi_give_up_names(service->oldest);
    }
    twi_map_free(&service->worlds);
}

/* ---- Removing ---- */

tw_status twi_remove_world(twi_served *served, twi_transaction *also, void *user) {
    served->removers++;
    twi_take_turn(served);
    tw_status status = served->removed ? twi_fail_removed(served) : TW_OK;
    if (status == TW_OK && served->storage.history == TWI_DURABLE) {
        status = twi_store_remove(served->service->store, served->id.text, also, user);
    }
    if (status == TW_OK) {
        served->removed = true;
    }
    served->removers -= status != TW_OK;
    twi_end_turn(served);
    TW_TRY(status);
    twi_give_up_names(served);
    if (served->keeper) {
        served->keeper->forks--;
    }
    twi_mutex_lock(&served->lock);
    bool has_rows = served->queue.logged && served->storage.history != TWI_DURABLE;
    twi_mutex_unlock(&served->lock);
    if (has_rows) { /* any that this leaves go when the folder is next opened */
        (void)twi_commit_shared(served->service, twi_log_close_in, served);
    }
    return TW_OK;
}

static tw_status remove_if_expired(twi_served *served, void *user) {
    (void)user;
    if (served->keeper && twi_check_actor(served->keeper) != TW_OK) {
        (void)twi_remove_world(served, NULL, NULL);
    } else {
        note_expiry(served);
    }
    return TW_OK;
}

void twi_remove_expired_forks(tw_service *service) {
    int_least64_t due = service->next_expiry;
    if (due != 0 && twi_now(service) >= due &&
        atomic_compare_exchange_strong(&service->next_expiry, &due, 0) &&
        twi_each_world(service, remove_if_expired, NULL) != TW_OK) {
        service->next_expiry = due;
    }
}
