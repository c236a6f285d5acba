#include "guests.h"

#include <time.h>

#include "errors.h"

static PyObject *recognise; /* the package's function, which is the same for every world */

tw_status twp_recognise_guest(twp_world *self, bool *is_guest) {
    PyObject *answer = PyObject_CallFunctionObjArgs(recognise, &self->base, NULL);
    *is_guest = answer == Py_True;
    Py_XDECREF(answer);
    return answer ? TW_OK : TW_BUSY;
}

/* A guest may be in a call that has given up the GIL. */
static void await_guests(const twp_world *self) {
    while (self->calls > self->lent_at) {
        PyThreadState *thread = PyEval_SaveThread();
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        PyEval_RestoreThread(thread);
    }
}

/* Lends the world for as long as `wait` runs. However that ends, this thread then has it back. */
TWP_WORLD_METHOD(lend) {
    PyObject *is_guest, *wait;
    if (!PyArg_ParseTuple(args, "OO", &is_guest, &wait)) {
        return NULL;
    }
    if (!recognise) {
        recognise = Py_NewRef(is_guest);
    }
    unsigned outer = self->lent_at;
    self->was_lent = true;
    self->lent_at = self->calls;
    PyObject *result = PyObject_CallNoArgs(wait);
    await_guests(self);
    self->lent_at = outer;
    self->thread = PyThread_get_thread_ident();
    return result;
}

PyMethodDef twp_guest_methods[] = {TWP_METHOD(lend), {0}};
