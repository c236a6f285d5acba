#include <stdio.h>

#include "base/common.h"
#include "fixture.h"

static const char walkers[] =
    "{'name': 'walkers', 'description': 'They walk', 'params': {'n': 50, 'speed': 1.0, 'size': 10, "
    "'w': [1, 2.0]},"
    " 'components': {'Position': {'x': 'f64', 'y': 'f64'}, 'Tired': {},"
    "                'Log': {'seen': {'type': 'i32', 'default': 3}, 'path': 'f32[]', 'rgb': "
    "'u8[3]'}},"
    " 'space': {'x': 'position.x', 'y': 'position.y', 'width': 10, 'height': 'size'},"
    " 'spawn': [{'count': 'n', 'with': ['Log'], 'do': ['position.x = random(0, size)']}],"
    " 'processors': [{'name': 'walk', 'priority': 5, 'without': 'Tired', 'where': 'log.seen > 0',"
    "                 'do': ['position.y += random(0, speed)', 'log.seen = count(Log within 2)']}],"
    " 'metrics': {'far': 'max(position.y)'}, 'view': {'x': 'Position.x', 'color': 'tired'}}";

static void assert_same_future(tw_world *other) {
    assert_ok(tw_run(world, 5));
    assert_ok(tw_run(other, 5));
    assert_int_equal(tw_hash(other), tw_hash(world));
    tw_destroy(&other);
}

TEST(the_library_lists_models_with_their_parameters) {
    assert_ok(tw_library_list(library, fresh()));
    assert_mentions("'name':'drift'");
    assert_mentions("'params':{'n':1000,'dt':0.1}");
    assert_fails(tw_start_model(world, library, "drfit", NULL), TW_NOT_FOUND,
                 "did you mean \"drift\"");
}

TEST(every_bundled_model_goes_on_from_its_bytes_alone) {
    static const char *const names[] = {"arena", "boids",     "drift",    "life",
                                        "nbody", "schelling", "wolfsheep"};
    for (size_t i = 0; i < TWI_LENGTH(names); i++) {
        renew();
        assert_ok(tw_start_model(world, library, names[i], NULL));
        assert_ok(tw_run(world, 2));
        tw_metrics *metrics;
        assert_ok(tw_metrics_create(world, NULL, 0, &metrics));
        tw_metrics_destroy(&metrics);
        tw_world *copy = reloaded(world);
        assert_string_equal(tw_model_name(copy), names[i]);
        assert_same_future(copy);
    }
}

TEST(parameters_are_set_all_or_none) {
    assert_ok(tw_start_model(world, library, "drift", json("{'n': '3', 'dt': 2}")));
    assert_int_equal(tw_entity_count(world), 3);
    assert_fails(tw_set_params(world, json("{'dt': 5, 'n': 1.5}")), TW_INVALID,
                 "parameter n: 1.5 is not a whole");
    assert_fails(tw_set_params(world, json("{'dt': 5, 'n': -1}")), TW_INVALID, "n");
    assert_fails(tw_set_params(world, json("{'dtt': 5}")), TW_INVALID, "did you mean \"dt\"");
    assert_fails(tw_set_params(world, "[]"), TW_INVALID, "must be an object");
    assert_ok(tw_resources_json(world, fresh()));
    assert_written("{'Params':{'n':3,'dt':2}}");
}

TEST(parameters_take_values_as_a_command_line_sends_them) {
    assert_ok(start("{'params': {'city': 'Oslo', 'on': false, 'n': 1, 'w': {'type': 'f32[2]'}}}",
                    "{'city': 1066, 'on': 'true', 'w': '[0.1, 2]'}"));
    assert_ok(tw_resources_json(world, fresh()));
    assert_written("{'Params':{'city':'1066','on':true,'n':1,'w':[0.1,2]}}");
    assert_fails(tw_set_params(world, json("{'n': '0.5'}")), TW_INVALID, "with a point");
    assert_fails(start("{}", "{'n': 1}"), TW_INVALID, "no parameter \"n\"");
}

TEST(a_model_file_goes_on_from_its_bytes_alone) {
    assert_ok(start(walkers, "{'n': 20}"));
    assert_int_equal(tw_entity_count(world), 20);
    assert_ok(tw_run(world, 3));
    tw_world *copy = reloaded(world);
    assert_true(metric(copy, "far") > 0);
    assert_ok(tw_describe_processors(copy, fresh()));
    assert_mentions("[{'name':'walk','priority':5,'components':[");
    assert_mentions("'Position'");
    assert_same_future(copy);
}

