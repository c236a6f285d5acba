#include "table/import/csv_rows.h"

#include "table/import/batches.h"
#include "table/import/edge_text.h"

static inline twi_split next_row(const tw_import *import, twi_csv *csv) {
    return import->edges.network ? twi_next_edge_row(import, csv) : twi_csv_next(csv);
}

/* Files that were joined end to end repeat their header. */
static bool repeats_header(const tw_import *import, const twi_csv *csv) {
    for (size_t i = 0; i < import->columns.count; i++) {
        const char *header = twi_import_string(import, import->columns.items[i].header);
        twi_csv_cell cell = csv->cells[twi_min(i, csv->count - 1)];
        if (cell.size > 0 && cell.text[0] != header[0] && (uint8_t)cell.text[0] < 0x80) {
            return false;
        }
        twi_trim_cell(&cell);
        if (cell.size != strlen(header) || memcmp(cell.text, header, cell.size) != 0) {
            return false;
        }
    }
    return import->columns.count > 1 || import->columns.items[0].role != TWI_STRING;
}

void twi_look_for_decimal_mark(tw_import *import) {
    twi_decimal_mark *mark = &import->decimal;
    twi_csv csv = import->file.csv;
    /* Without both marks, the first number that shows one has said all there is to say. */
    size_t size = (size_t)(csv.end - csv.at);
    const bool *is_settled =
        memchr(csv.at, '.', size) && memchr(csv.at, ',', size) ? &mark->groups : &mark->is_sure;
    for (size_t row = import->row + 1; !*is_settled && next_row(import, &csv) == TWI_ROW; row++) {
        if (repeats_header(import, &csv)) {
            continue;
        }
        for (size_t i = 0; i < twi_min(csv.count, import->columns.count); i++) {
            const twi_import_column *column = &import->columns.items[i];
            if (column->role == TWI_NUMBER && column->field->kind != TW_BOOL &&
                csv.cells[i].size > 1) {
                twi_trim_cell(&csv.cells[i]);
                twi_observe_number(import, &csv.cells[i], row);
            }
        }
    }
    if (!mark->is_sure && csv.delimiter == ',') {
        mark->point = '.';
    }
}

/* ---- Cells ---- */

static inline tw_status read_item(tw_import *import, const twi_csv_cell *cell, tw_kind kind,
                                  void *item, bool *is_blank) {
    *is_blank = cell->size == 0;
    if (*is_blank || TWI_LIKELY(twi_parse_item(cell->text, cell->size, import->decimal.point, kind,
                                               item) == TWI_PARSED)) {
        return TW_OK;
    }
    return twi_cell_number(import, *cell, kind, item, is_blank);
}

static tw_status check_tick(tw_import *import, const twi_csv_cell *cell) {
    int64_t tick = import->source_tick;
    bool is_blank;
    TW_TRY(read_item(import, cell, TW_I64, &tick, &is_blank));
    return twi_check_source_tick(import, tick, import->rows == 0);
}

static inline tw_status read_field(tw_import *import, twi_import_column *column,
                                   const twi_csv_cell *cell, const twi_import_batch *batch) {
    const twi_part *part = &import->parts.items[column->part];
    const tw_field *field = column->field;
    uint8_t *value = twi_batch_value(batch, part, batch->count);
    /* Only an export tells empty text, which it quotes, from none. */
    bool is_blank =
        cell->size == 0 && !(cell->quoted && import->is_export && column->role == TWI_STRING);
    if (column->role == TWI_NUMBER) {
        TW_TRY(read_item(import, cell, field->kind, value + field->offset, &is_blank));
    } else if (column->role == TWI_TAG) {
        bool has_tag = false;
        TW_TRY(read_item(import, cell, TW_BOOL, &has_tag, &is_blank));
        return twi_record_cell(import, column, batch, batch->count, is_blank, has_tag);
    } else if (!is_blank && column->role == TWI_STRING) {
        TW_TRY(twi_cell_string(import, *cell, field, value + field->offset, &is_blank));
    } else if (!is_blank) {
        TW_TRY(twi_cell_items(import, *cell, field, value));
    }
    return twi_record_cell(import, column, batch, batch->count, is_blank, !is_blank);
}

static tw_status fail_long_cell(const tw_import *import) {
    return tw_fail(TW_LIMIT, "a cell may have at most %zu bytes; is a closing quote missing?",
                   import->options.max_cell);
}

