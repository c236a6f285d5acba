/* Damage is named, and never read as data. */
#include <stdio.h>

#include "rig.h"
#include "store/index.h"
#include "tickwood/report.h"

enum { TICKS = 6 };

typedef struct findings {
    bool hit[TICKS + 1]; /* by tick + 1 */
    size_t count;
    char file[TWI_PATH_SIZE];
    char problem[TW_MAX_ERROR];
} findings;

static tw_status collect(const tw_damage *damage, void *user) {
    findings *f = user;
    f->count++;
    snprintf(f->file, sizeof f->file, "/data/%s", damage->file);
    snprintf(f->problem, sizeof f->problem, "%s", damage->problem);
    for (int64_t tick = damage->first_tick; damage->world_id && tick <= damage->last_tick; tick++) {
        assert_string_equal(damage->world_name, "w");
        f->hit[tick + 1] = true;
    }
    return TW_OK;
}

static findings examine(tw_store *store) {
    findings f = {0};
    tw_verified verified;
    assert_ok(tw_store_verify(store, collect, &f, &verified));
    assert_int_equal(verified.problems, f.count);
    return f;
}

/* A tick either reads as it was, or fails by the file's name and was reported. Counts the latter.
 */
static int count_unreadable(tw_store *store, const findings *f, const uint64_t *hashes) {
    int count = 0;
    for (int64_t tick = -1; tick < TICKS; tick++) {
        tw_world *past = NULL;
        tw_status status = tw_store_read(store, "w", tick, &past);
        if (status == TW_OK) {
            assert_int_equal(tw_hash(past), hashes[tick + 1]);
        } else {
            assert_fails(status, TW_CORRUPT, f->file);
            assert_true(f->hit[tick + 1]);
            count++;
        }
        tw_destroy(&past);
    }
    return count;
}

/* Returns the largest data file. */
static const char *record(rig *r, size_t movers, uint64_t *hashes) {
    tw_world *world = add_scene(r, "w", movers, 3);
    run_noting(world, TICKS, hashes);
    tw_destroy(&world);
    reopen(r);
    const char *largest = NULL, *path;
    for (size_t i = 0; (path = disk_find(r->disk, "/data/0", i)) != NULL; i++) {
        largest =
            largest && disk_size(r->disk, largest) > disk_size(r->disk, path) ? largest : path;
    }
    return largest;
}

RIG_TEST(a_flipped_byte_anywhere_in_a_data_file_is_found) {
    uint64_t hashes[TICKS + 1];
    record(r, many_rows(r->backend), hashes);
    int partly_readable = 0;
    const char *path;
    for (size_t i = 0; (path = disk_find(r->disk, "/data/0", i)) != NULL; i++) {
        size_t size = disk_size(r->disk, path);
        for (size_t step = 0; step <= 24; step++) {
            size_t offset = (size - 1) * step / 24;
            disk_flip(r->disk, path, offset);
            findings f = examine(r->store);
            assert_true(f.count > 0);
            assert_string_equal(f.file, path);
            partly_readable += count_unreadable(r->store, &f, hashes) == 1;
            disk_flip(r->disk, path, offset);
        }
    }
    assert_true(partly_readable > 5);
    assert_verifies(r->store);
}

RIG_TEST(a_cut_or_missing_file_is_named_with_its_ticks) {
    uint64_t hashes[TICKS + 1];
    const char *path = record(r, many_rows(r->backend), hashes);
    disk_cut(r->disk, path, disk_size(r->disk, path) / 2);
    findings f = examine(r->store);
    assert_non_null(strstr(f.problem, "cut short"));
    assert_true(!f.hit[0] && f.hit[TICKS]);
    assert_in_range(count_unreadable(r->store, &f, hashes), 1, TICKS - 1);

    assert_ok(twi_remove_file(disk_access(r->disk), path));
    f = examine(r->store);
    assert_string_equal(f.problem, "is missing");
    assert_int_equal(count_unreadable(r->store, &f, hashes), TICKS + 1);

    tw_world *other =
        add_scene(r, "other", many_rows(r->backend), 0); /* the table takes new rows even so */
    run_noting(other, 2, hashes);
    assert_ok(tw_store_flush(r->store));
    assert_history(r->store, "other", -1, 1, hashes);
    tw_destroy(&other);
}

