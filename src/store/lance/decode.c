/* From page buffers to values: the reverse of encode.c and compress.c. */
#include "store/lance/compress.h"

typedef struct decoding {
    twi_lance_coder *coder;
    const twi_table_column *column;
    twi_lance_encoding encoding;
    size_t rows;
    size_t done;   /* rows */
    twi_reader in; /* fails on nonsense */
    twi_writer *items;
    twi_writer *offsets;
    twi_reader ends; /* of a dictionary's entries, after a zero */
    twi_reader texts;
    size_t entries;
} decoding;

static bool has_failed(const decoding *d) {
    return d->in.failed || d->items->status != TW_OK || d->offsets->status != TW_OK;
}

static uint32_t u32_at(const uint8_t *numbers, size_t place) {
    uint32_t number;
    memcpy(&number, numbers + place * sizeof number, sizeof number);
    return number;
}

static void add_text(decoding *d, twi_reader texts, size_t start, size_t end) {
    d->in.failed |= start > end || end > texts.left ||
                    d->items->bytes->size + (end - start) > TWI_MOST_BLOCK_BYTES;
    if (!d->in.failed) {
        twi_put(d->items, texts.at + start, end - start);
        twi_put_u32(d->offsets, (uint32_t)d->items->bytes->size);
        d->done++;
    }
}

/* ---- Full-zip pages ---- */

static void decode_text(decoding *d) {
    while (d->done < d->rows && !has_failed(d)) {
        size_t size = twi_take_u32(&d->in);
        add_text(d, (twi_reader){twi_take(&d->in, size), size, false}, 0, size);
    }
}

static void decode_list(decoding *d) {
    size_t width = twi_item_size(d->column);
    uint32_t count = 0;
    while (d->in.left > 0 && !d->in.failed) {
        uint8_t control = twi_take_u8(&d->in);
        if (control != TWI_LANCE_LIST_CONTINUES) {
            twi_put_u32(d->offsets, count);
        }
        if (control != TWI_LANCE_LIST_IS_EMPTY) {
            const uint8_t *item = twi_take(&d->in, width);
            twi_put(d->items, item, d->in.failed ? 0 : width);
            count++;
        }
    }
    twi_put_u32(d->offsets, count);
}

/* ---- Chunks ---- */

static void take_bits(decoding *d, twi_reader chunk) {
    size_t count = twi_min(d->rows - d->done, (size_t)1 << TWI_LANCE_LONGEST_LOG);
    d->in.failed |= chunk.left * 8 < count;
    uint8_t *flags = d->in.failed ? NULL : twi_put_space(d->items, count);
    for (size_t i = 0; flags && i < count; i++) {
        flags[i] = chunk.at[i / 8] >> i % 8 & 1;
    }
    d->done += count;
}

static inline void join_of_width(const uint8_t *restrict planes, size_t count, size_t width,
                                 uint8_t *restrict items) {
    for (size_t byte = 0; byte < width; byte++) {
        for (size_t i = 0; i < count; i++) {
            items[i * width + byte] = planes[byte * count + i];
        }
    }
}

static void take_numbers(decoding *d, twi_reader chunk) {
    size_t width = twi_cell_size(d->column), count = chunk.left / width;
    bool is_split = d->encoding == TWI_LANCE_SPLIT;
    d->in.failed |= chunk.left % width != 0 || (is_split && width != 4 && width != 8);
    uint8_t *items = d->in.failed ? NULL : twi_put_space(d->items, chunk.left);
    if (items && !is_split) {
        memcpy(items, chunk.at, chunk.left);
    } else if (items && width == 4) {
        join_of_width(chunk.at, count, 4, items);
    } else if (items) {
        join_of_width(chunk.at, count, 8, items);
    }
    d->done += count;
}

static void take_texts(decoding *d, twi_reader chunk) {
    size_t head = chunk.left >= 8 ? u32_at(chunk.at, 0) : 0;
    d->in.failed |= head < 8 || head > chunk.left;
    for (size_t i = 1; i < head / 4 && !has_failed(d); i++) {
        add_text(d, chunk, u32_at(chunk.at, i - 1), u32_at(chunk.at, i));
    }
}

static void add_entry(decoding *d, size_t code) {
    d->in.failed |= code >= d->entries;
    if (!d->in.failed) {
        add_text(d, d->texts, u32_at(d->ends.at, code), u32_at(d->ends.at, code + 1));
    }
}

static void take_codes(decoding *d, twi_reader chunk) {
    bool is_wide = d->entries > TWI_LANCE_BYTE_CODES;
    while (chunk.left > 0 && !chunk.failed && !has_failed(d)) {
        add_entry(d, is_wide ? twi_take_u16(&chunk) : twi_take_u8(&chunk));
    }
}

