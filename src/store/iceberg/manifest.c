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

static const char entry_schema[] = RECORD(manifest_entry,
    FIELD(0, status, INT) ","
    OPTIONAL(1, snapshot_id, LONG) ","
    OPTIONAL(3, sequence_number, LONG) ","
    OPTIONAL(4, file_sequence_number, LONG) ","
    FIELD(2, data_file, RECORD(r2,
        FIELD(134, content, INT) ","
        FIELD(100, file_path, STRING) ","
        FIELD(101, file_format, STRING) ","
        FIELD(102, partition, RECORD(r102, "")) ","
        FIELD(103, record_count, LONG) ","
        FIELD(104, file_size_in_bytes, LONG) ","
        OPTIONAL(109, value_counts, MAP(119, 120, LONG)) ","
        OPTIONAL(110, null_value_counts, MAP(121, 122, LONG)) ","
        OPTIONAL(125, lower_bounds, MAP(126, 127, BYTES)) ","
        OPTIONAL(128, upper_bounds, MAP(129, 130, BYTES)))));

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

enum { ABSENT, PRESENT };     /* the branches of an optional field */
enum { DATA = 0, ADDED = 1 }; /* a file's content, and an entry's status */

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

static void put_location(twi_writer *out, const twi_iceberg_files *files, const char *path,
                         const char *folder, const char *name) {
    twi_put_zigzag(out,
                   (int64_t)(strlen(files->scheme) + strlen(path) + strlen(folder) + strlen(name)));
    twi_print(out, "%s%s%s%s", files->scheme, path, folder, name);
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
    twi_put_zigzag(&out, (int64_t)record_count);
    put_bytes(&out, records->bytes->data, records->bytes->size);
    twi_put(&out, marker, sizeof marker);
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

static void put_entry(twi_writer *out, const twi_iceberg_files *files, const twi_data_file *file) {
    /* Both sequence numbers are inherited from the list. */
    PUT_NUMBERS(out, ADDED, PRESENT, files->snapshot_id, ABSENT, ABSENT, DATA);
    put_location(out, files, files->version->path, "/data/", file->name);
    put_string(out, "PARQUET");
    PUT_NUMBERS(out, (int64_t)file->rows, (int64_t)file->size);
    put_tick_count(out, file->rows);
    put_tick_count(out, 0);
    put_tick_bound(out, file->first_tick);
    put_tick_bound(out, file->last_tick);
}

tw_status twi_iceberg_write_manifest(twi_iceberg_files *files) {
    const twi_version *version = files->version;
    tw_bytes entries = {0};
    twi_writer out = {.bytes = &entries};
    for (size_t i = 0; i < version->file_count; i++) {
        put_entry(&out, files, &version->files[i]);
    }
    tw_bytes schema = {0};
    tw_status status = twi_iceberg_write_schema(version->schema, &schema);
    if (status == TW_OK) {
        /* clang-format off */
        const char *header[] = {"avro.schema", entry_schema, "avro.codec", "null",
                                "schema", (const char *)schema.data, "schema-id", "0",
                                "partition-spec", "[]", "partition-spec-id", "0",
                                "format-version", "2", "content", "data", NULL};
        /* clang-format on */
        status =
            put_container(&files->bytes[TWI_ICEBERG_MANIFEST], header, &out, version->file_count);
    }
    tw_bytes_free(&schema);
    tw_bytes_free(&entries);
    return status;
}

tw_status twi_iceberg_write_list(twi_iceberg_files *files) {
    int64_t number = (int64_t)files->version->number;
    tw_bytes record = {0};
    twi_writer out = {.bytes = &record};
    put_location(&out, files, files->paths[TWI_ICEBERG_MANIFEST].text, "", "");
    PUT_NUMBERS(&out, (int64_t)files->bytes[TWI_ICEBERG_MANIFEST].size, 0, DATA);
    PUT_NUMBERS(&out, number, number, files->snapshot_id);
    PUT_NUMBERS(&out, (int64_t)files->version->file_count, 0, 0, (int64_t)files->rows, 0, 0);

    char snapshot[24];
    char sequence[24];
    snprintf(snapshot, sizeof snapshot, "%" PRId64, files->snapshot_id);
    snprintf(sequence, sizeof sequence, "%" PRId64, number);
    /* clang-format off */
    const char *header[] = {"avro.schema", list_schema, "avro.codec", "null",
                            "snapshot-id", snapshot, "parent-snapshot-id", "null",
                            "sequence-number", sequence, "format-version", "2", NULL};
    /* clang-format on */
    tw_status status = put_container(&files->bytes[TWI_ICEBERG_LIST], header, &out, 1);
    tw_bytes_free(&record);
    return status;
}
