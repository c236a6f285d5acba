/* readers_scene FOLDER lance|iceberg ENTITIES
 *
 * Stores the scene and its forks in FOLDER/data, and leaves beside it: truth.jsonl, every entity at
 * every tick as the live worlds had it; views.sql; and export.* of the world "grandchild", as
 * text too if there are under 100 entities. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../scene.h"
#include "tickwood/report.h"
#include "tickwood/store.h"

static void must(tw_status status) {
    if (status != TW_OK) {
        fprintf(stderr, "%s\n", tw_error());
        exit(1);
    }
}

static FILE *create(const char *name) {
    FILE *file = fopen(name, "wb");
    must(file ? TW_OK : tw_fail(TW_IO, "cannot create %s", name));
    return file;
}

static tw_status write_bytes(const void *bytes, size_t size, void *file) {
    return fwrite(bytes, 1, size, file) == size ? TW_OK : tw_fail(TW_IO, "cannot write");
}

/* ---- The truth: each field's bytes in hexadecimal, for the tests to interpret ---- */

static void print_field(FILE *truth, const tw_field *field, const void *value) {
    const void *bytes = value;
    size_t size = tw_field_size(field);
    if (field->kind == TW_TEXT) {
        bytes = tw_text_string(value);
        size = tw_text_size(value);
    } else if (field->form == TW_LIST) {
        bytes = tw_list_items(value, field->kind, &size);
        size *= tw_kind_size(field->kind);
    }
    for (const unsigned char *byte = bytes; size-- > 0; byte++) {
        putc_unlocked("0123456789abcdef"[*byte / 16], truth);
        putc_unlocked("0123456789abcdef"[*byte % 16], truth);
    }
}

static void print_entity(FILE *truth, const tw_world *world, tw_entity entity) {
    tw_value values[8];
    size_t count = tw_list_values(world, entity, values, 8);
    fprintf(truth, "\"entity_id\":%" PRIu64 ",\"components\":{", entity);
    for (size_t i = 0; i < count; i++) {
        const tw_type *type = values[i].type;
        fprintf(truth, "%s\"%s\":\"", i ? "," : "", type->name);
        for (size_t f = 0; f < type->field_count; f++) {
            fputs(f ? "," : "", truth);
            print_field(truth, &type->fields[f],
                        (const char *)values[i].data + type->fields[f].offset);
        }
        fputs("\"", truth);
    }
    fputs("}}\n", truth);
}

static void print_world(FILE *truth, const tw_world *world, const tw_stored_info *info) {
    tw_iter iter;
    must(tw_iter_read(&iter, world, NULL));
    while (tw_iter_next(&iter)) {
        for (size_t i = 0; i < iter.chunk.count; i++) {
            fprintf(truth, "{\"world\":\"%s\",\"world_id\":\"%s\",\"tick\":%" PRId64 ",",
                    info->name, info->id.text, tw_tick(world) - 1);
            print_entity(truth, world, iter.chunk.entities[i]);
        }
    }
    must(tw_iter_close(&iter));
}

/* ---- The worlds ---- */

/* Flushes on the way, so that the tables have several versions. Destroys the world. */
static void run(tw_store *store, tw_world *world, const char *name, int steps, FILE *truth) {
    tw_stored_info info;
    must(tw_store_find(store, name, &info));
    for (int i = 0; i < steps; i++) {
        must(scene_change(world, strlen(name)));
        if (i == 0) { /* what the first step begins with is the starting state */
            print_world(truth, world, &info);
        }
        must(tw_step(world));
        print_world(truth, world, &info);
        must(i % 2 ? tw_store_flush(store) : TW_OK);
    }
    tw_destroy(&world);
}

static tw_world *fork_at(tw_store *store, const char *parent, int64_t tick, const char *name) {
    tw_world *world = NULL;
    must(tw_store_fork(store, parent, tick, NULL, &(tw_stored_options){.name = name}, &world));
    return world;
}

static void make_worlds(tw_store *store, tw_backend backend, size_t entities) {
    FILE *truth = create("truth.jsonl");
    tw_world *world = NULL;
    must(tw_create(NULL, &world));
    must(scene_start(world, entities));
    must(
        tw_store_add(store, world, &(tw_stored_options){.name = "root", .backend = backend}, NULL));
    run(store, world, "root", 4, truth);
    run(store, fork_at(store, "root", 1, "child"), "child", 2, truth);
    run(store, fork_at(store, "child", 2, "grandchild"), "grandchild", 2, truth);
    world = fork_at(store, "root", 0, "it's idle");
    tw_destroy(&world);
    must(tw_store_remove(store, "child"));
    must(tw_store_flush(store));
    fclose(truth);
}

static void make_reports(tw_store *store, bool with_text) {
    static const char *const names[] = {"export.parquet", "export.csv", "export.jsonl",
                                        "export.json"};
    for (size_t i = 0; i < (with_text ? sizeof names / sizeof *names : 1); i++) {
        tw_format format;
        tw_source source;
        FILE *file = create(names[i]);
        must(tw_find_format(names[i], &format));
        must(tw_source_stored(store, "grandchild", &source));
        must(tw_export(&source, NULL, format, write_bytes, file));
        fclose(file);
    }
    tw_bytes sql = {0};
    FILE *file = create("views.sql");
    must(tw_sql_views(store, &sql));
    must(write_bytes(sql.data, sql.size, file));
    fclose(file);
    tw_bytes_free(&sql);
}

int main(int argc, char **argv) {
    if (argc != 4 || chdir(argv[1]) != 0) {
        fprintf(stderr, "usage: readers_scene FOLDER lance|iceberg ENTITIES\n");
        return 2;
    }
    size_t entities = strtoul(argv[3], NULL, 10);
    tw_store *store = NULL;
    must(tw_store_open("data", NULL, &store));
    make_worlds(store, strcmp(argv[2], "iceberg") == 0 ? TW_ICEBERG : TW_LANCE, entities);
    make_reports(store, entities < 100);
    must(tw_store_close(&store));
    return 0;
}
