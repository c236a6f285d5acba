#include "service/worlds/past.h"

#include <inttypes.h>

#include "service/commit.h"
#include "service/worlds/idle.h"

/* A tick kept in memory, with what is needed to run it again. Forks share them. */
typedef struct twi_moment {
    atomic_size_t holders;
    twi_view *state;
    twi_view *before; /* NULL for a starting state */
    tw_bytes text;    /* the commands, and then their strings */
    size_t command_count;
} twi_moment;

static void release_moment(twi_moment *moment) {
    if (moment && --moment->holders == 0) {
        twi_view_release(moment->state);
        twi_view_release(moment->before);
        tw_bytes_free(&moment->text);
        free(moment);
    }
}

static tw_status copy_commands(twi_moment *moment, const tw_command *commands, size_t count) {
    size_t size = count * sizeof *commands;
    for (size_t i = 0; i < count; i++) {
        size += strlen(commands[i].type) + strlen(commands[i].payload) + 2;
    }
    twi_writer writer = {.bytes = &moment->text};
    tw_command *copies = count > 0 ? (void *)twi_put_space(&writer, size) : NULL;
    if (copies) {
        char *text = (char *)(copies + count);
        for (size_t i = 0; i < count; i++) {
            copies[i].type = text;
            text = stpcpy(text, commands[i].type) + 1;
            copies[i].payload = text;
            text = stpcpy(text, commands[i].payload) + 1;
        }
        moment->command_count = count;
    }
    return writer.status;
}

/* ---- The ring, under the world's lock ---- */

static int64_t tick_of(const twi_moment *moment) {
    return twi_view_tick(moment->state);
}

static twi_moment *hold_moment(const twi_ring *moments, int64_t tick) {
    int64_t index = moments->count > 0 ? tick - tick_of(twi_ring_at(moments, 0)) : -1;
    if (index < 0 || (size_t)index >= moments->count) {
        return NULL;
    }
    twi_moment *moment = twi_ring_at(moments, (size_t)index);
    moment->holders++;
    return moment;
}

static void push_moment(twi_past *past, twi_moment *moment) {
    twi_ring_push(&past->moments, moment);
    moment->holders++;
}

static twi_moment *pop_oldest(twi_past *past) {
    twi_moment *moment = twi_ring_pop_oldest(&past->moments);
    past->first_tick = tick_of(moment) + 1;
    return moment;
}

/* ---- Recording ---- */

static tw_status fill_moment(twi_served *served, const tw_record *record, twi_moment *moment) {
    TW_TRY(twi_view_of(record->state, &moment->state));
    if (record->is_start) {
        return TW_OK;
    }
    if (record->edited) {
        TW_TRY(twi_view_of(record->edited, &moment->before));
    } else {
        /* Only whoever has the turn changes the ring, so it needs no lock to read it. */
        const twi_moment *newest = twi_ring_newest(&served->past.moments);
        moment->before = twi_view_hold(newest->state);
    }
    return copy_commands(moment, record->commands, record->command_count);
}

/* History stops growing at half of the memory, to leave room for the worlds themselves. */
static bool is_history_full(const twi_served *served) {
    return served->past.moments.count > served->service->options.limits.memory_ticks + 1 ||
           (served->past.moments.count > 2 && served->memory->used > served->memory->limit / 2);
}

/* The last thing in a tick that can fail, so the hook commits only if the tick stands. */
static tw_status commit_hook(const twi_served *served, const tw_record *record) {
    if (record->is_start || !served->hook.write) {
        return TW_OK;
    }
    return twi_commit_shared(served->service, served->hook.write, served->hook.user);
}

static tw_status keep_moment(twi_served *served, const tw_record *record, twi_moment *moment) {
    TW_TRY(fill_moment(served, record, moment));
    twi_mutex_lock(&served->lock);
    tw_status status = twi_ring_reserve(&served->memory->allocator, &served->past.moments);
    twi_mutex_unlock(&served->lock);
    TW_TRY(status);
    TW_TRY(commit_hook(served, record));

    twi_mutex_lock(&served->lock);
    push_moment(&served->past, moment);
    twi_moment *dropped = is_history_full(served) ? pop_oldest(&served->past) : NULL;
    served->past.started = true;
    twi_mutex_unlock(&served->lock);
    release_moment(dropped);
    return TW_OK;
}

