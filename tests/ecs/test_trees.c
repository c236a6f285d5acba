/* Ordered children, copies of trees, prefabs and disabled entities. */
#include <stdio.h>

#include "fixture.h"

TW_COMPONENT(Crew, (array, tw_entity, pair, 2), (list, tw_entity, all));
TW_SPARSE_COMPONENT(Burning, (int32_t, heat));
TW_TAG(Disabled);
TW_TAG(Prefab);

enum { MOST = 16 };

/* The Numbers of a tree, depth first. */
static const char *outline(const tw_world *world, tw_entity root) {
    static char text[MOST + 1];
    tw_entity entities[MOST];
    size_t count;
    assert_ok(tw_list_tree(world, root, entities, NULL, MOST, &count));
    for (size_t i = 0; i < count; i++) {
        text[i] = (char)('0' + number_of(world, entities[i]));
    }
    text[count] = '\0';
    return text;
}

static tw_entity spawn_under(tw_world *world, tw_entity parent, int64_t n) {
    tw_entity child = spawn_number(world, n);
    assert_ok(tw_attach_to(world, child, parent));
    return child;
}

WORLD_TEST(children_keep_the_order_attached_though_ids_are_recycled) {
    tw_entity parent = spawn_number(world, 9), children[4], found[5];
    assert_ok(tw_despawn(world, spawn_number(world, 0)));
    for (int i = 0; i < 4; i++) {
        children[i] = spawn_under(world, parent, i);
    }
    assert_true(children[0] > children[3]);
    tw_world *copies[] = {fork_of(world), reloaded(world)};
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(tw_children(copies[i], parent, found, 5), 4);
        assert_memory_equal(found, children, sizeof children);
        assert_ok(tw_attach_to(copies[i], children[1], parent));
        assert_ok(tw_set_parent(copies[i], spawn_number(copies[i], 8), parent));
        assert_string_equal(outline(copies[i], parent), "980231");
        tw_destroy(&copies[i]);
    }
    assert_fails(tw_attach_to(world, parent, children[2]), TW_INVALID, "its own ancestor");
    assert_fails(tw_attach_to(world, parent, 99), TW_NOT_FOUND, "entity 99 is not alive");
    assert_ok(tw_remove_resource_key(world, tw_find_type(world, "TwLastAttached")->key));
    spawn_under(world, parent, 4); /* as in a world that imported its links */
    assert_string_equal(outline(world, parent), "901234");
}

/* The world follows the changes to many blocks of links, and a snapshot starts afresh. */
TEST(a_large_forest_is_listed_alike_from_any_past) {
    enum { NODES = 1500 };
    static tw_entity nodes[NODES], listed[2][NODES], parents[2][NODES];
    tw_world *world = new_world((tw_world_options){.chunk_bytes = 1});
    spawn_numbers(world, NODES, nodes);
    tw_rng rng = tw_rng_for(1, 0);
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < (round == 0 ? 3 * NODES : round % 4); i++) {
            uint32_t child = 1 + tw_random_below(&rng, NODES - 1);
            uint32_t parent = tw_random_below(&rng, i % 2 && child > 3 ? 3 : child);
            assert_ok(
                (child % 5 ? tw_attach_to : tw_set_parent)(world, nodes[child], nodes[parent]));
        }
        tw_world *worlds[] = {world, snapshot_of(world)};
        for (size_t w = 0, count; w < 2; w++) {
            assert_ok(tw_list_parents_first(worlds[w], QUERY((with, Number)), listed[w], parents[w],
                                            NODES, &count));
            assert_int_equal(count, NODES);
        }
        tw_destroy(&worlds[1]);
        assert_memory_equal(listed[0], listed[1], sizeof listed[0]);
        assert_memory_equal(parents[0], parents[1], sizeof parents[0]);
        size_t at = 0, size;
        while (listed[0][at] != nodes[0]) {
            at++;
        }
        assert_ok(tw_list_tree(world, nodes[0], listed[1], NULL, NODES, &size));
        assert_memory_equal(listed[0] + at, listed[1], size * sizeof(tw_entity));
    }
    tw_destroy(&world);
}

static void note_death(tw_world *world, const tw_event *event, void *user) {
    char *log = user;
    snprintf(log + strlen(log), 16, "%d<%d ", (int)((const Number *)event->value)->n,
             (int)tw_parent(world, event->entity));
}

