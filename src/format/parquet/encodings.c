#include "format/parquet/encodings.h"

#include "format/parquet/page.h"

void twi_parquet_empty_decoded(twi_parquet_decoded *decoded) {
    tw_bytes_free(&decoded->body);
    tw_bytes_free(&decoded->items);
    tw_bytes_free(&decoded->text);
    tw_bytes_free(&decoded->lengths);
    tw_bytes_free(&decoded->prefixes);
    twi_parquet_settle(&decoded->account);
    decoded->count = 0;
}

static tw_status check(const twi_reader *in) {
    return in->failed ? twi_parquet_damaged("a page's values are malformed") : TW_OK;
}

/* ---- Runs ---- */

/* Each number in the runs chooses one of `choice_count` items of `size` bytes. */
static inline void choose(twi_reader *in, unsigned width, size_t count, const uint8_t *choices,
                          size_t choice_count, size_t size, uint8_t *out) {
    while (count > 0 && !in->failed) {
        twi_parquet_run run = twi_parquet_take_run(in, width);
        size_t taken = twi_min(run.count, count);
        for (size_t i = 0; i < taken; i++, out += size) {
            size_t index = run.bits ? twi_parquet_unpack(run.bits, run.size, i, width) : run.value;
            if (index >= choice_count) {
                in->failed = true;
                return;
            }
            memcpy(out, choices + index * size, size);
        }
        count -= taken;
    }
}

tw_status twi_parquet_decode_levels(twi_reader runs, uint8_t most, size_t count, uint8_t *levels) {
    uint8_t choices[UINT8_MAX + 1];
    for (size_t level = 0; level <= most; level++) {
        choices[level] = (uint8_t)level;
    }
    unsigned width = 0;
    while (most >> width) {
        width++;
    }
    choose(&runs, width, count, choices, (size_t)most + 1, 1, levels);
    return runs.failed ? twi_parquet_damaged("a page's levels are malformed") : TW_OK;
}

static void look_up(twi_reader *in, const twi_parquet_decoded *dictionary, size_t size,
                    twi_parquet_decoded *d) {
    unsigned width = twi_take_u8(in);
    in->failed |= width > 32;
    if (size == 4) { /* a size that the compiler knows is copied faster */
        choose(in, width, d->count, dictionary->values, dictionary->count, 4, d->items.data);
    } else if (size == 8) {
        choose(in, width, d->count, dictionary->values, dictionary->count, 8, d->items.data);
    } else {
        choose(in, width, d->count, dictionary->values, dictionary->count, size, d->items.data);
    }
}

/* ---- Deltas ---- */

/* Integers of `size` bytes: the first, and then blocks of differences. A block has its least
 * difference, and is cut into parts that each pack what is left over in a width of their own. */
static void take_deltas(twi_reader *in, size_t count, size_t size, uint8_t *out) {
    size_t block = twi_take_count(in, INT32_MAX);
    size_t parts = twi_take_count(in, block);
    size_t per_part = parts > 0 ? block / parts : 0;
    in->failed |= per_part == 0 || per_part % 8 != 0 || twi_take_varint(in) != count;
    uint64_t value = (uint64_t)twi_take_zigzag(in);
    memcpy(out, &value, size);
    for (size_t done = 1; done < count && !in->failed;) {
        uint64_t least = (uint64_t)twi_take_zigzag(in);
        const uint8_t *widths = twi_take(in, parts);
        for (size_t part = 0; widths && part < parts && done < count; part++) {
            unsigned width = widths[part];
            size_t taken = twi_min(per_part, count - done);
            size_t bytes = twi_min(per_part / 8 * width, in->left);
            const uint8_t *bits = twi_take(in, bytes);
            if (!bits || width > 64 || taken * width > bytes * 8) {
                in->failed = true;
                return;
            }
            for (size_t i = 0; i < taken; i++) {
                value += least + twi_parquet_unpack(bits, bytes, i, width);
                memcpy(out + done++ * size, &value, size);
            }
        }
    }
}

static tw_status take_lengths(twi_reader *in, twi_parquet_decoded *d, tw_bytes *lengths) {
    TW_TRY(twi_parquet_make_room(&d->account, lengths, d->count, sizeof(uint32_t)));
    take_deltas(in, d->count, sizeof(uint32_t), lengths->data);
    return check(in);
}

static size_t length_at(const tw_bytes *lengths, size_t index) {
    return ((const uint32_t *)(const void *)lengths->data)[index];
}

static twi_parquet_slice *slices(const twi_parquet_decoded *d) {
    return (void *)d->items.data;
}

/* All the lengths, and then all the bytes. */
static tw_status take_after_lengths(twi_reader *in, twi_parquet_decoded *d) {
    TW_TRY(take_lengths(in, d, &d->lengths));
    for (size_t i = 0; i < d->count; i++) {
        size_t size = length_at(&d->lengths, i);
        slices(d)[i] = (twi_parquet_slice){twi_take(in, size), size};
    }
    return check(in);
}

