#include "format/encoding.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "tickwood/json.h"

enum { SAMPLE_SIZE = 256 };

#define BYTES(literal) literal, sizeof literal - 1

/* How files begin: with a byte order mark, or with a sign that they are not text. */
static const struct {
    const char *bytes;
    size_t size;
    const char *encoding, *other_kind;
} starts[] = {
    {BYTES("\xef\xbb\xbf"), "UTF-8", NULL},
    {BYTES("\xff\xfe\0\0"), "UTF-32LE", NULL},
    {BYTES("\0\0\xfe\xff"), "UTF-32BE", NULL},
    {BYTES("\xff\xfe"), "UTF-16LE", NULL},
    {BYTES("\xfe\xff"), "UTF-16BE", NULL},
    {BYTES("PK\3\4"), NULL, "a workbook or a zip archive"},
    {BYTES("\xd0\xcf\x11\xe0"), NULL, "an Excel workbook"},
    {BYTES("\x1f\x8b"), NULL, "compressed with gzip"},
    {BYTES("\x28\xb5\x2f\xfd"), NULL, "compressed with zstd"},
    {BYTES("PAR1\x15"), NULL, "a Parquet file"},
    {BYTES("%PDF-"), NULL, "a PDF document"},
    {BYTES("{\\rtf"), NULL, "rich text"},
};

static bool starts_with(const void *bytes, size_t size, size_t start) {
    return size >= starts[start].size &&
           memcmp(bytes, starts[start].bytes, starts[start].size) == 0;
}

/* Without a mark, wide text shows itself by the zero bytes of its ASCII characters. */
static const char *encoding_from_zeros(const uint8_t *bytes, size_t size) {
    size_t zeros[4] = {0};
    for (size_t i = 0; i < size; i++) {
        zeros[i % 4] += bytes[i] == 0;
    }
    size_t even = zeros[0] + zeros[2], odd = zeros[1] + zeros[3];
    if (even > size / 8 && odd > size / 8) {
        return zeros[3] > zeros[0] ? "UTF-32LE" : "UTF-32BE";
    }
    return odd > size / 8 ? "UTF-16LE" : even > size / 8 ? "UTF-16BE" : NULL;
}

const char *twi_other_kind_of_file(const void *bytes, size_t size) {
    for (size_t i = 0; i < TWI_LENGTH(starts); i++) {
        if (starts[i].other_kind && starts_with(bytes, size, i)) {
            return starts[i].other_kind;
        }
    }
    return NULL;
}

static tw_status look_at_start(twi_text_decoder *decoder, const uint8_t *bytes, size_t size) {
    const char *encoding = encoding_from_zeros(bytes, twi_min(size, SAMPLE_SIZE));
    for (size_t i = 0; i < TWI_LENGTH(starts); i++) {
        if (starts_with(bytes, size, i)) {
            encoding = starts[i].encoding;
            if (!encoding) {
                return tw_fail(TW_INVALID, "the file is %s; save it as plain text",
                               starts[i].other_kind);
            }
            break;
        }
    }
    return encoding && !decoder->encoding[0] ? twi_set_encoding(decoder, encoding) : TW_OK;
}

tw_status twi_set_encoding(twi_text_decoder *decoder, const char *encoding) {
    size_t size = (size_t)snprintf(decoder->encoding, sizeof decoder->encoding, "%s", encoding);
    if (twi_compare_names(encoding, "UTF-8") == 0) {
        return TW_OK;
    }
    /* To iconv, "" is the locale's encoding, and a slash starts an option such as //IGNORE. */
    if (size > 0 && size < sizeof decoder->encoding && !strchr(encoding, '/')) {
        iconv_t converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)converter != -1) {
            decoder->converter = converter;
            return TW_OK;
        }
    }
    return tw_fail(TW_INVALID, "there is no encoding \"%.60s\"; `iconv -l` lists them", encoding);
}

void twi_free_text_decoder(twi_text_decoder *decoder) {
    if (decoder->converter) {
        iconv_close(decoder->converter);
    }
    tw_bytes_free(&decoder->waiting);
}

static tw_status fail_encoding(const twi_text_decoder *decoder, const char *encoding) {
    return tw_fail(TW_INVALID, "the text is not %s; name the file's encoding with %s", encoding,
                   decoder->has_keywords ? "encoding=" : "--encoding");
}

/* Appends whole characters, and leaves in `left` the size of one that is cut short. NULL `bytes`
 * ask for a letter that iconv has held back in case an accent follows. */
static tw_status convert(twi_text_decoder *decoder, const void *bytes, size_t *left,
                         tw_bytes *text) {
    char *in = (char *)bytes;
    int error;
    do {
        size_t room = 2 * *left + 16;
        char *out = (char *)twi_put_space(&(twi_writer){.bytes = text}, room);
        if (!out) {
            return TW_NO_MEMORY;
        }
        error = iconv(decoder->converter, &in, left, &out, &room) == (size_t)-1 ? errno : 0;
        text->size -= room;
    } while (error == E2BIG);
    return error == EILSEQ ? fail_encoding(decoder, decoder->encoding) : TW_OK;
}

