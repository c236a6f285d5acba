/* Layers in models: declaring and filling them, agents that use them, and what may not be done. */
#include <stdio.h>

#include "ecs/validate.h"
#include "model/fixture.h"
#include "space/counting.h"
#include "tickwood/import.h"

/* Cell (x, y) has the sugar 10 * y + x, and is entity 4 * y + x + 1. Ants stand on (1, 1), (2, 1).
 */
static tw_status start_with(const char *rest) {
    char file[2048];
    snprintf(file, sizeof file,
             "params: {width: 4, height: 3, rich: 10}\n"
             "components: {Position: {x: i32, y: i32}, Ant: {found: f64}, Mark: {}}\n"
             "grid: {x: position.x, y: position.y, width: width, height: height}\n"
             "layers:\n"
             "  sugar: {type: i32, fill: rich * cell.y + cell.x}\n"
             "  scent: f64\n"
             "spawn: {count: 2, with: Ant, do: position.x = 1 + index; position.y = 1}\n%s",
             rest);
    return start(file, NULL);
}

/* One tick of a processor, given without its name. */
static void run_once(const char *keys) {
    char rest[1024];
    snprintf(rest, sizeof rest, "processors: {name: p, %s}", keys);
    assert_ok(start_with(rest));
    assert_ok(tw_step(world));
    assert_ok(twi_validate(world));
}

#define assert_metric(text, expected) assert_float_equal(metric(world, text), expected, 0)

TEST(layers_are_filled_in_order_after_files) {
    assert_ok(start("{'grid': {'width': 3, 'height': 2}, 'layers': {"
                    "'twice': {'type': 'i16', 'fill': '2 * map'},"
                    "'map': {'type': 'u8', 'file': 'a/map.txt'},"
                    "'turned': {'type': 'u8', 'fill': 'cell_at(2 - cell.x, cell.y).twice'},"
                    "'near': {'type': 'f32', 'fill': 'mean(map within 1)'},"
                    "'big': {'type': 'i64', 'fill': 9007199254740993},"
                    "'on': {'type': 'bool', 'fill': true}, 'off': 'bool'},"
                    "'files': {'a/map.txt': '1 2 3\\n4 5 9'}}",
                    NULL));
    assert_string_equal(entity_text(6),
                        json("{'big':{'value':9007199254740993},'Cell':{'x':2,'y':1},"
                             "'map':{'value':9},'near':{'value':3.3333333},'off':{'value':false},"
                             "'on':{'value':true},'turned':{'value':8},'twice':{'value':18}}"));
    assert_metric("min(max(map within 1))", 5);
    assert_ok(tw_resources_json(world, fresh()));
    assert_written("{}");

    assert_ok(tw_describe_model(world, fresh()));
    renew();
    assert_ok(tw_start_model_file(world, library, output.data, output.size, NULL));
    assert_metric("sum(turned * cell.y)", 2 * (4 + 5 + 9));
}

TEST(each_fill_has_its_own_draws) {
    assert_ok(
        start("{'grid': {'width': 9, 'height': 9}, 'layers': {"
              "'a': {'type': 'f64', 'fill': 'random()'}, 'b': {'type': 'f64', 'fill': 'random()'}},"
              "'processors': {'name': 'a', 'do': 'b = a == random() ? a : b'}}",
              NULL));
    assert_ok(tw_step(world));
    assert_metric("count(a == b)", 0);
}

TEST(cells_are_not_agents) {
    run_once("do: spawn Mark");
    assert_ok(tw_apply_pending(world));
    assert_metric("count(Mark)", 2);
    assert_metric("count()", 4);
    assert_metric("count(not Ant)", 2);
    assert_metric("count(not Cell)", 4);
    assert_metric("count(Cell)", 12);
    assert_metric("count(Cell or Ant) + count(has(Cell))", 14 + 12);
    assert_metric("count(cell.x == 0)", 3);
    assert_metric("sum(sugar__value) - sum(sugar.value) + median(sugar)", 11.5);
    assert_metric("sum(sugar by cell.y for 2)", 86);
    run_once("order: random, do: 'ant.found = count() + 10 * int(pick().Ant)'");
    assert_metric("sum(ant.found)", 24);
}

