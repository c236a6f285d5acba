#include <stdio.h>

#include "models/scene.h"
#include "support/check.h"

TW_COMPONENT(Cell, (int32_t, x), (int32_t, y));

static tw_world *life_with(const Cell *cells, size_t count) {
    tw_world *world;
    const tw_value column = TW_VALUE(Cell, cells);
    assert_ok(start_scene("life", "", NULL, &world));
    assert_ok(tw_spawn_arrays(world, count, NULL, &column, 1));
    return world;
}

TEST(the_r_pentomino_has_its_known_populations) {
    Cell cells[5];
    FILE *file = fopen("examples/data/r-pentomino.csv", "r");
    assert_non_null(file);
    assert_int_equal(fscanf(file, "%*s"), 0);
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(fscanf(file, "%d,%d", &cells[i].x, &cells[i].y), 2);
    }
    assert_int_equal(fclose(file), 0);

    tw_world *world = life_with(cells, 5);
    static const int known[][2] = {{100, 121}, {500, 174}, {1103, 116}};
    for (size_t i = 0; i < 3; i++) {
        assert_ok(tw_run(world, known[i][0] - tw_tick(world)));
        assert_int_equal(tw_entity_count(world), known[i][1]);
    }
    tw_destroy(&world);
}

TEST(survivors_keep_their_handles_and_doubles_count_once) {
    tw_world *world = life_with((Cell[]){{0, 0}, {1, 0}, {2, 0}, {1, 0}, {0, 0}}, 5);
    assert_ok(tw_step(world));
    assert_int_equal(tw_entity_count(world), 3);
    assert_true(tw_alive(world, 2));
    TW_EACH(world, entity, (read, Cell, cell)) {
        assert_int_equal(cell->x, 1);
    }
    tw_destroy(&world);
}

TEST(a_blinker_works_across_the_far_edge) {
    tw_world *world = life_with(
        (Cell[]){{INT32_MAX - 1, INT32_MIN}, {INT32_MAX, INT32_MIN}, {INT32_MIN, INT32_MIN}}, 3);
    uint64_t start = tw_content_hash(world);
    assert_ok(tw_step(world));
    assert_int_not_equal(tw_content_hash(world), start);
    assert_ok(tw_step(world));
    assert_int_equal(tw_content_hash(world), start);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_r_pentomino_has_its_known_populations),
        cmocka_unit_test(survivors_keep_their_handles_and_doubles_count_once),
        cmocka_unit_test(a_blinker_works_across_the_far_edge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
