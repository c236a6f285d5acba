#include "store/lance/chunks.h"

void twi_lance_end_first(const twi_lance_page *page) {
    page->detail[TWI_LANCE_FIRST_SIZE] = page->out->bytes->size - page->start;
    twi_lance_pad(page->out, page->start, TWI_LANCE_ALIGN);
}

void twi_lance_end_second(const twi_lance_page *page) {
    size_t first = twi_round_up(page->detail[TWI_LANCE_FIRST_SIZE], TWI_LANCE_ALIGN);
    page->detail[TWI_LANCE_SECOND_SIZE] = page->out->bytes->size - page->start - first;
    twi_lance_pad(page->out, page->start, TWI_LANCE_ALIGN);
}

void twi_lance_take_back(const twi_lance_page *page) {
    page->out->bytes->size = page->start;
    page->detail[TWI_LANCE_FIRST_SIZE] = page->detail[TWI_LANCE_SECOND_SIZE] = 0;
    page->detail[TWI_LANCE_COUNT] = 0;
}

static bool put_chunk(const twi_lance_page *page, size_t first, size_t count,
                      twi_chunk_writer *put) {
    size_t start = page->out->bytes->size;
    uint16_t header[TWI_LANCE_CHUNK_HEADER / 2] = {0};
    twi_put(page->out, header, sizeof header);
    bool is_put = put(page, first, count, &header[1]);
    twi_lance_pad(page->out, start, 8);
    if (!is_put || page->out->status != TW_OK) {
        twi_lance_take_back(page);
        return false;
    }
    memcpy(page->out->bytes->data + start, header, sizeof header);
    return true;
}

bool twi_lance_put_chunks(const twi_lance_page *page, unsigned log, twi_chunk_writer *put) {
    size_t each = (size_t)1 << log, count = (page->rows + each - 1) / each;
    tw_bytes *bytes = page->out->bytes;
    twi_put_space(page->out, 2 * count);
    twi_lance_end_first(page);
    for (size_t i = 0; i < count; i++) {
        size_t start = bytes->size;
        if (!put_chunk(page, i * each, twi_min(each, page->rows - i * each), put)) {
            return false;
        }
        uint16_t word = twi_lance_chunk_word(bytes->size - start, i + 1 < count ? log : 0);
        memcpy(bytes->data + page->start + 2 * i, &word, sizeof word);
    }
    return true;
}

bool twi_lance_put_bare(const twi_lance_page *page, twi_chunk_writer *put) {
    bool is_put = put_chunk(page, 0, page->rows, put);
    twi_lance_pad(page->out, page->start, TWI_LANCE_ALIGN);
    return is_put;
}

void twi_lance_fill_bits(const twi_lance_page *page, size_t first, size_t count, uint8_t *bits) {
    memset(bits, page->step == 0 && page->items[0] ? 0xff : 0, (count + 7) / 8);
    for (size_t i = 0; page->step != 0 && i < count; i++) {
        bits[i / 8] |= (uint8_t)((page->items[first + i] != 0) << i % 8);
    }
}

void twi_lance_put_dictionary(twi_writer *out, const twi_lance_page *page, const uint32_t *rows,
                              size_t count) {
    const uint32_t *offsets = page->offsets;
    twi_put_u32(out, 32);
    twi_put_u32(out, (uint32_t)(4 * (count + 3)));
    twi_put_u32(out, 0);
    uint32_t end = 0;
    for (size_t i = 0; i < count; i++) {
        end += offsets[rows[i] + 1] - offsets[rows[i]];
        twi_put_u32(out, end);
    }
    for (size_t i = 0; end > 0 && i < count; i++) {
        twi_put(out, page->items + offsets[rows[i]], offsets[rows[i] + 1] - offsets[rows[i]]);
    }
}

void twi_lance_take_chunk(twi_reader *in, twi_reader buffers[2]) {
    uint64_t header = twi_take_u64(in);
    for (int i = 0; i < 2; i++) {
        size_t size = header >> 16 * (i + 1) & 0xffff;
        const uint8_t *data = twi_take(in, twi_round_up(size, 8));
        buffers[i] = (twi_reader){data, in->failed ? 0 : size, in->failed};
    }
}
