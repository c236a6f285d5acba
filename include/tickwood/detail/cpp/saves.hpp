/* A world's state as bytes, and back. Include tickwood.hpp instead. */
#ifndef TICKWOOD_DETAIL_CPP_SAVES_HPP
#define TICKWOOD_DETAIL_CPP_SAVES_HPP

#include "world.hpp"

namespace tw {
namespace detail {

struct owned_bytes : tw_bytes {
    owned_bytes() : tw_bytes{} {
    }

    owned_bytes(const owned_bytes &) = delete;

    ~owned_bytes() {
        tw_bytes_free(this);
    }

    std::vector<uint8_t> copy() const {
        return {data, data + size};
    }
};

template <class F>
tw_status convert_field(const tw_world *, const tw_field *field, const void *saved, void *value,
                        void *convert) {
    using Saved = parameter_type<0, F>;
    constexpr shape taken = shape_of<Saved, TW_U64>();
    static_assert(taken.kind != unsaid && taken.kind != TW_STRUCT && taken.form != TW_LIST,
                  "a migration's function takes one saved field: a number, an enum, text or a "
                  "std::array of numbers");
    if (field->kind != taken.kind || field->form != taken.form ||
        tw_field_size(field) != sizeof(Saved)) {
        return tw_fail(TW_MISMATCH,
                       "%s was saved as %zu bytes of %s, but its migration takes %zu of %s",
                       field->name, tw_field_size(field), tw_kind_name(field->kind), sizeof(Saved),
                       tw_kind_name(taken.kind));
    }
    Saved old;
    std::memcpy(&old, saved, sizeof old);
    return detail::guarded(*static_cast<F *>(convert), old,
                           *static_cast<parameter_type<1, F> *>(value));
}

/* A converter writes a whole struct, so it must be the one that its type has become. */
inline tw_status check_target(const migration &converting, const std::vector<migration> &all) {
    const char *name = converting.raw.type;
    for (const migration &other : all) {
        if (!other.raw.field && other.raw.to &&
            std::strcmp(other.raw.type, converting.raw.type) == 0) {
            name = other.raw.to;
        }
    }
    if (std::strcmp(name, converting.converts_to->name) != 0) {
        return tw_fail(TW_INVALID, "the migration of %s.%s writes a %s, but must write a %s",
                       converting.raw.type, converting.raw.field, converting.converts_to->name,
                       name);
    }
    return TW_OK;
}

inline tw_status load_patched(tw_world *raw, bytes saved, std::vector<const tw_type *> today,
                              const std::vector<migration> &migrations) {
    std::vector<tw_migration> list;
    for (const migration &each : migrations) {
        list.push_back(each.raw);
        if (each.converts_to) {
            TW_TRY(check_target(each, migrations));
            today.push_back(each.converts_to);
        }
    }
    list.emplace_back();
    today.push_back(nullptr);
    tw_load_options options{};
    options.types = today.data();
    options.migrations = list.data();
    options.keep_processors = true;
    return tw_load_with(raw, saved.data, saved.size, &options);
}

} // namespace detail

inline bytes::bytes(const void *first, size_t count) : data(first), size(count) {
}

template <class Container>
bytes::bytes(const Container &container)
    : bytes(std::data(container), std::size(container) * sizeof *std::data(container)) {
}

inline migration::migration(const char *type, const char *field, const char *to)
    : raw{type, field, to, nullptr, nullptr} {
}

template <class F, class>
migration::migration(const char *type, const char *field, F convert)
    : raw{type, field, nullptr, detail::convert_field<F>, nullptr},
      converts_to(tw::type<detail::parameter_type<1, F>>()),
      converter(std::make_shared<F>(std::move(convert))) {
    using Saved = detail::parameter_type<0, F>;
    using Today = detail::parameter_type<1, F>;
    static_assert(!std::is_invocable_v<F &, Saved &, const Today &>,
                  "a migration's function takes the saved field, and today's struct as `T &`");
    raw.user = converter.get();
}

inline uint64_t const_world::hash() const {
    return tw_hash(raw_);
}

inline std::vector<uint8_t> const_world::save() const {
    detail::owned_bytes saved;
    tw::must(tw_save(raw_, &saved));
    return saved.copy();
}

template <class... T> status world::define() {
    tw_status code = TW_OK;
    (void)(((code = tw_define(raw_, type<T>(), nullptr)) == TW_OK) && ...);
    return status(code);
}

inline status world::load(bytes saved) {
    return status(tw_load(raw_, saved.data, saved.size));
}

template <class... T>
status world::load_patched(bytes saved, const std::vector<migration> &migrations) {
    return status(detail::load_patched(raw_, saved, {type<T>()...}, migrations));
}

inline status world::restore(const_world source) {
    return status(tw_restore(raw_, source));
}

inline status world::rewind(int64_t tick) {
    return status(tw_rewind(raw_, tick, nullptr, nullptr));
}

} // namespace tw

#endif
