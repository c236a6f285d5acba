/* Playing a log of changes back. */
#include "base/interrupt.h"
#include "ecs/change/buffer.h"
#include "ecs/entity/network.h"
#include "ecs/entity/quick.h"
#include "ecs/entity/quick_sparse.h"
#include "ecs/entity/quick_spawn.h"
#include "ecs/storage/row.h"
#include "ecs/types/twin.h"

enum { CHANGES_AHEAD = 8 }; /* that a run of removals prefetches for */

tw_entity twi_resolve(const void *resolver, tw_entity entity) {
    const twi_resolver *self = resolver;
    if (!(entity & TWI_PROVISIONAL)) {
        return entity;
    }
    uint64_t spawn = entity ^ TWI_PROVISIONAL;
    return spawn < self->count ? self->resolved[spawn] : 0;
}

tw_entity tw_buffer_resolve(const tw_buffer *buffer, tw_entity entity) {
    return twi_resolve(&(twi_resolver){buffer->resolved.items, buffer->resolved.count}, entity);
}

tw_status twi_apply_change(tw_world *world, twi_change_kind kind, tw_entity entity,
                           const tw_value *values, size_t count) {
    switch (kind) {
    case TWI_SPAWN:
        return twi_spawn_issued(world, entity, values, count);
    case TWI_DESPAWN:
        return twi_despawn(world, entity);
    case TWI_ADD:
        return twi_add(world, entity, values, count);
    case TWI_SET:
        return twi_set(world, entity, values, count);
    case TWI_REMOVE:
        return count > 0 ? twi_remove(world, entity, values[0].key) : TW_OK;
    case TWI_LINK:
    case TWI_LINK_BOTH_WAYS:
        return twi_link_pair(world, values, kind == TWI_LINK ? TWI_OUTGOING : TWI_BOTH_WAYS);
    case TWI_UNLINK:
    case TWI_UNLINK_BOTH_WAYS:
        return twi_unlink_pair(world, values, kind == TWI_UNLINK ? TWI_OUTGOING : TWI_BOTH_WAYS);
    default:
        return TW_OK;
    }
}

/* A list or a nested struct is taken to, unread. */
static bool may_be_provisional(const tw_field *field, const uint8_t *value) {
    if (field->kind != TW_ENTITY) {
        return field->kind == TW_STRUCT;
    }
    const tw_entity *entities = (const tw_entity *)(value + field->offset);
    for (size_t i = 0; i < twi_field_items(field); i++) {
        if (field->form == TW_LIST || entities[i] & TWI_PROVISIONAL) {
            return true;
        }
    }
    return false;
}

static bool may_hold_provisional(const tw_value *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (size_t f = 0; values[i].data && f < values[i].type->field_count; f++) {
            const tw_field *field = &values[i].type->fields[f];
            if (may_be_provisional(field, values[i].data)) {
                return true;
            }
        }
    }
    return false;
}

TW_INLINE bool needs_resolving(const tw_buffer *log, const twi_change *change) {
    return log->has_entities && log->spawn_count > 0 &&
           may_hold_provisional(twi_change_values(log, change), change->value_count);
}

/* An entity that changes from one state to another loses a type and gains one, in either order. */
TW_INLINE bool try_playing_pair(tw_world *world, const tw_buffer *log, const twi_change *first,
                                tw_entity entity) {
    const twi_change *second = first + 1;
    if (second->entity != first->entity || first->value_count != 1 || second->value_count != 1 ||
        twi_is_sparse(twi_change_values(log, first)->key)) {
        return false;
    }
    const twi_change *add = first->kind == TWI_ADD ? first : second;
    const twi_change *removal = first->kind == TWI_ADD ? second : first;
    return add->kind == TWI_ADD && removal->kind == TWI_REMOVE && !needs_resolving(log, add) &&
           twi_try_swapping(world, entity, twi_change_values(log, removal)->key,
                            twi_change_values(log, add));
}

/* No query is open and the batch holds events back, so the public calls serve, with their
 * shortcuts. */
