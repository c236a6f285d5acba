#include "format/csv_read.h"

static inline bool is_padding(char c, char delimiter) {
    return TWI_UNLIKELY((uint8_t)c <= ' ') && (c == ' ' || c == '\t') && c != delimiter;
}

static inline bool ends_cell(char c, char delimiter) {
    return c == delimiter || c == '\n' || c == '\r';
}

/* Sets the top bit of the lowest byte of `word` that is `byte`, and perhaps of higher ones. */
static inline uint64_t find_byte(uint64_t word, char byte) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    word ^= ones * (uint8_t)byte;
    return (word - ones) & ~word & ones << 7;
}

static inline const char *find_cell_end(const char *at, const char *end, char delimiter) {
    for (; end - at >= 8; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        uint64_t found = find_byte(word, delimiter) | find_byte(word, '\n') | find_byte(word, '\r');
        if (found) {
            return at + __builtin_ctzll(found) / 8;
        }
    }
    while (!ends_cell(*at, delimiter)) {
        at++;
    }
    return at;
}

/* `end` if there is none. */
static const char *find_closing_quote(const char *at, const char *end) {
    while ((at = memchr(at, '"', (size_t)(end - at)))) {
        if (at[1] != '"') {
            return at;
        }
        at += 2;
    }
    return end;
}

twi_split twi_csv_next(twi_csv *csv) {
    const char *at = csv->at, *end = csv->end;
    const char delimiter = csv->delimiter;
    const char strict = (char)(delimiter == ' ' ? 0 : delimiter); /* never padding */
    csv->count = 0;
    if (at == end) {
        return TWI_NO_ROW;
    }
    do {
        if (csv->count == csv->capacity) {
            return TWI_TOO_WIDE;
        }
        twi_csv_cell *cell = &csv->cells[csv->count++];
        while (is_padding(*at, strict)) {
            at++;
        }
        const char *first = at, *last;
        if (*at != '"') {
            last = at = find_cell_end(at, end, delimiter);
            while (last > first && is_padding(last[-1], delimiter)) {
                last--;
            }
            *cell = (twi_csv_cell){first, (size_t)(last - first), false};
            continue;
        }
        last = find_closing_quote(++first, end);
        *cell = (twi_csv_cell){first, (size_t)(last - first), true};
        if (last == end) {
            return csv->is_last ? TWI_OPEN_QUOTE : TWI_NO_ROW;
        }
        for (at = last + 1; is_padding(*at, delimiter);) {
            at++;
        }
        if (!ends_cell(*at, delimiter)) {
            return TWI_AFTER_QUOTE;
        }
    } while (*at++ == delimiter);

    bool after_return = at[-1] == '\r';
    if (!csv->is_last && (at > end || (after_return && at == end))) {
        return TWI_NO_ROW;
    }
    if (delimiter == ' ' && csv->count > 1) {
        csv->count -= csv->cells[csv->count - 1].size == 0 && !csv->cells[csv->count - 1].quoted;
    }
    at += after_return && *at == '\n';
    csv->at = at > end ? end : at;
    return TWI_ROW;
}

bool twi_csv_is_plain(const twi_csv_cell *cell) {
    if (cell->size < 8) {
        for (size_t at = 0; at < cell->size; at++) {
            uint8_t byte = (uint8_t)cell->text[at];
            if (byte >= 0x80 || (byte <= '"' && (byte == 0 || byte == '"' || byte == '\r'))) {
                return false;
            }
        }
        return true;
    }
    uint64_t found = 0;
    for (size_t at = 0; at < cell->size; at += 8) {
        uint64_t word;
        memcpy(&word, cell->text + twi_min(at, cell->size - 8), 8);
        found |= word | find_byte(word, 0) | find_byte(word, '"') | find_byte(word, '\r');
    }
    return (found & UINT64_C(0x8080808080808080)) == 0;
}

size_t twi_csv_unquote(const twi_csv_cell *cell, char *out) {
    size_t size = 0;
    for (size_t i = 0; i < cell->size; i++) {
        i += cell->quoted && cell->text[i] == '"';
        out[size++] = cell->text[i];
    }
    return size;
}

tw_status twi_csv_delimiter_named(const char *text, char *delimiter) {
    if (!text) {
        return TW_OK;
    }
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0) {
        text = "\t";
    } else if (strcmp(text, "space") == 0) {
        text = " ";
    }
    *delimiter = text[0];
    if (strlen(text) != 1) {
        return tw_fail(TW_INVALID, "the delimiter is one character, tab or space, not \"%.20s\"",
                       text);
    }
    return TW_OK;
}
