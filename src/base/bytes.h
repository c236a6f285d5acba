/* Writing and reading little-endian bytes. Both sides remember their first failure and then do
 * nothing, so a run of calls needs one check at its end. */
#ifndef TWI_BASE_BYTES_H
#define TWI_BASE_BYTES_H

#include "base/memory.h"

/* Start from {.bytes = &bytes}. */
typedef struct twi_writer {
    tw_bytes *bytes;
    tw_status status;
} twi_writer;

/* Appends `size` bytes for the caller to fill; NULL after a failure. */
uint8_t *twi_put_space(twi_writer *writer, size_t size);
void twi_put(twi_writer *writer, const void *data, size_t size);
void twi_put_u16(twi_writer *writer, uint16_t value);
void twi_put_u32(twi_writer *writer, uint32_t value);
void twi_put_u64(twi_writer *writer, uint64_t value);

static inline void twi_put_u8(twi_writer *writer, uint8_t value) {
    tw_bytes *bytes = writer->bytes;
    if (TWI_LIKELY(writer->status == TW_OK && bytes->size < bytes->capacity)) {
        bytes->data[bytes->size++] = value;
    } else {
        twi_put(writer, &value, sizeof value);
    }
}

static inline void twi_put_literal(twi_writer *writer, const char *text) {
    twi_put(writer, text, strlen(text));
}

/* Seven bits a byte, lowest first; signed values in zigzag form. */
void twi_put_varint(twi_writer *writer, uint64_t value);
void twi_put_zigzag(twi_writer *writer, int64_t value);

/* A varint length, then the bytes. */
void twi_put_sized(twi_writer *writer, const void *data, size_t size);

/* Text. A terminator follows it in memory but is not counted, so `data` reads as a C string. */
void twi_print(twi_writer *writer, const char *format, ...) TW_PRINTF(2, 3);

/* Drops what `bytes` held, and gives `size` bytes for the caller to fill; NULL without memory. */
static inline uint8_t *twi_refill(tw_bytes *bytes, size_t size) {
    bytes->size = 0;
    return twi_put_space(&(twi_writer){.bytes = bytes}, size);
}

/* Appends `count` copies of a byte. Afterwards `data` is not NULL, even if that was none. */
tw_status twi_append_copies(tw_bytes *bytes, int byte, size_t count);

/* Removes the first `size` bytes. */
void twi_drop_front(tw_bytes *bytes, size_t size);

typedef struct twi_reader {
    const uint8_t *at;
    size_t left;
    bool failed; /* a read went past the end; it and all later ones give zeros */
} twi_reader;

/* Consumes `size` bytes and points at them; NULL after a failure. */
const uint8_t *twi_take(twi_reader *reader, size_t size);
uint8_t twi_take_u8(twi_reader *reader);
uint16_t twi_take_u16(twi_reader *reader);
uint32_t twi_take_u32(twi_reader *reader);
uint64_t twi_take_u64(twi_reader *reader);
uint64_t twi_take_varint(twi_reader *reader);
int64_t twi_take_zigzag(twi_reader *reader);
const uint8_t *twi_take_sized(twi_reader *reader, size_t *size);

/* A varint that must not exceed `most`. */
size_t twi_take_count(twi_reader *reader, size_t most);

#endif
