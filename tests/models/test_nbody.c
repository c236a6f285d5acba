#include <math.h>
#include <stdio.h>

#include "models/scene.h"
#include "support/check.h"

TW_COMPONENT(Position, (double, x), (double, y), (double, z));
TW_COMPONENT(Velocity, (double, x), (double, y), (double, z));
TW_COMPONENT(Mass, (double, value));

static void assert_energy(const tw_world *world, const char *expected) {
    double energy = 0;
    TW_EACH(world, body, (read, Position, p), (read, Velocity, v), (read, Mass, m)) {
        energy += m->value * (v->x * v->x + v->y * v->y + v->z * v->z) / 2;
        for (tw_entity other = 1; other < body; other++) {
            const Position *q = tw_get(world, other, Position);
            double distance = hypot(hypot(p->x - q->x, p->y - q->y), p->z - q->z);
            energy -= m->value * tw_get(world, other, Mass)->value / distance;
        }
    }
    char text[32];
    (void)snprintf(text, sizeof text, "%.9f", energy);
    assert_string_equal(text, expected);
}

TEST(the_outer_planets_have_their_known_energies) {
    tw_world *world;
    assert_ok(start_scene("nbody", "", NULL, &world));
    FILE *file = fopen("examples/data/outer-planets.csv", "r");
    assert_non_null(file);
    assert_int_equal(fscanf(file, "%*s"), 0);
    Position p;
    Velocity v;
    Mass m;
    while (fscanf(file, "%lf,%lf,%lf,%lf,%lf,%lf,%lf", &p.x, &p.y, &p.z, &v.x, &v.y, &v.z,
                  &m.value) == 7) {
        assert_ok(tw_spawn(world, NULL, TW_VALUE(Position, &p), TW_VALUE(Velocity, &v),
                           TW_VALUE(Mass, &m)));
    }
    assert_int_equal(fclose(file), 0);

    assert_energy(world, "-0.169075164");
    assert_ok(tw_run(world, 1000));
    assert_energy(world, "-0.169087605");
    tw_destroy(&world);
}

TEST(bodies_in_one_place_do_not_pull_each_other) {
    tw_world *world;
    assert_ok(start_scene("nbody", "dt=0.5", NULL, &world));
    for (int i = 0; i < 3; i++) {
        assert_ok(tw_spawn(world, NULL, TW_NEW(Position, .z = i == 2 ? 2 : 0), TW_DEFAULT(Velocity),
                           TW_NEW(Mass, 8)));
    }
    assert_ok(tw_step(world));
    assert_true(tw_get(world, 1, Velocity)->z == 1);
    assert_true(tw_get(world, 2, Position)->z == 0.5);
    assert_true(tw_get(world, 3, Velocity)->z == -2);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_outer_planets_have_their_known_energies),
        cmocka_unit_test(bodies_in_one_place_do_not_pull_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