static TWI_NOINLINE tw_status read_cell(tw_import *import, twi_import_column *column,
                                        const twi_csv_cell *cell, const twi_import_batch *batch) {
    if (cell->size > import->options.max_cell) {
        return fail_long_cell(import);
    }
    bool is_blank, is_active;
    switch (column->role) {
    case TWI_IGNORED:
        return TW_OK;
    case TWI_ROW_NAMES:
        column->has_values |= cell->size > 0;
        return TW_OK;
    case TWI_UNNAMED:
        return cell->size == 0 ? TW_OK : twi_fail_unnamed(import, column);
    case TWI_SOURCE_ACTIVE:
        return read_item(import, cell, TW_BOOL, &is_active, &is_blank);
    case TWI_SOURCE_TICK:
        return check_tick(import, cell);
    case TWI_SOURCE_ID:
        twi_batch_ids(import, batch)[batch->count] = 0;
        TW_TRY(read_item(import, cell, TW_ENTITY, &twi_batch_ids(import, batch)[batch->count],
                         &is_blank));
        return is_blank ? TW_OK
                        : twi_check_source_id(import, twi_batch_ids(import, batch)[batch->count]);
    default:
        return read_field(import, column, cell, batch);
    }
}

/* ---- Rows ---- */

tw_status twi_fail_split(const tw_import *import, twi_split outcome) {
    if (outcome == TWI_TOO_WIDE) {
        return tw_fail(TW_LIMIT, "row %zu has more than %d cells", import->row, TWI_MAX_COLUMNS);
    }
    tw_fail(TW_INVALID, "%s",
            outcome == TWI_OPEN_QUOTE
                ? "a quote opens here and is never closed"
                : "text follows the closing quote; inside quotes, write a quote as two");
    return twi_at_cell(import, import->file.csv.count - 1, TW_INVALID);
}

/* How many cells there are, up to the last that holds anything. */
static size_t filled_width(const twi_csv *csv) {
    for (size_t width = csv->count; width > 0; width--) {
        twi_csv_cell cell = csv->cells[width - 1];
        if (cell.size > 0 && ((uint8_t)cell.text[0] >= 0x80 || cell.quoted)) {
            twi_trim_cell(&cell);
        }
        if (cell.size > 0) {
            return width;
        }
    }
    return 0;
}

/* The tables keep one last row for an entity that has gone. */
static bool is_inactive(const tw_import *import) {
    for (size_t i = 0; i < twi_min(import->columns.count, import->file.csv.count); i++) {
        if (import->columns.items[i].role == TWI_SOURCE_ACTIVE) {
            twi_csv_cell cell = import->file.csv.cells[i];
            twi_trim_cell(&cell);
            bool is_active;
            return twi_parse_item(cell.text, cell.size, '.', TW_BOOL, &is_active) == TWI_PARSED &&
                   !is_active;
        }
    }
    return false;
}

static tw_status check_width(const tw_import *import, size_t filled) {
    size_t count = import->file.csv.count, wanted = import->columns.count;
    while (wanted > count && import->columns.items[wanted - 1].role == TWI_UNNAMED) {
        wanted--;
    }
    if (count < wanted) {
        tw_fail(TW_INVALID, "the row ends after %zu of the header's %zu cells", count, wanted);
        return twi_at_cell(import, count, TW_INVALID);
    }
    if (filled > wanted) {
        tw_fail(TW_INVALID,
                "the row has %zu cells, but the header has %zu; a cell that holds the delimiter "
                "needs quotes",
                filled, wanted);
        return twi_at_cell(import, wanted, TW_INVALID);
    }
    return TW_OK;
}

static inline tw_status read_cells(tw_import *import, const twi_import_batch *batch) {
    const twi_csv_cell *cells = import->file.csv.cells;
    twi_import_column *columns = import->columns.items;
    const size_t count = twi_min(import->file.csv.count, import->columns.count), row = batch->count;
    for (size_t i = 0; i < count; i++) {
        twi_import_column *column = &columns[i];
        if (column->stride > 0 && cells[i].size <= import->options.max_cell &&
            twi_parse_item(cells[i].text, cells[i].size, import->decimal.point, column->field->kind,
                           batch->memory + column->offset + row * column->stride) == TWI_PARSED) {
            continue;
        }
        tw_status status = read_cell(import, column, &cells[i], batch);
        if (status != TW_OK) {
            return twi_at_cell(import, i, status);
        }
    }
    return TW_OK;
}

/* Most rows are plainly data: they have the header's width, and a number in the last cell. */
static inline bool is_surely_data(const tw_import *import) {
    const twi_csv_cell *last = &import->file.csv.cells[import->file.csv.count - 1];
    return import->file.csv.count == import->columns.count && !import->is_export &&
           last->size > 0 && last->text[0] >= '-' && last->text[0] <= '9' &&
           last->text[0] !=
               *twi_import_string(import, import->columns.items[import->file.csv.count - 1].header);
}

/* Whether the row names columns, as the header of another table would. Few rows pass the first
 * test, that they start like one of this table's own headers. */
