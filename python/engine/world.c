#include "world.h"

#include <tickwood/json.h>

#include "answers.h"
#include "call.h"
#include "columns.h"
#include "entities.h"
#include "errors.h"
#include "expr/recompile.h"
#include "guests.h"
#include "importing.h"
#include "listening.h"
#include "model/model.h"
#include "module.h"
#include "reports.h"
#include "running.h"

static PyTypeObject *world_class;

PyObject *twp_wrap(tw_status status, tw_world *world) {
    twp_world *self = status == TW_OK ? (twp_world *)PyType_GenericAlloc(world_class, 0) : NULL;
    if (!self) {
        PyObject *nothing = twp_raise(status);
        tw_destroy(&world);
        return nothing;
    }
    self->world = world;
    return &self->base;
}

twp_world *twp_borrow(tw_world *world) {
    twp_world *self = (twp_world *)PyType_GenericAlloc(world_class, 0);
    if (self) {
        self->world = world;
        self->calls = 1;
        self->thread = PyThread_get_thread_ident();
    }
    return self;
}

static tw_status check_free(twp_world *self) {
    bool is_guest = false;
    if (self->was_lent) {
        TW_TRY(twp_recognise_guest(self, &is_guest));
    }
    if (!self->world) {
        return twp_refuse_closed("world");
    }
    if (self->lent_at > 0 && self->calls == self->lent_at) {
        return is_guest ? TW_OK
                        : tw_set_error(TW_BUSY, "the world is in the middle of a tick; wait for "
                                                "it, or use a snapshot that was taken before");
    }
    if (self->calls > 0 && self->thread != PyThread_get_thread_ident() &&
        !tw_is_snapshot(self->world)) {
        return tw_set_error(TW_BUSY, "another thread is using the world; give each thread a fork, "
                                     "or share a snapshot");
    }
    return TW_OK;
}

twp_world *twp_hold(PyObject *object) {
    twp_world *self = (twp_world *)object;
    tw_status status = Py_TYPE(object) == world_class
                           ? check_free(self)
                           : tw_set_error(TW_INVALID, "that is not a world");
    if (status != TW_OK) {
        return (twp_world *)twp_raise(status);
    }
    self->thread = PyThread_get_thread_ident();
    self->calls++;
    return self;
}

void twp_let_go(twp_world *self) {
    if (self) {
        self->calls--;
    }
}

static void free_world(PyObject *self) {
    tw_destroy(&((twp_world *)self)->world);
    PyObject_Free(self);
    Py_DECREF((PyObject *)world_class);
}

static PyObject *close_method(PyObject *object, PyObject *Py_UNUSED(args)) {
    twp_world *self = (twp_world *)object;
    if (self->world && self->calls > 0) {
        return twp_raise(tw_set_error(TW_BUSY, "cannot close a world while it is in use"));
    }
    tw_destroy(&self->world);
    return Py_NewRef(Py_None);
}

static PyObject *is_closed_method(PyObject *object, PyObject *Py_UNUSED(args)) {
    return PyBool_FromLong(!((twp_world *)object)->world);
}

/* ---- Making and copying ---- */

static PyObject *new_world(PyTypeObject *Py_UNUSED(class), PyObject *args,
                           PyObject *Py_UNUSED(keywords)) {
    tw_world_options options = {0};
    const char *name, *params, *path;
    Py_buffer file;
    if (!PyArg_ParseTuple(args, "O&zz*yz", twp_to_u64, &options.seed, &name, &file, &path,
                          &params)) {
        return NULL;
    }
    tw_world *world = NULL;
    twp_call call = {.can_stop = true};
    twp_begin(&call);
    tw_status status = tw_create(&options, &world);
    if (status == TW_OK) {
        status = file.buf ? twi_start_from_texts(world, twp_library(), file.buf, (size_t)file.len,
                                                 path, params)
                          : tw_start_model(world, twp_library(), name, params);
    }
    status = twp_end(&call, status == TW_OK ? twp_set_host(world) : status);
    PyBuffer_Release(&file);
    return twp_wrap(status, world);
}

static int to_u32(PyObject *object, void *number) {
    uint64_t wide;
    int converted = twp_to_u64(object, &wide);
    *(uint32_t *)number = wide < UINT32_MAX ? (uint32_t)wide : UINT32_MAX;
    return converted;
}