static size_t count_selected(const char *text, const char *with) {
    tw_query query = {0};
    tw_expr *filter;
    assert_ok(with ? tw_query_add(&query, tw_find_type(world, with), TW_ALL, TW_FILTER) : TW_OK);
    assert_ok(tw_model_compile(world, text, TW_EXPR_FILTER, &filter));
    assert_ok(tw_expr_select(filter, world, &query, fresh()));
    tw_expr_destroy(&filter);
    return output.size / sizeof(tw_entity);
}

TEST(a_filter_gives_cells_and_links_only_if_they_are_asked_for) {
    assert_ok(start_with(
        "networks: {Tie: {}}\nprocessors: {name: p, order: self, do: link Tie to pick()}"));
    assert_ok(tw_step(world));
    static const char *const filters[] = {"not Mark", "pick(Ant) != none"};
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(count_selected(filters[i], NULL), 2);
        assert_int_equal(count_selected(filters[i], "sugar"), 12);
        assert_int_equal(count_selected(filters[i], "Tie"), 1);
    }
    assert_int_equal(count_selected("not Cell", NULL), 2);
    assert_int_equal(count_selected("Cell or Tie", NULL), 13);
}

TEST(a_rule_cannot_unmake_a_cell_through_its_handle) {
    static const char *const rules[] = {"do: despawn entity(2)", "do: add Mark to entity(2)",
                                        "do: 'scent = 1; despawn self'",
                                        "do: 'if pick() != none then despawn entity(2)'",
                                        "order: random, do: add Mark to entity(2)"};
    for (size_t i = 0; i < TWI_LENGTH(rules); i++) {
        char rest[256];
        snprintf(rest, sizeof rest, "processors: {name: p, %s}", rules[i]);
        assert_ok(start_with(rest));
        assert_int_not_equal(tw_step(world), TW_OK);
        assert_non_null(strstr(tw_error(), "is a cell of the grid"));
    }
}

TEST(agents_read_the_cells_around_them) {
    static const struct {
        const char *value;
        double sum;
    } cases[] = {{"here.sugar", 11 + 12},
                 {"cell_at(position.x + 2, 2).sugar", 23 + 0},
                 {"sum(sugar within 0)", 11 + 12},
                 {"sum(sugar within 1)", 9 * 11 + 9 * 12},
                 {"count(sugar > self.position.x * 10 within 1)", 5 + 3},
                 {"max(sugar * dx where distance == 1 within 1)", 22 + 23},
                 {"best_cell(sugar within 1).sugar", 22 + 23},
                 {"best_cell(-sum(sugar within 1)).sugar", 0},
                 {"random_cell(sugar == 21).x", 1 + 1},
                 {"median(sugar within 1)", 11 + 12},
                 {"mean(sugar)", 2 * 11.5}};
    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++) {
        char keys[256];
        snprintf(keys, sizeof keys, "%sdo: 'ant.found = %s'", i % 2 ? "order: random, " : "",
                 cases[i / 2].value);
        run_once(keys);
        assert_metric("sum(ant.found)", cases[i / 2].sum);
    }
    run_once("do: 'for cell in cells(sugar > 20 within 1) { ant.found += cell.sugar + cell.x }'");
    assert_metric("sum(ant.found)", 22 + 24 + 22 + 24 + 26);
    assert_metric("cell_at(3, 1).sugar", 13);
}

TEST(turns_see_what_earlier_ones_wrote) {
    run_once("order: entity_id, do: 'ant.found = sum(sugar) + cell_at(1, 1).sugar; here.sugar = 0;"
             " cell_at(0, 0).scent += 1.5; cell_at(-1, 0).scent = 7'");
    assert_metric("max(ant.found)", 138 + 11);
    assert_metric("min(ant.found)", 138 - 11);
    assert_metric("sum(sugar)", 138 - 23);
    assert_metric("sum(scent)", 3);
}

