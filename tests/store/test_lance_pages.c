/* Lance's encodings, there and back. Python's readers judge the format itself. */
#include <stdio.h>

#include "base/hash.h"
#include "store/lance/chunks.h"
#include "support/check.h"

typedef struct sample {
    twi_table_column column;
    twi_cells cells;
    bool is_packed;
} sample;

/* Checks that it reads back, and frees it. */
static twi_file_block round_trip(sample *s) {
    void *scratch = NULL;
    tw_bytes bytes = {0};
    twi_values values = twi_view_cells(&s->cells);
    values.packed = values.alone = s->is_packed;
    twi_file_block block = {.rows = values.rows};
    assert_ok(twi_lance.encode(&scratch, &s->column, &values, &(twi_writer){.bytes = &bytes},
                               block.detail));
    block.size = bytes.size;
    twi_cells read = {.rows = block.rows};
    assert_ok(twi_lance.decode(&scratch, &s->column, &block, bytes.data,
                               &(twi_writer){.bytes = &read.items},
                               &(twi_writer){.bytes = &read.offsets}));
    assert_true(twi_same_cells(&read, &s->cells));
    twi_free_cells(&read);
    twi_free_cells(&s->cells);
    tw_bytes_free(&bytes);
    twi_lance.free_scratch(scratch);
    return block;
}

/* Each item is drawn from so many values; from all, if that is 0. */
static twi_file_block numbers(tw_kind kind, uint32_t length, size_t rows, uint64_t kinds) {
    sample s = {{"numbers", kind, length ? TW_ARRAY : TW_SCALAR, length}, .is_packed = rows > 2048};
    for (size_t i = 0; i < rows * twi_max(length, 1); i++) {
        uint64_t item = kinds ? twi_mix(i, 1) % kinds : twi_mix(i, 1);
        assert_ok(tw_bytes_append(&s.cells.items, &item, tw_kind_size(kind)));
    }
    s.cells.rows = rows;
    return round_trip(&s);
}

/* Each is a number below `kinds`, after so many words of noise that depends on it. */
static twi_file_block texts(size_t rows, uint64_t kinds, size_t words) {
    sample s = {.column = {"texts", TW_TEXT, TW_SCALAR, 0}};
    tw_bytes text = {0};
    for (size_t row = 0; row < rows; row++) {
        uint64_t choice = twi_mix(row, 1) % kinds;
        twi_writer out = {.bytes = &text};
        for (size_t word = text.size = 0; word < words; word++) {
            twi_print(&out, "%08x ", (unsigned)twi_mix(choice, word));
        }
        twi_print(&out, "%.0u", (unsigned)choice);
        assert_ok(twi_repeat_cell(&s.cells, &s.column, text.data, text.size, 1));
    }
    tw_bytes_free(&text);
    return round_trip(&s);
}

static void assert_page(twi_file_block block, twi_lance_encoding encoding, size_t most_bytes) {
    assert_int_equal(block.detail[TWI_LANCE_ENCODING], encoding);
    assert_in_range(block.size, 1, most_bytes);
}

TEST(numbers_take_about_the_bits_that_vary) {
    assert_page(numbers(TW_I32, 0, 2048, 16), TWI_LANCE_SPLIT, 2048 / 2 + 200);
    assert_page(numbers(TW_ENTITY, 0, 2048, 1 << 16), TWI_LANCE_SPLIT, 2048 * 2 + 200);
    assert_page(numbers(TW_U8, 0, 2048, 4), TWI_LANCE_ZSTD, 2048 / 2);
    assert_page(numbers(TW_F64, 0, 2048, 16), TWI_LANCE_ZSTD, 2048 * 2);
    assert_page(numbers(TW_I16, 3, 2048, 4), TWI_LANCE_ZSTD, 2048 * 2);
    assert_page(numbers(TW_BOOL, 0, 40000, 1), TWI_LANCE_ZSTD_BITS, 200);
}

TEST(what_would_not_shrink_is_left_plain) {
    assert_page(numbers(TW_F64, 0, 2048, 0), TWI_LANCE_PLAIN, (size_t)2048 * 8);
    assert_page(numbers(TW_U64, 0, 9000, 0), TWI_LANCE_PLAIN, (size_t)9000 * 8);
    assert_page(numbers(TW_I32, 0, 3, 2), TWI_LANCE_PLAIN, 12);
    assert_page(numbers(TW_BOOL, 0, 2048, 2), TWI_LANCE_BITS, 400);
}

TEST(text_has_a_dictionary_if_it_repeats) {
    assert_page(texts(2048, 1, 0), TWI_LANCE_CODES, 200);
    assert_page(texts(2048, 8, 3), TWI_LANCE_CODES, 1400);
    assert_page(texts(2048, 400, 3), TWI_LANCE_CODES, 13000);
    assert_page(texts(2048, 1000000, 0), TWI_LANCE_ZSTD_TEXT, 14000);
}

TEST(chunks_shorten_until_they_fit) {
    const twi_file_block blocks[] = {numbers(TW_I64, 0, 16000, UINT32_MAX),
                                     numbers(TW_F32, 300, 1000, 100), texts(999, UINT32_MAX, 30)};
    for (size_t i = 0; i < TWI_LENGTH(blocks); i++) {
        assert_true(blocks[i].detail[TWI_LANCE_ENCODING] >= TWI_LANCE_ZSTD);
        assert_in_range(blocks[i].detail[TWI_LANCE_FIRST_SIZE], 2 * 2, 2 * 32);
    }
    assert_page(texts(3, UINT32_MAX, 10000), TWI_LANCE_TEXT, 300000); /* no two rows fit */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_take_about_the_bits_that_vary),
        cmocka_unit_test(what_would_not_shrink_is_left_plain),
        cmocka_unit_test(text_has_a_dictionary_if_it_repeats),
        cmocka_unit_test(chunks_shorten_until_they_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
