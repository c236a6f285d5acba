/* The end of a data file: the schema, each column's list of pages, where those lists are, where the
 * schema is, and 40 bytes that say where those are. Pages name their buffers by position, so many
 * ticks' pages can name the same bytes. Before all that come the first buffers of bare blocks. */
#include "base/hash.h"
#include "store/lance/compress.h"
#include "store/lance/proto.h"
#include "tickwood/archetype.h"

enum { ALL_VALID_ITEM = 1, EMPTYABLE_LIST = 5, SCHEME_ZSTD = 2, LARGEST_PAGE = 8 << 20 };

enum { BLOCK_LOG = 11 };
_Static_assert(TW_CHUNK_ROWS == 1 << BLOCK_LOG, "a whole block is one chunk");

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

static void put_array(twi_writer *out, uint32_t field, size_t bits, size_t length) {
    size_t encoding = twi_proto_open(out, field), array = twi_proto_open(out, 11);
    twi_proto_number(out, 1, length);
    put_flat(out, 2, bits);
    twi_proto_close(out, array);
    twi_proto_close(out, encoding);
}

static void put_numbers(twi_writer *out, uint32_t field, const twi_table_column *column) {
    if (column->form == TW_ARRAY) {
        put_array(out, field, 8 * twi_item_size(column), column->length);
    } else {
        put_flat(out, field, 8 * twi_item_size(column));
    }
}

static void put_split(twi_writer *out, uint32_t field, size_t bits) {
    size_t encoding = twi_proto_open(out, field), split = twi_proto_open(out, 9);
    put_flat(out, 1, bits);
    twi_proto_close(out, split);
    twi_proto_close(out, encoding);
}

/* zstd, around the encoding of what it holds. */
static void put_compressed(twi_writer *out, uint32_t field, const twi_table_column *column,
                           uint64_t inner, uint64_t entries) {
    size_t encoding = twi_proto_open(out, field), general = twi_proto_open(out, 10);
    size_t compression = twi_proto_open(out, 1);
    twi_proto_number(out, 1, SCHEME_ZSTD);
    twi_proto_close(out, compression);
    if (inner == TWI_LANCE_SPLIT) {
        put_split(out, 3, 8 * twi_item_size(column));
    } else if (inner == TWI_LANCE_ZSTD_BITS) {
        put_flat(out, 3, 1);
    } else if (inner == TWI_LANCE_ZSTD_TEXT) {
        put_variable(out, 3);
    } else if (inner == TWI_LANCE_CODES) {
        put_flat(out, 3, entries <= TWI_LANCE_BYTE_CODES ? 8 : 16);
    } else {
        put_numbers(out, 3, column);
    }
    twi_proto_close(out, general);
    twi_proto_close(out, encoding);
}

/* ---- Page layouts ---- */

