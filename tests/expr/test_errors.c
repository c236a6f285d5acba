/* Wrong text, limits, noise and a lack of memory. */
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "fixture.h"

TEST(a_message_points_at_the_place) {
    tw_world *world = new_world(NULL);
    assert_fails(
        add_rule(world, "move", NULL, "let a = 1\n\tresult.i = len('\xc3\xa9') + velocty.vx"),
        TW_INVALID, "unknown name");
    assert_string_equal(tw_error(), "processor \"move\", statement 1, line 2, column 24: "
                                    "unknown name \"velocty\"; did you mean \"Velocity\"?\n"
                                    "   result.i = len('\xc3\xa9') + velocty.vx\n"
                                    "                         ^");
    assert_fails(
        add_rule(world, "move", "1 +", ""), TW_INVALID,
        "processor \"move\", where, line 1, column 4: expected a value, but the text ends");
    assert_int_equal(tw_list_processors(world, NULL, 0), 0);
    tw_destroy(&world);
}

typedef struct mistake {
    const char *text, *words;
} mistake;

TEST(wrong_expressions) {
    static const mistake mistakes[] = {
        {"", "expected a value, but the text ends"},
        {"(1", "expected \")\""},
        {"1 2", "not a number"},
        {"1 'a'", "not text"},
        {"n = 3", "write == to compare"},
        {"2 ^ 3", "write **"},
        {"true & true", "write \"and\""},
        {"true | true", "write \"or\""},
        {"mode == \xe2\x80\x9c", "use plain quotes"},
        {"'\xff'", "column 2: this is not UTF-8"},
        {"'abc", "no closing quote"},
        {"'\\q'", "unknown escape"},
        {"2dt", "is an operator missing"},
        {"9223372036854775808", "does not fit"},
        {"1e999", "too large"},
        {"1 < n < 5", "join two comparisons"},
        {"if true then 1", "expected \"else\""},
        {"n not 1", "expected \"in\""},
        {"then", "expected a value"},
        {"person.", "expected a name"},
        {"radus", "did you mean \"radius\""},
        {"age > 1", "did you mean \"person.age\""},
        {"qqqqqqqq", "unknown name \"qqqqqqqq\"\n"},
        {"person.agee", "Person has no field \"agee\"; did you mean \"age\""},
        {"persn__age", "unknown component \"persn\"; did you mean \"Person\""},
        {"frozen.x", "Frozen has no field"},
        {"sqr(2)", "unknown function \"sqr\"; did you mean \"sqrt\""},
        {"avg(person.age)", "did you mean \"mean\""},
        {"sqrt(1, 2)", "write sqrt(x)"},
        {"random(1)", "write random() or random(low, high)"},
        {"has(1)", "write has(Component)"},
        {"abs(1 where true)", "only an aggregate takes \"where\""},
        {"n", "expected true or false, but this is an integer; compare"},
        {"1 + true", "column 5: expected a number, but this is true or false; int()"},
        {"mode < 'z'", "column 1: expected a number, but this is text"},
        {"mode == 1", "one side is text and the other is an integer"},
        {"alive(3)", "use none or entity()"},
        {"person.age.x", "before the dot is an integer"},
        {"person.marks", "pick one, as in marks[0]"},
        {"person.marks[3]", "numbered 0 to 2"},
        {"person.marks[0.5]", "expected an integer"},
        {"person.age[0]", "only arrays and lists have items"},
        {"Weather", "Weather is a resource"},
        {"distance", "belongs in an aggregate with \"within\""},
        {"message.sender", "such as count(inbox)"},
        {"index", "only a spawn rule has an index"},
        {"count(Person, Health)", "takes one value"},
        {"sum()", "needs a value"},
        {"sum(person.name)", "expected a number, but this is text"},
        {"count(within 1 within 2)", "\"within\" is given twice"},
        {"count(within 1 by person.age)", "not both"},
        {"count(for 1)", "needs \"by\""},
        {"count(else 1)", "takes no \"else\""},
        {"count(by position.x)", "a float cannot name a group"},
        {"count(by person.name for 1)", "one side is text"},
        {"nearest(Person)", "needs \"within\""},
        {"count(person.age > self.person.age)", "\"self\" cannot be used here"},
        {"count(inbox within 1)", "have no place"},
        {"count(inbox where Person)", "a message is not an entity"},
        {"count(message.contnt == '')", "did you mean \"content\""},
        {"not Person and person.age > 1", "Person is both required and excluded"},
    };
    tw_world *world = new_world(NULL);
    for (size_t i = 0; i < TWI_LENGTH(mistakes); i++) {
        assert_fails(compile(world, mistakes[i].text, TW_EXPR_FILTER), TW_INVALID,
                     mistakes[i].words);
    }
    assert_fails(compile(world, "position.x", TW_EXPR_SCALAR), TW_INVALID, "such as mean()");
    assert_fails(compile(world, "count(within 1)", TW_EXPR_SCALAR), TW_INVALID, "such as mean()");
    assert_fails(compile(world, "mode", TW_EXPR_SCALAR), TW_INVALID, "this is text");
    assert_fails(compile(world, "count()", TW_EXPR_CONDITION), TW_INVALID,
                 "expected true or false");
    tw_destroy(&world);
}

