/* Queries: by entity, by chunk, built at run time, over what changed, and changed as a whole. */
#include "example.h"

TW_COMPONENT(Health, (int32_t, points));
TW_COMPONENT(Armour, (int32_t, points));
TW_TAG(Player);
TW_TAG(Monster);
TW_TAG(Hidden);

static tw_status example(tw_world *world) {
    TW_TRY(tw_spawn(world, NULL, TW_NEW(Health, 30), TW_NEW(Armour, 8), TW_DEFAULT(Player)));
    TW_TRY(tw_spawn(world, NULL, TW_NEW(Health, 20), TW_DEFAULT(Monster)));
    TW_TRY(tw_spawn(world, NULL, TW_NEW(Health, 20), TW_DEFAULT(Monster), TW_DEFAULT(Hidden)));
    TW_TRY(tw_spawn(world, NULL, TW_NEW(Health, 5)));
    tw_world *before;
    TW_TRY(tw_snapshot(world, &before));

    /* A blast hits players and monsters that are not hidden. Armour helps those that have it. */
    TW_EACH(world, entity, (write, Health, health), (with_any, Player), (with_any, Monster),
            (without, Hidden), (optional, Armour, armour)) {
        health->points -= 10 - (armour ? armour->points : 0);
        printf("entity %u is down to %d\n", tw_entity_id(entity), health->points);
    }

    size_t count;
    tw_query hurt = TW_QUERY((read, Health, health));
    hurt.changed_since = before;
    tw_status status = tw_count(world, &hurt, &count);
    tw_destroy(&before);
    TW_TRY(status);
    printf("%zu were hurt\n", count);

    int32_t total = 0;
    TW_EACH_CHUNK(world, chunk, (read, Health, health)) {
        for (size_t i = 0; i < chunk->count; i++) {
            total += health[i].points;
        }
    }
    printf("%d points are left in all\n", total);

    tw_query monsters = {0};
    TW_TRY(tw_query_add(&monsters, tw_find_type(world, "monster"), TW_ALL, TW_FILTER));
    TW_TRY(tw_despawn_all(world, &monsters));
    printf("%zu entities are no monsters\n", tw_entity_count(world));
    return TW_OK;
}
