#include <math.h>

#include "space/counting.h"
#include "support/check.h"

enum { MOST = 400 };

/* A space, and the plain arrays that it must agree with. */
typedef struct scene {
    tw_space_options options;
    tw_space *space;
    double x[MOST], y[MOST];
    uint32_t count;
    unsigned layout;
    tw_rng rng;
} scene;

enum { UNIFORM, LATTICE, CLUSTERS, LINE, FAR_OFF, WILD, LAYOUTS };

static double coordinate(scene *s, bool is_x) {
    static const double wild[] = {NAN, INFINITY, -INFINITY, 1e308, -1e308, 1e-320, -1e-20, 1e15};
    double near = tw_uniform(&s->rng, -5, 25);
    switch (s->layout) {
    case LATTICE:
        return floor(near / 2);
    case CLUSTERS:
        return near / 4 + 4294967296.0 * tw_random_below(&s->rng, 3);
    case LINE:
        return is_x ? near * 40 : 3;
    case FAR_OFF:
        return near - 1e15;
    case WILD:
        return tw_chance(&s->rng, 0.05) ? wild[tw_random_below(&s->rng, 8)] : near;
    default:
        return near;
    }
}

static double gap(double from, double to, double period) {
    double d = tw_wrap(to, period) - tw_wrap(from, period);
    return period > 0 && fabs(d) > period / 2 ? d - copysign(period, d) : d;
}

static size_t check_search(const scene *s, double x, double y, double radius) {
    tw_neighbour found[MOST];
    bool reported[MOST] = {0};
    size_t count = tw_space_near(s->space, x, y, radius, found, MOST);
    assert_int_equal(tw_space_count(s->space, x, y, radius), count);
    for (const tw_neighbour *n = found; n < found + count; n++) {
        assert_false(reported[n->point]);
        reported[n->point] = true;
        assert_true(n->dx == gap(x, s->x[n->point], s->options.period_x));
        assert_true(n->dy == gap(y, s->y[n->point], s->options.period_y));
    }
    for (uint32_t i = 0; i < s->count; i++) {
        double dx = gap(x, s->x[i], s->options.period_x);
        double dy = gap(y, s->y[i], s->options.period_y);
        bool finite = isfinite(x) && isfinite(y) && isfinite(s->x[i]) && isfinite(s->y[i]);
        if (reported[i] != (finite && radius >= 0 && dx * dx + dy * dy <= radius * radius)) {
            fail_msg("layout %u: (%g, %g) from (%g, %g) within %g", s->layout, s->x[i], s->y[i], x,
                     y, radius);
        }
    }
    tw_neighbour few[3];
    assert_int_equal(tw_space_near(s->space, x, y, radius, few, 3), count);
    for (size_t i = 0; i < count && i < 3; i++) {
        assert_int_equal(few[i].point, found[i].point);
    }
    return count;
}

static void change_a_point(scene *s, bool gently) {
    uint32_t i = tw_random_below(&s->rng, s->count);
    uint32_t choice = s->count == 0 ? 0 : gently ? 3 : tw_random_below(&s->rng, 4);
    if (choice == 0 && s->count < MOST) {
        s->x[s->count] = coordinate(s, true);
        s->y[s->count] = coordinate(s, false);
        assert_ok(tw_space_add(s->space, s->x[s->count], s->y[s->count], &i));
        assert_int_equal(i, s->count++);
    } else if (choice == 1) {
        s->x[i] = NAN;
        assert_ok(tw_space_remove(s->space, i));
    } else {
        s->x[i] = choice == 2 ? coordinate(s, true) : s->x[i] + tw_uniform(&s->rng, -0.2, 0.2);
        s->y[i] = choice == 2 ? coordinate(s, false) : s->y[i] + tw_uniform(&s->rng, -0.2, 0.2);
        assert_ok(tw_space_move(s->space, i, s->x[i], s->y[i]));
    }
}

static void set_scene(scene *s, uint64_t seed) {
    static const double hints[] = {0, 0.01, 1, 2, 2, 5, 1e200, 1e-200};
    static const double periods[] = {0, 0, 0, 20, 20, 7.5, 1e-3, 1e13};
    *s = (scene){.layout = seed % LAYOUTS, .rng = tw_rng_for(seed, 0)};
    s->options.radius = hints[tw_random_below(&s->rng, 8)];
    s->options.period_x = periods[tw_random_below(&s->rng, 8)];
    s->options.period_y = seed % 5 ? s->options.period_x : periods[tw_random_below(&s->rng, 8)];
    s->count = tw_random_below(&s->rng, seed % 7 ? MOST / 2 : 3);
    for (uint32_t i = 0; i < s->count; i++) {
        s->x[i] = coordinate(s, true);
        s->y[i] = coordinate(s, false);
    }
    assert_ok(tw_space_create(NULL, &s->options, &s->space));
    assert_ok(tw_space_fill(s->space, s->x, s->y, 0, s->count));
}

TEST(searches_agree_with_brute_force_as_points_come_move_and_go) {
    static const double radii[] = {0, 0.01, 0.7, 1, 2, 2, 3.75, 5, 10, 1e9, INFINITY, -1};
    size_t found = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        scene s;
        set_scene(&s, seed);
        for (int round = 0; round < 60; round++) {
            for (int i = 0; i < (round < 15 ? 0 : round < 30 ? 3 : 12); i++) {
                change_a_point(&s, round < 30);
            }
            uint32_t i = tw_random_below(&s.rng, s.count);
            double x = round % 2 ? s.x[i] : coordinate(&s, true);
            double y = round % 2 ? s.y[i] : coordinate(&s, false);
            found += check_search(&s, x, y, radii[tw_random_below(&s.rng, 12)]);
        }
        tw_space_destroy(&s.space);
        assert_null(s.space);
    }
    assert_true(found > 100000);
}

