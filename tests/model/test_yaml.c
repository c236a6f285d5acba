#include "format/json_write.h"
#include "model/fixture.h"
#include "model/model_text.h"

static tw_status parse(const char *text) {
    json_t *value;
    TW_TRY(twi_parse_model_text(text, strlen(text), &value));
    twi_writer writer = {.bytes = fresh()};
    twi_put_json(&writer, value);
    json_decref(value);
    return twi_end_json(&writer, 0);
}

static void test_scalars_follow_the_core_schema(void **state TW_I_UNUSED) {
    assert_ok(parse("y: [y, n, yes, No, on, off, 1_000, 12:30, 2001-01-01, tRUE, inf, e5, ., -]"));
    assert_written("{'y':['y','n','yes','No','on','off','1_000','12:30','2001-01-01','tRUE','inf',"
                   "'e5','.','-']}");
    assert_ok(parse("1: [true, False, ~, NULL, '1', \"true\", !!str 2, -.inf, .NaN]\nempty:"));
    assert_written("{'1':[true,false,null,null,'1','true','2','-Infinity','NaN'],'empty':null}");
    assert_ok(parse("a: [010, +7, -0, 0o17, 0xFf, 18446744073709551615, -9223372036854775808]"));
    assert_written("{'a':[10,7,0,15,255,18446744073709551615,-9223372036854775808]}");
    assert_ok(parse("a: [1., .5, -1e3, +2.5E-1, !!float 3]"));
    assert_written("{'a':[1.0,0.5,-1000.0,0.25,3.0]}");
    assert_fails(parse("\na: 1e999"), TW_INVALID, "line 2: the number 1e999 is too large");
    assert_fails(parse("a: 18446744073709551616"), TW_INVALID, "too large");
}

