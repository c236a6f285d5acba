/* What a bucket should hold, as of one moment at which every tick is sealed. The catalog is read
 * once, and not held while anything is sent. */
#ifndef TWI_STORE_BUCKET_PLAN_H
#define TWI_STORE_BUCKET_PLAN_H

#include "store/bucket/inventory.h"
#include "store/store.h"

typedef struct twi_bucket_plan {
    tw_bytes frame; /* of the contents */
    uint64_t stamp; /* of the catalog */
} twi_bucket_plan;

/* Seals, and gives each object of the inventory its task. A new bucket gets its `began`. Free
 * `frame` even if this fails. */
tw_status twi_plan_bucket(tw_store *store, twi_bucket_row *bucket, twi_inventory *inventory,
                          twi_bucket_plan *plan);

#endif
