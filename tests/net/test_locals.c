/* A local component stays with its entity, and never passes to another that gets the same handle.
 */
#include "game.h"

/* Each entity is born with a number of its own, and its local holds the same. */
TW_COMPONENT(Born, (uint64_t, serial), (int32_t, age));
TW_TAG(Tree);
TW_TAG(Dragon);

static const tw_local_type MESH = {.size = sizeof(uint64_t)};
static uint64_t serials;

static tw_entity bear(tw_world *world) {
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_NEW(Born, .serial = ++serials)));
    return entity;
}

static tw_entity dress(tw_world *world, tw_entity entity) {
    assert_ok(tw_attach(world, entity, &MESH, &tw_get(world, entity, Born)->serial));
    return entity;
}

static void age(tw_world *world) {
    TW_EACH(world, entity, (write, Born, born)) {
        born->age++;
    }
}

static bool is_dressed(const tw_world *world, tw_entity entity) {
    return tw_attached(world, entity, &MESH) != NULL;
}

static tw_world *fresh_world(tw_world_options options) {
    tw_world *world;
    assert_ok(tw_create(&options, &world));
    return world;
}

static tw_status bear_and_fail(tw_world *world, void *despawns) {
    tw_entity entity = dress(world, bear(world));
    TW_TRY(despawns ? tw_despawn(world, entity) : TW_OK);
    return tw_fail(TW_FAILED, "on second thoughts");
}

static tw_status try_twice(tw_world *world, void *despawns) {
    assert_fails(tw_atomically(world, bear_and_fail, despawns), TW_FAILED, "second thoughts");
    assert_false(is_dressed(world, bear(world)));
    return TW_OK;
}

enum { KEPT = 6, MOST = 256 };

static void act_at_random(tw_world **kept, tw_world *world, tw_rng *rng) {
    tw_entity entities[MOST];
    size_t count;
    assert_ok(tw_list_entities(world, NULL, entities, MOST, &count));
    tw_entity some = count > 0 ? entities[tw_random_below(rng, (uint32_t)count)] : bear(world);
    tw_world **other = &kept[tw_random_below(rng, KEPT)];
    tw_bytes save = {0};
    int64_t first, last;
    switch (tw_random_below(rng, 12)) {
    case 0:
        assert_ok(tw_despawn(world, some));
        break;
    case 1:
        tw_destroy(other);
        assert_ok(tw_snapshot(world, other));
        break;
    case 2:
        tw_destroy(other);
        assert_ok(tw_fork(world, &(tw_fork_options){.history = 4}, other));
        break;
    case 3:
        assert_ok(tw_restore(world, *other));
        break;
    case 4:
        if (tw_chance(rng, 0.5)) {
            assert_ok(tw_save(*other, &save));
        } else {
            assert_ok(tw_save_delta(world, *other, &save));
        }
        assert_ok(tw_load_with(world, save.data, save.size, NULL));
        tw_bytes_free(&save);
        break;
    case 5:
        if (tw_history_range(world, &first, &last)) {
            int64_t tick = first + tw_random_below(rng, (uint32_t)(last - first + 1));
            assert_ok(tw_rewind(world, tick, NULL, NULL));
        }
        break;
    case 6:
        assert_ok(tw_atomically(world, try_twice, tw_chance(rng, 0.5) ? world : NULL));
        break;
    case 7:
        assert_ok(tw_step(world));
        break;
    case 8:
        dress(world, some);
        break;
    default:
        dress(world, bear(world));
        age(world);
    }
}

