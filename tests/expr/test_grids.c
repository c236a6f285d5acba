/* Agents on a grid and in a space. The brute force that searches are held to is written in the
 * language too, as loops over all agents or all coordinates. */
#include <stdio.h>

#include "space/counting.h"
#include "support/check.h"

TW_COMPONENT(Place, (int32_t, x), (int16_t, y));
TW_COMPONENT(Spot, (float, x), (double, y));
TW_COMPONENT(Mood, (uint8_t, state), (int64_t, got));
TW_TAG(Cop);
TW_COMPONENT(Params, (int64_t, w), (int64_t, h), (bool, wrap_x), (bool, wrap_y), (bool, diamond));
TW_COMPONENT(Tally, (int64_t, wrong), (int64_t, found), (array, int64_t, times, 64));

typedef struct scene {
    tw_world *world;
    tw_expr_space space;
    char declarations[128];
} scene;

/* `more` is further declarations. */
static void open_scene(scene *s, Params shape, const char *more, const tw_world_options *options) {
    snprintf(s->declarations, sizeof s->declarations, "grid %s\n%s%s%s",
             shape.diamond ? "von_neumann" : "moore", shape.wrap_x ? "wrap x\n" : "",
             shape.wrap_y ? "wrap y\n" : "", more);
    s->space = (tw_expr_space){"place.x", "place.y", "w", "h", s->declarations, {0}};
    assert_ok(tw_create(options, &s->world));
    const tw_type *types[] = {TW_TYPE(Place), TW_TYPE(Spot), TW_TYPE(Mood), TW_TYPE(Cop)};
    for (size_t i = 0; i < TWI_LENGTH(types); i++) {
        assert_ok(tw_define(s->world, types[i], NULL));
    }
    assert_ok(tw_set_resource(s->world, TW_VALUE(Params, &shape), TW_NEW(Tally, 0)));
}

static tw_status populate(const scene *s, const char *count, const char *text) {
    tw_expr_rule rule = {
        .name = "fill", .statements = &text, .statement_count = 1, .space = s->space};
    return tw_expr_spawn(s->world, &rule, count, NULL);
}

/* Runs the text as the only processor of so many ticks. `order` is NULL to act at once. */
static tw_status run(const scene *s, const char *order, int ticks, const char *text) {
    tw_expr_rule rule = {.name = "test",
                         .order = order,
                         .statements = &text,
                         .statement_count = 1,
                         .space = s->space};
    TW_TRY(tw_expr_add_processor(s->world, &rule, 0));
    tw_status status = TW_OK;
    for (; ticks > 0 && status == TW_OK; ticks--) {
        status = tw_step(s->world);
    }
    assert_ok(tw_remove_processor(s->world, "test"));
    return status;
}

static tw_status measure(const scene *s, const char *text, double *number) {
    tw_expr *expr;
    tw_expr_value value = {0};
    TW_TRY(tw_expr_compile(s->world, text, TW_EXPR_SCALAR, &s->space, &expr));
    tw_status status = tw_expr_evaluate(expr, s->world, &value);
    tw_expr_destroy(&expr);
    *number = value.number;
    return status;
}

static int64_t value_of(const scene *s, const char *text) {
    double number = 0;
    assert_ok(measure(s, text, &number));
    return (int64_t)number;
}

static Params shape_number(int number) {
    static const int64_t sizes[][2] = {{1, 1}, {2, 3}, {4, 4}, {9, 6}, {5, 30000}};
    const int64_t *size = sizes[number / 8];
    return (Params){size[0], size[1], number & 1, number & 2, number & 4};
}

/* Sets ax, ay and steps to the way from the agent to the coordinates px and py. */
#define WAY_TO_P                                                                                   \
    "let ax = px - place.x; let ay = py - place.y\n"                                               \
    "if wrap_x then ax = (ax + (w - 1) // 2) % w - (w - 1) // 2\n"                                 \
    "if wrap_y then ay = (ay + (h - 1) // 2) % h - (h - 1) // 2\n"                                 \
    "let steps = diamond ? abs(ax) + abs(ay) : max(abs(ax), abs(ay))\n"

