#include "columns.h"

#include "call.h"
#include "ecs/query/match.h"
#include "ecs/storage/sparse.h"
#include "entities.h"
#include "errors.h"
#include "module.h"
#include "values.h"
#include "world.h"

/* ---- Finding entities ---- */

static tw_status add_terms(const tw_world *world, PyObject *keys, tw_match match, tw_query *query) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(keys); i++) {
        const tw_type *type;
        TW_TRY(twp_find_type(world, PyTuple_GetItem(keys, i), &type));
        TW_TRY(tw_query_add(query, type, match, TW_FILTER));
    }
    return TW_OK;
}

static tw_status parse_query(const tw_world *world, PyObject *args, tw_query *query,
                             const char **where) {
    PyObject *all, *any, *none;
    if (!PyArg_ParseTuple(args, "O!O!O!|z", &PyTuple_Type, &all, &PyTuple_Type, &any, &PyTuple_Type,
                          &none, where)) {
        return TW_INVALID;
    }
    TW_TRY(add_terms(world, all, TW_ALL, query));
    TW_TRY(add_terms(world, any, TW_ANY, query));
    TW_TRY(add_terms(world, none, TW_NONE, query));
    bool takes_all = query->term_count == 0 && !*where;
    return takes_all ? twi_include_dormant(query) : TW_OK;
}

static PyObject *select_where(const tw_world *world, const tw_query *query, const char *where) {
    tw_expr *filter = NULL;
    tw_bytes entities = {0};
    tw_status status = tw_model_compile(world, where, TW_EXPR_FILTER, &filter);
    if (status == TW_OK) {
        twp_call call = {.can_stop = true};
        status = TWP_UNLOCKED(call, tw_expr_select(filter, world, query, &entities));
    }
    tw_expr_destroy(&filter);
    return twp_bytes(status, &entities);
}

static PyObject *select_all(const tw_world *world, const tw_query *query) {
    size_t count;
    tw_status status = tw_count(world, query, &count);
    PyObject *bytes = status == TW_OK
                          ? PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(tw_entity)))
                          : NULL;
    if (bytes) {
        status =
            tw_list_entities(world, query, (tw_entity *)PyBytes_AsString(bytes), count, &count);
    }
    if (status != TW_OK) {
        Py_XDECREF(bytes);
        return twp_raise(status);
    }
    return bytes;
}

TWP_WORLD_METHOD(select) {
    tw_query query = {0};
    const char *where = NULL;
    tw_status status = parse_query(self->world, args, &query, &where);
    if (status != TW_OK) {
        return twp_raise(status);
    }
    return where ? select_where(self->world, &query, where) : select_all(self->world, &query);
}

TWP_WORLD_METHOD(count) {
    tw_query query = {0};
    const char *where = NULL;
    size_t matches = 0;
    tw_status status = parse_query(self->world, args, &query, &where);
    status = status == TW_OK ? tw_count(self->world, &query, &matches) : status;
    return status == TW_OK ? PyLong_FromSize_t(matches) : twp_raise(status);
}

/* ---- Runs of rows ---- */

typedef struct rows {
    tw_world *world;
    const tw_type *type;
    const tw_field *field;
    const tw_entity *entities;
    size_t count;
} rows;

/* The archetype that has the entity's value, or the sparse set; NULL if there is none. */
static const tw_archetype *find_row(const rows *r, tw_entity entity, size_t *row) {
    if (!r->type || r->type->storage != TW_SPARSE) {
        return tw_archetype_of(r->world, entity, row);
    }
    const twi_sparse_set *set = twi_find_sparse(&r->world->state, r->type->key);
    uint32_t place = twi_place_in(&r->world->state, set, entity);
    *row = place - 1;
    return place != 0 ? set->rows : NULL;
}

/* How many of the entities from `first` on follow each other in one chunk; at least 1. */
static size_t run_length(const rows *r, size_t first) {
    const tw_entity *wanted = r->entities + first;
    size_t row;
    const tw_archetype *archetype = find_row(r, *wanted, &row);
    if (!archetype || (r->type && r->type->storage == TW_STABLE)) {
        return 1;
    }
    size_t full = tw_archetype_chunk_rows(archetype);
    size_t most = Py_MIN(full - row % full, tw_archetype_rows(archetype) - row);
    most = Py_MIN(most, r->count - first);
    const tw_entity *stored = tw_archetype_entities(archetype, row / full) + row % full;
    if (memcmp(stored, wanted, most * sizeof *wanted) == 0) {
        return most;
    }
    size_t length = 1;
    while (length < most && stored[length] == wanted[length]) {
        length++;
    }
    return length;
}

