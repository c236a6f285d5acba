/* The public calls of an import: making one from its options, feeding it the bytes of a file, and
 * reporting on it. Bytes become text here; header.c and rows.c read that text. */
#include "table/import/importer.h"

/* The header and the decimal mark are sought in this much text, however the pieces were cut. */
enum { SAMPLE_SIZE = 256 << 10, SLICE_SIZE = 64 << 10 };

tw_status twi_import_keep(tw_import *import, const char *text, size_t size, size_t *place) {
    twi_writer writer = {.bytes = &import->strings};
    *place = import->strings.size;
    twi_put(&writer, text, size);
    twi_put_u8(&writer, 0);
    return writer.status;
}

tw_status twi_import_part(tw_import *import, const tw_type *type, size_t *index) {
    for (*index = 0; *index < import->parts.count; (*index)++) {
        if (import->parts.items[*index].type == type) {
            return TW_OK;
        }
    }
    TW_TRY(TWI_RESERVE(NULL, &import->parts, 1));
    import->parts.items[import->parts.count++] = (twi_part){.type = type};
    return TW_OK;
}

static tw_status add_choice(tw_import *import, const char *text, bool is_map) {
    const char *equals = is_map ? strrchr(text, '=') : text + strlen(text);
    if (!equals) {
        return tw_fail(TW_INVALID, "--map needs HEADER=COLUMN, not \"%.100s\"", text);
    }
    twi_choice choice = {0};
    TW_TRY(twi_import_keep(import, text, (size_t)(equals - text), &choice.header));
    if (is_map) {
        TW_TRY(twi_import_keep(import, equals + 1, strlen(equals + 1), &choice.column));
    }
    TW_TRY(TWI_RESERVE(NULL, &import->choices, 1));
    import->choices.items[import->choices.count++] = choice;
    return TW_OK;
}

static tw_status take_options(tw_import *import, const tw_import_options *options) {
    if (options->decimal && options->decimal != '.' && options->decimal != ',') {
        return tw_fail(TW_INVALID, "the decimal mark is \".\" or \",\"");
    }
    if (options->map_count + options->ignore_count > TWI_MAX_COLUMNS) {
        return tw_fail(TW_LIMIT, "a file may have at most %d columns", TWI_MAX_COLUMNS);
    }
    import->options =
        (tw_import_options){.dry_run = options->dry_run,
                            .decimal = options->decimal,
                            .max_size = options->max_size ? options->max_size : TW_MAX_IMPORT_SIZE,
                            .max_cell = options->max_cell ? options->max_cell : TW_MAX_IMPORT_CELL};
    if (options->encoding) {
        TW_TRY(twi_set_encoding(&import->decoder, options->encoding));
    }
    for (size_t i = 0; i < options->map_count; i++) {
        TW_TRY(add_choice(import, options->map[i], true));
    }
    for (size_t i = 0; i < options->ignore_count; i++) {
        TW_TRY(add_choice(import, options->ignore[i], false));
    }
    for (size_t i = 0; i < options->with_count; i++) {
        const tw_type *type;
        size_t part;
        TW_TRY(twi_at(twi_find_component(import->world, options->with[i], &type), "--with"));
        TW_TRY(twi_import_part(import, type, &part));
        import->parts.items[part].always = true;
    }
    return TW_OK;
}

static tw_status set_up(tw_import *import, const tw_world *world,
                        const tw_import_options *options) {
    static const tw_import_options defaults = {0};
    TW_TRY(tw_fork(world, NULL, &import->world));
    import->allocator = tw_world_allocator(import->world);
    import->text.allocator = import->scratch.allocator = import->allocator;
    import->csv.capacity = TWI_MAX_COLUMNS;
    import->csv.cells = twi_alloc(NULL, TWI_MAX_COLUMNS * sizeof(twi_csv_cell));
    import->next_try = SAMPLE_SIZE;
    return import->csv.cells ? take_options(import, options ? options : &defaults) : TW_NO_MEMORY;
}

