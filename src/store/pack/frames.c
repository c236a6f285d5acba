#include "store/pack/frames.h"

#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "format/encoding.h"
#include "store/index.h"
#include "tickwood/interrupt.h"

/* A transfer that takes the pack for text spoils the first byte or the line end. */
static const uint8_t magic[8] = {0x89, 'T', 'W', 'P', 'K', '\r', '\n', 0};

enum {
    CHECKSUM_SIZE = sizeof(uint64_t),
    HEADER_SIZE = sizeof magic + sizeof(uint32_t) + CHECKSUM_SIZE,
    SIZES_SIZE = 2 * sizeof(uint32_t),
    MOST_COMPRESSED = ZSTD_COMPRESSBOUND(TWI_FRAME_CONTENT),
    WINDOW_BITS = 23,
    LEVEL = 3
};

static size_t padded_size(size_t compressed, size_t content) {
    return twi_max(compressed, content / TWI_FRAME_RATIO);
}

static uint64_t last_checksum(const tw_bytes *bytes) {
    return twi_take_u64(&(twi_reader){bytes->data + bytes->size - CHECKSUM_SIZE, CHECKSUM_SIZE, 0});
}

/* ---- Writing ---- */

static tw_status end_with_checksum(twi_frame_writer *writer, twi_writer *out) {
    twi_put_checksum(out, writer->checksum);
    TW_TRY(out->status);
    writer->checksum = last_checksum(out->bytes);
    return TW_OK;
}

tw_status twi_put_pack_header(twi_frame_writer *writer, tw_bytes *out) {
    writer->compressor = ZSTD_createCCtx();
    if (!writer->compressor) {
        return twi_no_memory();
    }
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_windowLog, WINDOW_BITS);
    twi_writer header = {.bytes = out};
    out->size = 0;
    twi_put(&header, magic, sizeof magic);
    twi_put_u32(&header, TW_PACK_VERSION);
    return end_with_checksum(writer, &header);
}

tw_status twi_put_frame(twi_frame_writer *writer, const void *content, size_t size, tw_bytes *out) {
    uint8_t *room = twi_refill(out, SIZES_SIZE + MOST_COMPRESSED);
    if (!room) {
        return TW_NO_MEMORY;
    }
    ZSTD_inBuffer from = {content, size, 0};
    ZSTD_outBuffer to = {room + SIZES_SIZE, MOST_COMPRESSED, 0};
    if (ZSTD_compressStream2(writer->compressor, &to, &from, ZSTD_e_flush) != 0) {
        return twi_no_memory(); /* as there is room for any outcome */
    }
    size_t padded = padded_size(to.pos, size);
    memset(room + SIZES_SIZE + to.pos, 0, padded - to.pos);
    twi_writer frame = {.bytes = out};
    out->size = 0;
    twi_put_u32(&frame, (uint32_t)to.pos);
    twi_put_u32(&frame, (uint32_t)size);
    out->size += padded;
    return end_with_checksum(writer, &frame);
}

void twi_free_frame_writer(twi_frame_writer *writer) {
    ZSTD_freeCCtx(writer->compressor);
}

/* ---- Reading ---- */

/* Appends to the frame, and fewer than `size` bytes only at the end of the input. */
static tw_status read_at_most(twi_frame_reader *reader, size_t size) {
    uint8_t *room = twi_put_space(&(twi_writer){.bytes = &reader->frame}, size);
    if (!room) {
        return TW_NO_MEMORY;
    }
    size_t done = 0;
    for (size_t got = 1; done < size && got > 0; done += got) {
        got = 0;
        TW_TRY(reader->read(room + done, size - done, &got, reader->user));
    }
    reader->frame.size -= size - done;
    return TW_OK;
}

static tw_status fill_frame(twi_frame_reader *reader, size_t size) {
    TW_TRY(read_at_most(reader, size - reader->frame.size));
    if (reader->frame.size < size) {
        return tw_fail(TW_CORRUPT,
                       "the pack is cut short or damaged: it ends after %" PRIu64 " bytes",
                       reader->offset + reader->frame.size);
    }
    return TW_OK;
}

static tw_status damaged_frame(const twi_frame_reader *reader) {
    return tw_fail(TW_CORRUPT, "the pack is damaged in the frame at byte %" PRIu64, reader->offset);
}

static tw_status check_frame(twi_frame_reader *reader) {
    twi_reader whole = {reader->frame.data, reader->frame.size, false};
    if (!twi_take_checksum(&whole, reader->checksum)) {
        return damaged_frame(reader);
    }
    reader->checksum = last_checksum(&reader->frame);
    return TW_OK;
}

