/* Real folders: those of each format version that are kept in fixtures/, and reading beside a
 * writer.
 *
 * `store_folder DIR` writes fixtures of each back end into DIR, for when the format gains a
 * version. The old ones must go on passing as they are. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "rig.h"
#include "scratch.h"

enum { TICKS = 4, FORKED_AT = 1, KEPT_EVERY = 2 };

TW_SPARSE_COMPONENT(Charge, (int16_t, volts, 12), (tw_text, maker, "volta"));
TW_SPARSE_TAG(Chosen);

static const twi_disk *system_disk(void) {
    static twi_disk made;
    made.files = twi_system_files;
    return &made;
}

/* The fixtures' world has no processors, so that nothing but the format can change it. */
static tw_world *make_start(tw_backend backend, bool has_sparse) {
    tw_world *world = NULL;
    assert_ok(tw_create(&(tw_world_options){.seed = 9}, &world));
    assert_ok(tw_set_resource(world, TW_NEW(Params, .dt = 0.5)));
    Things things = {.colour = {1, 2, 3}, .mask = {true, false}};
    assert_ok(tw_make_text(world, "caf\xc3\xa9", &things.name));
    assert_ok(tw_make_list(world, TW_I16, (int16_t[]){-1, 2}, 2, &things.path));
    assert_ok(tw_spawn(world, NULL, TW_VALUE(Things, &things), TW_NEW(Age, .ticks = 3),
                       TW_NEW(Numbers, .flag = true, .i8 = -8, .u64 = UINT64_MAX, .leader = 2)));
    assert_ok(tw_spawn_copies(world, backend == TW_LANCE ? 300 : 4200, NULL,
                              (tw_value[]){TW_NEW(Position, .x = 1.5)}, 1));
    if (has_sparse) {
        assert_ok(tw_add(world, 9, TW_DEFAULT(Chosen)));
        assert_ok(tw_add_all(world, NULL, TW_DEFAULT(Charge)));
    }
    return world;
}

static void advance(tw_world *world) {
    tw_entity chosen = 2 + (tw_entity)tw_tick(world);
    if (tw_tick(world) != 0 && tw_tick(world) != FORKED_AT + 1) { /* which would alter a start */
        assert_ok(chosen == 5 ? tw_despawn(world, chosen)
                              : tw_add(world, chosen, TW_DEFAULT(Frozen)));
        if (tw_find_type(world, "Charge")) {
            assert_ok(tw_remove(world, chosen + 10, Charge));
            assert_ok(tw_add(world, 20 - chosen, TW_DEFAULT(Chosen), TW_NEW(Charge, .volts = -1)));
        }
    }
    assert_ok(tw_step(world));
}

static void copy_file(const twi_disk *from, const char *source, const char *target) {
    tw_bytes bytes = {0};
    twi_path folder;
    assert_ok(twi_make_path(&folder, "%.*s", (int)(strrchr(target, '/') - target), target));
    assert_ok(twi_make_folders(system_disk(), folder.text));
    assert_ok(twi_read_whole(from, source, &bytes));
    assert_ok(write_whole(system_disk(), target, bytes.data, bytes.size));
    tw_bytes_free(&bytes);
}

static void write_fixture(tw_backend backend, const char *folder) {
    disk *d = disk_create();
    tw_store *store = NULL;
    tw_world *world = make_start(backend, true), *fork = NULL;
    assert_ok(open_on(d, NULL, &store));
    assert_ok(tw_store_add(store, world, &(tw_stored_options){"w", .backend = backend}, NULL));
    while (tw_tick(world) < TICKS) {
        advance(world);
    }
    assert_ok(tw_store_fork(store, "w", FORKED_AT, NULL, &(tw_stored_options){.name = "f"}, &fork));
    advance(fork);
    tw_world *thinned = make_start(backend, true);
    assert_ok(tw_store_add(store, thinned, &(tw_stored_options){"t", .backend = backend}, NULL));
    while (tw_tick(thinned) < TICKS) {
        advance(thinned);
    }
    assert_ok(tw_store_thin(store, "t", TW_PRESENT, KEPT_EVERY, false, NULL));
    tw_destroy(&thinned);
    assert_ok(tw_store_close(&store));
    const char *path;
    for (size_t i = 0; (path = disk_find(d, "/data/", i)) != NULL; i++) {
        twi_path target;
        assert_ok(twi_make_path(&target, "%s/v%d-%s-sparse%s", folder, TW_STORE_VERSION,
                                tw_backend_name(backend), path + strlen("/data")));
        if (!strstr(path, ".lock")) {
            copy_file(disk_access(d), path, target.text);
        }
    }
    tw_destroy(&fork);
    tw_destroy(&world);
    disk_destroy(d);
}

typedef struct copying {
    const char *from;
    const char *to;
} copying;

