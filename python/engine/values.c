#include "values.h"

#include <math.h>

#include "base/error.h"
#include "ecs/types/as_text.h"
#include "ecs/types/label.h"
#include "errors.h"
#include "format/model_resource.h"
#include "module.h"

#define TYPE_CAPSULE "tickwood.type"

/* ---- Types ---- */

static void free_declared(PyObject *capsule) {
    tw_world *home = PyCapsule_GetContext(capsule);
    tw_destroy(&home);
}

PyObject *twp_declare(PyObject *Py_UNUSED(module), PyObject *args) {
    tw_command command = {.type = "define_component"};
    if (!PyArg_ParseTuple(args, "s", &command.payload)) {
        return NULL;
    }
    const tw_host *host = tw_library_host(twp_library());
    tw_world *home = NULL;
    tw_status status = tw_create(NULL, &home);
    status = status == TW_OK ? host->apply(home, &command, NULL, host->user) : status;
    PyObject *capsule =
        status == TW_OK ? PyCapsule_New((void *)tw_type_at(home, 0), TYPE_CAPSULE, free_declared)
                        : twp_raise(status);
    if (!capsule || PyCapsule_SetContext(capsule, home) != 0) {
        tw_destroy(&home);
    }
    return capsule;
}

/* The engine explains a mismatch only to a world that may be written. */
static tw_status explain_mismatch(const tw_world *world, const tw_type *type) {
    tw_world *draft = NULL;
    TW_TRY(tw_fork(world, NULL, &draft));
    tw_status status = tw_define(draft, type, NULL);
    tw_destroy(&draft);
    return status;
}

const tw_type *twp_declared_type(PyObject *key) {
    return PyCapsule_IsValid(key, TYPE_CAPSULE) ? PyCapsule_GetPointer(key, TYPE_CAPSULE) : NULL;
}

tw_status twp_find_type(const tw_world *world, PyObject *key, const tw_type **type) {
    const tw_type *declared = twp_declared_type(key);
    if (declared) {
        const tw_type *own = tw_find_type(world, declared->name);
        *type = own ? own : declared;
        return (*type)->key == declared->key ? TW_OK : explain_mismatch(world, declared);
    }
    const char *name;
    if (!PyArg_Parse(key, "s", &name)) {
        return TW_INVALID;
    }
    *type = tw_find_type(world, name);
    if (!*type) {
        tw_fail(TW_NOT_FOUND, "the world has no component or resource \"%.100s\"", name);
        return TW_NOT_FOUND;
    }
    return TW_OK;
}

tw_status twp_find_writable_type(const tw_world *world, PyObject *key, const tw_type **type) {
    TW_TRY(twp_find_type(world, key, type));
    const char *name = (*type)->name;
    if (strcmp(name, "Params") == 0 || twi_is_model_resource(name)) {
        return tw_fail(TW_READ_ONLY, "%s belongs to the model; set_params changes parameters",
                       name);
    }
    return TW_OK;
}

tw_status twp_find_field(const tw_type *type, const char *name, const tw_field **field) {
    *field = tw_find_field(type, name);
    if (!*field) {
        tw_fail(TW_INVALID, "%s has no field \"%.100s\"", type->name, name);
        return TW_INVALID;
    }
    return TW_OK;
}

/* ---- Reading ---- */

typedef union item {
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
    tw_text text;
} item;

static PyObject *read_item(tw_kind kind, const void *place) {
    item value;
    memcpy(&value, place, tw_kind_size(kind));
    switch (kind) {
    case TW_BOOL:
        return PyBool_FromLong(value.u8);
    case TW_I8:
        return PyLong_FromLong(value.i8);
    case TW_I16:
        return PyLong_FromLong(value.i16);
    case TW_I32:
        return PyLong_FromLong(value.i32);
    case TW_I64:
        return PyLong_FromLongLong(value.i64);
    case TW_U8:
        return PyLong_FromLong(value.u8);
    case TW_U16:
        return PyLong_FromLong(value.u16);
    case TW_U32:
        return PyLong_FromUnsignedLong(value.u32);
    case TW_F32:
        return PyFloat_FromDouble(value.f32);
    case TW_F64:
        return PyFloat_FromDouble(value.f64);
    case TW_TEXT:
        return PyUnicode_FromStringAndSize(tw_text_string(&value.text),
                                           (Py_ssize_t)tw_text_size(&value.text));
    default:
        return PyLong_FromUnsignedLongLong(value.u64);
    }
}

static PyObject *read_as_text(const tw_field *field, const void *place) {
    tw_bytes scratch = {0};
    size_t size;
    const char *text = twi_field_text(field, place, &scratch, &size);
    PyObject *object =
        text ? PyUnicode_FromStringAndSize(text, (Py_ssize_t)size) : PyErr_NoMemory();
    tw_bytes_free(&scratch);
    return object;
}

PyObject *twp_read_field(const tw_field *field, const void *place) {
    if (field->kind == TW_CHAR || twi_label_at(field, place)) {
        return read_as_text(field, place);
    }
    if (field->form == TW_SCALAR) {
        return read_item(field->kind, place);
    }
    bool is_list = field->form == TW_LIST;
    size_t count = field->length;
    const char *items = is_list ? tw_list_items(place, field->kind, &count) : place;
    PyObject *sequence = (is_list ? PyList_New : PyTuple_New)((Py_ssize_t)count);
    for (size_t i = 0; sequence && i < count; i++) {
        PyObject *each = read_item(field->kind, items + i * tw_kind_size(field->kind));
        if (!each || (is_list ? PyList_SetItem : PyTuple_SetItem)(sequence, (Py_ssize_t)i, each)) {
            Py_CLEAR(sequence);
        }
    }
    return sequence;
}

