/* Matrix files, as the usual tools save them. */
#include <math.h>
#include <stdio.h>

#include "format/matrix_read.h"
#include "support/check.h"

static tw_status read_as(const char *text, twi_matrix matrix) {
    matrix.width = matrix.width ? matrix.width : 3;
    matrix.height = matrix.height ? matrix.height : 2;
    return twi_read_matrix(text, strlen(text), &matrix);
}

TEST(every_tool_gives_the_same_values) {
    static const char *const files[] = {
        "1 0 2.5\n-4 1000 6\n", "1 0 2.5\r-4 1000 6",
        "\n  1    0  2.5  \r\n\r\n -4 1000    6 \r\n\r\n", "1\t0\t2.5\t\n-4\t1000\t6\t\n",
        "1, 0, 2.5\n-4, 1000, 6\n", "1|0|2.5\n-4|1000|6\n",
        "\"1\",\"0\",\"2.5\"\n\"-4\",\"1000\",\"6\"\n",
        /* NumPy, with a header and a footer */
        "# a \"map, of 3 by 2\n1.0e+00 0.0e+00 2.5e+00\n-4.0e+00 1.0e+03 6.0e+00\n# the end\n",
        /* R's write.csv, write.csv2 and write.table, then without the heading or the names */
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1,0,2.5\n\"2\",-4,1000,6\n",
        "\"\";\"V1\";\"V2\";\"V3\"\n\"1\";1;0;2,5\n\"2\";-4;1000;6\n",
        "\"V1\" \"V2\" \"V3\"\n\"1\" 1 0 2.5\n\"2\" -4 1000 6\n",
        "V1\tV2\tV3\n1\t1\t0\t2.5\n2\t-4\t1000\t6\n", "\"1\" 1 0 2.5\n\"2\" -4 1000 6\n",
        "\"V1\",\"V2\",\"V3\"\n1,0,2.5\n-4,1000,6\n",
        /* pandas */
        ",0,1,2\n0,1.0,0.0,2.5\n1,-4.0,1000.0,6.0\n", "row,a,b,c\nnorth,1,0,2.5\nsouth,-4,1000,6\n",
        /* spreadsheets */
        "sep=;\n1;0;2,5\n-4;1000;6\n", "Heights in 2020,,,\n,,,\n1,0,2.5,\n-4,1000,6,\n,,,\n",
        /* ESRI, whose lines may break anywhere */
        "ncols 3\nnrows 2\nxllcorner 0.5\nyllcorner 0\ncellsize 9\n1 0 2.5\n-4 1000 6\n",
        "NCOLS\t3\r\nNROWS\t2\r\nCELLSIZE 0,5\r\nNODATA_value -9999\r\n 1 0\r\n 2,5 -4 1000 6\r\n"};
    static const double expected[] = {1, 0, 2.5, -4, 1000, 6};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        double items[6] = {0};
        if (read_as(files[i], (twi_matrix){.kind = TW_F64, .items = items}) != TW_OK) {
            fail_msg("%s\n%s", files[i], tw_error());
        }
        assert_memory_equal(items, expected, sizeof items);
    }
}

TEST(whole_numbers_and_truths_may_be_written_as_floats) {
    uint8_t bytes[6];
    assert_ok(read_as("1.000e+00 0.000e+00 2.550e+02\n4 5.0 6",
                      (twi_matrix){.kind = TW_U8, .items = bytes}));
    assert_memory_equal(bytes, ((uint8_t[]){1, 0, 255, 4, 5, 6}), 6);
    assert_ok(read_as("1.000;2.000;3.000\n4.000;5.000;6.000",
                      (twi_matrix){.kind = TW_U8, .items = bytes}));
    assert_memory_equal(bytes, ((uint8_t[]){1, 2, 3, 4, 5, 6}), 6);
    bool truths[6];
    assert_ok(read_as("\"V1\" \"V2\" \"V3\"\n\"1\" TRUE FALSE True\n\"2\" 0 1.000e+00 0.000e+00",
                      (twi_matrix){.kind = TW_BOOL, .items = truths}));
    assert_memory_equal(truths, ((bool[]){true, false, true, false, true, false}), 6);
}

TEST(missing_values_are_nan_or_what_is_given) {
    static const char *const files[] = {"1,NA,3\n,5,6\n", "1 nan 3\nNaN 5 6\n",
                                        "ncols 3\nnrows 2\nnodata_value -9\n1 -9 3\n-9.0 5 6\n"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        float floats[6];
        assert_ok(read_as(files[i], (twi_matrix){.kind = TW_F32, .items = floats}));
        assert_true(isnan(floats[1]) && isnan(floats[3]) && floats[2] == 3 && floats[5] == 6);
        uint8_t bytes[6], missing = 99;
        twi_matrix matrix = {.kind = TW_U8, .items = bytes};
        assert_fails(read_as(files[i], matrix), TW_INVALID, "column 2: a value is missing");
        matrix.missing = &missing;
        assert_ok(read_as(files[i], matrix));
        assert_memory_equal(bytes, ((uint8_t[]){1, 99, 3, 99, 5, 6}), 6);
    }
}

