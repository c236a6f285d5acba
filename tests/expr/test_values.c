/* Operators, functions and names, each against a value that is known. */
#include <math.h>

#include "base/common.h"
#include "fixture.h"

TEST(integers) {
    static const struct {
        const char *text;
        int64_t value;
    } cases[] = {
        {"1 + 2 * 3", 7},
        {"(1 + 2) * 3", 9},
        {"10 - 3 - 2", 5},
        {"- -4 + +1 # a comment", 5},
        {"7 // 2", 3},
        {"-7 // 2", -4},
        {"7 // -2", -4},
        {"-7 % 3", 2},
        {"7 % -3", -2},
        {"7 // 0", 0},
        {"7 % 0", 0},
        {"9007199254740993", 9007199254740993},
        {"9223372036854775807 + 1", INT64_MIN},
        {"9223372036854775807 * 2", -2},
        {"(-9223372036854775807 - 1) // -1", INT64_MIN},
        {"(-9223372036854775807 - 1) % -1", 0},
        {"abs(-9223372036854775807 - 1)", INT64_MIN},
        {"abs(-3)", 3},
        {"sign(-0.2) * 100 + sign(nan) * 10 + sign(5)", -99},
        {"min(4, 2, 3)", 2},
        {"max(4, 9, 3)", 9},
        {"clamp(15, 0, 10) + clamp(-1, 2, 10)", 12},
        {"floor(-1.5)", -2},
        {"ceil(-1.5)", -1},
        {"round(2.5) * 10 + round(-2.5)", 27},
        {"int(-1.9)", -1},
        {"int(true) + int(false)", 1},
        {"floor(9007199254740993)", 9007199254740993},
        {"int(1e300)", INT64_MAX},
        {"int(-inf)", INT64_MIN},
        {"int(nan)", 0},
        {"len('h\xc3\xa9\\n')", 3},
        {"len(weather.winds)", 2},
        {"if n > 2 then 1 else 2", 1},
        {"n > 5 ? 1 : n > 2 ? 2 : 3", 2},
        {"n + Params.n + params__n", 9},
        {"tick", 0},
        {"random_int(5, 5) + random_int(7, 1)", 12},
    };
    tw_world *world = new_world(NULL);
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        tw_expr_value value = evaluate(world, cases[i].text);
        if (value.kind != TW_I64 || value.integer != cases[i].value) {
            fail_msg("%s gave %g", cases[i].text, value.number);
        }
    }
    tw_destroy(&world);
}

TEST(floats) {
    const struct {
        const char *text;
        double value;
    } cases[] = {
        {"7 / 2", 3.5},
        {"1.25e3 + .5 + 2. + 1E-1", 1250 + .5 + 2 + .1},
        {"1e-99999999999999999999", 0},
        {"1 / 0", INFINITY},
        {"0 / 0", NAN},
        {"1.5 % 0", NAN},
        {"-1.5 % 4", 2.5},
        {"-1e-30 % 4", 0},
        {"7.5 // 2", 3},
        {"-2 ** 2", -4},
        {"2 ** -1", 0.5},
        {"2 ** 3 ** 2", 512},
        {"pow(1.1, 3.3)", tw_pow(1.1, 3.3)},
        {"sqrt(2)", sqrt(2)},
        {"sqrt(-1)", NAN},
        {"hypot(3, 4)", 5},
        {"abs(-0.5)", 0.5},
        {"min(1, 0.5) + max(1, 0.5)", 1.5},
        {"float(3) + float(true)", 4},
        {"exp(0.3)", tw_exp(0.3)},
        {"log(0.3)", tw_log(0.3)},
        {"sin(0.3)", tw_sin(0.3)},
        {"cos(0.3)", tw_cos(0.3)},
        {"tan(0.3)", tw_tan(0.3)},
        {"asin(0.3)", tw_asin(0.3)},
        {"acos(0.3)", tw_acos(0.3)},
        {"atan(0.3)", tw_atan(0.3)},
        {"tanh(0.3)", tw_tanh(0.3)},
        {"atan2(1, -2)", tw_atan2(1, -2)},
        {"pi", TW_PI},
        {"if true then 1 else 0.5", 1},
        {"dt + weather.rain + weather.winds[1] + weather.winds[n]", 5.75},
    };
    tw_world *world = new_world(NULL);
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        tw_expr_value value = evaluate(world, cases[i].text);
        bool same = isnan(cases[i].value) ? isnan(value.number) : value.number == cases[i].value;
        if (value.kind != TW_F64 || !same) {
            fail_msg("%s gave %.17g", cases[i].text, value.number);
        }
    }
    tw_destroy(&world);
}

