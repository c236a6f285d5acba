/* Processors, spawn rules, filters and conditions, as their callers use them. */
#include "base/common.h"
#include "fixture.h"

TEST(a_processor_needs_what_it_names) {
    tw_world *world = new_world(NULL);
    spawn(world, "2", "position.x = 1; velocity.vx = 4; health.current = 1");
    spawn(world, "1", "position.x = 1; velocity.vx = 4; health.current = 1; add Frozen");
    spawn(world, "1", "position.x = 1; velocity.vx = 4");
    spawn(world, "1", "position.x = 1; health.current = 1");
    const tw_expr_rule rule = {.name = "move",
                               .with = (const char *[]){"Health"},
                               .with_count = 1,
                               .without = (const char *[]){"frozen"},
                               .without_count = 1,
                               .statements = (const char *[]){"position.x += velocity.vx * dt"},
                               .statement_count = 1};
    tw_processor processor;
    assert_ok(tw_expr_compile_processor(world, &rule, &processor));
    assert_null(processor.prepare);
    assert_int_equal(processor.query.term_count, 4);
    assert_string_equal(processor.query.terms[2].type->name, "Velocity");
    assert_int_equal(processor.query.terms[2].access, TW_READ);
    assert_int_equal(processor.query.terms[3].access, TW_WRITE);
    assert_ok(tw_add_processor_from(world, &processor, 0));
    assert_fails(tw_expr_add_processor(world, &rule, 0), TW_EXISTS, "move");
    assert_ok(tw_step(world));
    assert_holds(world, "count(position.x == 3) == 2 and count(position.x == 1) == 3");

    tw_resource_mut(world, Params)->dt = 1;
    assert_ok(tw_step(world));
    assert_holds(world, "max(position.x) == 7");
    assert_ok(tw_remove_resource(world, Params));
    assert_fails(tw_step(world), TW_FAILED, "the resource Params");
    tw_destroy(&world);
}

TEST(statements_run_in_order) {
    tw_world *world = new_world(NULL);
    spawn(world, "4", "result.i = index");
    assert_ok(apply(world, "let total = 0\n"
                           "if result.i == 0 { total = 0.5 }\n"
                           "else if result.i < 3 then {\n"
                           "    let twice = result.i * 2; total += twice\n"
                           "    if twice == 4 then result.i = 10 else result.i = 0\n"
                           "} else total -= 1\n"
                           "result.f = total + result.i; result.f *= 4; result.f /= 2\n"
                           "result.i += 20; result.i //= 2; result.i %= 6"));
    const Result wanted[] = {{1, 4, 0}, {4, 4, 0}, {28, 3, 0}, {4, 5, 0}};
    for (tw_entity entity = 1; entity <= 4; entity++) {
        assert_memory_equal(tw_get(world, entity, Result), &wanted[entity - 1], sizeof(Result));
    }
    tw_destroy(&world);
}

TEST(changes_wait_for_the_next_tick) {
    tw_world *world = new_world(NULL);
    spawn(world, "5", "health.current = index; add Frozen");
    assert_ok(
        add_rule(world, "life", "tick == 0",
                 "if health.current == 0 then despawn else remove Frozen, Infected\n"
                 "if health.current == 1 then add Infected(days = 300, source = self), Result\n"
                 "if health.current > 2 then\n"
                 "    spawn Person(age = health.current, name = 'child'), Health"));
    assert_ok(tw_step(world));
    assert_holds(world, "count() == 5 and count(Frozen) == 5");

    tw_expr *over;
    bool holds;
    uint64_t hash = tw_hash(world);
    assert_ok(tw_expr_compile(world, "count(Frozen) == 0", TW_EXPR_CONDITION, NULL, &over));
    assert_ok(tw_expr_holds(over, world, &holds));
    assert_true(holds);
    assert_int_equal(tw_hash(world), hash);
    tw_expr_destroy(&over);

    assert_ok(tw_step(world));
    assert_holds(world, "count() == 6 and not any(Frozen) and not alive(entity(1))");
    assert_holds(world, "count(infected.days == 255 and infected.source == 2 and Result) == 1");
    assert_holds(world, "sum(person.age + health.current where person.name == 'child') == 207");
    tw_destroy(&world);
}

