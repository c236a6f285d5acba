/* Which entities differ between two worlds. An entity's values lie in several places: its
 * archetype, and then the sparse sets. Each place is searched in the chunks that the worlds do not
 * share, and the first in which an entity differs reports it for all. */
#include "ecs/storage/sparse.h"
#include "ecs/storage/values.h"
#include "tickwood/state.h"

/* A sparse type's set in each world. One may be NULL. */
typedef struct set_pair {
    const twi_sparse_set *then;
    const twi_sparse_set *now;
} set_pair;

typedef struct walk {
    const tw_world *before;
    const tw_world *after;
    unsigned wanted;
    tw_status (*visit)(tw_entity entity, tw_change change, void *user);
    void *user;
    TWI_ARRAY(set_pair) sets; /* those that are not shared */
} walk;

enum { UNCHANGED = 0 };

static tw_status report(const walk *self, tw_entity entity, unsigned change) {
    return self->wanted & change ? self->visit(entity, (tw_change)change, self->user) : TW_OK;
}

/* ---- One entity ---- */

/* Values are compared only if TW_MODIFIED is wanted. */
static unsigned change_in_rows(const walk *self, const tw_archetype *now, size_t row,
                               const tw_archetype *then, size_t old_row) {
    for (size_t i = 0; self->wanted & TW_MODIFIED && i < now->shape->count; i++) {
        if (!twi_same_value(&self->after->state, now, row, &self->before->state, then, old_row,
                            i)) {
            return TW_MODIFIED;
        }
    }
    return UNCHANGED;
}

/* `then` is the earlier world's archetype of the same types, or NULL. */
static unsigned change_in_archetype(const walk *self, const tw_archetype *now, size_t row,
                                    const tw_archetype *then) {
    tw_entity entity = twi_entity_in_row(now, row);
    size_t old_row = row;
    if (!then || row >= then->rows || twi_entity_in_row(then, row) != entity) {
        const tw_archetype *was_in = tw_archetype_of(self->before, entity, &old_row);
        if (!was_in || was_in != then) {
            return was_in ? TW_RESHAPED : TW_APPEARED;
        }
    }
    return change_in_rows(self, now, row, then, old_row);
}

static unsigned change_in_set(const walk *self, const set_pair *pair, tw_entity entity) {
    uint32_t place = twi_place_in(&self->after->state, pair->now, entity);
    uint32_t old_place = twi_place_in(&self->before->state, pair->then, entity);
    if (place == 0 || old_place == 0) {
        return place == old_place ? UNCHANGED : TW_RESHAPED;
    }
    return change_in_rows(self, pair->now->rows, place - 1, pair->then->rows, old_place - 1);
}

/* One that is modified in its first place may yet have joined or left a later set. */
static tw_status report_for_all(const walk *self, tw_entity entity, unsigned change,
                                size_t next_set) {
    for (size_t i = next_set; change == TW_MODIFIED && i < self->sets.count; i++) {
        if (change_in_set(self, &self->sets.items[i], entity) == TW_RESHAPED) {
            change = TW_RESHAPED;
        }
    }
    return report(self, entity, change);
}

/* ---- Archetypes ---- */

static bool is_chunk_unchanged(const walk *self, const tw_archetype *now, const tw_archetype *then,
                               size_t chunk) {
    bool same = twi_shares_handles(now, then, chunk);
    for (size_t i = 0; same && self->wanted & TW_MODIFIED && i < now->shape->count; i++) {
        same = twi_shares_values(&self->after->state, now, &self->before->state, then, i, chunk);
    }
    return same;
}

