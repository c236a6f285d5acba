#include "store/bucket/publishing.h"

#include "store/bucket/follower.h"
#include "store/bucket/mirror.h"
#include "store/catalog/extract.h"

/* Otherwise a backup that someone opens would take the prefix from the folder that it copies. */
#define ELSEWHERE "the data folder has been moved or copied, so tell it again to follow, or to stop"

typedef struct standing {
    const tw_store *store;
    twi_bucket_rows buckets;
    uint64_t stamp;
} standing;

static tw_status read_standing(twi_db *db, void *user) {
    standing *s = user;
    TW_TRY(twi_list_buckets(db, s->store->folder.text, &s->buckets));
    return s->buckets.count > 0 ? twi_stamp_catalog(db, &s->stamp) : TW_OK;
}

static bool is_behind(const standing *s, const twi_bucket_row *bucket) {
    return bucket->published == 0 || bucket->problem[0] || bucket->stamp != s->stamp;
}

/* ---- Rounds ---- */

typedef enum round_kind { ASKED_FOR, FOLLOWING, HURRIED } round_kind;

static tw_status commit_and_free(tw_store *store, tw_bytes *staged, tw_status status) {
    if (status == TW_OK) {
        status = twi_commit_staged(store, staged, NULL, NULL);
    }
    tw_bytes_free(staged);
    return status;
}

/* Passes `status` on. In the catalog, a failure is there for any process to tell of. */
static tw_status note_outcome(tw_store *store, const twi_bucket_row *bucket, tw_status status) {
    if (status == TW_OK || status == TW_STOPPED || strcmp(bucket->problem, tw_error()) == 0) {
        return status;
    }
    twi_error failure;
    twi_keep_error(status, &failure);
    if (bucket->serial != 0) {
        tw_bytes staged = {0};
        (void)commit_and_free(store, &staged,
                              twi_stage_problem(&staged, bucket->serial, failure.message));
    }
    return twi_restore_error(&failure);
}

/* Only a round that was asked for begins a prefix. The folder keeps no endpoint, so under other
 * variables a followed URL may mean a namesake of the bucket, which belongs to someone else. */
static tw_status run_round(tw_store *store, twi_bucket_row *bucket, round_kind kind,
                           tw_published *published) {
    TW_TRY(note_outcome(store, bucket, twi_restore_error(&store->follower->unset)));
    twi_s3 s3;
    tw_status status = twi_open_s3(&s3, bucket->url, &store->follower->settings);
    if (status == TW_OK) {
        s3.is_hurried = kind == HURRIED;
        status = twi_mirror_store(store, &s3, bucket, kind == ASKED_FOR, published);
    }
    twi_close_s3(&s3);
    return note_outcome(store, bucket, status);
}

static tw_status update_each(tw_store *store, standing *s, round_kind kind,
                             tw_published *published) {
    twi_error first = {0};
    for (size_t i = 0; i < s->buckets.count; i++) {
        twi_bucket_row *bucket = &s->buckets.items[i];
        if (!bucket->is_followed || !is_behind(s, bucket)) {
            continue;
        }
        tw_status status = bucket->is_elsewhere ? tw_fail(TW_BUSY, ELSEWHERE)
                                                : run_round(store, bucket, kind, published);
        if (status != TW_OK && first.status == TW_OK) {
            twi_keep_error(twi_at(status, "%s is behind", bucket->url), &first);
        }
    }
    return twi_restore_error(&first);
}

tw_status twi_update_followed(tw_store *store, bool is_hurried, tw_published *published) {
    standing s = {.store = store};
    tw_status status = twi_catalog_read(store, read_standing, &s);
    if (status == TW_OK) {
        status = update_each(store, &s, is_hurried ? HURRIED : FOLLOWING, published);
    }
    if (is_hurried) {
        store->follower->tried_stamp = s.stamp;
    }
    twi_note_following(store, status);
    TWI_ARRAY_FREE(NULL, &s.buckets);
    return status;
}

static tw_status read_stamp(twi_db *db, void *stamp) {
    return twi_stamp_catalog(db, stamp);
}

