/* The zstd frame around a page's body. */
#ifndef TWI_FORMAT_PARQUET_FRAME_H
#define TWI_FORMAT_PARQUET_FRAME_H

#include "format/parquet/parquet.h"

/* Compresses into coder->frame, or leaves that empty if it would not pay. With `repeats`, bytes
 * that look like noise are tried all the same. */
tw_status twi_parquet_compress(twi_parquet_coder *coder, const uint8_t *body, size_t size,
                               bool repeats);

size_t twi_parquet_raw_frame_size(size_t size);
void twi_parquet_put_raw_frame(twi_writer *out, const uint8_t *body, size_t size);

/* Opens a frame of either sort. `body` points into it, or into coder->body. */
tw_status twi_parquet_expand(twi_parquet_coder *coder, const uint8_t *frame, size_t frame_size,
                             size_t size, twi_reader *body);

#endif
