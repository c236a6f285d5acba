#include "format/arrow/read.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Buffers need not be aligned. */
static inline uint64_t unsigned_at(const void *buffer, size_t width, size_t place) {
    const uint8_t *at = (const uint8_t *)buffer + place * width;
    uint64_t number = 0;
    if (width == 8) {
        memcpy(&number, at, 8);
    } else if (width == 4) {
        memcpy(&number, at, 4);
    } else {
        number = width == 2 ? (uint64_t)at[1] << 8 | at[0] : at[0];
    }
    return number;
}

/* ---- Schemas ---- */

/* Metadata is a count, and then that many keys and values, each after its size. */
const char *twi_arrow_metadata(const struct ArrowSchema *schema, const char *key, size_t *size) {
    if (!schema->metadata) {
        return NULL;
    }
    const char *at = schema->metadata + 4;
    for (uint64_t left = unsigned_at(schema->metadata, 4, 0); left > 0; left--) {
        size_t key_size = (size_t)unsigned_at(at, 4, 0);
        bool is_wanted = key_size == strlen(key) && memcmp(at + 4, key, key_size) == 0;
        *size = (size_t)unsigned_at(at + 4 + key_size, 4, 0);
        at += 8 + key_size;
        if (is_wanted) {
            return at;
        }
        at += *size;
    }
    return NULL;
}

static twi_arrow_type other_type(const char *words) {
    return (twi_arrow_type){.layout = TWI_LAYOUT_OTHER, .other = words};
}

/* "d:PRECISION,SCALE", and then ",BITS" unless those are 128. */
static twi_arrow_type decimal_type(const char *format) {
    const char *comma = strchr(format, ',');
    char *rest = NULL;
    long scale = comma ? strtol(comma + 1, &rest, 10) : 0;
    long bits = rest && *rest == ',' ? strtol(rest + 1, NULL, 10) : 128;
    if (scale < -1000 || scale > 1000 || (bits != 32 && bits != 64 && bits != 128 && bits != 256)) {
        return other_type("a decimal of an unknown size");
    }
    return (twi_arrow_type){TWI_LAYOUT_DECIMAL, .width = (size_t)bits / 8, .scale = (int)scale};
}

static twi_arrow_type parse_format(const char *format) {
    static const struct {
        const char *format;
        twi_arrow_layout layout;
        size_t width;
    } types[] = {
        {"n", TWI_LAYOUT_NULL, 0},        {"b", TWI_LAYOUT_BITS, 0},
        {"c", TWI_LAYOUT_SIGNED, 1},      {"C", TWI_LAYOUT_UNSIGNED, 1},
        {"s", TWI_LAYOUT_SIGNED, 2},      {"S", TWI_LAYOUT_UNSIGNED, 2},
        {"i", TWI_LAYOUT_SIGNED, 4},      {"I", TWI_LAYOUT_UNSIGNED, 4},
        {"l", TWI_LAYOUT_SIGNED, 8},      {"L", TWI_LAYOUT_UNSIGNED, 8},
        {"e", TWI_LAYOUT_FLOAT, 2},       {"f", TWI_LAYOUT_FLOAT, 4},
        {"g", TWI_LAYOUT_FLOAT, 8},       {"u", TWI_LAYOUT_TEXT, 4},
        {"U", TWI_LAYOUT_TEXT, 8},        {"vu", TWI_LAYOUT_TEXT_VIEW, 16},
        {"+l", TWI_LAYOUT_LIST, 4},       {"+L", TWI_LAYOUT_LIST, 8},
        {"+vl", TWI_LAYOUT_LIST_VIEW, 4}, {"+vL", TWI_LAYOUT_LIST_VIEW, 8},
    };
    static const char *const others[][2] = {
        {"tD", "a duration"},
        {"ti", "a duration"},
        {"t", "a date or a time"},
        {"z", "binary data"},
        {"Z", "binary data"},
        {"vz", "binary data"},
        {"w", "binary data"},
        {"+s", "a structure"},
        {"+m", "a map"},
        {"+u", "a union"},
        {"+r", "a run-end encoded value"},
    };
    for (size_t i = 0; i < TWI_LENGTH(types); i++) {
        if (strcmp(format, types[i].format) == 0) {
            return (twi_arrow_type){types[i].layout, .width = types[i].width};
        }
    }
    if (strncmp(format, "d:", 2) == 0) {
        return decimal_type(format);
    }
    if (strncmp(format, "+w:", 3) == 0) {
        return (twi_arrow_type){TWI_LAYOUT_FIXED_LIST, .width = strtoul(format + 3, NULL, 10)};
    }
    for (size_t i = 0; i < TWI_LENGTH(others); i++) {
        if (strncmp(format, others[i][0], strlen(others[i][0])) == 0) {
            return other_type(others[i][1]);
        }
    }
    return other_type("a value of an unknown type");
}

