// The rules of the duel, and how one starts. Nothing here knows of the network: a processor reads
// the inputs and the state, and writes the state, so any tick can be run again.
#include "game.hpp"

namespace {

constexpr float SHIP_SPEED = 0.25f, TURN_SPEED = 0.06f, SHIP_RADIUS = 2, ARENA_RADIUS = 16;
constexpr float SHELL_SPEED = 1.5f;
constexpr int32_t RELOAD_TICKS = 25, SHELL_DAMAGE = 4;

// glm::rotate would call the C library's sine, which differs between platforms.
glm::vec2 rotated(glm::vec2 v, float angle) {
    auto sine = static_cast<float>(tw_sin(angle)), cosine = static_cast<float>(tw_cos(angle));
    return {v.x * cosine - v.y * sine, v.x * sine + v.y * cosine};
}

// A processor's parameters are its query. These run for each entity that matches.

const auto sail = [](const Ship &ship, Transform &place, tw::resource<Inputs> inputs) {
    place.angle += TURN_SPEED * static_cast<float>(inputs->steer[ship.player]);
    place.at += rotated({SHIP_SPEED, 0}, place.angle);
    if (glm::length(place.at) > ARENA_RADIUS) {
        place.at = glm::normalize(place.at) * ARENA_RADIUS;
    }
};

const auto shoot = [](Turret &turret, const Pose &muzzle, tw::resource<Inputs> inputs,
                      tw::reader<Ship> ships, tw::reader<Pose> poses, tw::later later) {
    const Ship &ship = ships.get(turret.ship);
    glm::vec2 aim = poses.get(ship.foe).at - muzzle.at;
    if (turret.reloading > 0) {
        turret.reloading--;
    } else if (inputs->fire[ship.player] && glm::length(aim) > 0) {
        turret.reloading = RELOAD_TICKS;
        later.spawn(Transform{muzzle.at}, Shell{ship.foe, glm::normalize(aim) * SHELL_SPEED});
        later.raise(Shot{ship.player});
    }
};

const auto fly = [](tw::entity self, Shell &shell, Transform &place, tw::reader<Pose> poses,
                    tw::later later) {
    place.at += shell.velocity;
    if (glm::distance(place.at, poses.get(shell.target).at) < SHIP_RADIUS) {
        later.raise(Hit{shell.target});
        later.despawn(self);
    } else if (--shell.ticks_left == 0) {
        later.despawn(self);
    }
};

const auto burn = [](tw::entity self, Ship &ship, Burning &burning, tw::later later) {
    ship.health--;
    if (--burning.damage_left == 0) {
        later.remove<Burning>(self);
    }
};

// These run once a tick, with the whole world.

const auto find_poses = [](tw::world &world) {
    for (tw::entity part : world.parents_first<Transform, Pose>()) {
        tw::entity parent = world.parent(part);
        Pose above = parent ? world.get<Pose>(parent) : Pose{};
        Transform place = world.get<Transform>(part);
        world.set(part, Pose{above.at + rotated(place.at, above.angle), above.angle + place.angle});
    }
};

const auto take_hits = [](tw::world &world) {
    for (const Hit &hit : world.events<Hit>()) {
        Ship &ship = world.get_mut<Ship>(hit.ship);
        if (ship.shield >= SHELL_DAMAGE) {
            ship.shield -= SHELL_DAMAGE;
        } else {
            ship.health -= SHELL_DAMAGE;
            world.add<Burning>(hit.ship);
        }
    }
};

// A hull with a turret on each side. In an instance, Turret::ship names the instance's own hull.
tw::entity make_ship_prefab(tw::world &world) {
    tw::entity hull = world.spawn<TwPrefab, Ship, Transform, Pose>();
    for (float side : {-1.0f, 1.0f}) {
        world.set_parent(world.spawn(Turret{hull}, Transform{{0.5f, side}}, Pose{}), hull);
    }
    return hull;
}

} // namespace

tw::world empty_arena() {
    tw::world world;
    world.add_processor("sail", 10, sail);
    world.add_processor("find_poses", 20, find_poses);
    world.add_processor("shoot", 30, shoot);
    world.add_processor("fly", 40, fly);
    world.add_processor("take_hits", 50, take_hits);
    world.add_processor("burn", 60, burn);
    world.set_interval("burn", 10);
    return world;
}

tw::world new_duel() {
    tw::world world = empty_arena();
    tw::entity prefab = make_ship_prefab(world);
    tw::entity heron = world.instantiate(prefab, Ship{0, "Heron"}, Transform{{-8, 0}, 1.5f});
    tw::entity pike = world.instantiate(prefab, Ship{1, "Pike"}, Transform{{8, 0}, -1.5f});
    world.get_mut<Ship>(heron).foe = pike;
    world.get_mut<Ship>(pike).foe = heron;
    return world;
}
