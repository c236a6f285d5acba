/* Long calls into the engine. A call gives up the GIL so that other threads can run, and takes it
 * back for a moment whenever the engine reaches a Python processor or hook.
 *
 * Most calls can be stopped. A signal's handler is Python code that might touch the world, so
 * handlers run only between ticks. In the middle of one, a call only listens for Ctrl-C: the engine
 * then undoes the tick, and KeyboardInterrupt is raised once it has. */
#ifndef TWP_CALL_H
#define TWP_CALL_H

#include "binding.h"

#include <stdatomic.h>
#include <tickwood/interrupt.h>
#include <tickwood/report.h>

typedef struct twp_call {
    /* What the caller may fill in. */
    bool can_stop;         /* by Ctrl-C or by a Stopper */
    PyObject *owner;       /* the package's World, whose methods the engine calls back */
    const tw_world *world; /* the owner's own world */
    PyObject *take_row;    /* called with the World of each row of an episode */

    struct twp_call *outer;
    PyThreadState *thread;
    tw_interrupt set_aside; /* Python's while the engine runs, and the engine's while Python does */
    PyObject *block;        /* of the present Stopper, which keeps `stop` alive */
    const char *stop;       /* that Stopper's flag, or NULL */
    atomic_bool is_interrupted; /* by a signal; the engine's other threads read this */
    bool raised;                /* Python code left an exception */
    bool has_just_polled;
    uint64_t next_poll, next_listen;
} twp_call;

/* Once, as the module starts. The second is given the function that finds the present Stopper. */
bool twp_prepare_calls(void);
PyObject *twp_watch(PyObject *module, PyObject *get_block);

/* Releases the GIL, and takes it back. The end fails if a callback left an exception, and raises
 * KeyboardInterrupt if Ctrl-C stopped the engine. */
void twp_begin(twp_call *call);
tw_status twp_end(twp_call *call, tw_status status);

/* The status of `expression`, which runs between the two. */
#define TWP_UNLOCKED(call, expression) (twp_begin(&(call)), twp_end(&(call), (expression)))

/* With the GIL: whether Ctrl-C is waiting to raise KeyboardInterrupt. It is left waiting. */
bool twp_hears_ctrl_c(void);

/* For a place in a call where the world is at rest: runs the handlers of any signals, and is
 * TW_STOPPED if one raised or if the call should stop. */
tw_status twp_poll(void);

/* For any thread, with the GIL or without, such as one that reads an Arrow stream. Reads a tick
 * that must be run again with the processors of `owner`. An exception becomes the message. */
tw_status twp_read_with_code(const tw_source *source, int64_t tick, PyObject *owner,
                             tw_world **snapshot);

/* Gives up a reference, likewise on any thread. */
void twp_release_anywhere(PyObject *object);

#define TWP_PYTHON_SOURCE "python" /* of every processor that is a Python function */

tw_status twp_set_host(tw_world *world);
tw_status twp_add_processor(tw_world *world, const char *name, int32_t priority);
tw_status twp_call_hooks(tw_world *world, int64_t tick, void *phase);
tw_status twp_take_row(const tw_world *world, void *unused);

#endif
