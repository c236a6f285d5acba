/* The encodings in which editors and spreadsheets save text, turned into UTF-8. */
#ifndef TWI_FORMAT_ENCODING_H
#define TWI_FORMAT_ENCODING_H

#include "base/bytes.h"

typedef enum twi_encoding {
    TWI_UNMARKED, /* ASCII so far: UTF-8 or Windows-1252 */
    TWI_UTF8,
    TWI_WINDOWS_1252,
    TWI_UTF16_LE,
    TWI_UTF16_BE,
    TWI_UTF32_LE,
    TWI_UTF32_BE
} twi_encoding;

enum { TWI_ENCODING_SAMPLE = 256 }; /* bytes that twi_detect_encoding looks at */

/* Judges a file by its first bytes, and gives the size of its byte order mark. A workbook, an
 * archive or the like is TW_INVALID. */
tw_status twi_detect_encoding(const uint8_t *bytes, size_t size, twi_encoding *encoding,
                              size_t *mark_size);

const char *twi_encoding_name(twi_encoding encoding);

static inline bool twi_is_wide(twi_encoding encoding) {
    return encoding >= TWI_UTF16_LE;
}

/* Appends the whole characters of UTF-16 or UTF-32, and returns how many bytes they took. A broken
 * one becomes the byte 0xff, which is never UTF-8, so that its reader can name the place. */
size_t twi_put_wide(twi_writer *writer, twi_encoding encoding, const uint8_t *bytes, size_t size);

void twi_put_windows_1252(twi_writer *writer, const char *text, size_t size);

#endif
