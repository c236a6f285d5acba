#include "entities.h"

#include "ecs/types/member.h"
#include "ecs/types/migration.h"
#include "ecs/types/upgrade.h"
#include "errors.h"
#include "expr/cells/layers.h"
#include "expr/recompile.h"
#include "values.h"
#include "world.h"

/* ---- Reading ---- */

PyObject *twp_read_value(const tw_type *type, const char *data) {
    PyObject *fields = PyTuple_New(type->field_count);
    for (uint32_t i = 0; fields && i < type->field_count; i++) {
        PyObject *field = twp_read_field(&type->fields[i], data + type->fields[i].offset);
        if (!field || PyTuple_SetItem(fields, i, field) != 0) {
            Py_CLEAR(fields);
        }
    }
    return fields;
}

/* Making objects can run finalizers, which may change the world: the collector waits. */
static PyObject *read_steadily(const tw_type *type, const void *data) {
    int was_collecting = PyGC_Disable();
    PyObject *fields = twp_read_value(type, data);
    if (was_collecting) {
        PyGC_Enable();
    }
    return fields;
}

static tw_status parse_target(const tw_world *world, PyObject *args, tw_entity *entity,
                              const tw_type **type) {
    PyObject *key;
    return PyArg_ParseTuple(args, "O&O", twp_to_u64, entity, &key) ? twp_find_type(world, key, type)
                                                                   : TW_INVALID;
}

tw_status twp_expect_component(const tw_world *world, tw_entity entity, const tw_type *type) {
    if (tw_has_key(world, entity, type->key)) {
        return TW_OK;
    }
    unsigned long long number = entity;
    return tw_alive(world, entity)
               ? tw_fail(TW_NOT_FOUND, "entity %llu has no %s", number, type->name)
               : tw_fail(TW_NOT_FOUND, "entity %llu is not alive", number);
}

TWP_WORLD_METHOD(get) {
    tw_entity entity;
    const tw_type *type;
    tw_status status = parse_target(self->world, args, &entity, &type);
    status = status == TW_OK ? twp_expect_component(self->world, entity, type) : status;
    return status == TW_OK ? read_steadily(type, tw_get_key(self->world, entity, type->key))
                           : twp_raise(status);
}

TWP_WORLD_METHOD(has) {
    tw_entity entity;
    const tw_type *type;
    tw_status status = parse_target(self->world, args, &entity, &type);
    return status == TW_OK ? PyBool_FromLong(tw_has_key(self->world, entity, type->key))
                           : twp_raise(status);
}

TWP_WORLD_METHOD(alive) {
    tw_entity entity;
    return PyArg_ParseTuple(args, "O&", twp_to_u64, &entity)
               ? PyBool_FromLong(tw_alive(self->world, entity))
               : NULL;
}

static tw_status parse_type(const tw_world *world, PyObject *args, const tw_type **type) {
    PyObject *key;
    return PyArg_ParseTuple(args, "O", &key) ? twp_find_type(world, key, type) : TW_INVALID;
}

TWP_WORLD_METHOD(resource) {
    const tw_type *type;
    tw_status status = parse_type(self->world, args, &type);
    if (status != TW_OK) {
        return twp_raise(status);
    }
    const void *data = tw_resource_key(self->world, type->key);
    return data ? read_steadily(type, data)
                : twp_raise(tw_fail(TW_NOT_FOUND, "the world has no resource %s", type->name));
}

TWP_WORLD_METHOD(has_resource) {
    const tw_type *type;
    tw_status status = parse_type(self->world, args, &type);
    return status == TW_OK ? PyBool_FromLong(tw_resource_key(self->world, type->key) != NULL)
                           : twp_raise(status);
}

TWP_WORLD_METHOD(is_sparse) {
    const tw_type *type;
    tw_status status = parse_type(self->world, args, &type);
    return status == TW_OK ? PyBool_FromLong(type->storage == TW_SPARSE) : twp_raise(status);
}

static PyObject *read_defaults(const tw_type *type) {
    void *data = PyMem_Malloc(type->size);
    if (!data) {
        return PyErr_NoMemory();
    }
    if (type->size > 0) {
        tw_read_defaults(type, data);
    }
    PyObject *fields = twp_read_value(type, data);
    PyMem_Free(data);
    return fields;
}

/* The world's defaults for a declared type, and the declaration's own. */
TWP_WORLD_METHOD(defaults) {
    const tw_type *type;
    tw_status status = parse_type(self->world, args, &type);
    if (status != TW_OK) {
        return twp_raise(status);
    }
    const tw_type *declared = twp_declared_type(PyTuple_GetItem(args, 0));
    PyObject *known = read_defaults(type);
    return known ? Py_BuildValue("NN", known, read_defaults(declared ? declared : type)) : NULL;
}

