/* Writing one tick's rows. Each archetype has a table, and so has each sparse set. Its rows at one
 * tick are a slice of that table: its entities in order, and then an inactive row for each entity
 * that has left it since the last tick with rows.
 *
 * A small slice is packed with others: see journal.h. A large one becomes a batch
 * in the table's data file, with each column cut into blocks of TW_CHUNK_ROWS. If the format allows
 * it, a block that is the same as in the tick before is not written again: the new batch names the
 * old bytes. */
#include <stdlib.h>

#include "base/hash.h"
#include "ecs/storage/sparse.h"
#include "store/write/journal.h"
#include "store/write/recording.h"

enum {
    GLANCE_ROWS = 8,
    MOST_PACKED_BYTES = 256 << 10, /* of a slice that is packed because it compresses well */
    WORTH_SHARING = 8 << 10        /* unchanged bytes, which outweigh what a batch costs */
};

/* An archetype or a sparse set in a snapshot; it has no rows if the snapshot has no such one. */
typedef struct side {
    const tw_world *world;
    const tw_archetype *archetype;
    const tw_type *const *types;
    size_t rows;
    size_t chunk_rows;
} side;

/* Where a table's blocks were in one tick. */
typedef struct tick_blocks {
    int64_t origin;
    int64_t tick;
    twi_index index;
} tick_blocks;

typedef struct slice {
    twi_table_writer *writer;
    const twi_tick_job *job;
    twi_table *table;
    side now;
    side before;
    const twi_index *shared; /* the blocks of `before`; empty if they cannot be shared */
} slice;

/* A column of entity ids or of a field, and where its values are found. */
typedef struct source {
    size_t column;
    size_t type;
    uint32_t field;
} source;

static const source entity_source = {.column = TWI_ENTITY_ID};

static side side_of(const tw_world *world, const tw_archetype *archetype) {
    if (!archetype) {
        return (side){0};
    }
    size_t count = 0;
    return (side){world, archetype, tw_archetype_types(archetype, &count),
                  tw_archetype_rows(archetype), tw_archetype_chunk_rows(archetype)};
}

/* Moves to the next field; false after the last. */
static bool next_source(const twi_table_layout *layout, source *s) {
    s->field += s->column != TWI_ENTITY_ID;
    s->column = twi_next_data_column(s->column);
    while (s->type < layout->type_count && s->field == layout->types[s->type]->field_count) {
        s->type++;
        s->field = 0;
    }
    return s->type < layout->type_count;
}

/* NULL for a stable type, which has no chunks. */
static const void *chunk_of(const side *in, const source *s, size_t chunk) {
    return s->column == TWI_ENTITY_ID ? tw_archetype_entities(in->archetype, chunk)
                                      : tw_archetype_values(in->archetype, s->type, chunk);
}

static tw_status gather_in_chunk(const slice *sl, const side *in, const source *s, size_t row,
                                 size_t count, twi_cells *cells) {
    const char *values = chunk_of(in, s, row / in->chunk_rows);
    if (s->column == TWI_ENTITY_ID) {
        cells->rows += count;
        return tw_bytes_append(&cells->items, values + row % in->chunk_rows * sizeof(tw_entity),
                               count * sizeof(tw_entity));
    }
    const tw_type *type = in->types[s->type];
    if (values) {
        values += row % in->chunk_rows * type->size;
    } else {
        sl->writer->structs.size = 0;
        twi_writer copy = {.bytes = &sl->writer->structs};
        uint8_t *space = twi_put_space(&copy, count * type->size);
        TW_TRY(copy.status);
        TW_TRY(tw_read_rows(in->world, in->archetype, s->type, row, count, space));
        values = (const char *)space;
    }
    return twi_gather_cells(cells, &sl->table->layout.schema.columns[s->column], type,
                            &type->fields[s->field], values, count);
}