/* Each value starts with so many bytes of the one before. */
static tw_status take_after_prefixes(twi_reader *in, const twi_parquet_node *leaf,
                                     twi_parquet_decoded *d) {
    TW_TRY(take_lengths(in, d, &d->prefixes));
    TW_TRY(take_lengths(in, d, &d->lengths));
    bool is_fixed = leaf->type == TWI_PARQUET_FIXED;
    uint64_t total = 0;
    for (size_t i = 0, size = 0; i < d->count; i++) {
        in->failed |= length_at(&d->prefixes, i) > size;
        size = length_at(&d->prefixes, i) + length_at(&d->lengths, i);
        in->failed |= is_fixed && size != leaf->stored_width;
        total += size;
    }
    TW_TRY(check(in));
    if (!is_fixed) {
        TW_TRY(twi_parquet_make_room(&d->account, &d->text, total, 1));
    }
    uint8_t *out = is_fixed ? d->items.data : d->text.data;
    for (size_t i = 0, size = 0; i < d->count; i++, out += size) {
        size_t shared = length_at(&d->prefixes, i), own = length_at(&d->lengths, i);
        const uint8_t *rest = twi_take(in, own);
        if (!rest) {
            break;
        }
        memcpy(out, out - size, shared);
        memcpy(out + shared, rest, own);
        size = shared + own;
        if (!is_fixed) {
            slices(d)[i] = (twi_parquet_slice){out, size};
        }
    }
    return check(in);
}

/* ---- Values side by side ---- */

static void take_plain_bits(twi_reader *in, twi_parquet_decoded *d) {
    const uint8_t *bits = twi_take(in, (d->count + 7) / 8);
    for (size_t i = 0; bits && i < d->count; i++) {
        d->items.data[i] = bits[i / 8] >> i % 8 & 1;
    }
}

static void take_plain_bytes(twi_reader *in, twi_parquet_decoded *d) {
    for (size_t i = 0; i < d->count && !in->failed; i++) {
        size_t size = twi_take_u32(in);
        slices(d)[i] = (twi_parquet_slice){twi_take(in, size), size};
    }
}

/* Every value's first byte, then every second byte, and so on. */
static void take_split(twi_reader *in, size_t size, twi_parquet_decoded *d) {
    in->failed |= in->left != d->count * size;
    for (size_t byte = 0; byte < size && !in->failed; byte++) {
        for (size_t i = 0; i < d->count; i++) {
            d->items.data[i * size + byte] = in->at[byte * d->count + i];
        }
    }
}

tw_status twi_parquet_decode_values(const twi_parquet_node *leaf, int encoding, twi_reader body,
                                    const twi_parquet_decoded *dictionary,
                                    twi_parquet_decoded *decoded) {
    twi_parquet_type type = leaf->type;
    size_t size = leaf->stored_width;
    bool is_bit = type == TWI_PARQUET_BOOLEAN, is_bytes = type == TWI_PARQUET_BYTES;
    if (decoded->count == 0) {
        return TW_OK;
    }
    if (encoding == TWI_PARQUET_PLAIN && !is_bit && !is_bytes) {
        decoded->values = twi_take(&body, decoded->count * size);
        return check(&body);
    }
    TW_TRY(twi_parquet_make_room(&decoded->account, &decoded->items, decoded->count, size));
    decoded->values = decoded->items.data;
    if (encoding == TWI_PARQUET_PLAIN) {
        (is_bit ? take_plain_bits : take_plain_bytes)(&body, decoded);
    } else if (encoding == TWI_PARQUET_RLE_DICTIONARY || encoding == TWI_PARQUET_OLD_DICTIONARY) {
        look_up(&body, dictionary, size, decoded);
    } else if (encoding == TWI_PARQUET_RLE && is_bit) {
        return twi_parquet_decode_levels(twi_parquet_take_section(&body), 1, decoded->count,
                                         decoded->items.data);
    } else if (encoding == TWI_PARQUET_DELTAS &&
               (type == TWI_PARQUET_INT32 || type == TWI_PARQUET_INT64)) {
        take_deltas(&body, decoded->count, size, decoded->items.data);
    } else if (encoding == TWI_PARQUET_DELTA_LENGTHS && is_bytes) {
        return take_after_lengths(&body, decoded);
    } else if (encoding == TWI_PARQUET_DELTA_PREFIXES && (is_bytes || type == TWI_PARQUET_FIXED)) {
        return take_after_prefixes(&body, leaf, decoded);
    } else if (encoding == TWI_PARQUET_SPLIT && !is_bit && !is_bytes) {
        take_split(&body, size, decoded);
    } else {
        return tw_fail(TW_INVALID, "Parquet's encoding %d is not supported for its type", encoding);
    }
    return check(&body);
}