TW_INLINE tw_status apply(tw_world *world, twi_change_kind kind, tw_entity entity,
                          const tw_value *values, size_t count) {
    if (kind == TWI_ADD) {
        return tw_add_values(world, entity, values, count);
    }
    if (kind == TWI_REMOVE && count > 0) {
        return tw_remove_key(world, entity, values->key);
    }
    if (kind == TWI_DESPAWN) {
        return tw_despawn(world, entity);
    }
    return twi_apply_change(world, kind, entity, values, count);
}

typedef struct player {
    tw_world *world;
    const tw_buffer *log;
    twi_resolver resolver;
    size_t spawned;
    tw_buffer *scratch; /* the log may be shared, so provisional handles are resolved here */
} player;

static tw_status play_change(player *self, const twi_change *change, tw_entity entity) {
    tw_world *world = self->world;
    const tw_buffer *log = self->log;
    tw_buffer *scratch = self->scratch;
    const tw_value *values = twi_change_values(log, change);
    if (needs_resolving(log, change)) {
        tw_buffer_clear(scratch);
        TW_TRY(twi_buffer_record(scratch, change->kind, entity, values, change->value_count));
        TW_TRY(
            twi_buffer_map_values(scratch, scratch->changes.items, twi_resolve, &self->resolver));
        values = scratch->values.items;
    }
    tw_status status = apply(world, change->kind, entity, values, change->value_count);
    if (status == TW_OK || status == TW_NO_MEMORY || status == TW_LIMIT) {
        return status;
    }
    /* Its entity or component has gone since, or it is a link that can no longer be. */
    world->skipped_changes++;
    return change->kind == TWI_SPAWN ? twi_return_handle(world, entity) : TW_OK;
}

/* The next two play the sparse changes from `change` on that their shortcuts can make, and give the
 * first change that is left. No shortcut takes a provisional handle for a live one. */

static TWI_NOINLINE const twi_change *play_additions(tw_world *world, const tw_buffer *log,
                                                     const twi_change *change,
                                                     const twi_change *end) {
    const tw_value *values = log->values.items;
    while (change != end && change->kind == TWI_ADD && change->value_count == 1 &&
           !needs_resolving(log, change) &&
           twi_try_adding_sparse(world, change->entity, &values[change->first_value])) {
        change++;
    }
    return change;
}

/* A loop mostly removes one type, so this keeps to the first change's. */
static TWI_NOINLINE const twi_change *play_removals(const twi_state *state, const tw_value *values,
                                                    const twi_change *change,
                                                    const twi_change *end) {
    tw_key key = values[change->first_value].key;
    const twi_sparse_set *set = twi_claimed_set(state, key);
    twi_leaving leaving;
    while (set && change != end && change->kind == TWI_REMOVE && change->value_count == 1 &&
           values[change->first_value].key == key &&
           twi_find_leaving(state, set, change->entity, &leaving)) {
        if (end - change > CHANGES_AHEAD) {
            twi_prefetch_place(state, set, change[CHANGES_AHEAD].entity);
        }
        twi_leave(set, &leaving);
        change++;
    }
    return change;
}

/* Gives `change` itself if it played none. */
TW_INLINE const twi_change *play_sparse_run(tw_world *world, const tw_buffer *log,
                                            const twi_change *change, const twi_change *end) {
    if (change->value_count != 1 || !twi_is_sparse(twi_change_values(log, change)->key) ||
        world->observers) {
        return change;
    }
    return change->kind == TWI_REMOVE ? play_removals(&world->state, log->values.items, change, end)
                                      : play_additions(world, log, change, end);
}

/* Plays the changes from `first` up to `end`. */
static tw_status play_range(player *self, size_t first, size_t end) {
    tw_world *world = self->world;
    const tw_buffer *log = self->log;
    const twi_change *last = log->changes.items + end;
    for (const twi_change *change = log->changes.items + first; change != last;) {
        const twi_change *unplayed = play_sparse_run(world, log, change, last);
        if (unplayed != change) {
            change = unplayed;
            continue;
        }
        tw_entity entity = change->kind == TWI_SPAWN ? self->resolver.resolved[self->spawned++]
                                                     : twi_resolve(&self->resolver, change->entity);
        if (change + 1 != last && try_playing_pair(world, log, change, entity)) {
            change += 2;
        } else {
            TW_TRY(play_change(self, change++, entity));
        }
    }
    return TW_OK;
}

