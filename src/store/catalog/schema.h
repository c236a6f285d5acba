/* The catalog's tables, and the steps that bring an older catalog up to date. A new catalog is
 * version 0, and takes the same steps. */
#ifndef TWI_STORE_CATALOG_SCHEMA_H
#define TWI_STORE_CATALOG_SCHEMA_H

#include "store/catalog/db.h"

#define TWI_CATALOG_FILE "catalog.sqlite"

typedef tw_status twi_migration(twi_db *db, const char *folder);

/* Step i takes a catalog from version i to i + 1. A step that was released never changes. */
typedef struct twi_catalog_schema {
    twi_migration *const *steps;
    int version; /* the number of steps */
} twi_catalog_schema;

extern const twi_catalog_schema twi_current_schema;

/* A later version than the schema's is TW_UNSUPPORTED, and another program's file TW_CORRUPT. */
tw_status twi_read_version(twi_db *db, const twi_catalog_schema *schema, const char *folder,
                           int *version);

/* Takes the steps after `version`. Each commits together with its new version number, so a crash or
 * a failure leaves a whole version, from which the next try goes on. */
tw_status twi_migrate(twi_db *db, const twi_catalog_schema *schema, const char *folder,
                      int version);

/* For a connection that cannot migrate, before each transaction: while the catalog is of version 1,
 * empty tables in memory take the place of those that version 2 added. */
tw_status twi_stand_in_for_new_tables(twi_db *db);

tw_status twi_write_version(twi_db *db, int version);

#endif
