/* The machinery behind TW_REFLECT, and its checks. Include tickwood.hpp instead. */
#ifndef TICKWOOD_DETAIL_CPP_REFLECT_HPP
#define TICKWOOD_DETAIL_CPP_REFLECT_HPP

#include "shape.hpp"

/* Declaring this again makes another struct, unless that too is at global scope. */
struct tw_i_scope;

namespace tw {
namespace detail {

template <class> struct argument_of;
template <template <class> class Template, class T> struct argument_of<Template<T>> {
    using type = T;
};

/* ---- One member ---- */

template <class T, class = void> struct innermost { using type = T; };

template <class T>
struct innermost<T, std::void_t<typename array<T>::item>> : innermost<typename array<T>::item> {};

/* `Member` is here for the compiler's message to name it. */
template <auto Member, class T> constexpr void explain() {
    if constexpr (std::is_const_v<T>) {
        static_assert(never<T>, "a const member cannot be state, since the engine assigns to it");
    } else if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
        static_assert(never<T>,
                      "is this member a handle or a number? Make it a tw::entity, or list "
                      "it as (tw_entity, name) or (uint64_t, name)");
    } else if constexpr (std::is_same_v<T, tw_list>) {
        static_assert(never<T>, "say what this list holds, as in (float, name)");
    } else if constexpr (std::is_pointer_v<T> || std::is_member_pointer_v<T>) {
        static_assert(never<T>, "a pointer cannot be state: hold a tw::entity or an index, or keep "
                                "it in a local component with attach<Type>");
    } else if constexpr (!std::is_trivially_copyable_v<T>) {
        static_assert(never<T>,
                      "a member that owns memory cannot be state: use char[N], std::array, "
                      "tw_text or tw_list, or keep it in a local component with attach<Type>");
    } else if constexpr (std::is_class_v<T> && !std::is_empty_v<T>) {
        static_assert(never<T>, "this member's type is not described: give it a TW_REFLECT first");
    } else {
        static_assert(never<T>, "this member cannot be state: use a sized number, an enum, an "
                                "array or a described struct with members");
    }
}

template <class Holder, auto Member> constexpr bool defaults_differ() {
    const Holder defaults{};
    for (const auto &item : defaults.*Member) {
        if (item != (defaults.*Member)[0]) {
            return true;
        }
    }
    return false;
}

/* A field has one default, so an array with several becomes a field for each item. */
template <class Holder, auto Member, class = void> inline constexpr bool is_uneven = false;
template <class Holder, auto Member>
inline constexpr bool
    is_uneven<Holder, Member, std::enable_if_t<defaults_differ<Holder, Member>()>> = true;

template <class Holder, auto Member, class T, tw_kind Said>
constexpr member member_of(const char *name, size_t offset) {
    using item = typename innermost<T>::type;
    constexpr shape is = std::is_const_v<item> ? shape{} : shape_of<T, Said>();
    if constexpr (is.kind == unsaid) {
        explain<Member, item>();
    } else if constexpr (is.form == TW_ARRAY && is.kind != TW_STRUCT && is.kind != TW_CHAR &&
                         std::is_default_constructible_v<Holder>) {
        if constexpr (is_uneven<Holder, Member>) {
            return {name, offset, sizeof(T),
                    shape_of_array<typename array<T>::item, is.length, Said, true>()};
        }
    }
    static_assert(Said == unsaid || is.kind == Said || is.kind == TW_STRUCT || is.kind == unsaid,
                  "this member is not of the type that it is listed with");
    return {name, offset, sizeof(T), is};
}

template <class... Members> constexpr auto members_after(int, Members... members) {
    return std::array<member, sizeof...(Members)>{members...};
}

/* ---- Whether a member was left out ---- */

template <class Derived> struct any_base {
    template <class T, class = std::enable_if_t<std::is_base_of_v<T, Derived>>> operator T() const;
};

template <class T, class = void> inline constexpr bool has_base = false;
template <class T>
inline constexpr bool has_base<T, std::void_t<decltype(T{any_base<T>{}})>> = true;

/* A gap as wide as the alignment is no padding. */
template <class T, size_t N> constexpr bool has_gap(const std::array<member, N> &members) {
    size_t first = sizeof(T);
    for (const member &each : members) {
        size_t next = sizeof(T);
        for (const member &other : members) {
            next = other.offset > each.offset ? (std::min)(next, other.offset) : next;
        }
        if (next >= each.offset + each.size + alignof(T)) {
            return true;
        }
        first = (std::min)(first, each.offset);
    }
    return first > 0;
}

template <class T, size_t N> constexpr bool is_padded(const std::array<member, N> &members) {
    size_t listed = 0;
    for (const member &each : members) {
        listed += each.size;
    }
    return listed != sizeof(T);
}

/* A narrower gap may be, so members are counted too. An aggregate takes a `{}` for each. Any other
 * padded class is bound to the listed names, and the compiler says if they are too few. */
template <class T, class = void> inline constexpr bool takes_one_more = false;
template <class T>
inline constexpr bool takes_one_more<T, decltype(reflection<T>::template one_more<T>(), void())> =
    std::is_aggregate_v<T> && !has_base<T>;

/* ---- The whole type ---- */

struct type_name {
    char text[TW_MAX_NAME + 1] = {};
    size_t size = 0;
    bool is_valid = true;