TEST(entity_fields_lead_to_the_world_as_it_was) {
    tw_world *world = new_world(&(tw_world_options){.chunk_bytes = 1});
    spawn(world, "500", "person.age = index; person.partner = entity(index); result.i = -1");
    assert_ok(apply(world, "result.i = person.partner.person.partner.person.age\n"
                           "person.age = person.partner.person.age + 1000"));
    assert_holds(world, "all(person.age == max(entity_id - 2, 0) + 1000 where Person)");
    assert_holds(world, "all(result.i == max(entity_id - 3, 0))");

    assert_ok(apply(world, "if entity_id == 3 then add Frozen, Health to person.partner\n"
                           "if entity_id in (1, 5) then despawn person.partner"));
    assert_holds(world, "argmax(person.partner.health__current) == 3 and count() == 499");
    assert_holds(world, "count(person.partner.Frozen) + count(has(person.partner, Frozen)) == 2");
    assert_holds(world, "count(not alive(person.partner)) == 2 and count(has(Frozen)) == 1");
    assert_holds(world, "count(person.partner.person.name == '') == 2");
    assert_ok(apply(world, "remove Frozen from person.partner"));
    assert_holds(world, "count(Frozen or Health) == 1 and count(Frozen) == 0");
    tw_destroy(&world);
}

TEST(text_arrays_and_lists) {
    tw_world *world = new_world(NULL);
    spawn(world, "300", "person.name = index % 3 == 0 ? mode : index < 200 ? 'slow' : person.name");
    assert_holds(world,
                 "count(person.name == 'fast') == 100 and count(person.name == 'slow') == 133");
    assert_ok(apply(world, "person.marks[0] = 5; let before = person.marks[0]\n"
                           "person.marks[entity_id - 1] += 100000\n"
                           "if entity_id == 2 then person.marks[2] = -1\n"
                           "person.age = before + person.marks[0]"));
    assert_memory_equal(tw_get(world, 2, Person)->marks, ((int16_t[]){5, INT16_MAX, -1}), 6);
    assert_holds(world, "count(person.age == 10) == 299 and max(person.age) == 32772");

    assert_ok(apply(world, "person.marks[0] = 1; person.marks[1] = 2; person.marks[2] = 3\n"
                           "person.marks[random_int(0, 2)] *= 1"));
    assert_holds(world, "all(person.marks[0] == 1 and person.marks[1] == 2)");

    Person *first = tw_get_mut(world, 1, Person);
    assert_ok(tw_make_list(world, TW_ENTITY, (tw_entity[]){9, 2}, 2, &first->friends));
    assert_holds(world, "sum(len(person.friends)) == 2 and sum(person.friends[0]) == 9");
    assert_holds(world, "sum(person.friends[1].person.age) == 10 and sum(person.friends[2]) == 0");
    tw_destroy(&world);
}

TEST(messages) {
    tw_world *world = new_world(NULL);
    spawn(world, "3", "result.i = 0");
    assert_ok(tw_send(world, &(tw_message){.channel = "all", .content = "go"}));
    assert_ok(add_rule(world, "talk", "entity_id > 1", "send 'hello' to entity(1) on 'chat'"));
    assert_ok(add_rule(world, "listen", NULL,
                       "result.f += count(inbox where message.content == 'go')\n"
                       "result.i = sum(message.sender where message.channel == 'chat'\n"
                       "               by message.receiver for self)"));
    assert_ok(tw_step(world));
    assert_holds(world, "sum(result.f) == 3 and sum(result.i) == 0");
    assert_ok(tw_step(world));
    assert_holds(world, "sum(result.f) == 3 and sum(result.i) == 5 and argmax(result.i) == 1");
    tw_destroy(&world);
}

