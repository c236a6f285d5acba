/* Aggregates against plain loops, and at any thread count and chunk size. */
#include <math.h>

#include "base/common.h"
#include "fixture.h"

TEST(over_the_world) {
    tw_world *world = new_world(NULL);
    assert_holds(world, "count() == 0 and sum(position.x) == 0 and is_nan(mean(position.x))");
    assert_holds(world, "is_nan(min(position.x)) and max(person.age) == 0 and not any(Person)");
    assert_holds(world, "all(person.age > 5) and argmin(person.age) == none");
    assert_holds(world, "mean(position.x else n) == 3 and min(person.age else -1) == -1");

    spawn(world, "10",
          "person.age = index - 4; position.x = index == 0 ? nan : index % 4\n"
          "if index < 2 then add Infected");
    spawn(world, "2", "health.current = 7");
    assert_holds(world, "count() == 12 and count(Person) == 10 and count(not Person) == 2");
    assert_holds(world, "count(Person and not Infected) == 8 and count(Health or Infected) == 4");
    assert_holds(world, "count(person.age > 0) == 5 and count(where person.age > 0) == 5");
    assert_holds(world, "sum(person.age) == 5 and mean(person.age) == 0.5");
    assert_holds(world, "min(person.age) == -4 and max(person.age where Infected) == -3");
    assert_holds(world,
                 "min(position.x) == 0 and max(position.x) == 3 and is_nan(sum(position.x))");
    assert_holds(world, "argmin(position.x) == 5 and argmax(position.x).person.age == -1");
    assert_holds(world, "mean(Infected where Person) == 0.2 and sum(Infected) == 2");
    assert_holds(world, "mean((person.age - mean(person.age)) ** 2) == 8.25");
    assert_holds(world, "all(Person where Infected) and not all(Person) and count(n > 5) == 0");

    assert_ok(apply(world, "person.age = 100; person.age += sum(person.age)"));
    assert_holds(world, "all(person.age == 105)");
    tw_destroy(&world);
}

TEST(floats_add_up_in_runs) {
    tw_world *world = new_world(&(tw_world_options){.chunk_bytes = 1});
    spawn(world, "5000", "position.x = exp(random(0, 20))");
    double total = 0;
    for (tw_entity first = 1; first <= 5000; first += 2048) {
        double run = 0;
        for (tw_entity entity = first; entity < first + 2048 && entity <= 5000; entity++) {
            run += tw_get(world, entity, Position)->x;
        }
        total += run;
    }
    assert_true(evaluate(world, "sum(position.x)").number == total);
    tw_destroy(&world);
}

TEST(over_groups) {
    tw_world *world = new_world(NULL);
    spawn(world, "900",
          "person.household = index % 300 - 5; person.age = index; result.i = 0\n"
          "person.name = index < 100 ? 'a' : index < 300 ? '' : 'c'\n"
          "person.partner = entity(index // 450 + 1)");
    assert_ok(apply(world,
                    "result.f = mean(person.age by person.household)\n"
                    "result.i = count(by person.name)\n"
                    "result.e = argmax(person.age where person.age < 400 by person.household)"));
    for (tw_entity entity = 1; entity <= 900; entity++) {
        const Result *result = tw_get(world, entity, Result);
        tw_entity house = (entity - 1) % 300;
        assert_true(result->f == (double)house + 300);
        assert_int_equal(result->i, entity <= 100 ? 100 : entity <= 300 ? 200 : 600);
        assert_int_equal(result->e, house + (house < 100 ? 301 : 1));
    }
    assert_holds(world, "count(count(by person.partner for entity_id) == 450) == 2");
    assert_holds(world, "sum(person.age by person.household for 0) == 915");
    assert_holds(world, "max(person.age by person.household for 999 else -1) == -1");
    assert_holds(world, "count(by person.age < 10 for true) == 10");
    tw_destroy(&world);
}

enum { CROWD = 400, SIZE = 20 };

