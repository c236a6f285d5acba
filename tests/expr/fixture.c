#include "fixture.h"

const tw_expr_space plane = {.x = "position.x", .y = "position.y"};

tw_world *new_world(const tw_world_options *options) {
    const tw_type *types[] = {TW_TYPE(Position), TW_TYPE(Velocity), TW_TYPE(Health),
                              TW_TYPE(Person),   TW_TYPE(Infected), TW_TYPE(Result),
                              TW_TYPE(Frozen)};
    tw_world *world;
    assert_ok(tw_create(options, &world));
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        assert_ok(tw_define(world, types[i], NULL));
    }
    Params params = {.dt = 0.5, .n = 3, .radius = 2};
    assert_ok(tw_make_text(world, "fast", &params.mode));
    assert_ok(tw_set_resource(world, TW_VALUE(Params, &params), TW_NEW(Weather, 0.25F, {4, 5})));
    return world;
}

tw_status add_rule(tw_world *world, const char *name, const char *where, const char *statements) {
    tw_expr_rule rule = {.name = name,
                         .where = where,
                         .statements = &statements,
                         .statement_count = 1,
                         .space = plane};
    return tw_expr_add_processor(world, &rule, 0);
}

tw_status apply(tw_world *world, const char *statements) {
    tw_expr_rule rule = {
        .name = "test", .statements = &statements, .statement_count = 1, .space = plane};
    tw_processor processor;
    TW_TRY(tw_expr_compile_processor(world, &rule, &processor));
    tw_status status = tw_apply_processor(world, &processor);
    processor.release(processor.user);
    return status;
}

void spawn(tw_world *world, const char *count, const char *statements) {
    tw_expr_rule rule = {
        .name = statements, .statements = &statements, .statement_count = 1, .space = plane};
    assert_ok(tw_expr_spawn(world, &rule, count, NULL));
}

tw_expr_value evaluate(const tw_world *world, const char *text) {
    tw_expr *expr;
    tw_expr_value value;
    assert_ok(tw_expr_compile(world, text, TW_EXPR_SCALAR, &plane, &expr));
    assert_ok(tw_expr_evaluate(expr, world, &value));
    assert_int_equal(value.kind, tw_expr_kind(expr));
    tw_expr_destroy(&expr);
    return value;
}

tw_status compile(const tw_world *world, const char *text, tw_expr_use use) {
    tw_expr *expr;
    tw_status status = tw_expr_compile(world, text, use, &plane, &expr);
    tw_expr_destroy(&expr);
    return status;
}

void check_holds(const tw_world *world, const char *text, const char *file, int line) {
    tw_expr_value value = evaluate(world, text);
    if (value.kind != TW_BOOL || value.integer != 1) {
        print_error("not true: %s\n", text);
        _fail(file, line);
    }
}

tw_status add_turns(tw_world *world, const char *name, const char *order, const char *where,
                    const char *statements) {
    tw_expr_rule rule = {.name = name,
                         .where = where,
                         .statements = &statements,
                         .statement_count = 1,
                         .space = plane,
                         .order = order};
    return tw_expr_add_processor(world, &rule, 0);
}

tw_status take_turns(tw_world *world, const char *order, const char *statements) {
    tw_expr_rule rule = {.name = "turns",
                         .statements = &statements,
                         .statement_count = 1,
                         .space = plane,
                         .order = order};
    tw_processor processor;
    TW_TRY(tw_expr_compile_processor(world, &rule, &processor));
    tw_status status = tw_apply_processor(world, &processor);
    processor.release(processor.user);
    return status;
}
