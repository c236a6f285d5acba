/* The objects under a bucket's prefix, during one round of publishing: those that the catalog says
 * this store put there, those that the bucket lists, and those that there should be. */
#ifndef TWI_STORE_BUCKET_INVENTORY_H
#define TWI_STORE_BUCKET_INVENTORY_H

#include "store/catalog/buckets.h"
#include "store/s3/objects.h"

enum { TWI_OBJECT_KEY = 256 };

/* In the order in which a round does them, so that no object ever names one that is missing. */
typedef enum twi_object_task {
    TWI_LEAVE_OBJECT,
    TWI_PUT_FILE,   /* from the folder, at its key */
    TWI_PUT_PART,   /* from `bytes`, as are the next two */
    TWI_PUT_COMMIT, /* which makes a version of a table */
    TWI_PUT_HINT,   /* which names the newest */
    TWI_DELETE_OBJECT
} twi_object_task;

typedef struct twi_bucket_object {
    char key[TWI_OBJECT_KEY];
    uint64_t content; /* see twi_object_row */
    uint64_t size;    /* of a file */
    tw_bytes bytes;
    twi_s3_label etag; /* that it had when this store put it */
    bool is_ours;      /* the catalog has it */
    bool is_listed;
    bool is_intact; /* it is listed with `etag` */
    bool is_wanted;
    bool is_done;
    twi_object_task task;
} twi_bucket_object;

/* All zero is empty. */
typedef struct twi_inventory {
    TWI_ARRAY(twi_bucket_object) objects;
    twi_map places; /* by a hash of the key */
} twi_inventory;

void twi_free_inventory(twi_inventory *inventory);

/* First what the catalog says, and then what the bucket does. */
tw_status twi_recall_objects(twi_inventory *inventory, twi_db *db, int64_t bucket);
tw_status twi_survey_objects(twi_inventory *inventory, twi_s3 *s3);

/* Says that the bucket should have this. Unless it does, `*missing` is an object with the task, for
 * the caller to give its bytes or size before the next call. Otherwise it is NULL. */
tw_status twi_want_object(twi_inventory *inventory, const char *key, uint64_t content,
                          twi_object_task task, twi_bucket_object **missing);

/* NULL, or someone else's version of that table, which readers might take for the newest. */
const char *twi_find_foreign_version(const twi_inventory *inventory, const char *folder);

#endif
