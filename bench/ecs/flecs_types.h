/* Declaring components and cached queries in flecs, for each of its adapters. */
#ifndef BENCH_ECS_FLECS_TYPES_H
#define BENCH_ECS_FLECS_TYPES_H

#include <flecs.h>

/* A tag if `size` is 0. Low ids are the ones that flecs looks up quickest. */
static inline ecs_entity_t new_type(ecs_world_t *world, size_t size) {
    ecs_component_desc_t desc = {
        .entity = ecs_new_low_id(world),
        .type = {.size = (ecs_size_t)size, .alignment = size % 8 == 0 ? 8 : 4}};
    return size > 0 ? ecs_component_init(world, &desc) : desc.entity;
}

/* One that is added and removed without moving the entity to another table. */
static inline ecs_entity_t new_sparse_type(ecs_world_t *world, size_t size) {
    ecs_entity_t type = new_type(world, size);
    ecs_add_id(world, type, EcsDontFragment);
    return type;
}

/* NEW_QUERY(world, {.id = position}, {.id = frozen, .oper = EcsNot}) */
#define NEW_QUERY(world, ...)                                                                      \
    ecs_query_init(world,                                                                          \
                   &(ecs_query_desc_t){.terms = {__VA_ARGS__}, .cache_kind = EcsQueryCacheAuto})

#define FOR_RESULTS(it, world, query)                                                              \
    for (ecs_iter_t it = ecs_query_iter(world, query); ecs_query_next(&(it));)

#endif