static tw_status gather(const slice *sl, const side *in, const source *s, size_t row, size_t count,
                        twi_cells *cells) {
    for (size_t end = row + count; row < end; row += count) {
        count = twi_min(end - row, in->chunk_rows - row % in->chunk_rows);
        TW_TRY(gather_in_chunk(sl, in, s, row, count, cells));
    }
    return TW_OK;
}

static tw_status gather_departed(const slice *sl, const source *s, size_t first, size_t count,
                                 twi_cells *cells) {
    const twi_departure *left = sl->writer->departed.items;
    for (size_t i = first, run; i < first + count; i += run) {
        for (run = 1; i + run < first + count && left[i + run].row == left[i].row + run;) {
            run++;
        }
        TW_TRY(gather(sl, &sl->before, s, left[i].row, run, cells));
    }
    return TW_OK;
}

static bool is_still_there(const slice *sl, tw_entity entity) {
    const side *now = &sl->now;
    if (now->rows == 0) {
        return false;
    }
    return sl->table->layout.is_sparse
               ? tw_has_key(now->world, entity, now->types[0]->key)
               : tw_archetype_of(now->world, entity, NULL) == now->archetype;
}

static int compare_ids(const void *a, const void *b) {
    uint32_t x = ((const twi_departure *)a)->id, y = ((const twi_departure *)b)->id;
    return (x > y) - (x < y);
}

/* In order of id, in which they compress better, unless they are too many to sort quickly. */
static tw_status find_departed(const slice *sl) {
    const side *now = &sl->now, *before = &sl->before;
    bool aligned = now->rows > 0 && now->chunk_rows == before->chunk_rows;
    for (size_t first = 0; first < before->rows; first += before->chunk_rows) {
        size_t chunk = first / before->chunk_rows;
        const tw_entity *was = tw_archetype_entities(before->archetype, chunk);
        const tw_entity *is = aligned ? tw_archetype_entities(now->archetype, chunk) : NULL;
        size_t count = is == was ? 0 : twi_min(before->chunk_rows, before->rows - first);
        TW_TRY(TWI_RESERVE(NULL, &sl->writer->departed, count));
        for (size_t i = 0; i < count; i++) {
            bool stayed =
                (is && first + i < now->rows && is[i] == was[i]) || is_still_there(sl, was[i]);
            if (!stayed) {
                sl->writer->departed.items[sl->writer->departed.count++] =
                    (twi_departure){(uint32_t)was[i], (uint32_t)(first + i)};
            }
        }
    }
    size_t found = sl->writer->departed.count;
    if (found > 1 && found < TWI_PACK_ROWS) {
        qsort(sl->writer->departed.items, found, sizeof(twi_departure), compare_ids);
    }
    return TW_OK;
}

static bool has_same_chunks(const slice *sl, const source *s, size_t first, size_t count) {
    size_t chunk_rows = sl->now.chunk_rows;
    bool same = chunk_rows == sl->before.chunk_rows;
    for (size_t row = first; same && row < first + count; row += chunk_rows) {
        const void *chunk = chunk_of(&sl->now, s, row / chunk_rows);
        same = chunk && chunk == chunk_of(&sl->before, s, row / chunk_rows);
    }
    return same;
}

/* ---- Few rows ---- */

/* What a slice has to stay below to be packed; 0 if it has too many rows. A batch of its own costs
 * a kilobyte or two. Floats soon outweigh that, as they hardly compress, but integers and text do
 * not. */
static size_t most_small_bytes(const slice *sl, size_t rows) {
    const twi_table *table = sl->table;
    size_t most = rows < table->backend->small_rows ? table->backend->small_bytes : 0;
    if (!table->backend->shares_blocks || rows >= TWI_PACK_ROWS || sl->before.rows == 0) {
        return most;
    }
    size_t unchanged = 0, common_rows = twi_min(sl->now.rows, sl->before.rows);
    for (source s = entity_source; next_source(&table->layout, &s);) {
        const twi_table_column *column = &table->layout.schema.columns[s.column];
        if (column->kind == TW_F32 || column->kind == TW_F64) {
            return most;
        }
        if (common_rows > 0 && has_same_chunks(sl, &s, 0, common_rows)) {
            unchanged += common_rows * twi_cell_size(column);
        }
    }
    return unchanged < WORTH_SHARING ? MOST_PACKED_BYTES : most;
}

