/* A report as an Arrow stream: each batch hands its columns' buffers to an array. */
#include <stdio.h>

#include "format/arrow/write.h"
#include "table/export/batches.h"

static tw_status start_schema(struct ArrowSchema *schema, const char *name, const char *format,
                              bool nullable, size_t child_count) {
    return twi_arrow_start_schema(schema, name, strlen(name), format, nullable, child_count);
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

static tw_status describe(void *user, struct ArrowSchema *schema) {
    const twi_batches *batches = user;
    TW_TRY(start_schema(schema, "", "+s", false, batches->columns.count));
    for (size_t i = 0; i < batches->columns.count; i++) {
        TW_TRY(describe_column(schema->children[i], &batches->columns.items[i]));
    }
    return TW_OK;
}

static tw_status fill_column(struct ArrowArray *array, twi_report_column *column, size_t rows) {
    bool nested = column->form != TW_SCALAR;
    TW_TRY(twi_arrow_start_array(array, rows, nested, column->nulls, &column->present));
    if (twi_report_has_offsets(column)) {
        twi_arrow_add_buffer(array, &column->offsets);
    }
    if (nested) {
        array = array->children[0];
        size_t count = column->items.size / tw_kind_size(column->kind);
        TW_TRY(twi_arrow_start_array(array, count, 0, 0, NULL));
    }
    (column->kind == TW_BOOL ? twi_arrow_add_bits : twi_arrow_add_buffer)(array, &column->items);
    return TW_OK;
}

static tw_status fill(void *user, struct ArrowArray *array) {
    twi_batches *batches = user;
    TW_TRY(twi_batches_next(batches));
    if (batches->rows == 0) {
        return TW_OK;
    }
    TW_TRY(twi_arrow_start_array(array, batches->rows, batches->columns.count, 0, NULL));
    for (size_t i = 0; i < batches->columns.count; i++) {
        TW_TRY(fill_column(array->children[i], &batches->columns.items[i], batches->rows));
    }
    return TW_OK;
}

static void close_batches(void *batches) {
    twi_batches_close(batches);
}

tw_status tw_arrow_stream(tw_source *source, const tw_selection *selection,
                          struct ArrowArrayStream *stream) {
    twi_batches *batches;
    stream->release = NULL;
    TW_TRY(twi_batches_open(source, selection, true, &batches));
    return twi_arrow_start_stream(stream,
                                  (twi_arrow_producer){describe, fill, close_batches, batches});
}
