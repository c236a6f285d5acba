/* Each function reduces its argument to a short interval and sums a Taylor series there, using only
 * operations that IEEE 754 defines to the bit. Stored worlds replay through this code, so a change
 * to any result is a change of format. Every NaN returned is NAN, since processors disagree on the
 * sign of one that they make. */
#include "tickwood/maths.h"

#include <float.h>
#include <math.h>

#include "base/sines.h"

#if defined(__FAST_MATH__) || FLT_EVAL_METHOD == 2
#error "Portable results need plain IEEE 754 double arithmetic."
#endif

/* ---- Double precision, twice over ---- */

/* The number high + low. */
typedef struct wide {
    double high, low;
} wide;

/* Knuth's two-sum. */
static inline wide exact_sum(double a, double b) {
    double sum = a + b;
    double b_part = sum - a;
    return (wide){sum, (a - (sum - b_part)) + (b - b_part)};
}

/* Two halves of 26 bits, whose products are exact. */
static inline wide split(double x) {
    double spread = x * (0x1p27 + 1);
    double high = spread - (spread - x);
    return (wide){high, x - high};
}

/* Dekker's product, of numbers well inside the range of a double. */
static inline wide exact_product(double a, double b) {
    wide p = split(a);
    wide q = split(b);
    double product = a * b;
    return (wide){product,
                  ((p.high * q.high - product) + p.high * q.low + p.low * q.high) + p.low * q.low};
}

static inline wide wide_sum(wide a, wide b) {
    wide sum = exact_sum(a.high, b.high);
    return (wide){sum.high, sum.low + (a.low + b.low)};
}

static inline wide wide_product(wide a, wide b) {
    wide product = exact_product(a.high, b.high);
    return (wide){product.high, product.low + (a.high * b.low + a.low * b.high)};
}

static inline wide normalised(wide x) {
    return exact_sum(x.high, x.low);
}

static inline wide negated(wide x) {
    return (wide){-x.high, -x.low};
}

/* ---- Shared pieces ---- */

static inline uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline double from_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

#define FRACTION_BITS ((UINT64_C(1) << 52) - 1)

/* For exponents from -1022 to 1023. */
static inline double power_of_two(int exponent) {
    return from_bits((uint64_t)(exponent + 1023) << 52);
}

/* For magnitudes below 2^51. */
static inline double nearest_integer(double x) {
    return (x + 0x1.8p52) - 0x1.8p52;
}

/* terms[0] + terms[1] x + ..., for an even count. The two chains run side by side. */
static inline double series(double x, const double *terms, size_t count) {
    double square = x * x;
    double even = terms[count - 2];
    double odd = terms[count - 1];
    for (size_t i = count - 2; i > 0; i -= 2) {
        even = even * square + terms[i - 2];
        odd = odd * square + terms[i - 1];
    }
    return even + odd * x;
}

#define SERIES(x, terms) series(x, terms, TWI_LENGTH(terms))

/* ---- Sine, cosine and tangent ---- */

static const wide half_pi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};

/* quarters * pi / 2 + rest, with the rest at most about pi / 4. */
typedef struct angle {
    unsigned quarters;
    wide rest;
} angle;

/* The 32 bits of 2 / pi that start `offset` bits after the point, for offsets from -64. */
static uint32_t two_over_pi_bits(int offset) {
    static const uint32_t words[] = {
        0,          0,          0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599,
        0x3c439041, 0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c,
        0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639,
        0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f,
        0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b, 0x3d0739f7,
        0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab};
    int bit = offset + 64;
    uint64_t pair = (uint64_t)words[bit / 32] << 32 | words[bit / 32 + 1];
    return (uint32_t)(pair >> (32 - bit % 32));
}

/* Payne and Hanek: of x * 2 / pi, work out only the two bits before the point and 190 after it. */
static angle reduce_large(double x) {
    enum { WORDS = 6 };
    uint64_t mantissa = (bits_of(x) & FRACTION_BITS) + FRACTION_BITS + 1;
    int exponent = (int)(bits_of(x) >> 52) - 1075;

    uint32_t product[WORDS];
    uint64_t carry = 0;
    for (int i = WORDS - 1; i >= 0; i--) {
        uint64_t word = two_over_pi_bits(exponent - 2 + 32 * i);
        uint64_t low = word * (mantissa & UINT32_MAX) + (carry & UINT32_MAX);
        product[i] = (uint32_t)low;
        carry = word * (mantissa >> 32) + (carry >> 32) + (low >> 32);
    }

    unsigned quarters = (product[0] + (1U << 29)) >> 30;
    bool rounded_up = product[0] & (1U << 29);
    wide fraction = {0, 0};
    for (int i = WORDS - 1; i >= 0; i--) {
        uint32_t word = (rounded_up ? ~product[i] : product[i]) & (i ? UINT32_MAX : (1U << 30) - 1);
        fraction = wide_sum(fraction, (wide){word * power_of_two(-30 - 32 * i), 0});
    }
    wide rest = normalised(wide_product(fraction, half_pi));
    return (angle){quarters, rounded_up ? negated(rest) : rest};
}

