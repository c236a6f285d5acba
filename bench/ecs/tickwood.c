#include <stdio.h>

#include "measure.h"
#include "tickwood/tickwood.h"
#include "workload.h"

TW_SPARSE_COMPONENT(Shield, (int32_t, points));

typedef struct game {
    tw_world *world;
    tw_entity *entities;
    tw_entity *shuffled;
    uint64_t sum;
} game;

TW_PROCESSOR(move, (write, Position, p), (read, Velocity, v)) {
    for (size_t i = 0; i < count; i++) {
        move_one(&p[i], &v[i]);
    }
}

TW_PROCESSOR(attract, (write, Acceleration, a), (read, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        attract_one(&a[i], &p[i]);
    }
}

TW_PROCESSOR(accelerate, (write, Velocity, v), (read, Acceleration, a)) {
    for (size_t i = 0; i < count; i++) {
        accelerate_one(&v[i], &a[i]);
    }
}

TW_PROCESSOR(drag, (write, Velocity, v)) {
    for (size_t i = 0; i < count; i++) {
        drag_one(&v[i]);
    }
}

TW_PROCESSOR(confine, (write, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        confine_one(&p[i]);
    }
}

static tw_value numbered_type(tw_world *world, const char *stem, size_t number, bool has_data) {
    static const tw_field field = {
        .name = "bytes", .kind = TW_U8, .form = TW_ARRAY, .length = BALLAST_BYTES};
    char name[32];
    snprintf(name, sizeof name, "%s%zu", stem, number);
    tw_value value = {0};
    must(tw_define(world, &(tw_type){.name = name, .fields = &field, .field_count = has_data},
                   &value.type));
    value.key = value.type->key;
    return value;
}

static void populate(game *self, const input *in) {
    tw_value extras[TAG_TYPES];
    for (size_t t = 0; t < TAG_TYPES && (in->scene == EIGHT || in->scene == FRAGMENTED); t++) {
        extras[t] = numbered_type(self->world, "Extra", t, in->scene == EIGHT);
    }
    for (size_t i = 0; i < in->count; i++) {
        Transform transform = {in->positions[i].x, 0, 0};
        tw_value values[2 + TAG_TYPES] = {TW_VALUE(Position, &in->positions[i]),
                                          TW_VALUE(Velocity, &in->velocities[i])};
        size_t count = 2;
        if (in->scene == TRANSFORMS) {
            values[0] = TW_VALUE(Transform, &transform);
            values[1] = TW_DEFAULT(Rotation);
        } else if (in->scene == PARTICLES) {
            values[count++] = TW_DEFAULT(Acceleration);
        }
        for (size_t t = 0; t < TAG_TYPES; t++) {
            if ((in->scene == EIGHT && t < BALLAST_TYPES) ||
                (in->scene == FRAGMENTED && i >> t & 1)) {
                values[count++] = extras[t];
            }
        }
        must(tw_spawn_values(self->world, &self->entities[i], values, count));
    }
}

static void *create(const input *in) {
    game *self = allocate(1, sizeof *self);
    self->entities = allocate(in->count, sizeof(tw_entity));
    must(tw_create(
        &(tw_world_options){.history = in->operation == SNAPSHOT_AND_TICK ? KEPT_TICKS : 0},
        &self->world));
    if (in->scene != EMPTY) {
        populate(self, in);
    }
    if (is_random(in->operation)) {
        self->shuffled = allocate(in->count, sizeof(tw_entity));
        for (size_t i = 0; i < in->count; i++) {
            self->shuffled[i] = self->entities[in->shuffled[i]];
        }
    }
    must(tw_add_processor(self->world, move, 4));
    if (in->scene == PARTICLES) {
        must(tw_add_processor(self->world, attract, 1));
        must(tw_add_processor(self->world, accelerate, 2));
        must(tw_add_processor(self->world, drag, 3));
        must(tw_add_processor(self->world, confine, 5));
    }
    return self;
}

static void destroy(void *state) {
    game *self = state;
    tw_destroy(&self->world);
    free(self->entities);
    free(self->shuffled);
    free(self);
}

static uint64_t checksum(void *state, const input *in) {
    (void)in;
    game *self = state;
    uint64_t sum = self->sum;
    TW_EACH(self->world, entity, (any, Position, p), (any, Transform, t)) {
        sum += bits_of(p ? p->x : t->x);
    }
    return sum;
}

static void run_move(void *state, const input *in) {
    (void)in;
    TW_EACH_CHUNK(((game *)state)->world, chunk, (write, Position, p), (read, Velocity, v)) {
        for (size_t i = 0, count = chunk->count; i < count; i++) {
            move_one(&p[i], &v[i]);
        }
    }
}

static void run_turn(void *state, const input *in) {
    (void)in;
    TW_EACH(((game *)state)->world, entity, (write, Transform, t), (write, Rotation, r)) {
        turn_one(t, r);
    }
}

static void run_turn_with_entity(void *state, const input *in) {
    (void)in;
    TW_EACH(((game *)state)->world, entity, (write, Transform, t), (write, Rotation, r)) {
        turn_one_with(entity, t, r);
    }
}

