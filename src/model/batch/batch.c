/* Making a batch, and replacing its worlds. New worlds are all made before any takes its slot, so a
 * failure changes nothing, and a fork's parent may be one of those that are replaced. */
#include "base/error.h"
#include "ecs/world.h"
#include "model/batch/slots.h"
#include "model/batch/undo.h"
#include "tickwood/interrupt.h"

/* `world` is NULL if the fast way has the new one. */
static void replace_world(tw_batch *batch, uint32_t index, tw_world *world) {
    twi_batch_slot *slot = &batch->slots[index];
    if (slot->world) {
        tw_destroy(&slot->world);
    }
    *slot = (twi_batch_slot){.world = world};
}

/* Ends a call that the fast way took on. */
static tw_status yield_to_fast_way(tw_batch *batch, tw_status status) {
    TW_TRY(status);
    for (size_t i = 0; i < batch->chosen.count; i++) {
        replace_world(batch, batch->chosen.items[i], NULL);
    }
    return TW_OK;
}

static tw_status clear_made(tw_batch *batch) {
    TW_TRY(TWI_RESERVE(NULL, &batch->made, batch->chosen.count + 1));
    memset((void *)batch->made.items, 0, batch->chosen.count * sizeof(tw_world *));
    return TW_OK;
}

/* Puts the worlds that were made in the chosen slots, or after a failure destroys them. */
static tw_status settle_made(tw_batch *batch, tw_status status) {
    for (size_t i = 0; i < batch->chosen.count; i++) {
        if (status == TW_OK) {
            replace_world(batch, batch->chosen.items[i], batch->made.items[i]);
        } else {
            tw_destroy(&batch->made.items[i]);
        }
    }
    return status;
}

/* ---- Resetting ---- */

static tw_status make_one(size_t index, void *user) {
    tw_batch *batch = user;
    TW_TRY(tw_check_interrupt());
    return twi_make_world(&batch->origin, batch->seeds.items[index], &batch->made.items[index]);
}

/* Resets the chosen slots with the batch's `seeds`. */
static tw_status reset_chosen(tw_batch *batch) {
    const twi_slot_list *chosen = &batch->chosen;
    if (batch->fast) {
        tw_status status =
            twi_fast_reset(batch->fast, chosen->items, chosen->count, batch->seeds.items);
        if (!twi_is_declined(batch, status, batch->why_declined)) {
            return yield_to_fast_way(batch, status);
        }
    }
    TW_TRY(clear_made(batch));
    size_t failed = 0;
    twi_spread_loop loop = {make_one, batch, chosen->count, &batch->reset_pace, 1};
    tw_status status = twi_spread(&batch->crew, &loop, &failed);
    return settle_made(batch, twi_in_slot(batch, chosen->items[failed], status));
}

static tw_status reset(tw_batch *batch, const uint32_t *worlds, size_t count,
                       const uint64_t *seeds) {
    TW_TRY(twi_choose_slots(batch, worlds, count, false, &batch->chosen));
    TW_TRY(TWI_RESERVE(NULL, &batch->seeds, count));
    for (size_t i = 0; i < count; i++) {
        batch->seeds.items[i] = seeds ? seeds[i] : twi_seed_of_slot(batch, batch->chosen.items[i]);
    }
    return count > 0 ? reset_chosen(batch) : TW_OK;
}

tw_status tw_batch_reset(tw_batch *batch, const uint32_t *worlds, size_t count,
                         const uint64_t *seeds) {
    TW_TRY(twi_enter_batch(batch));
    return twi_leave_batch(batch, reset(batch, worlds, count, seeds));
}

/* ---- Forking ---- */

/* `seed` may be NULL. */
static tw_status fork_slot(tw_batch *batch, uint32_t slot, const uint64_t *seed, tw_world **fork) {
    const tw_world *world = batch->slots[slot].world;
    TW_TRY(world ? tw_fork(world, NULL, fork) : twi_fast_get(batch->fast, slot, fork));
    if (seed) {
        (*fork)->state.seed = *seed;
    }
    return TW_OK;
}

