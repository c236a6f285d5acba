/* A report as an Arrow C stream, which pyarrow, Polars, pandas and DuckDB take without a copy. */
#ifndef TICKWOOD_ARROW_H
#define TICKWOOD_ARROW_H

#include "report.h"

TW_BEGIN_C

/* Arrow's C data and stream interfaces fix these definitions and their guards. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* Fills `stream` with the rows and columns of tw_report_open, and fails as it does. Numbers keep
 * their own types; an entity is int64, text is utf8, an array is a fixed-size list and a list is a
 * list. The stream may move between threads. Its batches own their memory and may outlive it. */
TW_API tw_status tw_arrow_stream(tw_source *source, const tw_selection *selection,
                                 struct ArrowArrayStream *stream);

TW_END_C
#endif
