#include "store/write/table_writer.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"

enum {
    WRITE_SIZE = 1 << 20,
    SMALL_FILE = 2 << 20, /* a sealed file below both is carried on under a new name */
    FEW_BLOCKS = 20000
};

static void free_table(twi_table *table) {
    if (table) {
        twi_free_layout(&table->layout);
        tw_bytes_free(&table->line);
        twi_free(NULL, table, sizeof *table);
    }
}

void twi_reset_table_writer(twi_table_writer *writer) {
    for (size_t i = 0; i < writer->file_count; i++) {
        twi_file_close(&writer->files[i]);
    }
    for (size_t i = 0; i < writer->tables.capacity; i++) {
        free_table(writer->tables.entries[i].key ? writer->tables.entries[i].pointer : NULL);
    }
    twi_free_scratch(writer->scratch);
    twi_map_free(&writer->tables);
    twi_map_free(&writer->shortcuts);
    tw_bytes_free(&writer->staged);
    tw_bytes_free(&writer->out);
    tw_bytes_free(&writer->blob);
    tw_bytes_free(&writer->structs);
    twi_free_cells(&writer->cells[0]);
    twi_free_cells(&writer->cells[1]);
    twi_free_index(&writer->index);
    TWI_ARRAY_FREE(NULL, &writer->touched);
    TWI_ARRAY_FREE(NULL, &writer->archetypes);
    TWI_ARRAY_FREE(NULL, &writer->departed);
    *writer = (twi_table_writer){
        .store = writer->store, .epoch = writer->epoch + 1, .in_doubt = writer->in_doubt};
}

/* ---- Tables ---- */

/* Leaves `last` all zero if the table has no file. */
static tw_status load_last_file(twi_db *db, const twi_table *table, twi_file_row *last) {
    twi_query query = {.db = db};
    *last = (twi_file_row){0};
    twi_next_file(&query, TWI_LAST_FILE, table->row.serial, last);
    last->table = table->row;
    return twi_end_query(&query);
}

static tw_status names_collide(const twi_table *table, const char *line) {
    return tw_fail(TW_CORRUPT, "table %s/%s cannot hold both %s and %s", table->space, table->name,
                   table->row.layout, line);
}

static tw_status load_table(twi_table_writer *writer, twi_db *db, twi_table *table) {
    int64_t last_serial = 0;
    TW_TRY(twi_last_serial(db, &last_serial));
    writer->last_serial = last_serial > writer->last_serial ? last_serial : writer->last_serial;

    twi_query query = {.db = db};
    twi_table_row found = table->row;
    if (twi_next_table_named(&query, &found) && strcmp(found.layout, table->row.layout) != 0) {
        query.status = names_collide(table, found.layout);
    }
    TW_TRY(twi_end_query(&query));
    table->row.serial = found.serial;
    twi_file_row last;
    TW_TRY(load_last_file(db, table, &last));
    if (last.is_open) {
        table->tail.row = last;
    }
    return twi_measure_journal(db, found.serial, &table->journal_rows, &table->journal_bytes);
}

static tw_status make_table(twi_table_writer *writer, twi_table *table, tw_backend backend,
                            const char *space, const char *line) {
    table->backend = twi_backend_of(backend);
    if (!table->backend) {
        return tw_fail(TW_CORRUPT, "the catalog names an unknown back end");
    }
    table->scratch = &writer->scratch[backend];
    snprintf(table->space, sizeof table->space, "%s", space);
    TW_TRY(tw_bytes_append(&table->line, line, strlen(line) + 1));
    TW_TRY(twi_parse_layout(line, &table->layout));
    twi_name_table(line, &table->layout, table->name);
    table->row = (twi_table_row){0, backend, table->space, table->name,
                                 .layout = (const char *)table->line.data};
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(writer->store, &db));
    TW_TRY(twi_end_read(writer->store, db, load_table(writer, db, table)));
    if (table->row.serial) {
        return TW_OK;
    }
    tw_id uuid;
    tw_make_id(&uuid);
    table->row.serial = ++writer->last_serial;
    twi_table_row row = table->row;
    row.uuid = uuid.text;
    return twi_stage_table(&writer->staged, &row);
}

