/* From values to pages. */
#include "format/parquet/format.h"
#include "format/parquet/frame.h"
#include "format/parquet/thrift.h"

/* The rows of one page, and the writer of its body. */
typedef struct page {
    const twi_parquet_column *column;
    const twi_values *values;
    const uint8_t *present;
    twi_writer body;
    size_t value_count; /* items, nulls and empty lists */
    size_t bits;        /* bools written so far */
} page;

static size_t first_item(const page *p, size_t row) {
    return p->values->offsets ? p->values->offsets[row] : row * twi_max(p->column->length, 1);
}

static bool is_present(const page *p, size_t row) {
    return !p->present || p->present[row];
}

/* ---- Levels ---- */

/* One run: of a repeated level if possible, or else bit-packed. */
static void put_levels(twi_writer *body, const uint8_t *levels, size_t count, unsigned width) {
    size_t start = body->bytes->size;
    twi_put_u32(body, 0);
    if (memcmp(levels, levels + 1, count - 1) == 0) {
        twi_put_varint(body, count << 1);
        twi_put_u8(body, levels[0]);
    } else {
        size_t groups = (count + 7) / 8;
        twi_put_varint(body, groups << 1 | 1);
        uint8_t *packed = twi_put_space(body, groups * width);
        if (packed) {
            memset(packed, 0, groups * width);
            for (size_t i = 0; i < count; i++) {
                packed[i * width / 8] |= (uint8_t)(levels[i] << (i * width % 8));
            }
        }
    }
    if (body->status == TW_OK) {
        uint32_t size = (uint32_t)(body->bytes->size - start - sizeof size);
        memcpy(body->bytes->data + start, &size, sizeof size);
    }
}

/* Each item has two levels, as has each row without items. The first says whether it goes on with
 * the row before; the second counts which of these exist: the list, if it may be null; the item. */
static tw_status put_list_levels(page *p, twi_parquet_coder *coder) {
    size_t rows = p->values->rows;
    size_t most = first_item(p, rows) - first_item(p, 0) + rows;
    uint8_t *repeats = twi_refill(&coder->repeats, most);
    uint8_t *depths = twi_refill(&coder->depths, most);
    if (!repeats || !depths) {
        return TW_NO_MEMORY;
    }
    bool nullable = p->column->nullable;
    size_t count = 0;
    memset(repeats, 1, most);
    memset(depths, 1 + nullable, most);
    for (size_t row = 0; row < rows; row++) {
        size_t items = is_present(p, row) ? first_item(p, row + 1) - first_item(p, row) : 0;
        repeats[count] = 0;
        if (items == 0) {
            depths[count] = nullable && is_present(p, row);
        }
        count += twi_max(items, 1);
    }
    put_levels(&p->body, repeats, count, 1);
    put_levels(&p->body, depths, count, 1 + nullable);
    p->value_count = count;
    return TW_OK;
}

static tw_status put_null_levels(page *p, twi_parquet_coder *coder) {
    size_t rows = p->values->rows;
    coder->depths.size = 0;
    TW_TRY(twi_append_copies(&coder->depths, 1, p->present ? 0 : rows));
    put_levels(&p->body, p->present ? p->present : coder->depths.data, rows, 1);
    return TW_OK;
}

/* ---- Plain values ---- */

/* A `step` of 0 repeats the first item. */
static void put_bools(page *p, const uint8_t *items, size_t step, size_t count) {
    size_t added = (p->bits + count + 7) / 8 - (p->bits + 7) / 8;
    uint8_t *space = twi_put_space(&p->body, added);
    if (!space) {
        return;
    }
    memset(space, step == 0 && *items ? 0xff : 0, added);
    uint8_t *bytes = space - (p->bits % 8 != 0);
    for (size_t i = 0, bit = p->bits % 8; step > 0 && i < count; i++, bit++) {
        bytes[bit / 8] |= (uint8_t)((items[i] != 0) << (bit % 8));
    }
    p->bits += count;
}

static inline void extend(const uint8_t *items, size_t size, bool is_signed, uint8_t *out,
                          size_t width, size_t count) {
    uint64_t sign = is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = 0;
        memcpy(&value, items + i * size, size);
        value = (value ^ sign) - sign;
        memcpy(out + i * width, &value, width);
    }
}

static void make_decimals(const uint8_t *items, uint8_t *out, size_t count) {
    for (size_t i = 0; i < count; i++, items += sizeof(uint64_t)) {
        *out++ = 0;
        for (size_t byte = sizeof(uint64_t); byte-- > 0;) {
            *out++ = items[byte];
        }
    }
}

static void put_numbers(page *p, const uint8_t *items, size_t count) {
    tw_kind kind = p->column->kind;
    size_t size = tw_kind_size(kind);
    size_t width = twi_parquet_width(twi_parquet_type_of(p->column));
    uint8_t *out = twi_put_space(&p->body, count * width);
    if (!out) {
        return;
    }
    if (size == width) {
        memcpy(out, items, count * width);
    } else if (size == 1) {
        extend(items, 1, kind == TW_I8, out, 4, count);
    } else if (size == 2) {
        extend(items, 2, kind == TW_I16, out, 4, count);
    } else if (size == 4) {
        extend(items, 4, false, out, 8, count);
    } else {
        make_decimals(items, out, count);
    }
}

