/* Making many files durable at once. A sync waits for the disk, and a world with hundreds of tables
 * would wait hundreds of times. So when there are many, and the file system can be trusted with it,
 * each file's sync is put off, and one sync of the whole file system then stands for all. That one
 * also waits for other programs' writes, which is why a few files are still synced one by one. */
#ifndef TWI_STORE_FILES_SYNCS_H
#define TWI_STORE_FILES_SYNCS_H

#include "store/files/files.h"

enum { TWI_FEW_FILES = 16 };

/* Start from {&anchor}: a file that has been open since before anything was written. */
typedef struct twi_syncs {
    const twi_file *anchor;
    bool is_wholesale;
    bool is_owed;
    uint64_t device; /* the anchor's */
} twi_syncs;

/* Says that so many files will be synced before the next twi_finish_syncs. */
void twi_expect_syncs(twi_syncs *syncs, size_t count);

/* twi_file_sync and twi_sync_name, by the next twi_finish_syncs at the latest. The file may be
 * closed before that. */
tw_status twi_sync_soon(twi_syncs *syncs, const twi_file *file);
tw_status twi_sync_name_soon(twi_syncs *syncs, const char *path);

tw_status twi_finish_syncs(twi_syncs *syncs);

#endif
