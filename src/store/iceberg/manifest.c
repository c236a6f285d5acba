/* The manifest and the manifest list, which are Avro files: "Obj\1", a map that holds the schema, a
 * marker, and then one block of records, closed by the marker. A record is its fields in order, and
 * every number and length is a zigzag varint. */
#include "store/iceberg/iceberg.h"

#include <stdio.h>

#include "base/hash.h"

/* clang-format off */
#define FIELD(id, name, type) "{\"name\":\"" #name "\",\"field-id\":" #id ",\"type\":" type "}"
#define OPTIONAL(id, name, type) FIELD(id, name, "[\"null\"," type "],\"default\":null")
#define RECORD(name, fields) "{\"type\":\"record\",\"name\":\"" #name "\",\"fields\":[" fields "]}"
#define MAP(key_id, value_id, type)                                                                \
    "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":"                                       \
    RECORD(k##key_id##_v##value_id, FIELD(key_id, key, INT) "," FIELD(value_id, value, type)) "}"
#define INT "\"int\""
#define LONG "\"long\""
#define STRING "\"string\""
#define BYTES "\"bytes\""

#define ENTRY(more_statistics) RECORD(manifest_entry,                                              \
    FIELD(0, status, INT) ","                                                                      \
    OPTIONAL(1, snapshot_id, LONG) ","                                                             \
    OPTIONAL(3, sequence_number, LONG) ","                                                         \
    OPTIONAL(4, file_sequence_number, LONG) ","                                                    \
    FIELD(2, data_file, RECORD(r2,                                                                 \
        FIELD(134, content, INT) ","                                                               \
        FIELD(100, file_path, STRING) ","                                                          \
        FIELD(101, file_format, STRING) ","                                                        \
        FIELD(102, partition, RECORD(r102, "")) ","                                                \
        FIELD(103, record_count, LONG) ","                                                         \
        FIELD(104, file_size_in_bytes, LONG) ","                                                   \
        OPTIONAL(109, value_counts, MAP(119, 120, LONG)) ","                                       \
        OPTIONAL(110, null_value_counts, MAP(121, 122, LONG)) ","                                  \
        OPTIONAL(125, lower_bounds, MAP(126, 127, BYTES)) ","                                      \
        OPTIONAL(128, upper_bounds, MAP(129, 130, BYTES))                                          \
        more_statistics)))

/* What release 0.1 published is checked byte for byte, so TWI_RESTATE keeps its schema. */
static const char restated_schema[] = ENTRY("");
static const char entry_schema[] = ENTRY(","
    OPTIONAL(108, column_sizes, MAP(117, 118, LONG)) ","
    OPTIONAL(137, nan_value_counts, MAP(138, 139, LONG)));

static const char list_schema[] = RECORD(manifest_file,
    FIELD(500, manifest_path, STRING) ","
    FIELD(501, manifest_length, LONG) ","
    FIELD(502, partition_spec_id, INT) ","
    FIELD(517, content, INT) ","
    FIELD(515, sequence_number, LONG) ","
    FIELD(516, min_sequence_number, LONG) ","
    FIELD(503, added_snapshot_id, LONG) ","
    FIELD(504, added_files_count, INT) ","
    FIELD(505, existing_files_count, INT) ","
    FIELD(506, deleted_files_count, INT) ","
    FIELD(512, added_rows_count, LONG) ","
    FIELD(513, existing_rows_count, LONG) ","
    FIELD(514, deleted_rows_count, LONG));
/* clang-format on */

enum { ABSENT, PRESENT }; /* the branches of an optional field */
enum { DATA = 0 };        /* a file's content */

static void put_bytes(twi_writer *out, const void *data, size_t size) {
    twi_put_zigzag(out, (int64_t)size);
    twi_put(out, data, size);
}

static void put_string(twi_writer *out, const char *text) {
    put_bytes(out, text, strlen(text));
}

