/* Shortcuts for despawn, add and remove. Most such calls are like the one before: their
 * archetypes exist, and their rows and records are claimed already. Those cannot fail, and are made
 * here without a call. Anything else starts over in the general way, before it has changed a thing.
 */
#include "ecs/entity/quick.h"

#include "ecs/change/defer.h"
#include "ecs/entity/quick_sparse.h"
#include "ecs/storage/row.h"

TW_INLINE bool find_used_row(const twi_state *state, tw_archetype *archetype, size_t index,
                             twi_row *row) {
    twi_locate_row(archetype, index, row);
    uint8_t *handles = archetype->columns[TWI_HANDLES]->blocks[row->chunk];
    row->handle = (tw_entity *)handles + row->within;
    return twi_bears_claim(handles, state->claim);
}

TW_INLINE bool find_next_row(const twi_state *state, tw_archetype *archetype, twi_row *row) {
    twi_locate_row(archetype, archetype->rows, row);
    if (TWI_UNLIKELY(!twi_is_claimed(archetype->columns[TWI_HANDLES], row->chunk, row->within,
                                     state->claim))) {
        return false;
    }
    row->handle = (tw_entity *)archetype->columns[TWI_HANDLES]->blocks[row->chunk] + row->within;
    return true;
}

/* The record of a live entity whose row can be removed as things are; or NULL. */
TW_INLINE twi_record *find_removal(const tw_world *world, tw_entity entity, twi_removal *removal) {
    const twi_state *state = &world->state;
    twi_record *record = twi_is_undisturbed(world) ? twi_claimed_record(state, entity) : NULL;
    if (TWI_UNLIKELY(!record || !twi_is_record_of(*record, entity))) {
        return NULL;
    }
    tw_archetype *archetype = twi_archetype_at(state, twi_record_archetype(*record));
    size_t hole = twi_record_row(*record);
    size_t last = archetype->rows - 1;
    removal->distance = last - hole;
    if (TWI_UNLIKELY(!archetype->shape->is_plain ||
                     !find_used_row(state, archetype, hole, &removal->hole) ||
                     !find_used_row(state, archetype, last, &removal->last))) {
        return NULL;
    }
    removal->last_record = twi_claimed_record(state, *removal->last.handle);
    return removal->last_record ? record : NULL;
}

TW_INLINE tw_status despawn_quickly(tw_world *world, tw_entity entity, bool has_sets) {
    twi_state *state = &world->state;
    twi_removal removal;
    twi_record *record = find_removal(world, entity, &removal);
    size_t page = state->free_count >> TWI_PAGE_SHIFT;
    size_t within = state->free_count & TWI_PAGE_MASK;
    if (TWI_UNLIKELY(!record || state->has_local_index || state->link_count > 0 || world->locals ||
                     !state->free_handles ||
                     tw_entity_generation(entity) >= world->family->last_generation ||
                     !twi_is_claimed(state->free_handles, page, within, state->claim))) {
        return twi_despawn_general(world, entity);
    }
    if (has_sets && !twi_try_leaving_sets(state, entity)) {
        return twi_despawn_general(world, entity);
    }
    ((tw_entity *)state->free_handles->blocks[page])[within] = twi_next_generation(entity);
    state->free_count++;
    state->entity_count--;
    *record = TWI_FREE;
    twi_commit_removal(&world->heap, &removal);
    return TW_OK;
}

static TWI_NOINLINE tw_status despawn_among_sets(tw_world *world, tw_entity entity) {
    return despawn_quickly(world, entity, true);
}

tw_status tw_despawn(tw_world *world, tw_entity entity) {
    return world->state.sparse ? despawn_among_sets(world, entity)
                               : despawn_quickly(world, entity, false);
}

/* For a move that adds no type, or removes none. */
static const twi_member no_member = {0};

/* Whether two shapes have the same types, once a member of each is left out. */
TW_INLINE bool have_same_rest(const twi_shape *a, const twi_member *only_in_a, const twi_shape *b,
                              const twi_member *only_in_b) {
    bool skips_in_a = only_in_a != &no_member;
    bool skips_in_b = only_in_b != &no_member;
    size_t count = a->count - skips_in_a;
    if (TWI_UNLIKELY(count != b->count - skips_in_b)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (TWI_UNLIKELY(a->types[i + (skips_in_a && i >= only_in_a->index)] !=
                         b->types[i + (skips_in_b && i >= only_in_b->index)])) {
            return false;
        }
    }
    return true;
}

