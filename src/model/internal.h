/* What the files of src/model share. */
#ifndef TWI_MODEL_INTERNAL_H
#define TWI_MODEL_INTERNAL_H

#include "base/number.h"
#include "base/parse_number.h"
#include "base/utf8.h"
#include "model/json.h"
#include "tickwood/model.h"
#include "tickwood/tickwood.h"

/* ---- errors.c ---- */

/* Passes a status on. For a failure, it puts the place and a colon before the message. */
tw_status twi_at(tw_status status, const char *format, ...) TW_PRINTF(2, 3);

/* Fails with `there is no WHAT "wanted"`, and the nearest name if one was offered. */
tw_status twi_fail_unknown(tw_status status, const char *what, const twi_nearest *nearest);

/* ---- error_line.c ---- */

/* An error in a model file starts with its path, or with this at the top level. */
#define TWI_WHOLE_MODEL "the model"

/* The line of `file` that such a message is about, or 0. */
size_t twi_error_line(const void *file, size_t size, const char *message);

/* ---- values.c ---- */

enum { TWI_COLUMN_NAME = 2 * TW_MAX_NAME + 3 };

/* "position__x", or for a tag, whose field is NULL, "frozen". Returns the length. */
size_t twi_column_name(const tw_type *type, const tw_field *field, char name[TWI_COLUMN_NAME]);

/* Whether the text, in any case, is one of `words`, which have a space on each side. */
bool twi_is_among(const char *text, size_t size, const char *words);

/* `what` is "field" or "parameter", for the message. A NULL type has none. */
tw_status twi_find_field(const tw_type *type, const char *name, const char *what,
                         const tw_field **field);

/* Reads an item of any kind but text. `point` is as in parse_number.h. It sets no message:
 * twi_fail_item does. */
twi_parsed twi_parse_item(const char *text, size_t size, int point, tw_kind kind, void *item);
tw_status twi_fail_item(twi_parsed outcome, const char *text, size_t size, tw_kind kind);

tw_status twi_item_from_json(const json_t *json, tw_kind kind, void *item);

/* Set one field, or those that an object names, of the struct at `value`. New text and lists belong
 * to `world`; if that is NULL they are only checked. `skipped` is a key to pass over, or NULL. */
tw_status twi_field_from_json(const tw_world *world, const tw_field *field, const json_t *json,
                              void *value);
tw_status twi_value_from_json(const tw_world *world, const tw_type *type, const json_t *object,
                              const char *skipped, void *value);

/* ---- schema.c ---- */

/* Whether a type of the world is for entities, and not one of its resources. */
bool twi_is_component(const tw_world *world, const tw_type *type);
tw_status twi_find_component(const tw_world *world, const char *name, const tw_type **type);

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

/* The part of a model that the rest of the state does not hold. `outline` is a JSON object with the
 * model file's description, space, spawn, metrics and view. */
TW_COMPONENT(TickwoodModel, (tw_text, name), (bool, native), (tw_text, outline));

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
