/* A report is the rows that a selection finds in a range of ticks. This file gives them as the
 * bytes of a CSV, JSON or Parquet file, a piece at a time, so that any size takes little memory. */
#include "base/utf8.h"
#include "format/parquet/parquet.h"
#include "table/export/batches.h"
#include "table/export/text.h"
#include "tickwood/interrupt.h"

enum {
    TEXT_PIECE = 64 << 10,
    PAGE_ROWS = 1 << 15 /* a batch is a row group */
};

struct tw_report {
    tw_format format;
    twi_batches *batches;
    size_t next_row; /* in the batch at hand */
    uint64_t rows;
    tw_bytes piece, scratch;
    uint64_t size; /* of the pieces before this one */
    bool ended;
    tw_status failure;

    TWI_ARRAY(twi_parquet_column) columns;
    TWI_ARRAY(twi_parquet_chunk) chunks;
    twi_parquet_coder coder;
    twi_parquet_footer footer;
};

static const struct {
    const char *name, *media_type;
} formats[] = {[TW_CSV] = {"csv", "text/csv; charset=utf-8"},
               [TW_JSON_LINES] = {"jsonl", "application/x-ndjson"},
               [TW_JSON] = {"json", "application/json"},
               [TW_PARQUET] = {"parquet", "application/vnd.apache.parquet"}};

tw_status tw_find_format(const char *name, tw_format *format) {
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; i < TWI_LENGTH(formats); i++) {
        if (twi_compare_names(dot ? dot + 1 : name, formats[i].name) == 0) {
            *format = (tw_format)i;
            return TW_OK;
        }
    }
    return tw_fail(TW_INVALID, "%s names no format: use parquet, csv, jsonl or json", name);
}

const char *tw_format_media_type(tw_format format) {
    return (size_t)format < TWI_LENGTH(formats) ? formats[format].media_type : NULL;
}

/* ---- Text ---- */

static void put_text_row(tw_report *report, twi_writer *out) {
    const twi_report_columns *columns = &report->batches->columns;
    if (report->format == TW_CSV) {
        twi_report_put_csv_row(out, columns, report->next_row, &report->scratch);
        return;
    }
    if (report->format == TW_JSON && report->rows > 0) {
        twi_put(out, ",\n", 2);
    }
    twi_report_put_json_row(out, columns, report->next_row);
    if (report->format == TW_JSON_LINES) {
        twi_put_u8(out, '\n');
    }
}

static tw_status make_text_piece(tw_report *report, twi_writer *out) {
    twi_batches *batches = report->batches;
    TW_TRY(tw_check_interrupt());
    if (report->size == 0 && report->format == TW_CSV) {
        twi_report_put_csv_header(out, &batches->columns);
    } else if (report->size == 0 && report->format == TW_JSON) {
        twi_put_u8(out, '[');
    }
    while (out->status == TW_OK && report->piece.size < TEXT_PIECE) {
        if (report->next_row == batches->rows) {
            TW_TRY(twi_batches_next(batches));
            report->next_row = 0;
        }
        if (batches->rows == 0) {
            twi_put(out, "]\n", report->format == TW_JSON ? 2 : 0);
            report->ended = true;
            break;
        }
        put_text_row(report, out);
        report->next_row++;
        report->rows++;
    }
    return out->status;
}

/* ---- Parquet ---- */

static tw_status describe_columns(tw_report *report) {
    const twi_report_columns *columns = &report->batches->columns;
    TW_TRY(TWI_RESERVE(NULL, &report->columns, columns->count));
    TW_TRY(TWI_RESERVE(NULL, &report->chunks, columns->count));
    for (size_t i = 0; i < columns->count; i++) {
        const twi_report_column *column = &columns->items[i];
        report->columns.items[i] = (twi_parquet_column){.name = column->name,
                                                        .kind = column->kind,
                                                        .form = column->form,
                                                        .length = column->length,
                                                        .nullable = twi_report_is_nullable(column)};
    }
    report->footer =
        (twi_parquet_footer){.columns = report->columns.items, .column_count = columns->count};
    return TW_OK;
}