    /* "ai::State" becomes "ai_State". */
    constexpr explicit type_name(const char *written) {
        for (const char *c = written; *c && is_valid; c++) {
            if (*c == ' ' || (*c == ':' && (size == 0 || c[1] == ':'))) {
                continue;
            }
            is_valid = size < TW_MAX_NAME && *c != '<';
            text[size] = *c == ':' ? '_' : *c;
            size += is_valid;
        }
    }
};

template <class T> struct layout {
    using given = reflection<T>;
    static constexpr bool is_tag = given::members.empty();
    static constexpr uint32_t size = is_tag ? 0 : sizeof(T);
    static constexpr uint32_t align = is_tag ? 0 : alignof(T);
    static constexpr type_name name{given::name};
    static constexpr auto fields = fields_of(given::members);
    static constexpr tw_type type = {
        name.text, is_tag ? nullptr : fields.data(), fields.size(), size, align, given::storage, 0};

    static constexpr tw_i_declared declared() {
        tw_key start = tw_i_key_start(name.text, name.size, given::storage, align);
        return {tw_i_key_of(key_of(given::members, start), size, align, given::storage),
                given::storage, !is_tag, &type, key_of(given::members, 1)};
    }

    static constexpr bool has_bad_member() {
        for (const member &each : given::members) {
            if (each.is.kind == unsaid) {
                return true;
            }
        }
        return false;
    }

    /* Always true: each fault has its own message. */
    static constexpr bool verify() {
        if constexpr (has_bad_member()) {
        } else if constexpr (!name.is_valid) {
            static_assert(never<T>,
                          "a type's name is too long, or is a template's: reflect an alias "
                          "of it, as in `using Short = Type;`");
        } else if constexpr (is_tag ? !std::is_empty_v<T>
                                    : has_gap<T>(given::members) ||
                                          (is_padded<T>(given::members) && takes_one_more<T>)) {
            static_assert(never<T>, "a member is left out, and would not be hashed or saved: list "
                                    "them all, or move it to a local component");
        } else if constexpr (!std::is_trivially_copyable_v<T> || !std::is_standard_layout_v<T>) {
            static_assert(never<T>,
                          "state is copied as bytes, so it has no destructor, copy "
                          "constructor or virtual function, and its members are all in one "
                          "class; any class can be a local component, with attach<Type>");
        } else if constexpr (!std::is_default_constructible_v<T>) {
            static_assert(never<T>, "a component needs a default constructor, for its defaults");
        } else {
            if constexpr (!is_tag && is_padded<T>(given::members)) {
                (void)&given::template list_every_member<T>;
            }
            (void)sizeof(tw_i_claim<declared().key, T>);
        }
        return true;
    }
};

/* Where TW_REFLECT is misplaced, its first error is enough. */
template <class T> constexpr bool check_reflection() {
    if constexpr (is_reflected<T>) {
        return layout<T>::verify();
    }
    return true;
}

} // namespace detail
} // namespace tw

