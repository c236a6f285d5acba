/* The numbers that are compared with `id` are Thrift field ids. */
#include "format/parquet/file.h"

#include "format/parquet/arrow_types.h"
#include "format/parquet/budget.h"
#include "format/parquet/codec.h"

enum { MAGIC_SIZE = 4, ENDING_SIZE = 8, LONGEST_FOOTER = 256 << 20, MOST_CHUNKS = 1 << 22 };

typedef struct parser {
    twi_parquet_file *file;
    twi_reader footer;
    twi_parquet_slice body; /* all that comes before the footer */
    uint64_t claimed;       /* bytes of it, by the chunks so far */
    uint64_t rows;          /* in the row groups so far */
} parser;

static tw_status malformed(void) {
    return twi_parquet_damaged("its footer is malformed");
}

static tw_status encrypted(void) {
    return tw_fail(TW_INVALID, "the Parquet file is encrypted; write it without encryption");
}

static tw_status take_chunk_details(parser *p, twi_thrift_field field,
                                    twi_parquet_stored_chunk *chunk) {
    uint64_t size = 0, start = 0, dictionary = 0;
    while (twi_thrift_next(&field)) {
        if (field.id == 4) {
            chunk->codec = (int)twi_thrift_take_size(&field);
        } else if (field.id == 5) {
            chunk->value_count = (uint64_t)twi_thrift_take_number(&field);
        } else if (field.id == 7) {
            size = (uint64_t)twi_thrift_take_number(&field);
        } else if (field.id == 9) {
            start = (uint64_t)twi_thrift_take_number(&field);
        } else if (field.id == 11) {
            dictionary = (uint64_t)twi_thrift_take_number(&field);
        }
    }
    if (dictionary > 0 && (dictionary < start || start == 0)) {
        start = dictionary;
    }
    /* Chunks do not overlap, so a small file cannot have its bytes read over and over. */
    if (p->footer.failed || start > p->body.size || size > p->body.size - start ||
        size > p->body.size - p->claimed) {
        return twi_parquet_damaged("a column lies outside it");
    }
    p->claimed += size;
    chunk->pages = (twi_reader){.at = p->body.at + start, .left = size};
    return twi_parquet_check_codec(chunk->codec);
}

static tw_status take_chunk(parser *p) {
    twi_parquet_stored_chunk chunk = {0};
    for (twi_thrift_field field = {.in = &p->footer}; twi_thrift_next(&field);) {
        size_t size;
        if (field.id == 1 && twi_thrift_take_bytes(&field, &size) && size > 0) {
            return tw_fail(TW_INVALID, "the Parquet file only lists other files; import those");
        }
        if (field.id == 8) {
            return encrypted();
        }
        if (field.id == 3) {
            TW_TRY(take_chunk_details(p, twi_thrift_enter(&field), &chunk));
        }
    }
    if (!chunk.pages.at) {
        return malformed();
    }
    TW_TRY(TWI_RESERVE(NULL, &p->file->chunks, 1));
    p->file->chunks.items[p->file->chunks.count++] = chunk;
    return TW_OK;
}

static tw_status take_group(parser *p) {
    twi_parquet_file *file = p->file;
    size_t first = file->chunks.count;
    int64_t rows = -1;
    for (twi_thrift_field field = {.in = &p->footer}; twi_thrift_next(&field);) {
        if (field.id == 1) {
            size_t count = twi_thrift_take_structs(&field);
            if (file->chunks.count - first + count != file->schema.leaf_count) {
                return malformed();
            }
            while (count-- > 0) {
                TW_TRY(take_chunk(p));
            }
        } else if (field.id == 3) {
            rows = twi_thrift_take_number(&field);
        }
    }
    if (rows < 0 || file->chunks.count - first != file->schema.leaf_count) {
        return malformed();
    }
    TW_TRY(TWI_RESERVE(NULL, &file->group_rows, 1));
    file->group_rows.items[file->group_rows.count++] = (uint64_t)rows;
    p->rows += (uint64_t)rows;
    return TW_OK;
}

