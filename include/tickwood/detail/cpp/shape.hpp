/* What kind of field a member's C++ type makes, worked out as the program compiles. Include
 * tickwood.hpp instead. */
#ifndef TICKWOOD_DETAIL_CPP_SHAPE_HPP
#define TICKWOOD_DETAIL_CPP_SHAPE_HPP

#include "type.hpp"

namespace tw {
namespace detail {

/* For a member that is listed by its name alone; and as a kind, for one that cannot be state. */
inline constexpr tw_kind unsaid{};

struct shape {
    tw_kind kind = unsaid;
    tw_form form = TW_SCALAR;
    uint32_t length = 0;
    size_t item_size = 0;
    const void *initial = nullptr; /* an enum's labels, or a struct's type */
    tw_key labels = 0;
    tw_i_members inner = {};
};

struct member {
    const char *name;
    size_t offset;
    size_t size;
    shape is;
};

template <size_t N>
constexpr tw_i_members key_of(const std::array<member, N> &members, tw_key start) {
    tw_i_members key = tw_i_no_members(start);
    for (const member &each : members) {
        const shape &is = each.is;
        size_t size = std::char_traits<char>::length(each.name);
        if (is.kind == TW_STRUCT) {
            tw_i_add_struct(&key, each.name, size, is.length, each.offset, is.item_size, is.inner);
        } else {
            tw_i_add_leaf(&key, each.name, size, is.kind, is.form, is.length, each.offset,
                          is.item_size, is.labels);
        }
    }
    return key;
}

template <size_t N>
constexpr std::array<tw_field, N> fields_of(const std::array<member, N> &members) {
    std::array<tw_field, N> fields{};
    for (size_t i = 0; i < N; i++) {
        const shape &is = members[i].is;
        fields[i] = {
            members[i].name, is.kind, is.form, is.length, static_cast<uint32_t>(members[i].offset),
            is.initial};
    }
    return fields;
}

/* A struct that has no name of its own. `Parts` has its `members`. */
template <class T, class Parts> struct unnamed {
    static constexpr auto fields = fields_of(Parts::members);
    static constexpr tw_type type = {
        "", fields.data(), fields.size(), sizeof(T), alignof(T), TW_CHUNKED, 0};
    static constexpr shape is = {
        TW_STRUCT, TW_SCALAR, 0, sizeof(T), &type, 0, key_of(Parts::members, 1)};
};

template <class T, tw_kind Said> constexpr shape shape_of();

/* ---- Numbers and enums ---- */

template <class T> constexpr tw_kind kind_of_number() {
    if constexpr (std::is_same_v<T, bool>) {
        return TW_BOOL;
    } else if constexpr (std::is_floating_point_v<T>) {
        return std::is_same_v<T, float> ? TW_F32 : std::is_same_v<T, double> ? TW_F64 : unsaid;
    } else if constexpr (sizeof(T) > 8 || std::is_same_v<T, wchar_t>) {
        return unsaid;
    } else { /* whether a char has a sign differs between machines, and a type's layout must not */
        int first = std::is_signed_v<T> || std::is_same_v<T, char> ? TW_I8 : TW_U8;
        return static_cast<tw_kind>(first + (sizeof(T) == 8 ? 3 : static_cast<int>(sizeof(T) / 2)));
    }
}

/* Where the program does not fix an enum's integer, compilers differ on its sign. */
template <class E, class = void> inline constexpr tw_kind kind_of_enum = TW_I_ENUM_KIND(E);
template <class E>
inline constexpr tw_kind kind_of_enum<E, std::void_t<decltype(E{std::underlying_type_t<E>{}})>> =
    kind_of_number<std::underlying_type_t<E>>();

/* TW_REFLECT_ENUM specialises the first. */
template <class E> struct enum_reflection {};
template <class E, class = void> struct labels_from_c {
    static constexpr tw_i_labelled found = {kind_of_enum<E>, {}, 0};
};

template <class E> struct labels_from_c<E, std::void_t<decltype(tw_i_labels_of(tw_i_tag<E>{}))>> {
    static constexpr tw_i_labelled found = tw_i_labels_of(tw_i_tag<E>{});
};

template <size_t N> constexpr tw_i_labelled labelled(tw_kind kind, const tw_label (&labels)[N]) {
    tw_key key = 0;
    for (const tw_label &label : labels) {
        key = tw_i_key_label(key, label.name, std::char_traits<char>::length(label.name),
                             label.value);
    }
    return {kind, {0, labels, N}, key};
}

template <class E, class = void> struct labels_of : labels_from_c<E> {};
template <class E> struct labels_of<E, std::void_t<decltype(enum_reflection<E>::labels)>> {
    static constexpr tw_i_labelled found = labelled(kind_of_enum<E>, enum_reflection<E>::labels);
};

template <class E> constexpr shape shape_of_enum() {
    const tw_i_labelled &found = labels_of<E>::found;
    if (found.labels.label_count == 0) {
        return {found.kind, TW_SCALAR, 0, sizeof(E)};
    }
    return {found.kind, TW_SCALAR, TW_LABELLED, sizeof(E), &found.labels, found.key};
}

/* ---- Arrays ---- */

template <class T> struct array { static constexpr size_t length = 0; };

template <class T, size_t N> struct array<T[N]> {
    using item = T;
    static constexpr size_t length = N;
};

template <class T, size_t N> struct array<std::array<T, N>> : array<T[N]> {};
template <class T> struct array<std::array<T, 0>> : array<void> {};

template <class T, tw_kind Said> struct item_parts {
    static constexpr std::array<member, 1> members = {{{"", 0, sizeof(T), shape_of<T, Said>()}}};
};

/* One field can hold an array of plain numbers. In any other, each item has its own leaves. */
template <class T, size_t N, tw_kind Said, bool ByItem = false> constexpr shape shape_of_array() {
    constexpr shape item = shape_of<T, Said>();
    constexpr bool is_plain = item.form == TW_SCALAR && item.length == 0 && item.kind != TW_TEXT;
    shape is = item;
    if constexpr (std::is_same_v<T, char>) {
        is.kind = TW_CHAR;
    } else if constexpr (item.kind != unsaid && (!is_plain || (ByItem && item.kind != TW_STRUCT))) {
        is = unnamed<T, item_parts<T, Said>>::is;
    }
    is.form = TW_ARRAY;
    is.length = N;
    return is;
}

/* ---- glm's types, and any that look like them ---- */

template <class T, class = void> inline constexpr bool is_matrix = false;
template <class T>
inline constexpr bool is_matrix<T, std::void_t<typename T::col_type, decltype(T::length())>> = true;

template <class T, class = void> inline constexpr bool has_z = false;
template <class T> inline constexpr bool has_z<T, std::void_t<decltype(T::z)>> = true;
template <class T, class = void> inline constexpr bool has_w = false;
template <class T> inline constexpr bool has_w<T, std::void_t<decltype(T::w)>> = true;

template <class T, class = void> inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<
    T, std::void_t<typename T::value_type, decltype(T::length()), decltype(T::x), decltype(T::y)>> =
    true;

template <class T, tw_kind Said> struct vector_parts {
    static constexpr auto list() {
        constexpr size_t size = sizeof(typename T::value_type);
        constexpr shape is = shape_of<typename T::value_type, Said>();
        std::array<member, 2 + has_z<T> + has_w<T>> axes{
            {{"x", offsetof(T, x), size, is}, {"y", offsetof(T, y), size, is}}};
        if constexpr (has_z<T>) {
            axes[2] = {"z", offsetof(T, z), size, is};
        }
        if constexpr (has_w<T>) {
            axes.back() = {"w", offsetof(T, w), size, is};
        }
        return axes;
    }

    static constexpr auto members = list();
};

/* ---- Any type ---- */

template <class T, tw_kind Said> constexpr shape shape_of() {
    if constexpr (std::is_same_v<T, entity>) {
        return {TW_ENTITY, TW_SCALAR, 0, sizeof(T)};
    } else if constexpr (std::is_same_v<T, tw_text>) {
        return {TW_TEXT, TW_SCALAR, 0, sizeof(T)};
    } else if constexpr (std::is_same_v<T, tw_list>) {
        return {Said, TW_LIST, 0, sizeof(T)};
    } else if constexpr (std::is_arithmetic_v<T>) {
        constexpr tw_kind kind = kind_of_number<T>();
        constexpr bool is_said = Said == TW_U64 || Said == TW_ENTITY;
        return {kind != TW_U64 ? kind : is_said ? Said : unsaid, TW_SCALAR, 0, sizeof(T)};
    } else if constexpr (std::is_enum_v<T>) {
        return shape_of_enum<T>();
    } else if constexpr (is_known<T>) {
        constexpr tw_i_declared declared = declaration<T>;
        return {declared.has_data ? TW_STRUCT : unsaid,
                TW_SCALAR,
                0,
                sizeof(T),
                declared.type,
                0,
                declared.nested};
    } else if constexpr (array<T>::length > 0) {
        return shape_of_array<typename array<T>::item, array<T>::length, Said>();
    } else if constexpr (is_matrix<T>) {
        using column = typename T::col_type;
        return shape_of_array<column, sizeof(T) / sizeof(column), Said>();
    } else if constexpr (is_vector<T>) {
        using parts = vector_parts<T, Said>;
        return parts::members[0].is.kind == unsaid ? shape{} : unnamed<T, parts>::is;
    } else {
        return {};
    }
}

} // namespace detail
} // namespace tw

#endif