#define LARGE_ANGLE 0x1p20

/* For x below LARGE_ANGLE. */
static inline double nearest_quarters(double x) {
    return nearest_integer(x * 0x1.45f306dc9c883p-1);
}

static inline wide less_quarters(double x, double quarters) {
    /* pi / 2 in parts of 33 bits, so that their multiples are exact (Cody and Waite). */
    static const double parts[] = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                   0x1.b839a252049c1p-104};
    wide rest = exact_sum(x - quarters * parts[0], -quarters * parts[1]);
    return normalised(wide_sum(rest, (wide){-quarters * parts[2], -quarters * parts[3]}));
}

/* For finite x that is not negative. */
static inline angle reduce(double x) {
    if (x <= TW_PI / 4) {
        return (angle){0, {x, 0}};
    }
    if (x >= LARGE_ANGLE) {
        return reduce_large(x);
    }
    double quarters = nearest_quarters(x);
    return (angle){(unsigned)quarters, less_quarters(x, quarters)};
}

static inline double small_sin(wide x) {
    static const double terms[] = {
        -1 / 6.0,        1 / 120.0,        -1 / 5040.0,          1 / 362880.0,
        -1 / 39916800.0, 1 / 6227020800.0, -1 / 1307674368000.0, 1 / 355687428096000.0};
    double square = x.high * x.high;
    return x.high + (x.high * square * SERIES(square, terms) + x.low * (1 - square / 2));
}

static inline double small_cos(wide x) {
    static const double terms[] = {
        1 / 24.0,        -1 / 720.0,         1 / 40320.0,          -1 / 3628800.0,
        1 / 479001600.0, -1 / 87178291200.0, 1 / 20922789888000.0, -1 / 6402373705728000.0};
    double square = x.high * x.high;
    wide head = exact_sum(1, -square / 2);
    return head.high + (head.low + (square * square * SERIES(square, terms) - x.high * x.low));
}

static inline double sine_of(unsigned quarters, wide rest) {
    double sine = quarters & 1 ? small_cos(rest) : small_sin(rest);
    return quarters & 2 ? -sine : sine;
}

double tw_sin(double x) {
    if (!isfinite(x)) {
        return NAN;
    }
    angle a = reduce(fabs(x));
    return sine_of(a.quarters + (signbit(x) ? 2 : 0), a.rest);
}

double tw_cos(double x) {
    if (!isfinite(x)) {
        return NAN;
    }
    angle a = reduce(fabs(x));
    return sine_of(a.quarters + 1, a.rest);
}

double tw_tan(double x) {
    if (!isfinite(x)) {
        return NAN;
    }
    angle a = reduce(fabs(x));
    double sine = small_sin(a.rest);
    double cosine = small_cos(a.rest);
    double tangent = a.quarters & 1 ? -cosine / sine : sine / cosine;
    return signbit(x) ? -tangent : tangent;
}

/* ---- Many at once ---- */

#define SIGN_BIT (UINT64_C(1) << 63)

/* tw_sin and tw_cos with masks in place of branches. No quarters are taken from a small angle,
 * which leaves it exactly as it is. */
TW_INLINE double sine_without_branches(bool of_cosine, double x) {
    double size = fabs(x);
    uint64_t is_small = 0 - (uint64_t)(size <= TW_PI / 4);
    double taken = from_bits(bits_of(nearest_quarters(size)) & ~is_small);
    wide rest = less_quarters(size, taken);
    uint64_t quarters = bits_of(taken + 0x1p52) + (of_cosine ? 1 : bits_of(x) >> 63 << 1);
    uint64_t is_odd = 0 - (quarters & 1);
    uint64_t sine = (bits_of(small_cos(rest)) & is_odd) | (bits_of(small_sin(rest)) & ~is_odd);
    return from_bits(sine ^ (quarters << 62 & SIGN_BIT));
}

