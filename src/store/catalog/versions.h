/* The catalog's rows for the versions of tables: see store/version.h. Each row also names the
 * oldest version that was still kept when it was made, so that a version's metadata depends on the
 * catalog alone, and not on when it is written. */
#ifndef TWI_STORE_CATALOG_VERSIONS_H
#define TWI_STORE_CATALOG_VERSIONS_H

#include "store/catalog/tables.h"

/* Opens the table's next version. The files that are then sealed or retired, in the same commit,
 * are its change. */
tw_status twi_stage_version(tw_bytes *staged, int64_t table, twi_table_operation operation);
tw_status twi_stage_retired(tw_bytes *staged, int64_t file);

/* After twi_stage_version: no older version is kept, whatever its age. */
tw_status twi_stage_expiry(tw_bytes *staged, int64_t table);

/* The tables that may have more than their newest version on the disk. */
bool twi_next_table_with_past(twi_query *query, int64_t *table);

/* Opens a version in each table that has a file whose time is up, so that it can be deleted. */
tw_status twi_stage_overdue_versions(twi_db *db, tw_bytes *staged);

/* Notes that other tools see the newest version, and forgets those that are not kept. */
tw_status twi_stage_published(tw_bytes *staged, int64_t table);

/* What a twi_version points into. All zero is empty. */
typedef struct twi_version_rows {
    uint64_t oldest; /* that is kept */
    TWI_ARRAY(twi_table_change) changes;
    twi_file_list files;
    tw_bytes column_sizes;
} twi_version_rows;

/* For the table's newest version. */
tw_status twi_read_version_rows(twi_db *db, const twi_table_row *table, twi_version_rows *rows);
void twi_free_version_rows(twi_version_rows *rows);

#endif
