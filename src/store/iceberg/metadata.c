/* A version's metadata.json. Its last property is a checksum of all that comes before it, which no
 * other writer would keep true. */
#include "store/iceberg/iceberg.h"

#include <stdio.h>

#include "base/hash.h"
#include "format/json_write.h"

#define CHECKSUM_ENDING ",\"tickwood.checksum\":\"%016" PRIx64 "\"}}"
enum { CHECKSUM_LENGTH = sizeof ",\"tickwood.checksum\":\"\"}}" - 1 + 16 };

enum { NO_PARTITIONS_YET = 999 }; /* the ids of partition fields start at 1000 */

/* Takes over `value`, which is NULL if making it failed. */
static tw_status dump(json_t *value, tw_bytes *json) {
    twi_writer out = {json, value ? TW_OK : twi_no_memory()};
    twi_put_json_styled(&out, value, TWI_JSON_STORED);
    json_decref(value);
    return twi_end_json(&out, 0);
}

/* The smallest of Iceberg's types that holds every value. */
static const char *type_name(tw_kind kind) {
    static const char *const names[] = {
        [TW_BOOL] = "boolean",       [TW_I8] = "int",    [TW_I16] = "int",    [TW_I32] = "int",
        [TW_I64] = "long",           [TW_U8] = "int",    [TW_U16] = "int",    [TW_U32] = "long",
        [TW_U64] = "decimal(20, 0)", [TW_F32] = "float", [TW_F64] = "double", [TW_ENTITY] = "long",
        [TW_TEXT] = "string"};
    return names[kind];
}

static json_t *make_type(const twi_table_schema *schema, size_t index) {
    const twi_table_column *column = &schema->columns[index];
    if (column->form == TW_SCALAR) {
        return json_string(type_name(column->kind));
    }
    return json_pack("{ss si ss sb}", "type", "list", "element-id",
                     twi_iceberg_item_id(schema, index), "element", type_name(column->kind),
                     "element-required", true);
}

static json_t *make_schema(const twi_table_schema *schema) {
    json_t *fields = json_array();
    for (size_t i = 0; i < schema->column_count; i++) {
        json_t *field =
            json_pack("{si ss sb so}", "id", twi_iceberg_field_id(i), "name",
                      schema->columns[i].name, "required", true, "type", make_type(schema, i));
        if (json_array_append_new(fields, field) != 0) {
            json_decref(fields);
            return NULL;
        }
    }
    return json_pack("{ss si so}", "type", "struct", "schema-id", 0, "fields", fields);
}

tw_status twi_iceberg_write_schema(const twi_table_schema *schema, tw_bytes *json) {
    return dump(make_schema(schema), json);
}

static int32_t last_field_id(const twi_table_schema *schema) {
    int32_t last = twi_iceberg_field_id(schema->column_count - 1);
    for (size_t i = 0; i < schema->column_count; i++) {
        last = schema->columns[i].form == TW_SCALAR ? last : twi_iceberg_item_id(schema, i);
    }
    return last;
}

static json_t *make_count(uint64_t count) {
    return json_sprintf("%" PRIu64, count);
}

/* Adds a member. Takes over both, either of which is NULL if making it failed. */
static json_t *with(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}

static json_t *make_summary(const twi_iceberg_snapshot *snapshot) {
    static const char *const operations[] = {[TWI_RESTATE] = "append",
                                             [TWI_APPEND] = "append",
                                             [TWI_REPLACE] = "replace",
                                             [TWI_DELETE] = "delete",
                                             [TWI_OVERWRITE] = "overwrite"};
    const twi_iceberg_tally *added = &snapshot->tallies[TWI_ICEBERG_ADDED];
    const twi_iceberg_tally *existing = &snapshot->tallies[TWI_ICEBERG_EXISTING];
    const twi_iceberg_tally *deleted = &snapshot->tallies[TWI_ICEBERG_DELETED];
    /* clang-format off */
    json_t *summary = json_pack("{ss so so so so so so ss ss ss}",
        "operation", operations[snapshot->change->operation],
        "added-data-files", make_count(added->files),
        "added-records", make_count(added->rows),
        "added-files-size", make_count(added->bytes),
        "total-data-files", make_count(added->files + existing->files),
        "total-records", make_count(added->rows + existing->rows),
        "total-files-size", make_count(added->bytes + existing->bytes),
        "total-delete-files", "0",
        "total-position-deletes", "0",
        "total-equality-deletes", "0");
    /* clang-format on */
    if (deleted->files > 0) {
        summary = with(summary, "deleted-data-files", make_count(deleted->files));
        summary = with(summary, "deleted-records", make_count(deleted->rows));
        summary = with(summary, "removed-files-size", make_count(deleted->bytes));
    }
    return summary;
}

