/* The worlds, by name and id. What the store does not know of a durable one is in its note. */
#include <inttypes.h>

#include "base/hash.h"
#include "base/utf8.h"
#include "service/commands/log.h"
#include "service/request/write.h"
#include "service/worlds/served.h"

static uint64_t key_of(const char *name) {
    return twi_hash_string(name) | 1;
}

/* ---- Names ---- */

static void forget_name(twi_served *entry, const char *name) {
    twi_map_entry *found = twi_map_find(&entry->service->worlds, key_of(name));
    if (found && found->pointer == entry) {
        twi_map_remove(&entry->service->worlds, key_of(name));
    }
}

static tw_status claim_name(twi_served *entry, const char *name) {
    twi_map_entry *place = twi_map_insert(&entry->service->worlds, key_of(name));
    if (!place) {
        return TW_NO_MEMORY;
    }
    if (place->pointer && place->pointer != entry) {
        return tw_fail(TW_EXISTS, "a world named \"%s\" already exists", name);
    }
    place->pointer = entry;
    return TW_OK;
}

tw_status twi_claim_names(twi_served *entry) {
    twi_mutex_lock(&entry->service->lock);
    tw_status status = claim_name(entry, entry->name);
    if (status == TW_OK && (status = claim_name(entry, entry->id.text)) != TW_OK) {
        forget_name(entry, entry->name);
    }
    twi_mutex_unlock(&entry->service->lock);
    return status;
}

static void note_expiry(const twi_served *entry) {
    int64_t time = entry->keeper ? entry->keeper->grant.expires_at : 0;
    int_least64_t next = entry->service->next_expiry;
    while (time != 0 && (next == 0 || time < next) &&
           !atomic_compare_exchange_weak(&entry->service->next_expiry, &next, time)) {
    }
}

void twi_list_world(twi_served *entry) {
    tw_service *service = entry->service;
    twi_mutex_lock(&service->lock);
    entry->listed = true;
    entry->older = service->newest;
    *(service->newest ? &service->newest->newer : &service->oldest) = entry;
    service->newest = twi_served_hold(entry);
    twi_mutex_unlock(&service->lock);
    note_expiry(entry);
}

void twi_give_up_names(twi_served *entry) {
    tw_service *service = entry->service;
    twi_mutex_lock(&service->lock);
    forget_name(entry, entry->name);
    forget_name(entry, entry->id.text);
    bool was_listed = entry->listed;
    if (was_listed) {
        *(entry->older ? &entry->older->newer : &service->oldest) = entry->newer;
        *(entry->newer ? &entry->newer->older : &service->newest) = entry->older;
        entry->listed = false;
    }
    twi_mutex_unlock(&service->lock);
    if (was_listed) {
        twi_served_release(entry);
    }
}

tw_status twi_find_world(tw_service *service, const char *name, twi_served **entry) {
    twi_mutex_lock(&service->lock);
    twi_map_entry *place = twi_map_find(&service->worlds, key_of(name));
    twi_served *found = place ? place->pointer : NULL;
    bool matches = found && found->listed &&
                   (strcmp(found->name, name) == 0 || strcmp(found->id.text, name) == 0);
    *entry = matches ? twi_served_hold(found) : NULL;
    twi_mutex_unlock(&service->lock);
    return matches ? TW_OK : tw_fail(TW_NOT_FOUND, "there is no world \"%.100s\"", name);
}

tw_status twi_each_world(tw_service *service, tw_status (*visit)(twi_served *entry, void *user),
                         void *user) {
    TWI_ARRAY(twi_served *) entries = {0};
    twi_mutex_lock(&service->lock);
    tw_status status = TWI_RESERVE(NULL, &entries, service->worlds.count);
    for (twi_served *entry = service->oldest; status == TW_OK && entry; entry = entry->newer) {
        entries.items[entries.count++] = twi_served_hold(entry);
    }
    twi_mutex_unlock(&service->lock);
    for (size_t i = 0; i < entries.count; i++) {
        status = status == TW_OK ? visit(entries.items[i], user) : status;
        twi_served_release(entries.items[i]);
    }
    TWI_ARRAY_FREE(NULL, &entries);
    return status;
}

