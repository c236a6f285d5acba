/* A quick look at bytes, to spare a compressor those that it could not shrink. */
#ifndef TWI_FORMAT_NOISE_H
#define TWI_FORMAT_NOISE_H

#include "base/common.h"

/* It judges by a sample, so it does not see that noise may repeat itself. */
bool twi_looks_like_noise(const uint8_t *bytes, size_t size);

#endif
