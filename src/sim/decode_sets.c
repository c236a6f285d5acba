/* Reading sparse sets. They follow the archetypes' rows, so it is known by then who is alive. */
#include "ecs/storage/sparse.h"
#include "sim/codec.h"
#include "sim/remainder.h"

static tw_status refuse_set(void) {
    return twi_refuse_damaged("sparse sets");
}

/* Takes the rows' entities, dead or alive, out of the index. */
static tw_status vacate(tw_world *world, twi_sparse_set *set, size_t first, size_t end) {
    for (size_t row = first; row < end; row++) {
        twi_slot slot = twi_slot_of(&world->state, twi_entity_in_row(set->rows, row));
        uint32_t *place = twi_write_place(world, set, slot);
        if (!place) {
            return TW_NO_MEMORY;
        }
        *place = 0;
    }
    return TW_OK;
}

/* All who leave a row do so before any arrives, since one may have gone from a row to another. */
static tw_status decode_members(twi_decoder *self, twi_sparse_set *set) {
    tw_world *world = self->world;
    size_t old_rows = set->rows->rows;
    size_t rows = twi_take_count(&self->reader, TW_MAX_ROWS);
    twi_patches patches = {.kept = twi_min(old_rows, rows), .rows = rows};
    TW_TRY(vacate(world, set, rows, old_rows));
    TW_TRY(twi_cut_rows(&world->heap, set->rows, patches.kept));
    self->arrivals.count = 0;
    while (twi_next_patch(&self->reader, &patches)) {
        TW_TRY(vacate(world, set, patches.first, twi_min(patches.first + patches.count, old_rows)));
        twi_span span = {0, (uint32_t)patches.first, (uint32_t)patches.count};
        TW_TRY(twi_decode_handles(self, &set->rows->columns[TWI_HANDLES], span));
    }
    uint64_t owed = (rows - twi_min(old_rows, rows)) * twi_least_row_bytes(set->rows->shape);
    if (self->reader.failed || owed > self->reader.left) {
        return refuse_set();
    }
    set->rows->rows = (uint32_t)rows;
    for (size_t i = 0; i < self->arrivals.count; i++) {
        twi_span span = self->arrivals.items[i];
        tw_status status = twi_index_sparse_rows(world, set, span.first, span.first + span.count);
        if (status != TW_OK) {
            return status == TW_CORRUPT ? refuse_set() : status;
        }
    }
    return TW_OK;
}

static tw_status decode_set(twi_decoder *self) {
    const tw_type *type;
    TW_TRY(twi_decode_type(self, &type));
    if (type->storage != TW_SPARSE) {
        return refuse_set();
    }
    twi_sparse_set *set;
    TW_TRY(twi_own_sparse(self->world, type, &set));
    size_t old_rows = set->rows->rows;
    TW_TRY(decode_members(self, set));
    return twi_decode_columns(self, set->rows, old_rows);
}

tw_status twi_decode_sets(twi_decoder *self) {
    for (size_t count = twi_take_count(&self->reader, TW_MAX_TYPES); count > 0; count--) {
        TW_TRY(decode_set(self));
    }
    return TW_OK;
}

/* It looks through the shorter of the two lists. */
static bool holds_the_dead(const twi_decoder *self, const twi_sparse_set *set) {
    const twi_state *state = &self->world->state;
    bool asks_members = set->rows->rows < self->departed.count;
    for (size_t i = 0; i < twi_min(set->rows->rows, self->departed.count); i++) {
        tw_entity entity = asks_members ? twi_entity_in_row(set->rows, i) : self->departed.items[i];
        if (!twi_find(state, entity) && twi_place_in(state, set, entity) != 0) {
            return true;
        }
    }
    return false;
}

tw_status twi_check_sets_alive(const twi_decoder *self) {
    const twi_state *state = &self->world->state;
    for (size_t i = 0; i < twi_sparse_count(state); i++) {
        if (holds_the_dead(self, twi_sparse_in_order(state, i))) {
            return refuse_set();
        }
    }
    return TW_OK;
}

tw_status twi_index_sets(tw_world *world) {
    for (size_t i = 0; i < twi_sparse_count(&world->state); i++) {
        twi_sparse_set *set;
        TW_TRY(twi_own_sparse(world, twi_sparse_in_order(&world->state, i)->type, &set));
        TW_TRY(twi_index_sparse_rows(world, set, 0, set->rows->rows));
    }
    return TW_OK;
}
