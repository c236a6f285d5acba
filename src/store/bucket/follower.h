/* The follower is a writable store's thread for the buckets that it follows. It runs a round after
 * each seal, and tries a failed one again after a pause that grows. Nothing waits for it: whoever
 * wants to run a round of their own stops the follower's, and takes the turn. */
#ifndef TWI_STORE_BUCKET_FOLLOWER_H
#define TWI_STORE_BUCKET_FOLLOWER_H

#include "base/error.h"
#include "store/s3/settings.h"
#include "store/store.h"

typedef struct twi_follower {
    /* For whoever has the turn. */
    twi_s3_settings settings;
    twi_error unset;      /* why there are no settings, if there are none */
    uint64_t tried_stamp; /* of the catalog when someone last waited for the buckets */
    atomic_bool is_started;
    twi_thread thread;

    /* Under the store's mutex. */
    twi_condition changed;
    atomic_size_t waiting; /* for the turn */
    atomic_bool is_ending;
    bool is_taken;
    bool is_following; /* it is the thread that has the turn */
    bool is_due;
    atomic_bool is_failing;
    twi_error failure;
} twi_follower;

/* On opening a store for writing. There is a thread only if a bucket is followed. */
tw_status twi_open_follower(tw_store *store);

/* Whether a bucket has been followed since the store was opened. */
bool twi_has_follower(const tw_store *store);

/* Ends the thread, if there is one. */
void twi_end_follower(tw_store *store);
void twi_free_follower(tw_store *store);

/* With the table writer claimed: tables have new versions. */
void twi_tell_follower(tw_store *store);

/* Whether the latest try at the followed buckets failed, and why. It is quick if not. */
bool twi_is_following_failing(tw_store *store, twi_error *failure);
void twi_note_following(tw_store *store, tw_status status);

/* A wait for another caller can be interrupted. */
tw_status twi_take_bucket_turn(tw_store *store);
void twi_give_up_bucket_turn(tw_store *store);

/* With the turn: starts the thread unless it runs. */
tw_status twi_start_follower(tw_store *store);

#endif
