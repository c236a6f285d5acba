#include "format/matrix_read.h"

#include <math.h>

#include "base/error.h"
#include "format/csv_read.h"
#include "format/values.h"
#include "tickwood/interrupt.h"

typedef struct matrix_reader {
    const twi_matrix *matrix;
    const char *text;
    twi_csv csv;
    const char *row; /* where the row in `csv` begins; NULL past the last */
    int point;
    bool has_names; /* each row begins with one */
    bool has_no_data;
    double no_data; /* an ESRI grid's number for a missing value */
} matrix_reader;

/* ---- Lines and rows ---- */

static bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

static size_t line_number(const matrix_reader *r, const char *at) {
    size_t line = 1;
    for (const char *c = r->text; c < at; c++) {
        line += *c == '\n' || (*c == '\r' && c[1] != '\n');
    }
    return line;
}

static tw_status on_this_line(const matrix_reader *r, tw_status status) {
    return status == TW_OK ? TW_OK : twi_at(status, "line %zu", line_number(r, r->row));
}

/* A spreadsheet's errors, such as #DIV/0!, are values. */
static bool is_comment(const char *text) {
    return *text == '#' && !twi_is_among(text, strcspn(text, " \t,;|\r\n"),
                                         " #n/a #div/0! #value! #ref! #name? #num! #null! ");
}

/* Whether a line has more than separators and a comment. */
static bool has_content(const char *line) {
    const char *first = line + strspn(line, " \t,;|");
    return !is_comment(first) && !is_line_end(*first);
}

/* A row of blanks among the others is one of missing values. */
static bool is_skipped(const matrix_reader *r, const char *line) {
    const char *first = line + strspn(line, r->csv.delimiter == '\t' ? " " : " \t");
    return is_comment(first) || is_line_end(*first);
}

static const char *next_line(const matrix_reader *r, const char *line) {
    line += strcspn(line, "\r\n");
    return line < r->csv.end ? line + 1 : r->csv.end;
}

static tw_status next_row(matrix_reader *r) {
    while (r->csv.at < r->csv.end && is_skipped(r, r->csv.at)) {
        r->csv.at = next_line(r, r->csv.at);
    }
    r->row = r->csv.at;
    switch (twi_csv_next(&r->csv)) {
    case TWI_ROW:
        return TW_OK;
    case TWI_NO_ROW:
        r->row = NULL;
        return TW_OK;
    case TWI_TOO_WIDE:
        return on_this_line(r,
                            tw_fail(TW_INVALID, "it has far more values than the grid's width, %zu",
                                    r->matrix->width));
    default:
        return on_this_line(r, tw_fail(TW_INVALID, "a quote is out of place"));
    }
}

/* Ends the text after its last line of content, and returns that line; NULL if there is none. */
static const char *cut_at_last_line(matrix_reader *r, char *text) {
    const char *last = NULL;
    for (const char *line = text; line < r->csv.end; line = next_line(r, line)) {
        last = has_content(line) ? line : last;
    }
    if (last) {
        size_t size = (size_t)(last - text) + strcspn(last, "\r\n");
        text[size] = '\n';
        r->csv.end = text + size;
    }
    return last;
}

/* One that is sure to be a row, and not a title or a note. */
static const char *line_with_most_digits(const matrix_reader *r) {
    const char *best = NULL;
    size_t most = 0;
    for (const char *line = r->text; line < r->csv.end; line = next_line(r, line)) {
        size_t digits = 0;
        for (const char *at = line; !is_line_end(*at); at++) {
            digits += twi_is_digit(*at);
        }
        if (digits >= most && has_content(line)) {
            best = line;
            most = digits;
        }
    }
    return best;
}

/* A comma comes last, as it may be a decimal point. */
static char find_delimiter(const char *line) {
    const char *end = line + strcspn(line, "\r\n");
    line += strspn(line, " \t");
    while (end > line && (end[-1] == ' ' || end[-1] == '\t')) {
        end--;
    }
    for (const char *candidate = ";|\t,"; *candidate; candidate++) {
        if (memchr(line, *candidate, (size_t)(end - line))) {
            return *candidate;
        }
    }
    return ' ';
}

/* ---- Values ---- */

