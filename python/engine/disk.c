#include "disk.h"

#include "call.h"
#include "errors.h"
#include "store.h"

static PyObject *describe(tw_status status, const tw_collected *c) {
    if (status != TW_OK) {
        return twp_raise(status);
    }
    return Py_BuildValue("KKKKKK", (unsigned long long)c->bytes, (unsigned long long)c->freed_bytes,
                         (unsigned long long)c->held_bytes, (unsigned long long)c->ticks,
                         (unsigned long long)c->held_ticks, (unsigned long long)c->worlds);
}

typedef struct noted_footprint {
    tw_stored_info world;
    tw_footprint footprint;
} noted_footprint;

static tw_status note_footprint(const tw_footprint *footprint, void *notes) {
    noted_footprint noted = {*footprint->world, *footprint};
    return tw_bytes_append(notes, &noted, sizeof noted);
}

static PyObject *describe_footprint(const noted_footprint *noted) {
    const tw_stored_info *world = &noted->world;
    const tw_footprint *f = &noted->footprint;
    return Py_BuildValue("ssNKKKK", world->id.text, world->name[0] ? world->name : world->id.text,
                         PyBool_FromLong(world->removed), (unsigned long long)f->ticks,
                         (unsigned long long)f->bytes, (unsigned long long)f->shared_bytes,
                         (unsigned long long)f->needless_bytes);
}

/* The worlds are gathered first, since the survey runs without the GIL. */
static PyObject *space_method(PyObject *object, PyObject *args) {
    PyObject *list;
    tw_store *store = PyArg_ParseTuple(args, "O", &list) ? twp_enter_store(object) : NULL;
    if (!store) {
        return NULL;
    }
    tw_bytes notes = {0};
    twp_call call = {.can_stop = true};
    tw_status status = TWP_UNLOCKED(call, tw_store_space(store, note_footprint, &notes, NULL));
    twp_leave_store(object);
    noted_footprint noted;
    for (size_t at = 0; status == TW_OK && at < notes.size; at += sizeof noted) {
        memcpy(&noted, notes.data + at, sizeof noted);
        status = twp_append(list, describe_footprint(&noted));
    }
    tw_bytes_free(&notes);
    return twp_none(status);
}

static PyObject *gc_method(PyObject *object, PyObject *args) {
    int dry_run;
    tw_store *store = PyArg_ParseTuple(args, "p", &dry_run) ? twp_enter_store(object) : NULL;
    if (!store) {
        return NULL;
    }
    tw_collected collected;
    twp_call call = {.can_stop = true};
    tw_status status = TWP_UNLOCKED(call, tw_store_gc(store, dry_run, &collected));
    twp_leave_store(object);
    return describe(status, &collected);
}

static PyObject *thin_method(PyObject *object, PyObject *args) {
    const char *name;
    long long before;
    unsigned every;
    int dry_run;
    bool is_parsed = PyArg_ParseTuple(args, "sLIp", &name, &before, &every, &dry_run);
    tw_store *store = is_parsed ? twp_enter_store(object) : NULL;
    if (!store) {
        return NULL;
    }
    tw_collected collected;
    twp_call call = {.can_stop = true};
    tw_status status =
        TWP_UNLOCKED(call, tw_store_thin(store, name, before, every, dry_run, &collected));
    twp_leave_store(object);
    return describe(status, &collected);
}

PyMethodDef twp_disk_methods[] = {TWP_METHOD(space), TWP_METHOD(gc), TWP_METHOD(thin), {0}};
