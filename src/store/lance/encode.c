/* From values to page buffers: choosing an encoding, and those that are not compressed. */
#include "store/lance/compress.h"

enum {
    RUNS_LOG = 11, /* 2,048 runs of 8 bytes fit in a chunk */
    LONGEST_RUN = 255
};

typedef twi_lance_page page;

/* ---- Mini-block pages ---- */

static bool put_bits(const page *p, size_t first, size_t count, uint16_t sizes[2]) {
    sizes[0] = (uint16_t)((count + 7) / 8);
    uint8_t *bits = twi_put_space(p->out, sizes[0]);
    if (bits) {
        twi_lance_fill_bits(p, first, count, bits);
    }
    return true;
}

static bool put_runs(const page *p, size_t first, size_t count, uint16_t sizes[2]) {
    uint8_t lengths[1 << RUNS_LOG];
    size_t runs = 0, start = p->out->bytes->size;
    for (size_t i = 0; i < count; i += lengths[runs++]) {
        const uint8_t *item = p->items + (first + i) * p->step;
        size_t most = twi_min(LONGEST_RUN, count - i), length = p->step ? 1 : most;
        while (length < most && memcmp(item, item + length * p->step, p->width) == 0) {
            length++;
        }
        twi_put(p->out, item, p->width);
        lengths[runs] = (uint8_t)length;
    }
    twi_lance_pad(p->out, start, 8);
    twi_put(p->out, lengths, runs);
    sizes[0] = (uint16_t)(runs * p->width);
    sizes[1] = (uint16_t)runs;
    return true;
}

static void encode_runs(const page *p) {
    twi_lance_put_chunks(p, p->step ? RUNS_LOG : TWI_LANCE_LONGEST_LOG, put_runs);
}

static bool repeats_text(const twi_values *values, size_t row) {
    const uint32_t *at = values->offsets + row;
    size_t size = at[1] - at[0];
    return row > 0 && size == at[0] - at[-1] &&
           memcmp(values->items + at[0], values->items + at[-1], size) == 0;
}

/* Each run gets an entry. */
static tw_status encode_dictionary(twi_lance_coder *coder, page *p, const twi_values *values) {
    twi_writer codes = {.bytes = &coder->codes};
    coder->codes.size = coder->first_rows.count = 0;
    for (size_t row = 0; row < (values->constant ? 1 : values->rows); row++) {
        if (!repeats_text(values, row)) {
            TW_TRY(TWI_RESERVE(NULL, &coder->first_rows, 1));
            coder->first_rows.items[coder->first_rows.count++] = (uint32_t)row;
        }
        twi_put_u32(&codes, (uint32_t)coder->first_rows.count - 1);
    }
    TW_TRY(codes.status);
    page runs = *p;
    runs.items = coder->codes.data;
    runs.width = sizeof(uint32_t);
    runs.step = values->constant ? 0 : runs.width;
    encode_runs(&runs);
    twi_lance_end_second(p);
    twi_lance_put_dictionary(p->out, p, coder->first_rows.items, coder->first_rows.count);
    p->detail[TWI_LANCE_COUNT] = coder->first_rows.count;
    return p->out->status;
}

/* ---- Full-zip pages ---- */

static void encode_text(const page *p, const twi_values *values) {
    const uint32_t *offsets = values->offsets;
    for (size_t row = 0; row < p->rows; row++) {
        twi_put_u32(p->out, offsets[row + 1] - offsets[row]);
        twi_put(p->out, p->items + offsets[row], offsets[row + 1] - offsets[row]);
    }
    twi_lance_end_first(p);
    for (size_t row = 0; row <= p->rows; row++) {
        twi_put_u32(p->out, (uint32_t)(offsets[row] + 4 * row));
    }
}

static void encode_list(const page *p, const twi_values *values) {
    const uint32_t *offsets = values->offsets;
    for (size_t row = 0; row < p->rows; row++) {
        if (offsets[row] == offsets[row + 1]) {
            twi_put_u8(p->out, TWI_LANCE_LIST_IS_EMPTY);
        }
        for (size_t i = offsets[row]; i < offsets[row + 1]; i++) {
            twi_put_u8(p->out,
                       i == offsets[row] ? TWI_LANCE_LIST_STARTS : TWI_LANCE_LIST_CONTINUES);
            twi_put(p->out, p->items + i * p->width, p->width);
        }
    }
    twi_lance_end_first(p);
    size_t position = 0;
    twi_put_u32(p->out, 0);
    for (size_t row = 0; row < p->rows; row++) {
        position += twi_max(1, (offsets[row + 1] - offsets[row]) * (p->width + 1));
        twi_put_u32(p->out, (uint32_t)position);
    }
    p->detail[TWI_LANCE_COUNT] = offsets[p->rows];
}

/* ---- Choosing ---- */

static twi_lance_encoding encode_plainly(const page *p, const twi_table_column *column,
                                         const twi_values *values) {
    if (column->form == TW_LIST) {
        encode_list(p, values);
        return TWI_LANCE_LIST;
    }
    if (column->kind == TW_TEXT) {
        encode_text(p, values);
        return TWI_LANCE_TEXT;
    }
    if (column->form == TW_SCALAR && column->kind == TW_BOOL) {
        twi_lance_put_chunks(p, TWI_LANCE_LONGEST_LOG, put_bits);
        return TWI_LANCE_BITS;
    }
    if (values->constant || values->runs) {
        encode_runs(p);
        return TWI_LANCE_RUNS;
    }
    twi_put(p->out, p->items, p->rows * p->width);
    return TWI_LANCE_PLAIN;
}

tw_status twi_lance_encode(void **scratch, const twi_table_column *column, const twi_values *values,
                           twi_writer *out, uint64_t detail[4]) {
    twi_lance_coder *coder = twi_lance_coder_in(scratch);
    if (!coder) {
        return TW_NO_MEMORY;
    }
    size_t width = twi_cell_size(column);
    page p = {.out = out,
              .start = out->bytes->size,
              .detail = detail,
              .items = values->items,
              .offsets = values->offsets,
              .width = width,
              .step = values->constant ? 0 : width,
              .rows = values->rows};
    bool has_runs = (values->constant || values->runs) && column->kind != TW_BOOL;
    if (has_runs && column->kind == TW_TEXT) {
        detail[TWI_LANCE_ENCODING] = TWI_LANCE_DICTIONARY;
        return encode_dictionary(coder, &p, values);
    }
    if (has_runs || column->form == TW_LIST ||
        !twi_lance_try_compressing(coder, column, values, &p)) {
        detail[TWI_LANCE_ENCODING] = encode_plainly(&p, column, values);
    }
    return out->status;
}
