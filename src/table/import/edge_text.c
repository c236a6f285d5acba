#include "table/import/edge_text.h"

#include "table/import/importer.h"

/* The text ends with a line feed, so these searches need no other bound. */
static const char *find_any(const char *at, const char *characters) {
    while (*at != '\n' && *at != '\r' && (!*at || !strchr(characters, *at))) {
        at++;
    }
    return at;
}

static const char *skip_spaces(const char *at) {
    while (*at == ' ') {
        at++;
    }
    return at;
}

/* False if the line may go on in text that has not come yet. */
static bool end_line(twi_csv *csv) {
    const char *end = find_any(csv->at, "");
    if (!csv->is_last && end + (*end == '\r') == csv->end) {
        return false;
    }
    end += *end == '\r';
    csv->at = end + (end < csv->end && *end == '\n');
    return true;
}

static bool is_comment(const twi_csv *csv) {
    const char *at = skip_spaces(csv->at);
    return *at == '#' || *at == '%';
}

twi_split twi_next_edge_row(const tw_import *import, twi_csv *csv) {
    /* Under a header, a name such as #python is a key. */
    if (!import->options.no_header && import->edges.end_fields[0].kind == TW_TEXT) {
        return twi_csv_next(csv);
    }
    if (is_comment(csv)) {
        csv->cells[0] = (twi_csv_cell){csv->at, 0, false};
        csv->count = 1;
        return end_line(csv) ? TWI_ROW : TWI_NO_ROW;
    }
    twi_split outcome = twi_csv_next(csv);
    bool may_end_in_comment =
        outcome == TWI_ROW && csv->delimiter == ' ' && !import->edges.has_attributes;
    for (size_t i = import->columns.count; may_end_in_comment && i < csv->count; i++) {
        if (!csv->cells[i].quoted && csv->cells[i].text[0] == '#') {
            csv->count = i;
        }
    }
    return outcome;
}

size_t twi_skip_comments(twi_csv *csv) {
    size_t lines = 0;
    for (; csv->at < csv->end; lines++) {
        const char *at = csv->at + strspn(csv->at, " \t,;");
        if (!(is_comment(csv) || *at == '\n' || *at == '\r') || !end_line(csv)) {
            break;
        }
    }
    return lines;
}

char twi_edge_delimiter(const tw_import *import, const twi_csv *csv) {
    if (import->options.delimiter) {
        return import->options.delimiter;
    }
    /* A name may have spaces in it, and a number may not. */
    const char *at = skip_spaces(csv->at);
    bool is_text = import->edges.end_fields[0].kind == TW_TEXT;
    at = *at == '"' ? find_any(at + 1, "\"") : at;
    at = skip_spaces(find_any(at, is_text ? "\t,;|{" : " \t,;|"));
    return (char)(*at && strchr("\t,;|", *at) ? *at : ' ');
}

/* ---- Attributes ---- */

static tw_status fail_attributes(void) {
    return tw_fail(TW_INVALID, "expected attributes such as {'weight': 3, 'kind': 'work'}, of "
                               "plain numbers and of text without a backslash");
}

/* Text in quotes, or whatever comes before the next comma. NULL if it is neither. */
static const char *take_literal(const char *at, twi_csv_cell *cell) {
    at = skip_spaces(at);
    bool is_quoted = *at == '\'' || *at == '"';
    const char *end =
        is_quoted ? find_any(at + 1, *at == '"' ? "\"\\" : "'\\") : find_any(at, ",}");
    *cell = (twi_csv_cell){at + is_quoted, (size_t)(end - at) - is_quoted, false};
    return !is_quoted ? end : *end == *at ? skip_spaces(end + 1) : NULL;
}

static tw_status place_attribute(tw_import *import, twi_csv_cell name, twi_csv_cell value) {
    twi_csv *csv = &import->file.csv;
    const tw_field *field;
    TW_TRY(twi_find_attribute(import, name.text, name.size, &field));
    if (field) {
        csv->cells[2 + (field - import->edges.network->fields)] = value;
    }
    return TW_OK;
}

tw_status twi_spread_attributes(tw_import *import) {
    twi_csv *csv = &import->file.csv;
    if (!twi_has_attributes(csv)) {
        return csv->count > 2 && csv->cells[2].size > 0 ? fail_attributes() : TW_OK;
    }
    const char *at = skip_spaces(csv->cells[2].text + 1);
    for (csv->count = 2; csv->count < import->columns.count; csv->count++) {
        csv->cells[csv->count] = (twi_csv_cell){at, 0, false};
    }
    while (*at != '}') {
        twi_csv_cell name, value;
        at = take_literal(at, &name);
        at = at && *at == ':' ? take_literal(at + 1, &value) : NULL;
        if (!at || (*at != ',' && *at != '}')) {
            return fail_attributes();
        }
        TW_TRY(place_attribute(import, name, value));
        at += *at == ',';
    }
    at += 1 + strspn(at + 1, " \t\"");
    return *at == '\n' || *at == '\r' || *at == '#' ? TW_OK : fail_attributes();
}