/* Takes (entities, type, field, extra), of which only the first is needed. */
static PyObject *with_rows(twp_world *self, PyObject *args,
                           PyObject *(*act)(const rows *r, PyObject *extra)) {
    Py_buffer handles;
    PyObject *key = NULL, *extra = Py_None;
    const char *field = NULL;
    if (!PyArg_ParseTuple(args, "y*|OsO", &handles, &key, &field, &extra)) {
        return NULL;
    }
    rows r = {self->world, .entities = handles.buf,
              .count = (size_t)handles.len / sizeof(tw_entity)};
    tw_status status = key ? twp_find_type(r.world, key, &r.type) : TW_OK;
    status = status == TW_OK && field ? twp_find_field(r.type, field, &r.field) : status;
    PyObject *result = status == TW_OK ? act(&r, extra) : twp_raise(status);
    PyBuffer_Release(&handles);
    return result;
}

static PyObject *list_runs(const rows *r, PyObject *Py_UNUSED(extra)) {
    PyObject *ends = PyList_New(0);
    for (size_t at = 0; ends && at < r->count;) {
        at += run_length(r, at);
        PyObject *end = PyLong_FromSize_t(at);
        if (!end || PyList_Append(ends, end) != 0) {
            Py_CLEAR(ends);
        }
        Py_XDECREF(end);
    }
    return ends;
}

TWP_WORLD_METHOD(run_ends) {
    return with_rows(self, args, list_runs);
}

/* ---- Reading without a copy ---- */

/* The snapshot keeps the memory alive, and makes every world copy it before a write. */
typedef struct block {
    PyObject base;
    tw_world *snapshot;
    const void *data;
    size_t size;
} block;

static PyTypeObject *block_class;

static int lend_block(PyObject *object, Py_buffer *view, int flags) {
    const block *self = (block *)object;
    return PyBuffer_FillInfo(view, object, (void *)self->data, (Py_ssize_t)self->size, 1, flags);
}

static void free_block(PyObject *self) {
    tw_destroy(&((block *)self)->snapshot);
    PyObject_Free(self);
    Py_DECREF((PyObject *)block_class);
}

bool twp_add_block_class(PyObject *module) {
    static PyType_Slot slots[] = {{Py_bf_getbuffer, lend_block}, {Py_tp_dealloc, free_block}, {0}};
    static PyType_Spec spec = {.name = "tickwood._engine.Block",
                               .basicsize = sizeof(block),
                               .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                               .slots = slots};
    block_class = twp_add_class(module, &spec);
    return block_class != NULL;
}

static PyObject *make_block(const rows *r, PyObject *Py_UNUSED(extra)) {
    if (!r->type || r->count == 0 || run_length(r, 0) < r->count ||
        !tw_get_key(r->world, r->entities[0], r->type->key)) {
        return Py_NewRef(Py_None);
    }
    block *made = (block *)PyType_GenericAlloc(block_class, 0);
    tw_status status = made ? tw_snapshot(r->world, &made->snapshot) : TW_NO_MEMORY;
    if (status != TW_OK) {
        Py_XDECREF((PyObject *)made);
        return twp_raise(status);
    }
    made->data = tw_get_key(made->snapshot, r->entities[0], r->type->key);
    made->size = r->count * r->type->size;
    return &made->base;
}

TWP_WORLD_METHOD(view) {
    return with_rows(self, args, make_block);
}

/* ---- Copying out ---- */

static bool holds_objects(const tw_field *field) {
    return field->kind == TW_TEXT || field->kind == TW_CHAR || field->form == TW_LIST;
}

static tw_status gather(const rows *r, char *packed) {
    for (size_t at = 0, length; at < r->count; at += length) {
        length = run_length(r, at);
        TW_TRY(twp_expect_component(r->world, r->entities[at], r->type));
        tw_gather_field(r->type, r->field, tw_get_key(r->world, r->entities[at], r->type->key),
                        length, packed + at * tw_field_size(r->field));
    }
    return TW_OK;
}

static tw_status gather_objects(const rows *r, PyObject *list) {
    for (size_t i = 0; i < r->count; i++) {
        TW_TRY(twp_expect_component(r->world, r->entities[i], r->type));
        const char *value = tw_get_key(r->world, r->entities[i], r->type->key);
        PyObject *object = twp_read_field(r->field, value + r->field->offset);
        if (!object || PyList_SetItem(list, (Py_ssize_t)i, object) != 0) {
            return TW_NO_MEMORY;
        }
    }
    return TW_OK;
}

static tw_status check_list(const rows *r, PyObject *list) {
    return r->field && (size_t)PyList_Size(list) == r->count
               ? TW_OK
               : tw_set_error(TW_INVALID, "a column needs a field, and a value for each entity");
}

