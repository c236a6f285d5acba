/* Fetching a world from a bucket. Its part of the catalog and its blocks are downloaded into an
 * annex, which is then read like a data folder from anyone, packed, and unpacked into the store. */
#ifndef TWI_STORE_BUCKET_FETCH_H
#define TWI_STORE_BUCKET_FETCH_H

#include "store/pack/annex.h"
#include "store/s3/settings.h"

typedef struct twi_fetched {
    twi_annex annex; /* whose store is read-only, and can read that one world */
    char url[TWI_S3_URL];
} twi_fetched;

/* If the name that the world would get is in use, that is found out before much is downloaded.
 * `new_name` may be NULL. End the fetch even if this fails. */
tw_status twi_download_world(tw_store *host, const char *url, const char *name,
                             const char *new_name, twi_fetched *fetched);

/* Removes the annex, and passes `status` on. Where its message named the annex, it has the URL. */
tw_status twi_end_fetch(twi_fetched *fetched, tw_status status);

#endif
