/* A request's body or its reply, held whole so that the service never waits for a client: in memory
 * while it is small, and then in a file with no name. That is in the data folder or, once there
 * is no room there, among the system's temporary files. */
#ifndef TWI_HTTP_SPOOL_H
#define TWI_HTTP_SPOOL_H

#include <stdio.h>

#include "base/memory.h"

/* Start from {.folder = the open data folder}. */
typedef struct twi_spool {
    int folder;
    tw_bytes bytes;
    FILE *file;
    bool is_in_folder;
    uint64_t size;
} twi_spool;

tw_status twi_spool_write(twi_spool *spool, const void *data, size_t size);

/* Ends the writing. All is then in `bytes`, or else can be read from `file`. */
tw_status twi_spool_rewind(twi_spool *spool);
void twi_spool_free(twi_spool *spool);

#endif