/* This keeps gcc from listing each of these macros under an error. */
#ifdef __GNUC__
#pragma GCC system_header
#endif

/* clang-format off */
#define TW_I_AT_GLOBAL_SCOPE(T) \
    struct tw_i_scope; \
    static_assert(std::is_same_v<tw_i_scope, ::tw_i_scope>, \
                  "reflect " #T " at global scope, by its full name, such as ai::State")

/* An entry is `name` or `(type, name)`, and becomes X(name, the kind that was said). */
#define TW_I_IS_PAIR(...) ~, 1
#define TW_I_ENTRY_OF(X, entry) TW_I_IF(TW_I_SECOND(TW_I_IS_PAIR entry, 0), TW_I_SAID, TW_I_UNSAID)(X, entry)
#define TW_I_UNSAID(X, name) X(name, ::tw::detail::unsaid)
#define TW_I_SAID(X, pair) TW_I_CALL(TW_I_SAID_AS, X, TW_I_OPEN pair)
#define TW_I_SAID_AS(X, type, name) X(name, TW_I_SECOND(TW_I_KIND_##type(), say_a_sized_number_or_tw_entity))
#define TW_I_ENTRIES(X, ...) TW_I_MAP_WORDS(TW_I_ENTRY_OF, X, __VA_ARGS__)

#define TW_I_REFLECTED(name, said) \
    , member_of<tw_self, &tw_self::name, decltype(tw_self::name), said>(#name, offsetof(tw_self, name))
#define TW_I_BRACES(name, said) {},
#define TW_I_BOUND(name, said) , tw_member_##name

#define TW_I_REFLECT(storage, ...) \
    TW_I_IF(TW_I_HAS_3(~, __VA_ARGS__), TW_I_REFLECT_STRUCT, TW_I_REFLECT_TAG)(storage, __VA_ARGS__)
#define TW_I_REFLECT_TAG(storage, T) TW_I_REFLECTION(storage, T, (), ())
#define TW_I_REFLECT_STRUCT(storage, T, ...) \
    TW_I_REFLECTION(storage, T, (TW_I_ENTRIES(TW_I_REFLECTED, __VA_ARGS__)), ( \
        template <class U> static auto one_more() -> decltype(U{TW_I_ENTRIES(TW_I_BRACES, __VA_ARGS__) {}}); \
        template <class U> static void list_every_member(U &whole) { \
            [[maybe_unused]] auto &[TW_I_REST(~ TW_I_ENTRIES(TW_I_BOUND, __VA_ARGS__))] = whole; \
        }))

/* Inside the braces a name of ours may hide T's, so there it is taken from the template's argument. */
#define TW_I_REFLECTION(how, T, listed, counting) \
    TW_I_AT_GLOBAL_SCOPE(T); \
    template <> struct tw::detail::reflection<T> { \
        using tw_self = argument_of<reflection>::type; \
        static constexpr const char *name = #T; \
        static constexpr tw_storage storage = how; \
        static constexpr auto members = members_after(0 TW_I_OPEN listed); \
        TW_I_OPEN counting \
    }; \
    static_assert(tw::detail::check_reflection<T>())

#define TW_I_REFLECTED_LABEL(E, label) {#label, static_cast<int64_t>(tw_self::label)},
#define TW_I_REFLECT_ENUM(E, ...) \
    TW_I_AT_GLOBAL_SCOPE(E); \
    template <> struct tw::detail::enum_reflection<E> { \
        using tw_self = argument_of<enum_reflection>::type; \
        static constexpr tw_label labels[] = {TW_I_MAP_WORDS(TW_I_REFLECTED_LABEL, E, __VA_ARGS__)}; \
    }
/* clang-format on */

#endif
