/* Publishing writes the metadata of a table's newest version, which shows its sealed files to other
 * tools, and then deletes what no kept version needs. It can be done again after a crash. */
#ifndef TWI_STORE_WRITE_PUBLISH_H
#define TWI_STORE_WRITE_PUBLISH_H

#include "store/catalog/versions.h"
#include "store/write/table_writer.h"

/* A table's newest version, and what that points into; so it cannot be moved. */
typedef struct twi_loaded_version {
    twi_version version;
    twi_version_rows rows;
    twi_table_layout layout;
    twi_path path; /* the table's folder */
    twi_path location;
} twi_loaded_version;

/* Free it even if this fails. */
tw_status twi_load_version(const tw_store *store, twi_db *db, const twi_table_row *table,
                           twi_loaded_version *loaded);
void twi_free_version(twi_loaded_version *loaded);

/* Publishes every version that is owed, and commits that. A table that fails holds back no other.
 * One that a reader is in the way of `is_put_off`, which is no failure; if that is true already, no
 * reader is waited for. */
tw_status twi_publish_all(twi_table_writer *writer, bool *is_put_off);

/* Whether the table's newest metadata is what was published. If not, it is TW_CORRUPT, with a
 * message that names the file. If that is still owed, whether no other tool has written there. */
tw_status twi_check_published(const tw_store *store, twi_db *db, const twi_table_row *table);

/* Appends the versions that other tools have tagged; tells whether one of them has the file. */
tw_status twi_find_tags(const tw_store *store, const twi_table_row *table,
                        twi_version_numbers *tags);
bool twi_is_tagged(const twi_data_file *file, const twi_version_numbers *tags);

#endif
