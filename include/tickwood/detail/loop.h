/* The machinery behind terms, loops and processors. Include query.h instead. */
#ifndef TICKWOOD_DETAIL_LOOP_H
#define TICKWOOD_DETAIL_LOOP_H

#include "../query.h"
#include "term.h"

#ifdef __cplusplus
#include "guard.hpp"
#endif

/* This keeps gcc from listing each of these macros under an error. */
#ifdef TW_I_GNU_EXTENSIONS
#pragma GCC system_header
#endif

/* clang-format off */
/* In C these stand for TW_TYPE and TW_KEY, which gcc would list under an error. */
#ifdef __cplusplus
#define TW_I_TYPE_OF(T) TW_TYPE(T)
#define TW_I_KEY_OF(T) TW_KEY(T)
#else
#define TW_I_TYPE_OF(T) (&T##_tw_type)
#define TW_I_KEY_OF(T) (T##_tw_key)()
#endif

#define TW_I_QUERY(X, ...) \
    {TW_I_COUNT(__VA_ARGS__) + TW_I_ZERO_IF_NO(TW_I_TERM_FAULTS(__VA_ARGS__)), false, NULL, {TW_I_TERMS(X, ~, __VA_ARGS__)}}
#define TW_I_TERM_DATA(c, T, C, name, match, access) {TW_I_DATA_KEY(T), TW_I_TYPE_OF(T), match, access},
#define TW_I_TERM_BARE(c, T, match) {TW_I_KEY_OF(T), TW_I_TYPE_OF(T), match, TW_FILTER},
#define TW_I_CONSTANT_DATA(c, T, C, name, match, access) {TW_I_ZERO_IF_DATA(T), TW_I_TYPE_OF(T), match, access},
#define TW_I_CONSTANT_BARE(c, T, match) {0, TW_I_TYPE_OF(T), match, TW_FILTER},

/* A loop or a processor starts with this 0, so that a misspelt type is met first by its own name. */
#define TW_I_ZERO_IF_TYPES(...) (0 TW_I_TERMS(TW_I_CHECK, ~, __VA_ARGS__))
#define TW_I_CHECK_DATA(c, T, ...) | TW_I_ZERO_IF_TYPE(T)
#define TW_I_CHECK_BARE(c, T, ...) | TW_I_ZERO_IF_TYPE(T)

#ifdef __cplusplus
inline tw_status tw_i_open(tw_iter *iter, tw_world *world, const tw_query *query) { return tw_iter_open(iter, world, query); }
inline tw_status tw_i_open(tw_iter *iter, const tw_world *world, const tw_query *query) { return tw_iter_read(iter, world, query); }
#define TW_I_OPEN_FOR(world) tw_i_open
#else
#define TW_I_GUARD(statement, on_failure) statement;
#define TW_I_OPEN_FOR(world) _Generic((world), tw_world *: tw_iter_open, const tw_world *: tw_iter_read)
#endif

TW_BEGIN_C
TW_API void tw_i_keep_loop_failure(tw_iter *iter);
TW_API void tw_i_keep_failure(tw_status status);
TW_API tw_status tw_i_last_status(void); /* of the failure that tw_error describes */
TW_END_C

TW_INLINE void tw_i_close(tw_iter *iter) {
    if (TW_I_UNLIKELY(tw_iter_close(iter) != TW_OK)) {
        tw_i_keep_loop_failure(iter);
    }
}

/* An iterator that closes however its scope is left. */
#ifdef __cplusplus
struct tw_i_scoped_iter : tw_iter { ~tw_i_scoped_iter() { tw_i_close(this); } };
#define TW_I_SCOPED_ITER(name) tw_i_scoped_iter name
#else
#define TW_I_SCOPED_ITER(name) tw_iter name TW_I_CLEANUP(tw_i_close)
#endif

/* C can declare a name for a statement only in a `for`, so each name gets one that runs once. A
 * `break` in the body skips the innermost step, and so leaves `stopped` set. */
typedef struct tw_i_loop {
    size_t row;
    size_t count;
    unsigned column;
    bool once;
    bool stopped;
} tw_i_loop;

/* With a sparse term, matching rows seldom lie together, so TW_EACH takes them by windows. This
 * points the chunk's handles and columns at up to 64 rows, and gives a bit for each that matches; 0
 * at the end. A column holds the address of each row's value, if its type is not chunked or the
 * query requires a sparse one. */
TW_BEGIN_C
TW_API uint64_t tw_i_next_window(tw_iter *iter);
TW_END_C

