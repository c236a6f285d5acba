// The workloads of tickwood.c, through the C++ header.
#include "tickwood/tickwood.hpp"
#include "workload.h"

struct Shield {
    int32_t points;
};
TW_REFLECT_SPARSE(Shield, points);

namespace {

struct game {
    tw::world world;
    std::vector<tw::entity> entities;
    std::vector<tw::entity> shuffled;
    uint64_t sum = 0;
};

game &of(void *state) {
    return *static_cast<game *>(state);
}

void populate(game &self, const input *in) {
    tw_value tags[TAG_TYPES] = {};
    for (size_t t = 0; t < TAG_TYPES && in->scene == FRAGMENTED; t++) {
        std::string name = "Extra" + std::to_string(t);
        tw_type tag{};
        tag.name = name.c_str();
        tw::must(tw_define(self.world, &tag, &tags[t].type));
    }
    for (size_t i = 0; i < in->count; i++) {
        Transform transform = {in->positions[i].x, 0, 0};
        std::vector values = {tw::value(in->positions[i]), tw::value(in->velocities[i])};
        if (in->scene == TRANSFORMS) {
            values = {tw::value(transform), tw::value<Rotation>()};
        } else if (in->scene == PARTICLES) {
            values.push_back(tw::value<Acceleration>());
        }
        for (size_t t = 0; t < TAG_TYPES && in->scene == FRAGMENTED; t++) {
            if (i >> t & 1) {
                values.push_back(tags[t]);
            }
        }
        tw_entity made;
        tw::must(tw_spawn_values(self.world, &made, values.data(), values.size()));
        self.entities[i] = tw::entity{made};
    }
}

void *create(const input *in) {
    auto *self = new game;
    self->entities.resize(in->count);
    if (in->scene != EMPTY) {
        populate(*self, in);
    }
    for (size_t i = 0; i < in->count && is_random(in->operation); i++) {
        self->shuffled.push_back(self->entities[in->shuffled[i]]);
    }
    tw::world &world = self->world;
    world.add_processor("move", 4, [](Position &p, const Velocity &v) { move_one(&p, &v); });
    if (in->scene == PARTICLES) {
        world.add_processor("attract", 1,
                            [](Acceleration &a, const Position &p) { attract_one(&a, &p); });
        world.add_processor("accelerate", 2,
                            [](Velocity &v, const Acceleration &a) { accelerate_one(&v, &a); });
        world.add_processor("drag", 3, [](Velocity &v) { drag_one(&v); });
        world.add_processor("confine", 5, [](Position &p) { confine_one(&p); });
    }
    return self;
}

void destroy(void *state) {
    delete &of(state);
}

uint64_t checksum(void *state, const input *) {
    uint64_t sum = of(state).sum;
    of(state).world.each([&](const Position &p) { sum += bits_of(p.x); });
    of(state).world.each([&](const Transform &t) { sum += bits_of(t.x); });
    return sum;
}

void run_move(void *state, const input *) {
    of(state).world.each([](Position &p, const Velocity &v) { move_one(&p, &v); });
}

void run_turn(void *state, const input *) {
    of(state).world.each([](Transform &t, Rotation &r) { turn_one(&t, &r); });
}

void run_turn_with_entity(void *state, const input *) {
    of(state).world.each([](tw::entity e, Transform &t, Rotation &r) { turn_one_with(e, &t, &r); });
}

void run_step(void *state, const input *) {
    of(state).world.step();
}

void run_spawn(void *state, const input *in) {
    game &self = of(state);
    for (size_t i = 0; i < in->count; i++) {
        self.entities[i] = self.world.spawn(in->positions[i], in->velocities[i]);
    }
}

void run_random_get(void *state, const input *) {
    game &self = of(state);
    uint64_t sum = 0;
    for (tw::entity entity : self.shuffled) {
        sum += bits_of(self.world.get<Position>(entity).x);
    }
    self.sum += sum;
}

void run_random_read(void *state, const input *) {
    game &self = of(state);
    auto positions = self.world.reader<Position>();
    uint64_t sum = 0;
    for (tw::entity entity : self.shuffled) {
        sum += bits_of(positions.get(entity).x);
    }
    self.sum += sum;
}

void run_random_write(void *state, const input *) {
    auto positions = of(state).world.writer<Position>();
    for (tw::entity entity : of(state).shuffled) {
        positions.get(entity).x += 1;
    }
}

template <class T> void run_add_and_remove(void *state, const input *) {
    game &self = of(state);
    for (tw::entity entity : self.entities) {
        self.world.add(entity, T{100});
    }
    for (tw::entity entity : self.entities) {
        self.world.remove<T>(entity);
    }
}

constexpr contender make_contender() {
    contender made = {"C++", create, destroy, checksum, {}};
    made.run[MOVE] = run_move;
    made.run[TURN] = run_turn;
    made.run[TURN_WITH_ENTITY] = run_turn_with_entity;
    made.run[FIVE_PROCESSORS] = run_step;
    made.run[SPAWN] = run_spawn;
    made.run[RANDOM_GET] = run_random_get;
    made.run[RANDOM_READ] = run_random_read;
    made.run[RANDOM_WRITE] = run_random_write;
    made.run[ADD_AND_REMOVE] = run_add_and_remove<Health>;
    made.run[ADD_AND_REMOVE_SPARSE] = run_add_and_remove<Shield>;
    return made;
}

} // namespace

const contender cpp_contender = make_contender();
