#include "format/parquet/read.h"

#include "base/error.h"
#include "format/parquet/arrays.h"
#include "format/parquet/arrow_types.h"

enum {
    MOST_HELD = 1 << 30,
    FREE_EXPANSION = 1 << 30, /* bytes that any file may expand to, */
    MOST_EXPANSION = 1000,    /* and so many more for each of its own */

    BATCH_ROWS = 1 << 16,
    BATCH_BYTES = 8 << 20,
    FIRST_STEP = 16, /* rows are gathered in growing steps, as their size cannot be foreseen */
    LONGEST_STEP = 1024,
    LONGEST_QUOTED_NAME = 100
};

typedef struct reader {
    twi_parquet_file file;
    twi_parquet_budget budget;
    TWI_ARRAY(twi_parquet_cursor) cursors; /* one for each leaf */
    size_t next_group;
    uint64_t rows_left; /* in the row group at hand */
} reader;

bool twi_is_parquet(const void *bytes, size_t size) {
    size_t magic = strlen(TWI_PARQUET_MAGIC);
    return size >= magic && (memcmp(bytes, TWI_PARQUET_MAGIC, magic) == 0 ||
                             memcmp(bytes, TWI_PARQUET_ENCRYPTED_MAGIC, magic) == 0);
}

/* ---- The schema ---- */

static tw_status describe_node(const twi_parquet_node *node, struct ArrowSchema *schema) {
    TW_TRY(twi_arrow_start_schema(schema, (const char *)node->name.at, node->name.size,
                                  node->format, node->depth > node->place_depth,
                                  node->child_count));
    for (size_t i = 0; i < TWI_LENGTH(node->extension) && node->extension[0].size > 0; i++) {
        const char *key = twi_parquet_extension_keys[i];
        TW_TRY(twi_arrow_add_metadata(schema, key, strlen(key), node->extension[i].at,
                                      node->extension[i].size));
    }
    const twi_parquet_node *child = node + 1;
    for (size_t i = 0; i < node->child_count; i++, child += child->size) {
        TW_TRY(describe_node(child, schema->children[i]));
    }
    return TW_OK;
}

static tw_status describe(void *user, struct ArrowSchema *schema) {
    const twi_parquet_file *file = &((const reader *)user)->file;
    TW_TRY(describe_node(file->schema.nodes.items, schema));
    for (size_t i = 0; i < file->pairs.count; i++) {
        const twi_parquet_pair *pair = &file->pairs.items[i];
        TW_TRY(twi_arrow_add_metadata(schema, pair->key.at, pair->key.size, pair->value.at,
                                      pair->value.size));
    }
    return TW_OK;
}

/* ---- Batches ---- */

/* Adds to a failure the name of the column that has this leaf. */
static tw_status in_column(tw_status status, const reader *r, size_t leaf) {
    if (status == TW_OK) {
        return TW_OK;
    }
    const twi_parquet_node *root = r->file.schema.nodes.items, *column = root + 1;
    while (column + column->size < root + root->size && column[column->size].leaf <= leaf) {
        column += column->size;
    }
    return twi_at(status, "column \"%.*s\"", (int)twi_min(column->name.size, LONGEST_QUOTED_NAME),
                  (const char *)column->name.at);
}

/* Leaves `rows_left` at 0 if no other row group has rows. */
static void start_group(reader *r) {
    for (; r->rows_left == 0 && r->next_group < r->file.group_rows.count; r->next_group++) {
        r->rows_left = r->file.group_rows.items[r->next_group];
        for (size_t i = 0; i < r->cursors.count; i++) {
            twi_parquet_start_chunk(&r->cursors.items[i],
                                    &r->file.chunks.items[r->next_group * r->cursors.count + i]);
        }
    }
}

