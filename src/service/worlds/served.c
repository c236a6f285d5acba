#include "service/worlds/served.h"

#include "base/utf8.h"
#include "model/library.h"
#include "service/commands/log.h"
#include "service/worlds/idle.h"
#include "sim/schedule.h"
#include "sim/timeline.h"
#include "space/scratch.h"

twi_origin twi_origin_of(const tw_world *world) {
    twi_origin origin = {.is_known = true, .seed = tw_seed(world)};
    twi_copy_text(origin.model, sizeof origin.model, tw_model_name(world));
    twi_utf8_repair(origin.model, strlen(origin.model));
    return origin;
}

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
    const tw_world *world = view ? view->world : served->live;
    twi_view *replaced = served->present;
    served->present = view;
    served->tick = tw_tick(world);
    served->entity_count = tw_entity_count(world);
    served->hash = view ? 0 : tw_hash(world);
    return replaced;
}

/* ---- Durability ---- */

int64_t twi_durable_tick(const twi_served *served) {
    int64_t last = served->tick - 1;
    if (!served->is_loaded || served->run.status == TWI_NEVER_RUN) {
        return last;
    }
    int64_t durable =
        served->forked_at; /* which the store counts only once the world has stepped */
    (void)twi_store_durable_tick(served->service->store, served->id.text, &durable);
    return durable < served->forked_at ? served->forked_at : durable < last ? durable : last;
}

bool twi_is_behind(twi_served *served) {
    twi_mutex_lock(&served->lock);
    bool is_behind =
        served->storage.history == TWI_DURABLE && twi_durable_tick(served) < served->tick - 1;
    twi_mutex_unlock(&served->lock);
    return is_behind;
}

tw_status twi_sync_served(twi_served *served) {
    if (served->storage.history != TWI_DURABLE) {
        return TW_OK;
    }
    tw_status status;
    twi_attempts attempts = twi_first_attempt(served->service, served);
    do {
        status = twi_store_sync_world(served->service->store, served->id.text);
    } while (twi_made_room(&attempts, status));
    return status;
}

/* ---- Loading ---- */

static tw_status read_state(twi_served *served, twi_view **view) {
    tw_store *store = served->service->store;
    if (served->service->options.read_only) {
        tw_world *snapshot;
        TW_TRY(tw_store_read(store, served->id.text, TW_PRESENT, &snapshot));
        return twi_view_adopt(snapshot, view);
    }
    TW_TRY(tw_store_resume(store, served->id.text, &served->live));
    return twi_view_of(served->live, view);
}

static tw_status load(twi_served *served, twi_view **view) {
    if (served->removed) {
        return twi_fail_removed(served);
    }
    twi_command_queue queue;
    twi_queue_init(&queue, &served->memory->allocator);
    tw_status status = read_state(served, view);
    if (status == TW_OK) {
        queue.open_tick = tw_tick((*view)->world);
        status = twi_log_read_waiting(served, &queue);
    }
    if (status != TW_OK) {
        twi_queue_free(&queue);
        twi_view_release(*view);
        *view = NULL;
        tw_destroy(&served->live);
        return status;
    }
    twi_origin origin = served->origin.is_known ? served->origin : twi_origin_of((*view)->world);
    twi_mutex_lock(&served->lock);
    served->origin = origin;
    served->queue = queue;
    served->is_loaded = true;
    twi_mutex_unlock(&served->lock);
    return TW_OK;
}

/* With the turn. */
static tw_status make_present(twi_served *served, twi_view **view) {
    *view = twi_view_hold(served->present);
    if (*view) {
        return TW_OK;
    }
    TW_TRY(served->is_loaded ? twi_view_of(served->live, view) : load(served, view));
    twi_mutex_lock(&served->lock);
    twi_publish(served, twi_view_hold(*view));
    twi_mutex_unlock(&served->lock);
    return TW_OK;
}

tw_status twi_present(twi_served *served, twi_view **view) {
    twi_mutex_lock(&served->lock);
    *view = twi_view_hold(served->present);
    served->is_watched = true;
    twi_mutex_unlock(&served->lock);
    if (*view) {
        return TW_OK;
    }
    tw_status status;
    twi_attempts attempts = twi_first_attempt(served->service, served);
    do {
        twi_take_turn(served);
        status = make_present(served, view);
        twi_end_turn(served);
    } while (twi_made_room(&attempts, status));
    return status;
}

