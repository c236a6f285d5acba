/* Models, and the commands that change a world made from one; docs/models.md has the formats.
 *
 * A world keeps its model in its own state, in a resource named TickwoodModel. So a fork, a saved
 * state or a stored tick needs nothing beside it but a host: tw_set_host(world,
 * tw_library_host(library)). Reading a world needs no host at all.
 *
 * JSON goes in as UTF-8 text. It comes out appended to a tw_bytes, with a terminator after it that
 * is not counted; a failed call leaves the size as it was. */
#ifndef TICKWOOD_MODEL_H
#define TICKWOOD_MODEL_H

#include "expr.h"
#include "json.h"
#include "native.h"
#include "tick.h"

TW_BEGIN_C

enum { TW_MAX_METRICS = 256 };

/* ---- The library of native models ---- */

/* Fill it first; after that any threads may share it. It must outlive the worlds that use it. */
typedef struct tw_library tw_library;

/* A library that holds the bundled models. */
TW_API tw_status tw_library_create(tw_library **library);

/* Unloads the plug-ins and clears the pointer. A NULL library is ignored. */
TW_API void tw_library_destroy(tw_library **library);

/* Adds a model, which must outlive the library. A name in use is TW_EXISTS. */
TW_API tw_status tw_library_add(tw_library *library, const tw_native_model *model);

/* Adds all the models of a plug-in (see plugin.h), or none. Loading runs the file's code. One built
 * for a later release is TW_UNSUPPORTED. */
TW_API tw_status tw_library_load(tw_library *library, const char *path);

/* [{name, description, params: {name: default}, components, processors: [name], metrics: [name]}],
 * for its native models and then for the gallery, whose model files are given as `source`. */
TW_API tw_status tw_library_list(const tw_library *library, tw_bytes *json);

/* The host that binds processors and applies commands; it lives as long as the library. The
 * `result` of tw_apply_command is NULL or a tw_bytes *, which gets a JSON object on success. */
TW_API const tw_host *tw_library_host(const tw_library *library);

/* ---- Starting a world ---- */

/* Both set the host of a new, empty world, then its types, parameters, processors and first
 * entities. `params` is a JSON object or NULL. After a failure, only destroy the world.
 *
 * A name is that of a native model, or else of one of the gallery. A file is YAML or JSON.
 * A NULL name gives a world without a model, which commands can build up. */
TW_API tw_status tw_start_model(tw_world *world, const tw_library *library, const char *name,
                                const char *params);
TW_API tw_status tw_start_model_file(tw_world *world, const tw_library *library, const void *bytes,
                                     size_t size, const char *params);

/* tw_start_model_file for the file at `path`. Unlike that, it also reads the data files that the
 * model names, such as a layer's matrix, from the model's folder. The world keeps their texts. A
 * file that is not there is TW_NOT_FOUND. */
TW_API tw_status tw_start_model_path(tw_world *world, const tw_library *library, const char *path,
                                     const char *params);

/* Sets the parameters that a JSON object names, all or none; NULL sets none. A number or a boolean
 * may be given as a string, and text as a number, so `--set KEY=VALUE` need not know the types. */
TW_API tw_status tw_set_params(tw_world *world, const char *params);

/* First entities are made once, so on a fork or in a rollout, a parameter that spawn rules read and
 * no processor does has no effect. If `params`, a JSON object or NULL, names any such, this appends
 * a sentence that says so, terminated like JSON. It appends nothing if there are none, or if the
 * world has a processor that is neither written as expressions nor its native model's. It fails
 * only for JSON that is wrong, or for want of memory. */
TW_API tw_status tw_warn_of_params(const tw_world *world, const char *params, tw_bytes *warning);

/* ---- Describing a world ---- */

/* "" if it has no model. Good until the world next changes. */
TW_API const char *tw_model_name(const tw_world *world);

/* The world's present types, parameters and processors as a model file, with the model's `spawn`,
 * `space`, `metrics` and `view`: {x, y, colour}. A native processor has "native": true. */
TW_API tw_status tw_describe_model(const tw_world *world, tw_bytes *json);

/* [{name, priority, components}], in running order. */
TW_API tw_status tw_describe_processors(const tw_world *world, tw_bytes *json);

/* ---- Expressions and metrics ---- */

/* tw_expr_compile with the model's space, so that a filter or a condition can use `within`. Except
 * in a filter, a name that means nothing else may be one of the model's metrics. */
TW_API tw_status tw_model_compile(const tw_world *world, const char *text, tw_expr_use use,
                                  tw_expr **expr);

/* Named aggregates, compiled once. They serve the world and its relatives, on any threads, and must
 * be destroyed before the last of those. */
typedef struct tw_metrics tw_metrics;

/* The model's metrics, or else the `count` given. Each of those is the name of one of the model's,
 * or an expression, which is then named by its own text. */
TW_API tw_status tw_metrics_create(const tw_world *world, const char *const *expressions,
                                   size_t count, tw_metrics **metrics);
TW_API void tw_metrics_destroy(tw_metrics **metrics);
TW_API size_t tw_metrics_count(const tw_metrics *metrics);

/* Good as long as `metrics` is; NULL past the end. */
TW_API const char *tw_metrics_name(const tw_metrics *metrics, size_t index);

/* Writes tw_metrics_count values. True and false are 1 and 0. */
TW_API tw_status tw_metrics_read(const tw_metrics *metrics, const tw_world *world, double *values);

/* ---- Commands ---- */

/* Refuses a command that could never apply: an unknown type, component or field, a value out of
 * range, a processor that does not compile. Whether an entity is alive is left to its tick.
 *
 * `draft` is a throwaway fork of the world, with the host. A define_component that passes defines
 * its type there, so check the ones still waiting first, and a batch in order on one draft. */
TW_API tw_status tw_check_command(tw_world *draft, const tw_command *command);

/* Appends the payload to queue on behalf of `actor`. A label_trajectory gets the actor's name as
 * `labelled_by`, in place of any that it claims; other payloads are copied. */
TW_API tw_status tw_sign_command(const tw_command *command, const char *actor, tw_bytes *payload);

/* ---- Trajectories ---- */

/* Zero means no constraint throughout. One label must meet all the constraints on labels. */
typedef struct tw_trajectory_filter {
    const char *trajectory_id;
    const char *source;
    const char *outcome;
    const char *tag;
    const char *technique;
    const char *value;
    const double *min_score;
    const double *max_score;
    bool with_turns;
    tw_entity after; /* the `next` of the page before */
    size_t limit;
    uint64_t reserved[4];
} tw_trajectory_filter;

/* {trajectories: [{entity_id, trajectory_id, source, outcome, tags, metadata, total_turns,
 * total_tokens, total_duration_ms, labels: [{technique, value, score, rationale, labelled_by}]}],
 * next}, by entity id. `next` is null on the last page. `filter` may be NULL. */
TW_API tw_status tw_list_trajectories(const tw_world *world, const tw_trajectory_filter *filter,
                                      tw_bytes *json);

TW_END_C
#endif