TEST(conditions) {
    tw_world *world = new_world(NULL);
    assert_holds(world, "1 < 2 and 2 <= 2 and 3 > 2.5 and 3 >= 3 and 1 != 2 and 2 == 2.0");
    assert_holds(world, "true or false and false");
    assert_holds(world, "not 1 > 2 AND NOT False && !false || false");
    assert_holds(world,
                 "nan != nan and not (nan < 1 or nan >= 1) and is_nan(nan) and not is_nan(1)");
    assert_holds(world, "mode == 'fast' and mode != \"Fast\" and 'a\\'b' == \"a'b\"");
    assert_holds(world, "contains(mode, 'as') and not contains(mode, 'x')");
    assert_holds(world, "n in (1, 3) and mode not in ('slow', '') and not 2 in (1)");
    assert_holds(world,
                 "entity(-1) == none and entity(9007199254740992) == none and entity(7) == 7");
    assert_holds(world, "chance(1) and not chance(0) and (1 < 2) == true");
    tw_destroy(&world);
}

TW_COMPONENT(Sizes, (int8_t, i8), (uint8_t, u8), (int16_t, i16), (uint16_t, u16), (int32_t, i32),
             (uint32_t, u32), (uint64_t, u64), (float, f32), (bool, flag));

TEST(fields_hold_what_fits) {
    tw_world *world = new_world(NULL);
    tw_entity high;
    tw_entity low;
    assert_ok(tw_spawn(world, &high, TW_DEFAULT(Sizes), TW_NEW(Result, .i = INT64_MAX)));
    assert_ok(tw_spawn(world, &low, TW_DEFAULT(Sizes), TW_NEW(Result, .i = -INT64_MAX)));
    assert_ok(apply(world, "let v = result.i; sizes.i8 = v; sizes.u8 = v; sizes.i16 = v\n"
                           "sizes.u16 = v; sizes.i32 = v; sizes.u32 = v; sizes.u64 = -1\n"
                           "sizes.flag = v > 0; sizes.f32 = 0.1; result.f = sizes.f32\n"
                           "result.i = sizes.i8"));
    const Sizes *s = tw_get(world, high, Sizes);
    assert_true(s->i8 == INT8_MAX && s->u8 == UINT8_MAX && s->i16 == INT16_MAX);
    assert_true(s->u16 == UINT16_MAX && s->i32 == INT32_MAX && s->u32 == UINT32_MAX);
    assert_true(s->u64 == UINT64_MAX && s->flag && s->f32 == 0.1F);
    s = tw_get(world, low, Sizes);
    assert_true(s->i8 == INT8_MIN && s->i16 == INT16_MIN && s->i32 == INT32_MIN);
    assert_true(s->u8 == 0 && s->u16 == 0 && s->u32 == 0 && !s->flag);
    assert_true(tw_get(world, low, Result)->f == (double)0.1F);
    assert_int_equal(tw_get(world, low, Result)->i, INT8_MIN);
    assert_holds(world, "sum(sizes.i8 + sizes.u8 + sizes.i16 + sizes.u16) == 255 + 65535 - 2");
    assert_holds(world, "sum(sizes.i32 + sizes.u32) == 4294967294 and count(sizes.flag) == 1");
    tw_destroy(&world);
}

