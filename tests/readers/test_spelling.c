/* Each output keeps the spelling that it was released with. */
#include <math.h>
#include <stdlib.h>

#include "format/csv_write.h"
#include "format/json_write.h"
#include "support/check.h"

static void assert_written(twi_writer *out, const char *expected) {
    assert_ok(twi_end_json(out, 0));
    assert_string_equal((const char *)out->bytes->data, expected);
    tw_bytes_free(out->bytes);
}

TEST(replies_and_exports_spell_floats_and_tabs_differently) {
    const double numbers[] = {1, -0.0, 0.1, 1e21, (double)NAN, -HUGE_VAL};
    twi_writer out = {.bytes = &(tw_bytes){0}};
    twi_put_json_list(&out, TW_F64, (const char *)numbers, 6, TWI_JSON_REPLY);
    twi_put_json_text(&out, "\t\n\r\"é", 6, TWI_JSON_REPLY);
    assert_written(&out, "[1,-0.0,0.1,1e+21,\"NaN\",\"-Infinity\"]\"\\t\\n\\u000d\\\"é\"");
    twi_put_json_list(&out, TW_F64, (const char *)numbers, 6, TWI_JSON_EXPORT);
    twi_put_json_text(&out, "\t\n\r\"é", 6, TWI_JSON_EXPORT);
    assert_written(&out, "[1.0,-0.0,0.1,1e+21,\"NaN\",\"-Infinity\"]\"\\u0009\\n\\u000d\\\"é\"");
}

/* Verifying a folder compares Iceberg's metadata byte for byte, and Jansson wrote that of 0.1. */
TEST(stored_text_is_escaped_as_jansson_does) {
    char text[128] = "";
    for (int c = 1; c < 128; c++) {
        text[c - 1] = (char)c;
    }
    json_t *value = json_pack("{s[si]}", "path", text, -5);
    char *expected = json_dumps(value, JSON_COMPACT);
    twi_writer out = {.bytes = &(tw_bytes){0}};
    twi_put_json_styled(&out, value, TWI_JSON_STORED);
    assert_written(&out, expected);
    free(expected);
    json_decref(value);
}

TEST(csv_cells_are_quoted_and_guarded_as_asked) {
    static const struct {
        const char *text;
        unsigned flags;
        const char *expected;
    } cases[] = {{"-1", 0, "-1"},
                 {"-1", TWI_CSV_GUARD, "'-1"},
                 {"=a,\"b\"", TWI_CSV_GUARD, "\"'=a,\"\"b\"\"\""},
                 {"a\nb", 0, "\"a\nb\""},
                 {"", TWI_CSV_GUARD, ""},
                 {"", TWI_CSV_GUARD | TWI_CSV_QUOTE, "\"\""}};
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        twi_writer out = {.bytes = &(tw_bytes){0}};
        twi_put_csv_cell(&out, cases[i].text, strlen(cases[i].text), cases[i].flags);
        assert_written(&out, cases[i].expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replies_and_exports_spell_floats_and_tabs_differently),
        cmocka_unit_test(stored_text_is_escaped_as_jansson_does),
        cmocka_unit_test(csv_cells_are_quoted_and_guarded_as_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
