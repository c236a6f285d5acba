/* Resuming and forking a world that was stored before a patch. */
#include "rig.h"

TW_COMPONENT(Mob, (int32_t, hp), (double, mana));
TW_TAG(Traced);
TW_COMPONENT(Monster, (int16_t, health));

static const tw_type *const TYPES[] = {TW_TYPE(Monster), NULL};
static const tw_migration MIGRATIONS[] = {
    {.type = "Mob", .to = "Monster"},
    {.type = "Mob", .field = "hp", .to = "health"},
    {.type = "Mob", .field = "mana"},
    {.type = "Traced"},
    {0},
};

static void store_old(rig *r, const char *name, int32_t hp, uint64_t *hashes) {
    tw_world *world;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Mob, hp, 2), TW_DEFAULT(Traced)));
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){name, .backend = r->backend}, NULL));
    run_noting(world, 2, hashes);
    tw_destroy(&world);
    r->options.types = TYPES;
    r->options.migrations = MIGRATIONS;
    reopen(r);
}

static void go_on(tw_world *world, uint64_t *hashes) {
    assert_int_equal(tw_get(world, 1, Monster)->health, 70);
    assert_int_equal(tw_type_count(world), 1);
    run_noting(world, 2, hashes);
    tw_destroy(&world);
}

RIG_TEST(the_future_is_migrated_and_the_past_stays_as_it_was) {
    uint64_t hashes[7], forked[7];
    store_old(r, "w", 70, hashes);
    memcpy(forked, hashes, 3 * sizeof *hashes);
    tw_world *world;
    assert_ok(tw_store_fork(r->store, "w", 0, NULL, &(tw_stored_options){.name = "f"}, &world));
    go_on(world, forked);
    for (int times = 0; times < 2; times++) {
        assert_ok(tw_store_resume(r->store, "w", &world));
        go_on(world, hashes);
        reopen(r);
    }
    assert_history(r->store, "w", -1, 5, hashes);
    assert_history(r->store, "f", 1, 2, forked);
    assert_replays(r->store, "w");
    assert_replays(r->store, "f");
    assert_verifies(r->store);
}

RIG_TEST(a_world_that_does_not_fit_is_left_as_it_was) {
    uint64_t hashes[3];
    store_old(r, "w", 70000, hashes);
    tw_world *world = NULL;
    assert_fails(tw_store_resume(r->store, "w", &world), TW_MISMATCH,
                 "entity 1: Mob.hp holds 70000");
    assert_fails(tw_store_fork(r->store, "w", 0, NULL, &(tw_stored_options){.name = "f"}, &world),
                 TW_MISMATCH, "world \"w\" does not fit");
    tw_stored_info info;
    assert_fails(tw_store_find(r->store, "f", &info), TW_NOT_FOUND, "f");
    r->options.migrations = NULL;
    reopen(r);
    assert_ok(tw_store_resume(r->store, "w", &world));
    assert_int_equal(tw_hash(world), hashes[2]);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(the_future_is_migrated_and_the_past_stays_as_it_was),
        ON_LANCE(a_world_that_does_not_fit_is_left_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
