#include <flecs.h>

#include "getter.h"

static ecs_world_t *world;
static ecs_entity_t entity;
static ecs_entity_t type;

static void start(const Unit *unit) {
    world = ecs_mini();
    type = ecs_component_init(
        world, &(ecs_component_desc_t){.entity = ecs_new_low_id(world),
                                       .type = {.size = sizeof *unit, .alignment = 4}});
    entity = ecs_new(world);
    ecs_set_id(world, entity, type, sizeof *unit, unit);
}

static int32_t sum_health(int gets) {
    int32_t sum = 0;
    for (int i = 0; i < gets; i++) {
        sum += ((const Unit *)ecs_get_id(world, entity, type))->health;
    }
    return sum;
}

const getter flecs_getter = {"flecs", start, sum_health};
