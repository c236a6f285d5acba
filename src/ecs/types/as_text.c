#include "ecs/types/as_text.h"

#include "base/parse_number.h"
#include "base/utf8.h"
#include "ecs/types/label.h"
#include "ecs/types/type.h"
#include "ecs/types/value.h"

/* U+EF80 to U+EFFF are the bytes EE, then BE or BF, and one more. */
enum { ESCAPE = 0xee, ESCAPE_SECOND = 0xbe, ESCAPE_SIZE = 3, LONGEST_QUOTE = 60 };

static bool is_escape(const char *text, size_t size) {
    return size >= ESCAPE_SIZE && (uint8_t)text[0] == ESCAPE &&
           ((uint8_t)text[1] & ~1) == ESCAPE_SECOND;
}

/* How many leading bytes show as they are. What would look like an escape is escaped itself. */
static size_t plain_size(const char *text, size_t size) {
    size_t at = 0;
    while (at < size && !is_escape(text + at, size - at)) {
        uint8_t lead = (uint8_t)text[at];
        size_t step = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
        if (lead >= 0x80 && twi_utf8_prefix(text + at, twi_min(step, size - at)) != step) {
            break;
        }
        at += step;
    }
    return at;
}

static void put_escaped(twi_writer *out, const char *text, size_t size) {
    for (size_t at = 0; at < size; at++) {
        size_t plain = plain_size(text + at, size - at);
        twi_put(out, text + at, plain);
        at += plain;
        if (at < size) {
            uint8_t byte = (uint8_t)text[at];
            uint8_t escape[] = {ESCAPE, ESCAPE_SECOND | (byte >> 6 & 1), 0x80 | (byte & 0x3f)};
            twi_put(out, escape, sizeof escape);
        }
    }
}

const char *twi_field_text(const tw_field *field, const void *place, tw_bytes *scratch,
                           size_t *size) {
    if (field->kind == TW_TEXT) {
        *size = tw_text_size(place);
        return tw_text_string(place);
    }
    twi_writer out = {.bytes = scratch};
    scratch->size = 0;
    if (field->kind == TW_CHAR) {
        *size = twi_chars_size(field, place);
        if (plain_size(place, *size) == *size) {
            return place;
        }
        put_escaped(&out, place, *size);
    } else {
        const char *label = twi_label_at(field, place);
        if (label) {
            *size = strlen(label);
            return label;
        }
        char number[24];
        twi_format_item(field->kind, place, number, sizeof number);
        twi_put(&out, number, strlen(number));
    }
    *size = scratch->size;
    return out.status == TW_OK ? (const char *)scratch->data : NULL;
}

static tw_status read_chars(const tw_field *field, const char *text, size_t size, size_t room,
                            uint8_t *chars) {
    size_t count = 0;
    for (size_t at = 0; at < size; at += is_escape(text + at, size - at) ? ESCAPE_SIZE : 1) {
        if (text[at] == '\0') {
            return tw_fail(TW_INVALID, "a character array cannot hold a zero byte");
        }
        count++;
    }
    if (count > room) {
        return tw_fail(TW_INVALID,
                       "char[%u] holds %zu bytes and a terminator, but this text has %zu",
                       (unsigned)field->length, room, count);
    }
    memset(chars, 0, field->length);
    for (const char *end = text + size; text < end; chars++) {
        bool escapes = is_escape(text, (size_t)(end - text));
        *chars = (uint8_t)(escapes ? 0x80 | (text[1] & 1) << 6 | (text[2] & 0x3f) : *text);
        text += escapes ? ESCAPE_SIZE : 1;
    }
    return TW_OK;
}

static tw_status read_number(const tw_field *field, const char *text, size_t size, int64_t *value) {
    bool negative;
    uint64_t magnitude;
    if (twi_parse_whole(text, size, '.', &negative, &magnitude) == TWI_PARSED) {
        *value = (int64_t)(negative ? 0 - magnitude : magnitude);
        bool keeps_sign = twi_is_signed(field->kind) ? (*value < 0) == negative : !negative;
        if ((keeps_sign || magnitude == 0) && twi_kind_holds(field->kind, *value)) {
            return TW_OK;
        }
    }
    return tw_fail(TW_INVALID, "%.*s is neither a label nor a whole number that fits %s",
                   (int)twi_min(size, LONGEST_QUOTE), text, tw_kind_name(field->kind));
}

static tw_status read_enum(const tw_field *field, const char *text, size_t size, void *place) {
    int64_t value = 0;
    if (size > 0 && (twi_is_digit(*text) || *text == '-' || *text == '+')) {
        TW_TRY(read_number(field, text, size, &value));
    } else {
        char name[LONGEST_QUOTE + 1];
        size_t kept = twi_min(size, LONGEST_QUOTE);
        for (size_t i = 0; i < kept; i++) {
            name[i] = (char)(text[i] ? text[i] : '?');
        }
        name[kept] = '\0';
        TW_TRY(twi_label_named(field, name, &value));
    }
    memcpy(place, &value, tw_kind_size(field->kind));
    return TW_OK;
}

tw_status twi_field_from_text(const tw_world *world, const tw_field *field, const char *text,
                              size_t size, void *place) {
    if (field->kind == TW_TEXT) {
        return world ? tw_make_text_sized(world, text, size, place) : TW_OK;
    }
    return field->kind == TW_CHAR ? read_chars(field, text, size, field->length - 1, place)
                                  : read_enum(field, text, size, place);
}

tw_status twi_restore_from_text(const tw_world *world, const tw_field *field, const char *text,
                                size_t size, void *place) {
    return field->kind == TW_CHAR ? read_chars(field, text, size, field->length, place)
                                  : twi_field_from_text(world, field, text, size, place);
}