static bool is_missing(const twi_csv_cell *cell) {
    return cell->size == 0 || twi_is_among(cell->text, cell->size, " na n/a #n/a nan -nan null ");
}

static bool is_number(const twi_csv_cell *cell, double *number) {
    int point = memchr(cell->text, ',', cell->size) ? ',' : '.';
    return twi_parse_item(cell->text, cell->size, point, TW_F64, number) != TWI_MALFORMED;
}

static bool is_word(const matrix_reader *r, const twi_csv_cell *cell) {
    double number;
    bool truth;
    return !is_missing(cell) && !is_number(cell, &number) &&
           (r->matrix->kind != TW_BOOL ||
            twi_parse_item(cell->text, cell->size, '.', TW_BOOL, &truth) != TWI_PARSED);
}

static tw_status put_missing(const twi_matrix *matrix, void *item) {
    if (matrix->missing) {
        memcpy(item, matrix->missing, tw_kind_size(matrix->kind));
    } else if (twi_is_float(matrix->kind)) {
        twi_item_from_float((double)NAN, matrix->kind, item);
    } else {
        return tw_fail(TW_INVALID,
                       "a value is missing, which %s cannot hold; give the layer a \"missing\" "
                       "value to stand for it",
                       tw_kind_name(matrix->kind));
    }
    return TW_OK;
}

static tw_status parse_value(const matrix_reader *r, const twi_csv_cell *cell, void *item) {
    tw_kind kind = r->matrix->kind;
    double number;
    bool is_no_data = r->has_no_data && is_number(cell, &number) && number == r->no_data;
    if (is_no_data || (!twi_is_digit(cell->text[0]) && is_missing(cell))) {
        return put_missing(r->matrix, item);
    }
    twi_parsed outcome = twi_parse_item(cell->text, cell->size, r->point, kind, item);
    if (outcome != TWI_PARSED && kind == TW_BOOL && is_number(cell, &number)) {
        outcome = twi_item_from_float(number, kind, item); /* NumPy writes 1.000e+00 */
    }
    return outcome == TWI_PARSED ? TW_OK : twi_fail_item(outcome, cell->text, cell->size, kind);
}

/* Reads `count` of the row's cells, from `first`, into the items from `index` on. */
static tw_status read_values(const matrix_reader *r, size_t first, size_t count, size_t index) {
    size_t size = tw_kind_size(r->matrix->kind);
    for (size_t i = 0; i < count; i++) {
        void *item = (char *)r->matrix->items + (index + i) * size;
        tw_status status = parse_value(r, &r->csv.cells[first + i], item);
        if (status != TW_OK) {
            return twi_at(status, "line %zu, column %zu", line_number(r, r->row), first + i + 1);
        }
    }
    return tw_check_interrupt();
}

/* Such as 1,234, which is a thousand and more in some countries and about one in others. */
static bool may_be_thousands(const char *line, const char *mark) {
    const char *start = mark;
    while (start > line && twi_is_digit(start[-1])) {
        start--;
    }
    return mark - start >= 1 && mark - start <= 3 && *start != '0' &&
           strspn(mark + 1, "0123456789") == 3 && twi_lower(mark[4]) != 'e';
}

/* How a comma or a point is used in the values. */
typedef struct mark_use {
    bool is_decimal;
    size_t doubtful_count;
    const char *first_doubtful;
} mark_use;

static mark_use find_use(const matrix_reader *r, char mark) {
    mark_use use = {0};
    for (const char *line = r->row; line < r->csv.end && !use.is_decimal;
         line = next_line(r, line)) {
        for (const char *at = is_skipped(r, line) ? "\n" : line; !is_line_end(*at); at++) {
            if (*at == mark && may_be_thousands(line, at)) {
                use.first_doubtful = use.doubtful_count++ == 0 ? at : use.first_doubtful;
            } else if (*at == mark && twi_is_digit(at[1])) {
                use.is_decimal = true;
            }
        }
    }
    return use;
}

/* Commas that do not part the values are decimal points. Where semicolons part them, points may
 * mark thousands, unless every value has one. */