static tw_status record_in_memory(void *user, const tw_record *record) {
    twi_served *served = user;
    if (served->storage.history == TWI_NO_HISTORY) {
        return commit_hook(served, record);
    }
    twi_moment *moment = calloc(1, sizeof *moment);
    if (!moment) {
        return twi_no_memory();
    }
    moment->holders = 1;
    moment->text.allocator = &served->memory->allocator;
    tw_status status = keep_moment(served, record, moment);
    release_moment(moment);
    return status;
}

tw_status twi_record_in_memory(twi_served *served, bool resume) {
    return tw_set_recorder(served->live, &(tw_recorder){.record = record_in_memory, .user = served},
                           resume);
}

/* Called with the parent's lock held. The fork's own ticks will begin with `forked_at`. */
static tw_status inherit(twi_served *served, const twi_served *parent) {
    twi_past *past = &served->past;
    const twi_past *old = &parent->past;
    if (parent->storage.history == TWI_DURABLE) {
        past->first_tick = old->first_tick;
        past->ancestor = parent->id;
        past->ancestor_last = served->forked_at - 1;
        return TW_OK;
    }
    /* A confined actor must not pin memory that is not its own. */
    if (served->storage.history != TWI_IN_MEMORY || parent->storage.history != TWI_IN_MEMORY ||
        served->memory != parent->memory || old->first_tick >= served->forked_at) {
        return TW_OK;
    }
    past->first_tick = old->first_tick;
    past->ancestor = old->ancestor;
    past->ancestor_last =
        old->ancestor_last < served->forked_at ? old->ancestor_last : served->forked_at - 1;
    for (size_t i = 0;
         i < old->moments.count && tick_of(twi_ring_at(&old->moments, i)) < served->forked_at;
         i++) {
        TW_TRY(twi_ring_reserve(&served->memory->allocator, &past->moments));
        push_moment(past, twi_ring_at(&old->moments, i));
    }
    return TW_OK;
}

tw_status twi_begin_past(twi_served *served, twi_served *parent) {
    served->past.first_tick = served->forked_at;
    tw_status status = TW_OK;
    if (parent) {
        twi_mutex_lock(&parent->lock);
        status = inherit(served, parent);
        twi_mutex_unlock(&parent->lock);
    }
    if (status != TW_OK || served->storage.history == TWI_DURABLE) {
        return status;
    }
    return twi_record_in_memory(served, false);
}

void twi_free_past(twi_served *served) {
    while (served->past.moments.count > 0) {
        release_moment(twi_ring_pop_oldest(&served->past.moments));
    }
    twi_ring_free(&served->memory->allocator, &served->past.moments);
}

/* ---- Reading ---- */

/* Where one tick is: in a moment, in the store, or else in the present. */
typedef struct location {
    twi_moment *moment;
    tw_id stored;
    twi_view *present;
} location;

void twi_range_of(const twi_served *served, int64_t *first, int64_t *last) {
    *last = served->tick - 1;
    *first = served->storage.history == TWI_NO_HISTORY ? *last : served->past.first_tick;
}

void twi_tick_range(twi_served *served, int64_t *first, int64_t *last) {
    twi_mutex_lock(&served->lock);
    twi_range_of(served, first, last);
    twi_mutex_unlock(&served->lock);
}

static tw_status check_tick(const twi_served *served, int64_t tick) {
    int64_t first, last;
    twi_range_of(served, &first, &last);
    if (tick >= first && tick <= last) {
        return TW_OK;
    }
    if (last < 0) {
        return tw_fail(TW_NOT_FOUND,
                       "the world \"%s\" has no tick %" PRId64
                       ": it has not been stepped, so it has only -1, the start",
                       served->name, tick);
    }
    return tw_fail(TW_NOT_FOUND,
                   "the world \"%s\" has no tick %" PRId64 ": it has %" PRId64 " to %" PRId64 "%s",
                   served->name, tick, first, last,
                   served->storage.history == TWI_NO_HISTORY ? ", and keeps no history" : "");
}

