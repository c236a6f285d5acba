/* Stopping long work. A thread sets an interrupt, and the ticks, expressions and reports that it
 * then runs ask it now and then whether to stop. If so they fail with TW_STOPPED, and a tick is
 * undone, with or without a history.
 *
 *     static bool is_set(void *flag) { return atomic_load((atomic_bool *)flag); }
 *
 *     tw_interrupt outer = tw_set_interrupt((tw_interrupt){is_set, &flag});
 *     tw_status status = tw_run(world, 1000000);
 *     tw_set_interrupt(outer); */
#ifndef TICKWOOD_INTERRUPT_H
#define TICKWOOD_INTERRUPT_H

#include "status.h"

TW_BEGIN_C

/* `wanted` is called often, so it should be quick. The threads of a tick and of tw_parallel call it
 * too, at the same time; one true on any of them stops them all. NULL never stops anything. */
typedef struct tw_interrupt {
    bool (*wanted)(void *user);
    void *user;
} tw_interrupt;

/* Sets the calling thread's interrupt, and gives back the one that it had, for the caller to put
 * back before it returns. It cannot fail. `user` must live until the interrupt is replaced. */
TW_API tw_interrupt tw_set_interrupt(tw_interrupt interrupt);

/* TW_STOPPED if this thread's interrupt is wanted. Call it every few milliseconds in a long loop,
 * and return. Once it has failed in a tick the tick is stopped, whatever the processor returns. */
TW_API tw_status tw_check_interrupt(void);

TW_END_C
#endif
