#include "importing.h"

#include "arrays.h"
#include "call.h"
#include "errors.h"
#include "table/import/overwrite.h"
#include "world.h"

#define IMPORT_CAPSULE "tickwood.import"

/* ---- Options ---- */

/* The strings live as long as the tuple. The caller frees the array, even after a failure. */
static bool read_names(PyObject *tuple, const char *const **names, size_t *count) {
    *count = (size_t)PyTuple_Size(tuple);
    const char **array = (const char **)PyMem_Calloc(*count, sizeof *array);
    *names = array;
    bool is_read = array || PyErr_NoMemory();
    for (size_t i = 0; is_read && i < *count; i++) {
        is_read = PyArg_Parse(PyTuple_GetItem(tuple, (Py_ssize_t)i), "s", &array[i]);
    }
    return is_read;
}

static tw_status read_character(const char *option, const char *text, char *character) {
    if (text && strlen(text) != 1) {
        return tw_fail(TW_INVALID, "%s is one ASCII character, not \"%.20s\"", option, text);
    }
    *character = text ? text[0] : 0;
    return TW_OK;
}

static tw_status read_options(PyObject *tuple, tw_import_options *o) {
    PyObject *map, *ignore, *with;
    const char *decimal, *delimiter;
    int dry_run, no_header, keep_last_row, add_nodes;
    uint64_t header_row;
    if (!PyArg_ParseTuple(tuple, "O!O!O!pzzzO&ppzzp", &PyTuple_Type, &map, &PyTuple_Type, &ignore,
                          &PyTuple_Type, &with, &dry_run, &decimal, &o->encoding, &delimiter,
                          twp_to_u64, &header_row, &no_header, &keep_last_row, &o->network, &o->key,
                          &add_nodes) ||
        !read_names(map, &o->map, &o->map_count) ||
        !read_names(ignore, &o->ignore, &o->ignore_count) ||
        !read_names(with, &o->with, &o->with_count)) {
        return TW_INVALID;
    }
    o->dry_run = dry_run;
    o->header_row = (uint32_t)Py_MIN(header_row, UINT32_MAX);
    o->no_header = no_header;
    o->keep_last_row = keep_last_row;
    o->add_nodes = add_nodes;
    TW_TRY(read_character("decimal", decimal, &o->decimal));
    return read_character("delimiter", delimiter, &o->delimiter);
}

/* An import that will be written over entities takes any value that `set` would. */
static tw_status create_import(const tw_world *world, PyObject *tuple, bool will_overwrite,
                               tw_import **import) {
    tw_import_options options = {.max_cell = will_overwrite ? SIZE_MAX : 0};
    tw_status status = read_options(tuple, &options);
    if (status == TW_OK) {
        status = twi_import_create_with_keywords(world, &options, import);
    }
    if (status == TW_OK && will_overwrite) {
        status = twi_import_prepare_overwrite(*import);
    }
    PyMem_Free((void *)options.map);
    PyMem_Free((void *)options.ignore);
    PyMem_Free((void *)options.with);
    return status;
}

/* ---- Reading a table ---- */

static tw_status feed_pieces(tw_import *import, PyObject *read) {
    tw_status status = TW_OK;
    for (Py_ssize_t size = 1; status == TW_OK && size > 0;) {
        char *bytes;
        PyObject *piece = PyObject_CallNoArgs(read);
        status = TW_INVALID;
        if (piece && PyBytes_AsStringAndSize(piece, &bytes, &size) == 0) {
            twp_call call = {.can_stop = true};
            status = TWP_UNLOCKED(call, tw_import_feed(import, bytes, (size_t)size));
        }
        Py_XDECREF(piece);
    }
    return status;
}

static tw_status find_stream(PyObject *capsule, struct ArrowArrayStream **stream) {
    *stream = PyCapsule_GetPointer(capsule, TWP_STREAM_CAPSULE);
    if (!*stream || !(*stream)->release) {
        tw_set_error(TW_INVALID, "the Arrow stream has been read already");
        return TW_INVALID;
    }
    return TW_OK;
}

/* `source` is a function that gives a file's pieces, arrays in a tuple, or a stream's capsule. */
static tw_status feed(tw_import *import, PyObject *source) {
    if (PyCallable_Check(source)) {
        return feed_pieces(import, source);
    }
    struct ArrowArrayStream own, *stream = &own;
    if (PyTuple_Check(source)) {
        TW_TRY(twp_stream_arrays(source, stream));
    } else {
        TW_TRY(find_stream(source, &stream));
    }
    twp_call call = {.can_stop = true};
    return TWP_UNLOCKED(call, tw_import_feed_arrow(import, stream));
}

static void free_import(PyObject *capsule) {
    tw_import *import = PyCapsule_GetPointer(capsule, IMPORT_CAPSULE);
    tw_import_destroy(&import);
}

