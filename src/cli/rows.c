#include "cli/rows.h"

#include "cli/terminal.h"
#include "format/csv_write.h"
#include "format/json_read.h"
#include "format/json_write.h"

cli_format cli_format_of(const cli_args *args) {
    const char *name = cli_given(args, "--format");
    if (!name || strcmp(name, "table") == 0) {
        return CLI_TABLE;
    }
    return strcmp(name, "csv") == 0 ? CLI_CSV : CLI_JSON_LINES;
}

const char *cli_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

long long cli_integer(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static void put_bare(twi_writer *writer, const json_t *value) {
    if (twi_json_is_text(value)) {
        twi_put(writer, json_string_value(value), json_string_length(value));
    } else if (value && !json_is_null(value)) {
        twi_put_json(writer, value);
    }
}

void cli_put_plain(twi_writer *writer, const json_t *value) {
    const char *separator = "";
    json_t *item;
    if (json_is_object(value)) {
        const char *key;
        json_object_foreach((json_t *)value, key, item) {
            twi_print(writer, "%s%s=", separator, key);
            put_bare(writer, item);
            separator = " ";
        }
    } else if (json_is_array(value) && !json_is_number(json_array_get(value, 0)) &&
               !twi_json_is_huge(json_array_get(value, 0))) {
        size_t i;
        json_array_foreach(value, i, item) {
            twi_put_literal(writer, separator);
            put_bare(writer, item);
            separator = ", ";
        }
    } else {
        put_bare(writer, value);
    }
}

void cli_put_csv_cell(twi_writer *writer, const json_t *value) {
    twi_writer cell = {.bytes = &(tw_bytes){0}, .status = writer->status};
    put_bare(&cell, value);
    writer->status = cell.status;
    /* Minus infinity comes as text but is a number. */
    bool is_text = twi_json_is_text(value) && strcmp(json_string_value(value), "-Infinity") != 0;
    if (cell.bytes->size > 0) {
        twi_put_csv_cell(writer, (const char *)cell.bytes->data, cell.bytes->size,
                         is_text ? TWI_CSV_GUARD : 0);
    }
    tw_bytes_free(cell.bytes);
}

/* A table or a CSV file that is being printed. */
typedef struct printer {
    cli_format format;
    bool is_terminal;
    const json_t *columns;
    tw_bytes cell, line;
    twi_writer to_cell, to_line;
    cli_table table;
} printer;

static void start_printer(printer *out, cli_format format) {
    *out = (printer){.format = format, .is_terminal = cli_is_terminal(stdout)};
    out->to_cell.bytes = &out->cell;
    out->to_line.bytes = &out->line;
}

static tw_status finish_printer(printer *out) {
    tw_bytes_free(&out->cell);
    tw_bytes_free(&out->line);
    TW_TRY(cli_table_finish(&out->table));
    TW_TRY(out->to_cell.status);
    return out->to_line.status;
}

static void add_cell(printer *out, const json_t *value) {
    out->cell.size = 0;
    if (out->format == CLI_TABLE) {
        cli_put_plain(&out->to_cell, value);
        cli_table_add(&out->table, (const char *)out->cell.data, out->cell.size);
        return;
    }
    cli_put_csv_cell(&out->to_line, value);
    twi_put_u8(&out->to_line, ',');
}

static void end_row(printer *out) {
    cli_table_end_row(&out->table);
    if (out->line.size > 0) {
        out->line.data[out->line.size - 1] = '\n'; /* over the last comma */
        cli_print_data((const char *)out->line.data, out->line.size, out->is_terminal);
        out->line.size = 0;
    }
}

static tw_status print_json_line(const json_t *row, void *context TW_I_UNUSED) {
    twi_writer line = {.bytes = &(tw_bytes){0}};
    twi_put_json(&line, row);
    return cli_finish_line(&line);
}

static json_t *keys_of(const json_t *object) {
    json_t *keys = json_array();
    TWI_JSON_EACH(object, member) {
        if (json_array_append_new(keys, json_string(json_object_iter_key(member))) != 0) {
            json_decref(keys);
            return NULL;
        }
    }
    return keys;
}

static tw_status note_keys(const json_t *row, void *seen) {
    return json_object_update_missing(seen, (json_t *)row) == 0 ? TW_OK : twi_no_memory();
}

tw_status cli_find_columns(const cli_row_source *rows, json_t **columns) {
    json_t *seen = json_object();
    tw_status status = seen ? rows->each(rows->user, note_keys, seen) : twi_no_memory();
    *columns = status == TW_OK ? keys_of(seen) : NULL;
    json_decref(seen);
    return status == TW_OK && !*columns ? twi_no_memory() : status;
}

static tw_status print_row(const json_t *row, void *context) {
    printer *out = context;
    size_t i;
    const json_t *column;
    json_array_foreach(out->columns, i, column) {
        add_cell(out, json_object_get(row, json_string_value(column)));
    }
    end_row(out);
    return TW_OK;
}

tw_status cli_print_columns(cli_format format, const cli_row_source *rows, const json_t *columns) {
    printer out;
    start_printer(&out, format);
    out.columns = columns;
    size_t i;
    const json_t *column;
    json_array_foreach(columns, i, column) {
        add_cell(&out, column);
    }
    end_row(&out);
    tw_status status = rows->each(rows->user, print_row, &out);
    TW_TRY(finish_printer(&out));
    return status;
}

static tw_status each_item(void *list, cli_row_visitor *visit, void *context) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        TW_TRY(visit(json_array_get(list, i), context));
    }
    return TW_OK;
}

tw_status cli_print_rows(cli_format format, const json_t *rows, const json_t *columns) {
    cli_row_source source = {each_item, (json_t *)rows};
    if (format == CLI_JSON_LINES) {
        return each_item(source.user, print_json_line, NULL);
    }
    json_t *found = NULL;
    if (!columns) {
        TW_TRY(cli_find_columns(&source, &found));
    }
    tw_status status = cli_print_columns(format, &source, columns ? columns : found);
    json_decref(found);
    return status;
}

tw_status cli_print_list(cli_format format, const json_t *rows, const char *keys) {
    json_t *columns = json_array();
    int failed = 0;
    while (*(keys += strspn(keys, " "))) {
        size_t length = strcspn(keys, " ");
        failed |= json_array_append_new(columns, json_stringn(keys, length));
        keys += length;
    }
    tw_status status = failed ? twi_no_memory() : cli_print_rows(format, rows, columns);
    json_decref(columns);
    return status;
}

tw_status cli_print_members(const json_t *object) {
    printer out;
    start_printer(&out, CLI_TABLE);
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        if (!json_is_null(value)) {
            cli_table_add(&out.table, key, strlen(key));
            add_cell(&out, value);
            end_row(&out);
        }
    }
    return finish_printer(&out);
}