TEST(wrong_statements) {
    static const mistake mistakes[] = {
        {"despwan", "unknown statement \"despwan\"; did you mean \"despawn\""},
        {"3", "expected a statement"},
        {"position.x == 1", "expected \"=\" or another assignment"},
        {"position.x = 1 position.y = 2", "expected the end of the statement"},
        {"if true despawn", "expected \"then\""},
        {"if true { despawn", "expected \"}\""},
        {"health.current -= dt", "use round(), floor() or //"},
        {"dt = 1", "parameters can only be read"},
        {"weather.rain = 1", "a resource can only be read"},
        {"tick = 1", "only a field or a local"},
        {"totl = 1", "unknown name \"totl\""},
        {"person.partner.person.age = 1", "another entity's field can only be read"},
        {"person.friends[0] = none", "lists can only be read"},
        {"person.marks = 1", "holds many values"},
        {"let dt = 1", "the name \"dt\" is in use"},
        {"let a = 1; let a = 2", "is in use"},
        {"let else = 1", "expected a name"},
        {"let a = 1; a = 'x'", "expected an integer, but this is text"},
        {"if true { let inner = 1 }; result.i = inner", "unknown name \"inner\""},
        {"let a = person.age; result.i = count(person.age > a)", "\"a\" cannot be used here"},
        {"add Frozn", "did you mean \"Frozen\""},
        {"add Frozen, frozen", "Frozen is given twice"},
        {"add Health(current = 1, current = 2)", "given twice"},
        {"add Health(curent = 1)", "did you mean \"current\""},
        {"add Person(marks = 1)", "cannot be given here"},
        {"spawn", "expected a component"},
        {"despawn 3", "expected an entity"},
        {"send 3", "expected text"},
    };
    tw_world *world = new_world(NULL);
    for (size_t i = 0; i < TWI_LENGTH(mistakes); i++) {
        assert_fails(apply(world, mistakes[i].text), TW_INVALID, mistakes[i].words);
    }
    tw_destroy(&world);
}

TEST(wrong_spaces_and_arguments) {
    static const struct {
        tw_expr_space space;
        const char *words;
    } spaces[] = {
        {{0}, "needs the model to declare its space"},
        {{.x = "0"}, "both x and y"},
        {{.x = "0", .y = "position.z"}, "space y, line 1, column 10"},
        {{.x = "count(within 1)", .y = "0"}, "cannot depend on an aggregate"},
        {{.x = "0", .y = "0", .width = "position.x"}, "the same for all entities"},
    };
    tw_world *world = new_world(NULL);
    tw_expr *expr;
    for (size_t i = 0; i < TWI_LENGTH(spaces); i++) {
        assert_fails(
            tw_expr_compile(world, "any(within 1)", TW_EXPR_FILTER, &spaces[i].space, &expr),
            TW_INVALID, spaces[i].words);
        assert_null(expr);
    }
    tw_expr_rule rule = {.name = "a", .with = (const char *[]){"Helth"}, .with_count = 1};
    assert_fails(tw_expr_add_processor(world, &rule, 0), TW_INVALID, "did you mean \"Health\"");
    rule.statement_count = 1;
    assert_fails(tw_expr_add_processor(world, &rule, 0), TW_INVALID, "NULL");
    assert_fails(tw_expr_add_processor(world, &(tw_expr_rule){0}, 0), TW_INVALID, "a name");
    assert_fails(tw_expr_compile(world, NULL, TW_EXPR_SCALAR, NULL, &expr), TW_INVALID, "a text");

    assert_ok(tw_expr_compile(world, "1", TW_EXPR_SCALAR, NULL, &expr));
    assert_fails(tw_expr_holds(expr, world, &(bool){0}), TW_INVALID, "a condition");
    assert_fails(tw_expr_select(expr, world, NULL, &(tw_bytes){0}), TW_INVALID, "a filter");
    tw_expr_destroy(&expr);
    tw_destroy(&world);
}

