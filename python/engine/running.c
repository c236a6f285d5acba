#include "running.h"

#include "call.h"
#include "errors.h"
#include "model/episode.h"
#include "model/metrics.h"
#include "module.h"
#include "sim/schedule.h"
#include "world.h"

/* ---- Running ---- */

typedef struct run {
    tw_world *world;
    long long steps, every;
    tw_expr *until;
    int calls_python;
    int lacks_history;
    tw_episode episode;
} run;

static tw_status before_step(const tw_world *Py_UNUSED(world), void *Py_UNUSED(user)) {
    return twp_poll();
}

static tw_status take_steps(run *r) {
    twi_episode_plan plan = {
        r->steps, r->every, r->until, before_step, r->every ? twp_take_row : NULL, r};
    return twi_play_episode(r->world, &plan, &r->episode);
}

static tw_status forget(void *Py_UNUSED(user), const tw_record *Py_UNUSED(record)) {
    return TW_OK;
}

static tw_status take_hooked_steps(run *r) {
    static char pre[] = "pre_tick", post[] = "post_tick";
    TW_TRY(tw_add_hook(r->world, TW_PRE_TICK, twp_call_hooks, pre));
    tw_status status = tw_add_hook(r->world, TW_POST_TICK, twp_call_hooks, post);
    if (status == TW_OK) {
        status = take_steps(r);
        (void)tw_remove_hook(r->world, TW_POST_TICK, twp_call_hooks, post);
    }
    (void)tw_remove_hook(r->world, TW_PRE_TICK, twp_call_hooks, pre);
    return status;
}

/* Python code can raise anywhere, Ctrl-C included. Any recorder makes its ticks atomic. */
static tw_status take_scripted_steps(run *r) {
    if (!r->lacks_history) {
        return take_hooked_steps(r);
    }
    TW_TRY(tw_set_recorder(r->world, &(tw_recorder){.record = forget}, true));
    tw_status status = take_hooked_steps(r);
    (void)tw_set_recorder(r->world, NULL, false);
    return status;
}

TWP_WORLD_METHOD(run) {
    run r = {.world = self->world};
    twp_call call = {.can_stop = true, .world = self->world};
    const char *until;
    if (self->calls > 1) {
        return twp_raise(tw_set_error(TW_BUSY, "cannot step a world during its own tick"));
    }
    if (!PyArg_ParseTuple(args, "LzOppLO", &r.steps, &until, &call.owner, &r.calls_python,
                          &r.lacks_history, &r.every, &call.take_row)) {
        return NULL;
    }
    twp_begin(&call);
    tw_status status =
        until ? tw_model_compile(r.world, until, TW_EXPR_CONDITION, &r.until) : TW_OK;
    if (status == TW_OK) {
        status = r.calls_python ? take_scripted_steps(&r) : take_steps(&r);
    }
    tw_expr_destroy(&r.until);
    status = twp_end(&call, status);
    return status == TW_OK
               ? Py_BuildValue("LN", (long long)r.episode.steps, PyBool_FromLong(r.episode.reached))
               : twp_raise(status);
}

static tw_status call_function(tw_world *Py_UNUSED(world), void *function) {
    PyObject *result = PyObject_CallNoArgs(function);
    Py_XDECREF(result);
    return result ? TW_OK : TW_INVALID;
}

TWP_WORLD_METHOD(atomically) {
    PyObject *function;
    return PyArg_ParseTuple(args, "O", &function)
               ? twp_none(tw_atomically(self->world, call_function, function))
               : NULL;
}

/* ---- Changing the model ---- */

TWP_WORLD_METHOD(apply) {
    tw_command command;
    if (!PyArg_ParseTuple(args, "ss", &command.type, &command.payload)) {
        return NULL;
    }
    const tw_host *host = tw_library_host(twp_library());
    tw_bytes result = {0};
    return twp_bytes(host->apply(self->world, &command, &result, host->user), &result);
}

TWP_WORLD_METHOD(warn_of_params) {
    const char *params;
    tw_bytes warning = {0};
    return PyArg_ParseTuple(args, "s", &params)
               ? twp_bytes(tw_warn_of_params(self->world, params, &warning), &warning)
               : NULL;
}

TWP_WORLD_METHOD(add_processor) {
    const char *name;
    int priority;
    return PyArg_ParseTuple(args, "si", &name, &priority)
               ? twp_none(twp_add_processor(self->world, name, priority))
               : NULL;
}

typedef struct replacement {
    const char *name;
    PyObject *add;
} replacement;

