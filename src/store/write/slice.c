#include "store/write/slice.h"

#include <stdlib.h>

enum { MOST_SORTED = 8192 };

twi_slice_side twi_side_of(const tw_world *world, const tw_archetype *archetype) {
    if (!archetype) {
        return (twi_slice_side){0};
    }
    size_t count = 0;
    return (twi_slice_side){world, archetype, tw_archetype_types(archetype, &count),
                            tw_archetype_rows(archetype), tw_archetype_chunk_rows(archetype)};
}

bool twi_next_field(const twi_table_layout *layout, twi_field_source *s) {
    s->field += s->column != TWI_ENTITY_ID;
    s->column = twi_next_data_column(s->column);
    while (s->type < layout->type_count && s->field == layout->types[s->type]->field_count) {
        s->type++;
        s->field = 0;
    }
    return s->type < layout->type_count;
}

/* NULL for a stable type, which has no chunks. */
static const void *chunk_of(const twi_slice_side *in, const twi_field_source *s, size_t chunk) {
    return s->column == TWI_ENTITY_ID ? tw_archetype_entities(in->archetype, chunk)
                                      : tw_archetype_values(in->archetype, s->type, chunk);
}

static tw_status gather_in_chunk(const twi_new_slice *sl, const twi_slice_side *in,
                                 const twi_field_source *s, size_t row, size_t count,
                                 twi_cells *cells) {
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

tw_status twi_gather_rows(const twi_new_slice *sl, const twi_slice_side *in,
                          const twi_field_source *s, size_t row, size_t count, twi_cells *cells) {
    for (size_t end = row + count; row < end; row += count) {
        count = twi_min(end - row, in->chunk_rows - row % in->chunk_rows);
        TW_TRY(gather_in_chunk(sl, in, s, row, count, cells));
    }
    return TW_OK;
}

tw_status twi_gather_departed(const twi_new_slice *sl, const twi_field_source *s, size_t first,
                              size_t count, twi_cells *cells) {
    const twi_departure *left = sl->writer->departed.items;
    for (size_t i = first, run; i < first + count; i += run) {
        for (run = 1; i + run < first + count && left[i + run].row == left[i].row + run;) {
            run++;
        }
        TW_TRY(twi_gather_rows(sl, &sl->before, s, left[i].row, run, cells));
    }
    return TW_OK;
}

static bool is_still_there(const twi_new_slice *sl, tw_entity entity) {
    const twi_slice_side *now = &sl->now;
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

tw_status twi_find_departed(const twi_new_slice *sl) {
    const twi_slice_side *now = &sl->now, *before = &sl->before;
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
    if (found > 1 && found <= MOST_SORTED) {
        qsort(sl->writer->departed.items, found, sizeof(twi_departure), compare_ids);
    }
    return TW_OK;
}

bool twi_has_same_chunks(const twi_new_slice *sl, const twi_field_source *s, size_t first,
                         size_t count) {
    size_t chunk_rows = sl->now.chunk_rows;
    bool same = chunk_rows == sl->before.chunk_rows;
    for (size_t row = first; same && row < first + count; row += chunk_rows) {
        const void *chunk = chunk_of(&sl->now, s, row / chunk_rows);
        same = chunk && chunk == chunk_of(&sl->before, s, row / chunk_rows);
    }
    return same;
}