static void put_rows(page *p, size_t row, size_t end) {
    const uint8_t *items = p->values->items;
    size_t first = first_item(p, row);
    size_t count = first_item(p, end) - first;
    if (p->column->kind == TW_TEXT) {
        for (; row < end; row++) {
            size_t size = first_item(p, row + 1) - first_item(p, row);
            twi_put_u32(&p->body, (uint32_t)size);
            twi_put(&p->body, size ? items + first_item(p, row) : NULL, size);
        }
    } else if (count > 0 && p->column->kind == TW_BOOL) {
        put_bools(p, items + first, !p->values->constant, count);
    } else if (count > 0) {
        put_numbers(p, items + first * tw_kind_size(p->column->kind), count);
    }
}

static void put_present_rows(page *p) {
    size_t rows = p->values->rows;
    for (size_t row = 0; row < rows;) {
        const uint8_t *gap = p->present ? memchr(p->present + row, 0, rows - row) : NULL;
        size_t end = gap ? (size_t)(gap - p->present) : rows;
        put_rows(p, row, end);
        row = end + 1;
    }
}

/* ---- Pages ---- */

typedef struct framed {
    int page_type;
    int encoding;
    size_t value_count;
    const uint8_t *body;
    size_t size;
    bool repeats;
} framed;

static void put_header(twi_writer *out, const framed *f, size_t frame_size) {
    twi_thrift header = {.out = out};
    twi_thrift_i32(&header, 1, f->page_type);
    twi_thrift_i32(&header, 2, (int32_t)f->size);
    twi_thrift_i32(&header, 3, (int32_t)frame_size);
    bool is_data = f->page_type == TWI_PARQUET_DATA_PAGE;
    twi_thrift details = twi_thrift_struct(&header, is_data ? 5 : 7);
    twi_thrift_i32(&details, 1, (int32_t)f->value_count);
    twi_thrift_i32(&details, 2, f->encoding);
    if (is_data) {
        twi_thrift_i32(&details, 3, TWI_PARQUET_RLE); /* of both sorts of level */
        twi_thrift_i32(&details, 4, TWI_PARQUET_RLE);
    }
    twi_thrift_end(&details);
    twi_thrift_end(&header);
}

static tw_status put_framed(twi_parquet_coder *coder, const twi_parquet_column *column,
                            const framed *f, twi_writer *out, twi_parquet_chunk *chunk) {
    if (twi_max(twi_parquet_raw_frame_size(f->size), f->value_count) > INT32_MAX) {
        return tw_fail(TW_LIMIT, "the values of %s do not fit a Parquet page of 2 GiB",
                       column->name);
    }
    TW_TRY(twi_parquet_compress(coder, f->body, f->size, f->repeats));
    size_t start = out->bytes->size;
    put_header(out, f, coder->frame.size ? coder->frame.size : twi_parquet_raw_frame_size(f->size));
    chunk->plain_size += out->bytes->size - start + f->size;
    if (coder->frame.size) {
        twi_put(out, coder->frame.data, coder->frame.size);
    } else {
        twi_parquet_put_raw_frame(out, f->body, f->size);
    }
    chunk->size += out->bytes->size - start;
    return out->status;
}

static tw_status put_constant(page *p, twi_parquet_coder *coder, twi_writer *out,
                              twi_parquet_chunk *chunk) {
    tw_bytes *body = &coder->body;
    put_rows(p, 0, 1);
    TW_TRY(p->body.status);
    framed entry = {
        TWI_PARQUET_DICTIONARY_PAGE, TWI_PARQUET_PLAIN, 1, body->data, body->size, false};
    TW_TRY(put_framed(coder, p->column, &entry, out, chunk));
    chunk->dictionary_size = chunk->size;

    body->size = 0;
    twi_put_u8(&p->body, 1); /* bits in an index */
    twi_put_varint(&p->body, p->value_count << 1);
    twi_put_u8(&p->body, 0);
    TW_TRY(p->body.status);
    framed run = {TWI_PARQUET_DATA_PAGE,
                  TWI_PARQUET_RLE_DICTIONARY,
                  p->value_count,
                  body->data,
                  body->size,
                  false};
    chunk->value_count += p->value_count;
    return put_framed(coder, p->column, &run, out, chunk);
}

tw_status twi_parquet_put_pages(twi_parquet_coder *coder, const twi_parquet_column *column,
                                const twi_values *values, const uint8_t *present, twi_writer *out,
                                twi_parquet_chunk *chunk) {
    coder->body.size = 0;
    page p = {column, values, present, {.bytes = &coder->body}, values->rows, 0};
    if (values->constant && column->kind != TW_BOOL) {
        return put_constant(&p, coder, out, chunk);
    }
    size_t width = twi_parquet_width(twi_parquet_type_of(column));
    framed f = {TWI_PARQUET_DATA_PAGE, TWI_PARQUET_PLAIN,    values->rows,
                values->items,         values->rows * width, values->packed};
    bool as_in_memory =
        column->form == TW_SCALAR && !column->nullable && width == tw_kind_size(column->kind);
    if (!as_in_memory) {
        if (column->form != TW_SCALAR) {
            TW_TRY(put_list_levels(&p, coder));
        } else if (column->nullable) {
            TW_TRY(put_null_levels(&p, coder));
        }
        put_present_rows(&p);
        TW_TRY(p.body.status);
        f.value_count = p.value_count;
        f.body = coder->body.data;
        f.size = coder->body.size;
    }
    chunk->value_count += f.value_count;
    return put_framed(coder, column, &f, out, chunk);
}
