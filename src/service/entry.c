#include "service/entry.h"

#include "service/log.h"

tw_status twi_entry_create(tw_service *service, twi_actor *keeper, twi_entry **entry) {
    twi_account *memory = keeper ? &keeper->memory : &service->memory;
    twi_entry *made = twi_alloc_zeroed(&memory->allocator, sizeof *made);
    if (!made) {
        return TW_NO_MEMORY;
    }
    made->holders = 1;
    made->service = service;
    made->keeper = twi_actor_hold(keeper);
    made->memory = memory;
    twi_queue_init(&made->queue, &memory->allocator);
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->changed, NULL);
    *entry = made;
    return TW_OK;
}

twi_entry *twi_entry_hold(twi_entry *entry) {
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

void twi_entry_release(twi_entry *entry) {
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
    pthread_cond_destroy(&entry->changed);
    pthread_mutex_destroy(&entry->lock);
    twi_actor *keeper = entry->keeper;
    twi_free(&entry->memory->allocator, entry, sizeof *entry);
    twi_actor_release(keeper);
}

tw_status twi_fail_removed(const twi_entry *entry) {
    return tw_fail(TW_NOT_FOUND, "the world \"%s\" was removed", entry->name);
}

void twi_take_turn(twi_entry *entry) {
    pthread_mutex_lock(&entry->lock);
    for (uint64_t ticket = entry->next_ticket++; entry->turn != ticket;) {
        pthread_cond_wait(&entry->changed, &entry->lock);
    }
    pthread_mutex_unlock(&entry->lock);
}

void twi_end_turn(twi_entry *entry) {
    pthread_mutex_lock(&entry->lock);
    entry->turn++;
    pthread_cond_broadcast(&entry->changed);
    pthread_mutex_unlock(&entry->lock);
}

twi_view *twi_publish(twi_entry *entry, twi_view *view) {
    twi_view *replaced = entry->present;
    entry->present = view;
    entry->tick = tw_tick(view->world);
    return replaced;
}

static tw_status resume(twi_entry *entry) {
    if (entry->removed) {
        return twi_fail_removed(entry);
    }
    TW_TRY(tw_store_resume(entry->service->store, entry->id.text, &entry->live));
    twi_queue queue;
    twi_queue_init(&queue, &entry->memory->allocator);
    queue.open_tick = tw_tick(entry->live);
    twi_view *view = NULL;
    tw_status status = twi_log_read_waiting(entry, &queue);
    if (status != TW_OK || (status = twi_view_of(entry->live, &view)) != TW_OK) {
        twi_queue_free(&queue);
        tw_destroy(&entry->live);
        return status;
    }
    pthread_mutex_lock(&entry->lock);
    entry->queue = queue;
    twi_publish(entry, view);
    pthread_mutex_unlock(&entry->lock);
    return TW_OK;
}

static twi_view *hold_present(twi_entry *entry) {
    pthread_mutex_lock(&entry->lock);
    twi_view *view = twi_view_hold(entry->present);
    pthread_mutex_unlock(&entry->lock);
    return view;
}

tw_status twi_present(twi_entry *entry, twi_view **view) {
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

tw_status twi_entry_load(twi_entry *entry) {
    twi_view *view;
    TW_TRY(twi_present(entry, &view));
    twi_view_release(view);
    return TW_OK;
}

tw_status twi_count_waiting(twi_entry *entry, size_t *count) {
    TW_TRY(twi_entry_load(entry));
    pthread_mutex_lock(&entry->lock);
    *count = entry->queue.pushed;
    pthread_mutex_unlock(&entry->lock);
    return TW_OK;
}
