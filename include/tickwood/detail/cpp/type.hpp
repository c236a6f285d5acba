/* From a C++ type to its description, whichever macro gave that. Include tickwood.hpp instead. */
#ifndef TICKWOOD_DETAIL_CPP_TYPE_HPP
#define TICKWOOD_DETAIL_CPP_TYPE_HPP

#include "flatten.hpp"

namespace tw {
namespace detail {

/* TW_REFLECT specialises the first, and reflect.hpp works out the second from it. */
template <class T> struct reflection { using is_missing = void; };
template <class T> struct layout;

template <class T, class = void> inline constexpr bool is_reflected = true;
template <class T>
inline constexpr bool is_reflected<T, typename reflection<T>::is_missing> = false;

template <class T, class = void> inline constexpr bool is_from_c = false;
template <class T>
inline constexpr bool is_from_c<T, std::void_t<decltype(tw_i_declaration_of(tw_i_tag<T>{}))>> =
    true;

template <class T> inline constexpr bool is_known = is_reflected<T> || is_from_c<T>;

template <class T> constexpr tw_i_declared find_declaration() {
    if constexpr (std::is_const_v<T>) {
        return find_declaration<std::remove_const_t<T>>();
    } else if constexpr (is_reflected<T>) {
        return layout<T>::declared();
    } else if constexpr (is_from_c<T>) {
        return tw_i_declaration_of(tw_i_tag<T>{});
    } else if constexpr (std::is_scalar_v<T>) {
        static_assert(never<T>, "a component is a struct, passed whole: add(entity, Health{100})");
        return {};
    } else {
        static_assert(never<T>,
                      "this type is not described: put TW_REFLECT(Type, members...) after "
                      "it, or keep it out of the state with attach<Type>");
        return {};
    }
}

template <class T> inline constexpr tw_i_declared declaration = find_declaration<T>();

template <class T> constexpr bool is_described() {
    return declaration<T>.key != 0;
}

template <class T> constexpr bool has_data() {
    static_assert(!is_described<T>() || declaration<T>.has_data,
                  "a tag has no data to read or write: use has<Tag>, or tw::with<Tag> in a loop");
    return declaration<T>.has_data;
}

template <class T> inline constexpr tw_key data_key = has_data<T>() ? declaration<T>.key : 0;

/* Files that never see each other's types can still give two the same name and members, each in
 * its unnamed namespace. The first to be used takes the key. */
template <tw_key Key> inline std::atomic<const void *> owner_of_key{nullptr};

template <class T> TW_I_COLD flat_type flat_type_of() {
    static char identity;
    const void *owner = nullptr;
    if (!owner_of_key<declaration<T>.key>.compare_exchange_strong(owner, &identity) &&
        owner != &identity) {
        detail::fail(tw_fail(TW_EXISTS,
                             "two types are named %s and have the same members; rename one",
                             declaration<T>.type->name));
    }
    if constexpr (declaration<T>.has_data) {
        const auto defaults = std::make_shared<const T>();
        return flat_type(*declaration<T>.type, defaults);
    } else {
        return flat_type(*declaration<T>.type, nullptr);
    }
}

template <class... T> TW_I_ALWAYS std::array<tw_value, sizeof...(T)> values_of(const T &...data) {
    return {tw::value(data)...};
}

} // namespace detail

template <class T> TW_I_ALWAYS const tw_type *type() {
    if constexpr (std::is_const_v<T>) {
        return type<std::remove_const_t<T>>();
    } else if constexpr (detail::is_reflected<T>) {
        static const detail::flat_type flat = detail::flat_type_of<T>();
        return &flat.type;
    } else {
        constexpr const tw_type *declared = detail::declaration<T>.type;
        return declared;
    }
}

template <class T> constexpr tw_key key() {
    return detail::declaration<T>.key;
}

template <class T> TW_I_ALWAYS tw_value value(const T &data) {
    if constexpr (std::is_same_v<T, tw_value> || std::is_same_v<T, tw_i_new>) {
        return tw_i_in_place(data);
    } else {
        return {key<T>(), type<T>(), detail::declaration<T>.has_data ? &data : nullptr};
    }
}

template <class T> TW_I_ALWAYS tw_value value() {
    return {key<T>(), type<T>(), nullptr};
}

namespace detail {

/* A type that C declared stays a constant expression. */
template <class T> constexpr const tw_type *type_for_c() {
    return is_from_c<T> ? declaration<T>.type : type<T>();
}

template <class T> TW_I_ALWAYS tw_value value_at(const T *data) {
    return {key<T>(), type<T>(), data};
}

} // namespace detail
} // namespace tw

/* From here on the C macros ask by type, so they take reflected types and work in templates. */
#undef TW_TYPE
#undef TW_KEY
#undef TW_VALUE
#undef TW_DEFAULT
#undef TW_I_STORAGE
#undef TW_I_DATA_KEY
#define TW_TYPE(Name) (::tw::detail::type_for_c<Name>())
#define TW_KEY(Name) (::tw::key<Name>())
#define TW_VALUE(Name, pointer) (::tw::detail::value_at<Name>(pointer))
#define TW_DEFAULT(Name) (::tw::value<Name>())
#define TW_I_STORAGE(Name) (::tw::detail::declaration<Name>.storage)
#define TW_I_DATA_KEY(Name) (::tw::detail::data_key<Name>)

#endif
