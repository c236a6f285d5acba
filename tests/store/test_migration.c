/* Bringing a catalog up to date, with two made-up later versions. */
#include "rig.h"

/* Run twice, this fails; half run, it leaves labels that are missing. */
static tw_status add_labels(twi_db *db, const char *folder TW_I_UNUSED) {
    return twi_db_script(db, "CREATE TABLE labels (world, label);"
                             "INSERT INTO labels SELECT serial, name FROM store_worlds");
}

/* Run twice, this gives a wrong label. */
static tw_status mark_labels(twi_db *db, const char *folder TW_I_UNUSED) {
    return twi_db_script(db, "UPDATE labels SET label = label || '!'");
}

static tw_status fail_half_way(twi_db *db, const char *folder) {
    TW_TRY(mark_labels(db, folder));
    return tw_fail(TW_FAILED, "the step gave up");
}

static tw_status open_later(disk *d, twi_migration *last, const tw_store_options *options,
                            tw_store **store) {
    static twi_migration *steps[TW_STORE_VERSION + 2];
    static const twi_catalog_schema later = {steps, TW_STORE_VERSION + 2};
    memcpy(steps, twi_current_schema.steps, TW_STORE_VERSION * sizeof *steps);
    steps[TW_STORE_VERSION] = add_labels;
    steps[TW_STORE_VERSION + 1] = last;
    return twi_store_open("/data", options, disk_access(d), &later, store);
}

static tw_status read_labels(twi_db *db, void *text) {
    twi_query row = TWI_QUERY(db, "SELECT group_concat(label) FROM labels");
    twi_next_row(&row);
    twi_copy_text_at(&row, 0, text, 16);
    return twi_end_query(&row);
}

static void make_old_folder(rig *r, uint64_t hashes[4]) {
    tw_world *world = add_scene(r, "w", 5, 2);
    run_noting(world, 3, hashes);
    tw_destroy(&world);
    assert_ok(tw_store_close(&r->store));
}

static void assert_migrates(disk *d, const uint64_t hashes[4]) {
    tw_store *store = NULL;
    char labels[16];
    assert_ok(open_later(d, mark_labels, NULL, &store));
    assert_ok(twi_catalog_read(store, read_labels, labels));
    assert_string_equal(labels, "w!");
    assert_history(store, "w", -1, 2, hashes);
    assert_ok(tw_store_close(&store));
}

RIG_TEST(each_step_is_taken_once_and_an_older_program_then_refuses) {
    uint64_t hashes[4];
    make_old_folder(r, hashes);
    assert_fails(
        open_later(r->disk, mark_labels, &(tw_store_options){.read_only = true}, &r->store),
        TW_READ_ONLY, "open it once for writing");
    assert_migrates(r->disk, hashes);
    assert_migrates(r->disk, hashes);

    tw_bytes before = {0}, after = {0};
    assert_ok(twi_read_whole(disk_access(r->disk), "/data/catalog.sqlite", &before));
    assert_fails(open_on(r->disk, NULL, &r->store), TW_UNSUPPORTED, "has format version 4");
    assert_ok(twi_read_whole(disk_access(r->disk), "/data/catalog.sqlite", &after));
    assert_int_equal(before.size, after.size);
    assert_memory_equal(before.data, after.data, before.size);
    tw_bytes_free(&before);
    tw_bytes_free(&after);
}

RIG_TEST(a_step_that_fails_leaves_the_version_before_it) {
    uint64_t hashes[4];
    make_old_folder(r, hashes);
    assert_fails(open_later(r->disk, fail_half_way, NULL, &r->store), TW_FAILED, "gave up");
    assert_fails(open_on(r->disk, NULL, &r->store), TW_UNSUPPORTED, "has format version 3");
    assert_migrates(r->disk, hashes);
}

typedef struct survivors {
    disk *disks[200];
    size_t count;
} survivors;

static int crash(const disk *d, const char *verb TW_I_UNUSED, void *user) {
    survivors *s = user;
    for (int kind = CRASH_LOSES; kind <= CRASH_KEEPS && s->count < TWI_LENGTH(s->disks); kind++) {
        s->disks[s->count] = disk_after_crash(d, (crash_kind)kind, s->count);
        s->count++;
    }
    return 0;
}

RIG_TEST(a_crash_at_any_moment_of_a_migration_loses_nothing) {
    uint64_t hashes[4];
    survivors s = {0};
    make_old_folder(r, hashes);
    disk_set_hook(r->disk, crash, &s);
    assert_migrates(r->disk, hashes);
    disk_set_hook(r->disk, NULL, NULL);
    assert_in_range(s.count, 30, TWI_LENGTH(s.disks) - 1);
    for (size_t i = 0; i < s.count; i++) {
        assert_migrates(s.disks[i], hashes);
        disk_destroy(s.disks[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_LANCE(each_step_is_taken_once_and_an_older_program_then_refuses),
        ON_LANCE(a_step_that_fails_leaves_the_version_before_it),
        ON_LANCE(a_crash_at_any_moment_of_a_migration_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
