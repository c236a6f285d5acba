/* TW_NEW and lists of values in C++. Include type.h instead.
 *
 * C's compound literal lasts to the end of its block, but C++'s temporary only to the end of its
 * statement. So a call such as tw_spawn reads the temporary in place, and anything else that turns
 * it into a tw_value gets a copy, which lasts until the same call of the same function runs that
 * TW_NEW again. */
#ifndef TICKWOOD_DETAIL_TEMPORARY_HPP
#define TICKWOOD_DETAIL_TEMPORARY_HPP

#include <forward_list>

/* A function that is inlined into itself may use one temporary for several depths of a recursion,
 * but each depth then has its own code. */
#ifdef TW_I_GNU_EXTENSIONS
#define TW_I_APART __attribute__((noinline))
#define TW_I_IN_CALLER __attribute__((always_inline))
#define TW_I_CALLER __builtin_return_address(0)
#else
#define TW_I_APART
#define TW_I_IN_CALLER
#define TW_I_CALLER nullptr
#endif

/* One copy for each place in this file and each address of its temporary, so that a loop reuses
 * its copy and a recursion does not. */
template <class T> TW_I_APART static const void *tw_i_keep(const void *temporary, int place) {
    struct copy {
        T value;
        const void *temporary;
        const void *caller;
        int place;
    };
    static thread_local std::forward_list<copy> copies;
    const T &value = *static_cast<const T *>(temporary);
    const void *caller = TW_I_CALLER;
    for (copy &earlier : copies) {
        if (earlier.temporary == temporary && earlier.caller == caller && earlier.place == place) {
            return &(earlier.value = value);
        }
    }
    copies.push_front({value, temporary, caller, place});
    return &copies.front().value;
}

/* TW_NEW gives a reference to this, so that any two have one type. */
struct tw_i_new {
    tw_value value;
    const void *(*keep)(const void *temporary, int place); /* nullptr once it is kept */
    int place;

    tw_i_new(tw_value given, decltype(keep) keeper, int number)
        : value(given), keep(keeper), place(number) {
    }

    TW_I_IN_CALLER tw_i_new(const tw_i_new &other) : value(other), keep(nullptr), place(0) {
    }

    tw_i_new &operator=(const tw_i_new &) = delete;

    TW_I_IN_CALLER operator tw_value() const {
        return {value.key, value.type, keep ? keep(value.data, place) : value.data};
    }
};

template <class T> struct tw_i_new_of : tw_i_new {
    T data;

    tw_i_new_of(const T &given, tw_value typed, decltype(keep) keeper, int number)
        : tw_i_new({typed.key, typed.type, &data}, keeper, number), data(given) {
    }
};

inline tw_value tw_i_in_place(const tw_value &value) {
    return value;
}

inline tw_value tw_i_in_place(const tw_i_new &value) {
    return value.value;
}

template <size_t N> struct tw_i_values {
    static constexpr size_t count = N;
    tw_value items[N];

    template <class... Values>
    explicit tw_i_values(const Values &...values) : items{tw_i_in_place(values)...} {
    }

    const tw_value *first() const {
        return items;
    }
};

template <class... Values> tw_i_values<sizeof...(Values)> tw_i_values_like(const Values &...);

/* clang-format off */
#define TW_I_NEW(T, ...) static_cast<const tw_i_new &>( \
    tw_i_new_of<T>(T{__VA_ARGS__}, TW_DEFAULT(T), tw_i_keep<T>, __COUNTER__))
#define TW_I_EXACTLY(T, pointer) (pointer)
/* The braces have the values worked out from left to right. */
#define TW_I_VALUES(...) decltype(tw_i_values_like(__VA_ARGS__)){__VA_ARGS__}.first(), \
    decltype(tw_i_values_like(__VA_ARGS__))::count
/* clang-format on */

#endif
