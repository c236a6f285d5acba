/* cmocka, with checks that show the engine's message when they fail. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#ifndef __wasi__
#include <setjmp.h> /* cmocka.h needs it */
#endif
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tickwood/tickwood.h"

#define TEST(name) static void name(void **cmocka_state TW_I_UNUSED)

#define assert_ok(call) check_status(call, TW_OK, NULL, __FILE__, __LINE__)

/* The call fails with that status, and its message contains `words`, which may not be empty. */
#define assert_fails(call, status, words) check_status(call, status, words, __FILE__, __LINE__)

static inline void check_status(tw_status status, tw_status expected, const char *words,
                                const char *file, int line) {
    if (words && !*words) {
        print_error("every message contains \"\": say what this one should contain\n");
        _fail(file, line);
    }
    if (status != expected || (words && !strstr(tw_error(), words))) {
        print_error("expected %s \"%s\", got %s \"%s\"\n", tw_status_name(expected),
                    words ? words : "", tw_status_name(status), status == TW_OK ? "" : tw_error());
        _fail(file, line);
    }
}

#endif
