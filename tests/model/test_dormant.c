/* Rules and expressions pass over disabled entities and prefabs, and processors keep intervals. */
#include <stdio.h>

#include "base/common.h"
#include "ecs/validate.h"
#include "fixture.h"

#define COMPONENTS                                                                                 \
    "'components': {'TwDisabled': {}, 'TwPrefab': {}, 'Position': {'x': 'i32', 'y': 'i32'},"       \
    "               'Unit': {'n': 'i32', 'seen': 'i32'}},"

/* Units 1 to 4 in a row; 2 is disabled, and 3 is a prefab. */
#define SPAWN                                                                                      \
    "'spawn': [{'count': 4, 'do': ['unit.n = index + 1', 'position.x = index',"                    \
    "                              'if index == 1 { add TwDisabled }',"                            \
    "                              'if index == 2 { add TwPrefab }']}"

#define PLANE "'space': {'x': 'position.x', 'y': 'position.y'},"
#define GRID                                                                                       \
    "'grid': {'x': 'position.x', 'y': 'position.y', 'width': 9, 'height': 9, 'capacity': 1},"
#define NETWORK "'networks': {'Knows': {}},"
#define LINK_ALL                                                                                   \
    ",{'each': 'TwDisabled or TwPrefab or Unit', 'order': 'unit.n',"                               \
    "  'do': 'for other in each(TwDisabled or TwPrefab or Unit) { if other != self { link Knows "  \
    "to other } }'}"

static void run_rule(const char *setting, const char *more_spawns, const char *rule) {
    char file[2000];
    snprintf(file, sizeof file, "{" COMPONENTS "%s" SPAWN "%s], 'processors': [{'name': 'p', %s}]}",
             setting, more_spawns, rule);
    assert_ok(start(file, NULL));
    assert_ok(tw_step(world));
    assert_ok(tw_apply_pending(world));
    assert_ok(twi_validate(world));
}

/* What units 1 to 4 saw, as the digits of a number. */
static int seen(void) {
    tw_key unit = tw_find_type(world, "Unit")->key;
    int digits = 0;
    for (tw_entity entity = 1; entity <= 4; entity++) {
        digits = 10 * digits + ((const int32_t *)tw_get_key(world, entity, unit))[1];
    }
    return digits;
}

TEST(aggregates_count_them_only_by_name) {
    run_rule("", "", "'do': 'unit.seen = 1'");
    assert_int_equal(seen(), 1001);
    assert_int_equal(metric(world, "sum(unit.n)"), 5);
    assert_int_equal(metric(world, "count()"), 2);
    assert_int_equal(metric(world, "count(TwDisabled)"), 1);
    assert_int_equal(metric(world, "count(not TwDisabled)"), 2);
    assert_int_equal(metric(world, "count(TwDisabled or unit.n == 1)"), 2);
    assert_int_equal(metric(world, "count(TwDisabled or TwPrefab or Unit)"), 4);
    assert_int_equal(metric(world, "median(unit.n where TwPrefab or Unit)"), 3);
}

TEST(rules_run_on_them_only_by_name_at_once_and_in_turns) {
    static const struct {
        const char *rule;
        int seen;
    } cases[] = {
        {"'do': 'unit.seen = count(Unit)'", 2002},
        {"'with': 'TwPrefab', 'do': 'unit.seen = 1'", 10},
        {"'where': 'TwDisabled', 'do': 'unit.seen = 1'", 100},
        {"'where': 'TwDisabled or unit.n == 4', 'do': 'unit.seen = 1'", 101},
        {"'do': ['unit.seen = 1', 'remove TwDisabled']", 1101},
    };
    for (size_t i = 0; i < 2 * TWI_LENGTH(cases); i++) {
        char rule[200];
        snprintf(rule, sizeof rule, "%s%s", i % 2 ? "'order': 'unit.n'," : "", cases[i / 2].rule);
        run_rule("", "", rule);
        assert_int_equal(seen(), cases[i / 2].seen);
    }
}

TEST(neighbours_and_links_leave_them_out) {
    static const char *const settings[] = {PLANE, GRID};
    for (size_t i = 0; i < 4; i++) {
        char rule[200];
        snprintf(rule, sizeof rule, "%s'do': 'unit.seen = sum(unit.n within 5)'",
                 i % 2 ? "'order': 'unit.n'," : "");
        run_rule(settings[i / 2], "", rule);
        assert_int_equal(seen(), 4001);
    }
    static const char *const naming[] = {
        "'do': 'unit.seen = count(TwPrefab or unit.n > self.unit.n within 5)'",
        "'order': 'unit.n', 'do': 'unit.seen = count(TwPrefab or unit.n > self.unit.n within 5)'",
        "'order': 'unit.n', 'do': 'unit.seen = count(TwPrefab within 5) + count(unit.n > 1 within "
        "5)'",
        "'order': 'unit.n', 'do': 'for other in each(TwPrefab or unit.n > self.unit.n) { unit.seen "
        "+= 1 }'",
        "'order': 'unit.n', 'do': 'unit.seen = 1 + int(pick(TwDisabled) != none and unit.n == 1)'"};
    for (size_t i = 0; i < TWI_LENGTH(naming); i++) {
        run_rule(PLANE, "", naming[i]);
        assert_int_equal(seen(), 2001);
    }
    run_rule(NETWORK, LINK_ALL, "'do': 'unit.seen = sum(unit.n via Knows)'");
    assert_int_equal(seen(), 4001);
    run_rule(NETWORK, LINK_ALL,
             "'do': 'for other in each(TwDisabled via Knows) { unit.seen += other.unit.n }'");
    assert_int_equal(seen(), 2002);
}

