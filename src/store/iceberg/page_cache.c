#include "store/iceberg/page_cache.h"

#include "base/hash.h"

enum {
    MOST_BYTES = 16 << 20,
    PATIENCE = 8 /* once full, it starts over after turning away so many times what it holds */
};

/* A record is a twi_parquet_chunk, the values and the page. */
static bool put_known(const twi_page_cache *cache, uint64_t key, const twi_values *values,
                      twi_writer *out, twi_parquet_chunk *chunk) {
    const twi_map_entry *entry = twi_map_find(&cache->places, key);
    if (!entry) {
        return false;
    }
    twi_parquet_chunk known;
    memcpy(&known, cache->records.data + entry->number, sizeof known);
    const uint8_t *items = cache->records.data + entry->number + sizeof known;
    size_t size = values->rows * sizeof(tw_entity);
    if (known.value_count != values->rows || memcmp(items, values->items, size) != 0) {
        return false;
    }
    twi_put(out, items + size, known.size);
    *chunk = known;
    return true;
}

static tw_status keep(twi_page_cache *cache, uint64_t key, const twi_values *values,
                      const uint8_t *page, const twi_parquet_chunk *chunk) {
    size_t size = values->rows * sizeof(tw_entity);
    if (cache->records.size + sizeof *chunk + size + chunk->size > MOST_BYTES) {
        if (++cache->turned_away > PATIENCE * cache->places.count) {
            twi_free_page_cache(cache);
        }
        return TW_OK;
    }
    size_t place = cache->records.size;
    twi_writer record = {.bytes = &cache->records};
    twi_put(&record, chunk, sizeof *chunk);
    twi_put(&record, values->items, size);
    twi_put(&record, page, chunk->size);
    TW_TRY(record.status);
    twi_map_entry *entry = twi_map_insert(&cache->places, key);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->number = place;
    return TW_OK;
}

tw_status twi_put_cached_page(twi_page_cache *cache, twi_parquet_coder *coder,
                              const twi_parquet_column *column, const twi_values *values,
                              twi_writer *out, twi_parquet_chunk *chunk) {
    uint64_t key = twi_hash(values->items, values->rows * sizeof(tw_entity)) | 1;
    if (put_known(cache, key, values, out, chunk)) {
        return out->status;
    }
    size_t start = out->bytes->size;
    TW_TRY(twi_parquet_put_pages(coder, column, values, NULL, out, chunk));
    return keep(cache, key, values, out->bytes->data + start, chunk);
}

void twi_free_page_cache(twi_page_cache *cache) {
    twi_map_free(&cache->places);
    tw_bytes_free(&cache->records);
    *cache = (twi_page_cache){0};
}
