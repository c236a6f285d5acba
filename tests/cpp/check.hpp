/* support/check.h, for C++. */
#ifndef TESTS_CPP_CHECK_HPP
#define TESTS_CPP_CHECK_HPP

#include "tickwood/tickwood.hpp"

#include <csetjmp>
#include <cstdarg>

extern "C" {
#include "support/check.h"
}

#ifdef __cpp_exceptions
/* The statement throws a tw::error with that status, whose message contains `words`. */
#define assert_throws(statement, expected, words)                                                  \
    assert_fails(tw::detail::guarded([&] { statement; }), expected, words)
#endif

#endif
