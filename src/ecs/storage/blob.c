#include "ecs/storage/blob.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "ecs/types/nesting.h"
#include "ecs/world.h"

static void drop_blob(twi_pool *pool, void *object) {
    (void)pool;
    twi_blob *blob = object;
    tw_allocator allocator = blob->allocator;
    twi_free(&allocator, blob, sizeof *blob + blob->size + 1);
}

static tw_status check_bytes(tw_kind kind, const char *bytes, size_t size) {
    if (size > INT32_MAX) {
        return tw_fail(TW_LIMIT, "a text or a list must be shorter than 2 GiB");
    }
    size_t good = kind == TW_TEXT ? twi_utf8_prefix(bytes, size) : size;
    if (good < size) {
        return tw_fail(TW_INVALID, "text is not UTF-8 at byte %zu", good);
    }
    for (size_t i = 0; kind == TW_BOOL && i < size; i++) {
        if ((uint8_t)bytes[i] > 1) {
            return tw_fail(TW_INVALID, "item %zu of a list of bool is neither 0 nor 1", i);
        }
    }
    return TW_OK;
}

tw_status twi_blob_new(const tw_allocator *allocator, tw_kind kind, const void *bytes, size_t size,
                       twi_blob **blob) {
    *blob = NULL;
    if (size == 0) {
        return TW_OK;
    }
    TW_TRY(check_bytes(kind, bytes, size));
    twi_blob *fresh = twi_alloc(allocator, sizeof *fresh + size + 1);
    if (!fresh) {
        return TW_NO_MEMORY;
    }
    atomic_init(&fresh->object.references, 1);
    fresh->object.size = 0;
    fresh->object.drop = drop_blob;
    fresh->allocator = *allocator;
    fresh->hash = twi_hash(bytes, size);
    fresh->size = size;
    fresh->kind = kind;
    memcpy(fresh->bytes, bytes, size);
    fresh->bytes[size] = '\0';
    *blob = fresh;
    return TW_OK;
}

void twi_retain_blobs(const tw_type *type, const void *value) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (twi_is_blob_field(field)) {
            twi_retain(twi_blob_at((const char *)value + field->offset));
        }
        for (size_t i = 0; i < twi_struct_count(field); i++) {
            twi_retain_blobs(field->initial, (const char *)value + twi_struct_offset(field, i));
        }
    }
}

void twi_release_blobs(const tw_type *type, const void *value) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (twi_is_blob_field(field)) {
            twi_release(NULL, twi_blob_at((const char *)value + field->offset));
        }
        for (size_t i = 0; i < twi_struct_count(field); i++) {
            twi_release_blobs(field->initial, (const char *)value + twi_struct_offset(field, i));
        }
    }
}

static void release_page_blobs(const twi_blob_page *page) {
    for (size_t i = 0; i < page->count; i++) {
        twi_release(NULL, page->blobs[i]);
    }
}

/* A loop, because the chain may be longer than the stack is deep. */
static void drop_page(twi_pool *pool, void *object) {
    twi_blob_page *page = object;
    release_page_blobs(page);
    for (page = page->older; page && twi_let_go(&page->object);) {
        twi_blob_page *older = page->older;
        release_page_blobs(page);
        twi_pool_give(pool, page, sizeof *page);
        page = older;
    }
}

tw_status twi_blob_list_add(twi_pool *pool, twi_blob_list *list, twi_blob *blob) {
    twi_blob_page *page = list->newest;
    if (page && page->blobs[page->count - 1] == blob) {
        return TW_OK;
    }
    if (!page || !twi_is_sole(page) || page->count == TWI_PAGE_BLOBS) {
        page = twi_object_new(pool, sizeof *page, drop_page);
        if (!page) {
            return TW_NO_MEMORY;
        }
        page->older = list->newest;
        list->newest = page;
        list->weight += sizeof *page;
    }
    page->blobs[page->count++] = twi_retain(blob);
    list->weight += sizeof *blob + blob->size;
    list->longest = (uint32_t)twi_max(list->longest, blob->size);
    return TW_OK;
}

tw_status twi_keep_blobs(tw_world *world, const tw_type *type, const void *values, size_t count) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        for (size_t i = 0; i < count && twi_is_blob_field(field); i++) {
            twi_blob *blob = twi_blob_at((const char *)values + i * type->size + field->offset);
            if (blob) {
                TW_TRY(twi_blob_list_add(world->heap.pool, &world->state.blobs, blob));
            }
        }
    }
    return TW_OK;
}

tw_status twi_make_blob(const tw_world *world, tw_kind kind, const void *bytes, size_t size,
                        void *place) {
    if (world->mode == TWI_SNAPSHOT) {
        return twi_refuse_write(world);
    }
    twi_blob *blob;
    TW_TRY(twi_blob_new(&world->heap.pool->counted, kind, bytes, size, &blob));
    tw_status status = TW_OK;
    if (blob) {
        /* The list is not state, and the lock lets chunk processors add to it. */
        tw_world *keeper = (tw_world *)world;
        twi_spin_lock(&keeper->blobs_lock);
        status = twi_blob_list_add(keeper->heap.pool, &keeper->state.blobs, blob);
        twi_spin_unlock(&keeper->blobs_lock);
    }
    if (status == TW_OK) {
        twi_blob_store(place, blob);
    }
    twi_release(NULL, blob);
    return status;
}

tw_status tw_make_text(const tw_world *world, const char *string, tw_text *text) {
    return twi_make_blob(world, TW_TEXT, string, string ? strlen(string) : 0, text);
}

tw_status tw_make_text_sized(const tw_world *world, const char *utf8, size_t size, tw_text *text) {
    return twi_make_blob(world, TW_TEXT, utf8, size, text);
}

tw_status tw_make_list(const tw_world *world, tw_kind kind, const void *items, size_t count,
                       tw_list *list) {
    if (kind == TW_TEXT || kind == TW_CHAR || !tw_kind_name(kind)) {
        return tw_fail(TW_INVALID, "a list holds numbers, bools or entities");
    }
    size_t size = count > INT32_MAX / tw_kind_size(kind) ? SIZE_MAX : count * tw_kind_size(kind);
    return twi_make_blob(world, kind, items, size, list);
}

const char *tw_text_string(const tw_text *text) {
    const twi_blob *blob = twi_blob_at(text);
    return blob ? blob->bytes : "";
}

size_t tw_text_size(const tw_text *text) {
    const twi_blob *blob = twi_blob_at(text);
    return blob ? blob->size : 0;
}

bool tw_text_equal(const tw_text *a, const tw_text *b) {
    return twi_blobs_equal(twi_blob_at(a), twi_blob_at(b));
}

const void *tw_list_items(const tw_list *list, tw_kind kind, size_t *count) {
    const twi_blob *blob = twi_blob_of_kind(list, kind);
    *count = blob ? blob->size / tw_kind_size(kind) : 0;
    return blob ? blob->bytes : NULL;
}
