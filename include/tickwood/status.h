/* How calls fail. A call that can fail returns a tw_status and leaves a sentence for its thread.
 * Unless its comment says otherwise, a failed call changes nothing. */
#ifndef TICKWOOD_STATUS_H
#define TICKWOOD_STATUS_H

#include "detail/compiler.h"

TW_BEGIN_C

#define TW_VERSION "0.2.0"

/* The numbers are part of the ABI: only ever append. */
#define TW_STATUSES(X)                                                                             \
    X(TW_OK, "ok", "success")                                                                      \
    X(TW_NO_MEMORY, "no_memory", "the allocator refused")                                          \
    X(TW_INVALID, "invalid", "an argument or an input is wrong")                                   \
    X(TW_NOT_FOUND, "not_found", "no such entity, component, tick or name")                        \
    X(TW_EXISTS, "exists", "the name or the handle is taken")                                      \
    X(TW_MISMATCH, "mismatch", "two declarations or two states disagree")                          \
    X(TW_LIMIT, "limit", "past a documented limit")                                                \
    X(TW_BUSY, "busy", "not allowed now, such as inside an open query")                            \
    X(TW_READ_ONLY, "read_only", "this cannot be written")                                         \
    X(TW_CORRUPT, "corrupt", "the bytes are damaged")                                              \
    X(TW_UNSUPPORTED, "unsupported", "written by a newer version, or not available here")          \
    X(TW_IO, "io", "the operating system refused")                                                 \
    X(TW_DISK_FULL, "disk_full", "no room on the disk")                                            \
    X(TW_FAILED, "failed", "a processor or a callback reported failure")                           \
    X(TW_STOPPED, "stopped", "stopped on request")                                                 \
    X(TW_OUT_OF_ORDER, "out_of_order", "came twice, late or early")                                \
    X(TW_UNAUTHORIZED, "unauthorized", "no valid token")                                           \
    X(TW_FORBIDDEN, "forbidden", "the actor may not do this")                                      \
    X(TW_QUOTA, "quota", "a quota is spent")

#define TW_I_STATUS_CONSTANT(constant, name, sentence) constant,
typedef enum tw_status { TW_STATUSES(TW_I_STATUS_CONSTANT) } tw_status;

/* Returns from the calling function unless `call` gives TW_OK. */
#define TW_TRY(call)                                                                               \
    do {                                                                                           \
        tw_status tw_tried = (call);                                                               \
        if (tw_tried != TW_OK) {                                                                   \
            return tw_tried;                                                                       \
        }                                                                                          \
    } while (0)

enum { TW_MAX_ERROR = 1024 }; /* bytes in a message, with its terminator */

/* The status as a word, such as "not_found". */
TW_API const char *tw_status_name(tw_status status);

/* Why the last failed call on this thread failed. Good until the thread's next failure. */
TW_API const char *tw_error(void);

/* Sets this thread's message and returns `status`: how a callback reports failure. A NULL message
 * stands for the status's own sentence. */
TW_API tw_status tw_set_error(tw_status status, const char *message);

/* tw_set_error with printf formatting. tw_error() may be one of the arguments. */
TW_API tw_status tw_fail(tw_status status, const char *format, ...) TW_PRINTF(2, 3);

/* The version of the library that is running, to compare with TW_VERSION. */
TW_API const char *tw_version(void);

TW_END_C
#endif