tw_status twi_find_table(twi_table_writer *writer, tw_backend backend, const char *space,
                         const char *line, twi_table **table) {
    uint64_t key = twi_mix(twi_mix(twi_hash_string(line), twi_hash_string(space)), backend) | 1;
    twi_map_entry *entry = twi_map_insert(&writer->tables, key);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    if (entry->pointer) {
        *table = entry->pointer;
        bool same = strcmp(line, (*table)->row.layout) == 0;
        return same ? TW_OK : names_collide(*table, line);
    }
    *table = entry->pointer = twi_alloc_zeroed(NULL, sizeof **table);
    return *table ? make_table(writer, *table, backend, space, line) : TW_NO_MEMORY;
}

tw_status twi_touch_table(twi_table_writer *writer, twi_table *table) {
    if (!table->touched) {
        TW_TRY(TWI_RESERVE(NULL, &writer->touched, 1));
        writer->touched.items[writer->touched.count++] = table;
        table->touched = true;
    }
    return TW_OK;
}

/* ---- Tails ---- */

static tw_status sync_files(twi_table_writer *writer) {
    while (writer->file_count > 0) {
        twi_file *file = &writer->files[writer->file_count - 1];
        twi_tail *tail = &writer->file_owners[writer->file_count - 1]->tail;
        TW_TRY(twi_file_sync(file));
        if (tail->is_new) {
            TW_TRY(twi_sync_name(file->disk, file->path.text));
        }
        TW_TRY(twi_stage_length(&writer->staged, &tail->row));
        twi_file_close(file);
        tail->is_new = false;
        tail->open = NULL;
        writer->file_count--;
    }
    return TW_OK;
}

static tw_status write_out(twi_table_writer *writer) {
    tw_bytes *out = &writer->out;
    if (out->size > 0) {
        const twi_tail *tail = &writer->out_table->tail;
        TW_TRY(twi_file_write(tail->open, tail->row.length - out->size, out->data, out->size));
        out->size = 0;
    }
    return TW_OK;
}

/* TW_CORRUPT if the file is missing, or shorter than the catalog says. */
static tw_status expect_length(const twi_table_writer *writer, const twi_file_row *row) {
    twi_path path;
    twi_file file = {0};
    uint64_t size = 0;
    TW_TRY(twi_data_path(writer->store, &row->table, row->data.name, &path));
    tw_status status = twi_file_open(&file, &writer->store->disk, path.text, TWI_OPEN_READ);
    status = status == TW_OK ? twi_file_size(&file, &size) : status;
    twi_file_close(&file);
    if (status == TW_NOT_FOUND || (status == TW_OK && size < row->length)) {
        TW_TRY(twi_expect_in_place(writer->store));
        return tw_fail(TW_CORRUPT, "%s is missing or cut short", path.text);
    }
    return status;
}

tw_status twi_open_tail(twi_table_writer *writer, const twi_table *table, twi_file *file) {
    const twi_tail *tail = &table->tail;
    if (writer->in_doubt) { /* that commit names bytes which are about to be overwritten */
        TW_TRY(twi_void_failed_commit(writer->store));
        writer->in_doubt = false;
    }
    twi_path path;
    TW_TRY(twi_data_path(writer->store, &table->row, tail->row.data.name, &path));
    if (!tail->is_new) {
        TW_TRY(expect_length(writer, &tail->row));
    }
    return twi_file_open(file, &writer->store->disk, path.text,
                         tail->is_new ? TWI_OPEN_EMPTY : TWI_OPEN_WRITE);
}

tw_status twi_abandon_tail(twi_table_writer *writer, twi_table *table) {
    int64_t serial = table->tail.row.serial;
    table->tail = (twi_tail){0};
    return twi_stage_abandoned(&writer->staged, serial);
}