TEST(searches_follow_every_kind_of_change_in_turns) {
    const char *text =
        "let other = pick(Mood); let roll = random_int(0, 9)\n"
        "if roll == 0 then other.mood.state = random_int(0, 2)\n"
        "if roll == 1 { other.place.x = random_int(0, w - 1); other.place.y = place.y }\n"
        "if roll == 2 and count(Mood) > 12 then despawn other\n"
        "if roll == 3 then spawn Mood(state = 1), Place(x = place.x, y = place.y)\n"
        "if roll == 4 then remove Place from other\n"
        "if roll == 5 then add Place(x = place.x), Cop to other\n"
        "if roll == 6 then remove Cop from other\n"
        "if roll == 7 then move by (random_int(-3, 3), random_int(-3, 3))\n"
        "if roll == 8 then move to random_cell(within 2)\n"
        "if roll == 9 then mood.state = 1\n"
        "let r = choice(0, 0, 1, 2, 3, 50)\n"
        "let active = 0; let cops = 0; let alike = 0; let ways = 0; let sharing = 0\n"
        "let picked = pick(mood.state == 1 within r); let saw_picked = false\n"
        "for o in each(Place) { if o != self {\n"
        "  let px = o.place.x; let py = o.place.y\n" WAY_TO_P "  if steps <= r {\n"
        "    active += int(o.mood.state == 1); cops += int(o.Cop); sharing += int(steps == 0)\n"
        "    alike += int(o.mood.state == mood.state); ways += ax * 10000 + ay * 100 + steps\n"
        "    if o == picked and o.mood.state == 1 then saw_picked = true\n"
        "} } }\n"
        "for o in each(Place within r) { ways -= dx * 10000 + dy * 100 + distance }\n"
        "tally.found += active + cops\n"
        "if active != count(mood.state == 1 within r) or (cops > 0) != any(Cop within r)\n"
        "  or alike != count(mood.state == self.mood.state within r) or ways != 0\n"
        "  or saw_picked != (active > 0) or sharing != count(Mood at here)\n"
        "  or here.empty != (sharing == 0) then tally.wrong += 1";
    for (int number = 0; number < 40; number++) {
        scene s;
        open_scene(&s, shape_number(number), "", &(tw_world_options){.seed = (uint64_t)number});
        assert_ok(populate(&s, "20", "move to (index % w, index % 7); mood.state = index % 3"));
        assert_ok(run(&s, "random", 5, text));
        assert_int_equal(value_of(&s, "tally.wrong"), 0);
        assert_true(value_of(&s, "tally.found") > 50);
        tw_destroy(&s.world);
    }
}

/* A loop that may break cannot run in batches, so each second loop takes one member at a time. */
#define TOTALS(body, source)                                                                       \
    "n = 0; t = 0.0; u = 1e9; for o in " source " { " body " }\n"                                  \
    "m = n; s = t; v = u; n = 0; t = 0.0; u = 1e9\n"                                               \
    "for o in " source " { if tick > 99 then break; " body " }\n"                                  \
    "tally.found += n; if n != m or t != s or u != v then tally.wrong += 1\n"

TEST(walks_in_batches_give_what_plain_walks_give) {
    const char *text =
        "let n = 0; let t = 0.0; let u = 0.0; let m = 0; let s = 0.0; let v = 0.0\n"
        "let r = choice(1, 2, 4, 50); let other = pick(Mood)\n"
        "if chance(0.2) then add Cop to other else if chance(0.2) then add Spot(x = 0.3, y = 2) to "
        "other\n" TOTALS("n += 1; t += dx / 7 + o.spot.x * o.spot.y; u = min(u, (o.mood.state + "
                         "1.5) ** (dy / 3))",
                         "each(Place within r)")
            TOTALS("n += int(o.Cop) + mood.state; t -= sin(dx + r)",
                   "each(mood.state != 1 and not Spot and distance > 1 within r)")
                TOTALS("n += o.place.y; t += t / 9 + dx", "each(Cop within r)") TOTALS(
                    "t += o.spot.x / 3; n += 1", "each(Spot and mood.state < self.mood.state)")
                    TOTALS(
                        "n += o.x + o.y; t += hypot(dx, dy)",
                        "cells(empty and distance > 0 within r)") "m = 0; for o in each(Cop within "
                                                                  "r) { if tick > 99 then break; m "
                                                                  "+= o.place.x * dy }\n"
                                                                  "if m != sum(place.x * dy where "
                                                                  "Cop within r) then tally.wrong "
                                                                  "+= 1\n"
                                                                  "if best_cell(cell.x % 3, cell.y "
                                                                  "* 99 + cell.x within r)\n"
                                                                  "  != best_cell(0, cell.x % 3, "
                                                                  "cell.y * 99 + cell.x within r) "
                                                                  "then tally.wrong += 1";
    for (int number = 0; number < 4; number++) {
        scene s;
        open_scene(&s, (Params){13, 11, number & 1, true, number & 2}, "",
                   &(tw_world_options){.seed = (uint64_t)number});
        assert_ok(populate(&s, "90", "move to random_cell(); mood.state = index % 3"));
        assert_ok(run(&s, "random", 2, text));
        assert_int_equal(value_of(&s, "tally.wrong"), 0);
        assert_true(value_of(&s, "tally.found") > 1000);
        tw_destroy(&s.world);
    }
}

