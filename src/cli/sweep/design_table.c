#include "cli/sweep/design_table.h"

#include "base/error.h"
#include "cli/files.h"
#include "cli/rows.h"
#include "cli/terminal.h"
#include "format/csv_read.h"
#include "format/json_read.h"
#include "format/json_write.h"
#include "format/names.h"
#include "tickwood/import.h"
#include "tickwood/rollout.h"
#include "tickwood/tickwood.h"

TW_COMPONENT(Episode, (uint64_t, seed));

typedef struct table {
    tw_world *world;
    const tw_type *params; /* that world's */
    tw_import *import;
    json_t *report;
    TWI_ARRAY(tw_entity) rows;
} table;

tw_status cli_field_as_json(const tw_field *field, const void *value, json_t **json) {
    tw_bytes text = {0};
    twi_writer writer = {.bytes = &text};
    twi_put_json_field(&writer, field, value);
    tw_status status = writer.status;
    if (status == TW_OK) {
        status = twi_json_parse((const char *)text.data, text.size, json);
    }
    tw_bytes_free(&text);
    return status;
}

static tw_status start_import(const cli_args *args, table *read) {
    cli_texts map = cli_all_given(args, "--map"), ignore = cli_all_given(args, "--ignore");
    const char *decimal = cli_given(args, "--decimal");
    tw_import_options options = {.map = map.items,
                                 .map_count = map.count,
                                 .ignore = ignore.items,
                                 .ignore_count = ignore.count,
                                 .decimal = *(decimal ? decimal : ""),
                                 .encoding = cli_given(args, "--encoding"),
                                 .no_header = cli_given(args, "--no-header") != NULL,
                                 .keep_last_row = cli_given(args, "--keep-last-row") != NULL};
    options.header_row = (uint32_t)twi_min(cli_amount(args, "--header-row", 0), UINT32_MAX);
    TW_TRY(twi_csv_delimiter_named(cli_given(args, "--delimiter"), &options.delimiter));
    return tw_import_create(read->world, &options, &read->import);
}

static tw_status feed(tw_import *import, const char *path) {
    cli_input input;
    TW_TRY(cli_input_open(&input, path));
    char piece[1 << 16];
    tw_status status = TW_OK;
    for (size_t size = 1; status == TW_OK && size > 0;) {
        status = cli_input_read(&input, piece, sizeof piece, &size);
        if (status == TW_OK) {
            status = size > 0 ? tw_import_feed(import, piece, size) : tw_import_finish(import);
            status = twi_at(status, "%s", input.name);
        }
    }
    cli_input_close(&input);
    return status;
}

static tw_status import_rows(const cli_args *args, const char *path, table *read) {
    TW_TRY(start_import(args, read));
    TW_TRY(feed(read->import, path));
    size_t count = tw_import_rows(read->import);
    if (count == 0 || count > TW_MAX_EPISODES) {
        return tw_fail(TW_INVALID, "%s: a design needs from 1 to %d rows", cli_input_name(path),
                       TW_MAX_EPISODES);
    }
    TW_TRY(TWI_RESERVE(NULL, &read->rows, count));
    TW_TRY(tw_import_spawn(read->import, read->world, read->rows.items));
    read->rows.count = count;
    tw_bytes report = {0};
    tw_status status = tw_import_report(read->import, &report);
    if (status == TW_OK) {
        status = twi_json_parse((const char *)report.data, report.size, &read->report);
    }
    tw_bytes_free(&report);
    return status;
}

static bool has_column(const table *read, const char *column) {
    TWI_JSON_EACH(json_object_get(read->report, "columns"), member) {
        if (strcmp(json_string_value(json_object_iter_value(member)), column) == 0) {
            return true;
        }
    }
    return false;
}

static tw_status refuse_blanks(const table *read, const char *column, const char *name) {
    if (json_object_get(json_object_get(read->report, "blanks"), column)) {
        return tw_fail(TW_INVALID,
                       "the design's column %s has a blank; it needs a value in every row", name);
    }
    return TW_OK;
}

static tw_status take_column(const table *read, const tw_field *field, cli_design *design) {
    char column[TWI_COLUMN_NAME];
    twi_field_column_name(read->params, field, column);
    if (!has_column(read, column)) {
        return TW_OK;
    }
    if (field->form != TW_SCALAR) {
        TW_TRY(refuse_blanks(read, column, field->name)); /* the type does not hold its default */
    }
    for (size_t row = 0; row < read->rows.count; row++) {
        json_t *value;
        TW_TRY(cli_field_as_json(
            field, tw_get_key(read->world, read->rows.items[row], read->params->key), &value));
        if (json_object_set_new(json_array_get(design->combinations, row), field->name, value) !=
            0) {
            return twi_no_memory();
        }
    }
    return TW_OK;
}

static tw_status take_seeds(const table *read, cli_design *design) {
    design->has_own_seeds = has_column(read, "episode__seed");
    if (!design->has_own_seeds) {
        return TW_OK;
    }
    TW_TRY(refuse_blanks(read, "episode__seed", "seed"));
    TW_TRY(TWI_RESERVE(NULL, &design->seeds, read->rows.count));
    for (size_t row = 0; row < read->rows.count; row++) {
        const Episode *episode = tw_get(read->world, read->rows.items[row], Episode);
        design->seeds.items[design->seeds.count++] = episode->seed;
    }
    return TW_OK;
}

static tw_status read_table(const cli_args *args, const char *path, const tw_type *params,
                            table *read, cli_design *design) {
    TW_TRY(tw_create(NULL, &read->world));
    if (params) {
        TW_TRY(tw_define(read->world, params, &read->params));
    }
    TW_TRY(tw_define(read->world, TW_TYPE(Episode), NULL));
    TW_TRY(import_rows(args, path, read));
    const json_t *notes = json_object_get(read->report, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        cli_warn("%s: %s", cli_input_name(path), json_string_value(json_array_get(notes, i)));
    }
    for (size_t row = 0; row < read->rows.count; row++) {
        if (json_array_append_new(design->combinations, json_object()) != 0) {
            return twi_no_memory();
        }
    }
    for (size_t i = 0; params && i < params->field_count; i++) {
        TW_TRY(take_column(read, &read->params->fields[i], design));
    }
    return take_seeds(read, design);
}

tw_status cli_read_design_table(const cli_args *args, const char *path, const tw_type *params,
                                cli_design *design) {
    table read = {0};
    tw_status status = read_table(args, path, params, &read, design);
    TWI_ARRAY_FREE(NULL, &read.rows);
    json_decref(read.report);
    tw_import_destroy(&read.import);
    tw_destroy(&read.world);
    return status;
}
