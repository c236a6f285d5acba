/* An import's report. Its notes are sentences for people, one for each thing that the import left
 * out or assumed, so that every client says the same. */
#include "format/json_write.h"
#include "table/import/importer.h"

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* A component that a row lacks takes no defaults, so its empty cells are not counted. */
static size_t blanks_in(const tw_import *import, const twi_import_column *column) {
    if (!twi_is_imported(column)) {
        return 0;
    }
    const twi_part *part = &import->parts.items[column->part];
    return column->blanks - twi_min(column->blanks, part->absences);
}

static size_t all_blanks(const tw_import *import) {
    size_t blanks = 0;
    for (size_t i = 0; i < import->columns.count; i++) {
        blanks += blanks_in(import, &import->columns.items[i]);
    }
    return blanks;
}

static const char *field_name(const tw_import *import, const twi_import_column *column,
                              char name[TWI_COLUMN_NAME]) {
    twi_field_column_name(import->parts.items[column->part].type, column->field, name);
    return name;
}

static bool is_ignored(const twi_import_column *column) {
    return column->role == TWI_IGNORED;
}

static bool is_passed_over(const twi_import_column *column) {
    return column->role == TWI_ROW_NAMES && column->has_values;
}

static bool is_from_engine(const twi_import_column *column) {
    return column->role >= TWI_SOURCE_ID;
}

/* ---- Notes ---- */

typedef struct notes {
    const tw_import *import;
    twi_writer *out;
    twi_writer sentence;
} notes;

static void end_note(notes *list) {
    tw_bytes *sentence = list->sentence.bytes;
    if (list->sentence.status == TW_OK) {
        /* A quoted number may have been cut inside a character. */
        twi_utf8_repair((char *)sentence->data, sentence->size);
        twi_put_json_comma(list->out);
        twi_put_json_text(list->out, (const char *)sentence->data, sentence->size, TWI_JSON_REPLY);
    }
    sentence->size = 0;
}

/* `format` takes the count, and then the "s" of a plural. */
static void note_count(notes *list, size_t count, const char *format) {
    if (count > 0) {
        twi_print(&list->sentence, format, count, plural(count));
        end_note(list);
    }
}

static void note_columns(notes *list, bool (*is_meant)(const twi_import_column *column),
                         const char *before, const char *after) {
    const tw_import *import = list->import;
    for (size_t i = 0; i < import->columns.count; i++) {
        char label[TWI_COLUMN_LABEL];
        if (is_meant(&import->columns.items[i])) {
            twi_print(&list->sentence, "%s%s", list->sentence.bytes->size > 0 ? ", " : before,
                      twi_column_label(import, &import->columns.items[i], label));
        }
    }
    if (list->sentence.bytes->size > 0) {
        twi_put_literal(&list->sentence, after);
        end_note(list);
    }
}

static void note_blanks(notes *list) {
    const tw_import *import = list->import;
    size_t total = all_blanks(import), shown = 0;
    if (total == 0) {
        return;
    }
    twi_print(&list->sentence, "%zu blank cell%s took the default: ", total, plural(total));
    for (size_t i = 0; i < import->columns.count; i++) {
        const twi_import_column *column = &import->columns.items[i];
        char name[TWI_COLUMN_NAME];
        if (blanks_in(import, column) > 0) {
            twi_print(&list->sentence, "%s%s=%zu", shown++ > 0 ? " " : "",
                      field_name(import, column, name), blanks_in(import, column));
        }
    }
    end_note(list);
}

static void note_numbers(notes *list) {
    const twi_decimal_mark *mark = &list->import->decimal;
    if (mark->thousands.row > 0) {
        twi_print(&list->sentence,
                  "Read numbers such as %s, in row %zu, as thousands; if the mark in it is the "
                  "decimal one, use --decimal.",
                  mark->thousands.text, mark->thousands.row);
        end_note(list);
    }
    if (mark->decimals.row > 0 && !mark->is_sure && mark->point == '.') {
        twi_print(&list->sentence,
                  "Read numbers such as %s, in row %zu, with a decimal point; if it marks "
                  "thousands, use --decimal.",
                  mark->decimals.text, mark->decimals.row);
        end_note(list);
    }
}

static void note_file(notes *list) {
    const twi_csv_file *file = &list->import->file;
    if (file->decoder.is_assumed) {
        twi_print(&list->sentence,
                  "The file is not UTF-8, so it was read as %s; if its letters are wrong, use "
                  "--encoding.",
                  file->decoder.encoding);
        end_note(list);
    }
    if (file->title_rows > 0 && file->header_row > 0) {
        twi_print(&list->sentence,
                  "Took row %zu for the header, and passed over %zu row%s above it.",
                  file->header_row, file->title_rows, plural(file->title_rows));
        end_note(list);
    } else {
        note_count(list, file->title_rows, "Passed over %zu row%s above the table.");
    }
    note_count(list, file->blank_rows, "Skipped %zu row%s with no data.");
    note_count(list, file->repeated_headers, "Skipped %zu repeat%s of the header.");
    note_count(list, file->apostrophes,
               "Removed from %zu cell%s the apostrophe that keeps a spreadsheet from running it.");
}

