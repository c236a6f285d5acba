/* The text of a model file, in any encoding of format/encoding.h. One that begins with a bracket
 * is JSON, and any other is YAML. */
#ifndef TWI_MODEL_MODEL_TEXT_H
#define TWI_MODEL_MODEL_TEXT_H

#include "base/error.h"
#include "format/json_place.h"
#include "format/json_read.h"

/* The caller releases the value. */
tw_status twi_parse_model_text(const void *bytes, size_t size, json_t **file);

/* The place that an error's path, line and column lead to, if any. `path` stands for
 * the error's own, and starts at the top of the file. */
twi_text_place twi_model_text_place(const void *bytes, size_t size, const char *path,
                                    const twi_error *error);

#endif