/* An extension gives its own meaning to the values: a month in pandas is held as an integer. */
static bool has_own_meaning(const struct ArrowSchema *schema) {
    static const char *const plain[] = {"arrow.bool8", "arrow.json"};
    size_t size;
    const char *name = twi_arrow_metadata(schema, "ARROW:extension:name", &size);
    for (size_t i = 0; name && i < TWI_LENGTH(plain); i++) {
        if (size == strlen(plain[i]) && memcmp(name, plain[i], size) == 0) {
            return false;
        }
    }
    return name != NULL;
}

twi_arrow_type twi_arrow_type_of(const struct ArrowSchema *schema) {
    if (has_own_meaning(schema)) {
        return other_type("a value of an extension type, such as a period");
    }
    twi_arrow_type type = parse_format(schema->format);
    if (!schema->dictionary) {
        return type;
    }
    twi_arrow_type values = twi_arrow_type_of(schema->dictionary);
    if (values.key_width > 0) {
        return other_type("a dictionary of dictionaries");
    }
    values.key_width = type.width;
    return values;
}

twi_arrow_type twi_arrow_item_type_of(const struct ArrowSchema *schema) {
    const struct ArrowSchema *list = schema->dictionary ? schema->dictionary : schema;
    return list->n_children == 1 ? twi_arrow_type_of(list->children[0]) : other_type("nothing");
}

/* ---- Values ---- */

