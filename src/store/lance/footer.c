/* The end of a data file: the schema, each column's list of pages, where those lists are, where the
 * schema is, and 40 bytes that say where those are. Pages name their buffers by position, so many
 * ticks' pages can name the same bytes. */
#include "store/lance/lance.h"
#include "store/lance/proto.h"

enum { ALL_VALID_ITEM = 1, EMPTYABLE_LIST = 5, SCHEME_ZSTD = 2, LARGEST_PAGE = 8 << 20 };

/* ---- Value encodings ---- */

static void put_flat(twi_writer *out, uint32_t field, size_t bits) {
    size_t encoding = twi_proto_open(out, field), flat = twi_proto_open(out, 1);
    twi_proto_number(out, 1, bits);
    twi_proto_close(out, flat);
    twi_proto_close(out, encoding);
}

static void put_variable(twi_writer *out, uint32_t field) {
    size_t encoding = twi_proto_open(out, field), variable = twi_proto_open(out, 2);
    put_flat(out, 1, 32);
    twi_proto_close(out, variable);
    twi_proto_close(out, encoding);
}

static void put_run_length(twi_writer *out, uint32_t field, size_t bits) {
    size_t encoding = twi_proto_open(out, field), runs = twi_proto_open(out, 8);
    put_flat(out, 1, bits);
    put_flat(out, 2, 8);
    twi_proto_close(out, runs);
    twi_proto_close(out, encoding);
}

static void put_zstd(twi_writer *out, uint32_t field, size_t bits) {
    size_t encoding = twi_proto_open(out, field), general = twi_proto_open(out, 10);
    size_t compression = twi_proto_open(out, 1);
    twi_proto_number(out, 1, SCHEME_ZSTD);
    twi_proto_close(out, compression);
    put_flat(out, 3, bits);
    twi_proto_close(out, general);
    twi_proto_close(out, encoding);
}

static void put_array(twi_writer *out, uint32_t field, size_t bits, size_t length) {
    size_t encoding = twi_proto_open(out, field), array = twi_proto_open(out, 11);
    twi_proto_number(out, 1, length);
    put_flat(out, 2, bits);
    twi_proto_close(out, array);
    twi_proto_close(out, encoding);
}

/* ---- Page layouts ---- */

static void put_mini_block(twi_writer *out, const twi_table_column *column,
                           const twi_file_block *page) {
    size_t bits = 8 * twi_item_size(column), buffers = 1;
    switch (page->detail[TWI_LANCE_ENCODING]) {
    case TWI_LANCE_BITS:
        put_flat(out, 3, 1);
        break;
    case TWI_LANCE_ZSTD:
        put_zstd(out, 3, bits);
        break;
    case TWI_LANCE_DICTIONARY:
        put_run_length(out, 3, 32);
        put_variable(out, 4);
        twi_proto_number(out, 5, page->detail[TWI_LANCE_COUNT]);
        buffers = 2;
        break;
    default:
        put_run_length(out, 3, bits);
        buffers = 2;
    }
    twi_proto_bytes(out, 6, (const uint8_t[]){ALL_VALID_ITEM}, 1);
    twi_proto_number(out, 7, buffers);
    twi_proto_number(out, 9, page->rows);
}

static void put_list_layout(twi_writer *out, const twi_table_column *column,
                            const twi_file_block *page) {
    size_t width = twi_item_size(column), items = page->detail[TWI_LANCE_COUNT];
    twi_proto_number(out, 1, 1); /* bits of repetition, and of definition */
    twi_proto_number(out, 2, 1);
    twi_proto_number(out, 3, 8 * width);
    twi_proto_number(out, 5, page->detail[TWI_LANCE_FIRST_SIZE] - items * width); /* controls */
    twi_proto_number(out, 6, items);
    put_flat(out, 7, 8 * width);
    twi_proto_bytes(out, 8, (const uint8_t[]){ALL_VALID_ITEM, EMPTYABLE_LIST}, 2);
}

static void put_full_zip(twi_writer *out, const twi_table_column *column,
                         const twi_file_block *page) {
    if (column->form == TW_LIST) {
        put_list_layout(out, column, page);
        return;
    }
    if (column->kind == TW_TEXT) {
        twi_proto_number(out, 4, 32);
        put_variable(out, 7);
    } else {
        twi_proto_number(out, 3, 8 * twi_cell_size(column));
        if (column->form == TW_ARRAY) {
            put_array(out, 7, 8 * twi_item_size(column), column->length);
        } else {
            put_flat(out, 7, 8 * twi_item_size(column));
        }
    }
    twi_proto_number(out, 5, page->rows);
    twi_proto_number(out, 6, page->rows);
    twi_proto_bytes(out, 8, (const uint8_t[]){ALL_VALID_ITEM}, 1);
}

/* ---- Columns ---- */

/* An encoding is a protobuf Any, three messages deep. */
typedef struct wrapping {
    size_t starts[5];
} wrapping;