static tw_status replace(tw_world *world, void *user) {
    const replacement *r = user;
    size_t was_at, at;
    const twi_scheduled *old = twi_find_scheduled(world->state.schedule, r->name, &was_at);
    int32_t priority = old ? old->priority : 0;
    TW_TRY(tw_remove_processor(world, r->name));
    TW_TRY(call_function(world, r->add));
    twi_scheduled *added = (twi_scheduled *)twi_find_scheduled(world->state.schedule, r->name, &at);
    if (!added || added->priority != priority || at <= was_at) {
        return TW_OK;
    }
    twi_vector **schedule = &world->state.schedule;
    TW_TRY(twi_vector_insert(world->heap.pool, schedule, was_at, twi_retain(added)));
    return twi_vector_remove(world->heap.pool, schedule, at + 1);
}

/* Removes a processor, and calls a function that adds another of that name: both or neither. If
 * the priority is the same, the new one gets the old one's place among its equals. */
TWP_WORLD_METHOD(replace_processor) {
    replacement r;
    return PyArg_ParseTuple(args, "sO", &r.name, &r.add)
               ? twp_none(tw_atomically(self->world, replace, &r))
               : NULL;
}

TWP_WORLD_METHOD(set_interval) {
    const char *name;
    unsigned interval, offset;
    return PyArg_ParseTuple(args, "sII", &name, &interval, &offset)
               ? twp_none(tw_set_interval(self->world, name, interval, offset))
               : NULL;
}

TWP_WORLD_METHOD(has_python_processor) {
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name)) {
        return NULL;
    }
    size_t total = tw_list_processors(self->world, NULL, 0);
    tw_processor_info *infos = PyMem_Calloc(total, sizeof *infos);
    if (!infos) {
        return PyErr_NoMemory();
    }
    tw_list_processors(self->world, infos, total);
    bool found = false;
    for (const tw_processor_info *info = infos; info < infos + total; info++) {
        found |= info->source && strcmp(info->source, TWP_PYTHON_SOURCE) == 0 &&
                 strcmp(info->name, name) == 0;
    }
    PyMem_Free(infos);
    return PyBool_FromLong(found);
}

TWP_WORLD_METHOD(stream) {
    const char *name;
    return PyArg_ParseTuple(args, "z", &name)
               ? PyLong_FromUnsignedLongLong(tw_stream(self->world, name))
               : NULL;
}

/* ---- Measuring ---- */

TWP_WORLD_METHOD(evaluate) {
    const char *text;
    if (!PyArg_ParseTuple(args, "s", &text)) {
        return NULL;
    }
    tw_expr *expr = NULL;
    tw_expr_value value;
    tw_status status = tw_model_compile(self->world, text, TW_EXPR_SCALAR, &expr);
    if (status == TW_OK) {
        twp_call call = {.can_stop = true};
        status = TWP_UNLOCKED(call, tw_expr_evaluate(expr, self->world, &value));
    }
    tw_expr_destroy(&expr);
    if (status != TW_OK) {
        return twp_raise(status);
    }
    return value.kind == TW_F64    ? PyFloat_FromDouble(value.number)
           : value.kind == TW_BOOL ? PyBool_FromLong(value.integer != 0)
                                   : PyLong_FromLongLong(value.integer);
}

static tw_status create_metrics(const tw_world *world, PyObject *texts, tw_metrics **metrics) {
    const char *expressions[TW_MAX_METRICS];
    Py_ssize_t count = PyTuple_Size(texts);
    if (count < 0 || count > TW_MAX_METRICS) {
        return tw_fail(TW_LIMIT, "at most %d metrics can be measured at once", TW_MAX_METRICS);
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyArg_Parse(PyTuple_GetItem(texts, i), "s", &expressions[i])) {
            return TW_INVALID;
        }
    }
    return tw_metrics_create(world, count > 0 ? expressions : NULL, (size_t)count, metrics);
}

static PyObject *name_values(const tw_metrics *metrics, const double *values) {
    PyObject *named = PyDict_New();
    for (size_t i = 0; named && i < tw_metrics_count(metrics); i++) {
        PyObject *value = PyFloat_FromDouble(values[i]);
        if (!value || PyDict_SetItemString(named, tw_metrics_name(metrics, i), value) != 0) {
            Py_CLEAR(named);
        }
        Py_XDECREF(value);
    }
    return named;
}