RIG_TEST(an_unsealed_file_that_was_cut_is_never_published) {
    uint64_t hashes[TICKS + 1];
    tw_world *world = add_scene(r, "w", many_rows(r->backend), 0);
    run_noting(world, TICKS, hashes);
    assert_ok(tw_store_sync(r->store));
    const char *path = disk_find(r->disk, "/data/0", 0);
    size_t size = disk_size(r->disk, path) / 2;
    disk_cut(r->disk, path, size);
    reopen(r);
    assert_int_equal(disk_size(r->disk, path), size);
    findings f = examine(r->store);
    assert_in_range(count_unreadable(r->store, &f, hashes), 1, TICKS - 1);
    tw_destroy(&world);
}

RIG_TEST(damaged_metadata_is_named_and_ticks_still_read) {
    uint64_t hashes[TICKS + 1];
    record(r, 20, hashes);
    const char *path =
        disk_find(r->disk, r->backend == TW_LANCE ? ".manifest" : ".metadata.json", 0);
    disk_flip(r->disk, path, 40);
    findings f = examine(r->store);
    assert_int_equal(f.count, 1);
    assert_non_null(strstr(f.problem, path));
    assert_history(r->store, "w", -1, TICKS - 1, hashes);
}

static tw_status run_sql(twi_db *db, void *sql) {
    return twi_db_script(db, sql);
}

RIG_TEST(damage_inside_the_catalog_is_found) {
    uint64_t hashes[TICKS + 1];
    tw_world *world = add_scene(r, "w", 20, 3);
    run_noting(world, TICKS, hashes);
    assert_ok(tw_store_sync(r->store));
    assert_ok(twi_catalog_write(r->store, run_sql,
                                "UPDATE store_journal SET cells = substr(cells, 2) WHERE tick = 1;"
                                "UPDATE store_ticks SET hash = ~hash WHERE tick = 4"));
    for (int pass = 0; pass < 2; pass++) { /* and packing does not make it good */
        findings f = examine(r->store);
        assert_string_equal(f.file, "/data/catalog.sqlite");
        assert_int_equal(count_unreadable(r->store, &f, hashes), 3);
        assert_memory_equal(f.hit, ((bool[]){0, 0, 1, 0, 0, 1, 1}), sizeof f.hit);
        reopen(r);
    }
    tw_destroy(&world);
}

static tw_status count_first_files(const tw_table_info *table, void *user) {
    size_t *count = user;
    for (size_t i = 0; i < table->file_count; i++) {
        *count += strncmp(table->files[i], "00000000-", 9) == 0;
    }
    return TW_OK;
}

/* Its entities stand still, so that a tick would share all its blocks with the one before. */
static tw_world *add_still(rig *r, uint32_t every) {
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn_copies(world, many_rows(r->backend), NULL,
                              (tw_value[]){TW_NEW(Position, .x = 1)}, 1));
    tw_stored_options options = {"w", .backend = r->backend, .record_every = every};
    assert_ok(tw_store_add(r->store, world, &options, NULL));
    return world;
}

RIG_TEST(a_run_does_not_write_on_into_a_file_that_was_cut) {
    uint64_t hashes[TICKS + 1];
    tw_world *world = add_still(r, 1);
    run_noting(world, 2, hashes);
    assert_ok(tw_store_sync(r->store));
    disk_cut(r->disk, disk_find(r->disk, "/data/0", 0), 10);
    run_noting(world, 2, hashes);
    assert_ok(tw_store_flush(r->store));
    assert_history(r->store, "w", 2, 3, hashes);
    size_t published = 0;
    assert_ok(tw_store_tables(r->store, count_first_files, &published));
    assert_int_equal(published, 0);
    findings f = examine(r->store);
    assert_non_null(strstr(f.problem, "cut short"));
    assert_memory_equal(f.hit, ((bool[]){1, 1, 1, 0, 0, 0, 0}), sizeof f.hit);
    tw_destroy(&world);
}

