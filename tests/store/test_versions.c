/* The versions of a table: merging small files, and how long the replaced ones are kept. */
#include "base/hash.h"
#include "rig.h"
#include "store/files/syncs.h"

enum { FLUSHES = 8 }; /* the last of which merges */

static tw_status run_sql(twi_db *db, void *sql) {
    return twi_db_script(db, sql);
}

static void let_hours_pass(tw_store *store) {
    assert_ok(twi_catalog_write(store, run_sql,
                                "UPDATE store_versions SET milliseconds = milliseconds - 7200000"));
}

static tw_status add_file_count(const tw_table_info *table, void *user) {
    *(size_t *)user += table->file_count;
    return TW_OK;
}

static size_t published_files(tw_store *store) {
    size_t count = 0;
    assert_ok(tw_store_tables(store, add_file_count, &count));
    return count;
}

/* Its entities lie at random, and stand still. */
static tw_world *add_still(rig *r, size_t count) {
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    for (size_t i = 0; i < count; i++) {
        double x = (double)twi_mix(i, 1), y = (double)twi_mix(i, 2);
        assert_ok(tw_spawn_values(world, NULL, (tw_value[]){TW_NEW(Position, x, y)}, 1));
    }
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){"w", .backend = r->backend}, NULL));
    return world;
}

static void step_and_flush(rig *r, tw_world *world, int times, uint64_t *hashes) {
    for (int i = 0; i < times; i++) {
        run_noting(world, 1, hashes);
        assert_ok(tw_store_flush(r->store));
    }
}

RIG_TEST(many_small_flushes_leave_few_files_once_their_hour_is_up) {
    enum { MANY = 40 };
    uint64_t hashes[MANY + 1];
    tw_world *world = add_still(r, 5);
    step_and_flush(r, world, MANY, hashes);
    size_t files = published_files(r->store);
    assert_in_range(files, 1, 10);
    assert_in_range(disk_count(r->disk, "/data/0"), MANY + 1, MANY + MANY / 5);
    assert_verifies(r->store);

    let_hours_pass(r->store);
    reopen(r);
    assert_int_equal(disk_count(r->disk, "/data/0"), files);
    assert_int_equal(disk_count(r->disk, r->backend == TW_LANCE ? ".manifest" : "/snap-"), 2);
    assert_history(r->store, "w", -1, MANY - 1, hashes);
    assert_verifies(r->store);
    tw_destroy(&world);
}

RIG_TEST(merging_keeps_one_of_blocks_that_are_equal) {
    uint64_t hashes[FLUSHES + 1];
    tw_world *world = add_still(r, 20000);
    step_and_flush(r, world, FLUSHES, hashes);
    assert_int_equal(published_files(r->store), 1);
    size_t first = disk_size(r->disk, "/data/00000000-");
    assert_in_range(disk_size(r->disk, "/data/00000008-"), first, first * 5 / 4);
    assert_history(r->store, "w", -1, FLUSHES - 1, hashes);
    assert_verifies(r->store);
    tw_destroy(&world);
}

RIG_TEST(a_damaged_file_is_not_merged_and_the_later_ones_are) {
    uint64_t hashes[FLUSHES + 2];
    tw_world *world = add_still(r, 5);
    step_and_flush(r, world, 1, hashes);
    const char *path = disk_find(r->disk, "/data/0", 0);
    disk_flip(r->disk, path, 5);
    step_and_flush(r, world, FLUSHES, hashes);
    assert_int_equal(published_files(r->store), 2);
    disk_flip(r->disk, path, 5); /* as from a backup */
    assert_history(r->store, "w", -1, FLUSHES, hashes);
    assert_verifies(r->store);
    tw_destroy(&world);
}

RIG_TEST(nothing_is_deleted_while_a_tag_cannot_be_read) {
    uint64_t hashes[FLUSHES + 2];
    tw_world *world = add_still(r, 5);
    step_and_flush(r, world, FLUSHES, hashes);
    const char *manifest = disk_find(r->disk, ".manifest", 0);
    int table = (int)(strstr(manifest, "/_versions") - manifest);
    twi_path tags, tag;
    assert_ok(twi_make_path(&tags, "%.*s/_refs/tags", table, manifest));
    assert_ok(twi_make_path(&tag, "%s/paper.json", tags.text));
    assert_ok(twi_make_folders(disk_access(r->disk), tags.text));
    assert_ok(write_whole(disk_access(r->disk), tag.text, "{", 1));
    let_hours_pass(r->store);
    assert_ok(tw_store_flush(r->store));
    assert_int_equal(disk_count(r->disk, "/data/0"), FLUSHES + 1);

    assert_ok(write_whole(disk_access(r->disk), tag.text, "{\"version\": 3}", 14));
    step_and_flush(r, world, 1, hashes);
    assert_int_equal(disk_count(r->disk, "/data/0"), 3 + 2);
    tw_destroy(&world);
}

