// The state of a duel between two ships. All of it is plain structs, which TW_REFLECT describes so
// that a world can hash, save and roll them back. rules.cpp has what happens to them.
#ifndef DUEL_GAME_HPP
#define DUEL_GAME_HPP

#include <glm/glm.hpp>
#include <tickwood/tickwood.hpp>

// ---- Components ----

// Where something is on its parent, or in the arena if it has none. Angles are in radians.
struct Transform {
    glm::vec2 at{0, 0};
    float angle = 0;
};
TW_REFLECT(Transform, at, angle);

// Where that puts it in the arena. It is worked out in each tick.
struct Pose {
    glm::vec2 at{0, 0};
    float angle = 0;
};
TW_REFLECT(Pose, at, angle);

struct Ship {
    uint8_t player = 0;
    char name[12] = "";
    int32_t health = 100;
    int32_t shield = 20;
    tw::entity foe{};
};
TW_REFLECT(Ship, player, name, health, shield, foe);

struct Turret {
    tw::entity ship{};
    int32_t reloading = 0; // ticks
};
TW_REFLECT(Turret, ship, reloading);

struct Shell {
    tw::entity target{};
    glm::vec2 velocity{0, 0};
    int32_t ticks_left = 30;
};
TW_REFLECT(Shell, target, velocity, ticks_left);

// An effect that comes and goes is sparse, so that gaining it moves none of the ship's values.
struct Burning {
    int32_t damage_left = 3;
};
TW_REFLECT_SPARSE(Burning, damage_left);

// ---- Events ----

struct Shot {
    uint8_t player;
};
TW_REFLECT(Shot, player);

struct Hit {
    tw::entity ship;
};
TW_REFLECT(Hit, ship);

// ---- The resource that a session fills in, with an item for each player ----

struct Inputs {
    std::array<int8_t, 2> steer{};
    std::array<bool, 2> fire{};
};
TW_REFLECT(Inputs, steer, fire);

// A world with the game's processors, and nothing in it.
tw::world empty_arena();

// The same with two ships, as every peer starts.
tw::world new_duel();

#endif
