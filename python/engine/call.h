/* Long calls into the engine. A call gives up the GIL so that other threads can run, and takes it
 * back for a moment whenever the engine reaches a Python processor or hook. */
#ifndef TWP_CALL_H
#define TWP_CALL_H

#include "binding.h"

typedef struct twp_call {
    PyObject *owner;       /* the package's World, whose methods the engine calls back; or NULL */
    const tw_world *world; /* the owner's own world */
    PyObject *take_row;    /* called with the World of each row of an episode */
    PyThreadState *thread;
    bool raised;
    uint64_t next_poll;
} twp_call;

/* Releases the GIL, and takes it back. The end fails if a callback left an exception. */
void twp_begin(twp_call *call);
tw_status twp_end(twp_call *call, tw_status status);

/* Between the two: TW_STOPPED if a signal's handler raised, or if `stop` holds a byte but 0. */
tw_status twp_poll(const Py_buffer *stop);

#define TWP_PYTHON_SOURCE "python" /* of every processor that is a Python function */

tw_status twp_set_host(tw_world *world);
tw_status twp_add_processor(tw_world *world, const char *name, int32_t priority);
tw_status twp_call_hooks(tw_world *world, int64_t tick, void *phase);
tw_status twp_take_row(const tw_world *world, void *unused);

#endif