static tw_status take_pair(parser *p) {
    twi_parquet_file *file = p->file;
    twi_parquet_pair pair = {0};
    for (twi_thrift_field field = {.in = &p->footer}; twi_thrift_next(&field);) {
        twi_parquet_slice *part = field.id == 1 ? &pair.key : &pair.value;
        part->at = twi_thrift_take_bytes(&field, &part->size);
    }
    if (!pair.key.at) {
        return malformed();
    }
    if (twi_parquet_slice_is(pair.key, TWI_PARQUET_ARROW_KEY)) {
        return file->arrow_schema.data
                   ? TW_OK
                   : twi_parquet_restore_types(&file->schema, pair.value, &file->arrow_schema);
    }
    if (file->pairs.count == TWI_PARQUET_MOST_COLUMNS) {
        return tw_fail(TW_LIMIT, "the Parquet file has more than %d keys of metadata",
                       TWI_PARQUET_MOST_COLUMNS);
    }
    TW_TRY(TWI_RESERVE(NULL, &file->pairs, 1));
    file->pairs.items[file->pairs.count++] = pair;
    return TW_OK;
}

static tw_status take_groups(parser *p, twi_thrift_field *field) {
    size_t count = twi_thrift_take_structs(field);
    if (count > MOST_CHUNKS / twi_max(p->file->schema.leaf_count, 1)) {
        return tw_fail(TW_LIMIT,
                       "the Parquet file's row groups times its columns are more than %d; write it "
                       "with larger row groups",
                       MOST_CHUNKS);
    }
    while (count-- > 0) {
        TW_TRY(take_group(p));
    }
    return TW_OK;
}

static tw_status take_footer(parser *p) {
    twi_parquet_schema *schema = &p->file->schema;
    int64_t rows = -1;
    int last_id = 0;
    for (twi_thrift_field field = {.in = &p->footer}; twi_thrift_next(&field); last_id = field.id) {
        /* Each part comes once, and those that need the schema come after it. */
        if (field.id <= last_id || (field.id > 2 && schema->nodes.count == 0)) {
            return malformed();
        }
        if (field.id == 2) {
            TW_TRY(twi_parquet_take_schema(&field, schema));
        } else if (field.id == 3) {
            rows = twi_thrift_take_number(&field);
        } else if (field.id == 4) {
            TW_TRY(take_groups(p, &field));
        } else if (field.id == 5) {
            for (size_t left = twi_thrift_take_structs(&field); left > 0; left--) {
                TW_TRY(take_pair(p));
            }
        } else if (field.id == 8) {
            return encrypted();
        }
    }
    if (p->footer.failed || schema->nodes.count == 0) {
        return malformed();
    }
    /* A table without columns may have rows, and yet row groups that have none. */
    if ((uint64_t)rows != p->rows && schema->leaf_count > 0) {
        return twi_parquet_damaged("its row groups do not add up to its rows");
    }
    return TW_OK;
}

tw_status twi_parquet_read_footer(const uint8_t *bytes, size_t size, twi_parquet_file *file) {
    if (size >= MAGIC_SIZE && memcmp(bytes, TWI_PARQUET_ENCRYPTED_MAGIC, MAGIC_SIZE) == 0) {
        return encrypted();
    }
    if (size < MAGIC_SIZE + ENDING_SIZE || memcmp(bytes, TWI_PARQUET_MAGIC, MAGIC_SIZE) != 0 ||
        memcmp(bytes + size - MAGIC_SIZE, TWI_PARQUET_MAGIC, MAGIC_SIZE) != 0) {
        return tw_fail(TW_INVALID, "the Parquet file has no footer: it was cut short, or its "
                                   "writer was not closed");
    }
    uint32_t footer_size;
    memcpy(&footer_size, bytes + size - ENDING_SIZE, sizeof footer_size);
    if (footer_size > size - MAGIC_SIZE - ENDING_SIZE) {
        return malformed();
    }
    if (footer_size > LONGEST_FOOTER) {
        return tw_fail(TW_LIMIT, "the Parquet file's footer is longer than %d MiB",
                       LONGEST_FOOTER >> 20);
    }
    size_t start = size - ENDING_SIZE - footer_size;
    return take_footer(&(parser){.file = file,
                                 .footer = {.at = bytes + start, .left = footer_size},
                                 .body = {bytes, start}});
}

void twi_parquet_free_file(twi_parquet_file *file) {
    TWI_ARRAY_FREE(NULL, &file->schema.nodes);
    TWI_ARRAY_FREE(NULL, &file->group_rows);
    TWI_ARRAY_FREE(NULL, &file->chunks);
    TWI_ARRAY_FREE(NULL, &file->pairs);
    tw_bytes_free(&file->arrow_schema);
}
