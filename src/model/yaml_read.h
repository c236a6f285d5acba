/* Reading a model file that is written in YAML, with libyaml. It becomes the same values as the
 * JSON that says the same, by the core schema of YAML 1.2: so `y` and `no` are text. */
#ifndef TWI_MODEL_YAML_READ_H
#define TWI_MODEL_YAML_READ_H

#include "format/json_read.h"

/* Parses terminated UTF-8 within the limits of json.h, refusing repeated keys. An error names the
 * line and column. The caller releases the value. */
tw_status twi_yaml_parse(const char *text, size_t size, json_t **value);

/* The line of a text that parses, as far along an error's path as it goes; 0 if that is nowhere.
 * If the path ends at a text, `line` and `column` are a place within that text, or 0. */
size_t twi_yaml_line(const char *text, size_t size, const char *path, size_t line, size_t column);

#endif