/* So many are given their turns a few at a time, after a look ahead at them. */
TEST(each_of_a_crowd_has_one_turn) {
    scene s;
    open_scene(&s, (Params){200, 100, true, true, false}, "", NULL);
    assert_ok(populate(&s, "17001", "move to (index % w, index // w); mood.got = index"));
    assert_ok(run(&s, "random", 1,
                  "tally.found += mood.got + 1; mood.state += 1\n"
                  "if count(Mood within 1) > 8 then tally.wrong += 1\n"
                  "if mood.got % 100 == 0 then despawn"));
    assert_int_equal(value_of(&s, "tally.found"), 17001 * 17002 / 2);
    assert_int_equal(value_of(&s, "tally.wrong"), 0);
    assert_int_equal(value_of(&s, "count(mood.state == 1)"), 17001 - 171);
    tw_destroy(&s.world);
}

/* Where agents do not share cells, counts come from marks. Late in the run the keys are many. */
TEST(counts_by_key_follow_every_kind_of_change) {
    const char *text =
        "let other = pick(Place); let roll = random_int(0, 7); let c = random_cell(empty)\n"
        "if roll == 0 then other.mood.state = random_int(0, tick < 5 ? 2 : 30)\n"
        "if roll == 1 and c != none { other.place.x = c.x; other.place.y = c.y }\n"
        "if roll == 2 { despawn other; spawn Mood(state = 1), Place(x = here.x, y = here.y)\n"
        "  move to random_cell(empty) }\n"
        "if roll == 3 and tick == 4 then remove Mood from other\n"
        "if roll == 4 then add Cop to other\n"
        "if roll == 5 then move to random_cell(empty within 2)\n"
        "if roll == 6 then move to c\n"
        "let r = choice(1, 2, 3, 50); let wanted = random_int(0, 2)\n"
        "let moody = 0; let alike = 0; let cops = 0; let around = 0\n"
        "for o in each(Mood within r) {\n"
        "  moody += 1; alike += int(o.mood.state == mood.state)\n"
        "  cops += int(o.Cop and o.mood.state == wanted)\n"
        "}\n"
        "for d in cells(count(Mood within 1) != sum(1 where Mood within 1) within 1) { around += 1 "
        "}\n"
        "tally.found += alike + cops\n"
        "if alike != count(self.mood.state == mood.state within r) or around > 0\n"
        "  or cops != count(Cop where mood.state == wanted within r)\n"
        "  or mean(mood.state == self.mood.state within r else -1) != (moody > 0 ? alike / moody : "
        "-1)\n"
        "  then tally.wrong += 1";
    for (int number = 24; number < 32; number++) {
        scene s;
        open_scene(&s, shape_number(number), "", &(tw_world_options){.seed = (uint64_t)number});
        assert_ok(
            populate(&s, "25",
                     "move to random_cell(empty); mood.state = index % 3\n"
                     "tally.wrong += abs(count(Mood within 9) - sum(1 where Mood within 9))"));
        assert_ok(run(&s, "random", 12, text));
        assert_int_equal(value_of(&s, "tally.wrong"), 0);
        assert_int_equal(value_of(&s, "all(here.empty)"), 1);
        assert_true(value_of(&s, "tally.found") > 200);
        tw_destroy(&s.world);
    }
}