TWP_WORLD_METHOD(fork) {
    tw_fork_options options = {0};
    PyObject *seed = Py_None;
    if (!PyArg_ParseTuple(args, "|OO&", &seed, to_u32, &options.history) ||
        (seed != Py_None && !twp_to_u64(seed, &options.seed))) {
        return NULL;
    }
    options.reseed = seed != Py_None;
    tw_world *copy = NULL;
    tw_status status = tw_fork(self->world, &options, &copy);
    return twp_wrap(status, copy);
}

TWP_WORLD_METHOD(snapshot) {
    tw_world *copy = NULL;
    tw_status status = tw_snapshot(self->world, &copy);
    return twp_wrap(status, copy);
}

TWP_WORLD_METHOD(past) {
    long long tick;
    twp_call call = {.can_stop = true};
    if (!PyArg_ParseTuple(args, "LO", &tick, &call.owner)) {
        return NULL;
    }
    tw_world *copy = NULL;
    twp_begin(&call);
    tw_status status = twp_end(&call, tw_past(self->world, tick, &copy));
    return twp_wrap(status, copy);
}

TWP_WORLD_METHOD(save) {
    tw_bytes bytes = {0};
    return twp_bytes(tw_save(self->world, &bytes), &bytes);
}

/* An outer call may hold text that replacing the state would reclaim. */
static tw_status check_outermost(const twp_world *self) {
    return self->calls > 1
               ? tw_set_error(TW_BUSY, "cannot replace a world's state while it is in use")
               : TW_OK;
}

TWP_WORLD_METHOD(load) {
    Py_buffer state;
    if (!PyArg_ParseTuple(args, "y*", &state)) {
        return NULL;
    }
    tw_status status = check_outermost(self);
    if (status == TW_OK) {
        status = tw_load(self->world, state.buf, (size_t)state.len);
    }
    PyBuffer_Release(&state);
    return twp_none(status);
}

/* A source that was read from a store has no code of its own, and takes the world's. */
static tw_status take_state(tw_world *world, const tw_world *source) {
    uint64_t schema = tw_schema_hash(world);
    TW_TRY(tw_restore(world, source));
    return twi_recompile_rules(world, schema);
}

TWP_WORLD_METHOD(restore) {
    PyObject *object;
    twp_world *source = PyArg_ParseTuple(args, "O", &object) ? twp_hold(object) : NULL;
    if (!source) {
        return NULL;
    }
    tw_status status = source == self ? TW_OK : check_outermost(self);
    if (status == TW_OK && source != self) {
        status = take_state(self->world, source->world);
    }
    twp_let_go(source);
    return twp_none(status);
}

TWP_WORLD_METHOD(set_history) {
    uint32_t ticks;
    return PyArg_ParseTuple(args, "O&", to_u32, &ticks)
               ? twp_none(tw_set_history(self->world, ticks))
               : NULL;
}

TWP_WORLD_METHOD(set_threads) {
    uint32_t count;
    return PyArg_ParseTuple(args, "O&", to_u32, &count)
               ? twp_none(tw_set_threads(self->world, count))
               : NULL;
}

/* ---- Describing ---- */

TWP_WORLD_METHOD(tick) {
    return PyLong_FromLongLong(tw_tick(self->world));
}

TWP_WORLD_METHOD(seed) {
    return PyLong_FromUnsignedLongLong(tw_seed(self->world));
}

TWP_WORLD_METHOD(entity_count) {
    return PyLong_FromSize_t(tw_entity_count(self->world));
}

TWP_WORLD_METHOD(hash) {
    return PyLong_FromUnsignedLongLong(tw_hash(self->world));
}

TWP_WORLD_METHOD(content_hash) {
    return PyLong_FromUnsignedLongLong(tw_content_hash(self->world));
}

TWP_WORLD_METHOD(is_snapshot) {
    return PyBool_FromLong(tw_is_snapshot(self->world));
}

TWP_WORLD_METHOD(model_name) {
    return PyUnicode_FromString(tw_model_name(self->world));
}

TWP_WORLD_METHOD(history_range) {
    int64_t first, last;
    return tw_history_range(self->world, &first, &last)
               ? Py_BuildValue("LL", (long long)first, (long long)last)
               : Py_NewRef(Py_None);
}

TWP_WORLD_METHOD(describe_model) {
    tw_bytes json = {0};
    return twp_bytes(tw_describe_model(self->world, &json), &json);
}

/* The members of the model's tw_expr_space. */
TWP_WORLD_METHOD(space) {
    twi_model model;
    tw_status status = twi_read_model(self->world, &model);
    if (status != TW_OK) {
        return twp_raise(status);
    }
    const tw_expr_space *s = &model.space;
    PyObject *texts = Py_BuildValue("zzzzz", s->x, s->y, s->width, s->height, s->declarations);
    json_decref(model.outline);
    return texts;
}