static tw_status walk_present(const walk *self, const tw_archetype *now) {
    const tw_archetype *then = twi_counterpart(self->before, now);
    for (size_t chunk = 0; chunk < twi_chunk_count(now); chunk++) {
        size_t count = is_chunk_unchanged(self, now, then, chunk) ? 0 : twi_chunk_size(now, chunk);
        for (size_t i = 0; i < count; i++) {
            size_t row = (chunk << now->shape->shift) + i;
            TW_TRY(report_for_all(self, twi_entity_in_row(now, row),
                                  change_in_archetype(self, now, row, then), 0));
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

/* ---- Sparse sets ---- */

/* For a change that the set at `position` has seen. */
static tw_status report_if_first(const walk *self, size_t position, tw_entity entity,
                                 unsigned change) {
    size_t row;
    const tw_archetype *now = change ? tw_archetype_of(self->after, entity, &row) : NULL;
    if (!now || change_in_archetype(self, now, row, twi_counterpart(self->before, now))) {
        return TW_OK;
    }
    for (size_t i = 0; i < position; i++) {
        if (change_in_set(self, &self->sets.items[i], entity)) {
            return TW_OK;
        }
    }
    return report_for_all(self, entity, change, position + 1);
}

static tw_status walk_set(const walk *self, size_t position) {
    const set_pair *pair = &self->sets.items[position];
    const tw_archetype *now = pair->now ? pair->now->rows : NULL;
    const tw_archetype *then = pair->then ? pair->then->rows : NULL;
    for (size_t chunk = 0; now && chunk < twi_chunk_count(now); chunk++) {
        const tw_entity *members = tw_archetype_entities(now, chunk);
        size_t count = is_chunk_unchanged(self, now, then, chunk) ? 0 : twi_chunk_size(now, chunk);
        for (size_t i = 0; i < count; i++) {
            unsigned change = change_in_set(self, pair, members[i]);
            TW_TRY(report_if_first(self, position, members[i], change));
        }
    }
    for (size_t chunk = 0; then && chunk < twi_chunk_count(then); chunk++) {
        const tw_entity *members = tw_archetype_entities(then, chunk);
        size_t count = twi_shares_handles(now, then, chunk) ? 0 : twi_chunk_size(then, chunk);
        for (size_t i = 0; i < count; i++) {
            if (twi_place_in(&self->after->state, pair->now, members[i]) == 0) {
                TW_TRY(report_if_first(self, position, members[i], TW_RESHAPED));
            }
        }
    }
    return TW_OK;
}

static tw_status pair_sets(walk *self) {
    const twi_state *before = &self->before->state;
    const twi_state *after = &self->after->state;
    if (before->sparse == after->sparse || !(self->wanted & (TW_RESHAPED | TW_MODIFIED))) {
        return TW_OK;
    }
    TW_TRY(TWI_RESERVE(twi_scratch(self->after), &self->sets,
                       twi_sparse_count(before) + twi_sparse_count(after)));
    for (size_t i = 0; i < twi_sparse_count(after); i++) {
        const twi_sparse_set *now = twi_sparse_in_order(after, i);
        const twi_sparse_set *then = twi_find_sparse(before, now->type->key);
        if (now != then) {
            self->sets.items[self->sets.count++] = (set_pair){then, now};
        }
    }
    for (size_t i = 0; i < twi_sparse_count(before); i++) {
        const twi_sparse_set *then = twi_sparse_in_order(before, i);
        if (!twi_find_sparse(after, then->type->key)) {
            self->sets.items[self->sets.count++] = (set_pair){then, NULL};
        }
    }
    return TW_OK;
}

static tw_status walk_all(walk *self) {
    const twi_state *before = &self->before->state;
    const twi_state *after = &self->after->state;
    TW_TRY(pair_sets(self));
    for (size_t i = 0; self->wanted & TW_DISAPPEARED && i < twi_archetype_count(before); i++) {
        TW_TRY(walk_past(self, twi_archetype_in_order(before, i)));
    }
    for (size_t i = 0; self->wanted != TW_DISAPPEARED && i < twi_archetype_count(after); i++) {
        TW_TRY(walk_present(self, twi_archetype_in_order(after, i)));
    }
    for (size_t i = 0; i < self->sets.count; i++) {
        TW_TRY(walk_set(self, i));
    }
    return TW_OK;
}

tw_status tw_each_change(const tw_world *before, const tw_world *after, unsigned wanted,
                         tw_status (*visit)(tw_entity entity, tw_change change, void *user),
                         void *user) {
    walk self = {before, after, wanted, visit, .user = user};
    tw_status status = walk_all(&self);
    TWI_ARRAY_FREE(twi_scratch(after), &self.sets);
    return status;
}
