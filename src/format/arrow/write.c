#include "format/arrow/write.h"

#include <errno.h>

#include "base/error.h"

/* What one schema or one array owns. */
typedef struct node {
    tw_bytes owned[3]; /* a schema's name, format and metadata, or an array's buffers */
    const void *buffers[3];
    tw_bytes children; /* the pointers to them, and then the structs */
} node;

static void free_node(node *n) {
    for (size_t i = 0; i < TWI_LENGTH(n->owned); i++) {
        tw_bytes_free(&n->owned[i]);
    }
    tw_bytes_free(&n->children);
    twi_free(NULL, n, sizeof *n);
}

/* With room for `count` children of `size` bytes. */
static node *make_node(size_t count, size_t size) {
    node *n = twi_alloc_zeroed(NULL, sizeof *n);
    if (!n || count == 0) {
        return n;
    }
    if (twi_append_copies(&n->children, 0, count * (sizeof(void *) + size)) != TW_OK) {
        free_node(n);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        void *child = n->children.data + count * sizeof child + i * size;
        memcpy(n->children.data + i * sizeof child, &child, sizeof child);
    }
    return n;
}

/* ---- Schemas ---- */

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release) {
            schema->children[i]->release(schema->children[i]);
        }
    }
    free_node(schema->private_data);
    schema->release = NULL;
}

tw_status twi_arrow_start_schema(struct ArrowSchema *schema, const char *name, size_t name_size,
                                 const char *format, bool nullable, size_t child_count) {
    node *n = make_node(child_count, sizeof *schema);
    if (!n) {
        return TW_NO_MEMORY;
    }
    *schema = (struct ArrowSchema){.flags = nullable ? ARROW_FLAG_NULLABLE : 0,
                                   .n_children = (int64_t)child_count,
                                   .children = (void *)n->children.data,
                                   .release = release_schema,
                                   .private_data = n};
    TW_TRY(tw_bytes_append(&n->owned[0], name, name_size));
    TW_TRY(tw_bytes_append(&n->owned[0], "", 1));
    TW_TRY(tw_bytes_append(&n->owned[1], format, strlen(format) + 1));
    schema->name = (const char *)n->owned[0].data;
    schema->format = (const char *)n->owned[1].data;
    return TW_OK;
}

/* The count of pairs, and then each key and value after its size. */
tw_status twi_arrow_add_metadata(struct ArrowSchema *schema, const void *key, size_t key_size,
                                 const void *value, size_t value_size) {
    tw_bytes *metadata = &((node *)schema->private_data)->owned[2];
    twi_writer out = {.bytes = metadata};
    if (metadata->size == 0) {
        twi_put_u32(&out, 0);
    }
    twi_put_u32(&out, (uint32_t)key_size);
    twi_put(&out, key, key_size);
    twi_put_u32(&out, (uint32_t)value_size);
    twi_put(&out, value, value_size);
    TW_TRY(out.status);
    ++*(uint32_t *)(void *)metadata->data;
    schema->metadata = (const char *)metadata->data;
    return TW_OK;
}

/* ---- Arrays ---- */

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release) {
            array->children[i]->release(array->children[i]);
        }
    }
    free_node(array->private_data);
    array->release = NULL;
}

tw_status twi_arrow_start_array(struct ArrowArray *array, size_t length, size_t child_count,
                                size_t nulls, tw_bytes *present) {
    node *n = make_node(child_count, sizeof *array);
    if (!n) {
        return TW_NO_MEMORY;
    }
    *array = (struct ArrowArray){.length = (int64_t)length,
                                 .null_count = (int64_t)nulls,
                                 .n_children = (int64_t)child_count,
                                 .buffers = n->buffers,
                                 .children = (void *)n->children.data,
                                 .release = release_array,
                                 .private_data = n};
    twi_arrow_add_bits(array, nulls > 0 ? present : &(tw_bytes){0});
    return TW_OK;
}

void twi_arrow_add_buffer(struct ArrowArray *array, tw_bytes *bytes) {
    node *n = array->private_data;
    n->owned[array->n_buffers] = *bytes;
    n->buffers[array->n_buffers++] = bytes->data;
    *bytes = (tw_bytes){0};
}

void twi_arrow_add_bits(struct ArrowArray *array, tw_bytes *bytes) {
    for (size_t i = 0; i < bytes->size; i += 8) {
        unsigned bits = 0;
        for (size_t bit = 0; bit < 8 && i + bit < bytes->size; bit++) {
            bits |= (unsigned)(bytes->data[i + bit] != 0) << bit;
        }
        bytes->data[i / 8] = (uint8_t)bits;
    }
    twi_arrow_add_buffer(array, bytes);
}

/* ---- Streams ---- */

typedef struct stream_state {
    twi_arrow_producer producer;
    twi_error failure; /* the first; kept here because the consumer may ask from another thread */
} stream_state;

static int error_number(tw_status status) {
    switch (status) {
    case TW_OK:
        return 0;
    case TW_NO_MEMORY:
        return ENOMEM;
    case TW_STOPPED:
        return ECANCELED;
    default:
        return EIO;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    stream_state *state = stream->private_data;
    *schema = (struct ArrowSchema){0};
    if (state->failure.status == TW_OK) {
        twi_keep_error(state->producer.describe(state->producer.user, schema), &state->failure);
    }
    if (state->failure.status != TW_OK && schema->release) {
        schema->release(schema);
    }
    return error_number(state->failure.status);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    stream_state *state = stream->private_data;
    *array = (struct ArrowArray){0};
    if (state->failure.status == TW_OK) {
        twi_keep_error(state->producer.next(state->producer.user, array), &state->failure);
    }
    if (state->failure.status != TW_OK && array->release) {
        array->release(array);
    }
    return error_number(state->failure.status);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const stream_state *state = stream->private_data;
    return state->failure.status == TW_OK ? NULL : state->failure.message;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream_state *state = stream->private_data;
    state->producer.close(state->producer.user);
    twi_free(NULL, state, sizeof *state);
    stream->release = NULL;
}

tw_status twi_arrow_start_stream(struct ArrowArrayStream *stream, twi_arrow_producer producer) {
    stream_state *state = twi_alloc_zeroed(NULL, sizeof *state);
    if (!state) {
        producer.close(producer.user);
        return TW_NO_MEMORY;
    }
    state->producer = producer;
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, state};
    return TW_OK;
}

tw_status twi_arrow_failure(struct ArrowArrayStream *stream, int result) {
    if (stream->get_last_error == get_last_error) {
        return twi_restore_error(&((const stream_state *)stream->private_data)->failure);
    }
    const char *message = stream->get_last_error(stream);
    tw_status status = result == ENOMEM ? TW_NO_MEMORY : TW_INVALID;
    return tw_fail(result == ECANCELED ? TW_STOPPED : status, "the Arrow stream failed: %s",
                   message ? message : "it gave no reason");
}