/* Leaves the cells in the table writer's blob, unless they turn out too large. */
static tw_status make_journal_row(const slice *sl, size_t most_bytes, bool *is_small) {
    twi_table_writer *writer = sl->writer;
    const twi_table *table = sl->table;
    twi_cells *cells = &writer->cells[0];
    twi_writer out = {.bytes = &writer->blob};
    writer->blob.size = 0;
    source s = entity_source;
    do {
        twi_clear_cells(cells);
        tw_status status = gather(sl, &sl->now, &s, 0, sl->now.rows, cells);
        if (status == TW_OK) {
            status = gather_departed(sl, &s, 0, writer->departed.count, cells);
        }
        *is_small = status == TW_OK && writer->blob.size + cells->items.size < most_bytes;
        if (!*is_small) {
            return status == TW_LIMIT ? TW_OK : status;
        }
        twi_put_cells(&out, &table->layout.schema.columns[s.column], cells);
    } while (next_source(&table->layout, &s));
    twi_put_checksum(&out, cells->rows);
    return out.status;
}

static tw_status stage_journal_row(const slice *sl, const twi_slice *row, size_t rows) {
    const tw_bytes *cells = &sl->writer->blob;
    twi_journal_row journal = {sl->job->recording->stored.info.id.text,
                               sl->job->run.text,
                               rows,
                               {cells->data, cells->size, false}};
    return twi_stage_small_slice(sl->writer, sl->table, row, &journal);
}

/* ---- Many rows ---- */

static bool is_twin(const twi_file_block *a, const twi_file_block *b) {
    return a && a->checksum == b->checksum && a->size == b->size && a->rows == b->rows &&
           memcmp(a->detail, b->detail, sizeof a->detail) == 0;
}

static tw_status add_constant(const slice *sl, size_t column, const void *item, size_t size,
                              size_t rows) {
    if (rows == 0) {
        return TW_OK;
    }
    twi_values values = {.rows = rows,
                         .items = item,
                         .offsets = column < TWI_ENTITY_ID ? (uint32_t[]){0, (uint32_t)size} : NULL,
                         .constant = true,
                         .alone = rows == sl->now.rows + sl->writer->departed.count};
    const twi_file_block *earlier = twi_block_at(sl->shared, column, 0);
    if (column == TWI_IS_ACTIVE && *(const bool *)item && earlier && earlier->rows == rows) {
        return twi_add_block(&sl->writer->index, earlier);
    }
    twi_file_block block;
    TW_TRY(twi_append_block(sl->writer, sl->table, column, &values, &block));
    if (is_twin(earlier, &block)) {
        twi_take_back_block(sl->writer);
        block = *earlier;
    }
    return twi_add_block(&sl->writer->index, &block);
}

static tw_status append_cells(const slice *sl, const source *s, twi_file_block *block) {
    twi_values values = twi_view_cells(&sl->writer->cells[0]);
    values.alone = values.rows == sl->now.rows + sl->writer->departed.count;
    return twi_append_block(sl->writer, sl->table, s->column, &values, block);
}

static tw_status compare_cells(const slice *sl, const source *s, size_t first, size_t count,
                               bool *are_same) {
    twi_cells *cells = sl->writer->cells;
    twi_clear_cells(&cells[0]);
    twi_clear_cells(&cells[1]);
    TW_TRY(gather(sl, &sl->now, s, first, count, &cells[0]));
    TW_TRY(gather(sl, &sl->before, s, first, count, &cells[1]));
    *are_same = twi_same_cells(&cells[0], &cells[1]);
    return TW_OK;
}

