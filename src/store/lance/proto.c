#include "store/lance/proto.h"

enum { VARINT = 0, FIXED64 = 1, SIZED = 2, FIXED32 = 5 };

void twi_proto_number(twi_writer *writer, uint32_t field, uint64_t number) {
    twi_put_varint(writer, field << 3 | VARINT);
    twi_put_varint(writer, number);
}

void twi_proto_bytes(twi_writer *writer, uint32_t field, const void *data, size_t size) {
    twi_put_varint(writer, field << 3 | SIZED);
    twi_put_sized(writer, data, size);
}

void twi_proto_text(twi_writer *writer, uint32_t field, const char *text) {
    twi_proto_bytes(writer, field, text, strlen(text));
}

void twi_proto_pair(twi_writer *writer, uint32_t field, const char *first, const char *second) {
    size_t message = twi_proto_open(writer, field);
    twi_proto_text(writer, 1, first);
    twi_proto_text(writer, 2, second);
    twi_proto_close(writer, message);
}

/* One byte is kept for the length, and the rare longer message is moved to make room. */
size_t twi_proto_open(twi_writer *writer, uint32_t field) {
    twi_put_varint(writer, field << 3 | SIZED);
    twi_put_u8(writer, 0);
    return writer->bytes->size;
}

void twi_proto_close(twi_writer *writer, size_t start) {
    size_t size = writer->bytes->size - start, extra = 0;
    while (size >> 7 * (extra + 1) != 0) {
        extra++;
    }
    if (writer->status != TW_OK || (extra > 0 && !twi_put_space(writer, extra))) {
        return;
    }
    uint8_t *length = writer->bytes->data + start - 1;
    if (extra > 0) {
        memmove(length + 1 + extra, length + 1, size);
    }
    for (size_t i = 0; i <= extra; i++) {
        length[i] = (uint8_t)((size >> 7 * i & 0x7f) | (i < extra ? 0x80 : 0));
    }
}

twi_reader twi_proto_find(twi_reader message, uint32_t field) {
    while (message.left > 0 && !message.failed) {
        uint64_t key = twi_take_varint(&message);
        if ((key & 7) == SIZED) {
            twi_reader found = {0};
            found.at = twi_take_sized(&message, &found.left);
            if (key >> 3 == field && !message.failed) {
                return found;
            }
        } else if ((key & 7) == VARINT) {
            twi_take_varint(&message);
        } else {
            twi_take(&message, (key & 7) == FIXED64 ? 8 : 4);
        }
    }
    return (twi_reader){.failed = true};
}
