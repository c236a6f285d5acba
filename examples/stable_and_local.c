/* A stable component never moves. A local one may hold pointers, and is not state. */
#include <stdlib.h>

#include "example.h"

TW_STABLE_COMPONENT(Body, (double, mass));
TW_TAG(Asleep);

typedef struct Mesh {
    float *vertices;
} Mesh;

static void free_mesh(void *mesh) {
    free(((Mesh *)mesh)->vertices);
    printf("the mesh is freed\n");
}

static const tw_local_type MESH = {.size = sizeof(Mesh), .destroy = free_mesh};

static tw_status example(tw_world *world) {
    tw_entity rock;
    TW_TRY(tw_spawn(world, &rock, TW_NEW(Body, 12)));
    const Body *body = tw_get(world, rock, Body);
    TW_TRY(tw_add(world, rock, TW_DEFAULT(Asleep)));
    printf("the body %s\n", body == tw_get(world, rock, Body) ? "stayed put" : "moved");

    uint32_t index = tw_local_index(world, rock);
    const Body *page = tw_stable_page(world, Body, index / TW_PAGE_VALUES);
    printf("index %u has mass %g\n", index, page[index % TW_PAGE_VALUES].mass);

    uint64_t hash = tw_hash(world);
    TW_TRY(tw_attach(world, rock, &MESH, &(Mesh){NULL}));
    Mesh *mesh = tw_attached(world, rock, &MESH);
    mesh->vertices = calloc(9, sizeof(float));
    printf("the hash %s\n", hash == tw_hash(world) ? "ignores the mesh" : "changed");
    return tw_despawn(world, rock);
}
