/* Plain arrays: the physical limit, with no handles, no lookups and nothing optional. */
#include "measure.h"
#include "workload.h"

typedef struct arrays {
    size_t count;
    Position *positions;
    Velocity *velocities;
    Acceleration *accelerations;
    Transform *transforms;
    Rotation *rotations;
    uint64_t *entities;
    char *ballast;
    char *copies;
    size_t ticks;
    uint64_t sum;
} arrays;

static size_t state_bytes(const input *in) {
    return in->count * (sizeof(Position) + sizeof(Velocity) +
                        (in->scene == EIGHT ? BALLAST_TYPES * BALLAST_BYTES : 0));
}

static void run_spawn_in_bulk(void *state, const input *in) {
    arrays *self = state;
    self->positions =
        memcpy(malloc(in->count * sizeof(Position)), in->positions, in->count * sizeof(Position));
    self->velocities =
        memcpy(malloc(in->count * sizeof(Velocity)), in->velocities, in->count * sizeof(Velocity));
    self->count = in->count;
}

static void *create(const input *in) {
    arrays *self = allocate(1, sizeof *self);
    if (in->scene == TRANSFORMS) {
        self->transforms = allocate(in->count, sizeof(Transform));
        self->rotations = allocate(in->count, sizeof(Rotation));
        self->entities = allocate(in->count, sizeof(uint64_t));
        for (; self->count < in->count; self->count++) {
            self->transforms[self->count].x = in->positions[self->count].x;
            self->entities[self->count] = self->count;
        }
    } else if (in->scene != EMPTY) {
        self->count = in->count;
        self->positions = memcpy(allocate(in->count, sizeof(Position)), in->positions,
                                 in->count * sizeof(Position));
        self->velocities = memcpy(allocate(in->count, sizeof(Velocity)), in->velocities,
                                  in->count * sizeof(Velocity));
    }
    if (in->scene == PARTICLES) {
        self->accelerations = allocate(in->count, sizeof(Acceleration));
    }
    if (in->operation == FORK || in->operation == SNAPSHOT_AND_TICK) {
        self->ballast = allocate(in->count, BALLAST_TYPES * BALLAST_BYTES);
        self->copies = allocate(in->operation == FORK ? 1 : KEPT_TICKS, state_bytes(in));
    }
    return self;
}

static void destroy(void *state) {
    arrays *self = state;
    void *memory[] = {self->positions,  self->velocities, self->accelerations,
                      self->transforms, self->rotations,  self->entities,
                      self->ballast,    self->copies,     self};
    for (size_t i = 0; i < sizeof memory / sizeof *memory; i++) {
        free(memory[i]);
    }
}

static uint64_t checksum(void *state, const input *in) {
    const arrays *self = state;
    uint64_t sum = self->sum;
    for (size_t i = 0; i < self->count; i++) {
        sum += bits_of(in->scene == TRANSFORMS ? self->transforms[i].x : self->positions[i].x);
    }
    return sum;
}

#define FOR_ALL(statement)                                                                         \
    for (size_t i = 0, count = in->count; i < count; i++) {                                        \
        statement;                                                                                 \
    }

static void run_move(void *state, const input *in) {
    const arrays a = *(arrays *)state;
    FOR_ALL(move_one(&a.positions[i], &a.velocities[i]))
}

static void run_turn(void *state, const input *in) {
    const arrays a = *(arrays *)state;
    FOR_ALL(turn_one(&a.transforms[i], &a.rotations[i]))
}

static void run_turn_with_entity(void *state, const input *in) {
    const arrays a = *(arrays *)state;
    FOR_ALL(turn_one_with(a.entities[i], &a.transforms[i], &a.rotations[i]))
}

static void run_five(void *state, const input *in) {
    const arrays a = *(arrays *)state;
    FOR_ALL(attract_one(&a.accelerations[i], &a.positions[i]))
    FOR_ALL(accelerate_one(&a.velocities[i], &a.accelerations[i]))
    FOR_ALL(drag_one(&a.velocities[i]))
    FOR_ALL(move_one(&a.positions[i], &a.velocities[i]))
    FOR_ALL(confine_one(&a.positions[i]))
}

static void run_random_get(void *state, const input *in) {
    arrays *self = state;
    uint64_t sum = 0;
    FOR_ALL(sum += bits_of(self->positions[in->shuffled[i]].x))
    self->sum += sum;
}

static Position *copy_state(const arrays *self, const input *in, char *copy) {
    size_t column = in->count * sizeof(Position);
    memcpy(copy, self->positions, column);
    memcpy(copy + column, self->velocities, column);
    memcpy(copy + 2 * column, self->ballast, state_bytes(in) - 2 * column);
    return (Position *)copy;
}

static void run_fork(void *state, const input *in) {
    arrays *self = state;
    Position *copy = copy_state(self, in, self->copies);
    copy[in->count / 2] = (Position){1, 2};
    self->sum += bits_of(copy[in->count / 2].x);
}

static void run_snapshot_and_tick(void *state, const input *in) {
    arrays *self = state;
    run_move(self, in);
    copy_state(self, in, self->copies + self->ticks++ % KEPT_TICKS * state_bytes(in));
}

const contender arrays_contender = {"arrays",
                                    create,
                                    destroy,
                                    checksum,
                                    {[MOVE] = run_move,
                                     [TURN] = run_turn,
                                     [TURN_WITH_ENTITY] = run_turn_with_entity,
                                     [FIVE_PROCESSORS] = run_five,
                                     [SPAWN] = run_spawn_in_bulk,
                                     [SPAWN_IN_BULK] = run_spawn_in_bulk,
                                     [RANDOM_GET] = run_random_get,
                                     [RANDOM_GET_BATCHED] = run_random_get,
                                     [FORK] = run_fork,
                                     [SNAPSHOT_AND_TICK] = run_snapshot_and_tick}};