TEST(no_mix_of_restores_loads_rewinds_and_undone_changes_misplaces_one) {
    size_t seen = 0;
    for (uint64_t seed = 0; seed < 150; seed++) {
        tw_rng rng = {seed, 0};
        tw_world *live[2] = {fresh_world((tw_world_options){.history = 4})}, *kept[KEPT];
        assert_ok(tw_fork(live[0], NULL, &live[1]));
        for (int i = 0; i < KEPT; i++) {
            assert_ok(tw_snapshot(live[0], &kept[i]));
        }
        for (int turn = 0; turn < 150; turn++) {
            tw_world *world = live[tw_chance(&rng, 0.2)];
            tw_world **swapped = &kept[tw_random_below(&rng, KEPT)];
            if (world == live[1] && !tw_is_snapshot(*swapped)) {
                live[1] = *swapped;
                *swapped = world;
                world = live[1];
            }
            act_at_random(kept, world, &rng);
            TW_EACH(world, entity, (read, Born, born)) {
                const uint64_t *mesh = tw_attached(world, entity, &MESH);
                assert_true(!mesh || *mesh == born->serial);
                seen += mesh != NULL;
            }
        }
        for (int i = 0; i < KEPT; i++) {
            tw_destroy(&kept[i]);
        }
        tw_destroy(&live[0]);
        tw_destroy(&live[1]);
    }
    assert_true(seen > 10000);
}

TEST(one_survives_going_back_to_the_worlds_own_past_and_on_to_its_future) {
    tw_world *world = fresh_world((tw_world_options){0}), *start, *moment;
    tw_entity hero = bear(world);
    tw_bytes save = {0};
    assert_ok(tw_save(world, &save));
    assert_ok(tw_load(world, save.data, save.size));
    assert_ok(tw_snapshot(world, &start));
    dress(world, hero);
    for (int i = 0; i < 200; i++) {
        assert_ok(i % 2 ? tw_snapshot(world, &moment) : tw_fork(world, NULL, &moment));
        age(i % 2 ? world : moment);
        assert_ok(tw_restore(world, moment));
        tw_destroy(&moment);
    }
    assert_ok(tw_restore(world, start));
    assert_true(is_dressed(world, hero));

    assert_ok(tw_load(world, save.data, save.size)); /* in which it is just the same */
    assert_ok(tw_fork(world, NULL, &moment));
    age(moment);
    save.size = 0;
    assert_ok(tw_save_delta(world, moment, &save));
    assert_ok(tw_load(world, save.data, save.size));
    assert_true(is_dressed(world, hero));
    tw_bytes_free(&save);
    tw_destroy(&moment);
    tw_destroy(&start);
    tw_destroy(&world);
}

static void load_from(tw_world *world, const tw_bytes *save) {
    assert_ok(tw_load(world, save->data, save->size));
}

TEST(quick_loads_keep_those_of_entities_that_have_changed) {
    tw_world *world = fresh_world((tw_world_options){0});
    tw_entity hero = dress(world, bear(world)), victim = dress(world, bear(world));
    tw_bytes saves[2] = {{0}};
    assert_ok(tw_add(world, hero, TW_DEFAULT(Tree)));
    assert_ok(tw_save(world, &saves[0]));
    age(world);
    assert_ok(tw_save(world, &saves[1]));
    assert_ok(tw_remove(world, hero, Tree));
    assert_ok(tw_add(world, hero, TW_DEFAULT(Dragon)));
    assert_ok(tw_despawn(world, victim));
    for (int i = 0; i < 300; i++) {
        age(world);
        load_from(world, &saves[i % 2]);
        assert_true(is_dressed(world, hero));
        assert_int_equal(is_dressed(world, victim), i > 0);
        if (i == 0) {
            dress(world, victim);
        }
    }
    tw_bytes_free(&saves[0]);
    tw_bytes_free(&saves[1]);
    tw_destroy(&world);
}

/* Entity 1 only ages, entity 2 gains a type, and entity 3 has another in place of its own. */
static tw_world *new_level(bool is_played, int ticks) {
    tw_world *world = fresh_world((tw_world_options){0});
    for (int i = 0; i < 3; i++) {
        assert_ok(tw_spawn(world, NULL, TW_NEW(Born, .age = is_played), TW_DEFAULT(Tree)));
    }
    for (tw_entity entity = 1; !is_played && entity <= 3; entity++) {
        dress(world, entity);
    }
    if (is_played) {
        assert_ok(tw_add(world, 2, TW_DEFAULT(Dragon)));
        assert_ok(tw_add(world, 3, TW_DEFAULT(Dragon)));
        assert_ok(tw_remove(world, 3, Tree));
    }
    while (ticks-- > 0) {
        assert_ok(tw_step(world));
    }
    return world;
}

