#include "buckets.h"

#include <tickwood/bucket.h>

#include "call.h"
#include "errors.h"
#include "store.h"

static PyObject *publish_method(PyObject *object, PyObject *args) {
    const char *url;
    int how;
    tw_store *store = PyArg_ParseTuple(args, "zi", &url, &how) ? twp_enter_store(object) : NULL;
    if (!store) {
        return NULL;
    }
    tw_published done;
    twp_call call = {.can_stop = true};
    tw_status status = TWP_UNLOCKED(call, tw_store_publish(store, url, (tw_publishing)how, &done));
    twp_leave_store(object);
    if (status != TW_OK) {
        return twp_raise(status);
    }
    return Py_BuildValue("KKKK", (unsigned long long)done.objects_written,
                         (unsigned long long)done.objects_deleted,
                         (unsigned long long)done.bytes_sent, (unsigned long long)done.requests);
}

static tw_status append_bucket(const tw_bucket_info *bucket, void *list) {
    return twp_append(list, Py_BuildValue("yiiyL", bucket->url, bucket->is_followed,
                                          bucket->is_behind, bucket->problem ? bucket->problem : "",
                                          (long long)bucket->published_at));
}

static PyObject *list_buckets_method(PyObject *object, PyObject *args) {
    PyObject *list;
    tw_store *store = PyArg_ParseTuple(args, "O", &list) ? twp_enter_store(object) : NULL;
    if (!store) {
        return NULL;
    }
    tw_status status = tw_store_buckets(store, append_bucket, list);
    twp_leave_store(object);
    return twp_none(status);
}

static tw_status keep_world(const tw_stored_info *info, void *infos) {
    return tw_bytes_append(infos, info, sizeof *info);
}

/* The worlds are gathered first, since the request runs without the GIL. */
static PyObject *list_published_method(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *url;
    PyObject *list;
    if (!PyArg_ParseTuple(args, "sO", &url, &list)) {
        return NULL;
    }
    tw_bytes infos = {0};
    twp_call call = {.can_stop = true};
    tw_status status = TWP_UNLOCKED(call, tw_bucket_list(url, keep_world, &infos));
    tw_stored_info info;
    for (size_t at = 0; status == TW_OK && at < infos.size; at += sizeof info) {
        memcpy(&info, infos.data + at, sizeof info);
        status = twp_append(list, twp_describe_stored(&info));
    }
    tw_bytes_free(&infos);
    return twp_none(status);
}

static PyObject *fetch_method(PyObject *object, PyObject *args) {
    const char *url, *world;
    int backend;
    tw_stored_options options = {0};
    bool is_parsed =
        PyArg_ParseTuple(args, "sszzi", &url, &world, &options.name, &options.name_space, &backend);
    tw_store *store = is_parsed ? twp_enter_store(object) : NULL;
    if (!store) {
        return NULL;
    }
    options.backend = (tw_backend)backend;
    tw_stored_info info;
    twp_call call = {.can_stop = true};
    tw_status status = TWP_UNLOCKED(call, tw_store_fetch(store, url, world, &options, &info));
    twp_leave_store(object);
    return status == TW_OK ? twp_describe_stored(&info) : twp_raise(status);
}

PyMethodDef twp_bucket_methods[] = {
    TWP_METHOD(publish), TWP_METHOD(list_buckets), TWP_METHOD(fetch), {0}};
PyMethodDef twp_bucket_functions[] = {TWP_METHOD(list_published), {0}};
