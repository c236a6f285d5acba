/* Batches as Arrow arrays. A batch's buffers are handed over, not copied. A consumer may move any
 * child away from its parent, so each schema and each array owns its own memory. */
#include "tickwood/arrow.h"

#include <errno.h>
#include <stdio.h>

#include "base/bytes.h"
#include "table/export/batches.h"

typedef struct stream_state {
    twi_batches batches;
    tw_status failure;
    char error[TW_MAX_ERROR];
} stream_state;

/* What one schema or one array owns. */
typedef struct node {
    char name[TWI_REPORT_NAME];
    char format[16];
    tw_bytes owned[3];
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

/* With room for `count` children of `size` bytes, all zero, which Arrow reads as released. */
static node *make_node(size_t count, size_t size) {
    node *n = twi_alloc_zeroed(NULL, sizeof *n);
    if (!n || count == 0) {
        return n;
    }
    size_t total = count * (sizeof(void *) + size);
    uint8_t *memory = twi_put_space(&(twi_writer){.bytes = &n->children}, total);
    if (!memory) {
        free_node(n);
        return NULL;
    }
    memset(memory, 0, total);
    for (size_t i = 0; i < count; i++) {
        void *child = memory + count * sizeof(void *) + i * size;
        memcpy(memory + i * sizeof child, &child, sizeof child);
    }
    return n;
}

/* ---- The schema ---- */

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release) {
            schema->children[i]->release(schema->children[i]);
        }
    }
    free_node(schema->private_data);
    schema->release = NULL;
}

static tw_status start_schema(struct ArrowSchema *schema, const char *name, const char *format,
                              bool nullable, size_t child_count) {
    node *n = make_node(child_count, sizeof *schema);
    if (!n) {
        return TW_NO_MEMORY;
    }
    snprintf(n->name, sizeof n->name, "%s", name);
    snprintf(n->format, sizeof n->format, "%s", format);
    *schema = (struct ArrowSchema){.format = n->format,
                                   .name = n->name,
                                   .flags = nullable ? ARROW_FLAG_NULLABLE : 0,
                                   .n_children = (int64_t)child_count,
                                   .children = (void *)n->children.data,
                                   .release = release_schema,
                                   .private_data = n};
    return TW_OK;
}

static tw_status describe_column(struct ArrowSchema *schema, const twi_report_column *column) {
    static const char *const formats[] = {
        [TW_BOOL] = "b", [TW_I8] = "c",   [TW_I16] = "s",   [TW_I32] = "i", [TW_I64] = "l",
        [TW_U8] = "C",   [TW_U16] = "S",  [TW_U32] = "I",   [TW_U64] = "L", [TW_F32] = "f",
        [TW_F64] = "g",  [TW_TEXT] = "u", [TW_ENTITY] = "l"};
    bool nullable = twi_report_is_nullable(column);
    if (column->form == TW_SCALAR) {
        return start_schema(schema, column->name, formats[column->kind], nullable, 0);
    }
    char list[16] = "+l";
    if (column->form == TW_ARRAY) {
        snprintf(list, sizeof list, "+w:%u", (unsigned)column->length);
    }
    TW_TRY(start_schema(schema, column->name, list, nullable, 1));
    return start_schema(schema->children[0], "item", formats[column->kind], true, 0);
}

static tw_status describe(struct ArrowSchema *schema, const twi_report_columns *columns) {
    TW_TRY(start_schema(schema, "", "+s", false, columns->count));
    for (size_t i = 0; i < columns->count; i++) {
        TW_TRY(describe_column(schema->children[i], &columns->items[i]));
    }
    return TW_OK;
}

/* ---- The batches ---- */

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release) {
            array->children[i]->release(array->children[i]);
        }
    }
    free_node(array->private_data);
    array->release = NULL;
}

