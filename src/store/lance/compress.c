/* Which way pays depends on the values. Integers are split into a plane for each of their bytes, as
 * the high ones hardly vary. Floats repeat whole or not at all, and most are noise that is not
 * worth the time to try. Many small ticks repeat each other, so their integers are tried both ways.
 */
#include "store/lance/compress.h"

#include "base/hash.h"
#include "format/noise.h"

enum {
    LEVEL = 1,
    FEWEST_BYTES = 128, /* as a block takes 64 at least, and another 64 in the footer */
    MOST_FRAME = TWI_LANCE_CHUNK_BYTES - TWI_LANCE_CHUNK_HEADER - sizeof(uint64_t),
    ROWS_PER_ENTRY = 2 /* at least, in a dictionary that is worth having */
};

twi_lance_coder *twi_lance_coder_in(void **scratch) {
    if (!*scratch) {
        *scratch = twi_alloc_zeroed(NULL, sizeof(twi_lance_coder));
    }
    return *scratch;
}

void twi_lance_free_scratch(void *scratch) {
    twi_lance_coder *coder = scratch;
    ZSTD_freeCCtx(coder->packer);
    ZSTD_freeDCtx(coder->unpacker);
    tw_bytes_free(&coder->plain);
    tw_bytes_free(&coder->other);
    tw_bytes_free(&coder->codes);
    twi_map_free(&coder->entries);
    TWI_ARRAY_FREE(NULL, &coder->first_rows);
    twi_free(NULL, coder, sizeof *coder);
}

/* ---- Buffers ---- */

