#include "format/parquet/frame.h"

#include "format/noise.h"

enum {
    LEVEL = 1,
    SMALLEST_TRIED = 48,
    ONE_SEGMENT = 0xa0, /* a frame's flags: its size follows in four bytes */
    WINDOWED = 0x3880,  /* the same, after a byte that asks for a window of one block */
    FRAME_HEADER = 9,
    BLOCK_HEADER = 3
};

void twi_parquet_free_coder(twi_parquet_coder *coder) {
    ZSTD_freeCCtx(coder->compressor);
    ZSTD_freeDCtx(coder->decompressor);
    tw_bytes_free(&coder->body);
    tw_bytes_free(&coder->frame);
    tw_bytes_free(&coder->repeats);
    tw_bytes_free(&coder->depths);
}

tw_status twi_parquet_compress(twi_parquet_coder *coder, const uint8_t *body, size_t size,
                               bool repeats) {
    coder->frame.size = 0;
    if (size < SMALLEST_TRIED || (!repeats && twi_looks_like_noise(body, size))) {
        return TW_OK;
    }
    if (!coder->compressor) {
        coder->compressor = ZSTD_createCCtx();
    }
    size_t room = ZSTD_compressBound(size);
    uint8_t *frame = twi_refill(&coder->frame, room);
    if (!coder->compressor || !frame) {
        return twi_no_memory();
    }
    size_t made = ZSTD_compressCCtx(coder->compressor, frame, room, body, size, LEVEL);
    coder->frame.size = !ZSTD_isError(made) && made < size - size / 8 ? made : 0;
    return TW_OK;
}

size_t twi_parquet_raw_frame_size(size_t size) {
    size_t blocks = twi_max(1, (size + ZSTD_BLOCKSIZE_MAX - 1) / ZSTD_BLOCKSIZE_MAX);
    return FRAME_HEADER + (blocks > 1) + blocks * BLOCK_HEADER + size;
}

static uint32_t raw_block_header(size_t size, bool is_last) {
    return (uint32_t)size << 3 | is_last;
}

void twi_parquet_put_raw_frame(twi_writer *out, const uint8_t *body, size_t size) {
    twi_put_u32(out, ZSTD_MAGICNUMBER);
    if (size <= ZSTD_BLOCKSIZE_MAX) {
        twi_put_u8(out, ONE_SEGMENT);
    } else { /* readers that stream refuse a large segment */
        twi_put_u16(out, WINDOWED);
    }
    twi_put_u32(out, (uint32_t)size);
    size_t done = 0;
    do {
        size_t part = twi_min(size - done, ZSTD_BLOCKSIZE_MAX);
        twi_put(out, &(uint32_t){raw_block_header(part, done + part == size)}, BLOCK_HEADER);
        twi_put(out, body + done, part);
        done += part;
    } while (done < size);
}

static bool is_one_raw_block(const uint8_t *frame, size_t frame_size, size_t size) {
    uint32_t header = raw_block_header(size, true);
    return frame_size == FRAME_HEADER + BLOCK_HEADER + size && frame[4] == ONE_SEGMENT &&
           memcmp(frame + FRAME_HEADER, &header, BLOCK_HEADER) == 0;
}

tw_status twi_parquet_expand(twi_parquet_coder *coder, const uint8_t *frame, size_t frame_size,
                             size_t size, twi_reader *body) {
    /* No block is shorter than its header and a byte, which bounds what a frame can ask for. */
    if (ZSTD_getFrameContentSize(frame, frame_size) != size ||
        size / ZSTD_BLOCKSIZE_MAX > frame_size / (BLOCK_HEADER + 1)) {
        return TW_CORRUPT;
    }
    if (is_one_raw_block(frame, frame_size, size)) {
        *body = (twi_reader){.at = frame + FRAME_HEADER + BLOCK_HEADER, .left = size};
        return TW_OK;
    }
    if (!coder->decompressor) {
        coder->decompressor = ZSTD_createDCtx();
    }
    uint8_t *room = twi_refill(&coder->body, size);
    if (!coder->decompressor || !room) {
        return twi_no_memory();
    }
    *body = (twi_reader){.at = room, .left = size};
    size_t made = ZSTD_decompressDCtx(coder->decompressor, room, size, frame, frame_size);
    return made == size ? TW_OK : TW_CORRUPT;
}