static PyObject *read_labels(const tw_field *field) {
    const tw_enum *labels = tw_field_enum(field);
    PyObject *numbers = PyDict_New();
    for (size_t i = 0; numbers && labels && i < labels->label_count; i++) {
        int64_t value = labels->labels[i].value;
        PyObject *number = field->kind == TW_U64 ? PyLong_FromUnsignedLongLong((uint64_t)value)
                                                 : PyLong_FromLongLong(value);
        if (!number || PyDict_SetItemString(numbers, labels->labels[i].name, number) != 0) {
            Py_CLEAR(numbers);
        }
        Py_XDECREF(number);
    }
    return numbers;
}

/* (name, size, [(name, kind, length or -1 for a list, offset, {label: number})]) */
TWP_WORLD_METHOD(layout) {
    const tw_type *type;
    tw_status status = parse_type(self->world, args, &type);
    PyObject *fields = status == TW_OK ? PyList_New(type->field_count) : twp_raise(status);
    for (uint32_t i = 0; fields && i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        int length = field->form == TW_ARRAY ? (int)field->length : -(field->form == TW_LIST);
        PyObject *row = Py_BuildValue("ssiIN", field->name, tw_kind_name(field->kind), length,
                                      field->offset, read_labels(field));
        if (!row || PyList_SetItem(fields, i, row) != 0) {
            Py_CLEAR(fields);
        }
    }
    return fields ? Py_BuildValue("sIN", type->name, type->size, fields) : NULL;
}

/* ---- Writing ---- */

typedef enum operation { SPAWN, ADD, SET, SET_RESOURCE } operation;

typedef struct change {
    tw_world *world;
    operation operation;
    tw_entity entity;
    tw_value *values; /* each owns its data */
    size_t count;
} change;

typedef struct filling {
    const tw_world *world;
    const tw_type *type;
    char *data;
} filling;

static tw_status write_member(const filling *f, const twi_type_member *member, PyObject *object);

/* A key names a member, or by a path with dots, a leaf further in. */
static tw_status write_key(const filling *f, const twi_type_member *parent, const char *name,
                           PyObject *object) {
    const tw_field *field = parent->depth == 0 ? tw_find_field(f->type, name) : NULL;
    twi_type_member member;
    if (!field && twi_find_member_named(parent, name, &member)) {
        return write_member(f, &member, object);
    }
    if (!field) {
        char path[4 * TW_MAX_NAME];
        snprintf(path, sizeof path, "%.*s%s", (int)parent->depth,
                 parent->depth > 0 ? parent->first->name : "", name);
        TW_TRY(twp_find_field(f->type, path, &field));
    }
    return twp_write_field(f->world, f->type, field, object, f->data + field->offset);
}

static tw_status write_keys(const filling *f, const twi_type_member *parent, PyObject *fields) {
    PyObject *key, *object;
    for (Py_ssize_t place = 0, size; PyDict_Next(fields, &place, &key, &object);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, &size);
        if (!name || strlen(name) != (size_t)size) {
            PyErr_Clear();
            (void)PyArg_Parse(key, "s", &name); /* which is slow, but says what is wrong */
            return TW_INVALID;
        }
        TW_TRY(write_key(f, parent, name, object));
    }
    return TW_OK;
}

static tw_status write_items(const filling *f, const twi_type_member *array, PyObject *object) {
    size_t count = twi_member_count(array);
    PyObject *items =
        PyList_Check(object) || PyTuple_Check(object) ? PySequence_Tuple(object) : NULL;
    tw_status status = TW_OK;
    if (!items || (size_t)PyTuple_Size(items) != count) {
        char path[TW_MAX_NAME + 1];
        status = tw_fail(TW_INVALID, "%s.%s must be a list of %zu items", f->type->name,
                         twi_member_path(array, path), count);
    }
    Py_ssize_t i = 0;
    for (twi_type_member item = {0}; status == TW_OK && twi_next_member(array, &item); i++) {
        status = write_member(f, &item, PyTuple_GetItem(items, i));
    }
    Py_XDECREF(items);
    return status;
}