static void run_step(void *state, const input *in) {
    (void)in;
    must(tw_step(((game *)state)->world));
}

static void run_spawn(void *state, const input *in) {
    game *self = state;
    for (size_t i = 0; i < in->count; i++) {
        must(tw_spawn(self->world, &self->entities[i], TW_VALUE(Position, &in->positions[i]),
                      TW_VALUE(Velocity, &in->velocities[i])));
    }
}

static void run_spawn_in_bulk(void *state, const input *in) {
    tw_value arrays[] = {TW_VALUE(Position, in->positions), TW_VALUE(Velocity, in->velocities)};
    must(tw_spawn_arrays(((game *)state)->world, in->count, NULL, arrays, 2));
}

static void run_despawn(void *state, const input *in) {
    game *self = state;
    for (size_t i = 0; i < in->count; i++) {
        must(tw_despawn(self->world, self->entities[i]));
    }
}

static void run_random_get(void *state, const input *in) {
    game *self = state;
    uint64_t sum = 0;
    for (size_t i = 0; i < in->count; i++) {
        sum += bits_of(tw_get(self->world, self->shuffled[i], Position)->x);
    }
    self->sum += sum;
}

static void run_random_get_batched(void *state, const input *in) {
    enum { BATCH = 512 };
    game *self = state;
    const void *values[BATCH];
    for (size_t first = 0; first < in->count; first += BATCH) {
        size_t count = in->count - first < BATCH ? in->count - first : BATCH;
        tw_get_many(self->world, self->shuffled + first, count, TW_KEY(Position), values);
        for (size_t i = 0; i < count; i++) {
            self->sum += bits_of(((const Position *)values[i])->x);
        }
    }
}

static void run_random_read(void *state, const input *in) {
    game *self = state;
    tw_reader positions = tw_reader_for(self->world, Position);
    const tw_entity *shuffled = self->shuffled;
    uint64_t sum = 0;
    for (size_t i = 0, count = in->count; i < count; i++) {
        sum += bits_of(tw_reader_get(&positions, shuffled[i], Position)->x);
    }
    self->sum += sum;
}

static void run_random_write(void *state, const input *in) {
    game *self = state;
    tw_writer positions = tw_writer_for(self->world, Position);
    const tw_entity *shuffled = self->shuffled;
    for (size_t i = 0, count = in->count; i < count; i++) {
        tw_writer_get(&positions, shuffled[i], Position)->x += 1;
    }
}

static void run_random_get_mut(void *state, const input *in) {
    game *self = state;
    for (size_t i = 0; i < in->count; i++) {
        tw_get_mut(self->world, self->shuffled[i], Position)->x += 1;
    }
}

static void run_add_and_remove(void *state, const input *in) {
    game *self = state;
    for (size_t i = 0; i < in->count; i++) {
        must(tw_add(self->world, self->entities[i], TW_NEW(Health, 100)));
    }
    for (size_t i = 0; i < in->count; i++) {
        must(tw_remove(self->world, self->entities[i], Health));
    }
}

static void run_add_and_remove_sparse(void *state, const input *in) {
    game *self = state;
    for (size_t i = 0; i < in->count; i++) {
        must(tw_add(self->world, self->entities[i], TW_NEW(Shield, 100)));
    }
    for (size_t i = 0; i < in->count; i++) {
        must(tw_remove(self->world, self->entities[i], Shield));
    }
}

static void run_add_and_remove_all(void *state, const input *in) {
    (void)in;
    tw_query movers = TW_QUERY((with, Position));
    must(tw_add_all(((game *)state)->world, &movers, TW_NEW(Health, 100)));
    must(tw_remove_all(((game *)state)->world, &movers, Health));
}

static void run_fork(void *state, const input *in) {
    game *self = state;
    tw_world *fork;
    must(tw_fork(self->world, NULL, &fork));
    must(tw_set(fork, self->entities[in->count / 2], TW_NEW(Position, 1, 2)));
    self->sum += bits_of(tw_get(fork, self->entities[in->count / 2], Position)->x);
    tw_destroy(&fork);
}

const contender tickwood_contender = {"Tickwood",
                                      create,
                                      destroy,
                                      checksum,
                                      {[MOVE] = run_move,
                                       [TURN] = run_turn,
                                       [TURN_WITH_ENTITY] = run_turn_with_entity,
                                       [FIVE_PROCESSORS] = run_step,
                                       [SPAWN] = run_spawn,
                                       [SPAWN_IN_BULK] = run_spawn_in_bulk,
                                       [DESPAWN] = run_despawn,
                                       [RANDOM_GET] = run_random_get,
                                       [RANDOM_GET_BATCHED] = run_random_get_batched,
                                       [RANDOM_READ] = run_random_read,
                                       [RANDOM_WRITE] = run_random_write,
                                       [RANDOM_GET_MUT] = run_random_get_mut,
                                       [ADD_AND_REMOVE] = run_add_and_remove,
                                       [ADD_AND_REMOVE_SPARSE] = run_add_and_remove_sparse,
                                       [ADD_AND_REMOVE_ALL] = run_add_and_remove_all,
                                       [FORK] = run_fork,
                                       [SNAPSHOT_AND_TICK] = run_step}};