static void put_notes(twi_writer *out, const tw_import *import) {
    tw_bytes sentence = {0};
    notes list = {import, out, {.bytes = &sentence}};
    twi_put_open(out, "notes", '[');
    note_file(&list);
    note_numbers(&list);
    note_blanks(&list);
    note_columns(&list, is_from_engine, "Read it as an export, because of ",
                 ": rows get new ids, and only the components in which they have values.");
    note_count(&list, import->edges.new_nodes, "Added %zu node%s for keys that no entity had.");
    note_count(&list, import->edges.repeats, "Skipped %zu row%s whose ends were linked already.");
    note_count(&list, import->inactive_rows, "Skipped %zu row%s whose is_active is false.");
    note_count(&list, import->cleared_references,
               "Cleared %zu reference%s to entities that are not in the file.");
    note_count(&list, import->kept_references,
               "Kept %zu reference%s to entities that are not in the file, but are alive here.");
    note_columns(&list, is_passed_over, "Passed over the index, in ", "; --map imports it.");
    if (import->has_unread_index) {
        twi_print(&list.sentence,
                  "Could not read what pandas says of its index, so left that out.");
        end_note(&list);
    }
    note_columns(&list, is_ignored, "Ignored: ", "");
    twi_put_close(out, ']');
    out->status = out->status == TW_OK ? list.sentence.status : out->status;
    tw_bytes_free(&sentence);
}

/* ---- The report ---- */

static void put_labels(twi_writer *out, const tw_import *import, const char *key,
                       bool (*is_meant)(const twi_import_column *column)) {
    twi_put_open(out, key, '[');
    for (size_t i = 0; i < import->columns.count; i++) {
        char label[TWI_COLUMN_LABEL];
        if (is_meant(&import->columns.items[i])) {
            twi_put_json_comma(out);
            twi_put_json_string(out, twi_column_label(import, &import->columns.items[i], label));
        }
    }
    twi_put_close(out, ']');
}

static void put_columns(twi_writer *out, const tw_import *import) {
    char label[TWI_COLUMN_LABEL], name[TWI_COLUMN_NAME];
    twi_put_open(out, "columns", '{');
    for (size_t i = 0; i < import->columns.count; i++) {
        const twi_import_column *column = &import->columns.items[i];
        if (twi_is_imported(column)) {
            twi_put_text(out, twi_column_label(import, column, label),
                         field_name(import, column, name));
        }
    }
    twi_put_close(out, '}');
    put_labels(out, import, "ignored", is_ignored);
    twi_put_int(out, "blank_cells", (int64_t)all_blanks(import));
    twi_put_open(out, "blanks", '{');
    for (size_t i = 0; i < import->columns.count; i++) {
        const twi_import_column *column = &import->columns.items[i];
        if (blanks_in(import, column) > 0) {
            twi_put_int(out, field_name(import, column, name), (int64_t)blanks_in(import, column));
        }
    }
    twi_put_close(out, '}');
}

tw_status tw_import_report(const tw_import *import, tw_bytes *json) {
    static const char *const formats[] = {
        [TWI_FROM_CSV] = "csv", [TWI_FROM_PARQUET] = "parquet", [TWI_FROM_ARROW] = "arrow"};
    if (import->stage != TWI_FINISHED && import->stage != TWI_APPLIED) {
        return tw_fail(TW_INVALID, "only a finished import has a report");
    }
    const twi_csv_file *file = &import->file;
    twi_writer writer = {.bytes = json}, *out = &writer;
    size_t start = json->size;
    twi_put_u8(out, '{');
    twi_put_int(out, "rows", (int64_t)import->rows);
    twi_put_bool(out, "dry_run", import->options.dry_run);
    twi_put_open(out, "components", '[');
    for (size_t i = 0; i < import->parts.count; i++) {
        twi_put_json_comma(out);
        twi_put_json_string(out, import->parts.items[i].type->name);
    }
    twi_put_close(out, ']');
    put_columns(out, import);
    twi_put_int(out, "skipped_rows",
                (int64_t)(file->blank_rows + file->repeated_headers + import->inactive_rows +
                          import->edges.repeats));
    twi_put_int(out, "header_row", (int64_t)file->header_row);
    twi_put_text(out, "encoding", file->decoder.encoding[0] ? file->decoder.encoding : "UTF-8");
    twi_put_text(out, "delimiter", (char[]){file->csv.delimiter, '\0'});
    twi_put_text(out, "decimal", import->decimal.point == ',' ? "," : ".");
    twi_put_int(out, "cleared_references", (int64_t)import->cleared_references);
    twi_put_int(out, "first_entity", (int64_t)import->first_entity);
    twi_put_int(out, "last_entity", (int64_t)import->last_entity);
    twi_put_text(out, "format", formats[import->format]);
    put_labels(out, import, "passed_over", is_passed_over);
    put_notes(out, import);
    twi_put_close(out, '}');
    return twi_end_json(out, start);
}