static tw_status decode_waiting(twi_text_decoder *decoder, bool is_last, tw_bytes *text) {
    tw_bytes *waiting = &decoder->waiting;
    size_t left = waiting->size;
    if (!decoder->converter) {
        return tw_bytes_append(text, waiting->data, waiting->size);
    }
    if (left > 0) {
        TW_TRY(convert(decoder, waiting->data, &left, text));
    }
    twi_drop_front(waiting, waiting->size - left);
    if (is_last && left > 0) {
        return tw_fail(TW_INVALID, "the file ends in the middle of a %s character",
                       decoder->encoding);
    }
    return is_last ? convert(decoder, NULL, &left, text) : TW_OK;
}

tw_status twi_decode_text(twi_text_decoder *decoder, const void *bytes, size_t size, bool is_last,
                          tw_bytes *text) {
    if (decoder->has_started && (!decoder->converter || decoder->is_assumed)) {
        return tw_bytes_append(text, bytes, size);
    }
    size_t left = size;
    if (decoder->has_started && decoder->waiting.size == 0 && size > 0) {
        TW_TRY(convert(decoder, bytes, &left, text));
        bytes = (const char *)bytes + size - left;
    }
    TW_TRY(tw_bytes_append(&decoder->waiting, bytes, left));
    if (decoder->has_started) {
        return decode_waiting(decoder, is_last, text);
    }
    if (decoder->waiting.size < SAMPLE_SIZE && !is_last) {
        return TW_OK;
    }
    decoder->has_started = true;
    TW_TRY(look_at_start(decoder, decoder->waiting.data, decoder->waiting.size));
    tw_status status = decode_waiting(decoder, is_last, text);
    if (text->size >= 3 && memcmp(text->data, "\xef\xbb\xbf", 3) == 0) {
        twi_drop_front(text, 3);
    }
    return status;
}

/* A call of iconv costs as much as the rest of a short cell, so each letter is asked for once. */
static tw_status convert_by_letter(twi_text_decoder *decoder, const char *piece, size_t size,
                                   tw_bytes *converted) {
    char *out = (char *)twi_put_space(&(twi_writer){.bytes = converted}, 3 * size);
    for (const char *at = piece; out && at < piece + size; at++) {
        if ((uint8_t)*at < 0x80) {
            *out++ = *at;
            continue;
        }
        char *letter = decoder->letters[*at & 0x7f], *end = letter, *in = (char *)at;
        if (!*letter && iconv(decoder->converter, &in, &(size_t){1}, &end, &(size_t){3}) != 0) {
            return fail_encoding(decoder, decoder->encoding);
        }
        while (*letter) {
            *out++ = *letter++;
        }
    }
    converted->size = out ? (size_t)(out - (char *)converted->data) : converted->size;
    return out ? TW_OK : TW_NO_MEMORY;
}

tw_status twi_check_text(twi_text_decoder *decoder, const char *piece, size_t size,
                         tw_bytes *converted) {
    size_t ascii = 0;
    while (ascii < size && (uint8_t)piece[ascii] < 0x80) {
        ascii++;
    }
    if (ascii == size) {
        return TW_OK;
    }
    bool is_utf8 = twi_utf8_prefix(piece + ascii, size - ascii) == size - ascii;
    if (!decoder->encoding[0]) {
        TW_TRY(twi_set_encoding(decoder, is_utf8 ? "UTF-8" : "Windows-1252"));
        decoder->is_assumed = !is_utf8;
    }
    if (is_utf8 == decoder->is_assumed) {
        return fail_encoding(decoder, decoder->encoding);
    }
    return is_utf8 ? TW_OK : convert_by_letter(decoder, piece, size, converted);
}

static tw_status decode_whole(twi_text_decoder *decoder, const void *bytes, size_t size,
                              tw_bytes *text, tw_bytes *utf8) {
    tw_status status = twi_decode_text(decoder, bytes, size, true, text);
    if (status == TW_OK) {
        status = twi_check_text(decoder, (const char *)text->data, text->size, utf8);
    }
    if (status == TW_INVALID && text->size > 0 && !decoder->is_assumed) {
        size_t line = 1;
        for (size_t at = twi_utf8_prefix((const char *)text->data, text->size); at-- > 0;) {
            line += text->data[at] == '\n';
        }
        return twi_at(status, "line %zu", line);
    }
    TW_TRY(status);
    return decoder->is_assumed ? TW_OK : tw_bytes_append(utf8, text->data, text->size);
}

tw_status tw_to_utf8(const void *bytes, size_t size, const char *encoding, tw_bytes *utf8) {
    twi_text_decoder decoder = {0};
    if (encoding) {
        TW_TRY(twi_set_encoding(&decoder, encoding));
    }
    tw_bytes text = {0};
    size_t start = utf8->size;
    tw_status status = decode_whole(&decoder, bytes, size, &text, utf8);
    utf8->size = status == TW_OK ? utf8->size : start;
    tw_bytes_free(&text);
    twi_free_text_decoder(&decoder);
    return status;
}