static void put_mini_block(twi_writer *out, const twi_table_column *column,
                           const twi_file_block *page) {
    uint64_t encoding = page->detail[TWI_LANCE_ENCODING], entries = page->detail[TWI_LANCE_COUNT];
    bool has_runs = encoding == TWI_LANCE_RUNS || encoding == TWI_LANCE_DICTIONARY;
    if (encoding == TWI_LANCE_BITS) {
        put_flat(out, 3, 1);
    } else if (has_runs) {
        put_run_length(out, 3, encoding == TWI_LANCE_RUNS ? 8 * twi_item_size(column) : 32);
    } else {
        put_compressed(out, 3, column, encoding, entries);
    }
    if (encoding == TWI_LANCE_DICTIONARY) {
        put_variable(out, 4);
    } else if (encoding == TWI_LANCE_CODES) {
        put_compressed(out, 4, column, TWI_LANCE_ZSTD_TEXT, 0);
    }
    if (entries > 0) {
        twi_proto_number(out, 5, entries);
    }
    twi_proto_bytes(out, 6, (const uint8_t[]){ALL_VALID_ITEM}, 1);
    twi_proto_number(out, 7, has_runs ? 2 : 1);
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
        put_numbers(out, 7, column);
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

typedef struct footer {
    twi_writer *out;
    uint64_t length;    /* of the file before it */
    twi_writer columns; /* their lists of pages, which go to `out` at the end */
    twi_writer words;   /* the first buffer of the page at hand, if its blocks are bare */
    twi_map known;      /* where in `out` such buffers are, plus one, by their hash */
} footer;

/* Gives the position of the words in the file. Pages that have the same ones share them. */
static uint64_t place_words(footer *f) {
    const tw_bytes *words = f->words.bytes, *out = f->out->bytes;
    twi_map_entry *entry = NULL;
    if (f->words.status == TW_OK && f->out->status == TW_OK) {
        entry = twi_map_insert(&f->known, twi_hash(words->data, words->size) | 1);
    }
    if (!entry) {
        f->out->status = TW_NO_MEMORY;
        return 0;
    }
    if (entry->number == 0 || entry->number - 1 + words->size > out->size ||
        memcmp(out->data + entry->number - 1, words->data, words->size) != 0) {
        entry->number = out->size + 1;
        twi_put(f->out, words->data, words->size);
        twi_lance_pad(f->out, 0 - f->length, TWI_LANCE_ALIGN);
    }
    return f->length + entry->number - 1;
}

static void put_buffers(footer *f, const twi_file_block *page) {
    uint64_t positions[3] = {page->offset}, sizes[3];
    size_t count = 0;
    if (twi_lance_is_bare(page)) {
        positions[0] = place_words(f);
        sizes[count++] = f->words.bytes->size;
        positions[1] = page->offset;
    }
    while (count < 2 && page->detail[TWI_LANCE_FIRST_SIZE + count] != 0) {
        sizes[count] = page->detail[TWI_LANCE_FIRST_SIZE + count];
        positions[count + 1] = positions[count] + twi_round_up(sizes[count], TWI_LANCE_ALIGN);
        count++;
    }
    sizes[count] = page->offset + page->size - positions[count];
    put_list(&f->columns, 1, positions, count + 1);
    put_list(&f->columns, 2, sizes, count + 1);
}

static void put_page(footer *f, const twi_table_column *column, const twi_file_block *page,
                     uint64_t first_row) {
    twi_writer *out = &f->columns;
    bool full_zip = page->detail[TWI_LANCE_ENCODING] <= TWI_LANCE_LIST;
    size_t message = twi_proto_open(out, 2);
    put_buffers(f, page);
    twi_proto_number(out, 3, page->rows);
    wrapping layout = open_wrapping(out, 4, "/lance.encodings21.PageLayout", full_zip ? 3 : 1);
    (full_zip ? put_full_zip : put_mini_block)(out, column, page);
    close_wrapping(out, &layout);
    twi_proto_number(out, 5, first_row);
    twi_proto_close(out, message);
}

/* Only a page's last chunk may have other than a power of two of rows. */
static bool can_join(const twi_file_block *last, const twi_file_block *next) {
    uint64_t encoding = last->detail[TWI_LANCE_ENCODING];
    if (encoding != next->detail[TWI_LANCE_ENCODING] || last->offset + last->size != next->offset) {
        return false;
    }
    return encoding == TWI_LANCE_PLAIN ||
           (twi_lance_is_bare(last) && twi_lance_is_bare(next) && last->rows == TW_CHUNK_ROWS);
}

/* Makes a page of as many blocks as can be joined, and moves past them. */
static twi_file_block join_blocks(footer *f, const twi_file_block **next,
                                  const twi_file_block *end) {
    twi_file_block page = **next;
    page.size = page.rows = f->words.bytes->size = 0;
    for (bool goes_on = true; goes_on;) {
        const twi_file_block *block = (*next)++;
        page.size += block->size;
        page.rows += block->rows;
        goes_on = *next < end && page.size < LARGEST_PAGE && can_join(block, *next);
        if (twi_lance_is_bare(block)) {
            twi_put_u16(&f->words, twi_lance_chunk_word(block->size, goes_on ? BLOCK_LOG : 0));
        }
    }
    return page;
}

static void put_column(footer *f, const twi_table_schema *schema, size_t column,
                       const twi_file_batch *batches, size_t batch_count) {
    wrapping plain = open_wrapping(&f->columns, 1, "/lance.encodings.ColumnEncoding", 1);
    close_wrapping(&f->columns, &plain);
    uint64_t row = 0;
    for (const twi_file_batch *batch = batches; batch < batches + batch_count; batch++) {
        const twi_file_block *next = batch->blocks + batch->starts[column];
        const twi_file_block *end = batch->blocks + batch->starts[column + 1];
        while (next < end) {
            twi_file_block page = join_blocks(f, &next, end);
            put_page(f, &schema->columns[column], &page, row);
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

/* `ends` has where each column's list ends, in `f->columns`. */
static void put_ending(footer *f, const twi_table_schema *schema, const twi_file_batch *batches,
                       size_t batch_count, const size_t *ends) {
    twi_writer *out = f->out;
    uint64_t descriptor = f->length + out->bytes->size;
    put_descriptor(out, schema, batches, batch_count);
    uint64_t columns = f->length + out->bytes->size;
    twi_put(out, f->columns.bytes->data, f->columns.bytes->size);
    uint64_t column_table = f->length + out->bytes->size;
    for (size_t c = 0, start = 0; c < schema->column_count; start = ends[c++]) {
        twi_put_u64(out, columns + start);
        twi_put_u64(out, ends[c] - start);
    }
    uint64_t buffer_table = f->length + out->bytes->size;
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
}

tw_status twi_lance_footer(const twi_table_schema *schema, const twi_file_batch *batches,
                           size_t batch_count, uint64_t length, twi_writer *out) {
    size_t *ends = twi_alloc(NULL, schema->column_count * sizeof *ends);
    if (!ends) {
        return TW_NO_MEMORY;
    }
    tw_bytes columns = {0}, words = {0};
    footer f = {out, length, {.bytes = &columns}, .words = {.bytes = &words}};
    twi_lance_pad(out, 0 - length, TWI_LANCE_ALIGN);
    for (size_t c = 0; c < schema->column_count; c++) {
        put_column(&f, schema, c, batches, batch_count);
        ends[c] = columns.size;
    }
    put_ending(&f, schema, batches, batch_count, ends);
    twi_free(NULL, ends, schema->column_count * sizeof *ends);
    tw_bytes_free(&columns);
    tw_bytes_free(&words);
    twi_map_free(&f.known);
    return f.columns.status != TW_OK ? f.columns.status : out->status;
}
