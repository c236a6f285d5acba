#include "packs.h"

#include <errno.h>
#include <unistd.h>

#include "call.h"
#include "errors.h"
#include "store.h"

/* A signal that is not Ctrl-C only makes it try again. */
static tw_status check_outcome(ssize_t outcome, const char *verb) {
    if (outcome >= 0 || errno == EINTR) {
        return tw_check_interrupt();
    }
    return tw_fail(errno == ENOSPC ? TW_DISK_FULL : TW_IO, "cannot %s the pack: %s", verb,
                   strerror(errno));
}

static tw_status write_piece(const void *bytes, size_t size, void *file) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(*(int *)file, (const char *)bytes + done, size - done);
        TW_TRY(check_outcome(written, "write"));
        done += written > 0 ? (size_t)written : 0;
    }
    return TW_OK;
}

static tw_status read_piece(void *bytes, size_t size, size_t *got, void *file) {
    ssize_t outcome = -1;
    while (outcome < 0) {
        outcome = read(*(int *)file, bytes, size);
        TW_TRY(check_outcome(outcome, "read"));
    }
    *got = (size_t)outcome;
    return TW_OK;
}

static PyObject *pack_method(PyObject *object, PyObject *args) {
    const char *name;
    int file;
    tw_store *store = PyArg_ParseTuple(args, "si", &name, &file) ? twp_enter_store(object) : NULL;
    if (!store) {
        return NULL;
    }
    twp_call call = {.can_stop = true};
    tw_status status = TWP_UNLOCKED(call, tw_store_pack(store, name, write_piece, &file));
    twp_leave_store(object);
    return twp_none(status);
}

static PyObject *unpack_method(PyObject *object, PyObject *args) {
    int file, backend;
    tw_stored_options options = {0};
    bool is_parsed =
        PyArg_ParseTuple(args, "izzi", &file, &options.name, &options.name_space, &backend);
    tw_store *store = is_parsed ? twp_enter_store(object) : NULL;
    if (!store) {
        return NULL;
    }
    options.backend = (tw_backend)backend;
    tw_stored_info info;
    twp_call call = {.can_stop = true};
    tw_status status =
        TWP_UNLOCKED(call, tw_store_unpack(store, read_piece, &file, &options, &info));
    twp_leave_store(object);
    return status == TW_OK ? twp_describe_stored(&info) : twp_raise(status);
}

PyMethodDef twp_pack_methods[] = {TWP_METHOD(pack), TWP_METHOD(unpack), {0}};
