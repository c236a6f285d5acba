#include "format/value_text.h"

#include <math.h>
#include <stdio.h>

static size_t format_whole(bool negative, uint64_t magnitude, char text[TWI_NUMBER_TEXT]) {
    size_t size = 1 + negative;
    for (uint64_t rest = magnitude; rest >= 10; rest /= 10) {
        size++;
    }
    text[0] = '-';
    for (size_t at = size; at > negative; magnitude /= 10) {
        text[--at] = (char)('0' + magnitude % 10);
    }
    return size;
}

static size_t format_signed(int64_t value, char text[TWI_NUMBER_TEXT]) {
    return format_whole(value < 0, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, text);
}

static size_t format_non_finite(double value, unsigned flags, char text[TWI_NUMBER_TEXT]) {
    const char *quote = flags & TWI_QUOTE_NON_FINITE ? "\"" : "";
    const char *word = isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
    return (size_t)snprintf(text, TWI_NUMBER_TEXT, "%s%s%s", quote, word, quote);
}

/* Not strpbrk, whose wide loads must wait for the bytes that were just written. */
static bool looks_whole(const char *text, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '.' || text[i] == 'e') {
            return false;
        }
    }
    return true;
}

static inline size_t format_float(double value, bool is_single, unsigned flags,
                                  char text[TWI_NUMBER_TEXT]) {
    if (!isfinite(value)) {
        return format_non_finite(value, flags, text);
    }
    size_t size = is_single ? twi_format_f32((float)value, text) : twi_format_f64(value, text);
    if ((flags & TWI_KEEP_POINT || (value == 0 && signbit(value))) && looks_whole(text, size)) {
        text[size++] = '.';
        text[size++] = '0';
    }
    return size;
}

size_t twi_item_text(tw_kind kind, const void *item, unsigned flags, char text[TWI_NUMBER_TEXT]) {
    switch (kind) {
    case TW_BOOL:
        memcpy(text, *(const bool *)item ? "true" : "false", sizeof "true");
        return *(const bool *)item ? strlen("true") : strlen("false");
    case TW_I8:
        return format_signed(*(const int8_t *)item, text);
    case TW_I16:
        return format_signed(*(const int16_t *)item, text);
    case TW_I32:
        return format_signed(*(const int32_t *)item, text);
    case TW_I64:
        return format_signed(*(const int64_t *)item, text);
    case TW_U8:
        return format_whole(false, *(const uint8_t *)item, text);
    case TW_U16:
        return format_whole(false, *(const uint16_t *)item, text);
    case TW_U32:
        return format_whole(false, *(const uint32_t *)item, text);
    case TW_F32:
        return format_float((double)*(const float *)item, true, flags, text);
    case TW_F64:
        return format_float(*(const double *)item, false, flags, text);
    default:
        return format_whole(false, *(const uint64_t *)item, text);
    }
}
