#include "table/import/cells.h"

#include <stdio.h>

#include "ecs/types/as_text.h"
#include "ecs/types/label.h"
#include "table/import/importer.h"

enum { LONGEST_NUMBER = 1024 };

/* ---- Text ---- */

static tw_status unquote(tw_import *import, twi_csv_cell *cell) {
    if (import->scratch.size == 0) {
        TW_TRY(tw_bytes_append(&import->scratch, cell->text, cell->size));
    }
    char *text = (char *)import->scratch.data;
    size_t size = twi_csv_unquote(cell, text);
    /* A file that was given CRLF line ends got them inside its cells too. */
    bool drops_returns = import->file.has_crlf && !import->is_export;
    *cell = (twi_csv_cell){text, 0, true};
    for (size_t i = 0; i < size; i++) {
        i += drops_returns && text[i] == '\r' && i + 1 < size && text[i + 1] == '\n';
        text[cell->size++] = text[i];
    }
    return TW_OK;
}

tw_status twi_clean_cell(tw_import *import, twi_csv_cell *cell) {
    if (twi_csv_is_plain(cell)) {
        return TW_OK;
    }
    if (memchr(cell->text, 0, cell->size)) {
        return tw_fail(TW_INVALID, "the cell holds a zero byte, so this is not a text file");
    }
    import->scratch.size = 0;
    TW_TRY(twi_check_text(&import->file.decoder, cell->text, cell->size, &import->scratch));
    if (import->scratch.size > 0) {
        cell->text = (const char *)import->scratch.data;
        cell->size = import->scratch.size;
    }
    bool has_escapes = memchr(cell->text, '"', cell->size) || memchr(cell->text, '\r', cell->size);
    return cell->quoted && has_escapes ? unquote(import, cell) : TW_OK;
}

/* The size of the space that starts the text, or with `backwards`, ends it; or 0. */
static size_t space_size(const char *text, size_t size, bool backwards) {
    /* After the plain ones: no-break, thin, narrow no-break, zero-width, and a stray mark. */
    static const char *const spaces[] = {
        " ",           "\t", "\r", "\n", "\xc2\xa0", "\xe2\x80\x89", "\xe2\x80\xaf", "\xe2\x80\x8b",
        "\xef\xbb\xbf"};
    uint8_t edge = size > 0 ? (uint8_t)text[backwards ? size - 1 : 0] : '0';
    for (size_t i = 0; i < TWI_LENGTH(spaces) && (edge <= ' ' || edge >= 0x80); i++) {
        size_t length = strlen(spaces[i]);
        if (length <= size &&
            memcmp(backwards ? text + size - length : text, spaces[i], length) == 0) {
            return length;
        }
    }
    return 0;
}

void twi_trim_cell(twi_csv_cell *cell) {
    for (size_t size; (size = space_size(cell->text, cell->size, false)) > 0;) {
        cell->text += size;
        cell->size -= size;
    }
    for (size_t size; (size = space_size(cell->text, cell->size, true)) > 0;) {
        cell->size -= size;
    }
}

/* pandas has no missing whole number, so it writes NaN. */
static bool means_blank(const twi_csv_cell *cell, tw_kind kind) {
    if (cell->size == 0 || twi_is_digit(cell->text[0])) {
        return cell->size == 0;
    }
    return twi_is_among(cell->text, cell->size, " na n/a #n/a <na> null none \\n ") ||
           (!twi_is_float(kind) && twi_is_among(cell->text, cell->size, " nan -nan "));
}

/* A label such as NONE comes before the words that stand for a blank. */
static bool is_blank_label(const twi_csv_cell *cell, const tw_field *field) {
    char word[TW_MAX_NAME + 1];
    snprintf(word, sizeof word, "%.*s", (int)twi_min(cell->size, TW_MAX_NAME), cell->text);
    return means_blank(cell, field->kind) && !twi_find_label(tw_field_enum(field), word);
}

tw_status twi_cell_string(tw_import *import, twi_csv_cell cell, const tw_field *field, void *place,
                          bool *is_blank) {
    TW_TRY(twi_clean_cell(import, &cell));
    if ((!cell.quoted && !import->is_export) || tw_field_enum(field)) {
        twi_trim_cell(&cell);
    }
    /* Our exports put an apostrophe before whatever a spreadsheet would take for a formula. */
    if (cell.size > 1 && cell.text[0] == '\'' && strchr("=+-@\t\r'", cell.text[1])) {
        cell.text++;
        cell.size--;
        import->file.apostrophes += !import->is_export;
    }
    *is_blank = tw_field_enum(field) && is_blank_label(&cell, field);
    const tw_world *world = twi_keeps_rows(import) ? import->world : NULL;
    return *is_blank ? TW_OK : twi_field_from_text(world, field, cell.text, cell.size, place);
}

