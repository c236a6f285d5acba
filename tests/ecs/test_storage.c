/* Domains, local indexes, and stable and local components. */
#include "fixture.h"

TW_STABLE_COMPONENT(Body, (double, x), (double, vx, 1));

static tw_world *agent(uint32_t domain) {
    return new_world((tw_world_options){.domain_bits = 11, .domain = domain});
}

WORLD_TEST(agents_that_spawn_on_their_own_never_collide) {
    tw_world *a = agent(0), *b = agent(2047);
    for (int i = 0; i < 100; i++) {
        tw_entity ours = spawn_number(a, i), theirs = spawn_number(b, -i);
        assert_int_equal(tw_entity_domain(a, theirs), 2047);
        assert_true(theirs < UINT64_C(1) << 31);
        assert_ok(tw_adopt(a, theirs, (tw_value[]){TW_NEW(Number, -i)}, 1));
        assert_ok(tw_adopt(b, ours, (tw_value[]){TW_NEW(Number, i)}, 1));
        assert_fails(tw_adopt(b, ours, NULL, 0), TW_EXISTS, "is in use");
    }
    assert_int_equal(tw_content_hash(a), tw_content_hash(b));
    assert_true(stats_of(a).block_bytes < 1 << 20); /* memory follows entities, not ids */
    tw_destroy(&a);
    tw_destroy(&b);
}

WORLD_TEST(a_foreign_id_is_never_recycled_here) {
    tw_world *a = agent(1), *b = agent(2);
    tw_entity theirs = spawn_number(b, 0);
    assert_ok(tw_adopt(a, theirs, NULL, 0));
    assert_ok(tw_despawn(a, theirs));
    assert_int_equal(tw_entity_domain(a, spawn_number(a, 0)), 1);
    assert_int_not_equal(tw_adopt(b, theirs + 1, NULL, 0), TW_OK); /* its own domain */
    tw_destroy(&a);
    tw_destroy(&b);
    assert_int_not_equal(tw_create(&(tw_world_options){.domain_bits = 2, .domain = 4}, &a), TW_OK);
    assert_int_not_equal(tw_create(&(tw_world_options){.domain_bits = 12}, &a), TW_OK);
}

WORLD_TEST(local_indexes_are_low_dense_and_go_both_ways) {
    tw_world *a = agent(5);
    tw_entity entities[4] = {spawn_number(a, 0), 2000u << 20 | 77, 9};
    assert_ok(tw_use_local_index(a));
    assert_ok(tw_adopt(a, entities[1], NULL, 0));
    assert_ok(tw_adopt(a, entities[2], NULL, 0));
    for (uint32_t i = 0; i < 3; i++) {
        assert_int_equal(tw_local_index(a, entities[i]), i);
        assert_int_equal(tw_entity_at(a, i), entities[i]);
    }
    assert_ok(tw_despawn(a, entities[1]));
    assert_int_equal(tw_local_index(a, entities[1]), TW_NO_INDEX);
    assert_int_equal(tw_entity_at(a, 1), 0);
    assert_int_equal(tw_local_index(a, spawn_number(a, 0)), 1);
    assert_int_equal(tw_local_index_end(a), 3);
    tw_destroy(&a);
}

WORLD_TEST(a_stable_value_stays_put_when_its_archetype_changes) {
    tw_entity first, entity;
    assert_ok(tw_spawn(world, &first, TW_DEFAULT(Body)));
    assert_ok(tw_spawn(world, &entity, TW_NEW(Body, .x = 5)));
    const Body *body = tw_get(world, entity, Body);
    assert_ok(tw_despawn(world, first));
    assert_ok(tw_add(world, entity, TW_DEFAULT(Position)));
    assert_ok(tw_spawn_copies(world, 3000, NULL, (tw_value[]){TW_DEFAULT(Body)}, 1));
    assert_ok(tw_add_all(world, NULL, TW_DEFAULT(Frozen)));
    assert_ptr_equal(tw_get(world, entity, Body), body);
    assert_true(body->x == 5);
}

WORLD_TEST(stable_arrays_serve_direct_indexed_loops) {
    tw_entity entities[600];
    assert_ok(tw_spawn_copies(world, 600, entities, (tw_value[]){TW_DEFAULT(Body)}, 1));
    tw_world *before = snapshot_of(world);
    for (int i = 0; i < 600; i++) {
        uint32_t index = tw_local_index(world, entities[i]);
        Body *page = tw_stable_page_mut(world, Body, index / TW_PAGE_VALUES);
        page[index % TW_PAGE_VALUES].x += i * page[index % TW_PAGE_VALUES].vx;
    }
    assert_true(tw_get(world, entities[599], Body)->x == 599);
    assert_true(tw_stable_page(before, Body, 1)[3].x == 0);
    assert_int_not_equal(tw_hash(world), tw_hash(before));
    assert_null(tw_stable_page_mut(before, Body, 0));
    tw_destroy(&before);
}

