/* Each command's effect is read back, and apply() checks that a failed one leaves no trace. */
#include <stdio.h>

#include "base/common.h"
#include "fixture.h"

static const char model[] = "{'params': {'gain': 1}, 'components': {'Position': {'x': 'f64', 'y': "
                            "{'type': 'f64', 'default': 5}},"
                            " 'Unit': {'type': 'text', 'health': 'u8'}, 'Frozen': {}}}";

#define assert_entity(entity, text) assert_string_equal(entity_text(entity), json(text))

static tw_status check(tw_world *draft, const char *type, const char *payload) {
    return tw_check_command(draft, &(tw_command){type, json(payload)});
}

TEST(entities_are_spawned_changed_and_despawned) {
    assert_ok(start(model, NULL));
    assert_ok(apply("spawn",
                    "{'components': [{'type': 'Position', 'x': 1}, {'Unit': {'type': 'orc'}}]}"));
    assert_written("{'entity_id':1}");
    assert_entity(1, "{'Position':{'x':1,'y':5},'Unit':{'type':'orc','health':0}}");
    assert_ok(apply(
        "update", "{'entity_id': 1, 'components': {'Position': {'y': 2}, 'unit': {'health': 9}}}"));
    assert_entity(1, "{'Position':{'x':1,'y':2},'Unit':{'type':'orc','health':9}}");
    assert_ok(
        apply("add_component", "{'entity_id': 1, 'components': ['Frozen', {'type': 'Position'}]}"));
    assert_ok(apply("remove_component", "{'entity_id': 1, 'component_types': ['Unit']}"));
    assert_entity(1, "{'Frozen':{},'Position':{'x':0,'y':5}}");

    assert_fails(
        apply("update", "{'entity_id': 1, 'components': [{'Position': {'x': 9}}, 'Unit']}"),
        TW_NOT_FOUND, "entity 1 has no Unit");
    assert_fails(
        apply("remove_component", "{'entity_id': 1, 'component_types': ['Frozen', 'Ghost']}"),
        TW_INVALID, "Ghost");
    assert_ok(apply("despawn", "{'entity_id': 1}"));
    assert_fails(apply("despawn", "{'entity_id': 1}"), TW_NOT_FOUND, "no entity 1");
    assert_fails(tw_entity_json(world, 1, fresh()), TW_NOT_FOUND, "no entity 1");
}

TEST(every_kind_of_value_reads_back_exactly) {
    static const char values[] =
        "{'All':{'b':true,'i':-9223372036854775808,'u':18446744073709551615,'s':-128,'f':0.1,"
        "'d':[-0.0,1e+300,'NaN','-Infinity'],'e':9007199254740991,'l':[1,65535],"
        "'t':'\\'\\\\\\n\\u0001\xc3\xa9'}}";
    assert_ok(
        start("{'components': {'All': {'b': 'bool', 'i': 'i64', 'u': 'u64', 's': 'i8', 'f': 'f32',"
              " 'd': 'f64[4]', 'e': 'entity', 'l': 'u16[]', 't': 'text'}}}",
              NULL));
    char payload[400];
    snprintf(payload, sizeof payload, "{'components': %s}", values);
    assert_ok(apply("spawn", payload));
    assert_entity(1, values);
    all_rows();
    assert_mentions("[{'entity_id':1,'all__b':true,'all__i':-9223372036854775808,");
}

TEST(a_simulation_is_built_from_commands_alone) {
    assert_ok(tw_start_model(world, library, NULL, NULL));
    assert_ok(apply("define_component", "{'name': 'Counter', 'fields': {'n': 'i32'}}"));
    assert_ok(apply("spawn", "{'components': ['Counter']}"));
    assert_ok(apply("add_processor",
                    "{'processor': {'name': 'up', 'do': ['counter.n += 1 + count(inbox)']}}"));
    assert_entity(1, "{'Counter':{'n':1}}");
    assert_ok(apply("message", "{'receiver_id': 1, 'content': 'hello'}"));
    assert_entity(1, "{'Counter':{'n':3}}");
    assert_fails(apply("add_processor", "{'processor': {'name': 'up', 'do': 'despawn'}}"),
                 TW_EXISTS, "up");
    assert_ok(apply("remove_processor", "{'name': 'up'}"));
    assert_entity(1, "{'Counter':{'n':4}}");
    assert_fails(apply("define_component", "{'name': 'Counter', 'fields': {'n': 'f32'}}"),
                 TW_MISMATCH, "n");
}