RIG_TEST(damage_is_not_carried_into_the_next_file) {
    uint64_t hashes[TICKS + 1];
    tw_world *world = add_still(r, 1);
    run_noting(world, 2, hashes);
    assert_ok(tw_store_flush(r->store));
    const char *path = disk_find(r->disk, "/data/0", 0);
    disk_flip(r->disk, path, 1000);
    run_noting(world, 2, hashes);
    assert_ok(tw_store_flush(r->store));
    assert_history(r->store, "w", 2, 3, hashes);
    disk_flip(r->disk, path, 1000); /* as from a backup */
    assert_history(r->store, "w", -1, 3, hashes);
    assert_verifies(r->store);
    tw_destroy(&world);
}

RIG_TEST(ticks_that_are_replayed_from_a_damaged_one_are_named) {
    uint64_t hashes[TICKS + 1];
    tw_world *world = add_still(r, 4);
    run_noting(world, TICKS, hashes);
    assert_ok(tw_store_flush(r->store));
    disk_cut(r->disk, disk_find(r->disk, "/data/0", 0), 10);
    findings f = examine(r->store);
    assert_int_equal(f.count, 1);
    assert_int_equal(count_unreadable(r->store, &f, hashes), TICKS + 1);
    tw_destroy(&world);
}

RIG_TEST(a_name_in_the_catalog_leads_neither_out_of_its_folder_nor_into_sql) {
    static const char *const changes[] = {
        "UPDATE store_files SET name = '../../../../' || name",
        "UPDATE store_files SET name = name || char(39)",
        "UPDATE store_tables SET name = '..'",
        "UPDATE store_tables SET space = '../' || space",
        "UPDATE store_tables SET layout = replace(layout, 'x:', 'x;:')",
    };
    tw_world *world = add_still(r, 1);
    assert_ok(tw_step(world));
    tw_destroy(&world);
    assert_ok(tw_store_flush(r->store));
    for (size_t i = 0; i < TWI_LENGTH(changes); i++) {
        disk *copy = disk_after_crash(r->disk, CRASH_KEEPS, 0);
        tw_store *store = NULL;
        tw_bytes sql = {0};
        assert_ok(open_on(copy, NULL, &store));
        assert_ok(twi_catalog_write(store, run_sql, (void *)changes[i]));
        assert_fails(tw_store_read(store, "w", 0, &world), TW_CORRUPT, "the catalog");
        assert_fails(tw_sql_views(store, &sql), TW_CORRUPT, "the catalog");
        tw_bytes_free(&sql);
        assert_ok(tw_store_close(&store));
        disk_destroy(copy);
    }
}

RIG_TEST(a_number_in_the_catalog_is_not_believed_beyond_what_is_there) {
    static const char *const changes[][2] = {
        {"UPDATE store_worlds SET last_tick = 9223372036854775807", "last_tick cannot be"},
        {"UPDATE store_worlds SET first_tick = -3", "first_tick cannot be -3"},
        {"UPDATE store_slices SET rows = 1 << 40", "catalog.sqlite is damaged"},
    };
    tw_world *world = add_still(r, 1);
    assert_ok(tw_step(world));
    tw_destroy(&world);
    assert_ok(tw_store_flush(r->store));
    for (size_t i = 0; i < TWI_LENGTH(changes); i++) {
        disk *copy = disk_after_crash(r->disk, CRASH_KEEPS, 0);
        tw_store *store = NULL;
        assert_ok(open_on(copy, NULL, &store));
        assert_ok(twi_catalog_write(store, run_sql, (void *)changes[i][0]));
        assert_fails(tw_store_read(store, "w", 0, &world), TW_CORRUPT, changes[i][1]);
        assert_ok(tw_store_close(&store));
        disk_destroy(copy);
    }
}

