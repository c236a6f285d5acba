/* What one version did to a table's files, in Iceberg's terms. */
#ifndef TWI_STORE_ICEBERG_SNAPSHOT_H
#define TWI_STORE_ICEBERG_SNAPSHOT_H

#include "store/backend.h"

/* The first three are the statuses of a manifest's entries. */
typedef enum twi_iceberg_status {
    TWI_ICEBERG_EXISTING,
    TWI_ICEBERG_ADDED,
    TWI_ICEBERG_DELETED,
    TWI_ICEBERG_UNLISTED
} twi_iceberg_status;

typedef struct twi_iceberg_tally {
    uint64_t files;
    uint64_t rows;
    uint64_t bytes;
} twi_iceberg_tally;

typedef struct twi_iceberg_snapshot {
    const twi_version *version;
    const twi_table_change *change;
    int64_t id;
    bool has_parent;
    int64_t parent_id;
    uint64_t least_sequence;                             /* of the files that it has */
    twi_iceberg_tally tallies[TWI_ICEBERG_UNLISTED + 1]; /* by status */
} twi_iceberg_snapshot;

int64_t twi_iceberg_snapshot_id(const twi_version *version, uint64_t number);
twi_iceberg_status twi_iceberg_status_of(const twi_data_file *file, const twi_table_change *change);
twi_iceberg_snapshot twi_iceberg_snapshot_of(const twi_version *version,
                                             const twi_table_change *change);

#endif
