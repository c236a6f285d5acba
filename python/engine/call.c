#include "call.h"

#include "base/platform.h"
#include "module.h"
#include "world.h"

enum { POLL_NANOSECONDS = 50000000 };

/* Set only while this thread is in the engine and has given up the GIL. */
static _Thread_local twp_call *current;

void twp_begin(twp_call *call) {
    call->thread = PyEval_SaveThread();
    current = call;
}

tw_status twp_end(twp_call *call, tw_status status) {
    current = NULL;
    PyEval_RestoreThread(call->thread);
    return call->raised && status == TW_OK ? TW_STOPPED : status;
}

static void check_signals(twp_call *call) {
    uint64_t now = twi_nanoseconds();
    if (call->next_poll > now || call->raised) {
        return;
    }
    if (call->next_poll > 0) {
        (void)twp_end(call, TW_OK);
        call->raised = PyErr_CheckSignals() != 0;
        twp_begin(call);
    }
    call->next_poll = now + POLL_NANOSECONDS;
}

tw_status twp_poll(const Py_buffer *stop) {
    twp_call *call = current;
    if (call) {
        check_signals(call);
    }
    bool is_asked = stop->len > 0 && __atomic_load_n((const char *)stop->buf, __ATOMIC_RELAXED);
    return is_asked || (call && call->raised) ? tw_set_error(TW_STOPPED, NULL) : TW_OK;
}

/* ---- Callbacks ---- */

static tw_status enter_python(twp_call **call) {
    *call = current;
    if (!*call || !(*call)->owner || (*call)->raised) {
        return tw_set_error(TW_UNSUPPORTED, "it is a Python function, which cannot run here");
    }
    (void)twp_end(*call, TW_OK);
    return TW_OK;
}

/* An exception stays set on this thread until the call returns to Python. */
static tw_status leave_python(twp_call *call, PyObject *result) {
    call->raised = !result;
    Py_XDECREF(result);
    twp_begin(call);
    return call->raised ? tw_set_error(TW_FAILED, "it raised this exception") : TW_OK;
}

tw_status twp_call_hooks(tw_world *Py_UNUSED(world), int64_t tick, void *phase) {
    twp_call *call;
    TW_TRY(enter_python(&call));
    return leave_python(
        call, PyObject_CallMethod(call->owner, "_run_hooks", "sL", phase, (long long)tick));
}

tw_status twp_take_row(const tw_world *world, void *Py_UNUSED(unused)) {
    twp_call *call;
    TW_TRY(enter_python(&call));
    tw_world *copy = NULL;
    tw_status status = tw_snapshot(world, &copy);
    PyObject *snapshot = twp_wrap(status, copy);
    PyObject *result = snapshot ? PyObject_CallFunction(call->take_row, "N", snapshot) : NULL;
    return leave_python(call, result) == TW_OK ? TW_OK : TW_STOPPED;
}

/* A replay steps worlds of the engine's own, which Python may use only during the callback. */
static PyObject *run_on_borrowed(PyObject *owner, tw_world *world, const char *name) {
    twp_world *borrowed = twp_borrow(world);
    if (!borrowed) {
        return NULL;
    }
    PyObject *result = PyObject_CallMethod(owner, "_run_processor", "sO", name, borrowed);
    borrowed->world = NULL;
    Py_DECREF(&borrowed->base);
    return result;
}

static tw_status run_processor(tw_world *world, void *name) {
    twp_call *call;
    TW_TRY(enter_python(&call));
    return leave_python(call, world == call->world
                                  ? PyObject_CallMethod(call->owner, "_run_processor", "s", name)
                                  : run_on_borrowed(call->owner, world, name));
}

/* Binds the processor of that name, or adds it if there is a priority. */
static tw_status install(tw_world *world, const char *name, const int32_t *priority) {
    tw_processor processor = {.name = name,
                              .source = TWP_PYTHON_SOURCE,
                              .run_world = run_processor,
                              .release = free,
                              .user = strdup(name)};
    if (!processor.user) {
        return tw_set_error(TW_NO_MEMORY, NULL);
    }
    tw_status status = priority ? tw_add_processor_from(world, &processor, *priority)
                                : tw_bind_processor(world, &processor);
    if (status != TW_OK) {
        free(processor.user);
    }
    return status;
}

tw_status twp_add_processor(tw_world *world, const char *name, int32_t priority) {
    return install(world, name, &priority);
}

static tw_status bind_processor(tw_world *world, const char *name, const char *source,
                                void *library) {
    if (source && strcmp(source, TWP_PYTHON_SOURCE) == 0) {
        return install(world, name, NULL);
    }
    return tw_library_host(library)->bind(world, name, source, library);
}

tw_status twp_set_host(tw_world *world) {
    tw_host host = *tw_library_host(twp_library());
    host.bind = bind_processor;
    return tw_set_host(world, &host);
}
