/* An index is, for each column, the number of its blocks and then each block: the distance from the
 * end of the one before (zigzag), size, rows and four details (varints), and a u64 checksum. */
#include "store/index.h"

#include "base/hash.h"

tw_status twi_start_index(twi_index *index) {
    index->blocks.count = index->starts.count = 0;
    return twi_end_column(index);
}

tw_status twi_add_block(twi_index *index, const twi_file_block *block) {
    TW_TRY(TWI_RESERVE(NULL, &index->blocks, 1));
    index->blocks.items[index->blocks.count++] = *block;
    return TW_OK;
}

tw_status twi_end_column(twi_index *index) {
    TW_TRY(TWI_RESERVE(NULL, &index->starts, 1));
    index->starts.items[index->starts.count++] = index->blocks.count;
    return TW_OK;
}

void twi_free_index(twi_index *index) {
    TWI_ARRAY_FREE(NULL, &index->blocks);
    TWI_ARRAY_FREE(NULL, &index->starts);
}

const twi_file_block *twi_block_at(const twi_index *index, size_t column, size_t place) {
    const size_t *starts = index->starts.items;
    if (column + 1 >= index->starts.count || place >= starts[column + 1] - starts[column]) {
        return NULL;
    }
    return &index->blocks.items[starts[column] + place];
}

tw_status twi_put_index(const twi_index *index, tw_bytes *blob) {
    blob->size = 0;
    twi_writer writer = {.bytes = blob};
    const size_t *starts = index->starts.items;
    uint64_t end = 0;
    for (size_t column = 0; column + 1 < index->starts.count; column++) {
        twi_put_varint(&writer, starts[column + 1] - starts[column]);
        for (size_t i = starts[column]; i < starts[column + 1]; i++) {
            const twi_file_block *block = &index->blocks.items[i];
            twi_put_zigzag(&writer, (int64_t)(block->offset - end));
            twi_put_varint(&writer, block->size);
            twi_put_varint(&writer, block->rows);
            for (size_t d = 0; d < TWI_LENGTH(block->detail); d++) {
                twi_put_varint(&writer, block->detail[d]);
            }
            twi_put_u64(&writer, block->checksum);
            end = block->offset + block->size;
        }
    }
    twi_put_checksum(&writer, 0);
    return writer.status;
}

tw_status twi_take_index(twi_reader blob, size_t column_count, twi_index *index) {
    TW_TRY(twi_start_index(index));
    blob.failed = !twi_take_checksum(&blob, 0);
    uint64_t end = 0;
    for (size_t column = 0; column < column_count && !blob.failed; column++) {
        size_t left = twi_take_count(&blob, blob.left);
        for (blob.failed |= left == 0; left > 0 && !blob.failed; left--) {
            twi_file_block block = {.offset = end + (uint64_t)twi_take_zigzag(&blob)};
            blob.failed |= block.offset > INT64_MAX;
            block.size = twi_take_varint(&blob);
            block.rows = twi_take_count(&blob, UINT32_MAX);
            for (size_t d = 0; d < TWI_LENGTH(block.detail); d++) {
                block.detail[d] = twi_take_varint(&blob);
            }
            block.checksum = twi_take_u64(&blob);
            end = block.offset + block.size;
            TW_TRY(twi_add_block(index, &block));
        }
        TW_TRY(twi_end_column(index));
    }
    if (blob.failed || blob.left > 0) {
        return tw_fail(TW_CORRUPT, "an index in the catalog is damaged");
    }
    return TW_OK;
}

static uint64_t checksum_of(const uint8_t *data, size_t size, uint64_t context) {
    return twi_mix(twi_hash(size ? data : (const uint8_t *)"", size), context);
}

void twi_put_checksum(twi_writer *writer, uint64_t context) {
    twi_put_u64(writer, checksum_of(writer->bytes->data, writer->bytes->size, context));
}

bool twi_take_checksum(twi_reader *blob, uint64_t context) {
    uint64_t stored;
    if (blob->left < sizeof stored) {
        return false;
    }
    blob->left -= sizeof stored;
    memcpy(&stored, blob->at + blob->left, sizeof stored);
    return stored == checksum_of(blob->at, blob->left, context);
}
