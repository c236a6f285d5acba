/* The module, its errors, and the process's library of native models. */
#include "binding.h"

#include <stdatomic.h>

/* Loading a plug-in makes a new library, since running worlds read the old one. None is freed. */
static _Atomic(tw_library *) library;

const tw_library *twp_library(void) {
    return library;
}

static void add_note(PyObject *note) {
    PyObject *class, *error, *traceback;
    PyErr_Fetch(&class, &error, &traceback);
    PyErr_NormalizeException(&class, &error, &traceback);
    Py_XDECREF(PyObject_CallMethod(error, "add_note", "O", note));
    PyErr_Restore(class, error, traceback);
}

static void raise_as_class(const char *code, PyObject *message) {
    PyObject *errors = PyImport_ImportModule("tickwood.errors");
    PyObject *error = errors ? PyObject_CallMethod(errors, "from_code", "sO", code, message) : NULL;
    if (error) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    }
    Py_XDECREF(error);
    Py_XDECREF(errors);
}

PyObject *twp_raise(tw_status status) {
    PyObject *class, *error, *traceback;
    PyErr_Fetch(&class, &error, &traceback);
    PyObject *message = PyUnicode_DecodeUTF8(tw_error(), (Py_ssize_t)strlen(tw_error()), "replace");
    if (class) {
        PyErr_Restore(class, error, traceback);
    }
    if (message && !class) {
        raise_as_class(tw_status_name(status), message);
    } else if (message && status == TW_FAILED) {
        add_note(message);
    }
    Py_XDECREF(message);
    return NULL;
}

tw_status twp_refuse_closed(const char *what) {
    PyObject *message = PyUnicode_FromFormat("the %s is closed", what);
    if (message) {
        raise_as_class("closed", message);
        Py_DECREF(message);
    }
    return TW_INVALID;
}

PyObject *twp_none(tw_status status) {
    return status == TW_OK ? Py_NewRef(Py_None) : twp_raise(status);
}

PyObject *twp_bytes(tw_status status, tw_bytes *bytes) {
    PyObject *result = status == TW_OK
                           ? PyBytes_FromStringAndSize((char *)bytes->data, (Py_ssize_t)bytes->size)
                           : twp_raise(status);
    tw_bytes_free(bytes);
    return result;
}

int twp_to_u64(PyObject *object, void *number) {
    PyObject *index = PyNumber_Index(object);
    *(uint64_t *)number = index ? PyLong_AsUnsignedLongLong(index) : 0;
    if (index && PyErr_Occurred()) {
        PyErr_Clear();
        PyObject *message = PyUnicode_FromFormat("%S is not from 0 to 2**64 - 1", index);
        if (message) {
            raise_as_class("invalid", message);
            Py_DECREF(message);
        }
    }
    Py_XDECREF(index);
    return !PyErr_Occurred();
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

static PyMethodDef functions[] = {{"load_plugins", load_plugins, METH_VARARGS, NULL},
                                  {"models", models, METH_NOARGS, NULL},
                                  {"declare", twp_declare, METH_VARARGS, NULL},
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
                    twp_add_world_class(module) && twp_add_block_class(module) &&
                    twp_add_store_class(module);
    if (!is_whole) {
        Py_CLEAR(module);
    }
    return module;
}
