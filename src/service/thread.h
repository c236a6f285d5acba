/* The service's own threads. */
#ifndef TWI_SERVICE_THREAD_H
#define TWI_SERVICE_THREAD_H

#include "base/platform.h"

/* With a stack that is deep enough for any request. */
tw_status twi_start_deep_thread(twi_thread *thread, void *(*run)(void *user), void *user);

/* Calls `work` at a low priority, which the threads that it starts inherit. A thread cannot get its
 * priority back, so this waits for another. Only Linux has priorities per thread. */
tw_status twi_call_politely(tw_status (*work)(void *user), void *user);

#endif
