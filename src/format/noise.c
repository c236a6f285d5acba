#include "format/noise.h"

enum {
    SAMPLE = 512,
    /* Different bytes in a sample: random doubles show about 210, counters under 100. */
    NOISY = 190
};

bool twi_looks_like_noise(const uint8_t *bytes, size_t size) {
    if (size < SAMPLE) {
        return false;
    }
    bool seen[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < SAMPLE; i++) {
        seen[bytes[(size - SAMPLE) / 2 + i]] = true;
    }
    size_t different = 0;
    for (size_t byte = 0; byte <= UINT8_MAX; byte++) {
        different += seen[byte];
    }
    return different > NOISY;
}