static bool is_other_header(const tw_import *import, size_t filled) {
    const twi_csv_cell *cells = import->file.csv.cells;
    if (filled < 2 || cells[0].size == 0 || twi_is_digit(cells[0].text[0])) {
        return false;
    }
    bool is_header = false;
    char second = twi_lower((char)(cells[0].size > 1 ? cells[0].text[1] : 0));
    for (size_t i = 0; i < import->columns.count; i++) {
        const char *header = twi_import_string(import, import->columns.items[i].header);
        is_header |= header[0] && twi_lower(header[0]) == twi_lower(cells[0].text[0]) &&
                     twi_lower(header[1]) == second;
    }
    for (size_t i = 0; is_header && i < filled; i++) {
        is_header = cells[i].size > 0 &&
                    twi_match_name(import, cells[i].text, cells[i].size) != TWI_NO_MATCH;
    }
    return is_header;
}

static tw_status sort_out_row(tw_import *import, bool *is_data) {
    twi_csv_file *file = &import->file;
    size_t filled = filled_width(&file->csv);
    *is_data = false;
    if (filled == 0) {
        file->blank_rows++;
    } else if (filled <= import->columns.count && repeats_header(import, &file->csv)) {
        file->repeated_headers++;
    } else if (import->is_export && is_inactive(import)) {
        import->inactive_rows++;
    } else if (is_other_header(import, filled)) {
        return tw_fail(
            TW_INVALID,
            "row %zu is another header than row %zu; import each table from its own "
            "file, or if it is data, use %s%zu",
            import->row, file->header_row,
            TWI_WORDING(import, "--no-header --header-row ", "no_header=True, header_row="),
            file->header_row + 1);
    } else {
        *is_data = true;
        return check_width(import, filled);
    }
    return TW_OK;
}

/* A table may stand to the right of columns that have no header. */
static bool is_margin(const tw_import *import, const twi_csv_cell *cell) {
    size_t index = (size_t)(cell - import->file.csv.cells);
    return index + 1 < twi_min(import->file.csv.count, import->columns.count) &&
           (import->columns.items[index].role == TWI_UNNAMED ||
            import->columns.items[index].role == TWI_ROW_NAMES);
}

static inline tw_status read_row(tw_import *import) {
    if (!is_surely_data(import)) {
        bool is_data;
        TW_TRY(sort_out_row(import, &is_data));
        if (!is_data) {
            return TW_OK;
        }
    }
    twi_import_batch *batch;
    TW_TRY(twi_find_room(import, &batch));
    TW_TRY(read_cells(import, batch));
    twi_take_rows(import, batch, 1);
    const twi_csv_cell *label = import->file.csv.cells;
    while (TWI_UNLIKELY(label->size == 0) && is_margin(import, label)) {
        label++;
    }
    import->file.last_label = *label;
    import->file.label_column = (size_t)(label - import->file.csv.cells);
    import->file.last_row = import->row;
    return TW_OK;
}

/* A spreadsheet's closing row of sums would otherwise pass for one more entity. */
static tw_status check_for_totals(tw_import *import) {
    twi_csv_cell label = import->file.last_label;
    if (label.text) {
        size_t start = label.size > 6 && twi_is_among(label.text, 5, " grand ") ? 6 : 0;
        label.size -= label.size > start && label.text[label.size - 1] == ':';
        import->file.ends_in_totals =
            twi_is_among(label.text + start, label.size - start,
                         " total totals sum average summe gesamt totale totaal ");
        import->file.last_label.text = NULL;
    }
    if (import->file.csv.is_last && import->file.ends_in_totals && import->rows > 1 &&
        !import->options.keep_last_row) {
        return tw_fail(
            TW_INVALID,
            "row %zu, column %zu: the last row looks like totals; delete it, or if it is "
            "data, use %s",
            import->file.last_row, import->file.label_column + 1,
            TWI_WORDING(import, "--keep-last-row", "keep_last_row=True"));
    }
    return TW_OK;
}

tw_status twi_read_csv_rows(tw_import *import) {
    twi_split outcome;
    for (import->row++; (outcome = next_row(import, &import->file.csv)) == TWI_ROW; import->row++) {
        if (import->edges.has_attributes) {
            TW_TRY(twi_at(twi_spread_attributes(import), "row %zu", import->row));
        }
        TW_TRY(read_row(import));
    }
    for (size_t i = 0; i < import->file.csv.count; i++) {
        if (import->file.csv.cells[i].size > import->options.max_cell) {
            return twi_at_cell(import, i, fail_long_cell(import));
        }
    }
    if (outcome != TWI_NO_ROW) {
        return twi_fail_split(import, outcome);
    }
    import->row--;
    return check_for_totals(import);
}
