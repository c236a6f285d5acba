/* The part of cmocka's interface that the core's tests use, for targets that have no package of it.
 * WASI has no longjmp, so the first failure ends the program. */
#ifndef TESTS_PORTABLE_CMOCKA_H
#define TESTS_PORTABLE_CMOCKA_H

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int harness_fixture(void **state);

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
    harness_fixture *setup;
    harness_fixture *teardown;
};

#define print_error(...) fprintf(stderr, __VA_ARGS__)

static inline _Noreturn void _fail(const char *file, int line) {
    print_error("%s:%d: failed\n", file, line);
    exit(EXIT_FAILURE);
}

static inline void harness_expect(int holds, const char *text, const char *file, int line) {
    if (!holds) {
        print_error("not true: %s\n", text);
        _fail(file, line);
    }
}

static inline void harness_expect_range(uint64_t value, uint64_t least, uint64_t most,
                                        const char *file, int line) {
    if (value < least || value > most) {
        print_error("%" PRIu64 " is not from %" PRIu64 " to %" PRIu64 "\n", value, least, most);
        _fail(file, line);
    }
}

static inline void _assert_int_equal(uint64_t a, uint64_t b, const char *file, int line) {
    harness_expect_range(a, b, b, file, line);
}

static inline void harness_expect_text(const char *a, const char *b, const char *file, int line) {
    if (strcmp(a, b) != 0) {
        print_error("\"%s\" is not \"%s\"\n", a, b);
        _fail(file, line);
    }
}

static inline int harness_run(const struct CMUnitTest *tests, size_t count) {
    for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
        void *state = NULL;
        print_error("%s\n", test->name);
        harness_expect(!test->setup || test->setup(&state) == 0, "set up", __FILE__, __LINE__);
        test->run(&state);
        harness_expect(!test->teardown || test->teardown(&state) == 0, "torn down", __FILE__,
                       __LINE__);
    }
    return EXIT_SUCCESS;
}

/* clang-format off */
#define cmocka_unit_test(run) {#run, run, NULL, NULL}
#define cmocka_unit_test_setup_teardown(run, setup, teardown) {#run, run, setup, teardown}
#define cmocka_run_group_tests(tests, no_setup, no_teardown) harness_run(tests, sizeof(tests) / sizeof(tests)[0])

#define fail() _fail(__FILE__, __LINE__)
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), fail())
#define assert_true(condition) harness_expect(!!(condition), #condition, __FILE__, __LINE__)
#define assert_false(condition) assert_true(!(condition))
#define assert_null(pointer) assert_true((pointer) == NULL)
#define assert_non_null(pointer) assert_true((const void *)(pointer) != NULL)
#define assert_ptr_equal(a, b) assert_true((const void *)(a) == (const void *)(b))
#define assert_ptr_not_equal(a, b) assert_true((const void *)(a) != (const void *)(b))
#define assert_memory_equal(a, b, size) assert_true(memcmp(a, b, size) == 0)
#define assert_memory_not_equal(a, b, size) assert_true(memcmp(a, b, size) != 0)
#define assert_int_not_equal(a, b) assert_true((uint64_t)(a) != (uint64_t)(b))
#define assert_int_equal(a, b) _assert_int_equal((uint64_t)(a), (uint64_t)(b), __FILE__, __LINE__)
#define assert_in_range(value, least, most) \
    harness_expect_range((uint64_t)(value), (uint64_t)(least), (uint64_t)(most), __FILE__, __LINE__)
#define assert_string_equal(a, b) harness_expect_text(a, b, __FILE__, __LINE__)
#define test_malloc malloc
#define test_calloc calloc
#define test_free free
/* clang-format on */

#endif