TEST(only_tw_load_takes_a_strangers_save_for_the_same_game_and_then_it_knows_the_save) {
    for (int way = 0; way < 3; way++) {
        tw_world *yesterday = new_level(true, way == 1 ? 0 : 5), *world = new_level(false, 0);
        tw_bytes save = {0};
        assert_ok(tw_save(yesterday, &save));
        assert_ok(way == 2 ? tw_load_with(world, save.data, save.size, NULL)
                           : tw_load(world, save.data, save.size));
        assert_int_equal(is_dressed(world, 1), way == 0);
        assert_int_equal(is_dressed(world, 2), way == 0);
        assert_false(is_dressed(world, 3));

        dress(world, 3);
        age(world);
        assert_ok(tw_load_with(world, save.data, save.size, NULL));
        assert_true(is_dressed(world, 3));
        tw_bytes_free(&save);
        tw_destroy(&yesterday);
        tw_destroy(&world);
    }
}

TEST(a_world_that_follows_another_keeps_them_and_so_does_one_that_adopts_a_forks_fork) {
    tw_world *root = fresh_world((tw_world_options){0}), *game, *screen, *trial, *deeper;
    assert_ok(tw_fork(root, NULL, &game));
    assert_ok(tw_fork(game, NULL, &screen));
    tw_entity last = 0;
    for (int frame = 0; frame < 300; frame++) {
        tw_entity young = bear(game);
        age(game);
        assert_ok(tw_restore(screen, game));
        assert_true(frame == 0 || (is_dressed(screen, 1) && is_dressed(screen, last)));
        last = dress(screen, young);
    }
    assert_ok(tw_fork(screen, &(tw_fork_options){.history = 2}, &trial));
    assert_ok(tw_step(trial));
    assert_ok(tw_fork(trial, &(tw_fork_options){.history = 2}, &deeper));
    assert_ok(tw_step(deeper));
    age(deeper);
    tw_entity rival = dress(screen, bear(screen));
    assert_int_equal(bear(deeper), rival);
    assert_ok(tw_restore(screen, deeper));
    assert_true(is_dressed(screen, last));
    assert_false(is_dressed(screen, rival));
    tw_world *all[] = {root, game, screen, trial, deeper};
    for (size_t i = 0; i < 5; i++) {
        tw_destroy(&all[i]);
    }
}

static void join_dressed(uint64_t match) {
    gamer host = new_gamer((tw_session_options){.local_players = 3, .match = match});
    for (int tick = 0; tick < 5; tick++) {
        assert_ok(tw_session_step(host.session, &(Pads){.steer = {1}, .fire = {true}}, NULL));
    }
    tw_bytes saved = {0};
    assert_ok(tw_session_save(host.session, &saved));
    assert_int_equal(saved.data[3], match ? 2 : 1); /* the version, of which 0.1 reads only 1 */
    for (int has_menu = 0; has_menu < 2; has_menu++) {
        gamer late = {.world = new_game(NULL)};
        tw_entity dressed = 1;
        if (has_menu) { /* whose handle is a shot's in the match */
            assert_ok(tw_spawn(late.world, &dressed, TW_DEFAULT(Ship)));
        }
        assert_ok(tw_attach(late.world, dressed, &MESH, &serials));
        tw_session_options options = {.inputs = TW_TYPE(Pads), .players = 2, .match = match};
        assert_ok(tw_session_join(late.world, &options, saved.data, saved.size, &late.session));
        assert_true(tw_alive(late.world, dressed));
        assert_int_equal(is_dressed(late.world, dressed), !has_menu);
        free_gamer(&late);
    }
    tw_bytes_free(&saved);
    free_gamer(&host);
}