/* On one thread, since to fork a live world is to write it, and parents may repeat. */
static tw_status fork_each(tw_batch *batch, tw_batch *source, const uint64_t *seeds) {
    for (size_t i = 0; i < batch->chosen.count; i++) {
        TW_TRY(fork_slot(source, batch->parents.items[i], seeds ? &seeds[i] : NULL,
                         &batch->made.items[i]));
    }
    return TW_OK;
}

static tw_status fork_worlds(tw_batch *batch, const uint32_t *worlds, size_t count,
                             tw_batch *source, const uint32_t *parents, const uint64_t *seeds) {
    TW_TRY(twi_choose_slots(batch, worlds, count, false, &batch->chosen));
    TW_TRY(twi_at(twi_choose_slots(source, parents, count, true, &batch->parents), "parents"));
    if (count == 0) {
        return TW_OK;
    }
    if (batch->fast) {
        TW_TRY(twi_hand_over(source, batch->parents.items, count));
    }
    if (batch->fast && !source->why_slow) {
        tw_status status = twi_fast_fork(batch->fast, batch->chosen.items, count, source->fast,
                                         batch->parents.items, seeds);
        if (!twi_is_declined(batch, status, batch->why_declined)) {
            return yield_to_fast_way(batch, status);
        }
    } else if (batch->fast && source != batch) {
        twi_is_declined(batch, tw_set_error(TW_UNSUPPORTED, source->why_slow), batch->why_declined);
    }
    TW_TRY(clear_made(batch));
    return settle_made(batch, fork_each(batch, source, seeds));
}

tw_status tw_batch_fork(tw_batch *batch, const uint32_t *worlds, size_t count, tw_batch *source,
                        const uint32_t *parents, const uint64_t *seeds) {
    TW_TRY(twi_enter_batch(batch));
    tw_status status = source == batch ? TW_OK : twi_enter_batch(source);
    if (status == TW_OK) {
        status = twi_leave_batch(source, fork_worlds(batch, worlds, count, source, parents, seeds));
    }
    return twi_leave_batch(batch, status);
}

/* ---- One world ---- */

static tw_status check_index(const tw_batch *batch, size_t index, bool has_world) {
    if (index >= batch->count) {
        return tw_fail(TW_INVALID, "there is no world %zu in a batch of %zu", index, batch->count);
    }
    return has_world ? TW_OK : tw_fail(TW_INVALID, "the world is missing");
}

tw_status tw_batch_get(tw_batch *batch, size_t index, tw_world **world) {
    if (world) {
        *world = NULL;
    }
    TW_TRY(twi_enter_batch(batch));
    tw_status status = check_index(batch, index, world != NULL);
    if (status == TW_OK && world) {
        status = fork_slot(batch, (uint32_t)index, NULL, world);
    }
    return twi_leave_batch(batch, status);
}

tw_status tw_batch_set(tw_batch *batch, size_t index, const tw_world *world) {
    TW_TRY(twi_enter_batch(batch));
    tw_world *fork = NULL;
    tw_status status = check_index(batch, index, world != NULL);
    if (status == TW_OK) {
        status = twi_fork_for_batch(world, &fork);
    }
    if (status == TW_OK) {
        replace_world(batch, (uint32_t)index, fork);
    }
    return twi_leave_batch(batch, status);
}

/* ---- The batch itself ---- */

