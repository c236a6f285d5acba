/* The pool with the C library's allocator, through all its ways of finding memory. */
#include "ecs/storage/pool.h"
#include "support/check.h"

enum { PIECES = 6000 };

static size_t size_of_piece(size_t i) {
    return 1 + i * 37 % 1500;
}

TEST(pieces_do_not_overlap_and_all_go_back) {
    static uint8_t *pieces[PIECES];
    twi_pool pool;
    twi_pool_init(&pool, &(tw_allocator){0});
    for (size_t i = 0; i < PIECES; i++) {
        pieces[i] = twi_pool_take(&pool, size_of_piece(i), 1);
        assert_true(pieces[i] && (uintptr_t)pieces[i] % TWI_LINE == 0);
        memset(pieces[i], (uint8_t)i, size_of_piece(i));
    }
    for (size_t odd = 0; odd < 2; odd++) {
        for (size_t i = odd; i < PIECES; i += 2) {
            assert_int_equal(pieces[i][0], (uint8_t)i);
            assert_int_equal(pieces[i][size_of_piece(i) - 1], (uint8_t)i);
            twi_pool_give(&pool, pieces[i], size_of_piece(i));
        }
        twi_pool_trim(&pool);
    }
    assert_int_equal(pool.allocated, 0);
    assert_int_equal(pool.idle, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_do_not_overlap_and_all_go_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
