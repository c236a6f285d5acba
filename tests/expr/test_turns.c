/* Entities that take turns: order, live reads, and changes that take effect at once. */
#include <stdio.h>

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

TEST(a_pick_follows_weights_and_groups) {
    tw_world *world = people("4");
    const char *const texts[] = {
        "pick(weighted person.age - 1.0 * int(person.age < 2))",
        "pick(weighted person.age > 1 and self != none ? person.age : nan)"};
    for (size_t i = 0; i < 2; i++) { /* ages 2 and 3 weigh so much, from a ledger and from a walk */
        char text[200];
        snprintf(text, sizeof text, "for i in range(1000) { let e = %s; e.result.i += 1 }",
                 texts[i]);
        assert_ok(apply(world, "result.i = 0"));
        assert_ok(take_turns(world, "random", text));
        assert_holds(world, "sum(result.i where person.age < 2) == 0 and sum(result.i) == 4000");
        assert_holds(world, "abs(entity(3).result.i - 1800) < 80");
    }
    assert_ok(apply(world, "result.e = pick(Person by person.age // 2)"));
    assert_holds(world, "all(result.e == entity_id + (person.age % 2 == 0 ? 1 : -1))");
    assert_ok(apply(world, "result.e = pick(Frozen else pick(by person.age else self))"));
    assert_holds(world, "all(result.e == entity_id) and pick(person.age == 2) == entity(3)");
    finish(world);
}

TEST(a_clause_may_come_first_with_any_value) {
    tw_world *world = people("2");
    assert_ok(apply(world, "result.i = pick(weighted 1) + pick(weighted 0.5) + pick(weighted (1 + "
                           "n)) + pick(weighted if Frozen then 0 else 1)"));
    assert_holds(world, "all(result.i == 4 * (3 - entity_id))");
    finish(world);
}

TEST(a_shuffled_loop_takes_each_member_once) {
    tw_world *world = people("4");
    assert_ok(apply(world, "for i in range(600) { let seen = 0\n"
                           "  for e in shuffled() { seen = seen * 10 + e }\n"
                           "  result.i += int(seen == 234); result.f += int(seen in (234, 243, "
                           "324, 342, 423, 432)) }"));
    assert_holds(world, "entity(1).result.f == 600 and abs(entity(1).result.i - 100) < 35");
    finish(world);
}

/* A scan for each entity would be past the budget. */
TEST(aggregates_keep_up_without_scanning) {
    tw_world *world = people("20000");
    assert_ok(take_turns(world, "person.age",
                         "result.f = sum(result.f > 0 ? 0.5 : 0.0) + 1; person.household = 1; "
                         "result.e = pick(Person)\n"
                         "result.i = min(person.age by person.household for 0 else 20000)"));
    assert_holds(world, "all(result.f == 1 + person.age / 2 and result.i == person.age + 1)");
    finish(world);
}

TEST(an_aggregate_follows_those_inside_it) {
    tw_world *world = people("4");
    assert_ok(
        take_turns(world, "self", "add Frozen; result.i = count(person.age < count(Frozen))"));
    assert_holds(world, "all(result.i == person.age + 1)");
    assert_ok(take_turns(world, "self", "spawn Health; result.i = sum(count() where Person)"));
    assert_holds(world, "all(result.i == 4 * (person.age + 5))");
    finish(world);
}

TEST(powers_are_those_of_tiles) {
    tw_world *world = people("400");
    assert_ok(take_turns(world, "random", "result.f = (person.age % 50) ** (person.age % 7 / 2)"));
    assert_holds(world, "all(result.f == (person.age % 50) ** (person.age % 7 / 2))");
    finish(world);
}

TEST(nothing_is_copied_until_an_agent_acts) {
    tw_world *world = people("4"), *before;
    assert_ok(add_turns(world, "late", "random", "tick == 1 and person.age > 1", "result.i += 1"));
    for (int tick = 0; tick < 2; tick++) {
        assert_ok(tw_snapshot(world, &before));
        assert_ok(tw_step(world));
        assert_int_equal(tw_get(world, 1, Result) == tw_get(before, 1, Result), tick == 0);
        assert_holds(before, "sum(result.i) == 0");
        tw_destroy(&before);
    }
    assert_holds(world, "sum(result.i) == 2");
    finish(world);
}

TEST(a_float_sum_forgets_what_it_once_held) {
    tw_world *world = people("40");
    assert_ok(
        take_turns(world, "random",
                   "result.f = choice(1e300, inf, nan); result.i = int(sum(result.f) < 100)\n"
                   "result.f = 0.25; result.i += int(sum(result.f) != count(result.f > 0) / 4)"));
    assert_holds(world, "sum(result.i) == 0");
    finish(world);
}

static void thaw_the_first(tw_world *world, const tw_event *event, void *snapshots) {
    assert_ok(tw_snapshot(world, (tw_world **)snapshots + event->entity - 1));
    assert_ok(tw_remove(world, 1, Frozen));
}

TEST(observers_may_change_and_copy_the_world) {
    tw_world *world = people("3"), *snapshots[3];
    assert_ok(tw_observe(world,
                         &(tw_observer){.on = TW_ON_ADD,
                                        .type = TW_TYPE(Frozen),
                                        .notify = thaw_the_first,
                                        .user = (void *)snapshots},
                         NULL));
    assert_ok(take_turns(world, "self",
                         "result.i = count(Frozen); add Frozen; result.i = 10 + count(Frozen)"));
    assert_holds(world, "all(result.i == 10 + person.age)");
    for (tw_entity entity = 1; entity <= 3; entity++) {
        assert_int_equal(tw_get(snapshots[entity - 1], entity, Result)->i, entity == 3);
        tw_destroy(&snapshots[entity - 1]);
    }
    finish(world);
}

