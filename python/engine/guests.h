/* Lending a world in the middle of its tick. A coroutine runs on an event loop's thread, while the
 * thread that steps the world waits for it. Meanwhile the world admits guests, one thread at a
 * time, and nobody else. The package says who is a guest: see waiting.py. */
#ifndef TWP_GUESTS_H
#define TWP_GUESTS_H

#include "world.h"

/* Of a world that has been lent. It runs Python code, and fails if that raises. */
tw_status twp_recognise_guest(twp_world *self, bool *is_guest);

extern PyMethodDef twp_guest_methods[];

#endif
