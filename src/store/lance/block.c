/* Values to page buffers and back.
 *
 * A mini-block page has a u16 for each chunk, (bytes / 8 - 1) << 4 | log2(values), with 0 for the
 * last one's logarithm; and then the chunks. A chunk is a u16 zero, a u16 size for each of its
 * buffers, and the buffers, each padded to 8. It may not pass 32 KiB. */
#include <zstd.h>

#include "store/lance/lance.h"

enum {
    CHUNK_LOG = 11,      /* 2,048 values of 8 bytes fit, even if they do not shrink */
    LONG_CHUNK_LOG = 15, /* for bits, and for one long run */
    LONGEST_RUN = 255,
    LIST_CONTINUES = 0,
    LIST_STARTS = 2,
    LIST_IS_EMPTY = 3
};

typedef struct compressors {
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
} compressors;

static compressors *compressors_in(void **scratch) {
    if (!*scratch) {
        *scratch = twi_alloc_zeroed(NULL, sizeof(compressors));
    }
    return *scratch;
}

void twi_lance_free_scratch(void *scratch) {
    compressors *both = scratch;
    ZSTD_freeCCtx(both->packer);
    ZSTD_freeDCtx(both->unpacker);
    twi_free(NULL, both, sizeof *both);
}

/* ---- Writing mini-blocks ---- */

typedef struct page {
    twi_writer *out;
    size_t start;
    uint64_t *detail;
    const uint8_t *items;
    size_t width; /* of an item */
    size_t step;  /* between items: 0 for a constant */
    size_t rows;
    ZSTD_CCtx *packer;
} page;

/* Appends a chunk's buffers, the first unpadded if it is the only one, and gives their sizes. */
typedef void chunk_writer(const page *p, size_t first, size_t count, uint16_t sizes[2]);

static void end_buffer(const page *p, size_t buffer_start, int detail) {
    p->detail[detail] = p->out->bytes->size - buffer_start;
    twi_lance_pad(p->out, p->start, TWI_LANCE_ALIGN);
}

static size_t put_chunks(const page *p, unsigned log, chunk_writer *put) {
    size_t each = (size_t)1 << log, count = (p->rows + each - 1) / each;
    tw_bytes *bytes = p->out->bytes;
    twi_put_space(p->out, 2 * count);
    end_buffer(p, p->start, TWI_LANCE_FIRST_SIZE);
    size_t chunks_start = bytes->size;
    for (size_t i = 0; i < count; i++) {
        size_t start = bytes->size;
        uint16_t header[4] = {0};
        twi_put(p->out, header, sizeof header);
        put(p, i * each, twi_min(each, p->rows - i * each), &header[1]);
        twi_lance_pad(p->out, start, 8);
        if (p->out->status != TW_OK) {
            break;
        }
        uint16_t word =
            (uint16_t)(((bytes->size - start) / 8 - 1) << 4 | (i + 1 < count ? log : 0));
        memcpy(bytes->data + start, header, sizeof header);
        memcpy(bytes->data + p->start + 2 * i, &word, sizeof word);
    }
    return chunks_start;
}

static void put_bits(const page *p, size_t first, size_t count, uint16_t sizes[2]) {
    sizes[0] = (uint16_t)((count + 7) / 8);
    uint8_t *bits = twi_put_space(p->out, sizes[0]);
    if (bits) {
        memset(bits, p->step == 0 && p->items[0] ? 0xff : 0, sizes[0]);
        for (size_t i = 0; p->step != 0 && i < count; i++) {
            bits[i / 8] |= (uint8_t)((p->items[first + i] != 0) << i % 8);
        }
    }
}

static void put_runs(const page *p, size_t first, size_t count, uint16_t sizes[2]) {
    uint8_t lengths[1 << CHUNK_LOG];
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
}

static size_t encode_runs(const page *p) {
    return put_chunks(p, p->step ? CHUNK_LOG : LONG_CHUNK_LOG, put_runs);
}

static void put_compressed(const page *p, size_t first, size_t count, uint16_t sizes[2]) {
    size_t plain = count * p->width, room = ZSTD_compressBound(plain);
    twi_put_u64(p->out, plain);
    uint8_t *frame = twi_put_space(p->out, room);
    if (frame) {
        size_t size =
            ZSTD_compressCCtx(p->packer, frame, room, p->items + first * p->width, plain, 1);
        if (ZSTD_isError(size)) {
            p->out->status = twi_no_memory();
            return;
        }
        p->out->bytes->size -= room - size;
        sizes[0] = (uint16_t)(sizeof(uint64_t) + size);
    }
}

