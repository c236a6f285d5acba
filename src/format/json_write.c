#include "format/json_write.h"

#include <inttypes.h>
#include <time.h>

#include "ecs/types/as_text.h"
#include "ecs/types/label.h"
#include "ecs/types/member.h"
#include "format/json_read.h"
#include "tickwood/text.h"

static const struct {
    unsigned number_flags;
    const char *by_letter; /* the characters that are escaped by a letter, and not by their code */
    const char *by_code;
} styles[] = {[TWI_JSON_REPLY] = {TWI_QUOTE_NON_FINITE, "\"\\\n\t", "\\u%04x"},
              [TWI_JSON_EXPORT] = {TWI_QUOTE_NON_FINITE | TWI_KEEP_POINT, "\"\\\n", "\\u%04x"},
              [TWI_JSON_STORED] = {TWI_QUOTE_NON_FINITE, "\"\\\n\t\r\b\f", "\\u%04X"}};

/* ---- Values ---- */

void twi_put_json_text(twi_writer *out, const char *text, size_t size, twi_json_style style) {
    static const char letters[] = "\"\\ntrbf"; /* in the order of `by_letter` */
    size_t plain = 0;
    twi_put_u8(out, '"');
    for (size_t i = 0; i < size; i++) {
        unsigned char c = (unsigned char)text[i];
        if (c >= ' ' && c != '"' && c != '\\') {
            continue;
        }
        twi_put(out, text + plain, i - plain);
        plain = i + 1;
        const char *found = c ? strchr(styles[style].by_letter, c) : NULL;
        if (found) {
            twi_put_u8(out, '\\');
            twi_put_u8(out, (uint8_t)letters[found - styles[style].by_letter]);
        } else {
            twi_print(out, styles[style].by_code, c);
        }
    }
    twi_put(out, text + plain, size - plain);
    twi_put_u8(out, '"');
}

void twi_put_json_string(twi_writer *out, const char *text) {
    twi_put_json_text(out, text, strlen(text), TWI_JSON_REPLY);
}

void twi_put_json_item(twi_writer *out, tw_kind kind, const void *item) {
    if (kind == TW_TEXT) {
        twi_put_json_text(out, tw_text_string(item), tw_text_size(item), TWI_JSON_REPLY);
    } else {
        twi_put_item(out, kind, item, TWI_QUOTE_NON_FINITE);
    }
}

void twi_put_json_list(twi_writer *out, tw_kind kind, const char *items, size_t count,
                       twi_json_style style) {
    twi_put_u8(out, '[');
    for (size_t i = 0, size = tw_kind_size(kind); i < count; i++) {
        if (i > 0) {
            twi_put_u8(out, ',');
        }
        twi_put_item(out, kind, items + i * size, styles[style].number_flags);
    }
    twi_put_u8(out, ']');
}

static void put_as_text(twi_writer *out, const tw_field *field, const void *place) {
    tw_bytes scratch = {0};
    size_t size;
    const char *text = twi_field_text(field, place, &scratch, &size);
    if (text) {
        twi_put_json_text(out, text, size, TWI_JSON_REPLY);
    } else {
        out->status = TW_NO_MEMORY;
    }
    tw_bytes_free(&scratch);
}

void twi_put_json_field(twi_writer *out, const tw_field *field, const void *value) {
    const void *place = (const char *)value + field->offset;
    if (field->kind == TW_CHAR || twi_label_at(field, place)) {
        put_as_text(out, field, place);
        return;
    }
    if (field->form == TW_SCALAR) {
        twi_put_json_item(out, field->kind, place);
        return;
    }
    size_t count = field->length;
    const char *items = field->form == TW_LIST ? tw_list_items(place, field->kind, &count) : place;
    twi_put_json_list(out, field->kind, items, count, TWI_JSON_REPLY);
}

static void put_member(twi_writer *out, const twi_type_member *parent, const void *value) {
    if (twi_member_is_leaf(parent)) {
        twi_put_json_field(out, parent->first, value);
        return;
    }
    bool is_array = twi_member_is_array(parent);
    twi_put_u8(out, is_array ? '[' : '{');
    for (twi_type_member member = {0}; twi_next_member(parent, &member);) {
        twi_put_json_comma(out);
        if (!is_array) {
            twi_put_json_text(out, member.name, member.name_size, TWI_JSON_REPLY);
            twi_put_u8(out, ':');
        }
        put_member(out, &member, value);
    }
    twi_put_u8(out, is_array ? ']' : '}');
}

void twi_put_json_value(twi_writer *out, const tw_type *type, const void *value) {
    twi_type_member whole = twi_whole_type(type);
    put_member(out, &whole, value);
}

