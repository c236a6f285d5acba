/* The colony in Tickwood. This file is compiled twice, and all that differs is how a worker's three
 * states are declared. */
#include "../measure.h"
#include "colony.h"
#include "tickwood/tickwood.h"

#ifdef SPARSE
TW_SPARSE_TAG(Idle);
TW_SPARSE_COMPONENT(Tending, (tw_entity, crop), (int32_t, left));
TW_SPARSE_COMPONENT(Carrying, (int32_t, amount));
#else
TW_TAG(Idle);
TW_COMPONENT(Tending, (tw_entity, crop), (int32_t, left));
TW_COMPONENT(Carrying, (int32_t, amount));
#endif

TW_COMPONENT(Worker, (tw_entity, depot), (uint32_t, number));

typedef struct game {
    tw_world *world;
    uint32_t frame;
} game;

static void plant(tw_world *world, uint32_t frame) {
    TW_EACH(world, entity, (read, Worker, worker), (read, Place, place), (with, Idle)) {
        if (plants(worker->number, frame)) {
            tw_entity crop;
            must(tw_spawn(world, &crop, TW_VALUE(Place, place), TW_NEW(Crop, 0, worker->number)));
            must(tw_remove(world, entity, Idle));
            must(tw_add(world, entity,
                        TW_NEW(Tending, crop, tending_frames(worker->number, frame))));
        }
    }
}

static void tend(tw_world *world) {
    tw_reader crops = tw_reader_for(world, Crop);
    TW_EACH(world, entity, (write, Tending, tending)) {
        const Crop *crop = tw_reader_get(&crops, tending->crop, Crop);
        if (!crop) {
            must(tw_remove(world, entity, Tending));
            must(tw_add(world, entity, TW_DEFAULT(Idle)));
        } else if (--tending->left == 0) {
            must(tw_despawn(world, tending->crop));
            must(tw_remove(world, entity, Tending));
            must(tw_add(world, entity, TW_NEW(Carrying, crop->size)));
        }
    }
}

static void carry(tw_world *world, uint32_t frame) {
    tw_reader places = tw_reader_for(world, Place);
    tw_writer stocks = tw_writer_for(world, Stock);
    TW_EACH(world, entity, (write, Place, place), (read, Worker, worker), (read, Carrying, load)) {
        walk_one(place, tw_reader_get(&places, worker->depot, Place));
        if (delivers(worker->number, frame)) {
            tw_writer_get(&stocks, worker->depot, Stock)->amount += load->amount;
            must(tw_remove(world, entity, Carrying));
            must(tw_add(world, entity, TW_DEFAULT(Idle)));
        }
    }
}

static void run(void *state, const input *in) {
    (void)in;
    tw_world *world = ((game *)state)->world;
    uint32_t frame = ((game *)state)->frame++;
    TW_EACH(world, entity, (write, Health, health)) {
        tire_one(health);
    }
    plant(world, frame);
    TW_EACH(world, entity, (write, Crop, crop)) {
        if (grow_one(crop, frame)) {
            must(tw_despawn(world, entity));
        }
    }
    tend(world);
    carry(world, frame);
}

static void *create(const input *in) {
    game *self = allocate(1, sizeof *self);
    tw_entity *depots = allocate(depot_count(in->count), sizeof *depots);
    must(tw_create(NULL, &self->world));
    for (uint32_t i = 0; i < depot_count(in->count); i++) {
        Place place = starting_place(~i);
        must(tw_spawn(self->world, &depots[i], TW_VALUE(Place, &place), TW_DEFAULT(Stock)));
    }
    for (uint32_t i = 0; i < in->count; i++) {
        Place place = starting_place(i);
        must(tw_spawn(self->world, NULL, TW_VALUE(Place, &place), TW_NEW(Health, 0),
                      TW_NEW(Worker, depots[depot_of(i, in->count)], i), TW_DEFAULT(Idle)));
    }
    free(depots);
    return self;
}

static void destroy(void *state) {
    tw_destroy(&((game *)state)->world);
    free(state);
}

static uint64_t checksum(void *state, const input *in) {
    (void)in;
    uint64_t sum = 0;
    TW_EACH(((game *)state)->world, entity, (read, Place, place), (optional, Crop, crop),
            (optional, Stock, stock), (optional, Health, health)) {
        sum += digest_place(place) + (crop    ? digest(crop->planter, crop->size)
                                      : stock ? digest((uint32_t)place->x, stock->amount)
                                              : digest(0, health->points));
    }
    return sum;
}

#ifdef SPARSE
const contender tickwood_sparse_colony = {
    "Tickwood, sparse", create, destroy, checksum, {[COLONY] = run}};
#else
const contender tickwood_ordinary_colony = {
    "Tickwood, ordinary", create, destroy, checksum, {[COLONY] = run}};
#endif
