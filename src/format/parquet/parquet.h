/* Parquet as Iceberg tables and exports are written in it. For other writers' files, see read.h.
 *
 * A file is "PAR1", row groups, the footer, its u32 length and "PAR1". A row group has a chunk per
 * column, and a chunk is pages, each a Thrift header and then a zstd frame. A data page holds
 * repetition levels, definition levels and plain values; a column with no nulls or lists has no
 * levels. A chunk of one repeated value is a dictionary page and a page with one run of indices.
 *
 * All of a chunk's pages must name the same codec, but only some are worth compressing. The others
 * are frames of raw blocks, which cost a copy to write and to read. */
#ifndef TWI_FORMAT_PARQUET_PARQUET_H
#define TWI_FORMAT_PARQUET_PARQUET_H

#include <zstd.h>

#include "base/bytes.h"
#include "format/column_values.h"

#define TWI_PARQUET_MAGIC "PAR1"
#define TWI_PARQUET_ENCRYPTED_MAGIC "PARE"

typedef struct twi_parquet_column {
    const char *name;
    tw_kind kind;
    tw_form form; /* an array is written as a list */
    uint32_t length;
    bool nullable;
    /* Iceberg's field ids, or 0. With them the column takes a type that Iceberg has, which is never
     * unsigned or narrower than 32 bits. */
    int32_t id;
    int32_t item_id;
} twi_parquet_column;

/* What the footer says of a chunk. */
typedef struct twi_parquet_chunk {
    uint64_t offset; /* in the file */
    uint64_t size;
    uint64_t plain_size;
    uint64_t value_count;
    uint64_t dictionary_size; /* of its first page, or 0 */
    bool has_range;           /* for TW_I64 */
    int64_t least, greatest;
} twi_parquet_chunk;

/* Working memory for one thread. Start from all zero. */
typedef struct twi_parquet_coder {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    tw_bytes body;
    tw_bytes frame;
    tw_bytes repeats; /* a page's levels, a byte each */
    tw_bytes depths;
} twi_parquet_coder;

void twi_parquet_free_coder(twi_parquet_coder *coder);

/* Appends the values, and adds their sizes and count to `chunk`. `present` has a byte per row, or
 * is NULL if none is null. `offsets` need not start at 0. */
tw_status twi_parquet_put_pages(twi_parquet_coder *coder, const twi_parquet_column *column,
                                const twi_values *values, const uint8_t *present, twi_writer *out,
                                twi_parquet_chunk *chunk);

/* The reverse, for one data page of an Iceberg column; see twi_backend's `decode`. */
tw_status twi_parquet_take_page(twi_parquet_coder *coder, const twi_parquet_column *column,
                                size_t rows, twi_reader *page, twi_writer *items,
                                twi_writer *offsets);

/* A footer in the making. Start from the columns, with the rest zero, and free `groups`. */
typedef struct twi_parquet_footer {
    const twi_parquet_column *columns;
    size_t column_count;
    tw_bytes groups;
    size_t group_count;
    uint64_t rows;
} twi_parquet_footer;

tw_status twi_parquet_add_group(twi_parquet_footer *footer, const twi_parquet_chunk *chunks,
                                uint64_t rows);
tw_status twi_parquet_put_footer(const twi_parquet_footer *footer, twi_writer *out);

#endif
