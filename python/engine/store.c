#include "store.h"

#include <stdatomic.h>
#include <unistd.h>

#include "answers.h"
#include "buckets.h"
#include "call.h"
#include "disk.h"
#include "errors.h"
#include "module.h"
#include "packs.h"
#include "reports.h"
#include "world.h"

/* ---- Sharing a store with Arrow streams, which read on any thread and without the GIL ---- */

enum { CLOSED = -1 };

typedef struct shared {
    tw_store *store;
    atomic_int references;
    atomic_int users; /* calls under way, or CLOSED */
    pid_t process;    /* a forked child has no writer thread */
} shared;

static tw_status enter(shared *s) {
    if (s->process != getpid()) {
        return tw_set_error(TW_BUSY, "the store belongs to the process that opened it");
    }
    int users = s->users;
    while (users != CLOSED && !atomic_compare_exchange_weak(&s->users, &users, users + 1)) {
    }
    return users == CLOSED ? tw_set_error(TW_INVALID, "the store is closed") : TW_OK;
}

static tw_status close_shared(shared *s) {
    int users = 0;
    if (atomic_compare_exchange_strong(&s->users, &users, CLOSED)) {
        return s->process == getpid() ? tw_store_close(&s->store) : TW_OK;
    }
    return users == CLOSED ? TW_OK : tw_set_error(TW_BUSY, "cannot close a store that is in use");
}

static void release_shared(shared *s) {
    if (--s->references == 0) {
        (void)close_shared(s);
        free(s);
    }
}

/* A stored source, which keeps the store open during each call. */
typedef struct reader {
    shared *shared;
    tw_source inner;
    PyObject *code;  /* a World, whose processors run the ticks that were not stored */
    bool needs_code; /* until it does, reading never waits for the GIL */
} reader;

static tw_status leave(const reader *r, tw_status status) {
    r->shared->users--;
    return status;
}

static tw_status read_tick(void *user, int64_t tick, tw_world **snapshot) {
    reader *r = user;
    TW_TRY(enter(r->shared));
    tw_status status = TW_OK;
    if (!r->needs_code) {
        status = r->inner.read(r->inner.user, tick, snapshot);
        r->needs_code = status == TW_UNSUPPORTED;
    }
    if (r->needs_code) {
        status = twp_read_with_code(&r->inner, tick, r->code, snapshot);
    }
    return leave(r, status);
}

static tw_status skip_dropped(void *user, int64_t *tick) {
    const reader *r = user;
    TW_TRY(enter(r->shared));
    return leave(r, r->inner.skip(r->inner.user, tick));
}

static tw_status narrow_reader(void *user, tw_entity entity, const char *columns) {
    const reader *r = user;
    return r->inner.narrow(r->inner.user, entity, columns);
}

static void release_reader(void *user) {
    reader *r = user;
    tw_source_release(&r->inner);
    release_shared(r->shared);
    twp_release_anywhere(r->code);
    free(r);
}

/* ---- The object ---- */

typedef struct store_object {
    PyObject base;
    shared *shared;
} store_object;

static tw_status bind_world(tw_world *world, const char *Py_UNUSED(id), void *Py_UNUSED(user)) {
    return twp_set_host(world);
}

static PyObject *new_store(PyTypeObject *class, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    const char *folder;
    int read_only;
    if (!PyArg_ParseTuple(args, "yp", &folder, &read_only)) {
        return NULL;
    }
    store_object *self = (store_object *)PyType_GenericAlloc(class, 0);
    if (!self || !(self->shared = malloc(sizeof *self->shared))) {
        Py_XDECREF((PyObject *)self);
        return PyErr_NoMemory();
    }
    *self->shared = (shared){.references = 1, .process = getpid()};
    tw_store_options options = {.bind = bind_world, .holder = "Python", .read_only = read_only};
    twp_call call = {0};
    twp_begin(&call);
    tw_status status = twp_end(&call, tw_store_open(folder, &options, &self->shared->store));
    if (status != TW_OK) {
        Py_DECREF(&self->base);
        return twp_raise(status);
    }
    return &self->base;
}

static void free_store(PyObject *object) {
    PyObject *class = (PyObject *)Py_TYPE(object);
    if (((store_object *)object)->shared) {
        release_shared(((store_object *)object)->shared);
    }
    PyObject_Free(object);
    Py_DECREF(class);
}

