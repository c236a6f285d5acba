/* Pages that were encoded before, found by their values. An archetype's handles are mostly those of
 * the tick before, and compressing them again would be the larger part of writing a tick. */
#ifndef TWI_STORE_ICEBERG_PAGE_CACHE_H
#define TWI_STORE_ICEBERG_PAGE_CACHE_H

#include "base/map.h"
#include "format/parquet/parquet.h"

/* Start from all zero. Its memory is bounded. */
typedef struct twi_page_cache {
    twi_map places; /* from the hash of a page's values to its record */
    tw_bytes records;
    size_t turned_away; /* pages that found it full */
} twi_page_cache;

/* twi_parquet_put_pages for a scalar column of entities, into a `chunk` that is all zero. */
tw_status twi_put_cached_page(twi_page_cache *cache, twi_parquet_coder *coder,
                              const twi_parquet_column *column, const twi_values *values,
                              twi_writer *out, twi_parquet_chunk *chunk);

void twi_free_page_cache(twi_page_cache *cache);

#endif
