/* Up to 19 digits times a power of ten up to 27 fit exactly in 128 bits, which covers nearly every
 * number in a real file. The rest go to strtod, without a point so that no locale matters. */
#include "base/parse_number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/powers.h"
#include "base/utf8.h"

enum {
    SAFE_DIGITS = 19,     /* that cannot overflow 64 bits */
    DECIDING_DIGITS = 770 /* after these, it only matters whether any digit is not zero */
};

typedef struct decimal {
    const char *first, *last; /* the digits from the first that is not zero, and maybe the point */
    size_t count;             /* of those digits */
    uint64_t digits;          /* their value, if `count` is at most SAFE_DIGITS */
    int64_t exponent;         /* of the last digit */
    bool negative;
} decimal;

static inline const char *take_sign(const char *at, const char *end, bool *negative) {
    *negative = at < end && *at == '-';
    return at + (at < end && (*at == '-' || *at == '+'));
}

static inline const char *skip_zeros(const char *at, const char *end) {
    while (at < end && *at == '0') {
        at++;
    }
    return at;
}

static inline const char *take_digits(const char *at, const char *end, decimal *number) {
    const char *start = at;
    uint64_t digits = number->digits;
    for (; at < end && twi_is_digit(*at); at++) {
        digits = digits * 10 + (uint64_t)(*at - '0');
    }
    number->digits = digits;
    number->count += (size_t)(at - start);
    return at;
}

static bool take_exponent(const char *at, const char *end, decimal *number) {
    if (*at != 'e' && *at != 'E') {
        return false;
    }
    bool negative;
    const char *start = take_sign(at + 1, end, &negative);
    int64_t exponent = 0;
    for (at = start; at < end && twi_is_digit(*at); at++) {
        exponent = exponent < INT64_MAX / 100 ? exponent * 10 + (*at - '0') : exponent;
    }
    number->exponent += negative ? -exponent : exponent;
    return at == end && at > start;
}

static inline bool scan(const char *text, size_t size, int point, decimal *number) {
    const char *end = text + size;
    *number = (decimal){0};
    const char *start = take_sign(text, end, &number->negative);
    number->first = skip_zeros(start, end);
    const char *at = take_digits(number->first, end, number);
    bool has_digits = at > start;
    if (at < end && *at == point) {
        const char *fraction = ++at;
        if (number->count == 0) {
            number->first = at = skip_zeros(at, end);
        }
        at = take_digits(at, end, number);
        number->exponent = fraction - at;
        has_digits |= at > fraction;
    }
    number->last = at;
    return has_digits && (at == end || take_exponent(at, end, number));
}

/* The number as `*bits` times `*scale`, a power of two. The lowest bit stands for all that was cut
 * off, so converting the bits to a float rounds as the exact value would. */
static inline bool to_binary(const decimal *number, int64_t *bits, double *scale) {
#ifdef TWI_HAS_U128
    if (number->count == 0 || number->count > SAFE_DIGITS ||
        llabs(number->exponent) > TWI_MAX_POWER) {
        return false;
    }
    int exponent = (int)number->exponent;
    uint64_t power = twi_power_of_five(abs(exponent));
    int digit_zeros = __builtin_clzll(number->digits);
    int power_zeros = __builtin_clzll(power);
    twi_u128 digits = number->digits << digit_zeros;
    power <<= power_zeros;
    if (exponent < 0) {
        uint64_t quotient = (uint64_t)((digits << 62) / power);
        *bits = (int64_t)(quotient | ((twi_u128)quotient * power != digits << 62));
        exponent += power_zeros - digit_zeros - 62;
    } else {
        twi_u128 product = digits * power;
        *bits = (int64_t)((uint64_t)(product >> 65) | (product << 63 != 0));
        exponent += 65 - power_zeros - digit_zeros;
    }
    uint64_t pattern = (uint64_t)(1023 + exponent) << 52 | (uint64_t)number->negative << 63;
    memcpy(scale, &pattern, sizeof *scale);
    return true;
#else
    return (void)number, (void)bits, (void)scale, false;
#endif
}

