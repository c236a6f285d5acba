/* Which buckets a store publishes to, when, and how each is doing. */
#ifndef TWI_STORE_BUCKET_PUBLISHING_H
#define TWI_STORE_BUCKET_PUBLISHING_H

#include "store/catalog/buckets.h"
#include "store/store.h"
#include "tickwood/bucket.h"

/* With the turn: a round for each followed bucket that is behind. Tells of the first failure. */
tw_status twi_update_followed(tw_store *store, bool is_hurried, tw_published *published);

/* On closing: the same, in a hurry, unless someone has just waited for it. A failure is only noted
 * in the catalog. */
void twi_finish_publishing(tw_store *store);

#endif