TEST(attached_children_die_first_and_know_their_parent) {
    static const char *const expected[] = {"2<0 3<0 4<0 5<0 ", "4<2 5<3 3<2 2<1 "};
    for (int is_attached = 0; is_attached < 2; is_attached++) {
        tw_world *world = new_world((tw_world_options){0});
        spawn_numbers(world, 6, NULL);
        static const tw_entity parents[] = {[2] = 1, [3] = 2, [4] = 2, [5] = 3};
        for (tw_entity child = 2; child <= 5; child++) {
            assert_ok(tw_set(world, child, TW_NEW(Number, (int64_t)child)));
            assert_ok((is_attached ? tw_attach_to : tw_set_parent)(world, child, parents[child]));
        }
        char log[96] = "";
        tw_observer observer = {TW_ON_REMOVE, TW_TYPE(Number), .notify = note_death, .user = log};
        assert_ok(tw_observe(world, &observer, NULL));
        assert_ok(tw_despawn(world, 2));
        assert_string_equal(log, expected[is_attached]);
        assert_int_equal(tw_parent(world, 2), 0);
        assert_int_equal(tw_entity_count(world), 2);
        tw_destroy(&world);
    }
}

static void check_copy(const tw_world *world, tw_entity copy, tw_entity outsider) {
    tw_entity made[4], link;
    size_t count;
    assert_string_equal(outline(world, copy), "7231");
    assert_ok(tw_list_tree(world, copy, made, NULL, 4, &count));
    assert_int_equal(tw_parent(world, copy), 0);
    const Crew *crew = tw_get(world, copy, Crew);
    assert_true(crew->pair[0] == made[2] && crew->pair[1] == outsider);
    const tw_entity *all = tw_list_items(&crew->all, TW_ENTITY, &count);
    assert_true(count == 2 && all[0] == made[3] && all[1] == copy);
    assert_int_equal(tw_get(world, made[2], Burning)->heat, 5);
    assert_int_equal(tw_links_from(world, made[3], TW_KEY(Enemy), &link, 1), 1);
    assert_int_equal(tw_get(world, link, TwLink)->target, outsider);
    assert_int_equal(tw_links_to(world, made[1], TW_KEY(Enemy), &link, 1), 1);
    assert_int_equal(tw_get(world, link, TwLink)->source, made[2]);
    assert_int_equal(tw_links_to(world, copy, TW_KEY(Enemy), NULL, 0), 0);
}

WORLD_TEST(a_copy_of_a_tree_refers_to_itself) {
    tw_entity outsider = spawn_number(world, 9), root = spawn_under(world, outsider, 0);
    tw_entity one = spawn_under(world, root, 1), two = spawn_number(world, 2);
    assert_ok(tw_set_parent(world, two, root));
    tw_entity three = spawn_under(world, two, 3), copy = 0;
    Crew crew = {{three, outsider}, {0}};
    assert_ok(tw_make_list(world, TW_ENTITY, (tw_entity[]){one, root}, 2, &crew.all));
    assert_ok(tw_add(world, root, TW_VALUE(Crew, &crew)));
    assert_ok(tw_add(world, three, TW_NEW(Burning, 5)));
    assert_ok(tw_link(world, NULL, one, outsider, TW_UNLINK, TW_DEFAULT(Enemy)));
    assert_ok(tw_link(world, NULL, three, two, TW_UNLINK, TW_DEFAULT(Enemy)));
    assert_ok(tw_link(world, NULL, outsider, root, TW_UNLINK, TW_DEFAULT(Enemy)));

    tw_value seven = TW_NEW(Number, 7);
    assert_ok(tw_clone_tree(world, root, &copy, &seven, 1));
    check_copy(world, copy, outsider);
    assert_ok(tw_despawn(world, copy)); /* so that the next takes recycled ids */
    TW_EACH(world, entity, (read, Crew, each)) {
        assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Frozen)));
        assert_ok(tw_clone_tree(world, entity, &copy, &seven, 1));
    }
    assert_ok(tw_loop_status());
    check_copy(world, copy, outsider);
    assert_string_equal(outline(world, outsider), "90231");

    uint64_t hash = tw_hash(world);
    tw_value twice[] = {TW_DEFAULT(Frozen), TW_DEFAULT(Frozen)};
    assert_fails(tw_clone_tree(world, root, NULL, twice, 2), TW_INVALID, "given twice");
    assert_fails(tw_clone_tree(world, 999, NULL, NULL, 0), TW_NOT_FOUND, "not alive");
    assert_int_equal(tw_hash(world), hash);
}

