/* The module itself: its classes, and the process's library of native models. */
#ifndef TWP_MODULE_H
#define TWP_MODULE_H

#include "binding.h"

/* Makes a class and adds it to the module. Its methods are added with twp_add_methods. */
PyTypeObject *twp_add_class(PyObject *module, PyType_Spec *spec);
bool twp_add_methods(PyTypeObject *class, PyMethodDef *methods);

const tw_library *twp_library(void);

#endif
