/* The outside of a pack: a header, and then frames, which carry one compressed stream. Each frame's
 * checksum also covers the one before, so none can be changed, lost or moved unnoticed, and no byte
 * is decompressed until it has passed. docs/packs.md has the format. */
#ifndef TWI_STORE_PACK_FRAMES_H
#define TWI_STORE_PACK_FRAMES_H

#include "base/bytes.h"
#include "tickwood/store.h"

enum {
    TWI_FRAME_CONTENT = 1 << 20, /* the most that one frame holds, before it is compressed */
    TWI_FRAME_RATIO = 128        /* a frame is padded, so that it never grows more than this */
};

/* All zero is a writer that has not begun. */
typedef struct twi_frame_writer {
    struct ZSTD_CCtx_s *compressor;
    uint64_t checksum; /* the last one */
} twi_frame_writer;

/* Each replaces `out`. The header comes first. */
tw_status twi_put_pack_header(twi_frame_writer *writer, tw_bytes *out);
tw_status twi_put_frame(twi_frame_writer *writer, const void *content, size_t size, tw_bytes *out);
void twi_free_frame_writer(twi_frame_writer *writer);

/* As the `read` of tw_store_unpack. */
typedef tw_status twi_pack_reader(void *bytes, size_t size, size_t *got, void *user);

/* Start with only the first two members. */
typedef struct twi_frame_reader {
    twi_pack_reader *read;
    void *user;
    struct ZSTD_DCtx_s *decompressor;
    uint64_t checksum;
    uint64_t offset; /* of the next frame */
    tw_bytes frame;
    tw_bytes content;
    twi_reader unread; /* of the content */
} twi_frame_reader;

tw_status twi_take_pack_header(twi_frame_reader *reader);

/* Replaces `bytes` with the stream's next `size`. It grows only as they arrive. */
tw_status twi_take_content(twi_frame_reader *reader, uint64_t size, tw_bytes *bytes);

/* TW_CORRUPT if anything is left, of the stream or of the input. */
tw_status twi_expect_pack_end(twi_frame_reader *reader);
void twi_free_frame_reader(twi_frame_reader *reader);

#endif
