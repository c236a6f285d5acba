/* One round of publishing, which brings one bucket up to date. */
#ifndef TWI_STORE_BUCKET_MIRROR_H
#define TWI_STORE_BUCKET_MIRROR_H

#include "store/catalog/buckets.h"
#include "store/s3/request.h"
#include "store/store.h"
#include "tickwood/bucket.h"

/* `bucket` is as twi_find_bucket left it, and gets a serial once anything may have been written.
 * Unless the round `may_begin`, a prefix without contents is TW_NOT_FOUND. It adds its counts to
 * `published`. A store has one round at a time. */
tw_status twi_mirror_store(tw_store *store, twi_s3 *s3, twi_bucket_row *bucket, bool may_begin,
                           tw_published *published);

#endif
