/* A failure as data. Each thread keeps its last one: the sentence that tw_error() gives, and beside
 * it the cause and the place, so that no caller has to read them out of the sentence. tw_fail
 * starts a new failure with neither; the functions here add to the one that is there. */
#ifndef TWI_BASE_ERROR_H
#define TWI_BASE_ERROR_H

#include "base/utf8.h"

/* Only the causes that some caller acts on have a name. */
typedef enum twi_cause {
    TWI_CAUSE_OTHER,
    TWI_CAUSE_SYNTAX,   /* the text could not be parsed */
    TWI_CAUSE_NOT_WHOLE /* a fraction, where a whole number is needed */
} twi_cause;

/* A failure has two kinds of place. Whoever reads a text knows the line and the column. Whoever
 * reads the parsed document knows only the path to the value, and leaves it to the reader of the
 * file's format to turn that into a line. */
typedef struct twi_error {
    tw_status status;
    twi_cause cause;
    size_t line, column; /* from 1; 0 if not known */
    char path[256];      /* a JSON Pointer (RFC 6901), such as /spawn/1/count; "" if not known */
    char message[TW_MAX_ERROR];
} twi_error;

/* Whether a failure says nothing against what was asked, so that asking again may succeed. Code
 * that turns one failure into another, or passes over one, must let these through. */
static inline bool twi_is_temporary(tw_status status) {
    return status == TW_NO_MEMORY || status == TW_STOPPED;
}

/* This thread's last failure, to read or to add to. */
twi_error *twi_last_error(void);

/* These pass `status` on, and do nothing else if it is TW_OK. */
tw_status twi_because(tw_status status, twi_cause cause);
tw_status twi_at(tw_status status, const char *format, ...) TW_PRINTF(2, 3); /* "PLACE: ..." */

/* So do these, which put one step before the path as a failure passes outwards. */
tw_status twi_in_member(tw_status status, const char *key);
tw_status twi_in_item(tw_status status, size_t index);

/* The rest of `path` if its first step names `key`; NULL if it does not, or if `path` is NULL. */
const char *twi_follow_path(const char *path, const char *key, size_t size);

/* A step in the path and in the sentence. */
static inline tw_status twi_at_member(tw_status status, const char *key) {
    return twi_in_member(twi_at(status, "%s", key), key);
}

/* Carry an outcome past calls that may fail too, or to another thread. Both return its status. */
tw_status twi_keep_error(tw_status status, twi_error *kept);
tw_status twi_restore_error(const twi_error *kept);

/* Fails with `there is no WHAT "wanted"`, and the nearest name if one was offered. */
tw_status twi_fail_unknown(tw_status status, const char *what, const twi_nearest *nearest);

#endif
