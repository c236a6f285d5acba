/* Pages through the Iceberg back end, there and back. Python's readers judge the format itself. */
#include <stdlib.h>

#include "base/hash.h"
#include "scene.h"
#include "store/backend.h"
#include "support/check.h"

typedef struct page {
    twi_table_column column;
    tw_bytes items, offsets, bytes;
    twi_file_block block;
    void *scratch;
} page;

static void encode(page *p, const twi_values *values) {
    twi_writer out = {.bytes = &p->bytes};
    assert_ok(twi_iceberg.encode(&p->scratch, &p->column, values, &out, p->block.detail));
    p->block.rows = values->rows;
    p->block.size = p->bytes.size;
}

/* `longest` bounds the items in a row of text or of a list. */
static page make_page(tw_kind kind, tw_form form, size_t rows, size_t longest) {
    page p = {.column = {"field", kind, form, form == TW_ARRAY ? (uint32_t)longest + 1 : 0}};
    bool varies = kind == TW_TEXT || form == TW_LIST;
    tw_kind item_kind = kind == TW_TEXT ? TW_U8 : kind;
    twi_writer items = {.bytes = &p.items};
    twi_writer offsets = {.bytes = &p.offsets};
    uint32_t end = 0;
    twi_put(&offsets, &end, varies ? sizeof end : 0);
    for (size_t row = 0; row < rows; row++) {
        size_t count = varies ? twi_mix(rows, row) % (longest + 1) : twi_max(p.column.length, 1);
        for (; count > 0; count--, end++) {
            scene_item(item_kind, twi_mix(row, count),
                       twi_put_space(&items, tw_kind_size(item_kind)));
        }
        twi_put(&offsets, &end, varies ? sizeof end : 0);
    }
    encode(&p, &(twi_values){rows, p.items.data, (const void *)p.offsets.data, .alone = false});
    return p;
}

static void free_page(page *p) {
    tw_bytes_free(&p->items);
    tw_bytes_free(&p->offsets);
    tw_bytes_free(&p->bytes);
    twi_iceberg.free_scratch(p->scratch);
}