/* Text and lists are pointers, so they never pass as bytes. */
static tw_status open_packed(const rows *r, PyObject *array, int flags, Py_buffer *packed) {
    if (PyObject_GetBuffer(array, packed, flags) != 0) {
        return TW_INVALID;
    }
    if (r->field && !holds_objects(r->field) &&
        (size_t)packed->len == r->count * tw_field_size(r->field)) {
        return TW_OK;
    }
    PyBuffer_Release(packed);
    return tw_set_error(TW_INVALID, "a column needs a field, and a number for each entity");
}

static PyObject *read_into(const rows *r, PyObject *column) {
    if (PyList_Check(column)) {
        tw_status status = check_list(r, column);
        return twp_none(status == TW_OK ? gather_objects(r, column) : status);
    }
    Py_buffer packed;
    tw_status status = open_packed(r, column, PyBUF_WRITABLE, &packed);
    if (status == TW_OK) {
        status = gather(r, packed.buf);
        PyBuffer_Release(&packed);
    }
    return twp_none(status);
}

/* Fills an array or a list. Only a snapshot is sure to stand still while objects are made. */
TWP_WORLD_METHOD(read_column) {
    return tw_is_snapshot(self->world)
               ? with_rows(self, args, read_into)
               : twp_raise(tw_set_error(TW_INVALID, "columns are read from a snapshot"));
}

/* ---- Copying in. Entities that have died or lost the component are passed over ---- */

static tw_status check_items(const rows *r, const Py_buffer *packed) {
    uint64_t excess = 0;
    const uint8_t *bytes = packed->buf;
    for (Py_ssize_t i = 0; r->field->kind == TW_BOOL && i < packed->len; i++) {
        excess |= bytes[i] >> 1;
    }
    for (Py_ssize_t i = 0; r->field->kind == TW_ENTITY && i < packed->len; i += sizeof(tw_entity)) {
        tw_entity entity;
        memcpy(&entity, bytes + i, sizeof entity);
        excess |= entity >> TWP_ENTITY_BITS;
    }
    return excess ? tw_fail(TW_INVALID, "%s.%s was given a value that is no %s", r->type->name,
                            r->field->name, tw_kind_name(r->field->kind))
                  : TW_OK;
}

static tw_status store_run(const rows *r, size_t first, size_t length, const void *packed) {
    if (!tw_has_key(r->world, r->entities[first], r->type->key)) {
        return TW_OK;
    }
    void *values = tw_get_mut_key(r->world, r->entities[first], r->type->key);
    if (!values) {
        return TW_READ_ONLY;
    }
    tw_scatter_field(r->type, r->field, values, length, packed);
    return TW_OK;
}

static tw_status scatter(const rows *r, const Py_buffer *packed) {
    TW_TRY(check_items(r, packed));
    for (size_t at = 0, length; at < r->count; at += length) {
        length = run_length(r, at);
        TW_TRY(store_run(r, at, length, (char *)packed->buf + at * tw_field_size(r->field)));
    }
    return TW_OK;
}

/* None leaves a value as it is. */
static tw_status scatter_objects(const rows *r, PyObject *list) {
    TW_TRY(check_list(r, list));
    void *value = PyMem_Malloc(tw_field_size(r->field));
    tw_status status = value ? TW_OK : tw_set_error(TW_NO_MEMORY, NULL);
    for (size_t i = 0; status == TW_OK && i < r->count; i++) {
        PyObject *object = Py_XNewRef(PyList_GetItem(list, (Py_ssize_t)i));
        if (object != Py_None) {
            status =
                object ? twp_write_field(r->world, r->type, r->field, object, value) : TW_INVALID;
            status = status == TW_OK ? store_run(r, i, 1, value)
                                     : tw_fail(status, "row %zu: %s", i, tw_error());
        }
        Py_XDECREF(object);
    }
    PyMem_Free(value);
    return status;
}

static PyObject *write_from(const rows *r, PyObject *column) {
    if (PyList_Check(column)) {
        return twp_none(scatter_objects(r, column));
    }
    Py_buffer packed;
    tw_status status = open_packed(r, column, PyBUF_SIMPLE, &packed);
    if (status == TW_OK) {
        status = scatter(r, &packed);
        PyBuffer_Release(&packed);
    }
    return twp_none(status);
}

TWP_WORLD_METHOD(write_column) {
    return with_rows(self, args, write_from);
}

PyMethodDef twp_column_methods[] = {TWP_METHOD(select),
                                    TWP_METHOD(count),
                                    TWP_METHOD(run_ends),
                                    TWP_METHOD(view),
                                    TWP_METHOD(read_column),
                                    TWP_METHOD(write_column),
                                    {0}};
