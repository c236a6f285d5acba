#include "module.h"

#include <stdatomic.h>

#include "batch.h"
#include "buckets.h"
#include "call.h"
#include "columns.h"
#include "errors.h"
#include "importing.h"
#include "model/files.h"
#include "reports.h"
#include "store.h"
#include "values.h"
#include "world.h"

/* Loading a plug-in makes a new library, since running worlds read the old one. None is freed. */
static _Atomic(tw_library *) library;

const tw_library *twp_library(void) {
    return library;
}

PyTypeObject *twp_add_class(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *class = (PyTypeObject *)PyType_FromSpec(spec);
    return class && PyModule_AddType(module, class) == 0 ? class : NULL;
}

bool twp_add_methods(PyTypeObject *class, PyMethodDef *methods) {
    bool added = true;
    for (; added && methods->ml_name; methods++) {
        PyObject *method = PyDescr_NewMethod(class, methods);
        added = method && PyObject_SetAttrString((PyObject *)class, methods->ml_name, method) == 0;
        Py_XDECREF(method);
    }
    return added;
}

static PyObject *load_plugins(PyObject *Py_UNUSED(module), PyObject *paths) {
    tw_library *made = NULL;
    tw_status status = tw_library_create(&made);
    for (Py_ssize_t i = 0; status == TW_OK && i < PyTuple_Size(paths); i++) {
        const char *path = PyBytes_AsString(PyTuple_GetItem(paths, i));
        status = path ? tw_library_load(made, path) : TW_INVALID;
    }
    if (status == TW_OK) {
        library = made;
    } else {
        tw_library_destroy(&made);
    }
    return twp_none(status);
}

static PyObject *models(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    tw_bytes json = {0};
    return twp_bytes(tw_library_list(library, &json), &json);
}

static PyObject *whole_model(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer file;
    const char *path;
    if (!PyArg_ParseTuple(args, "y*y", &file, &path)) {
        return NULL;
    }
    tw_bytes json = {0};
    tw_status status =
        twi_put_whole_model(&(twi_writer){.bytes = &json}, file.buf, (size_t)file.len, path);
    PyBuffer_Release(&file);
    return twp_bytes(status, &json);
}

static PyMethodDef functions[] = {{"load_plugins", load_plugins, METH_VARARGS, NULL},
                                  {"models", models, METH_NOARGS, NULL},
                                  {"whole_model", whole_model, METH_VARARGS, NULL},
                                  {"declare", twp_declare, METH_VARARGS, NULL},
                                  {"watch", twp_watch, METH_O, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tickwood._engine", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__engine(void);

PyMODINIT_FUNC PyInit__engine(void) {
    tw_library *bundled = NULL;
    if (tw_library_create(&bundled) != TW_OK) {
        return PyErr_NoMemory();
    }
    library = bundled;
    PyObject *module = PyModule_Create(&definition);
    bool is_whole = module && PyModule_AddStringConstant(module, "version", tw_version()) == 0 &&
                    PyModule_AddFunctions(module, twp_report_functions) == 0 &&
                    PyModule_AddFunctions(module, twp_import_functions) == 0 &&
                    PyModule_AddFunctions(module, twp_bucket_functions) == 0 &&
                    twp_prepare_calls() && twp_add_world_class(module) &&
                    twp_add_block_class(module) && twp_add_batch_class(module) &&
                    twp_add_store_class(module);
    if (!is_whole) {
        Py_CLEAR(module);
    }
    return module;
}