TEST(searches_among_cells_agree_with_brute_force) {
    const char *text =
        "let r = choice(0, 1, 1, 2, 3, 50); let cells_near = 0; let ways = 0\n"
        "let best = -1; let offered = 0; let drawn = random_cell(cell.x % 2 == 0 within r)\n"
        "for px in range(w) { for py in range(h) {\n" WAY_TO_P "  if steps <= r {\n"
        "    cells_near += 1; ways += (px * 7 + py) * (ax * 10000 + ay * 100 + steps)\n"
        "    if count(Place at cell_at(px, py)) < 2 {\n"
        "      best = max(best, (px + py) % 3 * 100 + 99 - steps)\n"
        "      if steps > 0 and px % 2 == 0 {\n"
        "        offered += 1; tally.found += int(drawn == cell_at(px, py))\n"
        "} } } } }\n"
        "tally.found -= int(offered > 0)\n"
        "let c = best_cell((cell.x + cell.y) % 3, -distance within r)\n"
        "for d in cells(within r) {\n"
        "  cells_near -= 1; ways -= (d.x * 7 + d.y) * (dx * 10000 + dy * 100 + distance)\n"
        "  if d == c then best -= (c.x + c.y) % 3 * 100 + 99 - distance\n"
        "}\n"
        "if cells_near != 0 or ways != 0 or best != 0 or (drawn == none) != (offered == 0)\n"
        "  then tally.wrong += 1\n"
        "move to drawn";
    for (int number = 0; number < 32; number++) {
        scene s;
        open_scene(&s, shape_number(number), "capacity 2", NULL);
        assert_ok(populate(&s, "w * h * 3 // 2", "move to random_cell()"));
        assert_ok(run(&s, "random", 2, text));
        assert_int_equal(value_of(&s, "tally.wrong"), 0);
        assert_int_equal(value_of(&s, "tally.found"), 0);
        tw_destroy(&s.world);
    }
}

TEST(draws_are_uniform_over_just_the_cells_on_offer) {
    /* The asker is at (0, 1) on 8 by 8, wrapped in x, and another agent fills (1, 1). */
    static const char *const cases[][2] = {
        {"random_cell()", "true"},
        {"random_cell(within 1)", "(x <= 1 or x == 7) and y <= 2"},
        {"random_cell(cell.y == 5)", "y == 5"},
        {"random_cell(cell.x == 3 and cell.y > 5 within 9)", "x == 3 and y > 5"},
        {"random_cell(dx < 0 within 1)", "x == 7 and y <= 2"},
        {"random_cell(any(Place within 1))", "x <= 2 and y <= 2"},
        {"random_cell(false else random_cell(cell.x == 1))", "x == 1"},
        {"best_cell(cell.x // 2, cell.y < 3)", "x >= 6 and y < 3"},
        {"best_cell(cell.x == 7 ? nan : 1, nan where cell.y == 0 within 1)", "x <= 1 and y == 0"}};
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        scene s;
        open_scene(&s, (Params){8, 8, .wrap_x = true}, "capacity 1", NULL);
        assert_ok(populate(&s, "2", "move to (index, 1)"));
        char text[512];
        snprintf(text, sizeof text,
                 "if place.x == 0 { for n in range(64) {\n"
                 "  let x = n %% 8; let y = n // 8\n"
                 "  if (%s) and not (x <= 1 and y == 1) {\n"
                 "    tally.times[n] -= 150\n"
                 "    for k in range(150) { let c = %s; tally.times[c.y * 8 + c.x] += 1 }\n"
                 "    tally.found += 1\n"
                 "  } else tally.times[n] += 1000\n"
                 "} }",
                 cases[i][1], cases[i][0]);
        assert_ok(run(&s, "random", 1, text));
        const Tally *tally = tw_resource(s.world, Tally);
        int64_t offered = 0;
        for (size_t n = 0; n < 64; n++) {
            offered += tally->times[n] != 1000;
            assert_true(tally->times[n] == 1000 || (tally->times[n] > -45 && tally->times[n] < 45));
        }
        assert_int_equal(offered, tally->found);
        tw_destroy(&s.world);
    }
}

