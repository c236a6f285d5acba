/* World's methods for many entities at once, named by an array of handles. Handles that lie
 * together in a chunk are served by one copy, or by none. */
#ifndef TWP_COLUMNS_H
#define TWP_COLUMNS_H

#include "binding.h"

extern PyMethodDef twp_column_methods[];

/* A Block lends NumPy the memory of a snapshot. */
bool twp_add_block_class(PyObject *module);

#endif
