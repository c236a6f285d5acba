#include "base/interrupt.h"

static _Thread_local tw_interrupt thread_interrupt;

void tw_set_interrupt(const tw_interrupt *interrupt, tw_interrupt *outer) {
    tw_interrupt replaced = thread_interrupt;
    thread_interrupt = interrupt ? *interrupt : (tw_interrupt){0};
    if (outer) {
        *outer = replaced;
    }
}

tw_status tw_check_interrupt(void) {
    tw_interrupt interrupt = thread_interrupt;
    return interrupt.wanted && interrupt.wanted(interrupt.user) ? tw_set_error(TW_STOPPED, NULL)
                                                                : TW_OK;
}

bool twi_should_stop(twi_stop_signal *signal) {
    if (atomic_load_explicit(&signal->is_raised, memory_order_relaxed)) {
        return true;
    }
    if (!signal->outer.wanted(signal->outer.user)) {
        return false;
    }
    atomic_store_explicit(&signal->is_raised, true, memory_order_relaxed);
    return true;
}

/* Threads share the signal's cache line, so it is written only once. */
static bool ask_signal(void *user) {
    twi_stop_signal *signal = user;
    if (!atomic_load_explicit(&signal->was_asked, memory_order_relaxed)) {
        atomic_store_explicit(&signal->was_asked, true, memory_order_relaxed);
    }
    return twi_should_stop(signal);
}

void twi_hear_stop_signal(twi_stop_signal *signal, tw_interrupt *outer) {
    tw_set_interrupt(&(tw_interrupt){signal->outer.wanted ? ask_signal : NULL, signal}, outer);
}

bool twi_open_stop_signal(twi_stop_signal *signal) {
    tw_interrupt *interrupt = &thread_interrupt;
    signal->outer = *interrupt;
    signal->place = interrupt;
    if (!interrupt->wanted) {
        return false;
    }
    *interrupt = (tw_interrupt){ask_signal, signal};
    return true;
}
