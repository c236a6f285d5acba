#include "base/bytes.h"

#include <stdarg.h>
#include <stdio.h>

enum { LONGEST_VARINT = 10 };

tw_status tw_bytes_append(tw_bytes *bytes, const void *data, size_t size) {
    twi_writer writer = {.bytes = bytes};
    twi_put(&writer, data, size);
    return writer.status;
}

tw_status twi_append_copies(tw_bytes *bytes, int byte, size_t count) {
    uint8_t *space = twi_put_space(&(twi_writer){.bytes = bytes}, count);
    if (!space) {
        return TW_NO_MEMORY;
    }
    memset(space, byte, count);
    return TW_OK;
}

void tw_bytes_free(tw_bytes *bytes) {
    twi_free(bytes->allocator, bytes->data, bytes->capacity);
    *bytes = (tw_bytes){.allocator = bytes->allocator};
}

void twi_drop_front(tw_bytes *bytes, size_t size) {
    if (size > 0) {
        bytes->size -= size;
        memmove(bytes->data, bytes->data + size, bytes->size);
    }
}

uint8_t *twi_put_space(twi_writer *writer, size_t size) {
    tw_bytes *bytes = writer->bytes;
    if (writer->status == TW_OK && (size > bytes->capacity - bytes->size || !bytes->data)) {
        writer->status =
            twi_grow(bytes->allocator, &bytes->data, &bytes->capacity, bytes->size, size, 1);
    }
    if (writer->status != TW_OK) {
        return NULL;
    }
    bytes->size += size;
    return bytes->data + bytes->size - size;
}

void twi_put(twi_writer *writer, const void *data, size_t size) {
    uint8_t *space = size > 0 ? twi_put_space(writer, size) : NULL;
    if (space) {
        memcpy(space, data, size);
    }
}

void twi_put_u16(twi_writer *writer, uint16_t value) {
    twi_put(writer, &value, sizeof value);
}

void twi_put_u32(twi_writer *writer, uint32_t value) {
    twi_put(writer, &value, sizeof value);
}

void twi_put_u64(twi_writer *writer, uint64_t value) {
    twi_put(writer, &value, sizeof value);
}

void twi_put_varint(twi_writer *writer, uint64_t value) {
    uint8_t bytes[LONGEST_VARINT];
    size_t size = 0;
    for (; value > 0x7f; value >>= 7) {
        bytes[size++] = (uint8_t)(value | 0x80);
    }
    bytes[size++] = (uint8_t)value;
    twi_put(writer, bytes, size);
}

void twi_put_zigzag(twi_writer *writer, int64_t value) {
    twi_put_varint(writer, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

void twi_put_sized(twi_writer *writer, const void *data, size_t size) {
    twi_put_varint(writer, size);
    twi_put(writer, data, size);
}

void twi_print(twi_writer *writer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    size_t size = (length > 0 ? (size_t)length : 0) + 1;
    uint8_t *space = twi_put_space(writer, size);
    if (space) {
        va_start(arguments, format);
        vsnprintf((char *)space, size, format, arguments);
        va_end(arguments);
        writer->bytes->size--;
    }
}

const uint8_t *twi_take(twi_reader *reader, size_t size) {
    if (reader->failed || size > reader->left || !reader->at) {
        reader->failed = true;
        return NULL;
    }
    reader->at += size;
    reader->left -= size;
    return reader->at - size;
}

static uint64_t take_fixed(twi_reader *reader, size_t size) {
    uint64_t value = 0;
    const uint8_t *bytes = twi_take(reader, size);
    if (bytes) {
        memcpy(&value, bytes, size);
    }
    return value;
}

uint8_t twi_take_u8(twi_reader *reader) {
    return (uint8_t)take_fixed(reader, 1);
}

uint16_t twi_take_u16(twi_reader *reader) {
    return (uint16_t)take_fixed(reader, 2);
}

uint32_t twi_take_u32(twi_reader *reader) {
    return (uint32_t)take_fixed(reader, 4);
}

uint64_t twi_take_u64(twi_reader *reader) {
    return take_fixed(reader, 8);
}

uint64_t twi_take_varint(twi_reader *reader) {
    uint64_t value = 0;
    for (unsigned i = 0; i < LONGEST_VARINT; i++) {
        uint8_t byte = twi_take_u8(reader);
        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            return reader->failed ? 0 : value;
        }
    }
    reader->failed = true;
    return 0;
}

int64_t twi_take_zigzag(twi_reader *reader) {
    uint64_t value = twi_take_varint(reader);
    return (int64_t)(value >> 1 ^ (value & 1 ? UINT64_MAX : 0));
}

size_t twi_take_count(twi_reader *reader, size_t most) {
    uint64_t count = twi_take_varint(reader);
    reader->failed |= count > most;
    return reader->failed ? 0 : (size_t)count;
}

const uint8_t *twi_take_sized(twi_reader *reader, size_t *size) {
    *size = twi_take_count(reader, reader->left);
    const uint8_t *bytes = twi_take(reader, *size);
    if (!bytes) {
        *size = 0;
    }
    return bytes;
}
