#include "reports.h"

#include <errno.h>

#include "arrays.h"
#include "call.h"
#include "errors.h"
#include "world.h"

#define SOURCE_CAPSULE "tickwood.source"

static void free_source(PyObject *capsule) {
    tw_source *source = PyCapsule_GetPointer(capsule, SOURCE_CAPSULE);
    tw_source_release(source);
    free(source);
}

PyObject *twp_wrap_source(tw_status status, tw_source *source) {
    if (status != TW_OK) {
        return twp_raise(status);
    }
    tw_source *kept = malloc(sizeof *kept);
    PyObject *capsule = kept ? PyCapsule_New(kept, SOURCE_CAPSULE, free_source) : PyErr_NoMemory();
    if (capsule) {
        *kept = *source;
    } else {
        tw_source_release(source);
        free(kept);
    }
    return capsule;
}

typedef struct request {
    tw_source source;
    tw_selection selection;
    tw_expr_space space;
} request;

static bool take_source(PyObject *capsule, tw_source *source) {
    tw_source *kept = PyCapsule_GetPointer(capsule, SOURCE_CAPSULE);
    if (!kept || !kept->read) {
        return twp_raise(tw_set_error(TW_INVALID, "a source serves one report")) != NULL;
    }
    *source = *kept;
    *kept = (tw_source){0};
    return true;
}

/* The strings live as long as `selection`, a tuple of tuples. */
static bool read_request(PyObject *source, PyObject *selection, request *r) {
    tw_selection *s = &r->selection;
    long long from, to, every;
    if (!PyArg_ParseTuple(selection, "zzzzz(zzzzz)O&LLL", &s->with, &s->any, &s->without, &s->where,
                          &s->columns, &r->space.x, &r->space.y, &r->space.width, &r->space.height,
                          &r->space.declarations, twp_to_u64, &s->entity, &from, &to, &every)) {
        return false;
    }
    s->space = &r->space;
    s->from = from;
    s->to = to;
    s->every = every;
    s->has_from = s->has_to = true;
    return take_source(source, &r->source);
}

/* ---- Arrow streams ---- */

/* What Python's libraries get: the engine's stream, with batches that can be stopped. */
typedef struct watched_stream {
    struct ArrowArrayStream inner;
    bool was_stopped;
} watched_stream;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    watched_stream *self = stream->private_data;
    return self->inner.get_schema(&self->inner, schema);
}

/* The caller may or may not hold the GIL, and may be a thread that Python has never seen. */
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    watched_stream *self = stream->private_data;
    if (!Py_IsInitialized() || !PyGILState_GetThisThreadState()) {
        return self->inner.get_next(&self->inner, array);
    }
    PyGILState_STATE state = PyGILState_Ensure();
    twp_call call = {.can_stop = true};
    self->was_stopped = twp_hears_ctrl_c();
    twp_begin(&call);
    self->was_stopped = self->was_stopped || tw_check_interrupt() != TW_OK;
    int code = self->was_stopped ? EINTR : self->inner.get_next(&self->inner, array);
    (void)twp_end(&call, TW_OK); /* Ctrl-C stays waiting, for when the caller returns */
    PyGILState_Release(state);
    return code;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    watched_stream *self = stream->private_data;
    return self->was_stopped ? "stopped on request" : self->inner.get_last_error(&self->inner);
}

static void release_stream(struct ArrowArrayStream *stream) {
    watched_stream *self = stream->private_data;
    if (self->inner.release) {
        self->inner.release(&self->inner);
    }
    free(self);
    stream->release = NULL;
}

static void free_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, TWP_STREAM_CAPSULE);
    if (stream->release) {
        stream->release(stream);
    }
    free(stream);
}

static PyObject *arrow_stream_method(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *source, *selection;
    request r = {0};
    if (!PyArg_ParseTuple(args, "OO", &source, &selection) ||
        !read_request(source, selection, &r)) {
        return NULL;
    }
    watched_stream *self = calloc(1, sizeof *self);
    struct ArrowArrayStream *stream = self ? malloc(sizeof *stream) : NULL;
    PyObject *capsule = stream ? PyCapsule_New(stream, TWP_STREAM_CAPSULE, free_stream) : NULL;
    if (!capsule) {
        free(self);
        free(stream);
        tw_source_release(&r.source);
        return PyErr_NoMemory();
    }
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    twp_call call = {.can_stop = true};
    tw_status status = TWP_UNLOCKED(call, tw_arrow_stream(&r.source, &r.selection, &self->inner));
    if (status != TW_OK) {
        Py_DECREF(capsule);
        return twp_raise(status);
    }
    return capsule;
}

/* ---- Files ---- */

static tw_status write_pieces(tw_report *report, PyObject *write) {
    for (;;) {
        const void *bytes = NULL;
        size_t size = 0;
        twp_call call = {.can_stop = true};
        twp_begin(&call);
        TW_TRY(twp_end(&call, tw_report_next(report, &bytes, &size)));
        if (size == 0) {
            return TW_OK;
        }
        PyObject *piece = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
        PyObject *result = piece ? PyObject_CallFunction(write, "N", piece) : NULL;
        Py_XDECREF(result);
        if (!result || PyErr_CheckSignals() != 0) {
            return TW_STOPPED;
        }
    }
}