/* ---- Writing. These are false for a value that does not fit, with or without an exception ---- */

/* Accepts whatever equals an integer, such as 2.0 and NumPy's booleans. */
static PyObject *whole_number(PyObject *object) {
    PyObject *number = PyNumber_Check(object) ? PyNumber_Long(object) : NULL;
    if (number && PyObject_RichCompareBool(number, object, Py_EQ) != 1) {
        Py_CLEAR(number);
    }
    return number;
}

static bool to_integer(tw_kind kind, PyObject *object, item *value) {
    PyObject *number = whole_number(object);
    if (!number) {
        return false;
    }
    uint64_t bits =
        kind == TW_U64 ? PyLong_AsUnsignedLongLong(number) : (uint64_t)PyLong_AsLongLong(number);
    Py_DECREF(number);
    size_t size = tw_kind_size(kind);
    *value = size == 1   ? (item){.u8 = (uint8_t)bits}
             : size == 2 ? (item){.u16 = (uint16_t)bits}
             : size == 4 ? (item){.u32 = (uint32_t)bits}
                         : (item){.u64 = bits};
    size_t width = kind == TW_BOOL ? 1 : kind == TW_ENTITY ? TWP_ENTITY_BITS : size * 8;
    uint64_t bias = kind >= TW_I8 && kind <= TW_I64 ? UINT64_C(1) << (width - 1) : 0;
    return !PyErr_Occurred() && (width == 64 || (bits + bias) >> width == 0);
}

static bool to_float(tw_kind kind, PyObject *object, item *value) {
    double number = PyFloat_AsDouble(object);
    *value = kind == TW_F32 ? (item){.f32 = (float)number} : (item){.f64 = number};
    return !PyErr_Occurred() && (kind == TW_F64 || isfinite(value->f32) || !isfinite(number));
}

static bool write_number(tw_kind kind, PyObject *object, void *place) {
    item value;
    bool fits = (kind == TW_F32 || kind == TW_F64 ? to_float : to_integer)(kind, object, &value);
    if (fits) {
        memcpy(place, &value, tw_kind_size(kind));
    }
    return fits;
}

static bool write_numbers(tw_kind kind, PyObject *tuple, char *place) {
    bool fits = true;
    for (Py_ssize_t i = 0; fits && i < PyTuple_Size(tuple); i++) {
        fits =
            write_number(kind, PyTuple_GetItem(tuple, i), place + (size_t)i * tw_kind_size(kind));
    }
    return fits;
}

static bool write_list(const tw_world *world, tw_kind kind, PyObject *tuple, void *place,
                       tw_status *status) {
    size_t count = (size_t)PyTuple_Size(tuple);
    char *items = PyMem_Calloc(count, tw_kind_size(kind));
    bool fits = items ? write_numbers(kind, tuple, items) : PyErr_NoMemory() != NULL;
    *status = fits ? tw_make_list(world, kind, items, count, place) : TW_OK;
    PyMem_Free(items);
    return fits;
}

static bool write_value(const tw_world *world, const tw_field *field, PyObject *object, void *place,
                        tw_status *status) {
    bool is_label = tw_field_enum(field) && PyUnicode_Check(object);
    if (field->kind == TW_TEXT || field->kind == TW_CHAR || is_label) {
        Py_ssize_t size;
        const char *text = PyUnicode_AsUTF8AndSize(object, &size);
        *status = text ? twi_field_from_text(world, field, text, (size_t)size, place) : TW_OK;
        return text != NULL;
    }
    if (field->form == TW_SCALAR) {
        return write_number(field->kind, object, place);
    }
    PyObject *tuple = PySequence_Tuple(object);
    bool fits =
        tuple && (field->form == TW_LIST ? write_list(world, field->kind, tuple, place, status)
                                         : (size_t)PyTuple_Size(tuple) == field->length &&
                                               write_numbers(field->kind, tuple, place));
    Py_XDECREF(tuple);
    return fits;
}

static tw_status refuse(const tw_type *type, const tw_field *field, PyObject *object) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_TypeError) &&
        !PyErr_ExceptionMatches(PyExc_ValueError) && !PyErr_ExceptionMatches(PyExc_OverflowError)) {
        return TW_INVALID;
    }
    PyErr_Clear();
    char form[16] = "";
    if (field->form != TW_SCALAR) {
        snprintf(form, sizeof form, "[%.0u]", (unsigned)field->length);
    }
    PyObject *shown = PyObject_ASCII(object);
    const char *text = shown ? PyUnicode_AsUTF8AndSize(shown, NULL) : NULL;
    tw_fail(TW_INVALID, "%s.%s is %s%s, which cannot hold %.100s", type->name, field->name,
            tw_kind_name(field->kind), form, text ? text : "that");
    Py_XDECREF(shown);
    return TW_INVALID;
}

/* The name of a member of a Python enum, whose number may not be the world's; otherwise NULL. */
static PyObject *label_of(PyObject *object) {
    PyObject *name = PyLong_CheckExact(object) ? NULL : PyObject_GetAttrString(object, "_name_");
    const char *text = name && PyUnicode_Check(name) ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    if (!text || strchr(text, '|')) { /* as that of several flags has */
        PyErr_Clear();
        Py_CLEAR(name);
    }
    return name;
}

tw_status twp_write_field(const tw_world *world, const tw_type *type, const tw_field *field,
                          PyObject *object, void *place) {
    tw_status status = TW_OK;
    PyObject *label = tw_field_enum(field) ? label_of(object) : NULL;
    bool fits = write_value(world, field, label ? label : object, place, &status);
    Py_XDECREF(label);
    if (!fits) {
        return refuse(type, field, object);
    }
    return twi_shows_as_text(field) ? twi_at(status, "%s.%s", type->name, field->name) : status;
}
