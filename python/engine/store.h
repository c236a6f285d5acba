/* The Store class, which owns an open data folder. */
#ifndef TWP_STORE_H
#define TWP_STORE_H

#include "binding.h"

#include <tickwood/store.h>

bool twp_add_store_class(PyObject *module);

/* For a method of Store: keeps it open until it is left. NULL, with an exception, if it is not. */
tw_store *twp_enter_store(PyObject *object);
void twp_leave_store(PyObject *object);

/* The tuple from which the package makes a WorldInfo. */
PyObject *twp_describe_stored(const tw_stored_info *info);

/* Takes over `item`, which is NULL if making it failed. */
tw_status twp_append(PyObject *list, PyObject *item);

#endif