TEST(a_described_world_starts_the_same_world) {
    assert_ok(start(walkers, "{'speed': 2}"));
    assert_ok(tw_describe_model(world, fresh()));
    assert_mentions("'params':{'n':50,'speed':2.0,'size':10,'w':[1.0,2.0]}");
    assert_mentions("'Log':{'seen':{'type':'i32','default':3},'path':'f32[]','rgb':'u8[3]'}");
    assert_mentions("'view':{'x':'position__x','colour':'tired'}");
    tw_world *twin;
    assert_ok(tw_create(&(tw_world_options){.seed = tw_seed(world)}, &twin));
    assert_ok(tw_start_model_file(twin, library, output.data, output.size, NULL));
    assert_ok(tw_run(world, 5));
    assert_ok(tw_run(twin, 5));
    assert_true(metric(twin, "sum(position.y * log.seen)") ==
                metric(world, "sum(position.y * log.seen)"));
    tw_destroy(&twin);
}

TEST(errors_in_a_model_file_name_their_place) {
    static const char *const cases[][2] = {
        {"", "the file is empty"},
        {"[]", "expected an object, not a list"},
        {"{\n'name': 'a',\n}", "line 3, column 1"},
        {"{'spawn': [{},]}", "no comma after the last item"},
        {"{'name': 'a' ,\n }", "no comma after the last item"},
        {"{'params': {'a': NaN}}", "write 'NaN' in quotes"},
        {"```json\n{}\n```", "Markdown fence"},
        {"{my_name: 'a'}", "keys need double quotes"},
        {"{\xe2\x80\x9cname\xe2\x80\x9d: 1}", "straight quotes"},
        {"{// why\n}", "no comments"},
        {"{'name': 'a', 'name': 'b'}", "duplicate"},
        {"{'procesors': []}", "did you mean 'processors'"},
        {"{'params': {'a': null}}", "params.a: expected a number"},
        {"{'params': {'a': [1, 'b']}}", "params.a: item 1: 'b' is not a number"},
        {"{'components': {'P': {'x': 'float'}}}",
         "components.P.x: there is no type 'float'; did you mean 'f64'"},
        {"{'components': {'P': {'x': 0}}}", "P.x: expected a type"},
        {"{'components': {'P': {'x': 'f32[0]'}}}", "an array holds 1 to"},
        {"{'components': {'P': {'x': 'text[]'}}}", "no arrays or lists of text"},
        {"{'components': {'P': {'x': {'type': 'u8', 'default': 256}}}}",
         "P.x: default: 256 is out of range for u8 (0 to 255)"},
        {"{'components': {'params': {}}}", "reserved"},
        {"{'processors': [{'do': 'despawn'}]}", "processors[0]: 'name' is missing"},
        {"{'processors': [{'name': 'a'}]}", "at least one statement"},
        {"{'processors': [{'name': 'a', 'do': [1]}]}", "processors[0]: do[0] must be text"},
        {"{'processors': [{'name': 'a', 'were': 'x'}]}", "did you mean 'where'"},
        {"{'processors': [{'name': 'a', 'do': 'ghost.x = 1'}]}", "processors[0]: "},
        {"{'spawn': [{}, {'count': true}]}", "spawn[1]: 'count' must be"},
        {"{'metrics': {'m': 'mean('}}", "metrics.m: "},
        {"{'metrics': {'tick': '1'}}", "cannot be called"},
        {"{'space': {'x': 'a.x', 'y': 'a.y'}}", "space: "},
        {"{'space': {'x': 'a.x', 'y': 'a.y', 'width': 1}}", "give both"},
        {"{'view': {'x': 'a.x'}}", "view.x: there is no component 'a'"},
    };
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        tw_status status = start(cases[i][0], NULL);
        assert_fails(status, TW_INVALID, json(cases[i][1]));
    }
    char deep[200] = {0};
    assert_fails(start(memset(deep, '[', 65), NULL), TW_LIMIT, "at most 64 deep");
}