typedef struct survivors {
    disk *disks[400];
    size_t count;
} survivors;

static int crash(const disk *d, const char *verb, void *user) {
    survivors *s = user;
    if (strcmp(verb, "write") != 0 && s->count < TWI_LENGTH(s->disks)) {
        s->disks[s->count] = disk_after_crash(d, (crash_kind)(s->count % 3), s->count);
        s->count++;
    }
    return 0;
}

static tw_status count_rows(twi_db *db, void *rows) {
    twi_query query = TWI_QUERY(db, "SELECT sum(rows) FROM store_files WHERE retired IS NULL");
    twi_next_row(&query);
    *(int64_t *)rows = twi_int_at(&query, 0);
    return twi_end_query(&query);
}

RIG_TEST(a_crash_while_merging_or_deleting_neither_loses_nor_repeats_a_row) {
    uint64_t hashes[FLUSHES + 1];
    survivors s = {0};
    tw_world *world = add_still(r, 5);
    step_and_flush(r, world, FLUSHES - 1, hashes);
    run_noting(world, 1, hashes);
    assert_ok(tw_store_sync(r->store));
    disk_set_hook(r->disk, crash, &s);
    assert_ok(tw_store_flush(r->store));
    disk_set_hook(r->disk, NULL, NULL);
    let_hours_pass(r->store);
    disk_set_hook(r->disk, crash, &s);
    assert_ok(tw_store_flush(r->store));
    disk_set_hook(r->disk, NULL, NULL);
    assert_int_equal(disk_count(r->disk, "/data/0"), 1);
    assert_in_range(s.count, 30, TWI_LENGTH(s.disks) - 1);
    for (size_t i = 0; i < s.count; i++) {
        tw_store *store = NULL;
        int64_t rows = 0;
        assert_ok(open_on(s.disks[i], NULL, &store));
        assert_history(store, "w", -1, FLUSHES - 1, hashes);
        assert_verifies(store);
        assert_ok(twi_catalog_read(store, count_rows, &rows));
        assert_int_equal(rows, 5 * (FLUSHES + 1));
        assert_ok(tw_store_close(&store));
        disk_destroy(s.disks[i]);
    }
    tw_destroy(&world);
}

/* Before each sync, of which there are few: what was not synced is then torn, or lost. */
static int crash_before_syncs(const disk *d, const char *verb, void *user) {
    survivors *s = user;
    if (strcmp(verb, "sync") == 0) {
        s->disks[s->count] =
            disk_after_crash(d, s->count % 2 ? CRASH_TEARS : CRASH_LOSES, s->count);
        s->count++;
    }
    return 0;
}

RIG_TEST(one_sync_for_many_tables_is_as_safe_as_one_each) {
    uint64_t hashes[2];
    survivors s = {0};
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    for (int i = 0; i <= TWI_FEW_FILES; i++) {
        char name[] = {'T', (char)('a' + i), '\0'};
        assert_ok(tw_spawn_values(world, NULL, &(tw_value){.type = &(tw_type){.name = name}}, 1));
    }
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){"w", .backend = r->backend}, NULL));
    run_noting(world, 1, hashes);
    assert_ok(tw_store_sync(r->store));
    disk_set_hook(r->disk, crash_before_syncs, &s);
    assert_ok(tw_store_flush(r->store));
    disk_set_hook(r->disk, NULL, NULL);
    crash_before_syncs(r->disk, "sync", &s);
    assert_in_range(s.count, 7, 16);
    for (size_t i = 0; i < s.count; i++) {
        tw_store *store = NULL;
        assert_ok(open_on(s.disks[i], NULL, &store));
        assert_history(store, "w", -1, 0, hashes);
        assert_verifies(store);
        assert_int_equal(published_files(store), TWI_FEW_FILES + 1);
        assert_ok(tw_store_close(&store));
        disk_destroy(s.disks[i]);
    }
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(many_small_flushes_leave_few_files_once_their_hour_is_up),
        ON_LANCE(merging_keeps_one_of_blocks_that_are_equal),
        ON_BOTH(a_damaged_file_is_not_merged_and_the_later_ones_are),
        ON_LANCE(nothing_is_deleted_while_a_tag_cannot_be_read),
        ON_BOTH(a_crash_while_merging_or_deleting_neither_loses_nor_repeats_a_row),
        ON_BOTH(one_sync_for_many_tables_is_as_safe_as_one_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
