/* Numbers, booleans and handles as text, for JSON and CSV alike. A float takes the fewest digits
 * that read back exactly, or is NaN, Infinity or -Infinity. Minus zero is always "-0.0", since
 * readers take "-0" for an integer and lose its sign. */
#ifndef TWI_FORMAT_VALUE_TEXT_H
#define TWI_FORMAT_VALUE_TEXT_H

#include "base/bytes.h"
#include "base/number.h"
#include "tickwood/type.h"

enum {
    TWI_KEEP_POINT = 1,      /* "1.0" for "1": readers guess a column's type from its first rows */
    TWI_QUOTE_NON_FINITE = 2 /* JSON has no number for those */
};

/* Takes any kind but text, and the flags above. Returns the length; no terminator follows. */
size_t twi_item_text(tw_kind kind, const void *item, unsigned flags, char text[TWI_NUMBER_TEXT]);

static inline void twi_put_item(twi_writer *out, tw_kind kind, const void *item, unsigned flags) {
    char *text = (char *)twi_put_space(out, TWI_NUMBER_TEXT);
    if (text) {
        out->bytes->size -= TWI_NUMBER_TEXT - twi_item_text(kind, item, flags, text);
    }
}

#endif
