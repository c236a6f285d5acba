/* An input is text, tried as a metric, a condition, a filter, a processor's source, a processor
 * with and without an order, and a spawn rule. Text after a line of "---" is the rule's `where` and
 * the count to spawn. */
#include <stdlib.h>

#include "expr/fixture.h"
#include "fuzz/fuzz.h"

TW_STABLE_COMPONENT(Sizes, (bool, b), (int8_t, i8), (int16_t, i16), (uint16_t, u16),
                    (uint32_t, u32), (uint64_t, u64), (float, f32));

static ration memory;
static tw_world *base;
static const tw_expr_space torus = {
    .x = "position.x", .y = "position.y", .width = "10", .height = "radius * 4"};

static const tw_expr_space grid = {.x = "sizes.i8",
                                   .y = "sizes.u16",
                                   .width = "n + 1",
                                   .height = "3",
                                   .declarations = "grid von_neumann\nwrap x\ncapacity 6"};

void fuzz_set_up(void) {
    memory.limit = 8 << 20; /* a spawn rule may rightly ask for millions */
    base = new_world(&(tw_world_options){.allocator = rationed(&memory)});
    assert_ok(tw_define(base, TW_TYPE(Sizes), NULL));
    spawn(base, "6",
          "position.x = index; position.y = index % 2; velocity.vx = 1; health.current = index;"
          "person.household = index // 2; person.partner = entity(index); result.f = 0.5; "
          "sizes.u64 = index;"
          "if index % 3 == 0 then add Infected(days = 2), Frozen");
    spawn(base, "1", "position.x = 1e300; position.y = -4");
}

static void try_expression(const char *text, tw_expr_use use, const tw_expr_space *space) {
    tw_expr *expr;
    if (tw_expr_compile(base, text, use, space, &expr) != TW_OK) {
        return;
    }
    tw_bytes chosen = {0};
    tw_expr_value value;
    if (use != TW_EXPR_FILTER && tw_expr_evaluate(expr, base, &value) == TW_OK) {
        assert_int_equal(value.kind, tw_expr_kind(expr));
    } else if (use == TW_EXPR_FILTER && tw_expr_select(expr, base, NULL, &chosen) == TW_OK) {
        assert_true(chosen.size <= tw_entity_count(base) * sizeof(tw_entity));
    }
    tw_bytes_free(&chosen);
    tw_expr_destroy(&expr);
}

/* Loops may rightly take seconds to reach their limits, so they are stopped long before. */
static bool has_run_long(void *checks) {
    return ++*(int *)checks > 50;
}

static tw_status spawn_briefly(tw_world *world, const tw_expr_rule *rule, const char *count) {
    int checks = 0;
    tw_set_interrupt(&(tw_interrupt){has_run_long, &checks}, NULL);
    tw_status status = tw_expr_spawn(world, rule, count, NULL);
    tw_set_interrupt(NULL, NULL);
    return status;
}

static bool runs_briefly(const tw_world *world) {
    tw_world *fork;
    tw_status status = tw_fork(world, NULL, &fork);
    if (status == TW_OK) {
        int checks = 0;
        tw_set_interrupt(&(tw_interrupt){has_run_long, &checks}, NULL);
        status = tw_run(fork, 2);
        tw_set_interrupt(NULL, NULL);
        tw_destroy(&fork);
    }
    return status != TW_STOPPED && status != TW_NO_MEMORY;
}

static void try_rule(const char *text, const char *extra, const tw_expr_space *space) {
    tw_expr_rule rule = {
        .name = "rule", .statements = &text, .statement_count = 1, .space = *space};
    tw_world *world;
    assert_ok(tw_fork(base, NULL, &world));
    if (spawn_briefly(world, &rule, extra) != TW_OK) {
        assert_int_equal(tw_hash(world), tw_hash(base));
    }
    assert_ok(twi_validate(world));
    rule.where = extra;
    const char *orders[] = {NULL, strlen(text) % 4 < 2 ? "random" : "-position.x"};
    for (size_t i = 0; i < 2; i++) {
        assert_ok(tw_restore(world, base));
        rule.order = orders[i];
        if (tw_expr_add_processor(world, &rule, 0) != TW_OK) {
            assert_int_equal(tw_hash(world), tw_hash(base));
        } else if (runs_briefly(world)) {
            check_same_future(world, &(tw_host){.bind = tw_expr_bind});
        }
    }
    tw_destroy(&world);
}

static void try_source(const char *source) {
    tw_bytes storage = {0};
    tw_expr_rule rule;
    tw_processor processor;
    if (tw_expr_read_source("rule", source, &storage, &rule) == TW_OK &&
        tw_expr_compile_processor(base, &rule, &processor) == TW_OK) {
        processor.release(processor.user);
    }
    tw_bytes_free(&storage);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *rest = text_copy(data, size);
    char *text = next_part(&rest, "\n---\n");
    bool has_cells = strstr(text, "cell") || strstr(text, "here");
    const tw_expr_space *space = has_cells ? &grid : size % 2 ? &torus : &plane;
    try_expression(text, TW_EXPR_SCALAR, space);
    try_expression(text, TW_EXPR_CONDITION, space);
    try_expression(text, TW_EXPR_FILTER, space);
    try_source(text);
    try_rule(text, rest, space);
    free(text);
    return 0;
}
