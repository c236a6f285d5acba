#include "table/import/csv_file.h"

#include "table/import/csv_header.h"
#include "table/import/csv_rows.h"
#include "table/import/importer.h"
#include "tickwood/interrupt.h"

/* The header and the decimal mark are sought in this much text, however the pieces were cut. */
enum { SAMPLE_SIZE = 256 << 10, SLICE_SIZE = 64 << 10 };

tw_status twi_start_csv(tw_import *import) {
    twi_csv_file *file = &import->file;
    file->text.allocator = import->allocator;
    file->next_try = SAMPLE_SIZE;
    file->csv.capacity = TWI_MAX_COLUMNS;
    file->csv.cells = twi_alloc(NULL, TWI_MAX_COLUMNS * sizeof(twi_csv_cell));
    return file->csv.cells ? TW_OK : TW_NO_MEMORY;
}

void twi_free_csv(twi_csv_file *file) {
    twi_free_text_decoder(&file->decoder);
    tw_bytes_free(&file->text);
    twi_free(NULL, file->csv.cells, TWI_MAX_COLUMNS * sizeof(twi_csv_cell));
}

/* The sample stops at SAMPLE_SIZE even if more has come, so that pieces make no difference. */
static tw_status read_sample(tw_import *import) {
    twi_csv whole = import->file.csv;
    char *cut = (char *)import->file.text.data + twi_min(import->file.text.size, SAMPLE_SIZE);
    char covered = *cut;
    *cut = '\n';
    import->file.csv.end = cut;
    import->file.csv.is_last = whole.is_last && import->file.text.size < SAMPLE_SIZE;
    TW_TRY(twi_read_csv_header(import));
    twi_look_for_decimal_mark(import);
    *cut = covered;
    import->file.csv.end = whole.end;
    import->file.csv.is_last = whole.is_last;
    import->file.has_columns = true;
    return TW_OK;
}

static tw_status read_text(tw_import *import, bool is_last) {
    enum { DOS_END_OF_FILE = 0x1a };
    tw_bytes *text = &import->file.text;
    text->size -= is_last && text->size > 0 && text->data[text->size - 1] == DOS_END_OF_FILE;
    TW_TRY(tw_bytes_append(text, "\n", 1));
    text->size--;
    import->file.csv.at = (const char *)text->data;
    import->file.csv.end = import->file.csv.at + text->size;
    import->file.csv.is_last = is_last;
    if (!import->file.has_columns) {
        TW_TRY(read_sample(import));
    }
    TW_TRY(twi_read_csv_rows(import));
    twi_drop_front(text, (size_t)(import->file.csv.at - (const char *)text->data));
    /* A row that is still open is tried again only once it has doubled, which keeps this linear. */
    import->file.next_try = text->size * 2;
    return TW_OK;
}

/* The text ends where the bad bytes begin, so reading it finds their cell. */
static tw_status place_bad_bytes(tw_import *import) {
    twi_error bad_bytes;
    twi_keep_error(TW_INVALID, &bad_bytes);
    TW_TRY(tw_bytes_append(&import->file.text, "?", 1));
    tw_status status = read_text(import, false);
    if (status != TW_OK) {
        return import->file.has_columns ? status : twi_restore_error(&bad_bytes);
    }
    import->row++;
    return twi_at_cell(import, import->file.csv.count - 1, twi_restore_error(&bad_bytes));
}

static tw_status decode(tw_import *import, const uint8_t *bytes, size_t size, bool is_last) {
    tw_status status =
        twi_decode_text(&import->file.decoder, bytes, size, is_last, &import->file.text);
    return status == TW_INVALID ? place_bad_bytes(import) : status;
}

tw_status twi_feed_csv(tw_import *import, const uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size; at += SLICE_SIZE) {
        TW_TRY(tw_check_interrupt());
        TW_TRY(decode(import, bytes + at, twi_min(size - at, SLICE_SIZE), false));
        if (import->file.text.size >= import->file.next_try) {
            TW_TRY(read_text(import, false));
        }
    }
    return TW_OK;
}

tw_status twi_finish_csv(tw_import *import) {
    TW_TRY(decode(import, NULL, 0, true));
    return read_text(import, true);
}