static tw_status write_member(const filling *f, const twi_type_member *member, PyObject *object) {
    if (twi_member_is_leaf(member)) {
        return twp_write_field(f->world, f->type, member->first, object,
                               f->data + member->first->offset);
    }
    if (PyDict_Check(object)) {
        return write_keys(f, member, object);
    }
    if (twi_member_is_array(member)) {
        return write_items(f, member, object);
    }
    char path[TW_MAX_NAME + 1];
    return tw_fail(TW_INVALID, "%s.%s must be a dataclass or a dictionary", f->type->name,
                   twi_member_path(member, path));
}

static tw_status write_fields(const tw_world *world, const tw_type *type, PyObject *fields,
                              char *data) {
    twi_type_member whole = twi_whole_type(type);
    return write_keys(&(filling){world, type, data}, &whole, fields);
}

/* What the fields that are left out keep; NULL for the defaults. */
static const void *present_value(const change *c, const tw_type *type) {
    return c->operation == SET            ? tw_get_key(c->world, c->entity, type->key)
           : c->operation == SET_RESOURCE ? tw_resource_key(c->world, type->key)
                                          : NULL;
}

static tw_status make_value(const change *c, PyObject *pair, tw_value *value) {
    PyObject *key, *fields;
    const tw_type *type;
    if (!PyArg_ParseTuple(pair, "OO!", &key, &PyDict_Type, &fields)) {
        return TW_INVALID;
    }
    TW_TRY(twp_find_writable_type(c->world, key, &type));
    if (c->operation == SET) {
        TW_TRY(twp_expect_component(c->world, c->entity, type));
    }
    TW_TRY(tw_define(c->world, type, &type));
    char *data = type->size > 0 ? PyMem_Malloc(type->size) : NULL;
    *value = (tw_value){type->key, type, data};
    if (type->size > 0 && !data) {
        return tw_set_error(TW_NO_MEMORY, NULL);
    }
    const void *present = present_value(c, type);
    if (data && present) {
        memcpy(data, present, type->size);
    } else if (data) {
        tw_read_defaults(type, data);
    }
    PyObject *copy = PyDict_Copy(fields); /* since converting a value can run any code */
    tw_status status = copy ? write_fields(c->world, type, copy, data) : TW_NO_MEMORY;
    Py_XDECREF(copy);
    return status;
}

static tw_status carry_out(change *c, PyObject *pairs, Py_buffer *spawned) {
    for (size_t i = 0; i < c->count; i++) {
        TW_TRY(make_value(c, PyTuple_GetItem(pairs, (Py_ssize_t)i), &c->values[i]));
    }
    switch (c->operation) {
    case ADD:
        return tw_add_values(c->world, c->entity, c->values, c->count);
    case SET:
        return tw_set_values(c->world, c->entity, c->values, c->count);
    case SET_RESOURCE:
        return tw_set_resource_values(c->world, c->values, c->count);
    default:
        return spawned ? tw_spawn_copies(c->world, (size_t)spawned->len / sizeof(tw_entity),
                                         spawned->buf, c->values, c->count)
                       : tw_spawn_values(c->world, &c->entity, c->values, c->count);
    }
}

static tw_status write_values(change *c, PyObject *sequence, Py_buffer *spawned) {
    PyObject *pairs = PySequence_Tuple(sequence);
    if (!pairs) {
        return TW_INVALID;
    }
    c->count = (size_t)PyTuple_Size(pairs);
    c->values = PyMem_Calloc(c->count, sizeof *c->values);
    tw_status status = c->values ? carry_out(c, pairs, spawned) : tw_set_error(TW_NO_MEMORY, NULL);
    for (size_t i = 0; c->values && i < c->count; i++) {
        PyMem_Free((void *)c->values[i].data);
    }
    PyMem_Free(c->values);
    Py_DECREF(pairs);
    return status;
}

TWP_WORLD_METHOD(spawn) {
    change c = {.world = self->world, .operation = SPAWN};
    tw_status status = write_values(&c, args, NULL);
    return status == TW_OK ? PyLong_FromUnsignedLongLong(c.entity) : twp_raise(status);
}

/* Spawns one entity for each place in an array of handles. */
TWP_WORLD_METHOD(spawn_copies) {
    PyObject *pairs;
    Py_buffer spawned;
    if (!PyArg_ParseTuple(args, "w*O", &spawned, &pairs)) {
        return NULL;
    }
    tw_status status =
        write_values(&(change){.world = self->world, .operation = SPAWN}, pairs, &spawned);
    PyBuffer_Release(&spawned);
    return twp_none(status);
}

static PyObject *change_entity(twp_world *self, PyObject *args, operation what) {
    change c = {.world = self->world, .operation = what};
    PyObject *pairs;
    return PyArg_ParseTuple(args, "O&O", twp_to_u64, &c.entity, &pairs)
               ? twp_none(write_values(&c, pairs, NULL))
               : NULL;
}

