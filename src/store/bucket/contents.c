#include "store/bucket/contents.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/hash.h"
#include "store/id.h"

#define SIGNATURE "Tickwood "

enum { ID_LENGTH = sizeof(tw_id) - 1, LEVEL = 3 };

static tw_status not_ours(const twi_s3 *s3) {
    return tw_fail(TW_CORRUPT, "%s/" TWI_CONTENTS_KEY " is damaged, or was written by another tool",
                   s3->location.url);
}

static tw_status parse_line(const twi_s3 *s3, twi_bucket_contents *contents) {
    const char *line = (const char *)contents->bytes.data;
    if (strncmp(line, SIGNATURE, strlen(SIGNATURE)) != 0) {
        return not_ours(s3);
    }
    char *rest = NULL;
    long version = strtol(line + strlen(SIGNATURE), &rest, 10);
    if (version > TW_STORE_VERSION) {
        return tw_fail(TW_UNSUPPORTED,
                       "%s has format version %ld, and Tickwood " TW_VERSION
                       " reads up to version %d: use a newer Tickwood",
                       s3->location.url, version, TW_STORE_VERSION);
    }
    if (version < 1 || rest[0] != ' ' || strchr(rest, '\n') != rest + 1 + ID_LENGTH) {
        return not_ours(s3);
    }
    memcpy(contents->claim.text, rest + 1, ID_LENGTH);
    contents->frame = (twi_reader){contents->bytes.data, contents->bytes.size, false};
    twi_take(&contents->frame, (size_t)(rest - line) + ID_LENGTH + 2);
    return twi_is_id(contents->claim.text) ? TW_OK : not_ours(s3);
}

tw_status twi_get_contents(twi_s3 *s3, twi_bucket_contents *contents) {
    *contents = (twi_bucket_contents){.bytes = contents->bytes};
    tw_status status = twi_get_object(s3, TWI_CONTENTS_KEY, TWI_MOST_EXTRACT_BYTES,
                                      &contents->bytes, &contents->etag);
    if (status == TW_NOT_FOUND) {
        return TW_OK;
    }
    TW_TRY(status);
    return parse_line(s3, contents);
}

tw_status twi_put_contents(twi_s3 *s3, const tw_id *claim, twi_reader frame, twi_s3_label *etag) {
    tw_bytes bytes = {0};
    twi_writer out = {.bytes = &bytes};
    twi_print(&out, SIGNATURE "%d %s\n", TW_STORE_VERSION, claim->text);
    twi_put(&out, frame.at, frame.left);
    tw_status status = out.status;
    if (status == TW_OK) {
        twi_s3_label mark, replaced = *etag;
        snprintf(mark.text, sizeof mark.text, "%016" PRIx64, twi_hash(bytes.data, bytes.size));
        twi_upload upload = {TWI_CONTENTS_KEY, .data = bytes.data, .size = bytes.size,
                             .mark = mark.text, .replaces = etag->text[0] ? replaced.text : NULL};
        status = twi_put_object(s3, &upload, etag);
    }
    tw_bytes_free(&bytes);
    return status;
}

/* ---- Pieces ---- */

void twi_name_piece(const twi_extract_piece *piece, char key[TWI_PIECE_KEY]) {
    snprintf(key, TWI_PIECE_KEY, "_tickwood/%" PRId64 "-%016" PRIx64, piece->world, piece->hash);
}

void twi_put_extract_piece(twi_writer *out, const twi_extract_piece *piece) {
    twi_put_zigzag(out, piece->world);
    twi_put_zigzag(out, piece->first_tick);
    twi_put_u64(out, piece->hash);
}

bool twi_take_extract_piece(twi_reader *list, twi_extract_piece *piece) {
    piece->world = twi_take_zigzag(list);
    if (piece->world == 0) {
        return false;
    }
    piece->first_tick = twi_take_zigzag(list);
    piece->hash = twi_take_u64(list);
    return !list->failed;
}

/* ---- Frames ---- */

tw_status twi_compress_extract(const tw_bytes *rows, tw_bytes *frame) {
    if (rows->size > TWI_MOST_EXTRACT_BYTES) {
        return tw_fail(TW_LIMIT, "the catalog's lists take more than %d bytes in a bucket",
                       TWI_MOST_EXTRACT_BYTES);
    }
    size_t room = ZSTD_compressBound(rows->size);
    uint8_t *space = twi_refill(frame, room);
    ZSTD_CCtx *context = space ? ZSTD_createCCtx() : NULL;
    if (!context) {
        return twi_no_memory();
    }
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(context, space, room, rows->data, rows->size);
    ZSTD_freeCCtx(context);
    frame->size = ZSTD_isError(size) ? 0 : size;
    return ZSTD_isError(size) ? twi_no_memory() : TW_OK;
}

tw_status twi_expand_extract(twi_reader frame, size_t most, tw_bytes *rows) {
    unsigned long long size = ZSTD_getFrameContentSize(frame.at, frame.left);
    if (size <= most) {
        uint8_t *space = twi_refill(rows, (size_t)size);
        if (!space) {
            return TW_NO_MEMORY;
        }
        size_t made = ZSTD_decompress(space, rows->size, frame.at, frame.left);
        if (made == size) {
            return TW_OK;
        }
        if (ZSTD_getErrorCode(made) == ZSTD_error_memory_allocation) {
            return twi_no_memory();
        }
    }
    return tw_fail(TW_CORRUPT, "it is damaged");
}
