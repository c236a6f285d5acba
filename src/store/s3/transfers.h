/* Many transfers at once. A bucket takes tens of milliseconds over each request, and gives one
 * connection only a part of the network. */
#ifndef TWI_STORE_S3_TRANSFERS_H
#define TWI_STORE_S3_TRANSFERS_H

#include "store/s3/request.h"

typedef tw_status twi_s3_transfer(twi_s3 *s3, size_t number, void *user);

/* Calls `transfer` for each number below `count`, on several threads, each with a client like `s3`,
 * and adds their counts to its own. The first failure, or the caller's interrupt, stops the rest.
 */
tw_status twi_run_transfers(twi_s3 *s3, size_t count, twi_s3_transfer *transfer, void *user);

#endif
