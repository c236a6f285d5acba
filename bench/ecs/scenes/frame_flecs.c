/* The frame in flecs, in two ways. With effects in tables, their changes go through its command
 * queue. With the DontFragment trait they move nothing and are added at once, and testing for a
 * stun in the loop beats a term in the query. Shots have a table of their own, so they need not
 * wait. */
#include "../flecs_types.h"
#include "../measure.h"
#include "frame.h"

typedef struct Mind {
    ecs_entity_t target;
    uint32_t unit;
} Mind;

typedef struct game {
    ecs_world_t *world;
    ecs_entity_t place, heading, health, mind, shot, effects[EFFECTS];
    ecs_query_t *steering, *moving, *attacking, *flying, *affected[EFFECTS];
    ecs_table_t *shots;
    uint32_t frame;
} game;

#define MUT(T, entity, type) ((T *)ecs_get_mut_id(self->world, entity, self->type))

TW_INLINE bool is_stunned(const game *self, ecs_entity_t entity) {
    return ecs_get_sparse_id(self->world, entity, self->effects[STUNNED], sizeof(int32_t));
}

TW_INLINE void steer_and_advance(const game *self, bool is_sparse) {
    FOR_RESULTS(it, self->world, self->steering) {
        Heading *heading = ecs_field(&it, Heading, 0);
        const Place *place = ecs_field(&it, Place, 1);
        const Mind *mind = ecs_field(&it, Mind, 2);
        for (int i = 0, count = it.count; i < count; i++) {
            if (!is_sparse || !is_stunned(self, it.entities[i])) {
                steer_one(&heading[i], &place[i], MUT(const Place, mind[i].target, place));
            }
        }
    }
    FOR_RESULTS(it, self->world, self->moving) {
        Place *place = ecs_field(&it, Place, 0);
        const Heading *heading = ecs_field(&it, Heading, 1);
        for (int i = 0, count = it.count; i < count; i++) {
            if (!is_sparse || !is_stunned(self, it.entities[i])) {
                advance_one(&place[i], &heading[i]);
            }
        }
    }
}

static void shoot(const game *self, const Place *from) {
    ecs_entity_t shot = ecs_new_w_table(self->world, self->shots);
    *MUT(Place, shot, place) = *from;
    *MUT(Heading, shot, heading) = shot_heading;
    MUT(Shot, shot, shot)->left = SHOT_FRAMES;
}

TW_INLINE void attack(game *self, bool is_sparse) {
    ecs_world_t *world = self->world;
    uint32_t frame = self->frame++;
    if (!is_sparse) {
        ecs_defer_begin(world);
    }
    FOR_RESULTS(it, world, self->attacking) {
        const Mind *mind = ecs_field(&it, Mind, 0);
        const Place *place = ecs_field(&it, Place, 1);
        for (int i = 0, count = it.count; i < count; i++) {
            uint32_t roll = roll_for(mind[i].unit, frame);
            if (hits(roll)) {
                MUT(Health, mind[i].target, health)->points--;
            }
            if (afflicts(roll)) {
                *(int32_t *)ecs_ensure_id(world, mind[i].target, self->effects[effect_of(roll)],
                                          sizeof(int32_t)) = EFFECT_FRAMES;
            }
            if (shoots(roll) && is_sparse) {
                shoot(self, &place[i]);
            } else if (shoots(roll)) {
                ecs_defer_suspend(world);
                shoot(self, &place[i]);
                ecs_defer_resume(world);
            }
        }
    }
    if (!is_sparse) {
        ecs_defer_end(world);
    }
}

TW_INLINE void count_down(const game *self, int effect, bool is_sparse) {
    FOR_RESULTS(it, self->world, self->affected[effect]) {
        int32_t *lefts = is_sparse ? NULL : ecs_field(&it, int32_t, 0);
        Health *healths = !is_sparse && effect == BURNING ? ecs_field(&it, Health, 1) : NULL;
        for (int i = 0, count = it.count; i < count; i++) {
            int32_t *left = is_sparse ? ecs_field_at(&it, int32_t, 0, i) : &lefts[i];
            if (effect == BURNING) {
                (is_sparse ? MUT(Health, it.entities[i], health) : &healths[i])->points--;
            }
            if (--*left == 0) {
                ecs_remove_id(self->world, it.entities[i], self->effects[effect]);
            }
        }
    }
}

