/* The colony in flecs. A worker's states are in tables, and change through the command queue, which
 * makes one move of a removal and an addition. Crops are made at once. */
#include "../flecs_types.h"
#include "../measure.h"
#include "colony.h"

typedef struct Worker {
    ecs_entity_t depot;
    uint32_t number;
} Worker;

typedef struct Tending {
    ecs_entity_t crop;
    int32_t left;
} Tending;

typedef struct game {
    ecs_world_t *world;
    ecs_entity_t place, health, worker, crop, stock, idle, tending, carrying;
    ecs_query_t *tiring, *planting, *growing, *tenders, *carriers;
    ecs_table_t *crops;
    uint32_t frame;
} game;

#define MUT(T, entity, type) ((T *)ecs_get_mut_id(self->world, entity, self->type))
#define ENSURE(T, entity, type) ((T *)ecs_ensure_id(self->world, entity, self->type, sizeof(T)))

static void plant(const game *self) {
    FOR_RESULTS(it, self->world, self->planting) {
        const Worker *worker = ecs_field(&it, Worker, 0);
        const Place *place = ecs_field(&it, Place, 1);
        for (int i = 0, count = it.count; i < count; i++) {
            if (plants(worker[i].number, self->frame)) {
                ecs_defer_suspend(self->world);
                ecs_entity_t crop = ecs_new_w_table(self->world, self->crops);
                *MUT(Place, crop, place) = place[i];
                *MUT(Crop, crop, crop) = (Crop){0, worker[i].number};
                ecs_defer_resume(self->world);
                ecs_remove_id(self->world, it.entities[i], self->idle);
                *ENSURE(Tending, it.entities[i], tending) =
                    (Tending){crop, tending_frames(worker[i].number, self->frame)};
            }
        }
    }
}

static void grow(const game *self) {
    FOR_RESULTS(it, self->world, self->growing) {
        Crop *crop = ecs_field(&it, Crop, 0);
        for (int i = 0, count = it.count; i < count; i++) {
            if (grow_one(&crop[i], self->frame)) {
                ecs_delete(self->world, it.entities[i]);
            }
        }
    }
}

static void tend(const game *self) {
    FOR_RESULTS(it, self->world, self->tenders) {
        Tending *tending = ecs_field(&it, Tending, 0);
        for (int i = 0, count = it.count; i < count; i++) {
            if (!ecs_is_alive(self->world, tending[i].crop)) {
                ecs_remove_id(self->world, it.entities[i], self->tending);
                ecs_add_id(self->world, it.entities[i], self->idle);
            } else if (--tending[i].left == 0) {
                int32_t size = MUT(const Crop, tending[i].crop, crop)->size;
                ecs_delete(self->world, tending[i].crop);
                ecs_remove_id(self->world, it.entities[i], self->tending);
                *ENSURE(int32_t, it.entities[i], carrying) = size;
            }
        }
    }
}

static void carry(const game *self) {
    FOR_RESULTS(it, self->world, self->carriers) {
        Place *place = ecs_field(&it, Place, 0);
        const Worker *worker = ecs_field(&it, Worker, 1);
        const int32_t *load = ecs_field(&it, int32_t, 2);
        for (int i = 0, count = it.count; i < count; i++) {
            walk_one(&place[i], MUT(const Place, worker[i].depot, place));
            if (delivers(worker[i].number, self->frame)) {
                MUT(Stock, worker[i].depot, stock)->amount += load[i];
                ecs_remove_id(self->world, it.entities[i], self->carrying);
                ecs_add_id(self->world, it.entities[i], self->idle);
            }
        }
    }
}

static void run(void *state, const input *in) {
    (void)in;
    static void (*const systems[])(const game *) = {plant, grow, tend, carry};
    game *self = state;
    FOR_RESULTS(it, self->world, self->tiring) {
        Health *health = ecs_field(&it, Health, 0);
        for (int i = 0, count = it.count; i < count; i++) {
            tire_one(&health[i]);
        }
    }
    for (size_t s = 0; s < sizeof systems / sizeof *systems; s++) {
        ecs_defer_begin(self->world);
        systems[s](self);
        ecs_defer_end(self->world);
    }
    self->frame++;
}

static void declare(game *self) {
    ecs_world_t *world = self->world;
    self->place = new_type(world, sizeof(Place));
    self->health = new_type(world, sizeof(Health));
    self->worker = new_type(world, sizeof(Worker));
    self->crop = new_type(world, sizeof(Crop));
    self->stock = new_type(world, sizeof(Stock));
    self->idle = new_type(world, 0);
    self->tending = new_type(world, sizeof(Tending));
    self->carrying = new_type(world, sizeof(int32_t));
    self->tiring = NEW_QUERY(world, {.id = self->health});
    self->planting =
        NEW_QUERY(world, {.id = self->worker}, {.id = self->place}, {.id = self->idle});
    self->growing = NEW_QUERY(world, {.id = self->crop});
    self->tenders = NEW_QUERY(world, {.id = self->tending});
    self->carriers =
        NEW_QUERY(world, {.id = self->place}, {.id = self->worker}, {.id = self->carrying});
    self->crops = ecs_table_add_id(world, ecs_table_add_id(world, NULL, self->place), self->crop);
}

static void *create(const input *in) {
    game *self = allocate(1, sizeof *self);
    self->world = ecs_mini();
    declare(self);
    ecs_entity_t *depots = allocate(depot_count(in->count), sizeof *depots);
    for (uint32_t i = 0; i < depot_count(in->count); i++) {
        depots[i] = ecs_new(self->world);
        *ENSURE(Place, depots[i], place) = starting_place(~i);
        *ENSURE(Stock, depots[i], stock) = (Stock){0};
    }
    for (uint32_t i = 0; i < in->count; i++) {
        ecs_entity_t worker = ecs_new_w_id(self->world, self->idle);
        *ENSURE(Place, worker, place) = starting_place(i);
        *ENSURE(Health, worker, health) = (Health){0};
        *ENSURE(Worker, worker, worker) = (Worker){depots[depot_of(i, in->count)], i};
    }
    free(depots);
    return self;
}

static void destroy(void *state) {
    ecs_fini(((game *)state)->world);
    free(state);
}

static uint64_t checksum(void *state, const input *in) {
    (void)in;
    const game *self = state;
    uint64_t sum = 0;
    for (ecs_iter_t it = ecs_each_id(self->world, self->place); ecs_each_next(&it);) {
        for (int i = 0; i < it.count; i++) {
            const Place *place = MUT(const Place, it.entities[i], place);
            const Crop *crop = MUT(const Crop, it.entities[i], crop);
            const Stock *stock = MUT(const Stock, it.entities[i], stock);
            sum += digest_place(place) +
                   (crop    ? digest(crop->planter, crop->size)
                    : stock ? digest((uint32_t)place->x, stock->amount)
                            : digest(0, MUT(const Health, it.entities[i], health)->points));
        }
    }
    return sum;
}

const contender flecs_colony = {"flecs", create, destroy, checksum, {[COLONY] = run}};