static PyObject *close_method(PyObject *object, PyObject *Py_UNUSED(args)) {
    twp_call call = {0};
    twp_begin(&call);
    return twp_none(twp_end(&call, close_shared(((store_object *)object)->shared)));
}

tw_store *twp_enter_store(PyObject *object) {
    shared *self = ((store_object *)object)->shared;
    tw_status status = self->users == CLOSED ? twp_refuse_closed("store") : enter(self);
    if (status != TW_OK) {
        twp_raise(status);
        return NULL;
    }
    return self->store;
}

void twp_leave_store(PyObject *object) {
    ((store_object *)object)->shared->users--;
}

static PyObject *with_store(PyObject *object, PyObject *args,
                            PyObject *(*body)(shared *self, PyObject *args)) {
    if (!twp_enter_store(object)) {
        return NULL;
    }
    PyObject *result = body(((store_object *)object)->shared, args);
    twp_leave_store(object);
    return result;
}

#define STORE_METHOD(name)                                                                         \
    static PyObject *name##_body(shared *self, PyObject *args);                                    \
    static PyObject *name##_method(PyObject *object, PyObject *args) {                             \
        return with_store(object, args, name##_body);                                              \
    }                                                                                              \
    static PyObject *name##_body(shared *self, __attribute__((unused)) PyObject *args)

/* ---- Worlds ---- */

PyObject *twp_describe_stored(const tw_stored_info *info) {
    return Py_BuildValue("sssssLLLLKKK", info->id.text, info->name, info->parent_id.text,
                         tw_backend_name(info->backend), info->name_space,
                         (long long)info->forked_at, (long long)info->first_tick,
                         (long long)info->last_tick, (long long)info->tick,
                         (unsigned long long)info->entity_count, (unsigned long long)info->hash,
                         (unsigned long long)info->dropped_ticks);
}

STORE_METHOD(add) {
    PyObject *object;
    int backend, every;
    tw_stored_options options = {0};
    twp_world *world = PyArg_ParseTuple(args, "Ozzzzii", &object, &options.name, &options.parent,
                                        &options.name_space, &options.note, &backend, &every)
                           ? twp_hold(object)
                           : NULL;
    if (!world) {
        return NULL;
    }
    options.backend = (tw_backend)backend;
    options.record_every = (uint32_t)every;
    tw_stored_info info;
    twp_call call = {0};
    tw_status status = TWP_UNLOCKED(call, tw_store_add(self->store, world->world, &options, &info));
    twp_let_go(world);
    return status == TW_OK ? twp_describe_stored(&info) : twp_raise(status);
}

STORE_METHOD(save) {
    const char *name;
    PyObject *object;
    twp_world *world = PyArg_ParseTuple(args, "sO", &name, &object) ? twp_hold(object) : NULL;
    if (!world) {
        return NULL;
    }
    twp_call call = {0};
    tw_status status = world->calls > 1
                           ? tw_set_error(TW_BUSY, "cannot save a world during its own tick")
                           : TWP_UNLOCKED(call, tw_store_save(self->store, name, world->world));
    twp_let_go(world);
    return twp_none(status);
}

STORE_METHOD(resume) {
    const char *name;
    twp_call call = {.can_stop = true};
    if (!PyArg_ParseTuple(args, "s|O", &name, &call.owner)) {
        return NULL;
    }
    tw_world *world = NULL;
    tw_status status = TWP_UNLOCKED(call, tw_store_resume(self->store, name, &world));
    return twp_wrap(status, world);
}

STORE_METHOD(read) {
    const char *name;
    long long tick = TW_PRESENT;
    twp_call call = {.can_stop = true};
    if (!PyArg_ParseTuple(args, "s|LO", &name, &tick, &call.owner)) {
        return NULL;
    }
    tw_world *snapshot = NULL;
    tw_status status = TWP_UNLOCKED(call, tw_store_read(self->store, name, tick, &snapshot));
    return twp_wrap(status, snapshot);
}

STORE_METHOD(remove) {
    const char *name;
    twp_call call = {0};
    return PyArg_ParseTuple(args, "s", &name)
               ? twp_none(TWP_UNLOCKED(call, tw_store_remove(self->store, name)))
               : NULL;
}

STORE_METHOD(find) {
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name)) {
        return NULL;
    }
    tw_stored_info info;
    twp_call call = {0};
    tw_status status = TWP_UNLOCKED(call, tw_store_find(self->store, name, &info));
    return status == TW_OK ? twp_describe_stored(&info) : twp_raise(status);
}

