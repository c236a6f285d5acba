/* Each delimiter is tried on each of the first rows, and the pair that names the most of the
 * world's columns wins, so titles and notes above the table do no harm. Options narrow that search.
 */
#include "table/import/csv_header.h"

#include "table/import/csv_rows.h"
#include "table/import/edge_text.h"
#include "table/import/importer.h"

enum { HEADER_SEARCH_ROWS = 100 };

/* One row, as one delimiter splits it. */
typedef struct candidate {
    twi_csv before;    /* the text from its start */
    size_t row;        /* 0 for none */
    size_t rows_above; /* that are not blank */
    size_t cells, filled;
    size_t known;   /* cells that name a column */
    size_t numbers; /* other cells that are numbers */
    bool is_decorated, is_comment;
} candidate;

typedef struct header_search {
    candidate best;
    candidate fullest;     /* the first with the most cells, and no numbers */
    candidate first_table; /* the first that looks like a header with data under it */
    size_t first_data_row; /* under that */
} header_search;

static bool is_number(const char *text, size_t size) {
    double ignored;
    return twi_parse_f64(text, size, '.', &ignored) == TWI_PARSED ||
           twi_parse_f64(text, size, ',', &ignored) == TWI_PARSED;
}

static void judge_row(const tw_import *import, const twi_csv *csv, candidate *row) {
    row->cells = csv->count;
    row->is_comment = csv->cells[0].size > 0 && csv->cells[0].text[0] == '#';
    for (size_t i = 0; i < csv->count; i++) {
        twi_csv_cell cell = csv->cells[i];
        twi_trim_cell(&cell);
        if (cell.size > 0) {
            twi_name_match match = twi_match_name(import, cell.text, cell.size);
            row->filled++;
            row->known += match != TWI_NO_MATCH;
            row->numbers += match == TWI_NO_MATCH && is_number(cell.text, cell.size);
            row->is_decorated |= match == TWI_MATCH_INSIDE;
        }
    }
}

/* Known names count for much; of rows with none, the fullest will give the best error. */
static size_t score(const candidate *row) {
    return row->known > 0 ? row->known * (TWI_MAX_COLUMNS + 2) - row->is_decorated : row->filled;
}

/* A title may well hold one name, so then the row under it must also be a number. */
static bool starts_table(const candidate *upper, const candidate *lower) {
    bool is_header = upper->known > 1 || (upper->known == upper->filled && lower->numbers > 0);
    return upper->row > 0 && is_header && upper->numbers == 0 && lower->cells == upper->cells &&
           lower->known < lower->filled && !lower->is_comment;
}

static void consider(header_search *search, const candidate *upper, const candidate *row) {
    if (score(row) > score(&search->best)) {
        search->best = *row;
    }
    if (row->numbers == 0 && row->filled > search->fullest.filled) {
        search->fullest = *row;
    }
    if (starts_table(upper, row) &&
        (search->first_table.row == 0 || upper->row < search->first_table.row)) {
        search->first_table = *upper;
        search->first_data_row = row->row;
    }
}

/* Moves past a line that is not a row, such as a title with a stray quote. */
static bool skip_line(twi_csv *csv) {
    while (*csv->at != '\n' && *csv->at != '\r') {
        csv->at++;
    }
    csv->at += csv->at < csv->end && csv->at[0] == '\r';
    csv->at += csv->at < csv->end && csv->at[0] == '\n';
    return csv->at < csv->end;
}

/* Without a header, the only candidate is the table's first row. */
static void try_delimiter(const tw_import *import, char delimiter, header_search *search) {
    size_t given = import->options.header_row, last = given ? given : HEADER_SEARCH_ROWS;
    twi_csv csv = import->file.csv;
    csv.delimiter = delimiter;
    candidate upper = {0}; /* the last row that was not blank */
    for (size_t number = 1, above = 0; number <= last; number++) {
        candidate row = {.before = csv, .row = number, .rows_above = above};
        twi_split outcome = twi_csv_next(&csv);
        if (outcome == TWI_ROW || outcome == TWI_TOO_WIDE) {
            judge_row(import, &csv, &row);
        }
        above += row.filled > 0 || outcome != TWI_ROW;
        if (row.filled > 0 && number >= given) {
            consider(search, &upper, &row);
            upper = row;
        }
        if ((upper.row > 0 && import->options.no_header) ||
            (outcome != TWI_ROW && !skip_line(&csv))) {
            break;
        }
    }
}

static tw_status fail_no_table(tw_import *import) {
    twi_csv *csv = &import->file.csv;
    if (import->options.header_row > 0) {
        return tw_fail(TW_INVALID, "%s: row %u is empty, or not in the first 256 KiB",
                       TWI_WORDING(import, "--header-row", "header_row="),
                       import->options.header_row);
    }
    csv->delimiter = (char)(import->options.delimiter ? import->options.delimiter : ',');
    twi_split outcome = twi_csv_next(csv);
    import->row = 1;
    if (outcome > TWI_NO_ROW) {
        return twi_fail_split(import, outcome);
    }
    return csv->is_last
               ? tw_fail(TW_INVALID, "the file is empty; it needs a header row of column names")
               : tw_fail(TW_INVALID, "there is no header row in the first 256 KiB of the file");
}

