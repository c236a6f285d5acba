#include "store/write/contents.h"

#include "base/hash.h"

tw_status twi_add_to_contents(twi_contents *contents, const twi_file_batch *batch,
                              const twi_index *index) {
    TW_TRY(TWI_RESERVE(NULL, &contents->batches, 1));
    TW_TRY(TWI_RESERVE(NULL, &contents->starts, index->starts.count));
    TW_TRY(TWI_RESERVE(NULL, &contents->blocks, index->blocks.count));
    for (size_t i = 0; i < index->starts.count; i++) {
        contents->starts.items[contents->starts.count++] =
            contents->blocks.count + index->starts.items[i];
    }
    for (size_t i = 0; i < index->blocks.count; i++) {
        contents->blocks.items[contents->blocks.count++] = index->blocks.items[i];
    }
    contents->batches.items[contents->batches.count++] = *batch;
    return TW_OK;
}

tw_status twi_load_contents(twi_db *db, int64_t file, size_t column_count, twi_contents *contents) {
    twi_index index = {0};
    twi_query query = {.db = db};
    for (twi_batch_row row; twi_next_batch(&query, file, &row);) {
        query.status = twi_take_index(row.index, column_count, &index);
        if (query.status == TW_OK) {
            query.status = twi_add_to_contents(contents, &row.batch, &index);
        }
    }
    twi_free_index(&index);
    return twi_end_query(&query);
}

/* Also points each batch at its blocks, which no longer move. */
static void sum_up(twi_contents *contents, size_t column_count, twi_data_file *file) {
    file->rows = 0;
    file->first_tick = INT64_MAX;
    file->last_tick = INT64_MIN;
    for (size_t i = 0; i < contents->batches.count; i++) {
        twi_file_batch *batch = &contents->batches.items[i];
        batch->blocks = contents->blocks.items;
        batch->starts = contents->starts.items + i * (column_count + 1);
        file->rows += batch->rows;
        if (batch->first_tick < file->first_tick) {
            file->first_tick = batch->first_tick;
        }
        if (batch->last_tick > file->last_tick) {
            file->last_tick = batch->last_tick;
        }
    }
}

static uint64_t column_size(const twi_contents *contents, size_t column) {
    uint64_t size = 0;
    for (size_t i = 0; i < contents->batches.count; i++) {
        const twi_file_batch *batch = &contents->batches.items[i];
        for (size_t b = batch->starts[column]; b < batch->starts[column + 1]; b++) {
            size += batch->blocks[b].size;
        }
    }
    return size;
}

tw_status twi_make_footer(twi_contents *contents, const twi_backend *backend,
                          const twi_table_schema *schema, twi_file_row *file, tw_bytes *footer,
                          tw_bytes *sizes) {
    if (contents->batches.count == 0) {
        return tw_fail(TW_CORRUPT, "the catalog has lost the batches of %s", file->data.name);
    }
    sum_up(contents, schema->column_count, &file->data);
    twi_writer out = {.bytes = footer};
    TW_TRY(backend->footer(schema, contents->batches.items, contents->batches.count, file->length,
                           &out));
    TW_TRY(out.status);
    file->checksum = twi_hash(footer->data, footer->size);
    file->data.size = file->length + footer->size;

    out = (twi_writer){.bytes = sizes};
    for (size_t column = 0; column < schema->column_count; column++) {
        twi_put_varint(&out, column_size(contents, column));
    }
    file->data.column_sizes = (twi_reader){sizes->data, sizes->size, false};
    return out.status;
}

void twi_free_contents(twi_contents *contents) {
    TWI_ARRAY_FREE(NULL, &contents->batches);
    TWI_ARRAY_FREE(NULL, &contents->blocks);
    TWI_ARRAY_FREE(NULL, &contents->starts);
}
