/* The Parquet reader when it runs short of memory or is stopped, on the fuzzer's sound files.
 * tests/python/test_parquet.py checks its values. */
#include <stdio.h>

#include "base/common.h"
#include "format/arrow/write.h"
#include "format/parquet/read.h"
#include "support/check.h"
#include "support/shortage.h"
#include "tickwood/interrupt.h"

static uint8_t file[8192];

static size_t load(const char *name) {
    char path[128];
    snprintf(path, sizeof path, "tests/fuzz/corpus/parquet/%s", name);
    FILE *stream = fopen(path, "rb");
    assert_non_null(stream);
    size_t size = fread(file, 1, sizeof file, stream);
    fclose(stream);
    return size;
}

static tw_status count_rows(size_t size, int64_t *rows) {
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    *rows = 0;
    TW_TRY(twi_parquet_open(file, size, &stream));
    int result = stream.get_schema(&stream, &schema);
    if (result == 0) {
        schema.release(&schema);
    }
    while (result == 0 && (result = stream.get_next(&stream, &batch)) == 0 && batch.release) {
        *rows += batch.length;
        batch.release(&batch);
    }
    tw_status status = result == 0 ? TW_OK : twi_arrow_failure(&stream, result);
    stream.release(&stream);
    return status;
}

TEST(each_allocation_fails_in_turn) {
    static const char *const names[] = {"dictionary", "nested", "version-2", "delta-byte-array",
                                        "decimals",   "polars", "duckdb"};
    for (size_t i = 0; i < TWI_LENGTH(names); i++) {
        size_t size = load(names[i]);
        int64_t rows;
        long nth = 0;
        for (;; nth++) {
            shortage_begin(SHORTAGE_OURS, nth, false);
            tw_status status = count_rows(size, &rows);
            if (!shortage_end()) {
                assert_ok(status);
                break;
            }
            assert_fails(status, TW_NO_MEMORY, "memory");
        }
        assert_int_equal(rows, 12);
        assert_true(nth > 20);
    }
}

static bool always(void *user TW_I_UNUSED) {
    return true;
}

TEST(an_interrupt_stops_it) {
    int64_t rows;
    tw_interrupt outer;
    tw_set_interrupt(&(tw_interrupt){always, NULL}, &outer);
    assert_fails(count_rows(load("nested"), &rows), TW_STOPPED, "stopped");
    assert_int_equal(rows, 0);
    tw_set_interrupt(&outer, NULL);
}

int main(void) {
    shortage_install(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_fails_in_turn),
        cmocka_unit_test(an_interrupt_stops_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