/* The number of an archetype with that signature, or 0. */
TW_INLINE uint32_t find_by_signature(const tw_world *world, uint64_t signature) {
    size_t probe = 0;
    uint32_t number;
    do {
        number = twi_next_candidate(world->family, &world->state, signature, &probe);
    } while (number != 0 &&
             TWI_UNLIKELY(twi_archetype_at(&world->state, number)->shape->signature != signature));
    return number;
}

/* Moves an entity to the archetype without one type and with another, or returns false. Either of
 * the two may be NULL. */
TW_INLINE bool try_moving(tw_world *world, tw_entity entity, const tw_key *removed,
                          const tw_value *added) {
    twi_state *state = &world->state;
    twi_removal removal;
    twi_record *record = find_removal(world, entity, &removal);
    if (TWI_UNLIKELY(!record)) {
        return false;
    }
    const tw_archetype *from = removal.hole.archetype;
    uint32_t number = find_by_signature(world, from->shape->signature - (removed ? *removed : 0) +
                                                   (added ? added->key : 0));
    if (TWI_UNLIKELY(number == 0)) {
        return false;
    }
    tw_archetype *to = twi_archetype_at(state, number);
    const twi_member *lost = removed ? twi_find_member(from->shape, *removed) : &no_member;
    const twi_member *gained = added ? twi_find_member(to->shape, added->key) : &no_member;
    twi_row row;
    if (TWI_UNLIKELY(!lost || !gained || !to->shape->is_plain ||
                     !have_same_rest(from->shape, lost, to->shape, gained) ||
                     !find_next_row(state, to, &row))) {
        return false;
    }
    if (twi_has_column(gained)) {
        twi_store_value(twi_cell(to->columns[gained->column], &row),
                        to->shape->types[gained->index], added->data);
    }
    *row.handle = entity;
    *record = twi_make_record(entity, number, to->rows++);
    size_t lost_column = lost->column;
    size_t gained_column = gained->column;
    for (size_t c = TWI_FIRST_VALUES, count = from->shape->column_count - twi_has_column(lost);
         c < count; c++) {
        const twi_column *source = from->columns[c + (removed && c >= lost_column)];
        const twi_column *target = to->columns[c + (added && c >= gained_column)];
        twi_copy_item(twi_cell(target, &row), twi_cell(source, &removal.hole),
                      source->format.item_size);
    }
    twi_commit_removal(&world->heap, &removal);
    return true;
}

bool twi_try_swapping(tw_world *world, tw_entity entity, tw_key removed, const tw_value *added) {
    return removed != added->key && try_moving(world, entity, &removed, added);
}

/* Each kind of storage has its own function, so that neither pays for the other's registers. */
static TWI_NOINLINE tw_status add_to_archetype(tw_world *world, tw_entity entity,
                                               const tw_value *value) {
    if (TWI_LIKELY(try_moving(world, entity, NULL, value))) {
        return TW_OK;
    }
    return twi_add_general(world, entity, value, 1);
}

static TWI_NOINLINE tw_status add_to_set(tw_world *world, tw_entity entity, const tw_value *value) {
    if (TWI_LIKELY(twi_is_undisturbed(world) && twi_try_adding_sparse(world, entity, value))) {
        return TW_OK;
    }
    return twi_add_general(world, entity, value, 1);
}

tw_status tw_add_values(tw_world *world, tw_entity entity, const tw_value *values, size_t count) {
    if (TWI_UNLIKELY(count != 1)) {
        return twi_add_general(world, entity, values, count);
    }
    if (world->open) {
        return twi_defer_add(world, entity, values);
    }
    return twi_is_sparse(values->key) ? add_to_set(world, entity, values)
                                      : add_to_archetype(world, entity, values);
}

static TWI_NOINLINE tw_status remove_from_set(tw_world *world, tw_entity entity, tw_key key) {
    if (TWI_LIKELY(twi_is_undisturbed(world) && twi_try_removing_sparse(world, entity, key))) {
        return TW_OK;
    }
    return twi_remove_general(world, entity, key);
}

static TWI_NOINLINE tw_status remove_from_archetype(tw_world *world, tw_entity entity, tw_key key) {
    if (TWI_LIKELY(try_moving(world, entity, &key, NULL))) {
        return TW_OK;
    }
    return twi_remove_general(world, entity, key);
}

tw_status tw_remove_key(tw_world *world, tw_entity entity, tw_key key) {
    if (world->open) {
        return twi_defer_remove(world, entity, key);
    }
    return twi_is_sparse(key) ? remove_from_set(world, entity, key)
                              : remove_from_archetype(world, entity, key);
}