static TWI_NOINLINE double convert_slowly(const decimal *number, bool is_single) {
    if (number->count == 0) {
        return number->negative ? -0.0 : 0.0;
    }
    char text[DECIDING_DIGITS + 32];
    size_t kept = 0;
    bool has_more = false;
    for (const char *at = number->first; at < number->last; at++) {
        if (twi_is_digit(*at) && kept < DECIDING_DIGITS) {
            text[kept++] = *at;
        } else if (twi_is_digit(*at)) {
            has_more |= *at != '0';
        }
    }
    long long exponent = number->exponent + (long long)(number->count - kept) - 1;
    snprintf(text + kept, sizeof text - kept, "%de%lld", has_more, exponent);
    double value = is_single ? (double)strtof(text, NULL) : strtod(text, NULL);
    return number->negative ? -value : value;
}

twi_parsed twi_parse_f64(const char *text, size_t size, int point, double *value) {
    decimal number;
    if (!scan(text, size, point, &number)) {
        return TWI_MALFORMED;
    }
    int64_t bits;
    double scale;
    *value =
        to_binary(&number, &bits, &scale) ? (double)bits * scale : convert_slowly(&number, false);
    return isinf(*value) ? TWI_OUT_OF_RANGE : TWI_PARSED;
}

twi_parsed twi_parse_f32(const char *text, size_t size, int point, float *value) {
    decimal number;
    if (!scan(text, size, point, &number)) {
        return TWI_MALFORMED;
    }
    /* A short number and its power of ten are both exact as floats, so one division rounds it. */
    static const float tens[] = {1, 1e1f, 1e2f, 1e3f, 1e4f, 1e5f, 1e6f, 1e7f};
    if (number.count <= 7 && number.exponent <= 0 && number.exponent >= -7) {
        float magnitude = (float)(int32_t)number.digits / tens[-number.exponent];
        *value = number.negative ? -magnitude : magnitude;
        return TWI_PARSED;
    }
    int64_t bits;
    double scale;
    *value = (float)(to_binary(&number, &bits, &scale) ? (double)(float)bits * scale
                                                       : convert_slowly(&number, true));
    return isinf(*value) ? TWI_OUT_OF_RANGE : TWI_PARSED;
}

static bool append_digit(uint64_t *number, unsigned digit) {
    if (*number > (UINT64_MAX - digit) / 10) {
        return false;
    }
    *number = *number * 10 + digit;
    return true;
}

static twi_parsed convert_whole(const decimal *number, uint64_t *magnitude) {
    int64_t places = (int64_t)number->count + number->exponent; /* left before the point */
    *magnitude = 0;
    for (const char *at = number->first; at < number->last; at++) {
        if (!twi_is_digit(*at)) {
            continue;
        }
        if (places-- <= 0) {
            if (*at != '0') {
                return TWI_NOT_WHOLE;
            }
        } else if (!append_digit(magnitude, (unsigned)(*at - '0'))) {
            return TWI_OUT_OF_RANGE;
        }
    }
    for (; places > 0 && *magnitude > 0; places--) {
        if (!append_digit(magnitude, 0)) {
            return TWI_OUT_OF_RANGE;
        }
    }
    return TWI_PARSED;
}

twi_parsed twi_parse_whole(const char *text, size_t size, int point, bool *negative,
                           uint64_t *magnitude) {
    decimal number;
    if (!scan(text, size, point, &number)) {
        return TWI_MALFORMED;
    }
    *negative = number.negative;
    *magnitude = number.digits;
    bool is_plain = number.exponent == 0 && number.count <= SAFE_DIGITS;
    return is_plain ? TWI_PARSED : convert_whole(&number, magnitude);
}