/* How a loop goes follows from its types' declarations, so the compiler keeps only one way. */
enum { TW_I_BY_WINDOWS = 1, TW_I_BY_SET = 2 };
#define TW_I_STORAGE(T) (TW_I_TYPE_OF(T)->storage)
#define TW_I_WAY_DATA(c, T, C, name, match, access) TW_I_WAY_BARE(c, T, match)
#define TW_I_WAY_BARE(c, T, match) | tw_i_way(TW_I_STORAGE(T), match, c)

TW_I_FOLDED unsigned tw_i_way(tw_storage storage, tw_match match, int term_count) {
    if (storage != TW_SPARSE || (match == TW_ALL && term_count == 1)) {
        return 0; /* one set alone is as good as an archetype */
    }
    return match == TW_ALL ? TW_I_BY_WINDOWS | TW_I_BY_SET : TW_I_BY_WINDOWS;
}

#define TW_I_LET(loop, declaration) for (declaration; (loop).once; (loop).once = false)
#define TW_I_CHUNKS(world, iter, query, loop, next, ...) \
    for (tw_i_loop loop = {TW_I_ZERO_IF_TYPES(__VA_ARGS__), 0, 0, true, false}; (loop).once;) \
    TW_I_LET(loop, const tw_query query = TW_I_QUERY(TW_I_TERM, __VA_ARGS__)) \
    TW_I_LET(loop, TW_I_SCOPED_ITER(iter)) \
    for ((void)TW_I_OPEN_FOR(world)(&(iter), world, &(query)); \
         (!(loop).stopped && (next)) || (tw_i_close(&(iter)), false);)
#define TW_I_BODY(loop) for ((loop).stopped = true; (loop).stopped && (loop).once; (loop).stopped = false)
#define TW_I_SKIP(id) for (id##_tw_loop.column++; id##_tw_loop.once; id##_tw_loop.once = false)
#define TW_I_NEXT_COLUMN(id, C) TW_I_CAST(C *, id##_tw_iter.chunk.columns[id##_tw_loop.column++])

