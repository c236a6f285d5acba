#include <entt/entity/registry.hpp>

#include "getter.h"

namespace {

entt::registry *registry;
entt::entity entity;

void start(const Unit *unit) {
    registry = new entt::registry;
    entity = registry->create();
    registry->emplace<Unit>(entity, *unit);
}

std::int32_t sum_health(int gets) {
    std::int32_t sum = 0;
    for (int i = 0; i < gets; i++) {
        sum += registry->try_get<Unit>(entity)->health;
    }
    return sum;
}

} // namespace

const getter entt_getter = {"EnTT", start, sum_health};
