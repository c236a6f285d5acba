#include "service/request/table.h"

#include <math.h>

#include "format/csv_write.h"

static size_t column_count(const twi_number_table *table) {
    return table->key_count + tw_metrics_count(table->metrics);
}

static const char *column_name(const twi_number_table *table, size_t column) {
    return column < table->key_count ? table->keys[column]
                                     : tw_metrics_name(table->metrics, column - table->key_count);
}

static tw_status check_names(const twi_number_table *table) {
    for (size_t i = 0; i < column_count(table); i++) {
        for (size_t j = 0; j < i; j++) {
            if (strcmp(column_name(table, i), column_name(table, j)) == 0) {
                return tw_fail(TW_INVALID, "two columns would be named \"%.100s\"",
                               column_name(table, i));
            }
        }
    }
    return TW_OK;
}

tw_status twi_begin_table(twi_number_table *table) {
    twi_writer *out = &table->call->out;
    const char *format = twi_text_member(table->call->args, "format");
    TW_TRY(tw_find_format(format ? format : "json", &table->format));
    TW_TRY(check_names(table));
    table->call->reply->content_type = tw_format_media_type(table->format);
    if (table->format == TW_CSV) {
        for (size_t i = 0; i < column_count(table); i++) {
            const char *name = column_name(table, i); /* which may be an expression */
            twi_put_csv_cell(out, name, strlen(name), TWI_CSV_GUARD);
            twi_put_u8(out, i + 1 < column_count(table) ? ',' : '\n');
        }
    } else if (table->format == TW_JSON) {
        twi_begin_reply(table->call);
        twi_put_open(out, "columns", '[');
        for (size_t i = 0; i < column_count(table); i++) {
            twi_put_json_comma(out);
            twi_put_json_string(out, column_name(table, i));
        }
        twi_put_close(out, ']');
        twi_put_open(out, "rows", '[');
    }
    return out->status;
}

tw_status twi_put_table_row(twi_number_table *table, const int64_t *keys, const double *values) {
    twi_writer *out = &table->call->out;
    bool is_csv = table->format == TW_CSV;
    twi_put(out, ",", table->format == TW_JSON && table->rows > 0);
    twi_put(out, "{", !is_csv);
    for (size_t i = 0; i < column_count(table); i++) {
        if (is_csv) {
            twi_put(out, ",", i > 0);
        } else {
            twi_put_json_key(out, column_name(table, i));
        }
        if (i < table->key_count) {
            twi_put_json_item(out, TW_I64, &keys[i]);
        } else if (isfinite(values[i - table->key_count])) {
            twi_put_json_item(out, TW_F64, &values[i - table->key_count]);
        } else if (!is_csv) {
            twi_put_literal(out, "null");
        }
    }
    twi_put(out, "}", !is_csv);
    twi_put(out, "\n", table->format != TW_JSON);
    table->rows++;
    return twi_send_if_large(table->call);
}

bool twi_end_table(twi_number_table *table) {
    twi_put(&table->call->out, "]", table->format == TW_JSON);
    return table->format == TW_JSON;
}