static void put_numbers(twi_writer *out, const int64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        twi_put_zigzag(out, numbers[i]);
    }
}

#define PUT_NUMBERS(out, ...)                                                                      \
    put_numbers(out, (const int64_t[]){__VA_ARGS__}, TWI_LENGTH(((const int64_t[]){__VA_ARGS__})))

static void put_location(twi_writer *out, const twi_version *version, const char *folder,
                         const char *name) {
    twi_put_zigzag(out, (int64_t)(strlen(version->location) + strlen(folder) + strlen(name)));
    twi_print(out, "%s%s%s", version->location, folder, name);
}

/* `header` is keys and values by turns, and ends with NULL. */
static tw_status put_container(tw_bytes *file, const char *const *header, const twi_writer *records,
                               size_t record_count) {
    TW_TRY(records->status);
    twi_writer out = {.bytes = file};
    twi_put(&out, "Obj\1", 4);
    size_t strings = 0;
    while (header[strings]) {
        strings++;
    }
    twi_put_zigzag(&out, (int64_t)strings / 2);
    for (size_t i = 0; i < strings; i++) {
        put_string(&out, header[i]);
    }
    twi_put_zigzag(&out, 0);

    /* As unlikely to be among the records as random bytes, and the same each time. */
    uint64_t hash = twi_hash(records->bytes->data, records->bytes->size);
    const uint64_t marker[2] = {hash, twi_mix(hash, 1)};
    twi_put(&out, marker, sizeof marker);
    if (record_count > 0) {
        twi_put_zigzag(&out, (int64_t)record_count);
        put_bytes(&out, records->bytes->data, records->bytes->size);
        twi_put(&out, marker, sizeof marker);
    }
    return out.status;
}

/* The maps of statistics have one entry, for `tick`; a zero ends each. */
static void put_tick_count(twi_writer *out, uint64_t count) {
    PUT_NUMBERS(out, PRESENT, 1, twi_iceberg_field_id(TWI_TICK), (int64_t)count, 0);
}

static void put_tick_bound(twi_writer *out, int64_t tick) {
    PUT_NUMBERS(out, PRESENT, 1, twi_iceberg_field_id(TWI_TICK));
    put_bytes(out, &tick, sizeof tick);
    twi_put_zigzag(out, 0);
}

/* A list's bytes count for its items, as in the Parquet file. */
static void put_column_sizes(twi_writer *out, const twi_table_schema *schema, twi_reader sizes) {
    twi_put_zigzag(out, PRESENT);
    if (sizes.left > 0) {
        twi_put_zigzag(out, (int64_t)schema->column_count);
        for (size_t c = 0; c < schema->column_count; c++) {
            bool is_scalar = schema->columns[c].form == TW_SCALAR;
            twi_put_zigzag(out,
                           is_scalar ? twi_iceberg_field_id(c) : twi_iceberg_item_id(schema, c));
            twi_put_zigzag(out, (int64_t)twi_take_varint(&sizes));
        }
    }
    twi_put_zigzag(out, 0);
}

static void put_entry(twi_writer *out, const twi_iceberg_snapshot *snapshot,
                      const twi_data_file *file, twi_iceberg_status status) {
    const twi_version *version = snapshot->version;
    bool is_kept = status == TWI_ICEBERG_EXISTING;
    PUT_NUMBERS(out, status, PRESENT,
                is_kept ? twi_iceberg_snapshot_id(version, file->added) : snapshot->id);
    if (status == TWI_ICEBERG_ADDED) { /* both sequence numbers are inherited from the list */
        PUT_NUMBERS(out, ABSENT, ABSENT);
    } else {
        PUT_NUMBERS(out, PRESENT, (int64_t)file->added, PRESENT, (int64_t)file->added);
    }
    twi_put_zigzag(out, DATA);
    put_location(out, version, "/data/", file->name);
    put_string(out, "PARQUET");
    PUT_NUMBERS(out, (int64_t)file->rows, (int64_t)file->size);
    put_tick_count(out, file->rows);
    put_tick_count(out, 0);
    put_tick_bound(out, file->first_tick);
    put_tick_bound(out, file->last_tick);
    if (snapshot->change->operation != TWI_RESTATE) {
        put_column_sizes(out, version->schema, file->column_sizes);
        PUT_NUMBERS(out, PRESENT, 0); /* no column's NaNs are counted */
    }
}

