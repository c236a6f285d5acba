/* Which entities differ between two worlds. */
#include "ecs/storage/values.h"
#include "tickwood/state.h"

typedef struct walk {
    const tw_world *before;
    const tw_world *after;
    unsigned wanted;
    tw_status (*visit)(tw_entity entity, tw_change change, void *user);
    void *user;
} walk;

static tw_status report(const walk *self, tw_entity entity, tw_change change) {
    return self->wanted & change ? self->visit(entity, change, self->user) : TW_OK;
}

static bool same_values(const walk *self, const tw_archetype *now, const tw_archetype *then,
                        size_t chunk) {
    bool same = true;
    for (size_t i = 0; same && i < now->shape->count; i++) {
        same = twi_shares_values(&self->after->state, now, &self->before->state, then, i, chunk);
    }
    return same;
}

static tw_status compare_row(const walk *self, const tw_archetype *now, const tw_archetype *then,
                             size_t row) {
    tw_entity entity = twi_entity_in_row(now, row);
    size_t old_row = row;
    if (!then || row >= then->rows || twi_entity_in_row(then, row) != entity) {
        const tw_archetype *was_in = tw_archetype_of(self->before, entity, &old_row);
        if (!was_in || was_in != then) {
            return report(self, entity, was_in ? TW_RESHAPED : TW_APPEARED);
        }
    }
    for (size_t i = 0; self->wanted & TW_MODIFIED && i < now->shape->count; i++) {
        if (!twi_same_value(&self->after->state, now, row, &self->before->state, then, old_row,
                            i)) {
            return report(self, entity, TW_MODIFIED);
        }
    }
    return TW_OK;
}

static tw_status walk_present(const walk *self, const tw_archetype *now) {
    const tw_archetype *then = twi_counterpart(self->before, now);
    for (size_t chunk = 0; chunk < twi_chunk_count(now); chunk++) {
        if (twi_shares_handles(now, then, chunk) &&
            (!(self->wanted & TW_MODIFIED) || same_values(self, now, then, chunk))) {
            continue;
        }
        for (size_t i = 0; i < twi_chunk_size(now, chunk); i++) {
            TW_TRY(compare_row(self, now, then, (chunk << now->shape->shift) + i));
        }
    }
    return TW_OK;
}

static tw_status walk_past(const walk *self, const tw_archetype *then) {
    const tw_archetype *now = twi_counterpart(self->after, then);
    for (size_t chunk = 0; chunk < twi_chunk_count(then); chunk++) {
        const tw_entity *entities = tw_archetype_entities(then, chunk);
        size_t count = twi_shares_handles(now, then, chunk) ? 0 : twi_chunk_size(then, chunk);
        for (size_t i = 0; i < count; i++) {
            if (!twi_find(&self->after->state, entities[i])) {
                TW_TRY(report(self, entities[i], TW_DISAPPEARED));
            }
        }
    }
    return TW_OK;
}

tw_status tw_each_change(const tw_world *before, const tw_world *after, unsigned wanted,
                         tw_status (*visit)(tw_entity entity, tw_change change, void *user),
                         void *user) {
    walk self = {before, after, wanted, visit, user};
    for (size_t i = 0; wanted & TW_DISAPPEARED && i < twi_archetype_count(&before->state); i++) {
        TW_TRY(walk_past(&self, twi_archetype_in_order(&before->state, i)));
    }
    for (size_t i = 0; wanted != TW_DISAPPEARED && i < twi_archetype_count(&after->state); i++) {
        TW_TRY(walk_present(&self, twi_archetype_in_order(&after->state, i)));
    }
    return TW_OK;
}
