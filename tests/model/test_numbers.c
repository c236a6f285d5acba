/* The number parser and printer, against the C library. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/parse_number.h"
#include "support/check.h"

enum { ROUNDS = 30000 };

static void check_parse(const char *text) {
    double expected = strtod(text, NULL), actual;
    float expected_single = strtof(text, NULL), single;
    assert_int_equal(twi_parse_f64(text, strlen(text), '.', &actual),
                     isinf(expected) ? TWI_OUT_OF_RANGE : TWI_PARSED);
    assert_int_equal(twi_parse_f32(text, strlen(text), '.', &single),
                     isinf(expected_single) ? TWI_OUT_OF_RANGE : TWI_PARSED);
    if (actual != expected || single != expected_single || signbit(actual) != signbit(expected)) {
        fail_msg("%s was read as %a and %a", text, actual, (double)single);
    }
}

TEST(floats_are_read_as_strtod_reads_them) {
    static const char *const hard[] = {"0",
                                       "-0.0",
                                       ".5",
                                       "5.",
                                       "+1e+2",
                                       "9007199254740993",
                                       "9007199254740993.0000000000000000000001",
                                       "16777217",
                                       "16777217.000000001",
                                       "1e23",
                                       "8.5e27",
                                       "1.7976931348623157e308",
                                       "1.8e308",
                                       "4.9e-324",
                                       "2.4703282292062327e-324",
                                       "7.038531e-26",
                                       "3.4028235677973366e38",
                                       "0.000000000000000000000000000000001",
                                       "1e-99999999999999999999999",
                                       "0e99999999999999999999999",
                                       "9999999999999999999e27",
                                       "1e-27",
                                       "00012.500"};
    for (size_t i = 0; i < TWI_LENGTH(hard); i++) {
        check_parse(hard[i]);
    }
    tw_rng rng = tw_rng_for(1, 0);
    for (int round = 0; round < ROUNDS; round++) {
        char text[64];
        uint64_t digits = tw_random_bits(&rng) >> tw_random_below(&rng, 64);
        snprintf(text, sizeof text, "%llue%d", (unsigned long long)digits,
                 (int)tw_random_below(&rng, 70) - 35);
        check_parse(text);
        /* Exactly between two floats, where a careless rounding shows. */
        double tie =
            ldexp((double)(tw_random_bits(&rng) >> 39 | 1), (int)tw_random_below(&rng, 40) - 12);
        snprintf(text, sizeof text, "%.12f", tie);
        check_parse(text);
    }
}

TEST(only_whole_texts_are_numbers) {
    static const char *const bad[] = {"",      "-",  ".",  "e5",   "1e",  "1e+",
                                      "1.2.3", "1 ", " 1", "0x10", "1,5", "--1"};
    double value;
    for (size_t i = 0; i < TWI_LENGTH(bad); i++) {
        assert_int_equal(twi_parse_f64(bad[i], strlen(bad[i]), '.', &value), TWI_MALFORMED);
    }
    assert_int_equal(twi_parse_f64("1,5", 3, ',', &value), TWI_PARSED);
    assert_true(value == 1.5);
}

TEST(whole_numbers_are_exact_to_64_bits) {
    static const struct {
        const char *text;
        twi_parsed outcome;
        uint64_t magnitude;
    } cases[] = {{"18446744073709551615", TWI_PARSED, UINT64_MAX},
                 {"18446744073709551616", TWI_OUT_OF_RANGE, 0},
                 {"9007199254740993.000000", TWI_PARSED, 9007199254740993},
                 {"1e19", TWI_PARSED, 10000000000000000000u},
                 {"1e20", TWI_OUT_OF_RANGE, 0},
                 {"1200e-2", TWI_PARSED, 12},
                 {"0.0", TWI_PARSED, 0},
                 {"0e999999999999", TWI_PARSED, 0},
                 {"1.5", TWI_NOT_WHOLE, 0},
                 {"0.01", TWI_NOT_WHOLE, 0}};
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        bool negative;
        uint64_t magnitude;
        assert_int_equal(
            twi_parse_whole(cases[i].text, strlen(cases[i].text), '.', &negative, &magnitude),
            cases[i].outcome);
        assert_true(cases[i].outcome != TWI_PARSED || magnitude == cases[i].magnitude);
    }
}

/* printf's nearest digits are the answer, unless even fewer read back. */
static void check_format(double value, bool is_single) {
    char text[TWI_NUMBER_TEXT], reference[64];
    size_t size = is_single ? twi_format_f32((float)value, text) : twi_format_f64(value, text);
    assert_int_equal(size, strlen(text));
    assert_true((is_single ? strtof(text, NULL) : strtod(text, NULL)) == value);
    for (int digits = is_single ? 6 : 15; digits <= 17; digits++) {
        snprintf(reference, sizeof reference, "%.*g", digits, value);
        if ((is_single ? strtof(reference, NULL) : strtod(reference, NULL)) == value) {
            break;
        }
    }
    int exponent;
    if (fabs(frexp(value, &exponent)) != 0.5) {
        assert_string_equal(text, reference);
    }
}

TEST(floats_are_written_in_the_fewest_digits) {
    tw_rng rng = tw_rng_for(2, 0);
    for (int round = 0; round < ROUNDS; round++) {
        double value = ldexp(tw_uniform(&rng, -1, 1), (int)tw_random_below(&rng, 140) - 70);
        double brief = (double)tw_random_below(&rng, 100000) / pow(10, tw_random_below(&rng, 12));
        check_format(value, false);
        check_format((double)(float)value, true);
        check_format(brief, false);
        check_format((double)(float)brief, true);
    }
    for (int twos = -100; twos < 100; twos++) {
        check_format(ldexp(1, twos), false);
        check_format(ldexp(1, twos), true);
    }
    static const struct {
        double value;
        const char *text;
    } cases[] = {{0.0, "0"},         {-0.0, "-0"},
                 {100, "100"},       {1e15, "1e+15"},
                 {1e-5, "1e-05"},    {0.0001, "0.0001"},
                 {5e-324, "5e-324"}, {DBL_MAX, "1.7976931348623157e+308"},
                 {-INFINITY, "-inf"}};
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        char text[TWI_NUMBER_TEXT];
        twi_format_f64(cases[i].value, text);
        assert_string_equal(text, cases[i].text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_are_read_as_strtod_reads_them),
        cmocka_unit_test(only_whole_texts_are_numbers),
        cmocka_unit_test(whole_numbers_are_exact_to_64_bits),
        cmocka_unit_test(floats_are_written_in_the_fewest_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