static tw_status gather(reader *r, twi_parquet_account *batch, size_t *rows) {
    for (start_group(r); r->rows_left > 0 && *rows < BATCH_ROWS && batch->held < BATCH_BYTES;
         start_group(r)) {
        size_t step = twi_min(twi_min(*rows + FIRST_STEP, LONGEST_STEP), BATCH_ROWS - *rows);
        step = twi_min(step, r->rows_left);
        r->rows_left -= step;
        *rows += step;
        for (size_t i = 0; i < r->cursors.count; i++) {
            tw_status status =
                twi_parquet_gather(&r->cursors.items[i], step, r->rows_left == 0, batch);
            TW_TRY(in_column(status, r, i));
        }
    }
    return TW_OK;
}

static tw_status next(void *user, struct ArrowArray *array) {
    reader *r = user;
    twi_parquet_account batch = {.budget = &r->budget};
    size_t rows = 0;
    TW_TRY(gather(r, &batch, &rows));
    if (rows == 0) {
        return TW_OK;
    }
    const twi_parquet_node *root = r->file.schema.nodes.items, *column = root + 1;
    TW_TRY(twi_arrow_start_array(array, rows, root->child_count, 0, NULL));
    for (size_t i = 0; i < root->child_count; i++, column += column->size) {
        tw_status status =
            twi_parquet_make_array(column, r->cursors.items, rows, array->children[i]);
        TW_TRY(in_column(status, r, column->leaf));
    }
    for (size_t i = 0; i < r->cursors.count; i++) {
        twi_parquet_empty_gathered(&r->cursors.items[i].gathered);
    }
    twi_parquet_settle(&batch);
    return TW_OK;
}

/* ---- Opening ---- */

static void close_reader(void *user) {
    reader *r = user;
    for (size_t i = 0; i < r->cursors.count; i++) {
        twi_parquet_close_cursor(&r->cursors.items[i]);
    }
    TWI_ARRAY_FREE(NULL, &r->cursors);
    twi_parquet_free_file(&r->file);
    twi_free(NULL, r, sizeof *r);
}

static tw_status start(reader *r, const void *bytes, size_t size) {
    const twi_parquet_file *file = &r->file;
    TW_TRY(twi_parquet_read_footer(bytes, size, &r->file));
    TW_TRY(TWI_RESERVE(NULL, &r->cursors, file->schema.leaf_count));
    for (size_t i = 0; i < file->schema.nodes.count; i++) {
        const twi_parquet_node *node = &file->schema.nodes.items[i];
        if (twi_parquet_is_leaf(node)) {
            twi_parquet_open_cursor(&r->cursors.items[r->cursors.count++], node, &r->budget);
        }
    }
    /* All but text and compression is known from the footer, so most bombs are refused here. */
    const twi_parquet_stored_chunk *chunk = file->chunks.items;
    for (size_t group = 0; group < file->group_rows.count; group++) {
        uint64_t rows = file->group_rows.items[group];
        TW_TRY(twi_parquet_spend(&r->budget, rows, 1));
        for (size_t i = 0; i < r->cursors.count; i++, chunk++) {
            if (rows == 0 && chunk->value_count > 0) {
                return twi_parquet_damaged("a row group has values, but no rows");
            }
            TW_TRY(twi_parquet_spend(&r->budget, chunk->value_count,
                                     twi_parquet_value_cost(r->cursors.items[i].leaf)));
        }
    }
    return TW_OK;
}

tw_status twi_parquet_open_within(const void *bytes, size_t size, uint64_t most_expanded,
                                  uint64_t most_held, struct ArrowArrayStream *stream) {
    stream->release = NULL;
    reader *r = twi_alloc_zeroed(NULL, sizeof *r);
    if (!r) {
        return TW_NO_MEMORY;
    }
    r->budget = (twi_parquet_budget){.most_expanded = most_expanded, .most_held = most_held};
    tw_status status = start(r, bytes, size);
    if (status != TW_OK) {
        close_reader(r);
        return status;
    }
    return twi_arrow_start_stream(stream, (twi_arrow_producer){describe, next, close_reader, r});
}

tw_status twi_parquet_open(const void *bytes, size_t size, struct ArrowArrayStream *stream) {
    return twi_parquet_open_within(bytes, size, FREE_EXPANSION + (uint64_t)size * MOST_EXPANSION,
                                   MOST_HELD, stream);
}