TWP_WORLD_METHOD(add) {
    return change_entity(self, args, ADD);
}

TWP_WORLD_METHOD(set) {
    return change_entity(self, args, SET);
}

TWP_WORLD_METHOD(set_resource) {
    change c = {.world = self->world, .operation = SET_RESOURCE};
    return twp_none(write_values(&c, args, NULL));
}

TWP_WORLD_METHOD(remove) {
    tw_entity entity;
    const tw_type *type;
    tw_status status = parse_target(self->world, args, &entity, &type);
    return twp_none(status == TW_OK ? tw_remove_key(self->world, entity, type->key) : status);
}

TWP_WORLD_METHOD(remove_resource) {
    PyObject *key;
    const tw_type *type;
    tw_status status = PyArg_ParseTuple(args, "O", &key)
                           ? twp_find_writable_type(self->world, key, &type)
                           : TW_INVALID;
    return twp_none(status == TW_OK ? tw_remove_resource_key(self->world, type->key) : status);
}

TWP_WORLD_METHOD(despawn) {
    tw_entity entity;
    return PyArg_ParseTuple(args, "O&", twp_to_u64, &entity)
               ? twp_none(tw_despawn(self->world, entity))
               : NULL;
}

TWP_WORLD_METHOD(define) {
    const tw_type *type;
    tw_status status = parse_type(self->world, args, &type);
    return twp_none(status == TW_OK ? tw_define(self->world, type, NULL) : status);
}

static tw_status upgrade_type(twp_world *self, PyObject *key, const tw_migration *migrations) {
    const tw_type *newer = twp_declared_type(key), *older;
    if (!newer) {
        return tw_set_error(TW_INVALID, "only a class can change a component");
    }
    if (self->calls > 1) {
        return tw_fail(TW_BUSY, "cannot change the fields of %s during a run; define it first",
                       newer->name);
    }
    PyObject *name = PyUnicode_FromString(newer->name);
    tw_status status = name ? twp_find_writable_type(self->world, name, &older) : TW_NO_MEMORY;
    Py_XDECREF(name);
    TW_TRY(status);
    if (twi_is_of_cells(self->world, older)) {
        return tw_fail(TW_READ_ONLY, "%s belongs to the model's grid", older->name);
    }
    TW_TRY(twi_check_closed(self->world, "change a component"));
    TW_TRY(twi_check_migrations(migrations));
    uint64_t schema = tw_schema_hash(self->world);
    TW_TRY(twi_upgrade(self->world, older, newer, migrations));
    return twi_recompile_rules(self->world, schema);
}

/* upgrade(type, ((component, field, its new name or None), ...)) */
TWP_WORLD_METHOD(upgrade) {
    PyObject *key, *moves;
    if (!PyArg_ParseTuple(args, "OO!", &key, &PyTuple_Type, &moves)) {
        return NULL;
    }
    Py_ssize_t count = PyTuple_Size(moves);
    tw_migration *migrations = PyMem_Calloc((size_t)count + 1, sizeof *migrations);
    tw_status status = migrations ? TW_OK : tw_set_error(TW_NO_MEMORY, NULL);
    for (Py_ssize_t i = 0; status == TW_OK && i < count; i++) {
        tw_migration *each = &migrations[i];
        if (!PyArg_ParseTuple(PyTuple_GetItem(moves, i), "ssz", &each->type, &each->field,
                              &each->to)) {
            status = TW_INVALID;
        }
    }
    if (status == TW_OK) {
        status = upgrade_type(self, key, migrations);
    }
    PyMem_Free(migrations);
    return twp_none(status);
}

PyMethodDef twp_entity_methods[] = {TWP_METHOD(get),
                                    TWP_METHOD(has),
                                    TWP_METHOD(alive),
                                    TWP_METHOD(resource),
                                    TWP_METHOD(layout),
                                    TWP_METHOD(spawn),
                                    TWP_METHOD(spawn_copies),
                                    TWP_METHOD(add),
                                    TWP_METHOD(set),
                                    TWP_METHOD(set_resource),
                                    TWP_METHOD(remove),
                                    TWP_METHOD(remove_resource),
                                    TWP_METHOD(despawn),
                                    TWP_METHOD(define),
                                    TWP_METHOD(has_resource),
                                    TWP_METHOD(defaults),
                                    TWP_METHOD(is_sparse),
                                    TWP_METHOD(upgrade),
                                    {0}};
