/* Lance, file format 2.1. A block is the buffers of one page, each at a multiple of 64. */
#ifndef TWI_STORE_LANCE_LANCE_H
#define TWI_STORE_LANCE_LANCE_H

#include "store/cells.h"

enum { TWI_LANCE_ALIGN = 64 };

/* A block's details. The numbers are stored, so only ever append. */
enum {
    TWI_LANCE_ENCODING,
    TWI_LANCE_FIRST_SIZE,  /* of the first buffer, if there is a second; 0 in a bare block */
    TWI_LANCE_SECOND_SIZE, /* of the second, if there is a third */
    TWI_LANCE_COUNT        /* a list's items, or a dictionary's entries */
};

typedef enum twi_lance_encoding {
    TWI_LANCE_PLAIN,      /* full-zip: the array as it lies in memory */
    TWI_LANCE_TEXT,       /* full-zip: each length and text; then where each row starts */
    TWI_LANCE_LIST,       /* full-zip: each control byte and item; then where each row starts */
    TWI_LANCE_BITS,       /* mini-block: a bitmap */
    TWI_LANCE_RUNS,       /* mini-block: values and their run lengths */
    TWI_LANCE_DICTIONARY, /* mini-block: runs of indexes; then the texts */
    TWI_LANCE_ZSTD,       /* mini-block and compressed, like all that follow: numbers or arrays */
    TWI_LANCE_SPLIT,      /* the numbers' first bytes, then their second bytes, and so on */
    TWI_LANCE_ZSTD_BITS,  /* a bitmap */
    TWI_LANCE_ZSTD_TEXT,  /* offsets, and texts */
    TWI_LANCE_CODES       /* indexes; then the texts */
} twi_lance_encoding;

/* The control bytes of TWI_LANCE_LIST. */
enum { TWI_LANCE_LIST_CONTINUES = 0, TWI_LANCE_LIST_STARTS = 2, TWI_LANCE_LIST_IS_EMPTY = 3 };

/* Pads to a multiple of `align`, counted from `start`. */
void twi_lance_pad(twi_writer *out, size_t start, size_t align);

/* The schema, as fields 1 and 5 of a manifest or of a file's schema message. */
void twi_lance_put_schema(twi_writer *out, const twi_table_schema *schema);

tw_status twi_lance_encode(void **scratch, const twi_table_column *column, const twi_values *values,
                           twi_writer *out, uint64_t detail[4]);
tw_status twi_lance_decode(void **scratch, const twi_table_column *column,
                           const twi_file_block *block, const uint8_t *bytes, twi_writer *items,
                           twi_writer *offsets);
void twi_lance_free_scratch(void *scratch);
tw_status twi_lance_footer(const twi_table_schema *schema, const twi_file_batch *batches,
                           size_t batch_count, uint64_t length, twi_writer *out);
tw_status twi_lance_describe(const twi_version *version, twi_metadata *metadata);
tw_status twi_lance_survey(const twi_disk *disk, const char *table, uint64_t number,
                           bool *is_there);
tw_status twi_lance_find_tags(const twi_disk *disk, const char *table, twi_version_numbers *tags);
tw_status twi_lance_prune(const twi_disk *disk, const char *table, uint64_t oldest, uint64_t newest,
                          const twi_version_numbers *tags);

#endif
