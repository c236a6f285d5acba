/* What the files of src/model share. */
#ifndef TWI_MODEL_INTERNAL_H
#define TWI_MODEL_INTERNAL_H

#include "base/error.h"
#include "base/number.h"
#include "format/json_write.h"
#include "format/model_resource.h"
#include "format/names.h"
#include "format/values.h"
#include "tickwood/model.h"
#include "tickwood/tickwood.h"

/* ---- error_line.c ---- */

/* An error in a model file starts with its path, or with this at the top level. */
#define TWI_WHOLE_MODEL "the model"

/* The line of `file` that such a message is about, or 0. */
size_t twi_error_line(const void *file, size_t size, const char *message);

/* ---- schema.c ---- */

/* Define a type from a model file's `fields` or `params` object. In an error, `path` goes before
 * the name. */
tw_status twi_define_component(tw_world *world, const char *path, const char *name,
                               const json_t *fields);
tw_status twi_define_params(tw_world *world, const json_t *params);

/* The reverse. `value` holds the parameters, or is NULL for their declared defaults. If `typed`, a
 * parameter whose value would not show its type has the longer form. */
void twi_put_fields(twi_writer *writer, const tw_type *type);
void twi_put_params(twi_writer *writer, const tw_type *type, const void *value, bool typed);

/* ---- library.c ---- */

/* The native model that a world was started from, or NULL if it has none. It is TW_NOT_FOUND if the
 * world's host lacks it. */
tw_status twi_native_model(const tw_world *world, const tw_native_model **model);
tw_status twi_library_find(const tw_library *library, const char *name,
                           const tw_native_model **model);
tw_status twi_find_native_processor(const tw_world *world, const char *name,
                                    const tw_native_processor **found);

/* ---- model.c ---- */

#define TWI_PARAMS "Params"

/* A JSON value written as a text of the world. */
tw_status twi_json_to_text(const tw_world *world, const json_t *json, tw_text *text);

tw_status twi_store_model(tw_world *world, const char *name, bool native, const json_t *outline);

/* An empty object for a world without a model. The caller releases it. */
tw_status twi_read_outline(const tw_world *world, json_t **outline);

/* Sets parameters and runs a native model's check of them. After a failure they may be set. */
tw_status twi_change_params(tw_world *world, const json_t *params);

/* ---- rules.c ---- */

/* Points into `outline`. */
void twi_read_space(const json_t *outline, tw_expr_space *space);

/* Text as it is, a number written into `number`, and NULL for anything else. */
const char *twi_expression_text(const json_t *json, char number[TWI_NUMBER_TEXT]);

/* `json` is an entry of a model file's `processors` or `spawn`. */
tw_status twi_add_rule(tw_world *world, const json_t *outline, const json_t *json);
tw_status twi_run_spawn_rule(tw_world *world, const json_t *outline, const json_t *json,
                             size_t index);

/* ---- commands.c, trajectories.c ---- */

/* A command on its way. When `checking`, the world is a draft and the command need only be judged.
 * `result` is an open JSON object that takes more members, or NULL. */
typedef struct twi_call {
    tw_world *world;
    const json_t *payload;
    const char *text; /* the payload as it came */
    bool checking;
    twi_writer *result;
} twi_call;

tw_status twi_apply_command(tw_world *world, const tw_command *command, void *result, void *user);

/* tw_check_command for a caller that has the payload as an object already; NULL if it has not. */
tw_status twi_check_parsed_command(tw_world *draft, const tw_command *command,
                                   const json_t *payload);
void twi_reply(const twi_call *call, const char *key, tw_kind kind, const void *item);

/* The one command that may write a type's values, or NULL if any may. */
const char *twi_sole_writer(const tw_type *type);

tw_status twi_ingest_trajectory(const twi_call *call);
tw_status twi_label_trajectory(const twi_call *call);

#endif
