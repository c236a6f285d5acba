/* Lists a struct's leaves, each with its default from one value of the whole. A nested declaration
 * would not do, since a member's initialiser may override those of its own type. Include
 * tickwood.hpp instead. */
#ifndef TICKWOOD_DETAIL_CPP_FLATTEN_HPP
#define TICKWOOD_DETAIL_CPP_FLATTEN_HPP

#include "status.hpp"

namespace tw {
namespace detail {

class flat_type {
  public:
    tw_type type;

    flat_type(const tw_type &nested, std::shared_ptr<const void> defaults)
        : type(nested), defaults_(std::move(defaults)) {
        add_members(nested, "", 0);
        type.fields = fields_.data();
        type.field_count = static_cast<uint32_t>(fields_.size());
    }

    flat_type(const flat_type &) = delete;

  private:
    std::shared_ptr<const void> defaults_;
    std::vector<tw_field> fields_;
    std::forward_list<std::string> strings_;
    std::forward_list<tw_enum> enums_;

    static std::string joined(const std::string &path, const std::string &name) {
        return path.empty() || name.empty() ? path + name : path + '.' + name;
    }

    template <class T> static int64_t read(const char *place) {
        T number;
        std::memcpy(&number, place, sizeof number);
        return static_cast<int64_t>(number);
    }

    static int64_t integer_at(const char *place, tw_kind kind) {
        switch (kind) {
        case TW_I8:
            return read<int8_t>(place);
        case TW_U8:
            return read<uint8_t>(place);
        case TW_I16:
            return read<int16_t>(place);
        case TW_U16:
            return read<uint16_t>(place);
        case TW_I32:
            return read<int32_t>(place);
        case TW_U32:
            return read<uint32_t>(place);
        default:
            return read<int64_t>(place);
        }
    }

    void add_members(const tw_type &holder, const std::string &path, uint32_t start) {
        for (uint32_t i = 0; i < holder.field_count; i++) {
            const tw_field &field = holder.fields[i];
            const std::string name = joined(path, field.name);
            const auto *inner = static_cast<const tw_type *>(field.initial);
            if (field.kind != TW_STRUCT) {
                add_leaf(field, name, start + field.offset);
            } else if (field.form != TW_ARRAY) {
                add_members(*inner, name, start + field.offset);
            } else {
                for (uint32_t item = 0; item < field.length; item++) {
                    add_members(*inner, joined(name, std::to_string(item)),
                                start + field.offset + item * inner->size);
                }
            }
        }
    }

    void add_leaf(tw_field leaf, const std::string &name, uint32_t offset) {
        leaf.name = strings_.emplace_front(name).c_str();
        leaf.offset = offset;
        leaf.initial = default_of(leaf, static_cast<const char *>(defaults_.get()) + offset);
        fields_.push_back(leaf);
    }

    const void *default_of(const tw_field &leaf, const char *place) {
        if (const tw_enum *labels = tw_field_enum(&leaf)) {
            enums_.push_front({integer_at(place, leaf.kind), labels->labels, labels->label_count});
            return &enums_.front();
        }
        if (leaf.kind == TW_CHAR) {
            return strings_.emplace_front(place, leaf.length).c_str();
        }
        if (leaf.kind == TW_TEXT || leaf.form == TW_LIST) {
            return nullptr; /* only a world can make one */
        }
        const size_t item = tw_kind_size(leaf.kind);
        if (std::memcmp(place, place + item, tw_field_size(&leaf) - item) != 0) {
            detail::fail(
                tw_fail(TW_INVALID,
                        "the items of %s.%s have different defaults; give those in the struct "
                        "that declares the array, and make its constructor constexpr",
                        type.name, leaf.name));
        }
        return place;
    }
};

} // namespace detail
} // namespace tw

#endif