/* pandas writes a tuple as Python shows it: (1, 2), or (1,) with one item. */
static tw_status tuple_to_list(tw_import *import, twi_csv_cell *cell) {
    if (cell->size < 2 || cell->text[0] != '(' || cell->text[cell->size - 1] != ')' ||
        (cell->size > 2 && !memchr(cell->text, ',', cell->size))) {
        return TW_OK;
    }
    if (cell->text != (const char *)import->scratch.data) {
        import->scratch.size = 0;
        TW_TRY(tw_bytes_append(&import->scratch, cell->text, cell->size));
    }
    char *text = (char *)import->scratch.data;
    cell->text = text;
    cell->size -= cell->size > 3 && text[cell->size - 2] == ',';
    text[0] = '[';
    text[cell->size - 1] = ']';
    return TW_OK;
}

tw_status twi_cell_items(tw_import *import, twi_csv_cell cell, const tw_field *field, void *value) {
    json_t *json;
    TW_TRY(twi_clean_cell(import, &cell));
    TW_TRY(tuple_to_list(import, &cell));
    TW_TRY(twi_at(twi_json_parse(cell.text, cell.size, &json), "expected a list such as [1, 2]"));
    tw_status status =
        twi_field_from_json(!twi_keeps_rows(import) ? NULL : import->world, field, json, value);
    json_decref(json);
    return status;
}

/* ---- Numbers ---- */

static int other_mark(int mark) {
    return mark == '.' ? ',' : '.';
}

/* For 1,234 or 1.234, which may have a decimal mark or thousands, gives the mark; otherwise 0. */
static char ambiguous_mark(const char *text, size_t size) {
    size_t sign = size > 0 && (text[0] == '-' || text[0] == '+');
    if (size - sign < 5 || size - sign > 7 || text[sign] == '0') {
        return 0;
    }
    for (size_t i = sign; i < size; i++) {
        if (i == size - 4 ? text[i] != '.' && text[i] != ',' : !twi_is_digit(text[i])) {
            return 0;
        }
    }
    return text[size - 4];
}

/* The decimal mark that a number proves, or TWI_NO_POINT. `groups` says whether it has marks
 * between thousands too. */
static int shown_point(const twi_csv_cell *number, bool *groups) {
    int last = 0;
    bool is_repeated = false;
    *groups = false;
    for (size_t i = 0; i < number->size; i++) {
        if (number->text[i] == '.' || number->text[i] == ',') {
            *groups = last != 0;
            is_repeated = number->text[i] == last;
            last = (uint8_t)number->text[i];
        }
    }
    if (!last || ambiguous_mark(number->text, number->size)) {
        return TWI_NO_POINT;
    }
    return is_repeated ? other_mark(last) : last;
}

static void quote_first(twi_quoted_number *quoted, const twi_csv_cell *number, size_t row) {
    if (quoted->row == 0) {
        snprintf(quoted->text, sizeof quoted->text, "%.*s",
                 (int)twi_min(number->size, sizeof quoted->text - 1), number->text);
        quoted->row = row;
    }
}

/* Semicolons go with a decimal comma, and other delimiters with a point. One number that goes
 * against that may be a slip, so it is not enough to multiply others by a thousand. */
void twi_observe_number(tw_import *import, const twi_csv_cell *number, size_t row) {
    twi_decimal_mark *mark = &import->decimal;
    if (mark->groups) {
        return;
    }
    bool groups;
    int shown = shown_point(number, &groups);
    if (shown == TWI_NO_POINT) {
        if (!mark->is_sure && ambiguous_mark(number->text, number->size) == '.') {
            quote_first(&mark->decimals, number, row);
        }
        return;
    }
    if (mark->point == TWI_NO_POINT || mark->point == shown) {
        mark->point = shown;
        mark->is_sure = true;
        mark->groups |= groups || (shown == ',') == (import->file.csv.delimiter == ';');
        quote_first(&mark->witness, number, row);
    }
}

/* Copies a number with a plain minus, and an apostrophe for each kind of space in it. */
static size_t simplify(const twi_csv_cell *cell, char text[LONGEST_NUMBER]) {
    size_t size = 0;
    for (size_t at = 0; at < cell->size;) {
        const char *rest = cell->text + at;
        size_t left = cell->size - at, space = space_size(rest, left, false);
        bool is_minus = left >= 3 && memcmp(rest, "\xe2\x88\x92", 3) == 0;
        bool is_curly = left >= 3 && memcmp(rest, "\xe2\x80\x99", 3) == 0;
        text[size++] = (char)(is_minus ? '-' : space || is_curly ? '\'' : *rest);
        at += is_minus || is_curly ? 3 : twi_max(space, 1);
    }
    return size;
}

/* Accountants write a negative number as (5) or 5-. */
static size_t move_minus(char *text, size_t size) {
    if (size > 2 && text[0] == '(' && text[size - 1] == ')') {
        text[0] = '-';
        return size - 1;
    }
    if (size > 1 && text[size - 1] == '-') {
        memmove(text + 1, text, size - 1);
        text[0] = '-';
    }
    return size;
}

/* Removes the marks between thousands, if they all stand where such marks do. Groups of two, as in
 * India, are allowed before the last. */
