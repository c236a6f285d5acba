/* A script for DuckDB. It makes a view of each table, `worlds`, `worlds__lineage`, and from those a
 * view of each component. No component's name has two underscores in a row, or a slash. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/utf8.h"
#include "format/names.h"
#include "tickwood/interrupt.h"
#include "tickwood/report.h"
#include "tickwood/store.h"

/* One table's share of one component's view. */
typedef struct share {
    char component[TW_MAX_NAME + 1];
    size_t start, size; /* of its SELECT, in `selects` */
} share;

typedef struct script {
    tw_store *store;
    twi_writer out;
    twi_writer lineage;
    twi_writer selects;
    TWI_ARRAY(share) shares;
} script;

/* As a pattern, the characters that match others are put in brackets. */
static void put_escaped(twi_writer *out, const char *text, bool as_pattern) {
    for (; *text; text++) {
        if (as_pattern && strchr("*?[", *text)) {
            twi_print(out, "[%c]", *text);
        } else {
            twi_put(out, "'", *text == '\'');
            twi_put(out, text, 1);
        }
    }
}

/* Empty text is NULL. */
static void put_text(twi_writer *out, const char *before, const char *text) {
    twi_print(out, "%s%s", before, *text ? "'" : "NULL");
    put_escaped(out, text, false);
    twi_put(out, "'", *text != '\0');
}

/* ---- Worlds ---- */

/* Which world's rows hold each run of this world's ticks. */
static tw_status put_lineage(script *s, const tw_stored_info *world) {
    int64_t last = world->last_tick;
    for (tw_stored_info owner = *world; last >= world->first_tick;) {
        if (owner.started && owner.forked_at <= last) {
            put_text(&s->lineage, ",\n  (", world->name[0] ? world->name : world->id.text);
            put_text(&s->lineage, ", ", world->id.text);
            put_text(&s->lineage, ", ", owner.id.text);
            twi_print(&s->lineage, ", %" PRId64 ", %" PRId64 ")", owner.forked_at, last);
            last = owner.forked_at - 1;
        }
        tw_id parent = owner.parent_id;
        if (!parent.text[0]) {
            break;
        }
        TW_TRY(tw_store_find(s->store, parent.text, &owner));
    }
    return s->lineage.status;
}

static tw_status put_world(const tw_stored_info *world, void *user) {
    script *s = user;
    TW_TRY(tw_check_interrupt());
    put_text(&s->out, ",\n  (", world->name[0] ? world->name : world->id.text);
    put_text(&s->out, ", ", world->id.text);
    put_text(&s->out, ", ", world->parent_id.text);
    if (world->parent_id.text[0]) {
        twi_print(&s->out, ", %" PRId64, world->forked_at);
    } else {
        twi_print(&s->out, ", NULL");
    }
    twi_print(&s->out, ", %" PRId64 ")", world->last_tick);
    return put_lineage(s, world);
}

/* A row of nulls gives the columns their types, and stands even if no other follows. */
static void start_values(twi_writer *out, const char *view) {
    twi_print(out,
              "\nCREATE OR REPLACE VIEW %s AS SELECT * FROM (VALUES\n"
              "  (NULL::VARCHAR, NULL::VARCHAR, NULL::VARCHAR, NULL::BIGINT, NULL::BIGINT)",
              view);
}

static void end_values(twi_writer *out, const char *columns) {
    twi_print(out, "\n) AS v(world, world_id, %s, last_tick) WHERE world IS NOT NULL;\n", columns);
}

static tw_status put_worlds(script *s) {
    start_values(&s->out, "worlds");
    start_values(&s->lineage, "worlds__lineage");
    TW_TRY(tw_store_list(s->store, false, put_world, s));
    end_values(&s->out, "parent_id, forked_at");
    end_values(&s->lineage, "stored_under, first_tick");
    twi_put(&s->out, s->lineage.bytes->data, s->lineage.bytes->size);
    return s->lineage.status;
}

/* ---- Tables and components ---- */

/* The name of its folder, since one archetype can have a table in each back end. */
static void put_table_name(twi_writer *out, const tw_table_info *table) {
    twi_print(out, "\"%s%s\"", table->name_space, strrchr(table->path, '/'));
}

/* The cast gives a field the same type from either back end. */
static void put_field(twi_writer *out, const tw_type *type, const tw_field *field) {
    static const char *const types[] = {
        [TW_BOOL] = "BOOLEAN", [TW_I8] = "TINYINT",  [TW_I16] = "SMALLINT",  [TW_I32] = "INTEGER",
        [TW_I64] = "BIGINT",   [TW_U8] = "UTINYINT", [TW_U16] = "USMALLINT", [TW_U32] = "UINTEGER",
        [TW_U64] = "UBIGINT",  [TW_F32] = "FLOAT",   [TW_F64] = "DOUBLE",    [TW_ENTITY] = "BIGINT",
        [TW_TEXT] = "VARCHAR"};
    char name[TWI_COLUMN_NAME];
    twi_field_column_name(type, field, name);
    twi_print(out, ",\n    %s::%s%s AS %s", name, types[field->kind],
              field->form == TW_SCALAR ? "" : "[]", name);
}