static tw_status fill(tw_batch *batch, const tw_batch_options *options, size_t count) {
    TW_TRY(twi_open_crew(&batch->crew, options->threads));
    TW_TRY(twi_open_origin(&batch->origin, options));
    batch->crew.memory = batch->origin.first->heap.pool;
    if (!(batch->slots = twi_alloc_zeroed(NULL, count * sizeof *batch->slots))) {
        return TW_NO_MEMORY;
    }
    batch->count = count;
    tw_status status = twi_fast_open(&batch->origin, count, &batch->crew, &batch->fast);
    if (!twi_is_declined(batch, status, batch->why_no_fast)) {
        TW_TRY(status);
    }
    TW_TRY(twi_choose_slots(batch, NULL, count, false, &batch->chosen));
    TW_TRY(TWI_RESERVE(NULL, &batch->seeds, count));
    for (size_t i = 0; i < count; i++) {
        uint64_t usual = options->world ? tw_seed(options->world) : i;
        batch->seeds.items[i] = options->seeds ? options->seeds[i] : usual;
    }
    return reset_chosen(batch);
}

tw_status tw_batch_create(const tw_batch_options *options, size_t count, tw_batch **batch) {
    if (batch) {
        *batch = NULL;
    }
    if (!options || !batch || count == 0) {
        return tw_fail(TW_INVALID, "a batch needs options, and at least one world");
    }
    if (count > TW_MAX_BATCH_WORLDS) {
        return tw_fail(TW_LIMIT, "a batch has at most %d worlds", TW_MAX_BATCH_WORLDS);
    }
    if (!(*batch = twi_alloc_zeroed(NULL, sizeof **batch))) {
        return TW_NO_MEMORY;
    }
    (*batch)->failed_world = -1;
    tw_status status = fill(*batch, options, count);
    if (status != TW_OK) {
        tw_batch_destroy(batch);
    }
    return status;
}

void tw_batch_destroy(tw_batch **pointer) {
    tw_batch *batch = pointer ? *pointer : NULL;
    if (!batch) {
        return;
    }
    *pointer = NULL;
    if (batch->fast) {
        twi_fast_close(batch->fast);
    }
    for (size_t i = 0; i < batch->groups.count; i++) {
        twi_free_batch_group(batch->groups.items[i]);
    }
    for (size_t i = 0; i < batch->count; i++) {
        tw_destroy(&batch->slots[i].world);
    }
    twi_free(NULL, batch->slots, batch->count * sizeof *batch->slots);
    TWI_ARRAY_FREE(NULL, &batch->groups);
    TWI_ARRAY_FREE(NULL, &batch->chosen);
    TWI_ARRAY_FREE(NULL, &batch->parents);
    TWI_ARRAY_FREE(NULL, &batch->seeds);
    TWI_ARRAY_FREE(NULL, &batch->staging);
    TWI_ARRAY_FREE(NULL, &batch->made);
    TWI_ARRAY_FREE(NULL, &batch->undo);
    twi_close_origin(&batch->origin);
    twi_close_crew(&batch->crew);
    twi_free(NULL, batch, sizeof *batch);
}

int64_t tw_batch_failed_world(const tw_batch *batch) {
    return batch->failed_world;
}

const char *tw_batch_why_slow(const tw_batch *batch) {
    return batch->why_slow;
}

static tw_status define(tw_batch *batch, const tw_batch_columns *columns,
                        const tw_batch_group **shape) {
    if (!columns || !shape) {
        return tw_fail(TW_INVALID, "defining a group needs columns and a place for the result");
    }
    TW_TRY(TWI_RESERVE(NULL, &batch->groups, 1));
    twi_batch_group *group;
    TW_TRY(twi_compile_group(batch->origin.first, columns, &group));
    group->batch = batch;
    group->index = batch->groups.count;
    batch->groups.items[batch->groups.count++] = group;
    tw_status status = batch->fast ? twi_fast_serves(batch->fast, group) : TW_OK;
    if (!twi_is_declined(batch, status, group->why_slow)) {
        TW_TRY(status);
    }
    *shape = &group->shape;
    return TW_OK;
}

tw_status tw_batch_define(tw_batch *batch, const tw_batch_columns *columns,
                          const tw_batch_group **group) {
    TW_TRY(twi_enter_batch(batch));
    return twi_leave_batch(batch, define(batch, columns, group));
}
