/* What a model file says of turns: `order`, `resources` and `each`. */
#include "model/fixture.h"

static const char queue[] =
    "params: {n: 4, fee: 2}\n"
    "components: {Client: {ticket: i32, served: i32}}\n"
    "resources: {Till: {calls: i32, cash: {type: f64, default: 10}}}\n"
    "spawn:\n"
    "  - {count: n, do: till.calls += 1; client.ticket = 10 - till.calls}\n"
    "  - {each: client.ticket < 9, order: client.ticket, do: client.served = -index - fee}\n"
    "processors:\n"
    "  - {name: serve, order: client.ticket, do: till.cash *= 2; client.served = int(till.cash)}\n";

static void test_a_model_declares_resources_and_turns(void **state TW_I_UNUSED) {
    assert_ok(start(queue, NULL));
    assert_true(metric(
        world,
        "till.calls == 4 and all(client.served == (client.ticket == 9 ? 0 : 4 - client.ticket))"));
    assert_ok(tw_describe_model(world, fresh()));
    assert_mentions("'resources':{'Till':{'calls':'i32','cash':{'type':'f64','default':10}}}");
    assert_mentions("'order':'client.ticket'");

    tw_world *copy = reloaded(world);
    assert_ok(tw_step(world));
    assert_ok(tw_step(copy));
    assert_int_equal(tw_hash(copy), tw_hash(world));
    tw_destroy(&copy);
    assert_true(metric(world, "all(client.served == 10 * 2 ** (client.ticket - 5))"));

    assert_ok(apply(
        "add_processor",
        "{'processor':{'name':'tip','order':'random','with':'Client','do':'till.calls += 1'}}"));
    assert_true(metric(world, "till.calls") == 8);
}

static void test_mistakes_have_their_lines(void **state TW_I_UNUSED) {
    assert_fails(start("components: {A: {x: i32}}\nresources:\n  a: {x: i32}", NULL), TW_INVALID,
                 "line 3: resources.a: the name is in use");
    assert_fails(start("resources: {Params: {x: i32}}", NULL), TW_INVALID, "reserved");
    assert_fails(start("resources: {Flag: {}}", NULL), TW_INVALID, "needs at least one field");
    assert_fails(start("spawn:\n  - do: let a = 1\n    each: Nobody", NULL), TW_INVALID,
                 "line 3: spawn[0]: spawn rule \"spawn_0\", each, line 1");
    assert_fails(start("spawn: {each: tick == 0, count: 3}", NULL), TW_INVALID, "count");
    assert_fails(start("processors:\n  - name: p\n    order: random\n    do: |\n      while true "
                       "{\n        brake\n      }",
                       NULL),
                 TW_INVALID, "line 6: ");
}

int main(void) {
    const struct CMUnitTest tests[] = {WITH_WORLD(test_a_model_declares_resources_and_turns),
                                       WITH_WORLD(test_mistakes_have_their_lines)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