TWP_WORLD_METHOD(describe_processors) {
    tw_bytes json = {0};
    return twp_bytes(tw_describe_processors(self->world, &json), &json);
}

static int to_optional_number(PyObject *object, void *pointer) {
    double **number = pointer;
    if (object == Py_None) {
        *number = NULL;
    } else {
        **number = PyFloat_AsDouble(object);
    }
    return !PyErr_Occurred();
}

TWP_WORLD_METHOD(trajectories) {
    double low, high, *min_score = &low, *max_score = &high;
    int with_turns;
    tw_trajectory_filter filter = {0};
    if (!PyArg_ParseTuple(args, "zzzzzzO&O&pO&", &filter.trajectory_id, &filter.source,
                          &filter.outcome, &filter.tag, &filter.technique, &filter.value,
                          to_optional_number, &min_score, to_optional_number, &max_score,
                          &with_turns, twp_to_u64, &filter.after)) {
        return NULL;
    }
    filter.min_score = min_score;
    filter.max_score = max_score;
    filter.with_turns = with_turns;
    tw_bytes json = {0};
    return twp_bytes(tw_list_trajectories(self->world, &filter, &json), &json);
}

/* Texts are bytes, since one may have been cut inside a character. */
PyObject *twp_difference(const tw_difference *difference) {
    static const char *const kinds[] = {"", "entity", "component", "field", "resource", "other"};
    if (difference->kind == TW_SAME) {
        return Py_NewRef(Py_None);
    }
    char sentence[TW_MAX_ERROR];
    return Py_BuildValue("sK(yyyyyy)", kinds[difference->kind],
                         (unsigned long long)difference->entity, difference->component,
                         difference->field, difference->a, difference->b, difference->processor,
                         tw_describe_difference(difference, sentence, sizeof sentence));
}

TWP_WORLD_METHOD(compare) {
    PyObject *object;
    twp_world *other = PyArg_ParseTuple(args, "O", &object) ? twp_hold(object) : NULL;
    if (!other) {
        return NULL;
    }
    tw_difference difference;
    tw_status status = tw_compare(self->world, other->world, &difference);
    twp_let_go(other);
    return status == TW_OK ? twp_difference(&difference) : twp_raise(status);
}

TWP_WORLD_METHOD(source) {
    int of_history;
    if (!PyArg_ParseTuple(args, "p", &of_history)) {
        return NULL;
    }
    tw_source ticks;
    return twp_wrap_source((of_history ? tw_source_history : tw_source_now)(self->world, &ticks),
                           &ticks);
}

bool twp_add_world_class(PyObject *module) {
    static PyMethodDef methods[] = {TWP_METHOD(close),
                                    TWP_METHOD(is_closed),
                                    TWP_METHOD(fork),
                                    TWP_METHOD(snapshot),
                                    TWP_METHOD(past),
                                    TWP_METHOD(save),
                                    TWP_METHOD(load),
                                    TWP_METHOD(restore),
                                    TWP_METHOD(set_history),
                                    TWP_METHOD(set_threads),
                                    TWP_METHOD(tick),
                                    TWP_METHOD(seed),
                                    TWP_METHOD(entity_count),
                                    TWP_METHOD(hash),
                                    TWP_METHOD(content_hash),
                                    TWP_METHOD(is_snapshot),
                                    TWP_METHOD(model_name),
                                    TWP_METHOD(history_range),
                                    TWP_METHOD(describe_model),
                                    TWP_METHOD(describe_processors),
                                    TWP_METHOD(space),
                                    TWP_METHOD(trajectories),
                                    TWP_METHOD(compare),
                                    TWP_METHOD(source),
                                    {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, new_world}, {Py_tp_dealloc, free_world}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {.name = "tickwood._engine.World",
                               .basicsize = sizeof(twp_world),
                               .flags = Py_TPFLAGS_DEFAULT,
                               .slots = slots};
    world_class = twp_add_class(module, &spec);
    return world_class && twp_add_methods(world_class, twp_entity_methods) &&
           twp_add_methods(world_class, twp_column_methods) &&
           twp_add_methods(world_class, twp_import_methods) &&
           twp_add_methods(world_class, twp_guest_methods) &&
           twp_add_methods(world_class, twp_world_answer_methods) &&
           twp_add_methods(world_class, twp_listening_methods) &&
           twp_add_methods(world_class, twp_running_methods);
}