TW_INLINE bool fill_sines(bool of_cosine, const double *restrict angles, double *restrict results,
                          size_t count) {
    /* Sizes are in the order of their bits, so a difference of those has its top bit set if the
     * second is larger. NaN is the largest. */
    uint64_t past_small = 0, past_large = 0;
    for (size_t i = 0; i < count; i++) {
        past_small |= bits_of(TW_PI / 4) - bits_of(fabs(angles[i]));
        past_large |= bits_of(LARGE_ANGLE) - 1 - bits_of(fabs(angles[i]));
    }
    if (past_large & SIGN_BIT) {
        return false;
    }
    if (past_small & SIGN_BIT) {
        for (size_t i = 0; i < count; i++) {
            results[i] = sine_without_branches(of_cosine, angles[i]);
        }
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        wide size = {fabs(angles[i]), 0};
        results[i] = of_cosine ? small_cos(size) : copysign(small_sin(size), angles[i]);
    }
    return true;
}

TW_I_AVX2 static bool sines_with_avx2(bool of_cosine, const double *angles, double *results,
                                      size_t count) {
    return of_cosine ? fill_sines(true, angles, results, count)
                     : fill_sines(false, angles, results, count);
}

bool twi_sines(bool of_cosine, bool avx2, const double *angles, double *results, size_t count) {
    if (avx2) {
        return sines_with_avx2(of_cosine, angles, results, count);
    }
    return of_cosine ? fill_sines(true, angles, results, count)
                     : fill_sines(false, angles, results, count);
}

/* ---- Their inverses ---- */

/* For x in [0, 1], from atan x = atan c + atan((x - c) / (1 + x c)) at the eighth c below it. */
static wide small_atan(double x) {
    static const wide at_eighths[] = {{0, 0},
                                      {0x1.fd5ba9aac2f6ep-4, -0x1.cd37686760c17p-59},
                                      {0x1.f5b75f92c80ddp-3, 0x1.8ab6e3cf7afbdp-57},
                                      {0x1.6f61941e4def1p-2, -0x1.c63aae6f6e918p-56},
                                      {0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56},
                                      {0x1.1e00babdefeb4p-1, -0x1.928df287a668fp-58},
                                      {0x1.4978fa3269ee1p-1, 0x1.2419a87f2a458p-56},
                                      {0x1.700a7c5784634p-1, -0x1.8c34d25aadef6p-56},
                                      {0x1.921fb54442d18p-1, 0x1.1a62633145c07p-55}};
    static const double terms[] = {-1 / 3.0,  1 / 5.0,  -1 / 7.0,  1 / 9.0,
                                   -1 / 11.0, 1 / 13.0, -1 / 15.0, 1 / 17.0};
    int eighths = (int)(x * 8);
    double c = eighths / 8.0;
    double u = (x - c) / (1 + x * c);
    return wide_sum(at_eighths[eighths], (wide){u, u * (u * u) * SERIES(u * u, terms)});
}

double tw_atan2(double y, double x) {
    if (isnan(x) || isnan(y)) {
        return NAN;
    }
    double rise = fabs(y);
    double run = fabs(x);
    wide turn;
    if (rise > run) {
        turn = wide_sum(half_pi, negated(small_atan(run / rise)));
    } else if (rise < run) {
        turn = small_atan(rise / run);
    } else {
        turn = small_atan(rise == 0 ? 0 : 1);
    }
    if (signbit(x)) {
        turn = wide_sum(wide_sum(half_pi, half_pi), negated(turn));
    }
    return copysign(turn.high + turn.low, y);
}

double tw_atan(double x) {
    return tw_atan2(x, 1);
}

double tw_asin(double x) {
    return fabs(x) <= 1 ? tw_atan2(x, sqrt((1 - x) * (1 + x))) : NAN;
}

double tw_acos(double x) {
    return fabs(x) <= 1 ? tw_atan2(sqrt((1 - x) * (1 + x)), x) : NAN;
}

/* ---- Exponentials ---- */

/* The high part has 40 bits, so its product with any exponent is exact. */
static const wide ln2 = {0x1.62e42fefa2p-1, 0x1.9ef35793c7673p-41};

/* Gives m, and sets `twos`, such that e^x = 2^twos (1 + m). */
static inline wide reduce_exp(wide x, int *twos) {
    static const double terms[] = {1 / 2.0,        1 / 6.0,         1 / 24.0,
                                   1 / 120.0,      1 / 720.0,       1 / 5040.0,
                                   1 / 40320.0,    1 / 362880.0,    1 / 3628800.0,
                                   1 / 39916800.0, 1 / 479001600.0, 1 / 6227020800.0};
    double k = nearest_integer(x.high * 0x1.71547652b82fep+0);
    wide r = exact_sum(x.high - k * ln2.high, x.low - k * ln2.low);
    *twos = (int)k;
    return (wide){r.high, r.high * r.high * SERIES(r.high, terms) + r.low * (1 + r.high)};
}