tw_status twi_check_tick(twi_served *served, int64_t tick) {
    twi_mutex_lock(&served->lock);
    tw_status status = check_tick(served, tick);
    twi_mutex_unlock(&served->lock);
    return status;
}

/* The durable world that has its ticks up to `until`, which is below all if none may be dropped. A
 * fork in memory keeps no tick of that world from gc, which may even have forgotten it. */
static tw_status find_stored_past(twi_served *served, twi_stored *stored, int64_t *until) {
    twi_mutex_lock(&served->lock);
    bool is_durable = served->storage.history == TWI_DURABLE;
    tw_id id = is_durable ? served->id : served->past.ancestor;
    *until = is_durable ? INT64_MAX : served->past.ancestor_last;
    twi_mutex_unlock(&served->lock);
    *stored = (twi_stored){0};
    if (!served->service->has_gaps || !id.text[0] || served->storage.history == TWI_NO_HISTORY) {
        *until = INT64_MIN;
        return TW_OK;
    }
    tw_status status = twi_locate(served->service->store, id.text, TW_EARLIEST, stored);
    if (status == TW_NOT_FOUND && is_durable) { /* it is only now being added */
        *until = INT64_MIN;
    }
    return status == TW_NOT_FOUND ? TW_OK : status;
}

tw_status twi_kept_ticks(twi_served *served, int64_t tick, int64_t last, twi_tick_span *kept) {
    twi_stored stored;
    int64_t until = 0;
    TW_TRY(find_stored_past(served, &stored, &until));
    *kept = (twi_tick_span){tick, last};
    if (tick > until || (stored.serial && stored.info.dropped_ticks == 0)) {
        return TW_OK;
    }
    twi_tick_span found = {INT64_MAX, INT64_MAX};
    if (stored.serial) {
        TW_TRY(twi_load_kept(served->service->store, &stored, tick, &found));
    }
    kept->first = found.first <= until ? found.first : until + 1;
    if (found.last < until && found.last < stored.info.last_tick && found.last < last) {
        kept->last = found.last;
    }
    return TW_OK;
}

tw_status twi_count_dropped_ticks(twi_served *served, int64_t *first_kept, uint64_t *count) {
    twi_stored stored;
    int64_t first, last, until = 0;
    twi_tick_range(served, &first, &last);
    *first_kept = first;
    *count = 0;
    if (served->storage.history == TWI_DURABLE) {
        TW_TRY(find_stored_past(served, &stored, &until));
        *count = stored.info.dropped_ticks;
        *first_kept = *count > 0 ? stored.info.first_tick : first;
        return TW_OK;
    }
    twi_tick_span kept;
    for (int64_t tick = first; tick <= last; tick = kept.last + 1) {
        TW_TRY(twi_kept_ticks(served, tick, last, &kept));
        *first_kept = tick == first ? kept.first : *first_kept;
        *count += (uint64_t)(kept.first - tick);
    }
    return TW_OK;
}

static bool is_only_in_present(const twi_served *served, int64_t tick) {
    return served->storage.history == TWI_NO_HISTORY ||
           (!served->past.started && tick == served->tick - 1);
}

static tw_status locate(twi_served *served, int64_t tick, location *found) {
    *found = (location){0};
    twi_mutex_lock(&served->lock);
    while (!served->present && is_only_in_present(served, tick)) {
        twi_mutex_unlock(&served->lock);
        TW_TRY(twi_served_load(served));
        twi_mutex_lock(&served->lock);
    }
    tw_status status = check_tick(served, tick);
    if (status == TW_OK && is_only_in_present(served, tick)) {
        found->present = twi_view_hold(served->present);
        served->is_watched = true;
    } else if (status == TW_OK) {
        found->moment = hold_moment(&served->past.moments, tick);
        found->stored = served->storage.history == TWI_DURABLE ? served->id : served->past.ancestor;
    }
    twi_mutex_unlock(&served->lock);
    return status;
}

/* Gives up the location for a held view of it; NULL if it is in the store. */
static twi_view *view_at(location *found) {
    twi_view *view = found->moment ? twi_view_hold(found->moment->state) : found->present;
    release_moment(found->moment);
    return view;
}

