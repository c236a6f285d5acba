#include "call.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/platform.h"
#include "module.h"
#include "world.h"

enum { POLL_NANOSECONDS = 50000000 };

/* Set only while this thread is in the engine and has given up the GIL. */
static _Thread_local twp_call *current;

static PyObject *find_block, *find_handler, *default_handler;

bool twp_prepare_calls(void) {
    /* The module `signal` wraps this one in Python code, which could set a handler off. */
    PyObject *signals = PyImport_ImportModule("_signal");
    find_handler = signals ? PyObject_GetAttrString(signals, "getsignal") : NULL;
    default_handler = find_handler ? PyObject_GetAttrString(signals, "default_int_handler") : NULL;
    Py_XDECREF(signals);
    return default_handler != NULL;
}

PyObject *twp_watch(PyObject *Py_UNUSED(module), PyObject *get_block) {
    find_block = Py_NewRef(get_block);
    return Py_NewRef(Py_None);
}

/* ---- The end of the process ---- */

/* Once Python is exiting, it ends a daemon thread that asks for the GIL. The engine's other threads
 * may be using that thread's stack, so it sleeps instead until the process is gone. */
static void sleep_for_ever(void *Py_UNUSED(unused)) {
    for (;;) {
        pause();
    }
}

static void restore_thread(PyThreadState *thread) {
    pthread_cleanup_push(sleep_for_ever, NULL);
    PyEval_RestoreThread(thread);
    pthread_cleanup_pop(0);
}

static void ensure_gil(PyGILState_STATE *state) {
    pthread_cleanup_push(sleep_for_ever, NULL);
    *state = PyGILState_Ensure();
    pthread_cleanup_pop(0);
}

/* ---- Stopping ---- */

bool twp_hears_ctrl_c(void) {
    if (PyErr_Occurred()) {
        return false;
    }
    PyObject *handler = PyObject_CallFunction(find_handler, "i", SIGINT);
    bool is_heard = handler == default_handler && PyOS_InterruptOccurred();
    Py_XDECREF(handler);
    if (is_heard) {
        PyErr_SetInterrupt();
    }
    return is_heard;
}

/* The first time only starts the clock, so a short call never waits for the GIL. */
static bool is_due(uint64_t *next) {
    uint64_t now = twi_nanoseconds(), was = *next;
    if (now < was) {
        return false;
    }
    *next = now + POLL_NANOSECONDS;
    return was > 0;
}

static bool should_stop(const twp_call *call) {
    return call->is_interrupted || (call->stop && __atomic_load_n(call->stop, __ATOMIC_RELAXED));
}

/* The engine asks on any thread, but only the one that made the call can listen. */
static bool wants_to_stop(void *user) {
    twp_call *call = user;
    if (call == current && call->has_just_polled) {
        call->has_just_polled = false; /* a tiny tick is spared reading the clock again */
    } else if (call == current && is_due(&call->next_listen)) {
        PyGILState_STATE state;
        ensure_gil(&state); /* an imported stream may hold it already */
        call->is_interrupted = call->is_interrupted || twp_hears_ctrl_c();
        PyGILState_Release(state);
    }
    return should_stop(call);
}

/* ---- The GIL ---- */

static void enter_engine(twp_call *call) {
    call->thread = PyEval_SaveThread();
    call->outer = current;
    current = call;
    tw_set_interrupt(&call->set_aside, &call->set_aside);
}

static void leave_engine(twp_call *call) {
    tw_set_interrupt(&call->set_aside, &call->set_aside);
    current = call->outer;
    restore_thread(call->thread);
}

void twp_begin(twp_call *call) {
    call->block = call->can_stop && find_block ? PyObject_CallNoArgs(find_block) : NULL;
    bool has_stopper = call->block && call->block != Py_None;
    call->stop = has_stopper ? PyByteArray_AsString(PyTuple_GetItem(call->block, 0)) : NULL;
    call->set_aside = (tw_interrupt){call->can_stop ? wants_to_stop : NULL, call};
    enter_engine(call);
}

tw_status twp_end(twp_call *call, tw_status status) {
    leave_engine(call);
    Py_CLEAR(call->block);
    if (call->is_interrupted && status != TW_OK && !PyErr_Occurred()) {
        (void)PyErr_CheckSignals();
    }
    return call->raised && status == TW_OK ? TW_STOPPED : status;
}

tw_status twp_poll(void) {
    twp_call *call = current;
    if (!call) {
        return tw_check_interrupt(); /* one of the engine's own threads */
    }
    call->has_just_polled = true;
    if (!call->raised && is_due(&call->next_poll)) {
        leave_engine(call);
        call->raised = PyErr_CheckSignals() != 0;
        enter_engine(call);
        call->is_interrupted = call->is_interrupted || call->raised;
    }
    call->next_listen = call->next_poll;
    return call->raised || should_stop(call) ? tw_set_error(TW_STOPPED, NULL) : TW_OK;
}

/* ---- Callbacks ---- */

static tw_status enter_python(twp_call **call) {
    *call = current;
    if (!*call || !(*call)->owner || (*call)->raised) {
        return tw_set_error(TW_UNSUPPORTED, "it is a Python function, which cannot run here");
    }
    leave_engine(*call);
    return TW_OK;
}

/* An exception stays set on this thread until the call returns to Python. */
static tw_status leave_python(twp_call *call, PyObject *result) {
    call->raised = !result;
    Py_XDECREF(result);
    enter_engine(call);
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

/* For a caller that cannot raise it. Ctrl-C is left waiting for one that can. */
static tw_status tell_exception(void) {
    if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_Clear();
        PyErr_SetInterrupt();
        return tw_set_error(TW_STOPPED, NULL);
    }
    PyObject *class, *error, *traceback;
    PyErr_Fetch(&class, &error, &traceback);
    PyErr_NormalizeException(&class, &error, &traceback);
    PyObject *message = PyUnicode_FromFormat("%s: %A", tw_error(), error);
    tw_set_error(TW_FAILED, message ? PyUnicode_AsUTF8AndSize(message, NULL) : NULL);
    Py_XDECREF(message);
    Py_XDECREF(class);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    PyErr_Clear();
    return TW_FAILED;
}

tw_status twp_read_with_code(const tw_source *source, int64_t tick, PyObject *owner,
                             tw_world **snapshot) {
    if (!Py_IsInitialized()) {
        return tw_set_error(TW_STOPPED, "Python is exiting");
    }
    PyGILState_STATE state;
    ensure_gil(&state);
    twp_call call = {.can_stop = true, .owner = owner};
    tw_status status = TWP_UNLOCKED(call, source->read(source->user, tick, snapshot));
    if (PyErr_Occurred()) {
        status = tell_exception();
    }
    PyGILState_Release(state);
    return status;
}

static int release(void *object) {
    Py_DECREF((PyObject *)object);
    return 0;
}

void twp_release_anywhere(PyObject *object) {
    if (!Py_IsInitialized()) {
        return;
    }
    if (!PyGILState_GetThisThreadState()) {
        /* Whoever has the GIL may be waiting for this thread. At worst the object stays. */
        (void)Py_AddPendingCall(release, object);
        return;
    }
    PyGILState_STATE state;
    ensure_gil(&state);
    release(object);
    PyGILState_Release(state);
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