WORLD_TEST(a_prefab_is_passed_over_and_its_instances_are_not) {
    tw_entity prefab, copy, child, limb = spawn_number(world, 1);
    spawn_under(world, limb, 2);
    assert_ok(tw_spawn(world, &prefab, TW_NEW(Number, 0), TW_DEFAULT(TwPrefab)));
    assert_ok(tw_attach_to(world, limb, prefab));
    assert_int_equal(count_of(world, QUERY((with, Number))), 0);
    assert_int_equal(count_of(world, QUERY((with, Number), (with, TwPrefab))), 3);
    assert_ok(tw_instantiate(world, prefab, &copy, NULL, 0));
    assert_ok(tw_clone_tree(world, prefab, NULL, NULL, 0));
    assert_string_equal(outline(world, copy), "012");
    assert_int_equal(count_of(world, QUERY((with, Number))), 3);
    assert_int_equal(count_of(world, QUERY((with, Number), (with_optional, TwPrefab))), 9);

    TW_EACH(world, entity, (with, Number)) { /* where neither is alive yet */
        assert_ok(tw_spawn(world, &prefab, TW_DEFAULT(TwPrefab)));
        assert_ok(tw_spawn(world, &child, TW_NEW(Number, 4)));
        assert_ok(tw_attach_to(world, child, prefab));
    }
    assert_true(tw_has(world, child, TwPrefab) && tw_parent(world, child) == prefab);
    assert_ok(tw_clear(world));
    assert_int_equal(tw_entity_count(world), 0);
}

static void count_event(tw_world *world, const tw_event *event, void *user) {
    (void)world, (void)event;
    ++*(int *)user;
}

WORLD_TEST(a_disabled_tree_leaves_queries_until_it_is_enabled) {
    tw_entity root = spawn_number(world, 0), child = spawn_under(world, root, 1), other;
    assert_ok(tw_spawn(world, &other, TW_NEW(Number, 2), TW_DEFAULT(Disabled), TW_DEFAULT(Prefab)));
    assert_ok(tw_add_all(world, QUERY((with, Number)), TW_NEW(Burning, 1)));
    int left = 0;
    tw_observer observer = {TW_ON_LEAVE, .query = QUERY((with, Number)), .notify = count_event,
                            .user = &left};
    assert_ok(tw_observe(world, &observer, NULL));
    assert_ok(tw_enable(world, root, false));
    assert_int_equal(left, 2);
    assert_matches(world, QUERY((with, Number)), other);
    assert_matches(world, QUERY((read, Burning, burning)), other);
    TW_EACH(world, entity, (write, Burning, burning)) {
        burning->heat++;
    }
    assert_int_equal(tw_get(world, child, Burning)->heat, 1);
    assert_int_equal(tw_get(world, other, Burning)->heat, 2);
    assert_int_equal(count_of(world, NULL), tw_entity_count(world));

    tw_world *fork = fork_of(world);
    assert_ok(tw_remove_all(fork, QUERY((with, Burning)), Burning));
    assert_true(tw_has(fork, child, Burning) && !tw_has(fork, other, Burning));
    assert_ok(tw_remove_all(fork, NULL, Burning));
    assert_false(tw_has(fork, child, Burning));
    assert_ok(tw_remove_all(fork, QUERY((with, Number)), TwDisabled));
    assert_int_equal(count_of(fork, QUERY((with, Number))), 3);
    tw_destroy(&fork);

    tw_type chunked = *TW_TYPE(Burning);
    chunked.storage = TW_CHUNKED;
    assert_ok(tw_upgrade(world, &chunked));
    assert_true(tw_has_key(world, child, tw_type_key(&chunked)));
    assert_ok(tw_enable(world, root, true));
    assert_int_equal(count_of(world, QUERY((with, Number))), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(children_keep_the_order_attached_though_ids_are_recycled),
        cmocka_unit_test(a_large_forest_is_listed_alike_from_any_past),
        cmocka_unit_test(attached_children_die_first_and_know_their_parent),
        with_world(a_copy_of_a_tree_refers_to_itself),
        with_world(a_prefab_is_passed_over_and_its_instances_are_not),
        with_world(a_disabled_tree_leaves_queries_until_it_is_enabled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
