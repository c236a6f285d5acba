#include "batch.h"

#include <unistd.h>

#include "call.h"
#include "errors.h"
#include "model/batch/slots.h"
#include "module.h"
#include "world.h"

enum { MOST_ARRAYS = 64 }; /* in one call */

typedef struct twp_batch {
    PyObject base;
    tw_batch *batch; /* NULL once closed */
    bool is_held;    /* by a call */
} twp_batch;

static PyTypeObject *batch_class;

/* NULL, with an exception, if `object` is no batch, is closed or is in use. */
static twp_batch *hold(PyObject *object) {
    twp_batch *self = (twp_batch *)object;
    tw_status status = TW_OK;
    if (Py_TYPE(object) != batch_class) {
        status = tw_set_error(TW_INVALID, "that is not a batch");
    } else if (!self->batch) {
        status = twp_refuse_closed("batch");
    } else if (self->is_held) {
        status = tw_set_error(TW_BUSY, "the batch is in use, by another thread or by the call "
                                       "that led here");
    }
    if (status != TW_OK) {
        return (twp_batch *)twp_raise(status);
    }
    self->is_held = true;
    return self;
}

/* ---- Calls ---- */

/* Python code cannot reach the worlds of a batch that is held, so unlike in a world's own run, the
 * handlers of signals may run whenever the engine asks whether to stop. */
typedef struct batch_call {
    twp_call call;
    unsigned long thread;
    pid_t process;
    tw_interrupt usual; /* for the engine's other threads */
} batch_call;

/* If a handler forks, the child would wait for ever for threads that it does not have. */
static bool poll_signals(batch_call *self) {
    uint64_t due = self->call.next_poll;
    bool is_wanted = twp_poll() != TW_OK;
    if (self->call.next_poll == due) {
        return is_wanted; /* no handler ran */
    }
    if (due == 0) {
        self->process = getpid(); /* the first poll only starts the clock */
    } else if (self->process != getpid()) {
        (void)fputs("tickwood: a child of os.fork cannot go on with a batch's call\n", stderr);
        _exit(1);
    }
    return is_wanted;
}

static bool wants_to_stop(void *user) {
    batch_call *self = user;
    return self->thread == PyThread_get_thread_ident() ? poll_signals(self)
                                                       : self->usual.wanted(self->usual.user);
}

static void begin(batch_call *self, PyObject *owner) {
    *self = (batch_call){.call = {.can_stop = true, .owner = owner},
                         .thread = PyThread_get_thread_ident()};
    twp_begin(&self->call);
    tw_set_interrupt(&(tw_interrupt){wants_to_stop, self}, &self->usual);
}

/* ---- Buffers ---- */

/* What a call has borrowed or allocated. */
typedef struct loans {
    size_t count;
    Py_buffer views[MOST_ARRAYS + 1];
    uint32_t *lists[2];
} loans;

static void give_back(loans *all) {
    while (all->count > 0) {
        PyBuffer_Release(&all->views[--all->count]);
    }
    PyMem_Free(all->lists[0]);
    PyMem_Free(all->lists[1]);
}

/* Begins the definition of a method whose body has `batch`, held, `args` and `lent`. */
#define BATCH_METHOD(name)                                                                         \
    static PyObject *name##_body(tw_batch *batch, PyObject *args, loans *lent);                    \
    static PyObject *name##_method(PyObject *object, PyObject *args) {                             \
        return call_held(name##_body, object, args);                                               \
    }                                                                                              \
    static PyObject *name##_body(tw_batch *batch, __attribute__((unused)) PyObject *args,          \
                                 __attribute__((unused)) loans *lent)

static PyObject *call_held(PyObject *(*body)(tw_batch *, PyObject *, loans *), PyObject *object,
                           PyObject *args) {
    twp_batch *self = hold(object);
    if (!self) {
        return NULL;
    }
    loans lent;
    lent.count = 0;
    lent.lists[0] = lent.lists[1] = NULL;
    PyObject *result = body(self->batch, args, &lent);
    give_back(&lent);
    self->is_held = false;
    return result;
}

/* 0 if it is not one number in this machine's byte order. */
static tw_kind kind_of(const Py_buffer *view) {
    char order = view->format[0];
    const char *format = view->format + (order == '=' || order == (PY_LITTLE_ENDIAN ? '<' : '>'));
    if (!format[0] || format[1]) {
        return 0;
    }
    int doublings = view->itemsize == 8 ? 3 : (int)view->itemsize / 2;
    if (strchr("bhilq", *format)) {
        return (tw_kind)(TW_I8 + doublings);
    }
    if (strchr("BHILQ", *format)) {
        return (tw_kind)(TW_U8 + doublings);
    }
    return *format == '?' ? TW_BOOL : *format == 'f' ? TW_F32 : *format == 'd' ? TW_F64 : 0;
}