/* Points `out` at the table's tail, and opens it. */
static tw_status turn_to(twi_table_writer *writer, twi_table *table) {
    if (writer->out_table != table || writer->out.size >= WRITE_SIZE) {
        TW_TRY(write_out(writer));
        writer->out_table = table;
    }
    twi_tail *tail = &table->tail;
    if (tail->open) {
        return TW_OK;
    }
    if (writer->file_count == TWI_OPEN_FILES) {
        TW_TRY(sync_files(writer));
    }
    TW_TRY(twi_open_tail(writer, table, &writer->files[writer->file_count]));
    tail->open = &writer->files[writer->file_count];
    writer->file_owners[writer->file_count++] = table;
    return twi_touch_table(writer, table);
}

/* Checks the file's blocks, as they lie in `out`. One that lies behind is shared, and has been
 * seen. */
static tw_status check_copy(twi_table_writer *writer, const twi_table *table, int64_t file) {
    const tw_bytes *bytes = &writer->out;
    twi_index index = {0};
    twi_query batches = {0};
    twi_batch_row batch;
    TW_TRY(twi_begin_read(writer->store, &batches.db));
    for (uint64_t checked = 0; twi_next_batch(&batches, file, &batch);) {
        batches.status = twi_take_index(batch.index, table->layout.schema.column_count, &index);
        for (size_t i = 0; batches.status == TW_OK && i < index.blocks.count; i++) {
            const twi_file_block *block = &index.blocks.items[i];
            if (block->offset >= checked) {
                bool sound = block->offset <= bytes->size &&
                             block->size <= bytes->size - block->offset &&
                             twi_hash(bytes->data + block->offset, block->size) == block->checksum;
                batches.status = sound ? TW_OK : TW_CORRUPT;
                checked = block->offset + block->size;
            }
        }
    }
    twi_free_index(&index);
    return twi_end_read(writer->store, batches.db, twi_end_query(&batches));
}

/* Copies a sealed file, less its footer, to the new tail. A damaged one is left alone: new ticks
 * must not share its blocks, and a backup can then still take its place. */
static bool copy_forward(twi_table_writer *writer, const twi_table *table,
                         const twi_file_row *last) {
    twi_path path;
    twi_file file = {0};
    bool copied = twi_data_path(writer->store, &table->row, last->data.name, &path) == TW_OK &&
                  twi_file_open(&file, &writer->store->disk, path.text, TWI_OPEN_READ) == TW_OK &&
                  twi_read_part(&file, 0, last->length, &writer->out) == TW_OK &&
                  check_copy(writer, table, last->serial) == TW_OK;
    twi_file_close(&file);
    writer->out.size = copied ? last->length : 0;
    return copied;
}

static tw_status make_table_folders(const twi_table_writer *writer, const twi_table *table) {
    const tw_store *store = writer->store;
    twi_path folders[3];
    TW_TRY(twi_make_path(&folders[0], "%s/%s", store->folder.text, table->space));
    TW_TRY(twi_table_path(store, &table->row, &folders[1]));
    TW_TRY(twi_data_path(store, &table->row, "", &folders[2]));
    for (size_t i = 0; i < TWI_LENGTH(folders); i++) {
        TW_TRY(twi_make_folder(&store->disk, folders[i].text));
    }
    return TW_OK;
}

tw_status twi_prepare_for_files(twi_table_writer *writer, const twi_table *table,
                                uint64_t *number) {
    twi_file_row last;
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(writer->store, &db));
    TW_TRY(twi_end_read(writer->store, db, load_last_file(db, table, &last)));
    *number = last.serial ? last.data.number + 1 : 0;
    return make_table_folders(writer, table);
}

/* The name depends only on the catalog, so a file that a crash left behind is used again. */
void twi_name_data_file(const twi_table_writer *writer, const twi_table *table, uint64_t number,
                        twi_data_file *data) {
    data->number = number;
    snprintf(data->name, sizeof data->name, "%08" PRIu64 "-%s%s", number,
             writer->store->id.text + 24, table->backend->file_ending);
}