TEST(picks_are_uniform_over_the_others_that_qualify) {
    static const char *const reaches[] = {"within 0", "at here", "within 1"};
    for (size_t i = 0; i < TWI_LENGTH(reaches); i++) {
        scene s;
        open_scene(&s, (Params){.w = 3, .h = 3}, "", NULL);
        assert_ok(populate(&s, "6", "place.x = 1; mood.state = index; if index > 1 then add Cop"));
        char text[256];
        snprintf(text, sizeof text,
                 "for k in range(1200) { let o = pick(Cop %s)\n"
                 "  tally.times[mood.state * 6 + o.mood.state] += 1 }",
                 reaches[i]);
        assert_ok(run(&s, "random", 1, text));
        for (size_t pair = 0; pair < 36; pair++) {
            size_t asker = pair / 6, other = pair % 6;
            int64_t expected = other < 2 || other == asker ? 0 : asker < 2 ? 300 : 400;
            assert_in_range(tw_resource(s.world, Tally)->times[pair], expected * 5 / 6,
                            expected * 7 / 6);
        }
        tw_destroy(&s.world);
    }
}

TEST(moves_wrap_or_stop_at_the_edge) {
    static const struct {
        const char *text;
        int x, y;
    } cases[] = {{"move by (4, 9)", 1, 3},
                 {"move by (-13, -9)", 4, 0},
                 {"move by (9223372036854775807, 9223372036854775807)", 4, 3},
                 {"move to (-1, -1)", 4, 0},
                 {"move to cell_at(6, 2)", 1, 2},
                 {"move to cell_at(0, 4)", 2, 1},
                 {"move to none", 2, 1},
                 {"let c = none; for k in range(2) { move to c; c = cell_at(k, 3) }", 0, 3},
                 {"move to (argmin(place.x).here.y + 4, 2)", 4, 2},
                 {"move by (0, sum(self.here.x - here.x within 2))", 2, 3},
                 {"move to argmin(place.x)", 0, 0},
                 {"move to argmin(spot.x)", 2, 1},
                 {"place.x += 5; move to here", 2, 1}};
    for (size_t i = 0; i < 2 * TWI_LENGTH(cases); i++) {
        scene s;
        open_scene(&s, (Params){5, 4, .wrap_x = true}, "", NULL);
        assert_ok(populate(&s, "2", "move to (2 * index, index); if index == 1 then add Cop"));
        assert_ok(populate(&s, "1", "spot.x = 1"));
        char text[128];
        snprintf(text, sizeof text, "if Cop { %s }", cases[i / 2].text);
        assert_ok(run(&s, i % 2 ? "random" : NULL, 1, text));
        assert_int_equal(value_of(&s, "sum(place.x where Cop)"), cases[i / 2].x);
        assert_int_equal(value_of(&s, "sum(place.y where Cop)"), cases[i / 2].y);
        tw_destroy(&s.world);
    }
}

TEST(no_agent_is_left_where_none_can_be) {
    static const char *const faults[][3] = {
        {"place.x", "move by (1, 0)", "cannot move to cell (1, 0), which is full"},
        {NULL, "move to (1, 1)", "one too many for cell (1, 1)"},
        {NULL, "place.x = 2", "one too many for cell (2, 0)"},
        {"random", "place.x = 2", "one too many for cell (2, 0)"},
        {"random", "spawn Place(x = 2, y = 1)", "one too many for cell (2, 1)"},
        {"random", "place.y -= 1", "off the grid, which is 3 by 2"},
        {NULL, "place.y += 2", "off the grid"}};
    scene s;
    open_scene(&s, (Params){3, 2, .wrap_x = true}, "capacity 1", NULL);
    assert_fails(populate(&s, "7", "move to random_cell()"), TW_INVALID, "capacity is 1");
    assert_fails(populate(&s, "2", "let x = place.x"), TW_INVALID, "too many for cell (0, 0)");
    assert_int_equal(tw_entity_count(s.world), 0);
    assert_ok(populate(&s, "3", "place.x = index"));
    for (size_t i = 0; i < TWI_LENGTH(faults); i++) {
        assert_int_not_equal(run(&s, faults[i][0], 1, faults[i][1]), TW_OK);
        assert_non_null(strstr(tw_error(), faults[i][2]));
        assert_int_equal(value_of(&s, "count() * 100 + sum(place.x) * 10 + sum(place.y)"), 330);
    }

    /* Agents may follow each other at once, and swap in a turn. */
    assert_ok(run(&s, NULL, 1, "move by (1, 0)"));
    assert_ok(run(&s, "random", 3,
                  "let o = pick(Place within 1); let x = o.place.x\n"
                  "o.place.x = place.x; place.x = x"));
    assert_ok(populate(&s, "3", "move to random_cell()"));
    assert_int_equal(value_of(&s, "count(count(Place within 9) == 5 and here.empty)"), 6);
    assert_int_equal(value_of(&s, "random_cell() == none"), 1);
    tw_destroy(&s.world);
}

