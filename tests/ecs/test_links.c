/* Relationships and the hierarchy. */
#include "fixture.h"

TW_COMPONENT(Owes, (int32_t, amount));
TW_TAG(Likes);

WORLD_TEST(links_carry_data_and_are_walked_from_both_ends_by_type) {
    spawn_numbers(world, 3, NULL);
    tw_entity debt, liking, other_debt, found[3];
    assert_ok(tw_link(world, &debt, 1, 2, TW_UNLINK, TW_NEW(Owes, 10)));
    assert_ok(tw_link(world, &liking, 1, 3, TW_UNLINK, TW_DEFAULT(Likes)));
    assert_ok(tw_link(world, &other_debt, 3, 2, TW_UNLINK, TW_NEW(Owes, 5)));
    assert_int_equal(tw_links_from(world, 1, 0, found, 3), 2);
    assert_true(found[0] == debt && found[1] == liking);
    assert_int_equal(tw_links_from(world, 1, TW_KEY(Likes), found, 3), 1);
    assert_int_equal(tw_get(world, found[0], TwLink)->target, 3);
    assert_int_equal(tw_links_to(world, 2, TW_KEY(Owes), NULL, 0), 2);
    assert_int_equal(tw_links_to(world, 2, TW_KEY(Owes), found, 3), 2);
    assert_int_equal(tw_get(world, found[1], Owes)->amount, 5);
    assert_int_equal(tw_links_to(world, 1, 0, found, 3), 0);
}

WORLD_TEST(the_rule_says_whether_the_source_dies_with_the_target) {
    spawn_numbers(world, 4, NULL);
    assert_ok(tw_link(world, NULL, 2, 1, TW_UNLINK, TW_DEFAULT(Likes)));
    assert_ok(tw_link(world, NULL, 3, 1, TW_CASCADE, TW_DEFAULT(Likes)));
    assert_ok(tw_link(world, NULL, 1, 4, TW_CASCADE, TW_DEFAULT(Likes)));
    assert_ok(tw_despawn(world, 1));
    assert_int_equal(tw_entity_count(world), 2);
    assert_true(tw_alive(world, 2) && tw_alive(world, 4));
    assert_int_equal(tw_links_from(world, 2, 0, NULL, 0), 0);
    assert_fails(tw_link(world, NULL, 2, 1, TW_UNLINK, TW_DEFAULT(Likes)), TW_NOT_FOUND,
                 "a link cannot end at entity");
}

WORLD_TEST(a_links_ends_cannot_be_changed_by_any_route) {
    spawn_numbers(world, 2, NULL);
    tw_entity link;
    assert_ok(tw_link(world, &link, 1, 2, TW_UNLINK, TW_DEFAULT(Likes)));
    uint64_t hash = tw_hash(world);
    assert_null(tw_get_mut(world, link, TwLink));
    assert_int_not_equal(tw_set(world, link, TW_NEW(TwLink, 2, 1, false)), TW_OK);
    assert_int_not_equal(tw_add(world, 1, TW_NEW(TwLink, 2, 2, false)), TW_OK);
    assert_int_not_equal(tw_add(world, link, TW_DEFAULT(TwChildOf)), TW_OK);
    assert_int_not_equal(tw_remove(world, link, TwLink), TW_OK);
    assert_int_not_equal(tw_set_all(world, NULL, TW_NEW(TwLink, 2, 1, false)), TW_OK);
    assert_int_not_equal(tw_remove_all(world, NULL, TwLink), TW_OK);
    TW_EACH(world, entity, (write, TwLink, ends)) {
        fail();
    }
    assert_int_not_equal(tw_loop_status(), TW_OK);
    assert_int_equal(tw_hash(world), hash);
}

WORLD_TEST(children_can_be_moved_and_freed_and_die_with_their_parent) {
    spawn_numbers(world, 5, NULL);
    assert_ok(tw_set_parent(world, 3, 1));
    assert_ok(tw_set_parent(world, 2, 1));
    assert_ok(tw_set_parent(world, 4, 3));
    assert_ok(tw_set_parent(world, 5, 3));
    tw_entity children[2];
    assert_int_equal(tw_children(world, 1, children, 2), 2);
    assert_true(children[0] == 2 && children[1] == 3);
    assert_fails(tw_set_parent(world, 1, 4), TW_INVALID, "entity 1 would be its own ancestor");
    assert_int_not_equal(tw_link(world, NULL, 4, 2, TW_CASCADE, TW_DEFAULT(TwChildOf)), TW_OK);

    assert_ok(tw_set_parent(world, 2, 0));
    assert_ok(tw_set_parent(world, 5, 2));
    assert_int_equal(tw_parent(world, 2), 0);
    assert_ok(tw_despawn(world, 1));
    assert_int_equal(count_of(world, QUERY((with, Number))), 2);
    assert_int_equal(tw_parent(world, 5), 2);
}

WORLD_TEST(a_cycle_made_inside_a_query_is_refused_too) {
    spawn_numbers(world, 2, NULL);
    TW_EACH(world, entity, (with, Number)) {
        (void)tw_set_parent(world, entity, 3 - entity);
    }
    assert_int_equal(tw_parent(world, 1), 2);
    assert_int_equal(tw_parent(world, 2), 0);
}

WORLD_TEST(despawning_a_whole_query_cascades) {
    tw_entity boss, minion = spawn_number(world, 0);
    assert_ok(tw_spawn(world, &boss, TW_DEFAULT(Enemy)));
    assert_ok(tw_set_parent(world, minion, boss));
    assert_ok(tw_despawn_all(world, QUERY((with, Enemy))));
    assert_int_equal(tw_entity_count(world), 0);
}

WORLD_TEST(links_are_state_and_make_no_archetype_per_target) {
    spawn_numbers(world, 500, NULL);
    for (tw_entity child = 2; child <= 500; child++) {
        assert_ok(tw_set_parent(world, child, child / 2));
    }
    assert_int_equal(stats_of(world).archetypes, 2);
    tw_world *before = snapshot_of(world);
    tw_world *copies[] = {fork_of(world), reloaded(world)};
    assert_ok(tw_despawn(world, 2));
    for (int i = 0; i < 2; i++) {
        assert_int_equal(tw_parent(copies[i], 9), 4);
        assert_ok(tw_despawn(copies[i], 2));
        assert_int_equal(tw_hash(copies[i]), tw_hash(world));
        tw_destroy(&copies[i]);
    }
    assert_ok(tw_restore(world, before));
    assert_int_equal(tw_children(world, 2, NULL, 0), 2);
    tw_destroy(&before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(links_carry_data_and_are_walked_from_both_ends_by_type),
        with_world(the_rule_says_whether_the_source_dies_with_the_target),
        with_world(a_links_ends_cannot_be_changed_by_any_route),
        with_world(children_can_be_moved_and_freed_and_die_with_their_parent),
        with_world(a_cycle_made_inside_a_query_is_refused_too),
        with_world(despawning_a_whole_query_cascades),
        with_world(links_are_state_and_make_no_archetype_per_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
