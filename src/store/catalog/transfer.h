/* Copying the rows of one catalog into another, where everything has other serials. */
#ifndef TWI_STORE_CATALOG_TRANSFER_H
#define TWI_STORE_CATALOG_TRANSFER_H

#include "store/catalog/db.h"

typedef struct twi_transfer {
    twi_db *from;
    twi_db *to;
    twi_map worlds;        /* the new serial for each old one, */
    twi_map tables;        /* and likewise */
    int64_t serial_shift;  /* is added to those of files and batches, */
    int64_t command_shift; /* and this to the numbers of commands */
} twi_transfer;

/* Every row that belongs to a world or a data file. The worlds, tables and files themselves must be
 * there already. */
tw_status twi_transfer_history(const twi_transfer *transfer);

/* Both catalogs must have the server's tables. A command's id ends with its number, and so changes.
 */
tw_status twi_transfer_commands(const twi_transfer *transfer);

#endif