tw_status tw_import_create(const tw_world *world, const tw_import_options *options,
                           tw_import **import) {
    *import = twi_alloc_zeroed(NULL, sizeof **import);
    tw_status status = *import ? set_up(*import, world, options) : TW_NO_MEMORY;
    if (status != TW_OK) {
        tw_import_destroy(import);
    }
    return status;
}

void tw_import_destroy(tw_import **import) {
    tw_import *doomed = *import;
    if (!doomed) {
        return;
    }
    for (size_t i = 0; i < doomed->batches.count; i++) {
        twi_free(doomed->allocator, doomed->batches.items[i].memory, doomed->batch_size);
    }
    TWI_ARRAY_FREE(NULL, &doomed->batches);
    TWI_ARRAY_FREE(NULL, &doomed->parts);
    TWI_ARRAY_FREE(NULL, &doomed->columns);
    TWI_ARRAY_FREE(NULL, &doomed->choices);
    tw_bytes_free(&doomed->strings);
    twi_free_text_decoder(&doomed->decoder);
    tw_bytes_free(&doomed->text);
    tw_bytes_free(&doomed->scratch);
    twi_free(NULL, doomed->csv.cells, TWI_MAX_COLUMNS * sizeof(twi_csv_cell));
    tw_destroy(&doomed->world);
    twi_free(NULL, doomed, sizeof *doomed);
    *import = NULL;
}

size_t tw_import_rows(const tw_import *import) {
    return import->rows;
}

/* ---- The stream ---- */

/* The sample stops at SAMPLE_SIZE even if more has come, so that pieces make no difference. */
static tw_status read_sample(tw_import *import) {
    twi_csv whole = import->csv;
    char *cut = (char *)import->text.data + twi_min(import->text.size, SAMPLE_SIZE);
    char covered = *cut;
    *cut = '\n';
    import->csv.end = cut;
    import->csv.is_last = whole.is_last && import->text.size < SAMPLE_SIZE;
    TW_TRY(twi_import_header(import));
    twi_import_prepare(import);
    *cut = covered;
    import->csv.end = whole.end;
    import->csv.is_last = whole.is_last;
    import->stage = TWI_READING;
    return TW_OK;
}

static tw_status read_text(tw_import *import, bool is_last) {
    enum { DOS_END_OF_FILE = 0x1a };
    tw_bytes *text = &import->text;
    text->size -= is_last && text->size > 0 && text->data[text->size - 1] == DOS_END_OF_FILE;
    TW_TRY(tw_bytes_append(text, "\n", 1));
    text->size--;
    import->csv.at = (const char *)text->data;
    import->csv.end = import->csv.at + text->size;
    import->csv.is_last = is_last;
    if (import->stage == TWI_SAMPLING) {
        TW_TRY(read_sample(import));
    }
    TW_TRY(twi_import_rows(import));
    twi_drop_front(text, (size_t)(import->csv.at - (const char *)text->data));
    /* A row that is still open is tried again only once it has doubled, which keeps this linear. */
    import->next_try = text->size * 2;
    return TW_OK;
}

/* The text ends where the bad bytes begin, so reading it finds their cell. */
static tw_status place_bad_bytes(tw_import *import) {
    twi_error bad_bytes;
    twi_keep_error(TW_INVALID, &bad_bytes);
    TW_TRY(tw_bytes_append(&import->text, "?", 1));
    tw_status status = read_text(import, false);
    if (status != TW_OK) {
        return import->stage == TWI_SAMPLING ? twi_restore_error(&bad_bytes) : status;
    }
    import->row++;
    return twi_at_cell(import, import->csv.count - 1, twi_restore_error(&bad_bytes));
}

static tw_status decode(tw_import *import, const uint8_t *bytes, size_t size, bool is_last) {
    tw_status status = twi_decode_text(&import->decoder, bytes, size, is_last, &import->text);
    return status == TW_INVALID ? place_bad_bytes(import) : status;
}

