/* The frame in Tickwood, as loops and as processors. This file is compiled twice, and all that
 * differs is how the effects are declared. */
#include "../measure.h"
#include "frame.h"
#include "tickwood/tickwood.h"

#ifdef SPARSE
#define EFFECT(Name) TW_SPARSE_COMPONENT(Name, (int32_t, left))
#else
#define EFFECT(Name) TW_COMPONENT(Name, (int32_t, left))
#endif

EFFECT(Stunned);
EFFECT(Burning);
EFFECT(Marked);
TW_COMPONENT(Mind, (tw_entity, target), (uint32_t, unit));
TW_TAG(Armoured);
TW_TAG(Flying);
TW_TAG(Veteran);

typedef struct game {
    tw_world *world;
    uint32_t frame;
    uint64_t hash;
} game;

static void afflict(tw_world *world, tw_entity target, uint32_t effect) {
    if (effect == STUNNED) {
        must(tw_add(world, target, TW_NEW(Stunned, EFFECT_FRAMES)));
    } else if (effect == BURNING) {
        must(tw_add(world, target, TW_NEW(Burning, EFFECT_FRAMES)));
    } else {
        must(tw_add(world, target, TW_NEW(Marked, EFFECT_FRAMES)));
    }
}

static tw_status attack(tw_world *world, uint32_t frame) {
    tw_writer healths = tw_writer_for(world, Health);
    TW_EACH(world, entity, (read, Mind, mind), (read, Place, place)) {
        uint32_t roll = roll_for(mind->unit, frame);
        if (hits(roll)) {
            tw_writer_get(&healths, mind->target, Health)->points--;
        }
        if (afflicts(roll)) {
            afflict(world, mind->target, effect_of(roll));
        }
        if (shoots(roll)) {
            must(tw_spawn(world, NULL, TW_VALUE(Place, place), TW_VALUE(Heading, &shot_heading),
                          TW_NEW(Shot, SHOT_FRAMES)));
        }
    }
    return tw_loop_status();
}

/* ---- As loops ---- */

static void count_down(tw_world *world) {
    TW_EACH(world, entity, (write, Stunned, stunned)) {
        if (--stunned->left == 0) {
            must(tw_remove(world, entity, Stunned));
        }
    }
    TW_EACH(world, entity, (write, Burning, burning), (write, Health, health)) {
        health->points--;
        if (--burning->left == 0) {
            must(tw_remove(world, entity, Burning));
        }
    }
    TW_EACH(world, entity, (write, Marked, marked)) {
        if (--marked->left == 0) {
            must(tw_remove(world, entity, Marked));
        }
    }
    TW_EACH(world, entity, (write, Shot, shot)) {
        if (--shot->left == 0) {
            must(tw_despawn(world, entity));
        }
    }
}

static void run_loops(void *state, const input *in) {
    (void)in;
    game *self = state;
    tw_world *world = self->world;
    tw_reader places = tw_reader_for(world, Place);
    TW_EACH(world, entity, (write, Heading, heading), (read, Place, place), (read, Mind, mind),
            (without, Stunned)) {
        steer_one(heading, place, tw_reader_get(&places, mind->target, Place));
    }
    TW_EACH(world, entity, (write, Place, place), (read, Heading, heading), (without, Stunned)) {
        advance_one(place, heading);
    }
    must(attack(world, self->frame++));
    count_down(world);
}

/* ---- As processors, whose removals apply as the next tick starts ---- */

TW_PROCESSOR(steer, (write, Heading, heading), (read, Place, place), (read, Mind, mind),
             (without, Stunned), (lookup, Place)) {
    tw_reader places = tw_lookup_for(chunk, Place);
    for (size_t i = 0; i < count; i++) {
        steer_one(&heading[i], &place[i], tw_reader_get(&places, mind[i].target, Place));
    }
}

TW_PROCESSOR(advance, (write, Place, place), (read, Heading, heading), (without, Stunned)) {
    for (size_t i = 0; i < count; i++) {
        advance_one(&place[i], &heading[i]);
    }
}

TW_WORLD_PROCESSOR(fight) {
    return attack(world, (uint32_t)tw_tick(world));
}

