/* Reading a model file that is written in YAML, with libyaml. It becomes the same values as the
 * JSON that says the same, by the core schema of YAML 1.2: so `y` and `no` are text. */
#ifndef TWI_MODEL_YAML_READ_H
#define TWI_MODEL_YAML_READ_H

#include "format/json_place.h"
#include "format/json_read.h"

/* Parses terminated UTF-8 within the limits of json.h, refusing repeated keys. An error names the
 * line and column. The caller releases the value. */
tw_status twi_yaml_parse(const char *text, size_t size, json_t **value);

/* As twi_json_place. */
twi_text_place twi_yaml_place(const char *text, size_t size, const char *path,
                              twi_text_place within);

#endif