TEST(a_source_rebuilds_its_processor) {
    const char *statements[] = {"result.i += count(within radius)\n\t# a comment\n\n", "",
                                "result.f += random()\r\n"};
    tw_expr_rule rule = {.name = "crowd",
                         .with = (const char *[]){"Result"},
                         .with_count = 1,
                         .without = (const char *[]){"Frozen", "Health"},
                         .without_count = 2,
                         .where = "entity_id\n> 1",
                         .statements = statements,
                         .statement_count = 3,
                         .space = {.x = "position.x", .y = "0", .width = "n * 3"}};
    tw_world *world = new_world(NULL);
    spawn(world, "9", "position.x = index; result.i = 0");
    assert_ok(tw_expr_add_processor(world, &rule, 7));

    tw_processor_info info;
    tw_bytes bytes = {0};
    tw_expr_rule read;
    assert_int_equal(tw_list_processors(world, &info, 1), 1);
    assert_ok(tw_expr_read_source(info.name, info.source, &bytes, &read));
    assert_true(read.with_count == 1 && read.without_count == 2 && read.statement_count == 3);
    assert_string_equal(read.without[1], "Health");
    assert_string_equal(read.where, rule.where);
    assert_null(read.space.height);
    for (size_t i = 0; i < 3; i++) {
        assert_string_equal(read.statements[i], statements[i]);
    }

    tw_world *loaded;
    bytes.size = 0;
    assert_ok(tw_save(world, &bytes));
    assert_ok(tw_create(NULL, &loaded));
    assert_ok(tw_set_host(loaded, &(tw_host){.bind = tw_expr_bind}));
    assert_ok(tw_load(loaded, bytes.data, bytes.size));
    assert_ok(tw_run(world, 2));
    assert_ok(tw_run(loaded, 2));
    assert_int_equal(tw_hash(loaded), tw_hash(world));
    assert_holds(loaded, "sum(result.i) == 8 * 4 * 2");

    assert_false(tw_expr_is_source(NULL));
    assert_fails(tw_expr_bind(loaded, "crowd", NULL, NULL), TW_NOT_FOUND, "crowd");
    assert_fails(tw_expr_bind(loaded, "crowd", "tickwood-expr 2\n", NULL), TW_UNSUPPORTED, "newer");
    assert_fails(tw_expr_bind(loaded, "crowd", "tickwood-expr 1\nhm", NULL), TW_CORRUPT, "damaged");
    tw_bytes_free(&bytes);
    tw_destroy(&loaded);
    tw_destroy(&world);
}

TEST(spawn_rules_touch_only_their_own) {
    tw_world *world = new_world(&(tw_world_options){.chunk_bytes = 1});
    const char *statements[] = {"position.x += index + 1; position.y += index + 1",
                                "velocity.vx = random()"};
    tw_expr_rule rule = {.name = "first",
                         .with = (const char *[]){"Health"},
                         .with_count = 1,
                         .statements = statements,
                         .statement_count = 2};
    size_t spawned;
    assert_ok(tw_expr_spawn(world, &rule, "n * 50", &spawned));
    assert_int_equal(spawned, 150);
    assert_ok(tw_expr_spawn(world, &rule, "count(Health) * 2.0", &spawned));
    assert_holds(world, "all(position.x == (entity_id <= 150 ? entity_id : entity_id - 150))");
    assert_holds(world, "sum(health.current) == 45000");

    rule.statement_count = 1;
    statements[0] = "position.x += 1; position.y += 1; velocity.vx *= 2; velocity.vy *= 2";
    assert_ok(tw_expr_spawn(world, &rule, NULL, NULL));
    assert_holds(world, "count(position.y == 1) == 3 and max(position.y) == 300");

    uint64_t hash = tw_hash(world);
    assert_ok(tw_expr_spawn(world, &rule, "0", &spawned));
    assert_fails(tw_expr_spawn(world, &rule, "-1", NULL), TW_INVALID, "not a whole number");
    assert_fails(tw_expr_spawn(world, &rule, "n / 2", NULL), TW_INVALID, "1.5 is not a whole");
    assert_fails(tw_expr_spawn(world, &rule, "nan", NULL), TW_INVALID, "not a whole number");
    assert_fails(tw_expr_spawn(world, &rule, "1e12", NULL), TW_LIMIT, "67108864");
    assert_fails(tw_expr_spawn(world, &rule, "m", NULL), TW_INVALID, "spawn rule \"first\", count");
    statements[0] = "send 'hello'";
    assert_fails(tw_expr_spawn(world, &rule, NULL, NULL), TW_INVALID, "only a processor");
    rule.space = (tw_expr_space){.x = "position.x", .y = "position.y", .width = "-1"};
    statements[0] = "health.current = count(within 1)";
    assert_fails(tw_expr_spawn(world, &rule, "5", NULL), TW_INVALID,
                 "period_x must be finite and not negative");
    assert_int_equal(tw_hash(world), hash);
    tw_destroy(&world);
}

typedef struct shared_filter {
    const tw_expr *expr;
    const tw_world *snapshot;
    tw_bytes found[8];
} shared_filter;

