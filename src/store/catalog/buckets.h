/* The catalog's rows for the buckets that the store publishes to, and for what it has put there.
 * They hold no key and no endpoint. */
#ifndef TWI_STORE_CATALOG_BUCKETS_H
#define TWI_STORE_CATALOG_BUCKETS_H

#include "store/catalog/db.h"
#include "store/s3/settings.h"

typedef struct twi_bucket_row {
    int64_t serial;
    char url[TWI_S3_URL];
    bool is_followed;
    bool is_elsewhere; /* it was followed while the folder had another path */
    int64_t began;     /* when it was first claimed, in milliseconds */
    int64_t published; /* when it was last brought up to date, */
    uint64_t stamp;    /* and the catalog's stamp then: see extract.h */
    char problem[TW_MAX_ERROR];
} twi_bucket_row;

typedef TWI_ARRAY(twi_bucket_row) twi_bucket_rows;

/* Appends them, oldest first. `folder` is the store's path. */
tw_status twi_list_buckets(twi_db *db, const char *folder, twi_bucket_rows *rows);

/* Looks for the row's URL, and fills in the rest. The serial is 0 if there is no such row. */
tw_status twi_find_bucket(twi_db *db, const char *folder, twi_bucket_row *row);

/* A twi_transaction, whose `user` is a bool to set. */
tw_status twi_follows_any_bucket(twi_db *db, void *follows);

/* Adds a row with its `url` and `began`, and sets its serial. */
tw_status twi_insert_bucket(twi_db *db, twi_bucket_row *row);

/* `folder` is NULL to stop following. Either way, the problem is forgotten. */
tw_status twi_stage_following(tw_bytes *staged, int64_t bucket, const char *folder);
tw_status twi_stage_caught_up(tw_bytes *staged, int64_t bucket, uint64_t stamp);
tw_status twi_stage_problem(tw_bytes *staged, int64_t bucket, const char *problem);

/* ---- Claims that the bucket may hold: see bucket/mirror.c ---- */

tw_status twi_has_claim(twi_db *db, int64_t bucket, const char *claim, bool *has);
tw_status twi_stage_claim(tw_bytes *staged, int64_t bucket, const char *claim);
tw_status twi_stage_spent_claim(tw_bytes *staged, int64_t bucket, const char *claim);

/* ---- Objects ---- */

typedef struct twi_object_row {
    const char *key;
    uint64_t content; /* a hash that tells its bytes from any others that the key might have */
    const char *etag; /* empty until it is known to have arrived */
} twi_object_row;

bool twi_next_object(twi_query *query, int64_t bucket, twi_object_row *row);
tw_status twi_stage_object(tw_bytes *staged, int64_t bucket, const twi_object_row *row);
tw_status twi_stage_lost_object(tw_bytes *staged, int64_t bucket, const char *key);

#endif