static tw_status find_header(tw_import *import, const char *delimiters, candidate *header) {
    header_search search = {0};
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        try_delimiter(import, *delimiter, &search);
    }
    *header = search.best;
    /* A row of data can win by holding a word such as Sheep. It would be refused for its numbers,
     * where the fault lies with the real header. */
    if (header->numbers > 0 && search.fullest.row < header->row &&
        search.fullest.filled >= header->filled) {
        *header = search.fullest;
    }
    if (search.first_table.row > 0 && search.first_data_row < header->row) {
        return tw_fail(TW_INVALID,
                       "rows %zu and %zu both look like headers, with data between them; import "
                       "each table from its own file, or use %s%zu to leave out the first",
                       search.first_table.row, header->row,
                       TWI_WORDING(import, "--header-row ", "header_row="), header->row);
    }
    return TW_OK;
}

/* No names tell the delimiter, so only one may split the row. */
static tw_status find_first_row(tw_import *import, const char *delimiters, candidate *first) {
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        header_search search = {0};
        try_delimiter(import, *delimiter, &search);
        if (*delimiter == ',' && import->options.decimal == ',' && first->cells > 1) {
            continue;
        }
        if (search.best.cells > 1 && first->cells > 1) {
            return tw_fail(TW_INVALID, "row %zu could be split in two ways; use %s", first->row,
                           TWI_WORDING(import, "--delimiter", "delimiter="));
        }
        *first = search.best.cells > first->cells ? search.best : *first;
    }
    return TW_OK;
}

/* ---- Why a header names nothing ---- */

/* The usual advice, to map or to ignore the column, would not help with these. */
static tw_status explain_unknown(tw_import *import, const candidate *header, size_t index) {
    const char *name = twi_import_string(import, import->columns.items[index].header);
    twi_csv *csv = &import->file.csv;
    twi_csv_cell under = {"", 0, false};
    if (twi_csv_next(csv) == TWI_ROW && index < csv->count) {
        under = csv->cells[index];
    }
    char word[TW_MAX_NAME + 1] = "";
    memcpy(word, under.text, under.size < sizeof word ? under.size : 0);
    const char *space = strchr(name, ' ');
    bool is_of_entities = !import->edges.network;
    if (is_of_entities && header->cells == 1 && space && memchr(under.text, ' ', under.size)) {
        tw_fail(TW_INVALID, "\"%.60s\" names no column; if spaces separate the cells, use %s", name,
                is_number(name, (size_t)(space - name))
                    ? TWI_WORDING(
                          import, "--delimiter space, and for a file without a header, --no-header",
                          "delimiter=\" \", and for a file without a header, no_header=True")
                    : TWI_WORDING(import, "--delimiter space", "delimiter=\" \""));
    } else if (header->known == 0 && header->numbers > 0) {
        tw_fail(
            TW_INVALID,
            "the world has no column \"%.60s\", and the row looks like data; if the file has no "
            "header, use %s%zu%s",
            name,
            TWI_WORDING(import, "--no-header and --map column", "no_header=True and map={\"column"),
            index + 1, TWI_WORDING(import, "=COLUMN", "\": COLUMN}"));
    } else if (is_of_entities && tw_find_type(import->world, word)) {
        tw_fail(TW_INVALID,
                "the cells under \"%.60s\" name components, such as %s, and no column can choose "
                "those; give each tag a column of yes and no, or import each kind from its own "
                "file, using %s %s",
                name, word, TWI_WORDING(import, "--with", "the component"), word);
    } else if (header->known == 0) {
        return tw_fail(
            TW_INVALID, "%s; or if that row is not the header, %s%s", tw_error(),
            TWI_WORDING(import, "--header-row or --no-header", "header_row= or no_header=True"),
            header->cells == 1 ? TWI_WORDING(import, "; or to split it, --delimiter",
                                             "; or to split it, delimiter=")
                               : "");
    } else {
        return TW_INVALID;
    }
    return twi_at(TW_INVALID, "row %zu, column %zu", header->row, index + 1);
}

/* ---- The columns ---- */

static tw_status add_columns(tw_import *import) {
    const twi_csv *csv = &import->file.csv;
    /* Between spaces, the sign that makes the header a comment is a cell of its own. */
    size_t first = csv->delimiter == ' ' && csv->count > 1 && csv->cells[0].size == 1 &&
                   csv->cells[0].text[0] == '#' && !import->options.no_header;
    size_t count =
        import->edges.has_attributes ? 2 + import->edges.network->field_count : csv->count;
    for (size_t i = first; i < count; i++) {
        twi_csv_cell cell =
            import->options.no_header ? (twi_csv_cell){"", 0, false} : csv->cells[i];
        if (import->edges.network && csv->delimiter == ' ' && i >= 2 && i < csv->count &&
            !import->edges.has_attributes && !csv->cells[i].quoted &&
            csv->cells[i].text[0] == '#') {
            break; /* a comment ends the row */
        }
        TW_TRY(twi_at(twi_clean_cell(import, &cell), "row %zu, column %zu", import->row, i + 1));
        TW_TRY(twi_add_column(import, cell.text, cell.size, false));
    }
    return TW_OK;
}