tw_status twi_ensure_tail(twi_table_writer *writer, twi_table *table) {
    twi_tail *tail = &table->tail;
    if (tail->row.serial) {
        tw_status status = turn_to(writer, table);
        if (status != TW_CORRUPT || expect_length(writer, &tail->row) != TW_CORRUPT) {
            return status;
        }
        TW_TRY(twi_abandon_tail(writer, table));
    }
    TW_TRY(write_out(writer));
    twi_file_row last;
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(writer->store, &db));
    TW_TRY(twi_end_read(writer->store, db, load_last_file(db, table, &last)));
    if (!last.serial || expect_length(writer, &last) == TW_CORRUPT) {
        TW_TRY(make_table_folders(writer, table));
    }
    *tail = (twi_tail){{.serial = ++writer->last_serial, .table = table->row}, .is_new = true};
    twi_name_data_file(writer, table, last.serial ? last.data.number + 1 : 0, &tail->row.data);
    TW_TRY(turn_to(writer, table));

    bool is_copy = last.data.size > 0 && last.length < SMALL_FILE && last.blocks < FEW_BLOCKS &&
                   copy_forward(writer, table, &last);
    if (is_copy) {
        tail->row.origin = last.origin;
        tail->row.blocks = last.blocks;
    } else {
        tail->row.origin = tail->row.serial;
        TW_TRY(tw_bytes_append(&writer->out, table->backend->magic, strlen(table->backend->magic)));
    }
    tail->row.length = writer->out.size;
    return twi_stage_file(&writer->staged, &tail->row, is_copy ? last.serial : 0);
}

tw_status twi_append_block(twi_table_writer *writer, twi_table *table, size_t column,
                           const twi_values *values, twi_file_block *block) {
    TW_TRY(turn_to(writer, table));
    twi_tail *tail = &table->tail;
    twi_writer out = {.bytes = &writer->out};
    writer->last_start = writer->out.size;
    *block = (twi_file_block){.offset = twi_round_up(tail->row.length, table->backend->alignment),
                              .rows = values->rows};
    size_t padding = block->offset - tail->row.length, start = writer->out.size + padding;
    uint8_t *zeros = twi_put_space(&out, padding);
    TW_TRY(out.status);
    memset(zeros, 0, padding);
    tw_status status = table->backend->encode(table->scratch, &table->layout.schema.columns[column],
                                              values, &out, block->detail);
    if (status != TW_OK) {
        writer->out.size = writer->last_start; /* so that fewer rows can be tried */
        return status;
    }
    TW_TRY(out.status);
    block->size = writer->out.size - start;
    block->checksum = twi_hash(writer->out.data + start, block->size);
    tail->row.length = block->offset + block->size;
    return TW_OK;
}

void twi_take_back_block(twi_table_writer *writer) {
    writer->out_table->tail.row.length -= writer->out.size - writer->last_start;
    writer->out.size = writer->last_start;
}

tw_status twi_stage_batch(twi_table_writer *writer, twi_table *table, const twi_file_batch *batch,
                          bool packed, int64_t *serial) {
    TW_TRY(twi_put_index(&writer->index, &writer->blob));
    table->tail.row.blocks += writer->index.blocks.count;
    *serial = ++writer->last_serial;
    twi_batch_row row = {*serial, *batch, {writer->blob.data, writer->blob.size, false}};
    return twi_stage_batch_row(&writer->staged, table->tail.row.serial, &row, packed);
}

/* ---- Committing ---- */

tw_status twi_commit(twi_table_writer *writer, twi_transaction *also, void *user) {
    TW_TRY(write_out(writer));
    TW_TRY(sync_files(writer));
    if (writer->staged.size == 0 && !also) {
        return TW_OK;
    }
    writer->in_doubt = true;
    TW_TRY(twi_commit_staged(writer->store, &writer->staged, also, user));
    writer->in_doubt = false;
    writer->staged.size = 0;
    if (writer->staged.capacity > (size_t)16 * WRITE_SIZE) {
        tw_bytes_free(&writer->staged);
    }
    return TW_OK;
}
