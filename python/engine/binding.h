/* tickwood._engine, the thin layer between the C engine and the Python package. Three rules keep
 * Python from crashing it:
 *
 *   - A call holds its world or store, so nothing closes it meanwhile and no other thread enters.
 *   - Python sees engine memory only read-only, through an object that owns a snapshot.
 *   - The engine keeps no Python object. It calls back by name, into the call that is running. */
#ifndef TWP_BINDING_H
#define TWP_BINDING_H

/* One wheel serves every Python from 3.11 on, whichever built it. Later headers turn the `#`
 * formats and these macros into code that fails on 3.11, so here they fail on any version:
 * PY_SSIZE_T_CLEAN is left undefined on purpose. */
#include <Python.h>
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tickwood/model.h>
#include <tickwood/tickwood.h>

/* A row of a table of methods, for the function NAME_method. */
#define TWP_METHOD(name)                                                                           \
    { #name, name##_method, METH_VARARGS, NULL }

#endif
