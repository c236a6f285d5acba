/* Iceberg tables, format version 2.
 *
 *     DATA/iceberg.sqlite                      a SQL catalog of every table
 *     DATA/NAMESPACE/TABLE/data/               Parquet files
 *                          metadata/vN.metadata.json, snap-N.avro, manifest-N.avro
 *                          metadata/version-hint.text      N
 *
 * Version N is the snapshot with sequence number N, whose parent is version N - 1. Its list names
 * one manifest, which has an entry for each file that it added, kept or deleted. */
#ifndef TWI_STORE_ICEBERG_ICEBERG_H
#define TWI_STORE_ICEBERG_ICEBERG_H

#include <inttypes.h>

#include "store/iceberg/snapshot.h"

/* The names of a version's files, given its number. The last commits it. */
#define TWI_ICEBERG_MANIFEST "metadata/manifest-%" PRIu64 ".avro"
#define TWI_ICEBERG_LIST "metadata/snap-%" PRIu64 ".avro"
#define TWI_ICEBERG_METADATA "metadata/v%" PRIu64 ".metadata.json"

static inline int32_t twi_iceberg_field_id(size_t column) {
    return (int32_t)column + 1;
}

static inline int32_t twi_iceberg_item_id(const twi_table_schema *schema, size_t column) {
    return (int32_t)(schema->column_count + column) + 1;
}

/* Each fills `file`, which starts empty. */
tw_status twi_iceberg_write_manifest(const twi_iceberg_snapshot *snapshot, tw_bytes *file);
tw_status twi_iceberg_write_list(const twi_iceberg_snapshot *snapshot, size_t manifest_size,
                                 tw_bytes *file);
tw_status twi_iceberg_write_metadata(const twi_version *version, tw_bytes *json);

/* Appends the schema as JSON. */
tw_status twi_iceberg_write_schema(const twi_table_schema *schema, tw_bytes *json);

/* Whether these are the unchanged bytes of any version's metadata. */
bool twi_iceberg_is_own_metadata(const tw_bytes *json);

/* The functions of twi_backend that have these names. */
tw_status twi_iceberg_describe(const twi_version *version, twi_metadata *metadata);
tw_status twi_iceberg_survey(const twi_disk *disk, const char *table, uint64_t number,
                             bool *is_there);
tw_status twi_iceberg_prune(const twi_disk *disk, const char *table, uint64_t oldest,
                            uint64_t newest, const twi_version_numbers *tags);
tw_status twi_iceberg_list(const twi_disk *disk, const char *folder,
                           const twi_table_listing *listings, size_t count, bool is_hurried);
tw_status twi_iceberg_check_listed(const twi_disk *disk, const char *folder,
                                   const twi_table_listing *listing);

#endif