TEST(rules_on_cells_may_take_turns_spawn_and_count) {
    run_once("do: 'sugar = cell_at(cell.x - 1, cell.y).sugar + 1'");
    assert_metric("sum(sugar where cell.y == 1)", 1 + 11 + 12 + 13);
    run_once("order: cell.x, do: 'sugar = cell_at(cell.x - 1, cell.y).sugar + 1'");
    assert_metric("sum(sugar where cell.y == 1)", 1 + 2 + 3 + 4);
    run_once(
        "do: 'scent = count(Ant within 0) + 10 * count(Ant within 1) + 100 * int(here.empty)'");
    assert_metric("sum(scent)", 2 + 180 + 1000);
    run_once("where: sugar > 21, do: 'spawn Ant(found = sugar), Position(x = cell.x, y = cell.y)'");
    assert_ok(tw_apply_pending(world));
    assert_metric("sum(ant.found * position.x)", 22 * 2 + 23 * 3);
    run_once("with: Cell, order: random, do: 'for a in each(Ant within 0) { a.ant.found = "
             "here.sugar }'");
    assert_metric("sum(ant.found)", 23);
    run_once("do: 'scent = count(sugar > self.sugar within 1)'");
    assert_metric("sum(scent)", 29);
    run_once(
        "do: 'scent = sum(cell__x + cell.sugar + entity_id where distance > 0 and Cell within 1)"
        " - sum(cell__x + cell.sugar + entity_id within 1) + count(Cell within 1)'");
    assert_metric("sum(scent)", 58);
    run_once("do: 'scent = quantile(sugar, 1 within 1) - max(sugar within 1) + rank(sugar)'");
    assert_metric("sum(scent)", 12 * 13 / 2.0);
}

TEST(a_fork_and_a_saved_world_have_the_same_future) {
    assert_ok(start_with(
        "processors:\n"
        "  - {name: a, order: random, do: move to random_cell(within 1); here.scent += 1}\n"
        "  - {name: b, do: scent = mean(scent within 1)}"));
    assert_ok(tw_step(world));
    uint64_t before = tw_hash(world);
    tw_world *fork, *loaded = reloaded(world);
    assert_ok(tw_fork(world, NULL, &fork));
    for (int i = 0; i < 5; i++) {
        assert_ok(tw_step(fork));
        assert_ok(tw_step(loaded));
    }
    assert_int_equal(tw_hash(world), before);
    assert_int_equal(tw_hash(fork), tw_hash(loaded));
    assert_true(metric(fork, "sum(scent)") > 2 * metric(world, "sum(scent)"));
    tw_destroy(&fork);
    tw_destroy(&loaded);
}

