/* Draws against their exact distributions. */
#include <math.h>

#include "base/common.h"
#include "expr/draws.h"
#include "fixture.h"

enum { DRAWS = 40000, BINS = 400 };

/* Pearson's test, with neighbouring counts pooled until 20 are expected. */
static void assert_fits(const double seen[BINS], const double shares[BINS]) {
    double statistic = 0, freedom = -1, expected = 0, found = 0, left = DRAWS;
    for (size_t k = 0; k < BINS; k++) {
        expected += shares[k] * DRAWS;
        left -= shares[k] * DRAWS;
        found += seen[k];
        if ((expected >= 20 && left >= 20) || k == BINS - 1) {
            statistic += (found - expected) * (found - expected) / expected;
            freedom++;
            expected = found = 0;
        }
    }
    assert_true(statistic < freedom + 4.5 * sqrt(2 * freedom));
}

TEST(poisson_fits_its_distribution) {
    static const double means[] = {0.2, 3, 9.99, 10, 14.5, 200};
    tw_rng rng = {1, 0};
    for (size_t i = 0; i < TWI_LENGTH(means); i++) {
        double seen[BINS] = {0}, shares[BINS];
        for (int k = 0; k < BINS; k++) {
            shares[k] = exp(k * log(means[i]) - means[i] - lgamma(k + 1));
        }
        for (size_t n = 0; n < DRAWS; n++) {
            seen[twi_poisson(&rng, means[i])]++;
        }
        assert_fits(seen, shares);
    }
}

TEST(binomial_fits_its_distribution) {
    static const double cases[][2] = {{1, 0.3},   {19, 0.5},   {20, 0.5},  {30, 0.9},
                                      {399, 0.7}, {1e6, 3e-6}, {1e6, 1e-4}};
    tw_rng rng = {2, 0};
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        double n = cases[i][0], p = cases[i][1], seen[BINS] = {0}, shares[BINS] = {0};
        for (int k = 0; k < BINS && k <= n; k++) {
            shares[k] = exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(p) +
                            (n - k) * log1p(-p));
        }
        for (size_t draw = 0; draw < DRAWS; draw++) {
            seen[twi_binomial(&rng, (int64_t)n, p)]++;
        }
        assert_fits(seen, shares);
    }
}

/* A variate put through its own distribution function is uniform. */
TEST(gamma_and_beta_fit_their_distributions) {
    double seen[6][BINS] = {{0}}, shares[BINS];
    tw_rng rng = {3, 0};
    for (size_t n = 0; n < DRAWS; n++) {
        double three = twi_gamma(&rng, 3, 2) / 2;
        double two = twi_beta(&rng, 2, 2);
        double uniform[] = {erf(sqrt(twi_gamma(&rng, 0.5, 1))),
                            exp(-twi_gamma(&rng, 1, 1)),
                            exp(-three) * (1 + three + three * three / 2),
                            asin(sqrt(twi_beta(&rng, 0.5, 0.5))) / asin(1),
                            pow(twi_beta(&rng, 0.05, 1), 0.05),
                            two * two * (3 - 2 * two)};
        for (size_t i = 0; i < TWI_LENGTH(uniform); i++) {
            seen[i][twi_min((size_t)(uniform[i] * BINS), BINS - 1)]++;
        }
    }
    for (size_t k = 0; k < BINS; k++) {
        shares[k] = 1.0 / BINS;
    }
    for (size_t i = 0; i < TWI_LENGTH(seen); i++) {
        assert_fits(seen[i], shares);
    }
}

TEST(large_and_small_parameters_keep_their_spread) {
    tw_world *world = new_world(NULL);
    spawn(world, "10000",
          "position.x = (poisson(1e14) - 1e14) / 1e7; velocity.vx = (gamma(1e10, 1) - 1e10) / 1e5\n"
          "position.y = (binomial(400000000000000, 0.5) - 2e14) / 1e7\n"
          "velocity.vy = beta(1e-310, 3e-310); result.i = binomial(1000000000000000000, 2e-18)");
    assert_holds(world, "abs(mean(position.x)) < 0.04 and abs(mean(position.x ** 2) - 1) < 0.06");
    assert_holds(world, "abs(mean(position.y)) < 0.04 and abs(mean(position.y ** 2) - 1) < 0.06");
    assert_holds(world, "abs(mean(velocity.vx)) < 0.04 and abs(mean(velocity.vx ** 2) - 1) < 0.06");
    assert_holds(world, "abs(mean(velocity.vy) - 0.25) < 0.02 and abs(mean(result.i) - 2) < 0.06");
    tw_destroy(&world);
}

TEST(bad_parameters_have_defined_results) {
    tw_world *world = new_world(NULL);
    assert_holds(world, "poisson(0) == 0 and poisson(-1) == 0 and poisson(nan) == 0");
    assert_holds(world, "poisson(inf) == 9223372036854775807 and binomial(-3, 0.9) == 0");
    assert_holds(world, "binomial(5, 1) == 5 and binomial(5, 7) == 5 and binomial(5, nan) == 0");
    assert_holds(world, "gamma(0, 1) == 0 and is_nan(gamma(-1, 1)) and is_nan(gamma(1, nan))");
    assert_holds(world, "gamma(inf, 1) == inf and is_nan(beta(0, 1)) and is_nan(beta(1, inf))");
    assert_holds(world, "weighted_choice(1, 0, 2, 0) == 1 and weighted_choice(1, 5, 2, inf) == 2");
    assert_holds(world, "weighted_choice('a', nan, 'b', 1, 'c', -4) == 'b'");
    assert_fails(compile(world, "weighted_choice(1, 2, 3)", TW_EXPR_SCALAR), TW_INVALID,
                 "write weighted_choice(a, weight, b, weight, ...)");
    assert_fails(compile(world, "binomial(2.5, 1)", TW_EXPR_SCALAR), TW_INVALID, "an integer");
    tw_destroy(&world);
}

TEST(choices_follow_their_weights) {
    tw_world *world = new_world(NULL);
    spawn(world, "20000", "result.i = weighted_choice(0, 1, 1, 0, 2, 3, 3, 4)");
    assert_holds(world, "abs(mean(result.i == 0) - 0.125) < 0.01 and not any(result.i == 1)");
    assert_holds(world, "abs(mean(result.i == 2) - 0.375) < 0.015");
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(poisson_fits_its_distribution),
        cmocka_unit_test(binomial_fits_its_distribution),
        cmocka_unit_test(gamma_and_beta_fit_their_distributions),
        cmocka_unit_test(large_and_small_parameters_keep_their_spread),
        cmocka_unit_test(bad_parameters_have_defined_results),
        cmocka_unit_test(choices_follow_their_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
