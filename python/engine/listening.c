/* Notes the spawns and despawns that one call makes, for Python to tell its observers afterwards.
 *
 * The engine's observers are installed for just that call. Copies of the world that are made
 * meanwhile carry them off, so they hold no pointer: only a number, which means something while
 * the call lasts, and on its thread. */
#include "listening.h"

#include "ecs/query/match.h"
#include "entities.h"
#include "errors.h"
#include "world.h"

/* A despawn is a leave, then a removal for each component, and then the despawn itself. */
static const tw_event_kind KINDS[] = {TW_ON_SPAWN, TW_ON_LEAVE, TW_ON_REMOVE, TW_ON_DESPAWN};
enum { KIND_COUNT = sizeof KINDS / sizeof *KINDS };

typedef struct listener {
    struct listener *outer;
    const tw_world *world;
    uintptr_t number;
    uint32_t ids[KIND_COUNT]; /* 0 where none is installed */
    PyObject *notes;          /* a list of (entity, None) and (entity, {component: fields}) */
    PyObject *last_values;    /* of the entity that is being despawned, or NULL */
    bool lost_some;
} listener;

static _Thread_local listener *innermost;

static bool note_value(listener *self, const tw_event *event) {
    PyObject *fields = twp_read_value(event->type, event->value);
    bool noted = fields && PyDict_SetItemString(self->last_values, event->type->name, fields) == 0;
    Py_XDECREF(fields);
    return noted;
}

static bool note(listener *self, const tw_event *event) {
    if (event->kind == TW_ON_LEAVE) {
        self->last_values = PyDict_New();
        return self->last_values != NULL;
    }
    if (event->kind == TW_ON_REMOVE) {
        return !self->last_values || note_value(self, event);
    }
    PyObject *pair = Py_BuildValue("KO", (unsigned long long)event->entity,
                                   self->last_values ? self->last_values : Py_None);
    bool noted = pair && PyList_Append(self->notes, pair) == 0;
    Py_XDECREF(pair);
    Py_CLEAR(self->last_values);
    return noted;
}

/* The GIL may or may not be held, and an exception may be on its way. No Python code runs here, so
 * the collector waits too. */
static void notify(tw_world *world, const tw_event *event, void *number) {
    listener *self = innermost;
    while (self && self->world != world) {
        self = self->outer;
    }
    if (!self || self->number != (uintptr_t)number || self->lost_some) {
        return;
    }
    PyGILState_STATE state = PyGILState_Ensure();
    int was_collecting = PyGC_Disable();
    PyObject *class, *error, *trace;
    PyErr_Fetch(&class, &error, &trace);
    self->lost_some = !note(self, event);
    PyErr_Restore(class, error, trace);
    if (was_collecting) {
        PyGC_Enable();
    }
    PyGILState_Release(state);
}

static tw_status install(listener *self, tw_world *world) {
    tw_query everything = {0};
    TW_TRY(twi_include_dormant(&everything));
    for (size_t i = 0; i < KIND_COUNT; i++) {
        tw_observer observer = {.on = KINDS[i],
                                .query = KINDS[i] == TW_ON_LEAVE ? &everything : NULL,
                                .notify = notify,
                                .user = (void *)self->number}; // NOLINT(performance-no-int-to-ptr)
        TW_TRY(tw_observe(world, &observer, &self->ids[i]));
    }
    return TW_OK;
}

/* If another thread has taken the world meanwhile, the observers stay, and do nothing. */
static void uninstall(const listener *self, const twp_world *world) {
    bool is_ours = world->calls == 0 || world->thread == PyThread_get_thread_ident();
    for (size_t i = 0; world->world && is_ours && i < KIND_COUNT && self->ids[i] != 0; i++) {
        (void)tw_unobserve(world->world, self->ids[i]);
    }
}

/* listen(notes, function) calls the function. It does not hold the world meanwhile,
 * since some calls must be the outermost. */
static PyObject *listen_method(PyObject *object, PyObject *args) {
    static uintptr_t last_number; /* under the GIL */
    listener self = {.outer = innermost, .number = ++last_number};
    PyObject *function;
    if (!PyArg_ParseTuple(args, "O!O", &PyList_Type, &self.notes, &function)) {
        return NULL;
    }
    twp_world *world = twp_hold(object);
    if (!world) {
        return NULL;
    }
    self.world = world->world;
    tw_status status = install(&self, world->world);
    twp_let_go(world);

    innermost = &self;
    PyObject *result = status == TW_OK ? PyObject_CallNoArgs(function) : twp_raise(status);
    innermost = self.outer;

    uninstall(&self, world);
    Py_XDECREF(self.last_values);
    if (result && self.lost_some) {
        Py_DECREF(result);
        return PyErr_NoMemory();
    }
    return result;
}

PyMethodDef twp_listening_methods[] = {TWP_METHOD(listen), {0}};
