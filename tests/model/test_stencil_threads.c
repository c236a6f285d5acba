/* Stencils and totals over cells, against brute force, in every way that a world can run them. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "ecs/world.h"
#include "model/fixture.h"

enum { MOST_CELLS = 2800 };

typedef struct scene {
    int width, height, radius;
    bool wraps_x, wraps_y, von_neumann;
} scene;

static tw_world *started(const tw_world_options *options, const tw_bytes *file) {
    tw_world *made;
    assert_ok(tw_create(options, &made));
    made->family->always_spread = true;
    assert_ok(tw_start_model_file(made, library, file->data, file->size, NULL));
    return made;
}

static void read_layer(const tw_world *from, const char *name, double *values) {
    const tw_type *type = tw_find_type(from, name);
    tw_query query = {0};
    tw_iter iter;
    assert_ok(tw_query_add(&query, type, TW_ALL, TW_READ));
    assert_ok(tw_iter_read(&iter, from, &query));
    while (tw_iter_next(&iter)) {
        const void *items = iter.chunk.columns[0];
        for (size_t i = 0; i < iter.chunk.count; i++) {
            *values++ = type->fields->kind == TW_F64   ? ((const double *)items)[i]
                        : type->fields->kind == TW_I64 ? (double)((const int64_t *)items)[i]
                                                       : ((const uint8_t *)items)[i];
        }
    }
    assert_ok(tw_iter_close(&iter));
}

/* ---- The reference ---- */

/* Heat is in eighths, so that any order of adding gives the same bits. */
static const char INPUTS[] = "layers:\n"
                             "  heat: {type: f64, fill: 'random_int(-80, 80) / 8'}\n"
                             "  depth: {type: f64, fill: 'chance(0.6) ? nan : random()'}\n"
                             "  level: {type: i64, fill: 'random_int(-1000, 1000)'}\n"
                             "  kind: {type: u8, fill: 'choice(0, 1, 2, 3, 200, 255)'}\n"
                             "  wet: {type: bool, fill: chance(0.2)}\n";
static double heat[MOST_CELLS], depth[MOST_CELLS], level[MOST_CELLS], kind[MOST_CELLS],
    wet[MOST_CELLS];

static const char *const aggregates[][2] = {{"sum(heat", ")"},
                                            {"sum(heat * 2 where wet", " else -1)"},
                                            {"mean(heat where kind > 1", " else 77)"},
                                            {"min(depth", " else -5)"},
                                            {"max(level", ")"},
                                            {"min(level - kind where not wet", " else 9999)"},
                                            {"sum(kind", ")"},
                                            {"count(kind != 2", ")"},
                                            {"count(kind < 200 and not wet", ")"},
                                            {"count(heat > 0", ")"},
                                            {"int(any(wet", "))"},
                                            {"int(all(kind >= 1", "))"}};
enum { AGGREGATES = sizeof aggregates / sizeof *aggregates };

static void fold_plainly(const int *cells, int count, double results[AGGREGATES]) {
    double r[AGGREGATES] = {0, 0, 0, NAN, NAN, 9999, 0, 0, 0, 0, 0, 1}, wet_count = 0, kinds = 0;
    for (const int *at = cells; at < cells + count; at++) {
        int i = *at;
        wet_count += wet[i];
        kinds += kind[i] > 1;
        r[0] += heat[i];
        r[1] += wet[i] * heat[i] * 2;
        r[2] += kind[i] > 1 ? heat[i] : 0;
        r[3] = fmin(r[3], depth[i]);
        r[4] = fmax(r[4], level[i]);
        r[5] = wet[i] == 1 ? r[5] : fmin(r[5], level[i] - kind[i]);
        r[6] += kind[i];
        r[7] += kind[i] != 2;
        r[8] += kind[i] < 200 && wet[i] == 0;
        r[9] += heat[i] > 0;
        r[11] = r[11] == 1 && kind[i] >= 1;
    }
    r[1] = wet_count > 0 ? r[1] : -1;
    r[2] = kinds > 0 ? r[2] / kinds : 77;
    r[3] = isnan(r[3]) ? -5 : r[3];
    r[4] = count > 0 ? r[4] : 0;
    r[10] = wet_count > 0;
    memcpy(results, r, sizeof r);
}

static int gap(int a, int b, int size, bool wraps) {
    int straight = abs(a - b);
    return wraps && size - straight < straight ? size - straight : straight;
}

