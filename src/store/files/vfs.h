/* SQLite over a replaced file table, so that simulated crashes reach the catalog too. On the
 * system's files SQLite keeps its own VFS, whose locks other programs respect. */
#ifndef TWI_STORE_FILES_VFS_H
#define TWI_STORE_FILES_VFS_H

#include "store/files/files.h"

typedef struct twi_vfs twi_vfs;

/* Registers a VFS and names it in `disk`, which must outlive it. */
tw_status twi_vfs_create(twi_disk *disk, twi_vfs **vfs);

/* After its last connection has closed. NULL is ignored. */
void twi_vfs_destroy(twi_vfs *vfs);

#endif
