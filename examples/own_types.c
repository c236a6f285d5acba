/* A game's own structs and enums as components: described as they are, nested, and compared. */
#include "example.h"

/* What the game already had. */
typedef struct Vec2 {
    float x, y;
} Vec2;
typedef enum Team { RED = 1, BLUE = 2 } Team;

TW_DESCRIBE(Vec2, (float, x), (float, y));
TW_DESCRIBE_ENUM(Team, RED, BLUE);
TW_COMPONENT(Ship, (struct, Vec2, position), (structs, Vec2, route, 2), (enum, Team, team, RED),
             (chars, name, 16, "nameless"));

static tw_status example(tw_world *world) {
    tw_entity argo;
    TW_TRY(tw_spawn(world, NULL, TW_DEFAULT(Ship)));
    TW_TRY(tw_spawn(world, &argo, TW_NEW(Ship, .route[1] = {3, 4}, .team = BLUE, .name = "Argo")));
    TW_EACH(world, entity, (write, Ship, ship)) {
        ship->position = ship->route[1];
    }

    const tw_type *type = tw_find_type(world, "Ship");
    for (uint32_t i = 0; i < type->field_count; i++) {
        printf("%s: %s\n", type->fields[i].name, tw_kind_name(type->fields[i].kind));
    }

    tw_world *fork;
    tw_difference difference;
    TW_TRY(tw_fork(world, NULL, &fork));
    tw_status status = tw_set(fork, argo, TW_NEW(Ship, {3, 4}, {{0, 0}, {3, 4}}, RED, "Argo"));
    if (status == TW_OK && (status = tw_compare(world, fork, &difference)) == TW_OK) {
        printf("the fork differs in %s: %s, then %s\n", difference.field, difference.a,
               difference.b);
    }
    tw_destroy(&fork);
    return status;
}