void twi_finish_publishing(tw_store *store) {
    if (!twi_has_follower(store)) {
        return;
    }
    twi_end_follower(store);
    uint64_t stamp = 0;
    (void)tw_store_flush(store);
    if (twi_catalog_read(store, read_stamp, &stamp) == TW_OK &&
        stamp != store->follower->tried_stamp) {
        (void)twi_update_followed(store, true, &(tw_published){0});
    }
}

/* ---- What a caller asks for; all with the turn ---- */

/* Settings that were good are kept if the environment now has none. */
static tw_status refresh_settings(twi_follower *follower) {
    twi_s3_settings settings;
    TW_TRY(twi_read_s3_settings(&settings));
    follower->settings = settings;
    follower->unset.status = TW_OK;
    return TW_OK;
}

static tw_status catch_up(tw_store *store, tw_published *published) {
    if (!twi_has_follower(store)) {
        return TW_OK;
    }
    (void)refresh_settings(store->follower);
    (void)tw_store_flush(store); /* a round says why, if it matters there */
    return twi_update_followed(store, true, published);
}

static tw_status set_following(tw_store *store, const twi_bucket_row *bucket, const char *folder) {
    tw_bytes staged = {0};
    return commit_and_free(store, &staged, twi_stage_following(&staged, bucket->serial, folder));
}

static tw_status find_bucket(tw_store *store, const char *url, twi_bucket_row *bucket) {
    twi_s3_location location;
    twi_db *db = NULL;
    TW_TRY(twi_parse_s3_location(url, &location));
    memcpy(bucket->url, location.url, sizeof bucket->url);
    TW_TRY(twi_begin_read(store, &db));
    return twi_end_read(store, db, twi_find_bucket(db, store->folder.text, bucket));
}

static tw_status publish(tw_store *store, const char *url, tw_publishing how,
                         tw_published *published) {
    if (!url && how == TW_PUBLISH_ONCE) {
        return catch_up(store, published);
    }
    twi_bucket_row bucket = {0};
    TW_TRY(find_bucket(store, url, &bucket));
    if (how == TW_PUBLISH_NO_MORE) {
        return bucket.serial ? set_following(store, &bucket, NULL)
                             : tw_fail(TW_NOT_FOUND, "this data folder has never published to %s",
                                       bucket.url);
    }
    TW_TRY(refresh_settings(store->follower));
    TW_TRY(tw_store_sync(store));
    TW_TRY(run_round(store, &bucket, ASKED_FOR, published));
    if (how == TW_PUBLISH_ONCE) {
        return TW_OK;
    }
    TW_TRY(twi_start_follower(store));
    return set_following(store, &bucket, store->folder.text);
}

tw_status tw_store_publish(tw_store *store, const char *url, tw_publishing how,
                           tw_published *published) {
    tw_published unwanted;
    published = published ? published : &unwanted;
    *published = (tw_published){0};
    if ((unsigned)how > TW_PUBLISH_NO_MORE) {
        return tw_fail(TW_INVALID, "%d is not a way to publish", (int)how);
    }
    TW_TRY(twi_expect_writable(store));
    TW_TRY(twi_take_bucket_turn(store));
    tw_status status = publish(store, url, how, published);
    if (status == TW_OK) { /* the thread soon finds out again if another bucket is failing */
        twi_note_following(store, TW_OK);
    }
    twi_give_up_bucket_turn(store);
    return status;
}

tw_status tw_store_buckets(tw_store *store,
                           tw_status (*visit)(const tw_bucket_info *bucket, void *user),
                           void *user) {
    standing s = {.store = store};
    tw_status status = twi_catalog_read(store, read_standing, &s);
    for (size_t i = 0; status == TW_OK && i < s.buckets.count; i++) {
        const twi_bucket_row *bucket = &s.buckets.items[i];
        tw_bucket_info info = {bucket->url, .published_at = bucket->published,
                               .is_followed = bucket->is_followed,
                               .is_behind = is_behind(&s, bucket)};
        if (bucket->is_elsewhere) {
            info.problem = ELSEWHERE;
        } else if (bucket->problem[0]) {
            info.problem = bucket->problem;
        }
        status = visit(&info, user);
    }
    TWI_ARRAY_FREE(NULL, &s.buckets);
    return status;
}
