#include "arrays.h"

enum { MOST_BUFFERS = 3 };

typedef struct node {
    struct ArrowSchema schema;
    struct ArrowArray array;
    const void *buffers[MOST_BUFFERS];
    struct node *children;
} node;

/* The stream owns the memory, so these only mark their argument as released. */
static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void free_node(node *n) {
    for (int64_t i = 0; i < n->array.n_children; i++) {
        free_node(&n->children[i]);
    }
    free(n->children);
    free((void *)n->schema.children);
    free((void *)n->array.children);
}

static tw_status read_buffers(PyObject *buffers, node *n) {
    n->array.n_buffers = Py_MIN(PyTuple_Size(buffers), MOST_BUFFERS);
    n->array.buffers = n->buffers;
    for (Py_ssize_t i = 0; i < n->array.n_buffers; i++) {
        PyObject *buffer = PyTuple_GetItem(buffers, i);
        if (buffer != Py_None && !(n->buffers[i] = PyBytes_AsString(buffer))) {
            return TW_INVALID;
        }
    }
    return TW_OK;
}

static tw_status read_node(PyObject *tuple, node *n) {
    PyObject *buffers, *children;
    long long length, null_count;
    n->schema = (struct ArrowSchema){.flags = ARROW_FLAG_NULLABLE, .release = release_schema};
    if (!PyArg_ParseTuple(tuple, "ssLLO!O!", &n->schema.name, &n->schema.format, &length,
                          &null_count, &PyTuple_Type, &buffers, &PyTuple_Type, &children)) {
        return TW_INVALID;
    }
    n->array = (struct ArrowArray){length, null_count, .release = release_array};
    TW_TRY(read_buffers(buffers, n));
    size_t count = (size_t)PyTuple_Size(children);
    n->children = calloc(count + 1, sizeof *n->children);
    n->schema.children = (struct ArrowSchema **)calloc(count + 1, sizeof(void *));
    n->array.children = (struct ArrowArray **)calloc(count + 1, sizeof(void *));
    if (!n->children || !n->schema.children || !n->array.children) {
        return tw_set_error(TW_NO_MEMORY, NULL);
    }
    n->schema.n_children = n->array.n_children = (int64_t)count;
    for (size_t i = 0; i < count; i++) {
        n->schema.children[i] = &n->children[i].schema;
        n->array.children[i] = &n->children[i].array;
        TW_TRY(read_node(PyTuple_GetItem(children, (Py_ssize_t)i), &n->children[i]));
    }
    return TW_OK;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    *schema = ((node *)stream->private_data)->schema;
    return 0;
}

/* The second batch is released already, which is how a stream ends. */
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    node *root = stream->private_data;
    *array = root->array;
    root->array.release = NULL;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *Py_UNUSED(stream)) {
    return NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    free_node(stream->private_data);
    free(stream->private_data);
    stream->release = NULL;
}

tw_status twp_stream_arrays(PyObject *arrays, struct ArrowArrayStream *stream) {
    PyObject *tuple, *metadata;
    if (!PyArg_ParseTuple(arrays, "OS", &tuple, &metadata)) {
        return TW_INVALID;
    }
    node *root = calloc(1, sizeof *root);
    if (!root) {
        return tw_set_error(TW_NO_MEMORY, NULL);
    }
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, root};
    tw_status status = read_node(tuple, root);
    root->schema.metadata = PyBytes_AsString(metadata);
    if (status != TW_OK) {
        release_stream(stream);
    }
    return status;
}
