/* One world's trouble stops no other, and many worlds cost nothing while they are not in use. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

#include "rig.h"
#include "store/store.h"
#include "tickwood/interrupt.h"

/* The disk refuses to make or open for writing anything in the namespace "bad". */
static atomic_bool is_broken;

static int open_unless_bad(void *user, const char *path, twi_open_mode mode, int *file) {
    if (is_broken && mode != TWI_OPEN_READ && strstr(path, "/bad/")) {
        return EACCES;
    }
    return disk_access(user)->files.open(user, path, mode, file);
}

static void break_namespace(rig *r) {
    twi_disk access = *disk_access(r->disk);
    access.files.open = open_unless_bad;
    is_broken = true;
    assert_ok(tw_store_close(&r->store));
    assert_ok(twi_store_open("/data", &r->options, &access, NULL, &r->store));
}

static tw_world *add_bad(rig *r, size_t movers) {
    tw_world *world = NULL;
    assert_ok(make_scene(movers, 0, NULL, &world));
    assert_ok(tw_store_add(r->store, world,
                           &(tw_stored_options){"bad", .name_space = "bad", .backend = r->backend},
                           NULL));
    return world;
}

static tw_status expect_published(const tw_table_info *table, void *count) {
    if (strcmp(table->name_space, "bad") != 0) {
        assert_true(table->version > 0);
        ++*(size_t *)count;
    }
    return TW_OK;
}

static void assert_others_are_published(rig *r) {
    size_t count = 0;
    assert_ok(tw_store_tables(r->store, expect_published, &count));
    assert_true(count > 0);
}

RIG_TEST(a_lasting_write_error_stops_only_its_own_world) {
    uint64_t good_hashes[8], bad_hashes[8];
    break_namespace(r);
    tw_world *good = add_scene(r, "good", many_rows(r->backend), 0),
             *bad = add_bad(r, many_rows(r->backend));
    run_noting(good, 1, good_hashes);
    is_broken = false;
    run_noting(bad, 1, bad_hashes);
    assert_ok(tw_store_sync(r->store));
    is_broken = true;
    run_noting(good, 1, good_hashes); /* so that the three share a group */
    run_noting(bad, 1, bad_hashes);
    run_noting(good, 1, good_hashes);
    assert_ok(twi_store_sync_world(r->store, "good"));
    assert_fails(twi_store_sync_world(r->store, "bad"), TW_IO, "of world \"bad\" is 0");
    assert_fails(tw_step(bad), TW_IO, "Permission denied");

    run_noting(good, 1, good_hashes);
    assert_ok(tw_store_save(r->store, "good", good));
    tw_destroy(&good);
    assert_ok(tw_store_resume(r->store, "good", &good));
    run_noting(good, 1, good_hashes);
    assert_fails(tw_store_flush(r->store), TW_IO, "world \"bad\"");
    assert_others_are_published(r);
    assert_history(r->store, "good", -1, 4, good_hashes);

    is_broken = false;
    run_noting(bad, 1, bad_hashes);
    assert_ok(tw_store_flush(r->store));
    assert_history(r->store, "bad", -1, 2, bad_hashes);
    assert_verifies(r->store);
    tw_destroy(&good);
    tw_destroy(&bad);
}

RIG_TEST(a_table_that_cannot_be_sealed_holds_back_no_other) {
    uint64_t hashes[3];
    break_namespace(r);
    tw_world *bad = add_bad(r, 3), *good = add_scene(r, "good", 3, 0);
    run_noting(bad, 2, hashes); /* into the journal, which works */
    assert_ok(tw_step(good));
    assert_fails(tw_store_flush(r->store), TW_IO, "/data/bad/");
    assert_others_are_published(r);
    is_broken = false;
    assert_ok(tw_store_flush(r->store));
    assert_history(r->store, "bad", -1, 1, hashes);
    assert_verifies(r->store);
    tw_destroy(&good);
    tw_destroy(&bad);
}

RIG_TEST(removing_a_world_drops_the_ticks_that_cannot_be_written) {
    tw_world *resumed = NULL;
    break_namespace(r);
    tw_world *bad = add_bad(r, many_rows(r->backend));
    (void)tw_step(bad); /* which fails if the start has by then */
    tw_destroy(&bad);
    assert_fails(tw_store_resume(r->store, "bad", &resumed), TW_IO, "has no durable tick yet");
    assert_ok(tw_store_remove(r->store, "bad"));
    assert_ok(tw_store_flush(r->store));
}

static int refuse_for_room(const disk *d TW_I_UNUSED, const char *verb TW_I_UNUSED,
                           void *user TW_I_UNUSED) {
    return ENOSPC;
}

static int64_t durable_tick(rig *r, const char *name) {
    int64_t tick = 0;
    assert_ok(twi_store_durable_tick(r->store, name, &tick));
    return tick;
}

