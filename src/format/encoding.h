/* Turns the bytes of a text file into UTF-8, with iconv.
 *
 * A user may name the encoding. If not, the text is UTF-8, UTF-16 or UTF-32, as its first bytes
 * show, or Windows-1252 if it turns out not to be UTF-8. Release 0.1 read those without being told,
 * so they stay; nothing else is guessed. */
#ifndef TWI_FORMAT_ENCODING_H
#define TWI_FORMAT_ENCODING_H

#include <iconv.h>

#include "base/bytes.h"

/* Start from all zero. */
typedef struct twi_text_decoder {
    char encoding[48];    /* "" while it may be UTF-8 or Windows-1252 */
    iconv_t converter;    /* NULL for UTF-8 */
    bool is_assumed;      /* to be Windows-1252, so that only twi_check_text converts */
    char letters[128][4]; /* then, what iconv has made of each byte that is not ASCII */
    bool has_started;
    bool has_keywords; /* errors advise encoding= in place of --encoding */
    tw_bytes waiting;  /* the first bytes of the file, or those of a character that was cut */
} twi_text_decoder;

/* Such as "compressed with gzip", if a file's first bytes show that it is not text; or NULL. */
const char *twi_other_kind_of_file(const void *bytes, size_t size);

/* `encoding` is one of iconv's names. */
tw_status twi_set_encoding(twi_text_decoder *decoder, const char *encoding);
void twi_free_text_decoder(twi_text_decoder *decoder);

/* Appends the file's next bytes to `text`, without a byte order mark. After a failure, `text` ends
 * where the bad bytes begin. Unless `converter` is set the bytes are only copied, so pass them
 * through twi_check_text before use. */
tw_status twi_decode_text(twi_text_decoder *decoder, const void *bytes, size_t size, bool is_last,
                          tw_bytes *text);

/* Checks a piece of that text. The first that is not ASCII settles an encoding that is still open.
 * If that is Windows-1252, each such piece is appended to `converted` as UTF-8. */
tw_status twi_check_text(twi_text_decoder *decoder, const char *piece, size_t size,
                         tw_bytes *converted);

#endif
