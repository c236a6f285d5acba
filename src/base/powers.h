/* Exact arithmetic for converting between binary and decimal: 10^n is 5^n shifted by n. */
#ifndef TWI_BASE_POWERS_H
#define TWI_BASE_POWERS_H

#include <stdint.h>

/* In MSVC mode, clang has the type but Microsoft's library cannot divide it. */
#if defined(__SIZEOF_INT128__) && !defined(_MSC_VER)
#define TWI_HAS_U128
__extension__ typedef unsigned __int128 twi_u128;

enum { TWI_MAX_POWER = 27 }; /* the last power of five below 2^63 */

static inline uint64_t twi_power_of_five(int exponent) {
    static const uint64_t powers[TWI_MAX_POWER + 1] = {1,
                                                       5,
                                                       25,
                                                       125,
                                                       625,
                                                       3125,
                                                       15625,
                                                       78125,
                                                       390625,
                                                       1953125,
                                                       9765625,
                                                       48828125,
                                                       244140625,
                                                       1220703125,
                                                       6103515625,
                                                       30517578125,
                                                       152587890625,
                                                       762939453125,
                                                       3814697265625,
                                                       19073486328125,
                                                       95367431640625,
                                                       476837158203125,
                                                       2384185791015625,
                                                       11920928955078125,
                                                       59604644775390625,
                                                       298023223876953125,
                                                       1490116119384765625,
                                                       7450580596923828125};
    return powers[exponent];
}
#endif

#endif