tw_status twi_take_pack_header(twi_frame_reader *reader) {
    TW_TRY(read_at_most(reader, sizeof magic));
    if (reader->frame.size == 0) {
        return tw_fail(TW_CORRUPT, "the pack is empty");
    }
    const char *kind = twi_other_kind_of_file(reader->frame.data, reader->frame.size);
    if (kind) {
        return tw_fail(TW_CORRUPT, "this is not a pack of a world, but is %s", kind);
    }
    if (memcmp(reader->frame.data, magic, reader->frame.size) != 0) {
        return tw_fail(TW_CORRUPT, "this is not a pack of a world, or its first bytes are damaged");
    }
    TW_TRY(fill_frame(reader, HEADER_SIZE));
    TW_TRY(check_frame(reader));
    uint32_t version =
        twi_take_u32(&(twi_reader){reader->frame.data + sizeof magic, sizeof version, false});
    if (version != TW_PACK_VERSION) {
        return tw_fail(TW_UNSUPPORTED,
                       "the pack has format version %" PRIu32 ", and Tickwood " TW_VERSION
                       " reads version %d: use a newer Tickwood",
                       version, TW_PACK_VERSION);
    }
    reader->offset = HEADER_SIZE;
    reader->decompressor = ZSTD_createDCtx();
    if (!reader->decompressor) {
        return twi_no_memory();
    }
    ZSTD_DCtx_setParameter(reader->decompressor, ZSTD_d_windowLogMax, WINDOW_BITS);
    return TW_OK;
}

/* There is room for one byte too many, so that a frame which holds more than it says is seen. */
static tw_status decompress(twi_frame_reader *reader, size_t compressed, size_t size) {
    ZSTD_inBuffer from = {reader->frame.data + SIZES_SIZE, compressed, 0};
    ZSTD_outBuffer to = {twi_refill(&reader->content, size + 1), size + 1, 0};
    if (!to.dst) {
        return TW_NO_MEMORY;
    }
    size_t outcome = ZSTD_decompressStream(reader->decompressor, &to, &from);
    if (ZSTD_getErrorCode(outcome) == ZSTD_error_memory_allocation) {
        return twi_no_memory();
    }
    if (ZSTD_isError(outcome) || from.pos != compressed || to.pos != size) {
        return damaged_frame(reader);
    }
    reader->unread = (twi_reader){to.dst, size, false};
    return TW_OK;
}

static tw_status take_frame(twi_frame_reader *reader) {
    TW_TRY(tw_check_interrupt());
    reader->frame.size = 0;
    TW_TRY(fill_frame(reader, SIZES_SIZE));
    twi_reader sizes = {reader->frame.data, SIZES_SIZE, false};
    size_t compressed = twi_take_u32(&sizes), size = twi_take_u32(&sizes);
    if (compressed > MOST_COMPRESSED || size == 0 || size > TWI_FRAME_CONTENT) {
        return damaged_frame(reader);
    }
    TW_TRY(fill_frame(reader, SIZES_SIZE + padded_size(compressed, size) + CHECKSUM_SIZE));
    TW_TRY(check_frame(reader));
    TW_TRY(decompress(reader, compressed, size));
    reader->offset += reader->frame.size;
    return TW_OK;
}

tw_status twi_take_content(twi_frame_reader *reader, uint64_t size, tw_bytes *bytes) {
    bytes->size = 0;
    while (size > 0) {
        if (reader->unread.left == 0) {
            TW_TRY(take_frame(reader));
        }
        size_t some = size < reader->unread.left ? (size_t)size : reader->unread.left;
        TW_TRY(tw_bytes_append(bytes, twi_take(&reader->unread, some), some));
        size -= some;
    }
    return TW_OK;
}

tw_status twi_expect_pack_end(twi_frame_reader *reader) {
    reader->frame.size = 0;
    TW_TRY(read_at_most(reader, 1));
    if (reader->unread.left > 0 || reader->frame.size > 0) {
        return tw_fail(TW_CORRUPT, "the pack is damaged: more follows its end, at byte %" PRIu64,
                       reader->offset);
    }
    return TW_OK;
}

void twi_free_frame_reader(twi_frame_reader *reader) {
    ZSTD_freeDCtx(reader->decompressor);
    tw_bytes_free(&reader->frame);
    tw_bytes_free(&reader->content);
}
