/* Lists sorted by a field or by a comparison. */
#include <math.h>

#include "fixture.h"

TW_COMPONENT(Keys, (int8_t, small), (uint64_t, wide), (int64_t, whole), (float, single),
             (double, real), (tw_text, word), (array, float, pair, 2));

static int order_of_reals(double a, double b, int sign) {
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : sign * ((a > b) - (a < b));
}

static int order_of(const char *field, const Keys *a, const Keys *b, int sign) {
    if (strcmp(field, "wide") == 0) {
        return sign * ((a->wide > b->wide) - (a->wide < b->wide));
    }
    if (strcmp(field, "whole") == 0) {
        return sign * ((a->whole > b->whole) - (a->whole < b->whole));
    }
    if (strcmp(field, "single") == 0) {
        return order_of_reals((double)a->single, (double)b->single, sign);
    }
    if (strcmp(field, "real") == 0) {
        return order_of_reals(a->real, b->real, sign);
    }
    if (strcmp(field, "word") == 0) {
        int order = strcmp(tw_text_string(&a->word), tw_text_string(&b->word));
        return sign * order;
    }
    return sign * (a->small - b->small);
}

static int compare_small(const void *a, const void *b, void *user) {
    return order_of(user, a, b, 1);
}

static void spawn_keys(tw_world *world, tw_rng *rng) {
    static const double odd[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, -NAN, 1e-40};
    static const char *const words[] = {"", "a", "ab", "b", "\xc3\xa9"};
    uint64_t wide = (uint64_t)tw_random_below(rng, UINT32_MAX) << tw_random_below(rng, 33);
    double real = tw_random_below(rng, 5) ? tw_random_below(rng, 4000) / 7.0 - 200
                                          : odd[tw_random_below(rng, 7)];
    Keys keys = {
        (int8_t)((int)tw_random_below(rng, 9) - 4),     wide, (int64_t)wide, (float)real, real,
        text_of(world, words[tw_random_below(rng, 5)]), {0}};
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_VALUE(Keys, &keys)));
    if (tw_random_below(rng, 4) == 0) { /* so that rows are not in the order of handles */
        assert_ok(tw_add(world, entity, TW_DEFAULT(Enemy)));
    }
    if (tw_random_below(rng, 8) == 0) {
        assert_ok(tw_despawn(world, entity));
    }
}

static void check_sorted(const tw_world *world, const tw_order *order, const char *field) {
    static tw_entity sorted[6000];
    size_t count;
    assert_ok(tw_list_sorted(world, NULL, order, sorted, 6000, &count));
    assert_int_equal(count, count_of(world, QUERY((with, Keys))));
    for (size_t i = 1; i < count; i++) {
        int sign = order_of(field, tw_get(world, sorted[i - 1], Keys),
                            tw_get(world, sorted[i], Keys), order->descending ? -1 : 1);
        assert_true(sign < 0 || (sign == 0 && sorted[i - 1] < sorted[i]));
    }
}

WORLD_TEST(every_kind_of_key_sorts_both_ways_with_ties_by_handle) {
    static const char *const fields[] = {"small", "wide", "whole", "single", "real", "word"};
    tw_rng rng = tw_rng_for(1, 0);
    spawn_number(world, 0);
    for (size_t size = 0; size < 6000; size = 3 * size + 15) {
        while (tw_entity_count(world) <= size) {
            spawn_keys(world, &rng);
        }
        for (int descending = 0; descending < 2; descending++) {
            tw_order order = {TW_TYPE(Keys), .compare = compare_small, .user = (void *)"small",
                              .descending = descending};
            check_sorted(world, &order, "small");
            for (size_t f = 0; f < sizeof fields / sizeof *fields; f++) {
                order = (tw_order){TW_TYPE(Keys), fields[f], .descending = descending};
                check_sorted(world, &order, fields[f]);
            }
        }
    }
}

WORLD_TEST(a_short_list_gets_the_first_matches) {
    spawn_numbers(world, 5, NULL);
    assert_ok(tw_add(world, 5, TW_DEFAULT(Frozen)));
    tw_entity best[2];
    size_t count;
    tw_order order = {TW_TYPE(Number), "n", .descending = true};
    assert_ok(tw_list_sorted(world, QUERY((without, Frozen)), &order, best, 2, &count));
    assert_true(count == 4 && best[0] == 4 && best[1] == 3);
}

TW_COMPONENT(Label, (chars, name, 4));

WORLD_TEST(characters_sort_as_text) {
    static const Label labels[] = {
        {{'b', 0, 'z'}}, {{'a', 'b', 'c', 'd'}}, {{'b', 0, 'a'}}, {"ab"}};
    for (size_t i = 0; i < 4; i++) {
        assert_ok(tw_spawn(world, NULL, TW_VALUE(Label, &labels[i])));
    }
    tw_entity sorted[4];
    size_t count;
    tw_order order = {.type = TW_TYPE(Label), .field = "name"};
    assert_ok(tw_list_sorted(world, NULL, &order, sorted, 4, &count));
    assert_memory_equal(sorted, ((tw_entity[]){4, 2, 1, 3}), sizeof sorted);
}

static tw_status sort_by(const tw_world *world, const tw_type *type, const char *field) {
    size_t count;
    return tw_list_sorted(world, NULL, &(tw_order){.type = type, .field = field}, NULL, 0, &count);
}

WORLD_TEST(an_order_that_cannot_be_is_refused) {
    assert_fails(sort_by(world, TW_TYPE(Keys), NULL), TW_INVALID, "either a field or a comparison");
    assert_fails(sort_by(world, TW_TYPE(Keys), "z"), TW_NOT_FOUND, "Keys has no field z");
    assert_fails(sort_by(world, TW_TYPE(Keys), "pair"), TW_INVALID, "Keys.pair has several items");
    assert_fails(sort_by(world, TW_TYPE(Frozen), "n"), TW_INVALID, "Frozen is a tag");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(every_kind_of_key_sorts_both_ways_with_ties_by_handle),
        with_world(a_short_list_gets_the_first_matches),
        with_world(characters_sort_as_text),
        with_world(an_order_that_cannot_be_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
