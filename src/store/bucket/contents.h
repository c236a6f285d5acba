/* What a bucket holds beside the tables, so that worlds can be fetched from it.
 *
 *     PREFIX/_tickwood/contents       which worlds, tables, files and pieces there are
 *     PREFIX/_tickwood/WORLD-HASH     a piece of a world's extract: see catalog/extract.h
 *
 * A piece is a zstd frame, named by a hash of what it holds. The contents are one line,
 *
 *     Tickwood VERSION CLAIM
 *
 * and then a frame with the list of pieces and the catalog's own lists. They are written after all
 * that they name, so they are the commit. Until the first one there is only the line. */
#ifndef TWI_STORE_BUCKET_CONTENTS_H
#define TWI_STORE_BUCKET_CONTENTS_H

#include "store/s3/objects.h"
#include "tickwood/store.h"

#define TWI_CONTENTS_KEY "_tickwood/contents"

typedef struct twi_bucket_contents {
    tw_bytes bytes;
    twi_s3_label etag; /* empty if there are none */
    tw_id claim;       /* of whoever wrote them */
    twi_reader frame;
} twi_bucket_contents;

/* They may be absent. A later format is TW_UNSUPPORTED. Free `bytes` even if this fails. */
tw_status twi_get_contents(twi_s3 *s3, twi_bucket_contents *contents);

/* Replaces the contents that have `etag`, and updates that. */
tw_status twi_put_contents(twi_s3 *s3, const tw_id *claim, twi_reader frame, twi_s3_label *etag);

typedef struct twi_extract_piece {
    int64_t world;
    int64_t first_tick;
    uint64_t hash;
} twi_extract_piece;

enum { TWI_PIECE_KEY = 64, TWI_MOST_EXTRACT_BYTES = 1 << 30 };

void twi_name_piece(const twi_extract_piece *piece, char key[TWI_PIECE_KEY]);

/* The list of pieces is these, one after another, and then a zero byte. */
void twi_put_extract_piece(twi_writer *out, const twi_extract_piece *piece);
bool twi_take_extract_piece(twi_reader *list, twi_extract_piece *piece);

/* Both replace their last argument. A frame that is damaged or cut, or that has more than `most`
 * bytes of rows, is TW_CORRUPT. */
tw_status twi_compress_extract(const tw_bytes *rows, tw_bytes *frame);
tw_status twi_expand_extract(twi_reader frame, size_t most, tw_bytes *rows);

#endif
