/* Stopping long work. A thread sets an interrupt, and the ticks, expressions and reports that it
 * then runs ask it now and then whether to stop. If so they fail with TW_STOPPED, and a tick is
 * undone, with or without a history.
 *
 *     static bool is_set(void *flag) { return atomic_load((atomic_bool *)flag); }
 *
 *     tw_interrupt outer;
 *     tw_set_interrupt(&(tw_interrupt){is_set, &flag}, &outer);
 *     tw_status status = tw_run(world, 1000000);
 *     tw_set_interrupt(&outer, NULL); */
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

/* Makes a copy of `interrupt` the calling thread's; NULL is none. Unless `outer` is NULL it gets
 * the one that the thread had, for the caller to put back before it returns. The two may be the
 * same. It cannot fail. `user` must live until the interrupt is replaced. */
TW_API void tw_set_interrupt(const tw_interrupt *interrupt, tw_interrupt *outer);

/* TW_STOPPED if this thread's interrupt is wanted. Call it every few milliseconds in a long loop,
 * and return. Once it has failed in a tick the tick is stopped, whatever the processor returns. */
TW_API tw_status tw_check_interrupt(void);

TW_END_C
#endif
