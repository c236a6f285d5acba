#include "answers.h"

#include "call.h"
#include "errors.h"
#include "sim/mail.h"
#include "store.h"
#include "store/read/replay.h"
#include "store/worlds.h"
#include "world.h"

TWP_WORLD_METHOD(record_answers) {
    const char *answers;
    return PyArg_ParseTuple(args, "s", &answers)
               ? twp_none(twi_record_answers(self->world, answers))
               : NULL;
}

TWP_WORLD_METHOD(replayed_answers) {
    return Py_BuildValue("y", twi_replayed_answers(self->world));
}

static tw_status read_inputs(tw_store *store, const char *name, int64_t tick,
                             twi_tick_inputs *inputs) {
    twi_stored stored;
    TW_TRY(twi_locate(store, name, tick, &stored));
    TW_TRY(twi_expect_tick(&stored, tick));
    return twi_read_inputs(store, &stored, tick, inputs);
}

/* Appends (processor, answers) to a list, for each that has any in a stored tick. */
static PyObject *answers_method(PyObject *object, PyObject *args) {
    const char *name;
    long long tick;
    PyObject *list;
    bool is_parsed = PyArg_ParseTuple(args, "sLO", &name, &tick, &list);
    tw_store *store = is_parsed ? twp_enter_store(object) : NULL;
    if (!store) {
        return NULL;
    }
    twi_tick_inputs inputs = {0};
    twp_call call = {.can_stop = true};
    tw_status status = TWP_UNLOCKED(call, read_inputs(store, name, tick, &inputs));
    twp_leave_store(object);
    for (size_t i = 0; status == TW_OK && i < inputs.commands.count; i++) {
        const tw_command *command = &inputs.commands.items[i];
        const char *processor = twi_answered_processor(command);
        if (processor) {
            status = twp_append(list, Py_BuildValue("sy", processor, command->payload));
        }
    }
    twi_free_inputs(&inputs);
    return twp_none(status);
}

PyMethodDef twp_world_answer_methods[] = {
    TWP_METHOD(record_answers), TWP_METHOD(replayed_answers), {0}};
PyMethodDef twp_store_answer_methods[] = {TWP_METHOD(answers), {0}};