static tw_status feed(tw_import *import, const uint8_t *bytes, size_t size) {
    if (size > import->options.max_size - import->size) {
        return tw_fail(TW_LIMIT, "an imported file may have at most %llu bytes",
                       (unsigned long long)import->options.max_size);
    }
    import->size += size;
    for (size_t at = 0; at < size; at += SLICE_SIZE) {
        TW_TRY(decode(import, bytes + at, twi_min(size - at, SLICE_SIZE), false));
        if (import->text.size >= import->next_try) {
            TW_TRY(read_text(import, false));
        }
    }
    return TW_OK;
}

static tw_status require_open(const tw_import *import) {
    if (import->stage > TWI_READING) {
        return tw_fail(TW_INVALID, "the import has already %s",
                       import->stage == TWI_BROKEN ? "failed" : "ended");
    }
    return TW_OK;
}

tw_status tw_import_feed(tw_import *import, const void *bytes, size_t size) {
    TW_TRY(require_open(import));
    tw_status status = feed(import, bytes, size);
    import->stage = status == TW_OK ? import->stage : TWI_BROKEN;
    return status;
}

tw_status tw_import_finish(tw_import *import) {
    TW_TRY(require_open(import));
    tw_status status = decode(import, NULL, 0, true);
    if (status == TW_OK) {
        status = read_text(import, true);
    }
    import->stage = status == TW_OK ? TWI_FINISHED : TWI_BROKEN;
    return status;
}

/* ---- The report ---- */

static void put_columns(twi_writer *writer, const tw_import *import, bool as_blanks) {
    twi_put_u8(writer, '{');
    for (size_t i = 0; i < import->columns.count; i++) {
        const twi_import_column *column = &import->columns.items[i];
        if (column->role < TWI_NUMBER || column->role > TWI_TAG || (as_blanks && !column->blanks)) {
            continue;
        }
        char name[TWI_COLUMN_NAME];
        twi_field_column_name(import->parts.items[column->part].type, column->field, name);
        twi_put_json_key(writer, as_blanks ? name : twi_import_string(import, column->header));
        if (as_blanks) {
            twi_print(writer, "%zu", column->blanks);
        } else {
            twi_put_json_string(writer, name);
        }
    }
    twi_put_u8(writer, '}');
}

tw_status tw_import_report(const tw_import *import, tw_bytes *json) {
    if (import->stage != TWI_FINISHED && import->stage != TWI_APPLIED) {
        return tw_fail(TW_INVALID, "only a finished import has a report");
    }
    twi_writer writer = {.bytes = json};
    size_t start = json->size, blanks = 0;
    twi_print(&writer, "{\"rows\":%zu,\"dry_run\":%s,\"components\":[", import->rows,
              import->options.dry_run ? "true" : "false");
    for (size_t i = 0; i < import->parts.count; i++) {
        twi_put_json_comma(&writer);
        twi_put_json_string(&writer, import->parts.items[i].type->name);
    }
    twi_put_literal(&writer, "],\"columns\":");
    put_columns(&writer, import, false);
    twi_put_literal(&writer, ",\"ignored\":[");
    for (size_t i = 0; i < import->columns.count; i++) {
        const twi_import_column *column = &import->columns.items[i];
        blanks += column->blanks;
        if (column->role == TWI_IGNORED) {
            twi_put_json_comma(&writer);
            twi_put_json_string(&writer, twi_import_string(import, column->header));
        }
    }
    twi_print(&writer, "],\"blank_cells\":%zu,\"blanks\":", blanks);
    put_columns(&writer, import, true);
    twi_print(&writer,
              ",\"skipped_rows\":%zu,\"header_row\":%zu,\"encoding\":\"%s\",\"delimiter\":",
              import->skipped_rows, import->header_row,
              import->decoder.encoding[0] ? import->decoder.encoding : "UTF-8");
    twi_put_json_text(&writer, &import->csv.delimiter, 1, TWI_JSON_REPLY);
    twi_print(&writer,
              ",\"decimal\":\"%c\",\"cleared_references\":%zu,\"first_entity\":%llu,"
              "\"last_entity\":%llu}",
              import->point == ',' ? ',' : '.', import->cleared_references,
              (unsigned long long)import->first_entity, (unsigned long long)import->last_entity);
    return twi_end_json(&writer, start);
}
