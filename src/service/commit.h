/* Group commit: many requests write to the catalog, and wait for the disk once. */
#ifndef TWI_SERVICE_COMMIT_H
#define TWI_SERVICE_COMMIT_H

#include "service/service.h"

/* As twi_catalog_write, but callers that come together share a transaction, and so one sync of the
 * disk. `work` may run on another's thread, and again if another's failure undid it. */
tw_status twi_commit_shared(tw_service *service, twi_transaction *work, void *user);

#endif
