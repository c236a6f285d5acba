/* A lock for critical sections of a few instructions. All zero is unlocked. */
#ifndef TWI_BASE_SPINLOCK_H
#define TWI_BASE_SPINLOCK_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/platform.h"

typedef struct twi_spinlock {
    atomic_bool held;
} twi_spinlock;

static inline void twi_spin_lock(twi_spinlock *lock) {
    while (atomic_exchange_explicit(&lock->held, true, memory_order_acquire)) {
        for (unsigned spins = 0; atomic_load_explicit(&lock->held, memory_order_relaxed); spins++) {
            if (spins > 256) {
                twi_yield(); /* the holder may have lost its core */
            }
        }
    }
}

static inline void twi_spin_unlock(twi_spinlock *lock) {
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

#endif
