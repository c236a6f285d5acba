/* A script for DuckDB. It makes a view of each table, `worlds__tree`, `worlds`, `worlds__lineage`,
 * and from those a view of each component. No component's name has two underscores in a row, or a
 * slash. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/map.h"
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

#define NO_PARENT SIZE_MAX

/* A world, in the tree of all forks. */
typedef struct relative {
    tw_stored_info info;
    size_t parent; /* its index */
    size_t family; /* how many it and its descendants are; 0 if all of them are removed */
    size_t place, next;
} relative;

typedef struct script {
    tw_store *store;
    twi_writer out;
    twi_writer selects;
    TWI_ARRAY(share) shares;
    TWI_ARRAY(relative) worlds;
    twi_map indexes; /* in `worlds`, by a hash of the id */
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

static uint64_t key_of(const tw_id *id) {
    return twi_hash_string(id->text) | 1;
}

/* The list is oldest first, so a world comes after its parent. */
static tw_status add_world(const tw_stored_info *info, void *user) {
    script *s = user;
    TW_TRY(tw_check_interrupt());
    const twi_map_entry *parent = twi_map_find(&s->indexes, key_of(&info->parent_id));
    TW_TRY(TWI_RESERVE(NULL, &s->worlds, 1));
    s->worlds.items[s->worlds.count] =
        (relative){.info = *info, .parent = parent ? (size_t)parent->number : NO_PARENT};
    twi_map_entry *entry = twi_map_insert(&s->indexes, key_of(&info->id));
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->number = s->worlds.count++;
    return TW_OK;
}

/* Gives each world that is still read a place, with those of its descendants right after it. */
static void place_worlds(script *s) {
    relative *worlds = s->worlds.items;
    for (size_t i = s->worlds.count; i-- > 0;) {
        worlds[i].family += worlds[i].family > 0 || !worlds[i].info.removed;
        if (worlds[i].parent != NO_PARENT) {
            worlds[worlds[i].parent].family += worlds[i].family;
        }
    }
    size_t next_root = 0;
    for (size_t i = 0; i < s->worlds.count; i++) {
        size_t *next = worlds[i].parent == NO_PARENT ? &next_root : &worlds[worlds[i].parent].next;
        worlds[i].place = *next;
        worlds[i].next = *next + 1;
        *next += worlds[i].family;
    }
}

static void put_world(twi_writer *out, const relative *world) {
    const tw_stored_info *info = &world->info;
    put_text(out, ",\n  (", info->removed ? "" : info->name[0] ? info->name : info->id.text);
    put_text(out, ", ", info->id.text);
    put_text(out, ", ", info->parent_id.text);
    twi_print(out, ", %" PRId64 ", %" PRId64 ", %s, %zu, %zu)", info->forked_at, info->last_tick,
              info->started ? "true" : "false", world->place, world->place + world->family - 1);
}

/* A world's ticks are stored under itself and its ancestors, each of which has those from its own
 * start until a later one of them begins. */
static const char views_of_worlds[] =
    "\n) AS v(world, world_id, parent_id, forked_at, last_tick, has_ticks, place, last_place)\n"
    "WHERE world_id IS NOT NULL;\n"
    "\nCREATE OR REPLACE VIEW worlds AS\n"
    "SELECT world, world_id, parent_id,\n"
    "  CASE WHEN parent_id IS NOT NULL THEN forked_at END AS forked_at, last_tick\n"
    "FROM worlds__tree WHERE world IS NOT NULL;\n"
    "\nCREATE OR REPLACE VIEW worlds__lineage AS SELECT * FROM (\n"
    "  SELECT w.world, w.world_id, a.world_id AS stored_under, a.forked_at AS first_tick,\n"
    "    least(w.last_tick, coalesce(min(a.forked_at - 1) OVER later, w.last_tick)) AS last_tick\n"
    "  FROM worlds__tree AS w JOIN worlds__tree AS a ON w.place BETWEEN a.place AND a.last_place\n"
    "  WHERE w.world IS NOT NULL AND a.has_ticks\n"
    "  WINDOW later AS (PARTITION BY w.world, w.world_id ORDER BY a.place DESC\n"
    "    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)\n"
    ") WHERE first_tick <= last_tick;\n";

/* A row of nulls gives the columns their types, and stands even if no other follows. */
static tw_status put_worlds(script *s) {
    TW_TRY(tw_store_list(s->store, true, add_world, s));
    place_worlds(s);
    twi_print(&s->out, "\nCREATE OR REPLACE VIEW worlds__tree AS SELECT * FROM (VALUES\n"
                       "  (NULL::VARCHAR, NULL::VARCHAR, NULL::VARCHAR, NULL::BIGINT, NULL::BIGINT,"
                       " NULL::BOOLEAN, NULL::BIGINT, NULL::BIGINT)");
    for (size_t i = 0; i < s->worlds.count; i++) {
        if (s->worlds.items[i].family > 0) {
            put_world(&s->out, &s->worlds.items[i]);
        }
    }
    twi_put_literal(&s->out, views_of_worlds);
    return s->out.status;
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
    tw_bytes selects = {0};
    script s = {.store = store, .out.bytes = sql, .selects.bytes = &selects};
    tw_status status = put_script(&s);
    if (status != TW_OK) {
        sql->size = size;
    }
    TWI_ARRAY_FREE(NULL, &s.worlds);
    twi_map_free(&s.indexes);
    tw_bytes_free(&selects);
    TWI_ARRAY_FREE(NULL, &s.shares);
    return status;
}
