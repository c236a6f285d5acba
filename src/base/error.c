#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

enum { PLACE_SIZE = 256 };

/* Per thread, because many threads may read one snapshot and fail in different ways. */
static _Thread_local twi_error last_error;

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
    return last_error.message;
}

tw_status tw_set_error(tw_status status, const char *message) {
    if (!message) {
        message = is_status(status) ? statuses[status].sentence : "unknown status";
    }
    return tw_fail(status, "%s", message);
}

/* Messages quote users' bytes and get cut, yet must be fit for JSON and terminals. */
static void set_message(char *message) {
    size_t size = strlen(message);
    twi_utf8_repair(message, size);
    memcpy(last_error.message, message, size + 1);
}

tw_status tw_fail(tw_status status, const char *format, ...) {
    char message[TW_MAX_ERROR];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    memset(&last_error, 0, offsetof(twi_error, message));
    set_message(message);
    return last_error.status = status;
}

twi_error *twi_last_error(void) {
    return &last_error;
}

tw_status twi_because(tw_status status, twi_cause cause) {
    if (status != TW_OK) {
        last_error.cause = cause;
    }
    return status;
}

tw_status twi_at(tw_status status, const char *format, ...) {
    if (status == TW_OK) {
        return TW_OK;
    }
    char message[PLACE_SIZE + 2 + TW_MAX_ERROR];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, PLACE_SIZE, format, arguments);
    va_end(arguments);

    size_t used = strlen(message);
    snprintf(message + used, sizeof message - used, ": %s", last_error.message);
    message[TW_MAX_ERROR - 1] = '\0';
    set_message(message);
    return last_error.status = status;
}

tw_status twi_in_member(tw_status status, const char *key) {
    if (status == TW_OK || !key) {
        return status;
    }
    char path[2 * sizeof last_error.path + 2] = "/";
    size_t size = 1;
    for (; *key && size < sizeof last_error.path; key++) {
        if (*key == '~' || *key == '/') {
            path[size++] = '~';
            path[size++] = *key == '~' ? '0' : '1';
        } else {
            path[size++] = *key;
        }
    }
    memcpy(path + size, last_error.path, sizeof last_error.path);
    while (strlen(path) >= sizeof last_error.path) { /* too long: it loses its innermost steps */
        *strrchr(path, '/') = '\0';
    }
    memcpy(last_error.path, path, sizeof last_error.path);
    return status;
}

tw_status twi_in_item(tw_status status, size_t index) {
    if (status == TW_OK) {
        return TW_OK;
    }
    char key[24];
    snprintf(key, sizeof key, "%zu", index);
    return twi_in_member(status, key);
}

tw_status twi_keep_error(tw_status status, twi_error *kept) {
    if (status != TW_OK) {
        *kept = last_error;
    }
    return kept->status = status;
}

tw_status twi_restore_error(const twi_error *kept) {
    if (kept->status != TW_OK) {
        last_error = *kept;
    }
    return kept->status;
}

tw_status twi_fail_unknown(tw_status status, const char *what, const twi_nearest *nearest) {
    if (!nearest->best) {
        return tw_fail(status, "there is no %s \"%.100s\"", what, nearest->wanted);
    }
    return tw_fail(status, "there is no %s \"%.100s\"; did you mean \"%s\"?", what, nearest->wanted,
                   nearest->best);
}

const char *tw_version(void) {
    return TW_VERSION;
}

const char *twi_follow_path(const char *path, const char *key, size_t size) {
    if (!path || *path++ != '/') {
        return NULL;
    }
    for (const char *end = key + size; key < end; key++, path++) {
        bool is_escape = path[0] == '~' && path[1];
        if (!*path || *path == '/' || *key != (!is_escape ? *path : path[1] == '0' ? '~' : '/')) {
            return NULL;
        }
        path += is_escape;
    }
    return !*path || *path == '/' ? path : NULL;
}
