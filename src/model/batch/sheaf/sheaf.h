/* A sheaf keeps many worlds that differ only in their values. What they share is one snapshot, the
 * pattern: types, processors, entities and their handles. What each has to itself is a stalk: one
 * run of bytes with its tick, its seed, its components, and any resources that are not the same in
 * all. So to fork a world is to copy a stalk.
 *
 * Whatever a sheaf cannot do is TW_UNSUPPORTED, with a sentence that tells a user why. */
#ifndef TWI_MODEL_BATCH_SHEAF_SHEAF_H
#define TWI_MODEL_BATCH_SHEAF_SHEAF_H

#include "base/memory.h"
#include "tickwood/query.h"

enum { TWI_MOST_STALK_ENTITIES = 64, TWI_MOST_STALK_BYTES = 16384 };

/* The values follow it. */
typedef struct twi_stalk {
    int64_t tick;
    uint64_t seed;
} twi_stalk;

/* One component of one entity, or one resource. Tags have none. */
typedef struct twi_stalk_part {
    const tw_type *type;
    tw_entity entity;  /* 0 for a resource */
    const void *value; /* in the pattern */
    uint32_t offset;   /* in a stalk; 0 while all worlds have the pattern's value */
} twi_stalk_part;

typedef struct twi_entity_list {
    size_t count;
    tw_entity items[TWI_MOST_STALK_ENTITIES];
} twi_entity_list;

/* By their handles. */
void twi_sort_entity_list(twi_entity_list *list);

typedef struct twi_sheaf {
    tw_world *pattern;
    uint64_t types_hash, rest_hash;  /* of all that the worlds must share */
    twi_entity_list entities;        /* in the order of queries */
    TWI_ARRAY(twi_stalk_part) parts; /* the components, and then the resources */
    size_t count;
    size_t stalk_size; /* it grows, and the stalks move, when a resource stops being shared */
    uint8_t *stalks;
} twi_sheaf;

/* Makes room for `count` worlds like `pattern`. Close it even after a failure. */
tw_status twi_open_sheaf(twi_sheaf *sheaf, const tw_world *pattern, size_t count);
void twi_close_sheaf(twi_sheaf *sheaf);

static inline twi_stalk *twi_stalk_at(const twi_sheaf *sheaf, size_t slot) {
    return (twi_stalk *)(sheaf->stalks + slot * sheaf->stalk_size);
}

/* Stalks are short, and a call of memcpy would take longer than the copy. */
static inline void twi_copy_stalk(void *to, const void *from, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(twi_stalk)) {
        memcpy((char *)to + at, (const char *)from + at, sizeof(twi_stalk));
    }
}

/* NULL if there is none. `entity` is 0 for a resource. */
twi_stalk_part *twi_find_value(const twi_sheaf *sheaf, tw_entity entity, tw_key key);

/* The entities that a query matches, in its order. */
tw_status twi_match_in_sheaf(const twi_sheaf *sheaf, const tw_query *query, twi_entity_list *found);

/* Gives each world its own copy of a part. */
tw_status twi_unshare_part(twi_sheaf *sheaf, twi_stalk_part *part);

/* Fills a stalk as the pattern is; or with `is_blank`, with the defaults of its components. */
void twi_fill_stalk(const twi_sheaf *sheaf, bool is_blank, twi_stalk *stalk);

/* Copies a world in, or makes a live world of a stalk. */
tw_status twi_put_in_sheaf(twi_sheaf *sheaf, size_t slot, const tw_world *world);
tw_status twi_take_from_sheaf(const twi_sheaf *sheaf, size_t slot, tw_world **world);

/* Copies the worlds `parents` of another sheaf into `slots`. */
tw_status twi_copy_between_sheaves(twi_sheaf *sheaf, const uint32_t *slots, const twi_sheaf *source,
                                   const uint32_t *parents, size_t count);

#endif
