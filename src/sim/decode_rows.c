/* Reading rows. Handles come first: those that leave a row lose their records, and only when all
 * have do the new ones get theirs, since an entity may have gone from one row to another. */
#include "ecs/entity/link.h"
#include "ecs/storage/lookup.h"
#include "ecs/storage/sparse.h"
#include "ecs/storage/values.h"
#include "sim/codec.h"
#include "sim/remainder.h"

typedef struct patched {
    uint32_t number;
    uint32_t old_rows;
} patched;

typedef struct row_decoder {
    twi_decoder *decoder;
    tw_world *world;
    TWI_ARRAY(patched) archetypes;
    twi_map seen;
    uint64_t owed; /* the fewest bytes that the values of the new rows could take */
    bool touches_links;
} row_decoder;

static tw_status index_free_handle(tw_world *world, tw_entity entity) {
    if (!twi_is_home(&world->state, entity)) {
        return twi_refuse_damaged("ids");
    }
    twi_slot slot;
    TW_TRY(twi_claim_slot(&world->heap, &world->state, entity, &slot));
    return twi_set_record(&world->heap, &world->state, slot, TWI_FREE);
}

/* Its stable values start as defaults, so that they are values even if no patch follows. */
static tw_status give_local_index(tw_world *world, const twi_shape *shape, twi_slot slot,
                                  tw_entity entity) {
    uint32_t local;
    TW_TRY(twi_prepare_local(world, slot, &local));
    twi_commit_local(&world->state, slot, local, entity);
    for (size_t i = 0; shape->has_stable && i < shape->count; i++) {
        if (shape->places[i].storage == TWI_STORAGE_STABLE) {
            TW_TRY(twi_stable_store(world, shape->types[i], local, NULL));
        }
    }
    return TW_OK;
}

static tw_status index_row(tw_world *world, uint32_t number, size_t row) {
    twi_state *state = &world->state;
    const tw_archetype *archetype = twi_archetype_at(state, number);
    tw_entity entity = twi_entity_in_row(archetype, row);
    twi_slot slot;
    TW_TRY(twi_claim_slot(&world->heap, state, entity, &slot));
    TW_TRY(twi_set_record(&world->heap, state, slot, twi_make_record(entity, number, row)));
    state->entity_count++;
    return state->has_local_index ? give_local_index(world, archetype->shape, slot, entity) : TW_OK;
}

/* Gives records to the handles of a span, and refuses any that is taken or was never issued. */
static tw_status index_span(tw_world *world, twi_span span) {
    for (size_t row = span.first; row < (size_t)span.first + span.count; row++) {
        if (span.archetype) {
            TW_TRY(index_row(world, span.archetype, row));
        } else {
            TW_TRY(index_free_handle(world,
                                     *(tw_entity *)twi_column_at(world->state.free_handles, row)));
        }
    }
    return TW_OK;
}

static tw_status vacate(row_decoder *self, const tw_archetype *archetype, size_t first,
                        size_t end) {
    twi_state *state = &self->world->state;
    twi_decoder *decoder = self->decoder;
    for (size_t row = first; row < end; row++) {
        tw_entity entity = twi_entity_in_row(archetype, row);
        TW_TRY(TWI_RESERVE(twi_scratch(self->world), &decoder->departed, 1));
        TW_TRY(twi_set_record(&self->world->heap, state, twi_slot_of(state, entity), 0));
        state->entity_count--;
        decoder->departed.items[decoder->departed.count++] = entity;
    }
    return TW_OK;
}

static tw_status decode_shape(row_decoder *self, uint32_t *number) {
    twi_decoder *decoder = self->decoder;
    size_t count = twi_take_count(&decoder->reader, twi_min(TW_MAX_TYPES, decoder->reader.left));
    TW_TRY(TWI_RESERVE(twi_scratch(self->world), &decoder->values, count));
    for (size_t i = 0; i < count; i++) {
        const tw_type *type;
        TW_TRY(twi_decode_type(decoder, &type));
        decoder->values.items[i] = (tw_value){type->key, type, NULL};
    }
    TW_TRY(twi_archetype_for(self->world, decoder->values.items, count, number));
    if (twi_map_find(&self->seen, *number)) {
        return twi_refuse_damaged("list of archetypes");
    }
    return twi_map_insert(&self->seen, *number) ? TW_OK : TW_NO_MEMORY;
}

