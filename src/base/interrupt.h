/* A stop signal stands in for a thread's interrupt during one piece of work, such as a tick. It
 * remembers that the interrupt was wanted, so the work's threads all stop once one of them has
 * heard, and the work knows even if the code that heard did not pass the failure on. */
#ifndef TWI_BASE_INTERRUPT_H
#define TWI_BASE_INTERRUPT_H

#include <stdatomic.h>

#include "base/common.h"
#include "tickwood/interrupt.h"

typedef struct twi_stop_signal {
    tw_interrupt outer;  /* the one that it stands in for */
    tw_interrupt *place; /* where the thread that opened it keeps its interrupt */
    atomic_bool is_raised;
    atomic_bool was_asked; /* by tw_check_interrupt */
} twi_stop_signal;

/* How often a thread that waits for others listens, since it may be the only one that can hear. */
enum { TWI_LISTEN_NANOSECONDS = 20000000 };

/* Loops that do little for each item ask once in so many. */
enum { TWI_ITEMS_BETWEEN_CHECKS = 1 << 13 };

static inline tw_status twi_check_interrupt_at(size_t item) {
    return TWI_UNLIKELY((item + 1) % TWI_ITEMS_BETWEEN_CHECKS == 0) ? tw_check_interrupt() : TW_OK;
}

/* Makes a zeroed signal this thread's interrupt, and is false if the thread has none. After true,
 * put `outer` back. */
bool twi_open_stop_signal(twi_stop_signal *signal);

/* As tw_set_interrupt, on the thread that opened the signal. It spares a tiny tick the search for
 * that thread's variables. */
static inline tw_interrupt twi_swap_interrupt(const twi_stop_signal *signal,
                                              tw_interrupt interrupt) {
    tw_interrupt replaced = *signal->place;
    *signal->place = interrupt;
    return replaced;
}

/* Makes it the interrupt of another of the work's threads. `outer` is as for tw_set_interrupt. */
void twi_hear_stop_signal(twi_stop_signal *signal, tw_interrupt *outer);

/* Asks the outer interrupt, which must exist, unless the signal is raised already. */
bool twi_should_stop(twi_stop_signal *signal);

/* TW_STOPPED if the signal was raised, and otherwise `status`. */
static inline tw_status twi_unless_stopped(const twi_stop_signal *signal, tw_status status) {
    if (TWI_UNLIKELY(atomic_load_explicit(&signal->is_raised, memory_order_relaxed)) &&
        status != TW_STOPPED) {
        return tw_set_error(TW_STOPPED, NULL);
    }
    return status;
}

#endif
