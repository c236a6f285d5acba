/* Keeps C++ exceptions out of the library, which is C and would be left in the middle of a tick.
 * Include query.h instead. */
#ifndef TICKWOOD_DETAIL_GUARD_HPP
#define TICKWOOD_DETAIL_GUARD_HPP

#include <exception>

#include "../status.h"

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define TW_I_HAS_EXCEPTIONS
#endif

/* An exception that stands for a status, which it becomes again on its way into the library. */
struct tw_i_exception : std::exception {
    tw_status status;
};

#ifdef TW_I_HAS_EXCEPTIONS
/* In a handler: makes the exception this thread's failure. */
inline tw_status tw_i_caught() noexcept {
    try {
        throw;
    } catch (const tw_i_exception &failure) {
        return tw_set_error(failure.status, failure.what());
    } catch (const std::exception &exception) {
        return tw_fail(TW_FAILED, "an exception was thrown: %s", exception.what());
    } catch (...) {
        return tw_fail(TW_FAILED, "an exception was thrown");
    }
}

/* Runs a statement, and if that throws, calls `on_failure` with the status. */
#define TW_I_GUARD(statement, on_failure)                                                          \
    try {                                                                                          \
        statement;                                                                                 \
    } catch (...) {                                                                                \
        on_failure(tw_i_caught());                                                                 \
    }
#else
#define TW_I_GUARD(statement, on_failure) statement;
#endif

#endif
