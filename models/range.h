/* Checking a model's parameters. */
#ifndef TICKWOOD_MODELS_RANGE_H
#define TICKWOOD_MODELS_RANGE_H

#include "tickwood/status.h"

#define LARGE 1e9 /* the bound of a parameter that has no natural one */

/* Returns from the caller unless the parameter is there and lies in [low, high]. */
#define REQUIRE_RANGE(params, name, low, high)                                                     \
    do {                                                                                           \
        if (!(params)) {                                                                           \
            return tw_fail(TW_NOT_FOUND, "the world lacks this model's parameters");               \
        }                                                                                          \
        TW_TRY(check_range(#name, (params)->name, low, high));                                     \
    } while (0)

static inline tw_status check_range(const char *name, double value, double low, double high) {
    if (value >= low && value <= high) {
        return TW_OK;
    }
    return tw_fail(TW_INVALID, "parameter %s must be from %.12g to %.12g, not %.12g", name, low,
                   high, value);
}

#endif