#define TW_I_ARRAY_DATA(id, T, C, name, ...) \
    TW_I_LET(id##_tw_loop, C *TW_RESTRICT name TW_I_UNUSED = TW_I_NEXT_COLUMN(id, C))
#define TW_I_ARRAY_BARE(id, ...) TW_I_SKIP(id)
#define TW_I_ARRAYS(id, ...) \
    for (id##_tw_loop.column = 0, id##_tw_loop.once = true; id##_tw_loop.once; id##_tw_loop.once = false)

/* A loop whose own name was left out has a term in its place. */
#define TW_I_LOOP(Loop, id) TW_I_IF(TW_I_IS_LIST(id), TW_I_NAMELESS_LOOP, Loop)
#define TW_I_NAMELESS_LOOP(...) if (TW_I_ZERO_IF_NO("a loop needs a name for its entity or chunk, before its terms"))

#define TW_I_EACH_CHUNK(world, id, ...) \
    TW_I_CHUNKS(world, id##_tw_iter, id##_tw_query, id##_tw_loop, tw_iter_next(&id##_tw_iter), __VA_ARGS__) \
    TW_I_ARRAYS(id, ~) \
    TW_I_LET(id##_tw_loop, const tw_chunk *id TW_I_UNUSED = &id##_tw_iter.chunk) \
    TW_I_TERMS(TW_I_ARRAY, id, __VA_ARGS__) \
    TW_I_BODY(id##_tw_loop)

#define TW_I_BASE_DATA(id, T, C, name, ...) \
    TW_I_LET(id##_tw_loop, void *const name##_tw_base = id##_tw_iter.chunk.columns[id##_tw_loop.column++])
#define TW_I_BASE_BARE(id, ...) TW_I_SKIP(id)
#define TW_I_ROW_DATA(id, T, C, name, match, access) \
    TW_I_LET(id##_tw_loop, C *const name TW_I_UNUSED = \
        (match) != TW_ALL && !name##_tw_base ? NULL \
        : id##_tw_way & (TW_I_STORAGE(T) == TW_CHUNKED ? TW_I_BY_SET : TW_I_BY_WINDOWS) \
        ? TW_I_CAST(C *, TW_I_CAST(void **, name##_tw_base)[id##_tw_loop.row]) \
        : TW_I_CAST(C *, name##_tw_base) + id##_tw_loop.row)
#define TW_I_ROW_BARE(id, ...)

#define TW_I_EACH(world, id, ...) \
    for (uint64_t id##_tw_way = TW_I_ZERO_IF_TYPES(__VA_ARGS__) TW_I_TERMS(TW_I_WAY, TW_I_COUNT(__VA_ARGS__), __VA_ARGS__), \
         id##_tw_rows = 0, id##_tw_once = 1; id##_tw_once; id##_tw_once = 0) \
    TW_I_CHUNKS(world, id##_tw_iter, id##_tw_query, id##_tw_loop, \
                id##_tw_way ? (id##_tw_rows = tw_i_next_window(&id##_tw_iter)) != 0 \
                            : tw_iter_next(&id##_tw_iter), __VA_ARGS__) \
    TW_I_ARRAYS(id, ~) \
    TW_I_TERMS(TW_I_BASE, id, __VA_ARGS__) \
    for (id##_tw_loop.row = 0, id##_tw_loop.count = id##_tw_iter.chunk.count; \
         (id##_tw_way ? id##_tw_rows && (id##_tw_loop.row = tw_i_first_bit(id##_tw_rows), true) \
                      : id##_tw_loop.row != id##_tw_loop.count) && !id##_tw_loop.stopped; \
         id##_tw_loop.row++, id##_tw_rows &= id##_tw_rows - 1, id##_tw_loop.once = true) \
    TW_I_LET(id##_tw_loop, const tw_entity id TW_I_UNUSED = id##_tw_iter.chunk.entities[id##_tw_loop.row]) \
    TW_I_TERMS(TW_I_ROW, id, __VA_ARGS__) \
    TW_I_BODY(id##_tw_loop)

/* A processor's braces become a function with a restrict parameter per term, which is what lets
 * the compiler vectorise it. It is inlined into a plain entry point and an AVX2 one. */
#define TW_I_PARAMETER_DATA(c, T, C, name, ...) , C *TW_RESTRICT name TW_I_UNUSED
#define TW_I_PARAMETER_BARE(...)
#define TW_I_FETCH_DATA(c, T, C, name, ...) C *name = TW_I_CAST(C *, TW_I_ALIGNED(*tw_column++));
#define TW_I_FETCH_BARE(...) tw_column++;
#define TW_I_ARGUMENT_DATA(c, T, C, name, ...) , name
#define TW_I_ARGUMENT_BARE(...)

#define TW_I_FAIL_CHUNK(status) \
    const tw_status tw_caught = (status); \
    (void)tw_fail(tw_caught, "at this row or a later one, %s", tw_error()), tw_fail_row(chunk, 0, tw_error())
#define TW_I_SIGNATURE(Name, ...) TW_INLINE void Name##_tw_body(const tw_chunk *chunk TW_I_UNUSED, \
    size_t count TW_I_UNUSED TW_I_TERMS(TW_I_PARAMETER, ~, __VA_ARGS__))
#define TW_I_ENTRY(Name, entry, ...) TW_I_VECTORISE static void entry(const tw_chunk *chunk) { \
        void *const *tw_column = chunk->columns; \
        TW_I_TERMS(TW_I_FETCH, ~, __VA_ARGS__) \
        (void)tw_column; \
        TW_I_GUARD(Name##_tw_body(chunk, chunk->count TW_I_TERMS(TW_I_ARGUMENT, ~, __VA_ARGS__)), TW_I_FAIL_CHUNK) \
    }
#define TW_I_PROCESSOR(Name, ...) \
    enum { Name##_tw_checked = TW_I_ZERO_IF_TYPES(__VA_ARGS__) }; \
    TW_I_SIGNATURE(Name, __VA_ARGS__); \
    TW_I_ENTRY(Name, Name##_tw_run, __VA_ARGS__) \
    TW_I_AVX2 TW_I_ENTRY(Name, Name##_tw_run_avx2, __VA_ARGS__) \
    static const tw_processor Name##_tw_processor TW_I_UNUSED = {#Name, NULL, Name##_tw_run, \
        Name##_tw_run_avx2, NULL, NULL, NULL, NULL, NULL, TW_I_QUERY(TW_I_CONSTANT, __VA_ARGS__), {0}, NULL}; \
    TW_I_SIGNATURE(Name, __VA_ARGS__)

#define TW_I_WORLD_PROCESSOR(Name) \
    static tw_status Name##_tw_body(tw_world *world, void *user); \
    static tw_status Name##_tw_run(tw_world *world, void *user) { TW_I_GUARD(return Name##_tw_body(world, user), return) } \
    static const tw_processor Name##_tw_processor TW_I_UNUSED = {#Name, NULL, NULL, NULL, \
        Name##_tw_run, NULL, NULL, NULL, NULL, {0, false, NULL, {{0, NULL, TW_ALL, TW_FILTER}}}, {0}, NULL}; \
    static tw_status Name##_tw_body(tw_world *world TW_I_UNUSED, void *user TW_I_UNUSED)
/* clang-format on */

#endif
