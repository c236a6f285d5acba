/* The back end's data files. A batch is a Parquet row group, and a block is a page. */
#include "store/iceberg/iceberg.h"

#include "store/iceberg/page_cache.h"

enum { PLAIN_SIZE, VALUE_COUNT, DICTIONARY_SIZE }; /* a block's details */

typedef struct workspace {
    twi_parquet_coder coder;
    twi_page_cache cache;
} workspace;

static twi_parquet_column describe(const twi_table_column *column, int32_t id, int32_t item_id) {
    return (twi_parquet_column){.name = column->name,
                                .kind = column->kind,
                                .form = column->form,
                                .length = column->length,
                                .id = id,
                                .item_id = item_id};
}

static tw_status make_scratch(void **scratch) {
    if (!*scratch) {
        *scratch = twi_alloc_zeroed(NULL, sizeof(workspace));
    }
    return *scratch ? TW_OK : TW_NO_MEMORY;
}

static void free_scratch(void *scratch) {
    workspace *w = scratch;
    twi_parquet_free_coder(&w->coder);
    twi_free_page_cache(&w->cache);
    twi_free(NULL, scratch, sizeof(workspace));
}

static tw_status encode(void **scratch, const twi_table_column *column, const twi_values *values,
                        twi_writer *out, uint64_t detail[4]) {
    TW_TRY(make_scratch(scratch));
    twi_parquet_column described = describe(column, 1, 1); /* a page holds no ids */
    twi_parquet_chunk chunk = {0};
    workspace *w = *scratch;
    if (column->kind == TW_ENTITY && column->form == TW_SCALAR && !values->packed) {
        TW_TRY(twi_put_cached_page(&w->cache, &w->coder, &described, values, out, &chunk));
    } else {
        TW_TRY(twi_parquet_put_pages(&w->coder, &described, values, NULL, out, &chunk));
    }
    detail[PLAIN_SIZE] = chunk.plain_size;
    detail[VALUE_COUNT] = chunk.value_count;
    detail[DICTIONARY_SIZE] = chunk.dictionary_size;
    return TW_OK;
}

static tw_status decode(void **scratch, const twi_table_column *column, const twi_file_block *block,
                        const uint8_t *bytes, twi_writer *items, twi_writer *offsets) {
    TW_TRY(make_scratch(scratch));
    twi_parquet_column described = describe(column, 1, 1); /* a page holds no ids */
    twi_reader page = {.at = bytes, .left = block->size};
    workspace *w = *scratch;
    return twi_parquet_take_page(&w->coder, &described, block->rows, &page, items, offsets);
}

static twi_parquet_chunk join_blocks(const twi_file_batch *batch, size_t column) {
    const twi_file_block *first = &batch->blocks[batch->starts[column]];
    twi_parquet_chunk chunk = {.offset = first->offset,
                               .dictionary_size = first->detail[DICTIONARY_SIZE],
                               .has_range = column == TWI_TICK,
                               .least = batch->first_tick,
                               .greatest = batch->last_tick};
    for (const twi_file_block *block = first; block < batch->blocks + batch->starts[column + 1];
         block++) {
        chunk.size += block->size;
        chunk.plain_size += block->detail[PLAIN_SIZE];
        chunk.value_count += block->detail[VALUE_COUNT];
    }
    return chunk;
}

static tw_status put_footer(const twi_table_schema *schema, const twi_file_batch *batches,
                            size_t batch_count, uint64_t length, twi_writer *out) {
    (void)length;
    size_t count = schema->column_count;
    twi_parquet_column *columns = twi_alloc(NULL, count * sizeof *columns);
    twi_parquet_chunk *chunks = twi_alloc(NULL, count * sizeof *chunks);
    twi_parquet_footer footer = {.columns = columns, .column_count = count};
    tw_status status = columns && chunks ? TW_OK : TW_NO_MEMORY;
    for (size_t c = 0; status == TW_OK && c < count; c++) {
        columns[c] =
            describe(&schema->columns[c], twi_iceberg_field_id(c), twi_iceberg_item_id(schema, c));
    }
    for (size_t b = 0; status == TW_OK && b < batch_count; b++) {
        for (size_t c = 0; c < count; c++) {
            chunks[c] = join_blocks(&batches[b], c);
        }
        status = twi_parquet_add_group(&footer, chunks, batches[b].rows);
    }
    if (status == TW_OK) {
        status = twi_parquet_put_footer(&footer, out);
    }
    tw_bytes_free(&footer.groups);
    twi_free(NULL, chunks, count * sizeof *chunks);
    twi_free(NULL, columns, count * sizeof *columns);
    return status;
}

const twi_backend twi_iceberg = {
    .table_ending = "",
    .file_ending = ".parquet",
    .magic = TWI_PARQUET_MAGIC,
    .alignment = 1,
    .absolute_paths = true,
    .least_item = 4,
    .small_rows = 4096,
    .small_bytes = 256 << 10,
    .encode = encode,
    .decode = decode,
    .free_scratch = free_scratch,
    .footer = put_footer,
    .describe = twi_iceberg_describe,
    .survey = twi_iceberg_survey,
    .prune = twi_iceberg_prune,
    .list = twi_iceberg_list,
    .check_listed = twi_iceberg_check_listed,
};
