// EnTT: owning groups to iterate, which beat views, and storages held by reference elsewhere.
// The workloads are flattened: otherwise gcc leaves some iterators as a call for each entity.
#include <entt/entity/registry.hpp>

#include <utility>
#include <vector>

#include "workload.h"

namespace {

// The default 32-bit identifier stops at about a million entities.
enum class entity : std::uint64_t {};

template <std::size_t> struct ballast { char bytes[BALLAST_BYTES]; };
template <std::size_t> struct tag {};

struct game {
    entt::basic_registry<entity> registry;
    std::vector<entity> entities;
    std::vector<entity> shuffled;
    std::uint64_t sum = 0;
};

game &of(void *state) {
    return *static_cast<game *>(state);
}

template <std::size_t... N>
void add_extras(game &self, const input *in, std::size_t i, std::index_sequence<N...>) {
    entity e = self.entities[i];
    ((in->scene == EIGHT && N < BALLAST_TYPES ? (void)self.registry.emplace<ballast<N>>(e)
                                              : void()),
     ...);
    ((in->scene == FRAGMENTED && (i >> N & 1) ? self.registry.emplace<tag<N>>(e) : void()), ...);
}

void *create(const input *in) {
    auto *self = new game;
    self->entities.resize(in->count);
    for (std::size_t i = 0; in->scene != EMPTY && i < in->count; i++) {
        entity e = self->entities[i] = self->registry.create();
        if (in->scene == TRANSFORMS) {
            self->registry.emplace<Transform>(e, in->positions[i].x, 0.f, 0.f);
            self->registry.emplace<Rotation>(e);
            continue;
        }
        self->registry.emplace<Position>(e, in->positions[i]);
        self->registry.emplace<Velocity>(e, in->velocities[i]);
        if (in->scene == PARTICLES) {
            self->registry.emplace<Acceleration>(e);
        }
        add_extras(*self, in, i, std::make_index_sequence<TAG_TYPES>());
    }
    if (is_random(in->operation)) {
        for (std::size_t i = 0; i < in->count; i++) {
            self->shuffled.push_back(self->entities[in->shuffled[i]]);
        }
    }
    return self;
}

void destroy(void *state) {
    delete &of(state);
}

std::uint64_t checksum(void *state, const input *) {
    std::uint64_t sum = of(state).sum;
    of(state).registry.view<Position>().each([&](Position &p) { sum += bits_of(p.x); });
    of(state).registry.view<Transform>().each([&](Transform &t) { sum += bits_of(t.x); });
    return sum;
}

[[gnu::flatten]] void run_move(void *state, const input *) {
    of(state).registry.group<Position, Velocity>().each(
        [](Position &p, Velocity &v) { move_one(&p, &v); });
}

[[gnu::flatten]] void run_turn(void *state, const input *) {
    of(state).registry.group<Transform, Rotation>().each(
        [](Transform &t, Rotation &r) { turn_one(&t, &r); });
}

[[gnu::flatten]] void run_turn_with_entity(void *state, const input *) {
    of(state).registry.group<Transform, Rotation>().each(
        [](entity e, Transform &t, Rotation &r) { turn_one_with(entt::to_integral(e), &t, &r); });
}

[[gnu::flatten]] void run_five(void *state, const input *) {
    auto all = of(state).registry.group<Position, Velocity, Acceleration>();
    all.each([](Position &p, Velocity &, Acceleration &a) { attract_one(&a, &p); });
    all.each([](Position &, Velocity &v, Acceleration &a) { accelerate_one(&v, &a); });
    for (Velocity &v : of(state).registry.storage<Velocity>()) {
        drag_one(&v);
    }
    all.each([](Position &p, Velocity &v, Acceleration &) { move_one(&p, &v); });
    for (Position &p : of(state).registry.storage<Position>()) {
        confine_one(&p);
    }
}

[[gnu::flatten]] void run_spawn(void *state, const input *in) {
    game &self = of(state);
    auto &positions = self.registry.storage<Position>();
    auto &velocities = self.registry.storage<Velocity>();
    for (std::size_t i = 0; i < in->count; i++) {
        entity e = self.entities[i] = self.registry.create();
        positions.emplace(e, in->positions[i]);
        velocities.emplace(e, in->velocities[i]);
    }
}

[[gnu::flatten]] void run_spawn_in_bulk(void *state, const input *in) {
    game &self = of(state);
    self.registry.create(self.entities.begin(), self.entities.end());
    self.registry.insert<Position>(self.entities.begin(), self.entities.end(), in->positions);
    self.registry.insert<Velocity>(self.entities.begin(), self.entities.end(), in->velocities);
}

[[gnu::flatten]] void run_despawn(void *state, const input *) {
    for (entity e : of(state).entities) {
        of(state).registry.destroy(e);
    }
}

[[gnu::flatten]] void run_random_get(void *state, const input *) {
    const auto &positions = of(state).registry.storage<Position>();
    std::uint64_t sum = 0;
    for (entity e : of(state).shuffled) {
        sum += positions.contains(e) ? bits_of(positions.get(e).x) : 0;
    }
    of(state).sum += sum;
}

[[gnu::flatten]] void run_random_write(void *state, const input *) {
    auto &positions = of(state).registry.storage<Position>();
    for (entity e : of(state).shuffled) {
        if (positions.contains(e)) {
            positions.get(e).x += 1;
        }
    }
}

[[gnu::flatten]] void run_add_and_remove(void *state, const input *) {
    auto &health = of(state).registry.storage<Health>();
    for (entity e : of(state).entities) {
        health.emplace(e, 100);
    }
    for (entity e : of(state).entities) {
        health.remove(e);
    }
}

[[gnu::flatten]] void run_add_and_remove_all(void *state, const input *) {
    auto movers = of(state).registry.view<Position>();
    of(state).registry.insert<Health>(movers.begin(), movers.end(), Health{100});
    of(state).registry.clear<Health>();
}

} // namespace

// In the order of `operation`.
const contender entt_contender = {
    "EnTT",
    create,
    destroy,
    checksum,
    {run_move, run_turn, run_turn_with_entity, run_five, run_spawn, run_spawn_in_bulk, run_despawn,
     run_random_get, run_random_get, run_random_get, run_random_write, run_random_write,
     run_add_and_remove, run_add_and_remove_all, nullptr, nullptr, run_add_and_remove}};
