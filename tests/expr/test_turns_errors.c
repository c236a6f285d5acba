/* Wrong text, limits and failures of rules that the machine runs. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "ecs/validate.h"
#include "expr/machine/machine.h"
#include "fixture.h"

static tw_world *people(const tw_world_options *options, const char *count) {
    tw_world *world = new_world(options);
    spawn(world, count, "person.age = index; result.i = 0");
    return world;
}

TEST(wrong_statements) {
    static const struct {
        const char *text, *words;
    } mistakes[] = {
        {"break", "\"break\" belongs in a loop"},
        {"while 1 {}", "expected true or false"},
        {"while true result.i = 1", "expected \"{\""},
        {"while true {", "expected \"}\", but the text ends"},
        {"for i range(3) {}", "expected \"in\""},
        {"for in in range(3) {}", "expected a name"},
        {"for n in range(3) {}", "the name \"n\" is in use"},
        {"for i in 3 {}", "a loop goes over range(...)"},
        {"for i in range() {}", "write range(end), range(start, end) or"},
        {"for i in range(1, 2, 3, 4) {}", "write range(end)"},
        {"for i in range(1, 2, 0) {}", "a step of 0"},
        {"for i in range(dt) {}", "use round()"},
        {"for i in range(3) {}; result.i = i", "unknown name \"i\""},
        {"for i in range(3) { result.i = count(person.age > i) }", "computed once for all"},
        {"for i in range(3) { result.e = argmin(random()) }", "the same on each pass"},
        {"for e in each(Person, Frozen) {}", "a loop takes one condition"},
        {"for e in each(Person else none) {}", "takes no \"else\""},
        {"for e in each(Person) { result.f = dx }", "belongs in an aggregate with \"within\""},
        {"result.e = pick(person.age)", "expected true or false"},
        {"result.e = pick(Person, Frozen)", "write pick("},
        {"result.e = pick(Person else 1.5)", "expected an entity"},
        {"result.e = pick(Person weighted mode)", "expected a number"},
        {"result.e = pick(Person for 1)", "it needs \"by\""},
        {"result.e = pick(Frozen and not Frozen)", "both required and excluded"},
        {"result.i = count(Person weighted 1)", "only pick() takes \"weighted\""},
        {"result.i = abs(1 weighted 2)", "only an aggregate takes \"weighted\""},
        {"dt = 1", "parameters can only be read"},
        {"person.partner.person.friends[0] = self", "lists can only be read"},
        {"person.marks = 1", "marks holds many values"},
        {"brake", "did you mean \"break\""},
        {"move 1", "expected \"to\" or \"by\""},
    };
    tw_world *world = new_world(NULL);
    for (size_t i = 0; i < TWI_LENGTH(mistakes); i++) {
        assert_fails(take_turns(world, "random", mistakes[i].text), TW_INVALID, mistakes[i].words);
    }
    assert_fails(take_turns(world, "mode", ""), TW_INVALID,
                 "order, line 1, column 1: expected a number");
    assert_string_equal(twi_last_error()->path, "/order");
    assert_fails(apply(world, "weather.rain = 1"), TW_INVALID, "add \"order\"");
    assert_fails(apply(world, "let e = pick(); e.result.i = 1"), TW_INVALID, "add \"order\"");
    assert_fails(tw_expr_spawn(world, &(tw_expr_rule){.name = "s", .order = "random"}, NULL, NULL),
                 TW_INVALID, "cannot have an order");
    tw_destroy(&world);
}

TEST(a_block_spans_statements_and_an_error_names_its_own) {
    const char *texts[] = {"for i in range(3) {", "",  "if i == 1 {",
                           "result.i += 1",       "}", "else { result.i += 10 } }"};
    tw_expr_rule rule = {
        .name = "spans", .statements = texts, .statement_count = TWI_LENGTH(texts)};
    tw_world *world = people(NULL, "1");
    assert_ok(tw_expr_add_processor(world, &rule, 0));
    assert_ok(tw_step(world));
    assert_holds(world, "sum(result.i) == 21");
    texts[3] = "result.i += 1\n  result.j = 1";
    assert_fails(tw_expr_add_processor(world, &rule, 0), TW_INVALID,
                 "statement 4, line 2, column 10");
    assert_string_equal(twi_last_error()->path, "/do/3");
    assert_int_equal(twi_last_error()->line, 2);
    assert_int_equal(twi_last_error()->column, 10);
    texts[3] = "result.i +=";
    assert_fails(tw_expr_add_processor(world, &rule, 0), TW_INVALID,
                 "statement 4, line 1, column 12: expected a value");
    tw_destroy(&world);
}

TEST(new_words_are_still_names) {
    tw_world *world = people(NULL, "2");
    assert_ok(apply(
        world,
        "let move = 1; let while = 2; let break = 3; let link = 4; let at = true; let via = 5\n"
        "let pick = 6; let weighted = 7; let continue = 8; let each = 9; let range = 10\n"
        "move += 1; while *= 2; break = link; link = 0; continue -= 8\n"
        "result.i = move + while + break + link + continue + int(at) + min(via, weighted) + "
        "abs(pick + each + range)"));
    assert_holds(world, "all(result.i == 2 + 4 + 4 + 1 + 5 + 25)");
    tw_destroy(&world);
}

TEST(a_loop_makes_a_local_a_float_for_every_pass) {
    tw_world *world = people(NULL, "1");
    assert_ok(apply(
        world, "let a = 1; let b = 0; for i in range(3) { b = b + a; a = a / 2 }; result.f = b\n"
               "let c = 2; c += 1; result.i = c; if result.i > 5 then c = 0.5; result.f += c"));
    assert_holds(world, "sum(result.f) == 4.75 and sum(result.i) == 3");
    assert_fails(
        apply(world,
              "let a = 0; let b = 0; let c = 0; let d = 0; let e = 0; let f = 0; let g = 0; let h "
              "= 0; let i = 0\n"
              "while false { i = h; h = g; g = f; f = e; e = d; d = c; c = b; b = a; a = 0.5 }"),
        TW_INVALID, "make it one from the start");
    tw_destroy(&world);
}

TEST(an_endless_loop_fails_the_tick_which_changes_nothing) {
    tw_world *world = people(NULL, "3");
    assert_ok(add_rule(world, "first", NULL, "person.age += 1; add Frozen"));
    assert_ok(add_turns(world, "spin", "random", NULL,
                        "spawn Health; weather.rain = person.age\nwhile true {}"));
    uint64_t before = tw_hash(world);
    assert_fails(tw_step(world), TW_LIMIT,
                 "tick 0 failed: processor spin: statement 1, line 2: this loop is past the limit "
                 "of 10000000 passes for one entity: while true {}");
    assert_int_equal(tw_hash(world), before);
    tw_destroy(&world);
}

TEST(the_work_in_a_loop_counts_towards_its_limit) {
    tw_world *world = people(NULL, "3");
    tw_expr *expr;
    assert_ok(tw_expr_compile(world, "pick()", TW_EXPR_SCALAR, NULL, &expr));
    twi_expr_context context = twi_context_of(world, "test");
    twi_machine machine;
    twi_open_machine(&machine, expr->program, &context, NULL);
    for (tw_entity agent = 1; agent <= 2; agent++) {
        assert_true(twi_begin_turn(&machine, agent));
        machine.loop_passes = 1;
        assert_true(twi_spend(&machine, 1 << 26));
        assert_int_equal(machine.loop_passes, 1);
    }
    assert_true(twi_spend(&machine, 5000));
    assert_int_equal(machine.loop_passes, TW_MAX_LOOP_PASSES);
    twi_refuse_loop(&machine, "while busy {");
    assert_fails(twi_close_machine(&machine), TW_LIMIT,
                 "67111936 steps for one entity: while busy {");
    tw_expr_destroy(&expr);
    tw_destroy(&world);
}

TEST(all_turns_share_a_budget) {
    tw_world *world = people(NULL, "3");
    tw_expr *expr;
    assert_ok(tw_expr_compile(world, "pick()", TW_EXPR_SCALAR, NULL, &expr));
    twi_expr_context context = twi_context_of(world, "test");
    twi_machine machine;
    twi_open_machine(&machine, expr->program, &context, NULL);
    assert_true(twi_spend(&machine, (1 << 28) + 3 * 4096));
    assert_false(twi_spend(&machine, 2000));
    assert_fails(twi_close_machine(&machine), TW_LIMIT, "past the limit of 268447744 steps");
    tw_expr_destroy(&expr);
    tw_destroy(&world);
}

TEST(loops_do_not_hide_the_size_of_a_rule) {
    enum { LOOPS = 100, STATEMENTS = 4000 };
    static char text[TW_MAX_EXPR_BYTES];
    size_t size = 0;
    for (int i = 0; i < LOOPS + STATEMENTS; i++) {
        size += (size_t)snprintf(text + size, sizeof text - size,
                                 i < LOOPS ? "for e%d in each() {" : "despawn;", i);
    }
    memset(text + size, '}', LOOPS);
    tw_world *world = new_world(NULL);
    assert_fails(take_turns(world, "random", text), TW_LIMIT, "131072 operations");
    tw_destroy(&world);
}

static bool is_third_call(void *calls) {
    return ++*(int *)calls >= 3;
}

TEST(a_loop_can_be_stopped) {
    tw_world *world = people(NULL, "3");
    assert_ok(add_turns(world, "spin", "random", NULL, "while true { result.i += 1 }"));
    uint64_t before = tw_hash(world);
    int calls = 0;
    tw_interrupt outer;
    tw_set_interrupt(&(tw_interrupt){is_third_call, &calls}, &outer);
    tw_status status = tw_step(world);
    tw_set_interrupt(&outer, NULL);
    assert_fails(status, TW_STOPPED, "changed nothing");
    assert_int_equal(tw_hash(world), before);
    tw_destroy(&world);
}

static void *allocate_until_spent(void *user, size_t size, size_t align) {
    size_t *left = user;
    if (*left == 0) {
        return NULL;
    }
    --*left;
    align = twi_max(align, sizeof(void *));
    return twi_alloc_aligned(NULL, size, align);
}

static void release(void *user TW_I_UNUSED, void *memory, size_t size TW_I_UNUSED) {
    twi_free(NULL, memory, size);
}

/* Gives the hash that a tick ends in. Whatever allocation is refused, the world stays as it was. */
static uint64_t step_with_budget(size_t budget, tw_status *status) {
    size_t left = SIZE_MAX;
    tw_world *world =
        people(&(tw_world_options){.allocator = {allocate_until_spent, release, &left}}, "40");
    left = budget;
    *status = add_turns(
        world, "turns", "-person.age", NULL,
        "let e = pick(Person by person.age % 3 weighted result.i + 1); e.result.i += max(result.i) "
        "+ 1\n"
        "e.person.name = 'long enough to need memory'; weather.rain += 1; send mode\n"
        "for other in shuffled(person.age == self.person.age + 1) { add Frozen to other }\n"
        "if person.age % 4 == 0 then spawn Person(age = 99), Result else if person.age % 7 == 0 "
        "then despawn e");
    if (*status == TW_OK) {
        *status = add_rule(world, "at_once", NULL, "result.e = pick(Person); add Health");
    }
    uint64_t before = tw_hash(world);
    if (*status == TW_OK) {
        *status = tw_step(world);
    }
    left = SIZE_MAX;
    uint64_t after = tw_hash(world);
    assert_true(*status == TW_OK || (*status == TW_NO_MEMORY && after == before));
    assert_ok(twi_validate(world));
    tw_destroy(&world);
    return after;
}

TEST(any_allocation_may_fail) {
    tw_status status;
    uint64_t wanted = step_with_budget(SIZE_MAX, &status), got = 0;
    assert_ok(status);
    status = TW_NO_MEMORY;
    for (size_t budget = 0; status != TW_OK; budget++) {
        got = step_with_budget(budget, &status);
    }
    assert_int_equal(got, wanted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_statements),
        cmocka_unit_test(a_block_spans_statements_and_an_error_names_its_own),
        cmocka_unit_test(new_words_are_still_names),
        cmocka_unit_test(a_loop_makes_a_local_a_float_for_every_pass),
        cmocka_unit_test(an_endless_loop_fails_the_tick_which_changes_nothing),
        cmocka_unit_test(the_work_in_a_loop_counts_towards_its_limit),
        cmocka_unit_test(all_turns_share_a_budget),
        cmocka_unit_test(loops_do_not_hide_the_size_of_a_rule),
        cmocka_unit_test(a_loop_can_be_stopped),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
