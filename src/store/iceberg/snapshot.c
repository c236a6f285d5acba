#include "store/iceberg/snapshot.h"

#include "base/hash.h"

int64_t twi_iceberg_snapshot_id(const twi_version *version, uint64_t number) {
    return (int64_t)(twi_mix(twi_hash_string(version->uuid), number) >> 1);
}

twi_iceberg_status twi_iceberg_status_of(const twi_data_file *file,
                                         const twi_table_change *change) {
    if (!twi_is_in_version(file, change->number)) {
        bool was_there = twi_is_in_version(file, change->number - 1);
        return was_there && file->removed == change->number ? TWI_ICEBERG_DELETED
                                                            : TWI_ICEBERG_UNLISTED;
    }
    bool is_added = file->added == change->number || change->operation == TWI_RESTATE;
    return is_added ? TWI_ICEBERG_ADDED : TWI_ICEBERG_EXISTING;
}

twi_iceberg_snapshot twi_iceberg_snapshot_of(const twi_version *version,
                                             const twi_table_change *change) {
    twi_iceberg_snapshot snapshot = {
        .version = version,
        .change = change,
        .id = twi_iceberg_snapshot_id(version, change->number),
        .has_parent = change->number > 1 && change->operation != TWI_RESTATE,
        .parent_id = twi_iceberg_snapshot_id(version, change->number - 1),
        .least_sequence = change->number};
    for (size_t i = 0; i < version->file_count; i++) {
        const twi_data_file *file = &version->files[i];
        twi_iceberg_status status = twi_iceberg_status_of(file, change);
        twi_iceberg_tally *tally = &snapshot.tallies[status];
        tally->files++;
        tally->rows += file->rows;
        tally->bytes += file->size;
        if (status == TWI_ICEBERG_EXISTING && file->added < snapshot.least_sequence) {
            snapshot.least_sequence = file->added;
        }
    }
    return snapshot;
}
