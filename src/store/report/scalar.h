/* Single numbers of any kind, at any alignment. */
#ifndef TWI_REPORT_SCALAR_H
#define TWI_REPORT_SCALAR_H

#include "base/common.h"
#include "tickwood/type.h"

static inline bool twi_is_signed_kind(tw_kind kind) {
    return kind >= TW_I8 && kind <= TW_I64;
}

static inline bool twi_is_float_kind(tw_kind kind) {
    return kind == TW_F32 || kind == TW_F64;
}

/* An integer, a bool or an entity in 64 bits, with its sign extended. */
static inline uint64_t twi_load_integer(tw_kind kind, const void *item) {
    uint64_t value = 0;
    size_t size = tw_kind_size(kind);
    memcpy(&value, item, size);
    uint64_t sign = twi_is_signed_kind(kind) ? UINT64_C(1) << (8 * size - 1) : 0;
    return (value ^ sign) - sign;
}

static inline double twi_load_float(tw_kind kind, const void *item) {
    if (kind == TW_F32) {
        float single = 0;
        memcpy(&single, item, sizeof single);
        return (double)single;
    }
    double value = 0;
    memcpy(&value, item, sizeof value);
    return value;
}

/* Whether every value of one kind is also a value of the other. */
static inline bool twi_can_widen(tw_kind from, tw_kind to) {
    if (from > TW_F64 || to > TW_F64 || tw_kind_size(from) >= tw_kind_size(to)) {
        return false;
    }
    return twi_is_float_kind(to) ||
           (!twi_is_float_kind(from) && (twi_is_signed_kind(to) || !twi_is_signed_kind(from)));
}

static inline void twi_widen_scalar(tw_kind from, const void *item, tw_kind to, void *wider) {
    uint64_t integer = twi_load_integer(from, item);
    if (!twi_is_float_kind(to)) {
        memcpy(wider, &integer, tw_kind_size(to));
        return;
    }
    double value = twi_is_float_kind(from) ? twi_load_float(from, item) : (double)(int64_t)integer;
    float single = (float)value;
    memcpy(wider, to == TW_F32 ? (void *)&single : (void *)&value, tw_kind_size(to));
}

#endif
