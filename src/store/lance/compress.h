/* Mini-block pages whose chunks are compressed. Such a chunk has one buffer: its plain size as a
 * u64, and a zstd frame. */
#ifndef TWI_STORE_LANCE_COMPRESS_H
#define TWI_STORE_LANCE_COMPRESS_H

#include <zstd.h>

#include "base/map.h"
#include "store/lance/chunks.h"

enum {
    TWI_LANCE_MOST_PLAIN = 1 << 20, /* bytes in a chunk or a dictionary, before it is compressed */
    TWI_LANCE_BYTE_CODES = 256      /* a larger dictionary's codes are u16 */
};

/* The back end's scratch. */
typedef struct twi_lance_coder {
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
    tw_bytes plain; /* a chunk */
    tw_bytes other; /* a dictionary */
    tw_bytes codes;
    twi_map entries;                /* their codes, plus one, by the hash of their text */
    TWI_ARRAY(uint32_t) first_rows; /* of each entry */
} twi_lance_coder;

/* NULL without memory. */
twi_lance_coder *twi_lance_coder_in(void **scratch);

/* Writes the page and sets its encoding, unless that would save too little: then it is false, and
 * leaves nothing. Not for lists. */
bool twi_lance_try_compressing(twi_lance_coder *coder, const twi_table_column *column,
                               const twi_values *values, twi_lance_page *page);

/* Replaces `plain` with what a compressed buffer holds. Nonsense fails the buffer. */
tw_status twi_lance_expand(twi_lance_coder *coder, twi_reader *buffer, tw_bytes *plain);

#endif