/* A chunk is also copied when only another field of its component changes. A field that does change
 * mostly shows that at once. */
static tw_status check_unchanged(const slice *sl, const source *s, size_t first, size_t count,
                                 bool *is_unchanged) {
    *is_unchanged = has_same_chunks(sl, s, first, count);
    if (*is_unchanged) {
        return TW_OK;
    }
    TW_TRY(compare_cells(sl, s, first, twi_min(count, GLANCE_ROWS), is_unchanged));
    return *is_unchanged ? compare_cells(sl, s, first, count, is_unchanged) : TW_OK;
}

static tw_status add_active_block(const slice *sl, const source *s, size_t first) {
    twi_table_writer *writer = sl->writer;
    size_t count = twi_min(TW_CHUNK_ROWS, sl->now.rows - first);
    const twi_file_block *earlier = twi_block_at(sl->shared, s->column, first / TW_CHUNK_ROWS);
    bool is_unchanged = false;
    if (earlier && first < sl->before.rows && earlier->rows == count &&
        count == twi_min(TW_CHUNK_ROWS, sl->before.rows - first)) {
        TW_TRY(check_unchanged(sl, s, first, count, &is_unchanged));
    }
    if (is_unchanged) {
        return twi_add_block(&writer->index, earlier);
    }
    twi_file_block block;
    twi_clear_cells(&writer->cells[0]);
    TW_TRY(gather(sl, &sl->now, s, first, count, &writer->cells[0]));
    TW_TRY(append_cells(sl, s, &block));
    return twi_add_block(&writer->index, &block);
}

/* Rows that left from several blocks may be too much for one, but each alone has fitted before. */
static tw_status add_departed_blocks(const slice *sl, const source *s, size_t first, size_t count) {
    twi_cells *cells = &sl->writer->cells[0];
    for (size_t end = first + count; first < end;) {
        twi_file_block block;
        twi_clear_cells(cells);
        tw_status status = gather_departed(sl, s, first, twi_min(count, end - first), cells);
        status = status == TW_OK ? append_cells(sl, s, &block) : status;
        if (status == TW_LIMIT && count > 1) {
            count /= 2;
            continue;
        }
        TW_TRY(status);
        TW_TRY(twi_add_block(&sl->writer->index, &block));
        first += count;
    }
    return TW_OK;
}

static tw_status add_data_column(const slice *sl, const source *s) {
    twi_table_writer *writer = sl->writer;
    for (size_t first = 0; first < sl->now.rows; first += TW_CHUNK_ROWS) {
        TW_TRY(add_active_block(sl, s, first));
    }
    for (size_t first = 0; first < writer->departed.count; first += TW_CHUNK_ROWS) {
        size_t count = twi_min(TW_CHUNK_ROWS, writer->departed.count - first);
        TW_TRY(add_departed_blocks(sl, s, first, count));
    }
    return twi_end_column(&writer->index);
}

static tw_status add_columns(const slice *sl, size_t rows) {
    twi_index *index = &sl->writer->index;
    source s = entity_source;
    TW_TRY(twi_start_index(index));
    const char *ids[] = {sl->job->recording->stored.info.id.text, sl->job->run.text};
    for (size_t column = TWI_WORLD_ID; column <= TWI_RUN_ID; column++) {
        TW_TRY(add_constant(sl, column, ids[column], strlen(ids[column]), rows));
        TW_TRY(twi_end_column(index));
    }
    TW_TRY(add_data_column(sl, &s));
    TW_TRY(add_constant(sl, TWI_TICK, &sl->job->tick, sizeof(int64_t), rows));
    TW_TRY(twi_end_column(index));
    TW_TRY(add_constant(sl, TWI_IS_ACTIVE, &(bool){true}, 1, sl->now.rows));
    TW_TRY(add_constant(sl, TWI_IS_ACTIVE, &(bool){false}, 1, rows - sl->now.rows));
    TW_TRY(twi_end_column(index));
    while (next_source(&sl->table->layout, &s)) {
        TW_TRY(add_data_column(sl, &s));
    }
    return TW_OK;
}

