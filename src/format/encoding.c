#include "format/encoding.h"

#define BYTES(literal) literal, sizeof literal - 1

static const struct {
    const char *bytes;
    size_t size;
    twi_encoding encoding;
} marks[] = {
    {BYTES("\xef\xbb\xbf"), TWI_UTF8},     {BYTES("\xff\xfe\0\0"), TWI_UTF32_LE},
    {BYTES("\0\0\xfe\xff"), TWI_UTF32_BE}, {BYTES("\xff\xfe"), TWI_UTF16_LE},
    {BYTES("\xfe\xff"), TWI_UTF16_BE},
};

static const struct {
    const char *bytes;
    size_t size;
    const char *name;
} signatures[] = {
    {BYTES("PK\3\4"), "a workbook or a zip archive"},
    {BYTES("\xd0\xcf\x11\xe0"), "an Excel workbook"},
    {BYTES("\x1f\x8b"), "compressed with gzip"},
    {BYTES("\x28\xb5\x2f\xfd"), "compressed with zstd"},
    {BYTES("PAR1\x15"), "a Parquet file"},
    {BYTES("%PDF-"), "a PDF document"},
    {BYTES("{\\rtf"), "rich text"},
};

/* Without a mark, wide text shows itself by the zero bytes of its ASCII characters. */
static twi_encoding guess_from_zeros(const uint8_t *bytes, size_t size) {
    size_t zeros[4] = {0};
    size = twi_min(size, TWI_ENCODING_SAMPLE);
    for (size_t i = 0; i < size; i++) {
        zeros[i % 4] += bytes[i] == 0;
    }
    size_t even = zeros[0] + zeros[2], odd = zeros[1] + zeros[3];
    if (even > size / 8 && odd > size / 8) {
        return zeros[3] > zeros[0] ? TWI_UTF32_LE : TWI_UTF32_BE;
    }
    return odd > size / 8 ? TWI_UTF16_LE : even > size / 8 ? TWI_UTF16_BE : TWI_UNMARKED;
}

tw_status twi_detect_encoding(const uint8_t *bytes, size_t size, twi_encoding *encoding,
                              size_t *mark_size) {
    *encoding = guess_from_zeros(bytes, size);
    *mark_size = 0;
    for (size_t i = 0; i < TWI_LENGTH(signatures); i++) {
        if (size >= signatures[i].size &&
            memcmp(bytes, signatures[i].bytes, signatures[i].size) == 0) {
            return tw_fail(TW_INVALID, "the file is %s; save it as plain text", signatures[i].name);
        }
    }
    for (size_t i = 0; i < TWI_LENGTH(marks) && *mark_size == 0; i++) {
        if (size >= marks[i].size && memcmp(bytes, marks[i].bytes, marks[i].size) == 0) {
            *encoding = marks[i].encoding;
            *mark_size = marks[i].size;
        }
    }
    return TW_OK;
}

const char *twi_encoding_name(twi_encoding encoding) {
    static const char *const names[] = {"UTF-8",    "UTF-8",    "Windows-1252", "UTF-16LE",
                                        "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    return names[encoding];
}

static inline uint8_t *write_utf8(uint8_t *out, uint32_t code) {
    if (code < 0x80) {
        *out++ = (uint8_t)code;
    } else if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) {
        *out++ = 0xff;
    } else {
        int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        *out++ = (uint8_t)(0xff80u >> more | code >> 6 * more);
        while (more-- > 0) {
            *out++ = (uint8_t)(0x80 | (code >> 6 * more & 0x3f));
        }
    }
    return out;
}

static inline uint32_t read_unit(const uint8_t *bytes, size_t width, bool big_endian) {
    uint32_t unit = 0;
    for (size_t i = 0; i < width; i++) {
        unit = unit << 8 | bytes[big_endian ? i : width - 1 - i];
    }
    return unit;
}

size_t twi_put_wide(twi_writer *writer, twi_encoding encoding, const uint8_t *bytes, size_t size) {
    size_t width = encoding >= TWI_UTF32_LE ? 4 : 2;
    bool big_endian = encoding == TWI_UTF16_BE || encoding == TWI_UTF32_BE;
    uint8_t *out = twi_put_space(writer, size / 2 * 3);
    if (!out) {
        return size;
    }
    size_t at = 0;
    for (; size - at >= width; at += width) {
        uint32_t code = read_unit(bytes + at, width, big_endian);
        if (width == 2 && (code & 0xfc00) == 0xd800) {
            if (size - at < 4) {
                break;
            }
            uint32_t low = read_unit(bytes + at + 2, 2, big_endian);
            if ((low & 0xfc00) == 0xdc00) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
                at += 2;
            }
        }
        out = write_utf8(out, code);
    }
    writer->bytes->size = (size_t)(out - writer->bytes->data);
    return at;
}

void twi_put_windows_1252(twi_writer *writer, const char *text, size_t size) {
    /* Bytes 0x80 to 0x9f; the rest are as in Unicode. */
    static const uint16_t specials[32] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
    uint8_t *out = twi_put_space(writer, size * 3);
    if (!out) {
        return;
    }
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = (uint8_t)text[i];
        out = write_utf8(out, byte >= 0x80 && byte < 0xa0 ? specials[byte - 0x80] : byte);
    }
    writer->bytes->size = (size_t)(out - writer->bytes->data);
}