/* All handles are issued first, so that any change may refer to any spawn. */
tw_status twi_play(tw_world *world, const tw_buffer *log, tw_entity *resolved, bool may_stop) {
    if (log->spawn_count > 0) { /* so that running out of ids takes none */
        TW_TRY(twi_peek_handle(&world->state, log->spawn_count - 1, resolved));
    }
    for (size_t i = 0; i < log->spawn_count; i++) {
        TW_TRY(twi_issue_handle(&world->heap, &world->state, &resolved[i]));
    }
    tw_buffer scratch;
    player self = {world, log, {resolved, log->spawn_count}, 0, NULL};
    if (log->has_entities) {
        self.scratch = &scratch;
        twi_buffer_init(&scratch, world->heap.pool);
    }
    tw_status status = TW_OK;
    for (size_t first = 0, count = log->changes.count; status == TW_OK && first < count;
         first += TWI_ITEMS_BETWEEN_CHECKS) {
        if (may_stop && first > 0) {
            status = tw_check_interrupt();
        }
        if (status == TW_OK) {
            status = play_range(&self, first, twi_min(first + TWI_ITEMS_BETWEEN_CHECKS, count));
        }
    }
    if (self.scratch) {
        twi_buffer_free(&scratch);
    }
    return status;
}

/* How many different kinds of change, and sets of types, move entities; at most TWI_MANY_WAYS. */
static size_t count_ways(const tw_buffer *log) {
    uint64_t ways[TWI_MANY_WAYS];
    size_t count = 0;
    for (size_t i = 0; i < log->changes.count && count < TWI_MANY_WAYS; i++) {
        const twi_change *change = &log->changes.items[i];
        if (change->kind == TWI_DESPAWN || change->kind == TWI_SET || twi_is_mail(change->kind)) {
            continue;
        }
        ways[count] = change->kind;
        for (size_t v = 0; v < change->value_count; v++) {
            ways[count] += twi_change_values(log, change)[v].key;
        }
        size_t first = 0;
        while (ways[first] != ways[count]) {
            first++;
        }
        count += first == count;
    }
    return count;
}

twi_guard twi_guard_for_log(const tw_world *world, const tw_buffer *log) {
    if (twi_guard_for(world, log->changes.count, TWI_MANY_WAYS) == TWI_GUARD_MEMORY) {
        return TWI_GUARD_MEMORY;
    }
    return twi_guard_for(world, log->changes.count, count_ways(log));
}

static tw_status define_types(tw_world *world, const tw_buffer *buffer) {
    for (size_t i = 0; i < buffer->changes.count; i++) {
        const twi_change *change = &buffer->changes.items[i];
        if (twi_is_mail(change->kind)) {
            return tw_fail(TW_INVALID, "only a chunk processor's buffer can send; use tw_send");
        }
        for (size_t v = 0; v < change->value_count; v++) {
            const tw_value *value = &twi_change_values(buffer, change)[v];
            const tw_type *type;
            if (twi_define_value(world, value, &type) != TW_OK) {
                twi_take_up_storage(world, value->type);
                TW_TRY(twi_define_value(world, value, &type));
            }
        }
    }
    return TW_OK;
}

tw_status tw_play(tw_world *world, tw_buffer *buffer) {
    TW_TRY(twi_check_closed(world, "play a buffer"));
    if (buffer->status != TW_OK) {
        return tw_fail(buffer->status, "the buffer lost a change: %s", buffer->error);
    }
    TW_TRY(define_types(world, buffer));
    buffer->resolved.count = 0;
    TW_TRY(TWI_RESERVE(&buffer->allocator, &buffer->resolved, buffer->spawn_count));

    twi_batch batch;
    twi_begin_batch(world, &batch, twi_guard_for_log(world, buffer));
    tw_status status = twi_play(world, buffer, buffer->resolved.items, false);
    buffer->resolved.count = status == TW_OK ? buffer->spawn_count : 0;
    return twi_end_batch(world, &batch, status);
}