static tw_status load_earlier_blocks(const slice *sl, tick_blocks *blocks) {
    twi_query query = {0};
    twi_slice_source found;
    TW_TRY(twi_begin_read(sl->writer->store, &query.db));
    if (twi_next_source(&query, sl->job->recording->staged.full_world, blocks->tick,
                        sl->table->row.serial, 0, &found) &&
        found.is_own_batch &&
        twi_take_index(found.index, sl->table->layout.schema.column_count, &blocks->index) ==
            TW_OK) {
        blocks->origin = found.origin;
    }
    return twi_end_read(sl->writer->store, query.db, twi_end_query(&query));
}

/* After a resume, and at a fork's start, the blocks of the tick before come from the catalog. */
static tw_status find_earlier_blocks(const slice *sl, tick_blocks **found) {
    twi_map_entry *entry =
        twi_map_insert(&sl->job->recording->known_blocks, (uint64_t)sl->table->row.serial);
    if (entry && !entry->pointer) {
        entry->pointer = twi_alloc_zeroed(NULL, sizeof(tick_blocks));
    }
    tick_blocks *m = *found = entry ? entry->pointer : NULL;
    if (!m) {
        return TW_NO_MEMORY;
    }
    if (sl->before.rows == 0) {
        m->origin = 0;
    } else if (m->origin == 0 || m->tick != tw_tick(sl->before.world) - 1) {
        m->origin = 0;
        m->tick = tw_tick(sl->before.world) - 1;
        TW_TRY(load_earlier_blocks(sl, m));
    }
    return TW_OK;
}

void twi_forget_blocks(twi_map *known_blocks) {
    for (size_t i = 0; i < known_blocks->capacity; i++) {
        tick_blocks *m = known_blocks->entries[i].key ? known_blocks->entries[i].pointer : NULL;
        if (m) {
            twi_free_index(&m->index);
            twi_free(NULL, m, sizeof *m);
        }
    }
    twi_map_free(known_blocks);
}

static tw_status stage_batch(slice *sl, size_t rows, int64_t *serial) {
    static const twi_index nothing;
    twi_table_writer *writer = sl->writer;
    twi_tail *tail = &sl->table->tail;
    TW_TRY(twi_ensure_tail(writer, sl->table));
    tick_blocks *m = NULL;
    if (sl->table->backend->shares_blocks) {
        TW_TRY(find_earlier_blocks(sl, &m));
    }
    sl->shared = m && m->origin == tail->row.origin ? &m->index : &nothing;
    TW_TRY(add_columns(sl, rows));
    twi_file_batch batch = {.rows = rows, .first_tick = sl->job->tick, .last_tick = sl->job->tick};
    TW_TRY(twi_stage_batch(writer, sl->table, &batch, false, serial));
    if (m) {
        ++*(sl->shared == &nothing ? &tail->whole_batches : &tail->shared_batches);
        twi_index spare = m->index;
        *m = (tick_blocks){tail->row.origin, sl->job->tick, writer->index};
        writer->index = spare;
    }
    return TW_OK;
}

/* ---- Every table ---- */

static tw_status stage_slice(twi_table_writer *writer, const twi_tick_job *job, twi_table *table,
                             const tw_archetype *archetype) {
    slice sl = {writer, job, table, side_of(job->state, archetype),
                .before = side_of(job->recording->staged.full, table->before)};
    table->before = NULL;
    writer->departed.count = 0;
    if (!job->is_start) {
        TW_TRY(find_departed(&sl));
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
    TW_TRY(stage_batch(&sl, rows, &row.batch));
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
