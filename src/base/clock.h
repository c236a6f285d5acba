#ifndef TWI_BASE_CLOCK_H
#define TWI_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

/* For measuring intervals: it never runs backwards. */
static inline uint64_t twi_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

#endif
