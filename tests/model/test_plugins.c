#include "fixture.h"

TEST(a_plug_in_offers_its_model) {
    assert_ok(tw_library_load(library, PLUGINS "/decay.so"));
    assert_fails(tw_start_model(world, library, "decay", json("{'chance': 2}")), TW_INVALID,
                 "chance must be from 0 to 1");
    renew();
    assert_ok(tw_start_model(world, library, "decay", json("{'atoms': 4000, 'chance': 0.5}")));
    assert_ok(tw_run(world, 3));
    assert_in_range((size_t)metric(world, "atoms"), 850, 1150);
    assert_ok(tw_set_params(world, json("{'chance': 0}")));
    assert_ok(tw_step(world));
    size_t left = tw_entity_count(world);
    assert_ok(apply("custom", "{'action': 'refill'}"));
    assert_ok(apply("custom", "{'action': 'refill', 'atoms': 7}"));
    assert_int_equal(tw_entity_count(world), left + 107);
    assert_null(tw_find_type(world, "Refill"));
    assert_ok(tw_describe_model(world, fresh()));
    assert_mentions("'view':{'y':'atom__age'}");
    assert_fails(
        tw_check_command(world, &(tw_command){"custom", json("{'action': 'refill', 'atom': 7}")}),
        TW_INVALID, "did you mean \"atoms\"");
    assert_fails(apply("custom", "{'action': 'refill', 'atoms': 0.5}"), TW_INVALID, "not a whole");
    assert_fails(apply("custom", "{'action': 'refil'}"), TW_INVALID, "did you mean \"refill\"");
}

TEST(a_world_outlives_its_plug_in) {
    assert_ok(tw_library_load(library, PLUGINS "/decay.so"));
    assert_ok(tw_start_model(world, library, "decay", json("{'atoms': 10}")));
    tw_bytes saved = {0};
    assert_ok(tw_save(world, &saved));
    tear_down(NULL);
    set_up(NULL);
    assert_ok(tw_set_host(world, tw_library_host(library)));
    assert_ok(tw_load(world, saved.data, saved.size));
    tw_bytes_free(&saved);

    assert_string_equal(entity_text(1), json("{'Atom':{'age':0}}"));
    assert_true(metric(world, "atoms") == 10);
    assert_ok(tw_describe_model(world, fresh()));
    assert_mentions("{'name':'decay','priority':0,'native':true}");
    assert_ok(tw_describe_processors(world, fresh()));
    assert_int_not_equal(tw_step(world), TW_OK);
    assert_non_null(strstr(tw_error(), "\"decay\" is not loaded"));

    assert_ok(tw_library_load(library, PLUGINS "/decay.so"));
    assert_ok(tw_step(world));
}

TEST(a_plug_in_built_for_0_1_gives_what_it_gave_then) {
    assert_ok(tw_library_load(library, PLUGINS "/herd.so"));
    assert_ok(tw_start_model(world, library, "herd", NULL));
    assert_ok(tw_run(world, 12));
    assert_int_equal(tw_hash(world), UINT64_C(0x11a9cfb735080867));
}

/* Runs the plug-in beside a component that comes and goes, and gives all the values. */
static uint64_t run_branded_herd(bool is_sparse) {
    renew();
    assert_ok(tw_start_model(world, library, "herd", NULL));
    assert_ok(apply("define_component",
                    is_sparse ? "{'name': 'Brand', 'fields': {'mark': 'i32'}, 'sparse': true}"
                              : "{'name': 'Brand', 'fields': {'mark': 'i32'}}"));
    assert_ok(apply("add_processor", "{'processor': {'name': 'brand', 'with': 'Beast', 'do': "
                                     "'if chance(0.5) { add Brand(mark = tick) } "
                                     "else { remove Brand }'}}"));
    assert_ok(tw_run(world, 10));
    assert_int_equal(tw_find_type(world, "Brand")->storage, is_sparse ? TW_SPARSE : TW_CHUNKED);
    assert_true(metric(world, "tally.branded") == metric(world, "count(Brand)"));
    assert_true(metric(world, "tally.marks") > 1000);
    return tw_content_hash(world);
}

TEST(it_runs_beside_sparse_types_and_reads_them) {
    assert_ok(tw_library_load(library, PLUGINS "/herd.so"));
    assert_int_equal(run_branded_herd(true), run_branded_herd(false));
}

TW_COMPONENT(Spot, (float, x, 2), (chars, name, 4, "abc"));
TW_COMPONENT(Route, (structs, Spot, stops, 1));
TW_COMPONENT(Params, (struct, Spot, home));

TEST(a_listing_shows_the_leaves_of_nested_structs) {
    static const tw_type *const components[] = {TW_TYPE(Route), NULL};
    static const tw_native_model model = {
        .name = "tour", .params = TW_TYPE(Params), .components = components};
    assert_ok(tw_library_add(library, &model));
    assert_ok(tw_library_list(library, fresh()));
    assert_mentions("'params':{'home.x':2.0,'home.name':'abc'}");
    assert_mentions("'Route':{'stops.0.x':{'type':'f32','default':2},'stops.0.name':");
}

TEST(files_that_are_not_plug_ins_are_refused) {
    assert_fails(tw_library_load(library, "absent.so"), TW_IO, "./absent.so");
    assert_fails(tw_library_load(library, "LICENSE"), TW_IO, "LICENSE");
    assert_fails(tw_library_load(library, PLUGINS "/unmarked.so"), TW_INVALID, "TW_PLUGIN");
    assert_fails(tw_library_load(library, PLUGINS "/newer.so"), TW_UNSUPPORTED, "10.0.0");
    assert_ok(tw_library_load(library, PLUGINS "/older.so"));
    assert_ok(tw_library_load(library, PLUGINS "/decay.so"));
    assert_fails(tw_library_load(library, PLUGINS "/decay.so"), TW_EXISTS, "decay");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(a_plug_in_offers_its_model),
        WITH_WORLD(a_world_outlives_its_plug_in),
        WITH_WORLD(a_plug_in_built_for_0_1_gives_what_it_gave_then),
        WITH_WORLD(it_runs_beside_sparse_types_and_reads_them),
        WITH_WORLD(a_listing_shows_the_leaves_of_nested_structs),
        WITH_WORLD(files_that_are_not_plug_ins_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
