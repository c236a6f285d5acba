#include "store/bucket/inventory.h"

#include <stdio.h>

#include "base/hash.h"

void twi_free_inventory(twi_inventory *inventory) {
    for (size_t i = 0; i < inventory->objects.count; i++) {
        tw_bytes_free(&inventory->objects.items[i].bytes);
    }
    TWI_ARRAY_FREE(NULL, &inventory->objects);
    twi_map_free(&inventory->places);
}

/* Sets `hash` to the number that the key has, or would have: on a collision, the next one. */
static twi_bucket_object *find(const twi_inventory *inventory, const char *key, uint64_t *hash) {
    for (*hash = twi_hash_string(key) / 2 + 1;; ++*hash) {
        const twi_map_entry *entry = twi_map_find(&inventory->places, *hash);
        if (!entry) {
            return NULL;
        }
        if (strcmp(inventory->objects.items[entry->number].key, key) == 0) {
            return &inventory->objects.items[entry->number];
        }
    }
}

static tw_status find_or_add(twi_inventory *inventory, const char *key,
                             twi_bucket_object **object) {
    uint64_t hash = 0;
    *object = find(inventory, key, &hash);
    if (*object) {
        return TW_OK;
    }
    TW_TRY(TWI_RESERVE(NULL, &inventory->objects, 1));
    twi_map_entry *entry = twi_map_insert(&inventory->places, hash);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->number = inventory->objects.count++;
    *object = &inventory->objects.items[entry->number];
    **object = (twi_bucket_object){0};
    snprintf((*object)->key, TWI_OBJECT_KEY, "%s", key);
    return TW_OK;
}

static tw_status recall(twi_inventory *inventory, const twi_object_row *row) {
    twi_bucket_object *object = NULL;
    TW_TRY(find_or_add(inventory, row->key, &object));
    object->is_ours = true;
    object->content = row->content;
    snprintf(object->etag.text, sizeof object->etag.text, "%s", row->etag);
    return TW_OK;
}

tw_status twi_recall_objects(twi_inventory *inventory, twi_db *db, int64_t bucket) {
    twi_query query = {.db = db};
    for (twi_object_row row; twi_next_object(&query, bucket, &row);) {
        query.status = recall(inventory, &row);
    }
    return twi_end_query(&query);
}

static bool ends_with(const char *text, const char *ending) {
    size_t size = strlen(text), tail = strlen(ending);
    return size >= tail && strcmp(text + size - tail, ending) == 0;
}

static bool is_version(const char *key) {
    return ends_with(key, ".manifest") || ends_with(key, ".metadata.json");
}

/* Of other people's objects, only versions of tables matter. */
static tw_status note_listed(const char *key, const twi_s3_label *etag, void *inventory) {
    twi_bucket_object *object = find(inventory, key, &(uint64_t){0});
    if (!object && is_version(key) && strlen(key) < TWI_OBJECT_KEY) {
        TW_TRY(find_or_add(inventory, key, &object));
    }
    if (object) {
        object->is_listed = true;
        object->is_intact = object->etag.text[0] && strcmp(object->etag.text, etag->text) == 0;
    }
    return TW_OK;
}

tw_status twi_survey_objects(twi_inventory *inventory, twi_s3 *s3) {
    return twi_list_objects(s3, note_listed, inventory);
}

tw_status twi_want_object(twi_inventory *inventory, const char *key, uint64_t content,
                          twi_object_task task, twi_bucket_object **missing) {
    *missing = NULL;
    if (strlen(key) >= TWI_OBJECT_KEY) {
        return tw_fail(TW_LIMIT, "the key %.300s is too long for a bucket", key);
    }
    twi_bucket_object *object = NULL;
    TW_TRY(find_or_add(inventory, key, &object));
    if (!object->is_wanted && !(object->is_intact && object->content == content)) {
        object->content = content;
        object->task = task;
        *missing = object;
    }
    object->is_wanted = true;
    return TW_OK;
}

const char *twi_find_foreign_version(const twi_inventory *inventory, const char *folder) {
    size_t size = strlen(folder);
    for (size_t i = 0; i < inventory->objects.count; i++) {
        const twi_bucket_object *object = &inventory->objects.items[i];
        if (object->is_listed && !object->is_ours && strncmp(object->key, folder, size) == 0 &&
            object->key[size] == '/') {
            return object->key;
        }
    }
    return NULL;
}
