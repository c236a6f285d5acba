/* A store's history in object storage: Amazon S3, or a server that speaks like it. Link with
 * libtickwood-store.
 *
 *     tw_store_publish(store, "s3://runs/june", TW_PUBLISH_AND_FOLLOW, NULL);
 *
 * and on another machine:
 *
 *     tw_store_fetch(store, "s3://runs/june", "first", NULL, NULL);
 *
 * The folder stays the truth, and the bucket holds a copy that other tools read in place. The keys,
 * the region and the endpoint come from the AWS variables of the environment, as they are when one
 * of these is called or the store is opened. They are never stored, and no message has them.
 *
 * A wrong URL, a bucket that does not exist and missing keys are TW_INVALID. Refused keys are
 * TW_FORBIDDEN, and a bucket that cannot be reached after a few tries TW_IO. Each call can be
 * stopped: see interrupt.h. */
#ifndef TICKWOOD_BUCKET_H
#define TICKWOOD_BUCKET_H

#include "store.h"

TW_BEGIN_C

typedef enum tw_publishing {
    TW_PUBLISH_ONCE,       /* which leaves a bucket that is followed so */
    TW_PUBLISH_AND_FOLLOW, /* if that succeeds, again after each seal and on closing */
    TW_PUBLISH_NO_MORE     /* stops following, and leaves the bucket as it is */
} tw_publishing;

typedef struct tw_published {
    uint64_t objects_written;
    uint64_t objects_deleted;
    uint64_t bytes_sent;
    uint64_t requests;
    uint64_t reserved[4];
} tw_published;

/* Flushes, and brings s3://bucket/prefix up to date. It deletes what gc has since given back, but
 * never an object that this store did not put there. A prefix that another store, or a copy of this
 * one, has published to is TW_EXISTS. After a failure the bucket still reads, and the next call
 * goes on from there. `published` may be NULL.
 *
 * The folder remembers what it follows. A thread does that work, and no step waits for it or fails
 * with it; tw_store_buckets tells how it is going. A NULL `url` with TW_PUBLISH_ONCE does what
 * closing would, and reports it: it waits for the followed buckets that are behind, but gives up on
 * one that is silent for 3 seconds. */
TW_API tw_status tw_store_publish(tw_store *store, const char *url, tw_publishing how,
                                  tw_published *published);

/* Good only during the call that gives it. */
typedef struct tw_bucket_info {
    const char *url;
    const char *problem;  /* why the last try failed; NULL if it did not */
    int64_t published_at; /* when one last succeeded, in milliseconds since 1970; or 0 */
    bool is_followed;
    bool is_behind; /* the folder has changed since */
    uint64_t reserved[4];
} tw_bucket_info;

/* Calls `visit` for each place that the store has published to, until it fails. It reads only the
 * folder, and `visit` may use the store. */
TW_API tw_status tw_store_buckets(tw_store *store,
                                  tw_status (*visit)(const tw_bucket_info *bucket, void *user),
                                  void *user);

/* As tw_store_list, for the worlds that were published to `url` and not removed. It makes one
 * request. A place where nothing was published is TW_NOT_FOUND. */
TW_API tw_status tw_bucket_list(const char *url,
                                tw_status (*visit)(const tw_stored_info *info, void *user),
                                void *user);

/* Adds a published world to the store, as tw_store_unpack would add its pack, and downloads little
 * more than its own ticks and those that it has from its ancestors. Damage is TW_CORRUPT, and after
 * any failure nothing is added. `options` and `info` may be NULL. */
TW_API tw_status tw_store_fetch(tw_store *store, const char *url, const char *name,
                                const tw_stored_options *options, tw_stored_info *info);

TW_END_C
#endif
