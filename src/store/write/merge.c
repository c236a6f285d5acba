#include "store/write/merge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "store/catalog/versions.h"

enum {
    FEWEST_MERGED = 8,
    SMALL_FILE = 8 << 20, /* a file is small if it is below both */
    FEW_BLOCKS = TWI_MANY_BLOCKS / 5
};

/* ---- Blocks ---- */

static tw_status read_block(const twi_file *file, const twi_file_block *block, tw_bytes *bytes) {
    TW_TRY(twi_read_part(file, block->offset, block->size, bytes));
    if (twi_hash(bytes->data, bytes->size) != block->checksum) {
        return tw_fail(TW_CORRUPT, "%s is damaged near byte %" PRIu64, file->path.text,
                       block->offset);
    }
    return TW_OK;
}

/* Never 0. */
static uint64_t key_of(twi_file_block block) {
    return twi_hash(&block, sizeof block) | 1;
}

tw_status twi_copy_block(twi_block_copier *copier, const twi_file *from, twi_file_block *block) {
    twi_table_writer *writer = copier->writer;
    TW_TRY(read_block(from, block, &copier->bytes));
    if (!copier->table->backend->shares_blocks) {
        return twi_append_encoded(writer, copier->table, &copier->bytes, block);
    }
    block->offset = 0;
    twi_map_entry *twin = twi_map_insert(&copier->offsets, key_of(*block));
    if (!twin) {
        return TW_NO_MEMORY;
    }
    if (twin->number > 0) {
        block->offset = twin->number - 1;
        TW_TRY(twi_read_tail(writer, copier->table, block, &copier->earlier));
        if (memcmp(copier->earlier.data, copier->bytes.data, block->size) == 0) {
            return TW_OK;
        }
    }
    TW_TRY(twi_append_encoded(writer, copier->table, &copier->bytes, block));
    twin->number = block->offset + 1;
    return TW_OK;
}

void twi_free_block_copier(twi_block_copier *copier) {
    twi_map_free(&copier->offsets);
    tw_bytes_free(&copier->bytes);
    tw_bytes_free(&copier->earlier);
}

/* ---- Files ---- */

/* Goes through the blocks of files, each once, to copy them or only to check them. */
typedef struct walk {
    twi_block_copier copier;
    bool only_checks;
    const twi_file_row *row;
    twi_file file;
    twi_map seen; /* where the file's blocks went */
} walk;

static tw_status walk_block(walk *w, twi_file_block *block) {
    twi_map_entry *seen = twi_map_insert(&w->seen, key_of(*block));
    if (!seen) {
        return TW_NO_MEMORY;
    }
    if (seen->number == 0) {
        if (w->only_checks) {
            TW_TRY(read_block(&w->file, block, &w->copier.bytes));
        } else {
            TW_TRY(twi_copy_block(&w->copier, &w->file, block));
        }
        seen->number = block->offset + 1;
    }
    block->offset = seen->number - 1;
    return TW_OK;
}

static tw_status walk_batch(walk *w, const twi_batch_row *row) {
    twi_table_writer *writer = w->copier.writer;
    twi_table *table = w->copier.table;
    TW_TRY(twi_take_index(row->index, table->layout.schema.column_count, &writer->index));
    for (size_t i = 0; i < writer->index.blocks.count; i++) {
        TW_TRY(walk_block(w, &writer->index.blocks.items[i]));
    }
    return w->only_checks ? TW_OK : twi_stage_moved_batch(writer, table, &row->batch, row->serial);
}

static tw_status walk_batches(twi_db *db, void *user) {
    walk *w = user;
    uint64_t rows = 0;
    twi_query batches = {.db = db};
    for (twi_batch_row row; twi_next_batch(&batches, w->row->serial, &row);) {
        batches.status = walk_batch(w, &row);
        rows += row.batch.rows;
    }
    TW_TRY(twi_end_query(&batches));
    if (rows != w->row->data.rows) {
        return tw_fail(TW_CORRUPT, "the catalog has lost batches of %s", w->file.path.text);
    }
    return TW_OK;
}

