#include <math.h>

#include "../../models/arena_actions.h"
#include "models/scene.h"
#include "support/check.h"
#include "tickwood/arena.h"

enum { PLAYER = 1 };

static bool is_at(const tw_world *world, tw_entity entity, double x, double y) {
    const Position *p = tw_get(world, entity, Position);
    return p && hypot(p->x - x, p->y - y) < 1e-9;
}

static size_t projectiles(const tw_world *world) {
    const tw_query query = TW_QUERY((with, Projectile));
    size_t count;
    assert_ok(tw_count(world, &query, &count));
    return count;
}

/* Only the players, once the opening shots are spent. */
static tw_world *quiet_arena(void) {
    tw_world *world;
    assert_ok(start_scene("arena", "enemies=0 players=2", NULL, &world));
    assert_ok(tw_run(world, 40));
    assert_int_equal(tw_entity_count(world), 2);
    return world;
}

static tw_entity post_enemy(tw_world *world, double x, double y, double radius) {
    tw_entity enemy;
    assert_ok(tw_spawn(world, &enemy, TW_NEW(Position, x, y), TW_NEW(Health, 50, 50),
                       TW_NEW(Collider, radius), TW_DEFAULT(Enemy)));
    return enemy;
}

static void lay_mine(tw_world *world, tw_entity owner, double x, double y) {
    assert_ok(tw_arena_shoot(world, owner, &(Position){x, y}, &(Velocity){0, 0}, 25));
}

static tw_status act(tw_world *world, const char *name, const void *arguments) {
    const tw_native_action *action = tw_arena_model.actions;
    while (strcmp(action->name, name) != 0) {
        action++;
    }
    return action->handle(world, arguments);
}

TEST(ten_frames_leave_the_projectiles_in_their_known_places) {
    tw_world *world;
    assert_ok(start_scene("arena", "", NULL, &world));
    assert_ok(tw_run(world, 10));
    assert_int_equal(tw_entity_count(world), 7);
    assert_true(is_at(world, 5, 5, 5) && is_at(world, 6, -4, 3) && is_at(world, 7, 1.8, -2.4));

    tw_bytes frame = {0};
    assert_ok(tw_arena_render(world, &frame));
    assert_ok(tw_bytes_append(&frame, "", 1));
    const char *text = (const char *)frame.data;
    assert_int_equal(text[10 * 42 + 20], '0');
    assert_int_equal(text[11 * 42 + 22], '*');
    assert_non_null(strstr(text, "\n7 bullet at (1.8, -2.4)\n"));
    assert_non_null(strstr(text, "\n1 player at (0.0, 0.0), health 100/100, score 0\n"));
    tw_bytes_free(&frame);
    tw_destroy(&world);
}

TEST(a_longer_game_has_hits_and_keeps_everyone_inside) {
    size_t wounded = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        tw_world *world;
        assert_ok(start_scene("arena", "", &(tw_world_options){.seed = seed}, &world));
        assert_ok(tw_run(world, 400));
        assert_int_equal(projectiles(world), 0);
        TW_EACH(world, entity, (read, Position, p), (read, Health, health)) {
            assert_true(fabs(p->x) <= 20 && fabs(p->y) <= 20);
            wounded += health->current < health->max;
        }
        tw_destroy(&world);
    }
    assert_true(wounded >= 10);
}

TEST(every_projectile_hits_in_the_same_tick_but_none_hits_the_dead) {
    tw_world *world = quiet_arena();
    tw_entity enemies[6];
    for (int i = 0; i < 6; i++) {
        enemies[i] = post_enemy(world, 3 * i, 10, 0.8);
        lay_mine(world, PLAYER, 3 * i + 0.9, 10);
    }
    lay_mine(world, 2, 0, 10);
    lay_mine(world, PLAYER, 0, 10);
    assert_ok(tw_step(world));
    assert_false(tw_alive(world, enemies[0]));
    for (int i = 1; i < 6; i++) {
        assert_true(tw_get(world, enemies[i], Health)->current == 25);
    }
    assert_int_equal(projectiles(world), 1);
    assert_int_equal(tw_get(world, PLAYER, Player)->score, 0);
    assert_int_equal(tw_get(world, 2, Player)->score, 1);
    tw_destroy(&world);
}

