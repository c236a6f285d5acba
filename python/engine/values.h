/* Component types, and one field's value as a Python object and back. */
#ifndef TWP_VALUES_H
#define TWP_VALUES_H

#include "binding.h"

enum { TWP_ENTITY_BITS = 53 }; /* in a handle */

/* Gives a type a life of its own, in a capsule, from the payload of a define_component. */
PyObject *twp_declare(PyObject *module, PyObject *args);

/* NULL unless `key` is such a capsule. */
const tw_type *twp_declared_type(PyObject *key);

/* The type that a name or such a capsule stands for. The world need not know a capsule's yet. */
tw_status twp_find_type(const tw_world *world, PyObject *key, const tw_type **type);

/* The same, but refuses the types that only the model's own checks may write. */
tw_status twp_find_writable_type(const tw_world *world, PyObject *key, const tw_type **type);

tw_status twp_find_field(const tw_type *type, const char *name, const tw_field **field);

PyObject *twp_read_field(const tw_field *field, const void *place);
tw_status twp_write_field(const tw_world *world, const tw_type *type, const tw_field *field,
                          PyObject *object, void *place);

#endif