/* To spawn_many and write, a column of an unknown component is something that was not found. */
static tw_status classify_refusal(const tw_world *world, const tw_import *import) {
    const char *header = import ? twi_import_unknown_header(import) : NULL;
    if (!header) {
        return TW_INVALID;
    }
    const char *bars = strstr(header, "__");
    size_t length = strcspn(header, ".");
    length = bars ? Py_MIN(length, (size_t)(bars - header)) : length;
    char component[TW_MAX_NAME + 1] = "";
    memcpy(component, header, length < sizeof component ? length : 0);
    return tw_find_type(world, component) ? TW_INVALID : TW_NOT_FOUND;
}

TWP_WORLD_METHOD(read_table) {
    PyObject *source, *options;
    int will_overwrite;
    if (!PyArg_ParseTuple(args, "OOp", &source, &options, &will_overwrite)) {
        return NULL;
    }
    tw_import *import = NULL;
    tw_status status = create_import(self->world, options, will_overwrite, &import);
    if (status == TW_OK) {
        status = feed(import, source);
    }
    if (status == TW_OK) {
        twp_call call = {.can_stop = true};
        status = TWP_UNLOCKED(call, tw_import_finish(import));
    }
    if (status == TW_INVALID && will_overwrite) {
        status = classify_refusal(self->world, import);
    }
    PyObject *capsule =
        status == TW_OK ? PyCapsule_New(import, IMPORT_CAPSULE, free_import) : twp_raise(status);
    if (!capsule) {
        tw_import_destroy(&import);
    }
    return capsule;
}

static PyObject *list_names(const struct ArrowSchema *schema) {
    PyObject *names = PyList_New((Py_ssize_t)schema->n_children);
    for (Py_ssize_t i = 0; names && i < schema->n_children; i++) {
        const char *name = schema->children[i]->name;
        PyObject *text = PyUnicode_FromString(name ? name : "");
        if (!text || PyList_SetItem(names, i, text) != 0) {
            Py_CLEAR(names);
        }
    }
    return names;
}

/* A stream that has no schema has no names, and the importer will say what is wrong with it. */
static PyObject *column_names_method(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule;
    struct ArrowArrayStream *stream;
    struct ArrowSchema schema;
    tw_status status =
        PyArg_ParseTuple(args, "O", &capsule) ? find_stream(capsule, &stream) : TW_INVALID;
    if (status != TW_OK) {
        return twp_raise(status);
    }
    if (stream->get_schema(stream, &schema) != 0) {
        return PyList_New(0);
    }
    PyObject *names = list_names(&schema);
    schema.release(&schema);
    return names;
}

static bool is_plain_item(PyObject *item) {
    return PyFloat_CheckExact(item) || PyLong_CheckExact(item) || PyUnicode_CheckExact(item) ||
           item == Py_None || PyBool_Check(item);
}

/* Whether a list or a tuple holds only None, Python's own numbers and text, and rows of those. */
static bool holds_plain_items(PyObject *items, bool may_nest) {
    bool is_list = PyList_CheckExact(items);
    if (!is_list && !PyTuple_CheckExact(items)) {
        return false;
    }
    for (Py_ssize_t i = 0, count = PyObject_Size(items); i < count; i++) {
        PyObject *item = is_list ? PyList_GetItem(items, i) : PyTuple_GetItem(items, i);
        if (!is_plain_item(item) && !(may_nest && holds_plain_items(item, false))) {
            return false;
        }
    }
    return true;
}

static PyObject *is_plain_method(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *items;
    return PyArg_ParseTuple(args, "O", &items) ? PyBool_FromLong(holds_plain_items(items, true))
                                               : NULL;
}

/* ---- Using it ---- */

static int to_import(PyObject *capsule, void *import) {
    return (*(tw_import **)import = PyCapsule_GetPointer(capsule, IMPORT_CAPSULE)) != NULL;
}

static PyObject *import_report_method(PyObject *Py_UNUSED(module), PyObject *args) {
    tw_import *import;
    tw_bytes json = {0};
    return PyArg_ParseTuple(args, "O&", to_import, &import)
               ? twp_bytes(tw_import_report(import, &json), &json)
               : NULL;
}

TWP_WORLD_METHOD(apply_import) {
    tw_import *import;
    return PyArg_ParseTuple(args, "O&", to_import, &import)
               ? twp_none(tw_import_apply(import, self->world))
               : NULL;
}

TWP_WORLD_METHOD(overwrite) {
    tw_import *import;
    Py_buffer handles;
    if (!PyArg_ParseTuple(args, "O&y*", to_import, &import, &handles)) {
        return NULL;
    }
    tw_status status = twi_import_overwrite(import, self->world, handles.buf,
                                            (size_t)handles.len / sizeof(tw_entity));
    PyBuffer_Release(&handles);
    return twp_none(status);
}

PyMethodDef twp_import_methods[] = {
    TWP_METHOD(read_table), TWP_METHOD(apply_import), TWP_METHOD(overwrite), {0}};

PyMethodDef twp_import_functions[] = {
    TWP_METHOD(column_names), TWP_METHOD(is_plain), TWP_METHOD(import_report), {0}};
