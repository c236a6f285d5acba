#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static size_t format_shortest(double value, bool is_single, char text[TWI_NUMBER_TEXT]) {
    if (!isfinite(value)) {
        const char *word = isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
        return (size_t)snprintf(text, TWI_NUMBER_TEXT, "%s", word);
    }
    int length = 0;
    for (int digits = is_single ? 6 : 15; digits <= 17; digits++) {
        length = snprintf(text, TWI_NUMBER_TEXT, "%.*g", digits, value);
        if ((is_single ? (double)strtof(text, NULL) : strtod(text, NULL)) == value) {
            break;
        }
    }
    char *comma = strchr(text, ',');
    if (comma) {
        *comma = '.';
    }
    return (size_t)length;
}

size_t twi_format_f64(double value, char text[TWI_NUMBER_TEXT]) {
    return format_shortest(value, false, text);
}

size_t twi_format_f32(float value, char text[TWI_NUMBER_TEXT]) {
    return format_shortest((double)value, true, text);
}
