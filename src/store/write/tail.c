#include "store/write/tail.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"

enum {
    WRITE_SIZE = 1 << 20,
    NAMES_IN_PATH = 4 /* of a data file: its own, data/, its table's and its namespace's */
};

/* ---- Files ---- */

static twi_syncs *syncs_of(twi_table_writer *writer) {
    writer->syncs.anchor = &writer->store->lock;
    return &writer->syncs;
}

/* The path's last `count` names. */
static tw_status sync_names(twi_table_writer *writer, twi_path path, int count) {
    for (int i = 0; i < count; i++) {
        TW_TRY(twi_sync_name_soon(syncs_of(writer), path.text));
        *strrchr(path.text, '/') = '\0';
    }
    return TW_OK;
}

/* `more` files will follow before the commit. */
static tw_status close_files(twi_table_writer *writer, size_t more) {
    twi_expect_syncs(syncs_of(writer), writer->file_count + more);
    while (writer->file_count > 0) {
        twi_open_file *open = &writer->files[writer->file_count - 1];
        TW_TRY(twi_sync_soon(&writer->syncs, &open->file));
        TW_TRY(sync_names(writer, open->file.path, open->new_names));
        if (open->owner) {
            TW_TRY(twi_stage_length(&writer->staged, &open->owner->tail.row));
            open->owner->tail.open = NULL;
        }
        twi_file_close(&open->file);
        writer->file_count--;
    }
    return TW_OK;
}

static tw_status write_out(twi_table_writer *writer) {
    tw_bytes *out = &writer->out;
    if (out->size > 0) {
        const twi_tail *tail = &writer->out_table->tail;
        TW_TRY(
            twi_file_write(&tail->open->file, tail->row.length - out->size, out->data, out->size));
        out->size = 0;
    }
    return TW_OK;
}

