/* Downloading some of a bucket's batches. Each data file that has any gets a namesake in a local
 * folder, with those blocks in their places and holes elsewhere. */
#ifndef TWI_STORE_BUCKET_RANGES_H
#define TWI_STORE_BUCKET_RANGES_H

#include "store/catalog/db.h"
#include "store/s3/request.h"

/* The batches are those that twi_want_batches has noted in `db`. */
tw_status twi_download_batches(twi_s3 *s3, twi_db *db, const twi_disk *disk, const char *folder);

#endif