/* Each plane ends a block of the frame, and so gets a Huffman code of its own. */
static size_t compress_planes(ZSTD_CCtx *packer, ZSTD_outBuffer frame, twi_reader plain,
                              size_t planes) {
    ZSTD_CCtx_reset(packer, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(packer, plain.left);
    for (size_t i = 0, size = plain.left / planes; i < planes; i++) {
        ZSTD_inBuffer plane = {plain.at + i * size, size, 0};
        size_t left = ZSTD_compressStream2(packer, &frame, &plane,
                                           i + 1 < planes ? ZSTD_e_flush : ZSTD_e_end);
        if (ZSTD_isError(left)) {
            return left;
        }
    }
    return frame.pos;
}

/* Gives the frame's size. */
static size_t put_buffer(twi_lance_coder *coder, twi_writer *out, twi_reader plain, size_t planes) {
    size_t room = planes * ZSTD_compressBound(plain.left / planes);
    twi_put_u64(out, plain.left);
    uint8_t *frame = twi_put_space(out, room);
    if (!frame) {
        return 0;
    }
    size_t size =
        planes > 1 ? compress_planes(coder->packer, (ZSTD_outBuffer){frame, room, 0}, plain, planes)
                   : ZSTD_compressCCtx(coder->packer, frame, room, plain.at, plain.left, LEVEL);
    if (ZSTD_isError(size)) {
        out->status = twi_no_memory();
        return 0;
    }
    out->bytes->size -= room - size;
    return size;
}

tw_status twi_lance_expand(twi_lance_coder *coder, twi_reader *buffer, tw_bytes *plain) {
    uint64_t size = twi_take_u64(buffer);
    plain->size = 0;
    buffer->failed |= size == 0 || size > TWI_LANCE_MOST_PLAIN;
    if (buffer->failed) {
        return TW_OK;
    }
    if (!coder->unpacker) {
        coder->unpacker = ZSTD_createDCtx();
    }
    uint8_t *space = twi_refill(plain, size);
    if (!coder->unpacker || !space) {
        return twi_no_memory();
    }
    buffer->failed =
        ZSTD_decompressDCtx(coder->unpacker, space, size, buffer->at, buffer->left) != size;
    return TW_OK;
}

/* ---- What a chunk holds ---- */

/* Each `width` is a constant to the compiler, which can then use vectors. */
static inline void split_of_width(const uint8_t *restrict items, size_t count, size_t width,
                                  uint8_t *restrict planes) {
    for (size_t byte = 0; byte < width; byte++) {
        for (size_t i = 0; i < count; i++) {
            planes[byte * count + i] = items[i * width + byte];
        }
    }
}

static void split(const uint8_t *items, size_t count, size_t width, uint8_t *planes) {
    if (width == 4) {
        split_of_width(items, count, 4, planes);
    } else {
        split_of_width(items, count, 8, planes);
    }
}

/* Where each text starts and the last ends, counted from the start of the chunk; and the texts. */
static void fill_text(const twi_lance_page *page, size_t first, size_t count, tw_bytes *plain) {
    const uint32_t *offsets = page->offsets + first;
    uint32_t head = (uint32_t)(4 * (count + 1)), size = offsets[count] - offsets[0];
    for (size_t i = 0; i <= count; i++) {
        memcpy(plain->data + 4 * i, &(uint32_t){offsets[i] - offsets[0] + head}, 4);
    }
    if (size > 0) {
        memcpy(plain->data + head, page->items + offsets[0], size);
    }
    memset(plain->data + head + size, 0, plain->size - head - size);
}

static size_t plain_size(const twi_lance_page *page, twi_lance_encoding encoding, size_t first,
                         size_t count) {
    if (encoding == TWI_LANCE_ZSTD_TEXT) {
        return twi_round_up(4 * (count + 1) + page->offsets[first + count] - page->offsets[first],
                            8);
    }
    return encoding == TWI_LANCE_ZSTD_BITS ? (count + 7) / 8 : count * page->width;
}

/* ---- Pages ---- */

typedef struct attempt {
    twi_lance_coder *coder;
    twi_lance_encoding encoding;
    size_t excess; /* how many times too large the chunk that failed was; 0 if it did not shrink */
} attempt;

static bool put_compressed(const twi_lance_page *page, size_t first, size_t count,
                           uint16_t sizes[2]) {
    attempt *a = page->user;
    tw_bytes *room = &a->coder->plain;
    twi_reader plain = {NULL, plain_size(page, a->encoding, first, count), false};
    if (plain.left > TWI_LANCE_MOST_PLAIN) {
        a->excess = plain.left / TWI_LANCE_MOST_PLAIN + 1;
        return false;
    }
    if (!(plain.at = twi_refill(room, plain.left))) {
        page->out->status = TW_NO_MEMORY;
        return false;
    }
    if (a->encoding == TWI_LANCE_SPLIT) {
        split(page->items + first * page->width, count, page->width, room->data);
    } else if (a->encoding == TWI_LANCE_ZSTD_TEXT) {
        fill_text(page, first, count, room);
    } else if (a->encoding == TWI_LANCE_ZSTD_BITS) {
        twi_lance_fill_bits(page, first, count, room->data);
    } else {
        plain.at = page->items + first * page->width;
    }
    size_t planes = a->encoding == TWI_LANCE_SPLIT ? page->width : 1;
    size_t size = put_buffer(a->coder, page->out, plain, planes);
    sizes[0] = (uint16_t)(sizeof(uint64_t) + size);
    a->excess = size < plain.left - plain.left / 8 ? size / MOST_FRAME + 1 : 0;
    return size <= MOST_FRAME;
}

/* In chunks as long as fit, since zstd finds repeats only within one. */
static bool put_page(twi_lance_coder *coder, twi_lance_page *page, twi_lance_encoding encoding) {
    attempt a = {coder, encoding, 0};
    page->user = &a;
    page->detail[TWI_LANCE_ENCODING] = encoding;
    unsigned log = 1;
    while (log < TWI_LANCE_LONGEST_LOG && (size_t)1 << log < page->rows) {
        log++;
    }
    bool is_put = page->rows <= (size_t)1 << log && encoding != TWI_LANCE_CODES
                      ? twi_lance_put_bare(page, put_compressed)
                      : twi_lance_put_chunks(page, log, put_compressed);
    while (!is_put && a.excess > 1 && log > 1 && page->out->status == TW_OK) {
        for (size_t parts = 1; parts < a.excess && log > 1; parts *= 2) {
            log--;
        }
        is_put = twi_lance_put_chunks(page, log, put_compressed);
    }
    page->user = NULL;
    return is_put;
}

static size_t size_of(const twi_lance_page *page) {
    return page->out->bytes->size - page->start;
}

static bool keep_if_below(const twi_lance_page *page, size_t limit) {
    if (size_of(page) >= limit) {
        twi_lance_take_back(page);
    }
    return size_of(page) > 0;
}

/* Writes another page after the one that is there, and keeps the smaller. */
static void try_to_better(twi_lance_coder *coder, twi_lance_page *page,
                          twi_lance_encoding encoding) {
    tw_bytes *bytes = page->out->bytes;
    uint64_t detail[4] = {0};
    twi_lance_page rival = *page;
    rival.start = bytes->size;
    rival.detail = detail;
    size_t size = size_of(page);
    if (put_page(coder, &rival, encoding) && keep_if_below(&rival, size)) {
        memmove(bytes->data + page->start, bytes->data + rival.start, size_of(&rival));
        bytes->size -= size;
        memcpy(page->detail, detail, sizeof detail);
    }
}

/* ---- Dictionaries ---- */

static twi_reader text_at(const twi_lance_page *page, size_t row) {
    size_t size = page->offsets[row + 1] - page->offsets[row];
    return (twi_reader){size ? page->items + page->offsets[row] : (const uint8_t *)"", size, false};
}

/* False if the dictionary is full, or two texts have one hash. */
static bool find_code(twi_lance_coder *coder, const twi_lance_page *page, size_t row,
                      uint16_t *code) {
    twi_reader text = text_at(page, row);
    twi_map_entry *entry = twi_map_insert(&coder->entries, twi_hash(text.at, text.left) | 1);
    if (!entry || TWI_RESERVE(NULL, &coder->first_rows, 1) != TW_OK) {
        page->out->status = TW_NO_MEMORY;
        return false;
    }
    if (entry->number == 0) {
        coder->first_rows.items[coder->first_rows.count++] = (uint32_t)row;
        entry->number = coder->first_rows.count;
    }
    *code = (uint16_t)(entry->number - 1);
    twi_reader known = text_at(page, coder->first_rows.items[*code]);
    return coder->first_rows.count <= twi_min(page->rows / ROWS_PER_ENTRY, UINT16_MAX) &&
           known.left == text.left && memcmp(known.at, text.at, text.left) == 0;
}

static bool make_codes(twi_lance_coder *coder, const twi_lance_page *page, size_t *width) {
    twi_map_clear(&coder->entries);
    coder->first_rows.count = 0;
    uint8_t *codes = twi_refill(&coder->codes, 2 * page->rows);
    if (!codes) {
        page->out->status = TW_NO_MEMORY;
        return false;
    }
    for (size_t row = 0; row < page->rows; row++) {
        uint16_t code = 0;
        if (!find_code(coder, page, row, &code)) {
            return false;
        }
        memcpy(codes + 2 * row, &code, 2);
    }
    *width = coder->first_rows.count <= TWI_LANCE_BYTE_CODES ? 1 : 2;
    for (size_t row = 0; *width == 1 && row < page->rows; row++) {
        codes[row] = codes[2 * row];
    }
    return true;
}

static bool put_coded(twi_lance_coder *coder, const twi_lance_page *page) {
    twi_lance_page codes = *page;
    if (!make_codes(coder, page, &codes.width)) {
        return false;
    }
    coder->other.size = 0;
    twi_writer dictionary = {.bytes = &coder->other};
    twi_lance_put_dictionary(&dictionary, page, coder->first_rows.items, coder->first_rows.count);
    codes.items = coder->codes.data;
    if (dictionary.status != TW_OK) {
        page->out->status = dictionary.status;
        return false;
    }
    if (coder->other.size > TWI_LANCE_MOST_PLAIN || !put_page(coder, &codes, TWI_LANCE_CODES)) {
        return false;
    }
    twi_lance_end_second(page);
    put_buffer(coder, page->out, (twi_reader){coder->other.data, coder->other.size, false}, 1);
    page->detail[TWI_LANCE_COUNT] = coder->first_rows.count;
    return true;
}

/* ---- Choosing ---- */

static bool compress_text(twi_lance_coder *coder, twi_lance_page *page) {
    if (!put_coded(coder, page)) {
        return put_page(coder, page, TWI_LANCE_ZSTD_TEXT);
    }
    if (page->detail[TWI_LANCE_COUNT] > TWI_LANCE_BYTE_CODES) {
        try_to_better(coder, page, TWI_LANCE_ZSTD_TEXT);
    }
    return true;
}

static bool compress_numbers(twi_lance_coder *coder, const twi_table_column *column, bool is_packed,
                             twi_lance_page *page) {
    if (!is_packed && twi_looks_like_noise(page->items, page->rows * page->width)) {
        return false;
    }
    bool is_float = column->kind == TW_F32 || column->kind == TW_F64;
    if (is_float || column->form != TW_SCALAR || page->width < 4) {
        return put_page(coder, page, TWI_LANCE_ZSTD);
    }
    bool is_put = put_page(coder, page, TWI_LANCE_SPLIT);
    if (is_put && is_packed) {
        try_to_better(coder, page, TWI_LANCE_ZSTD);
    }
    return is_put;
}

bool twi_lance_try_compressing(twi_lance_coder *coder, const twi_table_column *column,
                               const twi_values *values, twi_lance_page *page) {
    bool is_text = column->kind == TW_TEXT;
    bool is_bits = column->kind == TW_BOOL && column->form == TW_SCALAR;
    size_t plain =
        is_text ? 8 * page->rows + page->offsets[page->rows]
                : plain_size(page, is_bits ? TWI_LANCE_ZSTD_BITS : TWI_LANCE_ZSTD, 0, page->rows);
    if (plain < FEWEST_BYTES) {
        return false;
    }
    if (!coder->packer && !(coder->packer = ZSTD_createCCtx())) {
        page->out->status = twi_no_memory();
        return false;
    }
    bool is_put = is_text   ? compress_text(coder, page)
                  : is_bits ? put_page(coder, page, TWI_LANCE_ZSTD_BITS)
                            : compress_numbers(coder, column, values->packed, page);
    return is_put && keep_if_below(page, plain - plain / 8);
}
