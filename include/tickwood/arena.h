/* The arena: players shoot at drifting enemies inside four walls. Start it with tw_arena_model. */
#ifndef TICKWOOD_ARENA_H
#define TICKWOOD_ARENA_H

#include "models.h"
#include "tickwood.h"

TW_BEGIN_C

enum { TW_ARENA_MAX_PLAYERS = 8 };

/* A player's input is a sum of these. A shot flies the way that its player last steered. */
enum {
    TW_ARENA_LEFT = 1,
    TW_ARENA_RIGHT = 2,
    TW_ARENA_DOWN = 4,
    TW_ARENA_UP = 8,
    TW_ARENA_FIRE = 16
};

/* Resources. A direction holds until it is changed; firing clears TW_ARENA_FIRE. */
TW_COMPONENT(Params, (double, dt, 0.1), (int32_t, enemies, 3), (int32_t, players, 1));
TW_COMPONENT(Inputs, (array, uint8_t, buttons, TW_ARENA_MAX_PLAYERS));
TW_COMPONENT(Walls, (double, reach, 20)); /* x and y stay within [-reach, reach] */

TW_COMPONENT(Position, (double, x), (double, y));
TW_COMPONENT(Velocity, (double, x), (double, y));
TW_COMPONENT(Health, (double, current, 100), (double, max, 100));
TW_COMPONENT(Collider, (double, radius, 1));
TW_COMPONENT(Render, (tw_text, sprite), (tw_text, colour));
TW_COMPONENT(Player, (int32_t, number), (int32_t, score), (double, aim_x, 1), (double, aim_y),
             (double, reload));
TW_COMPONENT(Enemy, (tw_text, type));
TW_COMPONENT(Projectile, (double, damage, 25), (double, lifespan, 3), (tw_entity, owner));

/* Sets a player's buttons in Inputs. Players count from 0; an unknown one is TW_INVALID. */
TW_API tw_status tw_arena_press(tw_world *world, int32_t player, uint8_t buttons);

/* Spawns a projectile. `owner` scores its kills, and may be 0. */
TW_API tw_status tw_arena_shoot(tw_world *world, tw_entity owner, const Position *from,
                                const Velocity *velocity, double damage);

/* Appends a frame, with no terminator: a map, and then a line for each entity. */
TW_API tw_status tw_arena_render(const tw_world *world, tw_bytes *text);

TW_END_C
#endif