static tw_status walk_file(walk *w, const twi_file_row *row) {
    tw_store *store = w->copier.writer->store;
    twi_path path;
    TW_TRY(twi_data_path(store, &w->copier.table->row, row->data.name, &path));
    TW_TRY(twi_open_stored(&w->file, &store->disk, path.text));
    w->row = row;
    tw_status status = twi_catalog_read(store, walk_batches, w);
    twi_file_close(&w->file);
    twi_map_free(&w->seen);
    return status;
}

tw_status twi_merge_files(twi_table_writer *writer, twi_table *table, const twi_file_row *files,
                          size_t count) {
    TW_TRY(twi_stage_version(&writer->staged, table->row.serial, TWI_REPLACE));
    TW_TRY(twi_begin_rewrite(writer, table));
    walk w = {.copier = {.writer = writer, .table = table}};
    tw_status status = TW_OK;
    for (size_t i = 0; status == TW_OK && i < count; i++) {
        status = walk_file(&w, &files[i]);
        if (status == TW_OK) {
            status = twi_stage_retired(&writer->staged, files[i].serial);
        }
    }
    twi_free_block_copier(&w.copier);
    TW_TRY(status);
    return twi_seal_tail(writer, table);
}

/* ---- Which ---- */

typedef struct choice {
    const twi_table *table;
    TWI_ARRAY(twi_file_row) files; /* the newest first */
} choice;

/* A file joins only if the later ones are together about as long, so that no row is copied more
 * than a few times. */
static tw_status choose_files(twi_db *db, void *user) {
    choice *c = user;
    uint64_t length = 0, blocks = 0;
    twi_query query = {.db = db};
    twi_file_row row;
    while (twi_next_file(&query, TWI_NEWEST_FILES, c->table->row.serial, &row) &&
           row.length < SMALL_FILE && row.blocks < FEW_BLOCKS &&
           (length == 0 || row.length <= 2 * length) && length + row.length < TWI_LARGE_FILE &&
           blocks + row.blocks < TWI_MANY_BLOCKS &&
           (query.status = TWI_RESERVE(NULL, &c->files, 1)) == TW_OK) {
        c->files.items[c->files.count++] = row;
        length += row.length;
        blocks += row.blocks;
    }
    return twi_end_query(&query);
}

/* A damaged file is left alone, so that a backup can still take its place. */
static tw_status keep_sound_files(twi_table_writer *writer, twi_table *table, choice *c) {
    walk w = {.copier = {.writer = writer, .table = table}, .only_checks = true};
    tw_status status = TW_OK;
    size_t sound = 0;
    while (sound < c->files.count && (status = walk_file(&w, &c->files.items[sound])) == TW_OK) {
        sound++;
    }
    c->files.count = sound;
    twi_free_block_copier(&w.copier);
    return status == TW_CORRUPT ? TW_OK : status;
}

static int compare_numbers(const void *a, const void *b) {
    return twi_compare_u64(&((const twi_file_row *)a)->data.number,
                           &((const twi_file_row *)b)->data.number);
}

tw_status twi_merge_last_files(twi_table_writer *writer, twi_table *table) {
    choice c = {.table = table};
    tw_status status = twi_catalog_read(writer->store, choose_files, &c);
    if (status == TW_OK && c.files.count >= FEWEST_MERGED) {
        status = keep_sound_files(writer, table, &c);
    }
    if (status == TW_OK && c.files.count >= FEWEST_MERGED) {
        qsort(c.files.items, c.files.count, sizeof *c.files.items, compare_numbers);
        status = twi_merge_files(writer, table, c.files.items, c.files.count);
    }
    TWI_ARRAY_FREE(NULL, &c.files);
    return status;
}
