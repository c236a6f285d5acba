/* flecs, through cached queries and its table-level calls. */
#include "flecs_types.h"
#include "measure.h"
#include "workload.h"

enum { POSITION, VELOCITY, ACCELERATION, TRANSFORM, ROTATION, HEALTH, TYPES };
enum { MOVING, TURNING, ATTRACTING, ACCELERATING, DRAGGING, CONFINING, QUERIES };

typedef struct game {
    ecs_world_t *world;
    ecs_entity_t types[TYPES];
    ecs_query_t *queries[QUERIES];
    ecs_entity_t *entities;
    ecs_entity_t *shuffled;
    uint64_t sum;
} game;

static ecs_query_t *new_query(const game *self, int first, int second) {
    ecs_query_desc_t desc = {.cache_kind = EcsQueryCacheAll};
    desc.terms[0].id = self->types[first];
    desc.terms[1].id = second < TYPES ? self->types[second] : 0;
    return ecs_query_init(self->world, &desc);
}

static void set(game *self, ecs_entity_t entity, int type, const void *value, size_t size) {
    ecs_set_id(self->world, entity, self->types[type], size, value);
}

static void populate(game *self, const input *in) {
    ecs_entity_t extras[TAG_TYPES];
    for (size_t t = 0; t < TAG_TYPES; t++) {
        extras[t] = new_type(self->world, in->scene == EIGHT ? BALLAST_BYTES : 0);
    }
    bool turns = in->scene == TRANSFORMS;
    for (size_t i = 0; i < in->count; i++) {
        ecs_table_t *table =
            ecs_table_add_id(self->world, NULL, self->types[turns ? TRANSFORM : POSITION]);
        table = ecs_table_add_id(self->world, table, self->types[turns ? ROTATION : VELOCITY]);
        if (in->scene == PARTICLES) {
            table = ecs_table_add_id(self->world, table, self->types[ACCELERATION]);
        }
        for (size_t t = 0; t < TAG_TYPES; t++) {
            if ((in->scene == EIGHT && t < BALLAST_TYPES) ||
                (in->scene == FRAGMENTED && i >> t & 1)) {
                table = ecs_table_add_id(self->world, table, extras[t]);
            }
        }
        ecs_entity_t entity = self->entities[i] = ecs_new_w_table(self->world, table);
        if (turns) {
            set(self, entity, TRANSFORM, &(Transform){in->positions[i].x, 0, 0}, sizeof(Transform));
            set(self, entity, ROTATION, &(Rotation){0}, sizeof(Rotation));
        } else {
            set(self, entity, POSITION, &in->positions[i], sizeof(Position));
            set(self, entity, VELOCITY, &in->velocities[i], sizeof(Velocity));
        }
    }
}

static void *create(const input *in) {
    static const size_t sizes[TYPES] = {sizeof(Position),  sizeof(Velocity), sizeof(Acceleration),
                                        sizeof(Transform), sizeof(Rotation), sizeof(Health)};
    static const int terms[QUERIES][2] = {{POSITION, VELOCITY},     {TRANSFORM, ROTATION},
                                          {ACCELERATION, POSITION}, {VELOCITY, ACCELERATION},
                                          {VELOCITY, TYPES},        {POSITION, TYPES}};
    game *self = allocate(1, sizeof *self);
    self->world = ecs_mini();
    self->entities = allocate(in->count, sizeof(ecs_entity_t));
    for (size_t t = 0; t < TYPES; t++) {
        self->types[t] = new_type(self->world, sizes[t]);
    }
    for (size_t q = 0; q < QUERIES; q++) {
        self->queries[q] = new_query(self, terms[q][0], terms[q][1]);
    }
    if (in->scene != EMPTY) {
        populate(self, in);
    }
    if (is_random(in->operation)) {
        self->shuffled = allocate(in->count, sizeof(ecs_entity_t));
        for (size_t i = 0; i < in->count; i++) {
            self->shuffled[i] = self->entities[in->shuffled[i]];
        }
    }
    return self;
}

static void destroy(void *state) {
    game *self = state;
    ecs_fini(self->world);
    free(self->entities);
    free(self->shuffled);
    free(self);
}

/* `a` and `b` are the arrays of the query, which has a second term if `second`. */
#define FOR_ALL(query, A, B, second, statement)                                                    \
    for (ecs_iter_t it = ecs_query_iter(self->world, self->queries[query]);                        \
         ecs_query_next(&it);) {                                                                   \
        A *a = ecs_field(&it, A, 0);                                                               \
        B *b TW_I_UNUSED = (second) ? ecs_field(&it, B, 1) : NULL;                                 \
        for (int i = 0, count = it.count; i < count; i++) {                                        \
            statement;                                                                             \
        }                                                                                          \
    }

static uint64_t checksum(void *state, const input *in) {
    (void)in;
    game *self = state;
    uint64_t sum = self->sum;
    FOR_ALL(CONFINING, Position, Position, false, sum += bits_of(a[i].x))
    FOR_ALL(TURNING, Transform, Rotation, true, sum += bits_of(a[i].x))
    return sum;
}

