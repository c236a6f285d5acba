#include <float.h>
#include <math.h>

#include "base/sines.h"
#include "support/check.h"

enum { SAMPLES = 20000 };

/* MinGW's sinl and cosl know only 66 bits of pi. There, the digests alone pin the results. */
#ifdef __MINGW32__
static const bool has_exact_references = false;
#else
static const bool has_exact_references = true;
#endif

typedef struct function {
    const char *name;
    double (*ours)(double);
    long double (*reference)(long double);
    double ulps;
    uint64_t golden; /* the digest of its results, which must never change */
} function;

static const function functions[] = {
    {"sin", tw_sin, sinl, 1, 0x2798859c3d26b945},
    {"cos", tw_cos, cosl, 1, 0xfa8dcc6e19855ee6},
    {"tan", tw_tan, tanl, 3, 0xd62ce8a6cb83ad9},
    {"asin", tw_asin, asinl, 3, 0x42be8906ec5edf27},
    {"acos", tw_acos, acosl, 3, 0x9864053c8bc13ca7},
    {"atan", tw_atan, atanl, 2, 0x57a18bbe5730d3ff},
    {"exp", tw_exp, expl, 1, 0x979ff8c1683d69d4},
    {"log", tw_log, logl, 1.5, 0xbc9720ed5c076bef},
    {"tanh", tw_tanh, tanhl, 3, 0x872ac47493f830fa},
};
enum { FUNCTIONS = sizeof functions / sizeof *functions };

/* Tried with both signs. 0x1.6ac5b262ca1ffp849 is the double nearest to a multiple of pi / 2. */
static const double edges[] = {0,
                               DBL_TRUE_MIN,
                               DBL_MIN,
                               1e-300,
                               1e-17,
                               0.125,
                               0.5,
                               1 - 0x1p-53,
                               1,
                               1 + 0x1p-52,
                               2,
                               2.5,
                               3,
                               TW_PI / 4,
                               TW_PI / 2,
                               TW_PI,
                               20,
                               709.78,
                               709.79,
                               745.13,
                               745.14,
                               1023,
                               1024,
                               1074,
                               1075,
                               0x1p20,
                               0x1p53 - 1,
                               0x1p53,
                               0x1p63,
                               1e22,
                               0x1.6ac5b262ca1ffp849,
                               DBL_MAX,
                               INFINITY,
                               NAN};
enum { EDGES = 2 * sizeof edges / sizeof *edges };

static double edge(size_t i) {
    return i % 2 ? -edges[i / 2] : edges[i / 2];
}

static double sample(tw_rng *rng) {
    uint64_t bits = tw_random_bits(rng);
    double any;
    memcpy(&any, &bits, sizeof any);
    switch (tw_random_below(rng, 6)) {
    case 0:
        return any;
    case 1:
        return tw_uniform(rng, -1, 1);
    case 2:
        return tw_uniform(rng, -8, 8);
    case 3:
        return tw_uniform(rng, -750, 750);
    case 4:
        return tw_random_below(rng, 1 << 21) * (TW_PI / 2);
    default:
        return 1 + ldexp(tw_uniform(rng, -1, 1), -(int)(bits % 50));
    }
}

/* Where long double is no wider than double, the reference has an error of its own. */
static bool agrees(double ours, long double exact, double ulps) {
    double rounded = (double)exact;
    if (isnan(rounded) || isnan(ours)) {
        return isnan(rounded) && isnan(ours) && !signbit(ours);
    }
    if (!signbit(ours) != !signbit(rounded)) {
        return false;
    }
    if (isinf(rounded) || exact == 0) {
        return ours == rounded;
    }
    double ulp = fabs(rounded) < DBL_MIN ? DBL_TRUE_MIN : ldexp(1, ilogb(rounded) - 52);
    return fabsl(ours - exact) <= (ulps + (LDBL_MANT_DIG == DBL_MANT_DIG)) * (long double)ulp;
}

static uint64_t digest(uint64_t so_far, double result) {
    uint64_t bits;
    memcpy(&bits, &result, sizeof bits);
    return tw_i_scramble(so_far + bits);
}

static void check_golden(const char *name, uint64_t found, uint64_t golden) {
    if (found != golden) {
        fail_msg("the results of %s have changed: their digest is %#llx", name,
                 (unsigned long long)found);
    }
}

