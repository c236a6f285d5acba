/* Small counts come from walking up the distribution. Large ones come from Hormann's transformed
 * rejection (1993), which takes about one try whatever the mean. Its test uses Loader's form of the
 * probabilities (2000), in which no large terms cancel. */
#include "expr/draws.h"

#include <math.h>

#include "tickwood/maths.h"

/* Transformed rejection needs a mean of at least this. */
enum { LARGE_MEAN = 10 };

static tw_rng own_generator(tw_rng *rng) {
    return (tw_rng){tw_random_bits(rng), 0};
}

/* In (0, 1], so that it has a logarithm. */
static double random_above_zero(tw_rng *rng) {
    return 1 - tw_random(rng);
}

/* log(1 - x), without losing a small x to rounding. */
static double log_of_rest(double x) {
    double rest = 1 - x;
    return rest == 1 ? -x : tw_log(rest) * (x / (1 - rest));
}

double twi_failures_before_success(tw_rng *rng, double chance) {
    return chance >= 1 ? 0 : floor(tw_log(random_above_zero(rng)) / log_of_rest(chance));
}

/* ---- Counts ---- */

/* What Stirling's formula lacks of log(k!), for a whole k from 1 up. */
static double stirling_error(double k) {
    if (k < 16) {
        double factorial = 1;
        for (int i = 2; i <= (int)k; i++) {
            factorial *= i;
        }
        return tw_log(factorial / sqrt(2 * TW_PI * k)) - k * (tw_log(k) - 1);
    }
    double r = 1 / (k * k);
    return (1.0 / 12 - (1.0 / 360 - (1.0 / 1260 - (1.0 / 1680 - r / 1188) * r) * r) * r) / k;
}

/* k log(k / mean) + mean - k, by a series where the two are close. */
static double deviance(double k, double mean) {
    double ratio = (k - mean) / (k + mean);
    if (fabs(ratio) >= 0.1) {
        return k * tw_log(k / mean) + mean - k;
    }
    double sum = (k - mean) * ratio;
    double term = 2 * k * ratio;
    for (int odd = 3; odd < 20; odd += 2) {
        term *= ratio * ratio;
        sum += term / odd;
    }
    return sum;
}

static double log_poisson(double k, double mean) {
    return k == 0 ? -mean : -stirling_error(k) - deviance(k, mean) - tw_log(2 * TW_PI * k) / 2;
}

/* Successes and failures are two Poisson counts, given their sum. */
static double log_binomial(double k, double trials, double chance) {
    return log_poisson(k, trials * chance) + log_poisson(trials - k, trials * (1 - chance)) -
           log_poisson(trials, trials);
}

/* The curve that lies over a distribution, in Hormann's letters. */
typedef struct rejection_hat {
    double a, b, centre;
    double sure; /* a point of the middle below this height is under the distribution too */
} rejection_hat;

typedef struct hat_point {
    double count;
    double height; /* in proportion to the probability that would just accept it */
    bool is_sure;
} hat_point;

static hat_point point_under(const rejection_hat *hat, tw_rng *rng) {
    double u = tw_random(rng) - 0.5 + 0x1p-53;
    double v = random_above_zero(rng);
    double margin = 0.5 - fabs(u);
    return (hat_point){floor((2 * hat->a / margin + hat->b) * u + hat->centre),
                       v / (hat->a / (margin * margin) + hat->b), margin >= 0.07 && v <= hat->sure};
}

static double large_poisson(tw_rng *rng, double mean) {
    double b = 0.931 + 2.53 * sqrt(mean);
    rejection_hat hat = {-0.059 + 0.02483 * b, b, mean + 0.43, 0.9277 - 3.6224 / (b - 2)};
    double scale = 1.1239 + 1.1328 / (b - 3.4);
    for (;;) {
        hat_point point = point_under(&hat, rng);
        if (point.count >= 0 &&
            (point.is_sure || tw_log(point.height * scale) <= log_poisson(point.count, mean))) {
            return point.count;
        }
    }
}

