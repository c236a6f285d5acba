/* The `grid` of a model file. tests/expr/test_grids.c has what agents do on one. */
#include <stdio.h>

#include "model/fixture.h"

#define AXES "'x':'place.x','y':'place__y',"

static tw_status start_with_grid(const char *members, const char *params) {
    char file[1024];
    snprintf(file, sizeof file,
             "{'params':{'side':6,'room':2},'components':{'Place':{'x':'i32','y':'u8','z':'f32'}},"
             "'grid':{%s},'spawn':{'count':40,'do':'move to random_cell()'},"
             "'processors':{'name':'wander','order':'random','do':'move to random_cell(within 1)'},"
             "'metrics':{'most':'max(count(Place within 0)) + 1'}}",
             members);
    return start(file, params);
}

static void test_a_grid_is_part_of_the_world(void **state TW_I_UNUSED) {
    assert_ok(start_with_grid(AXES "'width':'side','height':4,'wrap':'y','capacity':'room\\n',"
                                   "'neighbours':'von_neumann'",
                              NULL));
    assert_ok(tw_describe_model(world, fresh()));
    assert_mentions("'grid':{" AXES "'width':'side','height':'4','wrap':'y',");
    assert_ok(tw_run(world, 3));
    tw_world *loaded = reloaded(world);
    assert_ok(tw_run(world, 5));
    assert_ok(tw_run(loaded, 5));
    assert_int_equal(tw_hash(loaded), tw_hash(world));
    assert_true(metric(loaded, "most") == 2);
    tw_destroy(&loaded);

    assert_ok(apply("add_processor", "{'processor':{'name':'roll','do':'move by (0, 4)'}}"));
    assert_ok(apply("remove_processor", "{'name':'wander'}"));
    double before = metric(world, "sum(place.y * entity_id)");
    assert_ok(tw_step(world));
    assert_true(metric(world, "sum(place.y * entity_id)") == before);
}

static void test_a_wrong_grid_is_refused_with_its_key(void **state TW_I_UNUSED) {
    static const char *const cases[][2] = {
        {AXES "'width':9", "\"height\""},
        {AXES "'width':9,'height':0", "grid: height: 0 is not a whole number from 1"},
        {AXES "'width':2.5,'height':9", "grid: width: 2.5 is not a whole number"},
        {AXES "'width':'sied','height':9", "did you mean \"side\"?"},
        {AXES "'width':9,'height':300", "Place.y stops at 255"},
        {AXES "'width':9,'height':9,'wrap':'both'", "the one axis that wraps"},
        {AXES "'width':9,'height':9,'neighbours':'hex'", "must be moore or von_neumann"},
        {AXES "'width':9,'height':9,'neighbors':'moore'", "neighbours"},
        {AXES "'width':9,'height':9,'capacity':-1", "grid: capacity: -1 is not"},
        {AXES "'width':9,'height':9,'capacity':'1\\nwrap x'", "on one line"},
        {AXES "'width':6,'height':6,'capacity':1", "capacity is 1"},
        {"'x':'place.x','width':9,'height':9", "\"y\""},
        {"'x':'place.x','y':'place.z','width':9,'height':9", "must be an integer field"},
        {"'x':'place.x','y':'place.y + 1','width':9,'height':9", "is a field, such as"},
        {"'width':9,'height':9,'capacity':1", "a capacity is for agents"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_fails(start_with_grid(cases[i][0], NULL), TW_INVALID, cases[i][1]);
    }
    assert_fails(start_with_grid(AXES "'width':'side','height':9", "{'side':-3}"), TW_INVALID,
                 "width: -3 is not");
    assert_fails(start("{'grid':{'width':1,'height':1},'space':{'x':'1','y':'1'}}", NULL),
                 TW_INVALID, "not both");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(test_a_grid_is_part_of_the_world),
        WITH_WORLD(test_a_wrong_grid_is_refused_with_its_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
