/* A model file's processors and spawn rules, handed to the expression language. */
#ifndef TWI_MODEL_RULES_H
#define TWI_MODEL_RULES_H

#include "base/number.h"
#include "expr/rule.h"
#include "model/model.h"

/* Text as it is, or a number written into `number`. `json` is the member `key`. */
tw_status twi_expression_text(const json_t *json, const char *key, char number[TWI_NUMBER_TEXT],
                              const char **text);

typedef TWI_ARRAY(const char *) twi_texts;

/* Appends the member `key`, a list of texts or one alone, and counts them. */
tw_status twi_read_texts(const json_t *json, const char *key, twi_texts *found, size_t *count);

/* `json` is an item of a model file's `processors` or `spawn`. */
tw_status twi_add_rule(tw_world *world, const twi_model *model, const json_t *json);
tw_status twi_run_spawn_rule(tw_world *world, const twi_model *model, const json_t *json,
                             size_t index, twi_spawner *spawner);

/* Adds the parameters that a spawn rule reads. */
tw_status twi_spawn_rule_reads(const tw_world *world, const twi_model *model, const json_t *json,
                               twi_field_set *params);

/* Whether it might give an entity the component. */
tw_status twi_spawn_rule_may_give(const tw_world *world, const twi_model *model, const json_t *json,
                                  const tw_type *type, bool *may_give);

#endif
