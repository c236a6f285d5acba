/* Writing one tick's rows. Each archetype has a table, and so has each sparse set, and each of
 * those gets a slice. A small one is packed with others, and a large one becomes a batch of its
 * own. */
#include "base/hash.h"
#include "ecs/storage/sparse.h"
#include "store/write/batch.h"
#include "store/write/journal.h"

enum {
    MOST_PACKED_BYTES = 256 << 10, /* of a slice that is packed because it compresses well */
    WORTH_SHARING = 8 << 10        /* unchanged bytes, which outweigh what a batch costs */
};

/* ---- Few rows ---- */

/* What a slice has to stay below to be packed; 0 if it has too many rows. A batch of its own costs
 * a kilobyte or two. Floats soon outweigh that, as they hardly compress, but integers and text do
 * not. */
static size_t most_small_bytes(const twi_new_slice *sl, size_t rows) {
    const twi_table *table = sl->table;
    size_t most = rows < table->backend->small_rows ? table->backend->small_bytes : 0;
    if (!table->backend->shares_blocks || rows >= TWI_PACK_ROWS || sl->before.rows == 0) {
        return most;
    }
    size_t unchanged = 0, common_rows = twi_min(sl->now.rows, sl->before.rows);
    for (twi_field_source s = {.column = TWI_ENTITY_ID}; twi_next_field(&table->layout, &s);) {
        const twi_table_column *column = &table->layout.schema.columns[s.column];
        if (column->kind == TW_F32 || column->kind == TW_F64) {
            return most;
        }
        if (common_rows > 0 && twi_has_same_chunks(sl, &s, 0, common_rows)) {
            unchanged += common_rows * twi_cell_size(column);
        }
    }
    return unchanged < WORTH_SHARING ? MOST_PACKED_BYTES : most;
}

/* Leaves the cells in the table writer's blob, unless they turn out too large. */
static tw_status make_journal_row(const twi_new_slice *sl, size_t most_bytes, bool *is_small) {
    twi_table_writer *writer = sl->writer;
    const twi_table *table = sl->table;
    twi_cells *cells = &writer->cells[0];
    twi_writer out = {.bytes = &writer->blob};
    writer->blob.size = 0;
    twi_field_source s = {.column = TWI_ENTITY_ID};
    do {
        twi_clear_cells(cells);
        tw_status status = twi_gather_rows(sl, &sl->now, &s, 0, sl->now.rows, cells);
        if (status == TW_OK) {
            status = twi_gather_departed(sl, &s, 0, writer->departed.count, cells);
        }
        *is_small = status == TW_OK && writer->blob.size + cells->items.size < most_bytes;
        if (!*is_small) {
            return status == TW_LIMIT ? TW_OK : status;
        }
        twi_put_cells(&out, &table->layout.schema.columns[s.column], cells);
    } while (twi_next_field(&table->layout, &s));
    twi_put_checksum(&out, cells->rows);
    return out.status;
}

static tw_status stage_journal_row(const twi_new_slice *sl, const twi_slice *row, size_t rows) {
    const tw_bytes *cells = &sl->writer->blob;
    twi_journal_row journal = {sl->job->recording->stored.info.id.text,
                               sl->job->run.text,
                               rows,
                               {cells->data, cells->size, false}};
    return twi_stage_small_slice(sl->writer, sl->table, row, &journal);
}

/* ---- Every table ---- */

static tw_status stage_slice(twi_table_writer *writer, const twi_tick_job *job, twi_table *table,
                             const tw_archetype *archetype) {
    twi_new_slice sl = {writer, job, table, twi_side_of(job->state, archetype),
                        .before = twi_side_of(job->recording->staged.full, table->before)};
    table->before = NULL;
    writer->departed.count = 0;
    if (!job->is_start) {
        TW_TRY(twi_find_departed(&sl));
    }
    size_t rows = sl.now.rows + writer->departed.count;
    if (rows == 0) {
        return TW_OK;
    }
    size_t most_bytes = most_small_bytes(&sl, rows);
    bool is_small = most_bytes > 0;
    if (is_small) {
        TW_TRY(make_journal_row(&sl, most_bytes, &is_small));
    }
    twi_slice row = {job->recording->stored.serial, job->tick, table->row.serial,
                     .rows = sl.now.rows};
    if (is_small) {
        return stage_journal_row(&sl, &row, rows);
    }
    TW_TRY(twi_stage_own_batch(&sl, rows, &row.batch));
    return twi_stage_slice(&writer->staged, &row, NULL);
}

static tw_status table_of(twi_table_writer *writer, const tw_stored_info *info,
                          const tw_archetype *archetype, twi_table **table) {
    size_t count = 0;
    const tw_type *const *types = tw_archetype_types(archetype, &count);
    uint64_t key = twi_mix(twi_hash_string(info->name_space), info->backend);
    for (size_t i = 0; i < count; i++) {
        key = twi_mix(key, types[i]->key);
    }
    twi_map_entry *entry = twi_map_insert(&writer->shortcuts, key | 1);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    *table = entry->pointer;
    if (!*table) {
        writer->blob.size = 0;
        TW_TRY(twi_describe_types(types, count, &writer->blob));
        TW_TRY(twi_find_table(writer, info->backend, info->name_space,
                              (const char *)writer->blob.data, table));
        entry->pointer = *table;
    }
    return TW_OK;
}

/* Appends those that have rows, and then the sparse sets that have. */
static tw_status list_archetypes(twi_table_writer *writer, const tw_world *world) {
    size_t count = 0;
    TW_TRY(tw_list_archetypes(world, NULL, NULL, 0, &count));
    TW_TRY(TWI_RESERVE(NULL, &writer->archetypes, count + 1));
    TW_TRY(tw_list_archetypes(world, NULL, writer->archetypes.items + writer->archetypes.count,
                              count, &count));
    writer->archetypes.count += count;
    TW_TRY(TWI_RESERVE(NULL, &writer->archetypes, twi_sparse_count(&world->state)));
    for (size_t i = 0; i < twi_sparse_count(&world->state); i++) {
        const tw_archetype *members = twi_sparse_in_order(&world->state, i)->rows;
        if (members->rows > 0) {
            writer->archetypes.items[writer->archetypes.count++] = members;
        }
    }
    return TW_OK;
}

tw_status twi_stage_rows(twi_table_writer *writer, const twi_tick_job *job) {
    const tw_stored_info *info = &job->recording->stored.info;
    const tw_world *before = job->recording->staged.full;
    writer->archetypes.count = 0;
    if (before) {
        TW_TRY(list_archetypes(writer, before));
    }
    size_t old_count = writer->archetypes.count;
    TW_TRY(list_archetypes(writer, job->state));
    const tw_archetype **archetypes = writer->archetypes.items;

    twi_table *table = NULL;
    for (size_t i = 0; i < writer->archetypes.count; i++) {
        TW_TRY(table_of(writer, info, archetypes[i], &table));
        if (i < old_count) {
            table->before = archetypes[i];
        } else {
            TW_TRY(stage_slice(writer, job, table, archetypes[i]));
        }
    }
    for (size_t i = 0; i < old_count; i++) { /* those that everyone has left */
        TW_TRY(table_of(writer, info, archetypes[i], &table));
        if (table->before) {
            TW_TRY(stage_slice(writer, job, table, NULL));
        }
    }
    return TW_OK;
}