static void test_aliases_are_copies_within_the_limits(void **state TW_I_UNUSED) {
    assert_ok(parse("a: &point {x: &kind f64, y: *kind}\nb: *point"));
    assert_written("{'a':{'x':'f64','y':'f64'},'b':{'x':'f64','y':'f64'}}");
    assert_fails(parse("a: &a [*a]"), TW_INVALID, "line 1, column 8: no anchor");

    tw_bytes text = {0};
    twi_writer writer = {.bytes = &text};
    twi_print(&writer, "a0: &a0 %01000d.\n", 0);
    for (int i = 1; i < 40; i++) {
        twi_print(&writer, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    }
    assert_fails(parse((const char *)text.data), TW_LIMIT, "aliases written out");
    text.size = 0;
    twi_print(&writer, "a0: &a0 []\n");
    for (int i = 1; i < TW_MAX_JSON_DEPTH; i++) {
        assert_ok(parse((const char *)text.data));
        twi_print(&writer, "a%d: &a%d [*a%d]\n", i, i, i - 1);
    }
    assert_fails(parse((const char *)text.data), TW_LIMIT, "nest at most 64");
    tw_bytes_free(&text);
}

static void test_rules_that_yaml_would_change_are_refused(void **state TW_I_UNUSED) {
    static const char *const cases[][2] = {
        {"where: !Frozen", "line 1, column 8: YAML takes ! for a tag"},
        {"where: ! Frozen", "write not"},
        {"a: {do: x = max(x, 1)}", "column 18: inside { } or [ ], YAML ends the text here"},
        {"do: [x = max(x, 1)]", "in quotes"},
        {"do:\n  - x = a ? 1 : 2", "line 2, column 14: YAML takes the text before"},
        {"do: x = a ? 1 : 2", "in quotes"},
        {"do: >\n  x = 1 # one\n  y = 2", "a # would hide all the rest"},
        {"do: \"x = 1 # one\n  y = 2\"", "a # would hide all the rest"},
        {"a: 1\nb: 2\na: 3", "line 3, column 1: the key \"a\" is repeated"},
        {"a:\n\tb: 1", "line 2, column 1: not valid YAML"},
        {"a:\n\tb: 1", "indent with spaces"},
        {"a: 1\nb:\xc2\xa0x\nc: 2", "no-break spaces"},
        {"a:\n\xc2\xa0\xc2\xa0x: 1", "line 2, column 1: this key has a no-break space"},
        {"a: [1\nb: 2", "from line 1"},
        {"```yaml\na: 1\n```", "Markdown fence"},
        {"a: 1\nb: \x01", "line 2, column 4"},
        {"a: \"\\0\"", "may not hold"},
        {"a: 1\n---\na: 2", "line 2, column 1: a second document"},
        {"a: {[1]: 2}", "a key must be plain text"},
        {"# nothing\n", "the file is empty"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_fails(parse(cases[i][0]), TW_INVALID, cases[i][1]);
    }
    assert_ok(parse("---\ndescription: >\n  We are\n  #1\ndo: >\n  x = 1 # one\n..."));
    assert_written("{'description':'We are #1\\n','do':'x = 1 # one\\n'}");
}

static void test_a_place_in_a_text_is_a_place_in_the_file(void **state TW_I_UNUSED) {
    static const char text[] = "# caf\xc3\xa9\r\n"
                               "rules:\r\n"
                               "  - block: |\r\n"
                               "      one\r\n"
                               "\r\n"
                               "      three\r\n"
                               "    folded: >\r\n"
                               "      one\r\n"
                               "      two\r\n"
                               "    a/b: \"\xc3\xa9\xc3\xa9 'x'\r\n"
                               "      two\"\r\n"
                               "  - [a,\r\n"
                               "     b]\r\n";
    static const struct {
        const char *path;
        twi_text_place within, in_file;
    } cases[] = {
        {"/rules", {0, 0}, {2, 1}},           {"/rules/0/block", {0, 0}, {3, 5}},
        {"/rules/0/block", {1, 1}, {4, 7}},   {"/rules/0/block", {1, 4}, {4, 10}},
        {"/rules/0/block", {3, 2}, {6, 8}},   {"/rules/0/block", {4, 1}, {6, 12}},
        {"/rules/0/folded", {1, 3}, {8, 9}},  {"/rules/0/folded", {1, 5}, {9, 7}},
        {"/rules/0/folded", {2, 1}, {9, 10}}, {"/rules/0/a~1b", {1, 5}, {10, 15}},
        {"/rules/0/a~1b", {1, 4}, {10, 14}},  {"/rules/0/a~1b", {1, 8}, {11, 7}},
        {"/rules/1/1", {1, 1}, {13, 6}},      {"/rules/1/7", {1, 1}, {12, 5}},
        {"/other", {1, 1}, {0, 0}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        twi_error error = {.line = cases[i].within.line, .column = cases[i].within.column};
        twi_text_place found = twi_model_text_place(text, sizeof text - 1, cases[i].path, &error);
        assert_int_equal(found.line, cases[i].in_file.line);
        assert_int_equal(found.column, cases[i].in_file.column);
    }
}

static void test_yaml_and_json_make_one_world(void **state TW_I_UNUSED) {
    assert_ok(start("{'params': {'n': 3, 'y': 0.5}, 'components': {'P': {'y': 'f64'}, 'Tag': {}},"
                    "'spawn': {'count': 'n', 'with': 'Tag', 'do': 'p.y = y\\n'}}",
                    NULL));
    uint64_t from_json = tw_hash(world);
    static const char yaml[] = "params: {n: 3, y: 0.5}\n"
                               "components:\n"
                               "  P: {y: f64} # not a boolean\n"
                               "  Tag:\n"
                               "spawn:\n"
                               "  count: n\n"
                               "  with: Tag\n"
                               "  do: |\n"
                               "    p.y = y\n";
    renew();
    assert_ok(tw_start_model_file(world, library, yaml, strlen(yaml), NULL));
    assert_int_equal(tw_hash(world), from_json);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(test_scalars_follow_the_core_schema),
        WITH_WORLD(test_aliases_are_copies_within_the_limits),
        WITH_WORLD(test_rules_that_yaml_would_change_are_refused),
        WITH_WORLD(test_a_place_in_a_text_is_a_place_in_the_file),
        WITH_WORLD(test_yaml_and_json_make_one_world),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
