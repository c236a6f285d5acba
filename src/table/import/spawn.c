/* The end of an import: its batches become entities.
 *
 * An export's entity fields hold the handles of the world that it came from. They are changed to
 * those that the same rows get here, which a rehearsal on a fork tells in advance. */
#include "expr/cells/layers.h"
#include "table/import/batches.h"
#include "tickwood/interrupt.h"

typedef struct spawning {
    tw_import *import;
    tw_world *world;
    tw_entity *entities; /* room for one batch */
    tw_value *arrays;    /* room for every part */
    tw_entity *spawned;  /* where the caller wants the next handle, or NULL */
    twi_map handles;     /* from a row's source id to its new handle */
} spawning;

/* ---- References ---- */

static tw_status map_batch(spawning *work, tw_world *rehearsal, const twi_import_batch *batch) {
    const tw_entity *ids = twi_batch_ids(work->import, batch);
    TW_TRY(tw_check_interrupt());
    TW_TRY(tw_spawn_copies(rehearsal, batch->count, work->entities, NULL, 0));
    for (size_t row = 0; row < batch->count; row++) {
        if (!ids[row]) {
            continue;
        }
        twi_map_entry *known = twi_map_insert(&work->handles, ids[row]);
        if (!known) {
            return twi_no_memory();
        }
        if (known->number && work->import->has_mapped_ids) {
            return tw_fail(TW_INVALID,
                           "two rows have %llu in the column that is mapped to entity_id; import "
                           "a row for each entity, such as those of one step",
                           (unsigned long long)ids[row]);
        }
        if (known->number) {
            return tw_fail(TW_INVALID,
                           "two rows have the entity_id %llu; use %s to leave "
                           "entity fields as they are",
                           (unsigned long long)ids[row],
                           TWI_WORDING(work->import, "--ignore entity_id", "ignore=\"entity_id\""));
        }
        known->number = work->entities[row];
    }
    return TW_OK;
}

/* A handle that is not in the file stays only if it is alive here: else it might come to life. */
static void translate(spawning *work, tw_entity *references, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const twi_map_entry *known =
            references[i] ? twi_map_find(&work->handles, references[i]) : NULL;
        if (known) {
            references[i] = known->number;
        } else if (references[i] && !tw_alive(work->world, references[i])) {
            references[i] = 0;
            work->import->cleared_references++;
        } else if (references[i]) {
            work->import->kept_references++;
        }
    }
}

static tw_status translate_field(spawning *work, const tw_field *field, void *value) {
    void *place = (uint8_t *)value + field->offset;
    if (field->form != TW_LIST) {
        translate(work, place, twi_max(field->length, 1));
        return TW_OK;
    }
    size_t count;
    const tw_entity *items = tw_list_items(place, TW_ENTITY, &count);
    tw_bytes *copy = &work->import->scratch;
    copy->size = 0;
    TW_TRY(tw_bytes_append(copy, items, count * sizeof *items));
    translate(work, (tw_entity *)(void *)copy->data, count);
    return tw_make_list(work->import->world, TW_ENTITY, copy->data, count, place);
}

static tw_status translate_batch(spawning *work, const twi_import_batch *batch) {
    const tw_import *import = work->import;
    TW_TRY(tw_check_interrupt());
    for (size_t i = 0; i < import->columns.count; i++) {
        const twi_import_column *column = &import->columns.items[i];
        for (size_t row = 0; twi_holds_references(column) && row < batch->count; row++) {
            void *value = twi_batch_value(batch, &import->parts.items[column->part], row);
            TW_TRY(translate_field(work, column->field, value));
        }
    }
    return TW_OK;
}

