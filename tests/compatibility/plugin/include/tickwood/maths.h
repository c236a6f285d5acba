/* Mathematical functions that give the same bits on every platform, which the C library's do not.
 * sqrt, fabs, floor, ceil, round and fmod are exact everywhere: take those from math.h. */
#ifndef TICKWOOD_MATHS_H
#define TICKWOOD_MATHS_H

#include "status.h"

TW_BEGIN_C

#define TW_PI 3.14159265358979323846

TW_API double tw_sin(double x);
TW_API double tw_cos(double x);
TW_API double tw_tan(double x);
TW_API double tw_asin(double x);
TW_API double tw_acos(double x);
TW_API double tw_atan(double x);
TW_API double tw_atan2(double y, double x);
TW_API double tw_exp(double x);
TW_API double tw_log(double x);
TW_API double tw_pow(double base, double exponent);
TW_API double tw_tanh(double x);

TW_END_C
#endif
