#include "cli/table.h"

#include "cli/terminal.h"

enum {
    ROWS_AT_ONCE = 4096,
    WIDEST_COLUMN = 64, /* a longer cell pushes its own row along, not all the others */
    GAP = 2
};

static bool looks_numeric(const char *text, size_t size) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < TWI_LENGTH(words); i++) {
        if (size == strlen(words[i]) && memcmp(text, words[i], size) == 0) {
            return true;
        }
    }
    for (size_t i = 0; i < size; i++) {
        if ((text[i] < '0' || text[i] > '9') && !strchr("+-.e%", text[i])) {
            return false;
        }
    }
    return true;
}

static tw_status add_cell(cli_table *table, const char *text, size_t size) {
    if (table->column == table->columns.count) {
        TW_TRY(TWI_RESERVE(NULL, &table->columns, 1));
        table->columns.items[table->columns.count++] = (cli_column){0};
    }
    TW_TRY(TWI_RESERVE(NULL, &table->cells, 1));
    twi_writer writer = {.bytes = &table->text};
    size_t start = table->text.size;
    size_t width = cli_put_escaped(&writer, text, size);
    table->cells.items[table->cells.count++] =
        (cli_cell){.size = table->text.size - start, .width = width};

    cli_column *column = &table->columns.items[table->column++];
    column->width = twi_max(column->width, twi_min(width, WIDEST_COLUMN));
    column->has_text |= table->row > 0 && !column->has_text && !looks_numeric(text, size);
    return writer.status;
}

void cli_table_add(cli_table *table, const char *text, size_t size) {
    if (table->status == TW_OK) {
        table->status = add_cell(table, text, size);
    }
}

static void print_cells(cli_table *table) {
    size_t at = 0, place = 0;
    size_t spaces = 0; /* owed, so that no line ends in any */
    for (size_t i = 0; i < table->cells.count; i++) {
        const cli_cell *cell = &table->cells.items[i];
        const cli_column *column = &table->columns.items[place++];
        size_t slack = column->width - twi_min(cell->width, column->width);
        spaces += column->has_text ? 0 : slack;
        if (cell->size > 0) {
            for (; spaces > 0; spaces--) {
                putchar_unlocked(' ');
            }
            fwrite(table->text.data + at, 1, cell->size, stdout);
            at += cell->size;
        }
        spaces += GAP + (column->has_text ? slack : 0);
        if (cell->ends_row) {
            putchar('\n');
            place = spaces = 0;
        }
    }
    table->cells.count = table->text.size = 0;
}

void cli_table_end_row(cli_table *table) {
    if (table->status != TW_OK || table->column == 0) {
        return;
    }
    table->cells.items[table->cells.count - 1].ends_row = true;
    table->column = 0;
    if (++table->row % ROWS_AT_ONCE == 0) {
        print_cells(table);
    }
}

tw_status cli_table_finish(cli_table *table) {
    if (table->status == TW_OK) {
        print_cells(table);
    }
    TWI_ARRAY_FREE(NULL, &table->columns);
    TWI_ARRAY_FREE(NULL, &table->cells);
    tw_bytes_free(&table->text);
    return table->status;
}
