/* A world's model. Its types, parameters and processors are ordinary state. The rest (description,
 * space or grid, spawn rules, metrics and view) is its outline, which the world stores as JSON
 * text. The outline also keeps the `declarations` of its tw_expr_space, ready to use. */
#ifndef TWI_MODEL_MODEL_H
#define TWI_MODEL_MODEL_H

#include "format/json_read.h"
#include "format/json_write.h"
#include "format/model_resource.h"
#include "tickwood/model.h"

/* An outline, parsed. The other members point into it. */
typedef struct twi_model {
    json_t *outline;
    const json_t *metrics; /* each name's expression */
    tw_expr_space space;
} twi_model;

/* The outline is empty for a world without a model. The caller releases it with json_decref. */
tw_status twi_read_model(const tw_world *world, twi_model *model);
twi_model twi_model_of(json_t *outline);
tw_status twi_store_model(tw_world *world, const char *name, bool native, const json_t *outline);

/* A JSON value written as a text of the world. */
tw_status twi_json_to_text(const tw_world *world, const json_t *json, tw_text *text);

/* tw_start_model and tw_start_model_file, from parsed documents of any format. `params` may be
 * NULL. `file` is tidied in place, and a failure's path leads into it. */
tw_status twi_start_named(tw_world *world, const tw_library *library, const char *name,
                          const json_t *params);
tw_status twi_start_declared(tw_world *world, const tw_library *library, json_t *file,
                             const json_t *params);

/* twi_start_declared in two parts, for a world that has its host. The first does not depend on the
 * seed; release the model's outline even if it fails. The second fills the layers and spawns, on
 * that world or its forks, and has a spawner for each item of the file's `spawn`. */
struct twi_spawner;
tw_status twi_prepare_declared(tw_world *world, json_t *file, const json_t *params,
                               twi_model *model);
tw_status twi_populate_declared(tw_world *world, const twi_model *model, const json_t *file,
                                struct twi_spawner *spawners);

/* twi_start_named, for a native model and a world that has its host. */
tw_status twi_start_from_native(tw_world *world, const tw_native_model *model,
                                const json_t *params);

/* tw_start_model_path, for a file that has been read. With a NULL path, it reads no other. */
tw_status twi_start_from_text(tw_world *world, const tw_library *library, const void *bytes,
                              size_t size, const char *path, const json_t *params);

/* The same, with the parameters as JSON text or NULL. */
tw_status twi_start_from_texts(tw_world *world, const tw_library *library, const void *bytes,
                               size_t size, const char *path, const char *params);

#endif
