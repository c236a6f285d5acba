/* flecs has two kinds of hierarchy. ChildOf pairs give each parent's children a table, which a
 * cascade visits from the top. Parent components leave them in one table for each depth. */
#include "../flecs_types.h"
#include "../measure.h"
#include "sprites.h"

typedef struct stage {
    ecs_world_t *world;
    bool has_pairs;
    ecs_entity_t offset, pose, depth;
    ecs_query_t *downwards, *moving, *sorted;
    ecs_entity_t *sprites;
    uint32_t frame;
    uint64_t drawn;
} stage;

static int compare_depths(ecs_entity_t first, const void *a, ecs_entity_t second, const void *b) {
    (void)first, (void)second;
    float in_first = ((const Depth *)a)->z, in_second = ((const Depth *)b)->z;
    return (in_first > in_second) - (in_first < in_second);
}

static void make_queries(stage *self, operation wanted) {
    ecs_query_desc_t desc = {.terms = {{.id = self->offset, .inout = EcsIn}, {.id = self->pose}},
                             .cache_kind = EcsQueryCacheAuto};
    if (wanted == SORT) {
        self->moving = NEW_QUERY(self->world, {.id = self->depth});
        desc = (ecs_query_desc_t){.terms = {{.id = self->depth, .inout = EcsIn}},
                                  .order_by = self->depth,
                                  .order_by_callback = compare_depths};
        self->sorted = ecs_query_init(self->world, &desc);
        return;
    }
    if (self->has_pairs) {
        desc.terms[2] = (ecs_term_t){
            .id = self->pose, .src.id = EcsCascade, .inout = EcsIn, .oper = EcsOptional};
    } else {
        desc.terms[2] = (ecs_term_t){.id = ecs_id(EcsParent), .inout = EcsIn, .oper = EcsOptional};
        desc.group_by = EcsParentDepth;
        desc.flags = EcsQueryGroupByOrdered;
    }
    self->downwards = ecs_query_init(self->world, &desc);
}

static void set_parent(const stage *self, uint32_t child, uint32_t parent) {
    if (self->has_pairs) {
        ecs_add_pair(self->world, self->sprites[child], EcsChildOf, self->sprites[parent]);
    } else {
        ecs_set_id(self->world, self->sprites[child], ecs_id(EcsParent), sizeof(EcsParent),
                   &(EcsParent){self->sprites[parent]});
    }
}

static stage *create(const input *in, bool has_pairs) {
    stage *self = allocate(1, sizeof *self);
    ecs_world_t *world = ecs_mini();
    *self = (stage){.world = world,
                    .has_pairs = has_pairs,
                    .sprites = allocate(in->count, sizeof(ecs_entity_t))};
    self->offset = new_type(world, sizeof(Offset));
    self->pose = new_type(world, sizeof(Pose));
    self->depth = new_type(world, sizeof(Depth));
    for (uint32_t i = 0; i < in->count; i++) {
        Offset offset = offset_of(in, i);
        ecs_entity_t sprite = self->sprites[i] = ecs_new(world);
        ecs_set_id(world, sprite, self->offset, sizeof offset, &offset);
        ecs_set_id(world, sprite, self->pose, sizeof(Pose), &(Pose){0});
        ecs_set_id(world, sprite, self->depth, sizeof(Depth), &(Depth){offset.y});
        if (parent_of(in->operation, i) != i) {
            set_parent(self, i, parent_of(in->operation, i));
        }
    }
    make_queries(self, in->operation);
    return self;
}

static void *create_with_pairs(const input *in) {
    return create(in, true);
}

static void *create_with_parents(const input *in) {
    return create(in, false);
}

static void destroy(void *argument) {
    stage *self = argument;
    ecs_fini(self->world);
    free(self->sprites);
    free(self);
}

static void cascade(const stage *self) {
    FOR_RESULTS(it, self->world, self->downwards) {
        const Offset *offsets = ecs_field(&it, Offset, 0);
        Pose *poses = ecs_field(&it, Pose, 1);
        const Pose *above = ecs_field(&it, Pose, 2);
        for (int i = 0; i < it.count; i++) {
            poses[i] = pose_under(above, &offsets[i]);
        }
    }
}

static void descend_by_depth(const stage *self) {
    FOR_RESULTS(it, self->world, self->downwards) {
        const Offset *offsets = ecs_field(&it, Offset, 0);
        Pose *poses = ecs_field(&it, Pose, 1);
        const EcsParent *parents = ecs_field(&it, EcsParent, 2);
        for (int i = 0; i < it.count; i++) {
            const Pose *above =
                parents ? ecs_get_id(self->world, parents[i].value, self->pose) : NULL;
            poses[i] = pose_under(above, &offsets[i]);
        }
    }
}

static void propagate(void *argument, const input *in) {
    (void)in;
    const stage *self = argument;
    (self->has_pairs ? cascade : descend_by_depth)(self);
}

static void reparent(void *argument, const input *in) {
    stage *self = argument;
    self->frame++;
    for (uint32_t i = 0; i < REPARENTED; i++) {
        set_parent(self, leaf_for(self->frame, i, in->count), root_for(self->frame, i, in->count));
    }
    propagate(self, in);
}

static void sort(void *argument, const input *in) {
    (void)in;
    stage *self = argument;
    self->frame++;
    FOR_RESULTS(it, self->world, self->moving) {
        Depth *depths = ecs_field(&it, Depth, 0);
        for (int i = 0; i < it.count; i++) {
            move_in_depth(&depths[i], self->frame);
        }
    }
    FOR_RESULTS(it, self->world, self->sorted) {
        const Depth *depths = ecs_field(&it, Depth, 0);
        for (int i = 0; i < it.count; i++) {
            self->drawn = draw_in_order(self->drawn, &depths[i]);
        }
    }
}

static uint64_t checksum(void *argument, const input *in) {
    const stage *self = argument;
    uint64_t sum = self->drawn;
    for (size_t i = 0; i < in->count; i++) {
        sum += bits_of(((const Pose *)ecs_get_id(self->world, self->sprites[i], self->pose))->x);
    }
    return sum;
}

const contender flecs_pair_sprites = {"flecs, cascade",
                                      create_with_pairs,
                                      destroy,
                                      checksum,
                                      {[PROPAGATE] = propagate,
                                       [PROPAGATE_IN_SMALL_TREES] = propagate,
                                       [PROPAGATE_AND_REPARENT] = reparent,
                                       [SORT] = sort}};

const contender flecs_parent_sprites = {"flecs, Parent",
                                        create_with_parents,
                                        destroy,
                                        checksum,
                                        {[PROPAGATE] = propagate,
                                         [PROPAGATE_IN_SMALL_TREES] = propagate,
                                         [PROPAGATE_AND_REPARENT] = reparent}};
