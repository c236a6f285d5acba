#include "store/write/batch.h"

#include "store/write/tail.h"

enum { GLANCE_ROWS = 8 };

/* Where a table's blocks were in one tick. */
typedef struct tick_blocks {
    int64_t origin;
    int64_t tick;
    twi_index index;
} tick_blocks;

static bool is_twin(const twi_file_block *a, const twi_file_block *b) {
    return a && a->checksum == b->checksum && a->size == b->size && a->rows == b->rows &&
           memcmp(a->detail, b->detail, sizeof a->detail) == 0;
}

static tw_status add_constant(const twi_new_slice *sl, size_t column, const void *item, size_t size,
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

static tw_status append_cells(const twi_new_slice *sl, const twi_field_source *s,
                              twi_file_block *block) {
    twi_values values = twi_view_cells(&sl->writer->cells[0]);
    values.alone = values.rows == sl->now.rows + sl->writer->departed.count;
    return twi_append_block(sl->writer, sl->table, s->column, &values, block);
}

static tw_status compare_cells(const twi_new_slice *sl, const twi_field_source *s, size_t first,
                               size_t count, bool *are_same) {
    twi_cells *cells = sl->writer->cells;
    twi_clear_cells(&cells[0]);
    twi_clear_cells(&cells[1]);
    TW_TRY(twi_gather_rows(sl, &sl->now, s, first, count, &cells[0]));
    TW_TRY(twi_gather_rows(sl, &sl->before, s, first, count, &cells[1]));
    *are_same = twi_same_cells(&cells[0], &cells[1]);
    return TW_OK;
}

/* A chunk is also copied when only another field of its component changes. A field that does change
 * mostly shows that at once. */
static tw_status check_unchanged(const twi_new_slice *sl, const twi_field_source *s, size_t first,
                                 size_t count, bool *is_unchanged) {
    *is_unchanged = twi_has_same_chunks(sl, s, first, count);
    if (*is_unchanged) {
        return TW_OK;
    }
    TW_TRY(compare_cells(sl, s, first, twi_min(count, GLANCE_ROWS), is_unchanged));
    return *is_unchanged ? compare_cells(sl, s, first, count, is_unchanged) : TW_OK;
}

static tw_status add_active_block(const twi_new_slice *sl, const twi_field_source *s,
                                  size_t first) {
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
    TW_TRY(twi_gather_rows(sl, &sl->now, s, first, count, &writer->cells[0]));
    TW_TRY(append_cells(sl, s, &block));
    return twi_add_block(&writer->index, &block);
}

/* Rows that left from several blocks may be too much for one, but each alone has fitted before. */
static tw_status add_departed_blocks(const twi_new_slice *sl, const twi_field_source *s,
                                     size_t first, size_t count) {
    twi_cells *cells = &sl->writer->cells[0];
    for (size_t end = first + count; first < end;) {
        twi_file_block block;
        twi_clear_cells(cells);
        tw_status status = twi_gather_departed(sl, s, first, twi_min(count, end - first), cells);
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

static tw_status add_data_column(const twi_new_slice *sl, const twi_field_source *s) {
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

static tw_status add_columns(const twi_new_slice *sl, size_t rows) {
    twi_index *index = &sl->writer->index;
    twi_field_source s = {.column = TWI_ENTITY_ID};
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
    while (twi_next_field(&sl->table->layout, &s)) {
        TW_TRY(add_data_column(sl, &s));
    }
    return TW_OK;
}

static tw_status load_earlier_blocks(const twi_new_slice *sl, tick_blocks *blocks) {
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
static tw_status find_earlier_blocks(const twi_new_slice *sl, tick_blocks **found) {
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

tw_status twi_stage_own_batch(twi_new_slice *sl, size_t rows, int64_t *serial) {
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
