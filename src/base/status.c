#include <stdarg.h>
#include <stdio.h>

#include "base/common.h"
#include "base/utf8.h"

/* Per thread, because many threads may read one snapshot and fail in different ways. */
static _Thread_local char last_error[TW_MAX_ERROR];

static const struct {
    const char *name;
    const char *sentence;
} statuses[] = {
#define ENTRY(constant, name, sentence) {name, sentence},
    TW_STATUSES(ENTRY)
#undef ENTRY
};

static bool is_status(tw_status status) {
    return (size_t)status < TWI_LENGTH(statuses);
}

const char *tw_status_name(tw_status status) {
    return is_status(status) ? statuses[status].name : "unknown";
}

const char *tw_error(void) {
    return last_error;
}

tw_status tw_set_error(tw_status status, const char *message) {
    if (!message) {
        message = is_status(status) ? statuses[status].sentence : "unknown status";
    }
    return tw_fail(status, "%s", message);
}

tw_status tw_fail(tw_status status, const char *format, ...) {
    char message[TW_MAX_ERROR];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    /* Messages quote users' bytes and get cut, yet must be fit for JSON and terminals. */
    size_t size = strlen(message);
    twi_utf8_repair(message, size);
    memcpy(last_error, message, size + 1);
    return status;
}

const char *tw_version(void) {
    return TW_VERSION;
}
