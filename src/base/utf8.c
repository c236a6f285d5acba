#include "base/utf8.h"

enum { LONGEST_SUGGESTION = 128 };

/* Bytes in the character at `bytes`, or 0 for an overlong form, a surrogate or a cut one. */
static size_t character_size(const uint8_t *bytes, size_t left) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = bytes[0];
    if (lead < 0x80) {
        return 1;
    }
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || size > left) {
        return 0;
    }
    uint32_t code = lead & (0xffu >> (size + 1));
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3fu);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[size] || code > 0x10ffff || is_surrogate ? 0 : size;
}

size_t twi_utf8_prefix(const char *text, size_t size) {
    size_t at = 0;
    while (at < size) {
        uint64_t eight = 0x80;
        if (size >= sizeof eight) { /* near the end, the last eight */
            memcpy(&eight, text + twi_min(at, size - sizeof eight), sizeof eight);
        }
        bool all_ascii = (eight & UINT64_C(0x8080808080808080)) == 0;
        size_t step = all_ascii ? twi_min(8, size - at)
                                : character_size((const uint8_t *)text + at, size - at);
        if (step == 0) {
            break;
        }
        at += step;
    }
    return at;
}

void twi_utf8_repair(char *text, size_t size) {
    size_t at = twi_utf8_prefix(text, size);
    while (at < size) {
        text[at] = '?';
        at += twi_utf8_prefix(text + at, size - at);
    }
}

int twi_compare_names(const char *a, const char *b) {
    while (*a && twi_lower(*a) == twi_lower(*b)) {
        a++;
        b++;
    }
    return (unsigned char)twi_lower(*a) - (unsigned char)twi_lower(*b);
}

/* Levenshtein's distance, a row at a time. */
static size_t edit_distance(const char *a, const char *b, size_t b_size) {
    size_t row[LONGEST_SUGGESTION + 1];
    for (size_t j = 0; j <= b_size; j++) {
        row[j] = j;
    }
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_size; j++) {
            size_t replaced = diagonal + (twi_lower(*a) != twi_lower(b[j - 1]));
            diagonal = row[j];
            row[j] = twi_min(replaced, twi_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_size];
}

void twi_nearest_offer(twi_nearest *nearest, const char *candidate) {
    size_t size = strlen(candidate);
    if (size > LONGEST_SUGGESTION || strlen(nearest->wanted) > LONGEST_SUGGESTION) {
        return;
    }
    size_t distance = edit_distance(nearest->wanted, candidate, size);
    bool is_near = distance <= twi_max(2, size / 3);
    if (is_near && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

size_t twi_split_column_name(const char *text, const char **field) {
    const char *dot = strchr(text, '.');
    const char *mark = strstr(text, TWI_COLUMN_MARK);
    if (dot && (!mark || dot < mark)) {
        mark = dot;
    }
    if (!mark) {
        *field = NULL;
        return strlen(text);
    }
    *field = mark + (mark == dot ? 1 : strlen(TWI_COLUMN_MARK));
    return (size_t)(mark - text);
}
