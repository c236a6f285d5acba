#include "models/scene.h"
#include "support/check.h"

TW_COMPONENT(Position, (int32_t, x), (int32_t, y));
TW_COMPONENT(Resident, (int32_t, group), (bool, happy));

static tw_entity settle(tw_world *world, int32_t x, int32_t y, int32_t group) {
    tw_entity resident;
    assert_ok(tw_spawn(world, &resident, TW_NEW(Position, x, y), TW_NEW(Resident, .group = group)));
    return resident;
}

TEST(a_resident_stays_only_with_enough_others_of_its_group) {
    tw_world *world;
    assert_ok(start_scene("schelling", "agents=0 width=6 height=6", NULL, &world));
    for (int32_t i = 0; i < 4; i++) {
        settle(world, i % 2, i / 2, 0);
    }
    for (int32_t i = 0; i < 3; i++) {
        settle(world, 2, i, 1);
    }
    for (int tick = 0; tick < 20; tick++) {
        Position before[7];
        TW_EACH(world, resident, (read, Position, p)) {
            before[resident - 1] = *p;
        }
        assert_ok(tw_step(world));
        TW_EACH(world, resident, (read, Position, p), (read, Resident, r)) {
            assert_int_equal(r->happy, r->group == 0);
            assert_int_equal(memcmp(p, &before[resident - 1], sizeof *p) == 0, r->happy);
        }
    }
    tw_destroy(&world);
}

TEST(the_groups_are_equal_and_never_share_a_cell) {
    tw_world *world;
    assert_ok(start_scene("schelling", "", NULL, &world));
    assert_ok(tw_run(world, 20));
    bool taken[40][40] = {0};
    int groups[2] = {0};
    TW_EACH(world, resident, (read, Position, p), (read, Resident, r)) {
        assert_false(taken[p->y][p->x]);
        taken[p->y][p->x] = true;
        groups[r->group]++;
    }
    assert_int_equal(groups[0], 500);
    assert_int_equal(groups[1], 500);
    tw_destroy(&world);
}

TEST(a_resident_with_no_place_fails_the_tick_by_name) {
    tw_world *world;
    assert_fails(start_scene("schelling", "width=10 height=10", NULL, &world), TW_INVALID,
                 "agents must be from 0 to 100");
    assert_ok(start_scene("schelling", "agents=0", &(tw_world_options){.history = 1}, &world));
    settle(world, 3, 4, 0);
    tw_entity second = settle(world, 3, 4, 1);
    assert_fails(tw_step(world), TW_EXISTS, "entity 2: cell (3, 4) is taken");
    assert_ok(tw_set(world, second, TW_NEW(Position, 40, 0)));
    assert_fails(tw_step(world), TW_INVALID, "entity 2: cell (40, 0) is off the grid");
    assert_ok(tw_despawn(world, second));
    assert_ok(tw_step(world));
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_resident_stays_only_with_enough_others_of_its_group),
        cmocka_unit_test(the_groups_are_equal_and_never_share_a_cell),
        cmocka_unit_test(a_resident_with_no_place_fails_the_tick_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
