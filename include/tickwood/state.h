/* A world's state as a hash, as bytes, and against another's.
 *
 * State is all that decides the future: the tick, the seed, the id allocator, the types, the rows
 * in order, the declared resources, what processors deferred, and the list of processors. */
#ifndef TICKWOOD_STATE_H
#define TICKWOOD_STATE_H

#include "entity.h"

TW_BEGIN_C

enum { TW_HASH_VERSION = 1, TW_STATE_VERSION = 1 };

/* The same on every platform, thread count and chunk size. It leaves out unused types, and costs
 * only what changed since the last one, except that stable values are all read each time. */
TW_API uint64_t tw_hash(const tw_world *world);

/* Covers only the entities' values and the resources, in no order: equal for the same position
 * reached by different moves. An entity field counts as set or not, since it holds an id. */
TW_API uint64_t tw_content_hash(const tw_world *world);

/* A fingerprint of the names and fields of the world's types, and of which are sparse. */
TW_API uint64_t tw_schema_hash(const tw_world *world);

/* Append portable, checksummed bytes to `bytes`: the whole state, or what differs from `base`. A
 * delta's size follows what changed, and so does its cost when the two worlds are relatives. */
TW_API tw_status tw_save(const tw_world *world, tw_bytes *bytes);
TW_API tw_status tw_save_delta(const tw_world *base, const tw_world *world, tw_bytes *bytes);

/* Replaces the state, domain included, as tw_restore does, from either kind of bytes. They need not
 * be trusted: bad ones are TW_CORRUPT, those that need a newer release TW_UNSUPPORTED, and a delta
 * for another base is TW_OUT_OF_ORDER. Processors keep their code by name. Where the world knows a
 * type in a newer form, values are converted as by tw_upgrade. Local components stay on the
 * entities that are taken to be the same, as docs/saves.md lists. */
TW_API tw_status tw_load(tw_world *world, const void *bytes, size_t size);

/* What a patch did to a type or a field. A save that lacks it is left alone, so one list serves the
 * saves of every release.
 *
 *     {"Unit", "hp", "health"}         renamed; a nested struct's name covers its leaves
 *     {"Unit", "speed", "speed"}       retyped: a value that does not fit exactly fails the load
 *     {"Unit", "mana"}                 dropped
 *     {"Unit", "angle", NULL, turn}    converted by a function
 *     {"Foe", NULL, "Enemy"}           the type was renamed
 *     {"Debug"}                        the type was dropped
 */
typedef struct tw_migration {
    const char *type;  /* as it was saved */
    const char *field; /* as it was saved; NULL for the type itself */
    const char *to;    /* its name today; NULL if it has none */
    /* In place of `to`: reads the field at `saved`, and writes to `value`, today's whole struct,
     * whose other fields are filled in. It may use `world` only to make text and lists. */
    tw_status (*convert)(const tw_world *world, const tw_field *field, const void *saved,
                         void *value, void *user);
    void *user;
} tw_migration;

typedef struct tw_load_options {
    const tw_type *const *types;    /* today's, besides those that the world has; ends with NULL */
    const tw_migration *migrations; /* ends with one whose `type` is NULL */
    bool keep_processors; /* the world's stay as they are, and the saved ones are ignored */
    uint64_t reserved[4];
} tw_load_options;

/* tw_load for a save from before a patch; `options` may be NULL. Entities, resources and pending
 * changes are all converted, or else the world is unchanged. A loss that no migration allows is
 * TW_MISMATCH, and a migration to a name that the program lacks is TW_INVALID. Of a save that the
 * world has not met, only entities that are the same in every value keep their local components. */
TW_API tw_status tw_load_with(tw_world *world, const void *bytes, size_t size,
                              const tw_load_options *options);

typedef struct tw_saved_info {
    bool is_delta;
    int64_t tick; /* tw_tick, tw_hash and tw_schema_hash of the state that was saved */
    uint64_t hash;
    uint64_t schema_hash;
    uint64_t base_hash; /* tw_hash of a delta's base */
    uint64_t reserved[2];
} tw_saved_info;

/* Checks the checksum and reads the header. */
TW_API tw_status tw_inspect_saved(const void *bytes, size_t size, tw_saved_info *info);

/* ---- Comparing ---- */

typedef enum tw_change {
    TW_APPEARED = 1,    /* alive only after */
    TW_DISAPPEARED = 2, /* alive only before */
    TW_RESHAPED = 4,    /* has other types */
    TW_MODIFIED = 8     /* has the same types, and another value */
} tw_change;

/* Calls `visit` once for each entity that differs in one of the `wanted` ways (a sum of tw_change),
 * until it fails. Between relatives, it costs only what changed. */
TW_API tw_status tw_each_change(const tw_world *before, const tw_world *after, unsigned wanted,
                                tw_status (*visit)(tw_entity entity, tw_change change, void *user),
                                void *user);

typedef enum tw_difference_kind {
    TW_SAME,
    TW_DIFFERENT_ENTITY,    /* alive in one only */
    TW_DIFFERENT_COMPONENT, /* present in one only, or of another layout */
    TW_DIFFERENT_FIELD,
    TW_DIFFERENT_RESOURCE, /* `component`, and `field` if both have it */
    /* `field` is "tick", "seed", "order", "ids", "pending", "processors", "events" or "library" */
    TW_DIFFERENT_OTHER
} tw_difference_kind;

typedef struct tw_difference {
    tw_difference_kind kind;
    tw_entity entity;
    char component[TW_MAX_NAME + 1];
    char field[TW_MAX_NAME + 16];    /* with an index, for an array or a list: "colour[2]" */
    char a[96], b[96];               /* the two values as text, cut if long */
    char processor[TW_MAX_NAME + 1]; /* set by tw_find_writer */
} tw_difference;

/* Finds the first difference: the entity with the lowest handle, then resources, then the rest. */
TW_API tw_status tw_compare(const tw_world *a, const tw_world *b, tw_difference *difference);

/* Writes it as a sentence, cut to `size`, and returns `text`. */
TW_API const char *tw_describe_difference(const tw_difference *difference, char *text, size_t size);

TW_END_C
#endif
