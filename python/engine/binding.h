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
#include <tickwood/tickwood.h>

/* A row of a table of methods, for the function NAME_method. */
#define TWP_METHOD(name)                                                                           \
    { #name, name##_method, METH_VARARGS, NULL }

#endif
