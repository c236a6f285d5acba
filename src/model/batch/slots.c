#include "model/batch/slots.h"

#include <stdio.h>

#include "base/error.h"

tw_status twi_enter_batch(tw_batch *batch) {
    if (!batch) {
        return tw_fail(TW_INVALID, "there is no batch");
    }
    if (batch->is_busy) {
        return tw_fail(TW_BUSY, "cannot use a batch during one of its own calls");
    }
    batch->is_busy = true;
    batch->failed_world = -1;
    batch->why_slow = batch->fast ? NULL : batch->why_no_fast;
    return TW_OK;
}

tw_status twi_leave_batch(tw_batch *batch, tw_status status) {
    batch->is_busy = false;
    if (status == TW_STOPPED) {
        return tw_fail(status, "the batch was stopped, and no world changed");
    }
    return status;
}

static tw_status refuse_repeats(tw_batch *batch, const twi_slot_list *list) {
    size_t distinct = 0;
    while (distinct < list->count && !batch->slots[list->items[distinct]].is_chosen) {
        batch->slots[list->items[distinct++]].is_chosen = true;
    }
    for (size_t i = 0; i < distinct; i++) {
        batch->slots[list->items[i]].is_chosen = false;
    }
    if (distinct < list->count) {
        return tw_fail(TW_INVALID, "world %u is chosen twice", (unsigned)list->items[distinct]);
    }
    return TW_OK;
}

tw_status twi_choose_slots(tw_batch *batch, const uint32_t *worlds, size_t count, bool may_repeat,
                           twi_slot_list *list) {
    if (count > TW_MAX_BATCH_WORLDS) {
        return tw_fail(TW_LIMIT, "a call takes at most %d worlds", TW_MAX_BATCH_WORLDS);
    }
    list->count = 0;
    TW_TRY(TWI_RESERVE(NULL, list, count + 1));
    list->count = count;
    uint32_t highest = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t slot = list->items[i] = worlds ? worlds[i] : i;
        highest = slot > highest ? slot : highest;
    }
    if (highest >= batch->count) {
        return tw_fail(TW_INVALID, "there is no world %u in a batch of %zu", (unsigned)highest,
                       batch->count);
    }
    return worlds && !may_repeat ? refuse_repeats(batch, list) : TW_OK;
}

tw_status twi_in_slot(tw_batch *batch, uint32_t slot, tw_status status) {
    if (status == TW_OK || status == TW_STOPPED) {
        return status;
    }
    batch->failed_world = slot;
    return twi_at(status, "world %u", (unsigned)slot);
}

bool twi_is_declined(tw_batch *batch, tw_status status, char reason[TWI_REASON_BYTES]) {
    if (status == TW_UNSUPPORTED) {
        snprintf(reason, TWI_REASON_BYTES, "%s", tw_error());
        batch->why_slow = reason;
    }
    return status == TW_UNSUPPORTED;
}

tw_status twi_hand_over(tw_batch *batch, const uint32_t *slots, size_t count) {
    size_t ordinary = 0;
    for (size_t i = 0; i < count && !batch->why_slow; i++) {
        ordinary += batch->slots[slots[i]].world != NULL;
        if (batch->slots[slots[i]].is_unfit) {
            batch->why_slow = batch->why_unfit;
        }
    }
    for (size_t i = 0; ordinary > 0 && i < count && !batch->why_slow; i++) {
        twi_batch_slot *slot = &batch->slots[slots[i]];
        tw_status status = slot->world ? twi_fast_put(batch->fast, slots[i], slot->world) : TW_OK;
        slot->is_unfit = twi_is_declined(batch, status, batch->why_unfit);
        if (!slot->is_unfit) {
            TW_TRY(status);
            tw_destroy(&slot->world);
        }
    }
    return TW_OK;
}

uint64_t twi_seed_of_slot(const tw_batch *batch, uint32_t slot) {
    const tw_world *world = batch->slots[slot].world;
    return world ? tw_seed(world) : twi_fast_seed(batch->fast, slot);
}
