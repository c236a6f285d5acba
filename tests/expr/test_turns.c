/* Entities that take turns: order, live reads, and changes that take effect at once. */
#include "ecs/validate.h"
#include "fixture.h"

/* Entities 1 to n, with the ages 0 to n - 1 and a Result. */
static tw_world *people(const char *count) {
    tw_world *world = new_world(NULL);
    spawn(world, count, "person.age = index; result.i = 0");
    return world;
}

static void finish(tw_world *world) {
    assert_ok(twi_validate(world));
    tw_destroy(&world);
}

TEST(each_sees_what_those_before_it_did) {
    tw_world *world = people("5");
    assert_ok(take_turns(world, "person.age", "result.i = sum(result.i) + 1"));
    assert_holds(world, "all(result.i == 2 ** person.age)");
    assert_ok(take_turns(world, "-person.age", "result.f = count(result.f > 0) + 1"));
    assert_holds(world, "all(result.f == 5 - person.age)");
    finish(world);
}

TEST(ties_go_by_id_and_nan_goes_last) {
    tw_world *world = people("6");
    assert_ok(apply(world, "if person.age < 3 then add Frozen")); /* rows out of the order of ids */
    assert_ok(take_turns(
        world, "person.age == 0 ? nan : person.age % 2 == 0 ? -0.0 : person.age == 5 ? -1.5 : 0.0",
        "weather.rain += 1; result.i = floor(weather.rain)"));
    assert_holds(world,
                 "all(result.i == (person.age == 0 ? 6 : person.age == 5 ? 1 : person.age + 1))");
    finish(world);
}

TEST(a_random_order_is_fair_and_differs_by_tick) {
    tw_world *world = people("4");
    assert_ok(add_turns(world, "race", "random", NULL,
                        "if weather.rain != tick { weather.rain = tick; result.i += 1 }"));
    assert_ok(tw_run(world, 2000));
    assert_holds(world, "sum(result.i) == 2000 and all(abs(result.i - 500) < 80)");
    finish(world);
}

TEST(where_is_tested_when_the_turn_comes) {
    tw_world *world = people("5");
    assert_ok(tw_add(world, 2, TW_DEFAULT(Frozen)));
    assert_ok(add_turns(world, "pass", "person.age", "Frozen",
                        "add Frozen to entity(self + 1); result.i = 1"));
    assert_ok(tw_step(world));
    assert_holds(world, "all(result.i == int(person.age > 0)) and count(Frozen) == 4");
    finish(world);
}

TEST(the_newborn_wait_and_the_dead_lose_their_turn) {
    tw_world *world = people("6");
    assert_ok(take_turns(
        world, "person.age",
        "despawn entity(self + 1); spawn Person(age = 10), Result; result.i = count(Person)"));
    assert_holds(world,
                 "count(result.i == 6) == 3 and count(person.age == 10 and result.i == 0) == 3");
    assert_ok(take_turns(
        world, "random",
        "for i in range(3) { weather.rain += 1; if Person then despawn }; weather.rain = 0"));
    assert_holds(world, "count() == 0 and weather.rain == 6.25");
    finish(world);
}

TEST(writes_through_entities) {
    tw_world *world = people("3");
    assert_ok(tw_add(world, 3, TW_NEW(Infected, .days = 250)));
    assert_ok(take_turns(world, "self",
                         "let e = entity(3); e.infected.days += 2; e.person.name = 'x'; "
                         "e.person.marks[person.age] = self\n"
                         "e.health.current = 1; none.result.i = 1; entity(99).result.i = 1"));
    assert_holds(world, "sum(infected.days) == 255 and count(Health) == 0 and sum(result.i) == 0");
    assert_holds(world, "count(person.name == 'x') == 1 and entity(3).person.marks[1] == 2");
    assert_ok(
        take_turns(world, "self", "self.infected.days -= 5; result.i = self.infected.days + 1"));
    assert_holds(world, "sum(result.i) == 253 and count(Infected) == 1");
    finish(world);
}

TEST(loops) {
    tw_world *world = people("5");
    assert_ok(apply(world, "let total = 0\n"
                           "for i in range(person.age) { for j in range(i, 10) { if j == 2 then "
                           "continue; if j > 4 then break; total += 0.5 } }\n"
                           "result.f = total\n"
                           "let k = person.age + 1; while k != 1 { k = k % 2 == 0 ? k // 2 : 3 * k "
                           "+ 1; result.i += 1 }"));
    assert_holds(world,
                 "sum(result.f) == 2 + 3.5 + 4.5 + 5.5 and sum(result.i) == 0 + 1 + 7 + 2 + 5");
    assert_ok(take_turns(world, "self",
                         "result.i = 0; for other in each(person.age > self.person.age) { result.i "
                         "= result.i * 10 + other.person.age }"));
    assert_holds(world, "sum(result.i) == 1234 + 234 + 34 + 4");
    finish(world);
}

TEST(a_pick_is_fair_and_never_the_asker) {
    tw_world *world = people("4");
    assert_ok(take_turns(
        world, "random",
        "for i in range(3000) { let e = pick(Person); e.result.i += e == self ? 99999 : 1 }"));
    assert_holds(world, "sum(result.i) == 12000 and all(abs(result.i - 3000) < 200)");
    finish(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sees_what_those_before_it_did),
        cmocka_unit_test(ties_go_by_id_and_nan_goes_last),
        cmocka_unit_test(a_random_order_is_fair_and_differs_by_tick),
        cmocka_unit_test(where_is_tested_when_the_turn_comes),
        cmocka_unit_test(the_newborn_wait_and_the_dead_lose_their_turn),
        cmocka_unit_test(writes_through_entities),
        cmocka_unit_test(loops),
        cmocka_unit_test(a_pick_is_fair_and_never_the_asker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