int64_t twi_poisson(tw_rng *rng, double mean) {
    tw_rng own = own_generator(rng);
    if (mean >= LARGE_MEAN) {
        double count = mean < 0x1p63 ? large_poisson(&own, mean) : mean;
        return count < 0x1p63 ? (int64_t)count : INT64_MAX;
    }
    int64_t count = 0;
    double left = tw_random(&own);
    for (double share = mean > 0 ? tw_exp(-mean) : 1; left >= share && share > 0x1p-60;) {
        left -= share;
        share *= mean / (double)++count;
    }
    return count;
}

/* For a chance of at most a half. */
static double large_binomial(tw_rng *rng, double trials, double chance) {
    double deviation = sqrt(trials * chance * (1 - chance));
    double b = 1.15 + 2.53 * deviation;
    rejection_hat hat = {-0.0873 + 0.0248 * b + 0.01 * chance, b, trials * chance + 0.5,
                         0.92 - 4.2 / b};
    double scale = (2.83 + 5.1 / b) * deviation;
    double mode = floor((trials + 1) * chance);
    for (;;) {
        hat_point point = point_under(&hat, rng);
        if (point.count >= 0 && point.count <= trials &&
            (point.is_sure ||
             tw_log(point.height * scale) <=
                 log_binomial(point.count, trials, chance) - log_binomial(mode, trials, chance))) {
            return point.count;
        }
    }
}

int64_t twi_binomial(tw_rng *rng, int64_t trials, double chance) {
    if (trials > 0 && chance > 0.5) {
        return trials - twi_binomial(rng, trials, 1 - chance);
    }
    tw_rng own = own_generator(rng);
    if (trials <= 0 || !(chance > 0)) {
        return 0;
    }
    if ((double)trials * chance >= LARGE_MEAN) {
        return (int64_t)large_binomial(&own, (double)trials, chance);
    }
    int64_t count = 0;
    double left = tw_random(&own);
    double share = tw_exp((double)trials * log_of_rest(chance));
    for (; left >= share && share > 0x1p-60 && count < trials; count++) {
        left -= share;
        share *= chance / (1 - chance) * (double)(trials - count) / (double)(count + 1);
    }
    return count;
}

/* ---- Floats ---- */

/* Marsaglia and Tsang (2000), for a finite shape of at least 1. */
static double large_gamma(tw_rng *rng, double shape) {
    double d = shape - 1.0 / 3;
    double c = 1 / (3 * sqrt(d));
    for (;;) {
        double x = tw_normal(rng, 0, 1);
        double root = 1 + c * x;
        double v = root * root * root;
        double u = random_above_zero(rng);
        if (v > 0 && (u < 1 - 0.0331 * (x * x) * (x * x) ||
                      tw_log(u) < x * x / 2 + d * (1 - v + tw_log(v)))) {
            return d * v;
        }
    }
}

/* A gamma variate is factor * exp(-decay / shape). A small shape may round that to zero. */
typedef struct gamma_parts {
    double factor, decay;
} gamma_parts;

static gamma_parts draw_gamma_parts(tw_rng *rng, double shape) {
    if (shape >= 1) {
        return (gamma_parts){large_gamma(rng, shape), 0};
    }
    double factor = large_gamma(rng, shape + 1);
    return (gamma_parts){factor, tw_exponential(rng, 1)};
}

double twi_gamma(tw_rng *rng, double shape, double scale) {
    tw_rng own = own_generator(rng);
    if (!(shape >= 0 && scale >= 0)) {
        return NAN;
    }
    if (shape == 0 || scale == 0) {
        return 0;
    }
    if (isinf(shape) || isinf(scale)) {
        return INFINITY;
    }
    gamma_parts parts = draw_gamma_parts(&own, shape);
    return parts.factor * (shape < 1 ? tw_exp(-parts.decay / shape) : 1) * scale;
}

/* x / (x + y) of two gamma variates, by their ratio, which holds even if both round to zero. */
double twi_beta(tw_rng *rng, double a, double b) {
    tw_rng own = own_generator(rng);
    if (!(a > 0 && b > 0) || isinf(a) || isinf(b)) {
        return NAN;
    }
    gamma_parts x = draw_gamma_parts(&own, a);
    gamma_parts y = draw_gamma_parts(&own, b);
    double ratio = y.factor / x.factor;
    double least = a < b ? a : b;
    if (least < 1) {
        ratio *= tw_exp((x.decay * (least / a) - y.decay * (least / b)) / least);
    }
    return 1 / (1 + ratio);
}