TEST(native_processors_and_parameters_answer_to_commands) {
    assert_ok(tw_start_model(world, library, "drift", json("{'n': 0}")));
    assert_ok(apply("remove_processor", "{'name': 'move'}"));
    assert_ok(apply("spawn", "{'components': ['Position', {'Velocity': {'vx': 3}}]}"));
    assert_ok(apply("set_params", "{'params': {'dt': 2}}"));
    assert_fails(apply("set_params", "{'params': {'dt': 9, 'n': -1}}"), TW_INVALID, "n");
    assert_ok(apply("add_processor", "{'processor': 'move'}"));
    assert_entity(1, "{'Position':{'x':6,'y':0},'Velocity':{'vx':3,'vy':0}}");
}

static tw_status fail_halfway(tw_world *changing, const void *payload) {
    TW_TRY(tw_spawn_values(changing, NULL, NULL, 0));
    return tw_fail(TW_FAILED, "gave up on %s", (const char *)payload);
}

TEST(an_action_that_fails_halfway_is_undone) {
    static const tw_native_action actions[] = {{"try", fail_halfway, NULL}, {0}};
    static const tw_native_model clumsy = {.name = "clumsy", .actions = actions};
    assert_ok(tw_library_add(library, &clumsy));
    assert_ok(tw_start_model(world, library, "clumsy", NULL));
    assert_fails(apply("custom", "{'action': 'try', 'more': 1}"), TW_FAILED, "\"more\": 1");
    assert_int_equal(tw_entity_count(world), 0);
}

TEST(a_command_that_could_never_apply_is_refused_on_submission) {
    static const char *const cases[][3] = {
        {"spwan", "{}", "did you mean 'spawn'"},
        {"spawn", "[]", "must be an object"},
        {"spawn", "{}", "'components' is missing"},
        {"spawn", "{'component': []}", "did you mean 'components'"},
        {"spawn", "{'components': [3]}", "not a number"},
        {"spawn", "{'components': [{'x': 1}]}", "needs a 'type'"},
        {"spawn", "{'components': ['Positon']}", "did you mean 'Position'"},
        {"spawn", "{'components': ['Params']}", "no component 'Params'"},
        {"spawn", "{'components': ['Frozen', 'frozen']}", "twice"},
        {"spawn", "{'components': [{'Unit': {'helth': 1}}]}", "did you mean 'health'"},
        {"spawn", "{'components': [{'Unit': {'health': 256}}]}",
         "Unit.health: 256 is out of range"},
        {"spawn", "{'components': [{'Unit': {'health': -1}}]}", "out of range"},
        {"spawn", "{'components': [{'Unit': {'health': 0.5}}]}", "not a whole number"},
        {"spawn", "{'components': [{'Unit': {'type': 1}}]}", "expected text"},
        {"spawn", "{'components': [{'Position': {'x': 'far'}}]}", "'far' is not a number"},
        {"update", "{'entity_id': 9007199254740992, 'components': []}", "entity_id: "},
        {"despawn", "{}", "'entity_id' is missing"},
        {"remove_component", "{'entity_id': 1, 'component_types': [1]}", "must be a name"},
        {"define_component", "{'name': 'TickwoodModel', 'fields': {}}", "reserved"},
        {"add_processor", "{'processor': 'move'}", "no native processor"},
        {"add_processor", "{'processor': {'name': 'a', 'do': 'position.z = 1'}}", "z"},
        {"set_params", "{'params': {'gian': 1}}", "did you mean 'gain'"},
        {"message", "{'channel': 'a'}", "'content' is missing"},
        {"custom", "{'action': 'jump'}", "jump"},
        {"ingest_trajectory", "{'trajectory_id': 'a', 'turns': [{'role': 'x', 'tokens': -1}]}",
         "turns[0]: tokens"},
        {"label_trajectory", "{'trajectory_id': 'a', 'technique': 't', 'score': 1.5}",
         "from 0 to 1"},
    };
    assert_ok(start(model, NULL));
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        tw_status status = check(world, cases[i][0], cases[i][1]);
        assert_fails(status, TW_INVALID, json(cases[i][2]));
    }
}

TEST(a_draft_knows_the_types_that_are_waiting) {
    assert_ok(start(model, NULL));
    tw_world *draft;
    assert_ok(tw_fork(world, NULL, &draft));
    assert_ok(check(draft, "define_component", "{'name': 'Gold', 'fields': {'n': 'i32'}}"));
    assert_ok(check(draft, "spawn", "{'components': [{'Gold': {'n': 1}}]}"));
    assert_ok(check(draft, "update", "{'entity_id': 99, 'components': ['Gold']}"));
    assert_ok(check(draft, "add_processor", "{'processor': {'name': 'a', 'do': 'gold.n += 1'}}"));
    assert_ok(check(draft, "add_processor", "{'processor': {'name': 'a', 'do': 'gold.n += 2'}}"));
    assert_int_equal(tw_entity_count(draft), 0);
    assert_null(tw_find_type(world, "Gold"));
    tw_destroy(&draft);
}