static tw_status write_index(twi_db *db, void *index) {
    tw_bytes blob = {0};
    assert_ok(twi_put_index(index, &blob));
    assert_ok(
        TWI_EXECUTE(db, "UPDATE store_batches SET blocks = ?", twi_sql_blob(blob.data, blob.size)));
    tw_bytes_free(&blob);
    return TW_OK;
}

/* Gives every batch of add_still's table an index with a good checksum. */
static void forge_index(rig *r, size_t blocks, const twi_file_block *block) {
    twi_index index = {0};
    assert_ok(twi_start_index(&index));
    for (size_t column = 0; column < TWI_FIRST_FIELD + 2; column++) {
        for (size_t i = 0; i < blocks; i++) {
            assert_ok(twi_add_block(&index, block));
        }
        assert_ok(twi_end_column(&index));
    }
    assert_ok(twi_catalog_write(r->store, write_index, &index));
    twi_free_index(&index);
}

RIG_TEST(a_forged_index_takes_no_memory_and_makes_no_footer) {
    tw_world *world = add_still(r, 1);
    assert_ok(tw_step(world));
    tw_destroy(&world);
    assert_ok(tw_store_sync(r->store));
    forge_index(r, 1, &(twi_file_block){.offset = 64, .size = UINT64_C(1) << 50, .rows = 1});
    assert_fails(tw_store_read(r->store, "w", 0, &world), TW_CORRUPT, "is cut short");
    assert_non_null(strstr(examine(r->store).problem, "cannot be read"));
    forge_index(r, 0, NULL);
    reopen(r);
    assert_int_equal(disk_count(r->disk, r->backend == TW_LANCE ? ".manifest" : ".avro"), 0);
    assert_non_null(strstr(examine(r->store).problem, "damaged index"));
}

RIG_TEST(a_file_whose_batches_are_lost_is_never_published) {
    tw_world *world = add_still(r, 1);
    assert_ok(tw_step(world));
    tw_destroy(&world);
    assert_ok(tw_store_sync(r->store));
    assert_ok(twi_catalog_write(r->store, run_sql, "DELETE FROM store_batches"));
    assert_ok(tw_store_flush(r->store));
    size_t published = 0;
    assert_ok(tw_store_tables(r->store, count_first_files, &published));
    assert_int_equal(published, 0);
}

RIG_TEST(a_table_whose_uuid_is_damaged_is_named) {
    uint64_t hashes[TICKS + 1];
    record(r, 1, hashes);
    assert_ok(twi_catalog_write(r->store, run_sql, "UPDATE store_tables SET uuid = x'ff'"));
    assert_non_null(strstr(examine(r->store).problem, "lost the UUID of table a_"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_flipped_byte_anywhere_in_a_data_file_is_found),
        ON_BOTH(a_cut_or_missing_file_is_named_with_its_ticks),
        ON_BOTH(an_unsealed_file_that_was_cut_is_never_published),
        ON_BOTH(damaged_metadata_is_named_and_ticks_still_read),
        ON_BOTH(damage_inside_the_catalog_is_found),
        ON_BOTH(a_run_does_not_write_on_into_a_file_that_was_cut),
        ON_BOTH(damage_is_not_carried_into_the_next_file),
        ON_BOTH(ticks_that_are_replayed_from_a_damaged_one_are_named),
        ON_BOTH(a_name_in_the_catalog_leads_neither_out_of_its_folder_nor_into_sql),
        ON_LANCE(a_number_in_the_catalog_is_not_believed_beyond_what_is_there),
        ON_BOTH(a_forged_index_takes_no_memory_and_makes_no_footer),
        ON_BOTH(a_file_whose_batches_are_lost_is_never_published),
        ON_BOTH(a_table_whose_uuid_is_damaged_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
