#include "tickwood/tickwood.h"

#include <stdlib.h>

#include "getter.h"

static tw_world *world;
static tw_entity entity;

static void start(const Unit *unit) {
    if (tw_create(NULL, &world) != TW_OK ||
        tw_spawn(world, &entity, TW_VALUE(Unit, unit)) != TW_OK) {
        abort();
    }
}

static int32_t sum_health(int gets) {
    int32_t sum = 0;
    for (int i = 0; i < gets; i++) {
        sum += tw_get(world, entity, Unit)->health;
    }
    return sum;
}

const getter tickwood_getter = {"Tickwood", start, sum_health};
