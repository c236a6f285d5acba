/* Observers hear of changes, and may make more. */
#include "example.h"

TW_COMPONENT(Health, (int32_t, points));
TW_TAG(Burning);
TW_TAG(Wet);

static void on_health(tw_world *world, const tw_event *event, void *user) {
    (void)user;
    const Health *health = event->value;
    printf("health is %d\n", health->points);
    if (health->points <= 0) {
        tw_despawn(world, event->entity);
    }
}

static void say(tw_world *world, const tw_event *event, void *words) {
    (void)world;
    printf("entity %u %s\n", tw_entity_id(event->entity), (const char *)words);
}

static tw_status example(tw_world *world) {
    const tw_query ablaze = TW_QUERY((with, Burning), (without, Wet));
    const tw_observer observers[] = {
        {.on = TW_ON_SET, .type = TW_TYPE(Health), .notify = on_health},
        {.on = TW_ON_ENTER, .query = &ablaze, .notify = say, .user = "catches fire"},
        {.on = TW_ON_LEAVE, .query = &ablaze, .notify = say, .user = "goes out"},
        {.on = TW_ON_DESPAWN, .notify = say, .user = "is gone"},
    };
    for (size_t i = 0; i < sizeof observers / sizeof *observers; i++) {
        TW_TRY(tw_observe(world, &observers[i], NULL));
    }

    tw_entity tree;
    TW_TRY(tw_spawn(world, &tree, TW_NEW(Health, 10), TW_DEFAULT(Burning)));
    TW_TRY(tw_set(world, tree, TW_NEW(Health, 4)));
    TW_TRY(tw_add(world, tree, TW_DEFAULT(Wet)));
    return tw_set(world, tree, TW_NEW(Health, 0));
}