uint64_t twi_least_row_bytes(const twi_shape *shape) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < shape->count; i++) {
        const tw_type *type = shape->types[i];
        for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
            bytes += twi_is_blob_field(field) ? 1 : tw_field_size(field);
        }
    }
    return bytes;
}

static tw_status decode_handles(row_decoder *self, patched *next) {
    tw_world *world = self->world;
    twi_reader *reader = &self->decoder->reader;
    uint32_t number = next->number;
    tw_archetype *archetype = twi_own_archetype(world, number);
    if (!archetype) {
        return TW_NO_MEMORY;
    }
    self->touches_links |= archetype->shape->is_link;
    size_t old_rows = archetype->rows;
    size_t rows = twi_take_count(reader, TW_MAX_ROWS);
    TW_TRY(vacate(self, archetype, rows, old_rows));
    twi_patches patches = {.kept = twi_min(old_rows, rows), .rows = rows};
    TW_TRY(twi_cut_rows(&world->heap, archetype, patches.kept));
    while (twi_next_patch(reader, &patches)) {
        TW_TRY(vacate(self, archetype, patches.first,
                      twi_min(patches.first + patches.count, old_rows)));
        twi_span span = {number, (uint32_t)patches.first, (uint32_t)patches.count};
        TW_TRY(twi_decode_handles(self->decoder, &archetype->columns[TWI_HANDLES], span));
    }
    if (reader->failed) {
        return twi_refuse_damaged("handles");
    }
    self->owed += (rows - twi_min(old_rows, rows)) * twi_least_row_bytes(archetype->shape);
    if (self->owed > reader->left) {
        return twi_refuse_damaged("values"); /* before any memory is taken for them */
    }
    archetype->rows = (uint32_t)rows;
    next->old_rows = (uint32_t)old_rows;
    return TW_OK;
}

static tw_status decode_column(twi_decoder *self, tw_archetype *archetype, size_t index,
                               size_t old_rows) {
    tw_world *world = self->world;
    twi_reader *reader = &self->reader;
    const tw_type *type = archetype->shape->types[index];

    twi_patches patches = {.kept = twi_min(old_rows, archetype->rows), .rows = archetype->rows};
    while (twi_next_patch(reader, &patches)) {
        size_t end = patches.first + patches.count;
        for (size_t row = patches.first, run; row < end; row += run) {
            run = twi_value_run(world, archetype, index, row, end - row);
            uint8_t *last;
            TW_TRY(twi_write_value(world, archetype, index, row + run - 1, &last));
            TW_TRY(twi_take_values(reader, world, type,
                                   twi_value_at(&world->state, archetype, index, row), run));
        }
    }
    return reader->failed ? twi_refuse_damaged("values") : TW_OK;
}

tw_status twi_decode_columns(twi_decoder *self, tw_archetype *archetype, size_t old_rows) {
    for (size_t i = 0; archetype->rows > 0 && i < archetype->shape->count; i++) {
        if (archetype->shape->types[i]->size > 0) {
            TW_TRY(decode_column(self, archetype, i, old_rows));
        }
    }
    return TW_OK;
}

static tw_status release_departed(row_decoder *self) {
    twi_state *state = &self->world->state;
    for (size_t i = 0; i < self->decoder->departed.count; i++) {
        tw_entity entity = self->decoder->departed.items[i];
        twi_slot slot = twi_slot_of(state, entity);
        self->touches_links |=
            state->link_count > 0 && !twi_find(state, entity) && twi_is_linked(state, entity);
        if (state->has_local_index && twi_record_archetype(*twi_record_at(state, slot)) == 0) {
            TW_TRY(twi_prepare_local_release(self->world, slot));
            twi_commit_local_release(state, slot);
        }
    }
    return TW_OK;
}

