/* The World class, which owns one of the engine's worlds. world.c makes, copies, describes and
 * closes them; entities.c, columns.c, importing.c and running.c add the other methods. */
#ifndef TWP_WORLD_H
#define TWP_WORLD_H

#include "binding.h"

typedef struct twp_world {
    PyObject base;
    tw_world *world;      /* NULL once closed */
    unsigned calls;       /* under way */
    unsigned long thread; /* that makes them */
    unsigned lent_at;     /* while it is lent (see guests.h), what `calls` was then; else 0 */
    bool was_lent;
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

/* None if there is no difference, or else the tuple that results.py reads. */
PyObject *twp_difference(const tw_difference *difference);

#endif
