#include <stdarg.h>
#include <stdio.h>

#include "model/internal.h"

tw_status twi_at(tw_status status, const char *format, ...) {
    if (status == TW_OK) {
        return TW_OK;
    }
    char place[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    return tw_fail(status, "%s: %s", place, tw_error());
}

tw_status twi_fail_unknown(tw_status status, const char *what, const twi_nearest *nearest) {
    if (!nearest->best) {
        return tw_fail(status, "there is no %s \"%.100s\"", what, nearest->wanted);
    }
    return tw_fail(status, "there is no %s \"%.100s\"; did you mean \"%s\"?", what, nearest->wanted,
                   nearest->best);
}
