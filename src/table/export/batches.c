#include "table/export/batches.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/interrupt.h"
#include "ecs/storage/sparse.h"

enum {
    BATCH_ROWS = 1 << 17,
    BATCH_BYTES = 4 << 20,
    VARIABLE_ROWS = 16 /* taken at a time when their size cannot be foreseen */
};

/* ---- Finding the columns ---- */

static tw_status learn_type(twi_batches *batches, const tw_type *type) {
    twi_map_entry *entry = twi_map_insert(&batches->learnt, type->key | 1);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    if (entry->number++ > 0) {
        return TW_OK;
    }
    TW_TRY(tw_check_interrupt());
    return twi_report_learn_type(&batches->columns, type);
}

static tw_status learn_sparse_types(twi_batches *batches) {
    const twi_picker *picker = &batches->picker;
    const twi_state *state = &picker->world->state;
    for (size_t i = 0; i < twi_sparse_count(state); i++) {
        const twi_sparse_set *set = twi_sparse_in_order(state, i);
        if (!twi_map_find(&batches->learnt, set->type->key | 1) &&
            twi_holds_any(state, set, (const void *)picker->entities.data,
                          picker->entities.size / sizeof(tw_entity))) {
            TW_TRY(learn_type(batches, set->type));
        }
        TW_TRY(tw_check_interrupt());
    }
    return TW_OK;
}

static tw_status learn_from_tick(twi_batches *batches) {
    const tw_archetype *previous = NULL;
    twi_picked picked;
    for (size_t run = 0; twi_picker_take(&batches->picker, SIZE_MAX, &picked); run++) {
        TW_TRY(twi_check_interrupt_at(run));
        size_t count = 0;
        const tw_type *const *types = tw_archetype_types(picked.archetype, &count);
        for (size_t i = 0; picked.archetype != previous && i < count; i++) {
            TW_TRY(learn_type(batches, types[i]));
        }
        previous = picked.archetype;
    }
    batches->picker.taken = 0;
    return learn_sparse_types(batches);
}

static tw_status learn_from_range(twi_batches *batches) {
    twi_picker *picker = &batches->picker;
    for (int64_t tick = picker->first; tick <= picker->range.to;) {
        TW_TRY(twi_picker_visit(picker, tick, false));
        TW_TRY(learn_from_tick(batches));
        TW_TRY(twi_next_in_range(&picker->range, &tick));
    }
    /* What was asked for has columns even if nothing matches. */
    for (size_t i = 0; i < picker->term_count; i++) {
        if (picker->terms[i].match == TW_ALL) {
            TW_TRY(learn_type(batches, tw_find_type(picker->newest, picker->terms[i].component)));
        }
    }
    return TW_OK;
}

/* Starts a trace at the entity's first tick. */
static tw_status skip_to_entity(twi_picker *picker) {
    for (int64_t tick = picker->first; tick <= picker->range.to;) {
        TW_TRY(twi_picker_visit(picker, tick, false));
        if (tw_alive(picker->world, picker->only)) {
            picker->first = tick;
            return TW_OK;
        }
        TW_TRY(twi_next_in_range(&picker->range, &tick));
    }
    return tw_fail(TW_NOT_FOUND, "no entity %" PRIu64 " in ticks %" PRId64 " to %" PRId64,
                   picker->only, picker->range.from, picker->range.to);
}

static tw_status narrow_to_chosen(twi_batches *batches) {
    tw_bytes list = {0};
    twi_writer out = {.bytes = &list};
    for (size_t i = 0; i < batches->columns.count; i++) {
        const twi_report_column *column = &batches->columns.items[i];
        char name[TWI_COLUMN_NAME];
        twi_column_name(column->component, column->field, name);
        twi_print(&out, "%s,", name);
    }
    tw_status status = out.status;
    if (status == TW_OK) {
        status = twi_picker_narrow(&batches->picker, (const char *)list.data);
    }
    tw_bytes_free(&list);
    return status;
}