/* Gives NULL after a failure. */
static const Py_buffer *borrow(loans *lent, PyObject *object, int flags) {
    Py_buffer *view = &lent->views[lent->count];
    if (PyObject_GetBuffer(object, view, flags | PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
        return NULL;
    }
    lent->count++;
    return view;
}

static tw_status check_items(const Py_buffer *view, size_t count) {
    if (!view || !kind_of(view) || (size_t)(view->len / view->itemsize) != count) {
        tw_fail(TW_INVALID, "expected an array of %zu numbers", count);
        return TW_INVALID;
    }
    return TW_OK;
}

/* `object` is an array of int64; or None, for all, which gives a NULL list. */
static tw_status read_worlds(const tw_batch *batch, PyObject *object, loans *lent, uint32_t **list,
                             size_t *count) {
    *count = batch->count;
    if (object == Py_None) {
        return TW_OK;
    }
    const Py_buffer *view = borrow(lent, object, 0);
    if (!view || kind_of(view) != TW_I64) {
        return tw_set_error(TW_INVALID, "worlds are chosen by an array of int64");
    }
    *count = (size_t)view->len / sizeof(int64_t);
    if (!(*list = PyMem_Malloc(*count * sizeof **list))) {
        return tw_set_error(TW_NO_MEMORY, NULL);
    }
    for (size_t i = 0; i < *count; i++) {
        int64_t index;
        memcpy(&index, (const char *)view->buf + i * sizeof index, sizeof index);
        if ((uint64_t)index >= batch->count) {
            return tw_fail(TW_INVALID, "there is no world %lld in a batch of %zu", (long long)index,
                           batch->count);
        }
        (*list)[i] = (uint32_t)index;
    }
    return TW_OK;
}

/* `object` is an array of uint64, or None. */
static tw_status read_seeds(PyObject *object, size_t count, loans *lent, const uint64_t **seeds) {
    *seeds = NULL;
    if (object == Py_None) {
        return TW_OK;
    }
    const Py_buffer *view = borrow(lent, object, 0);
    if (!view || kind_of(view) != TW_U64 || (uintptr_t)view->buf % sizeof **seeds != 0) {
        return tw_set_error(TW_INVALID, "seeds are an array of uint64");
    }
    if ((size_t)view->len != count * sizeof **seeds) {
        return tw_fail(TW_INVALID, "give one seed for each of the %zu worlds chosen, not %zu",
                       count, (size_t)view->len / sizeof **seeds);
    }
    *seeds = view->buf;
    return TW_OK;
}

/* ---- Making and closing ---- */

static tw_status create(tw_batch_options *options, size_t count, PyObject *seeds,
                        tw_batch **batch) {
    loans lent = {0};
    tw_status status = read_seeds(seeds, count, &lent, &options->seeds);
    if (status == TW_OK) {
        batch_call running;
        begin(&running, NULL);
        status = twp_end(&running.call, tw_batch_create(options, count, batch));
    }
    give_back(&lent);
    return status;
}

static PyObject *new_batch(PyTypeObject *class, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    tw_batch_options options = {.library = twp_library()};
    PyObject *object, *seeds;
    Py_buffer file;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "Ozz*yznOI", &object, &options.model, &file, &options.path,
                          &options.params, &count, &seeds, &options.threads)) {
        return NULL;
    }
    options.file = file.buf;
    options.file_size = (size_t)file.len;
    options.path = file.buf ? options.path : NULL;
    twp_world *parent = object == Py_None ? NULL : twp_hold(object);
    options.world = parent ? parent->world : NULL;
    tw_batch *batch = NULL;
    tw_status status =
        PyErr_Occurred() ? TW_INVALID : create(&options, (size_t)count, seeds, &batch);
    twp_let_go(parent);
    PyBuffer_Release(&file);
    twp_batch *self = status == TW_OK ? (twp_batch *)PyType_GenericAlloc(class, 0) : NULL;
    if (!self || !batch) {
        tw_batch_destroy(&batch);
        return twp_raise(status);
    }
    self->batch = batch;
    return &self->base;
}

static void free_batch(PyObject *self) {
    tw_batch_destroy(&((twp_batch *)self)->batch);
    PyObject_Free(self);
    Py_DECREF((PyObject *)batch_class);
}

