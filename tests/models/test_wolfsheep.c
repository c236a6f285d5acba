#include <stdio.h>

#include "models/scene.h"
#include "support/check.h"

TW_COMPONENT(Position, (int32_t, x), (int32_t, y));
TW_COMPONENT(Energy, (double, value));
TW_COMPONENT(Grass, (int32_t, countdown));
TW_TAG(Sheep);
TW_TAG(Wolf);

/* One cell of grown grass, which is entity 1. */
static tw_world *pen(const char *settings, uint64_t seed) {
    char all[128];
    (void)snprintf(all, sizeof all, "sheep=0 wolves=0 width=1 height=1 wolf_birth=0 %s", settings);
    tw_world *world;
    assert_ok(start_scene("wolfsheep", all, &(tw_world_options){.seed = seed}, &world));
    assert_ok(tw_set(world, 1, TW_NEW(Grass, 0)));
    return world;
}

static tw_entity release(tw_world *world, tw_value species, double energy) {
    tw_entity animal;
    assert_ok(tw_spawn(world, &animal, TW_DEFAULT(Position), TW_NEW(Energy, energy), species));
    return animal;
}

TEST(a_sheep_grazes_whenever_the_grass_is_back) {
    tw_world *world = pen("sheep_birth=0 regrowth=3", 0);
    tw_entity sheep = release(world, TW_DEFAULT(Sheep), 0);
    static const double energies[] = {4, 3, 2, 6, 5, 4, 8};
    for (int tick = 0; tick < 7; tick++) {
        assert_ok(tw_step(world));
        assert_true(tw_get(world, sheep, Energy)->value == energies[tick]);
        assert_int_equal(tw_get(world, 1, Grass)->countdown, 2 - tick % 3);
    }
    tw_destroy(&world);
}

TEST(an_animal_starves_below_zero) {
    tw_world *world = pen("sheep_birth=0", 0);
    tw_entity wolf = release(world, TW_DEFAULT(Wolf), 2);
    assert_ok(tw_run(world, 2));
    assert_true(tw_alive(world, wolf));
    assert_ok(tw_step(world));
    assert_false(tw_alive(world, wolf));
    tw_destroy(&world);
}

/* The wolf goes first and eats the sheep, or second and eats either the sheep or its lamb. */
TEST(the_eaten_do_not_act_and_a_lamb_can_be_eaten_at_once) {
    int none = 0;
    int lamb = 0;
    int mother = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        tw_world *world = pen("sheep_birth=1", seed);
        tw_entity sheep = release(world, TW_DEFAULT(Sheep), 6);
        tw_entity wolf = release(world, TW_DEFAULT(Wolf), 0);
        assert_ok(tw_step(world));
        assert_true(tw_get(world, wolf, Energy)->value == 12);
        none += tw_get(world, 1, Grass)->countdown == 0;
        TW_EACH(world, left, (with, Sheep), (read, Energy, energy)) {
            assert_true(energy->value == 5);
            mother += left == sheep;
            lamb += left != sheep;
        }
        tw_destroy(&world);
    }
    assert_int_equal(none + lamb + mother, 400);
    assert_in_range(lamb, 70, 130);
    assert_in_range(mother, 70, 130);
}

TEST(an_animal_outside_fails_the_tick_by_name) {
    tw_world *world = pen("regrowth=1", 0);
    assert_ok(tw_set(world, 1, TW_NEW(Position, -5, 9)));
    assert_ok(tw_step(world));
    assert_ok(tw_set(world, release(world, TW_DEFAULT(Wolf), 5), TW_NEW(Position, 0, -1)));
    assert_fails(tw_step(world), TW_INVALID, "entity 2 is at (0, -1), outside the meadow");
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sheep_grazes_whenever_the_grass_is_back),
        cmocka_unit_test(an_animal_starves_below_zero),
        cmocka_unit_test(the_eaten_do_not_act_and_a_lamb_can_be_eaten_at_once),
        cmocka_unit_test(an_animal_outside_fails_the_tick_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
