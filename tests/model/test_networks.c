/* Rules on networks, against a matrix of links. */
#include <stdio.h>

#include "base/common.h"
#include "ecs/validate.h"
#include "fixture.h"
#include "space/counting.h"

enum { PEOPLE = 40, TICKS = 24, DYING_TICK = 13, DYING = 7 };

TW_COMPONENT(P, (int64_t, id), (int64_t, sum), (int64_t, into), (int64_t, both), (int64_t, links));

/* Links change in some ticks and rest in others, so tables of them are made, used and outdated. */
static const char churn[] =
    "components: {P: {id: i64, sum: i64, into: i64, both: i64, links: i64}}\n"
    "networks: {Tie: {directed: %s, fields: {weight: i64}}, Other: {}}\n"
    "spawn:\n"
    "  - {count: 40, do: p.id = index}\n"
    "  - {network: Other, among: P, random: {degree: 3}}\n"
    "processors:\n"
    "  - name: churn\n"
    "    %s\n"
    "    do: |\n"
    "      for k in range(tick %% 6 < 2 ? 3 : 0) {\n"
    "        let other = entity((p.id * (k + 3) + tick * 5 + k) %% 40 + 1)\n"
    "        if linked(other, Tie) then unlink Tie from other\n"
    "        else link Tie(weight = p.id + tick) to other\n"
    "      }\n"
    "      p.sum = 0\n"
    "      for other in each(p.id %% 5 != 0 via Tie) {\n"
    "        p.sum = p.sum * 3 %% 1000003 + other.p.id * tie.weight\n"
    "        %s\n"
    "      }\n"
    "      p.into = sum(tie.weight via %s)\n"
    "      p.both = count(via both(Tie))\n"
    "      p.links = count(Tie)\n"
    "      if tick == 13 and p.id == 20 then despawn entity(8)\n";

typedef struct matrix {
    bool is_directed;
    bool is_dead[PEOPLE];
    bool has[PEOPLE][PEOPLE];
    int64_t weights[PEOPLE][PEOPLE];
} matrix;

static void set_link(matrix *m, size_t a, size_t b, bool has, int64_t weight) {
    m->has[a][b] = has;
    m->weights[a][b] = weight;
    if (!m->is_directed) {
        m->has[b][a] = has;
        m->weights[b][a] = weight;
    }
}

/* In turns, `seen` is `next`. */
static P act(const matrix *seen, matrix *next, size_t id, size_t tick) {
    P p = {.id = (int64_t)id};
    for (size_t k = 0; k < 3 && tick % 6 < 2; k++) {
        size_t other = (id * (k + 3) + tick * 5 + k) % PEOPLE;
        if (seen->has[id][other]) {
            set_link(next, id, other, false, 0);
        } else if (!next->has[id][other] && !next->is_dead[other]) {
            set_link(next, id, other, true, (int64_t)(id + tick));
        }
    }
    for (size_t other = 0; other < PEOPLE; other++) {
        bool is_out = seen->has[id][other] && other != id;
        bool is_in = seen->has[other][id] && other != id;
        if (is_out && other % 5 != 0) {
            p.sum = p.sum * 3 % 1000003 + (int64_t)other * seen->weights[id][other];
            if (seen == next) {
                set_link(next, id, other, true, seen->weights[id][other] + 1);
            }
        }
        p.into += is_in ? seen->weights[other][id] : 0;
        p.both += is_out + (is_in && seen->is_directed);
        for (size_t third = seen->is_directed ? 0 : other; third < PEOPLE; third++) {
            p.links += seen->has[other][third];
        }
    }
    if (tick == DYING_TICK && id == 20) {
        next->is_dead[DYING] = true;
        for (size_t other = 0; other < PEOPLE; other++) {
            next->has[DYING][other] = next->has[other][DYING] = false;
        }
    }
    return p;
}

static void check_churn(bool is_directed, bool in_turns) {
    char text[sizeof churn + 64];
    snprintf(text, sizeof text, churn, is_directed ? "true" : "false",
             in_turns ? "order: p.id" : "", in_turns ? "tie.weight += 1" : "",
             is_directed ? "incoming(Tie)" : "Tie");
    renew();
    assert_ok(start(text, NULL));
    static matrix next, before;
    next = (matrix){.is_directed = is_directed};
    for (size_t tick = 0; tick < TICKS; tick++) {
        tw_world *copy = reloaded(world); /* its lists have another order, and it has no table */
        assert_ok(tw_step(world));
        assert_ok(tw_step(copy));
        assert_ok(twi_validate(world));
        assert_int_equal(tw_hash(copy), tw_hash(world));
        tw_destroy(&copy);
        before = next;
        for (size_t id = 0; id < PEOPLE; id++) {
            if (before.is_dead[id]) {
                continue;
            }
            P expected = act(in_turns ? &next : &before, &next, id, tick);
            const P *found = tw_get(world, id + 1, P);
            assert_int_equal(!found, in_turns && tick == DYING_TICK && id == DYING);
            if (found) {
                assert_memory_equal(found, &expected, sizeof expected);
            }
        }
    }
}

