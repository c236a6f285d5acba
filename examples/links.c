/* Links with data, and a hierarchy whose children die with their parent. */
#include "example.h"

TW_COMPONENT(Name, (tw_text, text));
TW_COMPONENT(DockedAt, (int32_t, bay));

static tw_status spawn_named(tw_world *world, const char *string, tw_entity *entity) {
    tw_text text;
    TW_TRY(tw_make_text(world, string, &text));
    return tw_spawn(world, entity, TW_NEW(Name, text));
}

static const char *name_of(const tw_world *world, tw_entity entity) {
    return tw_text_string(&tw_get(world, entity, Name)->text);
}

static tw_status example(tw_world *world) {
    tw_entity station, ship, turret, link;
    TW_TRY(spawn_named(world, "station", &station));
    TW_TRY(spawn_named(world, "ship", &ship));
    TW_TRY(spawn_named(world, "turret", &turret));
    TW_TRY(tw_link(world, NULL, ship, station, TW_UNLINK, TW_NEW(DockedAt, .bay = 4)));
    TW_TRY(tw_set_parent(world, turret, station));

    if (tw_links_to(world, station, TW_KEY(DockedAt), &link, 1) == 1) {
        printf("the %s is in bay %d\n", name_of(world, tw_get(world, link, TwLink)->source),
               tw_get(world, link, DockedAt)->bay);
    }
    printf("the turret belongs to the %s\n", name_of(world, tw_parent(world, turret)));
    if (tw_set_parent(world, station, turret) == TW_INVALID) {
        printf("a cycle is refused\n");
    }

    TW_TRY(tw_despawn(world, station));
    TW_EACH(world, entity, (with, Name)) {
        printf("the %s survives the station\n", name_of(world, entity));
    }
    return TW_OK;
}
