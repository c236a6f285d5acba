#include "service/worlds/served.h"

#include "service/commands/log.h"

tw_status twi_served_create(tw_service *service, twi_actor *keeper, twi_served **served) {
    twi_account *memory = keeper ? &keeper->memory : &service->memory;
    twi_served *made = twi_alloc_zeroed(&memory->allocator, sizeof *made);
    if (!made) {
        return TW_NO_MEMORY;
    }
    made->holders = 1;
    made->service = service;
    made->keeper = twi_actor_hold(keeper);
    made->memory = memory;
    twi_queue_init(&made->queue, &memory->allocator);
    twi_mutex_init(&made->lock);
    twi_condition_init(&made->changed);
    *served = made;
    return TW_OK;
}

twi_served *twi_served_hold(twi_served *served) {
    served->holders++;
    return served;
}

void twi_served_release(twi_served *served) {
    if (!served || --served->holders > 0) {
        return;
    }
    for (size_t i = 0; i < TWI_PINS; i++) {
        twi_pin_free(&served->pins[i]);
    }
    tw_destroy(&served->live);
    twi_view_release(served->present);
    twi_free_past(served);
    twi_queue_free(&served->queue);
    TWI_ARRAY_FREE(NULL, &served->timings);
    free(served->events);
    free(served->run.error);
    twi_condition_destroy(&served->changed);
    twi_mutex_destroy(&served->lock);
    twi_actor *keeper = served->keeper;
    twi_free(&served->memory->allocator, served, sizeof *served);
    twi_actor_release(keeper);
}

tw_status twi_fail_removed(const twi_served *served) {
    return tw_fail(TW_NOT_FOUND, "the world \"%s\" was removed", served->name);
}

void twi_take_turn(twi_served *served) {
    twi_mutex_lock(&served->lock);
    for (uint64_t ticket = served->next_ticket++; served->turn != ticket;) {
        twi_wait(&served->changed, &served->lock);
    }
    twi_mutex_unlock(&served->lock);
}

void twi_end_turn(twi_served *served) {
    twi_mutex_lock(&served->lock);
    served->turn++;
    twi_wake_all(&served->changed);
    twi_mutex_unlock(&served->lock);
}

twi_view *twi_publish(twi_served *served, twi_view *view) {
    twi_view *replaced = served->present;
    served->present = view;
    served->tick = tw_tick(view->world);
    return replaced;
}

static tw_status resume(twi_served *served) {
    if (served->removed) {
        return twi_fail_removed(served);
    }
    TW_TRY(tw_store_resume(served->service->store, served->id.text, &served->live));
    twi_command_queue queue;
    twi_queue_init(&queue, &served->memory->allocator);
    queue.open_tick = tw_tick(served->live);
    twi_view *view = NULL;
    tw_status status = twi_log_read_waiting(served, &queue);
    if (status != TW_OK || (status = twi_view_of(served->live, &view)) != TW_OK) {
        twi_queue_free(&queue);
        tw_destroy(&served->live);
        return status;
    }
    twi_mutex_lock(&served->lock);
    served->queue = queue;
    twi_publish(served, view);
    twi_mutex_unlock(&served->lock);
    return TW_OK;
}

static twi_view *hold_present(twi_served *served) {
    twi_mutex_lock(&served->lock);
    twi_view *view = twi_view_hold(served->present);
    twi_mutex_unlock(&served->lock);
    return view;
}

tw_status twi_present(twi_served *served, twi_view **view) {
    *view = hold_present(served);
    if (*view) {
        return TW_OK;
    }
    twi_take_turn(served);
    tw_status status = served->live ? TW_OK : resume(served);
    twi_end_turn(served);
    TW_TRY(status);
    *view = hold_present(served);
    return TW_OK;
}

tw_status twi_served_load(twi_served *served) {
    twi_view *view;
    TW_TRY(twi_present(served, &view));
    twi_view_release(view);
    return TW_OK;
}

tw_status twi_count_waiting(twi_served *served, size_t *count) {
    TW_TRY(twi_served_load(served));
    twi_mutex_lock(&served->lock);
    *count = served->queue.pushed;
    twi_mutex_unlock(&served->lock);
    return TW_OK;
}