TEST(errors_in_a_model_file_name_their_line) {
    static const char *const cases[][2] = {
        {"{'name': '\\'{,',\n'procesors': []}", "line 2: the model: there is no key"},
        {"{\r\r'spawn': 1}", "line 3: the model: 'spawn' must be a list"},
        {"{'params': {'a': [1, 2],\r\n'b': null}}", "line 2: params.b: "},
        {"{'components': {'P': {'x': 'i8'},\n'Q': {\n'x': 'float'}}}", "line 3: components.Q.x: "},
        {"{'components': {'P': {},\n'Q': {\n'a b': 'i8'}}}", "line 3: components.Q: "},
        {"{'spawn': [{'count': 1},\n{\n'count': 'm'}]}", "line 3: spawn[1]: "},
        {"{'processors': [{'name': 'a',\n'do': ['despawn',\n'x = 1']}]}",
         "line 3: processors[0]: "},
        {"{'processors': [{'name': 'a',\n'do': 'x = 1'}]}", "line 2: processors[0]: "},
        {"{'processors': [{'name': 'where',\n'do': 'x = 1',\n'where': 'true'}]}", "line 2: "},
        {"{'processors': [{'name': 'do', 'do': 'despawn',\n'where': '>'}]}", "line 2: "},
        {"{'metrics': {'a': '1',\n'b': 'mean('}}", "line 2: metrics.b: "},
        {"{'metrics': {'a': '1',\n'a.b: [~/c]': 'mean('}}", "line 2: metrics.a.b: [~/c]: "},
        {"{'processors': [{'name': 'a', 'do': 'despawn',\n'with': 'Ghost'}]}", "line 2: "},
        {"{'space': {'x': 'a.x', 'y': 'a.y',\n'height': 1}}", "line 2: space: give both"},
        {"{'space': {'x': '1',\n'y': '+'}}", "line 2: space: space y, "},
        {"{'view': {\n'x': 'a.x'}}", "line 2: view.x: "},
    };
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        tw_status status = start(cases[i][0], NULL);
        assert_fails(status, TW_INVALID, json(cases[i][1]));
    }
    assert_fails(start("{\n'params': {'n': 1}}", "{'n': 'x'}"), TW_INVALID, "parameter n");
    assert_null(strstr(tw_error(), "line"));
}

TEST(json_files_are_read_in_any_encoding) {
#define FILE_OF(literal)                                                                           \
    { literal, sizeof literal - 1 }
    static const struct {
        const char *bytes;
        size_t size;
    } files[] = {FILE_OF("\xef\xbb\xbf[\"\xe2\x82\xac\",\r\n1.0]"), FILE_OF("[\"\x80\", 1.0]"),
                 FILE_OF("\xff\xfe[\0\"\0\xac\x20\"\0,\0"
                         "1\0.\0"
                         "0\0]\0"),
                 FILE_OF("\0[\0\"\x20\xac\0\"\0,\0"
                         "1\0.\0"
                         "0\0]")};
    for (size_t i = 0; i < TWI_LENGTH(files); i++) {
        assert_ok(tw_clean_json(files[i].bytes, files[i].size, fresh()));
        assert_written("['\xe2\x82\xac',1.0]");
    }
}

TEST(described_parameters_keep_their_types_and_values) {
    static const char params[] =
        "'params':{'a':{'type':'u8','default':200},'b':{'type':'f32','default':0.1},"
        "'c':{'type':'f64','default':'Infinity'},'d':{'type':'i16[2]','default':[1,-2]},"
        "'e':{'type':'f64[]','default':[]},'f':{'type':'entity[]','default':[7]},"
        "'g':{'type':'bool[2]','default':[true,false]},'h':'Infinity','i':[1.0,2.5],'j':3}";
    char file[512];
    snprintf(file, sizeof file, "{%s}", params);
    assert_ok(start(file, NULL));
    assert_ok(tw_describe_model(world, fresh()));
    assert_mentions(params);
    assert_fails(start("{'params': {'a': {'type': 'u8[2]', 'default': [1]}}}", NULL), TW_INVALID,
                 "params.a: expected 2 items");
}

TEST(json_cannot_take_a_hundred_times_its_size) {
    tw_bytes text = {0};
    for (size_t i = 0; i < 1000000; i++) {
        assert_ok(tw_bytes_append(&text, i == 0 ? "[{}" : ",{}", 3));
    }
    assert_ok(tw_bytes_append(&text, "]", 1));
    assert_fails(tw_clean_json(text.data, text.size, fresh()), TW_LIMIT,
                 "at most 1000000 lists and objects");
    tw_bytes_free(&text);
}