void twi_put_json_styled(twi_writer *out, const json_t *value, twi_json_style style) {
    if (json_is_object(value)) {
        twi_put_u8(out, '{');
        TWI_JSON_EACH(value, member) {
            twi_put_json_key(out, json_object_iter_key(member));
            twi_put_json_styled(out, json_object_iter_value(member), style);
        }
        twi_put_u8(out, '}');
    } else if (json_is_array(value)) {
        twi_put_u8(out, '[');
        for (size_t i = 0; i < json_array_size(value); i++) {
            twi_put_json_comma(out);
            twi_put_json_styled(out, json_array_get(value, i), style);
        }
        twi_put_u8(out, ']');
    } else if (twi_json_is_huge(value)) {
        twi_put_literal(out, json_string_value(value));
    } else if (json_is_string(value)) {
        twi_put_json_text(out, json_string_value(value), json_string_length(value), style);
    } else if (json_is_integer(value)) {
        twi_put_item(out, TW_I64, &(int64_t){json_integer_value(value)}, 0);
    } else if (json_is_real(value)) {
        twi_put_item(out, TW_F64, &(double){json_real_value(value)}, TWI_KEEP_POINT);
    } else {
        twi_put_literal(out, value ? twi_json_kind(value) : "null");
    }
}

/* ---- Members ---- */

void twi_put_json_comma(twi_writer *out) {
    const tw_bytes *bytes = out->bytes;
    uint8_t last = bytes->size > 0 ? bytes->data[bytes->size - 1] : '[';
    if (last != '[' && last != '{') {
        twi_put_u8(out, ',');
    }
}

void twi_put_json_key(twi_writer *out, const char *key) {
    twi_put_json_comma(out);
    twi_put_json_string(out, key);
    twi_put_u8(out, ':');
}

tw_status twi_end_json(twi_writer *out, size_t start) {
    twi_put_u8(out, 0);
    out->bytes->size = out->status == TW_OK ? out->bytes->size - 1 : start;
    return out->status;
}

void twi_put_string_member(twi_writer *out, const char *key, const char *text) {
    twi_put_json_key(out, key);
    twi_put_json_string(out, text);
}

void twi_put_item_member(twi_writer *out, const char *key, tw_kind kind, const void *item) {
    twi_put_json_key(out, key);
    twi_put_json_item(out, kind, item);
}

void twi_put_text(twi_writer *out, const char *key, const char *text) {
    twi_put_json_key(out, key);
    if (text && text[0]) {
        twi_put_json_string(out, text);
    } else {
        twi_put_literal(out, "null");
    }
}

void twi_put_raw(twi_writer *out, const char *key, const char *json) {
    twi_put_json_key(out, key);
    twi_put_literal(out, json && json[0] ? json : "null");
}

void twi_put_int(twi_writer *out, const char *key, int64_t number) {
    twi_put_json_key(out, key);
    twi_put_item(out, TW_I64, &number, 0);
}

void twi_put_int_or_null(twi_writer *out, const char *key, bool is_known, int64_t number) {
    if (is_known) {
        twi_put_int(out, key, number);
    } else {
        twi_put_raw(out, key, NULL);
    }
}

void twi_put_bool(twi_writer *out, const char *key, bool value) {
    twi_put_raw(out, key, value ? "true" : "false");
}

void twi_put_hash(twi_writer *out, const char *key, uint64_t hash) {
    twi_put_json_key(out, key);
    twi_print(out, "\"%016" PRIx64 "\"", hash);
}

void twi_put_seconds(twi_writer *out, const char *key, uint64_t nanoseconds) {
    twi_put_json_key(out, key);
    twi_put_item(out, TW_F64, &(double){(double)nanoseconds / 1e9}, 0);
}

void twi_put_time(twi_writer *out, const char *key, int64_t time) {
    time_t seconds = (time_t)(time / 1000);
    struct tm utc;
    char date[32];
    if (time <= 0 || !gmtime_r(&seconds, &utc) ||
        !strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", &utc)) {
        twi_put_raw(out, key, NULL);
        return;
    }
    twi_put_json_key(out, key);
    twi_print(out, "\"%s.%03dZ\"", date, (int)(time % 1000));
}

void twi_put_members(twi_writer *out, const json_t *object) {
    TWI_JSON_EACH(object, member) {
        twi_put_json_key(out, json_object_iter_key(member));
        twi_put_json(out, json_object_iter_value(member));
    }
}

void twi_put_open(twi_writer *out, const char *key, char bracket) {
    if (key) {
        twi_put_json_key(out, key);
    } else {
        twi_put_json_comma(out);
    }
    twi_put_u8(out, (uint8_t)bracket);
}