TW_PROCESSOR(glide, (write, Body, body), (without, Frozen)) {
    for (size_t i = 0; i < count; i++) {
        body[i].x += body[i].vx;
    }
}

WORLD_TEST(queries_processors_and_saves_treat_stable_types_alike) {
    assert_ok(tw_spawn_copies(world, 3000, NULL, (tw_value[]){TW_DEFAULT(Body)}, 1));
    assert_ok(tw_despawn(world, 2));
    assert_ok(tw_add(world, 3, TW_DEFAULT(Frozen)));
    TW_EACH(world, entity, (write, Body, body)) {
        body->vx = (double)entity;
    }
    assert_ok(tw_add_processor(world, glide, 0));
    assert_ok(tw_run(world, 2));
    tw_world *copy = reloaded(world);
    assert_int_equal(tw_hash(copy), tw_hash(world));
    assert_int_equal(count_of(copy, QUERY((with, Body))), 2999);
    TW_EACH(copy, entity, (read, Body, body)) {
        assert_true(body->x == (entity == 3 ? 0 : 2.0 * (double)entity));
    }
    tw_destroy(&copy);
}

WORLD_TEST(a_stable_value_written_in_a_loop_is_seen_by_get_and_the_reverse) {
    assert_ok(tw_spawn_copies(world, 3, NULL, (tw_value[]){TW_DEFAULT(Body)}, 1));
    assert_ok(tw_despawn(world, 1));
    TW_EACH(world, entity, (write, Body, body)) {
        body->x = 4;
        assert_true(tw_get(world, entity, Body)->x == 4);
        tw_get_mut(world, entity, Body)->vx = 9;
    }
    assert_true(tw_get(world, 3, Body)->x == 4 && tw_get(world, 3, Body)->vx == 9);
}

typedef struct Mesh {
    int *released;
} Mesh;

static void release_mesh(void *value) {
    ++*((Mesh *)value)->released;
}

static const tw_local_type MESH = {sizeof(Mesh), 128, release_mesh};

WORLD_TEST(a_local_value_is_not_state_and_is_destroyed_once) {
    int released = 0;
    tw_world *own = new_world((tw_world_options){0});
    spawn_numbers(own, 4, NULL);
    uint64_t hash = tw_hash(own);
    for (tw_entity entity = 1; entity <= 4; entity++) {
        assert_ok(tw_attach(own, entity, &MESH, &(Mesh){&released}));
    }
    assert_int_equal(tw_hash(own), hash);
    tw_world *fork = fork_of(own);
    assert_null(tw_attached(fork, 1, &MESH));
    tw_destroy(&fork);

    Mesh *mesh = tw_attached(own, 4, &MESH);
    assert_int_equal((uintptr_t)mesh % 128, 0);
    assert_ok(tw_attach(own, 1, &MESH, &(Mesh){&released}));
    tw_detach(own, 2, &MESH);
    assert_ok(tw_despawn(own, 3));
    assert_int_equal(released, 3);
    assert_ok(tw_add(own, 4, TW_DEFAULT(Frozen)));
    assert_ptr_equal(tw_attached(own, 4, &MESH), mesh);
    assert_fails(tw_attach(own, 3, &MESH, &(Mesh){&released}), TW_NOT_FOUND,
                 "entity 3 is not alive");
    tw_destroy(&own);
    assert_int_equal(released, 5);
}

WORLD_TEST(a_restore_destroys_the_local_values_of_what_it_removes) {
    int released = 0;
    tw_entity old = spawn_number(world, 0);
    tw_world *before = snapshot_of(world);
    tw_entity young = spawn_number(world, 1);
    assert_ok(tw_attach(world, old, &MESH, &(Mesh){&released}));
    assert_ok(tw_attach(world, young, &MESH, &(Mesh){&released}));
    assert_ok(tw_restore(world, before));
    assert_int_equal(released, 1);
    assert_int_equal(spawn_number(world, 2), young);
    assert_null(tw_attached(world, young, &MESH));
    assert_non_null(tw_attached(world, old, &MESH));
    assert_ok(tw_clear(world));
    assert_int_equal(released, 2);
    tw_destroy(&before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(agents_that_spawn_on_their_own_never_collide),
        with_world(a_foreign_id_is_never_recycled_here),
        with_world(local_indexes_are_low_dense_and_go_both_ways),
        with_world(a_stable_value_stays_put_when_its_archetype_changes),
        with_world(stable_arrays_serve_direct_indexed_loops),
        with_world(queries_processors_and_saves_treat_stable_types_alike),
        with_world(a_stable_value_written_in_a_loop_is_seen_by_get_and_the_reverse),
        with_world(a_local_value_is_not_state_and_is_destroyed_once),
        with_world(a_restore_destroys_the_local_values_of_what_it_removes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
