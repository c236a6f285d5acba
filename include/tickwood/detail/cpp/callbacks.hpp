/* The tick, and functions that a world keeps: processors, hooks and observers. Include tickwood.hpp
 * instead. */
#ifndef TICKWOOD_DETAIL_CPP_CALLBACKS_HPP
#define TICKWOOD_DETAIL_CPP_CALLBACKS_HPP

#include "world.hpp"

namespace tw {
namespace detail {

template <class F> constexpr bool takes_world = std::is_same_v<parameters_of<F>, types<world &>>;

template <class F> constexpr bool is_processor() {
    if constexpr (!has_plain_parameters<F>()) {
        return false;
    } else if constexpr (signature<F>::is_mutable) {
        static_assert(never<F>, "a processor cannot be mutable, since threads and forks share it "
                                "and no rollback restores it: keep its state in a resource");
        return false;
    } else if constexpr (takes_world<F>) {
        return true;
    } else {
        static_assert(rows<F>::is_of_entity,
                      "this would run once for every entity: take a component "
                      "or tw::entity, or take `tw::world &` to run once a tick");
        return rows<F>::is_valid;
    }
}

/* What a processor's `user` points to. */
template <class F, class Condition> struct processor {
    F body;
    Condition condition;

    static const processor &of(void *user) {
        return *static_cast<const processor *>(user);
    }

    TW_I_WHOLE TW_I_VECTORISE static void run(const tw_chunk *chunk) {
        rows<F>::process(of(chunk->user).body, *chunk, typename rows<F>::numbers{});
    }

    TW_I_WHOLE TW_I_VECTORISE TW_I_AVX2 static void run_avx2(const tw_chunk *chunk) {
        rows<F>::process(of(chunk->user).body, *chunk, typename rows<F>::numbers{});
    }

    static tw_status run_world(tw_world *raw, void *user) {
        return detail::guarded(of(user).body, world::borrow(raw));
    }

    static bool run_if(const tw_world *raw, void *user) {
        static_assert(std::is_invocable_v<const Condition &, const_world>,
                      "a condition takes a tw::const_world");
        TW_I_GUARD(return of(user).condition(const_world(raw)), tw_i_keep_failure)
        return false;
    }

    tw_processor describe(const char *name) {
        tw_processor described{};
        described.name = name;
        described.user = this;
        if constexpr (takes_world<F>) {
            described.run_world = run_world;
        } else {
            described.run = run;
            described.run_avx2 = run_avx2;
            described.query = *rows<F>::query();
        }
        if constexpr (!std::is_null_pointer_v<Condition>) {
            described.run_if = run_if;
        }
        return described;
    }
};

template <class T> void destroy(void *object) {
    delete static_cast<T *>(object);
}

/* C does not own a hook's or an observer's `user`, so the world and its forks hold it as an opaque
 * resource, named after `kind` and `number`. With no object, it is let go. */
template <class T> tw_status hold(tw_world *raw, const char *kind, uintptr_t number, T *object) {
    char name[TW_MAX_NAME + 1];
    std::snprintf(name, sizeof name, "tw_%s_%llx", kind, static_cast<unsigned long long>(number));
    const tw_opaque opaque = {object, nullptr, destroy<T>};
    tw_status code = tw_set_opaque(raw, name, object ? &opaque : nullptr);
    if (code != TW_OK) {
        delete object;
    }
    return code;
}

template <class F> tw_status call_hook(tw_world *raw, int64_t tick, void *hook) {
    if constexpr (std::is_invocable_v<F &, world &, int64_t>) {
        return detail::guarded(*static_cast<F *>(hook), world::borrow(raw), tick);
    } else {
        static_assert(never<F>, "a hook takes (tw::world &, int64_t tick)");
        return TW_INVALID;
    }
}

template <class F> constexpr bool takes_no_value = std::is_invocable_v<F &, world &, entity>;

template <class F, class... T>
constexpr bool
    takes_value = sizeof...(T) == 1 && std::is_invocable_v<F &, world &, entity, const T &...>;

template <class F, class... Terms>
void call_observer(tw_world *raw, const tw_event *event, void *user) {
    /* The copy keeps it alive, should it remove itself. */
    const std::shared_ptr<F> notify = *static_cast<std::shared_ptr<F> *>(user);
    const entity changed{event->entity};
    if constexpr (takes_no_value<F>) {
        tw_i_keep_failure(detail::guarded(*notify, world::borrow(raw), changed));
    } else if constexpr (takes_value<F, Terms...>) {
        static_assert((has_data<Terms>() && ...));
        tw_i_keep_failure(detail::guarded(*notify, world::borrow(raw), changed,
                                          *static_cast<const Terms *>(event->value)...));
    } else {
        static_assert(never<F>,
                      "an observer takes (tw::world &, tw::entity), and with observe<T> may also "
                      "take `const T &`");
    }
}

} // namespace detail

template <class F, class C>
status world::add_processor(const char *name, int32_t priority, F body, C condition) {
    tw_status code = TW_INVALID;
    if constexpr (detail::is_processor<F>()) {
        using processor = detail::processor<F, C>;
        std::unique_ptr<processor> owned(new processor{std::move(body), std::move(condition)});
        tw_processor described = owned->describe(name);
        described.release = detail::destroy<processor>;
        if ((code = tw_add_processor_from(raw_, &described, priority)) == TW_OK) {
            (void)owned.release(); // NOLINT(bugprone-unused-return-value)
        }
    }
    return status(code);
}

template <class F> status world::apply(const char *name, F body) {
    tw_status code = TW_INVALID;
    if constexpr (detail::is_processor<F>()) {
        detail::processor<F, std::nullptr_t> once{std::move(body), nullptr};
        const tw_processor described = once.describe(name);
        code = tw_apply_processor(raw_, &described);
    }
    return status(code);
}

template <class Ticks>
status world::set_interval(const char *name, Ticks interval, uint32_t offset) {
    static_assert(!std::is_floating_point_v<Ticks>,
                  "an interval is a whole number of ticks, not seconds");
    return status(tw_set_interval(raw_, name, static_cast<uint32_t>(interval), offset));
}

inline status world::remove_processor(const char *name) {
    return status(tw_remove_processor(raw_, name));
}

inline status world::step() {
    return status(tw_step(raw_));
}

inline status world::run(int64_t steps) {
    return status(tw_run(raw_, steps));
}

template <class F> status world::add_hook(tw_phase phase, F hook) {
    F *owned = new F(std::move(hook));
    tw_status code = detail::hold(raw_, "hook", reinterpret_cast<uintptr_t>(owned), owned);
    return status(code == TW_OK ? tw_add_hook(raw_, phase, detail::call_hook<F>, owned) : code);
}

template <class... Terms, class F> uint32_t world::observe(tw_event_kind on, F notify) {
    tw_observer observer{};
    observer.on = on;
    observer.notify = detail::call_observer<F, Terms...>;
    const tw_query *terms = query<Terms...>();
    const bool is_of_type = on == TW_ON_ADD || on == TW_ON_SET || on == TW_ON_REMOVE;
    if (is_of_type && terms->term_count == 1 && terms->terms[0].match == TW_ALL) {
        observer.type = terms->terms[0].type;
    } else if ((on == TW_ON_ENTER || on == TW_ON_LEAVE) && detail::takes_no_value<F>) {
        observer.query = terms;
    } else if (terms->term_count > 0) {
        tw::must(tw_fail(TW_INVALID,
                         "an observer of adding, setting or removing names one type and "
                         "may take its value; only entering and leaving have a query"));
    }
    auto owned = std::make_unique<std::shared_ptr<F>>(std::make_shared<F>(std::move(notify)));
    observer.user = owned.get();
    uint32_t id = 0;
    tw::must(tw_observe(raw_, &observer, &id));
    if (tw_status code = detail::hold(raw_, "observer", id, owned.release()); code != TW_OK) {
        (void)tw_unobserve(raw_, id);
        detail::fail(code);
    }
    return id;
}

inline status world::unobserve(uint32_t id) {
    tw_status code = tw_unobserve(raw_, id);
    return status(code == TW_OK ? detail::hold<char>(raw_, "observer", id, nullptr) : code);
}

template <class F> status world::atomically(F &&change) {
    auto on_world = [&](tw_world *raw) { return detail::guarded(change, borrow(raw)); };
    auto call = [](tw_world *raw, void *user) {
        return (*static_cast<decltype(on_world) *>(user))(raw);
    };
    return status(tw_atomically(raw_, call, &on_world));
}

} // namespace tw

#endif
