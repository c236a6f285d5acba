/* Rollback sessions. Include tickwood.hpp instead. */
#ifndef TICKWOOD_DETAIL_CPP_SESSION_HPP
#define TICKWOOD_DETAIL_CPP_SESSION_HPP

#include "saves.hpp"

namespace tw {

template <class Inputs> session_options<Inputs>::session_options() : tw_session_options{} {
}

/* What the C session points to, and so must stay where it is. */
template <class Inputs> struct session<Inputs>::parts {
    session_options<Inputs> options;
    tw_library_state library{};
    std::forward_list<std::function<void(int64_t, const void *, bool)>> listeners;
    std::unique_ptr<error> failure; /* the first in a callback that cannot return one */
    detail::owned_bytes packet;
    tw_session *raw = nullptr;

    explicit parts(session_options<Inputs> &&given) : options(std::move(given)) {
    }

    ~parts() {
        tw_session_destroy(&raw);
    }

    static parts &of(void *user) {
        return *static_cast<parts *>(user);
    }

    template <class F, class... Arguments> void call(F &&callback, Arguments &&...arguments) {
        if (tw_status code = detail::guarded(callback, arguments...); code != TW_OK && !failure) {
            failure.reset(new error(code));
        }
    }

    /* Of a C call that may have run callbacks. */
    tw_status outcome(tw_status code) {
        const std::unique_ptr<error> first = std::move(failure);
        return first ? tw_fail(first->status, "in a session's callback, %s", first->what()) : code;
    }

    static void predict(void *inputs, uint32_t player, int64_t tick, void *user) {
        of(user).call(of(user).options.predict, *static_cast<Inputs *>(inputs), player, tick);
    }

    static void on_rewind(tw_entity changed, tw_change change, void *user) {
        of(user).call(of(user).options.on_rewind, entity{changed}, change);
    }

    static void on_event(int64_t tick, const void *event, size_t size, void *user) {
        of(user).call(of(user).options.on_event, tick, bytes(event, size));
    }

    static void on_confirm(int64_t tick, const tw_world *state, void *user) {
        of(user).call(of(user).options.on_confirm, tick, const_world(state));
    }

    static tw_status save_library(tw_bytes *state, void *user) {
        return detail::guarded(of(user).options.save_library, state);
    }

    static tw_status load_library(const void *state, size_t size, void *user) {
        return detail::guarded(of(user).options.load_library, bytes(state, size));
    }

    static uint64_t hash_library(void *user) {
        uint64_t hash = 0;
        of(user).call([&] { hash = of(user).options.hash_library(); });
        return hash;
    }

    tw_session_options c_options() {
        tw_session_options plain = options; // NOLINT(cppcoreguidelines-slicing)
        plain.inputs = type<Inputs>();
        plain.user = this;
        plain.predict = options.predict ? predict : nullptr;
        plain.on_rewind = options.on_rewind ? on_rewind : nullptr;
        plain.on_event = options.on_event ? on_event : nullptr;
        plain.on_confirm = options.on_confirm ? on_confirm : nullptr;
        if (options.save_library || options.load_library || options.hash_library) {
            library.save = options.save_library ? save_library : nullptr;
            library.load = options.load_library ? load_library : nullptr;
            library.hash = options.hash_library ? hash_library : nullptr;
            library.user = this;
            plain.library = &library;
        }
        return plain;
    }
};

template <class Inputs> session<Inputs>::session() = default;

template <class Inputs>
session<Inputs>::session(world &world, session_options<Inputs> options)
    : parts_(new parts(std::move(options))) {
    const tw_session_options plain = parts_->c_options();
    tw::must(parts_->outcome(tw_session_create(world, &plain, &parts_->raw)));
}

template <class Inputs>
status session<Inputs>::join(world &world, session_options<Inputs> options, bytes saved) {
    auto joined = std::make_unique<parts>(std::move(options));
    const tw_session_options plain = joined->c_options();
    tw_status code =
        joined->outcome(tw_session_join(world, &plain, saved.data, saved.size, &joined->raw));
    if (code == TW_OK) {
        parts_ = std::move(joined);
    }
    return status(code);
}

template <class Inputs> session<Inputs>::operator tw_session *() const {
    return parts_ ? parts_->raw : nullptr;
}

template <class Inputs> typename session<Inputs>::parts &session<Inputs>::started() const {
    if (!parts_) {
        detail::fail(tw_fail(TW_INVALID, "the session is empty: it has not joined, or was moved"));
    }
    return *parts_;
}

template <class Inputs> status session<Inputs>::step(const Inputs &inputs, bool *stepped) {
    return status(started().outcome(tw_session_step(started().raw, &inputs, stepped)));
}

template <class Inputs> status session<Inputs>::settle() {
    return status(started().outcome(tw_session_settle(started().raw)));
}

template <class Inputs> status session<Inputs>::set_peer(uint32_t peer, uint32_t players) {
    return status(tw_session_set_peer(started().raw, peer, players));
}

template <class Inputs> status session<Inputs>::write(uint32_t peer, std::vector<uint8_t> &packet) {
    tw_bytes &written = started().packet;
    written.size = 0;
    tw_status code = tw_session_write(parts_->raw, peer, &written);
    packet.assign(written.data, written.data + written.size);
    return status(code);
}

template <class Inputs> status session<Inputs>::read(uint32_t peer, bytes packet) {
    return status(
        started().outcome(tw_session_read(started().raw, peer, packet.data, packet.size)));
}

template <class Inputs> std::vector<uint8_t> session<Inputs>::save() const {
    detail::owned_bytes saved;
    tw::must(tw_session_save(started().raw, &saved));
    return saved.copy();
}

template <class Inputs> tw_session_info session<Inputs>::info() const {
    tw_session_info read{};
    tw_read_session(started().raw, &read);
    return read;
}

template <class Inputs> tw_peer_info session<Inputs>::peer(uint32_t peer) const {
    tw_peer_info read{};
    tw::must(tw_read_peer(started().raw, peer, &read));
    return read;
}

template <class Inputs> template <class F> status session<Inputs>::listen(F hear) {
    using Event = detail::parameter_type<1, F>;
    auto &listener = started().listeners.emplace_front(
        [self = parts_.get(), kept = std::make_shared<F>(std::move(hear))](
            int64_t tick, const void *data, bool cancelled) {
            const Event event = data ? *static_cast<const Event *>(data) : Event{};
            self->call(*kept, tick, event, cancelled);
        });
    auto call = [](int64_t tick, const void *event, bool cancelled, void *user) {
        (*static_cast<decltype(&listener)>(user))(tick, event, cancelled);
    };
    return status(tw_session_listen(parts_->raw, type<Event>(), call, &listener));
}

} // namespace tw

#endif
