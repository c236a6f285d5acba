/* A world with a little of everything, and short ways to run text on it. */
#ifndef TESTS_EXPR_FIXTURE_H
#define TESTS_EXPR_FIXTURE_H

#include "support/check.h"

TW_COMPONENT(Position, (double, x), (double, y));
TW_COMPONENT(Velocity, (double, vx), (double, vy));
TW_COMPONENT(Health, (int32_t, current, 100));
TW_COMPONENT(Person, (int64_t, age), (int32_t, household), (tw_entity, partner),
             (tw_text, name, "nobody"), (array, int16_t, marks, 3), (list, tw_entity, friends));
TW_COMPONENT(Infected, (uint8_t, days), (tw_entity, source));
TW_COMPONENT(Result, (double, f), (int64_t, i), (tw_entity, e));
TW_TAG(Frozen);

TW_COMPONENT(Params, (double, dt), (int64_t, n), (double, radius), (tw_text, mode));
TW_COMPONENT(Weather, (float, rain), (array, double, winds, 2));

/* No entities; dt = 0.5, n = 3, radius = 2, mode = "fast"; rain = 0.25, winds = 4 and 5. */
tw_world *new_world(const tw_world_options *options);

/* Position on a plane. */
extern const tw_expr_space plane;

/* Adds a processor on that plane. `where` may be NULL. */
tw_status add_rule(tw_world *world, const char *name, const char *where, const char *statements);

/* Runs statements now, as a processor would, and makes their deferred changes. */
tw_status apply(tw_world *world, const char *statements);

/* The same, with entities that take turns. */
tw_status add_turns(tw_world *world, const char *name, const char *order, const char *where,
                    const char *statements);
tw_status take_turns(tw_world *world, const char *order, const char *statements);

/* Spawns from a rule named after its statements. */
void spawn(tw_world *world, const char *count, const char *statements);

tw_expr_value evaluate(const tw_world *world, const char *text);
tw_status compile(const tw_world *world, const char *text, tw_expr_use use);

/* The condition is true of the world. */
#define assert_holds(world, text) check_holds(world, text, __FILE__, __LINE__)
void check_holds(const tw_world *world, const char *text, const char *file, int line);

#endif
