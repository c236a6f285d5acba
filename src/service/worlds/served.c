#include "service/worlds/served.h"

#include "service/commands/log.h"

tw_status twi_served_create(tw_service *service, twi_actor *keeper, twi_served **entry) {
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
    *entry = made;
    return TW_OK;
}

twi_served *twi_served_hold(twi_served *entry) {
    entry->holders++;
    return entry;
}

void twi_pin_free(twi_pin *pin) {
    tw_bytes_free(&pin->entities);
    tw_bytes_free(&pin->columns);
    twi_view_release(pin->view);
    twi_account_give_back(pin->account, pin->set_aside);
    *pin = (twi_pin){0};
}

void twi_served_release(twi_served *entry) {
    if (!entry || --entry->holders > 0) {
        return;
    }
    for (size_t i = 0; i < TWI_PINS; i++) {
        twi_pin_free(&entry->pins[i]);
    }
    tw_destroy(&entry->live);
    twi_view_release(entry->present);
    twi_free_past(entry);
    twi_queue_free(&entry->queue);
    TWI_ARRAY_FREE(NULL, &entry->timings);
    free(entry->events);
    free(entry->run.error);
    twi_condition_destroy(&entry->changed);
    twi_mutex_destroy(&entry->lock);
    twi_actor *keeper = entry->keeper;
    twi_free(&entry->memory->allocator, entry, sizeof *entry);
    twi_actor_release(keeper);
}

tw_status twi_fail_removed(const twi_served *entry) {
    return tw_fail(TW_NOT_FOUND, "the world \"%s\" was removed", entry->name);
}

void twi_take_turn(twi_served *entry) {
    twi_mutex_lock(&entry->lock);
    for (uint64_t ticket = entry->next_ticket++; entry->turn != ticket;) {
        twi_wait(&entry->changed, &entry->lock);
    }
    twi_mutex_unlock(&entry->lock);
}

void twi_end_turn(twi_served *entry) {
    twi_mutex_lock(&entry->lock);
    entry->turn++;
    twi_wake_all(&entry->changed);
    twi_mutex_unlock(&entry->lock);
}

twi_view *twi_publish(twi_served *entry, twi_view *view) {
    twi_view *replaced = entry->present;
    entry->present = view;
    entry->tick = tw_tick(view->world);
    return replaced;
}

static tw_status resume(twi_served *entry) {
    if (entry->removed) {
        return twi_fail_removed(entry);
    }
    TW_TRY(tw_store_resume(entry->service->store, entry->id.text, &entry->live));
    twi_command_queue queue;
    twi_queue_init(&queue, &entry->memory->allocator);
    queue.open_tick = tw_tick(entry->live);
    twi_view *view = NULL;
    tw_status status = twi_log_read_waiting(entry, &queue);
    if (status != TW_OK || (status = twi_view_of(entry->live, &view)) != TW_OK) {
        twi_queue_free(&queue);
        tw_destroy(&entry->live);
        return status;
    }
    twi_mutex_lock(&entry->lock);
    entry->queue = queue;
    twi_publish(entry, view);
    twi_mutex_unlock(&entry->lock);
    return TW_OK;
}

static twi_view *hold_present(twi_served *entry) {
    twi_mutex_lock(&entry->lock);
    twi_view *view = twi_view_hold(entry->present);
    twi_mutex_unlock(&entry->lock);
    return view;
}

tw_status twi_present(twi_served *entry, twi_view **view) {
    *view = hold_present(entry);
    if (*view) {
        return TW_OK;
    }
    twi_take_turn(entry);
    tw_status status = entry->live ? TW_OK : resume(entry);
    twi_end_turn(entry);
    TW_TRY(status);
    *view = hold_present(entry);
    return TW_OK;
}

tw_status twi_served_load(twi_served *entry) {
    twi_view *view;
    TW_TRY(twi_present(entry, &view));
    twi_view_release(view);
    return TW_OK;
}

tw_status twi_count_waiting(twi_served *entry, size_t *count) {
    TW_TRY(twi_served_load(entry));
    twi_mutex_lock(&entry->lock);
    *count = entry->queue.pushed;
    twi_mutex_unlock(&entry->lock);
    return TW_OK;
}
