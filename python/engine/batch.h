/* The Batch class. Arrays reach it as buffers, which the package has made and shaped. */
#ifndef TWP_BATCH_H
#define TWP_BATCH_H

#include "binding.h"

bool twp_add_batch_class(PyObject *module);

#endif
