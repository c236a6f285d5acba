/* Finds a value in JSON text without parsing it. A parsed value has no position, so this is how an
 * error's path becomes a place in a file. */
#ifndef TWI_FORMAT_JSON_PLACE_H
#define TWI_FORMAT_JSON_PLACE_H

#include <stddef.h>

/* Both count from 1, the column in characters. Zeros are nowhere. */
typedef struct twi_text_place {
    size_t line, column;
} twi_text_place;

/* The place in a text that parses, as far along an error's path as it goes. If the path ends at a
 * string, `within` is a place in that string's value, or zeros. */
twi_text_place twi_json_place(const char *text, size_t size, const char *path,
                              twi_text_place within);

#endif