static PyObject *close_method(PyObject *object, PyObject *Py_UNUSED(args)) {
    twp_batch *self = (twp_batch *)object;
    if (self->is_held) {
        return twp_raise(tw_set_error(TW_BUSY, "cannot close a batch while it is in use"));
    }
    tw_batch_destroy(&self->batch);
    return Py_NewRef(Py_None);
}

static PyObject *is_closed_method(PyObject *object, PyObject *Py_UNUSED(args)) {
    return PyBool_FromLong(!((twp_batch *)object)->batch);
}

/* Python's processors can run only on the thread that makes the call. */
BATCH_METHOD(use_one_thread) {
    batch->crew.executor.threads = 1;
    return Py_NewRef(Py_None);
}

/* ---- Stepping ---- */

/* (index, rows, columns, width, kind) */
BATCH_METHOD(define) {
    PyObject *texts;
    Py_ssize_t rows;
    tw_batch_columns columns = {0};
    if (!PyArg_ParseTuple(args, "O!znd", &PyTuple_Type, &texts, &columns.where, &rows,
                          &columns.fill)) {
        return NULL;
    }
    columns.rows = (size_t)rows;
    columns.count = (size_t)PyTuple_Size(texts);
    const char **names = (const char **)PyMem_Calloc(columns.count, sizeof *names);
    tw_status status = names ? TW_OK : tw_set_error(TW_NO_MEMORY, NULL);
    for (size_t i = 0; names && status == TW_OK && i < columns.count; i++) {
        status =
            PyArg_Parse(PyTuple_GetItem(texts, (Py_ssize_t)i), "s", &names[i]) ? TW_OK : TW_INVALID;
    }
    const tw_batch_group *group = NULL;
    if (status == TW_OK) {
        columns.names = names;
        status = tw_batch_define(batch, &columns, &group);
    }
    PyMem_Free((void *)names);
    if (!group) {
        return twp_raise(status);
    }
    return Py_BuildValue("nnnns", (Py_ssize_t)batch->groups.count - 1, (Py_ssize_t)group->rows,
                         (Py_ssize_t)group->columns, (Py_ssize_t)group->width,
                         tw_kind_name(group->kind));
}

/* `pair` is a group's index and an array. */
static tw_status read_array(const tw_batch *batch, PyObject *pair, size_t worlds, int flags,
                            loans *lent, tw_batch_array *array) {
    Py_ssize_t index;
    PyObject *object;
    if (!PyArg_ParseTuple(pair, "nO", &index, &object) || (size_t)index >= batch->groups.count) {
        return tw_set_error(TW_INVALID, "the batch has no such group");
    }
    const tw_batch_group *group = &batch->groups.items[index]->shape;
    const Py_buffer *view = borrow(lent, object, flags);
    TW_TRY(check_items(view, worlds * group->rows * group->columns));
    *array = (tw_batch_array){group, kind_of(view), view->buf};
    return TW_OK;
}

BATCH_METHOD(step) {
    PyObject *worlds, *actions, *outputs, *owner;
    long long steps;
    if (!PyArg_ParseTuple(args, "OO!LO!O", &worlds, &PyTuple_Type, &actions, &steps, &PyTuple_Type,
                          &outputs, &owner)) {
        return NULL;
    }
    Py_ssize_t in = PyTuple_Size(actions), out = PyTuple_Size(outputs);
    if (in + out > MOST_ARRAYS) {
        return twp_raise(tw_fail(TW_LIMIT, "a call takes at most %d arrays", MOST_ARRAYS));
    }
    size_t count;
    tw_batch_array arrays[MOST_ARRAYS];
    tw_status status = read_worlds(batch, worlds, lent, &lent->lists[0], &count);
    for (Py_ssize_t i = 0; status == TW_OK && i < in + out; i++) {
        PyObject *pair = i < in ? PyTuple_GetItem(actions, i) : PyTuple_GetItem(outputs, i - in);
        status = read_array(batch, pair, count, i < in ? 0 : PyBUF_WRITABLE, lent, &arrays[i]);
    }
    if (status == TW_OK) {
        batch_call running;
        begin(&running, owner);
        status = twp_end(&running.call, tw_batch_step(batch, lent->lists[0], count, arrays,
                                                      (size_t)in, steps, arrays + in, (size_t)out));
    }
    return twp_none(status);
}

/* ---- Replacing worlds ---- */

