#include "format/csv_write.h"

void twi_put_csv_cell(twi_writer *out, const char *text, size_t size, unsigned flags) {
    bool is_quoted = flags & TWI_CSV_QUOTE;
    for (size_t i = 0; i < size && !is_quoted; i++) {
        is_quoted = strchr(",\"\r\n", text[i]) != NULL;
    }
    if (is_quoted) {
        twi_put_u8(out, '"');
    }
    if (flags & TWI_CSV_GUARD && size > 0 && text[0] && strchr("=+-@'\t\r", text[0])) {
        twi_put_u8(out, '\'');
    }
    for (const char *quote; size > 0 && (quote = memchr(text, '"', size));) {
        size_t through = (size_t)(quote - text) + 1;
        twi_put(out, text, through);
        twi_put_u8(out, '"');
        text += through;
        size -= through;
    }
    twi_put(out, text, size);
    if (is_quoted) {
        twi_put_u8(out, '"');
    }
}
