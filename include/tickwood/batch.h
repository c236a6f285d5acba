/* Batches: many worlds of one model, which one call steps, with actions in and observations out as
 * arrays. docs/batches.md is the guide.
 *
 * Each world has the results that it would have alone. A call that fails or is stopped, in any of
 * its worlds, leaves all of them as they were. A batch belongs to one thread at a time, and a call
 * from inside one of its own ticks is TW_BUSY.
 *
 * `worlds` is a list of `count` indexes, or NULL for the first `count`. An index past the end is
 * TW_INVALID, and so is one that is given twice for a world that the call changes. */
#ifndef TICKWOOD_BATCH_H
#define TICKWOOD_BATCH_H

#include "model.h"

TW_BEGIN_C

enum { TW_MAX_BATCH_WORLDS = 1 << 24 };

typedef struct tw_batch tw_batch;

/* Give either `world`, or `library` and one of the three that follow it. */
typedef struct tw_batch_options {
    const tw_world *world; /* the worlds are forks of this one as it is now */
    const tw_library *library;
    const char *model; /* as for tw_start_model */
    const char *path;  /* as for tw_start_model_path */
    const void *file;  /* as for tw_start_model_file */
    size_t file_size;
    const char *params; /* a JSON object, or NULL */

    /* One for each world. With NULL, a model's worlds have 0, 1, 2... and forks keep the seed. */
    const uint64_t *seeds;
    uint32_t threads; /* the caller included; 0 for one per CPU */
    uint64_t reserved[4];
} tw_batch_options;

/* Nothing in `options` need outlive the call but the library. It fails as starting the model does,
 * or with TW_LIMIT. */
TW_API tw_status tw_batch_create(const tw_batch_options *options, size_t count, tw_batch **batch);

/* Destroys it and clears the pointer. Worlds that were taken out stay good. NULL is ignored. */
TW_API void tw_batch_destroy(tw_batch **batch);

/* The world in which the last call failed, or -1 if it did not fail in any one world. */
TW_API int64_t tw_batch_failed_world(const tw_batch *batch);

/* Worlds of a simple model lie side by side, and each rule runs once over them all. This gives NULL
 * if the last call went that way, or else a sentence that says why not, good until the next call.
 */
TW_API const char *tw_batch_why_slow(const tw_batch *batch);

/* ---- Actions and outputs ---- */

/* Columns that go in or out as one array, of worlds x rows x columns. A column is a field of a
 * component or a resource ("cart.x"), a parameter or a grid's layer. One that is only read may also
 * be `tick`, `seed`, `entity_id`, a metric, or any expression.
 *
 * There is a row for each entity that has all the components that the columns use, by `entity_id`.
 * A column that has one value for a world is the same in each row. With no component there is one
 * row. */
typedef struct tw_batch_columns {
    const char *const *names;
    size_t count;
    const char *where; /* a filter that the entities must pass, or NULL */
    /* With 0, each world must have as many entities as the first began with. Otherwise it may have
     * up to so many: the other rows are read as `fill`, and ignored when written. A world with the
     * wrong number fails the call with TW_MISMATCH. */
    size_t rows;
    double fill;
    uint64_t reserved[4];
} tw_batch_columns;

/* What the batch made of some columns. Only the batch makes one. */
typedef struct tw_batch_group {
    size_t rows;
    size_t columns; /* a field that is an array has one for each item */
    size_t width;   /* of the grid, if the rows are its cells, line by line; otherwise 0 */
    tw_kind kind;   /* the smallest that holds every column, or else TW_F64 */
    bool has_entities;
    bool is_writable;
} tw_batch_group;

/* Compiles the columns; wrong ones are TW_INVALID. The group lives as long as the batch. */
TW_API tw_status tw_batch_define(tw_batch *batch, const tw_batch_columns *columns,
                                 const tw_batch_group **group);

/* `data` has rows x columns items for each chosen world, in the order chosen. Actions may be of any
 * kind from TW_BOOL to TW_F64, and one that does not fit its field is TW_INVALID. An output's kind
 * must be a float, or else hold every value of the group's. */
typedef struct tw_batch_array {
    const tw_batch_group *group;
    tw_kind kind;
    void *data;
} tw_batch_array;

/* In each chosen world: writes the actions, takes `steps` steps, and reads the outputs. Any of the
 * three may be left out, so this is also how to only write or only read. After a failure the
 * outputs hold nothing of use. */
TW_API tw_status tw_batch_step(tw_batch *batch, const uint32_t *worlds, size_t count,
                               const tw_batch_array *actions, size_t action_count, int64_t steps,
                               const tw_batch_array *outputs, size_t output_count);

/* ---- Replacing worlds ---- */

/* Makes each chosen world a new one of the model, or a new fork of the batch's first parent, with
 * its item of `seeds`. With NULL each keeps the seed that it has. */
TW_API tw_status tw_batch_reset(tw_batch *batch, const uint32_t *worlds, size_t count,
                                const uint64_t *seeds);

/* Makes each chosen world a fork of its item of `parents`, which are worlds of `source` as they
 * were before the call. `source` may be `batch`. With NULL `seeds`, forks keep their parents'. */
TW_API tw_status tw_batch_fork(tw_batch *batch, const uint32_t *worlds, size_t count,
                               tw_batch *source, const uint32_t *parents, const uint64_t *seeds);

/* Gives a fork of one world, which the caller destroys. */
TW_API tw_status tw_batch_get(tw_batch *batch, size_t index, tw_world **world);

/* Makes one world a fork of `world`. If that lacks a type that a group names, or has it in another
 * form, it is the calls with that group that fail. */
TW_API tw_status tw_batch_set(tw_batch *batch, size_t index, const tw_world *world);

TW_END_C
#endif
