/* UTF-8, and names compared as ASCII whatever the locale. */
#ifndef TWI_BASE_UTF8_H
#define TWI_BASE_UTF8_H

#include "base/common.h"

/* How many leading bytes are well-formed: `size` if all are. */
size_t twi_utf8_prefix(const char *text, size_t size);

/* Replaces each ill-formed byte with a question mark. */
void twi_utf8_repair(char *text, size_t size);

static inline bool twi_is_digit(char c) {
    return (unsigned char)(c - '0') <= 9;
}

static inline char twi_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* As strcmp, ignoring case. */
int twi_compare_names(const char *a, const char *b);

/* Splits a column's name, "position__x" or "position.x": gives the length of the component's name,
 * and points `field` at the rest, or at NULL if the text names no field. */
#define TWI_COLUMN_MARK "__"
size_t twi_split_column_name(const char *text, const char **field);

/* Finds the name to suggest for a misspelt one. Start from {.wanted = name}, offer each candidate,
 * then read `best`, which stays NULL if none is near. */
typedef struct twi_nearest {
    const char *wanted;
    const char *best;
    size_t distance;
} twi_nearest;

void twi_nearest_offer(twi_nearest *nearest, const char *candidate);

#endif