/* `before` and `after` are each repeated, and may print the number of the repeat. */
static const char *repeat(tw_bytes *text, const char *before, const char *middle, const char *after,
                          int times) {
    twi_writer writer = {.bytes = text};
    text->size = 0;
    for (int i = 0; i < times; i++) {
        twi_print(&writer, before, i, i);
    }
    twi_print(&writer, "%s", middle);
    for (int i = 0; i < times; i++) {
        twi_print(&writer, after, i);
    }
    assert_ok(writer.status);
    return (const char *)text->data;
}

TEST(limits) {
    static const char *const nests[][3] = {{"(", "1", ")"},      {"-", "1", ""},
                                           {"not ", "true", ""}, {"abs(", "1", ")"},
                                           {"1**", "1", ""},     {"true ? 1 : ", "1", ""},
                                           {"sum(", "1", ")"},   {"if true then 1 else ", "1", ""}};
    tw_world *world = new_world(NULL);
    tw_bytes text = {0};
    for (size_t i = 0; i < TWI_LENGTH(nests); i++) {
        const char *const *nest = nests[i];
        assert_ok(compile(world, repeat(&text, nest[0], nest[1], nest[2], 128), TW_EXPR_SCALAR));
        assert_fails(compile(world, repeat(&text, nest[0], nest[1], nest[2], 129), TW_EXPR_SCALAR),
                     TW_LIMIT, "128 levels of nesting");
    }
    assert_fails(apply(world, repeat(&text, "if true then ", "despawn", "", 4000)), TW_LIMIT,
                 "128");
    assert_fails(compile(world, repeat(&text, "", "self", ".a[0]", 9000), TW_EXPR_FILTER), TW_LIMIT,
                 "128");

    assert_int_equal(evaluate(world, repeat(&text, "1+", "10", "", 32767)).integer, 32777);
    assert_fails(compile(world, repeat(&text, "1+", "100", "", 32767), TW_EXPR_SCALAR), TW_LIMIT,
                 "65536 bytes");
    assert_fails(compile(world, repeat(&text, "1+", "oops", "+1", 900), TW_EXPR_SCALAR), TW_INVALID,
                 "column 1801: unknown name \"oops\"\n  ...1+1+");
    assert_ok(compile(world, repeat(&text, "", "0.", "1", 399), TW_EXPR_SCALAR));
    assert_fails(compile(world, repeat(&text, "", "0.", "1", 400), TW_EXPR_SCALAR), TW_LIMIT,
                 "400 digits");
    assert_ok(compile(world, repeat(&text, "count()+", "0", "", 256), TW_EXPR_SCALAR));
    assert_fails(compile(world, repeat(&text, "count()+", "0", "", 257), TW_EXPR_SCALAR), TW_LIMIT,
                 "256 aggregates");

    for (int i = 0; i < 33; i++) {
        char name[16];
        snprintf(name, sizeof name, "T%d", i);
        assert_ok(tw_define(world, &(tw_type){.name = name}, NULL));
    }
    assert_ok(compile(world, repeat(&text, "T%d and ", "true", "", 32), TW_EXPR_FILTER));
    assert_fails(compile(world, repeat(&text, "T%d and ", "true", "", 33), TW_EXPR_FILTER),
                 TW_LIMIT, "32 components");
    assert_fails(apply(world, repeat(&text, "", "add Frozen", ", T%d", 32)), TW_LIMIT,
                 "32 components");

    /* So many values at once that the registers do not fit on the stack. */
    spawn(world, "100", "result.i = index");
    assert_ok(
        apply(world, repeat(&text, "let a%d = result.i + %d;", "result.i = 0", " + a%d", 500)));
    assert_holds(world, "all(result.i == (entity_id - 1) * 500 + 499 * 250)");
    tw_bytes_free(&text);
    tw_destroy(&world);
}

TEST(a_crowd_is_refused) {
    tw_world *world = new_world(NULL);
    spawn(world, "65536", "position.x = 0; result.f = 0");
    assert_holds(world, "max(entity_id == 1 ? count(within 1) : 0) == 65535");
    spawn(world, "1", "position.x = 0; result.f = 0");
    assert_fails(apply(world, "result.f = count(within 1)"), TW_FAILED, "limit of 65536");
    assert_fails(apply(world, "result.f = sum(dx within 1)"), TW_FAILED, "limit of 65536");
    assert_holds(world,
                 "max(entity_id == 1 ? sum(1 where entity_id < 65537 within 1) : 0) == 65535");
    tw_destroy(&world);
}

TEST(work_that_grows_as_the_square_of_the_world_is_refused) {
    tw_world *world = new_world(NULL);
    spawn(world, "12500", "position.x = 0; result.f = 0");
    assert_fails(apply(world, "result.f = count(within 1)"), TW_FAILED,
                 "more than 147017728 neighbours in all");
    assert_ok(apply(world, "result.f = entity_id <= 500 ? count(within 1) : 0"));
    assert_holds(world, "max(result.f) == 12499");
    tw_destroy(&world);
}