static double half_to_double(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double magnitude = exponent == 0   ? ldexp(fraction, -24)
                       : exponent < 31 ? ldexp(fraction + 1024, exponent - 25)
                       : fraction == 0 ? HUGE_VAL
                                       : (double)NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

static double float_at(const void *buffer, size_t width, size_t place) {
    uint64_t bits = unsigned_at(buffer, width, place);
    float single;
    double number;
    memcpy(&single, &bits, sizeof single);
    memcpy(&number, &bits, sizeof number);
    return width == 8 ? number : width == 4 ? (double)single : half_to_double(bits);
}

/* Divides a number of `count` words by ten, and gives the remainder. `count` drops as it shrinks.
 */
static char take_last_digit(uint32_t *words, size_t *count) {
    uint64_t rest = 0;
    for (size_t i = *count; i-- > 0;) {
        rest = rest << 32 | words[i];
        words[i] = (uint32_t)(rest / 10);
        rest %= 10;
    }
    while (*count > 0 && words[*count - 1] == 0) {
        --*count;
    }
    return (char)('0' + rest);
}

/* A decimal is a whole number in two's complement, to be divided by ten `scale` times. */
static void read_decimal(const twi_arrow_type *type, const uint8_t *bytes, twi_arrow_cell *cell) {
    uint32_t words[8];
    size_t count = type->width / 4;
    memcpy(words, bytes, type->width);
    bool negative = bytes[type->width - 1] >> 7, carry = true;
    for (size_t i = 0; negative && i < count; i++) {
        words[i] = ~words[i] + carry;
        carry = carry && words[i] == 0;
    }
    char text[80], *end = text + sizeof text, *start = end;
    do {
        *--start = take_last_digit(words, &count);
    } while (count > 0);
    int scale = *start == '0' ? 0 : type->scale;
    for (; scale > 0 && end[-1] == '0'; scale--) {
        end--;
    }
    int size = (int)(end - start), whole = scale > 0 && scale < size ? size - scale : size;
    const char *form = scale == 0 ? "%s%.*s" : whole < size ? "%s%.*s.%.*s" : "%s%.*s%.*se%d";
    cell->kind = TWI_CELL_DIGITS;
    cell->size = (size_t)snprintf(cell->digits, sizeof cell->digits, form, negative ? "-" : "",
                                  whole, start, size - whole, start + whole, -scale);
}

/* A view is a size, and then the text if that is short, or else a buffer and an offset in it. */
static void read_text_view(const struct ArrowArray *array, size_t place, twi_arrow_cell *cell) {
    enum { LONGEST_INLINE = 12 };
    const char *view = (const char *)array->buffers[1] + 16 * place;
    cell->kind = TWI_CELL_TEXT;
    cell->size = (size_t)unsigned_at(view, 4, 0);
    cell->text = view + 4;
    if (cell->size > LONGEST_INLINE) {
        const char *buffer = array->buffers[2 + unsigned_at(view, 4, 2)];
        cell->text = buffer + unsigned_at(view, 4, 3);
    }
}

static void read_span(const twi_arrow_type *type, const struct ArrowArray *array, size_t place,
                      twi_arrow_cell *cell) {
    if (type->layout == TWI_LAYOUT_FIXED_LIST) {
        cell->first = place * type->width;
        cell->size = type->width;
        return;
    }
    cell->first = (size_t)unsigned_at(array->buffers[1], type->width, place);
    cell->size = type->layout == TWI_LAYOUT_LIST_VIEW
                     ? (size_t)unsigned_at(array->buffers[2], type->width, place)
                     : (size_t)unsigned_at(array->buffers[1], type->width, place + 1) - cell->first;
}

static void read_value(const twi_arrow_type *type, const struct ArrowArray *array, size_t place,
                       twi_arrow_cell *cell) {
    cell->negative = false;
    switch (type->layout) {
    case TWI_LAYOUT_BITS:
        cell->kind = TWI_CELL_BOOL;
        cell->magnitude = twi_arrow_bit(array->buffers[1], place);
        break;
    case TWI_LAYOUT_SIGNED: {
        uint64_t sign = UINT64_C(1) << (8 * type->width - 1);
        uint64_t bits = unsigned_at(array->buffers[1], type->width, place);
        twi_arrow_signed_cell((int64_t)((bits ^ sign) - sign), cell);
        break;
    }
    case TWI_LAYOUT_UNSIGNED:
        cell->kind = TWI_CELL_WHOLE;
        cell->magnitude = unsigned_at(array->buffers[1], type->width, place);
        break;
    case TWI_LAYOUT_FLOAT:
        cell->kind = TWI_CELL_FLOAT;
        cell->number = float_at(array->buffers[1], type->width, place);
        break;
    case TWI_LAYOUT_DECIMAL:
        read_decimal(type, (const uint8_t *)array->buffers[1] + place * type->width, cell);
        break;
    case TWI_LAYOUT_TEXT:
        read_span(type, array, place, cell);
        cell->kind = TWI_CELL_TEXT;
        cell->text = cell->size > 0 ? (const char *)array->buffers[2] + cell->first : "";
        break;
    case TWI_LAYOUT_TEXT_VIEW:
        read_text_view(array, place, cell);
        break;
    default:
        read_span(type, array, place, cell);
        cell->kind = TWI_CELL_LIST;
        cell->items = array->children[0];
    }
}

void twi_arrow_read(const twi_arrow_type *type, const struct ArrowArray *array, size_t row,
                    twi_arrow_cell *cell) {
    cell->kind = TWI_CELL_OTHER;
    cell->text = type->other;
    if (type->layout == TWI_LAYOUT_OTHER) {
        return;
    }
    if (type->key_width > 0 && !twi_arrow_is_null(array, row)) {
        row = (size_t)unsigned_at(array->buffers[1], type->key_width, (size_t)array->offset + row);
        array = array->dictionary;
    }
    if (row >= (size_t)array->length) {
        cell->text = "a value past the end of its array";
    } else if (type->layout == TWI_LAYOUT_NULL || twi_arrow_is_null(array, row)) {
        cell->kind = TWI_CELL_NULL;
    } else {
        read_value(type, array, (size_t)array->offset + row, cell);
    }
}

const uint8_t *twi_arrow_plain_values(const twi_arrow_type *type, const struct ArrowArray *array,
                                      tw_kind kind) {
    twi_arrow_layout layout = kind >= TW_I8 && kind <= TW_I64   ? TWI_LAYOUT_SIGNED
                              : kind >= TW_U8 && kind <= TW_U64 ? TWI_LAYOUT_UNSIGNED
                                                                : TWI_LAYOUT_FLOAT;
    if (kind == TW_BOOL || kind == TW_ENTITY || type->layout != layout || type->key_width > 0 ||
        type->width != tw_kind_size(kind) || twi_arrow_has_nulls(array)) {
        return NULL;
    }
    return (const uint8_t *)array->buffers[1] + (size_t)array->offset * type->width;
}