TEST(a_fork_may_change_the_size) {
    scene s;
    double number;
    open_scene(&s, (Params){.w = 4, .h = 4}, "", NULL);
    assert_ok(populate(&s, "4", "move to (index, index)"));
    scene fork = s;
    assert_ok(tw_fork(s.world, NULL, &fork.world));
    assert_ok(tw_set_resource(fork.world, TW_NEW(Params, .w = 2, .h = 4)));
    assert_fails(measure(&fork, "count(Place at cell_at(0, 0))", &number), TW_INVALID,
                 "is at (2, 2), off the grid, which is 2 by 4");
    assert_ok(run(&fork, NULL, 1, "move by (0, 0)"));
    assert_int_equal(value_of(&fork, "sum(count(Place within 1))"), 6);
    assert_int_equal(value_of(&s, "count(Place at cell_at(3, 3))"), 1);

    assert_ok(tw_set_resource(fork.world, TW_NEW(Params, .w = 0, .h = 4)));
    assert_fails(measure(&fork, "cell_at(0, 0).x", &number), TW_INVALID, "width must be a whole");
    assert_ok(tw_set_resource(fork.world, TW_NEW(Params, .w = 2, .h = 40000)));
    assert_fails(measure(&fork, "cell_at(0, 0).x", &number), TW_INVALID, "Place.y stops at 32767");
    assert_ok(tw_set_resource(fork.world, TW_NEW(Params, .w = 1 << 30, .h = 30000)));
    assert_ok(run(&fork, "random", 1, "move to random_cell(empty and cell.x > 1000)"));
    assert_int_equal(value_of(&fork, "count(place.x > 1000 and not any(Place within 99))"), 4);
    assert_fails(measure(&fork, "best_cell(cell.x).x", &number), TW_LIMIT, "a search of");
    tw_destroy(&fork.world);
    tw_destroy(&s.world);
}

TEST(a_space_follows_its_agents_in_turns) {
    const char *text =
        "let other = pick(Mood); let roll = random_int(0, 5)\n"
        "if roll == 0 then other.spot.y = random(0, h)\n"
        "if roll == 1 then despawn other\n"
        "if roll == 2 then spawn Mood, Spot(x = spot.x, y = spot.y)\n"
        "if roll == 3 then move to other\n"
        "move by (random(-1, 1), random(-1, 1))\n"
        "let r = random(0, 4); let near = 0; let ways = 0.0\n"
        "for o in each(Spot) {\n"
        "  let ax = o.spot.x - spot.x; let ay = o.spot.y - spot.y\n"
        "  if wrap_x { ax -= w * round(ax / w); ay -= h * round(ay / h) }\n"
        "  if o != self and hypot(ax, ay) <= r { near += 1; ways += ax + 3 * ay + hypot(ax, ay) }\n"
        "}\n"
        "tally.found += near\n"
        "if near != count(Spot within r) or abs(ways - sum(dx + 3 * dy + distance within r)) > "
        "1e-9\n"
        "  then tally.wrong += 1";
    for (int wraps = 0; wraps < 2; wraps++) {
        scene s;
        open_scene(&s, (Params){12, 9, .wrap_x = wraps}, "", NULL);
        s.space = (tw_expr_space){.x = "spot.x",
                                  .y = "spot.y",
                                  .width = wraps ? "w" : NULL,
                                  .height = wraps ? "h" : NULL};
        assert_ok(populate(&s, "60", "move to (random(0, w), random(0, h)); mood.state = 0"));
        assert_ok(run(&s, "random", 8, text));
        assert_int_equal(value_of(&s, "tally.wrong"), 0);
        assert_true(value_of(&s, "tally.found") > 1000);
        assert_ok(run(&s, NULL, 1, "move to (-1e-9, h + 0.5)"));
        assert_int_equal(value_of(&s, "all(spot.x == 0 and spot.y == 0.5)"), wraps);
        tw_destroy(&s.world);
    }
}

