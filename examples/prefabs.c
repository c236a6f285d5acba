/* A prefab with children, its instances, and their places in the world, worked out parents first.
 */
#include "example.h"

TW_COMPONENT(Part, (tw_text, name), (int32_t, offset), (int32_t, x));

enum { MOST = 16 };

static tw_status add_part(tw_world *world, tw_entity parent, const char *name, int32_t offset,
                          tw_entity *part) {
    tw_text text;
    TW_TRY(tw_make_text(world, name, &text));
    TW_TRY(tw_spawn(world, part, TW_NEW(Part, .name = text, .offset = offset)));
    return tw_attach_to(world, *part, parent);
}

static tw_status place_parts(tw_world *world) {
    tw_query query = TW_QUERY((with, Part));
    tw_entity parts[MOST], parents[MOST];
    size_t count;
    TW_TRY(tw_list_parents_first(world, &query, parts, parents, MOST, &count));
    for (size_t i = 0; i < count && i < MOST; i++) {
        int32_t origin = parents[i] ? tw_get(world, parents[i], Part)->x : 0;
        Part *part = tw_get_mut(world, parts[i], Part);
        part->x = origin + part->offset;
        printf("%s%s at %d", i > 0 ? ", " : "", tw_text_string(&part->name), part->x);
    }
    printf("\n");
    return TW_OK;
}

static tw_status example(tw_world *world) {
    tw_entity prefab, turret, part, tanks[2];
    TW_TRY(add_part(world, 0, "tank", 0, &prefab));
    TW_TRY(tw_add(world, prefab, TW_DEFAULT(TwPrefab)));
    TW_TRY(add_part(world, prefab, "turret", 2, &turret));
    TW_TRY(add_part(world, prefab, "flag", -3, &part));
    TW_TRY(add_part(world, turret, "barrel", 4, &part));

    for (int i = 0; i < 2; i++) {
        TW_TRY(tw_instantiate(world, prefab, &tanks[i], NULL, 0));
        tw_get_mut(world, tanks[i], Part)->offset = 100 * (i + 1);
    }
    TW_TRY(place_parts(world));

    TW_TRY(tw_enable(world, tanks[0], false));
    return place_parts(world);
}