/* It has no nulls yet, so its first buffer is NULL. */
static tw_status start_array(struct ArrowArray *array, size_t length, size_t child_count) {
    node *n = make_node(child_count, sizeof *array);
    if (!n) {
        return TW_NO_MEMORY;
    }
    *array = (struct ArrowArray){.length = (int64_t)length,
                                 .n_buffers = 1,
                                 .n_children = (int64_t)child_count,
                                 .buffers = n->buffers,
                                 .children = (void *)n->children.data,
                                 .release = release_array,
                                 .private_data = n};
    return TW_OK;
}

static void hand_over(struct ArrowArray *array, int64_t index, tw_bytes *bytes) {
    node *n = array->private_data;
    n->owned[index] = *bytes;
    n->buffers[index] = bytes->data;
    *bytes = (tw_bytes){0};
}

static void add_buffer(struct ArrowArray *array, tw_bytes *bytes) {
    hand_over(array, array->n_buffers++, bytes);
}

/* From a byte to a bit each, in place. */
static void pack_bits(tw_bytes *bytes) {
    for (size_t i = 0; i < bytes->size; i += 8) {
        unsigned bits = 0;
        for (size_t bit = 0; bit < 8 && i + bit < bytes->size; bit++) {
            bits |= (unsigned)(bytes->data[i + bit] != 0) << bit;
        }
        bytes->data[i / 8] = (uint8_t)bits;
    }
}

static tw_status fill_column(struct ArrowArray *array, twi_report_column *column, size_t rows) {
    bool nested = column->form != TW_SCALAR;
    TW_TRY(start_array(array, rows, nested));
    if (column->nulls > 0) {
        array->null_count = (int64_t)column->nulls;
        pack_bits(&column->present);
        hand_over(array, 0, &column->present);
    }
    if (twi_report_has_offsets(column)) {
        add_buffer(array, &column->offsets);
    }
    if (nested) {
        array = array->children[0];
        TW_TRY(start_array(array, column->items.size / tw_kind_size(column->kind), 0));
    }
    if (column->kind == TW_BOOL) {
        pack_bits(&column->items);
    }
    add_buffer(array, &column->items);
    return TW_OK;
}

static tw_status fill(struct ArrowArray *array, twi_batches *batches) {
    TW_TRY(twi_batches_next(batches));
    if (batches->rows == 0) {
        return TW_OK;
    }
    TW_TRY(start_array(array, batches->rows, batches->columns.count));
    for (size_t i = 0; i < batches->columns.count; i++) {
        TW_TRY(fill_column(array->children[i], &batches->columns.items[i], batches->rows));
    }
    return TW_OK;
}

/* ---- The stream ---- */

/* The message is kept here because the consumer may ask for it from another thread. */
static int error_number(stream_state *state, tw_status status) {
    if (status != TW_OK && !state->error[0]) {
        snprintf(state->error, sizeof state->error, "%s", tw_error());
    }
    return status == TW_OK ? 0 : status == TW_NO_MEMORY ? ENOMEM : EIO;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    stream_state *state = stream->private_data;
    *schema = (struct ArrowSchema){0};
    tw_status status = describe(schema, &state->batches.columns);
    if (status != TW_OK && schema->release) {
        schema->release(schema);
    }
    return error_number(state, status);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    stream_state *state = stream->private_data;
    *array = (struct ArrowArray){0};
    if (state->failure == TW_OK) {
        state->failure = fill(array, &state->batches);
    }
    if (state->failure != TW_OK && array->release) {
        array->release(array);
    }
    return error_number(state, state->failure);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const stream_state *state = stream->private_data;
    return state->error[0] ? state->error : NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream_state *state = stream->private_data;
    twi_batches_close(&state->batches);
    twi_free(NULL, state, sizeof *state);
    stream->release = NULL;
}

tw_status tw_arrow_stream(tw_source *source, const tw_selection *selection,
                          struct ArrowArrayStream *stream) {
    stream_state *state = twi_alloc_zeroed(NULL, sizeof *state);
    if (!state) {
        tw_source_release(source);
        stream->release = NULL;
        return TW_NO_MEMORY;
    }
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, state};
    tw_status status = twi_batches_open(&state->batches, source, selection, true);
    if (status != TW_OK) {
        release_stream(stream);
    }
    return status;
}
