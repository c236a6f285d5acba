/* Reads the terms of a query, for loop.h. Include query.h instead.
 *
 * TW_I_TERMS(X, c, ...) turns each term into X_DATA(c, T, C type, name, match, access) or
 * X_BARE(c, T, match). It passes over one that is mistaken, so that the error is that of
 * TW_I_TERM_FAULTS, which gives nothing if all is well. */
#ifndef TICKWOOD_DETAIL_TERM_H
#define TICKWOOD_DETAIL_TERM_H

#include "map.h"

/* This keeps gcc from listing each of these macros under an error. */
#ifdef TW_I_GNU_EXTENSIONS
#pragma GCC system_header
#endif

/* clang-format off */
#define TW_I_TERMS(X, c, ...) TW_I_MAP(TW_I_ONE_TERM, (X, TW_I_NOTHING, c), __VA_ARGS__)
#define TW_I_TERM_FAULTS(...) TW_I_MAP(TW_I_ONE_TERM, (TW_I_PASS, TW_I_KEEP, ~), __VA_ARGS__)
#define TW_I_PASS_DATA(...)
#define TW_I_PASS_BARE(...)

#define TW_I_TERM_read() ~, TW_I_READ_TERM, TW_ALL
#define TW_I_TERM_write() ~, TW_I_WRITE_TERM, TW_ALL
#define TW_I_TERM_any() ~, TW_I_READ_TERM, TW_ANY
#define TW_I_TERM_any_write() ~, TW_I_WRITE_TERM, TW_ANY
#define TW_I_TERM_optional() ~, TW_I_READ_TERM, TW_OPTIONAL
#define TW_I_TERM_optional_write() ~, TW_I_WRITE_TERM, TW_OPTIONAL
#define TW_I_TERM_resource() ~, TW_I_READ_TERM, TW_RESOURCE
#define TW_I_TERM_with() ~, TW_I_BARE_TERM, TW_ALL
#define TW_I_TERM_with_any() ~, TW_I_BARE_TERM, TW_ANY
#define TW_I_TERM_with_optional() ~, TW_I_BARE_TERM, TW_OPTIONAL
#define TW_I_TERM_without() ~, TW_I_BARE_TERM, TW_NONE
#define TW_I_TERM_lookup() ~, TW_I_BARE_TERM, TW_LOOKUP
#define TW_I_TERM_events() ~, TW_I_BARE_TERM, TW_EVENTS

#define TW_I_ONE_TERM(three, ...) TW_I_TERM_OF(TW_I_OPEN three, __VA_ARGS__)
#define TW_I_TERM_OF(...) TW_I_BY_WORD(__VA_ARGS__)
#define TW_I_BY_WORD(X, F, c, word, ...) TW_I_SECOND(TW_I_TERM_##word(), TW_I_UNKNOWN_TERM) \
    (X, F, c, word, TW_I_THIRD(TW_I_TERM_##word(), ~, ~), __VA_ARGS__)
#define TW_I_UNKNOWN_TERM(X, F, c, word, ...) \
    F(#word " is not a word for a term, as read, write, optional, with and without are. ")
#define TW_I_BARE_TERM(X, F, c, word, match, T, ...) X##_BARE(c, T, match)
#define TW_I_READ_TERM(X, F, c, word, match, ...) \
    TW_I_IF(TW_I_HAS_3(__VA_ARGS__), TW_I_NAMED_TERM, TW_I_NAMELESS_TERM)(X, F, c, word, match, const, TW_READ, __VA_ARGS__)
#define TW_I_WRITE_TERM(X, F, c, word, match, ...) \
    TW_I_IF(TW_I_HAS_3(__VA_ARGS__), TW_I_NAMED_TERM, TW_I_NAMELESS_TERM)(X, F, c, word, match, , TW_WRITE, __VA_ARGS__)
#define TW_I_NAMED_TERM(X, F, c, word, match, qualifier, access, T, name, ...) \
    X##_DATA(c, T, qualifier TW_I_NAMED(T), name, match, access)
#define TW_I_NAMELESS_TERM(X, F, c, word, match, qualifier, access, T, ...) \
    F("this term needs a name for its value: (" #word ", " #T ", name). ")
/* clang-format on */

#endif
