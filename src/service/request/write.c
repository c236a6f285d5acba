#include "service/request/write.h"

#include <inttypes.h>
#include <time.h>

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
    twi_put_json_item(out, TW_I64, &number);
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
    double seconds = (double)nanoseconds / 1e9;
    twi_put_json_key(out, key);
    twi_put_json_item(out, TW_F64, &seconds);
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