static const char *const programs[][40] = {
    {"let", "a",        "=",      "count", "(", "Infected", "and", "chance", "(",   "dt",
     ")",   "within",   "radius", ")",     ";", "if",       "a",   ">",      "1",   "then",
     "add", "Infected", "(",      "days",  "=", "a",        ")",   "to",     "self"},
    {"person.marks", "[",   "n",      "%",  "2",           "]",   "+=",   "max",  "(", "person.age",
     "where",        "not", "Frozen", "by", "person.name", "for", "mode", "else", "0", ")"},
    {"position.x", "=", "sum", "(", "dx", "*", "self.position.y", "+", "len", "(", "person.friends",
     ")", "within", "1.5", ")", ";", "despawn", "person.partner"},
    {"if", "any",       "(", "inbox",  ")",    "or",   "tick", "in",   "(",     "0",
     ",",  "entity_id", ")", "{",      "send", "'hi'", "}",    "else", "spawn", "Person",
     "(",  "name",      "=", "choice", "(",    "'a'",  ")",    ")"},
};

static const char *any_word(tw_rng *rng) {
    const char *word = NULL;
    while (!word) {
        word = programs[tw_random_below(rng, TWI_LENGTH(programs))][tw_random_below(rng, 40)];
    }
    return word;
}

TEST(noise_is_run_or_refused) {
    tw_world *world = new_world(NULL);
    spawn(world, "40", "position.x = random(); person.partner = entity(index)");
    tw_bytes text = {0};
    size_t accepted = 0;
    for (uint64_t seed = 0; seed < 20000; seed++) {
        tw_rng rng = tw_rng_for(3, seed);
        twi_writer writer = {.bytes = &text};
        text.size = 0;
        for (const char *const *word = programs[seed % TWI_LENGTH(programs)]; *word; word++) {
            uint32_t roll = tw_random_below(&rng, 60);
            twi_print(&writer, "%s %s ", roll < 3 ? any_word(&rng) : "",
                      roll % 58 < 2 ? "" : *word);
        }
        if (seed % 16 < 4) {
            text.data[tw_random_below(&rng, (uint32_t)text.size)] = (uint8_t)tw_random_bits(&rng);
        }
        tw_world *fork;
        assert_ok(tw_fork(world, NULL, &fork));
        tw_status status = add_rule(fork, "noise", NULL, (const char *)text.data);
        if (status != TW_OK) {
            assert_fails(status, TW_INVALID, " ^");
        }
        assert_ok(tw_run(fork, 2));
        accepted += status == TW_OK;
        tw_destroy(&fork);
    }
    assert_in_range(accepted, 1000, 10000);
    tw_bytes_free(&text);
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

TEST(any_allocation_may_fail) {
    const char *text = "result.i = sum(int(distance < 9) within 1) + count(by entity_id)\n"
                       "person.name = 'long enough to need memory'; add Person(name = mode)";
    tw_status status = TW_NO_MEMORY;
    for (size_t budget = 0; status != TW_OK; budget++) {
        size_t left = SIZE_MAX;
        tw_world *world =
            new_world(&(tw_world_options){.allocator = {allocate_until_spent, release, &left}});
        spawn(world, "200", "position.x = 0; result.i = 0; person.age = 0");
        left = budget;
        status = apply(world, text);
        left = SIZE_MAX;
        if (status == TW_OK) {
            assert_holds(world, "all(result.i == 200 and person.name == mode)");
        } else {
            assert_non_null(strstr(tw_error(), "memory"));
        }
        tw_destroy(&world);
    }
}

TEST(brackets_do_not_hide_the_length_of_a_path) {
    tw_world *world = new_world(NULL);
    tw_bytes steps = {0}, text = {0};
    const char *step = repeat(&steps, ".person.partner", ")", "", 30);
    assert_ok(compile(world, repeat(&text, "(", "none", step, 2), TW_EXPR_SCALAR));
    assert_fails(compile(world, repeat(&text, "(", "none", step, 60), TW_EXPR_SCALAR), TW_LIMIT,
                 "128 levels of nesting");
    tw_bytes_free(&steps);
    tw_bytes_free(&text);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_points_at_the_place),
        cmocka_unit_test(wrong_expressions),
        cmocka_unit_test(wrong_statements),
        cmocka_unit_test(wrong_spaces_and_arguments),
        cmocka_unit_test(limits),
        cmocka_unit_test(a_crowd_is_refused),
        cmocka_unit_test(work_that_grows_as_the_square_of_the_world_is_refused),
        cmocka_unit_test(noise_is_run_or_refused),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(brackets_do_not_hide_the_length_of_a_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
