#include "models/scene.h"
#include "support/check.h"

TW_COMPONENT(Position, (double, x), (double, y));
TW_COMPONENT(Velocity, (double, vx), (double, vy));

TEST(each_point_moves_by_its_own_velocity) {
    tw_world *world;
    tw_world *before;
    assert_ok(start_scene("drift", "n=3000 dt=0.25", NULL, &world));
    assert_ok(tw_snapshot(world, &before));
    assert_ok(tw_step(world));
    size_t eastward = 0;
    TW_EACH(before, point, (read, Position, p), (read, Velocity, v)) {
        assert_true(tw_get(world, point, Position)->x == p->x + v->vx * 0.25);
        assert_true(tw_get(world, point, Position)->y == p->y + v->vy * 0.25);
        eastward += v->vx > 0;
    }
    assert_int_equal(tw_entity_count(world), 3000);
    assert_in_range(eastward, 1400, 1600);
    tw_destroy(&before);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_point_moves_by_its_own_velocity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