/* gc may have forgotten the ancestor of a fork in memory. */
tw_status twi_open_past_cursor(const twi_served *served, twi_tick_cursor **cursor) {
    bool is_durable = served->storage.history == TWI_DURABLE;
    const tw_id *id = is_durable ? &served->id : &served->past.ancestor;
    *cursor = NULL;
    tw_status status =
        id->text[0] ? twi_open_cursor(served->service->store, id->text, cursor) : TW_OK;
    return status == TW_NOT_FOUND && !is_durable ? TW_OK : status;
}

tw_status twi_skip_past(const twi_served *served, twi_tick_cursor *cursor, int64_t *tick) {
    const twi_past *past = &served->past;
    if (served->storage.history == TWI_DURABLE) {
        return cursor ? twi_skip_dropped(cursor, tick) : TW_OK;
    }
    if (past->ancestor.text[0] && *tick <= past->ancestor_last) {
        if (cursor) {
            TW_TRY(twi_skip_dropped(cursor, tick));
        }
        *tick = cursor && *tick <= past->ancestor_last ? *tick : past->ancestor_last + 1;
    }
    return TW_OK;
}

tw_status twi_read_past(twi_served *served, twi_tick_cursor *cursor, int64_t tick,
                        twi_view **view) {
    location found;
    TW_TRY(locate(served, tick, &found));
    *view = view_at(&found);
    if (*view) {
        return TW_OK;
    }
    tw_world *snapshot;
    tw_status status;
    twi_attempts attempts = twi_first_attempt(served->service, served);
    do {
        status = cursor ? twi_read_at_cursor(cursor, tick, &snapshot)
                        : tw_store_read(served->service->store, found.stored.text, tick, &snapshot);
    } while (twi_made_room(&attempts, status));
    TW_TRY(status);
    return twi_view_adopt(snapshot, view);
}

tw_status twi_read_tick(twi_served *served, int64_t tick, twi_view **view) {
    return twi_read_past(served, NULL, tick, view);
}

tw_status twi_hash_tick(twi_served *served, int64_t tick, uint64_t *hash) {
    location found;
    TW_TRY(locate(served, tick, &found));
    twi_view *view = view_at(&found);
    if (!view) {
        return tw_store_hash(served->service->store, found.stored.text, tick, hash);
    }
    *hash = tw_hash(view->world);
    twi_view_release(view);
    return TW_OK;
}

/* ---- Replaying ---- */

static tw_status replay_moment(const twi_moment *moment, tw_difference *difference) {
    const tw_command *commands = (const void *)moment->text.data;
    tw_world *again;
    TW_TRY(tw_fork(moment->before->world, NULL, &again));
    tw_status status = tw_step_with(again, commands, moment->command_count);
    if (status == TW_OK && tw_hash(again) != tw_hash(moment->state->world)) {
        status = tw_compare(moment->state->world, again, difference);
    }
    tw_destroy(&again);
    if (status != TW_OK || difference->kind == TW_SAME) {
        return status;
    }
    return tw_find_writer(moment->before->world, commands, moment->command_count, difference);
}

tw_status twi_replay_ticks(twi_served *served, int64_t from, int64_t to, tw_divergence *result) {
    *result = (tw_divergence){.first_tick = from + 1, .tick = from};
    while (result->tick < to && result->difference.kind == TW_SAME) {
        int64_t tick = ++result->tick;
        location found;
        TW_TRY(locate(served, tick, &found));
        tw_status status = TW_OK;
        if (found.moment && found.moment->before) {
            status = replay_moment(found.moment, &result->difference);
        } else if (!found.moment && !found.present) {
            bool is_own = served->storage.history == TWI_DURABLE;
            int64_t last =
                is_own || to < served->past.ancestor_last ? to : served->past.ancestor_last;
            status =
                tw_store_replay(served->service->store, found.stored.text, tick - 1, last, result);
            result->tick = result->difference.kind == TW_SAME ? last : result->tick;
        }
        twi_view_release(view_at(&found));
        TW_TRY(status);
    }
    return TW_OK;
}
