/* Finding the header. Each delimiter is tried on each of the first rows, and the pair that names
 * the most of the world's columns wins, so titles and notes above the table do no harm. */
#include "base/hash.h"
#include "base/map.h"
#include "table/import/importer.h"

enum { HEADER_SEARCH_ROWS = 100, LONGEST_HEADER = 256 };

/* The ways to spell a column, best first. */
typedef enum spelling {
    EXACT, /* position__x or Position.x, in any case */
    LOOSE, /* the same letters and digits, however they are separated */
    BARE,  /* just the field */
    SPELLINGS
} spelling;

/* An index maps a spelling's hash to a column, as the type's place << 16 | the field's. */
#define AMBIGUOUS (UINT64_C(1) << 63)

static uint64_t spelling_key(spelling how, const char *text, size_t size) {
    char plain[2 * LONGEST_HEADER];
    size_t length = 0;
    for (size_t i = 0; i < twi_min(size, LONGEST_HEADER); i++) {
        if (how == EXACT && text[i] == '.') {
            plain[length++] = '_';
            plain[length++] = '_';
        } else if (how == EXACT || !strchr(" \t\r\n._-/:", text[i])) {
            plain[length++] = twi_lower(text[i]);
        }
    }
    return twi_mix(twi_hash(plain, length), how) | 1;
}

static bool spelt_alike(spelling how, const char *a, const char *b) {
    return spelling_key(how, a, strlen(a)) == spelling_key(how, b, strlen(b));
}

static tw_status index_name(twi_map *index, spelling how, const char *name, uint64_t column) {
    uint64_t key = spelling_key(how, name, strlen(name));
    bool is_taken = twi_map_find(index, key) != NULL;
    twi_map_entry *entry = twi_map_insert(index, key);
    if (!entry) {
        return twi_no_memory();
    }
    entry->number = is_taken ? entry->number | AMBIGUOUS : column;
    return TW_OK;
}

static tw_status index_columns(const tw_world *world, twi_map *index) {
    for (size_t t = 0; t < tw_type_count(world); t++) {
        const tw_type *type = tw_type_at(world, t);
        for (size_t f = 0; f < twi_max(type->field_count, 1) && twi_is_component(world, type);
             f++) {
            const tw_field *field = type->field_count > 0 ? &type->fields[f] : NULL;
            char name[TWI_COLUMN_NAME];
            twi_field_column_name(type, field, name);
            TW_TRY(index_name(index, EXACT, name, t << 16 | f));
            TW_TRY(index_name(index, LOOSE, name, t << 16 | f));
            if (field) {
                TW_TRY(index_name(index, BARE, field->name, t << 16 | f));
            } else {
                twi_column_name(type->name, TWI_TAG_FIELD, name);
                TW_TRY(index_name(index, EXACT, name, t << 16));
            }
        }
    }
    return TW_OK;
}

static const twi_map_entry *look_up(const twi_map *index, const char *text, size_t size) {
    const twi_map_entry *entry = NULL;
    for (spelling how = EXACT; how < SPELLINGS && !entry && size <= LONGEST_HEADER; how++) {
        entry = twi_map_find(index, spelling_key(how, text, size));
    }
    return entry;
}

/* ---- Which row, and which delimiter ---- */

static bool is_entity_id(const twi_csv_cell *cell) {
    return twi_is_among(cell->text, cell->size, " entity_id ");
}