/* Keeps the compressed page only if it saves a quarter. */
static bool try_compressing(page *p, void **scratch) {
    compressors *both = compressors_in(scratch);
    if (both && !both->packer) {
        both->packer = ZSTD_createCCtx();
    }
    p->packer = both ? both->packer : NULL;
    if (!p->packer) {
        return false;
    }
    put_chunks(p, CHUNK_LOG, put_compressed);
    if (p->out->bytes->size - p->start <= p->rows * p->width / 4 * 3) {
        return true;
    }
    p->out->bytes->size = p->start;
    p->detail[TWI_LANCE_FIRST_SIZE] = 0;
    return false;
}

static bool repeats_text(const twi_values *values, size_t row) {
    const uint32_t *at = values->offsets + row;
    size_t size = at[1] - at[0];
    return row > 0 && size == at[0] - at[-1] &&
           memcmp(values->items + at[0], values->items + at[-1], size) == 0;
}

/* Each run gets an entry. The dictionary is the width of an offset, where the texts start, their
 * offsets and their bytes. */
static void encode_dictionary(page *p, const twi_values *values) {
    tw_bytes parts[3] = {{0}};
    twi_writer indexes = {.bytes = &parts[0]}, ends = {.bytes = &parts[1]};
    twi_writer texts = {.bytes = &parts[2]};
    uint32_t entries = 0;
    for (size_t row = 0; row < (values->constant ? 1 : values->rows); row++) {
        if (!repeats_text(values, row)) {
            const uint32_t *at = values->offsets + row;
            twi_put(&texts, values->items + at[0], at[1] - at[0]);
            twi_put_u32(&ends, (uint32_t)parts[2].size);
            entries++;
        }
        twi_put_u32(&indexes, entries - 1);
    }
    if (indexes.status == TW_OK && ends.status == TW_OK && texts.status == TW_OK) {
        p->items = parts[0].data;
        p->width = sizeof(uint32_t);
        p->step = values->constant ? 0 : p->width;
        end_buffer(p, encode_runs(p), TWI_LANCE_SECOND_SIZE);
        twi_put_u32(p->out, 32);
        twi_put_u32(p->out, 4 * (entries + 3));
        twi_put_u32(p->out, 0);
        twi_put(p->out, parts[1].data, parts[1].size);
        twi_put(p->out, parts[2].data, parts[2].size);
        p->detail[TWI_LANCE_COUNT] = entries;
    } else {
        p->out->status = TW_NO_MEMORY;
    }
    for (size_t i = 0; i < TWI_LENGTH(parts); i++) {
        tw_bytes_free(&parts[i]);
    }
}

/* ---- Writing full-zip pages ---- */

static void encode_text(const page *p, const twi_values *values) {
    const uint32_t *offsets = values->offsets;
    for (size_t row = 0; row < p->rows; row++) {
        twi_put_u32(p->out, offsets[row + 1] - offsets[row]);
        twi_put(p->out, p->items + offsets[row], offsets[row + 1] - offsets[row]);
    }
    end_buffer(p, p->start, TWI_LANCE_FIRST_SIZE);
    for (size_t row = 0; row <= p->rows; row++) {
        twi_put_u32(p->out, (uint32_t)(offsets[row] + 4 * row));
    }
}

static void encode_list(const page *p, const twi_values *values) {
    const uint32_t *offsets = values->offsets;
    for (size_t row = 0; row < p->rows; row++) {
        if (offsets[row] == offsets[row + 1]) {
            twi_put_u8(p->out, LIST_IS_EMPTY);
        }
        for (size_t i = offsets[row]; i < offsets[row + 1]; i++) {
            twi_put_u8(p->out, i == offsets[row] ? LIST_STARTS : LIST_CONTINUES);
            twi_put(p->out, p->items + i * p->width, p->width);
        }
    }
    end_buffer(p, p->start, TWI_LANCE_FIRST_SIZE);
    size_t position = 0;
    twi_put_u32(p->out, 0);
    for (size_t row = 0; row < p->rows; row++) {
        position += twi_max(1, (offsets[row + 1] - offsets[row]) * (p->width + 1));
        twi_put_u32(p->out, (uint32_t)position);
    }
    p->detail[TWI_LANCE_COUNT] = offsets[p->rows];
}

static twi_lance_encoding encode(page *p, void **scratch, const twi_table_column *column,
                                 const twi_values *values) {
    bool has_runs = values->constant || values->runs, scalar = column->form == TW_SCALAR;
    if (column->form == TW_LIST) {
        encode_list(p, values);
        return TWI_LANCE_LIST;
    }
    if (column->kind == TW_TEXT && has_runs) {
        encode_dictionary(p, values);
        return TWI_LANCE_DICTIONARY;
    }
    if (column->kind == TW_TEXT) {
        encode_text(p, values);
        return TWI_LANCE_TEXT;
    }
    if (scalar && column->kind == TW_BOOL) {
        put_chunks(p, LONG_CHUNK_LOG, put_bits);
        return TWI_LANCE_BITS;
    }
    if (has_runs) {
        encode_runs(p);
        return TWI_LANCE_RUNS;
    }
    if (scalar && values->packed && try_compressing(p, scratch)) {
        return TWI_LANCE_ZSTD;
    }
    twi_put(p->out, p->items, p->rows * twi_cell_size(column));
    return TWI_LANCE_PLAIN;
}

