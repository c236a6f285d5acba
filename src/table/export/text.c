#include "table/export/text.h"

#include "format/csv_write.h"
#include "format/json_write.h"
#include "format/value_text.h"

static bool is_null(const twi_report_column *column, size_t row) {
    return column->nulls > 0 && !column->present.data[row];
}

/* A row's items, or for text, its bytes. */
static const char *items_at(const twi_report_column *column, size_t row, size_t *count) {
    size_t first = row * twi_max(column->length, 1);
    *count = column->length;
    if (twi_report_has_offsets(column)) {
        first = twi_report_offsets(column)[row];
        *count = twi_report_offsets(column)[row + 1] - first;
    }
    size_t size = column->kind == TW_TEXT ? 1 : tw_kind_size(column->kind);
    return (const char *)column->items.data + first * size;
}

void twi_report_put_csv_header(twi_writer *out, const twi_report_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        twi_put_literal(out, columns->items[i].name);
        twi_put_u8(out, i + 1 < columns->count ? ',' : '\n');
    }
}

static void put_csv_value(twi_writer *out, const twi_report_column *column, size_t row,
                          tw_bytes *scratch) {
    size_t count;
    const char *items = items_at(column, row, &count);
    if (column->kind == TW_TEXT) {
        twi_put_csv_cell(out, items, count, TWI_CSV_GUARD | TWI_CSV_QUOTE);
    } else if (column->form == TW_SCALAR) {
        twi_put_item(out, column->kind, items, TWI_KEEP_POINT);
    } else {
        twi_writer list = {scratch, out->status};
        scratch->size = 0;
        twi_put_json_list(&list, column->kind, items, count, TWI_JSON_EXPORT);
        out->status = list.status;
        twi_put_csv_cell(out, (const char *)scratch->data, scratch->size, TWI_CSV_QUOTE);
    }
}

void twi_report_put_csv_row(twi_writer *out, const twi_report_columns *columns, size_t row,
                            tw_bytes *scratch) {
    for (size_t i = 0; i < columns->count; i++) {
        if (!is_null(&columns->items[i], row)) {
            put_csv_value(out, &columns->items[i], row, scratch);
        }
        twi_put_u8(out, i + 1 < columns->count ? ',' : '\n');
    }
}

void twi_report_put_json_row(twi_writer *out, const twi_report_columns *columns, size_t row) {
    for (size_t i = 0; i < columns->count; i++) {
        const twi_report_column *column = &columns->items[i];
        bool absent_tag = twi_report_is_tag(column) && !column->items.data[row];
        if (is_null(column, row) || absent_tag) {
            continue;
        }
        twi_put(out, i == 0 ? "{\"" : ",\"", 2);
        twi_put_literal(out, column->name); /* which has nothing to escape */
        twi_put(out, "\":", 2);
        size_t count;
        const char *items = items_at(column, row, &count);
        if (column->kind == TW_TEXT) {
            twi_put_json_text(out, items, count, TWI_JSON_EXPORT);
        } else if (column->form == TW_SCALAR) {
            twi_put_item(out, column->kind, items, TWI_KEEP_POINT | TWI_QUOTE_NON_FINITE);
        } else {
            twi_put_json_list(out, column->kind, items, count, TWI_JSON_EXPORT);
        }
    }
    twi_put_u8(out, '}');
}
