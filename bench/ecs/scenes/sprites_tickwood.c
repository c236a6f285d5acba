#include "../measure.h"
#include "sprites.h"
#include "tickwood/tickwood.h"

typedef struct stage {
    tw_world *world;
    tw_entity *sprites;
    tw_entity *listed;
    tw_entity *parents;
    uint32_t frame;
    uint64_t drawn;
} stage;

static void *create(const input *in) {
    stage *self = allocate(1, sizeof *self);
    *self = (stage){.sprites = allocate(in->count, sizeof(tw_entity)),
                    .listed = allocate(in->count, sizeof(tw_entity)),
                    .parents = allocate(in->count, sizeof(tw_entity))};
    must(tw_create(NULL, &self->world));
    for (uint32_t i = 0; i < in->count; i++) {
        Offset offset = offset_of(in, i);
        must(tw_spawn(self->world, &self->sprites[i], TW_VALUE(Offset, &offset), TW_DEFAULT(Pose),
                      TW_NEW(Depth, offset.y)));
        uint32_t parent = parent_of(in->operation, i);
        if (parent != i) {
            must(tw_attach_to(self->world, self->sprites[i], self->sprites[parent]));
        }
    }
    return self;
}

static void destroy(void *argument) {
    stage *self = argument;
    tw_destroy(&self->world);
    free(self->sprites);
    free(self->listed);
    free(self->parents);
    free(self);
}

static void propagate(void *argument, const input *in) {
    stage *self = argument;
    tw_query query = TW_QUERY((with, Offset), (with, Pose));
    size_t count;
    must(
        tw_list_parents_first(self->world, &query, self->listed, self->parents, in->count, &count));
    tw_reader offsets = tw_reader_for(self->world, Offset);
    tw_writer poses = tw_writer_for(self->world, Pose);
    for (size_t i = 0; i < count; i++) {
        const Pose *above = self->parents[i] ? tw_writer_get(&poses, self->parents[i], Pose) : NULL;
        Pose pose = pose_under(above, tw_reader_get(&offsets, self->listed[i], Offset));
        *tw_writer_get(&poses, self->listed[i], Pose) = pose;
    }
}

static void reparent(void *argument, const input *in) {
    stage *self = argument;
    self->frame++;
    for (uint32_t i = 0; i < REPARENTED; i++) {
        must(tw_attach_to(self->world, self->sprites[leaf_for(self->frame, i, in->count)],
                          self->sprites[root_for(self->frame, i, in->count)]));
    }
    propagate(self, in);
}

static void sort(void *argument, const input *in) {
    stage *self = argument;
    self->frame++;
    TW_EACH(self->world, entity, (write, Depth, depth)) {
        move_in_depth(depth, self->frame);
    }
    tw_order order = {.type = TW_TYPE(Depth), .field = "z"};
    size_t count;
    must(tw_list_sorted(self->world, NULL, &order, self->listed, in->count, &count));
    tw_reader depths = tw_reader_for(self->world, Depth);
    for (size_t i = 0; i < count; i++) {
        self->drawn = draw_in_order(self->drawn, tw_reader_get(&depths, self->listed[i], Depth));
    }
}

static uint64_t checksum(void *argument, const input *in) {
    const stage *self = argument;
    uint64_t sum = self->drawn;
    for (size_t i = 0; i < in->count; i++) {
        sum += bits_of(tw_get(self->world, self->sprites[i], Pose)->x);
    }
    return sum;
}

const contender tickwood_sprites = {"Tickwood",
                                    create,
                                    destroy,
                                    checksum,
                                    {[PROPAGATE] = propagate,
                                     [PROPAGATE_IN_SMALL_TREES] = propagate,
                                     [PROPAGATE_AND_REPARENT] = reparent,
                                     [SORT] = sort}};