/* It stops at the rows that were asked for, which may be fewer than the block has. */
static void take_runs(decoding *d, twi_reader values, twi_reader lengths) {
    bool is_coded = d->encoding == TWI_LANCE_DICTIONARY;
    size_t width = is_coded ? sizeof(uint32_t) : twi_cell_size(d->column);
    d->in.failed |= values.left != lengths.left * width || width > sizeof(uint64_t);
    for (size_t run = 0; run < lengths.left; run++) {
        for (size_t i = 0; i < lengths.at[run] && d->done < d->rows && !has_failed(d); i++) {
            if (is_coded) {
                add_entry(d, u32_at(values.at, run));
            } else {
                twi_put(d->items, values.at + run * width, width);
                d->done++;
            }
        }
    }
}

static tw_status expand(decoding *d, twi_reader *buffer, tw_bytes *plain) {
    TW_TRY(twi_lance_expand(d->coder, buffer, plain));
    d->in.failed |= buffer->failed;
    *buffer = (twi_reader){plain->data, d->in.failed ? 0 : plain->size, d->in.failed};
    return TW_OK;
}

static tw_status decode_chunks(decoding *d) {
    while (d->done < d->rows && !has_failed(d)) {
        twi_reader buffers[2];
        twi_lance_take_chunk(&d->in, buffers);
        if (d->encoding >= TWI_LANCE_ZSTD) {
            TW_TRY(expand(d, &buffers[0], &d->coder->plain));
        }
        if (d->encoding == TWI_LANCE_BITS || d->encoding == TWI_LANCE_ZSTD_BITS) {
            take_bits(d, buffers[0]);
        } else if (d->encoding == TWI_LANCE_RUNS || d->encoding == TWI_LANCE_DICTIONARY) {
            take_runs(d, buffers[0], buffers[1]);
        } else if (d->encoding == TWI_LANCE_ZSTD_TEXT) {
            take_texts(d, buffers[0]);
        } else if (d->encoding == TWI_LANCE_CODES) {
            take_codes(d, buffers[0]);
        } else {
            take_numbers(d, buffers[0]);
        }
    }
    return TW_OK;
}

static tw_status open_dictionary(decoding *d, twi_reader buffer) {
    if (d->encoding == TWI_LANCE_CODES) {
        TW_TRY(expand(d, &buffer, &d->coder->other));
    }
    size_t head = twi_take_u64(&buffer) >> 32;
    size_t size = head >= 16 ? head - 8 : SIZE_MAX;
    d->ends = (twi_reader){twi_take(&buffer, size), size, false};
    d->entries = buffer.failed ? 0 : size / 4 - 1;
    d->texts = buffer;
    return TW_OK;
}

/* ---- Blocks ---- */

/* Takes a buffer that another follows, and its padding. */
static twi_reader take_buffer(twi_reader *block, uint64_t size) {
    twi_reader buffer = {block->at, twi_min(size, block->left), size > block->left};
    twi_take(block, twi_min(twi_round_up(buffer.left, TWI_LANCE_ALIGN), block->left));
    return buffer;
}

static bool suits(const twi_table_column *column, uint64_t encoding) {
    bool is_text = encoding == TWI_LANCE_TEXT || encoding == TWI_LANCE_DICTIONARY ||
                   encoding == TWI_LANCE_ZSTD_TEXT || encoding == TWI_LANCE_CODES;
    return encoding <= TWI_LANCE_CODES && is_text == (column->kind == TW_TEXT) &&
           (encoding == TWI_LANCE_LIST) == (column->form == TW_LIST);
}

static tw_status decode_block(decoding *d, const uint64_t detail[4]) {
    twi_reader rest = d->in, first = take_buffer(&rest, detail[TWI_LANCE_FIRST_SIZE]);
    if (d->column->kind == TW_TEXT) {
        twi_put_u32(d->offsets, 0);
    }
    switch (d->encoding) {
    case TWI_LANCE_PLAIN:
        twi_put(d->items, d->in.at, d->in.left);
        return TW_OK;
    case TWI_LANCE_TEXT:
        d->in = first;
        decode_text(d);
        return TW_OK;
    case TWI_LANCE_LIST:
        d->in = first;
        decode_list(d);
        return TW_OK;
    case TWI_LANCE_DICTIONARY:
    case TWI_LANCE_CODES:
        d->in = take_buffer(&rest, detail[TWI_LANCE_SECOND_SIZE]);
        TW_TRY(open_dictionary(d, rest));
        return decode_chunks(d);
    default:
        d->in = rest;
        return decode_chunks(d);
    }
}

tw_status twi_lance_decode(void **scratch, const twi_table_column *column,
                           const twi_file_block *block, const uint8_t *bytes, twi_writer *items,
                           twi_writer *offsets) {
    uint64_t encoding = block->detail[TWI_LANCE_ENCODING];
    decoding d = {.coder = twi_lance_coder_in(scratch),
                  .column = column,
                  .rows = block->rows,
                  .in = {bytes, block->size, !suits(column, encoding)},
                  .items = items,
                  .offsets = offsets};
    if (!d.coder) {
        return TW_NO_MEMORY;
    }
    if (!d.in.failed) {
        d.encoding = (twi_lance_encoding)encoding;
        TW_TRY(decode_block(&d, block->detail));
    }
    TW_TRY(items->status);
    TW_TRY(offsets->status);
    return d.in.failed ? tw_fail(TW_CORRUPT, "a page of %s makes no sense", column->name) : TW_OK;
}