static tw_status put_chunk(tw_report *report, size_t index, twi_writer *out) {
    const twi_report_column *column = &report->batches->columns.items[index];
    size_t rows = report->batches->rows;
    twi_parquet_chunk *chunk = &report->chunks.items[index];
    *chunk = (twi_parquet_chunk){.offset = report->size + report->piece.size};
    if (index == TWI_REPORT_TICK) {
        const int64_t *ticks = (const void *)column->items.data;
        chunk->has_range = true;
        chunk->least = ticks[0];
        chunk->greatest = ticks[rows - 1];
    }
    bool constant = chunk->has_range && chunk->least == chunk->greatest;
    size_t step = constant ? rows : PAGE_ROWS;
    for (size_t row = 0; row < rows; row += step) {
        twi_values values = {.rows = twi_min(step, rows - row),
                             .items = column->items.data,
                             .constant = constant,
                             .packed = report->chunks.items[TWI_REPORT_TICK].dictionary_size == 0};
        if (twi_report_has_offsets(column)) {
            values.offsets = twi_report_offsets(column) + row;
        } else {
            values.items += row * twi_report_width(column);
        }
        TW_TRY(twi_parquet_put_pages(&report->coder, &report->columns.items[index], &values,
                                     column->nulls ? column->present.data + row : NULL, out,
                                     chunk));
    }
    return TW_OK;
}

static tw_status make_parquet_piece(tw_report *report, twi_writer *out) {
    if (report->size == 0) {
        TW_TRY(describe_columns(report));
        twi_put(out, TWI_PARQUET_MAGIC, strlen(TWI_PARQUET_MAGIC));
    }
    TW_TRY(twi_batches_next(report->batches));
    if (report->batches->rows == 0) {
        report->ended = true;
        return twi_parquet_put_footer(&report->footer, out);
    }
    for (size_t i = 0; i < report->footer.column_count; i++) {
        TW_TRY(put_chunk(report, i, out));
    }
    report->rows += report->batches->rows;
    return twi_parquet_add_group(&report->footer, report->chunks.items, report->batches->rows);
}

/* ---- Any format ---- */

tw_status tw_report_open(tw_source *source, const tw_selection *selection, tw_format format,
                         tw_report **report) {
    *report = NULL;
    if (!tw_format_media_type(format)) {
        tw_source_release(source);
        return tw_fail(TW_INVALID, "%d is no format", (int)format);
    }
    twi_batches *batches;
    TW_TRY(twi_batches_open(source, selection, format == TW_CSV || format == TW_PARQUET, &batches));
    *report = twi_alloc(NULL, sizeof **report);
    if (!*report) {
        twi_batches_close(batches);
        return TW_NO_MEMORY;
    }
    **report = (tw_report){.format = format, .batches = batches};
    return TW_OK;
}

tw_status tw_report_next(tw_report *report, const void **bytes, size_t *size) {
    *bytes = "";
    *size = 0;
    if (report->failure != TW_OK) {
        return tw_fail(report->failure, "the report has already failed");
    }
    if (report->ended) {
        return TW_OK;
    }
    report->piece.size = 0;
    twi_writer out = {.bytes = &report->piece};
    report->failure = report->format == TW_PARQUET ? make_parquet_piece(report, &out)
                                                   : make_text_piece(report, &out);
    if (report->failure == TW_OK && report->piece.size > 0) {
        report->size += report->piece.size;
        *bytes = report->piece.data;
        *size = report->piece.size;
    }
    return report->failure;
}

uint64_t tw_report_rows(const tw_report *report) {
    return report->rows;
}

void tw_report_close(tw_report **report) {
    tw_report *closing = *report;
    if (!closing) {
        return;
    }
    twi_batches_close(closing->batches);
    tw_bytes_free(&closing->piece);
    tw_bytes_free(&closing->scratch);
    TWI_ARRAY_FREE(NULL, &closing->columns);
    TWI_ARRAY_FREE(NULL, &closing->chunks);
    twi_parquet_free_coder(&closing->coder);
    tw_bytes_free(&closing->footer.groups);
    twi_free(NULL, closing, sizeof *closing);
    *report = NULL;
}

tw_status tw_export(tw_source *source, const tw_selection *selection, tw_format format,
                    tw_write *write, void *user) {
    tw_report *report = NULL;
    tw_status status = tw_report_open(source, selection, format, &report);
    while (status == TW_OK && !report->ended) {
        const void *bytes;
        size_t size;
        status = tw_report_next(report, &bytes, &size);
        if (size > 0) {
            status = write(bytes, size, user);
        }
    }
    tw_report_close(&report);
    return status;
}
