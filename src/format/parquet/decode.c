/* From pages back to values. It reads only what encode.c writes, and trusts none of it. */
#include "format/parquet/format.h"
#include "format/parquet/frame.h"
#include "format/parquet/thrift.h"

static tw_status take_frame(twi_parquet_coder *coder, twi_reader *page, size_t *value_count,
                            twi_reader *body) {
    bool plain = twi_thrift_take_size(page) == TWI_PARQUET_DATA_PAGE;
    size_t size = twi_thrift_take_size(page);
    size_t frame_size = twi_thrift_take_size(page);
    twi_thrift_expect(page, 2, TWI_THRIFT_STRUCT);
    *value_count = twi_thrift_take_size(page);
    plain &= twi_thrift_take_size(page) == TWI_PARQUET_PLAIN;
    plain &= twi_thrift_take_size(page) == TWI_PARQUET_RLE;
    plain &= twi_thrift_take_size(page) == TWI_PARQUET_RLE;
    plain &= twi_take_u16(page) == 0; /* the ends of both structs */
    const uint8_t *frame = twi_take(page, frame_size);
    if (!plain || !frame || page->left > 0) {
        return TW_CORRUPT;
    }
    return twi_parquet_expand(coder, frame, frame_size, size, body);
}

/* One-bit levels: `bits` if they are packed, and otherwise all `level`. */
typedef struct levels {
    const uint8_t *bits;
    bool level;
} levels;

static levels take_levels(twi_reader *body, size_t count) {
    size_t size = twi_take_u32(body);
    twi_reader run = {.at = twi_take(body, size), .left = size};
    uint64_t header = twi_take_varint(&run);
    levels found = {0};
    if (header & 1) {
        found.bits = twi_take(&run, (count + 7) / 8);
    } else {
        found.level = twi_take_u8(&run);
    }
    body->failed |=
        run.failed || run.left > 0 || header >> 1 != (found.bits ? (count + 7) / 8 : count);
    return found;
}

static bool level_at(const levels *l, size_t index) {
    return l->bits ? l->bits[index / 8] >> (index % 8) & 1 : l->level;
}

/* Finds how many items follow the levels, and for a list, where each row's lie. */
static tw_status take_shape(const twi_parquet_column *column, size_t rows, size_t value_count,
                            twi_reader *body, twi_writer *offsets, size_t *item_count) {
    *item_count = value_count;
    if (column->form == TW_SCALAR) {
        return value_count == rows ? TW_OK : TW_CORRUPT;
    }
    levels repeats = take_levels(body, value_count);
    levels depths = take_levels(body, value_count);
    if (body->failed || (!repeats.bits && value_count != rows && rows != 1)) {
        return TW_CORRUPT;
    }
    if (column->form == TW_ARRAY) {
        return value_count == (uint64_t)rows * column->length ? TW_OK : TW_CORRUPT;
    }
    size_t started = 0;
    uint32_t items = 0;
    for (size_t i = 0; i < value_count; i++) {
        if (!level_at(&repeats, i)) {
            if (started++ == rows) {
                return TW_CORRUPT;
            }
            twi_put_u32(offsets, items);
        } else if (i == 0) {
            return TW_CORRUPT;
        }
        items += level_at(&depths, i);
    }
    twi_put_u32(offsets, items);
    *item_count = items;
    return started == rows ? offsets->status : TW_CORRUPT;
}

static void take_text(twi_reader *body, size_t rows, twi_writer *items, twi_writer *offsets) {
    uint32_t end = 0;
    twi_put_u32(offsets, end);
    for (size_t row = 0; row < rows && !body->failed; row++) {
        uint32_t size = twi_take_u32(body);
        const uint8_t *text = twi_take(body, size);
        twi_put(items, text, text ? size : 0);
        end += size;
        twi_put_u32(offsets, end);
    }
}

static void take_bools(twi_reader *body, size_t count, twi_writer *items) {
    levels bools = {.bits = twi_take(body, (count + 7) / 8)};
    uint8_t *out = bools.bits ? twi_put_space(items, count) : NULL;
    for (size_t i = 0; out && i < count; i++) {
        out[i] = level_at(&bools, i);
    }
}

static void take_numbers(const twi_parquet_column *column, twi_reader *body, size_t count,
                         twi_writer *items) {
    size_t size = tw_kind_size(column->kind);
    size_t width = twi_parquet_width(twi_parquet_type_of(column));
    const uint8_t *in = twi_take(body, count * width);
    uint8_t *out = in ? twi_put_space(items, count * size) : NULL;
    if (out && size == width) {
        memcpy(out, in, count * size);
        return;
    }
    bool reversed = width == TWI_PARQUET_DECIMAL_SIZE;
    for (size_t i = 0; out && i < count; i++, in += width) {
        for (size_t byte = 0; byte < size; byte++) {
            *out++ = in[reversed ? width - 1 - byte : byte];
        }
    }
}

static tw_status take_values(twi_parquet_coder *coder, const twi_parquet_column *column,
                             size_t rows, twi_reader *page, twi_writer *items,
                             twi_writer *offsets) {
    size_t value_count = 0;
    size_t item_count = 0;
    twi_reader body = {0};
    TW_TRY(take_frame(coder, page, &value_count, &body));
    TW_TRY(take_shape(column, rows, value_count, &body, offsets, &item_count));
    if (column->kind == TW_TEXT) {
        take_text(&body, rows, items, offsets);
    } else if (column->kind == TW_BOOL) {
        take_bools(&body, item_count, items);
    } else {
        take_numbers(column, &body, item_count, items);
    }
    TW_TRY(items->status);
    TW_TRY(offsets->status);
    return body.failed || body.left > 0 ? TW_CORRUPT : TW_OK;
}

tw_status twi_parquet_take_page(twi_parquet_coder *coder, const twi_parquet_column *column,
                                size_t rows, twi_reader *page, twi_writer *items,
                                twi_writer *offsets) {
    tw_status status = take_values(coder, column, rows, page, items, offsets);
    if (status == TW_CORRUPT) {
        return tw_fail(status, "a Parquet page of %s is malformed", column->name);
    }
    return status;
}
