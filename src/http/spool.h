/* A request's body or its reply, held whole so that the service never waits for a client: in memory
 * while it is small, and then in a file with no name. */
#ifndef TWI_HTTP_SPOOL_H
#define TWI_HTTP_SPOOL_H

#include <stdio.h>

#include "base/memory.h"

/* Start from {.folder = where the file may go}. */
typedef struct twi_spool {
    const char *folder;
    tw_bytes bytes;
    FILE *file;
    uint64_t size;
} twi_spool;

tw_status twi_spool_write(twi_spool *spool, const void *data, size_t size);

/* Ends the writing. What is not in `bytes` can then be read from the start of `file`. */
tw_status twi_spool_rewind(twi_spool *spool);
void twi_spool_free(twi_spool *spool);

#endif
