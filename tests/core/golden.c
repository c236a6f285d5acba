#include "core/golden.h"

TW_PROCESSOR(blow, (write, Velocity, v), (resource, Census, census)) {
    for (size_t i = 0; i < count; i++) {
        tw_rng rng = tw_rng_for(chunk->stream, chunk->entities[i]);
        v[i].vx += (float)tw_normal(&rng, census->wind, 1);
        v[i].vy = v[i].vy * 0.9f + (float)tw_uniform(&rng, -1, 1);
    }
}

TW_PROCESSOR(move, (write, Position, p), (read, Velocity, v), (without, Frozen)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += v[i].vx * 0.1f;
        p[i].y += v[i].vy * 0.1f;
    }
}

static void give_birth(const tw_chunk *chunk, size_t i, const Position *at) {
    tw_buffer *later = tw_later(chunk, i);
    tw_entity kin[2] = {chunk->entities[i], 0};
    tw_buffer_spawn(later, &kin[1], TW_VALUE(Position, at), TW_DEFAULT(Velocity),
                    TW_NEW(Life, .left = 5, .mother = kin[0]));
    Label label;
    if (tw_make_text(chunk->world, "mother", &label.name) != TW_OK ||
        tw_make_list(chunk->world, TW_ENTITY, kin, 2, &label.kin) != TW_OK) {
        tw_fail_row(chunk, i, tw_error());
        return;
    }
    tw_buffer_add(later, kin[0], TW_VALUE(Label, &label), TW_DEFAULT(Heat));
    tw_buffer_send(later, &(tw_message){kin[0], kin[1], "birth", NULL});
}

/* Two loops, so that the order of recording depends on the size of a chunk. */
TW_PROCESSOR(age, (write, Life, life), (read, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        tw_rng rng = tw_rng_for(chunk->stream, chunk->entities[i]);
        if (tw_chance(&rng, 0.17)) {
            give_birth(chunk, i, &p[i]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        life[i].stage++;
        if (--life[i].left == 0) {
            tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]);
        }
    }
}

TW_PROCESSOR(cool, (write, Heat, heat), (read, Position, p), (optional, Velocity, v)) {
    for (size_t i = 0; i < count; i++) {
        heat[i].degrees += tw_sin((double)p[i].x) - (v ? 0.5 : 1);
        if (heat[i].degrees < 18) {
            tw_buffer_add(tw_later(chunk, i), chunk->entities[i], TW_DEFAULT(Frozen));
        }
    }
}

TW_PROCESSOR(follow, (write, Position, p), (read, Life, life), (lookup, Position)) {
    for (size_t i = 0; i < count; i++) {
        const Position *mother = tw_lookup(chunk, life[i].mother, Position);
        p[i].y = mother ? (p[i].y + mother->y) / 2 : p[i].y;
    }
}

TW_WORLD_PROCESSOR(adopt) {
    size_t count;
    const tw_message *births = tw_inbox(world, &count);
    for (size_t i = 0; i < count; i += 16) {
        if (tw_alive(world, births[i].sender) && tw_alive(world, births[i].receiver)) {
            TW_TRY(tw_set_parent(world, births[i].receiver, births[i].sender));
        }
    }
    Census *census = tw_resource_mut(world, Census);
    if (!census) {
        return TW_NO_MEMORY;
    }
    census->births += (int64_t)count;
    return TW_OK;
}

static tw_status start(tw_world *world, void *entities) {
    TW_TRY(tw_set_resource(world, TW_DEFAULT(Census)));
    for (size_t i = 0; i < *(size_t *)entities; i++) {
        TW_TRY(tw_spawn(world, NULL, TW_NEW(Position, (float)i, 0), TW_DEFAULT(Velocity),
                        TW_NEW(Life, .left = 1 + (int64_t)i % 11)));
    }
    TW_TRY(tw_add_processor(world, blow, 10));
    TW_TRY(tw_add_processor(world, move, 20));
    TW_TRY(tw_add_processor(world, age, 20));
    TW_TRY(tw_add_processor(world, cool, 30));
    TW_TRY(tw_add_processor(world, follow, 40));
    return tw_add_processor(world, adopt, 50);
}

tw_status scene_start(tw_world *world, size_t entities) {
    return tw_atomically(world, start, &entities);
}
