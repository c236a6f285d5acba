/* SQLite over a replaced file table, so that simulated crashes reach the catalog too. On the
 * system's files SQLite keeps its own VFS, whose locks other programs respect. */
#ifndef TESTS_STORE_VFS_H
#define TESTS_STORE_VFS_H

#include "store/files/files.h"

typedef struct test_vfs test_vfs;

/* Registers a VFS and names it in `disk`, which must outlive it. */
tw_status test_vfs_create(twi_disk *disk, test_vfs **vfs);

/* After its last connection has closed. NULL is ignored. */
void test_vfs_destroy(test_vfs *vfs);

#endif
