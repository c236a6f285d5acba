/* The Store class, which owns an open data folder. */
#ifndef TWP_STORE_H
#define TWP_STORE_H

#include "binding.h"

bool twp_add_store_class(PyObject *module);

#endif