TEST(links_that_change_in_turns) {
    check_churn(false, true);
    check_churn(true, true);
}

TEST(links_that_change_between_ticks) {
    check_churn(false, false);
    check_churn(true, false);
}

static const char ring[] = "components: {P: {id: i64, sum: i64}, Old: {}}\n"
                           "networks: {Tie: {fields: {weight: f64}}, Follows: {directed: true}}\n"
                           "spawn:\n"
                           "  - {count: 100, do: p.id = index}\n"
                           "  - {network: Tie, among: P, small_world: {degree: 4, rewire: 0}}\n"
                           "  - {each: Tie, do: tie.weight = tie.source.p.id}\n"
                           "processors: {name: degree, do: p.sum = count(via Tie)}\n";

TEST(a_table_of_links_is_not_used_once_they_differ) {
    assert_ok(start(ring, NULL));
    tw_world *before;
    assert_ok(tw_snapshot(world, &before));
    assert_ok(tw_step(world));
    assert_ok(tw_step(world));
    assert_ok(tw_despawn(world, 101));
    assert_ok(tw_remove_key(world, 102, tw_find_type(world, "Tie")->key));
    assert_ok(tw_step(world));
    assert_ok(tw_step(world));
    assert_true(metric(world, "sum(p.sum)") == 396);
    assert_ok(tw_restore(world, before));
    assert_ok(tw_step(world));
    assert_true(metric(world, "sum(p.sum)") == 400);
    tw_destroy(&before);
}

TEST(links_are_not_agents) {
    assert_ok(start(ring, NULL));
    assert_true(metric(world, "count() == 100 and count(not Old) == 100 and count(Tie) == 200"));
    assert_true(metric(world, "count(Tie or Follows) == 200 and pick().P and pick(Tie).Tie"));
    assert_true(metric(world, "sum(tie.weight) == 9900 and min(count(via Tie)) == 4"));
    assert_true(metric(world, "link_between(entity(8), entity(6), Tie).tie.weight == 5"));
    assert_true(metric(world, "all(linked(tie.target, tie.source, Tie))"));
    assert_ok(apply("add_processor", "{'processor': {'name': 'age', 'do': 'add Old'}}"));
    assert_ok(apply("add_processor",
                    "{'processor': {'name': 'cut', 'where': 'tie.weight < 10', 'do': 'despawn'}}"));
    assert_ok(tw_step(world));
    assert_true(metric(world, "count(Old) == 100 and count(Tie) == 180"));
}

TEST(a_search_under_via_sees_the_link_at_hand) {
    assert_ok(start(
        "components: {P: {x: i32, y: i32, sum: i64}}\n"
        "grid: {x: p.x, y: p.y, width: 1, height: 1}\n"
        "networks: {Tie: {fields: {weight: {type: i64, default: 1}}}}\n"
        "spawn: [{count: 3, with: P}, {network: Tie, among: P, random: {chance: 1}}]\n"
        "processors:\n"
        "  name: look\n"
        "  do: |\n"
        "    for other in each(via Tie) {\n"
        "      p.sum += count(tie.weight == 1 within 0)\n"
        "      p.sum += int(pick(tie__weight == 1 within 0).P) + int(pick(tie.weight == 1).P)\n"
        "    }\n",
        NULL));
    assert_ok(tw_step(world));
    assert_true(metric(world, "all(p.sum == 2 * (2 + 1 + 1))"));
}

TEST(aggregates_in_turns_follow_the_links) {
    assert_ok(start(ring, NULL));
    assert_ok(apply("add_processor",
                    "{'processor': {'name': 'stir', 'order': 'random', 'priority': 1, 'do': ["
                    "'unlink Tie from pick(via Tie); link Tie(weight = 3) to pick(P)',"
                    "'for other in each(via Tie) { tie.weight += 1 }',"
                    "'if chance(0.1) then despawn pick(P)',"
                    "'let twice = 2 * sum(tie.weight)',"
                    "'p.sum = sum(count(via Tie)) - 2 * count(Tie) ',"
                    "'p.sum += int(sum(sum(tie.weight via Tie)) - twice)']}}"));
    assert_true(metric(world, "all(p.sum == 0) and count(P) < 100"));
}

