/* From the store's own pages straight back to a world's values. It reads only what encode.c writes,
 * and trusts none of it. */
#include "format/parquet/format.h"
#include "format/parquet/frame.h"
#include "format/parquet/page.h"

enum { MOST_REPEATED = 4 << 20 }; /* bytes: the ids of a packed batch take far fewer */

/* Of a constant block it takes the dictionary, whose one entry is every row's value. */
static tw_status take_frame(twi_parquet_coder *coder, twi_reader *in, size_t *value_count,
                            bool *is_constant, twi_reader *body) {
    twi_parquet_page page;
    if (!twi_parquet_take_header(in, &page) || page.encoding != TWI_PARQUET_PLAIN) {
        return TW_CORRUPT;
    }
    *is_constant = page.type == TWI_PARQUET_DICTIONARY_PAGE && page.value_count == 1;
    if (!*is_constant &&
        (in->left > 0 || page.type != TWI_PARQUET_DATA_PAGE ||
         page.repeat_encoding != TWI_PARQUET_RLE || page.depth_encoding != TWI_PARQUET_RLE)) {
        return TW_CORRUPT;
    }
    *value_count = page.value_count;
    return twi_parquet_expand(coder, page.stored, page.stored_size, page.size, body);
}

/* Our levels have one bit, and are one run. */
static twi_parquet_run take_levels(twi_reader *body, size_t count) {
    twi_reader runs = twi_parquet_take_section(body);
    twi_parquet_run run = twi_parquet_take_run(&runs, 1);
    body->failed |=
        runs.failed || runs.left > 0 || run.count != (run.bits ? twi_round_up(count, 8) : count);
    return run;
}

static bool level_at(const twi_parquet_run *run, size_t index) {
    return run->bits ? run->bits[index / 8] >> (index % 8) & 1 : run->value != 0;
}

/* Finds how many items follow the levels, and for a list, where each row's lie. */
static tw_status take_shape(const twi_parquet_column *column, size_t rows, size_t value_count,
                            twi_reader *body, twi_writer *offsets, size_t *item_count) {
    *item_count = value_count;
    if (column->form == TW_SCALAR) {
        return value_count == rows ? TW_OK : TW_CORRUPT;
    }
    twi_parquet_run repeats = take_levels(body, value_count);
    twi_parquet_run depths = take_levels(body, value_count);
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

static tw_status repeat_text(twi_reader *body, size_t rows, twi_writer *items,
                             twi_writer *offsets) {
    uint32_t size = twi_take_u32(body);
    const uint8_t *text = twi_take(body, size);
    if (body->failed || rows > MOST_REPEATED / (sizeof size + size)) {
        return TW_CORRUPT;
    }
    twi_put_u32(offsets, 0);
    for (uint32_t row = 1; row <= rows; row++) {
        twi_put(items, text, size);
        twi_put_u32(offsets, row * size);
    }
    return items->status != TW_OK ? items->status : offsets->status;
}

static void take_bools(twi_reader *body, size_t count, twi_writer *items) {
    twi_parquet_run bools = {.bits = twi_take(body, (count + 7) / 8)};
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
    bool is_constant = false;
    TW_TRY(take_frame(coder, page, &value_count, &is_constant, &body));
    if (is_constant && column->kind == TW_TEXT) {
        return repeat_text(&body, rows, items, offsets);
    }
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
