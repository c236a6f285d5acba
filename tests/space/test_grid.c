#include <stdlib.h>

#include "space/counting.h"
#include "support/check.h"

enum { AGENTS = 90, SPECIES = 3, SIDE = 12 };

/* A grid, and the plain arrays that it must agree with. */
typedef struct scene {
    tw_grid_options shape;
    tw_grid *grid;
    struct {
        bool placed;
        int32_t x, y;
        int species;
    } agents[AGENTS];
    tw_rng rng;
} scene;

static int64_t apart(int64_t a, int64_t b, int32_t size, bool periodic) {
    int64_t distance = periodic ? llabs(a - b) % size : llabs(a - b);
    return periodic && size - distance < distance ? size - distance : distance;
}

static bool is_near(const scene *s, uint32_t agent, int32_t x, int32_t y, int32_t radius,
                    int species) {
    int64_t dx = apart(x, s->agents[agent].x, s->shape.width, s->shape.periodic);
    int64_t dy = apart(y, s->agents[agent].y, s->shape.height, s->shape.periodic);
    int64_t distance = s->shape.von_neumann ? dx + dy : dx > dy ? dx : dy;
    return s->agents[agent].placed && distance <= radius &&
           (species == TW_ANY_SPECIES || species == s->agents[agent].species);
}

static size_t count_near(const scene *s, int32_t x, int32_t y, int32_t radius, int species) {
    size_t count = 0;
    for (uint32_t i = 0; i < AGENTS; i++) {
        count += is_near(s, i, x, y, radius, species);
    }
    return count;
}

static int32_t any_coordinate(scene *s, int32_t size) {
    if (tw_chance(&s->rng, 0.02)) {
        return tw_chance(&s->rng, 0.5) ? INT32_MIN : INT32_MAX;
    }
    return (int32_t)tw_random_below(&s->rng, (uint32_t)size + 2) - 1;
}

static int any_species(scene *s) {
    static const int choices[SPECIES] = {0, 1, TW_MAX_SPECIES - 1};
    return choices[tw_random_below(&s->rng, SPECIES)];
}

static void change_an_agent(scene *s) {
    uint32_t agent = tw_random_below(&s->rng, AGENTS);
    if (tw_chance(&s->rng, 0.1)) {
        tw_grid_remove(s->grid, agent);
        s->agents[agent].placed = false;
        return;
    }
    int32_t x = any_coordinate(s, s->shape.width);
    int32_t y = any_coordinate(s, s->shape.height);
    if (tw_chance(&s->rng, 0.5) && tw_grid_random_empty(s->grid, &s->rng, &x, &y)) {
        assert_int_equal(count_near(s, x, y, 0, TW_ANY_SPECIES), 0);
    }
    int species = any_species(s);
    tw_status status = tw_grid_put(s->grid, agent, x, y, species);
    if (!s->shape.periodic && (x < 0 || y < 0 || x >= s->shape.width || y >= s->shape.height)) {
        assert_fails(status, TW_INVALID, "off the grid");
    } else if (s->shape.exclusive && count_near(s, x, y, 0, TW_ANY_SPECIES) >
                                         is_near(s, agent, x, y, 0, TW_ANY_SPECIES)) {
        assert_fails(status, TW_EXISTS, "is taken");
    } else {
        assert_ok(status);
        s->agents[agent].placed = true;
        s->agents[agent].x = x;
        s->agents[agent].y = y;
        s->agents[agent].species = species;
    }
}

static void check_a_search(scene *s) {
    int32_t x = any_coordinate(s, s->shape.width);
    int32_t y = any_coordinate(s, s->shape.height);
    int32_t radius = any_coordinate(s, 5);
    int species = tw_chance(&s->rng, 0.3) ? TW_ANY_SPECIES : any_species(s);
    size_t count = count_near(s, x, y, radius, species);
    assert_int_equal(tw_grid_count(s->grid, x, y, radius, species), count);

    uint32_t found[AGENTS];
    bool reported[AGENTS] = {0};
    assert_int_equal(tw_grid_near(s->grid, x, y, radius, species, found, AGENTS), count);
    for (size_t i = 0; i < count; i++) {
        assert_true(is_near(s, found[i], x, y, radius, species) && !reported[found[i]]);
        reported[found[i]] = true;
    }
    uint32_t chosen = tw_grid_random_agent(s->grid, &s->rng, x, y, radius, species);
    assert_true(count ? reported[chosen] : chosen == TW_NOBODY);
}

TEST(every_kind_of_grid_agrees_with_brute_force) {
    for (uint64_t seed = 0; seed < 160; seed++) {
        scene s = {.shape = {.periodic = seed & 1, .exclusive = seed & 2, .von_neumann = seed & 4},
                   .rng = tw_rng_for(seed, 0)};
        s.shape.width = 1 + (int32_t)tw_random_below(&s.rng, SIDE);
        s.shape.height = 1 + (int32_t)tw_random_below(&s.rng, SIDE);
        s.shape.agents = tw_random_below(&s.rng, AGENTS);
        assert_ok(tw_grid_create(NULL, &s.shape, &s.grid));
        for (int round = 0; round < 250; round++) {
            change_an_agent(&s);
            check_a_search(&s);
        }
        tw_grid_destroy(&s.grid);
    }
}