TEST(wrong_declarations_are_refused) {
    static const char *const cases[][2] = {
        {"a: text", "layers.a: a layer holds one number"},
        {"a: 'f32[2]'", "a layer holds one number"},
        {"a: flaot", "there is no type"},
        {"a: 3", "expected a type such as"},
        {"a: {fill: 1}", "\"type\""},
        {"a: {type: u8, fill: 1, file: f}", "not both"},
        {"a: {type: u8, missing: 1}", "for a layer with a \"file\""},
        {"a: {type: u8, fill: 0.5}", "expected an integer"},
        {"a: {type: u8, fill: cel.x}", "unknown name \"cel\""},
        {"a: {type: u8, fill: [1]}", "must be a number or an expression"},
        {"a: {type: u8, file: /etc/hostname}", "is not among the model's \"files\""},
        {"a: {type: u8, file: f}", "layers.a: f: line 2, column 2: -4 is out of range"},
        {"n: u8", "a parameter has that name"},
        {"ant: u8", "Ant has that name"},
        {"a: u8, A: u8", "a has that name"},
        {"x: u8", "the language has a use for that name"},
        {"a__b: u8", "a__b"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char file[512];
        snprintf(file, sizeof file,
                 "params: {n: 2}\ncomponents: {Ant: {}}\ngrid: {width: n, height: n}\n"
                 "layers: {%s}\nfiles: {f: '1 2\\n3 -4'}",
                 cases[i][0]);
        assert_fails(start(file, NULL), TW_INVALID, cases[i][1]);
        assert_non_null(strstr(tw_error(), "line 4: "));
    }
    assert_fails(start("layers: {a: u8}", NULL), TW_INVALID, "declare its \"grid\"");
    assert_fails(start("grid: {width: 2, height: 2}\nlayers: [a]", NULL), TW_INVALID, "layers");
    assert_fails(
        start("components: {Cell: {}}\ngrid: {width: 2, height: 2}\nlayers: {a: u8}", NULL),
        TW_INVALID, "another name");
    assert_fails(start("grid: {width: 1e5, height: 1e5}\nlayers: {a: u8}", NULL), TW_LIMIT,
                 "past the limit of 67108864 cells");
    assert_fails(start("grid: {width: 200, height: 200}\n"
                       "layers: {a: {type: u8, fill: count(a == 0 within 150)}}",
                       NULL),
                 TW_LIMIT, "65536 cells around each");
}

TEST(wrong_rules_are_refused) {
    static const char *const cases[][2] = {
        {"do: ant.found += sugar", "an agent reads the cell that it is in as here.LAYER"},
        {"with: Ant, do: sugar = 0", "over cells, which have no Ant"},
        {"do: if Ant then sugar = 0", "over cells, which have no Ant"},
        {"without: Ant, do: sugar = 0", "over cells, which have no Ant"},
        {"order: random, with: Ant, do: sugar = 0", "over cells, which have no Ant"},
        {"do: ant.found = self.sugar", "only cells have sugar"},
        {"do: here.sugar = 0", "add \"order\""},
        {"do: ant.found = here.suger", "a cell has no \"suger\""},
        {"do: cell.x = sugar", "a cell's coordinates can only be read"},
        {"do: if sugar > 3 then despawn", "a cell cannot be despawned"},
        {"do: if sugar > 3 then add Mark", "a cell cannot be despawned, or gain or lose"},
        {"do: if sugar > 3 then move to here", "over cells, which have no Position"},
        {"do: spawn sugar(value = 1)", "only the grid's cells have sugar"},
        {"do: remove Cell from entity(1)", "only the grid's cells have Cell"},
        {"order: self, do: tickwoodlayers.width = 1", "describes the model"},
        {"order: self, do: tickwoodmodel.outline = 'x'", "describes the model"},
        {"do: let sugar = 1", "the name \"sugar\" is in use"},
        {"do: despawn argmax(sugar)", "best_cell()"},
        {"do: despawn pick(sugar > 1)", "random_cell()"},
        {"do: despawn nearest(sugar > 1 within 2)", "best_cell()"},
        {"do: 'for c in each(sugar > 1 within 1) { despawn c }'", "cells()"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char rest[256];
        snprintf(rest, sizeof rest, "processors: {name: p, %s}", cases[i][0]);
        assert_fails(start_with(rest), TW_INVALID, cases[i][1]);
    }
}

TEST(commands_and_imports_change_only_values) {
    assert_ok(start_with(""));
    assert_ok(apply("update", "{'entity_id': 2, 'components': {'scent': {'value': 4}}}"));
    assert_metric("cell_at(1, 0).scent", 4);
    static const char *const cases[][3] = {
        {"despawn", "{'entity_id': 2}", "entity 2 is a cell"},
        {"add_component", "{'entity_id': 2, 'components': ['Mark']}", "entity 2 is a cell"},
        {"remove_component", "{'entity_id': 2, 'component_types': ['scent']}", "is a cell"},
        {"update", "{'entity_id': 2, 'components': {'Cell': {'x': 0}}}", "cells have Cell"},
        {"add_component", "{'entity_id': 13, 'components': ['scent']}", "cells have scent"},
        {"spawn", "{'components': ['Cell']}", "cells have Cell"},
        {"set_params", "{'params': {'width': 3, 'height': 4}}", "cannot become 3 by 4"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_fails(apply(cases[i][0], cases[i][1]), TW_INVALID, cases[i][2]);
    }
    assert_ok(tw_warn_of_params(world, json("{'rich': 3}"), fresh()));
    assert_mentions("setting 'rich' changes no entity");

    tw_import *import;
    assert_ok(tw_import_create(world, NULL, &import));
    assert_ok(tw_import_feed(import, "sugar__value\n3\n", 15));
    assert_ok(tw_import_finish(import));
    assert_fails(tw_import_apply(import, world), TW_INVALID, "cells have sugar");
    tw_import_destroy(&import);
}

static void disturb(int how) {
    const tw_type *cell = tw_find_type(world, "Cell"), *mark = tw_find_type(world, "Mark");
    if (how == 0) {
        assert_ok(tw_despawn(world, 3));
    } else if (how == 1) {
        assert_ok(tw_clone(world, 3, NULL, NULL, 0));
    } else if (how == 2) {
        assert_ok(tw_spawn_values(world, NULL, &(tw_value){.type = cell}, 1));
    } else if (how == 3) {
        *(int32_t *)tw_get_mut_key(world, 5, cell->key) = 2;
    } else { /* all are there, and the last is last, but the others have changed places */
        for (int i = 0; i < 4; i++) {
            tw_entity entity = i % 2 ? 12 : 3;
            assert_ok(i < 2 ? tw_add_values(world, entity, &(tw_value){.type = mark}, 1)
                            : tw_remove_key(world, entity, mark->key));
        }
    }
}

TEST(cells_that_c_has_disturbed_fail_clearly) {
    static const char *const users[] = {"processors: {name: p, do: scent = sum(scent within 1)}",
                                        "processors: {name: p, do: ant.found = here.sugar}"};
    for (int i = 0; i < 10; i++) {
        assert_ok(start_with(users[i % 2]));
        assert_ok(tw_step(world));
        disturb(i / 2);
        assert_fails(tw_step(world), TW_INVALID, "the grid's layers cannot be used");
    }
    for (int i = 0; i < 2; i++) {
        assert_ok(start_with(users[i]));
        *(int64_t *)tw_resource_mut_key(world, tw_find_type(world, "Params")->key) = 6;
        assert_fails(tw_step(world), TW_INVALID, "cannot become 6 by 3");
    }
}

TEST(a_filter_has_stencils_unless_it_follows_a_sparse_set) {
    assert_ok(start_with("sparse: [Mark]"));
    tw_expr *filter;
    assert_ok(
        tw_model_compile(world, "Cell and max(sugar within 1) == 11", TW_EXPR_FILTER, &filter));
    assert_ok(tw_expr_select(filter, world, NULL, fresh()));
    assert_int_equal(output.size, sizeof(tw_entity));
    assert_int_equal(*(tw_entity *)output.data, 1);
    tw_query marked = {0};
    assert_ok(tw_query_add(&marked, tw_find_type(world, "Mark"), TW_ALL, TW_FILTER));
    assert_fails(tw_expr_select(filter, world, &marked, fresh()), TW_UNSUPPORTED, "sparse");
    tw_expr_destroy(&filter);
}

TEST(any_allocation_may_fail) {
    const char *file =
        json("{'grid': {'width': 2, 'height': 2}, 'layers': {'a': {'type': 'u8', 'file': 'f'},"
             "'b': {'type': 'f64', 'fill': 'mean(a within 1) + count(a == 2 within 1) + "
             "cell_at(cell.x + 1, cell.y).a'},"
             "'c': {'type': 'f64', 'fill': 'here.b'}}, 'files': {'f': '1 2\\n3 6'}}");
    tw_status status = TW_NO_MEMORY;
    for (size_t nth = 1; status != TW_OK; nth++) {
        counter allocations = {.refused = nth};
        tw_world *made = NULL;
        status = tw_create(&(tw_world_options){.allocator = counting(&allocations)}, &made);
        if (status == TW_OK) {
            status = tw_start_model_file(made, library, file, strlen(file), NULL);
        }
        assert_true(status == TW_OK || status == TW_NO_MEMORY);
        if (status == TW_OK) { /* the world can do without some of its caches */
            allocations.refused = 0;
            status = allocations.calls < nth ? TW_OK : TW_NO_MEMORY;
            assert_float_equal(metric(made, "sum(c)"), 12 + 3 + 8, 1e-6);
        }
        tw_destroy(&made);
        assert_int_equal(allocations.bytes, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(layers_are_filled_in_order_after_files),
        WITH_WORLD(each_fill_has_its_own_draws),
        WITH_WORLD(cells_are_not_agents),
        WITH_WORLD(a_filter_has_stencils_unless_it_follows_a_sparse_set),
        WITH_WORLD(any_allocation_may_fail),
        WITH_WORLD(a_filter_gives_cells_and_links_only_if_they_are_asked_for),
        WITH_WORLD(a_rule_cannot_unmake_a_cell_through_its_handle),
        WITH_WORLD(agents_read_the_cells_around_them),
        WITH_WORLD(turns_see_what_earlier_ones_wrote),
        WITH_WORLD(rules_on_cells_may_take_turns_spawn_and_count),
        WITH_WORLD(a_fork_and_a_saved_world_have_the_same_future),
        WITH_WORLD(wrong_declarations_are_refused),
        WITH_WORLD(wrong_rules_are_refused),
        WITH_WORLD(commands_and_imports_change_only_values),
        WITH_WORLD(cells_that_c_has_disturbed_fail_clearly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