TEST(mistakes_are_named) {
    static const char *const cases[][2] = {
        {"mood.got = here", "expected an integer, but this is a cell"},
        {"mood.got = here.z", "a cell has no"},
        {"let c = self; c = here", "expected an entity, but this is a cell"},
        {"mood.got = cell.x", "\"cell\" belongs in"},
        {"move to 3", "expected a cell, but this is an integer"},
        {"move by (0.5, 1)", "expected an integer, but this is a float"},
        {"move to best_cell(within 1)", "needs a value"},
        {"move to random_cell(true, true)", "takes one condition"},
        {"move to random_cell(by mood.state)", "takes no \"by\""},
        {"move to random_cell(distance > 1)", "within"},
        {"if empty then mood.got = 1", "\"empty\" belongs in"},
        {"if here == self then mood.got = 1", "one side is a cell and the other is an entity"}};
    scene s;
    double number;
    open_scene(&s, (Params){.w = 3, .h = 3}, "", NULL);
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        assert_fails(run(&s, "random", 1, cases[i][0]), TW_INVALID, cases[i][1]);
    }
    assert_fails(measure(&s, "cell_at(1, 1)", &number), TW_INVALID, "but this is a cell");
    assert_fails(measure(&s, "here.x", &number), TW_INVALID, "a value for each entity");
    s.space.x = "spot.x";
    assert_fails(measure(&s, "1", &number), TW_INVALID, "must be an integer field");
    s.space.x = "mood.got";
    assert_fails(measure(&s, "1", &number), TW_INVALID, "two fields of one component");
    s.space.x = s.space.y = NULL;
    assert_fails(run(&s, NULL, 1, "move by (1, 1)"), TW_INVALID, "must name their \"x\" and \"y\"");
    s.space = (tw_expr_space){.x = "spot.x * 2", .y = "spot.y"};
    assert_fails(run(&s, NULL, 1, "move by (1, 1)"), TW_INVALID, "whose x and y are fields");
    assert_fails(run(&s, NULL, 1, "mood.got = random_cell().x"), TW_INVALID, "declare a grid");
    s.space = (tw_expr_space){.declarations = "grid hexagonal"};
    assert_fails(measure(&s, "1", &number), TW_INVALID, "cannot declare \"grid hexagonal\"");
    tw_destroy(&s.world);
}

TEST(a_refused_allocation_fails_the_tick_and_leaks_nothing) {
    const char *text = "move to random_cell(not any(Cop within 1) within 2)\n"
                       "mood.got = count(mood.state == 1 within 2); spawn Place, Cop";
    counter c = {0};
    tw_allocator allocator = counting(&c);
    scene s;
    open_scene(&s, (Params){.w = 900, .h = 900}, "", &(tw_world_options){.allocator = allocator});
    assert_ok(populate(&s, "30", "move to (index, 0); mood.state = 1"));
    tw_expr_rule rule = {.name = "test",
                         .order = "random",
                         .statements = &text,
                         .statement_count = 1,
                         .space = s.space};
    assert_ok(tw_expr_add_processor(s.world, &rule, 0));
    size_t refusals = 0;
    for (c.refused = c.calls + 1; tw_step(s.world) != TW_OK; c.refused = c.calls + ++refusals + 1) {
        assert_non_null(strstr(tw_error(), "out of memory"));
        assert_int_equal(tw_entity_count(s.world), 30);
    }
    assert_int_equal(tw_entity_count(s.world), 60);
    assert_true(refusals > 0);
    tw_destroy(&s.world);
    assert_int_equal(c.bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_follow_every_kind_of_change_in_turns),
        cmocka_unit_test(walks_in_batches_give_what_plain_walks_give),
        cmocka_unit_test(each_of_a_crowd_has_one_turn),
        cmocka_unit_test(counts_by_key_follow_every_kind_of_change),
        cmocka_unit_test(searches_among_cells_agree_with_brute_force),
        cmocka_unit_test(draws_are_uniform_over_just_the_cells_on_offer),
        cmocka_unit_test(picks_are_uniform_over_the_others_that_qualify),
        cmocka_unit_test(moves_wrap_or_stop_at_the_edge),
        cmocka_unit_test(no_agent_is_left_where_none_can_be),
        cmocka_unit_test(a_fork_may_change_the_size),
        cmocka_unit_test(a_space_follows_its_agents_in_turns),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(a_refused_allocation_fails_the_tick_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