static void run_move(void *state, const input *in) {
    (void)in;
    game *self = state;
    FOR_ALL(MOVING, Position, Velocity, true, move_one(&a[i], &b[i]))
}

static void run_turn(void *state, const input *in) {
    (void)in;
    game *self = state;
    FOR_ALL(TURNING, Transform, Rotation, true, turn_one(&a[i], &b[i]))
}

static void run_turn_with_entity(void *state, const input *in) {
    (void)in;
    game *self = state;
    FOR_ALL(TURNING, Transform, Rotation, true, turn_one_with(it.entities[i], &a[i], &b[i]))
}

static void run_five(void *state, const input *in) {
    game *self = state;
    FOR_ALL(ATTRACTING, Acceleration, Position, true, attract_one(&a[i], &b[i]))
    FOR_ALL(ACCELERATING, Velocity, Acceleration, true, accelerate_one(&a[i], &b[i]))
    FOR_ALL(DRAGGING, Velocity, Velocity, false, drag_one(&a[i]))
    run_move(self, in);
    FOR_ALL(CONFINING, Position, Position, false, confine_one(&a[i]))
}

static void run_spawn(void *state, const input *in) {
    game *self = state;
    ecs_table_t *table = ecs_table_add_id(self->world, NULL, self->types[POSITION]);
    table = ecs_table_add_id(self->world, table, self->types[VELOCITY]);
    for (size_t i = 0; i < in->count; i++) {
        ecs_entity_t entity = self->entities[i] = ecs_new_w_table(self->world, table);
        *(Position *)ecs_get_mut_id(self->world, entity, self->types[POSITION]) = in->positions[i];
        *(Velocity *)ecs_get_mut_id(self->world, entity, self->types[VELOCITY]) = in->velocities[i];
    }
}

static void run_spawn_in_bulk(void *state, const input *in) {
    game *self = state;
    void *data[] = {(void *)in->positions, (void *)in->velocities};
    ecs_bulk_init(self->world,
                  &(ecs_bulk_desc_t){.count = (int32_t)in->count,
                                     .ids = {self->types[POSITION], self->types[VELOCITY]},
                                     .data = data});
}

static void run_despawn(void *state, const input *in) {
    game *self = state;
    for (size_t i = 0; i < in->count; i++) {
        ecs_delete(self->world, self->entities[i]);
    }
}

static void run_random_get(void *state, const input *in) {
    game *self = state;
    uint64_t sum = 0;
    for (size_t i = 0; i < in->count; i++) {
        sum += bits_of(
            ((const Position *)ecs_get_id(self->world, self->shuffled[i], self->types[POSITION]))
                ->x);
    }
    self->sum += sum;
}

static void run_random_write(void *state, const input *in) {
    game *self = state;
    for (size_t i = 0; i < in->count; i++) {
        ((Position *)ecs_get_mut_id(self->world, self->shuffled[i], self->types[POSITION]))->x += 1;
    }
}

static void add_health(game *self, const input *in) {
    for (size_t i = 0; i < in->count; i++) {
        ((Health *)ecs_ensure_id(self->world, self->entities[i], self->types[HEALTH],
                                 sizeof(Health)))
            ->points = 100;
    }
}

static void run_add_and_remove(void *state, const input *in) {
    game *self = state;
    add_health(self, in);
    for (size_t i = 0; i < in->count; i++) {
        ecs_remove_id(self->world, self->entities[i], self->types[HEALTH]);
    }
}

static void run_add_and_remove_all(void *state, const input *in) {
    game *self = state;
    add_health(self, in);
    ecs_remove_all(self->world, self->types[HEALTH]);
}

static void *create_with_sparse_health(const input *in) {
    game *self = create(in);
    self->types[HEALTH] = new_sparse_type(self->world, sizeof(Health));
    return self;
}

const contender flecs_sparse_contender = {"flecs, DontFragment",
                                          create_with_sparse_health,
                                          destroy,
                                          checksum,
                                          {[ADD_AND_REMOVE_SPARSE] = run_add_and_remove}};

const contender flecs_contender = {"flecs",
                                   create,
                                   destroy,
                                   checksum,
                                   {[MOVE] = run_move,
                                    [TURN] = run_turn,
                                    [TURN_WITH_ENTITY] = run_turn_with_entity,
                                    [FIVE_PROCESSORS] = run_five,
                                    [SPAWN] = run_spawn,
                                    [SPAWN_IN_BULK] = run_spawn_in_bulk,
                                    [DESPAWN] = run_despawn,
                                    [RANDOM_GET] = run_random_get,
                                    [RANDOM_GET_BATCHED] = run_random_get,
                                    [RANDOM_READ] = run_random_get,
                                    [RANDOM_WRITE] = run_random_write,
                                    [RANDOM_GET_MUT] = run_random_write,
                                    [ADD_AND_REMOVE] = run_add_and_remove,
                                    [ADD_AND_REMOVE_SPARSE] = run_add_and_remove,
                                    [ADD_AND_REMOVE_ALL] = run_add_and_remove_all}};