static bool same(const tw_bytes *a, const tw_bytes *b) {
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

/* Whatever it accepts must have the shape of that many rows. */
static void assert_shape(const page *p, const tw_bytes *items, const tw_bytes *offsets) {
    size_t count = p->block.rows * twi_max(p->column.length, 1);
    if (p->offsets.size > 0) {
        const uint32_t *ends = (const void *)offsets->data;
        assert_int_equal(offsets->size, (p->block.rows + 1) * sizeof *ends);
        assert_int_equal(ends[0], 0);
        for (size_t row = 0; row < p->block.rows; row++) {
            assert_true(ends[row] <= ends[row + 1]);
        }
        count = ends[p->block.rows];
    }
    assert_int_equal(items->size,
                     count * (p->column.kind == TW_TEXT ? 1 : tw_kind_size(p->column.kind)));
}

/* From a copy of the exact size, so that a sanitizer sees any read past it. */
static tw_status decode(page *p, bool *unchanged) {
    uint8_t *copy = malloc(twi_max(p->block.size, 1));
    memcpy(copy, p->bytes.data, p->block.size);
    tw_bytes items = {0};
    tw_bytes offsets = {0};
    tw_status status =
        twi_iceberg.decode(&p->scratch, &p->column, &p->block, copy, &(twi_writer){.bytes = &items},
                           &(twi_writer){.bytes = &offsets});
    if (status == TW_OK) {
        assert_shape(p, &items, &offsets);
    }
    *unchanged = same(&items, &p->items) && same(&offsets, &p->offsets);
    tw_bytes_free(&items);
    tw_bytes_free(&offsets);
    free(copy);
    return status;
}

static void assert_round_trip(page *p) {
    bool unchanged = false;
    assert_ok(decode(p, &unchanged));
    assert_true(unchanged);
}

static void each_column(size_t rows, size_t longest, void (*check)(page *p)) {
    for (tw_kind kind = TW_BOOL; kind <= TW_TEXT; kind++) {
        for (tw_form form = TW_SCALAR; form <= (kind == TW_TEXT ? TW_SCALAR : TW_LIST); form++) {
            page p = make_page(kind, form, rows, longest);
            check(&p);
            free_page(&p);
        }
    }
}

TEST(every_kind_and_form_comes_back) {
    static const size_t rows[] = {1, 2, 7, 8, 9, 2048};
    for (size_t i = 0; i < TWI_LENGTH(rows); i++) {
        each_column(rows[i], 0, assert_round_trip);
        each_column(rows[i], 1, assert_round_trip);
        each_column(rows[i], 9, assert_round_trip);
    }
}

static void damage(page *p) {
    bool unchanged = false;
    for (p->block.size = 0; p->block.size < p->bytes.size; p->block.size++) {
        assert_fails(decode(p, &unchanged), TW_CORRUPT, "field");
    }
    for (size_t bit = 0; bit < 8 * p->bytes.size; bit += 3) {
        p->bytes.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        tw_status status = decode(p, &unchanged);
        assert_true(status == TW_OK || status == TW_CORRUPT);
        p->bytes.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    p->block.rows++;
    assert_fails(decode(p, &unchanged), TW_CORRUPT, "field");
}

TEST(damaged_pages_are_refused_or_keep_their_shape) {
    each_column(3, 2, damage);
    each_column(20, 2, damage);
}

/* Bytes in the page, per hundred bytes of values. */
static size_t relative_size(uint64_t (*value)(size_t row), size_t rows, bool packed) {
    page p = {.column = {"field", TW_I64, TW_SCALAR, 0}};
    for (size_t row = 0; row < rows; row++) {
        twi_put_u64(&(twi_writer){.bytes = &p.items}, value(row));
    }
    encode(&p, &(twi_values){.rows = rows, .items = p.items.data, .packed = packed});
    assert_round_trip(&p);
    size_t size = 100 * p.bytes.size / p.items.size;
    free_page(&p);
    return size;
}

static uint64_t counter(size_t row) {
    return row;
}

static uint64_t noise(size_t row) {
    return twi_mix(1, row);
}

static uint64_t repeated_noise(size_t row) {
    return noise(row % 100);
}

TEST(compression_is_used_where_it_pays) {
    assert_in_range(relative_size(counter, 2048, false), 0, 25);
    assert_in_range(relative_size(repeated_noise, 2048, true), 0, 10);
    /* Around the end of a raw block. */
    for (size_t rows = 16383; rows <= 16385; rows++) {
        assert_int_equal(relative_size(noise, rows, false), 100);
    }
}

/* Handles are remembered from page to page: more of them than are kept, and then some again. */
TEST(pages_of_handles_are_right_when_they_recur) {
    enum { ROWS = 2048, PAGES = 600 };
    page p = {.column = {"entity_id", TW_ENTITY, TW_SCALAR, 0}};
    uint64_t *handles = (void *)twi_put_space(&(twi_writer){.bytes = &p.items}, ROWS * 8);
    for (size_t row = 0; row < ROWS; row++) {
        handles[row] = noise(row);
    }
    for (size_t turn = 0; turn < 2 * PAGES; turn++) {
        size_t rows = ROWS - turn % 2;
        handles[0] = turn % PAGES / 2;
        p.items.size = rows * sizeof *handles;
        p.bytes.size = 0;
        encode(&p, &(twi_values){.rows = rows, .items = p.items.data});
        assert_round_trip(&p);
    }
    free_page(&p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_and_form_comes_back),
        cmocka_unit_test(damaged_pages_are_refused_or_keep_their_shape),
        cmocka_unit_test(compression_is_used_where_it_pays),
        cmocka_unit_test(pages_of_handles_are_right_when_they_recur),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