tw_status twi_sync_tails(twi_table_writer *writer) {
    TW_TRY(write_out(writer));
    TW_TRY(close_files(writer, 0));
    return twi_finish_syncs(&writer->syncs);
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

/* One that has lost committed bytes is TW_CORRUPT. */
static tw_status open_tail(twi_table_writer *writer, const twi_table *table, twi_file *file) {
    const twi_tail *tail = &table->tail;
    TW_TRY(twi_end_doubt(writer));
    twi_path path;
    TW_TRY(twi_data_path(writer->store, &table->row, tail->row.data.name, &path));
    if (tail->new_names == 0) {
        TW_TRY(expect_length(writer, &tail->row));
    }
    return twi_file_open(file, &writer->store->disk, path.text,
                         tail->new_names > 0 ? TWI_OPEN_EMPTY : TWI_OPEN_WRITE);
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
    if (writer->file_count == TWI_FEW_FILES) {
        TW_TRY(close_files(writer, 1));
    }
    twi_open_file *open = &writer->files[writer->file_count];
    TW_TRY(open_tail(writer, table, &open->file));
    open->owner = table;
    open->new_names = tail->new_names;
    tail->new_names = 0;
    tail->open = open;
    writer->file_count++;
    return twi_touch_table(writer, table);
}

/* Tells whether their names may not be durable. Those of a table that never had a file may have
 * been made just before a crash. */
static tw_status make_table_folders(const twi_table_writer *writer, const twi_table *table,
                                    bool *are_new) {
    const tw_store *store = writer->store;
    twi_path folders[3];
    TW_TRY(twi_make_path(&folders[0], "%s/%s", store->folder.text, table->space));
    TW_TRY(twi_table_path(store, &table->row, &folders[1]));
    TW_TRY(twi_data_path(store, &table->row, "", &folders[2]));
    *are_new = table->next_number == 0;
    for (size_t i = 0; i < TWI_LENGTH(folders); i++) {
        bool is_new = false;
        TW_TRY(twi_ensure_folder(&store->disk, folders[i].text, &is_new));
        *are_new |= is_new;
    }
    return TW_OK;
}

tw_status twi_prepare_for_files(twi_table_writer *writer, const twi_table *table,
                                uint64_t *number) {
    twi_path folder;
    bool has_new_folders = false;
    *number = table->next_number;
    TW_TRY(make_table_folders(writer, table, &has_new_folders));
    TW_TRY(twi_data_path(writer->store, &table->row, "", &folder));
    folder.text[strlen(folder.text) - 1] = '\0';
    return sync_names(writer, folder, has_new_folders ? NAMES_IN_PATH - 1 : 0);
}

/* The name depends only on the catalog, so a file that a crash left behind is used again. */
void twi_name_data_file(const twi_table_writer *writer, const twi_table *table, uint64_t number,
                        twi_data_file *data) {
    data->number = number;
    snprintf(data->name, sizeof data->name, "%08" PRIu64 "-%s%s", number,
             writer->store->id.text + 24, table->backend->file_ending);
}

static tw_status start_tail(twi_table_writer *writer, twi_table *table) {
    bool has_new_folders = false;
    TW_TRY(write_out(writer));
    TW_TRY(twi_expect_in_place(writer->store));
    TW_TRY(make_table_folders(writer, table, &has_new_folders));
    twi_tail *tail = &table->tail;
    int64_t serial = ++writer->last_serial;
    *tail = (twi_tail){{.serial = serial, .origin = serial, .table = table->row},
                       .new_names = has_new_folders ? NAMES_IN_PATH : 1};
    twi_name_data_file(writer, table, table->next_number++, &tail->row.data);
    TW_TRY(turn_to(writer, table));
    TW_TRY(tw_bytes_append(&writer->out, table->backend->magic, strlen(table->backend->magic)));
    tail->row.length = writer->out.size;
    return twi_stage_file(&writer->staged, &tail->row);
}

tw_status twi_ensure_tail(twi_table_writer *writer, twi_table *table) {
    if (table->tail.row.serial) {
        tw_status status = turn_to(writer, table);
        if (status != TW_CORRUPT || expect_length(writer, &table->tail.row) != TW_CORRUPT) {
            return status;
        }
        TW_TRY(twi_abandon_tail(writer, table));
    }
    return start_tail(writer, table);
}

tw_status twi_begin_rewrite(twi_table_writer *writer, twi_table *table) {
    if (table->tail.row.serial) {
        return tw_fail(TW_BUSY, "table %s has rows that are not sealed", table->name);
    }
    TW_TRY(start_tail(writer, table));
    table->tail.is_rewrite = true;
    return TW_OK;
}

/* ---- Blocks and batches ---- */

/* Pads `out` up to the next block, and gives that block's offset. */
static tw_status begin_block(twi_table_writer *writer, twi_table *table, uint64_t *offset) {
    TW_TRY(turn_to(writer, table));
    writer->last_start = writer->out.size;
    *offset = twi_round_up(table->tail.row.length, table->backend->alignment);
    return twi_append_copies(&writer->out, 0, *offset - table->tail.row.length);
}

tw_status twi_append_encoded(twi_table_writer *writer, twi_table *table, const tw_bytes *bytes,
                             twi_file_block *block) {
    TW_TRY(begin_block(writer, table, &block->offset));
    TW_TRY(tw_bytes_append(&writer->out, bytes->data, bytes->size));
    table->tail.row.length = block->offset + bytes->size;
    return TW_OK;
}

tw_status twi_read_tail(twi_table_writer *writer, twi_table *table, const twi_file_block *block,
                        tw_bytes *bytes) {
    TW_TRY(turn_to(writer, table));
    TW_TRY(write_out(writer));
    return twi_read_part(&table->tail.open->file, block->offset, block->size, bytes);
}

tw_status twi_append_block(twi_table_writer *writer, twi_table *table, size_t column,
                           const twi_values *values, twi_file_block *block) {
    *block = (twi_file_block){.rows = values->rows};
    TW_TRY(begin_block(writer, table, &block->offset));
    size_t start = writer->out.size;
    twi_writer out = {.bytes = &writer->out};
    tw_status status = table->backend->encode(table->scratch, &table->layout.schema.columns[column],
                                              values, &out, block->detail);
    if (status != TW_OK) {
        writer->out.size = writer->last_start; /* so that fewer rows can be tried */
        return status;
    }
    TW_TRY(out.status);
    block->size = writer->out.size - start;
    block->checksum = twi_hash(writer->out.data + start, block->size);
    table->tail.row.length = block->offset + block->size;
    return TW_OK;
}

void twi_take_back_block(twi_table_writer *writer) {
    writer->out_table->tail.row.length -= writer->out.size - writer->last_start;
    writer->out.size = writer->last_start;
}

static tw_status make_batch_row(twi_table_writer *writer, twi_table *table, twi_batch_row *row) {
    TW_TRY(twi_put_index(&writer->index, &writer->blob));
    row->index = (twi_reader){writer->blob.data, writer->blob.size, false};
    table->tail.row.blocks += writer->index.blocks.count;
    if (table->tail.is_rewrite) {
        return twi_add_to_contents(&table->contents, &row->batch, &writer->index);
    }
    return TW_OK;
}

tw_status twi_stage_batch(twi_table_writer *writer, twi_table *table, const twi_file_batch *batch,
                          bool packed, int64_t *serial) {
    *serial = ++writer->last_serial;
    twi_batch_row row = {.serial = *serial, .batch = *batch};
    TW_TRY(make_batch_row(writer, table, &row));
    return twi_stage_batch_row(&writer->staged, table->tail.row.serial, &row, packed);
}

tw_status twi_stage_moved_batch(twi_table_writer *writer, twi_table *table,
                                const twi_file_batch *batch, int64_t serial) {
    twi_batch_row row = {.serial = serial, .batch = *batch};
    TW_TRY(make_batch_row(writer, table, &row));
    return twi_stage_batch_move(&writer->staged, table->tail.row.serial, &row);
}

/* ---- Footers ---- */

static tw_status load_contents(twi_db *db, void *user) {
    twi_table *table = user;
    return twi_load_contents(db, table->tail.row.serial, table->layout.schema.column_count,
                             &table->contents);
}

/* The footer also cuts off whatever a crash left past the committed length. */
static tw_status make_and_write_footer(twi_table_writer *writer, twi_table *table) {
    twi_tail *tail = &table->tail;
    if (!tail->is_rewrite) {
        TW_TRY(twi_catalog_read(writer->store, load_contents, table));
    }
    writer->blob.size = writer->structs.size = 0;
    TW_TRY(twi_make_footer(&table->contents, table->backend, &table->layout.schema, &tail->row,
                           &writer->structs, &writer->blob));
    TW_TRY(turn_to(writer, table));
    TW_TRY(write_out(writer));
    return twi_write_ending(&tail->open->file, tail->row.length, &writer->structs);
}

tw_status twi_write_footer(twi_table_writer *writer, twi_table *table) {
    tw_status status = make_and_write_footer(writer, table);
    twi_free_contents(&table->contents);
    return status;
}

tw_status twi_seal_tail(twi_table_writer *writer, twi_table *table) {
    if (table->tail.is_rewrite) {
        TW_TRY(twi_write_footer(writer, table));
    }
    TW_TRY(twi_stage_length(&writer->staged, &table->tail.row));
    TW_TRY(twi_stage_seal(&writer->staged, &table->tail.row));
    table->tail.open->owner = NULL;
    table->tail = (twi_tail){0};
    return TW_OK;
}