static double short_way(double offset, bool wraps) {
    return !wraps                ? offset
           : offset > SIZE / 2.  ? offset - SIZE
           : offset < -SIZE / 2. ? offset + SIZE
                                 : offset;
}

static void expect_brute_force(const tw_world *world, tw_entity self, bool wraps) {
    const Position *here = tw_get(world, self, Position);
    int64_t age = tw_get(world, self, Person)->age;
    Result wanted = {0};
    int32_t older = 0;
    double least = INFINITY;
    for (tw_entity other = 1; other <= CROWD; other++) {
        const Position *there = tw_get(world, other, Position);
        double dx = short_way(there->x - here->x, wraps);
        double dy = short_way(there->y - here->y, wraps);
        double distance = other == self ? INFINITY : sqrt(dx * dx + dy * dy);
        bool is_infected = tw_has(world, other, Infected);
        wanted.i += is_infected && distance <= 2;
        wanted.f += distance <= (double)(age % 10) ? dx * 2 + dy : 0;
        older += distance <= 3 && tw_get(world, other, Person)->age > age + 1 && is_infected;
        if (is_infected && distance <= 1.5 && distance < least) {
            least = distance;
            wanted.e = other;
        }
    }
    const Result *got = tw_get(world, self, Result);
    assert_int_equal(got->i, wanted.i);
    assert_int_equal(got->e, wanted.e);
    assert_true(fabs(got->f - wanted.f) < 1e-9);
    assert_int_equal(tw_get(world, self, Health)->current, self % 2 ? older : 100);
}

TEST(over_neighbours) {
    const char *statements[] = {
        "result.i = count(Infected within radius)", "result.e = nearest(Infected within 1.5)",
        "result.f = sum(dx * 2 + dy within person.age % 10)", "let gap = 1",
        ("if entity_id % 2 == 1 then health.current = count(within 3\n"
         "    where person.age > self.person.age + gap and Infected and entity_id != self)")};
    for (int wraps = 0; wraps < 2; wraps++) {
        tw_world *world = new_world(NULL);
        spawn(world, "400",
              "position.x = random(0, 20); position.y = random(0, 20)\n"
              "person.age = random_int(0, 90); add Result, Health\n"
              "if chance(0.3) then add Infected");
        tw_expr_rule rule = {
            .name = "look", .statements = statements, .statement_count = 5, .space = plane};
        rule.space.width = rule.space.height = wraps ? "20" : NULL;
        assert_ok(tw_expr_add_processor(world, &rule, 0));
        assert_ok(tw_step(world));
        for (tw_entity self = 1; self <= CROWD; self++) {
            expect_brute_force(world, self, wraps);
        }
        tw_destroy(&world);
    }
}

TEST(neighbours_in_a_line) {
    tw_world *world = new_world(NULL);
    spawn(world, "5", "position.x = index * index; person.partner = entity(5); result.f = 0");
    assert_holds(world, "sum(count(within 3)) == 4 and sum(count(within inf)) == 20");
    assert_holds(world, "sum(count(within -1)) + sum(count(within nan)) == 0");
    assert_holds(world, "sum(min(distance within 5 else 100)) == 1 + 1 + 3 + 5 + 100");
    assert_holds(world, "sum(sum(count(within 1) within 3)) == 3");
    assert_holds(world, "count(all(position.x > self.position.x within 3)) == 3");

    /* The search starts from where the entity is now, and finds the others where they were. */
    assert_ok(apply(world, "position.x += 2\n"
                           "result.f = sum((dx > 0 ? person.partner : self).position.x within 1)"));
    assert_holds(world, "sum(result.f) == 16 and argmax(result.f) == 2");
    assert_ok(apply(world, "position.y = position.x; result.i = count(within 0)"));
    assert_ok(apply(world, "position.x += 1; position.y += 1; result.i += count(within 1.4)"));
    assert_holds(world, "all(result.i == int(entity_id == 1))");
    tw_destroy(&world);
}