tw_status twi_lance_encode(void **scratch, const twi_table_column *column, const twi_values *values,
                           twi_writer *out, uint64_t detail[4]) {
    page p = {.out = out,
              .start = out->bytes->size,
              .detail = detail,
              .items = values->items,
              .width = twi_item_size(column),
              .step = values->constant ? 0 : twi_item_size(column),
              .rows = values->rows};
    detail[TWI_LANCE_ENCODING] = encode(&p, scratch, column, values);
    return out->status;
}

/* ---- Reading ---- */

static void decode_text(twi_reader *in, size_t rows, twi_writer *items, twi_writer *offsets) {
    twi_put_u32(offsets, 0);
    for (size_t row = 0; row < rows && !in->failed; row++) {
        size_t size = twi_take_u32(in);
        const uint8_t *text = twi_take(in, size);
        twi_put(items, text, in->failed ? 0 : size);
        twi_put_u32(offsets, (uint32_t)items->bytes->size);
    }
}

static void decode_list(twi_reader *in, size_t width, twi_writer *items, twi_writer *offsets) {
    uint32_t count = 0;
    while (in->left > 0 && !in->failed) {
        uint8_t control = twi_take_u8(in);
        if (control != LIST_CONTINUES) {
            twi_put_u32(offsets, count);
        }
        if (control != LIST_IS_EMPTY) {
            const uint8_t *item = twi_take(in, width);
            twi_put(items, item, in->failed ? 0 : width);
            count++;
        }
    }
    twi_put_u32(offsets, count);
}

/* The only buffer of the next chunk. */
static twi_reader take_chunk(twi_reader *in) {
    size_t size = twi_take_u64(in) >> 16 & 0xffff;
    const uint8_t *data = twi_take(in, twi_round_up(size, 8));
    return (twi_reader){data, in->failed ? 0 : size, in->failed};
}

static void decode_bits(twi_reader *in, size_t rows, twi_writer *items) {
    for (size_t done = 0, count; done < rows && !in->failed; done += count) {
        count = twi_min(rows - done, 1 << LONG_CHUNK_LOG);
        twi_reader chunk = take_chunk(in);
        uint8_t *flags = chunk.left * 8 >= count ? twi_put_space(items, count) : NULL;
        for (size_t i = 0; flags && i < count; i++) {
            flags[i] = chunk.at[i / 8] >> i % 8 & 1;
        }
    }
}

static tw_status decode_compressed(twi_reader *in, void **scratch, twi_writer *items) {
    compressors *both = compressors_in(scratch);
    if (!both || (!both->unpacker && !(both->unpacker = ZSTD_createDCtx()))) {
        return twi_no_memory();
    }
    while (in->left > 0 && !in->failed) {
        twi_reader chunk = take_chunk(in);
        size_t plain = twi_take_u64(&chunk);
        uint8_t *space = plain <= 8 << CHUNK_LOG ? twi_put_space(items, plain) : NULL;
        in->failed =
            !space || chunk.failed ||
            ZSTD_decompressDCtx(both->unpacker, space, plain, chunk.at, chunk.left) != plain;
    }
    return TW_OK;
}

tw_status twi_lance_decode(void **scratch, const twi_table_column *column,
                           const twi_file_block *block, const uint8_t *bytes, twi_writer *items,
                           twi_writer *offsets) {
    size_t first_size = twi_min(block->detail[TWI_LANCE_FIRST_SIZE], block->size);
    size_t second = twi_min(twi_round_up(first_size, TWI_LANCE_ALIGN), block->size);
    twi_reader in = {bytes + second, block->size - second, false};
    switch (block->detail[TWI_LANCE_ENCODING]) {
    case TWI_LANCE_PLAIN:
        twi_put(items, bytes, block->size);
        break;
    case TWI_LANCE_TEXT:
        in = (twi_reader){bytes, first_size, false};
        decode_text(&in, block->rows, items, offsets);
        break;
    case TWI_LANCE_LIST:
        in = (twi_reader){bytes, first_size, false};
        decode_list(&in, twi_item_size(column), items, offsets);
        break;
    case TWI_LANCE_BITS:
        decode_bits(&in, block->rows, items);
        break;
    case TWI_LANCE_ZSTD:
        TW_TRY(decode_compressed(&in, scratch, items));
        break;
    default:
        in.failed = true;
    }
    TW_TRY(items->status);
    TW_TRY(offsets->status);
    return in.failed ? tw_fail(TW_CORRUPT, "a page of %s makes no sense", column->name) : TW_OK;
}
