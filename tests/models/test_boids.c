#include <math.h>

#include "models/scene.h"
#include "support/check.h"

TW_COMPONENT(Position, (double, x), (double, y));
TW_COMPONENT(Heading, (double, x), (double, y));

enum { BIRDS = 120, WIDTH = 30, HEIGHT = 24 };

/* The documented rule with the default weights, over all pairs. */
static void fly(Position *p, Heading *h, uint32_t bird) {
    Heading urge = {0, 0};
    int seen = 0;
    for (uint32_t other = 0; other < BIRDS; other++) {
        double dx = remainder(p[other].x - p[bird].x, WIDTH);
        double dy = remainder(p[other].y - p[bird].y, HEIGHT);
        if (other != bird && hypot(dx, dy) <= 5) {
            double away = hypot(dx, dy) < 1 ? 0.015 : 0;
            urge.x += 0.03 * dx - away * dx + 0.05 * h[other].x;
            urge.y += 0.03 * dy - away * dy + 0.05 * h[other].y;
            seen++;
        }
    }
    double angle = atan2(h[bird].y + urge.y / fmax(seen, 1), h[bird].x + urge.x / fmax(seen, 1));
    h[bird] = (Heading){cos(angle), sin(angle)};
    p[bird].x = fmod(p[bird].x + h[bird].x + WIDTH, WIDTH);
    p[bird].y = fmod(p[bird].y + h[bird].y + HEIGHT, HEIGHT);
}

TEST(each_bird_follows_the_rule_and_sees_those_that_moved_before_it) {
    tw_world *world;
    assert_ok(start_scene("boids", "birds=120 width=30 height=24", NULL, &world));
    Position p[BIRDS];
    Heading h[BIRDS];
    for (uint32_t i = 0; i < BIRDS; i++) {
        p[i] = *tw_get(world, i + 1, Position);
        h[i] = *tw_get(world, i + 1, Heading);
    }
    for (int tick = 0; tick < 20; tick++) {
        tw_rng rng = tw_rng_for(tw_stream(world, "flock"), 0);
        const tw_allocator *scratch;
        const uint32_t *order;
        assert_ok(tw_open_scratch(world, &scratch));
        assert_ok(tw_random_order(&rng, BIRDS, scratch, &order));
        for (size_t turn = 0; turn < BIRDS; turn++) {
            fly(p, h, order[turn]);
        }
        assert_ok(tw_step(world));
    }
    TW_EACH(world, bird, (read, Position, place)) {
        assert_true(hypot(place->x - p[bird - 1].x, place->y - p[bird - 1].y) < 1e-9);
    }
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_bird_follows_the_rule_and_sees_those_that_moved_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
