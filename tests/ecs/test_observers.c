/* Observers: which events come, and in what order. */
#include <stdio.h>

#include "fixture.h"

static char heard[1024];

static void note(tw_world *world, const tw_event *event, void *user) {
    (void)world, (void)user;
    static const char *const words[] = {"spawn", "add",    "set",    "enter",
                                        "leave", "remove", "despawn"};
    size_t used = strlen(heard);
    snprintf(heard + used, sizeof heard - used, "%s%s%s %u;", words[event->kind],
             event->type ? " " : "", event->type ? event->type->name : "",
             tw_entity_id(event->entity));
}

#define assert_heard(expected) (assert_string_equal(heard, expected), heard[0] = 0)

/* Entering and leaving are for Numbers that are not Frozen. */
static void listen_to_all(tw_world *world) {
    heard[0] = 0;
    tw_query query = TW_QUERY((with, Number), (without, Frozen));
    for (int kind = TW_ON_DESPAWN; kind >= TW_ON_SPAWN; kind--) {
        bool by_query = kind == TW_ON_ENTER || kind == TW_ON_LEAVE;
        tw_observer observer = {.on = kind, .query = by_query ? &query : NULL, .notify = note};
        assert_ok(tw_observe(world, &observer, NULL));
    }
}

WORLD_TEST(each_change_is_heard_once_in_the_stated_order) {
    listen_to_all(world);
    assert_ok(tw_spawn(world, NULL, TW_NEW(Number, 1), TW_DEFAULT(Enemy)));
    assert_heard("spawn 1;add Enemy 1;add Number 1;enter 1;");
    assert_ok(tw_add(world, 1, TW_NEW(Number, 2), TW_DEFAULT(Frozen)));
    assert_heard("add Frozen 1;set Number 1;leave 1;");
    assert_ok(tw_remove(world, 1, Frozen));
    assert_heard("enter 1;remove Frozen 1;");
    assert_ok(tw_set(world, 1, TW_NEW(Number, 3)));
    assert_heard("set Number 1;");
    assert_ok(tw_remove(world, 1, Frozen));
    tw_get_mut(world, 1, Number)->n++;
    assert_heard("");
    assert_ok(tw_despawn(world, 1));
    assert_heard("leave 1;remove Enemy 1;remove Number 1;despawn 1;");
}

WORLD_TEST(bulk_changes_are_heard_for_each_entity) {
    listen_to_all(world);
    assert_ok(tw_spawn_copies(world, 2, NULL, (tw_value[]){TW_DEFAULT(Health)}, 1));
    assert_heard("spawn 1;add Health 1;spawn 2;add Health 2;");
    assert_ok(tw_add_all(world, NULL, TW_NEW(Number, 1)));
    assert_heard("add Number 1;enter 1;add Number 2;enter 2;");
    assert_ok(tw_set_all(world, NULL, TW_NEW(Number, 2)));
    assert_heard("set Number 1;set Number 2;");
    assert_ok(tw_remove_all(world, NULL, Number));
    assert_heard("leave 1;remove Number 1;leave 2;remove Number 2;");
    assert_ok(tw_clear(world));
    assert_heard("remove Health 2;despawn 2;remove Health 1;despawn 1;");
}

WORLD_TEST(a_deferred_change_is_heard_when_it_applies) {
    spawn_number(world, 0);
    listen_to_all(world);
    TW_EACH(world, entity, (with, Number)) {
        assert_ok(tw_add(world, entity, TW_DEFAULT(Enemy)));
        assert_heard("");
    }
    assert_heard("add Enemy 1;");
}

static void keep_name(tw_world *world, const tw_event *event, void *user) {
    assert_false(tw_alive(world, event->entity));
    snprintf(user, 64, "%s", tw_text_string(&((const Name *)event->value)->text));
}

WORLD_TEST(a_removal_brings_the_old_value) {
    char name[64] = "";
    tw_observer observer = {
        .on = TW_ON_REMOVE, .type = TW_TYPE(Name), .notify = keep_name, .user = name};
    assert_ok(tw_observe(world, &observer, NULL));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Name, text_of(world, "Ozymandias")), TW_DEFAULT(Enemy)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Name), TW_DEFAULT(Enemy)));
    assert_ok(tw_despawn(world, 1));
    assert_string_equal(name, "Ozymandias");
}

static void despawn_at_once(tw_world *world, const tw_event *event, void *user) {
    assert_ok(tw_despawn(world, event->entity));
    assert_ok(tw_unobserve(world, *(uint32_t *)user));
}

WORLD_TEST(an_observers_changes_wait_their_turn_and_it_may_remove_itself) {
    uint32_t id;
    assert_ok(tw_observe(world, &(tw_observer){.notify = despawn_at_once, .user = &id}, &id));
    listen_to_all(world);
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Enemy)));
    assert_heard("spawn 1;add Enemy 1;remove Enemy 1;despawn 1;");
    assert_true(tw_alive(world, spawn_number(world, 0)));
    assert_fails(tw_unobserve(world, id), TW_NOT_FOUND, "there is no observer");
}

WORLD_TEST(forks_carry_observers_and_a_restore_keeps_them_but_tells_none) {
    tw_world *empty = snapshot_of(world);
    listen_to_all(world);
    tw_world *fork = fork_of(world);
    assert_ok(tw_spawn_values(fork, NULL, NULL, 0));
    assert_heard("spawn 1;");
    assert_ok(tw_restore(fork, empty));
    assert_heard("");
    assert_ok(tw_spawn_values(fork, NULL, NULL, 0));
    assert_heard("spawn 1;");
    tw_destroy(&fork);
    tw_destroy(&empty);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(each_change_is_heard_once_in_the_stated_order),
        with_world(bulk_changes_are_heard_for_each_entity),
        with_world(a_deferred_change_is_heard_when_it_applies),
        with_world(a_removal_brings_the_old_value),
        with_world(an_observers_changes_wait_their_turn_and_it_may_remove_itself),
        with_world(forks_carry_observers_and_a_restore_keeps_them_but_tells_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