static wrapping open_wrapping(twi_writer *out, uint32_t field, const char *url, uint32_t choice) {
    wrapping made;
    made.starts[0] = twi_proto_open(out, field);
    made.starts[1] = twi_proto_open(out, 2);
    made.starts[2] = twi_proto_open(out, 1);
    twi_proto_text(out, 1, url);
    made.starts[3] = twi_proto_open(out, 2);
    made.starts[4] = twi_proto_open(out, choice);
    return made;
}

static void close_wrapping(twi_writer *out, const wrapping *open) {
    for (size_t i = TWI_LENGTH(open->starts); i-- > 0;) {
        twi_proto_close(out, open->starts[i]);
    }
}

static void put_list(twi_writer *out, uint32_t field, const uint64_t *numbers, size_t count) {
    size_t list = twi_proto_open(out, field);
    for (size_t i = 0; i < count; i++) {
        twi_put_varint(out, numbers[i]);
    }
    twi_proto_close(out, list);
}

static void put_buffers(twi_writer *out, const twi_file_block *page) {
    uint64_t positions[3] = {page->offset}, sizes[3];
    size_t count = 0;
    for (; count < 2 && page->detail[TWI_LANCE_FIRST_SIZE + count] != 0; count++) {
        sizes[count] = page->detail[TWI_LANCE_FIRST_SIZE + count];
        positions[count + 1] = positions[count] + twi_round_up(sizes[count], TWI_LANCE_ALIGN);
    }
    sizes[count] = page->offset + page->size - positions[count];
    put_list(out, 1, positions, count + 1);
    put_list(out, 2, sizes, count + 1);
}

static void put_page(twi_writer *out, const twi_table_column *column, const twi_file_block *page,
                     uint64_t first_row) {
    bool full_zip = page->detail[TWI_LANCE_ENCODING] <= TWI_LANCE_LIST;
    size_t message = twi_proto_open(out, 2);
    put_buffers(out, page);
    twi_proto_number(out, 3, page->rows);
    wrapping layout = open_wrapping(out, 4, "/lance.encodings21.PageLayout", full_zip ? 3 : 1);
    (full_zip ? put_full_zip : put_mini_block)(out, column, page);
    close_wrapping(out, &layout);
    twi_proto_number(out, 5, first_row);
    twi_proto_close(out, message);
}

static bool can_join(const twi_file_block *page, const twi_file_block *next) {
    return page->detail[TWI_LANCE_ENCODING] == TWI_LANCE_PLAIN &&
           next->detail[TWI_LANCE_ENCODING] == TWI_LANCE_PLAIN &&
           page->offset + page->size == next->offset && page->size < LARGEST_PAGE;
}

static void put_column(twi_writer *out, const twi_table_schema *schema, size_t column,
                       const twi_file_batch *batches, size_t batch_count) {
    wrapping plain = open_wrapping(out, 1, "/lance.encodings.ColumnEncoding", 1);
    close_wrapping(out, &plain);
    uint64_t row = 0;
    for (const twi_file_batch *batch = batches; batch < batches + batch_count; batch++) {
        const twi_file_block *next = batch->blocks + batch->starts[column];
        const twi_file_block *end = batch->blocks + batch->starts[column + 1];
        while (next < end) {
            twi_file_block page = *next++;
            for (; next < end && can_join(&page, next); next++) {
                page.size += next->size;
                page.rows += next->rows;
            }
            put_page(out, &schema->columns[column], &page, row);
            row += page.rows;
        }
    }
}

static void put_descriptor(twi_writer *out, const twi_table_schema *schema,
                           const twi_file_batch *batches, size_t batch_count) {
    size_t message = twi_proto_open(out, 1);
    twi_lance_put_schema(out, schema);
    twi_proto_close(out, message);
    uint64_t rows = 0;
    for (size_t i = 0; i < batch_count; i++) {
        rows += batches[i].rows;
    }
    twi_proto_number(out, 2, rows);
}

tw_status twi_lance_footer(const twi_table_schema *schema, const twi_file_batch *batches,
                           size_t batch_count, uint64_t length, twi_writer *out) {
    const tw_bytes *bytes = out->bytes;
    twi_lance_pad(out, 0 - length, TWI_LANCE_ALIGN);
    uint64_t descriptor = length + bytes->size;
    put_descriptor(out, schema, batches, batch_count);
    uint64_t columns = length + bytes->size;

    tw_bytes places = {0};
    twi_writer table = {.bytes = &places};
    for (size_t c = 0; c < schema->column_count; c++) {
        size_t start = bytes->size;
        put_column(out, schema, c, batches, batch_count);
        twi_put_u64(&table, length + start);
        twi_put_u64(&table, bytes->size - start);
    }
    uint64_t column_table = length + bytes->size, buffer_table = column_table + places.size;
    twi_put(out, places.data, places.size);
    tw_bytes_free(&places);
    twi_put_u64(out, descriptor);
    twi_put_u64(out, columns - descriptor);

    twi_put_u64(out, columns);
    twi_put_u64(out, column_table);
    twi_put_u64(out, buffer_table);
    twi_put_u32(out, 1);
    twi_put_u32(out, (uint32_t)schema->column_count);
    twi_put_u16(out, 2);
    twi_put_u16(out, 1);
    twi_put(out, "LANC", 4);
    return table.status != TW_OK ? table.status : out->status;
}