TEST(a_spawn_rule_links_each_newcomer) {
    assert_ok(
        start("components: {P: {id: i64}}\n"
              "networks: {Tie: {}}\n"
              "spawn: {count: 50, with: P, do: link Tie to pick(P weighted 1 + count(via Tie))}",
              NULL));
    assert_true(metric(world, "count(Tie) == 49 and all(tie.source > tie.target)"));
}

static tw_status start_and_run(tw_world *hungry) {
    static const char model[] =
        "components: {P: {name: text, x: f64}}\n"
        "networks: {Tie: {fields: {weight: f64}}}\n"
        "files: {e: \"from,to,weight\\na long name for a node,b,2\\n\"}\n"
        "spawn:\n"
        "  - {network: Tie, file: e, key: p.name, add_nodes: true}\n"
        "  - {count: 20, do: p.x = random()}\n"
        "  - {network: Tie, among: P, small_world: {degree: 6, rewire: 0.5}}\n"
        "  - {network: Tie, among: P, scale_free: {links: 2}}\n"
        "processors:\n"
        "  - {name: a, order: random, do: 'p.x = median(p.x via Tie) + gini(p.x)'}\n"
        "  - {name: b, do: 'p.x += rank(p.x by p.x > 1)'}\n"
        "  - {name: c, do: 'link Tie to pick(P)'}\n";
    TW_TRY(tw_start_model_file(hungry, library, model, sizeof model - 1, NULL));
    TW_TRY(tw_step(hungry));
    return tw_step(hungry);
}

TEST(a_refused_allocation_fails_cleanly_or_changes_no_result) {
    uint64_t expected = 0;
    for (size_t nth = 0, needed = 0; nth <= needed; nth++) {
        counter memory = {0};
        tw_world *hungry;
        assert_ok(tw_create(&(tw_world_options){.allocator = counting(&memory)}, &hungry));
        memory.refused = nth ? memory.calls + nth : 0;
        tw_status status = start_and_run(hungry);
        memory.refused = 0;
        if (nth == 0) {
            assert_ok(status);
            expected = tw_hash(hungry);
            needed = memory.calls;
        }
        assert_true(status == TW_OK ? tw_hash(hungry) == expected : status != TW_INVALID);
        assert_ok(twi_validate(hungry));
        tw_destroy(&hungry);
        assert_int_equal(memory.bytes, 0);
    }
}

TEST(misused_networks_are_refused) {
    static const char *const cases[][2] = {
        {"p.sum = count(via Tei)", "unknown network \"Tei\"; did you mean \"Tie\"?"},
        {"p.sum = count(via P)", "unknown network"},
        {"p.sum = count(via p.id)", "write via Network"},
        {"p.sum = count(via incoming(Tie))", "Tie is not directed"},
        {"p.sum = int(tie.weight)", "so it is over links, which have no P"},
        {"for o in each(via Follows) { p.sum = int(tie.weight) }", "so it is over links"},
        {"for o in each(via Tie) { tie.weight = 1 }", "order"},
        {"link Tie(cost = 1) to self", "Tie has no field"},
        {"link Old to self", "unknown network"},
        {"add Tie", "Tie is a network"},
        {"tie.source = self", "a link's ends can only be read"},
        {"p.sum = int(linked(self, 3))", "write linked(other, Network)"}};
    assert_ok(start(ring, NULL));
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        char payload[160];
        snprintf(payload, sizeof payload, "{'processor': {'name': 'bad', 'do': '%s'}}",
                 cases[i][0]);
        assert_fails(apply("add_processor", payload), TW_INVALID, cases[i][1]);
    }
    renew();
    assert_fails(start("networks: {Tie: {}}\nspawn: {with: Tie}", NULL), TW_INVALID,
                 "is a network");
    renew();
    assert_fails(start("networks: {Tie: {directed: 1}}", NULL), TW_INVALID, "true or false");
    renew();
    assert_fails(start("networks: {Tie: {fields: {target: i8}}}", NULL), TW_INVALID, "a target");
    renew();
    assert_fails(start("components: {Tie: {}}\nnetworks: {tie: {}}", NULL), TW_INVALID,
                 "that name");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(links_that_change_in_turns),
        WITH_WORLD(links_that_change_between_ticks),
        WITH_WORLD(a_table_of_links_is_not_used_once_they_differ),
        WITH_WORLD(links_are_not_agents),
        WITH_WORLD(a_search_under_via_sees_the_link_at_hand),
        WITH_WORLD(aggregates_in_turns_follow_the_links),
        WITH_WORLD(a_spawn_rule_links_each_newcomer),
        WITH_WORLD(a_refused_allocation_fails_cleanly_or_changes_no_result),
        WITH_WORLD(misused_networks_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
