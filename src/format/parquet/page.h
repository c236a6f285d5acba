/* What is in any writer's pages: the header, and runs of small numbers. Both the store's reading of
 * its own pages and the reader of whole files are built on these. */
#ifndef TWI_FORMAT_PARQUET_PAGE_H
#define TWI_FORMAT_PARQUET_PAGE_H

#include "base/bytes.h"

typedef struct twi_parquet_page {
    int type;
    size_t size; /* once expanded */
    const uint8_t *stored;
    size_t stored_size;
    bool has_checksum;
    uint32_t checksum;
    size_t value_count; /* items, nulls and empty lists */
    int encoding;

    int repeat_encoding, depth_encoding; /* of the levels, in a data page of version 1 */
    size_t repeats_size, depths_size;    /* in version 2, where they are never compressed */
    bool is_plain;                       /* in version 2: nor are the values */
} twi_parquet_page;

/* Consumes a header and the bytes that it describes. False if they are malformed. */
bool twi_parquet_take_header(twi_reader *in, twi_parquet_page *page);

/* Levels, booleans and places in a dictionary are runs: of one number, or of packed ones. */
typedef struct twi_parquet_run {
    size_t count;
    uint32_t value;
    const uint8_t *bits; /* NULL if all are `value` */
    size_t size;
} twi_parquet_run;

twi_parquet_run twi_parquet_take_run(twi_reader *in, unsigned width);

/* Consumes a u32 size and so many bytes, and gives those. */
twi_reader twi_parquet_take_section(twi_reader *in);

/* One of the numbers of `width` bits, up to 64, that are packed into `size` bytes. */
static inline uint64_t twi_parquet_unpack(const uint8_t *bits, size_t size, size_t index,
                                          unsigned width) {
    size_t at = index * width / 8;
    unsigned shift = index * width % 8;
    uint64_t word = 0;
    if (TWI_LIKELY(size - at >= sizeof word)) {
        memcpy(&word, bits + at, sizeof word);
    } else {
        memcpy(&word, bits + at, size - at);
    }
    word >>= shift;
    if (shift + width > 64) {
        word |= (uint64_t)bits[at + sizeof word] << (64 - shift);
    }
    return width < 64 ? word & ((UINT64_C(1) << width) - 1) : word;
}

#endif