static void assert_listed(tw_trajectory_filter filter, bool has_a, bool has_b) {
    assert_ok(tw_list_trajectories(world, &filter, fresh()));
    assert_int_equal(strstr(written(), json("_id':'a'")) != NULL, has_a);
    assert_int_equal(strstr(written(), json("_id':'b'")) != NULL, has_b);
}

TEST(trajectories_are_ingested_labelled_and_filtered) {
    assert_ok(tw_start_model(world, library, NULL, NULL));
    assert_listed((tw_trajectory_filter){0}, false, false);
    assert_fails(apply("label_trajectory", "{'trajectory_id': 'a', 'technique': 't'}"),
                 TW_NOT_FOUND, "\"a\"");
    assert_ok(apply("ingest_trajectory",
                    "{'trajectory_id': 'a', 'tags': ['x'], 'metadata': {'k': 0.1}, 'turns': "
                    "[{'role': 'user', 'tokens': 3,"
                    " 'duration_ms': 1.5}, {'role': 'tool', 'tokens': 4, 'error': null}]}"));
    assert_ok(apply("ingest_trajectory", "{'trajectory_id': 'b', 'outcome': 'won'}"));
    assert_fails(apply("ingest_trajectory", "{'trajectory_id': 'b'}"), TW_EXISTS, "\"b\"");
    assert_ok(apply("label_trajectory", "{'trajectory_id': 'b', 'technique': 't', 'score': 0.2}"));
    assert_ok(apply("label_trajectory", "{'trajectory_id': 'a', 'technique': 't', 'score': 0.1}"));

    tw_command forged = {"label_trajectory",
                         json("{'trajectory_id': 'a', 'technique': 't', 'value': 'good', 'score': "
                              "0.9, 'labelled_by': 'root'}")};
    assert_ok(tw_sign_command(&forged, "judge", fresh()));
    assert_ok(apply("label_trajectory", written()));
    assert_mentions("'replaced':true");

    assert_listed((tw_trajectory_filter){.limit = 1}, true, false);
    assert_written(
        "{'trajectories':[{'entity_id':1,'trajectory_id':'a','source':'','outcome':'','tags':['x'],"
        "'metadata':{'k':0.1},'total_turns':2,'total_tokens':7,'total_duration_ms':1.5,'labels':[{'"
        "technique':'t',"
        "'value':'good','score':0.9,'rationale':'','labelled_by':'judge'}]}],'next':1}");
    assert_listed((tw_trajectory_filter){.after = 1}, false, true);
    assert_listed((tw_trajectory_filter){.technique = "t"}, true, true);
    assert_listed((tw_trajectory_filter){.technique = "u"}, false, false);
    assert_listed((tw_trajectory_filter){.min_score = &(double){0.5}}, true, false);
    assert_listed((tw_trajectory_filter){.max_score = &(double){0.5}}, false, true);
    assert_listed((tw_trajectory_filter){.outcome = "won"}, false, true);
    assert_listed((tw_trajectory_filter){.tag = "x", .with_turns = true}, true, false);
    assert_mentions("'turns':[{'role':'user'");
}

TEST(only_their_own_commands_write_trajectories_and_labels) {
    assert_ok(tw_start_model(world, library, NULL, NULL));
    assert_ok(apply("ingest_trajectory", "{'trajectory_id': 'a'}"));
    assert_ok(apply("label_trajectory", "{'trajectory_id': 'a', 'technique': 't'}"));
    assert_fails(apply("spawn", "{'components': [{'TrajectoryLabel': {'trajectory': 1, "
                                "'labelled_by': 'root'}}]}"),
                 TW_INVALID, "label_trajectory");
    assert_fails(
        apply("update", "{'entity_id': 1, 'components': [{'Trajectory': {'outcome': 'won'}}]}"),
        TW_INVALID, "ingest_trajectory");
    assert_ok(start("{'components': {'Trajectory': {'x': 'f64'}}}", NULL));
    assert_ok(apply("spawn", "{'components': [{'Trajectory': {'x': 1}}]}"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(entities_are_spawned_changed_and_despawned),
        WITH_WORLD(every_kind_of_value_reads_back_exactly),
        WITH_WORLD(a_simulation_is_built_from_commands_alone),
        WITH_WORLD(native_processors_and_parameters_answer_to_commands),
        WITH_WORLD(an_action_that_fails_halfway_is_undone),
        WITH_WORLD(a_command_that_could_never_apply_is_refused_on_submission),
        WITH_WORLD(a_draft_knows_the_types_that_are_waiting),
        WITH_WORLD(trajectories_are_ingested_labelled_and_filtered),
        WITH_WORLD(only_their_own_commands_write_trajectories_and_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
