/* What the tests of the public ECS API share. They use nothing that a user could not. */
#ifndef TESTS_ECS_FIXTURE_H
#define TESTS_ECS_FIXTURE_H

#include "support/check.h"

TW_COMPONENT(Position, (float, x), (float, y));
TW_COMPONENT(Velocity, (float, x), (float, y));
TW_COMPONENT(Health, (int32_t, current, 100), (int32_t, max, 100));
TW_COMPONENT(Number, (int64_t, n));
TW_COMPONENT(Name, (tw_text, text, "nobody"));
TW_COMPONENT(Target, (tw_entity, entity));
TW_TAG(Frozen);
TW_TAG(Enemy);

/* A test that gets an empty `world`. List it with with_world. */
#define WORLD_TEST(name)                                                                           \
    static void name##_body(tw_world *world);                                                      \
    static void name(void **state) {                                                               \
        name##_body(*state);                                                                       \
    }                                                                                              \
    static void name##_body(tw_world *world TW_I_UNUSED)
#define with_world(name) cmocka_unit_test_setup_teardown(name, create_world, destroy_world)

int create_world(void **state);
int destroy_world(void **state);

#define QUERY(...) (&(tw_query)TW_QUERY(__VA_ARGS__))

tw_world *new_world(tw_world_options options);
tw_world *fork_of(const tw_world *world);
tw_world *snapshot_of(const tw_world *world);

/* A new world, loaded from what `world` saves. */
tw_world *reloaded(const tw_world *world);

tw_entity spawn_number(tw_world *world, int64_t n);

/* Spawns Numbers 0 to count - 1. `entities` may be NULL. */
void spawn_numbers(tw_world *world, size_t count, tw_entity *entities);

/* Fails unless the entity has a Number. */
int64_t number_of(const tw_world *world, tw_entity entity);

size_t count_of(const tw_world *world, const tw_query *query);
tw_stats stats_of(const tw_world *world);
tw_text text_of(const tw_world *world, const char *string);

/* The query gives exactly these entities, in this order. */
#define assert_matches(world, query, ...)                                                          \
    check_matches(world, query, (tw_entity[]){__VA_ARGS__},                                        \
                  sizeof((tw_entity[]){__VA_ARGS__}) / sizeof(tw_entity), __FILE__, __LINE__)
void check_matches(const tw_world *world, const tw_query *query, const tw_entity *expected,
                   size_t count, const char *file, int line);

/* Defines "T0", "T1" and so on, each with one int32_t field. */
const tw_type *numbered_type(tw_world *world, int number);

#endif