BATCH_METHOD(reset) {
    PyObject *worlds, *given;
    if (!PyArg_ParseTuple(args, "OO", &worlds, &given)) {
        return NULL;
    }
    size_t count;
    const uint64_t *seeds = NULL;
    tw_status status = read_worlds(batch, worlds, lent, &lent->lists[0], &count);
    if (status == TW_OK) {
        status = read_seeds(given, count, lent, &seeds);
    }
    if (status == TW_OK) {
        batch_call running;
        begin(&running, NULL);
        status = twp_end(&running.call, tw_batch_reset(batch, lent->lists[0], count, seeds));
    }
    return twp_none(status);
}

static tw_status fork_from(tw_batch *batch, tw_batch *source, PyObject *parents, PyObject *into,
                           PyObject *given, loans *lent) {
    size_t count, parent_count;
    const uint64_t *seeds;
    TW_TRY(read_worlds(batch, into, lent, &lent->lists[0], &count));
    TW_TRY(read_worlds(source, parents, lent, &lent->lists[1], &parent_count));
    if (parent_count != count) {
        return tw_fail(TW_INVALID, "there are %zu parents for %zu forks", parent_count, count);
    }
    TW_TRY(read_seeds(given, count, lent, &seeds));
    batch_call running;
    begin(&running, NULL);
    return twp_end(&running.call,
                   tw_batch_fork(batch, lent->lists[0], count, source, lent->lists[1], seeds));
}

/* The source is None for the batch itself. */
BATCH_METHOD(fork) {
    PyObject *object, *parents, *into, *seeds;
    if (!PyArg_ParseTuple(args, "OOOO", &object, &parents, &into, &seeds)) {
        return NULL;
    }
    if (object == Py_None) {
        return twp_none(fork_from(batch, batch, parents, into, seeds, lent));
    }
    twp_batch *source = hold(object);
    if (!source) {
        return NULL;
    }
    tw_status status = fork_from(batch, source->batch, parents, into, seeds, lent);
    source->is_held = false;
    return twp_none(status);
}

BATCH_METHOD(get) {
    Py_ssize_t index;
    if (!PyArg_ParseTuple(args, "n", &index)) {
        return NULL;
    }
    tw_world *world;
    tw_status status = tw_batch_get(batch, (size_t)index, &world);
    if (status == TW_OK) {
        status = twp_set_host(world);
    }
    return twp_wrap(status, world);
}

BATCH_METHOD(set) {
    Py_ssize_t index;
    PyObject *object;
    twp_world *world = PyArg_ParseTuple(args, "nO", &index, &object) ? twp_hold(object) : NULL;
    if (!world) {
        return NULL;
    }
    tw_status status = tw_batch_set(batch, (size_t)index, world->world);
    twp_let_go(world);
    return twp_none(status);
}

/* ---- Describing ---- */

/* As the bytes of an array of uint64. */
BATCH_METHOD(seeds) {
    tw_bytes seeds = {0};
    tw_status status = TW_OK;
    for (uint32_t i = 0; status == TW_OK && i < batch->count; i++) {
        uint64_t seed = twi_seed_of_slot(batch, i);
        status = tw_bytes_append(&seeds, &seed, sizeof seed);
    }
    return twp_bytes(status, &seeds);
}

BATCH_METHOD(failed_world) {
    return PyLong_FromLongLong(tw_batch_failed_world(batch));
}

BATCH_METHOD(why_slow) {
    const char *why = tw_batch_why_slow(batch);
    return why ? PyUnicode_DecodeUTF8(why, (Py_ssize_t)strlen(why), "replace") : Py_NewRef(Py_None);
}

bool twp_add_batch_class(PyObject *module) {
    static PyMethodDef methods[] = {TWP_METHOD(close),
                                    TWP_METHOD(is_closed),
                                    TWP_METHOD(use_one_thread),
                                    TWP_METHOD(define),
                                    TWP_METHOD(step),
                                    TWP_METHOD(reset),
                                    TWP_METHOD(fork),
                                    TWP_METHOD(get),
                                    TWP_METHOD(set),
                                    TWP_METHOD(seeds),
                                    TWP_METHOD(why_slow),
                                    TWP_METHOD(failed_world),
                                    {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, new_batch}, {Py_tp_dealloc, free_batch}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {.name = "tickwood._engine.Batch",
                               .basicsize = sizeof(twp_batch),
                               .flags = Py_TPFLAGS_DEFAULT,
                               .slots = slots};
    batch_class = twp_add_class(module, &spec);
    return batch_class != NULL;
}