TEST(a_refilled_space_answers_as_a_new_one_does_and_allocates_nothing) {
    scene s;
    set_scene(&s, 6);
    counter calls = {0};
    tw_allocator allocator = counting(&calls);
    tw_space *used;
    assert_ok(tw_space_create(&allocator, &s.options, &used));
    assert_ok(tw_space_fill(used, s.y, s.x, 0, MOST));
    assert_ok(tw_space_move(used, 0, 1e6, 1e6));
    size_t before = calls.calls;
    assert_ok(tw_space_fill(used, s.x, s.y, 0, s.count));
    assert_int_equal(calls.calls, before);

    tw_neighbour a[MOST];
    tw_neighbour b[MOST];
    size_t count = tw_space_near(s.space, 9, 9, 9, a, MOST);
    assert_true(count > 5);
    assert_int_equal(tw_space_near(used, 9, 9, 9, b, MOST), count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(a[i].point, b[i].point);
    }
    tw_space_destroy(&used);
    tw_space_destroy(&s.space);
    assert_int_equal(calls.bytes, 0);
}

TEST(memory_follows_the_points_and_not_the_extent) {
    enum { COUNT = 20000 };
    static struct { double x, y; } points[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        points[i].x = (double)(i / 2 % 100) * 1e9 + (double)(i % 2);
        points[i].y = floor((double)i / 200) * -1e12;
    }
    counter held = {0};
    tw_allocator allocator = counting(&held);
    tw_space *space;
    assert_ok(tw_space_create(&allocator, &(tw_space_options){.radius = 1}, &space));
    assert_ok(tw_space_fill(space, &points->x, &points->y, sizeof *points, COUNT));
    assert_true(held.bytes < 130 * COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(tw_space_count(space, points[i].x, points[i].y, 1), 2);
    }
    tw_space_destroy(&space);
}

TEST(a_refused_allocation_loses_no_point) {
    for (size_t refused = 2; refused < 12; refused++) {
        counter calls = {.refused = refused};
        tw_allocator allocator = counting(&calls);
        tw_space *space;
        assert_ok(tw_space_create(&allocator, NULL, &space));
        size_t added = 0;
        for (int i = 0; i < 1000; i++) {
            added += tw_space_add(space, i, 0, NULL) == TW_OK;
        }
        assert_int_equal(added, 999);
        assert_int_equal(tw_space_count(space, 0, 0, 1000), added);
        tw_space_destroy(&space);
        assert_int_equal(calls.bytes, 0);
    }
}

typedef struct reader {
    const scene *s;
    size_t total;
} reader;

static tw_status count_around_all(size_t index, void *readers) {
    reader *r = (reader *)readers + index;
    for (uint32_t i = 0; i < r->s->count; i++) {
        r->total += tw_space_count(r->s->space, r->s->x[i], r->s->y[i], 3);
    }
    return TW_OK;
}

TEST(threads_search_at_once) {
    scene s;
    set_scene(&s, 6);
    reader alone = {&s, 0}, readers[3] = {alone, alone, alone};
    assert_ok(count_around_all(0, &alone));
    assert_ok(tw_parallel(3, 3, count_around_all, readers));
    for (int i = 0; i < 3; i++) {
        assert_int_equal(readers[i].total, alone.total);
    }
    tw_space_destroy(&s.space);
}

TEST(wrapping_stays_inside_the_period) {
    assert_true(tw_wrap(-1, 10) == 9);
    assert_true(tw_wrap(10, 10) == 0);
    assert_true(tw_wrap(-32.5, 10) == 7.5);
    assert_true(tw_wrap(-1e-30, 10) == 0);
    assert_false(signbit(tw_wrap(-20, 10)));
    assert_true(tw_wrap(-7, 0) == -7);
    assert_true(isnan(tw_wrap(INFINITY, 10)));
}

TEST(misuse_is_named) {
    tw_space *space;
    assert_fails(tw_space_create(NULL, &(tw_space_options){.radius = -1}, &space), TW_INVALID,
                 "radius");
    assert_fails(tw_space_create(NULL, &(tw_space_options){.period_y = NAN}, &space), TW_INVALID,
                 "period_y");
    assert_ok(tw_space_create(NULL, NULL, &space));
    assert_int_equal(tw_space_count(space, 0, 0, 1), 0);
    assert_fails(tw_space_move(space, 0, 1, 1), TW_NOT_FOUND, "no point 0");
    assert_fails(tw_space_remove(space, TW_NOBODY), TW_NOT_FOUND, "no point");
    assert_fails(tw_space_fill(space, NULL, NULL, 0, 1), TW_INVALID, "NULL");
    assert_fails(tw_space_fill(space, NULL, NULL, 0, SIZE_MAX), TW_LIMIT, "limit");
    tw_space_destroy(&space);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_agree_with_brute_force_as_points_come_move_and_go),
        cmocka_unit_test(a_refilled_space_answers_as_a_new_one_does_and_allocates_nothing),
        cmocka_unit_test(memory_follows_the_points_and_not_the_extent),
        cmocka_unit_test(a_refused_allocation_loses_no_point),
        cmocka_unit_test(threads_search_at_once),
        cmocka_unit_test(wrapping_stays_inside_the_period),
        cmocka_unit_test(misuse_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