TEST(a_joiner_keeps_those_of_the_world_that_the_match_began_with) {
    join_dressed(0);
    join_dressed(7);
}

TEST(a_sessions_rewinds_keep_those_of_the_entities_that_stay) {
    gamer g = new_gamer((tw_session_options){.local_players = 3, .sync_test = true});
    for (int tick = 0; tick < 30; tick++) {
        assert_ok(tw_session_step(g.session, &(Pads){.steer = {1}}, NULL));
        if (tick == 10) {
            assert_ok(tw_attach(g.world, 1, &MESH, &serials));
        }
    }
    assert_true(is_dressed(g.world, 1));
    free_gamer(&g);
}

static void relay(tw_replicator *from, tw_replicator *to) {
    tw_bytes message = {0};
    assert_ok(tw_publish(from, &message));
    assert_ok(tw_replicate(to, 1, message.data, message.size));
    tw_bytes_free(&message);
}

TEST(a_replica_loses_its_own_when_the_sender_issues_the_handle_again) {
    const tw_type *types[] = {TW_TYPE(Tree), TW_TYPE(Dragon)};
    tw_world *worlds[2], *start;
    tw_replicator *ends[2];
    for (uint32_t i = 0; i < 2; i++) {
        worlds[i] = fresh_world((tw_world_options){.domain_bits = 2, .domain = i + 1});
        assert_ok(tw_replicator_create(
            worlds[i], &(tw_replicator_options){.types = types, .type_count = 2}, &ends[i]));
    }
    tw_entity old, young, link;
    assert_ok(tw_spawn(worlds[0], &old, TW_DEFAULT(Tree)));
    assert_ok(tw_snapshot(worlds[0], &start));
    assert_ok(tw_spawn(worlds[0], &young, TW_DEFAULT(Tree)));
    assert_ok(tw_spawn(worlds[0], &link, TW_DEFAULT(Tree), TW_NEW(TwLink, old, young, false)));
    relay(ends[0], ends[1]);
    for (tw_entity entity = old; entity <= link; entity++) {
        assert_ok(tw_attach(worlds[1], entity, &MESH, &serials));
    }
    assert_ok(tw_restore(worlds[0], start));
    assert_ok(tw_add(worlds[0], old, TW_DEFAULT(Dragon)));
    assert_ok(tw_spawn(worlds[0], NULL, TW_DEFAULT(Dragon)));
    assert_ok(tw_spawn(worlds[0], NULL, TW_DEFAULT(Tree)));
    relay(ends[0], ends[1]);
    assert_true(tw_has(worlds[1], young, Dragon) && tw_alive(worlds[1], link));
    assert_true(is_dressed(worlds[1], old));
    assert_false(is_dressed(worlds[1], young) || is_dressed(worlds[1], link));
    tw_destroy(&start);
    for (int i = 0; i < 2; i++) {
        tw_replicator_destroy(&ends[i]);
        tw_destroy(&worlds[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_mix_of_restores_loads_rewinds_and_undone_changes_misplaces_one),
        cmocka_unit_test(one_survives_going_back_to_the_worlds_own_past_and_on_to_its_future),
        cmocka_unit_test(quick_loads_keep_those_of_entities_that_have_changed),
        cmocka_unit_test(
            only_tw_load_takes_a_strangers_save_for_the_same_game_and_then_it_knows_the_save),
        cmocka_unit_test(
            a_world_that_follows_another_keeps_them_and_so_does_one_that_adopts_a_forks_fork),
        cmocka_unit_test(a_joiner_keeps_those_of_the_world_that_the_match_began_with),
        cmocka_unit_test(a_sessions_rewinds_keep_those_of_the_entities_that_stay),
        cmocka_unit_test(a_replica_loses_its_own_when_the_sender_issues_the_handle_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
