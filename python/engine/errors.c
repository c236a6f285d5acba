#include "errors.h"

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