TEST(functions_of_one_argument_are_accurate_and_pinned) {
    for (const function *f = functions; f < functions + FUNCTIONS; f++) {
        tw_rng rng = tw_rng_for(1, 0);
        uint64_t results = 0;
        for (size_t i = 0; i < SAMPLES; i++) {
            double x = i < EDGES ? edge(i) : sample(&rng);
            if (has_exact_references && !agrees(f->ours(x), f->reference(x), f->ulps)) {
                fail_msg("%s(%a) is %a, not %La", f->name, x, f->ours(x), f->reference(x));
            }
            results = digest(results, f->ours(x));
        }
        check_golden(f->name, results, f->golden);
    }
}

TEST(atan2_is_accurate_and_pinned) {
    tw_rng rng = tw_rng_for(2, 0);
    uint64_t results = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        double y = i < EDGES * EDGES ? edge(i / EDGES) : sample(&rng);
        double x = i < EDGES * EDGES ? edge(i % EDGES) : sample(&rng);
        if (!agrees(tw_atan2(y, x), atan2l(y, x), 2)) {
            fail_msg("atan2(%a, %a) is %a, not %La", y, x, tw_atan2(y, x), atan2l(y, x));
        }
        results = digest(results, tw_atan2(y, x));
    }
    check_golden("atan2", results, 0xdeff35f276da4a02);
}

TEST(pow_is_accurate_and_pinned) {
    tw_rng rng = tw_rng_for(3, 0);
    uint64_t results = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        double x = i < EDGES * EDGES ? edge(i / EDGES) : sample(&rng);
        double y = i < EDGES * EDGES ? edge(i % EDGES) : sample(&rng);
        if (i >= EDGES * EDGES && i % 2) {
            /* Results near the ends of the range magnify the logarithm's error the most. */
            x = fabs(x);
            y = tw_uniform(&rng, -745, 710) / tw_log(x);
        }
        /* glibc's powl gets (-infinity)^(-2^63) wrong. */
        long double exact = isinf(x) ? pow(x, y) : powl(x, y);
        if (!agrees(tw_pow(x, y), exact, 2)) {
            fail_msg("pow(%a, %a) is %a, not %La", x, y, tw_pow(x, y), exact);
        }
        results = digest(results, tw_pow(x, y));
    }
    check_golden("pow", results, 0xbb459e09068b08f5);
}

TEST(whole_powers_are_exact) {
    for (int base = 2; base < 3000; base++) {
        int64_t power = base;
        for (int exponent = 1; power < INT64_C(1) << 51; exponent++, power *= base) {
            assert_true(tw_pow(base, exponent) == (double)power);
        }
        assert_true(tw_pow(base * base, 0.5) == base);
    }
    for (int exponent = -1074; exponent < 1024; exponent++) {
        assert_true(tw_pow(2, exponent) == ldexp(1, exponent));
    }
}

static void check_sines(bool avx2, const double *angles, size_t count) {
    double sines[64], cosines[64];
    assert_true(twi_sines(false, avx2, angles, sines, count));
    assert_true(twi_sines(true, avx2, angles, cosines, count));
    for (size_t i = 0; i < count; i++) {
        double sine = tw_sin(angles[i]), cosine = tw_cos(angles[i]);
        assert_memory_equal(&sines[i], &sine, sizeof sine);
        assert_memory_equal(&cosines[i], &cosine, sizeof cosine);
    }
}

TEST(many_sines_have_the_bits_of_one) {
    tw_rng rng = tw_rng_for(3, 0);
    for (int round = 0; round < 600; round++) {
        double angles[64] = {0, -0.0, TW_PI / 4, -TW_PI / 4, 0x1p-1074, -1e-300};
        double most = round % 3 == 0 ? TW_PI / 4 : ldexp(1, round % 21);
        for (size_t i = 6; i < 64; i++) {
            angles[i] = tw_uniform(&rng, -most, most);
        }
        if (round % 3 == 1) {
            angles[6] = nextafter(TW_PI / 4, 1);
            angles[7] = round * (TW_PI / 4);
        }
        check_sines(round % 2 && twi_has_avx2(), angles, 64 - (size_t)round % 5);
    }
    const double refused[] = {0x1p20, -INFINITY, NAN};
    for (size_t i = 0; i < 3; i++) {
        assert_false(twi_sines(false, false, &refused[i], &(double){0}, 1));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_of_one_argument_are_accurate_and_pinned),
        cmocka_unit_test(atan2_is_accurate_and_pinned),
        cmocka_unit_test(pow_is_accurate_and_pinned),
        cmocka_unit_test(whole_powers_are_exact),
        cmocka_unit_test(many_sines_have_the_bits_of_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