static size_t entry_count(const twi_iceberg_snapshot *snapshot) {
    return snapshot->version->file_count - snapshot->tallies[TWI_ICEBERG_UNLISTED].files;
}

tw_status twi_iceberg_write_manifest(const twi_iceberg_snapshot *snapshot, tw_bytes *file) {
    const twi_version *version = snapshot->version;
    tw_bytes entries = {0};
    twi_writer out = {&entries, twi_append_copies(&entries, 0, 0)};
    for (size_t i = 0; i < version->file_count; i++) {
        twi_iceberg_status status = twi_iceberg_status_of(&version->files[i], snapshot->change);
        if (status != TWI_ICEBERG_UNLISTED) {
            put_entry(&out, snapshot, &version->files[i], status);
        }
    }
    tw_bytes schema = {0};
    tw_status status = twi_iceberg_write_schema(version->schema, &schema);
    if (status == TW_OK) {
        bool restates = snapshot->change->operation == TWI_RESTATE;
        /* clang-format off */
        const char *header[] = {"avro.schema", restates ? restated_schema : entry_schema,
                                "avro.codec", "null",
                                "schema", (const char *)schema.data, "schema-id", "0",
                                "partition-spec", "[]", "partition-spec-id", "0",
                                "format-version", "2", "content", "data", NULL};
        /* clang-format on */
        status = put_container(file, header, &out, entry_count(snapshot));
    }
    tw_bytes_free(&schema);
    tw_bytes_free(&entries);
    return status;
}

tw_status twi_iceberg_write_list(const twi_iceberg_snapshot *snapshot, size_t manifest_size,
                                 tw_bytes *file) {
    const twi_iceberg_tally *added = &snapshot->tallies[TWI_ICEBERG_ADDED];
    const twi_iceberg_tally *existing = &snapshot->tallies[TWI_ICEBERG_EXISTING];
    const twi_iceberg_tally *deleted = &snapshot->tallies[TWI_ICEBERG_DELETED];
    uint64_t number = snapshot->change->number;
    char manifest[TWI_METADATA_NAME];
    snprintf(manifest, sizeof manifest, TWI_ICEBERG_MANIFEST, number);
    tw_bytes record = {0};
    twi_writer out = {.bytes = &record};
    put_location(&out, snapshot->version, "/", manifest);
    PUT_NUMBERS(&out, (int64_t)manifest_size, 0, DATA);
    PUT_NUMBERS(&out, (int64_t)number, (int64_t)snapshot->least_sequence, snapshot->id);
    PUT_NUMBERS(&out, (int64_t)added->files, (int64_t)existing->files, (int64_t)deleted->files);
    PUT_NUMBERS(&out, (int64_t)added->rows, (int64_t)existing->rows, (int64_t)deleted->rows);

    char id[24], sequence[24], parent[24] = "null";
    snprintf(id, sizeof id, "%" PRId64, snapshot->id);
    snprintf(sequence, sizeof sequence, "%" PRIu64, number);
    if (snapshot->has_parent) {
        snprintf(parent, sizeof parent, "%" PRId64, snapshot->parent_id);
    }
    /* clang-format off */
    const char *header[] = {"avro.schema", list_schema, "avro.codec", "null",
                            "snapshot-id", id, "parent-snapshot-id", parent,
                            "sequence-number", sequence, "format-version", "2", NULL};
    /* clang-format on */
    tw_status status = put_container(file, header, &out, entry_count(snapshot) > 0);
    tw_bytes_free(&record);
    return status;
}