static PyObject *export_method(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *source, *selection, *write;
    const char *name;
    request r = {0};
    if (!PyArg_ParseTuple(args, "OOsO", &source, &selection, &name, &write) ||
        !read_request(source, selection, &r)) {
        return NULL;
    }
    tw_format format;
    tw_report *report = NULL;
    twp_call call = {.can_stop = true};
    twp_begin(&call);
    tw_status status = tw_find_format(name, &format);
    status = status == TW_OK ? tw_report_open(&r.source, &r.selection, format, &report) : status;
    status = twp_end(&call, status);
    status = status == TW_OK ? write_pieces(report, write) : status;
    tw_report_close(&report);
    tw_source_release(&r.source);
    return twp_none(status);
}

/* ---- Tick by tick, from a source that stays the caller's ---- */

static tw_status read_kept(const tw_source *source, int64_t *tick, int64_t last,
                           tw_world **snapshot) {
    if (source->skip) {
        TW_TRY(source->skip(source->user, tick));
    }
    return *tick <= last ? source->read(source->user, *tick, snapshot) : TW_OK;
}

/* The first tick from `first` through `last` that was not dropped, or None. */
static PyObject *read_kept_method(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule;
    long long first, last;
    twp_call call = {.can_stop = true};
    const tw_source *source = PyArg_ParseTuple(args, "OLLO", &capsule, &first, &last, &call.owner)
                                  ? PyCapsule_GetPointer(capsule, SOURCE_CAPSULE)
                                  : NULL;
    if (!source) {
        return NULL;
    }
    tw_world *snapshot = NULL;
    tw_status status = TWP_UNLOCKED(call, read_kept(source, &(int64_t){first}, last, &snapshot));
    return status == TW_OK && !snapshot ? twp_none(TW_OK) : twp_wrap(status, snapshot);
}

static PyObject *narrow_method(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule;
    const char *columns;
    const tw_source *source = PyArg_ParseTuple(args, "Oz", &capsule, &columns)
                                  ? PyCapsule_GetPointer(capsule, SOURCE_CAPSULE)
                                  : NULL;
    if (!source) {
        return NULL;
    }
    return twp_none(source->narrow ? source->narrow(source->user, 0, columns) : TW_OK);
}

/* ---- Comparing ---- */

typedef struct side {
    tw_source source;
    PyObject *owner; /* a tick that was not stored is run again, with this world's processors */
} side;

static tw_status compare_tick(twp_call *call, const side sides[2], tw_divergence *found) {
    tw_world *worlds[2] = {0};
    tw_status status = TW_OK;
    for (int i = 0; i < 2 && status == TW_OK; i++) {
        call->owner = sides[i].owner;
        status = sides[i].source.read(sides[i].source.user, found->tick, &worlds[i]);
    }
    if (status == TW_OK) {
        status = tw_compare(worlds[0], worlds[1], &found->difference);
    }
    tw_destroy(&worlds[0]);
    tw_destroy(&worlds[1]);
    return status;
}

/* Moves on to the first tick that neither side has dropped. */
static tw_status skip_to_shared_tick(const side sides[2], int64_t last, int64_t *tick) {
    for (int64_t before = *tick - 1; before < *tick && *tick <= last;) {
        before = *tick;
        for (int i = 0; i < 2; i++) {
            if (sides[i].source.skip) {
                TW_TRY(sides[i].source.skip(sides[i].source.user, tick));
            }
        }
    }
    return TW_OK;
}

static tw_status find_difference(twp_call *call, const side sides[2], tw_divergence *found) {
    int64_t last = Py_MIN(sides[0].source.last, sides[1].source.last);
    found->tick = Py_MAX(sides[0].source.first, sides[1].source.first) - 1;
    while (found->tick < last && found->difference.kind == TW_SAME) {
        int64_t tick = found->tick + 1;
        TW_TRY(twp_poll());
        TW_TRY(skip_to_shared_tick(sides, last, &tick));
        if (tick > last) {
            break;
        }
        found->tick = tick;
        TW_TRY(compare_tick(call, sides, found));
    }
    return TW_OK;
}

/* (tick, difference), from two pairs of a source and its world. */
static PyObject *diff_method(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *a, *b;
    side sides[2] = {0};
    tw_divergence found = {0};
    tw_status status = TW_INVALID;
    if (PyArg_ParseTuple(args, "OOOO", &a, &sides[0].owner, &b, &sides[1].owner) &&
        take_source(a, &sides[0].source) && take_source(b, &sides[1].source)) {
        twp_call call = {.can_stop = true};
        twp_begin(&call);
        status = twp_end(&call, find_difference(&call, sides, &found));
    }
    tw_source_release(&sides[0].source);
    tw_source_release(&sides[1].source);
    return twp_divergence(status, &found);
}

PyObject *twp_divergence(tw_status status, const tw_divergence *found) {
    if (status != TW_OK) {
        return twp_raise(status);
    }
    return Py_BuildValue("LN", (long long)found->tick, twp_difference(&found->difference));
}

PyMethodDef twp_report_functions[] = {TWP_METHOD(arrow_stream), TWP_METHOD(export),
                                      TWP_METHOD(read_kept),    TWP_METHOD(narrow),
                                      TWP_METHOD(diff),         {0}};