/* ---- Durable worlds ---- */

tw_status twi_store_world(twi_served *entry, bool parent_is_stored, twi_transaction *also,
                          void *user) {
    tw_bytes note = {0};
    twi_writer writer = {.bytes = &note};
    twi_put_literal(&writer, "{");
    twi_put_text(&writer, "model", entry->model);
    twi_put_text(&writer, "parent_id", entry->parent_id.text);
    twi_put_json_key(&writer, "seed");
    twi_print(&writer, "\"%" PRIu64 "\"}", entry->seed);
    tw_stored_options options = {
        .name = strcmp(entry->name, entry->id.text) == 0 ? NULL : entry->name,
        .id = entry->id.text,
        .parent = parent_is_stored ? entry->parent_id.text : NULL,
        .name_space = entry->storage.name_space,
        .note = (const char *)note.data,
        .backend = entry->storage.backend,
        .record_every = entry->storage.every,
    };
    tw_status status = writer.status;
    if (status == TW_OK) {
        status = twi_store_add(entry->service->store, entry->live, &options, also, user, NULL);
    }
    tw_bytes_free(&note);
    return status;
}

static void copy_noted(const json_t *note, const char *key, char *text, size_t size) {
    const char *value = json_string_value(json_object_get(note, key));
    if (value) {
        twi_copy_text(text, size, value);
    }
}

/* A world that a program stored by itself has some other note, or none. */
static tw_status read_note(twi_served *entry) {
    tw_bytes text = {0};
    tw_status status = tw_store_note(entry->service->store, entry->id.text, &text);
    json_t *note = text.size > 0 ? json_loadb((char *)text.data, text.size, 0, NULL) : NULL;
    char seed[24] = "";
    copy_noted(note, "model", entry->model, sizeof entry->model);
    copy_noted(note, "parent_id", entry->parent_id.text, sizeof entry->parent_id.text);
    copy_noted(note, "seed", seed, sizeof seed);
    entry->seed = strtoull(seed, NULL, 10);
    entry->is_foreign = !seed[0];
    json_decref(note);
    tw_bytes_free(&text);
    return status;
}

static tw_status list_stored(const tw_stored_info *info, void *service) {
    twi_served *entry;
    TW_TRY(twi_served_create(service, NULL, &entry));
    entry->id = info->id;
    entry->parent_id = info->parent_id;
    bool has_name = info->name[0] && strlen(info->name) < sizeof entry->name;
    twi_copy_text(entry->name, sizeof entry->name, has_name ? info->name : info->id.text);
    entry->forked_at = info->forked_at;
    entry->storage = (twi_storage){TWI_DURABLE, info->backend, "", info->record_every};
    twi_copy_text(entry->storage.name_space, sizeof entry->storage.name_space, info->name_space);
    entry->tick = info->tick;
    entry->stored_entity_count = info->entity_count;
    entry->stored_hash = info->hash;
    entry->past.started = info->started;
    entry->past.first_tick =
        info->first_tick <= info->last_tick ? info->first_tick : info->forked_at;
    tw_status status = read_note(entry);
    if (status == TW_OK && (status = twi_claim_names(entry)) == TW_OK) {
        twi_list_world(entry);
    }
    twi_served_release(entry);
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

tw_status twi_remove_world(twi_served *entry) {
    twi_take_turn(entry);
    tw_status status = entry->removed ? twi_fail_removed(entry) : TW_OK;
    if (status == TW_OK && entry->storage.history == TWI_DURABLE) {
        status = tw_store_remove(entry->service->store, entry->id.text);
    }
    if (status == TW_OK) {
        entry->removed = true;
    }
    twi_end_turn(entry);
    TW_TRY(status);
    twi_give_up_names(entry);
    if (entry->keeper) {
        entry->keeper->forks--;
    }
    return twi_log_close(entry);
}

static tw_status remove_if_expired(twi_served *entry, void *user) {
    (void)user;
    if (entry->keeper && twi_check_actor(entry->keeper) != TW_OK) {
        (void)twi_remove_world(entry); /* it is in memory, so it goes even if its log cannot */
    } else {
        note_expiry(entry);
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
