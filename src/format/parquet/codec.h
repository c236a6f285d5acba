/* Expanding the pages of other writers, with the libraries that made them. */
#ifndef TWI_FORMAT_PARQUET_CODEC_H
#define TWI_FORMAT_PARQUET_CODEC_H

#include "format/parquet/page.h"

/* Refuses, by name, a codec that is not supported. */
tw_status twi_parquet_check_codec(int codec);

/* Fails unless exactly `size` bytes come out. */
tw_status twi_parquet_decompress(int codec, twi_reader stored, uint8_t *out, size_t size);

/* Fails if the page has a checksum, and it is wrong. */
tw_status twi_parquet_check_page(const twi_parquet_page *page);

#endif