static tw_status select_job(size_t index, void *user) {
    shared_filter *shared = user;
    const tw_query query = TW_QUERY((without, Frozen), (write, Position, p));
    return tw_expr_select(shared->expr, shared->snapshot, index % 2 ? &query : NULL,
                          &shared->found[index]);
}

TEST(threads_share_a_filter_and_a_snapshot) {
    tw_world *world = new_world(NULL);
    tw_expr *expr;
    assert_ok(tw_expr_compile(world, "position.x > mean(position.x)", TW_EXPR_FILTER, NULL, &expr));
    spawn(world, "5000", "position.x = index; if index >= 4000 then add Frozen");
    spawn(world, "10", "health.current = 1");
    tw_world *snapshot;
    assert_ok(tw_snapshot(world, &snapshot));
    tw_destroy(&world);

    shared_filter shared = {.expr = expr, .snapshot = snapshot};
    assert_ok(tw_parallel(8, 4, select_job, &shared));
    for (size_t i = 0; i < 8; i++) {
        size_t count = shared.found[i].size / sizeof(tw_entity);
        assert_int_equal(count, i % 2 ? 1500 : 2500);
        for (size_t k = 0; k < count; k++) {
            tw_entity entity;
            memcpy(&entity, shared.found[i].data + k * sizeof entity, sizeof entity);
            assert_in_range(entity, 2501, i % 2 ? 4000 : 5000);
        }
        tw_bytes_free(&shared.found[i]);
    }
    tw_expr_destroy(&expr);
    tw_destroy(&snapshot);
}

TW_STABLE_COMPONENT(Anchor, (double, x), (double, y));

TEST(stable_components_read_like_any_other) {
    tw_world *world = new_world(NULL);
    assert_ok(tw_define(world, TW_TYPE(Anchor), NULL));
    spawn(world, "3000", "anchor.x = index; velocity.vy = 2");
    assert_ok(apply(world, "anchor.x += velocity.vx; anchor.y += velocity.vy"));
    assert_holds(world, "sum(anchor.x) == 2999 * 1500 and all(anchor.y == 2)");
    tw_destroy(&world);
}

TW_COMPONENT(Self, (double, x));
TW_COMPONENT(Message, (double, x));
TW_COMPONENT(Tick, (double, x));

TEST(names_keep_their_meaning_when_a_processor_is_rebuilt) {
    const tw_type *late_types[] = {NULL, TW_TYPE(Self), TW_TYPE(Message)};
    for (size_t i = 0; i < 3; i++) {
        tw_world *world = new_world(NULL);
        assert_ok(tw_define(world, TW_TYPE(Tick), NULL));
        spawn(world, "2", "position.x = index + 1; result.f = 0; tick.x = 100");
        assert_ok(add_rule(world, "sum", NULL,
                           "result.f = position.x + self.position.y + weather.rain + tick.x + dt\n"
                           "result.i = count(message.channel == 'news')"));
        assert_ok(late_types[i] ? tw_define(world, late_types[i], NULL)
                                : tw_set_resource(world, TW_NEW(Position, .x = 1000)));
        tw_world *loaded;
        tw_bytes bytes = {0};
        assert_ok(tw_save(world, &bytes));
        assert_ok(tw_create(NULL, &loaded));
        assert_ok(tw_set_host(loaded, &(tw_host){.bind = tw_expr_bind}));
        assert_ok(tw_load(loaded, bytes.data, bytes.size));
        assert_ok(tw_step(world));
        assert_ok(tw_step(loaded));
        assert_holds(loaded, "sum(result.f) == 101.75 + 102.75");
        assert_int_equal(tw_hash(loaded), tw_hash(world));
        tw_bytes_free(&bytes);
        tw_destroy(&loaded);
        tw_destroy(&world);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_processor_needs_what_it_names),
        cmocka_unit_test(statements_run_in_order),
        cmocka_unit_test(changes_wait_for_the_next_tick),
        cmocka_unit_test(entity_fields_lead_to_the_world_as_it_was),
        cmocka_unit_test(text_arrays_and_lists),
        cmocka_unit_test(messages),
        cmocka_unit_test(a_source_rebuilds_its_processor),
        cmocka_unit_test(spawn_rules_touch_only_their_own),
        cmocka_unit_test(threads_share_a_filter_and_a_snapshot),
        cmocka_unit_test(stable_components_read_like_any_other),
        cmocka_unit_test(names_keep_their_meaning_when_a_processor_is_rebuilt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
