/* The bytes behind text and list values.
 *
 * Plain assignment copies such a value, so fields cannot count references. Instead each state has a
 * shared list that keeps alive every blob its fields may hold. The list only grows, until
 * twi_collect_blobs replaces it with one of the blobs that are still in use. */
#ifndef TWI_ECS_STORAGE_BLOB_H
#define TWI_ECS_STORAGE_BLOB_H

#include "ecs/storage/object.h"
#include "tickwood/text.h"

typedef struct twi_blob {
    twi_object object;
    tw_allocator allocator; /* a blob can outlive its family, in another world or a buffer */
    uint64_t hash;
    size_t size;
    tw_kind kind;
    _Alignas(8) char bytes[]; /* and a terminator */
} twi_blob;

enum { TWI_PAGE_BLOBS = 28 };

typedef struct twi_blob_page {
    twi_object object;
    struct twi_blob_page *older;
    size_t count;
    twi_blob *blobs[TWI_PAGE_BLOBS];
} twi_blob_page;

typedef struct twi_blob_list {
    twi_blob_page *newest;
    size_t weight;      /* roughly the bytes it keeps alive */
    uint32_t longest;   /* the bytes of its largest blob */
    uint32_t limit_kib; /* the weight at which collecting pays */
} twi_blob_list;

/* Checks the bytes, and gives NULL for none. */
tw_status twi_blob_new(const tw_allocator *allocator, tw_kind kind, const void *bytes, size_t size,
                       twi_blob **blob);

static inline bool twi_is_blob_field(const tw_field *field) {
    return field->kind == TW_TEXT || field->form == TW_LIST;
}

/* What a tw_text or tw_list, which may be unaligned, points at. */
static inline twi_blob *twi_blob_at(const void *place) {
    uint64_t bits;
    memcpy(&bits, place, sizeof bits);
    return (twi_blob *)(uintptr_t)bits;
}

static inline void twi_blob_store(void *place, const twi_blob *blob) {
    uint64_t bits = (uintptr_t)blob;
    memcpy(place, &bits, sizeof bits);
}

/* The same, except that a list of the wrong kind counts as empty. */
static inline const twi_blob *twi_blob_of_kind(const void *place, tw_kind kind) {
    const twi_blob *blob = twi_blob_at(place);
    return blob && blob->kind == kind ? blob : NULL;
}

static inline bool twi_blobs_equal(const twi_blob *a, const twi_blob *b) {
    return a == b || (a && b && a->hash == b->hash && a->size == b->size &&
                      memcmp(a->bytes, b->bytes, a->size) == 0);
}

/* Takes, or gives up, a reference to each blob of one value. */
void twi_retain_blobs(const tw_type *type, const void *value);
void twi_release_blobs(const tw_type *type, const void *value);

/* Makes a blob that the world keeps, and stores it at `place`. */
tw_status twi_make_blob(const tw_world *world, tw_kind kind, const void *bytes, size_t size,
                        void *place);

/* Makes the world keep the blobs of values that may have come from elsewhere. */
tw_status twi_keep_blobs(tw_world *world, const tw_type *type, const void *values, size_t count);

tw_status twi_blob_list_add(twi_pool *pool, twi_blob_list *list, twi_blob *blob);

/* Drops the blobs that no field holds, if enough were made to pay for the search or if `now`. */
tw_status twi_collect_blobs(tw_world *world, bool now);

#endif