static tw_status read_columns(tw_import *import, const candidate *header) {
    twi_csv_file *file = &import->file;
    twi_csv *csv = &file->csv;
    *csv = header->before;
    import->row = header->row;
    file->title_rows = header->rows_above;
    if (twi_csv_next(csv) == TWI_TOO_WIDE) {
        return twi_fail_split(import, TWI_TOO_WIDE);
    }
    file->has_crlf =
        csv->at[-1] == '\r' || (csv->at - header->before.at > 1 && csv->at[-2] == '\r');
    TW_TRY(add_columns(import));
    size_t unknown;
    tw_status status = twi_assign_roles(import, &unknown);
    if (status != TW_OK) {
        return unknown == SIZE_MAX ? status : explain_unknown(import, header, unknown);
    }
    if (import->options.no_header) {
        *csv = header->before;
        import->row--;
    } else {
        file->header_row = header->row;
    }
    return TW_OK;
}

/* ---- Edge lists ---- */

/* The first line from `start` on that is not a comment. */
static candidate first_edge(const tw_import *import, twi_csv start, size_t row) {
    size_t comments = twi_skip_comments(&start);
    start.delimiter = twi_edge_delimiter(import, &start);
    candidate first = {.before = start, .row = row + comments};
    if (twi_csv_next(&start) == TWI_ROW) {
        judge_row(import, &start, &first);
    }
    return first;
}

/* A comment is a header only if it is mostly names. */
static bool is_edge_header(const candidate *row) {
    return row->is_comment ? row->known >= 2 && 2 * row->known >= row->filled
                           : row->known > 0 && row->numbers == 0;
}

static tw_status read_edges_under(tw_import *import, const candidate *header) {
    twi_csv *csv = &import->file.csv;
    TW_TRY(read_columns(import, header));
    if (header->is_comment) {
        csv->delimiter = first_edge(import, *csv, 1).before.delimiter;
    }
    return TW_OK;
}

static tw_status read_bare_edges(tw_import *import, const candidate *first) {
    twi_csv row = first->before;
    if (twi_csv_next(&row) != TWI_ROW) {
        import->file.csv = first->before;
        return row.at == row.end && row.is_last ? tw_fail(TW_INVALID, "the edge list has no rows")
                                                : fail_no_table(import);
    }
    import->edges.has_attributes = twi_has_attributes(&row);
    if (import->edges.has_attributes) {
        import->decimal = (twi_decimal_mark){.point = '.', .is_sure = true, .groups = true};
    }
    bool has_names = import->edges.end_fields[0].kind == TW_TEXT;
    if (!import->options.no_header && first->numbers == 0 && !import->edges.has_attributes) {
        if (!has_names) {
            return read_columns(import, first); /* which says that it knows no such header */
        }
        if (import->edges.adds_nodes) {
            return tw_fail(
                TW_INVALID,
                "row %zu may be a link or a header; if it is a link, use %s, and if not, "
                "call its columns source and target",
                first->row, TWI_WORDING(import, "--no-header", "no_header=True"));
        }
    }
    import->options.no_header = true;
    return read_columns(import, first);
}

/* An edge list may do without a header, and may have spaces between its cells. */
static tw_status read_edge_header(tw_import *import, const char *delimiters) {
    twi_csv start = import->file.csv;
    size_t row = 1;
    while (row < import->options.header_row && skip_line(&start)) {
        row++;
    }
    candidate first = first_edge(import, start, row), header = {0};
    if (!import->options.no_header) {
        TW_TRY(find_header(import, delimiters, &header));
    }
    if (!is_edge_header(&header) || (header.is_comment && first.row < header.row)) {
        return read_bare_edges(import, &first);
    }
    if (first.row < header.row && first.before.delimiter == header.before.delimiter &&
        first.filled == header.filled) {
        return tw_fail(
            TW_INVALID, "row %zu looks like a header, and row %zu like a link; use %s", header.row,
            first.row,
            TWI_WORDING(import, "--header-row or --no-header", "header_row= or no_header=True"));
    }
    return read_edges_under(import, &header);
}

tw_status twi_read_csv_header(tw_import *import) {
    const char given[] = {import->options.delimiter, '\0'};
    if (import->edges.network) {
        return read_edge_header(import, given[0] ? given : ",;\t| ");
    }
    const char *usual = import->options.decimal == ',' ? ";\t,|" : ",;\t|";
    const char *delimiters = given[0] ? given : usual;
    candidate header = {0};
    if (import->options.no_header) {
        TW_TRY(find_first_row(import, delimiters, &header));
    } else {
        TW_TRY(find_header(import, delimiters, &header));
    }
    return header.row > 0 ? read_columns(import, &header) : fail_no_table(import);
}