static tw_status add_share(script *s, const tw_table_info *table, const tw_type *type) {
    TW_TRY(TWI_RESERVE(NULL, &s->shares, 1));
    share *added = &s->shares.items[s->shares.count++];
    snprintf(added->component, sizeof added->component, "%s", type->name);
    added->start = s->selects.bytes->size;
    twi_print(&s->selects, "  SELECT world_id, tick, entity_id");
    for (size_t i = 0; i < type->field_count; i++) {
        put_field(&s->selects, type, &type->fields[i]);
    }
    twi_print(&s->selects, "\n  FROM ");
    put_table_name(&s->selects, table);
    twi_print(&s->selects, " WHERE is_active\n");
    added->size = s->selects.bytes->size - added->start;
    return s->selects.status;
}

static void put_parquet_files(twi_writer *out, const tw_table_info *table) {
    twi_print(out, "read_parquet([");
    for (size_t i = 0; i < table->file_count; i++) {
        twi_print(out, "%s\n    '", i > 0 ? "," : "");
        put_escaped(out, table->path, true);
        twi_print(out, "/data/%s'", table->files[i]);
    }
    twi_print(out, "], hive_partitioning = false)");
}

static tw_status put_table(const tw_table_info *table, void *user) {
    script *s = user;
    TW_TRY(tw_check_interrupt());
    /* An Iceberg view names the files, so it needs no published version. */
    if (table->backend == TW_ICEBERG ? table->file_count == 0 : table->version == 0) {
        return TW_OK;
    }
    twi_print(&s->out, "\nCREATE OR REPLACE VIEW ");
    put_table_name(&s->out, table);
    twi_print(&s->out, " AS\n  SELECT * FROM ");
    if (table->backend == TW_ICEBERG) {
        put_parquet_files(&s->out, table);
    } else {
        put_text(&s->out, "", table->path);
    }
    twi_print(&s->out, ";\n");
    for (size_t i = 0; i < table->type_count; i++) {
        TW_TRY(add_share(s, table, table->types[i]));
    }
    return s->out.status;
}

static int compare_shares(const void *first, const void *second) {
    const share *a = first;
    const share *b = second;
    int order = twi_compare_names(a->component, b->component);
    return order ? order : twi_order(a->start, b->start);
}

/* Writes the view of the first share's component, and returns how many shares that took. */
static size_t put_component(script *s, const share *shares, size_t count) {
    const char *name = shares->component;
    char view[TWI_COLUMN_NAME];
    twi_column_name(name, twi_compare_names(name, "worlds") == 0 ? "component" : NULL, view);
    twi_print(&s->out,
              "\nCREATE OR REPLACE VIEW \"%s\" AS\n"
              "SELECT l.world, l.world_id, r.* EXCLUDE (world_id) FROM (\n",
              view);
    size_t taken = 0;
    for (; taken < count && twi_compare_names(shares[taken].component, name) == 0; taken++) {
        twi_print(&s->out, "%s", taken > 0 ? "  UNION ALL BY NAME\n" : "");
        twi_put(&s->out, s->selects.bytes->data + shares[taken].start, shares[taken].size);
    }
    twi_print(&s->out, ") AS r JOIN worlds__lineage AS l\n  ON r.world_id = l.stored_under AND"
                       " r.tick BETWEEN l.first_tick AND l.last_tick;\n");
    return taken;
}

static tw_status put_script(script *s) {
    twi_print(
        &s->out,
        "-- DuckDB views of a Tickwood data folder. Make them again after more ticks.\n"
        "-- For Lance tables, first run INSTALL lance; LOAD lance; or, in Python, register\n"
        "-- each table under its own path: connection.register(path, lance.dataset(path)).\n");
    TW_TRY(put_worlds(s));
    TW_TRY(tw_store_tables(s->store, put_table, s));
    if (s->shares.count > 0) {
        qsort(s->shares.items, s->shares.count, sizeof(share), compare_shares);
    }
    for (size_t i = 0; i < s->shares.count;) {
        i += put_component(s, s->shares.items + i, s->shares.count - i);
    }
    twi_print(&s->out, "%s", ""); /* the terminator */
    return s->out.status;
}

tw_status tw_sql_views(tw_store *store, tw_bytes *sql) {
    size_t size = sql->size;
    tw_bytes lineage = {0};
    tw_bytes selects = {0};
    script s = {store, {.bytes = sql}, {.bytes = &lineage}, {.bytes = &selects}, {0}};
    tw_status status = put_script(&s);
    if (status != TW_OK) {
        sql->size = size;
    }
    tw_bytes_free(&lineage);
    tw_bytes_free(&selects);
    TWI_ARRAY_FREE(NULL, &s.shares);
    return status;
}
