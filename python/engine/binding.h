/* tickwood._engine, the thin layer between the C engine and the Python package. Three rules keep
 * Python from crashing it:
 *
 *   - A call holds its world or store, so nothing closes it meanwhile and no other thread enters.
 *   - Python sees engine memory only read-only, through an object that owns a snapshot.
 *   - The engine keeps no Python object. It calls back by name, into the call that is running. */
#ifndef TWP_BINDING_H
#define TWP_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tickwood/model.h>
#include <tickwood/report.h>
#include <tickwood/tickwood.h>

/* ---- Results: module.c ---- */

/* Raises the engine's last error and returns NULL. An exception that is set already stands. */
PyObject *twp_raise(tw_status status);

/* These raise unless `status` is TW_OK. The second frees `bytes`. */
PyObject *twp_none(tw_status status);
PyObject *twp_bytes(tw_status status, tw_bytes *bytes);

/* Raises ClosedError, and returns a failure to pass on. */
tw_status twp_refuse_closed(const char *what);

/* A converter for "O&". */
int twp_to_u64(PyObject *object, void *number);

/* Makes a class and adds it to the module. Its methods are added with twp_add_methods. */
PyTypeObject *twp_add_class(PyObject *module, PyType_Spec *spec);
bool twp_add_methods(PyTypeObject *class, PyMethodDef *methods);

const tw_library *twp_library(void);

/* ---- Worlds: world.c ---- */

typedef struct twp_world {
    PyObject base;
    tw_world *world;      /* NULL once closed */
    unsigned calls;       /* under way */
    unsigned long thread; /* that makes them */
} twp_world;

bool twp_add_world_class(PyObject *module);

/* Takes over `world`, or destroys it and raises unless `status` is TW_OK. */
PyObject *twp_wrap(tw_status status, tw_world *world);

/* Wraps a world that the engine owns, for this thread alone, until `world` is set to NULL. */
twp_world *twp_borrow(tw_world *world);

/* NULL, with an exception, if `object` is no world, is closed, or is in use on another thread. */
twp_world *twp_hold(PyObject *object);
void twp_let_go(twp_world *self);

/* Begins the definition of a method whose body has `self`, held, and `args`. */
#define TWP_WORLD_METHOD(name)                                                                     \
    static PyObject *name##_body(twp_world *self, PyObject *args);                                 \
    static PyObject *name##_method(PyObject *object, PyObject *args) {                             \
        twp_world *self = twp_hold(object);                                                        \
        PyObject *result = self ? name##_body(self, args) : NULL;                                  \
        twp_let_go(self);                                                                          \
        return result;                                                                             \
    }                                                                                              \
    static PyObject *name##_body(twp_world *self, __attribute__((unused)) PyObject *args)

#define TWP_METHOD(name)                                                                           \
    { #name, name##_method, METH_VARARGS, NULL }

extern PyMethodDef twp_entity_methods[], twp_column_methods[], twp_running_methods[];

/* TW_NOT_FOUND, saying why, unless the entity has the component. */
tw_status twp_expect_component(const tw_world *world, tw_entity entity, const tw_type *type);

PyObject *twp_difference(const tw_difference *difference);

/* ---- Calls without the GIL: call.c ---- */

typedef struct twp_call {
    PyObject *owner;       /* the package's World, whose methods the engine calls back; or NULL */
    const tw_world *world; /* the owner's own world */
    PyThreadState *thread;
    bool raised;
    double next_poll;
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

/* ---- Types and values: values.c ---- */

enum { TWP_ENTITY_BITS = 53 }; /* in a handle */

/* Gives a type a life of its own, in a capsule, from the payload of a define_component. */
PyObject *twp_declare(PyObject *module, PyObject *args);

/* The type that a name or such a capsule stands for. The world need not know a capsule's yet. */
tw_status twp_find_type(const tw_world *world, PyObject *key, const tw_type **type);

/* The same, but refuses the types that only the model's own checks may write. */
tw_status twp_find_writable_type(const tw_world *world, PyObject *key, const tw_type **type);

tw_status twp_find_field(const tw_type *type, const char *name, const tw_field **field);

PyObject *twp_read_field(const tw_field *field, const void *place);
tw_status twp_write_field(const tw_world *world, const tw_type *type, const tw_field *field,
                          PyObject *object, void *place);

/* ---- The rest ---- */

bool twp_add_block_class(PyObject *module);
bool twp_add_store_class(PyObject *module);

/* Takes over `source` in a capsule, for one of twp_report_functions. */
PyObject *twp_wrap_source(tw_status status, tw_source *source);
extern PyMethodDef twp_report_functions[];

#endif
