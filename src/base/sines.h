/* tw_sin and tw_cos for many angles at once, in vector code and with the same bits. It is in
 * maths.c, so that both have one definition. */
#ifndef TWI_BASE_SINES_H
#define TWI_BASE_SINES_H

#include "base/common.h"

/* False, with nothing written, if an angle is too large for vector code or is not finite. */
bool twi_sines(bool of_cosine, bool avx2, const double *angles, double *results, size_t count);

#endif
