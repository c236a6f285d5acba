#include "store/read/blocks.h"

#include <inttypes.h>

#include "base/hash.h"

tw_status twi_damaged_catalog(const tw_store *store) {
    return tw_fail(TW_CORRUPT, "%s is damaged", store->catalog.path.text);
}

/* ---- Tables ---- */

static void free_table(twi_read_table *table) {
    for (size_t i = 0; i < table->kept.count; i++) {
        twi_free_cells(&table->kept.items[i].cells);
    }
    TWI_ARRAY_FREE(NULL, &table->kept);
    twi_free_layout(&table->layout);
    twi_free_index(&table->index);
    tw_bytes_free(&table->names);
    tw_bytes_free(&table->wanted);
    twi_free(NULL, table, sizeof *table);
}

void twi_empty_block_cache(twi_block_cache *cache) {
    for (size_t i = 0; i < cache->tables.capacity; i++) {
        if (cache->tables.entries[i].key) {
            free_table(cache->tables.entries[i].pointer);
        }
    }
    twi_map_free(&cache->tables);
    twi_free_scratch(cache->scratch);
    twi_file_close(&cache->file);
    tw_bytes_free(&cache->encoded);
    twi_free_cells(&cache->spare);
    *cache = (twi_block_cache){.store = cache->store, .budget = cache->budget};
}

/* Zero cannot be a key, and a damaged catalog may have any serial. */
static uint64_t key_of(int64_t serial) {
    return (uint64_t)serial << 1 | 1;
}

twi_read_table *twi_known_table(const twi_block_cache *cache, int64_t serial) {
    const twi_map_entry *entry = twi_map_find(&cache->tables, key_of(serial));
    return entry ? entry->pointer : NULL;
}

static tw_status describe_table(twi_read_table *table, const twi_table_row *row) {
    size_t space_size = strlen(row->space) + 1;
    TW_TRY(tw_bytes_append(&table->names, row->space, space_size));
    TW_TRY(tw_bytes_append(&table->names, row->name, strlen(row->name) + 1));
    const char *names = (const char *)table->names.data;
    table->row = (twi_table_row){row->serial, row->backend, names, .name = names + space_size};
    return twi_parse_layout(row->layout, &table->layout);
}

tw_status twi_meet_table(twi_block_cache *cache, const twi_table_row *row, twi_read_table **table) {
    twi_read_table *made = twi_alloc_zeroed(NULL, sizeof *made);
    if (!made) {
        return TW_NO_MEMORY;
    }
    tw_status status = describe_table(made, row);
    twi_map_entry *entry =
        status == TW_OK ? twi_map_insert(&cache->tables, key_of(row->serial)) : NULL;
    if (!entry) {
        free_table(made);
        return status == TW_OK ? TW_NO_MEMORY : status;
    }
    *table = entry->pointer = made;
    cache->bytes += sizeof *made + made->layout.memory_size;
    return TW_OK;
}

/* ---- Blocks ---- */

static tw_status decode_block(twi_block_cache *cache, const twi_block_address *at, size_t column,
                              const twi_file_block *block, twi_cells *cells) {
    const twi_table_row *table = &at->table->row;
    const twi_table_column *described = &at->table->layout.schema.columns[column];
    if (!cache->file.disk) {
        twi_path path;
        TW_TRY(twi_data_path(cache->store, table, at->file, &path));
        TW_TRY(twi_open_stored(&cache->file, &cache->store->disk, path.text));
    }
    TW_TRY(twi_read_part(&cache->file, block->offset, block->size, &cache->encoded));
    const uint8_t *bytes = cache->encoded.data;
    twi_clear_cells(cells);
    twi_writer items = {.bytes = &cells->items}, offsets = {.bytes = &cells->offsets};
    bool sound = twi_hash(bytes, block->size) == block->checksum;
    if (sound) {
        tw_status status = twi_backend_of(table->backend)
                               ->decode(&cache->scratch[table->backend], described, block, bytes,
                                        &items, &offsets);
        if (items.status != TW_OK || offsets.status != TW_OK) {
            return twi_no_memory(); /* which a decoder may take for damage */
        }
        TW_TRY(status);
        cells->rows = block->rows;
    }
    if (!sound || !twi_cells_are_whole(cells, described)) {
        return tw_fail(TW_CORRUPT, "%s is damaged in column %s, near byte %" PRIu64,
                       cache->file.path.text, described->name, block->offset);
    }
    return TW_OK;
}

static bool has_same_bytes(const twi_file_block *a, const twi_file_block *b) {
    return a->checksum == b->checksum && a->size == b->size && a->rows == b->rows &&
           memcmp(a->detail, b->detail, sizeof a->detail) == 0;
}

/* Leaves `kept` NULL if the cache has no room for one more place. */
static tw_status find_place(twi_block_cache *cache, const twi_block_address *at, size_t column,
                            twi_kept_block **kept) {
    twi_read_table *table = at->table;
    size_t index = at->place * table->layout.schema.column_count + column;
    if (index >= table->kept.count && cache->bytes < cache->budget) {
        size_t more = index + 1 - table->kept.count;
        TW_TRY(TWI_RESERVE(NULL, &table->kept, more));
        memset(table->kept.items + table->kept.count, 0, more * sizeof(twi_kept_block));
        table->kept.count += more;
        cache->bytes += more * sizeof(twi_kept_block);
    }
    *kept = index < table->kept.count ? &table->kept.items[index] : NULL;
    return TW_OK;
}

static size_t weight_of(const twi_cells *cells) {
    return cells->items.capacity + cells->offsets.capacity;
}

tw_status twi_read_block(twi_block_cache *cache, const twi_block_address *at, size_t column,
                         const twi_cells **cells) {
    const twi_file_block *block = twi_block_at(&at->table->index, column, at->place);
    if (!block) {
        return twi_damaged_catalog(cache->store);
    }
    twi_kept_block *kept = NULL;
    TW_TRY(find_place(cache, at, column, &kept));
    bool is_again = kept && has_same_bytes(&kept->block, block);
    if (is_again && kept->has_cells) {
        *cells = &kept->cells;
        return TW_OK;
    }
    *cells = &cache->spare;
    TW_TRY(decode_block(cache, at, column, block, &cache->spare));
    if (!kept) {
        return TW_OK;
    }
    cache->bytes -= weight_of(&kept->cells);
    twi_free_cells(&kept->cells);
    *kept = (twi_kept_block){.block = *block};
    if ((is_again || at->is_packed) && cache->bytes + weight_of(&cache->spare) <= cache->budget) {
        kept->has_cells = true;
        kept->cells = cache->spare;
        cache->spare = (twi_cells){0};
        cache->bytes += weight_of(&kept->cells);
        *cells = &kept->cells;
    }
    return TW_OK;
}

void twi_close_blocks(twi_block_cache *cache) {
    twi_file_close(&cache->file);
}