/* Of `draws`, each of `ways` outcomes came up its share, within five deviations, and no other. */
static void check_even(const int *tally, size_t size, int ways, int draws) {
    int seen = 0;
    for (size_t i = 0; i < size; i++) {
        int excess = tally[i] - draws / ways;
        seen += tally[i] > 0;
        assert_true(tally[i] == 0 || excess * excess < 25 * draws / ways);
    }
    assert_int_equal(seen, ways);
}

TEST(empty_cells_are_equally_likely_however_few_remain) {
    tw_grid *grid;
    assert_ok(tw_grid_create(NULL, &(tw_grid_options){.width = 5, .height = 4}, &grid));
    tw_rng rng = tw_rng_for(1, 0);
    int32_t x;
    int32_t y;
    for (int empty = 20; empty > 0; empty--) {
        int tally[20] = {0};
        for (int i = 0; i < 10000; i++) {
            assert_true(tw_grid_random_empty(grid, &rng, &x, &y));
            tally[y * 5 + x]++;
        }
        check_even(tally, 20, empty, 10000);
        assert_ok(tw_grid_put(grid, (uint32_t)empty, x, y, 0));
    }
    assert_false(tw_grid_random_empty(grid, &rng, &x, &y));
    tw_grid_remove(grid, 7);
    assert_true(tw_grid_random_empty(grid, &rng, &x, &y));
    assert_int_equal(tw_grid_count(grid, x, y, 0, TW_ANY_SPECIES), 0);
    tw_grid_destroy(&grid);
}

static void check_steps(tw_grid_options shape, int32_t from, int ways) {
    shape.width = shape.height = 4;
    tw_grid *grid;
    assert_ok(tw_grid_create(NULL, &shape, &grid));
    tw_rng rng = tw_rng_for(2, 0);
    int tally[16] = {0};
    for (int i = 0; i < 10000; i++) {
        int32_t x = from;
        int32_t y = from;
        assert_true(tw_grid_random_step(grid, &rng, &x, &y));
        assert_true(apart(x, from, 4, shape.periodic) <= 1 &&
                    apart(y, from, 4, shape.periodic) <= 1);
        tally[y * 4 + x]++;
    }
    assert_int_equal(tally[from * 4 + from], 0);
    check_even(tally, 16, ways, 10000);
    tw_grid_destroy(&grid);
}

TEST(steps_go_evenly_to_the_cells_next_door) {
    check_steps((tw_grid_options){0}, 1, 8);
    check_steps((tw_grid_options){0}, 0, 3);
    check_steps((tw_grid_options){.periodic = true}, 3, 8);
    check_steps((tw_grid_options){.von_neumann = true}, 1, 4);
    check_steps((tw_grid_options){.von_neumann = true}, 3, 2);
}

TEST(agents_are_listed_in_order_and_chosen_evenly) {
    tw_grid *grid;
    assert_ok(tw_grid_create(NULL, &(tw_grid_options){.width = 3, .height = 3}, &grid));
    static const int32_t cells[5][2] = {{1, 1}, {0, 2}, {1, 1}, {2, 0}, {0, 1}};
    for (uint32_t i = 0; i < 5; i++) {
        assert_ok(tw_grid_put(grid, i, cells[i][0], cells[i][1], 0));
    }
    uint32_t found[4];
    assert_int_equal(tw_grid_near(grid, 1, 1, 1, 0, found, 4), 5);
    assert_memory_equal(found, ((uint32_t[]){3, 4, 2, 0}), sizeof found);

    tw_rng rng = tw_rng_for(3, 0);
    int tally[5] = {0};
    for (int i = 0; i < 10000; i++) {
        tally[tw_grid_random_agent(grid, &rng, 1, 1, 1, 0)]++;
    }
    check_even(tally, 5, 5, 10000);
    tw_grid_destroy(&grid);
}

TEST(misuse_is_named) {
    tw_grid *grid;
    assert_fails(tw_grid_create(NULL, NULL, &grid), TW_INVALID, "width");
    assert_fails(tw_grid_create(NULL, &(tw_grid_options){.width = 3}, &grid), TW_INVALID, "height");
    tw_grid_options shape = {.width = INT32_MAX, .height = INT32_MAX};
    assert_fails(tw_grid_create(NULL, &shape, &grid), TW_LIMIT, "cells");

    shape = (tw_grid_options){.width = 1, .height = 1, .agents = 5};
    counter calls = {.refused = 2};
    tw_allocator allocator = counting(&calls);
    assert_fails(tw_grid_create(&allocator, &shape, &grid), TW_NO_MEMORY, "memory");
    assert_null(grid);
    assert_int_equal(calls.bytes, 0);

    assert_ok(tw_grid_create(NULL, &shape, &grid));
    assert_fails(tw_grid_put(grid, 0, 0, 0, TW_ANY_SPECIES), TW_INVALID, "species -1");
    assert_fails(tw_grid_put(grid, 0, 0, 0, TW_MAX_SPECIES), TW_INVALID, "species 127");
    assert_fails(tw_grid_put(grid, TW_NOBODY, 0, 0, 0), TW_LIMIT, "limit");
    tw_rng rng = {0};
    int32_t x = 0;
    assert_false(tw_grid_random_step(grid, &rng, &x, &x));
    tw_grid_destroy(&grid);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_grid_agrees_with_brute_force),
        cmocka_unit_test(empty_cells_are_equally_likely_however_few_remain),
        cmocka_unit_test(steps_go_evenly_to_the_cells_next_door),
        cmocka_unit_test(agents_are_listed_in_order_and_chosen_evenly),
        cmocka_unit_test(misuse_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