/* Known names count for much; of rows with none, the fullest will give the best error. */
static size_t score_row(const twi_csv *csv, const twi_map *index, const twi_map *chosen) {
    size_t known = 0, filled = 0;
    for (size_t i = 0; i < csv->count; i++) {
        twi_csv_cell cell = csv->cells[i];
        twi_trim_cell(&cell);
        if (cell.size > 0) {
            filled++;
            known += look_up(index, cell.text, cell.size) || is_entity_id(&cell) ||
                     twi_map_find(chosen, spelling_key(LOOSE, cell.text, cell.size));
        }
    }
    return known > 0 ? known * (TWI_MAX_COLUMNS + 1) : filled;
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

static tw_status find_header(tw_import *import, const twi_map *index, const twi_map *chosen) {
    const twi_csv start = import->csv;
    size_t best = 0;
    for (const char *delimiter = import->options.decimal == ',' ? ";\t,|" : ",;\t|"; *delimiter;
         delimiter++) {
        twi_csv csv = start;
        csv.delimiter = *delimiter;
        for (size_t row = 1; row <= HEADER_SEARCH_ROWS; row++) {
            twi_csv before = csv;
            twi_split outcome = twi_csv_next(&csv);
            bool has_cells = outcome == TWI_ROW || outcome == TWI_TOO_WIDE;
            size_t score = has_cells ? score_row(&csv, index, chosen) : 0;
            if (score > best) {
                best = score;
                import->csv = before;
                import->row = import->header_row = row;
            }
            if (outcome != TWI_ROW && !skip_line(&csv)) {
                break;
            }
        }
    }
    if (best > 0) {
        return TW_OK;
    }
    twi_csv csv = start;
    csv.delimiter = ',';
    twi_split outcome = twi_csv_next(&csv);
    import->csv = csv;
    import->row = 1;
    return outcome > TWI_NO_ROW ? twi_fail_split(import, outcome)
           : start.is_last
               ? tw_fail(TW_INVALID, "the file is empty; it needs a header row of column names")
               : tw_fail(TW_INVALID, "there is no header row in the first 256 KiB of the file");
}

/* ---- What each column is ---- */

static void keep_nearest(twi_nearest *nearest, const char *candidate, const char *column,
                         char best[TWI_COLUMN_NAME]) {
    twi_nearest before = *nearest;
    twi_nearest_offer(nearest, candidate);
    if (nearest->best && (!before.best || nearest->distance < before.distance)) {
        memcpy(best, column, TWI_COLUMN_NAME);
    }
}

static tw_status fail_unknown_column(const tw_world *world, const char *name) {
    twi_nearest nearest = {.wanted = name};
    char best[TWI_COLUMN_NAME], column[TWI_COLUMN_NAME] = "";
    for (size_t t = 0; t < tw_type_count(world); t++) {
        const tw_type *type = tw_type_at(world, t);
        for (size_t f = 0; f < twi_max(type->field_count, 1) && twi_is_component(world, type);
             f++) {
            const tw_field *field = type->field_count > 0 ? &type->fields[f] : NULL;
            twi_field_column_name(type, field, column);
            keep_nearest(&nearest, column, column, best);
            if (field && strlen(field->name) > 2) {
                keep_nearest(&nearest, field->name, column, best);
            }
        }
    }
    if (nearest.best) {
        return tw_fail(TW_INVALID, "the world has no column \"%.100s\" (did you mean %s?)", name,
                       best);
    }
    return tw_fail(TW_INVALID, "the world has no column \"%.100s\"", name);
}

static tw_status attach(tw_import *import, const twi_map *index, const char *name,
                        twi_import_column *column) {
    const twi_map_entry *entry = look_up(index, name, strlen(name));
    if (!entry) {
        return fail_unknown_column(import->world, name);
    }
    const tw_type *type = tw_type_at(import->world, (entry->number & ~AMBIGUOUS) >> 16);
    const tw_field *field = type->field_count > 0 ? &type->fields[entry->number & 0xffff] : NULL;
    if (entry->number & AMBIGUOUS) {
        char first[TWI_COLUMN_NAME];
        twi_field_column_name(type, field, first);
        return tw_fail(TW_INVALID, "\"%.100s\" could be %s or another column", name, first);
    }
    column->field = field;
    column->role = !field                     ? TWI_TAG
                   : field->form != TW_SCALAR ? TWI_ITEMS
                   : field->kind == TW_TEXT   ? TWI_STRING
                                              : TWI_NUMBER;
    TW_TRY(twi_import_part(import, type, &column->part));
    /* An export leaves blank the components that an entity lacks. */
    import->parts.items[column->part].always |= field && !import->is_export;
    return TW_OK;
}

/* The one spelt exactly so, or else nearly. */
static twi_choice *find_choice(const tw_import *import, const char *header) {
    twi_choice *near = NULL;
    for (size_t i = 0; i < import->choices.count; i++) {
        twi_choice *choice = &import->choices.items[i];
        const char *chosen = twi_import_string(import, choice->header);
        if (strcmp(chosen, header) == 0) {
            return choice;
        }
        near = !near && spelt_alike(LOOSE, chosen, header) ? choice : near;
    }
    return near;
}

static bool has_engine_role(const char *header, twi_role *role) {
    static const struct {
        const char *name;
        twi_role role;
    } columns[] = {{"entity_id", TWI_SOURCE_ID},
                   {"tick", TWI_SOURCE_TICK},
                   {"is_active", TWI_SOURCE_ACTIVE},
                   {"world_id", TWI_IGNORED},
                   {"run_id", TWI_IGNORED}};
    for (size_t i = 0; i < TWI_LENGTH(columns); i++) {
        if (twi_compare_names(header, columns[i].name) == 0) {
            *role = columns[i].role;
            return true;
        }
    }
    return false;
}

static tw_status assign_role(tw_import *import, const twi_map *index, twi_import_column *column) {
    const char *header = twi_import_string(import, column->header);
    twi_choice *choice = find_choice(import, header);
    if (choice) {
        choice->used = true;
        const char *target = twi_import_string(import, choice->column);
        return choice->column ? twi_at(attach(import, index, target, column), "--map") : TW_OK;
    }
    if (!header[0] || spelt_alike(LOOSE, header, "Unnamed: 0")) {
        column->role = TWI_UNNAMED;
        return TW_OK;
    }
    if (import->is_export && has_engine_role(header, &column->role)) {
        import->has_ids |= column->role == TWI_SOURCE_ID;
        return TW_OK;
    }
    tw_status status = attach(import, index, header, column);
    if (status == TW_INVALID) {
        tw_fail(status, "%s; use --map \"%.100s=COLUMN\" or --ignore \"%.100s\"", tw_error(),
                header, header);
    }
    return status;
}

static tw_status check_distinct(const tw_import *import, const twi_import_column *column) {
    for (const twi_import_column *other = import->columns.items; other < column; other++) {
        if (column->role != TWI_IGNORED && column->role != TWI_UNNAMED &&
            other->role == column->role && other->part == column->part &&
            other->field == column->field) {
            return tw_fail(TW_INVALID, "\"%.100s\" repeats column %td, \"%.100s\"",
                           twi_import_string(import, column->header),
                           other - import->columns.items + 1,
                           twi_import_string(import, other->header));
        }
    }
    return TW_OK;
}

static tw_status keep_header(tw_import *import, twi_csv_cell cell, twi_import_column *column) {
    TW_TRY(twi_clean_cell(import, &cell));
    twi_trim_cell(&cell);
    TW_TRY(twi_import_keep(import, cell.text, cell.size, &column->header));
    const twi_choice *choice = find_choice(import, twi_import_string(import, column->header));
    import->is_export |= is_entity_id(&cell) && !(choice && choice->column);
    return TW_OK;
}

static tw_status check_choices_used(const tw_import *import) {
    for (size_t i = 0; i < import->choices.count; i++) {
        const twi_choice *choice = &import->choices.items[i];
        twi_nearest nearest = {.wanted = twi_import_string(import, choice->header)};
        if (choice->used) {
            continue;
        }
        for (size_t c = 0; c < import->columns.count; c++) {
            twi_nearest_offer(&nearest, twi_import_string(import, import->columns.items[c].header));
        }
        const char *option = choice->column ? "--map" : "--ignore";
        if (nearest.best && nearest.distance == 0) {
            return tw_fail(TW_INVALID, "%s: the header \"%.100s\" is named twice", option,
                           nearest.wanted);
        }
        return twi_at(twi_fail_unknown(TW_INVALID, "header", &nearest), "%s", option);
    }
    return TW_OK;
}

static tw_status read_columns(tw_import *import, const twi_map *index) {
    twi_csv *csv = &import->csv;
    if (twi_csv_next(csv) == TWI_TOO_WIDE) {
        return twi_fail_split(import, TWI_TOO_WIDE);
    }
    import->has_crlf =
        csv->at[-1] == '\r' || (csv->at - csv->cells[0].text > 1 && csv->at[-2] == '\r');
    TW_TRY(TWI_RESERVE(NULL, &import->columns, csv->count));
    twi_import_column *columns =
        memset(import->columns.items, 0, csv->count * sizeof(twi_import_column));
    for (size_t i = 0; i < csv->count; i++) {
        TW_TRY(twi_at(keep_header(import, csv->cells[i], &columns[i]), "row %zu, column %zu",
                      import->row, i + 1));
    }
    import->columns.count = csv->count;
    for (size_t i = 0; i < csv->count; i++) {
        tw_status status = assign_role(import, index, &columns[i]);
        TW_TRY(twi_at(status == TW_OK ? check_distinct(import, &columns[i]) : status,
                      "row %zu, column %zu", import->row, i + 1));
    }
    return check_choices_used(import);
}

static tw_status search(tw_import *import, twi_map *index, twi_map *chosen) {
    TW_TRY(index_columns(import->world, index));
    for (size_t i = 0; i < import->choices.count; i++) {
        TW_TRY(index_name(chosen, LOOSE, twi_import_string(import, import->choices.items[i].header),
                          0));
    }
    TW_TRY(find_header(import, index, chosen));
    return read_columns(import, index);
}

tw_status twi_import_header(tw_import *import) {
    twi_map index = {0}, chosen = {0};
    tw_status status = search(import, &index, &chosen);
    twi_map_free(&index);
    twi_map_free(&chosen);
    return status;
}