TEST(children_and_links_leave_aggregates_with_their_entity) {
    tw_world *world = people("4");
    assert_ok(tw_set_parent(world, 3, 2));
    assert_ok(tw_spawn(world, NULL, TW_NEW(TwLink, .source = 1, .target = 4)));
    assert_ok(take_turns(
        world, "self",
        "if self == 1 { result.i = count(); despawn entity(4); result.i = result.i * 10 + count()\n"
        "despawn entity(2); result.i = result.i * 10 + count() }"));
    assert_holds(world, "sum(result.i) == 641");
    finish(world);
}

TEST(messages_are_sent_and_read) {
    tw_world *world = people("3");
    assert_ok(add_turns(world, "talk", "random", NULL,
                        "send 'hi' to entity(1) on person.age > 0 ? 'a' : 'b'\n"
                        "result.i = sum(message.sender where message.channel == 'a' by "
                        "message.receiver for self)"));
    assert_ok(tw_run(world, 2));
    assert_holds(world, "entity(1).result.i == 5 and sum(result.i) == 5");
    finish(world);
}

TEST(a_spawn_rule_makes_one_entity_at_a_time) {
    tw_world *world = new_world(NULL);
    spawn(world, "4",
          "person.age = index; result.i = count(Person); person.partner = pick(person.age == index "
          "- 1); person.partner.result.e = self");
    assert_holds(
        world,
        "all(result.i == person.age + 1 and result.e == (person.age < 3 ? entity_id + 1 : 0))");
    finish(world);
}

TEST(a_filter_may_pick) {
    tw_world *world = people("4");
    tw_expr *filter;
    tw_bytes chosen = {0};
    assert_ok(tw_expr_compile(world, "pick(person.age > self.person.age + 1) != none",
                              TW_EXPR_FILTER, NULL, &filter));
    assert_ok(tw_expr_select(filter, world, NULL, &chosen));
    assert_int_equal(chosen.size, 2 * sizeof(tw_entity));
    assert_memory_equal(chosen.data, ((tw_entity[]){1, 2}), chosen.size);
    tw_bytes_free(&chosen);
    tw_expr_destroy(&filter);
    finish(world);
}

static tw_world *market(const tw_world_options *options) {
    tw_world *world = new_world(options);
    spawn(world, "300", "person.age = index; result.f = random()");
    assert_ok(add_turns(
        world, "trade", "random", NULL,
        "let e = pick(Person weighted result.f); e.result.f += mean(result.f) * random(); result.f "
        "/= 2\n"
        "if chance(0.05) then despawn e else if chance(0.05) then spawn Person, Result(f = 1)"));
    assert_ok(add_rule(world, "befriend", NULL,
                       "person.partner = pick(Person); if chance(0.1) then add Frozen"));
    return world;
}

static void count_event(tw_world *world TW_I_UNUSED, const tw_event *event TW_I_UNUSED,
                        void *count) {
    ++*(int *)count;
}

TEST(an_observer_that_only_looks_changes_no_draw) {
    tw_world *world = market(NULL), *watched = market(NULL);
    int deaths = 0;
    tw_observer observer = {.on = TW_ON_DESPAWN, .notify = count_event, .user = &deaths};
    assert_ok(tw_observe(watched, &observer, NULL));
    assert_ok(tw_run(world, 2));
    assert_ok(tw_run(watched, 2));
    assert_true(deaths > 10);
    assert_int_equal(tw_hash(watched), tw_hash(world));
    finish(world);
    finish(watched);
}

TEST(forks_loads_rewinds_and_chunk_sizes_agree) {
    tw_world *world = market(NULL), *small = market(&(tw_world_options){.chunk_bytes = 1}), *fork,
             *loaded;
    tw_bytes saved = {0};
    assert_ok(tw_set_history(world, 8));
    assert_ok(tw_run(world, 2));
    assert_ok(tw_fork(world, NULL, &fork));
    assert_ok(tw_save(world, &saved));
    assert_ok(tw_create(NULL, &loaded));
    assert_ok(tw_set_host(loaded, &(tw_host){.bind = tw_expr_bind}));
    assert_ok(tw_load(loaded, saved.data, saved.size));
    assert_ok(tw_run(world, 3));
    uint64_t wanted = tw_hash(world);
    assert_ok(tw_rewind(world, 1, NULL, NULL));
    tw_world *all[] = {world, small, fork, loaded};
    for (size_t i = 0; i < 4; i++) {
        assert_ok(tw_run(all[i], 5 - tw_tick(all[i])));
        assert_int_equal(tw_hash(all[i]), wanted);
        finish(all[i]);
    }
    tw_bytes_free(&saved);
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
        cmocka_unit_test(a_pick_follows_weights_and_groups),
        cmocka_unit_test(a_clause_may_come_first_with_any_value),
        cmocka_unit_test(a_shuffled_loop_takes_each_member_once),
        cmocka_unit_test(aggregates_keep_up_without_scanning),
        cmocka_unit_test(an_aggregate_follows_those_inside_it),
        cmocka_unit_test(powers_are_those_of_tiles),
        cmocka_unit_test(nothing_is_copied_until_an_agent_acts),
        cmocka_unit_test(a_float_sum_forgets_what_it_once_held),
        cmocka_unit_test(observers_may_change_and_copy_the_world),
        cmocka_unit_test(children_and_links_leave_aggregates_with_their_entity),
        cmocka_unit_test(messages_are_sent_and_read),
        cmocka_unit_test(a_spawn_rule_makes_one_entity_at_a_time),
        cmocka_unit_test(a_filter_may_pick),
        cmocka_unit_test(an_observer_that_only_looks_changes_no_draw),
        cmocka_unit_test(forks_loads_rewinds_and_chunk_sizes_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
