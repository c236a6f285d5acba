/* How failures pass from C to C++, and back from callbacks. Include tickwood.hpp instead. */
#ifndef TICKWOOD_DETAIL_CPP_STATUS_HPP
#define TICKWOOD_DETAIL_CPP_STATUS_HPP

#ifdef TW_I_GNU_EXTENSIONS
#define TW_I_COLD __attribute__((cold, noinline)) inline
#else
#define TW_I_COLD inline
#endif

/* A processor's body is called from two entry points, so only a short one would be inlined.
 * TW_I_WHOLE inlines the calls in a function: in gcc at any depth, and in clang only its own. */
#if defined(TW_I_GNU_EXTENSIONS) && defined(__OPTIMIZE__)
#define TW_I_ALWAYS __attribute__((always_inline)) inline
#define TW_I_WHOLE __attribute__((flatten))
#else
#define TW_I_ALWAYS inline
#define TW_I_WHOLE
#endif

#ifdef __clang__
#define TW_I_WITH_CALLEE TW_I_WHOLE TW_I_ALWAYS
#else
#define TW_I_WITH_CALLEE TW_I_ALWAYS
#endif

namespace tw {
namespace detail {

/* For a static_assert that fails only if its branch is instantiated. */
template <class...> inline constexpr bool never = false;

[[noreturn]] TW_I_COLD void fail(tw_status code) {
#ifdef TW_I_HAS_EXCEPTIONS
    throw error(code);
#else
    std::fprintf(stderr, "tickwood: %s: %s\n", tw_status_name(code), tw_error());
    std::terminate();
#endif
}

template <class R>
inline constexpr bool is_outcome =
    std::is_void_v<R> || std::is_same_v<R, tw_status> || std::is_same_v<R, status>;

/* Calls a function that returns nothing or a status. */
template <class F, class... Arguments>
TW_I_WITH_CALLEE tw_status outcome(F &&function, Arguments &&...arguments) {
    using result = decltype(function(arguments...));
    static_assert(is_outcome<result>, "this function must return nothing or a status");
    if constexpr (std::is_void_v<result>) {
        function(arguments...);
    } else if constexpr (is_outcome<result>) {
        return function(arguments...);
    }
    return TW_OK;
}

/* The same, where C is the caller: an exception becomes a status. */
template <class F, class... Arguments> tw_status guarded(F &&function, Arguments &&...arguments) {
    TW_I_GUARD(return detail::outcome(function, arguments...), return )
}

} // namespace detail

inline error::error(tw_status failure) {
    status = failure;
    std::snprintf(message_, sizeof message_, "%s", tw_error());
}

inline const char *error::what() const noexcept {
    return message_;
}

TW_I_ALWAYS status::status(tw_status code) : code_(code) {
}

TW_I_ALWAYS status::~status() noexcept(false) { // NOLINT(bugprone-exception-escape)
    if (TW_I_UNLIKELY(code_ != TW_OK) && !is_read_ && std::uncaught_exceptions() == 0) {
        detail::fail(code_);
    }
}

TW_I_ALWAYS status::operator tw_status() const {
    is_read_ = true;
    return code_;
}

inline void status::ignore() const {
    is_read_ = true;
}

TW_I_ALWAYS void must(tw_status code) {
    if (TW_I_UNLIKELY(code != TW_OK)) {
        detail::fail(code);
    }
}

} // namespace tw

#endif
