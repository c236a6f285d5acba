/* What each parameter of a loop or a processor asks of the query, and how it gets its argument.
 * Include tickwood.hpp instead. */
#ifndef TICKWOOD_DETAIL_CPP_PARAMETERS_HPP
#define TICKWOOD_DETAIL_CPP_PARAMETERS_HPP

#include "type.hpp"

namespace tw {
namespace detail {

template <class... T> struct types {};

/* ---- The parameters of a function ---- */

template <class F, class = void> struct signature {
    using parameters = void; /* it is generic or overloaded, or no function */
    static constexpr bool is_mutable = false;
};

template <class R, class... P, bool Quiet> struct signature<R (*)(P...) noexcept(Quiet)> {
    using parameters = types<P...>;
    using result = R;
    static constexpr bool is_mutable = false;
};

template <class R, class C, class... P, bool Quiet>
struct signature<R (C::*)(P...) const noexcept(Quiet)> : signature<R (*)(P...)> {};

template <class R, class C, class... P, bool Quiet>
struct signature<R (C::*)(P...) noexcept(Quiet)> : signature<R (*)(P...)> {
    static constexpr bool is_mutable = true;
};

template <class F>
struct signature<F, std::void_t<decltype(&F::operator())>> : signature<decltype(&F::operator())> {};

template <class F> using parameters_of = typename signature<std::decay_t<F>>::parameters;

template <class F> constexpr bool has_plain_parameters() {
    static_assert(!std::is_void_v<parameters_of<F>>,
                  "pass a function or a lambda whose parameters have types, not `auto`: they say "
                  "which components it takes");
    return !std::is_void_v<parameters_of<F>>;
}

/* The type in a function's parameter `Index`, without const or reference. */
template <size_t Index, class... P>
std::decay_t<std::tuple_element_t<Index, std::tuple<P...>>> *type_at(types<P...> *);

template <size_t Index, class F>
using parameter_type =
    std::remove_pointer_t<decltype(type_at<Index>(static_cast<parameters_of<F> *>(nullptr)))>;

/* ---- Terms ---- */

template <tw_match Match, tw_access Access, class... T> struct terms {
    using item = void; /* of the first term's column */
    struct held {};    /* what is worked out once for a chunk */
    static constexpr size_t count = sizeof...(T);
    static constexpr bool writes = Access == TW_WRITE;
    static constexpr bool needs_processor = Match >= TW_RESOURCE;
    static constexpr bool is_of_entity = Match < TW_RESOURCE;
    static constexpr bool is_valid = (is_described<T>() && ...);

    /* As in TW_EACH. */
    static constexpr unsigned way([[maybe_unused]] size_t term_count) {
        return (0 | ... | tw_i_way(declaration<T>.storage, Match, static_cast<int>(term_count)));
    }

    static void add_to([[maybe_unused]] tw_query &query) {
        ((query.terms[query.term_count++] = {key<T>(), type<T>(), Match, Access}), ...);
    }

    static held hold(const tw_chunk &) {
        return {};
    }
};

using no_terms = terms<TW_ALL, TW_FILTER>;

struct for_processors : no_terms {
    static constexpr bool needs_processor = true;
    static constexpr bool is_of_entity = false;
};

struct row {
    const tw_chunk &chunk;
    const tw_entity *entities;
    size_t number;
    unsigned way;
};

template <class T, tw_match Match>
struct component : terms<Match, std::is_const_v<T> ? TW_READ : TW_WRITE, std::remove_const_t<T>> {
    using item = T;
    static constexpr bool is_valid = has_data<std::remove_const_t<T>>();

    /* In a window, a column may hold each row's address, or nullptr for a row that lacks T. */
    TW_I_ALWAYS static T *address(T *column, const row &at) {
        constexpr bool is_chunked = declaration<std::remove_const_t<T>>.storage == TW_CHUNKED;
        if (at.way & (is_chunked ? TW_I_BY_SET : TW_I_BY_WINDOWS)) {
            return static_cast<T *>(reinterpret_cast<void *const *>(column)[at.number]);
        }
        return column + at.number;
    }