static int list_around(const scene *s, int centre, int *cells) {
    int count = 0;
    for (int y = 0; y < s->height; y++) {
        int down = gap(y, centre / s->width, s->height, s->wraps_y);
        for (int x = 0; down <= s->radius && x < s->width; x++) {
            int across = gap(x, centre % s->width, s->width, s->wraps_x);
            if ((s->von_neumann ? across + down : across) <= s->radius &&
                y * s->width + x != centre) {
                cells[count++] = y * s->width + x;
            }
        }
    }
    return count;
}

/* ---- Stencils ---- */

static void put_grid(twi_writer *writer, const scene *s) {
    const char *wrap = s->wraps_x ? s->wraps_y ? "true" : "x" : s->wraps_y ? "y" : "false";
    twi_print(
        writer, "params: {r: %d}\ngrid: {width: %d, height: %d, wrap: %s, neighbours: %s}\n%s",
        s->radius, s->width, s->height, wrap, s->von_neumann ? "von_neumann" : "moore", INPUTS);
}

/* The inputs change in the same rule, and must be seen as they stood. */
static void write_stencils(tw_bytes *file, const scene *s, const char *radius) {
    twi_writer writer = {.bytes = file};
    file->size = 0;
    put_grid(&writer, s);
    for (size_t k = 0; k < AGGREGATES; k++) {
        twi_print(&writer, "  out%zu: f64\n", k);
    }
    twi_print(&writer,
              "  crowd: u8\nprocessors:\n  - name: in_bytes\n"
              "    do: crowd = count(kind != 2 within %s)\n  - name: wide\n    do: |\n"
              "      heat += 1; level = 0; wet = not wet; kind = 1\n",
              radius);
    for (size_t k = 0; k < AGGREGATES; k++) {
        twi_print(&writer, "      out%zu = %s within %s%s\n", k, aggregates[k][0], radius,
                  aggregates[k][1]);
    }
}

static void read_inputs(const tw_world *from) {
    read_layer(from, "heat", heat);
    read_layer(from, "depth", depth);
    read_layer(from, "level", level);
    read_layer(from, "kind", kind);
    read_layer(from, "wet", wet);
}

static void check_stencils(const scene *s, const char *radius, const tw_world_options *options) {
    static double found[AGGREGATES + 1][MOST_CELLS];
    static int cells[MOST_CELLS];
    write_stencils(&output, s, radius);
    tw_world *stepped = started(options, &output);
    read_inputs(stepped);
    assert_ok(tw_step(stepped));
    for (size_t k = 0; k < AGGREGATES; k++) {
        char name[16];
        snprintf(name, sizeof name, "out%zu", k);
        read_layer(stepped, name, found[k]);
    }
    read_layer(stepped, "crowd", found[AGGREGATES]);
    for (int i = 0; i < s->width * s->height; i++) {
        double expected[AGGREGATES + 1];
        fold_plainly(cells, list_around(s, i, cells), expected);
        expected[AGGREGATES] = fmin(expected[7], 255);
        for (size_t k = 0; k <= AGGREGATES; k++) {
            if (found[k][i] != expected[k]) {
                fail_msg("%s\nout%zu of cell %d is %g, not %g", written(), k, i, found[k][i],
                         expected[k]);
            }
        }
    }
    tw_destroy(&stepped);
}

static const tw_world_options ways[] = {
    {.seed = 1},
    {.seed = 1, .chunk_bytes = 1, .threads = 3},
    {.seed = 1, .chunk_bytes = 1, .no_avx2 = true, .history = 2}};

TEST(stencils_agree_with_brute_force) {
    static const int shapes[][3] = {{1, 1, 1},   {1, 7, 2},   {7, 1, 1},  {2, 2, 1},
                                    {4, 3, 2},   {5, 6, 0},   {5, 6, -1}, {13, 11, 99},
                                    {19, 18, 9}, {37, 11, 1}, {131, 5, 2}};
    for (unsigned i = 0; i < 4 * sizeof shapes / sizeof *shapes; i++) {
        const int *shape = shapes[i / 4];
        scene s = {shape[0], shape[1], shape[2], i & 1, i & 2, (i + i / 2 + i / 4) & 1};
        char radius[16];
        snprintf(radius, sizeof radius, i % 5 ? "%d" : "r", s.radius);
        check_stencils(&s, radius, &ways[i % 3]);
    }
    for (unsigned i = 0; i < 8; i++) { /* a radius that may vary is left to the machine */
        check_stencils(&(scene){5 - (int)i / 2, 4, 2, i & 1, i & 2, i & 4}, "2 + 0 * cell.x",
                       &ways[i % 3]);
    }
    check_stencils(&(scene){300, 9, 1, true, false, false}, "1", &ways[0]);
}