TEST(a_list_of_one_item_may_be_the_item_alone) {
    assert_ok(start(
        "{'params': {'l': {'type': 'f64[]', 'default': [2]}, 'a': [3]}, 'components': {'P': {'x': "
        "'i32'}},"
        " 'spawn': [{'count': 2, 'with': 'P'}], 'processors': [{'name': 'p', 'do': ['p.x += 1']}]}",
        "{'a': [4]}"));
    uint64_t in_lists = tw_hash(world);
    assert_ok(
        start("{'params': {'l': {'type': 'f64[]', 'default': 2}, 'a': [3]}, 'components': {'P': "
              "{'x': 'i32'}},"
              " 'spawn': {'count': 2, 'with': 'P'}, 'processors': {'name': 'p', 'do': 'p.x += 1'}}",
              "{'a': 4}"));
    assert_int_equal(tw_entity_count(world), 2);
    assert_int_equal(tw_hash(world), in_lists);
    assert_ok(tw_set_params(world, json("{'l': '7.5'}")));
    assert_ok(tw_resources_json(world, fresh()));
    assert_mentions("'l':[7.5]");
    assert_fails(start("{'spawn': {\n'count': 'm'}}", NULL), TW_INVALID, "line 2: spawn: ");
}

TEST(a_huge_integer_is_a_number_and_never_text) {
#define HUGE_ONE "99999999999999999999"
    static const char *const wrong[][2] = {
        {"{'name': " HUGE_ONE "}", "'name' must be text, not a number"},
        {"{'params': {'a': " HUGE_ONE "}}", "out of range for i64"},
        {"{'components': {'P': {'t': {'type': 'text', 'default': " HUGE_ONE "}}}}", "not a number"},
        {"{'spawn': {'do': " HUGE_ONE "}}", "must be text, not a number"},
        {"{'params': {'a': " HUGE_ONE "}, " HUGE_ONE ": 1}", "column 60 is not valid JSON"},
        {"{'params': {'a': " HUGE_ONE ", 'b': '" HUGE_ONE "\\u0000'}}", "may not hold \\u0000"},
    };
    for (size_t i = 0; i < TWI_LENGTH(wrong); i++) {
        tw_status status = start(wrong[i][0], NULL);
        assert_fails(status, TW_INVALID, json(wrong[i][1]));
    }
    assert_ok(start("{'params': {'t': ''}, 'components': {'P': {'t': 'text', 'f': 'f64'}}}",
                    "{'t': " HUGE_ONE "}"));
    assert_ok(tw_resources_json(world, fresh()));
    assert_mentions("'t':'" HUGE_ONE "'");
    assert_fails(apply("spawn", "{'components': {'P': {'t': -" HUGE_ONE "}}}"), TW_INVALID,
                 "expected text, not a number");
    assert_fails(apply("message", "{'content': " HUGE_ONE "}"), TW_INVALID, "must be text");
    assert_fails(apply("ingest_trajectory", "{'trajectory_id': 'a', 'tags': [" HUGE_ONE "]}"),
                 TW_INVALID, "must be text");
    assert_ok(apply("spawn", "{'components': {'P': {'t': '" HUGE_ONE "', 'f': " HUGE_ONE "}}}"));
    assert_true(metric(world, "sum(p.f)") == 1e20);

    const char *both = json("[" HUGE_ONE ",'" HUGE_ONE "',-9223372036854775809]");
    assert_ok(tw_clean_json(both, strlen(both), fresh()));
    assert_string_equal(written(), both);
}

TEST(a_huge_integer_that_was_recorded_as_text_replays_as_text) {
    assert_ok(start("{'components': {'P': {'t': 'text'}}}", NULL));
    tw_command recorded = {"spawn", json("{'components': {'P': {'t': " HUGE_ONE "}}}")};
    assert_ok(tw_step_with(world, &recorded, 1));
    assert_non_null(strstr(all_rows(), "\"" HUGE_ONE "\""));
    recorded.payload = json("{'components': {'P': {'t': 5}}}");
    assert_fails(tw_step_with(world, &recorded, 1), TW_INVALID, "expected text, not a number");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(the_library_lists_models_with_their_parameters),
        WITH_WORLD(every_bundled_model_goes_on_from_its_bytes_alone),
        WITH_WORLD(parameters_are_set_all_or_none),
        WITH_WORLD(parameters_take_values_as_a_command_line_sends_them),
        WITH_WORLD(a_model_file_goes_on_from_its_bytes_alone),
        WITH_WORLD(a_described_world_starts_the_same_world),
        WITH_WORLD(errors_in_a_model_file_name_their_place),
        WITH_WORLD(errors_in_a_model_file_name_their_line),
        WITH_WORLD(json_files_are_read_in_any_encoding),
        WITH_WORLD(described_parameters_keep_their_types_and_values),
        WITH_WORLD(json_cannot_take_a_hundred_times_its_size),
        WITH_WORLD(a_list_of_one_item_may_be_the_item_alone),
        WITH_WORLD(a_huge_integer_is_a_number_and_never_text),
        WITH_WORLD(a_huge_integer_that_was_recorded_as_text_replays_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
