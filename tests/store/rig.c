#include "rig.h"

#include "store/store.h"

size_t many_rows(tw_backend backend) {
    return twi_backend_of(backend)->small_rows + 40;
}

tw_status open_on(disk *d, const tw_store_options *options, tw_store **store) {
    return twi_store_open("/data", options, disk_access(d), NULL, store);
}

static int set_up(void **state, tw_backend backend) {
    rig *r = *state = test_malloc(sizeof *r);
    *r = (rig){.backend = backend, .disk = disk_create(), .options = scene_store_options()};
    assert_ok(open_on(r->disk, &r->options, &r->store));
    return 0;
}

int set_up_lance(void **state) {
    return set_up(state, TW_LANCE);
}

int set_up_iceberg(void **state) {
    return set_up(state, TW_ICEBERG);
}

int tear_down_rig(void **state) {
    rig *r = *state;
    assert_ok(tw_store_close(&r->store));
    disk_destroy(r->disk);
    test_free(r);
    return 0;
}

void reopen(rig *r) {
    assert_ok(tw_store_close(&r->store));
    assert_ok(open_on(r->disk, &r->options, &r->store));
}

void cut_power(rig *r) {
    disk *after = disk_after_crash(r->disk, CRASH_LOSES, 0);
    assert_ok(tw_store_close(&r->store));
    disk_destroy(r->disk);
    r->disk = after;
    assert_ok(open_on(r->disk, &r->options, &r->store));
}

tw_world *add_scene(rig *r, const char *name, size_t movers, size_t others) {
    tw_world *world = NULL;
    assert_ok(make_scene(movers, others, NULL, &world));
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){name, .backend = r->backend}, NULL));
    return world;
}

void run_noting(tw_world *world, int64_t steps, uint64_t *hashes) {
    if (tw_tick(world) == 0) {
        hashes[0] = tw_hash(world);
    }
    for (int64_t i = 0; i < steps; i++) {
        assert_ok(tw_step(world));
        hashes[tw_tick(world)] = tw_hash(world);
    }
}

void assert_history(tw_store *store, const char *name, int64_t first, int64_t last,
                    const uint64_t *hashes) {
    for (int64_t tick = first; tick <= last; tick++) {
        tw_world *past = NULL;
        assert_ok(tw_store_read(store, name, tick, &past));
        assert_int_equal(tw_tick(past), tick + 1);
        assert_int_equal(tw_hash(past), hashes[tick + 1]);
        tw_destroy(&past);
    }
}

void assert_replays(tw_store *store, const char *name) {
    tw_divergence result;
    tw_stored_info info;
    assert_ok(tw_store_replay(store, name, TW_EARLIEST, TW_PRESENT, &result));
    assert_ok(tw_store_find(store, name, &info));
    assert_int_equal(result.difference.kind, TW_SAME);
    assert_int_equal(result.tick, info.last_tick);
}

static tw_status refuse(const tw_damage *damage, void *user TW_I_UNUSED) {
    return tw_fail(TW_CORRUPT, "%s %s", damage->file, damage->problem);
}

void assert_verifies(tw_store *store) {
    tw_verified verified;
    assert_ok(tw_store_verify(store, refuse, NULL, &verified));
    assert_int_equal(verified.problems, 0);
}
