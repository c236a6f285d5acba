/* The ways in which a page may spell its levels and values. */
#ifndef TWI_FORMAT_PARQUET_ENCODINGS_H
#define TWI_FORMAT_PARQUET_ENCODINGS_H

#include "format/parquet/budget.h"
#include "format/parquet/schema.h"

/* A page's values without its nulls, each of the leaf's `stored_width`. */
typedef struct twi_parquet_decoded {
    twi_parquet_account account;
    size_t count;
    const uint8_t *values; /* in the file, or in one of the buffers; not aligned */
    tw_bytes body;         /* the page, if it had to be expanded */
    tw_bytes items, text, lengths, prefixes;
} twi_parquet_decoded;

/* Frees the buffers and settles the account, for the next page. */
void twi_parquet_empty_decoded(twi_parquet_decoded *decoded);

/* Fills `levels` with a byte for each. Fails if any is above `most`. */
tw_status twi_parquet_decode_levels(twi_reader runs, uint8_t most, size_t count, uint8_t *levels);

/* Sets `values`, given `count`. They may point into `body` and into the dictionary's buffers. */
tw_status twi_parquet_decode_values(const twi_parquet_node *leaf, int encoding, twi_reader body,
                                    const twi_parquet_decoded *dictionary,
                                    twi_parquet_decoded *decoded);

#endif