#define GENERATE ",{'network': 'Knows', 'among': 'Unit', 'random': {'chance': 1}}"
#define DISABLE_LINKS ",{'each': 'Knows', 'do': 'add TwDisabled'}"

TEST(via_follows_no_disabled_link_but_the_pair_stays_linked) {
    run_rule(NETWORK, GENERATE DISABLE_LINKS GENERATE,
             "'do': 'unit.seen = 1 + count(via Knows) + 2 * int(linked(argmin(unit.n), Knows))'");
    assert_int_equal(seen(), 1003);
    assert_int_equal(metric(world, "count(Knows and TwDisabled)"), 1);
    assert_int_equal(metric(world, "count(Knows)"), 0);

    /* Enough links for a table of them, which must notice each change. */
    run_rule(NETWORK, ",{'count': 18, 'with': 'Unit'}" GENERATE,
             "'order': 'unit.n', 'do': 'unit.seen = count(via Knows)'");
    static const char *const changes[] = {"add", "remove"};
    for (size_t i = 0; i < TWI_LENGTH(changes); i++) {
        char rule[200];
        snprintf(rule, sizeof rule,
                 "{'processor': {'name': '%s', 'with': 'Knows', 'do': '%s TwDisabled',"
                 "'where': 'knows.source.unit.n == 1', 'interval': 100, 'offset': %d}}",
                 changes[i], changes[i], (int)tw_tick(world));
        assert_ok(apply("add_processor", rule));
        assert_ok(tw_run(world, 3));
        assert_int_equal(metric(world, "sum(unit.seen)"), i == 0 ? 19 * 18 : 20 * 19);
    }
}

TEST(in_turns_a_change_shows_at_once) {
    static const char *const aggregates[] = {"sum(unit.n)", "sum(unit.n within 5)"};
    static const int expected[] = {5004, 4000};
    for (size_t i = 0; i < 3; i++) {
        char rule[200];
        snprintf(rule, sizeof rule, "'order': 'unit.n', 'do': ['unit.seen = %s', 'add TwDisabled']",
                 aggregates[i > 0]);
        run_rule(i == 2 ? GRID : PLANE, "", rule);
        assert_int_equal(seen(), expected[i > 0]);
    }
}

TEST(on_a_grid_they_hold_no_cell) {
    run_rule(GRID, "", "'order': 'unit.n', 'where': 'unit.n == 1', 'do': 'move to (1, 0)'");
    assert_int_equal(metric(world, "sum(position.x where unit.n == 1)"), 1);
    run_rule(GRID, "",
             "'order': 'unit.n', 'where': 'TwDisabled',"
             "'do': ['move to (0, 0)', 'unit.seen = count(Unit within 5)']");
    assert_int_equal(seen(), 200);
}

TEST(the_tags_cannot_be_declared_in_a_form_that_would_not_work) {
    assert_fails(start("{'components': {'TwDisabled': {}}, 'sparse': ['TwDisabled']}", NULL),
                 TW_MISMATCH, "TwDisabled must be a tag, and not sparse");
    assert_fails(start("{'components': {'TwPrefab': {'n': 'i32'}}}", NULL), TW_MISMATCH,
                 "TwPrefab must be a tag");
}

TEST(an_interval_is_read_kept_and_described) {
    run_rule("", "", "'interval': 3, 'offset': 1, 'do': 'unit.seen += 1'");
    assert_int_equal(seen(), 0);
    tw_world *copy = reloaded(world);
    assert_ok(tw_run(world, 7));
    assert_ok(tw_run(copy, 7));
    assert_int_equal(seen(), 3003);
    assert_int_equal(tw_hash(copy), tw_hash(world));
    assert_ok(tw_describe_model(copy, fresh()));
    assert_mentions("'interval':3,'offset':1");
    tw_destroy(&copy);

    assert_fails(
        apply("add_processor", "{'processor': {'name': 'q', 'offset': 1, 'do': 'despawn'}}"),
        TW_INVALID, "must be below the \"interval\"");
    assert_fails(
        apply("add_processor", "{'processor': {'name': 'q', 'interval': 0, 'do': 'despawn'}}"),
        TW_INVALID, "must be at least 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(aggregates_count_them_only_by_name),
        WITH_WORLD(rules_run_on_them_only_by_name_at_once_and_in_turns),
        WITH_WORLD(neighbours_and_links_leave_them_out),
        WITH_WORLD(via_follows_no_disabled_link_but_the_pair_stays_linked),
        WITH_WORLD(in_turns_a_change_shows_at_once),
        WITH_WORLD(on_a_grid_they_hold_no_cell),
        WITH_WORLD(the_tags_cannot_be_declared_in_a_form_that_would_not_work),
        WITH_WORLD(an_interval_is_read_kept_and_described),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
