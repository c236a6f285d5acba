/* Lets C++ templates find what TW_COMPONENT and its kin have declared. Include type.h instead. */
#ifndef TICKWOOD_DETAIL_DECLARED_HPP
#define TICKWOOD_DETAIL_DECLARED_HPP

#include <type_traits>

/* An argument by which a function is found, in T's namespace or the global one. */
template <class T> struct tw_i_tag {};

struct tw_i_declared {
    tw_key key; /* 0 if the type is not described */
    tw_storage storage;
    bool has_data;
    const tw_type *type; /* which may have nested structs */
    tw_i_members nested; /* for the key of a struct that holds this one */
};

struct tw_i_labelled {
    tw_kind kind;
    tw_enum labels;
    tw_key key;
};

/* Worlds know a type by its name and fields alone, so they would take ai::State and anim::State
 * for one. A second type with the same key defines this function again, which does not compile. */
template <tw_key Key> struct tw_i_keyed {};
template <tw_key Key, class T> struct tw_i_claim {
    friend void tw_two_types_have_this_name_and_these_fields_so_rename_one(tw_i_keyed<Key>) {
    }
};

/* clang-format off */
#define TW_I_FOR_TEMPLATES(T, storage, size) \
    extern "C++" { TW_INLINE constexpr tw_i_declared tw_i_declaration_of(tw_i_tag<T>) { \
        return {T##_tw_work_out_key(), storage, (size) != 0, &T##_tw_type, T##_tw_members(1)}; \
    } } \
    static_assert(sizeof(tw_i_claim<T##_tw_work_out_key(), T>) > 0);

/* A typedef of an integer is not a type of its own, so it gets a tag that nothing asks for. */
#define TW_I_ENUM_FOR_TEMPLATES(T) \
    struct T##_tw_integer; \
    extern "C++" { TW_INLINE constexpr tw_i_labelled \
    tw_i_labels_of(tw_i_tag<std::conditional_t<std::is_enum_v<T>, T, T##_tw_integer>>) { \
        return {TW_I_ENUM_KIND(T), {0, T##_tw_labels, sizeof T##_tw_labels / sizeof(tw_label)}, T##_tw_labels_key()}; \
    } }
/* clang-format on */

#endif
