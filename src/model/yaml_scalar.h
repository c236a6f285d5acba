/* What an unquoted YAML scalar means, by the core schema of YAML 1.2. libyaml leaves that open. */
#ifndef TWI_MODEL_YAML_SCALAR_H
#define TWI_MODEL_YAML_SCALAR_H

#include "format/json_read.h"

/* Null, a boolean, a number, or else text. `text` is terminated. The caller releases the value. */
tw_status twi_yaml_resolve(const char *text, json_t **value);

#endif
