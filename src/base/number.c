/* A float stands for an interval: all the reals that round to it. For the magnitudes that are met
 * in practice, that interval is scaled exactly to integers, and digits are dropped for as long as
 * a number stays inside. Other magnitudes try printf at rising precisions. The layout is %g's. */
#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/powers.h"

typedef struct format {
    int bits;         /* in the significand */
    int plain_digits; /* whole numbers up to this long have no exponent */
    int most_digits;  /* that any value needs */
    double smallest_normal;
} format;

static const format f32 = {FLT_MANT_DIG, FLT_DIG, 9, FLT_MIN};
static const format f64 = {DBL_MANT_DIG, DBL_DIG, 17, DBL_MIN};

static size_t format_slowly(double value, const format *kind, char text[TWI_NUMBER_TEXT]) {
    int length = 0;
    int digits = fabs(value) < kind->smallest_normal ? 1 : kind->plain_digits;
    for (; digits <= kind->most_digits; digits++) {
        length = snprintf(text, TWI_NUMBER_TEXT, "%.*g", digits, value);
        if ((kind == &f32 ? (double)strtof(text, NULL) : strtod(text, NULL)) == value) {
            break;
        }
    }
    char *comma = strchr(text, ',');
    if (comma) {
        *comma = '.';
    }
    return (size_t)length;
}

#ifdef TWI_HAS_U128
enum { MOST_WHOLE_DIGITS = 20 };

static char *put_pair_before(char *end, uint32_t pair) {
    end[-2] = (char)('0' + pair / 10);
    end[-1] = (char)('0' + pair % 10);
    return end - 2;
}

/* Gives the first digit's place. Four at a time, as each division must wait for the one before. */
static char *put_digits_before(char *end, uint64_t number) {
    for (; number >= 10000; number /= 10000) {
        uint32_t four = (uint32_t)(number % 10000);
        end = put_pair_before(put_pair_before(end, four % 100), four / 100);
    }
    uint32_t rest = (uint32_t)number;
    do {
        *--end = (char)('0' + rest % 10);
    } while ((rest /= 10) > 0);
    return end;
}

typedef struct scaled {
    uint64_t whole;
    bool has_fraction;
} scaled;

/* number * 2^twos * 10^tens */
static scaled scale(uint64_t number, int twos, int tens) {
    twi_u128 product = (twi_u128)number * twi_power_of_five(tens);
    int shift = twos + tens;
    if (shift >= 0) {
        return (scaled){(uint64_t)(product << shift), false};
    }
    return (scaled){(uint64_t)(product >> -shift), product << (128 + shift) != 0};
}

/* Finds the shortest digits * 10^exponent that rounds to `value`, which is positive. */
static bool find_shortest(double value, const format *kind, uint64_t *digits, int *exponent) {
    uint64_t pattern;
    memcpy(&pattern, &value, sizeof pattern);
    int twos = (int)(pattern >> 52) - 1023;
    int magnitude = twos * 78913 >> 18; /* floor(log10(2^twos)) */
    int tens = magnitude < kind->most_digits ? kind->most_digits - magnitude : 0;
    if (magnitude > 17 || tens > TWI_MAX_POWER) {
        return false;
    }
    uint64_t fraction = pattern << 12 >> 12;
    uint64_t significand = (fraction | UINT64_C(1) << 52) >> (53 - kind->bits);
    bool is_odd = significand & 1; /* then the interval's ends round away from it */
    twos -= kind->bits + 1;
    scaled below = scale(4 * significand - (fraction ? 2 : 1), twos, tens);
    scaled exact = scale(4 * significand, twos, tens);
    scaled above = scale(4 * significand + 2, twos, tens);
    uint64_t low = below.whole + (below.has_fraction || is_odd);
    uint64_t high = above.whole - (!above.has_fraction && is_odd);

    uint64_t unit = 1;
    for (*exponent = -tens; (low + 9999) / 10000 <= high / 10000; *exponent += 4) {
        low = (low + 9999) / 10000, high /= 10000, unit *= 10000;
    }
    for (; (low + 9) / 10 <= high / 10; ++*exponent) {
        low = (low + 9) / 10, high /= 10, unit *= 10;
    }
    uint64_t nearest = exact.whole / unit, twice_rest = exact.whole % unit * 2;
    nearest += twice_rest > unit || (twice_rest == unit && (exact.has_fraction || nearest & 1));
    *digits = nearest < low ? low : nearest > high ? high : nearest;
    return true;
}

static char *put_run(char *out, const char *characters, int count) {
    memcpy(out, characters, (size_t)count);
    return out + count;
}

static char *lay_out(uint64_t digits, int exponent, const format *kind, char *out) {
    char buffer[MOST_WHOLE_DIGITS];
    const char *first = put_digits_before(buffer + sizeof buffer, digits);
    int count = (int)(buffer + sizeof buffer - first);
    int leading = count + exponent - 1; /* the power of ten of the first digit */
    bool is_plain = leading >= -4 && (leading < kind->plain_digits || leading < count);
    int before_point = is_plain ? leading + 1 : 1;
    if (before_point <= 0) {
        out = put_run(out, "0.000", 2 - before_point);
        out = put_run(out, first, count);
    } else if (before_point < count) {
        out = put_run(out, first, before_point);
        *out++ = '.';
        out = put_run(out, first + before_point, count - before_point);
    } else {
        out = put_run(out, first, count);
        out = put_run(out, "000000000000000", before_point - count);
    }
    if (!is_plain) {
        *out++ = 'e';
        *out++ = leading < 0 ? '-' : '+';
        *out++ = (char)('0' + abs(leading) / 10);
        *out++ = (char)('0' + abs(leading) % 10);
    }
    return out;
}
#endif

static size_t format_shortest(double value, const format *kind, char text[TWI_NUMBER_TEXT]) {
    if (!isfinite(value)) {
        const char *word = isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
        return (size_t)snprintf(text, TWI_NUMBER_TEXT, "%s", word);
    }
#ifdef TWI_HAS_U128
    uint64_t digits = 0;
    int exponent = 0;
    if (value == 0 || find_shortest(fabs(value), kind, &digits, &exponent)) {
        text[0] = '-';
        char *end = lay_out(digits, exponent, kind, text + (signbit(value) != 0));
        *end = 0;
        return (size_t)(end - text);
    }
#endif
    return format_slowly(value, kind, text);
}

size_t twi_format_f64(double value, char text[TWI_NUMBER_TEXT]) {
    return format_shortest(value, &f64, text);
}

size_t twi_format_f32(float value, char text[TWI_NUMBER_TEXT]) {
    return format_shortest((double)value, &f32, text);
}