TEST(a_row_of_numbers_is_a_heading_only_when_that_is_said) {
    uint8_t bytes[6];
    twi_matrix matrix = {.kind = TW_U8, .items = bytes};
    assert_fails(read_as("0,1,2\n1,2,3\n4,5,6\n", matrix), TW_INVALID, "\"header\": true");
    matrix.has_header = true;
    assert_ok(read_as("0,1,2\n1,2,3\n4,5,6\n", matrix));
    assert_memory_equal(bytes, ((uint8_t[]){1, 2, 3, 4, 5, 6}), 6);
}

TEST(what_is_wrong_has_its_place) {
    static const char *const cases[][2] = {
        {"", "it is empty"},
        {"# nothing\n\n", "it is empty"},
        {"a b c\nd e f\n", "no row of numbers"},
        {"1 2 3\n\n4 5\n", "line 3: it has 2 values, but the grid's width is 3"},
        {"1 2 3 4\r\n5 6 7 8\r\n", "line 1: it has 4 values"},
        {"1 2\n3 4\n5 6\n", "line 1: it has 2 values"},
        {"1 2 3\n", "it has 1 row from line 1 on, but the grid's height is 2"},
        {"\"\",\"V1\",\"V2\"\n\"1\",1,2\n\"2\",3,4\n", "line 2: it has 2 values after its name"},
        {",0,1\n0,1,2\n1,3,4\n", "line 2: it has 2 values after its name"},
        {"1O 2 3\n4 5 6\n", "line 1, column 1: \"1O\" is not a number"},
        {"1 2 3\r\n4 5 256\r\n", "line 2, column 3: 256 is out of range for u8"},
        {"1 2 3\r4 5.5 6\r", "line 2, column 2: 5.5 is not a whole number"},
        {"1;2;3\n1,000;5;6\n", "line 2: \",\" may be a decimal point"},
        {"1;2;3\n1.000;5;6\n", "line 2: \".\" may be a decimal point"},
        {"#DIV/0!,2,3\n4,5,6\n", "line 1, column 1: \"#DIV/0!\" is not a number"},
        {"1,2,3\n4,5,6\nfrom a survey\n", "line 3: it has 1 value,"},
        {"1,2,3\n4,\"5,6\n", "line 2: a quote is out of place"},
        {"ncols 2\nnrows 3\n1 2\n3 4\n5 6\n", "line 1: ncols is 2, but the grid's width is 3"},
        {"ncols 3\nnrows 2\n1 2 3\n4 5 6 7\n", "it has 7 values, but the grid has 6 cells"},
        {"ncols 3\nnrows two\n", "line 2: nrows needs one number"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint8_t bytes[6];
        assert_fails(read_as(cases[i][0], (twi_matrix){.kind = TW_U8, .items = bytes}), TW_INVALID,
                     cases[i][1]);
    }
}

TEST(any_text_is_read_whole_or_refused) {
    static const char *const pieces[] = {"1",  "1",  "7",  ",",  ",", ";", " ",  " ", "\t",
                                         "\n", "\n", "\r", "\"", "#", "a", "NA", ".", "ncols 2\n"};
    size_t accepted = 0;
    for (uint64_t seed = 0; seed < 20000; seed++) {
        tw_rng rng = tw_rng_for(3, seed);
        char text[128];
        int size = 0;
        for (uint64_t left = 1 + seed % 12; left > 0; left--) {
            size += snprintf(text + size, sizeof text - (size_t)size, "%s",
                             pieces[tw_random_below(&rng, sizeof pieces / sizeof *pieces)]);
        }
        double items[] = {-1, -1, -1};
        tw_status status =
            read_as(text, (twi_matrix){.width = 2, .height = 1, .kind = TW_F64, .items = items});
        assert_true(status == TW_OK ? items[0] != -1 && items[1] != -1 : status == TW_INVALID);
        assert_true(items[2] == -1);
        accepted += status == TW_OK;
    }
    assert_true(accepted > 200);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tool_gives_the_same_values),
        cmocka_unit_test(whole_numbers_and_truths_may_be_written_as_floats),
        cmocka_unit_test(missing_values_are_nan_or_what_is_given),
        cmocka_unit_test(a_row_of_numbers_is_a_heading_only_when_that_is_said),
        cmocka_unit_test(any_text_is_read_whole_or_refused),
        cmocka_unit_test(what_is_wrong_has_its_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
