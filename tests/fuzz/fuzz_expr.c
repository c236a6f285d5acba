/* An input is text, tried as a metric, a condition, a filter, a processor's source, a processor
 * with and without an order, and a spawn rule. Text after a line of "---" is the rule's `where` and
 * the count to spawn. */
#include <stdlib.h>

#include "expr/cells/layers.h"
#include "expr/fixture.h"
#include "fuzz/fuzz.h"
#include "tickwood/link.h"

TW_STABLE_COMPONENT(Sizes, (bool, b), (int8_t, i8), (int16_t, i16), (uint16_t, u16),
                    (uint32_t, u32), (uint64_t, u64), (float, f32));

TW_SPARSE_COMPONENT(Asleep, (int32_t, depth));
TW_COMPONENT(Tie, (double, weight, 1));
TW_TAG(Follows);
TW_COMPONENT(heat, (double, value));
TW_COMPONENT(tree, (uint8_t, value));
TW_ENUM(Side, red, blue);
TW_COMPONENT(Stop, (float, x), (enum, Side, side), (chars, name, 6, "dock"));
TW_COMPONENT(Ship, (struct, Stop, at), (structs, Stop, route, 3), (enums, Side, allies, 2));

static ration memory;
static tw_world *plain, *layered; /* the second has cells and links too */
static const tw_world *base;      /* the one for this input */
static const tw_expr_space torus = {
    .x = "position.x", .y = "position.y", .width = "10", .height = "radius * 4"};

static const tw_expr_space grid = {
    .x = "sizes.i8",
    .y = "sizes.u16",
    .width = "n + 1",
    .height = "3",
    .declarations = "grid von_neumann\nwrap x\ncapacity 6\nnetwork Tie\nnetwork Follows directed"};

static void add_cells_and_links(tw_world *world) {
    const double heats[12] = {1, -2, 0.5};
    const uint8_t trees[12] = {0, 1, 2, 255, 1};
    tw_value layers[] = {TW_VALUE(heat, (const heat *)heats), TW_VALUE(tree, (const tree *)trees)};
    for (size_t i = 0; i < TWI_LENGTH(layers); i++) {
        assert_ok(tw_define(world, layers[i].type, &layers[i].type));
    }
    assert_ok(twi_create_cells(world, (int64_t[]){4, 3}, layers, TWI_LENGTH(layers)));
    for (tw_entity entity = 1; entity < 6; entity++) {
        assert_ok(tw_spawn(world, NULL, TW_NEW(TwLink, entity, 6, false), TW_DEFAULT(Tie)));
        assert_ok(tw_spawn(world, NULL, TW_NEW(TwLink, entity, entity / 2 + 1, false),
                           TW_DEFAULT(Follows)));
    }
}

void fuzz_set_up(void) {
    memory.limit = 8 << 20; /* a spawn rule may rightly ask for millions */
    plain = new_world(&(tw_world_options){.allocator = rationed(&memory)});
    assert_ok(tw_define(plain, TW_TYPE(Sizes), NULL));
    assert_ok(tw_define(plain, TW_TYPE(Asleep), NULL));
    assert_ok(tw_define(plain, TW_TYPE(Ship), NULL));
    spawn(plain, "6",
          "position.x = index; position.y = index % 2; velocity.vx = 1; health.current = index;"
          "person.household = index // 2; person.partner = entity(index); result.f = 0.5; "
          "ship.at.x = index; sizes.u64 = index; sizes.i8 = index % 4; sizes.u16 = index % 2;"
          "if index % 3 == 0 then add Infected(days = 2), Frozen; if index > 3 then add Asleep");
    spawn(plain, "1", "position.x = 1e300; position.y = -4");
    assert_ok(tw_fork(plain, NULL, &layered));
    add_cells_and_links(layered);
}

static bool needs_cells_or_links(const char *text) {
    static const char *const words[] = {"ell",  "here.", " here", "(here", " at ",
                                        "heat", "tree",  "Tie",   "tie",   "Follows"};
    bool found = false;
    for (size_t i = 0; i < TWI_LENGTH(words); i++) {
        found |= strstr(text, words[i]) != NULL;
    }
    return found;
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

static tw_status spawn_briefly(tw_world *world, const tw_expr_rule *rule, const char *count) {
    start_hurrying();
    tw_status status = tw_expr_spawn(world, rule, count, NULL);
    stop_hurrying();
    return status;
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
    base = needs_cells_or_links(text) ? layered : plain;
    const tw_expr_space *space = base == layered ? &grid : size % 2 ? &torus : &plane;
    try_expression(text, TW_EXPR_SCALAR, space);
    try_expression(text, TW_EXPR_CONDITION, space);
    try_expression(text, TW_EXPR_FILTER, space);
    try_source(text);
    try_rule(text, rest, space);
    free(text);
    return 0;
}