    template <class Held> TW_I_ALWAYS static decltype(auto) get(T *column, Held &, const row &at) {
        if constexpr (Match == TW_OPTIONAL) {
            return column ? address(column, at) : nullptr;
        } else {
            return *address(column, at);
        }
    }
};

template <class Filter, tw_match Match, class... T> struct filter : terms<Match, TW_FILTER, T...> {
    template <class Held> TW_I_ALWAYS static Filter get(void *, Held &, const row &) {
        return {};
    }
};

/* ---- Parameters that are not components, and so may be passed in any way ---- */

template <class T> struct helper { using is_missing = void; };

template <class... T> struct helper<with<T...>> : filter<with<T...>, TW_ALL, T...> {};
template <class... T> struct helper<without<T...>> : filter<without<T...>, TW_NONE, T...> {};
template <class... T> struct helper<with_any<T...>> : filter<with_any<T...>, TW_ANY, T...> {};
template <class... T>
struct helper<with_optional<T...>> : filter<with_optional<T...>, TW_OPTIONAL, T...> {};

template <> struct helper<entity> : no_terms {
    TW_I_ALWAYS static entity get(void *, held &, const row &at) {
        return entity{at.entities[at.number]};
    }
};

template <> struct helper<tw_entity> : no_terms {
    TW_I_ALWAYS static tw_entity get(void *, held &, const row &at) {
        return at.entities[at.number];
    }
};

template <> struct helper<tw_chunk> : for_processors {
    TW_I_ALWAYS static const tw_chunk &get(void *, held &, const row &at) {
        return at.chunk;
    }
};

template <> struct helper<later> : for_processors {
    TW_I_ALWAYS static later get(void *, held &, const row &at) {
        return {&at.chunk, at.number};
    }
};

template <> struct helper<random> : for_processors {
    using held = uint64_t;

    static held hold(const tw_chunk &chunk) {
        return chunk.stream;
    }

    TW_I_ALWAYS static random get(void *, held stream, const row &at) {
        return {tw_rng_for(stream, at.entities[at.number])};
    }
};

template <class T> struct helper<resource<T>> : terms<TW_RESOURCE, TW_READ, T> {
    using item = const T;
    static constexpr bool is_valid = has_data<T>();

    template <class Held> TW_I_ALWAYS static resource<T> get(const T *value, Held &, const row &) {
        return {value};
    }
};

template <class T> struct helper<reader<T>> : terms<TW_LOOKUP, TW_FILTER, T> {
    using held = reader<T>;
    static constexpr bool is_valid = has_data<T>();

    TW_I_ALWAYS static held hold(const tw_chunk &chunk) {
        return {tw_i_lookup_for(&chunk, key<T>())};
    }

    TW_I_ALWAYS static const held &get(void *, const held &opened, const row &) {
        return opened;
    }
};

template <class T> struct helper<events<T>> : terms<TW_EVENTS, TW_FILTER, T> {
    using held = events<T>;

    static held hold(const tw_chunk &chunk) {
        return const_world(chunk.world).events<T>();
    }

    TW_I_ALWAYS static const held &get(void *, const held &raised, const row &) {
        return raised;
    }
};

/* ---- Any parameter ---- */

template <class P>
inline constexpr bool is_world =
    std::is_same_v<std::decay_t<P>, world> || std::is_same_v<std::decay_t<P>, const_world>;

template <class P> constexpr bool refuse() {
    static_assert(!is_world<P>,
                  "a processor that takes a world takes only `tw::world &`, and loops "
                  "over it with each(); a loop captures its world");
    static_assert(is_world<P>, "a component taken by value is a copy: take `T &` to write it, or "
                               "`const T &` to read it; a tag goes in tw::with<T>");
    return false;
}

template <class P, class = void> struct parameter : helper<std::decay_t<P>> {};
template <class P> using if_component = typename helper<std::decay_t<P>>::is_missing;
template <class P> struct plain_parameter : no_terms {
    static constexpr bool is_valid = refuse<P>();
};
template <class T> struct plain_parameter<T &> : component<T, TW_ALL> {};
template <class T> struct plain_parameter<T *> : component<T, TW_OPTIONAL> {};
template <class P>
struct parameter<P, if_component<P>>
    : plain_parameter<std::conditional_t<is_world<P>, const_world, P>> {};

/* In the terms of a query, a type alone is required. */
template <class T, class = void> struct term : helper<T> {};
template <class T> struct term<T, typename helper<T>::is_missing> : helper<with<T>> {};

template <class... Parts> const tw_query *query_of() {
    static_assert((0 + ... + Parts::count) <= TW_MAX_TERMS, "a query has at most 32 terms");
    static const tw_query made = [] {
        tw_query query{};
        (Parts::add_to(query), ...);
        return query;
    }();
    return &made;
}

} // namespace detail

template <class... Terms> const tw_query *query() {
    return detail::query_of<detail::term<Terms>...>();
}

} // namespace tw

#endif
