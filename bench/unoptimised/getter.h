/* What each library implements. */
#ifndef BENCH_UNOPTIMISED_GETTER_H
#define BENCH_UNOPTIMISED_GETTER_H

#include "tickwood/type.h"

/* To the other libraries this is an ordinary struct. */
TW_COMPONENT(Unit, (int32_t, health), (int32_t, armour), (int32_t, damage), (int32_t, range),
             (float, speed), (float, heading), (float, cooldown), (float, morale));

typedef struct getter {
    const char *name;
    void (*start)(const Unit *unit); /* makes a world with one entity, which has that value */
    int32_t (*sum_health)(int gets);
} getter;

TW_BEGIN_C
extern const getter tickwood_getter, flecs_getter, entt_getter;
TW_END_C

#endif
