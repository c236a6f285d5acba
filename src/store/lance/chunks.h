/* Mini-block pages, which hold their values in chunks of at most 32 KiB.
 *
 * The first buffer has a u16 for each chunk, (bytes / 8 - 1) << 4 | log2(values), with 0 for the
 * last one's logarithm. The second has the chunks. A chunk is a u16 zero, a u16 size for each of
 * its buffers, and the buffers, each padded to 8.
 *
 * A *bare* block is one chunk, padded to 64, and nothing else. The footer supplies its first
 * buffer, and so can make one page of many such blocks that lie side by side. */
#ifndef TWI_STORE_LANCE_CHUNKS_H
#define TWI_STORE_LANCE_CHUNKS_H

#include "store/lance/lance.h"

enum {
    TWI_LANCE_CHUNK_BYTES = 32 << 10,
    TWI_LANCE_CHUNK_HEADER = 8,
    TWI_LANCE_LONGEST_LOG = 15 /* of a chunk's values */
};

/* A block that is being appended to `out`. */
typedef struct twi_lance_page {
    twi_writer *out;
    size_t start;
    uint64_t *detail;
    const uint8_t *items;
    const uint32_t *offsets; /* of text or lists */
    size_t width;            /* of a row, or of an item if there are offsets */
    size_t step;             /* between rows: 0 for a constant */
    size_t rows;
    void *user; /* for the chunk writer */
} twi_lance_page;

/* Appends a chunk's buffers, the first unpadded if it is the only one, and gives their sizes. False
 * if it gives up. */
typedef bool twi_chunk_writer(const twi_lance_page *page, size_t first, size_t count,
                              uint16_t sizes[2]);

/* Both write the whole page, in chunks of 2^log rows or as a bare block. If the writer gives up,
 * they are false and leave nothing. */
bool twi_lance_put_chunks(const twi_lance_page *page, unsigned log, twi_chunk_writer *put);
bool twi_lance_put_bare(const twi_lance_page *page, twi_chunk_writer *put);

/* Both note the size of the buffer that has just been written, and pad it. */
void twi_lance_end_first(const twi_lance_page *page);
void twi_lance_end_second(const twi_lance_page *page);

void twi_lance_take_back(const twi_lance_page *page);

/* Fills (count + 7) / 8 bytes with a bit for each row. */
void twi_lance_fill_bits(const twi_lance_page *page, size_t first, size_t count, uint8_t *bits);

/* A dictionary of those rows' texts: the bits in an offset, where the texts start, their offsets
 * and their bytes. */
void twi_lance_put_dictionary(twi_writer *out, const twi_lance_page *page, const uint32_t *rows,
                              size_t count);

static inline uint16_t twi_lance_chunk_word(size_t bytes, unsigned log) {
    return (uint16_t)((bytes / 8 - 1) << 4 | log);
}

static inline bool twi_lance_is_bare(const twi_file_block *block) {
    return block->detail[TWI_LANCE_ENCODING] >= TWI_LANCE_ZSTD &&
           block->detail[TWI_LANCE_FIRST_SIZE] == 0;
}

/* The buffers of the next chunk; the second may be empty. */
void twi_lance_take_chunk(twi_reader *in, twi_reader buffers[2]);

#endif
