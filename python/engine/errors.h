/* How the engine's failures become Python's exceptions, whose classes are in errors.py. */
#ifndef TWP_ERRORS_H
#define TWP_ERRORS_H

#include "binding.h"

/* Raises the engine's last error and returns NULL. An exception that is set already stands. */
PyObject *twp_raise(tw_status status);

/* These raise unless `status` is TW_OK. The second frees `bytes`. */
PyObject *twp_none(tw_status status);
PyObject *twp_bytes(tw_status status, tw_bytes *bytes);

/* Raises ClosedError, and returns a failure to pass on. */
tw_status twp_refuse_closed(const char *what);

/* A converter for "O&". */
int twp_to_u64(PyObject *object, void *number);

#endif