static tw_status find_point(matrix_reader *r) {
    mark_use use = r->csv.delimiter == ',' ? (mark_use){0} : find_use(r, ',');
    r->point = use.is_decimal ? ',' : '.';
    if (!use.is_decimal && use.doubtful_count == 0 && r->csv.delimiter == ';') {
        use = find_use(r, '.');
        use.is_decimal |= use.doubtful_count >= r->matrix->width * r->matrix->height;
    }
    if (!use.is_decimal && use.doubtful_count > 0) {
        return tw_fail(TW_INVALID,
                       "line %zu: \"%c\" may be a decimal point, or may mark thousands; save the "
                       "numbers with commas between them, and no marks for thousands",
                       line_number(r, use.first_doubtful), *use.first_doubtful);
    }
    return TW_OK;
}

/* ---- ESRI ASCII grids ---- */

static bool is_esri_key(const char *text, size_t size) {
    return twi_is_among(text, size,
                        " ncols nrows xllcorner yllcorner xllcenter yllcenter cellsize dx dy "
                        "nodata_value ");
}

static tw_status read_esri_entry(matrix_reader *r) {
    const twi_csv_cell *key = r->csv.cells;
    double number;
    if (r->csv.count != 2 || !is_number(key + 1, &number)) {
        return tw_fail(TW_INVALID, "%.*s needs one number", (int)key->size, key->text);
    }
    bool is_width = twi_is_among(key->text, key->size, " ncols ");
    size_t wanted = is_width ? r->matrix->width : r->matrix->height;
    if ((is_width || twi_is_among(key->text, key->size, " nrows ")) && number != (double)wanted) {
        return tw_fail(TW_INVALID, "%.*s is %.15g, but the grid's %s is %zu", (int)key->size,
                       key->text, number, is_width ? "width" : "height", wanted);
    }
    if (twi_is_among(key->text, key->size, " nodata_value ")) {
        r->has_no_data = true;
        r->no_data = number;
    }
    return TW_OK;
}

/* The values follow one another, wherever the lines break. */
static tw_status read_esri(matrix_reader *r) {
    TW_TRY(next_row(r));
    while (r->row && is_esri_key(r->csv.cells->text, r->csv.cells->size)) {
        TW_TRY(on_this_line(r, read_esri_entry(r)));
        TW_TRY(next_row(r));
    }
    if (r->row) {
        TW_TRY(find_point(r));
    }
    size_t wanted = r->matrix->width * r->matrix->height, found = 0;
    while (r->row) {
        TW_TRY(read_values(r, 0, twi_min(r->csv.count, wanted - twi_min(found, wanted)), found));
        found += r->csv.count;
        TW_TRY(next_row(r));
    }
    if (found != wanted) {
        return tw_fail(TW_INVALID, "it has %zu values, but the grid has %zu cells", found, wanted);
    }
    return TW_OK;
}

/* ---- Tables ---- */

/* The cells of the row, without the blanks that end it. */
static size_t filled_count(const matrix_reader *r) {
    size_t count = r->csv.count;
    while (count > 0 && r->csv.cells[count - 1].size == 0) {
        count--;
    }
    return count;
}

/* Whether the cells after the first count up from 0 or 1. */
static bool numbers_columns(const matrix_reader *r) {
    size_t count = filled_count(r);
    double first = 0, number;
    if (count < 3 || !is_number(&r->csv.cells[1], &first) || (first != 0 && first != 1)) {
        return false;
    }
    for (size_t i = 2; i < count; i++) {
        if (!is_number(&r->csv.cells[i], &number) || number != first + (double)(i - 1)) {
            return false;
        }
    }
    return true;
}

/* Mostly words, as a title or the columns' names are; or pandas' numbers after an empty corner. */
static bool is_heading(const matrix_reader *r) {
    size_t words = 0, values = 0;
    for (size_t i = 0; i < r->csv.count; i++) {
        bool is_text = is_word(r, &r->csv.cells[i]);
        words += is_text;
        values += !is_text && r->csv.cells[i].size > 0;
    }
    return words > values || (r->csv.cells->size == 0 && numbers_columns(r));
}

static bool begins_with_name(const matrix_reader *r) {
    const twi_csv_cell *cells = r->csv.cells;
    return is_word(r, cells) || (r->csv.count > 1 && cells[0].quoted && !cells[1].quoted);
}

/* Goes to the first row of values, and finds whether rows have names. R leaves out the heading's
 * cell above the names, and others leave it empty. */