static tw_status translate_references(spawning *work) {
    const tw_import *import = work->import;
    bool has_references = false;
    for (size_t i = 0; i < import->columns.count; i++) {
        has_references |= twi_holds_references(&import->columns.items[i]);
    }
    if (!has_references || !import->has_ids) {
        return TW_OK;
    }
    tw_world *rehearsal = NULL;
    tw_status status = tw_fork(work->world, NULL, &rehearsal);
    for (size_t i = 0; status == TW_OK && i < import->batches.count; i++) {
        status = map_batch(work, rehearsal, &import->batches.items[i]);
    }
    tw_destroy(&rehearsal);
    for (size_t i = 0; status == TW_OK && i < import->batches.count; i++) {
        status = translate_batch(work, &import->batches.items[i]);
    }
    return status;
}

/* ---- Spawning ---- */

/* Spawns the rows from `first` that have the same components, and says how many. */
static tw_status spawn_run(spawning *work, const twi_import_batch *batch, size_t first,
                           size_t *count) {
    tw_import *import = work->import;
    const size_t parts = import->parts.count;
    const bool *present = twi_batch_presence(import, batch, first);
    size_t same = 0, most = (batch->count - first - 1) * parts, array_count = 0;
    if (memcmp(present, present + parts, most) == 0) {
        same = most;
    }
    while (same < most && present[same] == present[same + parts]) {
        same++;
    }
    *count = parts > 0 ? same / parts + 1 : batch->count;
    for (size_t i = 0; i < parts; i++) {
        const twi_part *part = &import->parts.items[i];
        if (present[i]) {
            const void *values = part->type->size ? twi_batch_value(batch, part, first) : NULL;
            work->arrays[array_count++] = (tw_value){part->type->key, part->type, values};
        }
    }
    TW_TRY(tw_spawn_arrays(work->world, *count, work->entities, work->arrays, array_count));
    import->first_entity = import->first_entity ? import->first_entity : work->entities[0];
    import->last_entity = work->entities[*count - 1];
    if (work->spawned) {
        memcpy(work->spawned, work->entities, *count * sizeof(tw_entity));
        work->spawned += *count;
    }
    return TW_OK;
}

static tw_status spawn_all(tw_world *world, void *user) {
    spawning *work = user;
    tw_import *import = work->import;
    work->world = world;
    for (size_t i = 0; i < import->batches.count; i++) {
        twi_import_batch *batch = &import->batches.items[i];
        TW_TRY(tw_check_interrupt());
        for (size_t row = 0, count = 0; row < batch->count; row += count) {
            TW_TRY(spawn_run(work, batch, row, &count));
        }
        /* The world can reuse it, so the rows are never held twice over. */
        twi_free(import->allocator, batch->memory, import->batch_size);
        batch->memory = NULL;
    }
    return TW_OK;
}

tw_status tw_import_spawn(tw_import *import, tw_world *world, tw_entity *entities) {
    if (import->stage != TWI_FINISHED || import->options.dry_run) {
        return tw_fail(TW_INVALID, "an import is applied once, after it has finished, and never "
                                   "if it is a dry run");
    }
    for (size_t i = 0; i < import->parts.count; i++) {
        TW_TRY(twi_refuse_type_of_cells(world, import->parts.items[i].type));
    }
    if (import->edges.network) {
        tw_status status = twi_link_edge_rows(import, world, entities);
        import->stage = status == TW_OK ? TWI_APPLIED : TWI_BROKEN;
        return status;
    }
    size_t entities_size = import->batch_rows * sizeof(tw_entity);
    size_t arrays_size = import->parts.count * sizeof(tw_value);
    spawning work = {import,
                     world,
                     twi_alloc(NULL, entities_size),
                     twi_alloc(NULL, arrays_size),
                     entities,
                     {.allocator = import->allocator}};
    tw_status status = work.entities && work.arrays ? translate_references(&work) : TW_NO_MEMORY;
    twi_map_free(&work.handles);
    if (status == TW_OK) {
        status = tw_atomically(world, spawn_all, &work);
    }
    twi_free(NULL, work.entities, entities_size);
    twi_free(NULL, work.arrays, arrays_size);
    import->stage = status == TW_OK ? TWI_APPLIED : TWI_BROKEN;
    return status;
}

tw_status tw_import_apply(tw_import *import, tw_world *world) {
    return tw_import_spawn(import, world, NULL);
}
