/* Runs a function for each row: as a loop, or as a chunk processor. Include tickwood.hpp instead.
 */
#ifndef TICKWOOD_DETAIL_CPP_LOOP_HPP
#define TICKWOOD_DETAIL_CPP_LOOP_HPP

#include "parameters.hpp"

namespace tw {
namespace detail {

/* Lets a temporary serve a parameter such as `tw::random &`. */
template <class T> TW_I_ALWAYS T &lvalue(T &&value) {
    return static_cast<T &>(value);
}

/* Closes a query that an exception leaves. */
struct open_query {
    tw_iter iter;
    bool is_closed = false;

    ~open_query() {
        if (!is_closed) {
            tw_i_close(&iter);
        }
    }
};

template <class F, class Parameters = parameters_of<F>> struct rows;

template <class F, class... P> struct rows<F, types<P...>> {
    using result = typename signature<std::decay_t<F>>::result;
    using numbers = std::index_sequence_for<P...>;
    static constexpr bool is_valid = (parameter<P>::is_valid && ...);
    static constexpr bool writes = (parameter<P>::writes || ...);
    static constexpr bool needs_processor = (parameter<P>::needs_processor || ...);
    static constexpr bool is_of_entity = (parameter<P>::is_of_entity || ...);

    static const tw_query *query() {
        return query_of<parameter<P>...>();
    }

    static constexpr size_t terms_before(size_t number) {
        constexpr size_t counts[] = {parameter<P>::count..., 0};
        size_t sum = 0;
        for (size_t i = 0; i < number; i++) {
            sum += counts[i];
        }
        return sum;
    }

    template <class Parameter, size_t Number>
    TW_I_ALWAYS static auto column(const tw_chunk &chunk) {
        using item = typename parameter<Parameter>::item;
        constexpr size_t term = terms_before(Number);
        return static_cast<item *>(std::is_void_v<item> ? nullptr : chunk.columns[term]);
    }

    /* ---- As a loop ---- */

    /* False to stop. The body is called in one place only, so that it is inlined however long. */
    template <unsigned Way>
    TW_I_ALWAYS static bool visit(F &body, const tw_chunk &chunk, uint64_t window, tw_status &code,
                                  typename parameter<P>::item *...columns,
                                  typename parameter<P>::held... held) {
        const size_t count = chunk.count;
        for (row at{chunk, chunk.entities, 0, Way}; Way ? window != 0 : at.number != count;
             at.number++, window &= window - 1) {
            at.number = Way ? tw_i_first_bit(window) : at.number;
            if constexpr (std::is_same_v<result, bool>) {
                if (!body(detail::lvalue(parameter<P>::get(columns, held, at))...)) {
                    return false;
                }
            } else if ((code = detail::outcome(body, parameter<P>::get(columns, held, at)...)) !=
                       TW_OK) {
                return false;
            }
        }
        return true;
    }

    template <class World, size_t... Number>
    TW_I_ALWAYS static tw_status loop(World *world, F &body, std::index_sequence<Number...>) {
        constexpr unsigned way = (0 | ... | parameter<P>::way(terms_before(sizeof...(P))));
        open_query open;
        const tw_chunk &chunk = open.iter.chunk;
        tw_status code = TW_OK;
        uint64_t window = 0;
        (void)tw_i_open(&open.iter, world, query());
        while ((way ? (window = tw_i_next_window(&open.iter)) != 0 : tw_iter_next(&open.iter)) &&
               visit<way>(body, chunk, window, code, column<P, Number>(chunk)...,
                          parameter<P>::hold(chunk)...)) {
        }
        open.is_closed = true;
        TW_TRY(tw_iter_close(&open.iter));
        return code;
    }

    /* ---- As a processor, whose columns are aligned and do not overlap ---- */

    TW_I_ALWAYS static tw_status process(const F &body, row &at,
                                         typename parameter<P>::item *TW_RESTRICT... columns,
                                         typename parameter<P>::held... held) {
        for (const size_t count = at.chunk.count; at.number != count; at.number++) {
            TW_TRY(detail::outcome(body, parameter<P>::get(columns, held, at)...));
        }
        return TW_OK;
    }

    template <class T> TW_I_ALWAYS static T *aligned(T *column) {
        return static_cast<T *>(TW_I_ALIGNED(column));
    }

    template <size_t... Number>
    TW_I_ALWAYS static void process(const F &body, const tw_chunk &chunk,
                                    std::index_sequence<Number...>) {
        row at{chunk, chunk.entities, 0, 0};
        tw_status code = TW_OK;
        TW_I_GUARD(code = process(body, at, aligned(column<P, Number>(chunk))...,
                                  parameter<P>::hold(chunk)...),
                   code =)
        if (code != TW_OK) {
            tw_fail_row(&chunk, at.number, tw_error());
        }
    }
};

template <class World, class F> TW_I_ALWAYS tw_status each(World *world, F &body) {
    if constexpr (has_plain_parameters<F>()) {
        using plan = rows<F>;
        if constexpr (!plan::is_valid) {
        } else if constexpr (plan::writes && std::is_const_v<World>) {
            static_assert(never<F>, "a loop over a const world or a snapshot cannot write: take "
                                    "`const T &`, or loop over a tw::world that is not const");
        } else if constexpr (plan::needs_processor) {
            static_assert(never<F>,
                          "only a processor takes resources, readers, events, tw::random "
                          "or tw::later: a loop gets them from the world that it captures");
        } else {
            return plan::loop(world, body, typename plan::numbers{});
        }
    }
    return TW_INVALID;
}

} // namespace detail

template <class F> TW_I_ALWAYS status const_world::each(F &&body) const {
    return status(detail::each(static_cast<const tw_world *>(raw_), body));
}

template <class F> TW_I_ALWAYS status world::each(F &&body) {
    return status(detail::each(raw_, body));
}

/* ---- What processors are given ---- */

template <class T> const T &resource<T>::operator*() const {
    return *pointer;
}

template <class T> const T *resource<T>::operator->() const {
    return pointer;
}

template <class T> const T *events<T>::begin() const {
    static_assert(detail::has_data<T>());
    return first;
}

template <class T> const T *events<T>::end() const {
    return first + count;
}

template <class T> size_t events<T>::size() const {
    return count;
}

inline double random::uniform(double low, double high) {
    return tw_uniform(&raw, low, high);
}

inline double random::normal(double mean, double deviation) {
    return tw_normal(&raw, mean, deviation);
}

inline bool random::chance(double probability) {
    return tw_chance(&raw, probability);
}

inline uint32_t random::below(uint32_t bound) {
    return tw_random_below(&raw, bound);
}

/* A failure to record fails the tick, so none of these checks. */

template <class... T> entity later::spawn(const T &...values) const {
    tw_entity made = 0;
    tw_buffer_spawn_values(tw_later(chunk, row), &made, detail::values_of(values...).data(),
                           sizeof...(T));
    return entity{made};
}

inline void later::despawn(tw_entity entity) const {
    tw_buffer_despawn(tw_later(chunk, row), entity);
}

template <class... T> void later::add(tw_entity entity, const T &...values) const {
    tw_buffer_add_values(tw_later(chunk, row), entity, detail::values_of(values...).data(),
                         sizeof...(T));
}

template <class T> void later::add(tw_entity entity) const {
    add(entity, value<T>());
}

template <class... T> void later::set(tw_entity entity, const T &...values) const {
    tw_buffer_set_values(tw_later(chunk, row), entity, detail::values_of(values...).data(),
                         sizeof...(T));
}

template <class... T> void later::remove(tw_entity entity) const {
    (tw_buffer_remove_type(tw_later(chunk, row), entity, type<T>()), ...);
}

template <class T> void later::raise(const T &event) const {
    tw_raise_row_values(chunk, row, detail::values_of(event).data(), 1);
}

} // namespace tw

#endif
