// The frame of frame_tickwood.c, with sparse effects, through the C++ header.
#include "frame.h"
#include "tickwood/tickwood.hpp"

namespace {

template <int Number> struct Effect { int32_t left = EFFECT_FRAMES; };
using Stunned = Effect<STUNNED>;
using Burning = Effect<BURNING>;
using Marked = Effect<MARKED>;

struct Mind {
    tw::entity target;
    uint32_t unit;
};
struct Armoured {};
struct Flying {};
struct Veteran {};

} // namespace

TW_REFLECT_SPARSE(Stunned, left);
TW_REFLECT_SPARSE(Burning, left);
TW_REFLECT_SPARSE(Marked, left);
TW_REFLECT(Mind, target, unit);
TW_REFLECT(Armoured);
TW_REFLECT(Flying);
TW_REFLECT(Veteran);

namespace {

struct game {
    tw::world world;
    uint32_t frame = 0;
    uint64_t hash = 0;
};

game &of(void *state) {
    return *static_cast<game *>(state);
}

void afflict(tw::world &world, tw::entity target, uint32_t effect) {
    if (effect == STUNNED) {
        world.add(target, Stunned{});
    } else if (effect == BURNING) {
        world.add(target, Burning{});
    } else {
        world.add(target, Marked{});
    }
}

void attack(tw::world &world, uint32_t frame) {
    auto healths = world.writer<Health>();
    world.each([&](const Mind &mind, const Place &place) {
        uint32_t roll = roll_for(mind.unit, frame);
        if (hits(roll)) {
            healths.get(mind.target).points--;
        }
        if (afflicts(roll)) {
            afflict(world, mind.target, effect_of(roll));
        }
        if (shoots(roll)) {
            world.spawn(place, shot_heading, Shot{SHOT_FRAMES});
        }
    });
}

const auto advance = [](Place &place, const Heading &heading, tw::without<Stunned>) {
    advance_one(&place, &heading);
};

/* `changes` is a world or a tw::later. */
template <class T, class Changes> void count_down(Changes &changes, tw::entity entity, T &effect) {
    if (--effect.left == 0) {
        changes.template remove<T>(entity);
    }
}

void run_loops(void *state, const input *) {
    tw::world &world = of(state).world;
    auto places = world.reader<Place>();
    world.each([&](Heading &heading, const Place &place, const Mind &mind, tw::without<Stunned>) {
        steer_one(&heading, &place, &places.get(mind.target));
    });
    world.each(advance);
    attack(world, of(state).frame++);
    world.each([&](tw::entity entity, Stunned &stunned) { count_down(world, entity, stunned); });
    world.each([&](tw::entity entity, Burning &burning, Health &health) {
        health.points--;
        count_down(world, entity, burning);
    });
    world.each([&](tw::entity entity, Marked &marked) { count_down(world, entity, marked); });
    world.each([&](tw::entity entity, Shot &shot) {
        if (--shot.left == 0) {
            world.despawn(entity);
        }
    });
}

void add_processors(tw::world &world) {
    tw::must(tw_set_history(world, KEPT_TICKS));
    world.add_processor(
        "steer", 1,
        [](Heading &heading, const Place &place, const Mind &mind, tw::without<Stunned>,
           tw::reader<Place> places) { steer_one(&heading, &place, &places.get(mind.target)); });
    world.add_processor("advance", 2, advance);
    world.add_processor("fight", 3,
                        [](tw::world &self) { attack(self, static_cast<uint32_t>(self.tick())); });
    world.add_processor("recover", 4, [](tw::entity entity, Stunned &stunned, tw::later later) {
        count_down(later, entity, stunned);
    });
    world.add_processor("burn", 4,
                        [](tw::entity entity, Burning &burning, Health &health, tw::later later) {
                            health.points--;
                            count_down(later, entity, burning);
                        });
    world.add_processor("fade", 4, [](tw::entity entity, Marked &marked, tw::later later) {
        count_down(later, entity, marked);
    });
    world.add_processor("expire", 4, [](tw::entity entity, Shot &shot, tw::later later) {
        if (--shot.left == 0) {
            later.despawn(entity);
        }
    });
}

void run_processors(void *state, const input *) {
    of(state).world.step();
    of(state).hash = of(state).world.hash();
}

void *create(const input *in) {
    auto *self = new game;
    const tw_value tags[UNIT_TAGS] = {tw::value<Armoured>(), tw::value<Flying>(),
                                      tw::value<Veteran>()};
    std::vector<tw_entity> units(in->count);
    for (uint32_t i = 0; i < in->count; i++) {
        const Place place = starting_place(i);
        const Health health = {FULL_HEALTH};
        std::vector values = {tw::value(place), tw::value<Heading>(), tw::value(health),
                              tw::value<Mind>()};
        for (size_t t = 0; t < UNIT_TAGS; t++) {
            if (i >> t & 1) {
                values.push_back(tags[t]);
            }
        }
        tw::must(tw_spawn_values(self->world, &units[i], values.data(), values.size()));
    }
    for (uint32_t i = 0; i < in->count; i++) {
        self->world.set(units[i], Mind{tw::entity{units[target_of(i, in->count)]}, i});
    }
    if (in->operation == FRAME_AS_PROCESSORS) {
        add_processors(self->world);
    }
    return self;
}

void destroy(void *state) {
    delete &of(state);
}

uint64_t checksum(void *state, const input *) {
    tw::world &world = of(state).world;
    tw::must(tw_apply_pending(world));
    uint64_t sum = 0;
    world.each([&](const Place &place, const Shot *shot) {
        sum += digest_place(&place) + (shot ? digest(0, shot->left) : 0);
    });
    world.each([&](const Mind &mind, const Health &health, const Stunned *stunned,
                   const Burning *burning, const Marked *marked) {
        sum += digest(mind.unit, health.points);
        sum += stunned ? digest_effect(mind.unit, STUNNED, stunned->left) : 0;
        sum += burning ? digest_effect(mind.unit, BURNING, burning->left) : 0;
        sum += marked ? digest_effect(mind.unit, MARKED, marked->left) : 0;
    });
    return sum;
}

constexpr contender make_contender() {
    contender made = {"C++, sparse", create, destroy, checksum, {}};
    made.run[FRAME] = run_loops;
    made.run[FRAME_AS_PROCESSORS] = run_processors;
    return made;
}

} // namespace

const contender cpp_frame = make_contender();
