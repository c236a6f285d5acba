#include "format/parquet/arrays.h"

enum { JULIAN_1970 = 2440588, DAYS_IN_64_BITS = 106751 /* of nanoseconds, either way */ };
#define NANOSECONDS_A_DAY INT64_C(86400000000000)

/* One array in the making. */
typedef struct draft {
    const twi_parquet_node *node;
    twi_parquet_gathered *gathered; /* of its first leaf, whose levels describe it too */
    size_t length, nulls;
    tw_bytes present; /* a byte for each place */
    tw_bytes offsets, items;
} draft;

static uint8_t level_at(const tw_bytes *levels, size_t index) {
    return levels->size > 0 ? levels->data[index] : 0;
}

static bool starts_place(const twi_parquet_node *node, const twi_parquet_gathered *gathered,
                         size_t index) {
    return level_at(&gathered->repeats, index) <= node->repeat &&
           level_at(&gathered->depths, index) >= node->place_depth;
}

static bool is_present(const draft *d, size_t place) {
    return d->nulls == 0 || d->present.data[place];
}

/* Finds the nulls, and for a list, where each one's items start. */
static tw_status find_places(draft *d) {
    const twi_parquet_node *node = d->node;
    const twi_parquet_gathered *gathered = d->gathered;
    bool is_list = node->shape == TWI_PARQUET_AS_LIST;
    if (gathered->depths.size == 0) { /* nothing here is null or a list */
        return TW_OK;
    }
    uint8_t *present = twi_refill(&d->present, d->length);
    uint32_t *offsets =
        (void *)twi_refill(&d->offsets, is_list ? (d->length + 1) * sizeof *offsets : 0);
    if (!present || !offsets) {
        return TW_NO_MEMORY;
    }
    size_t places = 0, nulls = 0;
    uint32_t items = 0;
    bool agrees = true;
    for (size_t i = 0; i < gathered->count && agrees; i++) {
        if (starts_place(node, gathered, i) && (agrees = places < d->length)) {
            present[places] = gathered->depths.data[i] >= node->depth;
            nulls += !present[places];
            if (is_list) {
                offsets[places] = items;
            }
            places++;
        }
        if (is_list && starts_place(node + 1, gathered, i)) {
            agrees &= places > 0 && present[places - 1];
            items++;
        }
    }
    if (!agrees || places != d->length) {
        return twi_parquet_damaged("its levels do not agree");
    }
    if (is_list) {
        offsets[places] = items;
    }
    d->nulls = nulls;
    return TW_OK;
}

/* ---- Leaves ---- */

/* Two's complement of any size, into `width` bytes with the lowest first. */
static bool widen(const uint8_t *in, size_t size, bool is_big_endian, uint8_t *out, size_t width) {
    if (size == 0) {
        return false;
    }
    uint8_t sign = in[is_big_endian ? 0 : size - 1] >> 7 ? UINT8_MAX : 0;
    memset(out, sign, width);
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = in[is_big_endian ? size - 1 - i : i];
        if (i < width) {
            out[i] = byte;
        } else if (byte != sign) {
            return false;
        }
    }
    return out[width - 1] >> 7 == sign >> 7;
}

static bool count_nanoseconds(const uint8_t *in, uint8_t *out) {
    int64_t time;
    int32_t julian_day;
    memcpy(&time, in, sizeof time);
    memcpy(&julian_day, in + sizeof time, sizeof julian_day);
    int64_t day = (int64_t)julian_day - JULIAN_1970;
    if (day <= -DAYS_IN_64_BITS || day >= DAYS_IN_64_BITS || time < -NANOSECONDS_A_DAY ||
        time > NANOSECONDS_A_DAY) {
        return false;
    }
    time += day * NANOSECONDS_A_DAY;
    memcpy(out, &time, sizeof time);
    return true;
}

/* False if the value does not fit. */
static bool convert(const twi_parquet_node *leaf, const uint8_t *in, size_t size, uint8_t *out) {
    switch (leaf->shape) {
    case TWI_PARQUET_AS_SIGNED:
        return widen(in, size, false, out, leaf->width);
    case TWI_PARQUET_AS_UNSIGNED:
        memcpy(out, in, leaf->width);
        return memcmp(in + leaf->width, "\0\0\0", size - leaf->width) == 0;
    case TWI_PARQUET_AS_DECIMAL:
        return widen(in, size, leaf->type >= TWI_PARQUET_BYTES, out, leaf->width);
    case TWI_PARQUET_AS_NANOSECONDS:
        return count_nanoseconds(in, out);
    default:
        memcpy(out, in, size);
        return true;
    }
}

