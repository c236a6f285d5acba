/* Numbers as text, whatever the locale. */
#ifndef TWI_BASE_NUMBER_H
#define TWI_BASE_NUMBER_H

#include "base/common.h"

enum { TWI_NUMBER_TEXT = 32 };

/* The fewest digits that read back exactly, or "nan", "inf" or "-inf". Returns the length. */
size_t twi_format_f64(double value, char text[TWI_NUMBER_TEXT]);
size_t twi_format_f32(float value, char text[TWI_NUMBER_TEXT]);

#endif