TW_PROCESSOR(recover, (write, Stunned, stunned)) {
    for (size_t i = 0; i < count; i++) {
        if (--stunned[i].left == 0) {
            tw_buffer_remove(tw_later(chunk, i), chunk->entities[i], Stunned);
        }
    }
}

TW_PROCESSOR(burn, (write, Burning, burning), (write, Health, health)) {
    for (size_t i = 0; i < count; i++) {
        health[i].points--;
        if (--burning[i].left == 0) {
            tw_buffer_remove(tw_later(chunk, i), chunk->entities[i], Burning);
        }
    }
}

TW_PROCESSOR(fade, (write, Marked, marked)) {
    for (size_t i = 0; i < count; i++) {
        if (--marked[i].left == 0) {
            tw_buffer_remove(tw_later(chunk, i), chunk->entities[i], Marked);
        }
    }
}

TW_PROCESSOR(expire, (write, Shot, shot)) {
    for (size_t i = 0; i < count; i++) {
        if (--shot[i].left == 0) {
            tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]);
        }
    }
}

static void add_processors(tw_world *world) {
    must(tw_set_history(world, KEPT_TICKS));
    must(tw_add_processor(world, steer, 1));
    must(tw_add_processor(world, advance, 2));
    must(tw_add_processor(world, fight, 3));
    must(tw_add_processor(world, recover, 4));
    must(tw_add_processor(world, burn, 4));
    must(tw_add_processor(world, fade, 4));
    must(tw_add_processor(world, expire, 4));
}

static void run_processors(void *state, const input *in) {
    (void)in;
    game *self = state;
    must(tw_step(self->world));
    self->hash = tw_hash(self->world);
}

/* ---- The scene ---- */

static void *create(const input *in) {
    game *self = allocate(1, sizeof *self);
    tw_entity *units = allocate(in->count, sizeof *units);
    tw_value tags[UNIT_TAGS] = {TW_DEFAULT(Armoured), TW_DEFAULT(Flying), TW_DEFAULT(Veteran)};
    must(tw_create(NULL, &self->world));
    for (uint32_t i = 0; i < in->count; i++) {
        Place place = starting_place(i);
        tw_value values[4 + UNIT_TAGS] = {TW_VALUE(Place, &place), TW_DEFAULT(Heading),
                                          TW_NEW(Health, FULL_HEALTH), TW_DEFAULT(Mind)};
        size_t count = 4;
        for (size_t t = 0; t < UNIT_TAGS; t++) {
            if (i >> t & 1) {
                values[count++] = tags[t];
            }
        }
        must(tw_spawn_values(self->world, &units[i], values, count));
    }
    for (uint32_t i = 0; i < in->count; i++) {
        must(tw_set(self->world, units[i], TW_NEW(Mind, units[target_of(i, in->count)], i)));
    }
    if (in->operation == FRAME_AS_PROCESSORS) {
        add_processors(self->world);
    }
    free(units);
    return self;
}

static void destroy(void *state) {
    tw_destroy(&((game *)state)->world);
    free(state);
}

static uint64_t checksum(void *state, const input *in) {
    (void)in;
    tw_world *world = ((game *)state)->world;
    must(tw_apply_pending(world));
    uint64_t sum = 0;
    TW_EACH(world, entity, (read, Place, place), (optional, Shot, shot)) {
        sum += digest_place(place) + (shot ? digest(0, shot->left) : 0);
    }
    TW_EACH(world, entity, (read, Mind, mind), (read, Health, health), (optional, Stunned, stunned),
            (optional, Burning, burning), (optional, Marked, marked)) {
        sum += digest(mind->unit, health->points);
        sum += stunned ? digest_effect(mind->unit, STUNNED, stunned->left) : 0;
        sum += burning ? digest_effect(mind->unit, BURNING, burning->left) : 0;
        sum += marked ? digest_effect(mind->unit, MARKED, marked->left) : 0;
    }
    return sum;
}

#ifdef SPARSE
const contender tickwood_sparse_frame = {
    "Tickwood, sparse",
    create,
    destroy,
    checksum,
    {[FRAME] = run_loops, [FRAME_AS_PROCESSORS] = run_processors}};
#else
const contender tickwood_ordinary_frame = {
    "Tickwood, ordinary",
    create,
    destroy,
    checksum,
    {[ORDINARY_FRAME] = run_loops, [FRAME_AS_PROCESSORS] = run_processors}};
#endif
