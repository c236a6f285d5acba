#include "format/parquet/codec.h"

#define ZLIB_CONST
#include <snappy-c.h>
#include <zlib.h>
#include <zstd_errors.h>

#include "format/parquet/budget.h"
#include "format/parquet/format.h"

enum { GZIP_OR_ZLIB = MAX_WBITS + 32 }; /* asks inflate to take either header */

tw_status twi_parquet_check_codec(int codec) {
    static const char *const refused[] = {[3] = "LZO", [4] = "Brotli", [5] = "LZ4", [7] = "LZ4"};
    if (codec <= TWI_PARQUET_GZIP || codec == TWI_PARQUET_ZSTD) {
        return TW_OK;
    }
    return tw_fail(TW_INVALID,
                   "the Parquet file is compressed with %s; write it with Snappy, zstd or gzip",
                   (size_t)codec < TWI_LENGTH(refused) ? refused[codec] : "an unknown codec");
}

static tw_status outcome(bool is_whole) {
    return is_whole ? TW_OK : twi_parquet_damaged("a page does not decompress");
}

/* A page may be several gzip members, end to end. */
static tw_status gunzip(twi_reader stored, uint8_t *out, size_t size) {
    z_stream stream = {
        .next_in = stored.at, .avail_in = (uInt)stored.left, .avail_out = (uInt)size};
    stream.next_out = out;
    if (inflateInit2(&stream, GZIP_OR_ZLIB) != Z_OK) {
        return twi_no_memory();
    }
    int result;
    while ((result = inflate(&stream, Z_FINISH)) == Z_STREAM_END && stream.avail_in > 0) {
        inflateReset(&stream);
    }
    inflateEnd(&stream);
    if (result == Z_MEM_ERROR) {
        return twi_no_memory();
    }
    return outcome(result == Z_STREAM_END && stream.avail_out == 0);
}

tw_status twi_parquet_decompress(int codec, twi_reader stored, uint8_t *out, size_t size) {
    if (codec == TWI_PARQUET_GZIP) {
        return gunzip(stored, out, size);
    }
    size_t made = size;
    if (codec == TWI_PARQUET_SNAPPY) {
        snappy_status result =
            snappy_uncompress((const char *)stored.at, stored.left, (char *)out, &made);
        return outcome(result == SNAPPY_OK && made == size);
    }
    made = ZSTD_decompress(out, size, stored.at, stored.left);
    if (ZSTD_getErrorCode(made) == ZSTD_error_memory_allocation) {
        return twi_no_memory();
    }
    return outcome(made == size);
}

tw_status twi_parquet_check_page(const twi_parquet_page *page) {
    if (page->has_checksum && crc32_z(0, page->stored, page->stored_size) != page->checksum) {
        return twi_parquet_damaged("a page fails its checksum");
    }
    return TW_OK;
}
