/* Reads the rows of a CSV file into batches: arrays of component values, from which spawn.c makes
 * entities. It also decides which rows are not data, such as blank ones and repeats of the header.
 */
#include "table/import/importer.h"

enum { BATCH_BYTES = 256 << 10 };

static void lay_out_batches(tw_import *import) {
    size_t row_size = sizeof(tw_entity) + import->parts.count, size = 0;
    for (size_t i = 0; i < import->parts.count; i++) {
        row_size += import->parts.items[i].type->size;
    }
    import->batch_rows = twi_max(BATCH_BYTES / row_size, 1);
    import->batch_align = TWI_ALIGN;
    for (size_t i = 0; i < import->parts.count; i++) {
        twi_part *part = &import->parts.items[i];
        import->batch_align = twi_max(import->batch_align, part->type->align);
        part->offset = twi_round_up(size, import->batch_align);
        size = part->offset + import->batch_rows * part->type->size;
    }
    import->ids_offset = twi_round_up(size, TWI_ALIGN);
    import->presence_offset =
        import->ids_offset + (import->has_ids ? import->batch_rows * sizeof(tw_entity) : 0);
    import->batch_size = import->presence_offset + import->batch_rows * import->parts.count;
}

static void find_plain_numbers(tw_import *import) {
    for (size_t i = 0; i < import->columns.count; i++) {
        twi_import_column *column = &import->columns.items[i];
        const twi_part *part =
            column->role == TWI_NUMBER ? &import->parts.items[column->part] : NULL;
        if (part && part->always) {
            column->offset = part->offset + column->field->offset;
            column->stride = part->type->size;
        }
    }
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

static int look_for_point(const tw_import *import) {
    twi_csv csv = import->csv;
    while (twi_csv_next(&csv) == TWI_ROW) {
        if (repeats_header(import, &csv)) {
            continue;
        }
        for (size_t i = 0; i < twi_min(csv.count, import->columns.count); i++) {
            const twi_import_column *column = &import->columns.items[i];
            if (column->role != TWI_NUMBER || column->field->kind == TW_BOOL) {
                continue;
            }
            twi_trim_cell(&csv.cells[i]);
            int shown = twi_shown_point(&csv.cells[i]);
            if (shown != TWI_NO_POINT) {
                return shown;
            }
        }
    }
    return TWI_NO_POINT;
}

void twi_import_prepare(tw_import *import) {
    lay_out_batches(import);
    find_plain_numbers(import);
    import->point = import->options.decimal ? import->options.decimal : look_for_point(import);
    import->is_sure = import->point != TWI_NO_POINT;
    if (!import->is_sure && import->csv.delimiter == ',') {
        import->point = '.';
    }
}

/* Every row starts from the defaults, so a blank cell needs no work. */
static void fill_defaults(const tw_import *import, const twi_import_batch *batch, size_t first,
                          size_t count) {
    for (size_t i = 0; i < import->parts.count; i++) {
        const twi_part *part = &import->parts.items[i];
        size_t size = part->type->size, total = count * size;
        uint8_t *values = twi_batch_value(batch, part, first);
        if (size > 0) {
            tw_read_defaults(part->type, values);
        }
        for (size_t done = size; done < total; done *= 2) {
            memcpy(values + done, values, twi_min(done, total - done));
        }
        bool *present = twi_batch_presence(import, batch, first) + i;
        for (size_t row = 0; row < count; row++) {
            present[row * import->parts.count] = part->always;
        }
    }
}

/* A dry run uses one batch over and over. */
static tw_status find_room(tw_import *import, twi_import_batch **batch) {
    size_t count = import->batches.count;
    *batch = count > 0 ? &import->batches.items[count - 1] : NULL;
    if (TWI_LIKELY(*batch && (*batch)->count < import->batch_rows)) {
        return TW_OK;
    }
    if (!*batch || !import->options.dry_run) {
        TW_TRY(TWI_RESERVE(NULL, &import->batches, 1));
        *batch = &import->batches.items[count];
        (*batch)->memory =
            twi_alloc_aligned(import->allocator, import->batch_size, import->batch_align);
        if (!(*batch)->memory) {
            return TW_NO_MEMORY;
        }
        import->batches.count++;
    }
    (*batch)->count = 0;
    fill_defaults(import, *batch, 0, import->batch_rows);
    return TW_OK;
}

/* ---- Cells ---- */

static inline tw_status read_item(tw_import *import, const twi_csv_cell *cell, tw_kind kind,
                                  void *item, bool *is_blank) {
    *is_blank = cell->size == 0;
    if (*is_blank || TWI_LIKELY(twi_parse_item(cell->text, cell->size, import->point, kind, item) ==
                                TWI_PARSED)) {
        return TW_OK;
    }
    return twi_cell_number(import, *cell, kind, item, is_blank);
}

/* pandas and R write each row's number under an empty header. */
static tw_status check_unnamed(const tw_import *import, const twi_import_column *column,
                               const twi_csv_cell *cell) {
    uint64_t number;
    if (cell->size == 0 ||
        (column == import->columns.items && import->columns.count > 1 &&
         twi_parse_item(cell->text, cell->size, TWI_NO_POINT, TW_U64, &number) == TWI_PARSED &&
         number - import->rows <= 1)) {
        return TW_OK;
    }
    return tw_fail(TW_INVALID, "\"%.*s\" is under no header; add one, or use --ignore \"%s\"",
                   (int)twi_min(cell->size, 60), cell->text,
                   twi_import_string(import, column->header));
}

static tw_status check_tick(tw_import *import, const twi_csv_cell *cell) {
    int64_t tick = import->source_tick;
    bool is_blank;
    TW_TRY(read_item(import, cell, TW_I64, &tick, &is_blank));
    if (import->rows > 0 && tick != import->source_tick) {
        return tw_fail(TW_INVALID,
                       "the file holds ticks %lld and %lld; export just one, or use --ignore tick "
                       "--ignore entity_id to make an entity of every row",
                       (long long)import->source_tick, (long long)tick);
    }
    import->source_tick = tick;
    return TW_OK;
}

static inline tw_status read_field(tw_import *import, twi_import_column *column,
                                   const twi_csv_cell *cell, const twi_import_batch *batch) {
    const twi_part *part = &import->parts.items[column->part];
    const tw_field *field = column->field;
    bool *present = twi_batch_presence(import, batch, batch->count) + column->part;
    uint8_t *value = twi_batch_value(batch, part, batch->count);
    /* Only an export tells empty text, which it quotes, from none. */
    bool is_blank =
        cell->size == 0 && !(cell->quoted && import->is_export && column->role == TWI_STRING);
    if (column->role == TWI_NUMBER) {
        TW_TRY(read_item(import, cell, field->kind, value + field->offset, &is_blank));
    } else if (column->role == TWI_TAG) {
        bool has_tag = false;
        TW_TRY(read_item(import, cell, TW_BOOL, &has_tag, &is_blank));
        column->blanks += is_blank;
        *present |= has_tag;
        return TW_OK;
    } else if (!is_blank) {
        TW_TRY(column->role == TWI_STRING
                   ? twi_cell_string(import, *cell, (tw_text *)(void *)(value + field->offset))
                   : twi_cell_items(import, *cell, field, value));
    }
    column->blanks += is_blank;
    *present |= !is_blank;
    return TW_OK;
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
    bool is_blank;
    switch (column->role) {
    case TWI_IGNORED:
    case TWI_SOURCE_ACTIVE:
        return TW_OK;
    case TWI_UNNAMED:
        return check_unnamed(import, column, cell);
    case TWI_SOURCE_TICK:
        return check_tick(import, cell);
    case TWI_SOURCE_ID:
        twi_batch_ids(import, batch)[batch->count] = 0;
        return read_item(import, cell, TW_ENTITY, &twi_batch_ids(import, batch)[batch->count],
                         &is_blank);
    default:
        return read_field(import, column, cell, batch);
    }
}

/* ---- Rows ---- */

tw_status twi_at_cell(const tw_import *import, size_t index, tw_status status) {
    const twi_import_column *column =
        index < import->columns.count ? &import->columns.items[index] : NULL;
    const char *header = column ? twi_import_string(import, column->header) : "";
    return header[0]
               ? twi_at(status, "row %zu, column %zu (%.100s)", import->row, index + 1, header)
               : twi_at(status, "row %zu, column %zu", import->row, index + 1);
}

tw_status twi_fail_split(const tw_import *import, twi_split outcome) {
    if (outcome == TWI_TOO_WIDE) {
        return tw_fail(TW_LIMIT, "row %zu has more than %d cells", import->row, TWI_MAX_COLUMNS);
    }
    tw_fail(TW_INVALID, "%s",
            outcome == TWI_OPEN_QUOTE
                ? "a quote opens here and is never closed"
                : "text follows the closing quote; inside quotes, write a quote as two");
    return twi_at_cell(import, import->csv.count - 1, TW_INVALID);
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
    for (size_t i = 0; i < twi_min(import->columns.count, import->csv.count); i++) {
        const twi_csv_cell *cell = &import->csv.cells[i];
        bool is_active;
        if (import->columns.items[i].role == TWI_SOURCE_ACTIVE &&
            twi_parse_item(cell->text, cell->size, '.', TW_BOOL, &is_active) == TWI_PARSED) {
            return !is_active;
        }
    }
    return false;
}

static tw_status check_width(const tw_import *import, size_t filled) {
    size_t count = import->csv.count, wanted = import->columns.count;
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
    const twi_csv_cell *cells = import->csv.cells;
    twi_import_column *columns = import->columns.items;
    const size_t count = twi_min(import->csv.count, import->columns.count), row = batch->count;
    for (size_t i = 0; i < count; i++) {
        twi_import_column *column = &columns[i];
        if (column->stride > 0 && cells[i].size <= import->options.max_cell &&
            twi_parse_item(cells[i].text, cells[i].size, import->point, column->field->kind,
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

/* A component that the row lacks takes no defaults, so its empty cells are not blanks. */
static void uncount_absent(tw_import *import, const twi_import_batch *batch) {
    const bool *present = twi_batch_presence(import, batch, batch->count);
    for (size_t i = 0; i < twi_min(import->csv.count, import->columns.count); i++) {
        twi_import_column *column = &import->columns.items[i];
        column->blanks -= column->role >= TWI_NUMBER && column->role <= TWI_TAG &&
                          import->csv.cells[i].size == 0 && !present[column->part];
    }
}

/* Most rows are plainly data: they have the header's width, and a number in the last cell. */
static inline bool is_surely_data(const tw_import *import) {
    const twi_csv_cell *last = &import->csv.cells[import->csv.count - 1];
    return import->csv.count == import->columns.count && !import->is_export && last->size > 0 &&
           last->text[0] >= '-' && last->text[0] <= '9' &&
           last->text[0] !=
               *twi_import_string(import, import->columns.items[import->csv.count - 1].header);
}

static inline tw_status read_row(tw_import *import) {
    if (!is_surely_data(import)) {
        size_t filled = filled_width(&import->csv);
        if (filled == 0 || repeats_header(import, &import->csv) ||
            (import->is_export && is_inactive(import))) {
            import->skipped_rows++;
            return TW_OK;
        }
        TW_TRY(check_width(import, filled));
    }
    twi_import_batch *batch;
    TW_TRY(find_room(import, &batch));
    TW_TRY(read_cells(import, batch));
    if (import->is_export) {
        uncount_absent(import, batch);
    }
    batch->count++;
    import->rows++;
    import->last_label = import->csv.cells[0];
    import->last_row = import->row;
    return TW_OK;
}

/* A spreadsheet's closing row of sums would otherwise pass for one more entity. */
static tw_status check_for_totals(tw_import *import) {
    twi_csv_cell label = import->last_label;
    if (label.text) {
        size_t start = label.size > 6 && twi_is_among(label.text, 5, " grand ") ? 6 : 0;
        label.size -= label.size > start && label.text[label.size - 1] == ':';
        import->ends_in_totals =
            twi_is_among(label.text + start, label.size - start,
                         " total totals sum average summe gesamt totale totaal ");
        import->last_label.text = NULL;
    }
    if (import->csv.is_last && import->ends_in_totals && import->rows > 1) {
        return tw_fail(TW_INVALID,
                       "row %zu, column 1: the last row looks like totals; delete it, or if it is "
                       "data, move it up",
                       import->last_row);
    }
    return TW_OK;
}

tw_status twi_import_rows(tw_import *import) {
    twi_split outcome;
    for (import->row++; (outcome = twi_csv_next(&import->csv)) == TWI_ROW; import->row++) {
        TW_TRY(read_row(import));
    }
    for (size_t i = 0; i < import->csv.count; i++) {
        if (import->csv.cells[i].size > import->options.max_cell) {
            return twi_at_cell(import, i, fail_long_cell(import));
        }
    }
    if (outcome != TWI_NO_ROW) {
        return twi_fail_split(import, outcome);
    }
    import->row--;
    return check_for_totals(import);
}
