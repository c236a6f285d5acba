/* The Parquet reader, for ctypes. Each function gives NULL, or "status: message". */
#include <stdio.h>

#include "format/arrow/write.h"
#include "format/parquet/read.h"

TW_API const char *open_parquet(const void *bytes, size_t size, struct ArrowArrayStream *stream);
TW_API const char *drain_parquet(const void *bytes, size_t size, uint64_t most_expanded,
                                 uint64_t most_held);

static const char *describe(tw_status status) {
    static char text[2 * TW_MAX_ERROR];
    snprintf(text, sizeof text, "%s: %s", tw_status_name(status), tw_error());
    return status == TW_OK ? NULL : text;
}

const char *open_parquet(const void *bytes, size_t size, struct ArrowArrayStream *stream) {
    return describe(twi_parquet_open(bytes, size, stream));
}

/* Reads to the end. Limits of 0 stand for the usual ones. */
const char *drain_parquet(const void *bytes, size_t size, uint64_t most_expanded,
                          uint64_t most_held) {
    struct ArrowArrayStream stream;
    tw_status status = most_held
                           ? twi_parquet_open_within(bytes, size, most_expanded, most_held, &stream)
                           : twi_parquet_open(bytes, size, &stream);
    while (status == TW_OK) {
        struct ArrowArray batch;
        int result = stream.get_next(&stream, &batch);
        if (result != 0) {
            status = twi_arrow_failure(&stream, result);
        } else if (batch.release) {
            batch.release(&batch);
        } else {
            break;
        }
    }
    if (stream.release) {
        stream.release(&stream);
    }
    return describe(status);
}