tw_status twp_append(PyObject *list, PyObject *item) {
    bool appended = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return appended ? TW_OK : TW_NO_MEMORY;
}

static tw_status append_world(const tw_stored_info *info, void *list) {
    return twp_append(list, twp_describe_stored(info));
}

STORE_METHOD(list_worlds) {
    PyObject *list;
    return PyArg_ParseTuple(args, "O", &list)
               ? twp_none(tw_store_list(self->store, false, append_world, list))
               : NULL;
}

/* ---- History ---- */

STORE_METHOD(source) {
    const char *id;
    long long first, last;
    PyObject *code;
    if (!PyArg_ParseTuple(args, "sLLO", &id, &first, &last, &code)) {
        return NULL;
    }
    reader *r = calloc(1, sizeof *r);
    if (!r) {
        return PyErr_NoMemory();
    }
    twp_call call = {0};
    tw_status status = TWP_UNLOCKED(call, tw_source_stored(self->store, id, &r->inner));
    if (status != TW_OK) {
        free(r);
        return twp_raise(status);
    }
    r->shared = self;
    r->code = Py_NewRef(code);
    self->references++;
    return twp_wrap_source(TW_OK, &(tw_source){first, last, read_tick, release_reader, r,
                                               .skip = skip_dropped, .narrow = narrow_reader});
}

STORE_METHOD(replay) {
    const char *name;
    long long from, to;
    twp_call call = {.can_stop = true};
    if (!PyArg_ParseTuple(args, "sLLO", &name, &from, &to, &call.owner)) {
        return NULL;
    }
    tw_divergence result;
    return twp_divergence(TWP_UNLOCKED(call, tw_store_replay(self->store, name, from, to, &result)),
                          &result);
}

STORE_METHOD(diff) {
    const char *a, *b;
    long long from, to;
    if (!PyArg_ParseTuple(args, "ssLL", &a, &b, &from, &to)) {
        return NULL;
    }
    tw_divergence result;
    twp_call call = {.can_stop = true};
    return twp_divergence(TWP_UNLOCKED(call, tw_store_diff(self->store, a, b, from, to, &result)),
                          &result);
}

/* ---- The folder ---- */

STORE_METHOD(sync) {
    twp_call call = {0};
    return twp_none(TWP_UNLOCKED(call, tw_store_sync(self->store)));
}

STORE_METHOD(flush) {
    twp_call call = {0};
    return twp_none(TWP_UNLOCKED(call, tw_store_flush(self->store)));
}

STORE_METHOD(sql_views) {
    tw_bytes sql = {0};
    twp_call call = {0};
    return twp_bytes(TWP_UNLOCKED(call, tw_sql_views(self->store, &sql)), &sql);
}

static tw_status note_damage(const tw_damage *damage, void *lines) {
    char line[TW_MAX_ERROR];
    snprintf(line, sizeof line, "%s %s", damage->file, damage->problem);
    return tw_bytes_append(lines, line, strlen(line) + 1);
}

/* Each problem ends with a zero byte. */
STORE_METHOD(verify) {
    tw_bytes lines = {0};
    tw_verified verified;
    twp_call call = {.can_stop = true};
    return twp_bytes(
        TWP_UNLOCKED(call, tw_store_verify(self->store, note_damage, &lines, &verified)), &lines);
}

bool twp_add_store_class(PyObject *module) {
    static PyMethodDef methods[] = {
        TWP_METHOD(close),  TWP_METHOD(add),       TWP_METHOD(save),   TWP_METHOD(resume),
        TWP_METHOD(read),   TWP_METHOD(remove),    TWP_METHOD(find),   TWP_METHOD(list_worlds),
        TWP_METHOD(source), TWP_METHOD(replay),    TWP_METHOD(diff),   TWP_METHOD(sync),
        TWP_METHOD(flush),  TWP_METHOD(sql_views), TWP_METHOD(verify), {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, new_store}, {Py_tp_dealloc, free_store}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {.name = "tickwood._engine.Store",
                               .basicsize = sizeof(store_object),
                               .flags = Py_TPFLAGS_DEFAULT,
                               .slots = slots};
    PyTypeObject *class = twp_add_class(module, &spec);
    return class && twp_add_methods(class, twp_bucket_methods) &&
           twp_add_methods(class, twp_store_answer_methods) &&
           twp_add_methods(class, twp_disk_methods) && twp_add_methods(class, twp_pack_methods);
}