RIG_TEST(a_tick_that_a_full_disk_holds_up_is_refused_for_that_reason) {
    uint64_t hashes[4];
    tw_stored_info info;
    tw_world *world = add_scene(r, "w", 5, 0), *other = NULL, *copy = NULL;
    assert_ok(tw_store_find(r->store, "w", &info));
    assert_int_equal(durable_tick(r, info.id.text), -2);
    run_noting(world, 2, hashes);
    assert_ok(tw_store_sync(r->store));
    disk_set_hook(r->disk, refuse_for_room, NULL);
    run_noting(world, 1, hashes);
    assert_ok(tw_fork(world, NULL, &copy));

    assert_fails(tw_store_add(r->store, copy, &(tw_stored_options){.parent = "w"}, NULL),
                 TW_DISK_FULL, "is 1");
    assert_fails(tw_store_fork(r->store, "w", 2, NULL, NULL, &other), TW_DISK_FULL, "is 1");
    assert_fails(tw_store_fork(r->store, "w", TW_PRESENT, NULL, NULL, &other), TW_DISK_FULL,
                 "is 1");
    assert_fails(tw_store_fork(r->store, "w", 1, NULL, NULL, &other), TW_DISK_FULL, "disk is full");
    assert_fails(tw_store_read(r->store, "w", 2, &other), TW_DISK_FULL, "is 1");
    assert_int_equal(durable_tick(r, info.id.text), 1);
    assert_int_equal(durable_tick(r, "w"), 1);

    disk_set_hook(r->disk, NULL, NULL);
    assert_ok(tw_store_fork(r->store, "w", 2, NULL, NULL, &other));
    assert_int_equal(tw_hash(other), hashes[3]);
    assert_int_equal(durable_tick(r, info.id.text), 2);
    tw_destroy(&other);
    tw_destroy(&copy);
    tw_destroy(&world);
}

/* ---- Stopping ---- */

static bool count_down(void *left) {
    return --*(int *)left < 0;
}

static tw_status pass_over(int64_t tick TW_I_UNUSED, const tw_world *snapshot TW_I_UNUSED,
                           void *user TW_I_UNUSED) {
    return TW_OK;
}

static tw_status read_somehow(rig *r, int way) {
    tw_divergence divergence;
    tw_verified verified;
    tw_world *past = NULL;
    tw_status status = way == 0 ? tw_store_read(r->store, "w", 5, &past)
                       : way == 1
                           ? tw_store_each_tick(r->store, "w", 0, TW_PRESENT, 1, pass_over, NULL)
                       : way == 2 ? tw_store_replay(r->store, "w", 0, TW_PRESENT, &divergence)
                                  : tw_store_verify(r->store, NULL, NULL, &verified);
    tw_destroy(&past);
    return status;
}

RIG_TEST(reading_replaying_and_verifying_can_be_stopped_half_way) {
    tw_world *world = add_scene(r, "w", (size_t)3 * TW_CHUNK_ROWS, 0);
    assert_ok(tw_run(world, 6));
    assert_ok(tw_store_sync(r->store));
    for (int way = 0; way < 4; way++) {
        int left = 3;
        tw_set_interrupt(&(tw_interrupt){count_down, &left}, NULL);
        tw_status status = read_somehow(r, way);
        tw_set_interrupt(NULL, NULL);
        assert_fails(status, TW_STOPPED, "stopped");
        assert_ok(read_somehow(r, way));
    }
    tw_destroy(&world);
}

/* ---- Many worlds ---- */

static atomic_long bytes_in_worlds;

static void *allocate(void *user TW_I_UNUSED, size_t size, size_t align) {
    bytes_in_worlds += (long)size;
    return twi_alloc_aligned(NULL, size, align);
}

static void release(void *user TW_I_UNUSED, void *memory, size_t size) {
    bytes_in_worlds -= (long)size;
    twi_free(NULL, memory, size);
}

RIG_TEST(a_world_that_is_destroyed_leaves_nothing_in_the_store) {
    r->options.allocator = (tw_allocator){.allocate = allocate, .release = release};
    reopen(r);
    for (int i = 0; i < 40; i++) {
        char name[16];
        tw_world *world = NULL;
        snprintf(name, sizeof name, "w%d", i % 20);
        if (i < 20) {
            assert_ok(make_scene(many_rows(r->backend), 0,
                                 &(tw_world_options){.allocator = r->options.allocator}, &world));
            assert_ok(tw_store_add(r->store, world, &(tw_stored_options){name, .name_space = name},
                                   NULL));
        } else {
            assert_ok(tw_store_resume(r->store, name, &world));
        }
        assert_ok(tw_step(world));
        tw_destroy(&world);
        assert_ok(twi_store_sync_world(r->store, name));
        assert_int_equal(bytes_in_worlds, 0);
        assert_int_equal(r->store->recordings.count, 0);
    }
    assert_true(disk_take_counts(r->disk).most_open < 16);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_lasting_write_error_stops_only_its_own_world),
        ON_BOTH(a_table_that_cannot_be_sealed_holds_back_no_other),
        ON_LANCE(removing_a_world_drops_the_ticks_that_cannot_be_written),
        ON_LANCE(a_tick_that_a_full_disk_holds_up_is_refused_for_that_reason),
        ON_LANCE(reading_replaying_and_verifying_can_be_stopped_half_way),
        ON_LANCE(a_world_that_is_destroyed_leaves_nothing_in_the_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