/* clang-format off */
static json_t *make_snapshot(const twi_version *version, const twi_table_change *change) {
    twi_iceberg_snapshot snapshot = twi_iceberg_snapshot_of(version, change);
    json_t *made = json_pack("{sI sI sI so so si}",
        "snapshot-id", (json_int_t)snapshot.id,
        "sequence-number", (json_int_t)change->number,
        "timestamp-ms", (json_int_t)change->milliseconds,
        "manifest-list", json_sprintf("%s/" TWI_ICEBERG_LIST, version->location, change->number),
        "summary", make_summary(&snapshot),
        "schema-id", 0);
    if (snapshot.has_parent) {
        return with(made, "parent-snapshot-id", json_integer(snapshot.parent_id));
    }
    return made;
}

static json_t *make_log_entry(const twi_version *version, const twi_table_change *change) {
    return json_pack("{sI sI}",
        "snapshot-id", (json_int_t)twi_iceberg_snapshot_id(version, change->number),
        "timestamp-ms", (json_int_t)change->milliseconds);
}

static json_t *make_each(const twi_version *version,
                         json_t *(*make)(const twi_version *, const twi_table_change *)) {
    json_t *list = json_array();
    for (size_t i = 0; i < version->change_count; i++) {
        if (json_array_append_new(list, make(version, &version->changes[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static json_t *make_table(const twi_version *version) {
    json_int_t snapshot_id = twi_iceberg_snapshot_id(version, version->number);
    json_int_t now = version->changes[version->change_count - 1].milliseconds;
    return json_pack("{si ss ss sI sI si s[o] si s[{si s[]}] si si s[{si s[]}] si"
                     " sI s{s{sI ss}} so so s{ss ss}}",
        "format-version", 2,
        "table-uuid", version->uuid,
        "location", version->location,
        "last-sequence-number", (json_int_t)version->number,
        "last-updated-ms", now,
        "last-column-id", last_field_id(version->schema),
        "schemas", make_schema(version->schema),
        "current-schema-id", 0,
        "partition-specs", "spec-id", 0, "fields",
        "default-spec-id", 0,
        "last-partition-id", NO_PARTITIONS_YET,
        "sort-orders", "order-id", 0, "fields",
        "default-sort-order-id", 0,
        "current-snapshot-id", snapshot_id,
        "refs", "main", "snapshot-id", snapshot_id, "type", "branch",
        "snapshots", make_each(version, make_snapshot),
        "snapshot-log", make_each(version, make_log_entry),
        "properties",
            "gc.enabled", "false", /* so that other tools' upkeep deletes no file */
            TWI_COMPONENTS_KEY, version->schema->components);
}
/* clang-format on */

tw_status twi_iceberg_write_metadata(const twi_version *version, tw_bytes *json) {
    TW_TRY(dump(make_table(version), json));
    json->size -= strlen("}}");
    twi_writer out = {.bytes = json};
    twi_print(&out, CHECKSUM_ENDING, twi_hash(json->data, json->size));
    return out.status;
}

bool twi_iceberg_is_own_metadata(const tw_bytes *json) {
    if (json->size < CHECKSUM_LENGTH) {
        return false;
    }
    size_t covered = json->size - CHECKSUM_LENGTH;
    char ending[CHECKSUM_LENGTH + 1];
    snprintf(ending, sizeof ending, CHECKSUM_ENDING, twi_hash(json->data, covered));
    return memcmp(json->data + covered, ending, CHECKSUM_LENGTH) == 0;
}
