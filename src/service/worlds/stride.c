#include "service/worlds/stride.h"

#include "ecs/world.h"
#include "service/worlds/events.h"
#include "service/worlds/step.h"
#include "tickwood/interrupt.h"

/* This bounds how old the readers' view can be, and how long it takes to undo a tick. */
enum { LONGEST_NANOSECONDS = 100000000 };

/* Ticks may be run again only if the state is all that they change. */
bool twi_begin_stride(twi_stride *stride, twi_served *served, int64_t most_ticks) {
    if (most_ticks < 2 || served->storage.history != TWI_NO_HISTORY || !served->present ||
        twi_has_unstored_parts(served->live) ||
        tw_set_recorder(served->live, NULL, false) != TW_OK) {
        return false;
    }
    stride->served = served;
    stride->began = twi_nanoseconds();
    stride->skipped_changes = served->live->skipped_changes;
    stride->most_ticks = most_ticks < TWI_LONGEST_STRIDE ? (size_t)most_ticks : TWI_LONGEST_STRIDE;
    stride->ticks = 0;
    served->live->is_expendable = true;
    return true;
}

bool twi_stride_goes_on(twi_stride *stride) {
    twi_served *served = stride->served;
    if (stride->ticks == stride->most_ticks || twi_has_extras(served->live) ||
        twi_nanoseconds() - stride->began > LONGEST_NANOSECONDS || tw_check_interrupt() != TW_OK) {
        return false;
    }
    twi_mutex_lock(&served->lock);
    bool goes_on = !served->is_watched && served->next_ticket == served->turn + 1 &&
                   twi_queue_pass_over(&served->queue, tw_tick(served->live));
    twi_mutex_unlock(&served->lock);
    return goes_on;
}

static void go_back(const twi_stride *stride) {
    tw_world *live = stride->served->live;
    twi_state start;
    twi_state_copy(&start, &stride->served->present->world->state);
    twi_replace_state(live, &start);
    live->skipped_changes = stride->skipped_changes;
}

/* The ticks ran before, so only a lack of memory can fail them. Nobody has seen them yet, and then
 * nobody does. */
static void undo_last_tick(twi_stride *stride) {
    tw_world *live = stride->served->live;
    if (live->furthest_tick < tw_tick(live)) {
        live->furthest_tick = tw_tick(live); /* for tw_is_rerun */
    }
    tw_interrupt outer;
    tw_set_interrupt(NULL, &outer);
    go_back(stride);
    if (tw_run(live, (int64_t)stride->ticks) != TW_OK) {
        go_back(stride);
        stride->ticks = 0;
    }
    tw_set_interrupt(&outer, NULL);
}

bool twi_tick_in_place(twi_stride *stride) {
    if (tw_step(stride->served->live) != TW_OK) {
        undo_last_tick(stride);
        return false;
    }
    stride->entity_counts[stride->ticks++] = (uint32_t)tw_entity_count(stride->served->live);
    return true;
}

int64_t twi_end_stride(twi_stride *stride) {
    twi_served *served = stride->served;
    served->live->is_expendable = false;
    (void)twi_record_in_memory(served, true); /* it had a recorder, so this needs no memory */
    twi_view *view = NULL;
    if (stride->ticks > 0) {
        (void)twi_view_of(served->live, &view); /* the ticks stand even without one */
    }

    twi_mutex_lock(&served->lock);
    twi_queue_put_back(&served->queue, tw_tick(served->live), &(twi_waiting_list){0});
    for (size_t i = 0; i < stride->ticks; i++) {
        twi_note_tick(served, served->tick + (int64_t)i, stride->entity_counts[i], 0);
    }
    twi_view *replaced = stride->ticks > 0 ? twi_publish_ticks(served, view) : NULL;
    twi_mutex_unlock(&served->lock);
    twi_view_release(replaced);
    return (int64_t)stride->ticks;
}
