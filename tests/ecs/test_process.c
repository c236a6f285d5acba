/* A save made by another process, which this program is when given an argument. */
#include <stdio.h>

#include "fixture.h"

static const char *program;

static void populate(tw_world *world) {
    assert_ok(tw_spawn(world, NULL, TW_NEW(Velocity, 1, 2), TW_NEW(Position, 3, 4),
                       TW_NEW(Name, text_of(world, "a name too long to lie in its field"))));
    assert_ok(tw_despawn(world, spawn_number(world, 0)));
}

static int print_save(void) {
    tw_world *world = new_world((tw_world_options){0});
    populate(world);
    tw_bytes save = {0};
    assert_ok(tw_save(world, &save));
    bool written = fwrite(save.data, save.size, 1, stdout) == 1;
    tw_bytes_free(&save);
    tw_destroy(&world);
    return !written;
}

WORLD_TEST(load_in_a_new_process) {
    char command[4096], save[4096];
    snprintf(command, sizeof command, "'%s' save", program);
    FILE *other = popen(command, "r");
    assert_non_null(other);
    size_t size = fread(save, 1, sizeof save, other);
    assert_int_equal(pclose(other), 0);

    assert_ok(tw_define(world, TW_TYPE(Health), NULL));
    assert_ok(tw_define(world, TW_TYPE(Position), NULL));
    assert_ok(tw_load(world, save, size));
    assert_true(tw_get(world, 1, Position)->x == 3 && tw_get(world, 1, Velocity)->x == 1);
    tw_world *twin = new_world((tw_world_options){0});
    populate(twin);
    assert_int_equal(spawn_number(world, 0), spawn_number(twin, 0));
    assert_int_equal(tw_hash(world), tw_hash(twin));
    tw_destroy(&twin);
}

int main(int argc, char **argv) {
    program = argv[0];
    const struct CMUnitTest tests[] = {with_world(load_in_a_new_process)};
    return argc > 1 ? print_save() : cmocka_run_group_tests(tests, NULL, NULL);
}