tw_status twi_served_load(twi_served *served) {
    twi_view *view;
    TW_TRY(twi_present(served, &view));
    twi_view_release(view);
    return TW_OK;
}

tw_status twi_count_waiting(twi_served *served, size_t *count) {
    twi_mutex_lock(&served->lock);
    bool is_loaded = served->is_loaded;
    *count = served->queue.pushed;
    twi_mutex_unlock(&served->lock);
    return is_loaded ? TW_OK
                     : twi_count_waiting_commands(served->service->store, served->id.text, count);
}

/* ---- Unloading ---- */

bool twi_has_extras(const tw_world *world) {
    const twi_timeline *timeline = world->timeline;
    size_t disposable = twi_has_scratch(world);
    return twi_vector_count(world->opaques) > disposable ||
           twi_vector_count(world->observers) > 0 || world->locals ||
           (timeline && (timeline->hooks.count > 0 || timeline->history > 0));
}

bool twi_has_unstored_parts(const tw_world *world) {
    for (size_t i = 0; i < twi_vector_count(world->state.schedule); i++) {
        const twi_scheduled *processor = twi_scheduled_at(world->state.schedule, i);
        const tw_native_processor *native;
        if (!tw_expr_is_source(processor->source) &&
            twi_find_native_processor(world, processor->name, &native) != TW_OK) {
            return true;
        }
    }
    return twi_has_extras(world);
}

/* What an unloaded world gives up, to be freed away from its lock. */
typedef struct shed {
    tw_world *live;
    twi_view *present;
    twi_command_queue queue;
    twi_pin pins[TWI_PINS];
} shed;

/* With the turn. A user who comes later finds no present, and so waits for the turn. */
static bool shed_unless_used(twi_served *served, shed *parts) {
    uint64_t hash = served->present ? tw_hash(served->present->world) : served->hash;
    twi_mutex_lock(&served->lock);
    bool is_unused = served->users == 0 && !served->removed;
    if (is_unused) {
        *parts = (shed){.live = served->live, .present = served->present, .queue = served->queue};
        memcpy(parts->pins, served->pins, sizeof parts->pins);
        memset(served->pins, 0, sizeof served->pins);
        twi_queue_init(&served->queue, &served->memory->allocator);
        served->live = NULL;
        served->present = NULL;
        served->is_loaded = false;
        served->hash = hash;
        if (served->holders == 2) { /* the registry and the caller, so nobody is listening */
            free(served->events);
            served->events = NULL;
        }
    }
    twi_mutex_unlock(&served->lock);
    return is_unused;
}

/* Forks share a pool, which outlives one of them and would keep its memory. */
static void free_shed(shed *parts) {
    twi_family *family = parts->live ? parts->live->family : NULL;
    if (family) {
        twi_family_join(family);
    }
    for (size_t i = 0; i < TWI_PINS; i++) {
        twi_pin_free(&parts->pins[i]);
    }
    twi_queue_free(&parts->queue);
    twi_view_release(parts->present);
    tw_destroy(&parts->live);
    if (family) {
        twi_pool_trim(&family->pool);
        twi_family_leave(family);
    }
}

static bool take_turn_if_free(twi_served *served) {
    twi_mutex_lock(&served->lock);
    bool is_free = served->turn == served->next_ticket;
    served->next_ticket += is_free;
    twi_mutex_unlock(&served->lock);
    return is_free;
}

bool twi_served_unload(twi_served *served) {
    if (!take_turn_if_free(served)) {
        return false;
    }
    shed parts;
    bool must_stay =
        served->live && (twi_is_behind(served) || twi_has_unstored_parts(served->live));
    bool is_unloaded = !must_stay && shed_unless_used(served, &parts);
    if (is_unloaded) {
        free_shed(&parts); /* within the turn, as the store lets a world have one recorder */
    }
    twi_end_turn(served);
    return is_unloaded;
}