static tw_status start(twi_batches *batches, tw_source *source, const tw_selection *selection,
                       bool fixed) {
    batches->sorted = !selection->unsorted;
    batches->unstarted = true;
    TW_TRY(twi_picker_open(&batches->picker, source, selection));
    TW_TRY(twi_report_start_columns(&batches->columns));

    bool chosen = false;
    char name[TWI_COLUMN_NAME + 1];
    for (const char *list = selection->columns; twi_next_listed_name(&list, name, sizeof name);) {
        TW_TRY(twi_report_choose(&batches->columns, batches->picker.newest, name));
        chosen = true;
    }
    TW_TRY(twi_picker_narrow(&batches->picker, "")); /* looking ahead needs no values */
    if (selection->entity) {
        TW_TRY(skip_to_entity(&batches->picker));
    }
    batches->learning = !chosen && !fixed;
    if (!chosen && fixed) {
        TW_TRY(learn_from_range(batches));
    }
    return chosen ? narrow_to_chosen(batches) : twi_picker_narrow(&batches->picker, NULL);
}

tw_status twi_batches_open(tw_source *source, const tw_selection *selection, bool fixed,
                           twi_batches **opened) {
    twi_batches *batches = twi_alloc_zeroed(NULL, sizeof *batches);
    if (!batches) {
        tw_source_release(source);
        return TW_NO_MEMORY;
    }
    tw_status status = start(batches, source, selection ? selection : &(tw_selection){0}, fixed);
    if (status != TW_OK) {
        twi_batches_close(batches);
        return status;
    }
    *opened = batches;
    return TW_OK;
}

void twi_batches_close(twi_batches *batches) {
    twi_picker_close(&batches->picker);
    twi_report_free_columns(&batches->columns);
    twi_map_free(&batches->learnt);
    twi_map_free(&batches->placed);
    TWI_ARRAY_FREE(NULL, &batches->places);
    twi_free(NULL, batches, sizeof *batches);
}

/* ---- Filling them ---- */

static twi_report_place locate(const tw_world *world, const twi_report_column *column,
                               const tw_archetype *archetype) {
    const tw_type *type = tw_find_type(world, column->component);
    if (type && type->storage == TW_SPARSE && strcmp(type->name, column->component) == 0) {
        return (twi_report_place){type, tw_find_field(type, column->field), 0};
    }
    size_t count = 0;
    const tw_type *const *types = tw_archetype_types(archetype, &count);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(types[i]->name, column->component) == 0) {
            return (twi_report_place){types[i], tw_find_field(types[i], column->field), i};
        }
    }
    return (twi_report_place){0};
}

static tw_status find_places(twi_batches *batches, const tw_archetype *archetype,
                             const twi_report_place **places) {
    twi_map_entry *entry = twi_map_find(&batches->placed, (uintptr_t)archetype);
    if (!entry) {
        TW_TRY(tw_check_interrupt());
        TW_TRY(TWI_RESERVE(NULL, &batches->places, batches->columns.count));
        entry = twi_map_insert(&batches->placed, (uintptr_t)archetype);
        if (!entry) {
            return TW_NO_MEMORY;
        }
        entry->number = batches->places.count;
        for (size_t i = 0; i < batches->columns.count; i++) {
            batches->places.items[batches->places.count++] =
                locate(batches->picker.world, &batches->columns.items[i], archetype);
        }
    }
    *places = batches->places.items + entry->number;
    return TW_OK;
}

/* For a stable or a sparse type, whose values do not lie by row. */
static tw_status put_by_handle(const tw_world *world, twi_report_column *column,
                               const twi_report_place *place, tw_entity entity) {
    const tw_type *type = place->type;
    if (twi_report_is_tag(column)) {
        return twi_report_put_copies(column, &(bool){tw_has_key(world, entity, type->key)}, 1);
    }
    const void *value = place->field ? tw_get_key(world, entity, type->key) : NULL;
    return value ? twi_report_put_field(column, type, place->field, value, 1)
                 : twi_report_put_nulls(column, 1);
}

