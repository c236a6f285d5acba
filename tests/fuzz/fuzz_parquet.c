/* An input is a whole Parquet file. Every byte that its arrays claim to have is read, as a consumer
 * would. The corpus has small files from pyarrow, pandas, Polars and DuckDB. */
#include <stdlib.h>

#include "base/hash.h"
#include "format/arrow/write.h"
#include "format/parquet/read.h"
#include "fuzz/fuzz.h"

enum { MOST_EXPANDED = 1 << 20, MOST_HELD = 1 << 20 }; /* small, so that no input takes long */

static volatile uint64_t digest;

static void touch(const void *bytes, size_t size) {
    assert_non_null(bytes);
    digest += twi_hash(bytes, size);
}

static size_t width_of(const char *format) {
    if (format[0] == 'w') {
        return strtoul(format + 2, NULL, 10);
    }
    if (format[0] == 'd') {
        return strstr(format, ",256") ? 32 : 16;
    }
    if (format[0] == 't') {
        return strcmp(format, "tdD") == 0 || strcmp(format, "ttm") == 0 ? 4 : 8;
    }
    assert_non_null(strchr("cCsSeiIflLg", format[0]));
    return strchr("cC", format[0])    ? 1
           : strchr("sSe", format[0]) ? 2
           : strchr("iIf", format[0]) ? 4
                                      : 8;
}

static void check_nulls(const struct ArrowSchema *schema, const struct ArrowArray *array) {
    const uint8_t *bits = array->buffers[0];
    int64_t nulls = 0;
    for (int64_t i = 0; bits && i < array->length; i++) {
        nulls += !(bits[i / 8] >> i % 8 & 1);
    }
    assert_int_equal(nulls, array->null_count);
    assert_true(nulls == 0 || schema->flags & ARROW_FLAG_NULLABLE);
}

/* Gives the last. */
static int32_t check_offsets(const struct ArrowArray *array) {
    const int32_t *offsets = array->buffers[1];
    bool rises = offsets[0] == 0;
    for (int64_t i = 0; i < array->length; i++) {
        rises &= offsets[i] <= offsets[i + 1];
    }
    assert_true(rises);
    return offsets[array->length];
}

static void check_array(const struct ArrowSchema *schema, const struct ArrowArray *array) {
    const char *format = schema->format;
    int64_t length = array->length;
    assert_int_equal(array->n_children, schema->n_children);
    if (format[0] == 'n') {
        assert_int_equal(array->null_count, length);
        return;
    }
    check_nulls(schema, array);
    if (format[0] == '+') {
        length = format[1] == 's' ? length : check_offsets(array);
    } else if (format[0] == 'u' || format[0] == 'z') {
        touch(array->buffers[2], (size_t)check_offsets(array));
    } else {
        size_t count = (size_t)length;
        touch(array->buffers[1], format[0] == 'b' ? (count + 7) / 8 : count * width_of(format));
    }
    for (int64_t i = 0; i < array->n_children; i++) {
        assert_int_equal(array->children[i]->length, length);
        check_array(schema->children[i], array->children[i]);
    }
}

static tw_status read_all(struct ArrowArrayStream *stream) {
    struct ArrowSchema schema;
    struct ArrowArray batch;
    int result;
    assert_int_equal(stream->get_schema(stream, &schema), 0);
    while ((result = stream->get_next(stream, &batch)) == 0 && batch.release) {
        check_array(&schema, &batch);
        batch.release(&batch);
    }
    schema.release(&schema);
    return result == 0 ? TW_OK : twi_arrow_failure(stream, result);
}

void fuzz_set_up(void) {
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct ArrowArrayStream stream;
    tw_status status = twi_parquet_open_within(data, size, MOST_EXPANDED, MOST_HELD, &stream);
    if (status == TW_OK) {
        status = read_all(&stream);
        stream.release(&stream);
    }
    assert_true(status == TW_OK || status == TW_INVALID || status == TW_LIMIT);
    return 0;
}