static void take_over(tw_bytes *to, tw_bytes *from) {
    *to = *from;
    *from = (tw_bytes){0};
}

/* Gives each null a place of zeros. */
static tw_status spread_items(draft *d) {
    const twi_parquet_node *leaf = d->node;
    twi_parquet_gathered *gathered = d->gathered;
    if (d->nulls == 0 &&
        (leaf->shape == TWI_PARQUET_AS_STORED || leaf->shape == TWI_PARQUET_AS_BITS)) {
        take_over(&d->items, &gathered->values);
        return twi_append_copies(&d->items, 0, 0);
    }
    TW_TRY(twi_append_copies(&d->items, 0, d->length * leaf->width));
    bool is_bytes = leaf->type == TWI_PARQUET_BYTES;
    const uint32_t *sizes = (const void *)gathered->values.data;
    const uint8_t *in = is_bytes ? gathered->text.data : gathered->values.data;
    for (size_t place = 0; place < d->length; place++) {
        if (!is_present(d, place)) {
            continue;
        }
        size_t size = is_bytes ? *sizes++ : leaf->stored_width;
        if (!convert(leaf, in, size, d->items.data + place * leaf->width)) {
            return leaf->shape == TWI_PARQUET_AS_NANOSECONDS
                       ? tw_fail(TW_INVALID, "an INT96 timestamp is outside the years 1677 to 2262")
                       : twi_parquet_damaged("a number does not fit its type");
        }
        in += size;
    }
    return TW_OK;
}

static tw_status spread_text(draft *d) {
    uint32_t *offsets = (void *)twi_refill(&d->offsets, (d->length + 1) * sizeof *offsets);
    if (!offsets) {
        return TW_NO_MEMORY;
    }
    const uint32_t *sizes = (const void *)d->gathered->values.data;
    offsets[0] = 0;
    for (size_t place = 0; place < d->length; place++) {
        offsets[place + 1] = offsets[place] + (is_present(d, place) ? *sizes++ : 0);
    }
    take_over(&d->items, &d->gathered->text);
    return twi_append_copies(&d->items, 0, 0);
}

static tw_status make_leaf(draft *d, struct ArrowArray *array) {
    twi_parquet_shape shape = d->node->shape;
    if (shape == TWI_PARQUET_AS_NULLS) {
        if (d->nulls < d->length) {
            return twi_parquet_damaged("a column of nulls has values");
        }
        TW_TRY(twi_arrow_start_array(array, d->length, 0, d->nulls, &d->present));
        array->n_buffers = 0;
        return TW_OK;
    }
    TW_TRY((shape == TWI_PARQUET_AS_TEXT ? spread_text : spread_items)(d));
    TW_TRY(twi_arrow_start_array(array, d->length, 0, d->nulls, &d->present));
    if (shape == TWI_PARQUET_AS_TEXT) {
        twi_arrow_add_buffer(array, &d->offsets);
    }
    (shape == TWI_PARQUET_AS_BITS ? twi_arrow_add_bits : twi_arrow_add_buffer)(array, &d->items);
    return TW_OK;
}

/* ---- Structs and lists ---- */

static tw_status make_parent(draft *d, twi_parquet_cursor *cursors, struct ArrowArray *array) {
    const twi_parquet_node *node = d->node;
    size_t child_length = d->length;
    TW_TRY(twi_arrow_start_array(array, d->length, node->child_count, d->nulls, &d->present));
    if (node->shape == TWI_PARQUET_AS_LIST) {
        child_length = ((const uint32_t *)(const void *)d->offsets.data)[d->length];
        twi_arrow_add_buffer(array, &d->offsets);
    }
    const twi_parquet_node *child = node + 1;
    for (size_t i = 0; i < node->child_count; i++, child += child->size) {
        TW_TRY(twi_parquet_make_array(child, cursors, child_length, array->children[i]));
    }
    return TW_OK;
}

tw_status twi_parquet_make_array(const twi_parquet_node *node, twi_parquet_cursor *cursors,
                                 size_t length, struct ArrowArray *array) {
    draft d = {.node = node, .gathered = &cursors[node->leaf].gathered, .length = length};
    tw_status status = find_places(&d);
    if (status == TW_OK) {
        status = twi_parquet_is_leaf(node) ? make_leaf(&d, array) : make_parent(&d, cursors, array);
    }
    tw_bytes_free(&d.present);
    tw_bytes_free(&d.offsets);
    tw_bytes_free(&d.items);
    return status;
}
