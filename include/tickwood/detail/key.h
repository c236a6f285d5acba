/* How a type's key is made, by the macros and by tw_type_key alike. Include type.h instead. */
#ifndef TICKWOOD_DETAIL_KEY_H
#define TICKWOOD_DETAIL_KEY_H

#include "../type.h"

/* Keys are computed without loops, so that the optimiser folds a declared one to a constant. */
TW_I_FOLDED tw_key tw_i_key_mix(tw_key key, uint64_t word) {
    key = (key ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return key ^ (key >> 32);
}

/* clang-format off */
#define TW_I_BYTE(i) ((i) < size ? TW_I_CAST(uint64_t, name[i] & 0xff) << 8 * ((i) % 8) : 0)
#define TW_I_WORD(i) (TW_I_BYTE(i) | TW_I_BYTE((i) + 1) | TW_I_BYTE((i) + 2) | TW_I_BYTE((i) + 3) | \
    TW_I_BYTE((i) + 4) | TW_I_BYTE((i) + 5) | TW_I_BYTE((i) + 6) | TW_I_BYTE((i) + 7))
/* clang-format on */

TW_I_FOLDED tw_key tw_i_key_add(tw_key key, const char *name, size_t size, uint64_t kind,
                                uint64_t form, uint64_t length) {
    key = tw_i_key_mix(tw_i_key_mix(key, TW_I_WORD(0)), TW_I_WORD(8));
    if (size > 16) {
        key = tw_i_key_mix(tw_i_key_mix(key, TW_I_WORD(16)), TW_I_WORD(24));
        key = tw_i_key_mix(tw_i_key_mix(key, TW_I_WORD(32)), TW_I_WORD(40));
    }
    return tw_i_key_mix(key, kind | form << 8 | length << 16) | UINT64_C(1) << 63;
}

/* A sparse type's key is that of its chunked twin, less the top bit that all other keys have. */
TW_I_FOLDED tw_key tw_i_key_start(const char *name, size_t size, tw_storage storage,
                                  uint32_t align) {
    return tw_i_key_add(1, name, size, storage == TW_SPARSE ? TW_CHUNKED : storage, 0,
                        align > 8 ? align : 0);
}

TW_I_FOLDED tw_key tw_i_key_end(tw_key key, tw_storage storage) {
    return storage == TW_SPARSE ? key ^ UINT64_C(1) << 63 : key;
}

/* An enum's labels are added to 0, one at a time. */
TW_I_FOLDED tw_key tw_i_key_label(tw_key key, const char *name, size_t size, int64_t value) {
    return tw_i_key_mix(tw_i_key_add(key, name, size, 0, 0, 0), TW_I_CAST(uint64_t, value));
}

/* The members of one struct, so far. */
typedef struct tw_i_members {
    tw_key names;    /* with their kinds and labels */
    uint64_t places; /* a hash of their offsets, which counts only if the struct is not plain */
    size_t end;
    size_t align;
    bool is_plain; /* nothing is nested, and each member lies at the first place that suits it */
} tw_i_members;

/* `start` is from tw_i_key_start, or 1 for a nested struct, whose name does not count. */
TW_I_FOLDED tw_i_members tw_i_no_members(tw_key start) {
    tw_i_members members = {start, 1, 0, 1, true};
    return members;
}

typedef struct tw_i_probe {
    char before;
    uint64_t wide; /* less than 8 bytes in on some 32-bit machines */
} tw_i_probe;

TW_I_FOLDED size_t tw_i_item_align(size_t size) {
    return size < offsetof(tw_i_probe, wide) ? size : offsetof(tw_i_probe, wide);
}

TW_I_FOLDED size_t tw_i_round_up(size_t size, size_t align) {
    return (size + align - 1) & ~(align - 1);
}

/* `item_size` is that of one item, or of a tw_list; `labels` is 0 but for an enum. */
TW_I_FOLDED void tw_i_add_leaf(tw_i_members *members, const char *name, size_t name_size,
                               tw_kind kind, tw_form form, uint32_t length, size_t offset,
                               size_t item_size, tw_key labels) {
    size_t align = tw_i_item_align(item_size);
    members->names = tw_i_key_add(members->names, name, name_size, kind, form, length) ^ labels;
    members->places = tw_i_key_mix(members->places, offset);
    members->is_plain = members->is_plain && offset == tw_i_round_up(members->end, align);
    members->end = offset + item_size * (form == TW_ARRAY ? length : 1);
    members->align = align > members->align ? align : members->align;
}

/* `length` is 0 but for an array, whose items are `stride` bytes apart. */
TW_I_FOLDED void tw_i_add_struct(tw_i_members *members, const char *name, size_t name_size,
                                 uint32_t length, size_t offset, size_t stride,
                                 tw_i_members inner) {
    members->names = tw_i_key_add(members->names, name, name_size, TW_STRUCT, 0, length);
    members->names = tw_i_key_mix(members->names, inner.names);
    members->places = tw_i_key_mix(tw_i_key_mix(members->places, offset), length > 1 ? stride : 0);
    members->places = tw_i_key_mix(members->places, inner.places);
    members->is_plain = false;
}

TW_I_FOLDED tw_key tw_i_key_of(tw_i_members members, size_t size, size_t align,
                               tw_storage storage) {
    tw_key key = members.names;
    if (!members.is_plain ||
        size != tw_i_round_up(members.end, align > 8 ? align : members.align)) {
        key = tw_i_key_mix(tw_i_key_mix(key, members.places), size);
    }
    return tw_i_key_end(key | UINT64_C(1) << 63, storage);
}

#endif
