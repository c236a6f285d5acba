#include "frame.h"

#include "definitions.inc"

TW_COMPONENT(Old, (int32_t, hp), (float, x), (float, y), (int64_t, mood), (double, mana),
             (float, degrees));
TW_TAG(Foe);
TW_TAG(Debug);

TW_WORLD_PROCESSOR(heal) {
    tw_get_mut(world, 1, Unit)->health++;
    return TW_OK;
}

static tw_status save_in_release_1(tw_bytes *saved) {
    tw_world *world;
    tw_type old = *TW_TYPE(Old);
    old.name = "Unit";
    TW_TRY(tw_create(NULL, &world));
    tw_value values[] = {{0, &old, &(Old){80, 1, 2, 1, 3, 90}}, TW_DEFAULT(Foe), TW_DEFAULT(Debug)};
    TW_TRY(tw_spawn_values(world, NULL, values, 3));
    uint64_t before = tw_hash(world);
    tw_bytes save = {0};
#include "saving-and-loading.inc"
    assert(tw_hash(world) == before);
    *saved = save;
    tw_destroy(&world);
    return TW_OK;
}

static tw_status example(tw_world *world) {
    tw_bytes save;
    TW_TRY(save_in_release_1(&save));
    TW_TRY(tw_add_processor(world, heal, 0));
#include "after-a-patch.inc"
    TW_TRY(tw_step(world));
    const Unit *unit = tw_get(world, 1, Unit);
    assert(unit->health == 81 && unit->position.y == 2 && unit->mood == ANGRY);
    assert(unit->turns == 0.25f && unit->armour == 5);
    assert(tw_has(world, 1, Enemy) && !tw_has(world, 1, Debug));
    tw_bytes_free(&save);
    return TW_OK;
}
