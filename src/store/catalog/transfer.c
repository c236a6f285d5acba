#include "store/catalog/transfer.h"

#include "tickwood/interrupt.h"

enum { MOST_COLUMNS = 10 };

/* `columns` has a letter for each: w for a world, t for a table, s for a file or a batch, c for a
 * command, and a dot for what is copied as it is. */
typedef struct row_kind {
    const char *columns;
    const char *select;
    const char *insert;
} row_kind;

#define ROWS_OF(table, columns, values)                                                            \
    { columns, "SELECT * FROM " table, "INSERT INTO " table " VALUES (" values ")" }

static const row_kind history_rows[] = {
    ROWS_OF("store_notes", "w.", "?, ?"),
    ROWS_OF("store_ticks", "w.....", "?, ?, ?, ?, ?, ?"),
    ROWS_OF("store_edits", "w...", "?, ?, ?, ?"),
    ROWS_OF("store_gaps", "w..", "?, ?, ?"),
    ROWS_OF("store_batches", "ss.....", "?, ?, ?, ?, ?, ?, ?"),
    ROWS_OF("store_slices", "w.t.s.", "?, ?, ?, ?, ?, ?"),
};

static const row_kind command_rows[] = {
    ROWS_OF("service_commands", "c.........",
            "?1, substr(?2, 1, 24) || printf('%012x', ?1), ?, ?, ?, ?, ?, ?, ?, ?"),
    ROWS_OF("service_outcomes", "c...", "?, ?, ?, ?"),
    ROWS_OF("service_queues", "...", "?, ?, ?"),
};

static twi_argument mapped(const twi_map *serials, int64_t serial) {
    const twi_map_entry *entry = twi_map_find(serials, (uint64_t)serial);
    return entry ? twi_int((int64_t)entry->number) : twi_null();
}

static twi_argument carry_over(const twi_transfer *transfer, const twi_query *row, int column,
                               char meaning) {
    switch (sqlite3_column_type(row->statement, column)) {
    case SQLITE_NULL:
        return twi_null();
    case SQLITE_TEXT:
        return twi_text(twi_text_at(row, column));
    case SQLITE_BLOB: {
        twi_reader blob = twi_sql_blob_at(row, column);
        return twi_sql_blob(blob.at, blob.left);
    }
    default:
        break;
    }
    int64_t number = twi_int_at(row, column);
    switch (meaning) {
    case 'w':
        return mapped(&transfer->worlds, number);
    case 't':
        return mapped(&transfer->tables, number);
    case 's':
        return twi_int(number + transfer->serial_shift);
    case 'c':
        return twi_int(number + transfer->command_shift);
    default:
        return twi_int(number);
    }
}

static tw_status copy_row(const twi_transfer *transfer, const row_kind *kind,
                          const twi_query *row) {
    twi_argument arguments[MOST_COLUMNS + 1] = {{0}};
    for (int column = 0; kind->columns[column]; column++) {
        arguments[column] = carry_over(transfer, row, column, kind->columns[column]);
    }
    TW_TRY(tw_check_interrupt());
    return twi_execute(transfer->to, kind->insert, arguments);
}

static tw_status copy_rows(const twi_transfer *transfer, const row_kind *kinds, size_t count) {
    for (const row_kind *kind = kinds; kind < kinds + count; kind++) {
        twi_query rows = TWI_QUERY(transfer->from, kind->select);
        while (twi_next_row(&rows)) {
            rows.status = copy_row(transfer, kind, &rows);
        }
        TW_TRY(twi_end_query(&rows));
    }
    return TW_OK;
}

tw_status twi_transfer_history(const twi_transfer *transfer) {
    return copy_rows(transfer, history_rows, TWI_LENGTH(history_rows));
}

tw_status twi_transfer_commands(const twi_transfer *transfer) {
    return copy_rows(transfer, command_rows, TWI_LENGTH(command_rows));
}