/* The machine takes the rule whose shift may vary. */
TEST(shifted_layers_agree_with_the_machine) {
    static const char *const shifts[][2] = {{"+ 1", ""},      {"", "- 1"},     {"- r + 1", "+ r"},
                                            {"+ 36", "- 10"}, {"- 37", "+ 1"}, {"+ 100", "- 1000"},
                                            {"", ""}};
    for (unsigned i = 0; i < 4 * sizeof shifts / sizeof *shifts; i++) {
        twi_writer writer = {.bytes = fresh()};
        put_grid(&writer, &(scene){37, 11, 3, i & 1, i & 2, false});
        for (int slow = 0; slow < 2; slow++) {
            char cell[80];
            snprintf(cell, sizeof cell, "cell_at(cell.x %s %s, cell.y %s)", shifts[i / 4][0],
                     slow ? "+ 0 * kind" : "", shifts[i / 4][1]);
            twi_print(&writer,
                      "  out%d: {type: f64, fill: '%s.heat + %s.kind * 100 + int(%s.wet) / 16'}\n",
                      slow, cell, cell, cell);
        }
        tw_world *filled = started(&ways[i % 3], &output);
        assert_true(metric(filled, "count(out0 != out1)") == 0);
        assert_true(i % 4 < 3 ||
                    metric(filled, "sum(out0) - sum(heat + kind * 100 + int(wet) / 16)") == 0);
        tw_destroy(&filled);
    }
}

/* ---- Totals ---- */

TEST(totals_agree_with_brute_force) {
    static int cells[MOST_CELLS];
    for (size_t way = 0; way < 3; way++) {
        scene s = {.width = way == 2 ? 3 : 251, .height = way == 2 ? 1 : 11};
        put_grid(&(twi_writer){.bytes = fresh()}, &s);
        tw_world *measured = started(&ways[way], &output);
        read_inputs(measured);
        for (int i = 0; i < s.width * s.height; i++) {
            cells[i] = i;
        }
        double expected[AGGREGATES];
        fold_plainly(cells, s.width * s.height, expected);
        for (size_t k = 0; k < AGGREGATES; k++) {
            char text[80];
            snprintf(text, sizeof text, "%s%s", aggregates[k][0], aggregates[k][1]);
            assert_true(metric(measured, text) == expected[k]);
        }
        assert_true(metric(measured, "max(depth + nan else 4)") == 4);
        assert_true(metric(measured, "sum(2 where Cell)") == 2 * s.width * s.height);
        assert_true(metric(measured, "count(kind <= 255) + count(kind < 0)") == s.width * s.height);
        tw_destroy(&measured);
    }
}

TEST(floats_have_the_same_bits_in_any_chunks) {
    twi_print(
        &(twi_writer){.bytes = fresh()},
        "grid: {width: 70, height: 41, wrap: y}\n"
        "layers: {heat: {type: f64, fill: 'normal(0, 1e6)'}, slow: {type: f32, fill: heat}}\n"
        "processors: {name: a, do: 'heat = mean(heat within 2) + sum(slow * sum(heat within 1)"
        " within 1) / 1e9 - mean(heat); slow = max(heat within 1)'}");
    uint64_t hashes[3];
    double sums[3];
    for (size_t way = 0; way < 3; way++) {
        tw_world *stepped = started(&ways[way], &output);
        assert_ok(tw_step(stepped));
        assert_ok(tw_step(stepped));
        hashes[way] = tw_hash(stepped);
        sums[way] = metric(stepped, "sum(heat) + mean(slow / 3)");
        tw_destroy(&stepped);
        assert_true(hashes[way] == hashes[0] && sums[way] == sums[0]);
    }
}

/* ---- Narrow programs ---- */

static void put_truth(twi_writer *writer, tw_rng *rng, int depth_left);

static const char *one_of(tw_rng *rng, const char *const *words, uint32_t count) {
    return words[tw_random_below(rng, count)];
}

