/* Iceberg tables, format version 2.
 *
 *     DATA/iceberg.sqlite                      a SQL catalog of every table
 *     DATA/NAMESPACE/TABLE/data/               Parquet files
 *                          metadata/vN.metadata.json, snap-N.avro, manifest-N.avro
 *                          metadata/version-hint.text      N
 *
 * Each version stands alone, as if the table had been replaced: one snapshot, whose list names one
 * manifest, which adds every file. The past is in the `tick` column, so older snapshots would only
 * make the metadata grow, and they would name small files that have since been merged. */
#ifndef TWI_STORE_ICEBERG_ICEBERG_H
#define TWI_STORE_ICEBERG_ICEBERG_H

#include <inttypes.h>

#include "store/backend.h"

/* Files in metadata/ are named by a prefix, the version's number and an ending. They are written in
 * this order, and the last commits the version. */
typedef enum twi_iceberg_part {
    TWI_ICEBERG_MANIFEST,
    TWI_ICEBERG_LIST,
    TWI_ICEBERG_METADATA,
    TWI_ICEBERG_PARTS
} twi_iceberg_part;

/* One version's files, in memory. */
typedef struct twi_iceberg_files {
    const twi_version *version;
    const char *scheme; /* goes before a path to make a location */
    int64_t snapshot_id;
    uint64_t rows;
    twi_path paths[TWI_ICEBERG_PARTS];
    tw_bytes bytes[TWI_ICEBERG_PARTS];
} twi_iceberg_files;

static inline int32_t twi_iceberg_field_id(size_t column) {
    return (int32_t)column + 1;
}

static inline int32_t twi_iceberg_item_id(const twi_table_schema *schema, size_t column) {
    return (int32_t)(schema->column_count + column) + 1;
}

/* Each fills its part of `bytes`, in this order. */
tw_status twi_iceberg_write_manifest(twi_iceberg_files *files);
tw_status twi_iceberg_write_list(twi_iceberg_files *files);
tw_status twi_iceberg_write_metadata(twi_iceberg_files *files);

/* Appends the schema as JSON. */
tw_status twi_iceberg_write_schema(const twi_table_schema *schema, tw_bytes *json);

/* Whether these are the unchanged bytes of any version's metadata. */
bool twi_iceberg_is_own_metadata(const tw_bytes *json);

/* Points the SQL catalog at the version; checks that it does. */
tw_status twi_iceberg_register(const twi_iceberg_files *files);
tw_status twi_iceberg_check_registered(const twi_iceberg_files *files);

/* twi_backend's `publish` and `check`. */
tw_status twi_iceberg_publish(const twi_version *version);
tw_status twi_iceberg_check(const twi_version *version);

#endif