TW_INLINE void run(game *self, bool is_sparse) {
    steer_and_advance(self, is_sparse);
    attack(self, is_sparse);
    ecs_defer_begin(self->world);
    count_down(self, STUNNED, is_sparse);
    count_down(self, BURNING, is_sparse);
    count_down(self, MARKED, is_sparse);
    FOR_RESULTS(it, self->world, self->flying) {
        Shot *shot = ecs_field(&it, Shot, 0);
        for (int i = 0, count = it.count; i < count; i++) {
            if (--shot[i].left == 0) {
                ecs_delete(self->world, it.entities[i]);
            }
        }
    }
    ecs_defer_end(self->world);
}

static void run_with_tables(void *state, const input *in) {
    (void)in;
    run(state, false);
}

static void run_sparse(void *state, const input *in) {
    (void)in;
    run(state, true);
}

static void declare(game *self, bool is_sparse) {
    ecs_world_t *world = self->world;
    self->place = new_type(world, sizeof(Place));
    self->heading = new_type(world, sizeof(Heading));
    self->health = new_type(world, sizeof(Health));
    self->mind = new_type(world, sizeof(Mind));
    self->shot = new_type(world, sizeof(Shot));
    for (int e = 0; e < EFFECTS; e++) {
        self->effects[e] = (is_sparse ? new_sparse_type : new_type)(world, sizeof(int32_t));
        self->affected[e] = NEW_QUERY(world, {.id = self->effects[e]},
                                      {.id = e == BURNING && !is_sparse ? self->health : 0});
    }
    ecs_term_t unstunned = {0};
    if (!is_sparse) {
        unstunned = (ecs_term_t){.id = self->effects[STUNNED], .oper = EcsNot};
    }
    self->steering =
        NEW_QUERY(world, {.id = self->heading}, {.id = self->place}, {.id = self->mind}, unstunned);
    self->moving = NEW_QUERY(world, {.id = self->place}, {.id = self->heading}, unstunned);
    self->attacking = NEW_QUERY(world, {.id = self->mind}, {.id = self->place});
    self->flying = NEW_QUERY(world, {.id = self->shot});
}

static game *create(const input *in, bool is_sparse) {
    game *self = allocate(1, sizeof *self);
    ecs_world_t *world = self->world = ecs_mini();
    declare(self, is_sparse);
    ecs_table_t *movers =
        ecs_table_add_id(world, ecs_table_add_id(world, NULL, self->place), self->heading);
    self->shots = ecs_table_add_id(world, movers, self->shot);
    ecs_entity_t tags[UNIT_TAGS] = {new_type(world, 0), new_type(world, 0), new_type(world, 0)};
    ecs_entity_t *units = allocate(in->count, sizeof *units);
    for (uint32_t i = 0; i < in->count; i++) {
        ecs_table_t *table =
            ecs_table_add_id(world, ecs_table_add_id(world, movers, self->health), self->mind);
        for (size_t t = 0; t < UNIT_TAGS; t++) {
            table = i >> t & 1 ? ecs_table_add_id(world, table, tags[t]) : table;
        }
        units[i] = ecs_new_w_table(world, table);
    }
    for (uint32_t i = 0; i < in->count; i++) {
        *MUT(Place, units[i], place) = starting_place(i);
        *MUT(Heading, units[i], heading) = (Heading){0, 0};
        *MUT(Health, units[i], health) = (Health){FULL_HEALTH};
        *MUT(Mind, units[i], mind) = (Mind){units[target_of(i, in->count)], i};
    }
    free(units);
    return self;
}

static void *create_with_tables(const input *in) {
    return create(in, false);
}

static void *create_sparse(const input *in) {
    return create(in, true);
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
            ecs_entity_t entity = it.entities[i];
            const Mind *mind = MUT(const Mind, entity, mind);
            sum += digest_place(MUT(const Place, entity, place));
            sum += mind ? digest(mind->unit, MUT(const Health, entity, health)->points)
                        : digest(0, MUT(const Shot, entity, shot)->left);
            for (int e = 0; mind && e < EFFECTS; e++) {
                const int32_t *left = MUT(const int32_t, entity, effects[e]);
                sum += left ? digest_effect(mind->unit, e, *left) : 0;
            }
        }
    }
    return sum;
}

const contender flecs_table_frame = {"flecs, tables",
                                     create_with_tables,
                                     destroy,
                                     checksum,
                                     {[FRAME] = run_with_tables,
                                      [ORDINARY_FRAME] = run_with_tables,
                                      [FRAME_AS_PROCESSORS] = run_with_tables}};

const contender flecs_sparse_frame = {
    "flecs, DontFragment",
    create_sparse,
    destroy,
    checksum,
    {[FRAME] = run_sparse, [ORDINARY_FRAME] = run_sparse, [FRAME_AS_PROCESSORS] = run_sparse}};
