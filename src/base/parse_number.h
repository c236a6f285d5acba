/* Decimal text as numbers: correctly rounded, and the same in every locale. */
#ifndef TWI_BASE_PARSE_NUMBER_H
#define TWI_BASE_PARSE_NUMBER_H

#include "base/common.h"

typedef enum twi_parsed { TWI_PARSED, TWI_MALFORMED, TWI_NOT_WHOLE, TWI_OUT_OF_RANGE } twi_parsed;

enum { TWI_NO_POINT = 256 }; /* as `point`, matches no byte */

/* Each reads all `size` bytes as a sign, digits with at most one `point` among them, and an
 * exponent. A float that would round to infinity is out of range. */
twi_parsed twi_parse_f64(const char *text, size_t size, int point, double *value);
twi_parsed twi_parse_f32(const char *text, size_t size, int point, float *value);

/* "12.0" and "1e3" are whole too. */
twi_parsed twi_parse_whole(const char *text, size_t size, int point, bool *negative,
                           uint64_t *magnitude);

#endif