/* (values by name, the columns that they were read from or None) */
TWP_WORLD_METHOD(measure) {
    tw_metrics *metrics = NULL;
    tw_bytes columns = {0};
    double values[TW_MAX_METRICS];
    tw_status status = create_metrics(self->world, args, &metrics);
    if (status == TW_OK) {
        status = twi_list_metric_columns(metrics, self->world, &columns);
    }
    if (status == TW_OK) {
        twp_call call = {.can_stop = true};
        twp_begin(&call);
        status = twp_end(&call, tw_metrics_read(metrics, self->world, values));
    }
    PyObject *named = status == TW_OK ? name_values(metrics, values) : twp_raise(status);
    PyObject *result = named ? Py_BuildValue("Nz", named, (const char *)columns.data) : NULL;
    tw_metrics_destroy(&metrics);
    tw_bytes_free(&columns);
    return result;
}

/* measure_past(snapshot, metrics) gives values by name, for metrics that this world can measure. */
TWP_WORLD_METHOD(measure_past) {
    PyObject *object, *texts;
    twp_world *past =
        PyArg_ParseTuple(args, "OO!", &object, &PyTuple_Type, &texts) ? twp_hold(object) : NULL;
    if (!past) {
        return NULL;
    }
    tw_metrics *metrics = NULL;
    double values[TW_MAX_METRICS];
    tw_status status = create_metrics(self->world, texts, &metrics);
    if (status == TW_OK) {
        twp_call call = {.can_stop = true};
        twp_begin(&call);
        status = twp_end(&call, twi_read_past_metrics(metrics, self->world, past->world, values));
    }
    twp_let_go(past);
    PyObject *named = status == TW_OK ? name_values(metrics, values) : twp_raise(status);
    tw_metrics_destroy(&metrics);
    return named;
}

/* ---- Rollouts ---- */

/* [(ticks, values)], as bytes. */
static PyObject *list_episodes(const tw_rollout *rollout, size_t count) {
    size_t width = tw_metrics_count(tw_rollout_metrics(rollout));
    PyObject *episodes = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; episodes && i < count; i++) {
        const tw_episode *episode = tw_rollout_episode(rollout, i);
        Py_ssize_t size = (Py_ssize_t)(episode->row_count * sizeof(int64_t));
        PyObject *pair = Py_BuildValue(
            "NN", PyBytes_FromStringAndSize((const char *)episode->ticks, size),
            PyBytes_FromStringAndSize((const char *)episode->values, size * (Py_ssize_t)width));
        if (!pair || PyList_SetItem(episodes, (Py_ssize_t)i, pair) != 0) {
            Py_CLEAR(episodes);
        }
    }
    return episodes;
}

static PyObject *roll_out(const tw_world *world, const tw_rollout_options *options) {
    tw_rollout *rollout = NULL;
    twp_call call = {.can_stop = true};
    twp_begin(&call);
    tw_status status = twp_end(&call, tw_rollout_run(world, options, &rollout));
    PyObject *episodes =
        status == TW_OK ? list_episodes(rollout, options->seed_count) : twp_raise(status);
    tw_rollout_destroy(&rollout);
    return episodes;
}

TWP_WORLD_METHOD(rollout) {
    Py_buffer seeds;
    long long steps, every;
    int threads;
    PyObject *texts;
    tw_rollout_options options = {.before_step = before_step};
    if (!PyArg_ParseTuple(args, "y*LzOLi", &seeds, &steps, &options.until, &texts, &every,
                          &threads)) {
        return NULL;
    }
    tw_metrics *metrics = NULL;
    tw_status status = create_metrics(self->world, texts, &metrics);
    options.seeds = seeds.buf;
    options.seed_count = (size_t)seeds.len / sizeof *options.seeds;
    options.steps = steps;
    options.every = every;
    options.threads = (uint32_t)threads;
    options.metrics = metrics;
    PyObject *episodes = status == TW_OK ? roll_out(self->world, &options) : twp_raise(status);
    tw_metrics_destroy(&metrics);
    PyBuffer_Release(&seeds);
    return episodes;
}

PyMethodDef twp_running_methods[] = {TWP_METHOD(run),
                                     TWP_METHOD(atomically),
                                     TWP_METHOD(apply),
                                     TWP_METHOD(add_processor),
                                     TWP_METHOD(set_interval),
                                     TWP_METHOD(has_python_processor),
                                     TWP_METHOD(stream),
                                     TWP_METHOD(evaluate),
                                     TWP_METHOD(measure),
                                     TWP_METHOD(measure_past),
                                     TWP_METHOD(warn_of_params),
                                     TWP_METHOD(rollout),
                                     TWP_METHOD(replace_processor),
                                     {0}};
