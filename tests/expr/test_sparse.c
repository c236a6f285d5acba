/* Sparse types in the language, where rows are skipped or come in a set's order. */
#include "base/common.h"
#include "fixture.h"

TW_SPARSE_COMPONENT(Charge, (double, volts));
TW_SPARSE_TAG(Earthed);

static tw_world *new_charged_world(const tw_world_options *options) {
    tw_world *world = new_world(options);
    assert_ok(tw_define(world, TW_TYPE(Charge), NULL));
    assert_ok(tw_define(world, TW_TYPE(Earthed), NULL));
    return world;
}

TEST(a_spawn_rule_numbers_its_own_entities_and_leaves_the_others) {
    tw_world *world = new_charged_world(&(tw_world_options){.chunk_bytes = 1});
    spawn(world, "300", "result.i = index");
    assert_ok(apply(world, "if result.i % 3 == 0 { add Charge(volts = -1) }"));
    spawn(world, "200", "result.i = 300 + index; charge.volts = index");
    spawn(world, "150", "result.i = 500 + index");
    spawn(world, "140", "result.i = 650 + index; charge.volts = 200 + index");
    for (tw_entity entity = 1; entity <= 790; entity++) {
        assert_int_equal(tw_get(world, entity, Result)->i, entity - 1);
    }
    assert_holds(world, "count(Charge) == 440 and sum(charge.volts) == 339 * 340 / 2 - 100");
    tw_destroy(&world);
}

TEST(a_test_for_a_sparse_type_is_made_row_by_row) {
    tw_world *world = new_charged_world(NULL);
    spawn(world, "600", "result.i = index");
    assert_ok(apply(world,
                    "if result.i % 2 == 0 { add Earthed }; if result.i % 3 == 0 { add Frozen }"
                    "; if result.i % 5 == 0 { add Charge }"));
    assert_holds(world, "count(Earthed or Charge) == 360");
    assert_holds(world, "count(Charge and (Frozen or Earthed)) == 80");
    assert_ok(apply(world, "charge.volts = 1; if Frozen { charge.volts = 3 }"));
    assert_holds(world, "sum(charge.volts) == 80 + 3 * 40");
    tw_destroy(&world);
}

/* A sum of floats restarts every 2,048 rows, whether or not the rows there take part. */
TEST(sums_of_floats_are_the_same_at_every_chunk_size) {
    static const size_t chunk_bytes[] = {0, 1, 16384};
    static const char *const sums[] = {"sum(result.f where not Earthed)", "sum(charge.volts)",
                                       "sum(result.f * charge.volts where not Earthed)"};
    double first[TWI_LENGTH(sums)];
    for (size_t c = 0; c < TWI_LENGTH(chunk_bytes); c++) {
        tw_world *world = new_charged_world(&(tw_world_options){.chunk_bytes = chunk_bytes[c]});
        spawn(world, "9000", "result.f = normal(0, 1000); result.i = index");
        assert_ok(apply(world, "if result.i >= 6500 { add Frozen }"));
        assert_ok(apply(world, "if chance(0.9) { add Charge(volts = normal(0, 9)) }\n"
                               "if result.i % 2048 < 600 or chance(0.3) { add Earthed }"));
        for (size_t s = 0; s < TWI_LENGTH(sums); s++) {
            double sum = evaluate(world, sums[s]).number;
            first[s] = c == 0 ? sum : first[s];
            assert_true(sum == first[s] && sum != 0);
        }
        tw_destroy(&world);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spawn_rule_numbers_its_own_entities_and_leaves_the_others),
        cmocka_unit_test(a_test_for_a_sparse_type_is_made_row_by_row),
        cmocka_unit_test(sums_of_floats_are_the_same_at_every_chunk_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