static inline double wide_exp(wide x) {
    if (fabs(x.high) > 750) {
        return x.high > 0 ? INFINITY : 0;
    }
    int twos;
    wide power = wide_sum((wide){1, 0}, reduce_exp(x, &twos));
    /* In two steps, so that only the last can overflow or round. */
    return (power.high + power.low) * power_of_two(twos / 2) * power_of_two(twos - twos / 2);
}

double tw_exp(double x) {
    return isnan(x) ? NAN : wide_exp((wide){x, 0});
}

double tw_tanh(double x) {
    if (!(fabs(x) < 20)) {
        return isnan(x) ? NAN : copysign(1, x);
    }
    int twos;
    wide m = reduce_exp((wide){2 * fabs(x), 0}, &twos);
    double scale = power_of_two(twos);
    double less_one = (scale - 1 + scale * m.high) + scale * m.low;
    return copysign(less_one / (less_one + 2), x);
}

/* ---- Logarithms and powers ---- */

/* Gives f, and sets `twos`, such that a positive x = 2^twos (1 + f), with 1 + f within a factor of
 * the root of 2 from 1. Then log(1 + f) = 2 (s + s^3 / 3 + s^5 / 5 + ...), where s = f / (2 + f).
 */
static inline double reduce_log(double x, int *twos) {
    int boost = x < DBL_MIN ? 54 : 0;
    uint64_t lowest = bits_of(0.7071067811865476);
    uint64_t bits = bits_of(x * power_of_two(boost)) + (bits_of(1) - lowest);
    *twos = (int)(bits >> 52) - 1023 - boost;
    return from_bits((bits & FRACTION_BITS) + lowest) - 1;
}

/* That series from its third term on, over 2 s^5. */
static inline double log_tail(double square) {
    static const double terms[] = {1 / 5.0,  1 / 7.0,  1 / 9.0,  1 / 11.0, 1 / 13.0,
                                   1 / 15.0, 1 / 17.0, 1 / 19.0, 1 / 21.0, 1 / 23.0};
    return SERIES(square, terms);
}

double tw_log(double x) {
    if (!(x > 0 && x < INFINITY)) {
        return x == 0 ? -INFINITY : x > 0 ? INFINITY : NAN;
    }
    int twos;
    double f = reduce_log(x, &twos);
    double s = f / (2 + f);
    double square = s * s;
    /* 2 s = f - s f, which leaves the largest term exact. */
    double shortfall = s * (f - 2 * square * (1 / 3.0 + square * log_tail(square)));
    wide head = exact_sum(twos * ln2.high, f);
    return head.high + (head.low + (twos * ln2.low - shortfall));
}

/* Good to about 64 bits, since a power magnifies the error by up to 745. */
static wide wide_log(double x) {
    static const wide third = {0x1.5555555555555p-2, 0x1.5555555555555p-56};
    int twos;
    double f = reduce_log(x, &twos);
    wide divisor = exact_sum(2, f);
    wide s = {f / divisor.high, 0};
    wide back = wide_product(s, divisor);
    s.low = (f - back.high - back.low) / divisor.high;

    wide square = wide_product(s, s);
    wide factor = wide_sum(third, exact_product(square.high, log_tail(square.high)));
    wide half = wide_sum(s, wide_product(wide_product(square, s), factor));
    return normalised(
        wide_sum((wide){twos * ln2.high, twos * ln2.low}, (wide){2 * half.high, 2 * half.low}));
}

/* For a base that is not negative, and an exponent that is not zero. */
static double unsigned_pow(double base, double exponent) {
    if (base == 1) {
        return 1;
    }
    if (base == 0 || isinf(base) || fabs(exponent) > 0x1p64) {
        return (base > 1) == (exponent > 0) ? INFINITY : 0;
    }
    return wide_exp(wide_product(wide_log(base), (wide){exponent, 0}));
}

double tw_pow(double base, double exponent) {
    if (exponent == 0 || base == 1) {
        return 1;
    }
    if (isnan(base) || isnan(exponent)) {
        return NAN;
    }
    if (exponent == 2) {
        return base * base;
    }
    if (!signbit(base)) {
        return unsigned_pow(base, exponent);
    }
    if (floor(exponent) != exponent) {
        return base == 0 || isinf(base) ? unsigned_pow(-base, exponent) : NAN;
    }
    bool odd = floor(exponent / 2) != exponent / 2;
    return odd ? -unsigned_pow(-base, exponent) : unsigned_pow(-base, exponent);
}
