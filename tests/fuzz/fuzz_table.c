/* An input is one block of a Lance or Parquet file that has passed its checksum: a byte for the
 * back end, a byte for the column, the rows and four details as varints, and then the block's
 * bytes. */
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "store/cells.h"
#include "store/layout.h"

static const twi_backend *const backends[] = {&twi_lance, &twi_iceberg};
static void *scratch[TWI_LENGTH(backends)];
static twi_table_layout layout;

enum { TEXT_PLACE = 12, INTEGER_PLACE = 4 };
enum { MOST_REWRITTEN = 1 << 16 }; /* bytes; a small block may rightly hold more */

static size_t column_count(void) {
    return layout.schema.column_count - TWI_FIRST_FIELD;
}

static const twi_table_column *column_at(size_t place) {
    return &layout.schema.columns[TWI_FIRST_FIELD + place % column_count()];
}

static twi_file_block encode(size_t backend, const twi_table_column *column, const twi_cells *cells,
                             bool packed, tw_bytes *bytes) {
    twi_values values = twi_view_cells(cells);
    values.alone = values.packed = packed;
    twi_file_block block = {.rows = cells->rows};
    assert_ok(backends[backend]->encode(&scratch[backend], column, &values,
                                        &(twi_writer){.bytes = bytes}, block.detail));
    block.size = bytes->size;
    return block;
}

static bool decode(size_t backend, const twi_table_column *column, const twi_file_block *block,
                   const uint8_t *data, twi_cells *cells) {
    uint8_t *bytes = exact_copy(data, block->size);
    twi_writer items = {.bytes = &cells->items}, offsets = {.bytes = &cells->offsets};
    tw_status status =
        backends[backend]->decode(&scratch[backend], column, block, bytes, &items, &offsets);
    free(bytes);
    assert_true(status == TW_OK || status == TW_CORRUPT);
    cells->rows = block->rows;
    return status == TW_OK && twi_cells_are_whole(cells, column);
}

static void offer_block(size_t backend, size_t place, const twi_file_block *block,
                        const tw_bytes *bytes) {
    tw_bytes input = {0};
    twi_writer out = {.bytes = &input};
    twi_put_u8(&out, (uint8_t)backend);
    twi_put_u8(&out, (uint8_t)place);
    twi_put_varint(&out, block->rows);
    for (size_t d = 0; d < TWI_LENGTH(block->detail); d++) {
        twi_put_varint(&out, block->detail[d]);
    }
    twi_put(&out, bytes->data, bytes->size);
    fuzz_offer(&input);
}

/* As world_id is written, and tick. */
static void offer_constant(size_t backend, size_t place) {
    twi_values values = {300, (const uint8_t *)"constant", (const uint32_t[]){0, 8},
                         .constant = true};
    twi_file_block block = {.rows = values.rows};
    tw_bytes bytes = {0};
    assert_ok(backends[backend]->encode(&scratch[backend], column_at(place), &values,
                                        &(twi_writer){.bytes = &bytes}, block.detail));
    offer_block(backend, place, &block, &bytes);
    tw_bytes_free(&bytes);
}

/* The rows have about so many different values. */
static void offer(size_t backend, size_t place, size_t rows, size_t kinds, bool packed) {
    uint8_t items[32] = {1, 0, 1, 1, 0, 0, 1, 0, 1};
    twi_cells cells = {0};
    for (size_t row = 0; row < rows; row++) {
        if (column_at(place)->kind != TW_BOOL) {
            memcpy(items + 1, &(uint16_t){(uint16_t)(row % kinds)}, 2);
        }
        assert_ok(
            twi_repeat_cell(&cells, column_at(place), items + row % 2, kinds > 2 ? 3 : row % 3, 1));
    }
    tw_bytes bytes = {0};
    twi_file_block block = encode(backend, column_at(place), &cells, packed, &bytes);
    offer_block(backend, place, &block, &bytes);
    tw_bytes_free(&bytes);
    twi_free_cells(&cells);
}

void fuzz_set_up(void) {
    assert_ok(twi_parse_layout("All(a:bool,b:i8,c:i16,d:i32,e:i64,f:u8,g:u16,h:u32,i:u64,j:f32,"
                               "k:f64,l:entity,m:text,n:bool[2],o:f32[3],p:u64[1],q:bool[],"
                               "r:i16[],s:u64[],t:entity[])",
                               &layout));
    for (size_t backend = 0; backend < TWI_LENGTH(backends); backend++) {
        for (size_t place = 0; place < column_count(); place++) {
            offer(backend, place, 3, 2, false);
            offer(backend, place, 100, 2, true);
            offer(backend, place, 1100, place % 2 ? 2 : 1100, false);
        }
        offer(backend, TEXT_PLACE, 1200, 300, false);
        offer_constant(backend, TEXT_PLACE);
    }
    offer_constant(0, INTEGER_PLACE);
}

static void check_rewritten(size_t backend, const twi_table_column *column, const twi_cells *cells,
                            bool packed) {
    tw_bytes bytes = {0};
    twi_cells again = {0};
    twi_file_block block = encode(backend, column, cells, packed, &bytes);
    assert_true(decode(backend, column, &block, bytes.data, &again));
    assert_true(twi_same_cells(cells, &again));
    twi_free_cells(&again);
    tw_bytes_free(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    twi_reader input = {data, size, false};
    size_t backend = twi_take_u8(&input) % TWI_LENGTH(backends);
    const twi_table_column *column = column_at(twi_take_u8(&input));
    twi_file_block block = {.rows = twi_take_varint(&input)};
    for (size_t d = 0; d < TWI_LENGTH(block.detail); d++) {
        block.detail[d] = twi_take_varint(&input);
    }
    block.size = input.left;
    twi_cells cells = {0};
    if (!input.failed && decode(backend, column, &block, input.at, &cells) &&
        cells.items.size + cells.offsets.size <= MOST_REWRITTEN) {
        for (size_t i = 0; column->kind == TW_BOOL && i < cells.items.size; i++) {
            cells.items.data[i] = cells.items.data[i] != 0; /* as they enter a world */
        }
        for (size_t other = 0; other < TWI_LENGTH(backends); other++) {
            check_rewritten(other, column, &cells, size % 2);
        }
    }
    twi_free_cells(&cells);
    return 0;
}
