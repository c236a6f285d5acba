#include "table/export/text.h"

#include <math.h>

#include "base/number.h"
#include "ecs/types/value.h"

static void put_char(twi_writer *out, char c) {
    tw_bytes *bytes = out->bytes;
    if (TWI_LIKELY(bytes->size < bytes->capacity)) {
        bytes->data[bytes->size++] = (uint8_t)c;
    } else {
        twi_put_u8(out, (uint8_t)c);
    }
}

static void put_word(twi_writer *out, const char *word) {
    twi_put(out, word, strlen(word));
}

static void put_integer(twi_writer *out, uint64_t value, bool is_signed) {
    char text[TWI_NUMBER_TEXT];
    char *end = text + sizeof text;
    char *at = end;
    bool negative = is_signed && value >> 63;
    value = negative ? 0 - value : value;
    do {
        *--at = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    if (negative) {
        *--at = '-';
    }
    twi_put(out, at, (size_t)(end - at));
}

/* `quote` goes around what JSON has no number for. */
static void put_float(twi_writer *out, double value, bool is_single, const char *quote) {
    if (!isfinite(value)) {
        const char *word = isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
        twi_print(out, "%s%s%s", quote, word, quote);
        return;
    }
    char text[TWI_NUMBER_TEXT];
    twi_put(out, text,
            is_single ? twi_format_f32((float)value, text) : twi_format_f64(value, text));
    /* Readers guess a column's type from its first rows, and "-0" would lose its sign. */
    if (!strpbrk(text, ".e")) {
        put_word(out, ".0");
    }
}

static void put_item(twi_writer *out, const twi_report_column *column, size_t index,
                     const char *quote) {
    tw_kind kind = column->kind;
    const uint8_t *item = column->items.data + index * tw_kind_size(kind);
    if (kind == TW_BOOL) {
        put_word(out, *item ? "true" : "false");
    } else if (kind == TW_F32 || kind == TW_F64) {
        put_float(out, twi_read_item(kind, item).real, kind == TW_F32, quote);
    } else {
        put_integer(out, twi_read_item(kind, item).whole, twi_is_signed(kind));
    }
}

static size_t first_item(const twi_report_column *column, size_t row) {
    return twi_report_has_offsets(column) ? twi_report_offsets(column)[row] : row * column->length;
}

static void put_list(twi_writer *out, const twi_report_column *column, size_t row,
                     const char *quote) {
    put_char(out, '[');
    for (size_t first = first_item(column, row), i = first; i < first_item(column, row + 1); i++) {
        if (i > first) {
            put_char(out, ',');
        }
        put_item(out, column, i, quote);
    }
    put_char(out, ']');
}

static const char *text_at(const twi_report_column *column, size_t row, size_t *size) {
    *size = first_item(column, row + 1) - first_item(column, row);
    return (const char *)column->items.data + first_item(column, row);
}

static bool is_null(const twi_report_column *column, size_t row) {
    return column->nulls > 0 && !column->present.data[row];
}

/* ---- CSV ---- */

/* Text is always quoted. That tells empty text from a null, keeps spaces at its ends, and keeps it
 * one cell in a spreadsheet that also splits at semicolons or tabs. */
static void put_csv_text(twi_writer *out, const char *text, size_t size) {
    put_char(out, '"');
    if (size > 0 && text[0] != '\0' && strchr("=+-@'\t\r", text[0])) {
        put_char(out, '\'');
    }
    for (const char *quote; (quote = memchr(text, '"', size));) {
        size_t through = (size_t)(quote - text) + 1;
        twi_put(out, text, through);
        put_char(out, '"');
        text += through;
        size -= through;
    }
    twi_put(out, text, size);
    put_char(out, '"');
}

static void put_csv_cell(twi_writer *out, const twi_report_column *column, size_t row) {
    if (column->kind == TW_TEXT) {
        size_t size = 0;
        const char *text = text_at(column, row, &size);
        put_csv_text(out, text, size);
    } else if (column->form == TW_SCALAR) {
        put_item(out, column, row, "");
    } else {
        put_char(out, '"');
        put_list(out, column, row, "\"\"");
        put_char(out, '"');
    }
}

void twi_report_put_csv_header(twi_writer *out, const twi_report_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        put_word(out, columns->items[i].name);
        put_char(out, i + 1 < columns->count ? ',' : '\n');
    }
}

void twi_report_put_csv_row(twi_writer *out, const twi_report_columns *columns, size_t row) {
    for (size_t i = 0; i < columns->count; i++) {
        if (!is_null(&columns->items[i], row)) {
            put_csv_cell(out, &columns->items[i], row);
        }
        put_char(out, i + 1 < columns->count ? ',' : '\n');
    }
}

/* ---- JSON ---- */

static void put_json_text(twi_writer *out, const char *text, size_t size) {
    put_char(out, '"');
    for (size_t i = 0; i < size; i++) {
        char c = text[i];
        if (c == '"' || c == '\\' || c == '\n') {
            put_char(out, '\\');
            put_char(out, c == '\n' ? 'n' : c);
        } else if ((unsigned char)c < ' ') {
            twi_print(out, "\\u%04x", (unsigned)c);
        } else {
            put_char(out, c);
        }
    }
    put_char(out, '"');
}

static void put_json_value(twi_writer *out, const twi_report_column *column, size_t row) {
    if (column->kind == TW_TEXT) {
        size_t size = 0;
        const char *text = text_at(column, row, &size);
        put_json_text(out, text, size);
    } else if (column->form == TW_SCALAR) {
        put_item(out, column, row, "\"");
    } else {
        put_list(out, column, row, "\"");
    }
}

void twi_report_put_json_row(twi_writer *out, const twi_report_columns *columns, size_t row) {
    for (size_t i = 0; i < columns->count; i++) {
        const twi_report_column *column = &columns->items[i];
        bool absent_tag = twi_report_is_tag(column) && !column->items.data[row];
        if (is_null(column, row) || absent_tag) {
            continue;
        }
        put_word(out, i == 0 ? "{\"" : ",\"");
        put_word(out, column->name);
        put_word(out, "\":");
        put_json_value(out, column, row);
    }
    put_char(out, '}');
}
