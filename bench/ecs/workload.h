/* What every contender implements, and the arithmetic that they all share. */
#ifndef BENCH_ECS_WORKLOAD_H
#define BENCH_ECS_WORKLOAD_H

#include "tickwood/type.h"

/* To the other contenders these are ordinary structs. */
TW_COMPONENT(Position, (float, x), (float, y));
TW_COMPONENT(Velocity, (float, x), (float, y));
TW_COMPONENT(Acceleration, (float, x), (float, y));
TW_COMPONENT(Transform, (float, x), (float, y), (float, z));
TW_COMPONENT(Rotation, (float, x), (float, y), (float, z), (float, w));
TW_COMPONENT(Health, (int32_t, points));

enum { BALLAST_TYPES = 6, BALLAST_BYTES = 16, TAG_TYPES = 8, KEPT_TICKS = 8 };

typedef enum scene {
    EMPTY,
    MOVERS,     /* Position and Velocity */
    TRANSFORMS, /* Transform and Rotation */
    EIGHT,      /* movers with six more components of 16 bytes */
    FRAGMENTED, /* movers, each with the tags that are the low 8 bits of its number */
    PARTICLES,  /* movers with Acceleration */
    MIXED       /* see scenes/ */
} scene;

typedef enum operation {
    MOVE,
    TURN,
    TURN_WITH_ENTITY,
    FIVE_PROCESSORS,
    SPAWN,
    SPAWN_IN_BULK,
    DESPAWN,
    RANDOM_GET,
    RANDOM_GET_BATCHED,
    RANDOM_READ, /* in Tickwood, this and the next go through accessors */
    RANDOM_WRITE,
    RANDOM_GET_MUT,
    ADD_AND_REMOVE,
    ADD_AND_REMOVE_ALL,
    FORK,
    SNAPSHOT_AND_TICK,
    ADD_AND_REMOVE_SPARSE,
    FRAME, /* the three frames differ only in how Tickwood is used */
    ORDINARY_FRAME,
    FRAME_AS_PROCESSORS,
    COLONY,
    PROPAGATE, /* these four are in scenes/sprites.h */
    PROPAGATE_IN_SMALL_TREES,
    PROPAGATE_AND_REPARENT,
    SORT,
    OPERATIONS
} operation;

/* Made once per workload. Contenders keep their own handles, in the order of these values. */
typedef struct input {
    enum scene scene;
    enum operation operation;
    size_t count;
    const Position *positions;
    const Velocity *velocities;
    const uint32_t *shuffled; /* the numbers below `count` */
} input;

typedef struct contender {
    const char *name; /* its library, and after a comma the way in which it uses that */
    void *(*create)(const input *in);
    void (*destroy)(void *world);
    /* The same for all contenders after the same operations: the sum of every x, as bits. */
    uint64_t (*checksum)(void *world, const input *in);
    void (*run[OPERATIONS])(void *world, const input *in); /* NULL where it has no such thing */
} contender;

TW_BEGIN_C
extern const contender tickwood_contender, arrays_contender, objects_contender, flecs_contender,
    flecs_sparse_contender, entt_contender, cpp_contender;
TW_END_C

TW_INLINE bool is_random(operation wanted) {
    return wanted >= RANDOM_GET && wanted <= RANDOM_GET_MUT;
}

TW_INLINE uint64_t bits_of(float number) {
    uint32_t bits;
    __builtin_memcpy(&bits, &number, sizeof bits);
    return bits;
}

TW_INLINE void move_one(Position *p, const Velocity *v) {
    p->x += v->x;
    p->y += v->y;
}

TW_INLINE void turn_one(Transform *t, Rotation *r) {
    t->x += 1;
    r->w += 1;
}

/* Each library numbers its entities differently, so the handle goes where no checksum looks. */
TW_INLINE void turn_one_with(uint64_t entity, Transform *t, Rotation *r) {
    t->x += 1;
    r->w += (float)(int32_t)(entity & 1);
}

TW_INLINE void attract_one(Acceleration *a, const Position *p) {
    a->x = p->x * -0.01f;
    a->y = p->y * -0.01f;
}

TW_INLINE void accelerate_one(Velocity *v, const Acceleration *a) {
    v->x += a->x;
    v->y += a->y;
}

TW_INLINE void drag_one(Velocity *v) {
    v->x *= 0.999f;
    v->y *= 0.999f;
}

TW_INLINE void confine_one(Position *p) {
    p->x = p->x < 500 ? p->x : 500;
    p->y = p->y < 500 ? p->y : 500;
}

#endif
