#include "store/bucket/follower.h"

#include "base/interrupt.h"
#include "store/bucket/publishing.h"

enum { SHORTEST_PAUSE_SECONDS = 1, LONGEST_PAUSE_SECONDS = 60 };

static const uint64_t second = 1000000000;

/* ---- The thread ---- */

static bool must_give_way(void *user) {
    const twi_follower *follower = user;
    return follower->waiting > 0 || follower->is_ending;
}

static tw_status find_unsealed(twi_db *db, void *is_found) {
    twi_query query = {.db = db};
    *(bool *)is_found = twi_next_table(&query, TWI_UNSEALED_TABLES, &(twi_table_row){0});
    return twi_end_query(&query);
}

/* Changes that bring no seal, such as a world's removal, go once the store is at rest. */
static tw_status follow(tw_store *store, bool is_due) {
    bool has_unsealed = false;
    if (!is_due) {
        TW_TRY(twi_catalog_read(store, find_unsealed, &has_unsealed));
    }
    return has_unsealed ? TW_OK : twi_update_followed(store, false, &(tw_published){0});
}

static void *run_thread(void *user) {
    tw_store *store = user;
    twi_follower *follower = store->follower;
    tw_set_interrupt(&(tw_interrupt){must_give_way, follower}, NULL);
    uint64_t pause = 0, ended = twi_nanoseconds();
    twi_mutex_lock(&store->mutex);
    while (!follower->is_ending) {
        uint64_t rest = (follower->is_due ? pause : store->options.idle_seconds) * second;
        uint64_t rested = twi_nanoseconds() - ended;
        if (follower->is_taken || follower->waiting > 0) {
            twi_wait(&follower->changed, &store->mutex);
            continue;
        }
        if (rested < rest) {
            twi_wait_at_most(&follower->changed, &store->mutex, rest - rested);
            continue;
        }
        bool was_due = follower->is_due;
        follower->is_due = false;
        follower->is_taken = follower->is_following = true;
        twi_mutex_unlock(&store->mutex);
        tw_status status = follow(store, was_due);
        bool has_failed = status != TW_OK && status != TW_STOPPED;
        pause = twi_max(SHORTEST_PAUSE_SECONDS,
                        has_failed ? twi_min(2 * pause, LONGEST_PAUSE_SECONDS) : 0);
        ended = twi_nanoseconds();
        twi_mutex_lock(&store->mutex);
        follower->is_due |= status != TW_OK;
        follower->is_taken = follower->is_following = false;
        twi_wake_all(&follower->changed);
    }
    twi_mutex_unlock(&store->mutex);
    return NULL;
}

tw_status twi_start_follower(tw_store *store) {
    twi_follower *follower = store->follower;
    if (follower->is_started) {
        return TW_OK;
    }
    twi_thread_options options = {.ignores_signals = true};
    int error = twi_start_thread(&follower->thread, &options, run_thread, store);
    follower->is_started = error == 0;
    return twi_file_status(error, "start the publishing thread for", store->folder.text);
}

/* ---- With the store ---- */

tw_status twi_open_follower(tw_store *store) {
    twi_follower *follower = twi_alloc_zeroed(NULL, sizeof *follower);
    if (!follower) {
        return TW_NO_MEMORY;
    }
    twi_condition_init(&follower->changed);
    follower->is_due = true;
    twi_mutex_lock(&store->mutex);
    store->follower = follower;
    twi_mutex_unlock(&store->mutex);
    bool follows = false;
    TW_TRY(twi_catalog_read(store, twi_follows_any_bucket, &follows));
    if (!follows) {
        return TW_OK;
    }
    twi_keep_error(twi_read_s3_settings(&follower->settings), &follower->unset);
    return twi_start_follower(store);
}

bool twi_has_follower(const tw_store *store) {
    return store->follower && store->follower->is_started;
}

void twi_end_follower(tw_store *store) {
    twi_follower *follower = store->follower;
    if (!twi_has_follower(store)) {
        return;
    }
    twi_mutex_lock(&store->mutex);
    follower->is_ending = true;
    twi_wake_all(&follower->changed);
    twi_mutex_unlock(&store->mutex);
    twi_join_thread(follower->thread);
}

void twi_free_follower(tw_store *store) {
    if (store->follower) {
        twi_condition_destroy(&store->follower->changed);
        twi_free(NULL, store->follower, sizeof *store->follower);
        store->follower = NULL;
    }
}

/* A round's own seal is no reason for another round. */
void twi_tell_follower(tw_store *store) {
    twi_mutex_lock(&store->mutex);
    if (store->follower && !store->is_sealing_for_bucket) {
        store->follower->is_due = true;
        twi_wake_all(&store->follower->changed);
    }
    twi_mutex_unlock(&store->mutex);
}

bool twi_is_following_failing(tw_store *store, twi_error *failure) {
    if (!store->follower || !store->follower->is_failing) {
        return false;
    }
    twi_mutex_lock(&store->mutex);
    *failure = store->follower->failure;
    twi_mutex_unlock(&store->mutex);
    return failure->status != TW_OK;
}

void twi_note_following(tw_store *store, tw_status status) {
    if (status != TW_STOPPED) {
        twi_mutex_lock(&store->mutex);
        store->follower->is_failing = twi_keep_error(status, &store->follower->failure) != TW_OK;
        twi_mutex_unlock(&store->mutex);
    }
}

/* ---- Turns ---- */

tw_status twi_take_bucket_turn(tw_store *store) {
    twi_follower *follower = store->follower;
    tw_status status = TW_OK;
    twi_mutex_lock(&store->mutex);
    follower->waiting++;
    while (status == TW_OK && follower->is_taken) {
        twi_wait_at_most(&follower->changed, &store->mutex, TWI_LISTEN_NANOSECONDS);
        if (follower->is_taken && !follower->is_following) {
            twi_mutex_unlock(&store->mutex); /* an interrupt may take locks of its own */
            status = tw_check_interrupt();
            twi_mutex_lock(&store->mutex);
        }
    }
    follower->waiting--;
    follower->is_taken |= status == TW_OK;
    twi_wake_all(&follower->changed);
    twi_mutex_unlock(&store->mutex);
    return status;
}

void twi_give_up_bucket_turn(tw_store *store) {
    twi_mutex_lock(&store->mutex);
    store->follower->is_taken = false;
    store->follower->is_due = true; /* in case this turn sealed, or failed */
    twi_wake_all(&store->follower->changed);
    twi_mutex_unlock(&store->mutex);
}