TEST(counters_stop_at_their_limits) {
    tw_world *world = new_world(NULL);
    spawn(world, "99", "health.current = (index % 3 - 1) * 2147483646; result.i = health.current");
    spawn(world, "99", "person.household = 2147483600 + index; result.i = person.household");
    assert_ok(apply(world, "if entity_id > 9 then health.current -= 2\n"
                           "result.f = health.current; health.current += 2147483647"));
    assert_holds(
        world, "all(result.f == max(result.i - int(entity_id > 9) * 2, -2147483648) where Health)");
    assert_holds(world, "all(health.current == min(result.f + 2147483647, 2147483647))");
    assert_ok(apply(world, "person.household += 7; person.household -= 1"));
    assert_holds(world, "all(person.household == min(result.i + 7, 2147483647) - 1)");
    tw_destroy(&world);
}

TEST(draws_are_those_of_a_processor_in_c) {
    tw_world *world = new_world(&(tw_world_options){.seed = 11});
    spawn(world, "100", "position.x = 0; velocity.vx = 0; result.i = 0; health.current = 0");
    assert_ok(tw_run(world, 2));
    assert_ok(add_rule(world, "dice", NULL,
                       "position.x = random(); position.y = random(-1, 3)\n"
                       "velocity.vx = normal(5, 2); velocity.vy = exponential(4)\n"
                       "result.i = random_int(1, 6); result.f = choice(0.5, 1, 2)\n"
                       "health.current = int(chance(0.5))"));
    uint64_t stream = tw_stream(world, "dice");
    assert_ok(tw_step(world));
    for (tw_entity entity = 1; entity <= 100; entity++) {
        tw_rng rng = tw_rng_for(stream, entity);
        assert_true(tw_get(world, entity, Position)->x == tw_random(&rng));
        assert_true(tw_get(world, entity, Position)->y == tw_uniform(&rng, -1, 3));
        assert_true(tw_get(world, entity, Velocity)->vx == tw_normal(&rng, 5, 2));
        assert_true(tw_get(world, entity, Velocity)->vy == tw_exponential(&rng, 4));
        assert_int_equal(tw_get(world, entity, Result)->i, 1 + tw_random_below(&rng, 6));
        assert_true(tw_get(world, entity, Result)->f == 0.5 * (1 << tw_random_below(&rng, 3)));
        assert_int_equal(tw_get(world, entity, Health)->current, tw_chance(&rng, 0.5));
    }
    assert_ok(apply(world, "result.i = random_int(-5000000000, 5000000000)"));
    assert_holds(world, "all(abs(result.i) <= 5000000000) and any(result.i > 3e9)");
    tw_destroy(&world);
}

TEST(names_can_be_shared) {
    tw_world *world = new_world(NULL);
    const tw_field field = {.name = "if", .kind = TW_I32};
    assert_ok(
        tw_define(world, &(tw_type){.name = "Spawn", .fields = &field, .field_count = 1}, NULL));
    assert_ok(
        tw_define(world, &(tw_type){.name = "Mode", .fields = &field, .field_count = 1}, NULL));
    spawn(world, "1", "let position = 4; position.x = position; spawn.if = 2; mode.if = len(mode)");
    assert_holds(world, "sum(position__x + Spawn.if + MODE.IF) == 10 and count(Mode) == 1");
    tw_destroy(&world);
}

TEST(no_chunk_repeats_the_draws_of_another) {
    tw_world *world = new_world(&(tw_world_options){.threads = 2});
    spawn(world, "10000", "position.x = random(); result.i = 0");
    assert_holds(world, "all(count(by int(position.x * 2 ** 52)) == 1)");
    assert_ok(add_rule(world, "dice", NULL, "result.i = random_int(0, 1000000000000000)"));
    assert_ok(tw_step(world));
    assert_holds(world, "count(Result) == 10000 and all(count(by result.i) == 1)");
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers),
        cmocka_unit_test(floats),
        cmocka_unit_test(conditions),
        cmocka_unit_test(fields_hold_what_fits),
        cmocka_unit_test(counters_stop_at_their_limits),
        cmocka_unit_test(draws_are_those_of_a_processor_in_c),
        cmocka_unit_test(names_can_be_shared),
        cmocka_unit_test(no_chunk_repeats_the_draws_of_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
