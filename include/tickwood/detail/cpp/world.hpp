/* Worlds, entities and their values. Include tickwood.hpp instead. */
#ifndef TICKWOOD_DETAIL_CPP_WORLD_HPP
#define TICKWOOD_DETAIL_CPP_WORLD_HPP

#include "loop.hpp"

namespace tw {
namespace detail {

[[noreturn]] TW_I_COLD void fail_to_get(const tw_world *world, tw_entity entity,
                                        const tw_type *(*type)()) {
    detail::fail(tw_fail(TW_NOT_FOUND, "entity %llu %s %s", static_cast<unsigned long long>(entity),
                         tw_alive(world, entity) ? "has no" : "is not alive, so it has no",
                         type()->name));
}

/* After a value that exists was refused for writing, with the reason in tw_error. */
[[noreturn]] TW_I_COLD void fail_to_write() {
    detail::fail(tw_i_last_status());
}

/* What an accessor leaves to the library. As a rare call it spares its loop's registers. */
template <class T> TW_I_COLD const T &ask_to_read(const tw_world *raw, tw_entity entity) {
    return const_world(raw).get<T>(entity);
}

template <class T> TW_I_COLD T *ask_to_write(tw_world *raw, tw_entity entity, bool may_lack) {
    return may_lack ? world::borrow(raw).try_get_mut<T>(entity)
                    : &world::borrow(raw).get_mut<T>(entity);
}

template <class T> TW_I_ALWAYS T *at(tw_i_spot spot) {
    return reinterpret_cast<T *>(spot.block) + spot.within;
}

template <class T> TW_I_ALWAYS T *write(const tw_writer &raw, tw_entity entity, bool may_lack) {
    tw_i_spot spot;
    if (TW_I_UNLIKELY(!tw_i_find(raw.directory, raw.ids, entity, key<T>(), &spot) ||
                      !tw_i_is_stamped(raw.directory, spot))) {
        return ask_to_write<T>(raw.world, entity, may_lack);
    }
    return at<T>(spot);
}

template <class T, bool MayLack>
TW_I_ALWAYS T *writable(void *value, const tw_world *world, tw_entity entity) {
    if (TW_I_UNLIKELY(!value)) {
        if (tw_has_key(world, entity, key<T>())) {
            fail_to_write();
        }
        if (!MayLack) {
            fail_to_get(world, entity, type<T>);
        }
    }
    return static_cast<T *>(value);
}

/* list(entities, capacity, &count) sets the count, and writes the entities if they fit. */
template <class F> std::vector<entity> listed(size_t most, F list) {
    std::vector<tw_entity> handles(most);
    size_t count = 0;
    tw::must(list(handles.data(), most, &count));
    std::vector<entity> entities(count);
    for (size_t i = 0; i < count; i++) {
        entities[i] = entity{handles[i]};
    }
    return entities;
}

/* Its address is the type's identity. It is not const, since a linker may merge equal constants. */
template <class T>
inline tw_local_type local_type = {sizeof(T), alignof(T),
                                   [](void *value) { static_cast<T *>(value)->~T(); }};

} // namespace detail

/* ---- Owning ---- */

inline const_world::const_world(const tw_world *raw) : raw_(const_cast<tw_world *>(raw)) {
}

inline const_world::operator const tw_world *() const {
    return raw_;
}

inline snapshot::snapshot(tw_world *raw) : const_world(raw) {
}

inline snapshot snapshot::adopt(tw_world *raw) {
    return snapshot(raw);
}

inline snapshot::snapshot(snapshot &&other) noexcept
    : const_world(std::exchange(other.raw_, nullptr)) {
}

inline snapshot &snapshot::operator=(snapshot &&other) noexcept {
    snapshot taken(std::move(other));
    std::swap(raw_, taken.raw_);
    return *this;
}

inline snapshot::~snapshot() {
    tw_destroy(&raw_);
}

inline world::world(tw_world *raw, bool is_owner) : const_world(raw), is_owner_(is_owner) {
}

inline world::world() : world(tw_world_options{}) {
}

inline world::world(const tw_world_options &options) : world(nullptr, true) {
    tw::must(tw_create(&options, &raw_));
}

inline world world::adopt(tw_world *raw) {
    return {raw, true};
}

inline world world::borrow(tw_world *raw) {
    return {raw, false};
}

inline world::world(world &&other) noexcept
    : world(std::exchange(other.raw_, nullptr), other.is_owner_) {
}

inline world &world::operator=(world &&other) noexcept {
    world taken(std::move(other));
    std::swap(raw_, taken.raw_);
    std::swap(is_owner_, taken.is_owner_);
    return *this;
}

inline world::~world() {
    if (is_owner_) {
        tw_destroy(&raw_);
    }
}

inline world::operator tw_world *() {
    return raw_;
}

inline world const_world::fork(const tw_fork_options &options) const {
    tw_world *made = nullptr;
    tw::must(tw_fork(raw_, &options, &made));
    return world::adopt(made);
}

inline snapshot const_world::snapshot() const {
    tw_world *made = nullptr;
    tw::must(tw_snapshot(raw_, &made));
    return tw::snapshot::adopt(made);
}

inline snapshot const_world::past(int64_t tick) const {
    tw_world *made = nullptr;
    tw::must(tw_past(raw_, tick, &made));
    return tw::snapshot::adopt(made);
}

/* ---- Reading ---- */

inline int64_t const_world::tick() const {
    return tw_tick(raw_);
}

inline size_t const_world::entity_count() const {
    return tw_entity_count(raw_);
}

inline bool const_world::alive(tw_entity entity) const {
    return tw_alive(raw_, entity);
}

template <class... T> bool const_world::has(tw_entity entity) const {
    return (tw_has_key(raw_, entity, key<T>()) && ...);
}

template <class T> TW_I_ALWAYS const T &const_world::get(tw_entity entity) const {
    const T *value = try_get<T>(entity);
    if (TW_I_UNLIKELY(!value)) {
        detail::fail_to_get(raw_, entity, type<T>);
    }
    return *value;
}

template <class T> TW_I_ALWAYS const T *const_world::try_get(tw_entity entity) const {
    return static_cast<const T *>(tw_get_key(raw_, entity, detail::data_key<T>));
}

template <class T> TW_I_ALWAYS reader<T> const_world::reader() const {
    return {tw_i_reader_for(raw_, detail::data_key<T>)};
}

template <class T> TW_I_ALWAYS const T &reader<T>::get(tw_entity entity) const {
    tw_i_spot spot;
    if (TW_I_UNLIKELY(!tw_i_find(raw.directory, raw.ids, entity, key<T>(), &spot))) {
        return detail::ask_to_read<T>(raw.world, entity);
    }
    return *detail::at<const T>(spot);
}

template <class T> TW_I_ALWAYS const T *reader<T>::try_get(tw_entity entity) const {
    tw_reader typed = raw;
    typed.key = detail::data_key<T>; /* as it is already, but now the compiler knows */
    return static_cast<const T *>(tw_i_read(&typed, entity, typed.key, sizeof(T)));
}

template <class T> const T &const_world::resource() const {
    const T *value = try_resource<T>();
    if (!value) {
        detail::fail(tw_fail(TW_NOT_FOUND, "the world has no resource %s", type<T>()->name));
    }
    return *value;
}

template <class T> const T *const_world::try_resource() const {
    return static_cast<const T *>(tw_resource_key(raw_, detail::data_key<T>));
}

template <class T> events<T> const_world::events() const {
    size_t raised = 0;
    const void *first = tw_events_key(raw_, key<T>(), &raised);
    return {static_cast<const T *>(first), raised};
}

inline random const_world::random(tw_entity entity, const char *stream) const {
    return {tw_rng_for(tw_stream(raw_, stream), entity)};
}

template <class... Terms> size_t const_world::count() const {
    size_t matches = 0;
    tw::must(tw_count(raw_, query<Terms...>(), &matches));
    return matches;
}

template <class... Terms> std::vector<entity> const_world::list() const {
    return detail::listed(count<Terms...>(), [this](auto... room) {
        return tw_list_entities(raw_, query<Terms...>(), room...);
    });
}

template <class... Terms, class F> std::vector<entity> const_world::sorted(F less) const {
    std::vector<entity> entities;
    if constexpr (detail::has_plain_parameters<F>()) {
        using T = detail::parameter_type<0, F>;
        static_assert(std::is_same_v<typename detail::signature<F>::result, bool>,
                      "sorted takes a function that returns a bool, as a < b does; not -1, 0 or 1");
        std::vector<std::pair<const T *, entity>> items;
        tw::reader<T> values = reader<T>();
        for (entity match : list<Terms...>()) {
            if (const T *value = values.try_get(match)) {
                items.emplace_back(value, match);
            }
        }
        std::sort(items.begin(), items.end(),
                  [](const auto &a, const auto &b) { return a.second < b.second; });
        std::stable_sort(items.begin(), items.end(),
                         [&](const auto &a, const auto &b) { return less(*a.first, *b.first); });
        for (const auto &item : items) {
            entities.push_back(item.second);
        }
    }
    return entities;
}

template <class... Terms> std::vector<entity> const_world::parents_first() const {
    return detail::listed(count<Terms...>(), [this](tw_entity *entities, auto... room) {
        return tw_list_parents_first(raw_, query<Terms...>(), entities, nullptr, room...);
    });
}

inline entity const_world::parent(tw_entity child) const {
    return entity{tw_parent(raw_, child)};
}

inline std::vector<entity> const_world::children(tw_entity parent) const {
    return detail::listed(tw_children(raw_, parent, nullptr, 0),
                          [&](tw_entity *entities, size_t capacity, size_t *found) {
                              *found = tw_children(raw_, parent, entities, capacity);
                              return TW_OK;
                          });
}

/* ---- Changing ---- */

template <class T, class... More> entity world::spawn(const T &value, const More &...more) {
    tw_entity made;
    tw::must(tw_spawn_values(raw_, &made, detail::values_of(value, more...).data(),
                             1 + sizeof...(More)));
    return entity{made};
}

template <class... T> entity world::spawn() {
    tw_entity made;
    tw::must(tw_spawn_values(raw_, &made, detail::values_of(value<T>()...).data(), sizeof...(T)));
    return entity{made};
}

template <class T, class... More>
status world::add(tw_entity entity, const T &value, const More &...more) {
    return status(
        tw_add_values(raw_, entity, detail::values_of(value, more...).data(), 1 + sizeof...(More)));
}

template <class... T> status world::add(tw_entity entity) {
    static_assert(sizeof...(T) > 0, "say what to add: add<Tag>(entity), or add(entity, value)");
    return add(entity, value<T>()...);
}

template <class T, class... More>
status world::set(tw_entity entity, const T &value, const More &...more) {
    return status(
        tw_set_values(raw_, entity, detail::values_of(value, more...).data(), 1 + sizeof...(More)));
}

template <class T> status world::remove(tw_entity entity) {
    return status(tw_remove_key(raw_, entity, key<T>()));
}

inline status world::despawn(tw_entity entity) {
    return status(tw_despawn(raw_, entity));
}

template <class T> TW_I_ALWAYS T &world::get_mut(tw_entity entity) {
    void *value = tw_get_mut_key(raw_, entity, detail::data_key<T>);
    return *detail::writable<T, false>(value, raw_, entity);
}

template <class T> TW_I_ALWAYS T *world::try_get_mut(tw_entity entity) {
    void *value = tw_get_mut_key(raw_, entity, detail::data_key<T>);
    return detail::writable<T, true>(value, raw_, entity);
}

template <class T> TW_I_ALWAYS writer<T> world::writer() {
    return {tw_i_writer_for(raw_, detail::data_key<T>)};
}

template <class T> TW_I_ALWAYS T &writer<T>::get(tw_entity entity) const {
    return *detail::write<T>(raw, entity, false);
}

template <class T> TW_I_ALWAYS T *writer<T>::try_get(tw_entity entity) const {
    return detail::write<T>(raw, entity, true);
}

template <class T> status world::set_resource(const T &value) {
    return status(tw_set_resource_values(raw_, detail::values_of(value).data(), 1));
}

template <class T> T &world::resource_mut() {
    void *value = tw_resource_mut_key(raw_, detail::data_key<T>);
    if (!value) {
        (void)resource<T>(); /* which fails if there is none */
        detail::fail_to_write();
    }
    return *static_cast<T *>(value);
}

template <class T> status world::remove_resource() {
    return status(tw_remove_resource_key(raw_, key<T>()));
}

template <class T> status world::raise(const T &event) {
    return status(tw_raise_values(raw_, detail::values_of(event).data(), 1));
}

/* ---- Local components ---- */

template <class T, class... Arguments>
T &world::attach(tw_entity entity, Arguments &&...arguments) {
    T *made = nullptr;
    auto construct = [&](void *place) {
        if constexpr (std::is_constructible_v<T, Arguments...>) {
            made = ::new (place) T(std::forward<Arguments>(arguments)...);
        } else {
            made = ::new (place) T{std::forward<Arguments>(arguments)...};
        }
    };
    auto call = [](void *place, void *user) {
        return detail::guarded(*static_cast<decltype(construct) *>(user), place);
    };
    tw::must(
        tw_attach_with(raw_, entity, &detail::local_type<std::remove_cv_t<T>>, call, &construct));
    return *made;
}

template <class T> T *const_world::attached(tw_entity entity) const {
    return static_cast<T *>(tw_attached(raw_, entity, &detail::local_type<std::remove_cv_t<T>>));
}

template <class T> void world::detach(tw_entity entity) {
    tw_detach(raw_, entity, &detail::local_type<std::remove_cv_t<T>>);
}

/* ---- Trees ---- */

inline status world::set_parent(tw_entity child, tw_entity parent) {
    return status(parent ? tw_attach_to(raw_, child, parent) : tw_set_parent(raw_, child, 0));
}

template <class... T> entity world::clone_tree(tw_entity root, const T &...overrides) {
    tw_entity made;
    tw::must(
        tw_clone_tree(raw_, root, &made, detail::values_of(overrides...).data(), sizeof...(T)));
    return entity{made};
}

template <class... T> entity world::instantiate(tw_entity prefab, const T &...overrides) {
    tw_entity made;
    tw::must(
        tw_instantiate(raw_, prefab, &made, detail::values_of(overrides...).data(), sizeof...(T)));
    return entity{made};
}

inline status world::enable(tw_entity root, bool enabled) {
    return status(tw_enable(raw_, root, enabled));
}

} // namespace tw

#endif