TEST(counts_with_sparse_ids) {
    tw_world *world = new_world(&(tw_world_options){.domain_bits = 2, .domain = 3});
    spawn(world, "5", "position.x = index");
    assert_holds(world, "sum(count(within 1)) == 8 and min(entity_id) > 1e9");
    tw_destroy(&world);
}

TEST(each_pair_has_its_own_draw) {
    tw_world *world = new_world(NULL);
    spawn(world, "101", "position.x = 0; result.i = 0");
    assert_ok(apply(world, "result.i = count(chance(0.5) within 1)"));
    assert_holds(world, "abs(mean(result.i) - 50) < 2 and max(result.i) - min(result.i) > 10");
    tw_destroy(&world);
}

static uint64_t hash_after_an_epidemic(tw_world_options options) {
    tw_world *world = new_world(&options);
    spawn(world, "12000",
          "position.x = random(0, 200); position.y = random(0, 200); result.f = 0\n"
          "person.household = index // 3; if chance(0.05) then add Infected");
    assert_ok(add_rule(world, "walk", NULL,
                       "position.x += normal(0, 1) + mean(dx within radius else 0) / 7"));
    assert_ok(add_rule(world, "catch", "not Infected and any(Infected by person.household)",
                       "let source = nearest(Infected and chance(0.8) within 5)\n"
                       "add Infected(source = source, days = source.infected.days)"));
    assert_ok(add_rule(world, "age", NULL,
                       "infected.days += 1 + infected.source.infected.days % 2\n"
                       "result.f += mean(position.x) + sum(position.y by person.household)\n"
                       "if chance(0.1) then spawn Position(x = position.x), Result(e = self)\n"
                       "if chance(0.1) then despawn\n"
                       "if chance(0.1) then spawn Position(y = result.f), Result"));
    assert_ok(tw_run(world, 4));
    assert_holds(world, "count(infected.source != none) > 50 and count(not Person) > 50");
    uint64_t hash = tw_hash(world);
    tw_destroy(&world);
    return hash;
}

TEST(threads_chunks_and_instructions_change_nothing) {
    uint64_t hash = hash_after_an_epidemic((tw_world_options){0});
    assert_int_equal(hash_after_an_epidemic((tw_world_options){.threads = 4}), hash);
    assert_int_equal(hash_after_an_epidemic((tw_world_options){.chunk_bytes = 1, .threads = 3}),
                     hash);
    assert_int_equal(hash_after_an_epidemic((tw_world_options){.no_avx2 = true, .unfused = true}),
                     hash);
    assert_int_not_equal(hash_after_an_epidemic((tw_world_options){.seed = 1}), hash);
}

TEST(a_neighbours_field_picks_an_item_of_the_one_that_asks) {
    tw_world *world = new_world(NULL);
    spawn(world, "2",
          "position.x = index; person.age = index; result.i = 0; person.partner = self\n"
          "person.marks[0] = 10 * index + 1; person.marks[1] = 10 * index + 2");
    assert_ok(apply(world, "let me = person.partner\n"
                           "result.i = sum(self.person.marks[person.age] within 5)\n"
                           "result.f = sum(me.person.marks[person.age] within 5)"));
    assert_holds(world, "entity(1).result.i == 2 and entity(2).result.i == 11");
    assert_holds(world, "all(result.f == result.i)");
    assert_ok(apply(world, "result.f = sum(weather.winds[self.person.age] within 5)"));
    assert_holds(world, "entity(1).result.f == 4 and entity(2).result.f == 5");
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(over_the_world),
        cmocka_unit_test(floats_add_up_in_runs),
        cmocka_unit_test(over_groups),
        cmocka_unit_test(over_neighbours),
        cmocka_unit_test(neighbours_in_a_line),
        cmocka_unit_test(counts_with_sparse_ids),
        cmocka_unit_test(each_pair_has_its_own_draw),
        cmocka_unit_test(threads_chunks_and_instructions_change_nothing),
        cmocka_unit_test(a_neighbours_field_picks_an_item_of_the_one_that_asks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
