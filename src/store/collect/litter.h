/* What lies in a data folder, as opposed to what its catalog says. */
#ifndef TWI_STORE_COLLECT_LITTER_H
#define TWI_STORE_COLLECT_LITTER_H

#include "store/write/table_writer.h"

/* The sizes of all the files at or under `path`, added up. Those that cannot be seen count as 0. */
uint64_t twi_measure_path(const twi_disk *disk, const char *path);

/* A stray is a data file with a name that this store gives, but that its catalog does not have, as
 * a crash leaves them. No other file is ever taken for one. Deleting also cuts unsealed files to
 * their committed length, so the writer must have nothing staged. */
tw_status twi_measure_strays(tw_store *store, uint64_t *bytes);
tw_status twi_delete_strays(twi_table_writer *writer);

/* The bytes of the files that only old versions name: those that a tag holds, and the others. */
tw_status twi_measure_retired(tw_store *store, uint64_t *tagged, uint64_t *untagged);

/* Deletes the folder of a table without files, unless another tool has put something there. */
tw_status twi_remove_table_folder(tw_store *store, const twi_table_row *table);

#endif