static void copy_entry(const char *name, void *context) {
    const copying *c = context;
    twi_path from, to;
    struct stat facts;
    assert_ok(twi_make_path(&from, "%s/%s", c->from, name));
    assert_ok(twi_make_path(&to, "%s/%s", c->to, name));
    assert_int_equal(stat(from.text, &facts), 0);
    if (S_ISDIR(facts.st_mode)) {
        assert_ok(
            twi_list_folder(system_disk(), from.text, copy_entry, &(copying){from.text, to.text}));
    } else {
        copy_file(system_disk(), from.text, to.text);
    }
}

static void assert_tick(tw_store *store, const char *name, const tw_world *expected) {
    tw_world *past = NULL;
    tw_difference difference;
    assert_ok(tw_store_read(store, name, tw_tick(expected) - 1, &past));
    assert_ok(tw_compare(past, expected, &difference));
    assert_int_equal(difference.kind, TW_SAME);
    tw_destroy(&past);
}

/* From version 2 on, a fixture also has a world that was thinned. */
static void assert_thinned_tick(tw_store *store, const tw_world *expected) {
    tw_world *past = NULL;
    if (tw_tick(expected) % KEPT_EVERY == 0) {
        assert_tick(store, "t", expected);
    } else {
        assert_fails(tw_store_read(store, "t", tw_tick(expected) - 1, &past), TW_NOT_FOUND,
                     "dropped");
    }
}

static void check_fixture(const char *scratch, const char *name, tw_backend backend,
                          bool has_sparse) {
    copy_entry(name, &(copying){"tests/store/fixtures", scratch});
    twi_path folder;
    tw_store *store = NULL;
    assert_ok(twi_make_path(&folder, "%s/%s", scratch, name));
    assert_ok(tw_store_open(folder.text, &(tw_store_options){.read_only = true}, &store));
    assert_verifies(store); /* though Iceberg's paths are still those of another place */
    tw_store *reader = store;
    assert_ok(tw_store_open(folder.text, &(tw_store_options){.must_exist = true}, &store));
    assert_verifies(store);
    assert_verifies(reader); /* which has seen the folder change its version */
    assert_ok(tw_store_close(&reader));
    tw_world *expected = make_start(backend, has_sparse), *resumed = NULL;
    for (; tw_tick(expected) <= TICKS; advance(expected)) {
        assert_tick(store, "w", expected);
        assert_tick(store, tw_tick(expected) <= FORKED_AT + 2 ? "f" : "w", expected);
        if (strncmp(name, "v1-", 3) != 0) {
            assert_thinned_tick(store, expected);
        }
    }
    assert_ok(tw_store_resume(store, "w", &resumed));
    advance(resumed);
    assert_ok(tw_store_flush(store));
    assert_tick(store, "w", expected);
    assert_replays(store, "w");
    assert_verifies(store);
    assert_ok(tw_store_close(&store));
    tw_destroy(&resumed);
    tw_destroy(&expected);
}

static void version_1_folders_read_and_run_on_wherever_they_are(void **state) {
    check_fixture(*state, "v1-lance", TW_LANCE, false);
    check_fixture(*state, "v1-iceberg", TW_ICEBERG, false);
    check_fixture(*state, "v1-lance-sparse", TW_LANCE, true);
    check_fixture(*state, "v1-iceberg-sparse", TW_ICEBERG, true);
}

static void so_do_those_of_version_2(void **state) {
    check_fixture(*state, "v2-lance-sparse", TW_LANCE, true);
    check_fixture(*state, "v2-iceberg-sparse", TW_ICEBERG, true);
}

static void a_reader_can_join_a_writer(void **state) {
    tw_store *writer = NULL, *reader = NULL;
    const tw_store_options only_reading = {.read_only = true};
    assert_fails(tw_store_open(*state, &only_reading, &reader), TW_NOT_FOUND, "there is no store");
    assert_ok(tw_store_open(*state, NULL, &writer));
    assert_string_equal(strrchr(tw_store_folder(writer), '/'), strrchr(*state, '/'));
    assert_fails(tw_store_open(*state, NULL, &reader), TW_BUSY, "in use by process");
    assert_ok(tw_store_open(*state, &only_reading, &reader));

    tw_world *world = make_start(TW_LANCE, false), *resumed = NULL;
    assert_ok(tw_store_add(writer, world, &(tw_stored_options){.name = "w"}, NULL));
    advance(world);
    assert_ok(tw_store_sync(writer));
    assert_tick(reader, "w", world);
    assert_verifies(reader);
    assert_fails(tw_store_resume(reader, "w", &resumed), TW_READ_ONLY, "only for reading");
    assert_fails(tw_store_remove(reader, "w"), TW_READ_ONLY, "only for reading");
    assert_ok(tw_store_close(&writer));
    assert_tick(reader, "w", world);
    assert_ok(tw_store_close(&reader));
    tw_destroy(&world);
}

int main(int count, char **arguments) {
    if (count == 2) {
        write_fixture(TW_LANCE, arguments[1]);
        write_fixture(TW_ICEBERG, arguments[1]);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(version_1_folders_read_and_run_on_wherever_they_are),
        IN_SCRATCH(so_do_those_of_version_2),
        IN_SCRATCH(a_reader_can_join_a_writer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