static void put_number(twi_writer *writer, tw_rng *rng, int depth_left) {
    static const char *const leaves[] = {"kind",
                                         "age",
                                         "kind",
                                         "age",
                                         "1",
                                         "2",
                                         "255",
                                         "-1",
                                         "256",
                                         "count(wet within 1)",
                                         "count(kind > 2 within 7)"};
    static const char *const forms[][2] = {{"(", "+"},    {"(", "- +"},  {"(", "*"},
                                           {"min(", ","}, {"max(", ","}, {"min(3, ", ") * min(9,"}};
    uint32_t form = tw_random_below(rng, depth_left > 0 ? 14 : 1);
    if (form < 4) {
        twi_print(writer, " %s ", one_of(rng, leaves, sizeof leaves / sizeof *leaves));
        return;
    }
    if (form < 10) {
        twi_print(writer, "%s", forms[form - 4][0]);
        put_number(writer, rng, depth_left - 1);
        twi_print(writer, "%s", forms[form - 4][1]);
        put_number(writer, rng, depth_left - 1);
    } else {
        twi_print(writer, form == 10 ? "int(" : "(");
        put_truth(writer, rng, depth_left - 1);
        for (int i = 0; form > 10 && i < 2; i++) {
            twi_print(writer, i == 0 ? "?" : ":");
            put_number(writer, rng, depth_left - 1);
        }
    }
    twi_print(writer, ")");
}

static void put_truth(twi_writer *writer, tw_rng *rng, int depth_left) {
    static const char *const leaves[] = {"wet", "not wet", "any(age == 3 within 1)", "tick == 1"};
    /* A sign or a "not" keeps one layer on both sides from being refused as a slip. */
    static const char *const joints[] = {"< +", "<= +",  "== +", "!= +",
                                         "> +", " and ", " or ", "== (not "};
    uint32_t form = tw_random_below(rng, depth_left > 0 ? 9 : 1);
    twi_print(writer, "(%s", form == 0 ? one_of(rng, leaves, 4) : "");
    for (int i = 0; form > 0 && i < 2; i++) {
        twi_print(writer, "%s", i == 0 ? "" : joints[form - 1]);
        (form <= 5 ? put_number : put_truth)(writer, rng, depth_left - 1);
    }
    twi_print(writer, form == 8 ? "))" : ")");
}

/* A float in the rule keeps it wide. */
static uint64_t outcome_of(const char *where, const char *statements, bool is_wide) {
    const char *texts[] = {statements, "heat = heat"};
    tw_expr_rule rule = {
        .name = "rule",
        .where = where,
        .statements = texts,
        .statement_count = 1 + is_wide,
        .space = {.width = "23", .height = "7", .declarations = "grid moore\nwrap x"}};
    tw_world *fork;
    assert_ok(tw_fork(world, NULL, &fork));
    assert_ok(tw_expr_add_processor(fork, &rule, 0));
    assert_ok(tw_step(fork));
    assert_ok(tw_step(fork));
    assert_ok(tw_remove_processor(fork, "rule"));
    uint64_t hash = tw_hash(fork);
    tw_destroy(&fork);
    return hash;
}

TEST(rules_in_bytes_agree_with_wide_ones) {
    assert_ok(start("{'grid': {'width': 23, 'height': 7}, 'layers': {'heat': 'f64',"
                    "'kind': {'type': 'u8', 'fill': 'choice(0, 1, 2, 3, 127, 128, 255)'},"
                    "'age': {'type': 'u8', 'fill': 'random_int(0, 5)'},"
                    "'wet': {'type': 'bool', 'fill': 'chance(0.4)'}}}",
                    NULL));
    tw_bytes where = {0};
    for (uint64_t seed = 0; seed < 400; seed++) {
        tw_rng rng = tw_rng_for(5, seed);
        twi_writer writer = {.bytes = fresh()};
        twi_print(&writer, seed % 2 ? "kind = " : "wet = ");
        (seed % 2 ? put_number : put_truth)(&writer, &rng, 2 + (int)(seed % 3 == 0));
        where.size = 0;
        put_truth(&(twi_writer){.bytes = &where}, &rng, 1);
        const char *condition = seed % 4 < 2 ? (const char *)where.data : NULL;
        if (outcome_of(condition, written(), false) != outcome_of(condition, written(), true)) {
            fail_msg("%s where %s", written(), condition ? condition : "true");
        }
    }
    tw_bytes_free(&where);
}

int main(void) {
    const struct CMUnitTest tests[] = {WITH_WORLD(stencils_agree_with_brute_force),
                                       WITH_WORLD(shifted_layers_agree_with_the_machine),
                                       WITH_WORLD(totals_agree_with_brute_force),
                                       WITH_WORLD(floats_have_the_same_bits_in_any_chunks),
                                       WITH_WORLD(rules_in_bytes_agree_with_wide_ones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