static size_t ungroup(char *text, size_t size, int point) {
    size_t first = text[0] == '-' || text[0] == '+', end = first, group = 0, marks = 0;
    for (; end < size; end++) {
        if (twi_is_digit(text[end])) {
            group++;
        } else if (text[end] != '\'' && text[end] != other_mark(point)) {
            break;
        } else if (group > 3 || group < (marks++ > 0 ? 2 : 1) || text[first] == '0') {
            return size;
        } else {
            group = 0;
        }
    }
    if (marks == 0 || group != 3) {
        return size;
    }
    size_t kept = first;
    for (size_t i = first; i < size; i++) {
        if (i >= end || twi_is_digit(text[i])) {
            text[kept++] = text[i];
        }
    }
    return kept;
}

/* For a number such as 1.234, whose mark is not known to be the decimal one. */
static tw_status allow_thousands(tw_import *import, const twi_csv_cell *number, char sign,
                                 tw_kind kind) {
    twi_decimal_mark *mark = &import->decimal;
    char delimiter = import->file.csv.delimiter;
    /* A whole number has no other reading, unless its decimals would be zeros. */
    bool is_whole = !twi_is_float(kind);
    bool has_zeros = memcmp(number->text + number->size - 3, "000", 3) == 0;
    bool is_usual = (delimiter == ',' && sign == ',') || (delimiter == ';' && sign == '.');
    if (mark->is_sure ? mark->groups || (is_whole && !has_zeros) : is_whole && is_usual) {
        if (!import->options.decimal) {
            quote_first(&mark->thousands, number, import->row);
        }
        return TW_OK;
    }
    if (mark->is_sure) {
        return tw_fail(TW_INVALID,
                       "the \"%c\" in %.*s may mark decimals, but %s in row %zu has the decimal "
                       "mark \"%c\"; correct one of them, or if it marks thousands, use %s",
                       sign, (int)number->size, number->text, mark->witness.text, mark->witness.row,
                       mark->point,
                       mark->point == ',' ? TWI_WORDING(import, "--decimal ,", "decimal=\",\"")
                                          : TWI_WORDING(import, "--decimal .", "decimal=\".\""));
    }
    return tw_fail(
        TW_INVALID,
        "the \"%c\" in %.*s may mark decimals or thousands, and no other number shows "
        "which; give the decimal mark with %s",
        sign, (int)number->size, number->text,
        TWI_WORDING(import, "--decimal . or --decimal ,", "decimal=\".\" or decimal=\",\""));
}

/* The decimal mark to read this number with. */
static tw_status choose_point(tw_import *import, const twi_csv_cell *number, tw_kind kind,
                              int *point) {
    twi_observe_number(import, number, import->row);
    *point = import->decimal.point == TWI_NO_POINT ? '.' : import->decimal.point;
    /* With an exponent, a mark can only be the decimal one. */
    bool groups;
    int shown = shown_point(number, &groups);
    if (shown != TWI_NO_POINT &&
        (memchr(number->text, 'e', number->size) || memchr(number->text, 'E', number->size))) {
        *point = shown;
    }
    char sign = ambiguous_mark(number->text, number->size);
    if (!sign || sign == import->decimal.point) {
        return TW_OK;
    }
    *point = other_mark(sign);
    return allow_thousands(import, number, sign, kind);
}

static tw_status fail_other_mark(const tw_import *import, const twi_csv_cell *cell, int point) {
    const twi_decimal_mark *mark = &import->decimal;
    const twi_quoted_number *other = mark->witness.row > 0 ? &mark->witness : &mark->decimals;
    tw_fail(TW_INVALID, "%.*s has the decimal mark \"%c\", but this file's is \"%c\"",
            (int)twi_min(cell->size, 60), cell->text, other_mark(point), point);
    if (other->row > 0) {
        return tw_fail(TW_INVALID, "%s, as in %s in row %zu", tw_error(), other->text, other->row);
    }
    return import->options.decimal ? TW_INVALID
                                   : tw_fail(TW_INVALID, "%s; see %s", tw_error(),
                                             TWI_WORDING(import, "--decimal", "decimal="));
}

tw_status twi_cell_number(tw_import *import, twi_csv_cell cell, tw_kind kind, void *item,
                          bool *is_blank) {
    TW_TRY(twi_clean_cell(import, &cell));
    twi_trim_cell(&cell);
    *is_blank = means_blank(&cell, kind);
    if (*is_blank) {
        return TW_OK;
    }
    char text[LONGEST_NUMBER];
    twi_csv_cell number = cell;
    int point = import->decimal.point;
    if (kind != TW_BOOL && cell.size <= LONGEST_NUMBER) {
        number = (twi_csv_cell){text, move_minus(text, simplify(&cell, text)), false};
        TW_TRY(choose_point(import, &number, kind, &point));
        number.size = ungroup(text, number.size, point);
    }
    twi_parsed outcome = twi_parse_item(number.text, number.size, point, kind, item);
    if (outcome == TWI_PARSED) {
        return TW_OK;
    }
    double ignored;
    if (outcome == TWI_MALFORMED && kind != TW_BOOL && point != TWI_NO_POINT &&
        twi_parse_f64(cell.text, cell.size, other_mark(point), &ignored) == TWI_PARSED) {
        return fail_other_mark(import, &cell, point);
    }
    return twi_fail_item(outcome, cell.text, cell.size, kind);
}