static tw_status pass_heading(matrix_reader *r, const char *last_line) {
    const char *start = r->csv.at;
    r->csv.at = last_line;
    TW_TRY(next_row(r));
    bool last_is_named = r->row && begins_with_name(r);
    r->csv.at = start;

    size_t heading_count = 0;
    bool has_corner = false, is_owed = r->matrix->has_header;
    for (;;) {
        TW_TRY(next_row(r));
        if (!r->row) {
            return tw_fail(TW_INVALID, "it has no row of %s",
                           r->matrix->kind == TW_BOOL ? "true and false" : "numbers");
        }
        if (!has_content(r->row)) {
            continue;
        }
        if (!is_owed && !is_heading(r)) {
            break;
        }
        is_owed = false;
        heading_count = filled_count(r);
        has_corner = r->csv.cells->size == 0;
    }
    r->has_names = (last_is_named && begins_with_name(r)) ||
                   (has_corner && heading_count == r->csv.count) ||
                   (heading_count > 1 && heading_count + 1 == filled_count(r));
    return TW_OK;
}

static tw_status check_width(const matrix_reader *r) {
    size_t width = r->matrix->width;
    size_t count = twi_max(filled_count(r), twi_min(r->csv.count, width + r->has_names));
    if (count - r->has_names != width) {
        return on_this_line(r,
                            tw_fail(TW_INVALID, "it has %zu value%s%s, but the grid's width is %zu",
                                    count - r->has_names, count - r->has_names == 1 ? "" : "s",
                                    r->has_names ? " after its name" : "", width));
    }
    return TW_OK;
}

static tw_status read_table(matrix_reader *r, const char *last_line) {
    const twi_matrix *matrix = r->matrix;
    TW_TRY(pass_heading(r, last_line));
    TW_TRY(find_point(r));
    size_t first_line = line_number(r, r->row), rows = 0;
    for (; r->row; rows++) {
        TW_TRY(check_width(r));
        if (rows < matrix->height) {
            TW_TRY(read_values(r, r->has_names, matrix->width, rows * matrix->width));
        }
        TW_TRY(next_row(r));
    }
    if (rows != matrix->height) {
        return tw_fail(TW_INVALID,
                       "it has %zu row%s from line %zu on, but the grid's height is %zu%s", rows,
                       rows == 1 ? "" : "s", first_line, matrix->height,
                       rows == matrix->height + 1 && !matrix->has_header
                           ? "; if the first only numbers the columns, give the layer \"header\": "
                             "true"
                           : "");
    }
    return TW_OK;
}

/* `text` ends with a line feed and a terminator, and may be changed. */
static tw_status read_any(matrix_reader *r, char *text) {
    const char *last_line = cut_at_last_line(r, text);
    if (!last_line) {
        return tw_fail(TW_INVALID, "it is empty");
    }
    const char *first = text + strspn(text, " \t\r\n");
    size_t size = strcspn(first, " \t\r\n");
    if (!twi_is_among(first, size, " ncols nrows ")) {
        r->csv.delimiter =
            find_delimiter(r->matrix->kind == TW_BOOL ? last_line : line_with_most_digits(r));
        return read_table(r, last_line);
    }
    for (char *tab = strchr(text, '\t'); tab; tab = strchr(tab, '\t')) {
        *tab = ' ';
    }
    r->csv.delimiter = ' ';
    return read_esri(r);
}

tw_status twi_read_matrix(const char *text, size_t size, const twi_matrix *matrix) {
    if (memchr(text, 0, size)) {
        return tw_fail(TW_INVALID, "it is not text");
    }
    size_t capacity = twi_min(size, matrix->width + TWI_MAX_COLUMNS) + 1;
    size_t bytes = capacity * sizeof(twi_csv_cell) + size + 2;
    twi_csv_cell *cells = twi_alloc(NULL, bytes);
    if (!cells) {
        return twi_no_memory();
    }
    char *copy = (char *)(cells + capacity);
    memcpy(copy, text, size);
    memcpy(copy + size, "\n", 2);
    matrix_reader r = {
        .matrix = matrix,
        .text = copy,
        .csv = {
            .at = copy, .end = copy + size, .is_last = true, .cells = cells, .capacity = capacity}};
    tw_status status = read_any(&r, copy);
    twi_free(NULL, cells, bytes);
    return status;
}