TEST(a_projectile_hits_one_enemy_of_any_size_and_never_its_owner) {
    tw_world *world = quiet_arena();
    tw_entity touching = post_enemy(world, 1, 0, 0.8);
    tw_entity owner = post_enemy(world, 0, 0, 0.8);
    tw_entity giant = post_enemy(world, 19, 0, 19);
    tw_entity second = post_enemy(world, 0, 0, 0.8);
    lay_mine(world, owner, 0, 0);
    assert_ok(tw_step(world));
    assert_true(tw_get(world, giant, Health)->current == 25);
    assert_true(tw_get(world, touching, Health)->current == 50);
    assert_true(tw_get(world, owner, Health)->current == 50);
    assert_true(tw_get(world, second, Health)->current == 50);
    tw_destroy(&world);
}

TEST(a_projectile_bounces_and_is_spent_after_three_seconds) {
    tw_world *world = quiet_arena();
    assert_ok(tw_arena_shoot(world, 0, &(Position){19.5, 20}, &(Velocity){10, 0}, 25));
    assert_ok(tw_run(world, 29));
    assert_int_equal(projectiles(world), 1);
    TW_EACH(world, projectile, (with, Projectile)) {
        assert_true(is_at(world, projectile, -8, 20));
    }
    tw_entity enemy = post_enemy(world, -9, 20, 0.8);
    assert_ok(tw_step(world));
    assert_int_equal(projectiles(world), 0);
    assert_true(tw_get(world, enemy, Health)->current == 50);
    tw_destroy(&world);
}

TEST(players_steer_and_fire_by_their_own_buttons) {
    tw_world *world = quiet_arena();
    for (int tick = 0; tick < 10; tick++) {
        assert_ok(tw_arena_press(world, 1, TW_ARENA_UP | TW_ARENA_FIRE));
        assert_ok(tw_step(world));
    }
    assert_true(is_at(world, PLAYER, 0, 0) && is_at(world, 2, -2.5, 6));
    assert_int_equal(projectiles(world), 4);
    TW_EACH(world, entity, (read, Projectile, projectile), (read, Velocity, v)) {
        assert_true(projectile->owner == 2 && v->x == 0 && v->y == 12);
    }
    assert_fails(tw_arena_press(world, 8, 0), TW_INVALID, "no player 8");
    tw_destroy(&world);
}

TEST(actions_press_the_buttons) {
    tw_world *world = quiet_arena();
    assert_ok(act(world, "fire", &(Fire){0}));
    assert_ok(act(world, "steer", &(Steer){.x = -1}));
    assert_ok(tw_run(world, 10));
    assert_true(is_at(world, PLAYER, -6, 0));
    assert_int_equal(projectiles(world), 1);

    uint64_t hash = tw_hash(world);
    assert_fails(act(world, "steer", &(Steer){.x = 2}), TW_INVALID, "must be -1, 0 or 1");
    assert_fails(act(world, "steer", &(Steer){.y = -2}), TW_INVALID, "must be -1, 0 or 1");
    assert_fails(act(world, "fire", &(Fire){.player = 2}), TW_NOT_FOUND, "no player 2");
    assert_int_equal(tw_hash(world), hash);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_frames_leave_the_projectiles_in_their_known_places),
        cmocka_unit_test(a_longer_game_has_hits_and_keeps_everyone_inside),
        cmocka_unit_test(every_projectile_hits_in_the_same_tick_but_none_hits_the_dead),
        cmocka_unit_test(a_projectile_hits_one_enemy_of_any_size_and_never_its_owner),
        cmocka_unit_test(a_projectile_bounces_and_is_spent_after_three_seconds),
        cmocka_unit_test(players_steer_and_fire_by_their_own_buttons),
        cmocka_unit_test(actions_press_the_buttons),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