static tw_status decode_in_order(row_decoder *self) {
    twi_decoder *decoder = self->decoder;
    size_t count = twi_take_count(&decoder->reader, decoder->reader.left);
    TW_TRY(TWI_RESERVE(twi_scratch(self->world), &self->archetypes, count));
    for (; self->archetypes.count < count; self->archetypes.count++) {
        TW_TRY(decode_shape(self, &self->archetypes.items[self->archetypes.count].number));
    }
    for (size_t i = 0; i < count; i++) {
        if (!twi_archetype_at(&self->world->state, self->archetypes.items[i].number)) {
            return twi_refuse_damaged("list of archetypes");
        }
        TW_TRY(decode_handles(self, &self->archetypes.items[i]));
    }
    for (size_t i = 0; i < decoder->arrivals.count; i++) {
        TW_TRY(index_span(self->world, decoder->arrivals.items[i]));
    }
    TW_TRY(release_departed(self));
    for (size_t i = 0; i < self->archetypes.count; i++) {
        const patched *next = &self->archetypes.items[i];
        tw_archetype *archetype = twi_archetype_at(&self->world->state, next->number);
        TW_TRY(twi_decode_columns(decoder, archetype, next->old_rows));
    }
    return self->touches_links ? twi_index_links(self->world) : TW_OK;
}

tw_status twi_decode_rows(twi_decoder *decoder) {
    tw_world *world = decoder->world;
    row_decoder self = {.decoder = decoder, .world = world, .seen.allocator = twi_scratch(world)};
    tw_status status = decode_in_order(&self);
    TWI_ARRAY_FREE(twi_scratch(world), &self.archetypes);
    twi_map_free(&self.seen);
    return status;
}

/* The archetype of those types, or the set of one sparse type, whose number is 0. */
static tw_status own_rows(tw_world *world, const tw_value *arrays, size_t array_count,
                          uint32_t *number, tw_archetype **rows) {
    *number = 0;
    if (array_count == 1 && arrays->type->storage == TW_SPARSE) {
        twi_sparse_set *set;
        TW_TRY(twi_own_sparse(world, arrays->type, &set));
        *rows = set->rows;
        return TW_OK;
    }
    TW_TRY(twi_archetype_for(world, arrays, array_count, number));
    *rows = twi_own_archetype(world, *number);
    return *rows ? TW_OK : TW_NO_MEMORY;
}

tw_status twi_append_rows(tw_world *world, const tw_entity *entities, size_t count,
                          const tw_value *arrays, size_t array_count) {
    uint32_t number;
    tw_archetype *archetype;
    TW_TRY(own_rows(world, arrays, array_count, &number, &archetype));
    size_t first = archetype->rows;
    if (count > TW_MAX_ROWS) {
        return twi_too_many_rows();
    }
    TW_TRY(twi_prepare_rows(&world->heap, archetype, first, first + count));
    twi_column_copy_in(archetype->columns[TWI_HANDLES], first, entities, count);
    archetype->rows += (uint32_t)count;
    twi_span span = {number, (uint32_t)first, (uint32_t)count};
    tw_status status = number ? index_span(world, span) : TW_OK;
    if (status != TW_OK) {
        return status == TW_NO_MEMORY
                   ? status
                   : tw_fail(TW_CORRUPT, "a stored row is wrong: %s", tw_error());
    }
    for (size_t i = 0; i < array_count; i++) {
        twi_scatter(&world->state, archetype, twi_index_of(archetype->shape, &arrays[i]), first,
                    count, arrays[i].data);
    }
    return twi_settle(world, TW_OK);
}

tw_status twi_finish_rows(tw_world *world) {
    const twi_state *state = &world->state;
    tw_status status = twi_make_records(world, 0, (size_t)state->entity_count + state->free_count);
    if (status == TW_OK) {
        status = index_span(world, (twi_span){0, 0, state->free_count});
    }
    if (status == TW_OK) {
        status = twi_index_links(world);
    }
    if (status == TW_OK) {
        status = twi_index_sets(world);
    }
    if (status != TW_OK && status != TW_NO_MEMORY) {
        status = tw_fail(TW_CORRUPT, "the stored rows do not fit together: %s", tw_error());
    }
    return twi_settle(world, status);
}

bool twi_has_every_id(const tw_world *world) {
    return (uint64_t)world->state.entity_count + world->state.free_count == world->state.issued;
}