static tw_status put_column(const tw_world *world, twi_report_column *column,
                            const twi_report_place *place, const twi_picked *picked) {
    const tw_type *type = place->type;
    if (type && type->storage != TW_CHUNKED) {
        for (size_t i = 0; i < picked->count; i++) {
            TW_TRY(put_by_handle(world, column, place, picked->entities[i]));
        }
        return TW_OK;
    }
    if (twi_report_is_tag(column)) {
        return twi_report_put_copies(column, &(bool){type != NULL}, picked->count);
    }
    if (!place->field) {
        return twi_report_put_nulls(column, picked->count);
    }
    size_t chunk_rows = tw_archetype_chunk_rows(picked->archetype);
    const char *values =
        tw_archetype_values(picked->archetype, place->type_index, picked->first_row / chunk_rows);
    return twi_report_put_field(column, type, place->field,
                                values + picked->first_row % chunk_rows * type->size,
                                picked->count);
}

static tw_status put_rows(twi_batches *batches, const twi_picked *picked) {
    const twi_report_place *places = NULL;
    TW_TRY(find_places(batches, picked->archetype, &places));
    twi_report_column *columns = batches->columns.items;
    TW_TRY(twi_report_put_copies(&columns[TWI_REPORT_TICK], &batches->picker.tick, picked->count));
    TW_TRY(tw_bytes_append(&columns[TWI_REPORT_ENTITY].items, picked->entities,
                           picked->count * sizeof(tw_entity)));
    for (size_t i = TWI_REPORT_FIRST_FIELD; i < batches->columns.count; i++) {
        TW_TRY(put_column(batches->picker.world, &columns[i], &places[i], picked));
    }
    batches->rows += picked->count;
    return TW_OK;
}

static size_t batch_bytes(const twi_batches *batches) {
    size_t size = 0;
    for (size_t i = 0; i < batches->columns.count; i++) {
        size += batches->columns.items[i].items.size + batches->columns.items[i].offsets.size;
    }
    return size;
}

static size_t rows_at_a_time(const twi_batches *batches) {
    size_t width = 1;
    size_t most = BATCH_ROWS;
    for (size_t i = 0; i < batches->columns.count; i++) {
        width += twi_report_width(&batches->columns.items[i]);
        most = twi_report_has_offsets(&batches->columns.items[i]) ? VARIABLE_ROWS : most;
    }
    return twi_min(most, BATCH_BYTES / 4 / width + 1);
}

/* Takes from the tick at hand until it has no more, or the batch is full. */
static tw_status put_tick(twi_batches *batches, bool *full) {
    size_t step = rows_at_a_time(batches);
    twi_picked picked;
    while (!*full &&
           twi_picker_take(&batches->picker, twi_min(step, BATCH_ROWS - batches->rows), &picked)) {
        TW_TRY(put_rows(batches, &picked));
        *full = batches->rows == BATCH_ROWS || batch_bytes(batches) >= BATCH_BYTES;
    }
    return TW_OK;
}

static tw_status clear_batch(twi_batches *batches) {
    batches->rows = 0;
    for (size_t i = 0; i < batches->columns.count; i++) {
        TW_TRY(twi_report_clear(&batches->columns.items[i]));
    }
    return TW_OK;
}

static tw_status visit_tick(twi_batches *batches, int64_t tick) {
    twi_picker *picker = &batches->picker;
    batches->unstarted = false;
    twi_map_clear(&batches->placed);
    batches->places.count = 0;
    TW_TRY(twi_picker_visit(picker, tick, batches->sorted));
    if (batches->learning) {
        TW_TRY(learn_from_tick(batches));
        TW_TRY(clear_batch(batches));
    }
    return TW_OK;
}

tw_status twi_batches_next(twi_batches *batches) {
    TW_TRY(tw_check_interrupt());
    TW_TRY(clear_batch(batches));
    if (batches->unstarted) {
        TW_TRY(visit_tick(batches, batches->picker.first));
    }
    for (bool full = false;;) {
        TW_TRY(put_tick(batches, &full));
        if (full || (batches->learning && batches->rows > 0)) {
            return TW_OK;
        }
        int64_t next = batches->picker.tick;
        TW_TRY(twi_next_in_range(&batches->picker.range, &next));
        if (next > batches->picker.range.to) {
            return TW_OK;
        }
        TW_TRY(visit_tick(batches, next));
    }
}
